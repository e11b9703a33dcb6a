// Each key has its open slices in a tree. When a window closes, the slices before its end can get
// no more rows, and move to the key's queue of panes, which they leave with their last window.
#include "ops/keyed_windows_parts.h"
#include "ops/window_ranges.h"

enum { KEYS_AHEAD = 6 };

static uint32_t keyed_key_count(const void *spec) {
    return ((const wr_keyed_windows_spec *)spec)->groups.grouping.key_count;
}

static wr_status keyed_open(wr_op *op, wr_worker *worker) {
    wr_keyed_windows *self = (wr_keyed_windows *)op;
    const wr_keyed_windows_spec *spec = op->spec;
    wr_aggregator *aggregator = &self->aggregator;
    self->spec = &spec->groups;
    const bool ok = wr_aggregator_open(aggregator, op, &self->spec->grouping) &&
                    wr_instalments_open(aggregator, op);
    wr_table_init(&self->keys, &aggregator->keys, sizeof(wr_windowed_key), aggregator->heap,
                  op->budget);
    wr_store_track(&self->keys.entries, op->ledger);
    wr_store_init(&self->slices, (uint32_t)sizeof(wr_open_slice) + aggregator->state_size,
                  op->budget);
    wr_store_track(&self->slices, op->ledger);
    return wr_op_status(worker, ok && wr_due_keys_open(&self->due, &self->keys, &spec->clock) &&
                                    wr_store_add(&self->slices) == 0 &&
                                    wr_panes_open(&self->panes, aggregator, op));
}

static void keyed_close(wr_op *op) {
    wr_keyed_windows *self = (wr_keyed_windows *)op;
    WR_ARRAY_FREE(op->budget, &self->leaving);
    wr_due_keys_close(&self->due);
    wr_panes_close(&self->panes);
    wr_store_destroy(&self->slices);
    wr_table_destroy(&self->keys);
    wr_aggregator_close(&self->aggregator);
}

static int64_t first_end_after(const wr_windows *windows, int64_t time) {
    return wr_windows_end_after(windows, wr_windows_unit_of(windows, time));
}

// ---- Rows

uint32_t wr_keyed_windows_add_slice(wr_keyed_windows *self, uint32_t key, int64_t start) {
    const uint32_t id = wr_store_add(&self->slices);
    if (id == WR_NONE) return 0;
    wr_open_slice *added = wr_open_slice_at(self, id);
    added->start.time = start;
    added->key = key;
    wr_ordered_insert(&self->slices, &wr_windowed_key_at(self, key)->slices, id);
    return id;
}

// Replaces each row's key in `ids` by its slice.
static bool place_rows(wr_keyed_windows *self, const wr_batch *in, uint32_t *ids, wr_pool *pool) {
    int64_t starts[WR_BATCH_ROWS_MAX], dues[WR_BATCH_ROWS_MAX];
    uint32_t woken[WR_BATCH_ROWS_MAX], rows[WR_BATCH_ROWS_MAX], count = 0;
    wr_aggregate_slice_starts(self->spec, in, starts);
    for (uint32_t i = 0; i < in->count; i++)
        wr_prefetch(wr_store_read(&self->slices, wr_windowed_key_at(self, ids[i])->slices));
    for (uint32_t i = 0; i < in->count; i++) {
        const wr_windowed_key *key = wr_windowed_key_at(self, ids[i]);
        uint32_t slice = wr_ordered_around(&self->slices, key->slices, starts[i]).at_or_before;
        if (!slice && !key->queue.first) { // the row makes its key's earliest window
            rows[count] = in->rows[i];
            woken[count] = ids[i];
            dues[count++] = first_end_after(self->spec->windows, starts[i]);
        }
        if (!slice || wr_open_slice_at(self, slice)->start.time != starts[i])
            slice = wr_keyed_windows_add_slice(self, ids[i], starts[i]);
        if (!(ids[i] = slice)) return false;
    }
    return wr_key_timers_set(&self->due.timers, (wr_timed_rows){in->columns, rows, count}, woken,
                             dues, pool);
}

