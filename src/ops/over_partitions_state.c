// The entries of OVER's partitions. Each says where its partition stands, and then has a part for
// its own rows and one for each call. Its rows are a queue like those of the calls, whose items say
// what frames measure, and hold the rows that are yet to come out.
#include "data/value_codec.h"
#include "ops/over_parts.h"

// ---- A partition's own rows

typedef struct {
    wr_over_caller caller;
    wr_over_instance *over;
} row_keeper;

static wr_over_instance *over_of(const wr_over_caller *caller) {
    return ((const row_keeper *)caller)->over;
}

static size_t row_size(const wr_over_caller *caller) {
    return over_of(caller)->partitions.entry_size;
}

static void put_output_columns(const wr_over_instance *self, uint32_t id, wr_buffer *out) {
    wr_row_putter row = wr_put_row_start(out, self->op.input.count);
    for (uint32_t column = 0; column < self->op.input.count; column++) {
        const wr_value value = wr_row_store_value(&self->rows, column, id);
        const bool is_wanted = !value.null && self->uses[column] & WR_FOR_OUTPUT;
        wr_put_column(&row, value.type.kind, is_wanted ? &value.as : NULL);
    }
}

static void put_row(const wr_over_caller *caller, char *state, int64_t number, wr_buffer *out) {
    const wr_over_partitions *set = &over_of(caller)->partitions;
    wr_over_partition *partition = (wr_over_partition *)state;
    const wr_over_entry *entry = wr_over_entry_at(set, partition, number);
    wr_put_bool(out, number > wr_ring_first(&partition->entries) &&
                         wr_over_entry_at(set, partition, number - 1)->group != entry->group);
    if (set->spec->value.column != WR_NONE) {
        const wr_value value = wr_axis_value(set->axis, entry->place);
        wr_put_value(out, &value);
    }
    if (number >= partition->answered) put_output_columns(over_of(caller), entry->id, out);
}

static bool get_entry(const wr_over_instance *self, wr_over_partition *partition, wr_cursor *item) {
    const wr_over_partitions *set = &self->partitions;
    wr_ring *ring = &partition->entries;
    const uint32_t group = ring->count ? wr_over_entry_at(set, partition, ring->end - 1)->group : 0;
    wr_over_entry *entry = wr_ring_add(set->heap, ring, set->entry_size);
    if (!entry) return false;
    entry->id = 0;
    entry->group = group + wr_get_bool(item);
    if (set->spec->value.column == WR_NONE) return true;
    wr_value value = wr_get_value(item, self->op.input.fields[set->spec->value.column].type);
    uint64_t valid = !value.null;
    wr_axis_places(set->axis, &(wr_vector){value.type, .values = &value.as, .valid = &valid}, 1,
                   &entry->place);
    return true;
}

static bool get_rows(wr_over_caller *caller, char *state, wr_cursor *items, uint32_t count,
                     wr_arena *scratch) {
    wr_over_instance *self = over_of(caller);
    wr_over_partition *partition = (wr_over_partition *)state;
    uint32_t unanswered = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!get_entry(self, partition, &items[i])) return false;
        unanswered += partition->entries.end > partition->answered;
        // Its page may be from before it was answered.
        if (!unanswered) wr_get_span(&items[i], wr_cursor_left(&items[i]));
    }
    if (!unanswered) return true;
    uint32_t *ids = WR_NEW_RAW(scratch, uint32_t, unanswered);
    const wr_vector *columns =
        wr_row_store_get(&self->rows, items + count - unanswered, unanswered, scratch);
    if (!ids || !columns || !wr_row_store_add(&self->rows, columns, wr_all_rows, unanswered, ids))
        return false;
    for (uint32_t i = 0; i < unanswered; i++) {
        const int64_t number = partition->entries.end - unanswered + i;
        wr_over_entry_at(&self->partitions, partition, number)->id = ids[i];
        wr_store_unsave(&self->rows.records, ids[i]);
    }
    return true;
}

static row_keeper keeper_of(wr_over_instance *self) {
    static const wr_over_call_class class = {
        .item_size = row_size, .put_item = put_row, .get_items = get_rows};
    return (row_keeper){{.class = &class}, self};
}

// ---- Parts

// Its owner may turn out to have none.
static wr_over_queue queue_of(row_keeper *keeper, uint32_t id, uint32_t index) {
    wr_over_instance *self = keeper->over;
    return (wr_over_queue){&self->partitions, id, index,
                           index ? self->callers[index - 1] : &keeper->caller};
}

