// A key's rows are cut into panes wherever a window starts or ends. Rows are added to their panes
// a batch at a time; then the panes that filled are queued in order, and each that ends a window
// yields a row.
#include "ops/row_windows_parts.h"

static uint32_t row_windows_key_count(const void *spec_pointer) {
    const wr_row_windows_spec *spec = spec_pointer;
    return spec->in_order ? 0 : spec->grouping.key_count;
}

static wr_status row_windows_open(wr_op *op, wr_worker *worker) {
    wr_row_windows *self = (wr_row_windows *)op;
    const wr_row_windows_spec *spec = op->spec;
    bool ok = wr_aggregator_open(&self->aggregator, op, &spec->grouping) &&
              wr_instalments_open(&self->aggregator, op);
    if (spec->timeout_us) ok = ok && wr_deadlines_open(&self->deadlines, op->budget);
    self->new_due_us = wr_add_clamped(worker->now_us, spec->timeout_us);
    self->expired_us = INT64_MIN;
    wr_table_init(&self->partitions, &self->aggregator.keys,
                  sizeof(wr_row_partition) + (spec->timeout_us ? sizeof(wr_row_clock) : 0),
                  self->aggregator.heap, op->budget);
    wr_store_track(&self->partitions.entries, op->ledger);
    return wr_op_status(worker, ok && wr_panes_open(&self->panes, &self->aggregator, op));
}

static void row_windows_close(wr_op *op) {
    wr_row_windows *self = (wr_row_windows *)op;
    WR_ARRAY_FREE(op->budget, &self->filled);
    WR_ARRAY_FREE(op->budget, &self->leaving);
    wr_deadlines_close(&self->deadlines);
    wr_panes_close(&self->panes);
    wr_table_destroy(&self->partitions);
    wr_aggregator_close(&self->aggregator);
}

// Ordering by the line that completed a window shows the keys' windows as they filled.
static int64_t instant_of(const wr_batch *in, uint32_t row) {
    const wr_origin *origin = in->origin;
    return origin ? (int64_t)origin->first_line + origin->lines[wr_batch_origin_row(in, row)] : 0;
}

// Lists the rows that are in a window, and the pane of each.
static bool place_rows(wr_row_windows *self, const wr_batch *in, const uint32_t *keys,
                       uint32_t *rows, uint32_t *panes, uint32_t *count) {
    const wr_row_windows_spec *spec = self->op.spec;
    const int64_t end_phase = spec->size % spec->slide;
    const bool times_out = wr_row_windows_time_out(self);
    for (uint32_t i = 0; i < in->count; i++) {
        wr_row_partition *of_key = wr_table_value(&self->partitions, keys[i]);
        if (times_out && of_key->phase == 0 &&
            !wr_row_windows_set_deadline(self, keys[i], self->new_due_us))
            return false;
        const bool in_gap = of_key->phase >= spec->size;
        const int64_t position = of_key->rows++;
        if (++of_key->phase == spec->slide) of_key->phase = 0;
        if (in_gap) continue;
        if (!of_key->open_pane) of_key->open_pane = wr_pane_create(&self->panes, position);
        if (!of_key->open_pane) return false;
        rows[*count] = in->rows[i];
        panes[(*count)++] = of_key->open_pane;
        if (of_key->phase != 0 && of_key->phase != end_phase) continue;
        const bool ends_window =
            of_key->phase == end_phase && of_key->rows >= spec->size &&
            (!times_out || wr_row_windows_take_deadline(self, keys[i], of_key->rows - spec->size));
        self->filled.items[self->filled.count++] = (wr_filled_pane){
            keys[i], of_key->open_pane, of_key->rows, instant_of(in, in->rows[i]), ends_window};
        of_key->open_pane = 0;
    }
    return true;
}

static bool add_rows(wr_row_windows *self, const wr_batch *in, wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX], rows[WR_BATCH_ROWS_MAX], panes[WR_BATCH_ROWS_MAX];
    wr_batch placed = {.size = in->size, .rows = rows, .columns = in->columns};
    wr_keys keys;
    self->filled.count = self->queued = 0;
    if (!wr_keys_build(&self->aggregator.keys, in->columns, in->rows, in->count, scratch, &keys) ||
        !wr_table_find_or_add(&self->partitions, keys, wr_all_rows, in->count, ids) ||
        !WR_ARRAY_RESERVE(self->op.budget, &self->filled, in->count) ||
        !place_rows(self, in, ids, rows, panes, &placed.count))
        return false;
    char *states[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < placed.count; i++) states[i] = wr_pane_state(&self->panes, panes[i]);
    return wr_aggregator_update(&self->aggregator, states, &placed, scratch);
}

