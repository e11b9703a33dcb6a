// The disorder within each key. Memory is bounded: keys past a limit are not measured, and the
// more keys there are, the fewer times each keeps for counting depths.
#ifndef WR_CLI_PROFILE_KEYS_H
#define WR_CLI_PROFILE_KEYS_H

#include "cli/profile_result.h"
#include "cli/profile_rows.h"
#include "cli/profile_ruler.h"
#include "state/table.h"

typedef struct {
    wr_pool *pool;
    wr_key_layout layout;
    wr_heap *heap;
    wr_table sequences; // ids have no gaps
    size_t keep;        // times, for each key
    uint64_t rows_past;

    // The caller sets these before the first rows.
    const wr_ruler *ruler;
    uint64_t *counts; // of trails, for each of its marks
} wr_key_meter;

// Borrows the columns, which are TEXT. The meter must not move, and is destroyed even on failure.
WR_MUST_USE bool wr_key_meter_init(wr_key_meter *meter, wr_schema columns, wr_pool *pool);
void wr_key_meter_destroy(wr_key_meter *meter); // also takes one that is all zeros

WR_MUST_USE bool wr_key_meter_add(wr_key_meter *meter, const wr_timed_rows *rows);
WR_MUST_USE bool wr_key_meter_finish(wr_key_meter *meter, wr_arena *arena, wr_keys_disorder *out);

#endif
