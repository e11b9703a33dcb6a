// How the text of a cell becomes a DATE or a TIMESTAMP.
#ifndef WR_TIME_SPELLING_H
#define WR_TIME_SPELLING_H

#include "data/parse_written_time.h"
#include "data/type.h"
#include "expr/time_pattern.h"
#include "format/format.h"
#include "format/number_spelling.h"

static inline bool wr_kind_is_time(wr_kind kind) {
    return kind == WR_DATE || kind == WR_TIMESTAMP;
}

// What the options say of all the times of an input.
typedef struct {
    const wr_zone *zone;
    wr_civil year_start;
    const wr_time_pattern *pattern; // or NULL, and then perhaps ...
    int64_t epoch_unit_ns;          // ... what numbers count, or ...
    bool serial_days;               // ... that they are a spreadsheet's days

    // Of the pattern.
    bool has_year, has_clock, has_offset;
    bool has_odd_clock;   // its last colon is not that of %M:%S
    bool contradicts_iso; // it has the year, then the day, then the month
    wr_date_order order;
} wr_time_rules;

// Refuses a time_format that would read times wrongly, as one with %M for %m would.
WR_MUST_USE wr_status wr_time_format_check(const wr_time_pattern *pattern, wr_error *err);

WR_MUST_USE wr_status wr_time_rules_init(wr_time_rules *rules, const wr_format_options *options,
                                         wr_arena *arena, wr_error *err);

// What is settled for one column.
typedef struct {
    int64_t epoch_unit_ns; // what a number counts, or 0 if its times are not such numbers
    bool unit_is_open;     // no value has shown that yet
    bool serial_days;      // its numbers are a spreadsheet's
    bool by_pattern;       // it has nothing but what the pattern reads
    bool is_written;       // most of its times are text, and not ISO 8601
    wr_date_order order;
} wr_time_spelling;

// Whether the kernels for ISO 8601 and for epochs are of no use.
static inline bool wr_time_is_unusual(const wr_time_spelling *spelling) {
    return spelling->by_pattern || spelling->is_written || spelling->serial_days;
}

// The unit is 10 to this power microseconds.
static inline int wr_epoch_exponent(int64_t unit_ns) {
    return 3 * ((unit_ns > 1) + (unit_ns > 1000) + (unit_ns > 1000000) - 1);
}

typedef enum {
    WR_TIME_READ,
    WR_TIME_UNREADABLE,
    WR_TIME_TWO_WAYS,    // and the column's order is unknown
    WR_TIME_NEW_ORDER,   // it has one, and the column none
    WR_TIME_OTHER_ORDER, // than the column's
    WR_TIME_NO_YEAR,
    WR_TIME_NOT_MIDNIGHT, // for a DATE
} wr_time_verdict;

// The whole rule. `kind` is WR_DATE or WR_TIMESTAMP.
wr_time_verdict wr_time_read(const wr_time_rules *rules, const wr_time_spelling *spelling,
                             wr_kind kind, wr_str text, int64_t *out);

// Whether there is a pattern and the text matches it.
bool wr_time_matches_pattern(const wr_time_rules *rules, wr_str text);

// Whether the text counts the unit that time_format names, to a time from 2000 to 2099.
bool wr_time_is_likely_epoch(const wr_time_rules *rules, wr_str text);

// Whether a number starts with a date, as 20240301 and 2024030112 do.
bool wr_number_starts_with_date(wr_str text);

// Whether it is the likes of 2024030112, which is also a second in 2034.
bool wr_number_is_date_and_hour(wr_str text);

// The only order that reads the date, if it needs one and no other does.
wr_date_order wr_time_shown_order(const wr_written_time *time);

wr_time_verdict wr_time_choose_date(const wr_written_time *time, wr_date_order order,
                                    wr_civil *out);

// The text with a point for a decimal comma, if it is a number with one.
wr_str wr_time_as_number(wr_str text, wr_plain_number *room);

// Whether spreadsheets would write a day from 1990 to 2049 as this number.
static inline bool wr_is_likely_serial(double number) {
    return number >= 32874 && number < 54789;
}

#endif
