#include "cli/profile_keys.h"

#include "cli/profile_sequence.h"

#include <stdlib.h>

enum { KEYS_MAX = 250000, KEPT_BY_ALL_KEYS = 1 << 18, KEPT_BY_ONE_MIN = 8 };

bool wr_key_meter_init(wr_key_meter *meter, wr_schema columns, wr_pool *pool) {
    *meter = (wr_key_meter){.pool = pool,
                            .layout = wr_key_layout_of(columns),
                            .heap = wr_heap_create(pool->budget),
                            .keep = KEPT_BY_ALL_KEYS};
    wr_table_init(&meter->sequences, &meter->layout, sizeof(wr_sequence), meter->heap,
                  pool->budget);
    return meter->heap != NULL;
}

static uint32_t key_count(const wr_key_meter *meter) {
    return WR_MIN(meter->sequences.entries.count, KEYS_MAX);
}

void wr_key_meter_destroy(wr_key_meter *meter) {
    for (uint32_t id = 0; id < key_count(meter); id++) {
        wr_sequence *sequence = wr_table_value(&meter->sequences, id);
        wr_depths_clear(&sequence->depths, meter->pool->budget);
    }
    wr_table_destroy(&meter->sequences);
    wr_heap_destroy(meter->heap);
}

static bool find_keys(wr_key_meter *meter, const wr_timed_rows *rows, uint32_t *ids) {
    wr_arena scratch = {.pool = meter->pool};
    wr_keys keys;
    const bool ok =
        wr_keys_build(&meter->layout, rows->keys, rows->slots, rows->count, &scratch, &keys) &&
        wr_table_find_or_add(&meter->sequences, keys, wr_all_rows, rows->count, ids);
    wr_arena_clear(&scratch);
    return ok;
}

static bool share_memory(wr_key_meter *meter) {
    const size_t before = meter->keep;
    while (meter->keep > KEPT_BY_ONE_MIN && meter->keep * key_count(meter) > KEPT_BY_ALL_KEYS)
        meter->keep /= 2;
    if (meter->keep == before) return true;
    for (uint32_t id = 0; id < key_count(meter); id++) {
        wr_sequence *sequence = wr_table_value(&meter->sequences, id);
        if (!wr_depths_shrink(&sequence->depths, meter->keep, meter->pool->budget)) return false;
    }
    return true;
}

// The table can only find a key by adding it, so those past the limit go again after each batch.
static void forget_surplus(wr_key_meter *meter, const uint32_t *ids, uint32_t count) {
    uint64_t removed[WR_BATCH_ROWS_MAX / 64] = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (ids[i] < KEYS_MAX) continue;
        meter->rows_past++;
        if (!wr_bit(removed, ids[i] - KEYS_MAX)) wr_table_remove(&meter->sequences, ids[i]);
        wr_bit_set(removed, ids[i] - KEYS_MAX);
    }
}

bool wr_key_meter_add(wr_key_meter *meter, const wr_timed_rows *rows) {
    wr_budget *budget = meter->pool->budget;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    if (!find_keys(meter, rows, ids) || !share_memory(meter)) return false;
    for (uint32_t i = 0; i < rows->count; i++) {
        if (ids[i] >= KEYS_MAX) continue;
        wr_sequence *sequence = wr_table_value(&meter->sequences, ids[i]);
        wr_sequence_enter(sequence, rows->file, rows->times[i], budget);
        const wr_lag lag = wr_sequence_add(sequence, rows->times[i], meter->keep, budget);
        if (lag.depth < 0) return false;
        meter->counts[wr_ruler_place(meter->ruler, lag.trail)]++;
    }
    forget_surplus(meter, ids, rows->count);
    return true;
}

static void pool_into(wr_sequence *all, const wr_sequence *one) {
    all->rows += one->rows;
    all->behind += one->behind;
    all->worst_trail = WR_MAX(all->worst_trail, one->worst_trail);
    all->worst_depth = WR_MAX(all->worst_depth, one->worst_depth);
    all->depths.overrun |= one->depths.overrun;
    all->steps.forward += one->steps.forward;
    all->steps.back += one->steps.back;
    all->steps.climbs += one->steps.climbs;
    all->steps.advance = wr_add_clamped(all->steps.advance, one->steps.advance);
    all->steps.spikes += one->steps.spikes;
}

// Ties stay in order of first appearance, which is that of their values in memory.
static int compare_worst_first(const void *left, const void *right) {
    const wr_key_disorder *a = left, *b = right;
    if (a->disorder.worst_trail != b->disorder.worst_trail)
        return a->disorder.worst_trail > b->disorder.worst_trail ? -1 : 1;
    return (a->values > b->values) - (a->values < b->values);
}

// `vectors` has one slot for each column.
static bool copy_key(wr_key_meter *meter, uint32_t id, wr_vector *vectors, wr_arena *arena,
                     wr_value *values) {
    if (!wr_table_copy_keys(&meter->sequences, &id, 1, vectors, 0, 1, arena)) return false;
    for (uint32_t column = 0; column < meter->layout.columns.count; column++) {
        values[column] = wr_vector_get(&vectors[column], 0);
        vectors[column].valid = NULL;
    }
    return true;
}

bool wr_key_meter_finish(wr_key_meter *meter, wr_arena *arena, wr_keys_disorder *out) {
    const size_t width = meter->layout.columns.count, count = key_count(meter);
    wr_key_disorder *each = WR_NEW(arena, wr_key_disorder, count);
    wr_value *values = WR_NEW(arena, wr_value, (count * width));
    wr_vector *vectors = WR_NEW(arena, wr_vector, width);
    if (!each || !values || !vectors) return false;
    for (size_t column = 0; column < width; column++) {
        if (!wr_vector_init(&vectors[column], WR_TYPE(WR_TEXT), 1, arena)) return false;
    }

    *out = (wr_keys_disorder){
        meter->layout.columns, {each, count, count}, .rows_past = meter->rows_past};
    wr_sequence all = {0};
    for (uint32_t id = 0; id < count; id++, values += width) {
        if (!copy_key(meter, id, vectors, arena, values)) return false;
        const wr_sequence *sequence = wr_table_value(&meter->sequences, id);
        each[id] = (wr_key_disorder){values, wr_sequence_disorder(sequence)};
        out->out_of_order += sequence->behind > 0;
        pool_into(&all, sequence);
    }
    out->all = wr_sequence_disorder(&all);
    qsort(each, count, sizeof *each, compare_worst_first);
    return wr_ruler_curve(meter->ruler, meter->counts, all.worst_trail, arena, &out->by_time);
}