static wr_status keyed_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_keyed_windows *self = (wr_keyed_windows *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    char *states[WR_BATCH_ROWS_MAX];
    wr_arena scratch = {.pool = worker->pool};
    wr_keys keys;
    bool ok =
        wr_keys_build(&self->aggregator.keys, in->columns, in->rows, in->count, &scratch, &keys) &&
        wr_table_find_or_add(&self->keys, keys, wr_all_rows, in->count, ids) &&
        place_rows(self, in, ids, worker->pool);
    for (uint32_t i = 0; ok && i < in->count; i++)
        states[i] = ((wr_open_slice *)wr_store_edit(&self->slices, ids[i]))->state;
    ok = ok && wr_aggregator_update(&self->aggregator, states, in, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// ---- Windows

// Those of one batch of results.
typedef struct {
    uint32_t keys[WR_BATCH_ROWS_MAX], totals[WR_BATCH_ROWS_MAX], count;
    wr_bounds bounds[WR_BATCH_ROWS_MAX];
    uint32_t emptied[WR_BATCH_ROWS_MAX], emptied_count; // keys
} closed_windows;

static uint32_t first_slice(wr_keyed_windows *self, const wr_windowed_key *key) {
    return wr_ordered_around(&self->slices, key->slices, INT64_MIN).after;
}

int64_t wr_keyed_windows_next_end(wr_keyed_windows *self, const wr_windowed_key *key) {
    if (key->queue.first) return key->next_end;
    return first_end_after(self->spec->windows,
                           wr_open_slice_at(self, first_slice(self, key))->start.time);
}

static bool queue_slices_before(wr_keyed_windows *self, uint32_t id, int64_t time) {
    wr_windowed_key *key = wr_windowed_key_at(self, id);
    for (uint32_t first; (first = first_slice(self, key));) {
        const wr_open_slice *slice = wr_open_slice_at(self, first);
        if (slice->start.time >= time) break;
        const uint32_t pane = wr_pane_create(&self->panes, slice->start.time);
        if (!pane) return false;
        memcpy(wr_pane_state(&self->panes, pane), slice->state, self->aggregator.state_size);
        wr_ordered_remove(&self->slices, &key->slices, first);
        wr_store_remove(&self->slices, first);
        if (!wr_panes_push(&self->panes, &key->queue, id, pane)) return false;
    }
    return true;
}

static bool close_next_window(wr_keyed_windows *self, uint32_t id, closed_windows *closed) {
    const wr_windows *windows = self->spec->windows;
    wr_windowed_key *key = wr_table_value(&self->keys, id);
    const int64_t end = wr_keyed_windows_next_end(self, key);
    const wr_bounds bounds = closed->bounds[closed->count] = wr_windows_bounds(windows, end);
    key->batch = self->batches;
    key->next_end = wr_add_clamped(end, windows->slide);
    const int64_t next_start =
        wr_windows_time_of(windows, wr_windows_start(windows, key->next_end));
    closed->keys[closed->count] = id;
    if (!queue_slices_before(self, id, bounds.end) ||
        !(closed->totals[closed->count++] = wr_panes_total(&self->panes, &key->queue)) ||
        !wr_panes_evict_before(&self->panes, &key->queue, next_start))
        return false;
    if (key->queue.first || key->slices) {
        wr_key_timers_move(&self->due.timers, id, wr_keyed_windows_next_end(self, key));
        return true;
    }
    wr_key_timers_cancel(&self->due.timers, id);
    closed->emptied[closed->emptied_count++] = id;
    self->left += self->left < self->leaving.count;
    return true;
}

// A key's slices and panes are found through its entry, which is therefore loaded further ahead.
static void prefetch_keys(wr_keyed_windows *self) {
    const uint32_t far = wr_due_keys_ahead(&self->due, (size_t)2 * KEYS_AHEAD);
    const uint32_t near = wr_due_keys_ahead(&self->due, KEYS_AHEAD);
    if (far != WR_NONE) wr_prefetch(wr_windowed_key_at(self, far));
    if (near == WR_NONE) return;
    const wr_windowed_key *key = wr_windowed_key_at(self, near);
    wr_prefetch(wr_open_slice_at(self, key->slices));
    wr_panes_prefetch(&self->panes, &key->queue);
}

static uint32_t next_due_key(wr_keyed_windows *self) {
    if (self->left < self->leaving.count) return self->leaving.items[self->left];
    self->left = self->leaving.count = 0;
    prefetch_keys(self);
    return wr_due_keys_next(&self->due, &(int64_t){0});
}

// A state that grows is finished in place or copied whole, so the windows that share a pane do not
// share a batch.
static bool needs_next_batch(wr_keyed_windows *self, uint32_t id) {
    const wr_windowed_key *key = wr_windowed_key_at(self, id);
    return self->aggregator.grows && key->queue.first && key->batch == self->batches;
}

static wr_status keyed_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_keyed_windows *self = (wr_keyed_windows *)op;
    closed_windows closed;
    closed.count = closed.emptied_count = 0;
    self->batches++;
    for (uint32_t id; closed.count < worker->batch_rows && (id = next_due_key(self)) != WR_NONE;) {
        if (closed.count && needs_next_batch(self, id)) break;
        if (!close_next_window(self, id, &closed)) return wr_error_no_memory(worker->err);
    }
    wr_results results = {.op = op, .worker = worker, .aggregator = &self->aggregator};
    bool ok = wr_results_add(&results, &self->keys, closed.keys, closed.count);
    for (uint32_t i = 0; ok && i < closed.count; i++)
        ok = wr_results_set_window(&results, i, 1, INT64_MAX, closed.bounds[i]);
    *out = results.batch;
    for (uint32_t i = 0; i < closed.emptied_count; i++)
        wr_table_remove(&self->keys, closed.emptied[i]);
    return wr_op_status(worker, ok && wr_panes_settle(&self->panes, &results, closed.totals));
}

// ---- What closes them

static wr_status keyed_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                const wr_progress *p) {
    (void)input;
    wr_keyed_windows *self = (wr_keyed_windows *)op;
    const wr_windows *windows = self->spec->windows;
    if (p->kind == WR_PROGRESS_END)
        return wr_op_status(worker,
                            wr_due_keys_reach_all(&self->due, INT64_MAX) && wr_op_promise(op, *p));
    if (!self->spec->watermarked || p->column != self->spec->time) return WR_OK;
    return wr_op_status(
        worker, wr_due_keys_reach_all(&self->due, wr_windows_unit_of(windows, p->watermark)) &&
                    wr_op_promise_bounds(op, op->output.count - 3,
                                         wr_windows_first_open(windows, p->watermark)));
}

