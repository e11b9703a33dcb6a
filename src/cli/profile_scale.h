// Lengths along a time column: what a tick is, which lengths are round, and how they are spelled.
#ifndef WR_CLI_PROFILE_SCALE_H
#define WR_CLI_PROFILE_SCALE_H

#include "base/error.h"
#include "data/print.h"

typedef struct {
    wr_kind kind;    // TIMESTAMP, DATE or BIGINT
    int64_t tick_ns; // 0 for a BIGINT that is not evidently an epoch time
} wr_scale;

#define WR_PLAIN_SCALE ((wr_scale){WR_BIGINT, 0})

// A BIGINT is an epoch time in the unit that puts most of its first values between 2001 and 2286.
wr_scale wr_scale_of(wr_kind kind, const int64_t *times, uint32_t count);

// "microsecond" or the like; NULL for plain numbers.
const char *wr_scale_tick_name(wr_scale scale);

// 0 if no tick has that name.
int64_t wr_scale_tick_named(wr_str name);

// The least length above `ticks` that has at most two significant digits in its natural unit, as
// 1.5 hours has. INT64_MAX past the longest slack that the language takes.
int64_t wr_scale_next_round(wr_scale scale, int64_t ticks);

// How readily a person would pick this length: 2 for 500 ms, 1 for 700 ms, 0 for 720 ms.
int wr_scale_roundness(wr_scale scale, int64_t ticks);

// Returned by value, so that `.text` can be an argument of printf.
typedef struct {
    char text[WR_PRINT_MAX + 1];
} wr_label;

wr_label wr_scale_sql(wr_scale scale, int64_t ticks);   // exactly, as SLACK takes it
wr_label wr_scale_brief(wr_scale scale, int64_t ticks); // to three digits: "6.69d"
wr_label wr_scale_time(wr_scale scale, int64_t time);   // a value of the column

// A slack as it was typed, before the column's scale is known.
typedef struct {
    const char *text;
    enum { WR_SLACK_NUMBER, WR_SLACK_MICROS, WR_SLACK_ROWS } unit;
    int64_t amount;
} wr_typed_slack;

WR_MUST_USE wr_status wr_typed_slack_parse(const char *text, wr_typed_slack *out, wr_error *err);

// For a slack that is not in rows.
WR_MUST_USE wr_status wr_typed_slack_ticks(wr_typed_slack slack, wr_scale scale, int64_t *out,
                                           wr_error *err);

#endif