// For a call, and but for its queue.
static wr_over_standing standing_of(wr_over_queue queue) {
    const wr_over_partition *partition = wr_over_peek(queue.set, queue.partition);
    wr_over_standing standing = {.rows = partition->entries.end, .answered = partition->answered};
    const int64_t next = WR_MIN(standing.answered, standing.rows - 1);
    standing.group = wr_over_entry_at(queue.set, partition, next)->group;
    if (queue.owner->frame) standing.frame = partition->frames[queue.owner->spec->frame];
    return standing;
}

// Edges are counted back from the partition's end, to which they are near.
static void put_span(wr_buffer *out, wr_row_span span, int64_t rows) {
    wr_put_uint(out, (uint64_t)(rows - span.end));
    wr_put_uint(out, (uint64_t)(span.end - span.start));
}

static wr_row_span get_span(wr_cursor *in, int64_t rows) {
    const int64_t end = rows - (int64_t)wr_get_at_most(in, (uint64_t)rows);
    return (wr_row_span){end - (int64_t)wr_get_at_most(in, (uint64_t)end), end};
}

// ---- Saving

static void put_call(wr_over_queue queue, wr_buffer *scratch, wr_buffer *out) {
    const wr_over_call_class *class = queue.owner->class;
    wr_over_standing standing = standing_of(queue);
    if (class->item_size) {
        const wr_ring *ring = wr_over_queue_ring(queue);
        standing.queue = (wr_row_span){wr_ring_first(ring), ring->end};
        put_span(out, standing.queue, standing.rows);
    }
    wr_over_put_rest(queue, &standing, out);
    if (class->item_size) wr_over_put_last_items(queue, scratch, out);
}

static void put_partition(row_keeper *keeper, uint32_t id, wr_buffer *scratch, wr_buffer *out) {
    wr_over_partitions *set = &keeper->over->partitions;
    const wr_over_spec *spec = set->spec;
    wr_over_partition *partition = wr_over_peek(set, id);
    const int64_t rows = partition->entries.end;
    wr_put_bool(out, wr_over_has_pages(set, id));
    wr_put_bool(out, partition->evicted);
    wr_put_uint(out, (uint64_t)rows);
    if (!rows) return;
    wr_put_uint(out, (uint64_t)(rows - partition->answered));
    if (spec->peer_key != WR_NONE) {
        const wr_text key = wr_cell_text(set->heap, wr_over_peer_key(set, partition));
        wr_put_bytes(out, wr_text_str(&key));
    }
    for (uint32_t f = 0; f < spec->frame_count; f++) put_span(out, partition->frames[f], rows);
    wr_put_uint(out, partition->entries.count);
    wr_over_put_last_items(queue_of(keeper, id, 0), scratch, out);
    for (uint32_t index = 1; index <= spec->call_count; index++)
        put_call(queue_of(keeper, id, index), scratch, out);
}

static bool save_some(row_keeper *keeper, const uint32_t *ids, uint32_t count, wr_saver *saver,
                      wr_buffer *scratch) {
    wr_over_partitions *set = &keeper->over->partitions;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t index = 0; index <= set->spec->call_count; index++) {
            const wr_over_queue queue = queue_of(keeper, ids[i], index);
            if (queue.owner->class->item_size && !wr_over_save_pages(queue, saver, scratch))
                return false;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t index = 1; index <= set->spec->call_count; index++) {
            if (!wr_over_save_base(queue_of(keeper, ids[i], index), saver)) return false;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        // One that only expects rows follows from them.
        const wr_over_partition *partition = wr_over_peek(set, ids[i]);
        if (!partition->entries.end && !partition->evicted) continue;
        put_partition(keeper, ids[i], scratch,
                      wr_over_begin_entry(set, saver, WR_OVER_PARTITION_ENTRY, ids[i]));
        wr_store_saved(&set->table.entries, ids[i], wr_entry_end(saver));
    }
    return !scratch->failed;
}

bool wr_over_save_partitions(wr_over_instance *self, wr_saver *saver) {
    wr_store *records = &self->partitions.table.entries;
    row_keeper keeper = keeper_of(self);
    wr_buffer scratch = {.budget = self->op.budget};
    uint32_t ids[WR_BLOCK_ENTRIES_MAX], from = 0, count;
    bool ok = true;
    while (ok && (count = wr_store_take_unsaved(records, &from, WR_COUNT(ids), ids)))
        ok = save_some(&keeper, ids, count, saver, &scratch);
    wr_buffer_free(&scratch);
    return ok;
}

// ---- Restoring

static bool get_call(wr_over_queue queue, wr_over_shelf *shelf, wr_cursor *in, wr_arena *scratch) {
    const wr_over_call_class *class = queue.owner->class;
    wr_over_standing standing = standing_of(queue);
    if (class->item_size) standing.queue = get_span(in, standing.rows);
    return wr_over_get_rest(queue, &standing, shelf, in, scratch) &&
           (!class->item_size || wr_over_get_items(queue, standing.queue, shelf, in, scratch));
}

