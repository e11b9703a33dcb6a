// Refuses the rows that are late or have no time, ahead of the operator that could not take
// them. It looks only at a row's own stamps, so the verdict does not depend on timing.
#ifndef WR_JUDGE_H
#define WR_JUDGE_H

#include "ops/op.h"
#include "ops/windows.h"

typedef struct {
    uint32_t column;

    // If set, the column is a BOOLEAN that says whether the row breaks a promise, and this says so.
    const char *broken;

    bool watermarked; // if not, only a NULL is refused
    bool keeps_null;

    // If set, a row is late when its earliest window has ended, and a row in a gap is dropped.
    // If NULL, it is late when it is behind the watermark.
    const wr_windows *windows;

    bool needs_bounds; // for a window of any kind, so the time must leave room for them
    bool of_copies;    // the rows are repeated for each of their windows, and count once
} wr_time_test;

typedef struct {
    const wr_time_test *tests; // a row that fails several is refused once
    uint32_t test_count;
} wr_judge_spec;

extern const wr_op_class wr_judge_op;

#endif
