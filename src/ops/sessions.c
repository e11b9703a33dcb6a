// Invariants:
//   S1. A key's sessions are at least a gap apart, and a key with none is not kept.
//   S2. Every record has one timer, at or before its end. A row that extends a session leaves the
//       timer alone; when it fires early it is set again, and when it finds a session that was
//       merged into another, it frees the record.
#include "ops/sessions.h"

#include "ops/aggregator.h"
#include "state/ordered.h"
#include "state/wheel.h"

enum { PREFETCH_DISTANCE = 32 };

typedef struct {
    wr_ordered_node start;
    int64_t end;  // the last time plus the gap
    uint32_t key; // WR_NONE once merged away
} session;        // followed by its state

typedef struct {
    wr_op op;
    wr_aggregator aggregator;
    wr_table keys; // to the root of the key's sessions
    wr_store sessions;
    wr_wheel timers;
    size_t emitted; // of the timers that have fired, which are those of ended sessions
} sessions_op;

// A row that bridges two sessions joins them at once, but their states only after the update.
typedef struct {
    uint32_t into[WR_BATCH_ROWS_MAX], from[WR_BATCH_ROWS_MAX];
    uint32_t count;
} bridges;

static uint32_t sessions_key_count(const void *spec) {
    return ((const wr_sessions_spec *)spec)->grouping.key_count;
}

static session *session_at(sessions_op *self, uint32_t id) {
    return wr_store_edit(&self->sessions, id);
}

static wr_status sessions_open(wr_op *op, wr_worker *worker) {
    sessions_op *self = (sessions_op *)op;
    const wr_sessions_spec *spec = op->spec;
    bool ok = wr_aggregator_open(&self->aggregator, op, &spec->grouping);
    wr_table_init(&self->keys, &self->aggregator.keys, sizeof(uint32_t), self->aggregator.heap,
                  op->budget);
    wr_store_init(&self->sessions, (uint32_t)sizeof(session) + self->aggregator.state_size,
                  op->budget);
    self->timers.budget = op->budget;
    return wr_op_status(worker, ok && wr_store_add(&self->sessions) == 0);
}

static void sessions_close(wr_op *op) {
    sessions_op *self = (sessions_op *)op;
    wr_wheel_destroy(&self->timers);
    wr_store_destroy(&self->sessions);
    wr_table_destroy(&self->keys);
    wr_aggregator_close(&self->aggregator);
}

static char *state_of(sessions_op *self, uint32_t id) {
    return (char *)session_at(self, id) + sizeof(session);
}

static uint32_t start_session(sessions_op *self, uint32_t key, int64_t time, int64_t end) {
    uint32_t id = wr_store_add(&self->sessions);
    if (id == WR_NONE || !wr_wheel_add(&self->timers, (wr_timer){end, id})) return 0;
    *session_at(self, id) = (session){.start.time = time, .end = end, .key = key};
    wr_ordered_insert(&self->sessions, wr_table_value(&self->keys, key), id);
    return id;
}

// The session that a row belongs to, or 0 if memory ran out.
static uint32_t place_row(sessions_op *self, uint32_t key, int64_t time, bridges *bridged) {
    const int64_t end = wr_add_clamped(time, ((const wr_sessions_spec *)self->op.spec)->gap);
    uint32_t *root = wr_table_value(&self->keys, key);
    wr_neighbours near = wr_ordered_around(&self->sessions, *root, time);
    session *before = session_at(self, near.at_or_before), *after = session_at(self, near.after);
    bool joins_before = near.at_or_before && time < before->end;
    bool joins_after = near.after && after->start.time < end;
    if (joins_before && joins_after) {
        wr_ordered_remove(&self->sessions, root, near.after);
        before->end = after->end;
        after->key = WR_NONE;
        bridged->into[bridged->count] = near.at_or_before;
        bridged->from[bridged->count++] = near.after;
    }
    if (joins_before) {
        before->end = WR_MAX(before->end, end);
        return near.at_or_before;
    }
    if (!joins_after) return start_session(self, key, time, end);
    after->start.time = time;
    return near.after;
}

static bool merge_bridged(sessions_op *self, const bridges *bridged) {
    char *into[WR_BATCH_ROWS_MAX], *from[WR_BATCH_ROWS_MAX];
    if (bridged->count == 0) return true;
    for (uint32_t i = 0; i < bridged->count; i++) {
        into[i] = state_of(self, bridged->into[i]);
        from[i] = state_of(self, bridged->from[i]);
    }
    if (!wr_aggregator_merge(&self->aggregator, into, from, bridged->count)) return false;
    wr_aggregator_release(&self->aggregator, from, bridged->count);
    return true;
}

static void prefetch_record(const wr_store *store, uint32_t id) {
    const char *record = wr_store_read(store, id);
    wr_prefetch(record);
    wr_prefetch(record + store->record_size - 1);
}

