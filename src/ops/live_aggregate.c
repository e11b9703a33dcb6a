#include "ops/live_aggregate.h"

#include "ops/live_groups.h"
#include "ops/window_ranges.h"

// A step for each so many rows of a full batch is merged at most: small batches ask for fine
// changes.
enum { BATCH_ROWS_FOR_EACH_STEP = 64 };

// A longer list of groups is not kept for the next punctuation.
enum { IDS_KEPT_MAX = 2 * WR_BATCH_ROWS_MAX };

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

    bool is_closing; // progress or a punctuation has come, and may have completed groups
    int64_t watermark;
    wr_ids complete; // the groups that a punctuation has matched
    size_t finished; // of those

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

// Lists some of the groups that can no longer change, and returns how many.
static uint32_t take_complete(live_op *self, uint32_t *ids, uint32_t room) {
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

static bool next_complete(live_op *self, wr_worker *worker, wr_batch **out) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    for (uint32_t count; !*out && (count = take_complete(self, ids, worker->batch_rows));) {
        if (!wr_live_groups_finish(&self->groups, worker, ids, count, out)) return false;
    }
    return true;
}

static wr_status live_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    live_op *self = (live_op *)op;
    const bool eager = self->spec->eager;
    bool ok = !eager || next_changes(self, worker, out);
    while (ok && !eager && self->pending) ok = step_windows(self, worker);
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
    live_op *self = (live_op *)op;
    self->spec = op->spec;
    self->watermark = WR_NO_WATERMARK;
    return wr_op_status(
        worker, wr_live_groups_open(&self->groups, op) &&
                    (!self->spec->starts_at_once || op->is_resumed ||
                     (show_only_group(self, worker) && next_changes(self, worker, &op->ready))));
}

static void live_close(wr_op *op) {
    live_op *self = (live_op *)op;
    wr_batch_release(self->pending);
    WR_ARRAY_FREE(op->budget, &self->complete);
    if (self->groups.op) wr_live_groups_close(&self->groups);
}

static wr_status live_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    live_op *self = (live_op *)op;
    self->more_follows = self->spec->merges && worker->more_follows;
    return wr_op_status(worker, self->spec->groups.windows ? start_windows(self, worker, in)
                                                           : step(self, worker, in));
}

// An eager group changes only with a row that has its keys, so their watermarks pass as they are.
static bool pass_watermark(live_op *self, const wr_progress *p) {
    const wr_aggregate_spec *spec = &self->spec->groups;
    if (p->column == spec->time) {
        self->watermark = p->watermark;
        self->is_closing = true;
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

// Patterns of the table's keys. Each has a range of ends, by which the windows are found in order.
static wr_batch *patterns_of_windows(const live_op *self, wr_worker *worker, wr_batch *in) {
    const wr_aggregate_spec *spec = &self->spec->groups;
    static const wr_range all = {{.side = WR_CUT_BELOW_ALL}, {.side = WR_CUT_ABOVE_ALL}};
    const wr_term *times = wr_punctuation_term(in->punctuation, spec->time);
    wr_punctuation *shape;
    wr_batch *out = wr_punctuation_derive(worker->pool, in, in->column_count, &shape);
    wr_range *ends = out ? WR_NEW_RAW(&out->arena, wr_range, in->size) : NULL;
    if (!ends) {
        wr_batch_release(out);
        return NULL;
    }
    for (uint32_t i = 0; i < in->count; i++) {
        const uint32_t row = in->rows[i];
        wr_windows_within(spec->windows, times ? &times->ranges[row] : &all, &ends[row]);
    }
    *shape = *in->punctuation;
    if (times || shape->term_count < WR_TERMS_MAX)
        shape->terms[times ? times - in->punctuation->terms : shape->term_count++] =
            (wr_term){spec->time, ends};
    return out;
}

static bool find_windows(live_op *self, wr_worker *worker, wr_batch *patterns) {
    wr_batch *of_windows = patterns ? patterns_of_windows(self, worker, patterns) : NULL;
    const bool ok = of_windows &&
                    wr_table_search(&self->groups.table, of_windows, worker->pool, &self->complete);
    wr_batch_release(of_windows);
    self->is_closing = true;
    return ok;
}

// At the end, windows come out in the order of their ends, whether or not they have a watermark.
static bool close_in_order(live_op *self, wr_worker *worker) {
    self->watermark = INT64_MAX;
    self->is_closing = true;
    if (!self->spec->groups.windows || self->spec->groups.watermarked) return true;
    wr_punctuation *shape;
    wr_batch *everything = wr_punctuation_create(worker->pool, 1, self->op.input.count, &shape);
    const bool ok = find_windows(self, worker, everything);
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

static wr_status live_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    (void)input;
    live_op *self = (live_op *)op;
    const wr_aggregate_spec *spec = &self->spec->groups;
    if (!closes_windows(self->spec, patterns->punctuation)) return WR_OK;
    return wr_op_status(
        worker, find_windows(self, worker, patterns) &&
                    wr_op_punctuate_windows(op, worker, patterns, spec->windows, spec->time));
}

static wr_table *live_key_table(wr_op *op) {
    live_op *self = (live_op *)op;
    return self->spec->groups.windows ? NULL : &self->groups.table;
}

static wr_status live_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    live_op *self = (live_op *)op;
    if (p->kind == WR_PROGRESS_END) {
        self->ended = true;
        return wr_op_status(worker, show_only_group(self, worker) &&
                                        (self->spec->eager || close_in_order(self, worker)) &&
                                        wr_op_promise(op, *p));
    }
    return wr_op_status(worker, p->kind != WR_PROGRESS_WATERMARK ||
                                    !self->spec->groups.watermarked || pass_watermark(self, p));
}

static wr_status live_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    wr_live_groups *groups = &((live_op *)op)->groups;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    return wr_op_status(worker,
                        wr_op_find_keys(worker, &groups->table, keys, ids, evicted) &&
                            wr_live_groups_finish(groups, worker, ids, *evicted, &op->ready));
}

static bool live_is_waiting(const wr_op *op) {
    const live_op *self = (const live_op *)op;
    return !self->spec->eager && self->groups.by_closing.root;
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
                                          .punctuate = live_punctuate,
                                          .key_table = live_key_table,
                                          .evict = live_evict,
                                          .next = live_next,
                                          .save = live_save,
                                          .restore = live_restore,
                                          .is_waiting = live_is_waiting};
