#include "runtime/declared.h"

#include "runtime/flow.h"
#include "runtime/keyless.h"

static bool use_declaration(wr_source *source, uint32_t breaks) {
    const wr_source_spec *spec = source->spec;
    wr_arena *arena = &source->network->arena;
    const wr_declaration *declaration = &spec->declarations[spec->columns[breaks].field];
    wr_field *parts = WR_NEW(arena, wr_field, declaration->column_count);
    const bool *is_read =
        wr_source_columns_behind(source, declaration->columns, declaration->column_count);
    if (!parts || !is_read) return false;
    for (uint32_t part = 0; part < declaration->column_count; part++)
        parts[part] = spec->named.fields[declaration->fields[part]];
    const wr_used_declaration used = {
        declaration, breaks, wr_key_layout_of((wr_schema){parts, declaration->column_count}),
        is_read};
    return WR_ARENA_PUSH(arena, &source->declared->used, used);
}

wr_status wr_declared_open(wr_source *source, wr_error *err) {
    if (!source->spec->named.count) return WR_OK;
    wr_arena *arena = &source->network->arena;
    wr_declared *declared = source->declared = WR_NEW(arena, wr_declared, 1);
    if (!declared) return wr_error_no_memory(err);
    for (uint32_t column = 0; column < source->node->plan.schema.count; column++) {
        if (source->spec->columns[column].kind == WR_COLUMN_BREAKS &&
            !use_declaration(source, column))
            return wr_error_no_memory(err);
    }
    wr_input *input = source->input;
    if (input->options.format.has_punctuations)
        WR_TRY(wr_punctuation_parser_create(source->spec->named, &input->options.format,
                                            input->context->limits, arena, &declared->parser, err));
    input->parser = declared->parser;
    if (!declared->parser && !declared->used.count) source->declared = NULL;
    return WR_OK;
}

// ---- A partition's memory

bool wr_declared_remembers(const wr_source *source) {
    return source->declared &&
           (source->declared->used.count || (source->all_mark_count > source->mark_count &&
                                             !wr_input_is_partitioned(source->input)));
}

static size_t memory_size(const wr_declared *declared) {
    return sizeof(wr_promise_memory) + declared->used.count * sizeof(wr_remembered);
}

wr_promise_memory *wr_partition_memory(wr_partition *partition) {
    if (partition->memory) return partition->memory;
    const wr_source *source = partition->source;
    const wr_declared *declared = source->declared;
    wr_budget *budget = &source->node->budget;
    wr_ledger *ledger = source->network->checkpoints ? &source->node->ledger : NULL;
    wr_heap *heap = wr_heap_create(budget);
    wr_promise_memory *memory = heap ? wr_alloc(budget, memory_size(declared)) : NULL;
    if (!memory) {
        wr_heap_destroy(heap);
        return NULL;
    }
    *memory = (wr_promise_memory){.heap = heap};
    for (size_t i = 0; i < declared->used.count; i++) {
        const wr_used_declaration *used = &declared->used.items[i];
        const int64_t slack = used->spec->kind == WR_CLUSTERED_ON ? used->spec->slack : -1;
        memory->of[i].lines = 0;
        wr_completions_init(&memory->of[i].keys, &used->layout, slack, heap, budget, ledger);
        wr_patterns_init(&memory->of[i].patterns, used->layout.columns, budget, ledger);
    }
    return partition->memory = memory;
}

void wr_partition_forget(wr_partition *partition) {
    wr_promise_memory *memory = partition->memory;
    if (!memory) return;
    const wr_source *source = partition->source;
    for (size_t i = 0; i < source->declared->used.count; i++) {
        wr_table_destroy(&memory->of[i].keys.table);
        wr_patterns_destroy(&memory->of[i].patterns);
    }
    wr_ledger_drop(&source->node->ledger, memory->receipt);
    wr_heap_destroy(memory->heap);
    wr_free(&source->node->budget, memory, memory_size(source->declared));
    partition->memory = NULL;
}

// ---- UNIQUE and CLUSTERED ON

// Those of the live rows before `end` that have a key.
static uint32_t list_keyed_rows(const wr_declared_batch *self, uint32_t end, uint32_t *slots) {
    const wr_declaration *spec = self->used->spec;
    const wr_batch *batch = self->batch;
    uint64_t keyless[WR_BATCH_ROWS_MAX / 64] = {0};
    for (uint32_t part = 0; part < spec->column_count; part++) {
        const uint64_t *valid = batch->columns[spec->columns[part]].valid;
        for (size_t word = 0; valid && spec->kind == WR_UNIQUE && word * 64 < end; word++)
            keyless[word] |= ~valid[word];
    }
    wr_find_keyless_rows(batch, self->used->is_read, keyless);
    uint32_t count = 0;
    for (uint32_t i = 0; i < batch->count && batch->rows[i] < end; i++) {
        slots[count] = batch->rows[i];
        count += !wr_bit(keyless, batch->rows[i]);
    }
    return count;
}

