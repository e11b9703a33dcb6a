// Times as people, mail and logs write them. Names are English. This says what a text could mean;
// which order of day and month its column has is for the caller to know.
#ifndef WR_PARSE_WRITTEN_TIME_H
#define WR_PARSE_WRITTEN_TIME_H

#include "base/calendar.h"
#include "base/text.h"

typedef enum {
    WR_ORDER_UNKNOWN,
    WR_DAY_FIRST,
    WR_MONTH_FIRST,
    WR_YEAR_FIRST,
    WR_ORDER_COUNT,
} wr_date_order;

typedef struct {
    // The date as each order reads it, with a month of 0 where that gives none. One that needs no
    // order, such as 1 Mar 2024, is under WR_ORDER_UNKNOWN alone; its year is 0 if it has none.
    wr_civil dates[WR_ORDER_COUNT];
    int64_t clock, offset; // microseconds
    bool has_clock, has_offset;
    bool short_year; // of two digits, taken as 1969 to 2068
    char mark;       // between the numbers of a date that needs an order
} wr_written_time;

// False unless all of the text is a time that exists in some order.
WR_MUST_USE bool wr_parse_written_time(wr_str text, wr_written_time *out);

#endif
