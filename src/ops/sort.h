// Puts rows in the order of a key. If the order starts with a column that has a watermark, rows
// come out as it passes them, and that watermark is passed on; otherwise they wait for the end.
#ifndef WR_SORT_H
#define WR_SORT_H

#include "ops/op.h"

typedef struct {
    uint32_t key;   // from wr_expr_sort_key: the last input column, and not part of the output
    uint32_t time;  // the column that the key starts with, ascending; or WR_NONE
    uint64_t limit; // only this many of the first rows are wanted; UINT64_MAX for all

    // With `time`: further columns whose watermarks are passed on, held back by the waiting rows.
    const uint32_t *other_times;
    uint32_t other_time_count;
} wr_sort_spec;

extern const wr_op_class wr_sort_op;

#endif
