#include "ops/asof.h"

#include "ops/asof_parts.h"

static uint32_t asof_key_count(const void *spec) {
    return ((const wr_lookup_spec *)spec)->key_count;
}

static wr_status asof_open(wr_op *op, wr_worker *worker) {
    wr_asof_joiner *self = (wr_asof_joiner *)op;
    self->waiting.budget = op->budget;
    self->watermarks[0] = self->watermarks[1] = WR_NO_WATERMARK;
    self->pairing.rows = &self->versions.rows;
    const uint32_t header_size = op->ledger ? sizeof(wr_asof_row) : sizeof(uint32_t);
    return wr_op_status(worker, wr_versions_open(&self->versions, op) &&
                                    wr_row_store_init(&self->rows, op->input, NULL, header_size,
                                                      self->versions.heap) &&
                                    wr_row_store_track(&self->rows, op->ledger));
}

static void asof_close(wr_op *op) {
    wr_asof_joiner *self = (wr_asof_joiner *)op;
    wr_batch_release(self->searching);
    wr_wheel_destroy(&self->waiting);
    wr_spent_rows_destroy(&self->spent, &self->rows);
    wr_row_store_destroy(&self->rows);
    wr_versions_close(&self->versions);
}

// ---- Stored rows

static uint32_t *link_of(wr_asof_joiner *self, uint32_t id) {
    return wr_store_relink(&self->rows.records, id);
}

static bool store_rows(wr_asof_joiner *self, const wr_batch *in, const uint32_t *rows,
                       uint32_t count, uint32_t *ids) {
    if (!wr_row_store_add(&self->rows, in->columns, rows, count, ids)) return false;
    for (uint32_t i = 0; self->op.ledger && i < count; i++)
        ((wr_asof_row *)wr_row_store_header(&self->rows, ids[i]))->arrival = self->arrivals++;
    return true;
}

// `stored` is as for search().
static bool keep_overdue(wr_asof_joiner *self, wr_worker *worker, const wr_batch *in,
                         const uint32_t *stored, const uint32_t *rows, uint32_t count) {
    uint32_t keys[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
    if (!wr_versions_find_keys(&self->versions, in, rows, count, true, worker->pool, keys) ||
        (!stored && !store_rows(self, in, rows, count, ids)))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t id = stored ? stored[rows[i]] : ids[i];
        uint32_t *first = wr_versions_waiter(&self->versions, keys[i]);
        *link_of(self, id) = *first;
        *first = id;
    }
    self->overdue_count += count;
    return true;
}

// Adds the rows of the keys that have been woken to those that have fired, and puts all in order.
static bool fire_woken(wr_asof_joiner *self) {
    const uint32_t time = self->versions.spec->times[0];
    for (size_t i = 0; i < self->versions.woken.count; i++) {
        for (uint32_t id = self->versions.woken.items[i]; id; id = *link_of(self, id)) {
            const wr_timer due = {wr_row_store_i64(&self->rows, time, id), id};
            if (!WR_ARRAY_PUSH(self->op.budget, &self->waiting.fired, due)) return false;
            self->overdue_count--;
        }
    }
    self->versions.woken.count = 0;
    return wr_wheel_sort_fired(&self->waiting);
}

// ---- Searching

// The latest time of a row that need not wait for the watermark. False if there is none yet.
static bool find_due_time(const wr_asof_joiner *self, int64_t *latest) {
    const bool is_strict = self->versions.spec->asof == WR_ASOF_BEFORE;
    if (self->watermarks[1] == WR_NO_WATERMARK) return false;
    *latest = self->watermarks[1] - !(is_strict || self->ended[1]);
    return true;
}

