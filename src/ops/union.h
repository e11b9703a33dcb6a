// UNION ALL of inputs with equal columns. It promises what all of them have.
#ifndef WR_UNION_H
#define WR_UNION_H

#include "ops/op.h"

typedef struct {
    const bool *watermarked; // for each column: whether it has a watermark in every input
} wr_union_spec;

extern const wr_op_class wr_union_op;

#endif
