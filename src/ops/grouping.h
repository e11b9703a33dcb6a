// What the aggregating operators share. Their input starts with the keys. Their output is the
// keys, then one result for each call, then for a window: window_start, window_end, window_time.
#ifndef WR_GROUPING_H
#define WR_GROUPING_H

#include "expr/aggregate.h"

typedef struct {
    const wr_aggregate *aggregate;
    const uint32_t *inputs; // the column that holds each of the aggregate's inputs
    uint32_t filter;        // a BOOLEAN column, or WR_NONE
} wr_call;

typedef struct {
    uint32_t key_count;
    const wr_call *calls;
    uint32_t call_count;
} wr_grouping;

#endif
