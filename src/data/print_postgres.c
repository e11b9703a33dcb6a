#include "data/print_postgres.h"

#include "data/parse.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

wr_postgres_style wr_postgres_style_of(const char *interval_style, const char *extra_float_digits) {
    wr_postgres_style style = {0};
    style.has_iso_intervals = interval_style && wr_is_word(wr_str_of(interval_style), "iso_8601");
    int64_t extra;
    if (extra_float_digits && wr_parse_bigint(wr_str_of(extra_float_digits), &extra) && extra <= 0)
        style.float_digits = (int)WR_MAX(DBL_DIG + extra, 1);
    return style;
}

static char *put(char *out, const char *text) {
    while (*text) *out++ = *text++;
    return out;
}

static char *put_two(char *out, uint64_t number) {
    out[0] = (char)('0' + number / 10);
    out[1] = (char)('0' + number % 10);
    return out + 2;
}

static uint64_t magnitude(int64_t number) {
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

// ---- Doubles

// printf's decimal point is the locale's.
static char *put_rounded(char *out, double value, int digits) {
    char text[WR_PRINT_MAX];
    snprintf(text, sizeof text, "%.*g", digits, value);
    for (const char *at = text; *at; at++) {
        if (wr_is_digit(*at) || strchr("e+-", *at)) {
            *out++ = *at;
        } else if (out[-1] != '.') {
            *out++ = '.';
        }
    }
    return out;
}

static char *put_double(char *out, double value, int digits) {
    if (digits && isfinite(value)) return put_rounded(out, value, digits);
    char *end = wr_print_double(out, value);
    if (end[-2] == '.' && end[-1] == '0') end -= 2;
    if (!(fabs(value) >= 1e15 && fabs(value) < 1e16)) return end;

    // PostgreSQL turns to exponents one power of ten sooner.
    char *first = out + (value < 0);
    if (end - first > 16) { // the point comes after 16 digits, and one more follows it
        first[16] = first[17];
        end--;
    }
    memmove(first + 2, first + 1, (size_t)(end - first - 1));
    first[1] = '.';
    while (*end == '0') end--;
    return put(end + (*end != '.'), "e+15");
}

// ---- Times

static char *put_fraction(char *out, uint64_t micros) {
    if (micros) *out++ = '.';
    for (uint64_t unit = 100000; micros; micros %= unit, unit /= 10)
        *out++ = (char)('0' + micros / unit);
    return out;
}

static char *put_clock(char *out, uint64_t micros) {
    const uint64_t seconds = micros / WR_US_PER_SECOND, hours = seconds / 3600;
    out = hours < 100 ? put_two(out, hours) : wr_print_bigint(out, (int64_t)hours);
    *out++ = ':';
    out = put_two(out, seconds / 60 % 60);
    *out++ = ':';
    return put_fraction(put_two(out, seconds % 60), micros % WR_US_PER_SECOND);
}

// There is no year 0: the one before 1 is 1 BC. The caller says so, after the time.
static char *put_day(char *out, int64_t days) {
    if (WR_LIKELY(days >= WR_DATE_MIN)) return wr_print_date(out, days);
    const wr_civil date = wr_civil_from_days(WR_MAX(days, INT32_MIN / 2));
    return out + snprintf(out, WR_PRINT_MAX, "%04d-%02d-%02d", 1 - date.year, date.month, date.day);
}

static char *put_era(char *out, int64_t days) {
    return days < WR_DATE_MIN ? put(out, " BC") : out;
}

static char *put_timestamp(char *out, int64_t instant) {
    const int64_t days = wr_floor_div(instant, WR_US_PER_DAY);
    out = put(put_day(out, days), " ");
    out = put_clock(out, (uint64_t)wr_floor_mod(instant, WR_US_PER_DAY));
    return put_era(put(out, "+00"), days);
}

// ---- Intervals

static char *put_interval(char *start, wr_interval value) {
    static const char *const units[] = {" year", " mon", " day"};
    const int32_t counts[] = {value.months / 12, value.months % 12, value.days};
    char *out = start;
    bool follows_negative = false;
    for (size_t at = 0; at < WR_COUNT(units); at++) {
        if (!counts[at]) continue;
        if (follows_negative && counts[at] > 0) *out++ = '+';
        out = put(wr_print_bigint(out, counts[at]), units[at]);
        out = put(out, counts[at] == 1 ? " " : "s ");
        follows_negative = counts[at] < 0;
    }
    if (!value.micros && out != start) return out - 1;
    if (value.micros < 0 || follows_negative) *out++ = value.micros < 0 ? '-' : '+';
    return put_clock(out, magnitude(value.micros));
}

static char *put_iso_part(char *out, int64_t count, const char *unit) {
    return count ? put(wr_print_bigint(out, count), unit) : out;
}

static char *put_iso_interval(char *out, wr_interval value) {
    if (!value.months && !value.days && !value.micros) return put(out, "PT0S");
    *out++ = 'P';
    out = put_iso_part(out, value.months / 12, "Y");
    out = put_iso_part(out, value.months % 12, "M");
    out = put_iso_part(out, value.days, "D");
    if (value.micros) *out++ = 'T';
    out = put_iso_part(out, value.micros / WR_US_PER_HOUR, "H");
    out = put_iso_part(out, value.micros / WR_US_PER_MINUTE % 60, "M");
    const int64_t rest = value.micros % WR_US_PER_MINUTE;
    if (!rest) return out;
    if (rest < 0) *out++ = '-';
    out = wr_print_bigint(out, (int64_t)magnitude(rest) / WR_US_PER_SECOND);
    return put(put_fraction(out, magnitude(rest) % WR_US_PER_SECOND), "S");
}

char *wr_print_postgres(char *out, const wr_value *value, const wr_postgres_style *style) {
    switch (value->type.kind) {
    case WR_BOOLEAN: return put(out, value->as.boolean ? "t" : "f");
    case WR_DOUBLE: return put_double(out, value->as.f64, style->float_digits);
    case WR_TIMESTAMP: return put_timestamp(out, value->as.i64);
    case WR_DATE: return put_era(put_day(out, value->as.i64), value->as.i64);
    case WR_INTERVAL:
        return style->has_iso_intervals ? put_iso_interval(out, value->as.interval)
                                        : put_interval(out, value->as.interval);
    default: return wr_print_fixed(out, value);
    }
}
