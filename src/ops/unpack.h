// Turns windows whose rows were collected by the "$rows" aggregate back into rows, for queries
// that cannot be answered from aggregates alone. The output is the input without its collection,
// then the collected columns, then a BIGINT that numbers the windows and has a watermark, so
// that grouping by it closes each window at once. Other watermarks pass through.
#ifndef WR_UNPACK_H
#define WR_UNPACK_H

#include "ops/op.h"

typedef struct {
    uint32_t collection; // the column
} wr_unpack_spec;

extern const wr_op_class wr_unpack_op;

#endif
