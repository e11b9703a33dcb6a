// What the date and time functions share. Private to this folder.
#ifndef WR_EXPR_TIME_H
#define WR_EXPR_TIME_H

#include "base/zone.h"
#include "expr/call.h"

// These fail the row if the result is out of range.

static inline void wr_return_timestamp(wr_call *call, uint32_t row, wr_i128 micros) {
    call->out.i64[row] = (int64_t)micros;
    if (micros < WR_TIMESTAMP_MIN || micros > WR_TIMESTAMP_MAX) wr_call_out_of_range(call, row);
}

static inline void wr_return_date(wr_call *call, uint32_t row, wr_i128 days) {
    call->out.i64[row] = (int64_t)days;
    if (days < WR_DATE_MIN || days > WR_DATE_MAX) wr_call_out_of_range(call, row);
}

void wr_return_interval(wr_call *call, uint32_t row, wr_i128 months, wr_i128 days, wr_i128 micros);

static inline wr_civil wr_civil_of(int64_t timestamp) {
    return wr_civil_from_days(wr_floor_div(timestamp, WR_US_PER_DAY));
}

// Months count from January 1970.
static inline int64_t wr_month_of(wr_civil date) {
    return ((int64_t)date.year - 1970) * 12 + date.month - 1;
}

// Keeps the time and the day of the month, or takes the month's last day if it has too few.
// `months` is less than 2^33 in size.
wr_i128 wr_add_months(int64_t timestamp, int64_t months);

// From 1 for Monday to 7 for Sunday.
static inline int64_t wr_iso_weekday(int64_t days) {
    return wr_floor_mod(days + 3, 7) + 1;
}

static inline int64_t wr_day_of_year(int64_t days) {
    return days - wr_days_from_civil((wr_civil){wr_civil_from_days(days).year, 1, 1}) + 1;
}

// An ISO week belongs to the year of its Thursday.
static inline int64_t wr_iso_thursday(int64_t days) {
    return days + 4 - wr_iso_weekday(days);
}

static inline int64_t wr_iso_week(int64_t days) {
    return (wr_day_of_year(wr_iso_thursday(days)) + 6) / 7;
}

// The units of date_trunc, then the other fields of extract.
typedef enum {
    WR_MICROSECOND,
    WR_MILLISECOND,
    WR_SECOND,
    WR_MINUTE,
    WR_HOUR,
    WR_DAY,
    WR_WEEK,
    WR_MONTH,
    WR_QUARTER,
    WR_YEAR,
    WR_DECADE,
    WR_CENTURY,
    WR_MILLENNIUM,
    WR_EPOCH,
    WR_WEEKDAY,
    WR_ISO_WEEKDAY,
    WR_DAY_OF_YEAR,
    WR_ISO_YEAR,
    WR_NO_PART,
} wr_time_part;

wr_time_part wr_time_part_named(wr_str name);
const char *wr_time_part_name(wr_time_part part); // checkpoints know a unit by this

// Reads a constant that names one of the parts up to `last`; false after setting the error.
WR_MUST_USE bool wr_time_part_of(wr_expr_builder *builder, const wr_expr *name, wr_time_part last,
                                 wr_time_part *out);

// A zone is always a call's last argument. A constant one is loaded by wr_prepare_zone(), and
// any other when a thread first meets it. wr_zone_arg() is false after failing the row.
WR_MUST_USE bool wr_prepare_zone(wr_expr_builder *builder, wr_expr *call);
WR_MUST_USE bool wr_zone_arg(wr_call *call, uint32_t row, const wr_zone **out);
void wr_zone_cache_destroy(struct wr_zone_cache *cache); // accepts NULL

#endif
