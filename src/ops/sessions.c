// Invariants:
//   S1. A key's sessions are at least a gap apart, and a key with none is not kept.
//   S2. If the stream has a watermark, every record has one timer, at or before its end. A row that
//       extends a session leaves the timer alone; when it fires early it is set again, and when it
//       finds a session that was merged into another or punctuated, it frees the record.
#include "ops/instalments.h"
#include "ops/sessions_parts.h"

enum { PREFETCH_DISTANCE = 32 };

// A row that bridges two sessions joins them at once, but their states only after the update.
typedef struct {
    uint32_t into[WR_BATCH_ROWS_MAX], from[WR_BATCH_ROWS_MAX];
    uint32_t count;
} bridges;

static uint32_t sessions_key_count(const void *spec_pointer) {
    const wr_sessions_spec *spec = spec_pointer;
    return spec->timeout_us ? 0 : spec->grouping.key_count;
}

static wr_status sessions_open(wr_op *op, wr_worker *worker) {
    wr_sessions *self = (wr_sessions *)op;
    const wr_sessions_spec *spec = op->spec;
    bool ok = wr_aggregator_open(&self->aggregator, op, &spec->grouping) &&
              wr_instalments_open(&self->aggregator, op);
    wr_table_init(&self->keys, &self->aggregator.keys, sizeof(uint32_t), self->aggregator.heap,
                  op->budget);
    wr_store_init(&self->sessions, (uint32_t)sizeof(wr_session) + self->aggregator.state_size,
                  op->budget);
    wr_store_track(&self->sessions, op->ledger);
    self->timers.budget = op->budget;
    if (spec->clock.key_count) ok = ok && wr_due_keys_open(&self->due, &self->keys, &spec->clock);
    self->raised = WR_NO_WATERMARK;
    self->new_due_us = wr_add_clamped(worker->now_us, spec->timeout_us);
    if (spec->timeout_us) ok = ok && wr_deadlines_open(&self->deadlines, op->budget);
    return wr_op_status(worker, ok && wr_store_add(&self->sessions) == 0);
}

static void sessions_close(wr_op *op) {
    wr_sessions *self = (wr_sessions *)op;
    wr_revisions_clear(&self->former);
    wr_revisions_clear(&self->fresh);
    wr_batch_release(self->admitted);
    wr_deadlines_close(&self->deadlines);
    WR_ARRAY_FREE(op->budget, &self->merged);
    wr_due_keys_close(&self->due);
    wr_wheel_destroy(&self->timers);
    wr_store_destroy(&self->sessions);
    wr_table_destroy(&self->keys);
    wr_aggregator_close(&self->aggregator);
}

uint32_t wr_sessions_start(wr_sessions *self, uint32_t key, int64_t time, int64_t end) {
    uint32_t id = wr_store_add(&self->sessions);
    if (id == WR_NONE ||
        (wr_sessions_have_timers(self) && !wr_wheel_add(&self->timers, (wr_timer){end, id})))
        return 0;
    *wr_session_at(self, id) = (wr_session){.start.time = time, .end = end, .key = key};
    wr_ordered_insert(&self->sessions, wr_table_value(&self->keys, key), id);
    return id;
}

static uint32_t start_now(wr_sessions *self, uint32_t key, int64_t time, int64_t end) {
    const uint32_t id = wr_sessions_start(self, key, time, end);
    if (!id || !wr_sessions_time_out(self)) return id;
    return wr_sessions_set_deadline(self, id, self->new_due_us) ? id : 0;
}

// The session that a row belongs to, which counts as edited; or 0 if memory ran out.
static uint32_t place_row(wr_sessions *self, uint32_t key, int64_t time, bridges *bridged) {
    const int64_t end = wr_session_end_after(self, time);
    const wr_neighbours near = wr_sessions_joined_by(self, key, time);
    wr_session *before = wr_session_edit(self, near.at_or_before),
               *after = wr_session_edit(self, near.after);
    const bool joins_before = near.at_or_before, joins_after = near.after;
    if (joins_before && joins_after) {
        wr_ordered_remove(&self->sessions, wr_table_value(&self->keys, key), near.after);
        before->end = after->end;
        after->key = WR_NONE;
        if (after->deadline) wr_sessions_merge_deadlines(self, near.at_or_before, near.after);
        bridged->into[bridged->count] = near.at_or_before;
        bridged->from[bridged->count++] = near.after;
    }
    if (joins_before) {
        before->end = WR_MAX(before->end, end);
        return near.at_or_before;
    }
    if (!joins_after) return start_now(self, key, time, end);
    after->start.time = time;
    return near.after;
}

