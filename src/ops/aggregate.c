#include "ops/aggregate_parts.h"

static uint32_t aggregate_key_count(const void *spec_pointer) {
    const wr_aggregate_spec *spec = spec_pointer;
    // In these, any group's row makes a window for all groups, so they cannot be kept apart.
    bool shared =
        spec->windows &&
        (spec->windows->kind == WR_WINDOW_LANDMARK || spec->windows->kind == WR_WINDOW_PER_ROW ||
         (spec->windows->loop && wr_loop_follows_rows(spec->windows->loop)));
    return shared ? 0 : spec->grouping.key_count;
}

// With no keys and no windows there is one group, whether or not a row comes.
static bool add_only_group(wr_grouper *self, wr_pool *pool) {
    wr_arena scratch = {.pool = pool};
    char *state;
    bool ok = wr_slices_find_or_add(&self->slices, &(int64_t){WR_LAST_SLICE},
                                    (wr_keys){.words = &(uint64_t){0}}, 1, &scratch, &state);
    wr_arena_clear(&scratch);
    return ok;
}

static wr_status aggregate_open(wr_op *op, wr_worker *worker) {
    wr_grouper *self = (wr_grouper *)op;
    const wr_aggregate_spec *spec = op->spec;
    const wr_windows *windows = spec->windows;
    wr_aggregator *aggregator = &self->aggregator;
    self->watermark = WR_NO_WATERMARK;
    self->overlaps =
        windows && (windows->kind != WR_WINDOW_FIXED || windows->range > windows->slide);
    bool ok =
        wr_aggregator_open(aggregator, op, &spec->grouping) && wr_instalments_open(aggregator, op);
    wr_slices_init(&self->slices, &aggregator->keys, aggregator->state_size, aggregator->heap,
                   op->budget);
    wr_slices_track(&self->slices, op->ledger);
    if (self->overlaps)
        ok = ok && wr_overlap_open(&self->overlap, windows, &self->slices, aggregator, op);
    ok = ok && wr_floors_open(&self->floors, spec, op->budget);
    if (!windows && spec->grouping.key_count == 0 && !op->is_resumed)
        ok = ok && add_only_group(self, worker->pool);
    return wr_op_status(worker, ok);
}

static void discard_spent(wr_grouper *self) {
    while (self->spent.count)
        wr_slices_discard(&self->slices, &self->spent.items[--self->spent.count]);
}

static void aggregate_close(wr_op *op) {
    wr_grouper *self = (wr_grouper *)op;
    discard_spent(self);
    WR_ARRAY_FREE(op->budget, &self->spent);
    wr_table_destroy(&self->emitting.table);
    wr_overlap_close(&self->overlap);
    wr_slices_destroy(&self->slices);
    wr_floors_close(&self->floors);
    wr_aggregator_close(&self->aggregator);
}

void wr_aggregate_slice_starts(const wr_aggregate_spec *spec, const wr_batch *in, int64_t *starts) {
    const wr_vector *time = spec->time == WR_NONE ? NULL : &in->columns[spec->time];
    if (time && spec->windows) {
        wr_windows_slice_starts(spec->windows, time->i64, in->rows, in->count, starts);
        return;
    }
    for (uint32_t i = 0; i < in->count; i++)
        starts[i] =
            time && wr_vector_has(time, in->rows[i]) ? time->i64[in->rows[i]] : WR_LAST_SLICE;
}

