#include "ops/live_aggregate.h"

#include "ops/live_groups.h"

// A step for each so many rows of a full batch is merged at most: small batches ask for fine
// changes.
enum { BATCH_ROWS_FOR_EACH_STEP = 64 };

typedef struct {
    wr_op op;
    const wr_live_aggregate_spec *spec;
    wr_live_groups groups;

    uint32_t steps;    // since changes were last given
    bool more_follows; // so they can wait
    bool is_giving;

    // A batch goes into its rows' first windows, then into their second, and so on.
    wr_batch *pending; // the rows that have further windows
    int64_t *units;    // by slot, in its arena: each row's time, and the end of its next window
    int64_t *ends;

    bool ended;
    uint32_t emitted; // at the end, if not eager: the next id
} live_op;

static bool step(live_op *self, wr_worker *worker, const wr_batch *in) {
    self->steps++;
    return wr_live_groups_step(&self->groups, worker, in, self->ends);
}

static bool show_only_group(live_op *self, wr_worker *worker) {
    return !wr_live_groups_are_one(&self->groups) || self->groups.table.entries.count ||
           step(self, worker, &(wr_batch){.rows = wr_all_rows});
}

// ---- Windows

static bool start_windows(live_op *self, wr_worker *worker, wr_batch *in) {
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

static bool step_windows(live_op *self, wr_worker *worker) {
    const wr_windows *windows = self->spec->groups.windows;
    wr_batch *pending = self->pending;
    if (!step(self, worker, pending)) return false;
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

// ---- Output

static bool are_changes_due(const live_op *self, const wr_worker *worker) {
    const bool can_wait = (self->pending || self->more_follows) && !self->groups.stopped &&
                          self->steps < worker->batch_rows / BATCH_ROWS_FOR_EACH_STEP;
    return self->steps && !can_wait;
}

static bool next_changes(live_op *self, wr_worker *worker, wr_batch **out) {
    for (;;) {
        if (self->is_giving || are_changes_due(self, worker)) {
            self->steps = 0;
            if (!wr_live_groups_give_changes(&self->groups, worker, out)) return false;
            self->is_giving = *out;
        }
        if (*out || !self->pending) return true;
        if (!step_windows(self, worker)) return false;
    }
}

static bool next_final_rows(live_op *self, wr_worker *worker, wr_batch **out) {
    uint32_t ids[WR_BATCH_ROWS_MAX], count = 0;
    const uint32_t end = self->ended ? self->groups.table.entries.end : 0;
    for (; self->emitted < end && count < worker->batch_rows; self->emitted++) {
        ids[count] = self->emitted;
        count += wr_live_groups_has(&self->groups, self->emitted);
    }
    return count == 0 || wr_live_groups_give_rows(&self->groups, worker, ids, count, out);
}

static wr_status live_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    live_op *self = (live_op *)op;
    return wr_op_status(worker, self->spec->eager ? next_changes(self, worker, out)
                                                  : next_final_rows(self, worker, out));
}

// ---- The operator

static uint32_t live_key_count(const void *spec) {
    return ((const wr_live_aggregate_spec *)spec)->groups.grouping.key_count;
}

static wr_status live_open(wr_op *op, wr_worker *worker) {
    live_op *self = (live_op *)op;
    self->spec = op->spec;
    return wr_op_status(
        worker, wr_live_groups_open(&self->groups, op) &&
                    (!self->spec->starts_at_once || op->is_resumed ||
                     (show_only_group(self, worker) && next_changes(self, worker, &op->ready))));
}

static void live_close(wr_op *op) {
    live_op *self = (live_op *)op;
    wr_batch_release(self->pending);
    if (self->groups.op) wr_live_groups_close(&self->groups);
}

static wr_status live_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    live_op *self = (live_op *)op;
    self->more_follows = self->spec->merges && worker->more_follows;
    return wr_op_status(worker, self->spec->groups.windows ? start_windows(self, worker, in)
                                                           : step(self, worker, in));
}

// A group changes only with a row that has its keys, so their watermarks pass as they are.
static bool pass_watermark(live_op *self, const wr_progress *p) {
    const wr_aggregate_spec *spec = &self->spec->groups;
    if (p->column == spec->time) wr_live_groups_drop_before(&self->groups, p->watermark);
    if (!spec->windows)
        return p->column >= spec->grouping.key_count || wr_op_promise(&self->op, *p);
    return p->column != spec->time ||
           wr_op_promise_bounds(&self->op, self->op.output.count - 3,
                                wr_windows_first_open(spec->windows, p->watermark));
}

static wr_status live_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    live_op *self = (live_op *)op;
    if (p->kind == WR_PROGRESS_END) {
        self->ended = true;
        return wr_op_status(worker, show_only_group(self, worker) && wr_op_promise(op, *p));
    }
    return wr_op_status(worker, p->kind != WR_PROGRESS_WATERMARK ||
                                    !self->spec->groups.watermarked || pass_watermark(self, p));
}

static wr_status live_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    wr_live_groups *groups = &((live_op *)op)->groups;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    const bool ok =
        wr_op_find_keys(worker, &groups->table, keys, ids, evicted) &&
        (groups->eager || wr_live_groups_give_rows(groups, worker, ids, *evicted, &op->ready));
    for (uint32_t i = 0; ok && i < *evicted; i++) wr_live_groups_drop(groups, ids[i]);
    return wr_op_status(worker, ok);
}

static wr_status live_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = wr_live_groups_save(&((live_op *)op)->groups, saver, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

static wr_status live_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = wr_live_groups_restore(&((live_op *)op)->groups, entries, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_live_aggregate_op = {.size = sizeof(live_op),
                                          .key_count = live_key_count,
                                          .carries_instants = true,
                                          .open = live_open,
                                          .close = live_close,
                                          .push = live_push,
                                          .progress = live_progress,
                                          .evict = live_evict,
                                          .next = live_next,
                                          .save = live_save,
                                          .restore = live_restore};
