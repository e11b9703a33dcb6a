// What a punctuation with a range of time says of windows that are fixed, cumulate, or slide in a
// loop.
#ifndef WR_WINDOW_RANGES_H
#define WR_WINDOW_RANGES_H

#include "ops/punctuate.h"

// For checking saved state: whether a window that can hold a row ends at this unit. Not for loops.
static inline bool wr_windows_is_end(const wr_windows *windows, int64_t end) {
    return end > -WR_WINDOW_TIME_MAX &&
           end <= WR_WINDOW_TIME_MAX + WR_MAX(windows->range, windows->slide) &&
           wr_windows_end_after(windows, end - 1) == end;
}

// The ends, in units, of the windows that lie wholly inside a range of times. It may be empty.
// Not for loops.
void wr_windows_within(const wr_windows *windows, const wr_range *times, wr_range *ends);

// Passes on patterns of the input: of the columns that the operator repeats, and for a range on
// `time`, of the bounds, which are its last three columns.
WR_MUST_USE bool wr_op_punctuate_windows(wr_op *op, wr_worker *worker, wr_batch *patterns,
                                         const wr_windows *windows, uint32_t time);

#endif