// Each of these rows is its own pattern.
static bool trail_unique(const wr_declared_batch *self, const wr_completed *completed) {
    const wr_declaration *spec = self->used->spec;
    wr_batch *rows = self->batch;
    wr_punctuation *shape;
    wr_batch *patterns = wr_punctuation_derive(rows->arena.pool, rows, rows->column_count, &shape);
    if (!patterns) return false;
    for (uint32_t part = 0; part < spec->column_count; part++) {
        shape->terms[shape->term_count++].column = spec->columns[part];
        patterns->columns[spec->columns[part]].stamps = NULL;
    }
    uint32_t *slots = completed->count == rows->count
                          ? NULL
                          : WR_NEW_RAW(&patterns->arena, uint32_t, completed->count);
    for (uint32_t i = 0; slots && i < completed->count; i++)
        slots[i] = completed->rows_before[i] - 1;
    if (completed->count < rows->count) patterns->rows = slots;
    patterns->count = completed->count;
    return wr_trailers_add(self->trailers, (wr_trailer){self->index, patterns, NULL}) &&
           patterns->rows;
}

static bool trail_clustered(const wr_declared_batch *self, const wr_completed *completed) {
    const wr_declaration *spec = self->used->spec;
    wr_pool *pool = self->batch->arena.pool;
    wr_batch *keys =
        wr_table_key_batch(&self->remembered->keys.table, completed->ids, completed->count, pool);
    wr_punctuation *shape;
    wr_batch *patterns =
        keys ? wr_punctuation_derive(pool, keys, self->batch->column_count, &shape) : NULL;
    for (uint32_t part = 0; patterns && part < spec->column_count; part++) {
        shape->terms[shape->term_count++].column = spec->columns[part];
        patterns->columns[spec->columns[part]] = keys->columns[part];
    }
    wr_batch_release(keys);
    const uint32_t *rows_before = wr_arena_copy(self->trailers->arena, completed->rows_before,
                                                completed->count * sizeof(uint32_t));
    return wr_trailers_add(self->trailers, (wr_trailer){self->index, patterns, rows_before}) &&
           rows_before;
}

static bool complete_keys(const wr_declared_batch *self, uint32_t end) {
    const wr_used_declaration *used = self->used;
    uint32_t slots[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX], rows_before[WR_BATCH_ROWS_MAX];
    const uint32_t count = list_keyed_rows(self, end, slots);
    if (!count) return true;
    wr_vector parts[WR_TERMS_MAX];
    for (uint32_t part = 0; part < used->spec->column_count; part++)
        parts[part] = self->batch->columns[used->spec->columns[part]];
    wr_arena scratch = {.pool = self->batch->arena.pool};
    wr_keys keys;
    wr_completed completed = {0, ids, rows_before};
    const bool ok = wr_keys_build(&used->layout, parts, slots, count, &scratch, &keys) &&
                    wr_completions_see(&self->remembered->keys, keys, slots, count,
                                       self->batch->columns[used->breaks].booleans, &completed);
    wr_arena_clear(&scratch);
    if (!ok || !completed.count) return ok;
    return (used->spec->kind == WR_UNIQUE ? trail_unique : trail_clustered)(self, &completed);
}

// ---- Punctuations that no declaration covers

static bool is_declared(const wr_source_spec *spec, const wr_punctuation_line *line) {
    for (uint32_t i = 0; i < spec->declaration_count; i++) {
        if (wr_declaration_covers(&spec->declarations[i], line)) return true;
    }
    return false;
}

static bool is_covered(const wr_source *source, const wr_punctuation_line *line) {
    return !line->term_count || is_declared(source->spec, line) ||
           (line->term_count == 1 && source->spec->moves_watermark[line->terms->column]);
}

static void note_passed_over(const wr_partition *partition, const wr_origin *origin,
                             const wr_punctuation_line *line, wr_error *note) {
    const wr_source *source = partition->source;
    wr_buffer names = {.budget = wr_network_budget(source->network)};
    for (uint32_t i = 0; i < line->term_count; i++) {
        wr_buffer_add_text(&names, i ? ", " : "");
        wr_buffer_add(&names, source->spec->named.fields[line->terms[i].column].name);
    }
    const char *list = wr_buffer_text(&names);
    wr_error_set(note, WR_BAD_ROW, "PUNCTUATED ON (%s)", list ? list : "...");
    wr_error_where(note, "%s %" PRIu64 " of %s", origin->segment ? "on line" : "before row",
                   origin->first_line + line->line,
                   wr_quote(wr_str_of(wr_partition_name(partition))).text);
    wr_buffer_free(&names);
}

