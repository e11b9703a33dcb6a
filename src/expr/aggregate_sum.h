// The states of sum and avg, which their reversible forms fill in order to finish.
#ifndef WR_AGGREGATE_SUM_H
#define WR_AGGREGATE_SUM_H

#include "base/common.h"

// The total is wraps * 2^64 + low, so the usual row costs one addition and one store.
typedef struct {
    int64_t low;
    bool seen;
    int64_t wraps : 56;
} wr_bigint_sum;

// Also of TIMESTAMP.
typedef struct {
    wr_i128 total;
    int64_t count;
} wr_bigint_mean;

typedef struct {
    double total;
    int64_t count;
} wr_double_sum;

// The total is wraps * 2^128 + low.
typedef struct {
    wr_i128 low;
    int64_t wraps, count;
} wr_decimal_sum;

typedef struct {
    wr_i128 micros, days, months;
    int64_t count;
} wr_interval_sum;

#endif
