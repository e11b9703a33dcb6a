#include "ops/live_aggregate.h"

#include "ops/revisions.h"
#include "state/sequence.h"

// An entry's value: this, and then the states.
typedef struct {
    int64_t rows;
    uint32_t closing; // its record among the closings, or 0
    bool shown;
    bool listed; // within a step
} group;

typedef struct {
    wr_op op;
    const wr_aggregate_spec *spec;
    wr_aggregator aggregator;
    wr_field *key_fields; // the keys, and with windows the window's end
    wr_key_layout keys;
    wr_table groups;
    wr_revisions revisions;

    // The groups that a watermark will free, by their last tick; a record's owner is the group.
    wr_store closings;
    wr_sequence by_closing;

    // A batch goes into its rows' first windows, then into their second, and so on.
    wr_batch *pending; // the rows that have further windows
    int64_t *units;    // by slot, in its arena: each row's time, and the end of its next window
    int64_t *ends;

    bool ended;
    uint32_t emitted; // at the end, if not eager: the next id
} live_op;

static bool is_eager(const live_op *self) {
    return ((const wr_live_aggregate_spec *)self->op.spec)->eager;
}

static bool has_only_group(const live_op *self) {
    return self->keys.columns.count == 0;
}

static group *group_at(live_op *self, uint32_t id) {
    return wr_table_value(&self->groups, id);
}

static char *states_of(group *found) {
    return (char *)(found + 1);
}

static void drop_group(live_op *self, uint32_t id) {
    group *dropped = group_at(self, id);
    wr_aggregator_release(&self->aggregator, (char *[]){states_of(dropped)}, 1);
    if (dropped->closing) {
        wr_sequence_remove(&self->closings, &self->by_closing, dropped->closing);
        wr_store_remove(&self->closings, dropped->closing);
    }
    *dropped = (group){0};
    wr_table_remove(&self->groups, id);
}

// ---- One step

// The groups that a step touches, each once.
typedef struct {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    char *states[WR_BATCH_ROWS_MAX];
    bool shown[WR_BATCH_ROWS_MAX];
    uint32_t count;
} touched_groups;

static void touch(live_op *self, uint32_t id, touched_groups *touched) {
    group *found = group_at(self, id);
    if (found->listed) return;
    found->listed = true;
    touched->ids[touched->count] = id;
    touched->states[touched->count] = states_of(found);
    touched->shown[touched->count++] = found->shown;
}

// Sets ids[i] to the group of the i-th live row; with no keys, ids[0] even if there is no row.
static bool find_groups(live_op *self, const wr_batch *in, wr_arena *scratch, uint32_t *ids) {
    const uint32_t key_count = self->spec->grouping.key_count;
    const uint32_t count = has_only_group(self) ? WR_MAX(in->count, 1) : in->count;
    wr_vector *columns = in->columns;
    if (self->spec->windows) {
        if (!(columns = WR_NEW_RAW(scratch, wr_vector, key_count + 1))) return false;
        memcpy(columns, in->columns, key_count * sizeof *columns);
        columns[key_count] = (wr_vector){.type = WR_TYPE(WR_BIGINT), .i64 = self->ends};
    }
    wr_keys keys;
    return wr_keys_build(&self->keys, columns, in->rows, count, scratch, &keys) &&
           wr_table_find_or_add(&self->groups, keys, wr_all_rows, count, ids);
}

static bool change_groups(live_op *self, wr_worker *worker, const wr_batch *in, char *const *states,
                          wr_arena *scratch) {
    // After a bad deletion the rows go one by one, so that many of them cost no more than that.
    for (uint32_t at = 0, stride = in->count; at < in->count;) {
        const uint32_t count = WR_MIN(stride, in->count - at);
        uint32_t applied;
        if (!wr_aggregator_change(&self->aggregator, states + at, in, at, count, scratch, &applied))
            return false;
        const uint32_t end = at + count;
        for (; applied; applied--, at++) {
            group *changed = (group *)(void *)states[at] - 1;
            const int64_t rows = changed->rows + in->weights[in->rows[at]];
            if (rows < 0) break; // only if there are no calls, which would have seen it
            changed->rows = rows;
        }
        if (at == end) continue;
        if (!wr_op_refuse_deletion(&self->op, worker, in, in->rows[at++])) return true;
        stride = 1;
    }
    return true;
}

static bool update_groups(live_op *self, wr_worker *worker, const wr_batch *in, const uint32_t *ids,
                          wr_arena *scratch) {
    char *states[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < in->count; i++) {
        group *found = group_at(self, ids[i]);
        found->rows += !in->weights;
        states[i] = states_of(found);
    }
    return in->weights ? change_groups(self, worker, in, states, scratch)
                       : wr_aggregator_update(&self->aggregator, states, in, scratch);
}

