#include "ops/live_aggregate_parts.h"

// A step for each so many rows of a full batch is merged at most: small batches ask for fine
// changes.
enum { BATCH_ROWS_FOR_EACH_STEP = 64 };

// A longer list of groups is not kept for the next punctuation.
enum { IDS_KEPT_MAX = 2 * WR_BATCH_ROWS_MAX };

static bool show_only_group(wr_live_aggregate *self, wr_worker *worker) {
    return !wr_live_groups_are_one(&self->groups) || self->groups.table.entries.count ||
           wr_live_step(self, worker, &(wr_batch){.rows = wr_all_rows});
}

// ---- Output

static bool are_changes_due(const wr_live_aggregate *self, const wr_worker *worker) {
    const bool can_wait = (self->pending || self->more_follows) && !self->groups.stopped &&
                          self->steps < worker->batch_rows / BATCH_ROWS_FOR_EACH_STEP;
    return self->steps && !can_wait;
}

static bool next_changes(wr_live_aggregate *self, wr_worker *worker, wr_batch **out) {
    for (;;) {
        if (self->is_giving || are_changes_due(self, worker)) {
            self->steps = 0;
            if (!wr_live_groups_give_changes(&self->groups, worker, out)) return false;
            self->is_giving = *out;
        }
        if (*out || !self->pending) return true;
        if (!wr_live_windows_step(self, worker)) return false;
    }
}

static bool next_final_rows(wr_live_aggregate *self, wr_worker *worker, wr_batch **out) {
    uint32_t ids[WR_BATCH_ROWS_MAX], count = 0;
    const uint32_t end = self->ended ? self->groups.table.entries.end : 0;
    for (; self->emitted < end && count < worker->batch_rows; self->emitted++) {
        ids[count] = self->emitted;
        count += wr_live_groups_has(&self->groups, self->emitted);
    }
    return count == 0 || wr_live_groups_give_rows(&self->groups, worker, ids, count, out);
}

// Lists some of the groups that can no longer change, and returns how many.
static uint32_t take_complete(wr_live_aggregate *self, uint32_t *ids, uint32_t room) {
    const uint32_t count = (uint32_t)WR_MIN(self->complete.count - self->finished, room);
    if (count == 0) {
        if (self->complete.capacity > IDS_KEPT_MAX) WR_ARRAY_FREE(self->op.budget, &self->complete);
        self->finished = self->complete.count = 0;
        return wr_live_groups_passed(&self->groups, self->watermark, ids, room);
    }
    memcpy(ids, self->complete.items + self->finished, count * sizeof *ids);
    self->finished += count;
    return count;
}

static bool next_complete(wr_live_aggregate *self, wr_worker *worker, wr_batch **out) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    for (uint32_t count; !*out && (count = take_complete(self, ids, worker->batch_rows));) {
        if (!wr_live_groups_finish(&self->groups, worker, ids, count, out)) return false;
    }
    return true;
}

static wr_status live_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_live_aggregate *self = (wr_live_aggregate *)op;
    const bool eager = self->spec->eager;
    bool ok = !eager || next_changes(self, worker, out);
    if (ok && self->is_closing) {
        ok = next_complete(self, worker, out);
        self->is_closing = *out;
    }
    return wr_op_status(worker, ok && (eager || *out || next_final_rows(self, worker, out)));
}

// ---- The operator

static uint32_t live_key_count(const void *spec) {
    return ((const wr_live_aggregate_spec *)spec)->groups.grouping.key_count;
}

static wr_status live_open(wr_op *op, wr_worker *worker) {
    wr_live_aggregate *self = (wr_live_aggregate *)op;
    self->spec = op->spec;
    self->watermark = WR_NO_WATERMARK;
    if (!wr_live_groups_open(&self->groups, op)) return wr_error_no_memory(worker->err);
    wr_live_windows_open(self);
    return wr_op_status(
        worker, !self->spec->starts_at_once || op->is_resumed ||
                    (show_only_group(self, worker) && next_changes(self, worker, &op->ready)));
}

