#include "data/range.h"

#include <math.h>

static wr_i128 rank_of(wr_kind kind, const wr_scalar *value) {
    switch (kind) {
    case WR_NULL:
    case WR_BOOLEAN: return value->boolean;
    case WR_DECIMAL: return value->i128;
    case WR_INTERVAL: return wr_interval_span(value->interval);
    default: return value->i64;
    }
}

int wr_scalar_compare(wr_kind kind, const wr_scalar *a, const wr_scalar *b) {
    if (wr_kind_is_text(kind)) return wr_str_compare(wr_text_str(&a->text), wr_text_str(&b->text));
    if (kind == WR_DOUBLE) // NaN is above every number
        return isnan(a->f64) || isnan(b->f64) ? !!isnan(a->f64) - !!isnan(b->f64)
                                              : (a->f64 > b->f64) - (a->f64 < b->f64);
    const wr_i128 left = rank_of(kind, a), right = rank_of(kind, b);
    return (left > right) - (left < right);
}

wr_cut wr_cut_after(wr_kind kind, wr_scalar value) {
    if (!wr_kind_is_i64(kind)) return (wr_cut){value, WR_CUT_AFTER};
    if (value.i64 == INT64_MAX) return (wr_cut){.side = WR_CUT_ABOVE_ALL};
    return wr_cut_before((wr_scalar){.i64 = value.i64 + 1});
}

int wr_cut_compare(wr_kind kind, const wr_cut *a, const wr_cut *b) {
    const int order = wr_cut_has_value(a) && wr_cut_has_value(b)
                          ? wr_scalar_compare(kind, &a->value, &b->value)
                          : 0;
    return order ? order : (int)a->side - (int)b->side;
}

bool wr_cut_is_below(wr_kind kind, const wr_cut *cut, const wr_scalar *value) {
    if (!wr_cut_has_value(cut)) return cut->side == WR_CUT_BELOW_ALL;
    const int order = wr_scalar_compare(kind, &cut->value, value);
    return order < 0 || (order == 0 && cut->side == WR_CUT_BEFORE);
}
