// What passes from reading to measuring: the next rows of one file that have a time.
#ifndef WR_CLI_PROFILE_ROWS_H
#define WR_CLI_PROFILE_ROWS_H

#include "data/vector.h"

typedef struct {
    uint32_t file; // once another has come, it does not come again
    const char *file_name;
    wr_kind kind;
    uint32_t count; // at least 1
    int64_t times[WR_BATCH_ROWS_MAX];
    uint64_t lines[WR_BATCH_ROWS_MAX];

    const wr_vector *keys;             // a TEXT vector for each key column
    uint32_t slots[WR_BATCH_ROWS_MAX]; // each row's place in those
} wr_timed_rows;

#endif
