// The windows of a live aggregate. Each key has a group for each window, so that they can close in
// any order.
#include "ops/live_aggregate_parts.h"
#include "ops/window_ranges.h"

void wr_live_windows_open(wr_live_aggregate *self) {
    const wr_windows *windows = self->spec->groups.windows;
    const wr_aggregator *aggregator = &self->groups.aggregator;
    if (windows && windows->range > windows->slide && !self->spec->eager)
        wr_table_init(&self->slices, &self->groups.keys, aggregator->state_size, aggregator->heap,
                      self->op.budget);
}

// ---- Rows

static bool start_windows(wr_live_aggregate *self, wr_worker *worker, wr_batch *in) {
    const wr_windows *windows = self->spec->groups.windows;
    wr_batch *pending = self->pending = wr_batch_select(worker->pool, in, in->rows, in->count);
    if (!pending || !(self->units = WR_NEW_RAW(&pending->arena, int64_t, in->size)) ||
        !(self->ends = WR_NEW_RAW(&pending->arena, int64_t, in->size)))
        return false;
    int64_t starts[WR_BATCH_ROWS_MAX], unit = 0, end = 0;
    wr_aggregate_slice_starts(&self->spec->groups, in, starts);
    for (uint32_t i = 0; i < in->count; i++) {
        if (i == 0 || starts[i] != starts[i - 1]) {
            unit = wr_windows_unit_of(windows, starts[i]);
            end = wr_windows_end_after(windows, unit);
        }
        self->units[in->rows[i]] = unit;
        self->ends[in->rows[i]] = end;
    }
    return true;
}

bool wr_live_windows_step(wr_live_aggregate *self, wr_worker *worker) {
    const wr_windows *windows = self->spec->groups.windows;
    wr_batch *pending = self->pending;
    if (!wr_live_step(self, worker, pending)) return false;
    uint32_t *rows = (uint32_t *)pending->rows, kept = 0;
    const bool overlap = windows->range > windows->slide;
    for (uint32_t i = 0; overlap && i < pending->count; i++) {
        const uint32_t row = rows[kept] = rows[i];
        self->ends[row] = wr_add_clamped(self->ends[row], windows->slide);
        kept += wr_windows_start(windows, self->ends[row]) <= self->units[row];
    }
    pending->count = kept;
    if (kept == 0) {
        wr_batch_release(pending);
        self->pending = NULL;
    }
    return true;
}

static bool add_to_windows(wr_live_aggregate *self, wr_worker *worker, wr_batch *in) {
    bool ok = start_windows(self, worker, in);
    while (ok && !self->spec->eager && self->pending) ok = wr_live_windows_step(self, worker);
    return ok;
}

static bool add_to_slices(wr_live_aggregate *self, const wr_batch *in, wr_arena *scratch) {
    const wr_aggregate_spec *spec = &self->spec->groups;
    int64_t starts[WR_BATCH_ROWS_MAX], by_slot[WR_BATCH_ROWS_MAX];
    wr_aggregate_slice_starts(spec, in, starts);
    for (uint32_t i = 0; i < in->count; i++) by_slot[in->rows[i]] = starts[i];
    wr_vector *columns = wr_arena_copy(scratch, in->columns, (spec->time + 1) * sizeof *columns);
    if (!columns) return false;
    columns[spec->time] = (wr_vector){.type = WR_TYPE(WR_BIGINT), .i64 = by_slot};
    uint32_t ids[WR_BATCH_ROWS_MAX];
    char *states[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!wr_keys_build(self->slices.layout, columns, in->rows, in->count, scratch, &keys) ||
        !wr_table_find_or_add(&self->slices, keys, wr_all_rows, in->count, ids))
        return false;
    wr_table_values(&self->slices, ids, wr_all_rows, in->count, states);
    return wr_aggregator_update(&self->groups.aggregator, states, in, scratch);
}

bool wr_live_windows_add(wr_live_aggregate *self, wr_worker *worker, wr_batch *in) {
    if (!self->slices.layout) return add_to_windows(self, worker, in);
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = add_to_slices(self, in, &scratch);
    wr_arena_clear(&scratch);
    return ok;
}

// ---- Searching by a range of time

typedef void range_map(const wr_windows *windows, const wr_range *times, wr_range *out);

// The starts of the slices that lie wholly inside the range.
static void slices_within(const wr_windows *windows, const wr_range *times, wr_range *starts) {
    *starts = *times;
    if (wr_cut_has_value(&times->high))
        starts->high.value.i64 = wr_windows_place(windows, times->high.value.i64).slice.start;
}

