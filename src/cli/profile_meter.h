// Measures a stream's disorder in one pass and in bounded memory. It reads nothing and prints
// nothing.
#ifndef WR_CLI_PROFILE_METER_H
#define WR_CLI_PROFILE_METER_H

#include "cli/profile_result.h"
#include "cli/profile_rows.h"

typedef struct {
    wr_schema keys; // all TEXT
    const wr_typed_slack *slacks;
    size_t slack_count;
} wr_meter_options;

typedef struct wr_meter wr_meter;

// The meter and its profile live in the arena, which it borrows, as it does the options' arrays.
WR_MUST_USE wr_meter *wr_meter_create(wr_meter_options options, wr_arena *arena);
void wr_meter_destroy(wr_meter *meter); // accepts NULL

// The first rows settle the scale, and so may show that a slack does not suit the column.
WR_MUST_USE wr_status wr_meter_add(wr_meter *meter, const wr_timed_rows *rows, wr_error *err);

// After at least one row. Leaves it to the reader to fill in the subject, the files, and the rows
// that never came here.
WR_MUST_USE wr_status wr_meter_finish(wr_meter *meter, wr_profile *out, wr_error *err);

#endif
