// Parameters are values, never SQL. One that has no declared type is typed as a quoted literal is.
#ifndef WR_BIND_PARAMETER_H
#define WR_BIND_PARAMETER_H

#include "plan/binder.h"

const wr_expr *wr_bind_parameter(wr_planner *p, const wr_ast_parameter *parameter);

// For INTERVAL $1 and $1 SECONDS, where the parameter is unbound.
const wr_expr *wr_bind_unbound_duration(wr_planner *p, const wr_ast_expr *duration);

// Has an unbound parameter that is added to a timestamp, or taken from it, be an interval.
WR_MUST_USE bool wr_type_unbound_offset(wr_planner *p, wr_str name, wr_exprs *args);

static inline bool wr_ast_is_unbound(const wr_ast_expr *ast) {
    return ast->kind == WR_AST_PARAMETER && ast->parameter->used_as;
}

#endif
