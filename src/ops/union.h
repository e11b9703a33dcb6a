// UNION ALL of inputs with equal columns. It promises what all of them have.
#ifndef WR_UNION_H
#define WR_UNION_H

#include "ops/op.h"

typedef struct wr_union_spec {
    const bool *watermarked; // for each column: whether it has a watermark in every input

    // For wr_meeting_union_op, and each column of each input in turn: whether the punctuations that
    // name it can be used, and whether its watermark counts as one.
    const bool *promised, *promises_watermark;
    const bool *takes_keyed_time; // for each input: whether its watermarks PER key can be used
} wr_union_spec;

extern const wr_op_class wr_union_op;

// It also promises the punctuations that all have, for which it needs state and one lane.
extern const wr_op_class wr_meeting_union_op;

#endif