void wr_declared_note_gap(const wr_partition *partition, const wr_origin *origin,
                          const wr_punctuation_line *line) {
    wr_error *note = &partition->source->declared->stranded;
    if (!note->message[0] && !is_declared(partition->source->spec, line))
        note_passed_over(partition, origin, line, note);
}

void wr_declared_warn(wr_source *source) {
    wr_declared *declared = source->declared;
    if (declared && declared->stranded.message[0] && !declared->warned_of_stranded) {
        declared->warned_of_stranded = true;
        WR_NETWORK_WARN(source->network,
                        "The punctuation %s leaves out earlier times, so it cannot move the "
                        "watermark past them. Send a range with no lower bound, or declare %s to "
                        "close windows in any order.",
                        declared->stranded.where, declared->stranded.message);
    }
    if (!declared || !declared->uncovered.message[0] || declared->warned_of_uncovered) return;
    declared->warned_of_uncovered = true;
    WR_NETWORK_WARN(source->network,
                    "Passed over the punctuation %s, and any later one whose columns no "
                    "declaration has. To use it, declare %s.",
                    declared->uncovered.where, declared->uncovered.message);
}

// ---- A batch

// Returns the first {}, or NULL.
static const wr_punctuation_line *survey_lines(const wr_partition *partition,
                                               const wr_origin *origin) {
    const wr_source *source = partition->source;
    const wr_punctuation_line *closing = NULL;
    for (size_t i = 0; i < origin->punctuations.count; i++) {
        const wr_punctuation_line *line = &origin->punctuations.items[i];
        if (!line->term_count && !closing) closing = line;
        if (!source->declared->uncovered.message[0] && !is_covered(source, line))
            note_passed_over(partition, origin, line, &source->declared->uncovered);
    }
    return closing;
}

bool wr_declared_apply(wr_partition *partition, wr_batch *batch, size_t index,
                       wr_trailers *trailers) {
    const wr_source *source = partition->source;
    const wr_declared *declared = source->declared;
    const wr_punctuation_line *closing = survey_lines(partition, batch->origin);
    if (!wr_declared_raise_watermarks(partition, batch)) return false;
    if (!wr_declared_remembers(source)) return true;
    wr_promise_memory *memory = wr_partition_memory(partition);
    if (!memory) return false;
    const uint32_t end = memory->is_closed ? 0 : closing ? closing->rows_before : batch->size;
    memory->is_closed |= closing != NULL;
    memory->is_unsaved = true;
    for (size_t i = 0; i < declared->used.count; i++) {
        const wr_used_declaration *used = &declared->used.items[i];
        const wr_declared_batch own = {source, used, &memory->of[i], batch, index, trailers};
        if (!(used->spec->kind == WR_PUNCTUATED_ON ? wr_declared_read_lines(&own)
                                                   : complete_keys(&own, end)))
            return false;
        if (end < batch->size)
            memset(batch->columns[used->breaks].booleans + end, true, batch->size - end);
    }
    if (wr_input_is_partitioned(source->input)) return true;
    wr_declared_end_keyed_times(source, batch, end);
    if (!closing) return true;
    wr_batch *all =
        wr_punctuation_create(batch->arena.pool, 1, batch->column_count, &(wr_punctuation *){0});
    const uint32_t *rows_before = wr_arena_copy(trailers->arena, &end, sizeof end);
    return wr_trailers_add(trailers, (wr_trailer){index, all, rows_before}) && rows_before;
}

// ---- Trailers

bool wr_trailers_add(wr_trailers *trailers, wr_trailer trailer) {
    if (trailer.patterns && WR_ARENA_PUSH(trailers->arena, &trailers->list, trailer)) return true;
    wr_batch_release(trailer.patterns);
    return false;
}

static void keep_before(const wr_trailer *trailer, uint32_t row) {
    wr_batch *patterns = trailer->patterns;
    for (; patterns->count; patterns->count--) {
        const uint32_t slot = patterns->rows[patterns->count - 1];
        if ((trailer->rows_before ? trailer->rows_before[slot] : slot + 1) <= row) break;
    }
}

wr_status wr_trailers_send(wr_trailers *trailers, wr_task *task, wr_node *source, size_t index) {
    for (; trailers->sent < trailers->list.count; trailers->sent++) {
        wr_trailer *trailer = &trailers->list.items[trailers->sent];
        if (trailer->after != index) break;
        if (task->stop_origin) keep_before(trailer, task->stop_row);
        WR_TRY(wr_flow_rows(task, source, trailer->patterns));
        wr_batch_release(trailer->patterns);
    }
    return WR_OK;
}

void wr_trailers_release(wr_trailers *trailers) {
    while (trailers->sent < trailers->list.count)
        wr_batch_release(trailers->list.items[trailers->sent++].patterns);
}
