// The promises of nodes that have several inputs, and so promise what all of those have.
#ifndef WR_PROMISES_MET_H
#define WR_PROMISES_MET_H

#include "plan/lower.h"
#include "plan/promises.h"

// A copy of the promise that has no columns yet.
wr_promise wr_promise_without_columns(const wr_promise *promise);

// The part that it lists for this very column, or 0.
wr_parts wr_promise_own_part(const wr_promise *promise, const wr_column *column);

// What follows from two promises about the same rows' columns. It has no columns if nothing does.
WR_MUST_USE bool wr_promises_meet(wr_planner *p, const wr_promise *a, const wr_promise *b,
                                  wr_promise *out);

// Whether both are whole and of the same columns, so that neither has patterns left over.
bool wr_promises_are_even(const wr_promise *a, const wr_promise *b);

// Whether an input will end without waiting for anyone, and so promise everything.
static inline bool wr_rel_will_end(const wr_rel *input) {
    return !input->on_pipe;
}

// Makes it what holds once such an input has ended.
WR_MUST_USE bool wr_promise_await_end(wr_planner *p, wr_promise *promise, const wr_rel *input);

// The watermark on a column, as one PER no columns.
WR_MUST_USE bool wr_promise_of_watermark(wr_planner *p, wr_column *time, wr_promise *out);

// Adds it, unless it has no columns, or the list has its like.
WR_MUST_USE bool wr_promises_add_new(wr_planner *p, wr_promises *list, const wr_promise *promise);

// The flow of a join or a union of its inputs, which no punctuation may change.
wr_flow wr_flow_of_several(wr_planner *p, const wr_rel *node);

// ---- union_promises.c

// Once it has its columns: finds what it could promise, and gives it the columns that say which
// rows break that.
WR_MUST_USE bool wr_union_find_promises(wr_planner *p, wr_rel *node);
WR_MUST_USE bool wr_union_promises(wr_planner *p, const wr_rel *node, wr_promises *out);

// Gives it as `promises` those that some node uses, and makes the step one that passes them on.
struct wr_union_spec;
WR_MUST_USE bool wr_union_lower_promises(wr_planner *p, wr_rel *node, struct wr_union_spec *spec,
                                         wr_step_request *step);
bool wr_union_analyse(const wr_rel *node, wr_state_report *out);

#endif
