#include "expr/unbound.h"

#include "expr/function.h"

const wr_expr *wr_expr_unbound(wr_expr_builder *builder, wr_type *used_as) {
    const wr_expr *null = wr_expr_null(builder, WR_TYPE(WR_TEXT));
    wr_expr *unbound = null ? wr_expr_alloc(builder, sizeof *unbound) : NULL;
    if (!unbound) return NULL;
    *unbound = *null;
    unbound->flexible = true;
    unbound->prepared = used_as;
    return unbound;
}

const wr_expr *wr_expr_type_unbound(wr_expr_builder *builder, const wr_expr *unbound,
                                    wr_type type) {
    wr_type *used_as = (wr_type *)unbound->prepared;
    if (used_as->kind == WR_NULL) *used_as = type;
    wr_value sample = {.type = type};
    switch (type.kind) {
    case WR_BOOLEAN: sample.as.boolean = true; break;
    case WR_BIGINT: sample.as.i64 = 1; break;
    case WR_DOUBLE: sample.as.f64 = 1; break;
    case WR_DECIMAL: sample.as.i128 = 1; break;
    case WR_INTERVAL: sample.as.interval.days = 1; break;
    default: sample.null = wr_kind_is_text(type.kind); // no one text suits every function
    }
    return wr_expr_constant(builder, sample);
}
