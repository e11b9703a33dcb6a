#include "expr/unbound.h"

#include "expr/function.h"

static const wr_expr *marked(wr_expr_builder *builder, wr_value value, wr_type *used_as,
                             bool flexible) {
    const wr_expr *constant = wr_expr_constant(builder, value);
    wr_expr *copy = constant ? wr_expr_alloc(builder, sizeof *copy) : NULL;
    if (!copy) return NULL;
    *copy = *constant;
    copy->flexible = flexible;
    copy->prepared = used_as;
    return copy;
}

const wr_expr *wr_expr_unbound(wr_expr_builder *builder, wr_type *used_as) {
    return marked(builder, (wr_value){WR_TYPE(WR_TEXT), .null = true}, used_as, true);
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
    return marked(builder, sample, used_as, false);
}