static wr_status row_windows_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_row_windows *self = (wr_row_windows *)op;
    const wr_row_windows_spec *spec = op->spec;
    self->new_due_us = wr_add_clamped(worker->now_us, spec->timeout_us);
    if (in->count) self->latest_instant = instant_of(in, in->rows[in->count - 1]);
    wr_arena scratch = {.pool = worker->pool};
    bool ok = add_rows(self, in, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

uint32_t wr_row_windows_room(const wr_row_windows *self, const wr_results *results) {
    const wr_row_windows_spec *spec = self->op.spec;
    // Each window of a state that grows is a copy of its rows, so a batch holds few of them.
    const int64_t most = self->aggregator.grows ? 1 + 65536 / spec->size : WR_BATCH_ROWS_MAX;
    return (uint32_t)WR_MIN(most, wr_results_room(results));
}

static bool emit_windows(wr_row_windows *self, wr_results *results) {
    const wr_row_windows_spec *spec = self->op.spec;
    const uint32_t most = wr_row_windows_room(self, results);
    uint32_t keys[WR_BATCH_ROWS_MAX], totals[WR_BATCH_ROWS_MAX], count = 0;
    const wr_filled_pane *ends[WR_BATCH_ROWS_MAX];
    while (self->queued < self->filled.count && count < most) {
        const wr_filled_pane *filled = &self->filled.items[self->queued++];
        wr_pane_queue *queue =
            &((wr_row_partition *)wr_table_value(&self->partitions, filled->key))->queue;
        if (!wr_panes_push(&self->panes, queue, filled->key, filled->pane)) return false;
        if (!filled->ends_window) continue;
        ends[count] = filled;
        keys[count] = filled->key;
        totals[count] = wr_panes_total(&self->panes, queue);
        if (!totals[count++] ||
            !wr_panes_evict_before(&self->panes, queue, filled->end - spec->size + spec->slide))
            return false;
    }
    bool ok = wr_results_add(results, &self->partitions, keys, count);
    for (uint32_t i = 0; ok && i < count; i++) {
        wr_bounds bounds = {ends[i]->end - spec->size, ends[i]->end, ends[i]->end - 1};
        ok = wr_results_set_window(results, i, 1, ends[i]->instant, bounds);
    }
    return ok && wr_panes_settle(&self->panes, results, totals);
}

static bool forget_keys(wr_row_windows *self, wr_worker *worker, const uint32_t *ids,
                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        wr_row_partition *of_key = wr_table_value(&self->partitions, ids[i]);
        if ((of_key->open_pane &&
             !wr_panes_push(&self->panes, &of_key->queue, ids[i], of_key->open_pane)) ||
            !wr_panes_evict_before(&self->panes, &of_key->queue, INT64_MAX))
            return false;
        wr_table_remove(&self->partitions, ids[i]);
    }
    wr_results none = {.op = &self->op, .worker = worker, .aggregator = &self->aggregator};
    return wr_panes_settle(&self->panes, &none, NULL);
}

static wr_status row_windows_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_row_windows *self = (wr_row_windows *)op;
    wr_results results = {.op = op, .worker = worker, .aggregator = &self->aggregator};
    bool ok = emit_windows(self, &results);
    if (ok && !results.batch && wr_row_windows_time_out(self))
        ok = wr_row_windows_emit_short(self, &results);
    if (ok && !results.batch && self->leaving.count) {
        ok = forget_keys(self, worker, self->leaving.items, self->leaving.count);
        self->leaving.count = self->leaving_done = 0;
    }
    *out = results.batch;
    return wr_op_status(worker, ok);
}

static wr_status row_windows_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                      const wr_progress *p) {
    (void)input;
    if (p->kind != WR_PROGRESS_END) return WR_OK;
    ((wr_row_windows *)op)->expired_us = INT64_MAX; // what is open could only time out
    return wr_op_status(worker, wr_op_promise(op, *p));
}

// Without a TIMEOUT, a window that is not full never comes out, so nothing is owed.
static wr_status row_windows_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                                   uint32_t *evicted) {
    wr_row_windows *self = (wr_row_windows *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    bool ok = wr_op_find_keys(worker, &self->partitions, keys, ids, evicted);
    if (!wr_row_windows_time_out(self))
        return wr_op_status(worker, ok && forget_keys(self, worker, ids, *evicted));
    for (uint32_t i = 0; ok && i < *evicted; i++)
        ok = WR_ARRAY_PUSH(op->budget, &self->leaving, ids[i]);
    return wr_op_status(worker, ok);
}

static wr_table *row_windows_key_table(wr_op *op) {
    return &((wr_row_windows *)op)->partitions;
}

const wr_op_class wr_row_windows_op = {.size = sizeof(wr_row_windows),
                                       .key_count = row_windows_key_count,
                                       .open = row_windows_open,
                                       .close = row_windows_close,
                                       .push = row_windows_push,
                                       .progress = row_windows_progress,
                                       .tick = wr_row_windows_tick,
                                       .due_us = wr_row_windows_due_us,
                                       .key_table = row_windows_key_table,
                                       .evict = row_windows_evict,
                                       .next = row_windows_next,
                                       .save = wr_row_windows_save,
                                       .restore = wr_row_windows_restore,
                                       .restored = wr_row_windows_restored};
