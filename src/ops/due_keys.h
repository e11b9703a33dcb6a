// The keys whose timers progress has made due, for an operator that has one timer for each key and
// deals with them as it yields rows. No timer is set until they are all dealt with.
#ifndef WR_DUE_KEYS_H
#define WR_DUE_KEYS_H

#include "ops/key_clock.h"

typedef struct {
    wr_key_timers timers;
    WR_ARRAY(wr_timer) reached; // the payload is a queue, whose timers are due up to that time
    size_t done;                // of those
} wr_due_keys;

// The clock's keys are columns of the table's. With none, there is one queue.
WR_MUST_USE bool wr_due_keys_open(wr_due_keys *self, const wr_table *keys,
                                  const wr_key_clock *clock);
void wr_due_keys_close(wr_due_keys *self); // also takes one that is all zeros

// Makes due the timers at or before times[i], in the queue of the i-th pattern.
WR_MUST_USE bool wr_due_keys_reach(wr_due_keys *self, const wr_batch *patterns,
                                   const int64_t *times, wr_pool *pool);
WR_MUST_USE bool wr_due_keys_reach_all(wr_due_keys *self, int64_t time);

// A key whose timer is due, or WR_NONE; in one queue, the earliest first. It is given again until
// that timer is moved past the time that has been `reached`, or cancelled.
uint32_t wr_due_keys_next(wr_due_keys *self, int64_t *reached);

// For prefetching: the first key of the queue that comes so many later, or WR_NONE.
uint32_t wr_due_keys_ahead(const wr_due_keys *self, size_t distance);

// After restoring: sets the timers of these entries of the table.
WR_MUST_USE bool wr_due_keys_restore(wr_due_keys *self, const wr_table *keys, const uint32_t *ids,
                                     const int64_t *times, uint32_t count, wr_pool *pool);

#endif
