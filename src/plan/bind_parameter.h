// Parameters are values, never SQL. One that has no declared type is typed as a quoted literal is.
#ifndef WR_BIND_PARAMETER_H
#define WR_BIND_PARAMETER_H

#include "plan/binder.h"

const wr_expr *wr_bind_parameter(wr_planner *p, const wr_ast_parameter *parameter);

// For INTERVAL $1 and $1 SECONDS, where the parameter is unbound.
const wr_expr *wr_bind_unbound_duration(wr_planner *p, const wr_ast_expr *duration);

// Stands in for those unbound arguments of a call that would otherwise mislead.
WR_MUST_USE bool wr_settle_unbound_arguments(wr_planner *p, wr_str name, wr_exprs *args);

// The operator "$in array": args[0] = ANY (args[1]), whose elements have the call's `type`, if any.
const wr_expr *wr_bind_in_array(const wr_scope *scope, const wr_ast_expr *call);

static inline bool wr_ast_is_unbound(const wr_ast_expr *ast) {
    return ast->kind == WR_AST_PARAMETER && ast->parameter->used_as;
}

#endif
