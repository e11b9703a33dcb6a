// Patterns for writing and reading times, in strftime's language or in to_char's. Both compile to
// the same list of items. Names are English, whatever the locale.
#ifndef WR_TIME_PATTERN_H
#define WR_TIME_PATTERN_H

#include "base/buffer.h"
#include "base/error.h"

typedef enum {
    WR_TIME_LITERAL,
    WR_TIME_YEAR,
    WR_TIME_SHORT_YEAR, // its last two digits
    WR_TIME_MONTH,
    WR_TIME_MONTH_NAME,
    WR_TIME_DAY,
    WR_TIME_DAY_OF_YEAR,
    WR_TIME_WEEKDAY_NAME,
    WR_TIME_HOUR,
    WR_TIME_HOUR_OF_12,
    WR_TIME_MERIDIEM,
    WR_TIME_MINUTE,
    WR_TIME_SECOND,
    WR_TIME_FRACTION,
    WR_TIME_EPOCH,
    WR_TIME_OFFSET,
    WR_TIME_OFFSET_HOURS,
    WR_TIME_OFFSET_MINUTES,
    WR_TIME_ZONE,

    // These can only be written.
    WR_TIME_ISO_YEAR,
    WR_TIME_ISO_WEEK,
    WR_TIME_ISO_WEEKDAY,
    WR_TIME_WEEKDAY_FROM_0, // Sunday first, in both
    WR_TIME_WEEKDAY_FROM_1,
    WR_TIME_WEEK_FROM_SUNDAY,
    WR_TIME_WEEK_FROM_MONDAY,
    WR_TIME_WEEK_OF_YEAR, // from its first day, in both
    WR_TIME_WEEK_OF_MONTH,
    WR_TIME_QUARTER,
    WR_TIME_CENTURY,
    WR_TIME_SECOND_OF_DAY,
} wr_time_field;

typedef struct {
    wr_time_field field;
    uint8_t width;       // digits; for a name, 3 to abbreviate it
    char padding;        // '0', ' ' or 0 for none
    uint8_t letter_case; // a wr_letter_case
    bool ordinal;        // followed by st, nd, rd or th
    wr_str text;         // of a literal; points into the pattern
} wr_time_item;

typedef enum { WR_LIKE_STRFTIME, WR_LIKE_TO_CHAR } wr_time_language;

enum { WR_TIME_ITEMS_MAX = 96 };

typedef struct {
    wr_time_language language;
    uint32_t count;
    wr_time_item items[WR_TIME_ITEMS_MAX];
} wr_time_pattern;

extern const char *const wr_month_names[12], *const wr_weekday_names[7]; // from Monday

// Borrows `text`.
WR_MUST_USE wr_status wr_time_pattern_compile(wr_str text, wr_time_language language,
                                              bool for_reading, wr_time_pattern *out,
                                              wr_error *err);

// Writes what clocks show that are `offset_us`, a whole number of minutes, ahead of UTC.
void wr_time_pattern_write(const wr_time_pattern *pattern, int64_t timestamp, int64_t offset_us,
                           wr_buffer *out);

// False unless all of the text is a time that exists. It may lie a day outside the years 1 to 9999.
WR_MUST_USE bool wr_time_pattern_read(const wr_time_pattern *pattern, wr_str text, int64_t *out);

// The same, with the year to take if the pattern has none.
WR_MUST_USE bool wr_time_pattern_read_in(const wr_time_pattern *pattern, wr_str text, int32_t year,
                                         int64_t *out);

#endif
