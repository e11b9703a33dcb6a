// Grouped aggregation whose input or output changes, or whose groups close one by one. Over
// changing input, every call is reversible, and there are no windows.
//
// An eager one yields each change to a group as it happens. Progress then only frees the groups
// that can no longer change. Any other yields a group once a watermark, a punctuation or the end
// completes it.
#ifndef WR_LIVE_AGGREGATE_H
#define WR_LIVE_AGGREGATE_H

#include "ops/aggregate.h"

typedef struct {
    wr_aggregate_spec groups; // any windows are fixed or cumulate
    bool eager;
    bool merges; // the changes of batches that are already waiting

    // With no keys and no windows there is always one row. It first comes with the first push, even
    // of no rows, or at the end; or with this, as the operator opens.
    bool starts_at_once;

    const bool *trailing_keys; // with windows: rows still come behind a range of these
} wr_live_aggregate_spec;

extern const wr_op_class wr_live_aggregate_op;

#endif
