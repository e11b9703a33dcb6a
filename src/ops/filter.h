// Keeps the rows for which a condition is true.
#ifndef WR_FILTER_H
#define WR_FILTER_H

#include "ops/op.h"

typedef struct {
    const wr_expr *condition;
} wr_filter_spec;

extern const wr_op_class wr_filter_op;

#endif