// With windows, the key's last column turns into the three bounds.
static bool set_keys(live_op *self, const touched_groups *touched, wr_batch *out) {
    const uint32_t key_count = self->spec->grouping.key_count, size = out->size;
    wr_vector *keys = WR_NEW_RAW(&out->arena, wr_vector, self->keys.columns.count);
    for (uint32_t i = 0; keys && i < self->keys.columns.count; i++) {
        if (!wr_vector_init(&keys[i], self->key_fields[i].type, size, &out->arena)) return false;
    }
    if (!keys || !wr_table_copy_keys(&self->groups, touched->ids, size, keys, 0, size, &out->arena))
        return false;
    memcpy(out->columns, keys, key_count * sizeof *keys);
    if (!self->spec->windows) return true;

    const uint32_t first = out->column_count - 3;
    for (uint32_t i = first; i < out->column_count; i++) {
        if (!wr_vector_init(&out->columns[i], self->op.output.fields[i].type, size, &out->arena))
            return false;
    }
    const int64_t *ends = keys[key_count].i64;
    wr_bounds bounds = {0};
    for (uint32_t i = 0; i < size; i++) {
        if (i == 0 || ends[i] != ends[i - 1])
            bounds = wr_windows_bounds(self->spec->windows, ends[i]);
        out->columns[first].i64[i] = bounds.start;
        out->columns[first + 1].i64[i] = bounds.end;
        out->columns[first + 2].i64[i] = bounds.time;
    }
    return true;
}

static bool schedule_closings(live_op *self, const touched_groups *touched, const wr_batch *rows) {
    const wr_vector *ticks =
        &rows->columns[self->spec->windows ? rows->column_count - 1 : self->spec->time];
    for (uint32_t i = 0; i < touched->count; i++) {
        group *found = group_at(self, touched->ids[i]);
        if (found->closing || !wr_vector_has(ticks, i)) continue;
        const uint32_t id = wr_store_add(&self->closings);
        if (id == WR_NONE) return false;
        *(wr_sequence_node *)wr_store_edit(&self->closings, id) =
            (wr_sequence_node){.owner = touched->ids[i], .order = ticks->i64[i]};
        wr_sequence_insert(&self->closings, &self->by_closing, found->closing = id);
    }
    return true;
}

static bool step_with(live_op *self, wr_worker *worker, const wr_batch *in, wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    touched_groups touched;
    touched.count = 0;
    if (!find_groups(self, in, scratch, ids)) return false;
    for (uint32_t i = 0; i < (has_only_group(self) ? 1 : in->count); i++)
        touch(self, ids[i], &touched);

    wr_revisions *revisions = is_eager(self) ? &self->revisions : NULL;
    if (revisions &&
        (!wr_revisions_begin(revisions, &self->op, worker, &self->aggregator, touched.states,
                             touched.shown, touched.count) ||
         !set_keys(self, &touched, revisions->groups) ||
         (self->spec->watermarked && !schedule_closings(self, &touched, revisions->groups))))
        return false;
    if (in->count && !update_groups(self, worker, in, ids, scratch)) return false;
    for (uint32_t i = 0; i < touched.count; i++) {
        group *found = group_at(self, touched.ids[i]);
        found->listed = false;
        found->shown = touched.shown[i] = found->rows > 0 || has_only_group(self);
    }
    if (revisions && !wr_revisions_end(revisions, &self->op, worker, &self->aggregator,
                                       touched.states, touched.shown))
        return false;
    for (uint32_t i = 0; i < touched.count; i++) {
        if (!touched.shown[i]) drop_group(self, touched.ids[i]);
    }
    return true;
}

static bool step(live_op *self, wr_worker *worker, const wr_batch *in) {
    if (in->count == 0 && !has_only_group(self)) return true;
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = step_with(self, worker, in, &scratch);
    wr_arena_clear(&scratch);
    return ok;
}

static bool show_only_group(live_op *self, wr_worker *worker) {
    return !has_only_group(self) || self->groups.entries.count ||
           step(self, worker, &(wr_batch){.rows = wr_all_rows});
}

// ---- Windows

