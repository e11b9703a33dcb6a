#include "ops/due_keys.h"

bool wr_due_keys_open(wr_due_keys *self, const wr_table *keys, const wr_key_clock *clock) {
    return wr_key_timers_open(&self->timers, keys->layout->columns, clock->keys, clock->key_count,
                              keys->heap);
}

void wr_due_keys_close(wr_due_keys *self) {
    WR_ARRAY_FREE(self->timers.nodes.budget, &self->reached);
    wr_key_timers_close(&self->timers);
}

static bool reach(wr_due_keys *self, uint32_t queue, int64_t time) {
    wr_timer first;
    return !wr_key_timers_first(&self->timers, queue, &first) || first.time > time ||
           WR_ARRAY_PUSH(self->timers.nodes.budget, &self->reached, (wr_timer){time, queue});
}

bool wr_due_keys_reach(wr_due_keys *self, const wr_batch *patterns, const int64_t *times,
                       wr_pool *pool) {
    uint32_t queues[WR_BATCH_ROWS_MAX];
    bool ok = wr_key_timers_find(&self->timers, wr_timed_rows_of(patterns), pool, queues);
    if (ok) wr_key_timers_prefetch(&self->timers, queues, patterns->count);
    for (uint32_t i = 0; ok && i < patterns->count; i++) ok = reach(self, queues[i], times[i]);
    return ok;
}

bool wr_due_keys_reach_all(wr_due_keys *self, int64_t time) {
    for (uint32_t queue = 0; queue < wr_key_timers_end(&self->timers); queue++) {
        if (!reach(self, queue, time)) return false;
    }
    return true;
}

uint32_t wr_due_keys_next(wr_due_keys *self, int64_t *reached) {
    for (; self->done < self->reached.count; self->done++) {
        const wr_timer until = self->reached.items[self->done];
        wr_timer first;
        *reached = until.time;
        if (wr_key_timers_first(&self->timers, (uint32_t)until.payload, &first) &&
            first.time <= until.time)
            return (uint32_t)first.payload;
    }
    self->done = self->reached.count = 0;
    return WR_NONE;
}

bool wr_due_keys_restore(wr_due_keys *self, const wr_table *keys, const uint32_t *ids,
                         const int64_t *times, uint32_t count, wr_pool *pool) {
    wr_batch *rows = wr_table_key_batch(keys, ids, count, pool);
    const bool ok =
        rows && wr_key_timers_set(&self->timers, wr_timed_rows_of(rows), ids, times, pool);
    wr_batch_release(rows);
    return ok;
}

uint32_t wr_due_keys_ahead(const wr_due_keys *self, size_t distance) {
    wr_timer first;
    return self->done + distance < self->reached.count &&
                   wr_key_timers_first(&self->timers,
                                       (uint32_t)self->reached.items[self->done + distance].payload,
                                       &first)
               ? (uint32_t)first.payload
               : WR_NONE;
}
