// One partition's watermark on one column, moved row by row.
#ifndef WR_WATERMARK_H
#define WR_WATERMARK_H

#include "runtime/network_plan.h"
#include "state/timers.h"

enum { WR_JUMPS_TO_TRUST = 3, WR_ROWS_TO_ADAPT = 1024 };

typedef struct {
    int64_t watermark;
    int64_t largest;        // of the trusted times
    uint32_t jumps;         // untrusted rows in succession
    int64_t least_jump;     // the least of their times
    wr_timers largest_rows; // for SLACK n ROWS: the n + 1 largest times

    // For SLACK ADAPTIVE, which takes the rows in blocks of WR_ROWS_TO_ADAPT.
    int64_t slack;
    bool has_adapted;         // a block is complete
    uint32_t block_rows;      // so far
    wr_timers longest_trails; // of those rows, above 0: at most wr_trails_kept()
} wr_tracker;

static inline bool wr_watermark_adapts(const wr_watermark_spec *spec) {
    return spec->percentile > 0;
}

// Where a punctuation puts a watermark when it leaves no time to come.
static inline int64_t wr_watermark_past_all(wr_kind kind) {
    return kind == WR_TIMESTAMP ? WR_TIMESTAMP_MAX + 1
           : kind == WR_DATE    ? WR_DATE_MAX + 1
                                : WR_STAMP_LATE - 1;
}

// The percentile of a block is the least of this many of its longest trails.
uint32_t wr_trails_kept(const wr_watermark_spec *spec);

wr_tracker wr_tracker_make(wr_budget *budget);
void wr_tracker_destroy(wr_tracker *tracker);

// Moves the watermark past one row.
WR_MUST_USE bool wr_tracker_see(wr_tracker *tracker, const wr_watermark_spec *spec, int64_t time);

// Where a row took its key's watermark. All zeros if it left it alone.
typedef struct {
    int64_t watermark;
    uint32_t until; // the batch's next row to move it, or WR_NONE
} wr_move;

// What a batch met, by slot.
typedef struct {
    int64_t *watermarks; // as the rows before left it
    int64_t *largest;    // likewise; NULL where the watermark plus the slack says as much
    wr_move *moves;      // of a watermark PER key
    bool any_behind;
} wr_trail;

// Moves the watermark past the live rows. False if memory ran out.
WR_MUST_USE bool wr_tracker_advance(wr_tracker *tracker, const wr_watermark_spec *spec,
                                    const wr_batch *batch, uint32_t column, wr_arena *arena,
                                    wr_trail *trail);

#endif
