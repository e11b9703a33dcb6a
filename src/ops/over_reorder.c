#include "ops/over_reorder.h"

#include "data/row_codec.h"

static bool is_queued(const wr_over_spec *spec) {
    return wr_over_is_punctuated(spec) && spec->release != WR_OVER_AS_THEY_COME;
}

static bool open_queues(wr_reorder *reorder, wr_schema input) {
    const wr_over_spec *spec = reorder->spec;
    if ((spec->is_completed || spec->may_evict) &&
        !wr_key_timers_open(&reorder->by_partition, input, wr_all_rows, spec->key_count,
                            reorder->heap))
        return false;
    return spec->release == WR_OVER_AT_END ||
           wr_key_timers_open(&reorder->by_time, input, spec->clock.keys, spec->clock.key_count,
                              reorder->heap);
}

bool wr_reorder_open(wr_reorder *reorder, const wr_op *op, wr_heap *heap) {
    const wr_over_spec *spec = op->spec;
    *reorder = (wr_reorder){.spec = spec,
                            .heap = heap,
                            .waiting.budget = op->budget,
                            .watermark = WR_NO_WATERMARK,
                            .column_count = op->input.count};
    reorder->held = wr_alloc(op->budget, op->input.count * sizeof(wr_held_column));
    if (!reorder->held) return false;
    for (uint32_t column = 0; column < op->input.count; column++)
        reorder->held[column] = (wr_held_column){.followed = column == spec->closing,
                                                 .watermark = WR_NO_WATERMARK,
                                                 .earlier.budget = op->budget};
    for (uint32_t i = 0; i < op->output.count - spec->call_count; i++)
        reorder->held[spec->carried[i]].followed |= spec->passes_watermark[i];

    // Rows that no watermark releases need not go round the wheel.
    const bool timed = spec->release == WR_OVER_BY_TIME || spec->release == WR_OVER_AT_CLOSE;
    for (uint32_t column = 0; column < op->input.count; column++)
        reorder->held[column].followed &= timed && column != spec->major.column;
    if (is_queued(spec)) return open_queues(reorder, op->input);
    return timed || wr_wheel_advance(&reorder->waiting, INT64_MAX);
}

void wr_reorder_close(wr_reorder *reorder) {
    wr_budget *budget = reorder->waiting.budget;
    if (!reorder->held) return;
    for (uint32_t column = 0; column < reorder->column_count; column++)
        wr_timers_destroy(&reorder->held[column].earlier);
    wr_free(budget, reorder->held, reorder->column_count * sizeof(wr_held_column));
    WR_ARRAY_FREE(budget, &reorder->ties);
    WR_ARRAY_FREE(budget, &reorder->queued);
    wr_key_timers_close(&reorder->by_partition);
    wr_key_timers_close(&reorder->by_time);
    wr_wheel_destroy(&reorder->waiting);
}

// ---- Adding

// A NULL ties with the least or the greatest value, and the order key tells them apart.
static void read_majors(wr_over_term major, const wr_batch *in, int64_t *majors) {
    if (major.column == WR_NONE) {
        memset(majors, 0, in->count * sizeof *majors);
        return;
    }
    const wr_vector *values = &in->columns[major.column];
    const int64_t flip = major.descending ? -1 : 0,
                  null = major.nulls_first ? INT64_MIN : INT64_MAX;
    for (uint32_t i = 0; i < in->count; i++)
        majors[i] = wr_vector_has(values, in->rows[i]) ? values->i64[in->rows[i]] ^ flip : null;
}

static bool hold_back(wr_held_column *held, const wr_vector *values, const wr_batch *in,
                      const int64_t *majors) {
    for (uint32_t i = 0; i < in->count; i++) {
        if (!wr_vector_has(values, in->rows[i])) continue;
        const wr_timer row = {values->i64[in->rows[i]], (uint64_t)majors[i]};
        if (held->has_latest && held->latest.time == row.time) {
            if (majors[i] > (int64_t)held->latest.payload) held->latest = row;
            continue;
        }
        if (held->has_latest && !wr_timers_add(&held->earlier, held->latest)) return false;
        held->latest = row;
        held->has_latest = true;
    }
    return true;
}

static wr_handle keep_key(wr_heap *heap, const wr_text *key, int64_t id) {
    const wr_vector value = {.type = WR_TYPE(WR_BIGINT), .i64 = &id};
    return wr_keyed_row_add(heap, wr_text_str(key), &value, 1, 0);
}

