// A join that only compares its left rows with a value that changes, as `v > (SELECT avg(v) ...)`
// does, need not pair them: see ops/threshold.h.
#ifndef WR_PLAN_THRESHOLD_H
#define WR_PLAN_THRESHOLD_H

#include "plan/logical.h"

// After pruning. It may take the comparison from a filter, and leave that with nothing to do.
WR_MUST_USE bool wr_rewrite_thresholds(wr_planner *p, const wr_rels *nodes);

#endif
