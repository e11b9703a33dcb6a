#include "expr/limits_of_time.h"

#include "expr/function.h"

static int64_t nearest(wr_kind kind, int64_t ticks) {
    if (kind == WR_TIMESTAMP) return WR_MIN(WR_MAX(ticks, WR_TIMESTAMP_MIN), WR_TIMESTAMP_MAX);
    return kind == WR_DATE ? WR_MIN(WR_MAX(ticks, WR_DATE_MIN), WR_DATE_MAX) : ticks;
}

const wr_expr *wr_expr_time(wr_expr_builder *builder, wr_type type, int64_t ticks) {
    return wr_expr_constant(builder, (wr_value){type, .as.i64 = nearest(type.kind, ticks)});
}

static void read_time(wr_call *call) {
    const int64_t ticks = *(const int64_t *)call->expr->prepared;
    WR_EACH_ROW(call, row) {
        call->out.i64[row] = nearest(call->expr->type.kind, ticks);
        if (ticks == INT64_MIN) wr_return_null(call, row);
    }
}

const wr_expr *wr_expr_time_to_come(wr_expr_builder *builder, wr_type type, const int64_t *ticks) {
    static const wr_function function = {"$time_to_come", .flags = WR_NEVER_FAILS | WR_VOLATILE,
                                         .kernel = read_time};
    const wr_expr *call = wr_expr_apply(builder, &function, type, NULL, 0);
    wr_expr *prepared = call ? wr_expr_alloc(builder, sizeof *prepared) : NULL;
    if (!prepared) return NULL;
    *prepared = *call;
    prepared->prepared = ticks;
    return prepared;
}

static void add_ticks(wr_call *call) {
    WR_EACH_ROW(call, row) {
        call->out.i64[row] =
            nearest(call->expr->type.kind,
                    wr_add_clamped(wr_i64_arg(call, 0, row), wr_i64_arg(call, 1, row)));
    }
}

const wr_expr *wr_expr_time_after(wr_expr_builder *builder, const wr_expr *time, int64_t ticks) {
    static const wr_function function = {"$time_after", .flags = WR_NEVER_FAILS,
                                         .kernel = add_ticks};
    if (!time) return NULL;
    const wr_expr *args[] = {time, wr_expr_bigint(builder, ticks)};
    return wr_expr_apply(builder, &function, time->type, args, WR_COUNT(args));
}