// Starts the pairing on rows that are due, in a batch that has nothing but their values. If they
// come from the store, `stored` has their ids by slot; else it is NULL.
static bool search(wr_asof_joiner *self, wr_worker *worker, wr_batch *in, const uint32_t *stored,
                   const uint32_t *rows, uint32_t count) {
    const wr_lookup_spec *spec = self->op.spec;
    uint32_t keys[WR_BATCH_ROWS_MAX], overdue[WR_BATCH_ROWS_MAX], overdue_count = 0;
    wr_batch *due = self->searching = wr_batch_derive(worker->pool, in, in->column_count);
    uint32_t *answered = due ? WR_NEW_RAW(&due->arena, uint32_t, count) : NULL;
    if (!answered ||
        !wr_versions_find_keys(&self->versions, in, rows, count, false, worker->pool, keys))
        return false;
    for (uint32_t column = 0; column < due->column_count; column++)
        due->columns[column].stamps = NULL;
    due->origin = NULL;
    due->instants = NULL;
    due->rows = answered;
    due->count = 0;

    const bool may_come = !wr_asof_looks_back(spec->asof) && !self->ended[1] && !self->is_evicting;
    const wr_vector *times = &in->columns[spec->times[0]];
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_versions_find(&self->versions, keys, times->i64, rows, count, ids);
    for (uint32_t i = 0; i < count; i++) {
        const bool has_time = wr_vector_has(times, rows[i]);
        const uint32_t id = has_time ? ids[i] : 0;
        if (!id && may_come && has_time && wr_lookup_key_can_match(spec, in, rows[i])) {
            overdue[overdue_count++] = rows[i];
            continue;
        }
        self->pairing.candidates[due->count] =
            (wr_candidates){id, id && !wr_version_is_deletion(spec, &self->versions.rows, id)};
        answered[due->count++] = rows[i];
    }
    wr_pairing_start(&self->pairing, due);
    return overdue_count == 0 || keep_overdue(self, worker, in, stored, overdue, overdue_count);
}

static bool add_rows(wr_asof_joiner *self, wr_worker *worker, wr_batch *in) {
    const wr_vector *column = &in->columns[self->versions.spec->times[0]];
    const int64_t *times = column->i64;
    uint32_t due[WR_BATCH_ROWS_MAX], due_count = 0, early[WR_BATCH_ROWS_MAX], early_count = 0;
    int64_t latest = 0;
    const bool any_is_due = find_due_time(self, &latest);
    for (uint32_t i = 0; i < in->count; i++) {
        const bool is_due =
            !wr_vector_has(column, in->rows[i]) || (any_is_due && times[in->rows[i]] <= latest);
        due[due_count] = early[early_count] = in->rows[i];
        due_count += is_due;
        early_count += !is_due;
    }
    uint32_t ids[WR_BATCH_ROWS_MAX];
    bool ok = early_count == 0 || store_rows(self, in, early, early_count, ids);
    for (uint32_t i = 0; ok && i < early_count; i++)
        ok = wr_wheel_add(&self->waiting, (wr_timer){times[early[i]], ids[i]});
    return ok && (due_count == 0 || search(self, worker, in, NULL, due, due_count));
}

// The next rows that have fired leave the store, but for those that turn out to be overdue.
static bool search_for_fired(wr_asof_joiner *self, wr_worker *worker) {
    const wr_timer_list *fired = &self->waiting.fired;
    const uint32_t count = (uint32_t)WR_MIN(fired->count - self->answered, worker->batch_rows);
    uint32_t ids[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++) ids[i] = (uint32_t)fired->items[self->answered++].payload;
    wr_batch *in = wr_batch_create(worker->pool, count, self->op.input.count);
    bool ok = in != NULL;
    for (uint32_t at = 0; ok && at < in->column_count; at++)
        ok = wr_row_store_gather(&self->rows, at, ids, count, false, &in->arena, &in->columns[at]);
    ok = ok && search(self, worker, in, ids, wr_all_rows, count);
    wr_batch_release(in);
    if (!ok) return false;
    const wr_batch *answered = self->searching;
    for (uint32_t i = 0; i < answered->count; i++) {
        ids[i] = ids[answered->rows[i]];
        wr_store_unsave(&self->rows.records, ids[i]);
    }
    return wr_spent_rows_add(&self->spent, &self->rows, ids, answered->count);
}

// ---- The operator

static wr_status asof_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    wr_asof_joiner *self = (wr_asof_joiner *)op;
    return wr_op_status(worker, input == 0 ? add_rows(self, worker, in)
                                           : wr_versions_add(&self->versions, in, worker->pool));
}

static bool advance_versions(wr_asof_joiner *self) {
    int64_t latest;
    if (!find_due_time(self, &latest)) return true;
    return wr_versions_settle(&self->versions, self->watermarks[1] - !self->ended[1]) &&
           (!self->ended[1] || wr_versions_wake_all(&self->versions)) &&
           wr_wheel_advance(&self->waiting, latest) && fire_woken(self);
}

