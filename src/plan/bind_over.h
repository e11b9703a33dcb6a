// Binding functions with OVER. Each call becomes a column that an OVER node will make, once the
// rows have been filtered and grouped.
#ifndef WR_BIND_OVER_H
#define WR_BIND_OVER_H

#include "plan/binder.h"
#include "plan/over.h"

// A call as it was written. Its alias in a later clause binds it again.
typedef struct {
    const wr_ast_expr *ast;
    wr_column *result;
} wr_over_use;

// The calls of one SELECT.
typedef struct wr_overs {
    const wr_ast_query *query;
    const wr_outputs *aliases;
    WR_ARRAY(wr_over_window) windows;
    WR_ARRAY(wr_over_use) uses;
} wr_overs;

// Whether the call has OVER, or is of a function that needs it.
bool wr_is_over_call(const wr_ast_expr *call);

// Whether it is of an extension's stateful function, for which no OVER means OVER ().
bool wr_is_stateful_call(const wr_planner *p, const wr_ast_expr *call);

const wr_expr *wr_bind_over(const wr_scope *scope, const wr_ast_expr *call);

// Replaces each expression of the windows. `call` is one that was written with it.
typedef const wr_expr *wr_over_rewrite(const void *context, const wr_ast_expr *call,
                                       const wr_expr *expr);
WR_MUST_USE bool wr_overs_rewrite(wr_planner *p, wr_overs *overs, wr_over_rewrite *rewrite,
                                  const void *context);

// Adds the nodes that make the results.
WR_MUST_USE bool wr_overs_plan(wr_planner *p, wr_overs *overs, wr_relation *rows);

// ---- bind_frame.c

// Finds the faults of the WINDOW clause that need no columns.
WR_MUST_USE bool wr_check_named_windows(wr_planner *p, const wr_ast_query *query);

// The window, with what it takes from the named ones that it builds on.
WR_MUST_USE bool wr_resolve_window(wr_planner *p, const wr_ast_query *query,
                                   const wr_ast_over *over, wr_ast_over *out);

WR_MUST_USE bool wr_bind_frame(const wr_scope *scope, const wr_ast_frame *ast,
                               const wr_terms *order, wr_frame *out);

#endif
