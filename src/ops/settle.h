// Adds up changes, and at the end gives the rows that are left, without weights.
#ifndef WR_OPS_SETTLE_H
#define WR_OPS_SETTLE_H

#include "ops/op.h"

typedef struct {
    uint32_t column_count;
} wr_settle_spec;

extern const wr_op_class wr_settle_op;

#endif
