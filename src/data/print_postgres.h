// Values as PostgreSQL spells them, for its clients: t, 2, 2024-03-01 12:00:00.5+00, 1 mon 2 days.
#ifndef WR_PRINT_POSTGRES_H
#define WR_PRINT_POSTGRES_H

#include "data/print.h"

// A session's settings. Zero gives PostgreSQL's defaults. Its time zone is always UTC.
typedef struct {
    bool has_iso_intervals; // IntervalStyle is iso_8601
    int float_digits; // significant ones, from 1 to 15; or 0 for as many as tell doubles apart
} wr_postgres_style;

// From the text of the two settings, either of which may be NULL.
wr_postgres_style wr_postgres_style_of(const char *interval_style, const char *extra_float_digits);

// Any value that is neither NULL nor held as text. Like wr_print_fixed(), it needs WR_PRINT_MAX.
char *wr_print_postgres(char *out, const wr_value *value, const wr_postgres_style *style);

#endif
