#include "ops/lookup_order.h"

#include <math.h>
#include <stdlib.h>

// Beyond every value, and safe to negate.
#define BEYOND ((wr_i128)((wr_u128)-1 >> 1))

static wr_i128 ordinal_of(wr_value value) {
    if (value.type.kind == WR_DECIMAL) return value.as.i128;
    if (value.type.kind != WR_DOUBLE) return value.as.i64;
    if (isnan(value.as.f64)) return INT64_MAX;
    return value.as.i64 < 0 ? -(value.as.i64 & INT64_MAX) : value.as.i64;
}

// ---- Arranging

// Both ends are included.
typedef struct {
    wr_i128 low, high;
    uint32_t id;
} range;

static wr_value stored_value(const wr_row_store *rows, uint32_t column, uint32_t id) {
    return wr_row_store_value(rows, wr_row_store_field(rows, column), id);
}

// `inwards` is 1 for the low end and -1 for the high one. A NULL leaves no room for a match.
static wr_i128 end_of(const wr_lookup_limit *limit, int inwards, const wr_row_store *rows,
                      uint32_t id) {
    if (!limit->comparison) return -inwards * BEYOND;
    const wr_value value = stored_value(rows, limit->columns[1], id);
    const bool is_strict =
        limit->comparison == WR_ASOF_BEFORE || limit->comparison == WR_ASOF_AFTER;
    return value.null ? inwards * BEYOND : ordinal_of(value) + (is_strict ? inwards : 0);
}

static range range_of(const wr_lookup_spec *spec, const wr_row_store *rows, uint32_t id) {
    if (spec->asof) return (range){ordinal_of(stored_value(rows, spec->times[1], id)), 0, id};
    return (range){end_of(&spec->limits[0], 1, rows, id), end_of(&spec->limits[1], -1, rows, id),
                   id};
}

static int compare_ids(const void *a, const void *b) {
    const range *x = a, *y = b;
    return (x->id > y->id) - (x->id < y->id);
}

static int compare_lows(const void *a, const void *b) {
    const range *x = a, *y = b;
    return x->low == y->low ? compare_ids(a, b) : x->low < y->low ? -1 : 1;
}

static uint32_t keep_last_of_each_low(range *ranges, uint32_t count) {
    uint32_t last = 0;
    for (uint32_t i = 1; i < count; i++) {
        last += ranges[i].low != ranges[last].low;
        ranges[last] = ranges[i];
    }
    return last + 1;
}

// A row's matches must come out in the table's order, which sorting keeps only if it has just one.
static bool may_stay_sorted(const wr_lookup_spec *spec, const range *sorted, uint32_t count) {
    if (wr_lookup_only_tests(spec->form)) return true;
    bool overlaps = spec->limits[0].columns[0] != spec->limits[1].columns[0];
    wr_i128 reach = -BEYOND;
    for (uint32_t i = 0; i < count; i++) {
        if (sorted[i].low > sorted[i].high) continue;
        overlaps |= sorted[i].low <= reach;
        reach = WR_MAX(reach, sorted[i].high);
    }
    return !overlaps;
}

static void note_ends(wr_lookup_order *order, const range *ranges, wr_candidates stretch) {
    wr_i128 *lows = order->lows.items + stretch.first;
    for (uint32_t i = stretch.count; i-- > 0;)
        lows[i] = i + 1 < stretch.count ? WR_MIN(ranges[i].low, lows[i + 1]) : ranges[i].low;
    if (!order->highs.items) return;
    wr_i128 *highs = order->highs.items + stretch.first;
    for (uint32_t i = 0; i < stretch.count; i++)
        highs[i] = i > 0 ? WR_MAX(ranges[i].high, highs[i - 1]) : ranges[i].high;
}

bool wr_lookup_order_add(wr_lookup_order *order, const wr_lookup_spec *spec,
                         const wr_row_store *rows, uint32_t *list, wr_candidates *stretch) {
    wr_budget *budget = rows->heap->budget;
    const uint32_t count = stretch->count;
    if (!WR_ARRAY_RESERVE(budget, &order->lows, count) ||
        (!spec->asof && !WR_ARRAY_RESERVE(budget, &order->highs, count)))
        return false;
    range *ranges = wr_alloc(budget, count * sizeof *ranges);
    if (!ranges) return false;
    order->lows.count += count;
    order->highs.count += spec->asof ? 0 : count;

    uint32_t *ids = list + stretch->first;
    for (uint32_t i = 0; i < count; i++) ranges[i] = range_of(spec, rows, ids[i]);
    qsort(ranges, count, sizeof *ranges, compare_lows);
    if (spec->asof) {
        stretch->count = keep_last_of_each_low(ranges, count);
    } else if (!may_stay_sorted(spec, ranges, count)) {
        qsort(ranges, count, sizeof *ranges, compare_ids);
    }
    for (uint32_t i = 0; i < stretch->count; i++) ids[i] = ranges[i].id;
    note_ends(order, ranges, *stretch);
    wr_free(budget, ranges, count * sizeof *ranges);
    return true;
}

void wr_lookup_order_destroy(wr_lookup_order *order, wr_budget *budget) {
    WR_ARRAY_FREE(budget, &order->lows);
    WR_ARRAY_FREE(budget, &order->highs);
}

// ---- Narrowing

// The first place in the stretch whose number is at least `least`, or else its end.
static uint32_t bisect(const wr_i128 *numbers, wr_candidates stretch, wr_i128 least) {
    uint32_t at = stretch.first;
    for (uint32_t left = stretch.count; left > 0; left /= 2)
        at += (numbers[at + left / 2] < least) * (left - left / 2);
    return at;
}

static wr_candidates nearest(const wr_lookup_order *order, const wr_lookup_spec *spec,
                             const wr_batch *in, uint32_t row, wr_candidates stretch) {
    const wr_value time = wr_vector_get(&in->columns[spec->times[0]], row);
    if (time.null) return (wr_candidates){0};
    const wr_i128 after_cut = ordinal_of(time) + wr_asof_cuts_after_ties(spec->asof);
    const uint32_t at =
        bisect(order->lows.items, stretch, after_cut) - wr_asof_looks_back(spec->asof);
    return (wr_candidates){at, at - stretch.first < stretch.count};
}

static wr_candidates in_range(const wr_lookup_order *order, const wr_lookup_spec *spec,
                              const wr_batch *in, uint32_t row, wr_candidates stretch) {
    uint32_t first = stretch.first, end = stretch.first + stretch.count;
    for (uint32_t is_high = 0; is_high < 2; is_high++) {
        const wr_lookup_limit *limit = &spec->limits[is_high];
        if (!limit->comparison) continue;
        const wr_value value = wr_vector_get(&in->columns[limit->columns[0]], row);
        if (value.null) return (wr_candidates){0};
        if (is_high) {
            first = bisect(order->highs.items, stretch, ordinal_of(value));
        } else {
            end = bisect(order->lows.items, stretch, ordinal_of(value) + 1);
        }
    }
    return (wr_candidates){first, first < end ? end - first : 0};
}

void wr_lookup_order_narrow(const wr_lookup_order *order, const wr_lookup_spec *spec,
                            const uint32_t *list, const wr_batch *in, wr_candidates *found) {
    for (uint32_t i = 0; i < in->count; i++) {
        if (found[i].count == 0) continue;
        found[i] = spec->asof ? nearest(order, spec, in, in->rows[i], found[i])
                              : in_range(order, spec, in, in->rows[i], found[i]);
        if (found[i].count == 1) found[i].first = list[found[i].first];
    }
}
