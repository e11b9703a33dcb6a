#include "expr/placeholder.h"

#include "expr/cast.h"
#include "expr/function.h"

enum { PLACEHOLDER = WR_DEFERRED | WR_TAKES_NULLS | WR_NEVER_FAILS };

static const wr_function outer = {"outer", .flags = PLACEHOLDER | WR_CORRELATED};
static const wr_function subquery = {"subquery", .flags = PLACEHOLDER};

const wr_expr *wr_expr_outer(wr_expr_builder *builder, uint32_t number, wr_type type) {
    return wr_expr_apply(builder, &outer, type,
                         (const wr_expr *[]){wr_expr_bigint(builder, number)}, 1);
}

const wr_expr *wr_expr_subquery(wr_expr_builder *builder, uint32_t number, wr_type type,
                                const wr_expr *const *values, uint32_t count) {
    const wr_expr **args = wr_expr_alloc(builder, (count + 1) * sizeof(void *));
    if (!args) return NULL;
    args[0] = wr_expr_bigint(builder, number);
    for (uint32_t at = 0; at < count; at++) args[at + 1] = values[at];
    return wr_expr_apply(builder, &subquery, type, args, count + 1);
}

bool wr_expr_is_outer(const wr_expr *expr) {
    return expr->function == &outer;
}

bool wr_expr_is_subquery(const wr_expr *expr) {
    return expr->function == &subquery;
}

bool wr_expr_holds_subquery(const wr_expr *expr) {
    for (uint32_t at = 0; expr->is_deferred && at < expr->arg_count; at++) {
        if (wr_expr_holds_subquery(expr->args[at])) return true;
    }
    return wr_expr_is_subquery(expr);
}

bool wr_expr_make_comparable(wr_expr_builder *builder, const wr_expr *pair[2]) {
    return pair[0] && pair[1] && wr_expr_unify_to_compare(builder, pair, 2);
}

static void check_one_row(wr_call *call) {
    WR_EACH_ROW(call, row) {
        const int64_t count = wr_i64_arg(call, 0, row);
        call->out.booleans[row] = true;
        if (count > 1)
            wr_call_fail(call, row, "a subquery that stands for one value gave %" PRId64 " rows",
                         count);
    }
}

const wr_expr *wr_expr_of_only_row(wr_expr_builder *builder, const wr_expr *count,
                                   const wr_expr *value) {
    static const wr_function one_row = {"one_row", .kernel = check_one_row};
    if (!value) return NULL;
    const wr_expr *args[] = {wr_expr_apply(builder, &one_row, WR_TYPE(WR_BOOLEAN), &count, 1),
                             value, wr_expr_null(builder, value->type)};
    return wr_expr_call(builder, WR_STR("case"), args, WR_COUNT(args));
}
