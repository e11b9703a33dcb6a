// Counts, for each time in turn, the larger ones that came before it. Only the largest times are
// kept, so memory is bounded, and a count is exact up to the number kept. Start from {0}.
//
// Invariants:
//   D1. `settled` and `strays` each ascend.
//   D2. No time that has been dropped is larger than one that is kept.
#ifndef WR_CLI_PROFILE_DEPTHS_H
#define WR_CLI_PROFILE_DEPTHS_H

#include "base/budget.h"

typedef WR_ARRAY(int64_t) wr_sorted_times;

typedef struct {
    wr_sorted_times settled;
    wr_sorted_times strays; // belong deep inside `settled`, and wait to be merged in one pass
    bool dropped_some;
    bool overrun; // some count was only a lower bound
} wr_depths;

// Gives the count, or -1 if memory ran out. At least `keep` times stay, in room for twice as many.
WR_MUST_USE int64_t wr_depths_add(wr_depths *depths, int64_t time, size_t keep, wr_budget *budget);

// Gives back the memory that a lower `keep` does not need. False if memory ran out.
WR_MUST_USE bool wr_depths_shrink(wr_depths *depths, size_t keep, wr_budget *budget);

// Forgets the times, but not `overrun`, and frees the memory.
void wr_depths_clear(wr_depths *depths, wr_budget *budget);

#endif
