// Plans a node so that its saved state fits. Its definition leaves open the order of its keys and
// calls, and which columns it carries. Those become what they were, if that is all that is needed.
#ifndef WR_ARRANGE_H
#define WR_ARRANGE_H

#include "plan/logical.h"
#include "plan/memo.h"

// For pruning, once the node's `needed` is known. It may add to that.
WR_MUST_USE bool wr_arrange_as_saved(wr_planner *p, wr_rel *node);

// A digest of how old the state is that would give a consumer these columns of the node. Where
// consumers differ in it, the needs of one would cost another its state.
WR_MUST_USE bool wr_age_of_state(wr_planner *p, const wr_rel *node, wr_columns needed,
                                 uint64_t *age);

// Fills in the lists of a node that has been lowered to a step with that output.
WR_MUST_USE bool wr_note_arrangement(wr_planner *p, const wr_rel *node, const wr_columns *output,
                                     wr_memo *memo);

#endif
