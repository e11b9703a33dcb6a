// One SELECT while it is being bound. bind_clauses.c binds its expressions, and bind_select.c
// builds the nodes that compute them.
#ifndef WR_BIND_SELECT_H
#define WR_BIND_SELECT_H

#include "plan/bind_over.h"

typedef struct {
    size_t output;
    bool descending, nulls_first;
} wr_sort_term;

typedef struct {
    wr_binder *b;
    wr_planner *p;
    wr_catalog catalog;
    const wr_ast_query *query;
    wr_from *from;

    wr_outputs selected;
    WR_ARRAY(wr_output) outputs; // those, then what only ORDER BY reads; rewritten by each grouping
    wr_exprs where, having, qualify;
    wr_aggregation aggregation;
    wr_overs overs;
    WR_ARRAY(wr_sort_term) order;
} wr_select;

// All but LIMIT and OFFSET. HAVING and QUALIFY are each one expression, until they are planned.
WR_MUST_USE bool wr_bind_clauses(wr_select *s);

// Adds a key that has the name that the select list gives it, unless there is an equal one.
WR_MUST_USE bool wr_select_add_key(wr_select *s, wr_group_keys *keys, const wr_expr *expr);

// Splits a condition, which may be NULL after a failure, at its ANDs.
WR_MUST_USE bool wr_add_conjuncts(wr_planner *p, const wr_expr *condition, wr_exprs *conjuncts);

#endif
