// Conversions between types, beyond those that expr.h declares. Private to this folder.
#ifndef WR_CAST_H
#define WR_CAST_H

#include "expr/expr.h"

static inline bool wr_kind_is_number(wr_kind kind) {
    return kind == WR_BIGINT || kind == WR_DECIMAL || kind == WR_DOUBLE;
}

// Reads text, spaces around it allowed, as a type that is not held as text.
WR_MUST_USE bool wr_cast_text(wr_str text, wr_type to, wr_scalar *out);

// A cast to DECIMAL in which a value too large for the type becomes one that lies beyond all of
// the type's, instead of failing. The result is fit only to be compared.
const wr_expr *wr_expr_cast_to_compare(wr_expr_builder *builder, const wr_expr *in, wr_type to);

// These give all of the expressions one type, in place, or return false after setting the error.
WR_MUST_USE bool wr_expr_unify(wr_expr_builder *builder, const wr_expr **exprs, uint32_t count);
WR_MUST_USE bool wr_expr_unify_to_compare(wr_expr_builder *builder, const wr_expr **exprs,
                                          uint32_t count);

#endif
