// Aggregates the rows [k * slide, k * slide + size) of each key, in the order in which they are
// pushed, and emits each window as it fills. The window columns are BIGINT, with no watermark.
#ifndef WR_ROW_WINDOWS_H
#define WR_ROW_WINDOWS_H

#include "ops/grouping.h"
#include "ops/op.h"

typedef struct {
    wr_grouping grouping;
    int64_t size, slide; // below 2^61
    bool in_order;      // windows of different keys come out as they fill too, which takes one lane
    int64_t timeout_us; // after its first row, a window is emitted short; 0 for never
} wr_row_windows_spec;

extern const wr_op_class wr_row_windows_op;

#endif
