// What the four kinds of histogram share. Values lie on an axis of doubles, on which times and
// intervals are microseconds. docs/summaries.md gives the JSON that they are written as.
#ifndef WR_HISTOGRAM_H
#define WR_HISTOGRAM_H

#include "expr/sketch.h"

static inline double wr_axis_position(wr_kind kind, const void *slot) {
    if (kind == WR_DOUBLE) return *(const double *)slot + 0.0;
    if (kind == WR_INTERVAL) return (double)wr_interval_span(*(const wr_interval *)slot);
    return (double)*(const int64_t *)slot;
}

// The first argument as a BIGINT, DOUBLE, TIMESTAMP or INTERVAL.
const wr_expr *wr_histogram_input(wr_binding *binding);

// What a histogram knows besides its buckets.
typedef struct {
    uint64_t below, above;        // how many values lie outside them; NaN is above
    uint64_t not_least, greatest; // as ordered words, the first inverted; 0 if there are no values
} wr_margins;

static inline void wr_margins_reach(wr_margins *margins, double position) {
    const uint64_t word = wr_double_to_ordered(position);
    margins->not_least = WR_MAX(margins->not_least, ~word);
    margins->greatest = WR_MAX(margins->greatest, word);
}

static inline double wr_margins_least(const wr_margins *margins) {
    return wr_double_from_ordered(~margins->not_least);
}

static inline double wr_margins_greatest(const wr_margins *margins) {
    return wr_double_from_ordered(margins->greatest);
}

void wr_margins_unite(wr_margins *into, const wr_margins *from);

// Both say whether there are any values.
bool wr_margins_put(const wr_margins *margins, wr_buffer *out);
bool wr_margins_get(wr_margins *margins, wr_cursor *in);

// A histogram is written as its start, each bucket, and its end. `inside` is the buckets' total.
void wr_histogram_start(const wr_aggregate *aggregate, const wr_margins *margins, uint64_t inside,
                        wr_buffer *out);
void wr_histogram_add(const wr_aggregate *aggregate, double low, double high, uint64_t count,
                      wr_buffer *out);
void wr_histogram_end(wr_buffer *out);

#endif
