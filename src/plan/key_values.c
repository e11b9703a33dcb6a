#include "plan/key_values.h"

static const wr_expr *as_key(wr_planner *p, const wr_expr *value) {
    if (!value || value->type.kind != WR_JSON) return value;
    return wr_expr_sort_key(&p->builder, &(wr_order_term){.expr = value}, 1);
}

const wr_expr *wr_same_value(wr_planner *p, const wr_expr *a, const wr_expr *b) {
    return WR_CALL(p, "not", WR_CALL(p, "is distinct from", as_key(p, a), as_key(p, b)));
}

const wr_expr *wr_without_watermark(wr_planner *p, const wr_rel *node, const wr_column *column) {
    return wr_rel_timing(p, node, column) ? WR_CALL(p, "coalesce", column->ref) : column->ref;
}