static bool merge_bridged(wr_sessions *self, const bridges *bridged) {
    char *into[WR_BATCH_ROWS_MAX], *from[WR_BATCH_ROWS_MAX];
    if (bridged->count == 0) return true;
    for (uint32_t i = 0; i < bridged->count; i++) {
        into[i] = wr_session_state(self, bridged->into[i]);
        from[i] = wr_session_state(self, bridged->from[i]);
    }
    if (!wr_aggregator_merge(&self->aggregator, into, from, bridged->count)) return false;
    wr_aggregator_release(&self->aggregator, from, bridged->count);
    for (uint32_t i = 0; !wr_sessions_have_timers(self) && i < bridged->count; i++) {
        if (!WR_ARRAY_PUSH(self->op.budget, &self->merged, bridged->from[i])) return false;
    }
    return true;
}

static void prefetch_record(const wr_store *store, uint32_t id) {
    const char *record = wr_store_read(store, id);
    wr_prefetch(record);
    wr_prefetch(record + store->record_size - 1);
}

bool wr_sessions_find_keys(wr_sessions *self, const wr_batch *in, wr_arena *scratch,
                           uint32_t *ids) {
    wr_keys keys;
    if (!wr_keys_build(&self->aggregator.keys, in->columns, in->rows, in->count, scratch, &keys) ||
        !wr_table_find_or_add(&self->keys, keys, wr_all_rows, in->count, ids))
        return false;
    for (uint32_t i = 0; i < in->count; i++)
        prefetch_record(&self->sessions, *(uint32_t *)wr_table_value(&self->keys, ids[i]));
    return true;
}

bool wr_sessions_add_rows(wr_sessions *self, const wr_batch *in, wr_arena *scratch, uint32_t *ids) {
    const int64_t *times = wr_sessions_times(self, in);
    if (in->count == 0) return true;
    bridges bridged;
    bridged.count = 0;
    uint32_t rows[WR_BATCH_ROWS_MAX], keys[WR_BATCH_ROWS_MAX]; // of those that start a session
    const uint32_t before = self->sessions.count;
    for (uint32_t i = 0; i < in->count; i++) {
        rows[self->sessions.count - before] = in->rows[i];
        keys[self->sessions.count - before] = ids[i];
        ids[i] = place_row(self, ids[i], times[in->rows[i]], &bridged);
        if (!ids[i]) return false;
    }
    char *states[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < in->count; i++) states[i] = wr_session_state(self, ids[i]);
    const wr_timed_rows starting = {in->columns, rows, self->sessions.count - before};
    return wr_aggregator_update(&self->aggregator, states, in, scratch) &&
           merge_bridged(self, &bridged) &&
           wr_sessions_set_key_timers(self, starting, keys, scratch->pool);
}

static bool is_eager(const wr_sessions *self) {
    return ((const wr_sessions_spec *)self->op.spec)->eager;
}

static wr_status sessions_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_sessions *self = (wr_sessions *)op;
    if (wr_sessions_time_out(self)) {
        in = self->admitted = wr_sessions_admit(self, worker, in);
        if (!in || in->count == 0) return wr_op_status(worker, in != NULL);
    }
    if (is_eager(self)) {
        self->in = in;
        self->added = 0;
        return WR_OK;
    }
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = wr_sessions_find_keys(self, in, &scratch, ids) &&
                    wr_sessions_add_rows(self, in, &scratch, ids);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// Leaves fired only the timers of sessions that have ended, in the order of their ends.
static bool find_ended(wr_sessions *self, int64_t watermark) {
    if (!wr_wheel_advance(&self->timers, watermark)) return false;
    wr_timer_list *fired = &self->timers.fired;
    size_t ended = 0;
    for (size_t i = 0; i < fired->count; i++) {
        if (i + PREFETCH_DISTANCE < fired->count)
            prefetch_record(&self->sessions, (uint32_t)fired->items[i + PREFETCH_DISTANCE].payload);
        const uint32_t id = (uint32_t)fired->items[i].payload;
        const wr_session *due = wr_store_read(&self->sessions, id);
        if (due->key == WR_NONE) {
            wr_store_remove(&self->sessions, id);
        } else if (due->end <= watermark) {
            fired->items[ended++] = (wr_timer){due->end, id};
        } else if (!wr_wheel_add(&self->timers, (wr_timer){due->end, id})) {
            return false;
        }
    }
    fired->count = ended;
    return wr_wheel_sort_fired(&self->timers);
}

// A record that has been freed still has no key.
static bool end_all(wr_sessions *self) {
    if (wr_sessions_have_timers(self)) return find_ended(self, INT64_MAX);
    for (uint32_t id = 1; id < self->sessions.end; id++) {
        const wr_session *open = wr_session_at(self, id);
        if (open->key != WR_NONE &&
            !WR_ARRAY_PUSH(self->op.budget, &self->timers.fired, (wr_timer){open->end, id}))
            return false;
    }
    return wr_wheel_sort_fired(&self->timers);
}