static void live_close(wr_op *op) {
    wr_live_aggregate *self = (wr_live_aggregate *)op;
    wr_batch_release(self->pending);
    WR_ARRAY_FREE(op->budget, &self->complete);
    wr_table_destroy(&self->slices);
    if (self->groups.op) wr_live_groups_close(&self->groups);
}

static wr_status live_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_live_aggregate *self = (wr_live_aggregate *)op;
    self->more_follows = self->spec->merges && worker->more_follows;
    return wr_op_status(worker, self->spec->groups.windows ? wr_live_windows_add(self, worker, in)
                                                           : wr_live_step(self, worker, in));
}

// An eager group changes only with a row that has its keys, so their watermarks pass as they are.
static bool pass_watermark(wr_live_aggregate *self, wr_worker *worker, const wr_progress *p) {
    const wr_aggregate_spec *spec = &self->spec->groups;
    if (p->column == spec->time) {
        self->watermark = p->watermark;
        self->is_closing = true;
        if (!wr_live_windows_spread(self, worker, p->watermark)) return false;
    }
    if (!spec->windows) {
        const bool passes =
            self->spec->eager ? p->column < spec->grouping.key_count : p->column == spec->time;
        return (!passes || wr_op_promise(&self->op, *p)) &&
               wr_floors_promise(&self->groups.floors, &self->op, p);
    }
    return p->column != spec->time ||
           wr_op_promise_bounds(&self->op, self->op.output.count - 3,
                                wr_windows_first_open(spec->windows, p->watermark));
}

// At the end, windows come out in the order of their ends, whether or not they have a watermark.
static bool close_in_order(wr_live_aggregate *self, wr_worker *worker) {
    const wr_aggregate_spec *spec = &self->spec->groups;
    self->watermark = INT64_MAX;
    self->is_closing = true;
    return spec->windows && !spec->watermarked ? wr_live_windows_complete_all(self, worker)
                                               : wr_live_windows_spread(self, worker, INT64_MAX);
}

static wr_table *live_key_table(wr_op *op) {
    wr_live_aggregate *self = (wr_live_aggregate *)op;
    return self->spec->groups.windows ? NULL : &self->groups.table;
}

static wr_status live_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    wr_live_aggregate *self = (wr_live_aggregate *)op;
    if (p->kind == WR_PROGRESS_END) {
        self->ended = true;
        return wr_op_status(worker, show_only_group(self, worker) &&
                                        (self->spec->eager || close_in_order(self, worker)) &&
                                        wr_op_promise(op, *p));
    }
    return wr_op_status(worker, p->kind != WR_PROGRESS_WATERMARK ||
                                    !self->spec->groups.watermarked ||
                                    pass_watermark(self, worker, p));
}

static wr_status live_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    wr_live_groups *groups = &((wr_live_aggregate *)op)->groups;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    return wr_op_status(worker,
                        wr_op_find_keys(worker, &groups->table, keys, ids, evicted) &&
                            wr_live_groups_finish(groups, worker, ids, *evicted, &op->ready));
}

static bool live_is_waiting(const wr_op *op) {
    const wr_live_aggregate *self = (const wr_live_aggregate *)op;
    return !self->spec->eager && self->spec->groups.watermarked &&
           (self->groups.by_closing.root || self->slices.entries.count);
}

static wr_status live_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    wr_arena scratch = {.pool = worker->pool};
    wr_live_aggregate *self = (wr_live_aggregate *)op;
    const bool ok = wr_live_windows_spread(self, worker, INT64_MAX) &&
                    wr_live_groups_save(&self->groups, saver, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

static wr_status live_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = wr_live_groups_restore(&((wr_live_aggregate *)op)->groups, entries, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_live_aggregate_op = {.size = sizeof(wr_live_aggregate),
                                          .key_count = live_key_count,
                                          .carries_instants = true,
                                          .open = live_open,
                                          .close = live_close,
                                          .push = live_push,
                                          .progress = live_progress,
                                          .punctuate = wr_live_windows_punctuate,
                                          .key_table = live_key_table,
                                          .evict = live_evict,
                                          .next = live_next,
                                          .save = live_save,
                                          .restore = live_restore,
                                          .is_waiting = live_is_waiting};
