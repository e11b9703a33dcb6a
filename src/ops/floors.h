// A grouping is closed by the watermark on one key, and holds back those on its other times. For
// each value of that key, a floor is the least value of each other time among its groups.
#ifndef WR_FLOORS_H
#define WR_FLOORS_H

#include "ops/aggregate.h"
#include "state/slices.h"

typedef struct {
    const wr_aggregate_spec *spec;
    wr_key_layout no_keys;
    wr_slices slices;
    int64_t closed;      // the watermark on the key that closes groups
    int64_t *watermarks; // of the other times
} wr_floors;

// The struct starts as zeros, and does not move. Without other times, these do nothing.
WR_MUST_USE bool wr_floors_open(wr_floors *floors, const wr_aggregate_spec *spec,
                                wr_budget *budget);
void wr_floors_close(wr_floors *floors);

// Takes in the live rows, which need only their keys.
WR_MUST_USE bool wr_floors_lower(wr_floors *floors, const wr_batch *in, wr_arena *scratch);

// Takes a watermark on any column, and promises what then holds of the other times.
WR_MUST_USE bool wr_floors_promise(wr_floors *floors, wr_op *op, const wr_progress *p);

#endif
