// The CQL windows in which newer rows push out older ones: the latest rows of each partition, and
// the latest snapshot. The input starts with the partition's keys, and is in order of time. The
// output has the same columns. A row that is pushed out at its own instant is given and taken back.
#ifndef WR_OPS_HOLD_LATEST_H
#define WR_OPS_HOLD_LATEST_H

#include "ops/op.h"

typedef struct {
    uint32_t key_count;
    uint32_t time;  // the column
    uint64_t limit; // of a partition's rows; with 0, it holds all those of the latest time
} wr_hold_latest_spec;

extern const wr_op_class wr_hold_latest_op;

#endif
