// Aggregates each key's runs of rows that are less than a gap apart. The watermark passes to
// window_end and window_time.
#ifndef WR_SESSIONS_H
#define WR_SESSIONS_H

#include "ops/grouping.h"
#include "ops/key_clock.h"

typedef struct {
    wr_grouping grouping;
    uint32_t time;
    bool watermarked;
    int64_t gap;        // in ticks, below 2^61
    bool eager;         // it yields each change to a session, and nothing when that ends
    int64_t timeout_us; // 0 for none
    wr_key_clock clock; // if `time` has a watermark PER key
} wr_sessions_spec;

extern const wr_op_class wr_sessions_op;

#endif
