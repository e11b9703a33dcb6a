#include "base/calendar.h"

// Years are counted from March, which puts the leap day last and lets the months' lengths
// follow the line 153 days for every 5 months.
enum { DAYS_PER_400_YEARS = 146097, MARCH_OF_YEAR_0 = -719468 };

int64_t wr_days_from_civil(wr_civil date) {
    int64_t year = (int64_t)date.year - (date.month <= 2);
    int64_t month = (date.month + 9) % 12;
    int64_t leap_days = wr_floor_div(year, 4) - wr_floor_div(year, 100) + wr_floor_div(year, 400);
    return MARCH_OF_YEAR_0 + year * 365 + leap_days + (153 * month + 2) / 5 + date.day - 1;
}

wr_civil wr_civil_from_days(int64_t days) {
    int64_t quarters = 4 * (days - MARCH_OF_YEAR_0) + 3;
    int64_t century = wr_floor_div(quarters, DAYS_PER_400_YEARS);
    uint32_t in_century = (uint32_t)(quarters - century * DAYS_PER_400_YEARS) | 3;
    uint32_t day_of_year = in_century % 1461 / 4;
    uint32_t month = (5 * day_of_year + 2) / 153;
    return (wr_civil){.year = (int32_t)(century * 100 + in_century / 1461 + (month >= 10)),
                      .month = (int32_t)((month + 2) % 12 + 1),
                      .day = (int32_t)(day_of_year - (153 * month + 2) / 5 + 1)};
}

int32_t wr_days_in_month(int32_t year, int32_t month) {
    if (month != 2) return 30 + ((month + month / 8) & 1);
    return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}