static bool get_standing(wr_over_partitions *set, wr_over_partition *partition, int64_t rows,
                         wr_cursor *in) {
    const wr_over_spec *spec = set->spec;
    const uint64_t unanswered = wr_get_at_most(in, spec->in_place ? 0 : (uint64_t)rows);
    partition->final = partition->answered = rows - (int64_t)unanswered;
    set->waiting += unanswered;
    if (spec->peer_key != WR_NONE) {
        wr_text key = wr_get_scalar(in, WR_TYPE(WR_BYTES)).text;
        const wr_vector keys = {WR_TYPE(WR_BYTES), .texts = &key};
        if (!wr_cell_set(set->heap, wr_over_peer_key(set, partition), &keys, 0)) return false;
    }
    for (uint32_t f = 0; f < spec->frame_count; f++) {
        partition->frames[f] = get_span(in, rows);
        wr_cursor_check(in, wr_over_frame_is_sound(spec, partition, rows, f));
    }
    return true;
}

// `shelf` is NULL if it has no pages.
static bool get_partition(wr_over_instance *self, uint32_t id, wr_over_shelf *shelf, wr_cursor *in,
                          wr_arena *scratch) {
    wr_over_partitions *set = &self->partitions;
    const wr_over_spec *spec = set->spec;
    wr_over_partition *partition = wr_over_peek(set, id);
    row_keeper keeper = keeper_of(self);
    partition->evicted = wr_get_bool(in);
    const int64_t rows = (int64_t)wr_get_at_most(in, WR_OVER_ROWS_MAX);
    if (!rows) {
        wr_cursor_check(in, partition->evicted && spec->closing == WR_NONE);
        return true;
    }
    if (!get_standing(set, partition, rows, in)) return false;
    const wr_row_span kept = {rows - (int64_t)wr_get_at_most(in, (uint64_t)rows), rows};
    if (!wr_over_get_items(queue_of(&keeper, id, 0), kept, shelf, in, scratch)) return false;
    wr_cursor_check(in, kept.start <= wr_over_first_needed(spec, partition));
    for (uint32_t index = 1; index <= spec->call_count && !in->is_bad; index++) {
        if (!get_call(queue_of(&keeper, id, index), shelf, in, scratch)) return false;
    }
    return in->is_bad || set->lifetime < 0 || wr_over_time_expiry(set, id);
}

static bool restore_partition(wr_over_instance *self, uint32_t id, wr_cursor *in,
                              wr_receipt receipt, wr_arena *scratch) {
    wr_store *records = &self->partitions.table.entries;
    if (!wr_cursor_check(in, !records->receipts[id])) return true;
    wr_store_saved(records, id, receipt);
    return wr_get_bool(in) ? wr_over_shelve(&self->shelf, self->op.budget,
                                            (wr_over_shelved){.partition = id}, in)
                           : get_partition(self, id, NULL, in, scratch);
}

bool wr_over_restore_partitions(wr_over_instance *self, const wr_entries *entries,
                                wr_arena *scratch) {
    wr_over_partitions *set = &self->partitions;
    const uint32_t closing = set->spec->closing, count = entries->count;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_keys keys;
    const wr_vector *columns = wr_get_rows(entries->cursors, count, set->keys.columns, scratch);
    bool ok = columns && wr_keys_build(&set->keys, columns, wr_all_rows, count, scratch, &keys) &&
              wr_table_find_or_add(&set->table, keys, wr_all_rows, count, ids);
    for (uint32_t i = 0; ok && i < count; i++) {
        if (entries->kind != WR_OVER_PARTITION_ENTRY) {
            ok = wr_over_shelve_page(&self->shelf, set, ids[i], entries, i);
            continue;
        }
        ok = restore_partition(self, ids[i], &entries->cursors[i], entries->receipts[i], scratch) &&
             (closing == WR_NONE || wr_over_set_ending(set, ids[i], columns[closing].i64[i]));
    }
    return ok;
}

bool wr_over_restore_shelved(wr_over_instance *self, wr_arena *scratch, bool *is_sound) {
    wr_over_shelf *shelf = &self->shelf;
    wr_over_shelf_sort(shelf);
    *is_sound = true;
    while (*is_sound && shelf->taken < shelf->entries.count) {
        const uint32_t id = shelf->entries.items[shelf->taken].partition;
        wr_cursor entry;
        *is_sound = wr_over_shelf_take(shelf, id, 0, &entry);
        if (*is_sound && !get_partition(self, id, shelf, &entry, scratch)) return false;
        *is_sound = *is_sound && wr_cursor_is_done(&entry);
        wr_arena_clear(scratch);
    }
    wr_over_shelf_destroy(shelf);
    return true;
}
