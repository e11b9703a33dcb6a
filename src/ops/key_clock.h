// A watermark PER key, as an operator that goes by it meets it: punctuations {keys, time < W}.
#ifndef WR_KEY_CLOCK_H
#define WR_KEY_CLOCK_H

#include "ops/punctuate.h"
#include "state/key_timers.h"

// Columns of the input. With no keys there is no such watermark.
typedef struct {
    const uint32_t *keys;
    uint32_t key_count;
    uint32_t time;
    const uint32_t *followers; // functions of the time that keep its order
    uint32_t follower_count;
} wr_key_clock;

// Whether the patterns have its shape.
bool wr_key_clock_is_told(const wr_key_clock *clock, const wr_batch *patterns);

// The W in one slot of such patterns, or WR_NO_WATERMARK if its range has a lower end.
int64_t wr_key_clock_watermark(const wr_key_clock *clock, const wr_batch *patterns, uint32_t slot);

// Promises those watermarks of the output, each less `delay`.
WR_MUST_USE bool wr_key_clock_pass(const wr_key_clock *clock, wr_op *op, wr_worker *worker,
                                   wr_batch *patterns, int64_t delay);

// The value in a column of the waiting row that has this timer, or WR_NO_WATERMARK if it is NULL.
typedef int64_t wr_waiting_value(wr_op *op, uint32_t timer, uint32_t column);

// If the patterns are the watermarks of a follower, promises them as far as each key's earliest
// waiting row allows. The operator holds back no rows but those.
WR_MUST_USE bool wr_key_clock_pass_follower(const wr_key_clock *clock, wr_op *op, wr_worker *worker,
                                            wr_batch *patterns, const wr_key_timers *waiting,
                                            wr_waiting_value *value_of);

// Whether the patterns name none but the first `count` columns.
static inline bool wr_punctuation_is_within(const wr_punctuation *shape, uint32_t count) {
    for (uint32_t i = 0; i < shape->term_count; i++) {
        if (shape->terms[i].column >= count) return false;
    }
    return true;
}

static inline wr_timed_rows wr_timed_rows_of(const wr_batch *batch) {
    return (wr_timed_rows){batch->columns, batch->rows, batch->count};
}

#endif