static bool start_windows(live_op *self, wr_worker *worker, wr_batch *in) {
    const wr_windows *windows = self->spec->windows;
    wr_batch *pending = self->pending = wr_batch_select(worker->pool, in, in->rows, in->count);
    if (!pending || !(self->units = WR_NEW_RAW(&pending->arena, int64_t, in->size)) ||
        !(self->ends = WR_NEW_RAW(&pending->arena, int64_t, in->size)))
        return false;
    int64_t starts[WR_BATCH_ROWS_MAX], unit = 0, end = 0;
    wr_aggregate_slice_starts(self->spec, in, starts);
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
    const wr_windows *windows = self->spec->windows;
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

// ---- The operator

static uint32_t live_key_count(const void *spec) {
    return ((const wr_live_aggregate_spec *)spec)->groups.grouping.key_count;
}

static size_t key_fields_size(const wr_op *op) {
    return (live_key_count(op->spec) + 1) * sizeof(wr_field);
}

static bool emit_groups(live_op *self, wr_worker *worker, const uint32_t *ids, uint32_t count,
                        wr_batch **out) {
    char *states[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++) states[i] = states_of(group_at(self, ids[i]));
    wr_results results = {.op = &self->op, .worker = worker, .aggregator = &self->aggregator};
    const bool ok = wr_results_add(&results, &self->groups, ids, count) &&
                    wr_results_set_window(&results, 0, count, INT64_MAX, (wr_bounds){0}) &&
                    wr_results_finish(&results, states);
    *out = results.batch;
    return ok;
}

static bool emit_all(live_op *self, wr_worker *worker, wr_batch **out) {
    uint32_t ids[WR_BATCH_ROWS_MAX], count = 0;
    for (; self->emitted < self->groups.entries.end && count < worker->batch_rows;
         self->emitted++) {
        ids[count] = self->emitted;
        count += group_at(self, self->emitted)->shown;
    }
    return emit_groups(self, worker, ids, count, out);
}

static wr_status live_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    live_op *self = (live_op *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    const bool ok = wr_op_find_keys(worker, &self->groups, keys, ids, evicted) &&
                    (is_eager(self) || emit_groups(self, worker, ids, *evicted, &op->ready));
    for (uint32_t i = 0; ok && i < *evicted; i++) drop_group(self, ids[i]);
    return wr_op_status(worker, ok);
}

static wr_status live_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    live_op *self = (live_op *)op;
    if (!is_eager(self)) return wr_op_status(worker, !self->ended || emit_all(self, worker, out));
    bool ok = wr_revisions_next(&self->revisions, worker, &self->spec->grouping, out);
    while (ok && !*out && self->pending) {
        ok = step_windows(self, worker) &&
             wr_revisions_next(&self->revisions, worker, &self->spec->grouping, out);
    }
    return wr_op_status(worker, ok);
}

static wr_status live_open(wr_op *op, wr_worker *worker) {
    live_op *self = (live_op *)op;
    const wr_live_aggregate_spec *spec = op->spec;
    self->spec = &spec->groups;
    wr_store_init(&self->closings, sizeof(wr_sequence_node), op->budget);
    self->key_fields = wr_alloc(op->budget, key_fields_size(op));
    if (!self->key_fields || !wr_aggregator_open(&self->aggregator, op, &self->spec->grouping) ||
        wr_store_add(&self->closings) == WR_NONE)
        return wr_error_no_memory(worker->err);
    uint32_t count = live_key_count(spec);
    for (uint32_t i = 0; i < count; i++) self->key_fields[i] = op->input.fields[i];
    if (self->spec->windows) self->key_fields[count++] = (wr_field){.type = WR_TYPE(WR_BIGINT)};
    self->keys = wr_key_layout_of((wr_schema){self->key_fields, count});
    wr_table_init(&self->groups, &self->keys, sizeof(group) + self->aggregator.state_size,
                  self->aggregator.heap, op->budget);
    if (!spec->starts_at_once) return WR_OK;
    WR_TRY(wr_op_status(worker, show_only_group(self, worker)));
    return live_next(op, worker, &op->ready);
}

static void live_close(wr_op *op) {
    live_op *self = (live_op *)op;
    wr_revisions_clear(&self->revisions);
    wr_batch_release(self->pending);
    wr_store_destroy(&self->closings);
    wr_table_destroy(&self->groups);
    wr_aggregator_close(&self->aggregator);
    wr_free(op->budget, self->key_fields, key_fields_size(op));
}

static wr_status live_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    live_op *self = (live_op *)op;
    return wr_op_status(worker, self->spec->windows ? start_windows(self, worker, in)
                                                    : step(self, worker, in));
}

static void free_closed(live_op *self, int64_t watermark) {
    for (uint32_t id = wr_sequence_first(&self->closings, self->by_closing); id;) {
        const wr_sequence_node closing = *wr_sequence_node_of(&self->closings, id);
        if (closing.order >= watermark) return;
        id = wr_sequence_next(&self->closings, self->by_closing, id);
        drop_group(self, closing.owner);
    }
}

// A group changes only with a row that has its keys, so their watermarks pass as they are.
static wr_status live_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    live_op *self = (live_op *)op;
    const wr_aggregate_spec *spec = self->spec;
    if (p->kind == WR_PROGRESS_END) {
        self->ended = true;
        return wr_op_status(worker, show_only_group(self, worker) && wr_op_promise(op, *p));
    }
    if (p->kind != WR_PROGRESS_WATERMARK || !spec->watermarked) return WR_OK;
    if (p->column == spec->time) free_closed(self, p->watermark);
    if (!spec->windows)
        return wr_op_status(worker, p->column >= spec->grouping.key_count || wr_op_promise(op, *p));
    return wr_op_status(
        worker, p->column != spec->time ||
                    wr_op_promise_bounds(op, op->output.count - 3,
                                         wr_windows_first_open(spec->windows, p->watermark)));
}

const wr_op_class wr_live_aggregate_op = {.size = sizeof(live_op),
                                          .key_count = live_key_count,
                                          .open = live_open,
                                          .close = live_close,
                                          .push = live_push,
                                          .progress = live_progress,
                                          .evict = live_evict,
                                          .next = live_next};
