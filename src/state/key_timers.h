// Timers in a queue for each key, so that progress for one key finds its own and no others. A timer
// is named by a small id of its owner's, by which it can be moved or cancelled. Those of one time
// stay in the order in which they were set. No checkpoint holds them.
#ifndef WR_KEY_TIMERS_H
#define WR_KEY_TIMERS_H

#include "state/sequence.h"
#include "state/table.h"
#include "state/timers.h"

typedef struct {
    const uint32_t *columns;
    wr_field *fields;
    wr_key_layout layout;
    wr_table queues; // a key is there only while it has a timer
    wr_store nodes;  // that of id i is i + 1
} wr_key_timers;

// The key is these columns of the schema, which are borrowed; with none, there is one queue. The
// struct does not move afterwards.
WR_MUST_USE bool wr_key_timers_open(wr_key_timers *timers, wr_schema schema,
                                    const uint32_t *columns, uint32_t count, wr_heap *heap);
void wr_key_timers_close(wr_key_timers *timers); // also takes one that is all zeros

static inline bool wr_key_timers_are_open(const wr_key_timers *timers) {
    return timers->fields;
}

// Rows of the schema, of which only the key is read.
typedef struct {
    const wr_vector *columns;
    const uint32_t *rows;
    uint32_t count;
} wr_timed_rows;

// For another table with the same `layout`.
WR_MUST_USE bool wr_key_timers_build_keys(const wr_key_timers *timers, wr_timed_rows rows,
                                          wr_arena *scratch, wr_keys *out);

// Sets timer ids[i] to times[i], or with no `times` to the least time, under the key of the i-th
// row. One that is set already keeps its key.
WR_MUST_USE bool wr_key_timers_set(wr_key_timers *timers, wr_timed_rows rows, const uint32_t *ids,
                                   const int64_t *times, wr_pool *pool);

void wr_key_timers_move(wr_key_timers *timers, uint32_t id, int64_t time); // of one that is set
void wr_key_timers_cancel(wr_key_timers *timers, uint32_t id); // of any, even if it is not open

// queues[i] is that of the i-th row's key, or WR_NONE. It is valid until a timer is next set.
WR_MUST_USE bool wr_key_timers_find(const wr_key_timers *timers, wr_timed_rows rows, wr_pool *pool,
                                    uint32_t *queues);

// Starts to load the timers at the roots of these queues.
void wr_key_timers_prefetch(const wr_key_timers *timers, const uint32_t *queues, uint32_t count);

// The earliest timer of a queue, whose payload is its id. It takes WR_NONE, and any number below
// wr_key_timers_end().
bool wr_key_timers_first(const wr_key_timers *timers, uint32_t queue, wr_timer *out);

static inline uint32_t wr_key_timers_end(const wr_key_timers *timers) {
    return timers->queues.entries.end;
}

#endif