static wr_status keyed_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    (void)input;
    wr_keyed_windows *self = (wr_keyed_windows *)op;
    const wr_aggregate_spec *spec = self->spec;
    int64_t reached[WR_BATCH_ROWS_MAX];
    const wr_key_clock *clock = &((const wr_keyed_windows_spec *)op->spec)->clock;
    if (!wr_key_clock_is_told(clock, patterns)) return WR_OK;
    for (uint32_t i = 0; i < patterns->count; i++)
        reached[i] = wr_windows_unit_of(spec->windows,
                                        wr_key_clock_watermark(clock, patterns, patterns->rows[i]));
    return wr_op_status(
        worker, wr_due_keys_reach(&self->due, patterns, reached, worker->pool) &&
                    wr_op_punctuate_windows(op, worker, patterns, spec->windows, spec->time));
}

static wr_table *keyed_key_table(wr_op *op) {
    return &((wr_keyed_windows *)op)->keys;
}

static wr_status keyed_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                             uint32_t *evicted) {
    wr_keyed_windows *self = (wr_keyed_windows *)op;
    const bool ok = WR_ARRAY_RESERVE(op->budget, &self->leaving, keys->count) &&
                    wr_op_find_keys(worker, &self->keys, keys, self->leaving.items, evicted);
    if (ok) self->leaving.count = *evicted;
    return wr_op_status(worker, ok);
}

static bool keyed_is_waiting(const wr_op *op) {
    const wr_keyed_windows *self = (const wr_keyed_windows *)op;
    return self->spec->watermarked && self->keys.entries.count;
}

const wr_op_class wr_keyed_windows_op = {.size = sizeof(wr_keyed_windows),
                                         .key_count = keyed_key_count,
                                         .open = keyed_open,
                                         .close = keyed_close,
                                         .push = keyed_push,
                                         .progress = keyed_progress,
                                         .punctuate = keyed_punctuate,
                                         .key_table = keyed_key_table,
                                         .evict = keyed_evict,
                                         .next = keyed_next,
                                         .save = wr_keyed_windows_save,
                                         .restore = wr_keyed_windows_restore,
                                         .restored = wr_keyed_windows_restored,
                                         .is_waiting = keyed_is_waiting};
