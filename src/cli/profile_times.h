// Takes the times out of the query's batches. Where inference could not say how they are spelled,
// as inside JSON, the first values do, and they are then read as the declaration that the profile
// gives would read them.
#ifndef WR_CLI_PROFILE_TIMES_H
#define WR_CLI_PROFILE_TIMES_H

#include "cli/profile_columns.h"
#include "cli/profile_result.h"
#include "cli/profile_rows.h"
#include "data/batch.h"

typedef enum {
    WR_TIMES_UNSETTLED,
    WR_TIMES_AS_READ,
    WR_TIMES_COUNTS,       // small whole numbers among text, which the reader took for seconds
    WR_TIMES_PATH_ISO,     // at a path into JSON: ISO 8601
    WR_TIMES_PATH_WHOLE,   // ... whole numbers
    WR_TIMES_PATH_SECONDS, // ... seconds since 1970, with a fraction
} wr_time_source;

// Start from {columns, has_time_format}.
typedef struct {
    const wr_profile_columns *columns;
    bool has_time_format;
    wr_time_source source;
    uint64_t no_time, unreadable; // rows
    const char *unreadable_file;  // of the first such row
    uint64_t unreadable_line;
} wr_time_reader;

// Leaves out->count 0 if no row has a time. Fails if the first values are evidently no times.
WR_MUST_USE wr_status wr_time_reader_take(wr_time_reader *reader, const wr_batch *batch,
                                          wr_timed_rows *out, wr_error *err);

// Says that the column holds no times, and which others may.
wr_status wr_time_reader_refuse(const wr_time_reader *reader, wr_error *err);

// Fills in all but the path. False if memory ran out.
WR_MUST_USE bool wr_time_reader_subject(const wr_time_reader *reader, wr_arena *arena,
                                        wr_profile_subject *out);

#endif
