// Runs ahead of `weir gen`, to know the least time that is still to come. That is the most that a
// punctuation can truly promise.
#ifndef WR_CLI_GEN_SCOUT_H
#define WR_CLI_GEN_SCOUT_H

#include "base/budget.h"

typedef struct {
    int64_t row, time;
} wr_gen_sighting;

// Start with the first four set, and free `lows`.
typedef struct {
    int64_t rows;                                   // in the stream
    int64_t worst_trail;                            // of any row, in ticks
    int64_t (*time_of)(void *context, int64_t row); // asked of each row in turn
    void *context;

    int64_t seen, largest;
    WR_ARRAY(wr_gen_sighting) lows; // each is below all the rows seen after it
    size_t passed;                  // of those
} wr_gen_scout;

// The least time of this row and all later ones. `row` never falls. False if memory ran out.
WR_MUST_USE bool wr_gen_scout_least(wr_gen_scout *scout, int64_t row, int64_t *out);

#endif
