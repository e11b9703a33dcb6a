// Counts, for each time in turn, the larger ones that came before it. Only the largest times are
// kept, so memory is bounded, and a count is exact up to the number kept. Start from {0}.
//
// Invariants:
//   D1. Each tier ascends, and the largest time of all is in the first.
//   D2. No time that has been dropped is larger than one that is kept.
#ifndef WR_CLI_PROFILE_DEPTHS_H
#define WR_CLI_PROFILE_DEPTHS_H

#include "base/budget.h"

enum { WR_DEPTH_TIERS = 3 };

typedef WR_ARRAY(int64_t) wr_sorted_times;

typedef struct {
    // Most times are in the first. One that belongs deep inside it goes to the last, and each small
    // tier is merged into the one before when it is full, so no row moves many others.
    wr_sorted_times tiers[WR_DEPTH_TIERS];
    size_t count;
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