static bool add_rows(sessions_op *self, const wr_batch *in, wr_arena *scratch) {
    const int64_t *times = in->columns[((const wr_sessions_spec *)self->op.spec)->time].i64;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!wr_keys_build(&self->aggregator.keys, in->columns, in->rows, in->count, scratch, &keys) ||
        !wr_table_find_or_add(&self->keys, keys, wr_all_rows, in->count, ids))
        return false;
    for (uint32_t i = 0; i < in->count; i++)
        prefetch_record(&self->sessions, *(uint32_t *)wr_table_value(&self->keys, ids[i]));
    bridges bridged;
    bridged.count = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        ids[i] = place_row(self, ids[i], times[in->rows[i]], &bridged);
        if (!ids[i]) return false;
    }
    char *states[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < in->count; i++) states[i] = state_of(self, ids[i]);
    return wr_aggregator_update(&self->aggregator, states, in, scratch) &&
           merge_bridged(self, &bridged);
}

static wr_status sessions_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_arena scratch = {.pool = worker->pool};
    bool ok = add_rows((sessions_op *)op, in, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// Leaves fired only the timers of sessions that have ended, in the order of their ends.
static bool find_ended(sessions_op *self, int64_t watermark) {
    if (!wr_wheel_advance(&self->timers, watermark)) return false;
    wr_timer_list *fired = &self->timers.fired;
    size_t ended = 0;
    for (size_t i = 0; i < fired->count; i++) {
        if (i + PREFETCH_DISTANCE < fired->count)
            prefetch_record(&self->sessions, (uint32_t)fired->items[i + PREFETCH_DISTANCE].payload);
        const uint32_t id = (uint32_t)fired->items[i].payload;
        const session *due = wr_store_read(&self->sessions, id);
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

static wr_status sessions_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                   const wr_progress *p) {
    (void)input;
    sessions_op *self = (sessions_op *)op;
    const wr_sessions_spec *spec = op->spec;
    if (p->kind == WR_PROGRESS_END)
        return wr_op_status(worker, find_ended(self, INT64_MAX) && wr_op_promise(op, *p));
    if (!spec->watermarked || p->column != spec->time) return WR_OK;
    wr_bounds open = {WR_NO_WATERMARK, p->watermark, p->watermark};
    return wr_op_status(worker, find_ended(self, p->watermark) &&
                                    wr_op_promise_bounds(op, op->output.count - 3, open));
}

static uint32_t take_ended(sessions_op *self, uint32_t *ids, uint32_t room) {
    wr_timer_list *ended = &self->timers.fired;
    uint32_t count = 0;
    while (count < room && self->emitted < ended->count)
        ids[count++] = (uint32_t)ended->items[self->emitted++].payload;
    if (self->emitted == ended->count) self->emitted = ended->count = 0;
    return count;
}

static wr_status sessions_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    sessions_op *self = (sessions_op *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX], keys[WR_BATCH_ROWS_MAX];
    char *states[WR_BATCH_ROWS_MAX];
    const uint32_t count = take_ended(self, ids, worker->batch_rows);
    if (count == 0) return WR_OK;
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = session_at(self, ids[i])->key;
        states[i] = state_of(self, ids[i]);
    }
    wr_table_prefetch_entries(&self->keys, keys, count);
    wr_results results = {.op = op, .worker = worker, .aggregator = &self->aggregator};
    bool ok = wr_results_add(&results, &self->keys, keys, count);
    for (uint32_t i = 0; ok && i < count; i++) {
        const session *ended = session_at(self, ids[i]);
        ok = wr_results_set_window(&results, i, 1, ended->end,
                                   (wr_bounds){ended->start.time, ended->end, ended->end - 1});
    }
    *out = results.batch;
    if (!ok || !wr_results_finish(&results, states)) return wr_error_no_memory(worker->err);

    wr_aggregator_release(&self->aggregator, states, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *root = wr_table_value(&self->keys, keys[i]);
        wr_ordered_remove(&self->sessions, root, ids[i]);
        wr_store_remove(&self->sessions, ids[i]);
        if (!*root) wr_table_remove(&self->keys, keys[i]);
    }
    return WR_OK;
}

static bool sessions_is_waiting(const wr_op *op) {
    const wr_sessions_spec *spec = op->spec;
    return spec->watermarked && ((const sessions_op *)op)->timers.count;
}

const wr_op_class wr_sessions_op = {.size = sizeof(sessions_op),
                                    .key_count = sessions_key_count,
                                    .open = sessions_open,
                                    .close = sessions_close,
                                    .push = sessions_push,
                                    .progress = sessions_progress,
                                    .next = sessions_next,
                                    .is_waiting = sessions_is_waiting};