static wr_status aggregate_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_grouper *self = (wr_grouper *)op;
    const wr_aggregate_spec *spec = op->spec;
    int64_t starts[WR_BATCH_ROWS_MAX];
    char *states[WR_BATCH_ROWS_MAX];
    wr_aggregate_slice_starts(spec, in, starts);
    wr_arena scratch = {.pool = worker->pool};
    wr_keys keys;
    bool ok =
        wr_keys_build(&self->aggregator.keys, in->columns, in->rows, in->count, &scratch, &keys) &&
        wr_slices_find_or_add(&self->slices, starts, keys, in->count, &scratch, states) &&
        wr_aggregator_update(&self->aggregator, states, in, &scratch) &&
        wr_floors_lower(&self->floors, in, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

static wr_status aggregate_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                    const wr_progress *p) {
    (void)input;
    wr_grouper *self = (wr_grouper *)op;
    const wr_aggregate_spec *spec = op->spec;
    if (p->kind == WR_PROGRESS_END) {
        self->ended = true;
        self->watermark = INT64_MAX;
        return wr_op_status(worker, wr_op_promise(op, *p));
    }
    bool ok = true;
    if (spec->watermarked && p->column == spec->time) {
        self->watermark = p->watermark;
        ok = spec->windows
                 ? wr_op_promise_bounds(op, op->output.count - 3,
                                        wr_windows_first_open(spec->windows, p->watermark))
                 : wr_op_promise(op, *p);
    }
    return wr_op_status(worker, ok && wr_floors_promise(&self->floors, op, p));
}

// The window that a slice is the whole of.
static wr_bounds bounds_of_slice(const wr_aggregate_spec *spec, int64_t start) {
    if (spec->windows) return wr_windows_first_open(spec->windows, start);
    return (wr_bounds){start, wr_add_clamped(start, 1), start};
}

static bool take_due_slice(wr_grouper *self) {
    int64_t start;
    if (!wr_slices_first_start(&self->slices, &start)) return false;
    if (!self->ended && bounds_of_slice(self->op.spec, start).time >= self->watermark) return false;
    self->emitting = wr_slices_take_first(&self->slices);
    self->emitted = 0;
    return true;
}

static bool emit_slices(wr_grouper *self, wr_results *results) {
    char *states[WR_BATCH_ROWS_MAX];
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_table *table = &self->emitting.table;
    while (wr_results_room(results) && (table->entries.count || take_due_slice(self))) {
        const uint32_t first = wr_results_count(results), room = wr_results_room(results);
        const uint32_t count = WR_MIN(room, table->entries.count - self->emitted);
        for (uint32_t i = 0; i < count; i++) {
            ids[i] = self->emitted++;
            states[first + i] = (char *)wr_table_read(table, ids[i]);
        }
        wr_bounds bounds = bounds_of_slice(self->op.spec, self->emitting.start);
        if (!wr_results_add(results, table, ids, count) ||
            !wr_results_set_window(results, first, count, bounds.time, bounds))
            return false;
        if (self->emitted < table->entries.count) break;
        if (!WR_ARRAY_PUSH(self->op.budget, &self->spent, self->emitting)) return false;
        self->emitting = (wr_slice){0};
    }
    const uint32_t count = wr_results_count(results);
    if (!wr_results_finish(results, states)) return false;
    wr_aggregator_release(&self->aggregator, states, count);
    discard_spent(self);
    return true;
}

static wr_status aggregate_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_grouper *self = (wr_grouper *)op;
    wr_results results = {.op = op, .worker = worker, .aggregator = &self->aggregator};
    bool ok = self->overlaps ? wr_overlap_emit(&self->overlap, self->watermark, &results)
                             : emit_slices(self, &results);
    *out = results.batch;
    return wr_op_status(worker, ok);
}

static bool aggregate_is_waiting(const wr_op *op) {
    const wr_grouper *self = (const wr_grouper *)op;
    const wr_aggregate_spec *spec = op->spec;
    return spec->watermarked && (wr_slices_count(&self->slices) ||
                                 (self->overlaps && wr_overlap_is_waiting(&self->overlap)));
}

const wr_op_class wr_aggregate_op = {.size = sizeof(wr_grouper),
                                     .key_count = aggregate_key_count,
                                     .open = aggregate_open,
                                     .close = aggregate_close,
                                     .push = aggregate_push,
                                     .progress = aggregate_progress,
                                     .next = aggregate_next,
                                     .save = wr_grouper_save,
                                     .restore_summary = wr_grouper_restore_summary,
                                     .restore = wr_grouper_restore,
                                     .restored = wr_grouper_restored,
                                     .is_waiting = aggregate_is_waiting};
