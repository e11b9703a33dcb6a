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
    bool may_evict;          // given to the analysis: no result need wait for the end
    wr_plan_message message; // has text if results that come from a pipe must wait for its end
} wr_state_report;

// Fills in a report that is all zeros but for `may_evict`.
WR_MUST_USE bool wr_analyse_state(wr_planner *p, const wr_rel *node, wr_state_report *out);

const char *wr_state_bound_name(wr_state_bound bound);

// ---- For the rules of nodes

#define WR_FREED_AT_END "only the end of input"

const char *wr_state_watermark_on(wr_planner *p, const wr_column *time);

// For a node whose results wait for the end of input, once `would_bound` is set: gives a message
// if that is a pipe's, and fails if it never comes. `what` starts it: "Sorted rows come out".
WR_MUST_USE bool wr_state_report_wait(wr_planner *p, const wr_rel *node, wr_severity severity,
                                      const char *what, wr_state_report *out);

// For a node that goes by a time with no watermark. `what` ends "..., so": "its windows close".
WR_MUST_USE bool wr_state_report_no_watermark(wr_planner *p, const wr_rel *node,
                                              const wr_column *time, bool in_bracket,
                                              const char *what, wr_state_report *out);

#endif
