#include "state/slices.h"

typedef struct {
    wr_slice slice;
    bool exists;
    uint32_t picks_end; // while a batch is being split; else 0
} directory_entry;

void wr_slices_init(wr_slices *slices, const wr_key_layout *layout, uint32_t value_size,
                    wr_heap *heap, wr_budget *budget) {
    static const wr_field start = {.type = {.kind = WR_BIGINT}};
    *slices = (wr_slices){.layout = layout,
                          .value_size = value_size,
                          .heap = heap,
                          .budget = budget,
                          .start_layout = wr_key_layout_of((wr_schema){&start, 1}),
                          .order = {.budget = budget}};
    wr_table_init(&slices->directory, &slices->start_layout, sizeof(directory_entry), NULL, budget);
    wr_table_init(&slices->spare, layout, value_size, heap, budget);
}

void wr_slices_track(wr_slices *slices, wr_ledger *ledger) {
    wr_store_track(&slices->directory.entries, ledger);
    wr_store_track(&slices->spare.entries, ledger);
}

static directory_entry *entry_at(wr_slices *slices, uint32_t id) {
    return wr_table_value(&slices->directory, id);
}

wr_slice *wr_slices_get(wr_slices *slices, uint32_t id) {
    return &((directory_entry *)wr_table_read(&slices->directory, id))->slice;
}

wr_slice *wr_slices_at(wr_slices *slices, size_t index) {
    return wr_slices_get(slices, (uint32_t)slices->order.heap.items[index].payload);
}

void wr_slices_destroy(wr_slices *slices) {
    for (size_t i = 0; i < wr_slices_count(slices); i++)
        wr_table_destroy(&wr_slices_at(slices, i)->table);
    wr_timers_destroy(&slices->order);
    wr_table_destroy(&slices->directory);
    wr_table_destroy(&slices->spare);
}

static bool find_slices(wr_slices *slices, const int64_t *starts, uint32_t count, wr_arena *scratch,
                        uint32_t *ids) {
    wr_vector column = {.type = WR_TYPE(WR_BIGINT), .i64 = (int64_t *)starts};
    wr_keys keys;
    return wr_keys_build(&slices->start_layout, &column, wr_all_rows, count, scratch, &keys) &&
           wr_table_find_or_add(&slices->directory, keys, wr_all_rows, count, ids);
}

static bool make_if_new(wr_slices *slices, uint32_t id, int64_t start) {
    directory_entry *entry = entry_at(slices, id);
    if (entry->exists) return true;
    if (!wr_timers_add(&slices->order, (wr_timer){start, id})) return false;
    *entry = (directory_entry){{slices->spare, start, 0}, true, 0};
    wr_table_init(&slices->spare, slices->layout, slices->value_size, slices->heap, slices->budget);
    wr_store_track(&slices->spare.entries, slices->directory.entries.ledger);
    return true;
}

uint32_t wr_slices_open(wr_slices *slices, int64_t start, wr_arena *scratch) {
    uint32_t id;
    return find_slices(slices, &start, 1, scratch, &id) && make_if_new(slices, id, start) ? id
                                                                                          : WR_NONE;
}

static bool fill_slice(wr_slices *slices, uint32_t id, int64_t start, wr_keys keys,
                       const uint32_t *picks, uint32_t count, char **values) {
    if (!make_if_new(slices, id, start)) return false;
    directory_entry *entry = entry_at(slices, id);
    entry->picks_end = 0;
    entry->slice.rows += count;
    wr_table *table = &entry->slice.table;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    if (!wr_table_find_or_add(table, keys, picks, count, ids)) return false;
    wr_table_values(table, ids, picks, count, values);
    return true;
}

bool wr_slices_find_or_add(wr_slices *slices, const int64_t *starts, wr_keys keys, uint32_t count,
                           wr_arena *scratch, char **values) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    int64_t spread = 0;
    for (uint32_t i = 0; i < count; i++) spread |= starts[i] ^ starts[0];
    if (!find_slices(slices, starts, spread ? count : 1, scratch, ids)) return false;
    if (!spread) return fill_slice(slices, ids[0], starts[0], keys, wr_all_rows, count, values);

    // A counting sort gives each slice its keys in one run.
    uint32_t seen[WR_BATCH_ROWS_MAX], picks[WR_BATCH_ROWS_MAX], seen_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (entry_at(slices, ids[i])->picks_end++ == 0) seen[seen_count++] = i;
    }
    for (uint32_t s = 0, first = 0; s < seen_count; s++) {
        directory_entry *entry = entry_at(slices, ids[seen[s]]);
        uint32_t size = entry->picks_end;
        entry->picks_end = first;
        first += size;
    }
    for (uint32_t i = 0; i < count; i++) picks[entry_at(slices, ids[i])->picks_end++] = i;
    for (uint32_t s = 0, first = 0; s < seen_count; s++) {
        uint32_t id = ids[seen[s]], end = entry_at(slices, id)->picks_end;
        if (!fill_slice(slices, id, starts[seen[s]], keys, picks + first, end - first, values))
            return false;
        first = end;
    }
    return true;
}

wr_slice wr_slices_take_first(wr_slices *slices) {
    uint32_t id = (uint32_t)wr_timers_take(&slices->order).payload;
    wr_slice slice = entry_at(slices, id)->slice;
    wr_table_remove(&slices->directory, id);
    return slice;
}

void wr_slices_discard(wr_slices *slices, wr_slice *slice) {
    // A table that was mostly empty is let go, so that one burst does not hold memory for ever.
    bool well_used = slice->table.entries.count >= slice->table.entries.capacity / 4;
    if (well_used && slice->table.entries.capacity > slices->spare.entries.capacity) {
        wr_table_destroy(&slices->spare);
        wr_table_clear(&slice->table);
        slices->spare = slice->table;
    } else {
        wr_table_destroy(&slice->table);
    }
    *slice = (wr_slice){0};
}
