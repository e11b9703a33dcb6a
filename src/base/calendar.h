// The proleptic Gregorian calendar. A timestamp counts microseconds, and a date days, from
// 1970-01-01 UTC; both cover the years 1 to 9999.
#ifndef WR_CALENDAR_H
#define WR_CALENDAR_H

#include "base/common.h"

#define WR_US_PER_SECOND INT64_C(1000000)
#define WR_US_PER_MINUTE (60 * WR_US_PER_SECOND)
#define WR_US_PER_HOUR (60 * WR_US_PER_MINUTE)
#define WR_US_PER_DAY (24 * WR_US_PER_HOUR)

#define WR_DATE_MIN INT64_C(-719162)
#define WR_DATE_MAX INT64_C(2932896)
#define WR_TIMESTAMP_MIN (WR_DATE_MIN * WR_US_PER_DAY)
#define WR_TIMESTAMP_MAX ((WR_DATE_MAX + 1) * WR_US_PER_DAY - 1)

typedef struct {
    int32_t year, month, day; // month and day count from 1
} wr_civil;

// As in PostgreSQL, months and days are kept apart because their lengths vary.
typedef struct {
    int64_t micros;
    int32_t days, months;
} wr_interval;

// These two hold for some millions of years on either side, so a window may end past 9999.
int64_t wr_days_from_civil(wr_civil date);
wr_civil wr_civil_from_days(int64_t days);

int32_t wr_days_in_month(int32_t year, int32_t month);

// The length by which intervals compare: a month counts as 30 days, and a day as 24 hours.
static inline wr_i128 wr_interval_span(wr_interval interval) {
    return ((wr_i128)interval.months * 30 + interval.days) * WR_US_PER_DAY + interval.micros;
}

#endif
