// The changes that one step makes to some groups: each group's results before and after it, given
// as a - and a +, or not at all if they are the same. Finishing a state twice gives the same bits,
// so no operator has to keep the rows that it has emitted.
#ifndef WR_REVISIONS_H
#define WR_REVISIONS_H

#include "ops/aggregator.h"

// Start from {0}.
typedef struct {
    wr_batch *groups;  // a row for each, with the operator's columns; its arena holds the rest
    wr_vector *before; // the results
    uint8_t *due;      // for each group: which of its two rows are yet to be given
    uint32_t at;
} wr_revisions;

// Reads the states before the step. shown[i] says whether the i-th group has a row so far. The
// caller then fills the columns of `groups` that are not results.
WR_MUST_USE bool wr_revisions_begin(wr_revisions *revisions, const wr_op *op, wr_worker *worker,
                                    wr_aggregator *aggregator, char *const *states,
                                    const bool *shown, uint32_t count);

static inline void wr_revisions_set_bounds(wr_revisions *revisions, uint32_t i, wr_bounds bounds) {
    wr_vector *columns = revisions->groups->columns + revisions->groups->column_count - 3;
    columns[0].i64[i] = bounds.start;
    columns[1].i64[i] = bounds.end;
    columns[2].i64[i] = bounds.time;
}

// Reads them again after it, and refuses the rows whose results fail.
WR_MUST_USE bool wr_revisions_end(wr_revisions *revisions, const wr_op *op, wr_worker *worker,
                                  wr_aggregator *aggregator, char *const *states,
                                  const bool *shown);

// Yields NULL once all have been given.
WR_MUST_USE bool wr_revisions_next(wr_revisions *revisions, wr_worker *worker,
                                   const wr_grouping *grouping, wr_batch **out);

void wr_revisions_clear(wr_revisions *revisions);

#endif
