// Finds wild jumps ahead, and the MAX JUMP that makes them harmless. The input is read once, so
// the engine's own tracker follows it under each of several lengths, and the best is chosen last.
//
// A trial differs from the plain watermark only around a long leap. So it counts only that
// difference, and passes over the batches in which there can be none.
#ifndef WR_CLI_PROFILE_JUMPS_H
#define WR_CLI_PROFILE_JUMPS_H

#include "cli/profile_rows.h"
#include "cli/profile_ruler.h"
#include "runtime/watermark.h"

enum { WR_JUMP_TRIALS = 8 };

typedef struct {
    int64_t max_jump;
    wr_tracker tracker;
    uint64_t *extra; // for each mark: rows beyond the plain count; wraps if there are fewer
    int64_t worst_trail, advance;
    uint64_t leaps; // rows that were not trusted
    uint64_t jumps; // times that the next row came back
    wr_leap first_jump;
} wr_jump_trial;

typedef struct {
    const wr_ruler *ruler;
    wr_pool *pool;
    wr_jump_trial trials[WR_JUMP_TRIALS]; // the longest first
    int64_t last_time;                    // of the row before; INT64_MIN at the start of a file
    uint64_t last_line;
} wr_jump_meter;

// What a batch of rows met with no MAX JUMP.
typedef struct {
    bool starts_file;
    int64_t largest_before, largest_after;
    int64_t longest_leap, worst_trail;
    uint32_t places[WR_BATCH_ROWS_MAX]; // of each row's trail, on the ruler
} wr_plain_pass;

// Borrows the ruler, and takes all its memory from the arena.
WR_MUST_USE bool wr_jump_meter_init(wr_jump_meter *meter, const wr_ruler *ruler, wr_arena *arena);

WR_MUST_USE bool wr_jump_meter_add(wr_jump_meter *meter, const wr_timed_rows *rows,
                                   const wr_plain_pass *plain);

// The trial that shows the stream to have wild jumps, or NULL.
const wr_jump_trial *wr_jump_meter_verdict(const wr_jump_meter *meter, const wr_disorder *plain);

#endif
