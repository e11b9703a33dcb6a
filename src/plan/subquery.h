// Subqueries in expressions. The binder plans one as it would any query, with a placeholder for
// each value that it takes from the query around it, and leaves a placeholder for its result
// (expr/placeholder.h). The filter, projection or join that comes to hold that placeholder has its
// input joined to the subquery's rows, and reads what the join gives instead.
//
// A node is `correlated` if it or one below it holds an outer value. Such a node never runs: it
// describes the subquery, and keeps its placeholders until decorrelate.h builds its rows anew.
#ifndef WR_SUBQUERY_H
#define WR_SUBQUERY_H

#include "plan/join.h"

typedef struct wr_subquery {
    enum { WR_SUBQUERY_VALUE, WR_SUBQUERY_EXISTS, WR_SUBQUERY_ANY } kind;
    wr_str at;
    wr_rel *rows;
    wr_exprs results;  // over those rows: its value, or what ANY compares with
    wr_str comparison; // of ANY

    // Its placeholder has these many outer values, and then for ANY, one for each of `results`.
    uint32_t outer_count;

    const wr_column *outer_time; // the outer stream's, or NULL
    const wr_window *bracket;    // in its own FROM, or NULL

    // If it works window by window: a bound of its own window, and the outer value that equals it.
    wr_column *bound;
    const wr_expr *outer_bound;

    bool is_repeated; // its placeholder stands in several places

    // Its latest use, which serves again above that node.
    const wr_expr *placeholder, *value;
    const wr_rel *joined;
} wr_subquery;

// The placeholder of one of `values`, which is added unless there is an equal one.
const wr_expr *wr_take_outer_value(wr_planner *p, wr_exprs *values, const wr_expr *value);

// These replace the subqueries of what a node is about to be built from, and add their joins to its
// input. Those of a correlated node stay.

// Leaves the conjuncts that no node has applied yet.
WR_MUST_USE bool wr_expand_conjuncts(wr_planner *p, wr_rel **input, wr_exprs *conjuncts);

WR_MUST_USE bool wr_expand_definitions(wr_planner *p, wr_rel **input, const wr_columns *columns);

// For wr_rel_join(), if a conjunct has a placeholder.
wr_rel *wr_join_with_subqueries(wr_planner *p, const wr_join_request *request);

#endif
