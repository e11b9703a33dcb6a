#include "plan/bind_parameter.h"

#include "expr/decimal.h"
#include "expr/unbound.h"

const wr_expr *wr_bind_parameter(wr_planner *p, const wr_ast_parameter *parameter) {
    wr_type type = parameter->type;
    if (!parameter->used_as && parameter->null) return wr_planner_null(p, type);
    const wr_expr *value = parameter->used_as ? wr_expr_unbound(&p->builder, parameter->used_as)
                                              : wr_expr_quoted(&p->builder, parameter->value);
    if (!value || type.kind == WR_NULL) return value;

    // A DECIMAL keeps its own digits, as PostgreSQL's numeric does: rounding it to those of the
    // column that it is compared with would change the answer.
    wr_type own;
    if (type.kind == WR_DECIMAL && !parameter->used_as &&
        wr_decimal_type_of_text(wr_str_trim(parameter->value), &own))
        type = own;
    return wr_expr_cast(&p->builder, value, type, false);
}

const wr_expr *wr_bind_unbound_duration(wr_planner *p, const wr_ast_expr *duration) {
    wr_type *used_as = duration->args.items[0]->parameter->used_as;
    if (used_as->kind == WR_NULL && duration->unit) *used_as = WR_TYPE(WR_DOUBLE);
    return wr_expr_cast(&p->builder, wr_expr_unbound(&p->builder, used_as), WR_TYPE(WR_INTERVAL),
                        false);
}

static const wr_expr *sample_text(wr_planner *p, const wr_expr *unbound, wr_str text) {
    const wr_value value = {WR_TYPE(WR_TEXT), .as.text = wr_text_of(text)};
    return wr_expr_type_unbound(&p->builder, unbound, value.type)
               ? wr_expr_constant(&p->builder, value)
               : NULL;
}

bool wr_settle_unbound_arguments(wr_planner *p, wr_str name, wr_exprs *args) {
    if (args->count < 2) return true;
    const wr_expr **first = &args->items[0], **second = &args->items[1];
    const bool adds = wr_str_equal(name, WR_STR("+")) || wr_str_equal(name, WR_STR("-"));
    if (wr_expr_is_unbound(*first) && wr_name_equal(name, WR_STR("date_trunc"))) {
        *first = sample_text(p, *first, WR_STR("day")); // so that a watermark passes through it
    } else if (wr_expr_is_unbound(*second) && wr_name_equal(name, WR_STR("to_char"))) {
        *second = sample_text(p, *second, WR_STR("9"));
    } else if (wr_expr_is_unbound(*second) && adds && (*first)->type.kind == WR_TIMESTAMP) {
        *second = wr_expr_type_unbound(&p->builder, *second, WR_TYPE(WR_INTERVAL));
    }
    return *first && *second;
}