static bool note_queued(wr_reorder *reorder, uint32_t id, wr_timer row) {
    while (reorder->queued.count <= id) {
        if (!WR_ARRAY_PUSH(reorder->waiting.budget, &reorder->queued, row)) return false;
    }
    reorder->queued.items[id] = row;
    return true;
}

static bool enqueue(wr_key_timers *queues, const wr_batch *in, const uint32_t *ids,
                    const int64_t *times, wr_pool *pool) {
    return !wr_key_timers_are_open(queues) ||
           wr_key_timers_set(queues, wr_timed_rows_of(in), ids, times, pool);
}

bool wr_reorder_add(wr_reorder *reorder, const wr_batch *in, const uint32_t *ids, wr_pool *pool) {
    const bool queues = is_queued(reorder->spec);
    const uint32_t order_key = reorder->spec->order_key;
    int64_t majors[WR_BATCH_ROWS_MAX];
    read_majors(reorder->spec->major, in, majors);
    for (uint32_t i = 0; i < in->count; i++) {
        const uint64_t payload =
            order_key == WR_NONE
                ? ids[i]
                : keep_key(reorder->heap, &in->columns[order_key].texts[in->rows[i]], ids[i]);
        const wr_timer row = {majors[i], payload};
        if (!payload ||
            !(queues ? note_queued(reorder, ids[i], row) : wr_wheel_add(&reorder->waiting, row)))
            return false;
    }
    if (!enqueue(&reorder->by_partition, in, ids, NULL, pool) ||
        !enqueue(&reorder->by_time, in, ids, majors, pool))
        return false;
    for (uint32_t column = 0; column < reorder->column_count; column++) {
        wr_held_column *held = &reorder->held[column];
        if (held->followed && !hold_back(held, &in->columns[column], in, majors)) return false;
    }
    return true;
}

// ---- Releasing

static uint32_t take_id(wr_heap *heap, wr_handle keyed_row) {
    wr_row_cursor cursor = wr_row_open(wr_keyed_row_values(heap, keyed_row), 1);
    const int64_t id = wr_row_next(&cursor, WR_TYPE(WR_BIGINT)).as.i64;
    wr_heap_free(heap, keyed_row);
    return (uint32_t)id;
}

static bool sort_ties(wr_reorder *reorder, wr_timer *run, size_t count) {
    wr_budget *budget = reorder->waiting.budget;
    if (!WR_ARRAY_RESERVE(budget, &reorder->ties, count)) return false;
    wr_sort_entry *ties = reorder->ties.items;
    for (size_t i = 0; i < count; i++) ties[i].row = run[i].payload;
    if (count > 1 && !wr_keyed_rows_sort(reorder->heap, ties, count, budget)) return false;
    for (size_t i = 0; i < count; i++) run[i].payload = take_id(reorder->heap, ties[i].row);
    return true;
}

// Of the rows that have fired, among which those of one major value follow each other.
static bool settle_ties(wr_reorder *reorder) {
    const wr_timer_list *fired = &reorder->waiting.fired;
    if (reorder->spec->order_key == WR_NONE) return true;
    for (size_t start = 0, end = 0; start < fired->count; start = end) {
        while (end < fired->count && fired->items[end].time == fired->items[start].time) end++;
        if (!sort_ties(reorder, fired->items + start, end - start)) return false;
    }
    WR_ARRAY_FREE(reorder->waiting.budget, &reorder->ties);
    return true;
}

static bool fire_queue(wr_reorder *reorder, const wr_key_timers *queues, uint32_t queue,
                       int64_t latest) {
    for (wr_timer first; wr_key_timers_first(queues, queue, &first) && first.time <= latest;) {
        const uint32_t id = (uint32_t)first.payload;
        wr_key_timers_cancel(&reorder->by_partition, id);
        wr_key_timers_cancel(&reorder->by_time, id);
        if (!WR_ARRAY_PUSH(reorder->waiting.budget, &reorder->waiting.fired,
                           reorder->queued.items[id]))
            return false;
    }
    return true;
}

static bool fire(wr_reorder *reorder, int64_t major) {
    if (!is_queued(reorder->spec)) return wr_wheel_advance(&reorder->waiting, major);
    const wr_key_timers *queues =
        wr_key_timers_are_open(&reorder->by_time) ? &reorder->by_time : &reorder->by_partition;
    for (uint32_t queue = 0; queue < wr_key_timers_end(queues); queue++) {
        if (!fire_queue(reorder, queues, queue, major)) return false;
    }
    return true;
}

