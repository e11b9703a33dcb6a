// The parts of an expression that the planner has yet to replace: a subquery, and inside one, a
// value of the query around it. They have types, so the expression can be built around them, but
// are never folded or evaluated. Each has a number that the planner gives its meaning.
#ifndef WR_PLACEHOLDER_H
#define WR_PLACEHOLDER_H

#include "expr/expr.h"

const wr_expr *wr_expr_outer(wr_expr_builder *builder, uint32_t number, wr_type type);

// `values` are all that it takes from the row. As its arguments, they are rewritten and checked
// with the rest of the expression.
const wr_expr *wr_expr_subquery(wr_expr_builder *builder, uint32_t number, wr_type type,
                                const wr_expr *const *values, uint32_t count);

bool wr_expr_is_outer(const wr_expr *expr);
bool wr_expr_is_subquery(const wr_expr *expr);
bool wr_expr_holds_subquery(const wr_expr *expr);

static inline uint32_t wr_placeholder_number(const wr_expr *placeholder) {
    return (uint32_t)placeholder->args[0]->constant.as.i64;
}

static inline const wr_expr *const *wr_placeholder_values(const wr_expr *subquery) {
    return subquery->args + 1;
}

static inline uint32_t wr_placeholder_value_count(const wr_expr *subquery) {
    return subquery->arg_count - 1;
}

// ---- For what replaces them

// Gives two expressions the type in which a comparison would compare them.
WR_MUST_USE bool wr_expr_make_comparable(wr_expr_builder *builder, const wr_expr *pair[2]);

// `value`, unless the count of the rows that it was taken from is above one, which is an error.
const wr_expr *wr_expr_of_only_row(wr_expr_builder *builder, const wr_expr *count,
                                   const wr_expr *value);

#endif
