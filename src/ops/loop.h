// The geometry of a FOR loop. Its windows are numbered from 0, and neither end of one is before the
// same end of an earlier one, so they can be put together from slices as hopping windows are.
#ifndef WR_LOOP_H
#define WR_LOOP_H

#include "base/codec.h"
#include "ops/windows.h"

#include <stdatomic.h>

#define WR_START_UNKNOWN INT64_MIN

// These numbers are in the ids of stored state.
typedef enum { WR_FROM_ZERO, WR_FROM_START, WR_FROM_VARIABLE } wr_loop_base;

typedef struct {
    wr_loop_base base;
    int64_t ticks;
} wr_loop_term;

struct wr_loop {
    wr_loop_term from, to; // never from the variable
    wr_loop_term low, high;
    int64_t step; // above 0
    bool has_to;

    // ST, or NULL if no term is from it. loop_start.h sets it before any row or watermark goes on.
    _Atomic int64_t *start;
};

static inline bool wr_loop_term_moves(wr_loop_term term) {
    return term.base == WR_FROM_VARIABLE;
}

// Its windows are as long as each other, and no two share an end.
static inline bool wr_loop_slides(const wr_loop *loop) {
    return wr_loop_term_moves(loop->low) && wr_loop_term_moves(loop->high);
}

// Of a loop that slides: the most windows that hold one time.
static inline uint64_t wr_loop_overlap(const wr_loop *loop) {
    return (uint64_t)((loop->high.ticks - loop->low.ticks) / loop->step) + 1;
}

// Its windows would hold rows for ever, so one counts only once a row has come in its step or
// later.
static inline bool wr_loop_follows_rows(const wr_loop *loop) {
    return !loop->has_to && !wr_loop_term_moves(loop->low);
}

// Whether they are written alike. They may still count from different rows.
bool wr_loops_equal(const wr_loop *a, const wr_loop *b);

// The number of the last window: -1 if there is none, and below INT64_MAX.
int64_t wr_loop_last(const wr_loop *loop);

// The first window whose high end is at or after the time, or one more than the last.
int64_t wr_loop_first_reaching(const wr_loop *loop, int64_t time);

// The last window whose low end is at or before the time, or -1.
int64_t wr_loop_last_begun(const wr_loop *loop, int64_t time);

// For a number below 0 or after the last, those of the nearest window.
wr_bounds wr_loop_bounds(const wr_loop *loop, int64_t number);

// As their namesakes in windows.h.
wr_placement wr_loop_place(const wr_loop *loop, int64_t time);
int64_t wr_loop_last_end(const wr_loop *loop, int64_t time);
wr_bounds wr_loop_first_open(const wr_loop *loop, int64_t watermark);

// A loop with ST saves it in the summary of each operator that goes by it.
void wr_loop_put_start(const wr_loop *loop, wr_buffer *out);
void wr_loop_get_start(const wr_loop *loop, wr_cursor *in);

#endif
