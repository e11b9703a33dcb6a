#include "expr/interpolate.h"

#include "expr/function.h"

#include <math.h>

enum { TIME, TIME_BEFORE, VALUE_BEFORE, TIME_AFTER, VALUE_AFTER, ARG_COUNT };

static void interpolate(wr_call *call) {
    WR_EACH_ROW(call, row) {
        const uint64_t start = (uint64_t)wr_i64_arg(call, TIME_BEFORE, row);
        const uint64_t span = (uint64_t)wr_i64_arg(call, TIME_AFTER, row) - start;
        const uint64_t elapsed = (uint64_t)wr_i64_arg(call, TIME, row) - start;
        const double from = wr_f64_arg(call, VALUE_BEFORE, row);
        const double to = wr_f64_arg(call, VALUE_AFTER, row);
        if (span == 0 || from == to) {
            call->out.f64[row] = from;
            continue;
        }
        // The second form rounds more often, but cannot overflow.
        const double value = from + (to - from) * (double)elapsed / (double)span;
        const double part = (double)elapsed / (double)span;
        call->out.f64[row] = isfinite(value) ? value : from * (1 - part) + to * part;
    }
}

const wr_expr *wr_expr_interpolate(wr_expr_builder *builder, const wr_expr *time,
                                   wr_timed_value before, wr_timed_value after) {
    static const wr_function function = {"interpolate", .flags = WR_NEVER_FAILS,
                                         .kernel = interpolate};
    const wr_expr *args[ARG_COUNT] = {time, before.time, before.value, after.time, after.value};
    return wr_expr_apply(builder, &function, WR_TYPE(WR_DOUBLE), args, ARG_COUNT);
}
