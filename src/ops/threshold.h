// Joins rows to thresholds that change, by a comparison, and yields only the rows. A key's rows are
// kept in order of the compared value, so a threshold that moves visits just those that it passes.
//
// Input 0 has the rows, and is also the output's schema. A row counts once for each threshold of
// its key that it passes. If either value fails, the row is refused whenever such a pair forms.
#ifndef WR_THRESHOLD_H
#define WR_THRESHOLD_H

#include "ops/op.h"

typedef struct {
    wr_schema inputs[2];
    const wr_expr *values[2]; // each over its own input; of one kind, which is not WR_BYTES
    bool below;               // a row passes if it is less than the threshold, and not greater
    bool or_equal;

    // As in a join.
    uint32_t key_count;
    const bool *null_safe;

    bool pads;        // a key with no row in input 1 has the threshold of a row of NULLs
    bool rows_change; // input 0 may have weights
} wr_threshold_spec;

extern const wr_op_class wr_threshold_op;

#endif
