// estimate_count(histogram, lo, hi). It reads the JSON, so a histogram that was written to a file
// and read again will do. Values are taken to be spread evenly over their bucket.
#include "data/parse.h"
#include "expr/function.h"
#include "expr/histogram.h"
#include "json/json.h"

typedef struct {
    double low, high;
} range;

static bool read_position(wr_str object, const char *name, wr_kind kind, double *out) {
    wr_str text;
    if (!wr_json_member(object, wr_str_of(name), false, &text)) return false;
    if (wr_json_kind_of(text) == WR_JSON_STRING) text = (wr_str){text.data + 1, text.size - 2};
    wr_scalar value = {.i128 = 0};
    const bool ok = kind == WR_DOUBLE      ? wr_parse_double(text, &value.f64)
                    : kind == WR_TIMESTAMP ? wr_parse_timestamp(text, NULL, &value.i64)
                                           : wr_parse_interval(text, &value.interval);
    *out = wr_axis_position(kind, &value);
    return ok;
}

static bool read_count(wr_str object, const char *name, double *out) {
    return read_position(object, name, WR_DOUBLE, out) && *out >= 0;
}

// How many of a bucket's values are in the range. An endless bucket is in only as a whole.
static double part_of(double count, range bucket, range asked) {
    if (asked.low <= bucket.low && bucket.high <= asked.high) return count;
    const double overlap = fmin(bucket.high, asked.high) - fmax(bucket.low, asked.low);
    const double width = bucket.high - bucket.low;
    if (!(overlap > 0) || !isfinite(width)) return 0;
    return isfinite(count * overlap) ? count * overlap / width : overlap / width * count;
}

static bool estimate(wr_str histogram, wr_kind kind, range asked, double *out) {
    wr_str buckets, key, element;
    double below, above, count;
    range all;
    if (!wr_json_member(histogram, WR_STR("buckets"), false, &buckets) ||
        wr_json_kind_of(buckets) != WR_JSON_ARRAY || !read_count(histogram, "below", &below) ||
        !read_count(histogram, "above", &above) ||
        !read_position(histogram, "min", kind, &all.low) ||
        !read_position(histogram, "max", kind, &all.high))
        return false;
    all.high = isnan(all.high) ? INFINITY : nextafter(all.high, INFINITY);

    *out = 0;
    range covered = {INFINITY, -INFINITY};
    for (wr_json_cursor cursor = wr_json_open(buckets); wr_json_next(&cursor, &key, &element);) {
        range bucket;
        if (!read_position(element, "lo", kind, &bucket.low) ||
            !read_position(element, "hi", kind, &bucket.high) ||
            !read_count(element, "count", &count))
            return false;
        covered = (range){fmin(covered.low, bucket.low), fmax(covered.high, bucket.high)};
        *out += part_of(count, bucket, asked);
    }
    *out += part_of(below, (range){all.low, fmin(covered.low, all.high)}, asked) +
            part_of(above, (range){fmax(covered.high, all.low), all.high}, asked);
    return true;
}

static void estimate_count(wr_call *call) {
    const wr_kind kind = call->expr->args[1]->type.kind;
    const size_t width = wr_kind_width(kind);
    WR_EACH_ROW(call, row) {
        range asked = {wr_axis_position(kind, wr_operand_slot(&call->args[1], row, width)),
                       wr_axis_position(kind, wr_operand_slot(&call->args[2], row, width))};
        if (isnan(asked.low)) asked.low = INFINITY; // NaN sorts above every number
        if (isnan(asked.high)) asked.high = INFINITY;
        if (!estimate(wr_text_arg(call, 0, row), kind, asked, &call->out.f64[row]))
            wr_call_fail(call, row, "estimate_count needs a histogram of %s, not %s",
                         kind == WR_DOUBLE      ? "numbers"
                         : kind == WR_TIMESTAMP ? "timestamps"
                                                : "intervals",
                         wr_quote(wr_text_arg(call, 0, row)).text);
    }
}

const wr_function wr_histogram_functions[] = {
    {"estimate_count", "jff:f", .kernel = estimate_count},
    {"estimate_count", "jss:f", .kernel = estimate_count},
    {"estimate_count", "jvv:f", .kernel = estimate_count},
    {0},
};