bool wr_asof_promise_watermarks(wr_op *op, int64_t least) {
    const wr_lookup_spec *spec = op->spec;
    bool ok = true;
    for (uint32_t at = 0; ok && at < wr_lookup_column_count(op); at++) {
        if (spec->columns[at].watermarked && least != WR_NO_WATERMARK)
            ok = wr_op_promise_watermark(op, at, wr_add_clamped(least, spec->leads[at]));
    }
    return ok;
}

static wr_status asof_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    wr_asof_joiner *self = (wr_asof_joiner *)op;
    const wr_lookup_spec *spec = op->spec;
    const bool is_end = p->kind == WR_PROGRESS_END;
    if (!is_end && (p->kind != WR_PROGRESS_WATERMARK || p->column != spec->times[input]))
        return WR_OK;
    self->ended[input] = is_end;
    self->watermarks[input] = is_end ? INT64_MAX : WR_MAX(self->watermarks[input], p->watermark);
    if (input == 1 && !advance_versions(self)) return wr_error_no_memory(worker->err);
    if (self->ended[0] && self->ended[1]) return wr_op_status(worker, wr_op_promise(op, *p));
    return wr_op_status(
        worker, wr_asof_promise_watermarks(op, WR_MIN(self->watermarks[0], self->watermarks[1])));
}

static wr_status asof_evict(wr_op *op, wr_worker *worker, const wr_batch *stale,
                            uint32_t *evicted) {
    wr_asof_joiner *self = (wr_asof_joiner *)op;
    uint32_t keys[WR_BATCH_ROWS_MAX];
    bool ok = wr_versions_find_keys(&self->versions, stale, stale->rows, stale->count, false,
                                    worker->pool, keys);
    for (uint32_t i = 0; ok && i < stale->count; i++) {
        if (keys[i] == WR_NONE) continue;
        ok = wr_versions_evict(&self->versions, keys[i]);
        ++*evicted;
    }
    self->is_evicting = self->versions.woken.count > 0;
    return wr_op_status(worker, ok && fire_woken(self));
}

static wr_status asof_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_asof_joiner *self = (wr_asof_joiner *)op;
    wr_timer_list *fired = &self->waiting.fired;
    for (;;) {
        WR_TRY(wr_pairing_next(&self->pairing, op, worker, out));
        if (*out) return WR_OK;
        wr_batch_release(self->searching);
        self->searching = NULL;
        // The least time of all fires as it is added, though no watermark has passed it.
        if (self->watermarks[1] == WR_NO_WATERMARK) return WR_OK;
        if (self->answered == fired->count) break;
        if (!search_for_fired(self, worker)) return wr_error_no_memory(worker->err);
    }
    self->answered = fired->count = 0;
    self->is_evicting = false;
    wr_spent_rows_sweep(&self->spent, &self->rows);
    // The rows that still wait are after every version that has settled.
    return wr_op_status(worker, wr_versions_expire(&self->versions, self->watermarks[0]));
}

static bool asof_is_waiting(const wr_op *op) {
    const wr_asof_joiner *self = (const wr_asof_joiner *)op;
    return self->waiting.count > 0 || self->overdue_count > 0;
}

const wr_op_class wr_asof_op = {.size = sizeof(wr_asof_joiner),
                                .key_count = asof_key_count,
                                .open = asof_open,
                                .close = asof_close,
                                .push = asof_push,
                                .progress = asof_progress,
                                .evict = asof_evict,
                                .next = asof_next,
                                .save = wr_asof_save,
                                .restore = wr_asof_restore,
                                .restored = wr_asof_restored,
                                .is_waiting = asof_is_waiting};

const wr_op_class wr_asof_at_end_op = {.size = sizeof(wr_asof_joiner),
                                       .key_count = asof_key_count,
                                       .open = asof_open,
                                       .close = asof_close,
                                       .push = asof_push,
                                       .progress = asof_progress,
                                       .next = asof_next,
                                       .save = wr_asof_save,
                                       .restore = wr_asof_restore,
                                       .restored = wr_asof_restored};
