// Binds the subqueries of expressions, and what they take from the queries around them.
#ifndef WR_BIND_SUBQUERY_H
#define WR_BIND_SUBQUERY_H

#include "plan/binder.h"

// The query around a subquery that is being bound.
typedef struct wr_outer_query {
    const wr_scope *scope;     // of the expression that holds the subquery
    const wr_namespace *names; // its own
    wr_exprs values;           // that the subquery has taken from it
} wr_outer_query;

const wr_expr *wr_bind_subquery(const wr_scope *scope, const wr_ast_expr *ast);

// Finds the nearest outer column that takes more than *parts parts of a dotted name, and sets
// *parts to how many. *value is NULL if there is none.
WR_MUST_USE bool wr_find_outer_column(const wr_scope *scope, const wr_ast_expr *name,
                                      const wr_expr **value, size_t *parts);

// An aggregate of only outer columns belongs to the outer query. *value is NULL for any other.
WR_MUST_USE bool wr_bind_outer_aggregate(const wr_scope *scope, const wr_ast_expr *call,
                                         const wr_expr **value);

// The name of a select item that is a subquery; empty if it has none.
WR_MUST_USE bool wr_name_subquery(wr_planner *p, const wr_ast_expr *ast, wr_str *out);

#endif
