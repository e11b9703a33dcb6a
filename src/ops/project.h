// Computes columns. A watermark, the stamps of rows behind it and the ranges of a punctuation pass
// through any expression that never decreases.
#ifndef WR_PROJECT_H
#define WR_PROJECT_H

#include "ops/op.h"

typedef struct {
    const wr_expr *const *exprs; // one for each output column

    // For each output column: the input column with such progress of which it is a monotone
    // function, or WR_NONE.
    const uint32_t *watermark_from;

    // Likewise: one that has the same values, although the expression does not read it.
    const uint32_t *equals;
} wr_project_spec;

extern const wr_op_class wr_project_op;

#endif
