// The last step of the aggregate interpolate(x).
#ifndef WR_INTERPOLATE_H
#define WR_INTERPOLATE_H

#include "expr/expr.h"

typedef struct {
    const wr_expr *time, *value; // an int64_t and a DOUBLE
} wr_timed_value;

// The value at `time` on the line through two samples, which lie on either side of it or at it.
const wr_expr *wr_expr_interpolate(wr_expr_builder *builder, const wr_expr *time,
                                   wr_timed_value before, wr_timed_value after);

#endif
