// What partitions remember of promises, in a checkpoint: see docs/state-format/promises.md.
#include "runtime/checkpoint.h"
#include "runtime/declared.h"
#include "runtime/source_saved.h"

static void save_counts(const wr_partition *partition, wr_saver *saver) {
    const wr_declared *declared = partition->source->declared;
    wr_promise_memory *memory = partition->memory;
    wr_ledger_drop(&partition->source->node->ledger, memory->receipt);
    wr_buffer *out = wr_entry_begin(saver, WR_PROMISE_COUNTS_ENTRY, 0);
    wr_put_uint(out, partition->id);
    wr_put_bool(out, memory->is_closed);
    for (size_t i = 0; i < declared->used.count; i++) {
        const wr_declaration *spec = declared->used.items[i].spec;
        const wr_remembered *own = &memory->of[i];
        wr_put_word(out, spec->id);
        wr_put_uint(out,
                    spec->kind == WR_PUNCTUATED_ON ? (uint64_t)own->lines : own->keys.completed);
        wr_put_uint(out, own->keys.rows);
    }
    memory->receipt = wr_entry_end(saver);
    memory->is_unsaved = false;
}

static void save_promises(const wr_partition *partition, wr_saver *saver, wr_buffer *prefix) {
    const wr_declared *declared = partition->source->declared;
    for (size_t i = 0; i < declared->used.count; i++) {
        const wr_declaration *spec = declared->used.items[i].spec;
        wr_remembered *own = &partition->memory->of[i];
        prefix->size = 0;
        wr_put_uint(prefix, partition->id);
        wr_put_word(prefix, spec->id);
        if (spec->kind == WR_PUNCTUATED_ON) {
            wr_patterns_save(&own->patterns, saver, WR_PROMISE_ENTRY, wr_buffer_str(prefix));
        } else {
            wr_completions_save(&own->keys, saver, WR_PROMISE_ENTRY, wr_buffer_str(prefix));
        }
    }
}

static bool is_unsaved(const wr_partition *partition) {
    return partition->memory && partition->memory->is_unsaved;
}

void wr_declared_save(wr_source *source, wr_saver *saver, wr_buffer *scratch) {
    if (!source->declared) return;
    wr_partition *const *partitions = source->partitions.items;
    for (size_t i = 0; i < source->partitions.count; i++) {
        if (is_unsaved(partitions[i])) save_promises(partitions[i], saver, scratch);
    }
    for (size_t i = 0; i < source->partitions.count; i++) {
        if (is_unsaved(partitions[i])) save_counts(partitions[i], saver);
    }
}

// ---- Restoring

typedef struct {
    wr_source *source;
    wr_find_saved_partition *find;
    void *context;
} restoring;

// Or WR_NONE, if the script no longer uses it.
static uint32_t find_used(const wr_source *source, uint64_t id) {
    for (uint32_t i = 0; source->declared && i < source->declared->used.count; i++) {
        if (source->declared->used.items[i].spec->id == id) return i;
    }
    return WR_NONE;
}

static void restore_counts(const wr_partition *partition, wr_cursor *in, wr_receipt receipt) {
    const wr_source *source = partition->source;
    wr_promise_memory *memory = partition->memory;
    if (!wr_cursor_check(in, !memory->receipt)) return;
    memory->receipt = receipt;
    memory->is_closed = wr_get_bool(in);
    while (wr_cursor_left(in)) {
        const uint32_t at = find_used(source, wr_get_word(in));
        const uint64_t promises = wr_get_at_most(in, WR_SAVED_NUMBER_MAX);
        const uint64_t rows = wr_get_at_most(in, WR_SAVED_NUMBER_MAX);
        if (at == WR_NONE) {
            memory->is_unsaved = true; // its promises are being dropped, and so must its counts be
        } else if (source->declared->used.items[at].spec->kind == WR_PUNCTUATED_ON) {
            memory->of[at].lines = (int64_t)promises;
        } else {
            memory->of[at].keys.completed = promises;
            memory->of[at].keys.rows = rows;
        }
    }
}

static bool restore_entry(const restoring *self, uint8_t kind, wr_cursor *in, wr_receipt receipt) {
    wr_source *source = self->source;
    bool keeps = false;
    wr_partition *partition = self->find(self->context, wr_get_uint(in), &keeps);
    const uint32_t at = kind == WR_PROMISE_ENTRY ? find_used(source, wr_get_word(in)) : 0;
    if (!partition || at == WR_NONE || !wr_declared_remembers(source)) {
        (void)wr_get_span(in, wr_cursor_left(in));
        if (partition || !keeps) wr_ledger_drop(&source->node->ledger, receipt);
        return true;
    }
    wr_promise_memory *memory = wr_partition_memory(partition);
    if (!memory) return false;
    if (kind == WR_PROMISE_COUNTS_ENTRY) {
        restore_counts(partition, in, receipt);
        return true;
    }
    wr_pool *pool = source->network->arena.pool;
    return source->declared->used.items[at].spec->kind == WR_PUNCTUATED_ON
               ? wr_patterns_restore(&memory->of[at].patterns, in, receipt, pool)
               : wr_completions_restore(&memory->of[at].keys, in, receipt, pool);
}

static wr_status take_entries(void *context, const wr_entries *entries, wr_error *err) {
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        if (!wr_is_promise_entry(entries->kind)) {
            (void)wr_get_span(in, wr_cursor_left(in));
        } else if (!restore_entry(context, entries->kind, in, entries->receipts[i])) {
            return wr_error_no_memory(err);
        }
    }
    return WR_OK;
}

static wr_status finish_restoring(const wr_partition *partition, wr_error *err) {
    const wr_source *source = partition->source;
    for (size_t i = 0; partition->memory && i < source->declared->used.count; i++) {
        wr_remembered *own = &partition->memory->of[i];
        if (!wr_patterns_restored(&own->patterns)) return wr_error_no_memory(err);
        const wr_status status =
            own->patterns.latest_age > own->lines
                ? WR_FAILED
                : wr_completions_restored(&own->keys, source->network->arena.pool, err);
        if (status == WR_FAILED)
            return wr_folder_damaged(source->network->config.folder, source->node->plan.name, err);
        WR_TRY(status);
    }
    return WR_OK;
}

wr_status wr_declared_restore(wr_source *source, wr_find_saved_partition *find, void *context,
                              wr_error *err) {
    restoring self = {source, find, context};
    WR_TRY(wr_restore_source_entries(source->network, source->node, take_entries, &self, err));
    for (size_t i = 0; i < source->partitions.count; i++)
        WR_TRY(finish_restoring(source->partitions.items[i], err));
    return WR_OK;
}
