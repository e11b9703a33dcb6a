// What each operator keeps, what frees it, and what would bound the rest. Every stream is taken to
// be endless, and its declared progress to keep coming.
#ifndef WR_PLAN_STATE_H
#define WR_PLAN_STATE_H

#include "plan/logical.h"

typedef struct {
    const char *holds; // NULL if it keeps no rows and no groups
    const char *freed_by;
    wr_state_bound bound;
    const char *would_bound; // a sentence, unless it is bounded
    bool order_varies;       // it depends on an arrival order that differs from run to run
    wr_plan_message message; // has text if results that come from a pipe must wait for its end
} wr_state_report;

WR_MUST_USE bool wr_analyse_state(wr_planner *p, const wr_rel *node, wr_state_report *out);

const char *wr_state_bound_name(wr_state_bound bound);

#endif
