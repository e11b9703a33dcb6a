// Sessions that close key by key: by a punctuation on their keys, or by a watermark PER key. Under
// that, each key has a timer at or before the end of its first session.
#include "ops/sessions_parts.h"

static bool has_keyed_time(const wr_sessions *self) {
    return wr_key_timers_are_open(&self->due.timers);
}

// The key's first session that starts after a time, or 0.
static uint32_t session_after(wr_sessions *self, uint32_t key, int64_t time) {
    const uint32_t root = wr_load_u32(wr_table_read(&self->keys, key));
    return wr_ordered_around(&self->sessions, root, time).after;
}

static int64_t first_end(wr_sessions *self, uint32_t key) {
    return wr_session_at(self, session_after(self, key, INT64_MIN))->end;
}

bool wr_sessions_set_key_timers(wr_sessions *self, wr_timed_rows rows, const uint32_t *keys,
                                wr_pool *pool) {
    if (!has_keyed_time(self)) return true;
    int64_t ends[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < rows.count; i++) ends[i] = first_end(self, keys[i]);
    return wr_key_timers_set(&self->due.timers, rows, keys, ends, pool);
}

bool wr_sessions_restore_key_timers(wr_sessions *self, wr_pool *pool) {
    uint32_t keys[WR_BATCH_ROWS_MAX];
    int64_t ends[WR_BATCH_ROWS_MAX];
    for (uint32_t id = 1, count; has_keyed_time(self) && id < self->sessions.end;) {
        for (count = 0; count < WR_BATCH_ROWS_MAX && id < self->sessions.end; id++, count++) {
            keys[count] = wr_session_at(self, id)->key;
            ends[count] = first_end(self, keys[count]);
        }
        if (!wr_due_keys_restore(&self->due, &self->keys, keys, ends, count, pool)) return false;
    }
    return true;
}

// Lists the key's sessions that end by a time, and sets its timer for the next.
static bool end_sessions(wr_sessions *self, uint32_t key, int64_t time) {
    uint32_t id = session_after(self, key, INT64_MIN);
    for (; id && wr_session_at(self, id)->end <= time;
         id = session_after(self, key, wr_session_at(self, id)->start.time)) {
        const wr_timer ended = {wr_session_at(self, id)->end, id};
        if (!WR_ARRAY_PUSH(self->op.budget, &self->timers.fired, ended)) return false;
    }
    if (id) {
        wr_key_timers_move(&self->due.timers, key, wr_session_at(self, id)->end);
    } else {
        wr_key_timers_cancel(&self->due.timers, key);
    }
    return true;
}

// Each watermark holds of window_end and window_time. A range with a lower end is none.
wr_status wr_sessions_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    (void)input;
    wr_sessions *self = (wr_sessions *)op;
    const wr_key_clock *clock = &((const wr_sessions_spec *)op->spec)->clock;
    if (!wr_key_clock_is_told(clock, patterns)) return WR_OK;
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0;
    int64_t times[WR_BATCH_ROWS_MAX], reached;
    for (uint32_t i = 0; i < patterns->count; i++) {
        rows[count] = patterns->rows[i];
        times[count] = wr_key_clock_watermark(clock, patterns, rows[count]);
        count += times[count] != WR_NO_WATERMARK;
    }
    if (count == 0) return WR_OK;
    wr_batch *watermarks = wr_batch_select(worker->pool, patterns, rows, count);
    bool ok = watermarks && wr_due_keys_reach(&self->due, watermarks, times, worker->pool);
    for (uint32_t key; ok && (key = wr_due_keys_next(&self->due, &reached)) != WR_NONE;)
        ok = end_sessions(self, key, reached);
    const wr_alias bounds[] = {{clock->time, op->output.count - 2, NULL},
                               {clock->time, op->output.count - 1, NULL}};
    ok = ok && wr_op_repeat_punctuation(op, worker, watermarks, bounds, WR_COUNT(bounds));
    wr_batch_release(watermarks);
    return wr_op_status(worker, ok);
}

wr_table *wr_sessions_key_table(wr_op *op) {
    return &((wr_sessions *)op)->keys;
}

wr_status wr_sessions_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    wr_sessions *self = (wr_sessions *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    bool ok = wr_op_find_keys(worker, &self->keys, keys, ids, evicted);
    for (uint32_t i = 0; ok && i < *evicted; i++) ok = end_sessions(self, ids[i], INT64_MAX);
    self->leaves_timers = wr_sessions_have_timers(self);
    return wr_op_status(worker, ok);
}
