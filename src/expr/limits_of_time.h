// Expressions with which the planner works out a limit on a time. None can fail: a result that the
// type cannot hold becomes the nearest that it can.
#ifndef WR_LIMITS_OF_TIME_H
#define WR_LIMITS_OF_TIME_H

#include "expr/expr.h"

// `type` is one that can have a watermark.
const wr_expr *wr_expr_time(wr_expr_builder *builder, wr_type type, int64_t ticks);

// What *ticks holds when it is evaluated, or NULL while that is INT64_MIN.
const wr_expr *wr_expr_time_to_come(wr_expr_builder *builder, wr_type type, const int64_t *ticks);

const wr_expr *wr_expr_time_after(wr_expr_builder *builder, const wr_expr *time, int64_t ticks);

#endif