bool wr_sessions_close_until(wr_sessions *self, int64_t watermark) {
    const wr_bounds open = {WR_NO_WATERMARK, watermark, watermark};
    return find_ended(self, watermark) &&
           wr_op_promise_bounds(&self->op, self->op.output.count - 3, open);
}

static wr_status sessions_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                   const wr_progress *p) {
    (void)input;
    wr_sessions *self = (wr_sessions *)op;
    const wr_sessions_spec *spec = op->spec;
    if (p->kind == WR_PROGRESS_END)
        return wr_op_status(worker, end_all(self) && wr_op_promise(op, *p));
    if (!spec->watermarked || p->column != spec->time) return WR_OK;
    return wr_op_status(worker, wr_sessions_close_until(self, p->watermark));
}

static uint32_t take_ended(wr_sessions *self, uint32_t *ids, uint32_t room) {
    wr_timer_list *ended = &self->timers.fired;
    uint32_t count = 0;
    while (count < room && self->emitted < ended->count)
        ids[count++] = (uint32_t)ended->items[self->emitted++].payload;
    if (self->emitted == ended->count) self->emitted = ended->count = 0;
    return count;
}

static bool give_results(wr_sessions *self, wr_worker *worker, const uint32_t *ids,
                         const uint32_t *keys, char *const *states, uint32_t count,
                         wr_batch **out) {
    wr_results results = {.op = &self->op, .worker = worker, .aggregator = &self->aggregator};
    bool ok = wr_results_add(&results, &self->keys, keys, count);
    for (uint32_t i = 0; ok && i < count; i++) {
        const wr_session *ended = wr_session_at(self, ids[i]);
        ok = wr_results_set_window(&results, i, 1, ended->end,
                                   (wr_bounds){ended->start.time, ended->end, ended->end - 1});
    }
    *out = results.batch;
    return ok && wr_results_finish(&results, states);
}

// Frees a batch of ended sessions, and gives their rows unless they have been given.
static bool close_some(wr_sessions *self, wr_worker *worker, wr_batch **out) {
    uint32_t ids[WR_BATCH_ROWS_MAX], keys[WR_BATCH_ROWS_MAX];
    char *states[WR_BATCH_ROWS_MAX];
    const uint32_t count = take_ended(self, ids, worker->batch_rows);
    if (count == 0) return true;
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = wr_session_at(self, ids[i])->key;
        states[i] = wr_session_state(self, ids[i]);
        wr_store_prefetch_receipt(&self->sessions, ids[i]);
    }
    wr_table_prefetch_entries(&self->keys, keys, count);
    if (!is_eager(self) && !give_results(self, worker, ids, keys, states, count, out)) return false;

    wr_aggregator_release(&self->aggregator, states, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *root = wr_table_value(&self->keys, keys[i]);
        const uint32_t deadline = wr_session_at(self, ids[i])->deadline;
        if (deadline) wr_deadlines_remove(&self->deadlines, deadline);
        wr_ordered_remove(&self->sessions, root, ids[i]);
        wr_session_at(self, ids[i])->key = WR_NONE;
        wr_store_unsave(&self->sessions, ids[i]);
        if (!self->leaves_timers) wr_store_remove(&self->sessions, ids[i]);
        if (!*root) wr_table_remove(&self->keys, keys[i]);
    }
    return true;
}

static wr_status sessions_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_sessions *self = (wr_sessions *)op;
    bool ok = !is_eager(self) || wr_sessions_next_changes(self, worker, out);
    while (ok && !*out && self->timers.fired.count) ok = close_some(self, worker, out);
    if (!*out) {
        wr_batch_release(self->admitted);
        self->admitted = NULL;
        self->leaves_timers = false;
        while (self->merged.count)
            wr_store_remove(&self->sessions, self->merged.items[--self->merged.count]);
    }
    return wr_op_status(worker, ok);
}

static bool sessions_is_waiting(const wr_op *op) {
    const wr_sessions_spec *spec = op->spec;
    return spec->watermarked && ((const wr_sessions *)op)->timers.count;
}

const wr_op_class wr_sessions_op = {.size = sizeof(wr_sessions),
                                    .key_count = sessions_key_count,
                                    .open = sessions_open,
                                    .close = sessions_close,
                                    .push = sessions_push,
                                    .progress = sessions_progress,
                                    .punctuate = wr_sessions_punctuate,
                                    .key_table = wr_sessions_key_table,
                                    .evict = wr_sessions_evict,
                                    .tick = wr_sessions_tick,
                                    .due_us = wr_sessions_due_us,
                                    .next = sessions_next,
                                    .save = wr_sessions_save,
                                    .restore_summary = wr_sessions_restore_summary,
                                    .restore = wr_sessions_restore,
                                    .restored = wr_sessions_restored,
                                    .is_waiting = sessions_is_waiting};
