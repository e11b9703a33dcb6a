// Turns a subquery into rows that do not depend on the outer query, and the conditions on which
// they belong to an outer row.
//
// Conditions rise through the subquery's nodes. A grouping lets an equality pass by taking its
// inner side as a further key. Any other condition is first applied by a join to the distinct outer
// values, the domain, after which only equalities with those values are left.
//
// The expressions here read the columns of `rows`, and outer values through their placeholders.
#ifndef WR_DECORRELATE_H
#define WR_DECORRELATE_H

#include "plan/subquery.h"

typedef struct {
    wr_planner *p;
    const wr_subquery *subquery;
    wr_exprs values;   // over `outer`, by their placeholders' numbers
    wr_exprs operands; // of ANY; likewise over `outer`
    wr_rel *outer;     // gains each join to it

    wr_rel *rows;
    wr_exprs conditions;
    wr_exprs results;
    bool at_most_one; // of the rows meets the conditions for any outer row
    bool as_of;       // because only the nearest that does is meant, as in an ASOF join

    // The rows are those of an aggregate without GROUP BY, which has one even for no input. A row
    // of NULLs stands for that. The subquery has its row only if it meets `having`.
    bool always_one;
    wr_exprs having;

    // What stands for each column of the subquery as it was bound, by id; NULL if the column does.
    const wr_expr **renamed;
    wr_columns domain;  // once it has been joined: the column of `rows` for each outer value
    bool in_one_window; // the conditions give an outer row one window of the subquery's bracket
} wr_decorrelation;

// ---- decorrelate.c

WR_MUST_USE bool wr_decorrelate(wr_planner *p, wr_rel *outer, const wr_expr *placeholder,
                                wr_decorrelation *out);

// An expression of the subquery as it was bound, over the rows as they are now.
const wr_expr *wr_translate(const wr_decorrelation *d, const wr_expr *expr);

// These fail. `place` says where the outer columns are used: "below OVER".
bool wr_refuse_correlation(const wr_decorrelation *d, const char *place, const char *hint);
bool wr_refuse_above_aggregate(const wr_decorrelation *d);

// ---- decorrelate_group.c and decorrelate_limit.c. To lift a node is to do its work on the rows.

WR_MUST_USE bool wr_lift_window(wr_decorrelation *d, const wr_rel *node);
WR_MUST_USE bool wr_lift_group(wr_decorrelation *d, const wr_rel *node);
WR_MUST_USE bool wr_lift_limit(wr_decorrelation *d, const wr_rel *node);

// For a subquery that works window by window: where its window is formed, and the condition.
bool wr_makes_shared_bound(const wr_decorrelation *d, const wr_rel *node);
WR_MUST_USE bool wr_match_outer_window(wr_decorrelation *d);

// Once the rows are that grouping's: sets `always_one` if it holds, and makes a count of no rows 0.
WR_MUST_USE bool wr_fill_in_counts(wr_decorrelation *d, const wr_rel *node);

// ---- decorrelate_conditions.c

// A placeholder for an expression over the outer row.
const wr_expr *wr_outer_value(wr_decorrelation *d, const wr_expr *value);

bool wr_reads_inner_row(const wr_expr *expr);

// Of an equality between something of the rows and something of the outer row, the former; or NULL.
const wr_expr *wr_inner_side(const wr_expr *condition);

// Whether a grouping can let the conditions pass without a join to the domain.
bool wr_conditions_are_keys(const wr_decorrelation *d);

// Joins the rows to the domain, unless they have been.
WR_MUST_USE bool wr_join_domain(wr_decorrelation *d);

// The expression, reading the domain in place of outer values, if the rows have it.
const wr_expr *wr_read_domain(const wr_decorrelation *d, const wr_expr *expr);

// Adds the keys that keep apart the rows of different outer rows, and makes the conditions read
// their columns, which may have no home yet.
WR_MUST_USE bool wr_add_outer_keys(wr_decorrelation *d, wr_group_keys *keys);

// Groups the rows of each outer row, by a window too unless that is NULL.
WR_MUST_USE bool wr_group_by_outer(wr_decorrelation *d, wr_aggregation *aggregation,
                                   const wr_window *window);

// ---- subquery_join.c: a join of the outer rows to the subquery's

typedef struct {
    wr_decorrelation *d;
    wr_join_request request;
} wr_subquery_join;

// It starts with the subquery's conditions.
WR_MUST_USE bool wr_subquery_join_start(wr_decorrelation *d, wr_join_form form,
                                        wr_subquery_join *join);
WR_MUST_USE bool wr_subquery_join_add(wr_subquery_join *join, const wr_expr *condition);

// The expression as the join's output has it.
const wr_expr *wr_subquery_join_read(wr_subquery_join *join, const wr_expr *expr);

// In the join's output: TRUE where an outer row has a match, and else NULL.
const wr_expr *wr_subquery_join_witness(wr_subquery_join *join);

WR_MUST_USE bool wr_subquery_join_finish(wr_subquery_join *join);

// ---- subquery_result.c

// Where only rows with one outcome are wanted, the others need not come out of the join.
typedef enum { WR_WANT_ALL, WR_WANT_TRUE, WR_WANT_FALSE } wr_wanted;

// The subquery's result, over d->outer. It may hold subqueries of its own.
const wr_expr *wr_subquery_result(wr_decorrelation *d, wr_wanted wanted);

// For a condition that holds the placeholder of a subquery's value: what is left of it to test.
const wr_expr *wr_subquery_test(wr_decorrelation *d, const wr_expr *condition,
                                const wr_expr *placeholder);

#endif
