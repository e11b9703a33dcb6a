// A parameter that has no value yet, in a statement that is only being described. It is typed by
// its context, as a quoted literal is, and notes the first type that it is given.
#ifndef WR_UNBOUND_H
#define WR_UNBOUND_H

#include "expr/expr.h"

// Flexible text that is NULL. *used_as is WR_NULL until something types it.
const wr_expr *wr_expr_unbound(wr_expr_builder *builder, wr_type *used_as);

static inline bool wr_expr_is_unbound(const wr_expr *expr) {
    return expr->kind == WR_EXPR_CONSTANT && expr->flexible && expr->prepared;
}

// Where a function needs to know its text, it may assume any that is good.
static inline bool wr_expr_stands_for_unbound(const wr_expr *expr) {
    return expr->kind == WR_EXPR_CONSTANT && expr->prepared;
}

// Stands in for the parameter, with a value that is also a good count or length.
const wr_expr *wr_expr_type_unbound(wr_expr_builder *builder, const wr_expr *unbound, wr_type type);

#endif
