// What to say of an operator that holds most at the memory limit. Even bounded state can be too
// large, so unlike the state report, this has advice for every operator that keeps any.
#ifndef WR_PLAN_STATE_ADVICE_H
#define WR_PLAN_STATE_ADVICE_H

#include "plan/state.h"
#include "runtime/network_plan.h"

// Sets the step's `would_bound`. `state` is all zeros if the step only helps the node.
WR_MUST_USE bool wr_advise_for_limit(wr_planner *p, const wr_rel *node,
                                     const wr_state_report *state, wr_node_plan *step);

#endif
