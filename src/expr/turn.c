#include "expr/turn.h"

#include "expr/function.h"

static void turn(wr_call *call) {
    const wr_operand *time = &call->args[0];
    const int64_t *stamps = time->vector.stamps;
    WR_EACH_ROW(call, row) {
        const int64_t own = wr_operand_has(time, row) ? wr_i64_arg(call, 0, row) : INT64_MAX;
        call->out.i64[row] = stamps ? WR_MAX(own, stamps[row]) : own;
    }
}

const wr_expr *wr_expr_turn(wr_expr_builder *builder, const wr_expr *time_column) {
    static const wr_function function = {"turn", .flags = WR_TAKES_NULLS | WR_NEVER_FAILS,
                                         .kernel = turn, .rises = wr_rises_always};
    return wr_expr_apply(builder, &function, WR_TYPE(WR_BIGINT), &time_column, 1);
}
