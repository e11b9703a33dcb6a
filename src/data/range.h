// The order of values, and ranges in it.
#ifndef WR_RANGE_H
#define WR_RANGE_H

#include "data/type.h"

// As ORDER BY compares two values of one kind.
int wr_scalar_compare(wr_kind kind, const wr_scalar *a, const wr_scalar *b);

// A place between values. Among int64_t values it is never WR_CUT_AFTER, so that two ranges with
// nothing between them always share a cut.
typedef struct {
    wr_scalar value; // borrows long text
    enum { WR_CUT_BELOW_ALL, WR_CUT_BEFORE, WR_CUT_AFTER, WR_CUT_ABOVE_ALL } side;
} wr_cut;

static inline wr_cut wr_cut_before(wr_scalar value) {
    return (wr_cut){value, WR_CUT_BEFORE};
}

wr_cut wr_cut_after(wr_kind kind, wr_scalar value);

static inline bool wr_cut_has_value(const wr_cut *cut) {
    return cut->side == WR_CUT_BEFORE || cut->side == WR_CUT_AFTER;
}

int wr_cut_compare(wr_kind kind, const wr_cut *a, const wr_cut *b);
bool wr_cut_is_below(wr_kind kind, const wr_cut *cut, const wr_scalar *value);

// The values between two cuts. It never holds NULL.
typedef struct {
    wr_cut low, high;
} wr_range;

// What a watermark promises.
static inline wr_range wr_range_below(int64_t watermark) {
    return (wr_range){{.side = WR_CUT_BELOW_ALL}, wr_cut_before((wr_scalar){.i64 = watermark})};
}

static inline bool wr_range_is_empty(wr_kind kind, const wr_range *range) {
    return wr_cut_compare(kind, &range->low, &range->high) >= 0;
}

static inline bool wr_range_holds(wr_kind kind, const wr_range *range, const wr_scalar *value) {
    return wr_cut_is_below(kind, &range->low, value) && !wr_cut_is_below(kind, &range->high, value);
}

#endif