// Even a pattern with no range of time is given one, so that a key's entries are found in order.
static bool search(const wr_live_aggregate *self, wr_worker *worker, wr_table *table, wr_batch *in,
                   range_map *map, wr_ids *found) {
    static const wr_range all = {{.side = WR_CUT_BELOW_ALL}, {.side = WR_CUT_ABOVE_ALL}};
    if (table->entries.count == 0) return true;
    const wr_aggregate_spec *spec = &self->spec->groups;
    const wr_term *times = wr_punctuation_term(in->punctuation, spec->time);
    wr_punctuation *shape;
    wr_batch *patterns = wr_punctuation_derive(worker->pool, in, in->column_count, &shape);
    wr_range *ranges = patterns ? WR_NEW_RAW(&patterns->arena, wr_range, in->size) : NULL;
    if (ranges) {
        for (const uint32_t *row = in->rows; row < in->rows + in->count; row++)
            map(spec->windows, times ? &times->ranges[*row] : &all, &ranges[*row]);
        *shape = *in->punctuation;
        if (times || shape->term_count < WR_TERMS_MAX)
            shape->terms[times ? times - in->punctuation->terms : shape->term_count++] =
                (wr_term){spec->time, ranges};
    }
    const bool ok = ranges && wr_table_search(table, patterns, worker->pool, found);
    wr_batch_release(patterns);
    return ok;
}

// Each slice goes in as one row, at its start, that stands for many.
static bool spread_some(wr_live_aggregate *self, wr_worker *worker, const uint32_t *ids,
                        uint32_t count) {
    wr_aggregator *aggregator = &self->groups.aggregator;
    const size_t size = aggregator->state_size;
    wr_batch *rows = wr_table_key_batch(&self->slices, ids, count, worker->pool);
    char *partials = rows ? wr_arena_alloc(&rows->arena, count * size + 1) : NULL;
    char *states[WR_BATCH_ROWS_MAX];
    wr_table_values(&self->slices, ids, wr_all_rows, count, states);
    for (uint32_t i = 0; partials && i < count; i++) memcpy(partials + i * size, states[i], size);
    if (partials) rows->partials = partials;
    const bool ok = partials && add_to_windows(self, worker, rows);
    wr_batch_release(rows);
    if (!ok) return false;
    wr_aggregator_release(aggregator, states, count);
    for (uint32_t i = 0; i < count; i++) wr_table_remove(&self->slices, ids[i]);
    return true;
}

static bool spread_matching(wr_live_aggregate *self, wr_worker *worker, wr_batch *patterns) {
    wr_ids found = {0};
    bool ok = search(self, worker, &self->slices, patterns, slices_within, &found);
    for (size_t at = 0; ok && at < found.count; at += WR_BATCH_ROWS_MAX)
        ok = spread_some(self, worker, found.items + at,
                         (uint32_t)WR_MIN(found.count - at, WR_BATCH_ROWS_MAX));
    WR_ARRAY_FREE(self->op.budget, &found);
    return ok;
}

// ---- Closing

bool wr_live_windows_spread(wr_live_aggregate *self, wr_worker *worker, int64_t time) {
    if (self->slices.entries.count == 0) return true;
    const wr_range times = wr_range_below(time);
    wr_punctuation *shape;
    wr_batch *pattern = wr_punctuation_create(worker->pool, 1, self->op.input.count, &shape);
    if (pattern && time != INT64_MAX)
        shape->terms[shape->term_count++] = (wr_term){self->spec->groups.time, &times};
    const bool ok = pattern && spread_matching(self, worker, pattern);
    wr_batch_release(pattern);
    return ok;
}

static bool complete_matching(wr_live_aggregate *self, wr_worker *worker, wr_batch *patterns) {
    self->is_closing = true;
    return spread_matching(self, worker, patterns) &&
           search(self, worker, &self->groups.table, patterns, wr_windows_within, &self->complete);
}

bool wr_live_windows_complete_all(wr_live_aggregate *self, wr_worker *worker) {
    wr_punctuation *shape;
    wr_batch *everything = wr_punctuation_create(worker->pool, 1, self->op.input.count, &shape);
    const bool ok = everything && complete_matching(self, worker, everything);
    wr_batch_release(everything);
    return ok;
}

static bool closes_windows(const wr_live_aggregate_spec *spec, const wr_punctuation *shape) {
    bool closes = spec->groups.windows;
    for (const wr_term *term = shape->terms; closes && term < shape->terms + shape->term_count;
         term++) {
        closes = term->column < spec->groups.grouping.key_count
                     ? !(term->ranges && spec->trailing_keys[term->column])
                     : term->column == spec->groups.time && term->ranges;
    }
    return closes;
}

wr_status wr_live_windows_punctuate(wr_op *op, wr_worker *worker, uint32_t input,
                                    wr_batch *patterns) {
    (void)input;
    wr_live_aggregate *self = (wr_live_aggregate *)op;
    const wr_aggregate_spec *spec = &self->spec->groups;
    if (!closes_windows(self->spec, patterns->punctuation)) return WR_OK;
    return wr_op_status(
        worker, complete_matching(self, worker, patterns) &&
                    wr_op_punctuate_windows(op, worker, patterns, spec->windows, spec->time));
}
