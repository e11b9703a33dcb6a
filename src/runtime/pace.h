// The options `rate` and `replay`: holds rows back until they are due.
//
// Due times are counted from one start, so waking late never adds up to running slow. A row is
// never due before the one ahead of it in its file.
#ifndef WR_PACE_H
#define WR_PACE_H

#include "base/error.h"
#include "data/batch.h"

struct wr_source;
struct wr_partition;
struct wr_segment;

typedef struct {
    double rate, speed; // rows a second, or times the stream's own; 0 if not set
    uint32_t column;    // whose times a replay goes by

    bool has_started, has_noted_gap;
    int64_t start_us;     // on the steady clock
    uint64_t rows_before; // that earlier runs read
    int64_t first_time;   // that is due then; INT64_MAX until one is known
    int64_t due_us;       // of the next row, or 0 if that may be now
} wr_pace;

wr_pace wr_pace_of(const struct wr_source *source);

static inline bool wr_pace_is_set(const wr_pace *pace) {
    return pace->rate > 0 || pace->speed > 0;
}

// Where a partition starts: at its first row, or at the time that an earlier run had reached.
void wr_pace_see_first_row(struct wr_partition *partition, const wr_batch *batch);
void wr_pace_see_time(struct wr_partition *partition, int64_t time);

// Lowers *end to where the rows that are due end, looking at no more than `most` bytes.
WR_MUST_USE wr_status wr_pace_limit(struct wr_segment *segment, size_t most, uint64_t *end,
                                    wr_error *err);

// Rows have come after a silence, which does not earn them a burst.
void wr_pace_resume(struct wr_source *source, int64_t now_us);

#endif
