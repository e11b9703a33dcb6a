#include "ops/over_partitions.h"

bool wr_over_partitions_open(wr_over_partitions *set, const wr_op *op, wr_heap *heap,
                             wr_over_caller *const *callers) {
    const wr_over_spec *spec = op->spec;
    const wr_over_term value = spec->value;
    const bool has_places = value.column != WR_NONE;
    const wr_kind kind = has_places ? op->input.fields[value.column].type.kind : WR_NULL;
    *set = (wr_over_partitions){
        .spec = spec,
        .heap = heap,
        .callers = callers,
        .axis = {kind, value.descending, value.nulls_first},
        .entry_size = wr_over_entry_size(has_places),
        .lookahead = wr_over_lookahead_of(spec),
        .lifetime = wr_over_lifetime_of(spec, kind),
        .keys = wr_key_layout_of((wr_schema){op->input.fields, spec->key_count}),
        .endings.budget = op->budget,
        .instant = INT64_MIN,
        .ledger = op->ledger};
    uint32_t size = (uint32_t)(sizeof(wr_over_partition) + spec->frame_count * sizeof(wr_row_span));
    for (uint32_t i = 0; i < spec->call_count; i++) {
        callers[i]->state_offset = size;
        size += callers[i]->state_size;
    }
    set->peer_key_offset = size;
    if (spec->peer_key != WR_NONE) size += sizeof(wr_cell);
    set->pages_offset = size;
    if (op->ledger) size += sizeof(wr_handle);
    wr_table_init(&set->table, &set->keys, size, heap, op->budget);
    wr_store_track(&set->table.entries, op->ledger);
    const wr_key_clock *clock = &spec->clock;
    return !clock->key_count || (set->lifetime < 0 && !wr_over_waits_for_time(set)) ||
           wr_key_timers_open(&set->alarms, op->input, clock->keys, clock->key_count, heap);
}

void wr_over_partitions_close(wr_over_partitions *set) {
    if (!set->heap) return;
    wr_table_destroy(&set->table);
    wr_timers_destroy(&set->endings);
    wr_key_timers_close(&set->alarms);
    WR_ARRAY_FREE(set->heap->budget, &set->ready);
    WR_ARRAY_FREE(set->heap->budget, &set->closed);
}

// ---- Admitting

// Keeps the row's key if it differs from the last row's.
static bool compare_peer_keys(wr_heap *heap, wr_cell *kept, const wr_vector *keys, uint32_t i,
                              bool *differs) {
    const wr_text last = wr_cell_text(heap, kept);
    *differs = !kept->has || !wr_text_equal(&last, &keys->texts[i]);
    return !*differs || wr_cell_set(heap, kept, keys, i);
}

// `places` and `peer_keys` are NULL if the spec has none.
static WR_ALWAYS_INLINE bool append_each(const wr_over_partitions *set,
                                         const wr_over_arrivals *arrivals, const wr_i128 *places,
                                         const wr_vector *peer_keys, char *const *partitions,
                                         int64_t *restrict numbers) {
    wr_heap *heap = set->heap;
    const size_t size = wr_over_entry_size(places);
    for (uint32_t i = 0, count = arrivals->count; i < count; i++) {
        wr_over_partition *partition = (wr_over_partition *)partitions[i];
        wr_over_entry *entry = wr_ring_add(heap, &partition->entries, size);
        if (!entry) return false;
        const int64_t number = numbers[i] = partition->entries.end - 1;
        entry->id = arrivals->ids[i];
        entry->group = 0;
        if (places) entry->place = places[i];
        if (!places && !peer_keys) continue;

        const wr_over_entry *before =
            wr_ring_at(heap, &partition->entries, size, number - (number > 0));
        bool differs = places && before->place != places[i];
        if (peer_keys &&
            !compare_peer_keys(heap, wr_over_peer_key(set, partition), peer_keys, i, &differs))
            return false;
        entry->group = before->group + differs;
    }
    return true;
}

static bool append(wr_over_partitions *set, const wr_over_arrivals *arrivals,
                   char *const *partitions, int64_t *numbers) {
    const wr_over_spec *spec = set->spec;
    const wr_vector *peer_keys =
        spec->peer_key == WR_NONE ? NULL : &arrivals->columns[spec->peer_key];
    set->waiting += arrivals->count;
    if (spec->value.column == WR_NONE)
        return append_each(set, arrivals, NULL, peer_keys, partitions, numbers);
    wr_i128 places[WR_BATCH_ROWS_MAX];
    wr_axis_places(set->axis, &arrivals->columns[spec->value.column], arrivals->count, places);
    return append_each(set, arrivals, places, peer_keys, partitions, numbers);
}

bool wr_over_admit(wr_over_partitions *set, const wr_over_arrivals *arrivals, wr_arena *scratch) {
    const uint32_t count = arrivals->count;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    char *partitions[WR_BATCH_ROWS_MAX];
    int64_t numbers[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!wr_keys_build(&set->keys, arrivals->columns, wr_all_rows, count, scratch, &keys) ||
        !wr_table_find_or_add(&set->table, keys, wr_all_rows, count, ids))
        return false;
    wr_table_values(&set->table, ids, wr_all_rows, count, partitions);
    if (!append(set, arrivals, partitions, numbers) ||
        !wr_over_time_partitions(set, arrivals, ids, numbers, scratch->pool))
        return false;

    const wr_over_rows rows = {count, partitions, numbers, arrivals->columns, scratch};
    for (uint32_t i = 0; i < set->spec->call_count; i++) {
        wr_over_caller *caller = set->callers[i];
        if (caller->class->admit && !caller->class->admit(caller, &rows)) return false;
    }
    return wr_over_fire_watches(set, arrivals->horizon) &&
           wr_over_collect(set, arrivals, ids, &rows) &&
           (!wr_over_expects_rows(set->spec) || wr_over_meet_expected(set, ids, count));
}
