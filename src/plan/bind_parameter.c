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

bool wr_type_unbound_offset(wr_planner *p, wr_str name, wr_exprs *args) {
    if (args->count != 2 || args->items[0]->type.kind != WR_TIMESTAMP ||
        !wr_expr_is_unbound(args->items[1]) ||
        !(wr_str_equal(name, WR_STR("+")) || wr_str_equal(name, WR_STR("-"))))
        return true;
    args->items[1] = wr_expr_type_unbound(&p->builder, args->items[1], WR_TYPE(WR_INTERVAL));
    return args->items[1];
}