// The rows at or before `major`.
static bool release(wr_reorder *reorder, int64_t major) {
    reorder->are_early = false;
    return fire(reorder, major) && wr_wheel_sort_fired(&reorder->waiting) && settle_ties(reorder);
}

bool wr_reorder_release_partitions(wr_reorder *reorder, const wr_ids *queues) {
    reorder->are_early = true;
    for (size_t i = 0; i < queues->count; i++) {
        if (!fire_queue(reorder, &reorder->by_partition, queues->items[i], INT64_MAX)) return false;
    }
    return wr_wheel_sort_fired(&reorder->waiting) && settle_ties(reorder);
}

// Each key's rows come in order, and no partition has two keys, so they need no sorting.
bool wr_reorder_release_keys(wr_reorder *reorder, const wr_batch *watermarks, wr_pool *pool) {
    uint32_t queues[WR_BATCH_ROWS_MAX];
    if (!wr_key_timers_find(&reorder->by_time, wr_timed_rows_of(watermarks), pool, queues))
        return false;
    reorder->are_early = true;
    for (uint32_t i = 0; i < watermarks->count; i++) {
        const int64_t watermark =
            wr_key_clock_watermark(&reorder->spec->clock, watermarks, watermarks->rows[i]);
        if (watermark != WR_NO_WATERMARK &&
            !fire_queue(reorder, &reorder->by_time, queues[i], watermark - 1))
            return false;
    }
    return settle_ties(reorder);
}

bool wr_reorder_is_waiting(const wr_reorder *reorder) {
    return reorder->waiting.count ||
           (reorder->by_time.queues.entries.count && !reorder->spec->clock.key_count);
}

bool wr_reorder_progress(wr_reorder *reorder, const wr_progress *p) {
    if (p->kind == WR_PROGRESS_END) {
        reorder->ended = true;
        reorder->watermark = INT64_MAX;
        return release(reorder, INT64_MAX);
    }
    if (p->kind != WR_PROGRESS_WATERMARK || reorder->spec->release == WR_OVER_AT_END) return true;
    reorder->held[p->column].watermark = p->watermark;
    if (p->column != reorder->spec->major.column || p->watermark <= reorder->watermark) return true;
    reorder->watermark = p->watermark;
    return release(reorder, p->watermark - 1);
}

// The wheel starts at the least time, so a row that has it fires before any watermark.
size_t wr_reorder_released(const wr_reorder *reorder) {
    const bool releases = reorder->watermark != WR_NO_WATERMARK || reorder->are_early ||
                          reorder->spec->release == WR_OVER_AS_THEY_COME;
    return releases ? reorder->waiting.fired.count - reorder->taken : 0;
}

uint32_t wr_reorder_take(wr_reorder *reorder, uint32_t most, uint32_t *ids, int64_t *majors) {
    wr_timer_list *fired = &reorder->waiting.fired;
    const uint32_t count = (uint32_t)WR_MIN(wr_reorder_released(reorder), most);
    for (uint32_t i = 0; i < count; i++) {
        ids[i] = (uint32_t)fired->items[reorder->taken + i].payload;
        majors[i] = fired->items[reorder->taken + i].time;
    }
    reorder->taken += count;
    if (reorder->taken == fired->count) reorder->taken = fired->count = 0;
    return count;
}

int64_t wr_reorder_horizon(const wr_reorder *reorder) {
    return wr_reorder_released(reorder) && !reorder->are_early
               ? reorder->waiting.fired.items[reorder->taken].time
               : reorder->watermark;
}

int64_t wr_reorder_watermark(wr_reorder *reorder, uint32_t column) {
    wr_held_column *held = &reorder->held[column];
    int64_t watermark = held->watermark;
    const wr_timer *least;
    while ((least = wr_timers_first(&held->earlier)) &&
           (int64_t)least->payload < reorder->watermark)
        wr_timers_take(&held->earlier);
    if (least) watermark = WR_MIN(watermark, least->time);
    held->has_latest &= (int64_t)held->latest.payload >= reorder->watermark;
    return held->has_latest ? WR_MIN(watermark, held->latest.time) : watermark;
}
