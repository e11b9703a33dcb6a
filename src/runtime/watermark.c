#include "runtime/watermark.h"

wr_tracker wr_tracker_make(wr_budget *budget) {
    return (wr_tracker){.watermark = WR_NO_WATERMARK,
                        .largest = WR_NO_WATERMARK,
                        .largest_rows = {.budget = budget}};
}

void wr_tracker_destroy(wr_tracker *tracker) {
    wr_timers_destroy(&tracker->largest_rows);
}

// Says whether a time becomes trusted with this row, and which.
static bool trust(wr_tracker *tracker, int64_t max_jump, int64_t *time) {
    if (max_jump < 0) return true;
    if (tracker->largest != WR_NO_WATERMARK &&
        *time <= wr_add_clamped(tracker->largest, max_jump)) {
        tracker->jumps = 0;
        return true;
    }
    tracker->least_jump = tracker->jumps ? WR_MIN(tracker->least_jump, *time) : *time;
    if (++tracker->jumps < WR_JUMPS_TO_TRUST) return false;
    tracker->jumps = 0;
    *time = tracker->least_jump;
    return true;
}

static bool see(wr_tracker *tracker, const wr_watermark_spec *spec, int64_t time) {
    if (!trust(tracker, spec->max_jump, &time)) return true;
    tracker->largest = WR_MAX(tracker->largest, time);
    int64_t promised = wr_subtract_clamped(time, spec->slack);
    if (spec->by_rows) {
        wr_timers *rows = &tracker->largest_rows;
        if (rows->heap.count <= (uint64_t)spec->slack) {
            if (!wr_timers_add(rows, (wr_timer){.time = time})) return false;
        } else if (time > wr_timers_first(rows)->time) {
            wr_timers_replace_first(rows, (wr_timer){.time = time});
        }
        promised = rows->heap.count > (uint64_t)spec->slack ? wr_timers_first(rows)->time
                                                            : WR_NO_WATERMARK;
    }
    tracker->watermark = WR_MAX(tracker->watermark, promised);
    return true;
}

// The usual case. Chunks pass through here one after another, so it is kept to a running maximum.
static void advance_by_slack(wr_tracker *tracker, int64_t slack, const int64_t *times,
                             uint32_t count, wr_trail *trail) {
    int64_t *restrict before = trail->watermarks;
    int64_t ahead = wr_add_clamped(tracker->watermark, slack); // so that no row can overflow
    bool any_behind = false;
    for (uint32_t row = 0; row < count; row++) {
        before[row] = ahead - slack;
        any_behind |= times[row] < ahead - slack;
        ahead = WR_MAX(ahead, times[row]);
    }
    if (ahead - slack > tracker->watermark) tracker->largest = ahead;
    // Only a watermark that something else has raised is further on than its own rows took it.
    for (uint32_t row = 0; tracker->largest < ahead && row < count; row++)
        tracker->largest = WR_MAX(tracker->largest, times[row]);
    tracker->watermark = ahead - slack;
    trail->any_behind = any_behind;
}

bool wr_tracker_advance(wr_tracker *tracker, const wr_watermark_spec *spec, const wr_batch *batch,
                        uint32_t column, wr_arena *arena, wr_trail *trail) {
    const wr_vector *time = &batch->columns[column];
    *trail = (wr_trail){.watermarks = WR_NEW_RAW(arena, int64_t, batch->size)};
    if (spec->by_rows) trail->largest = WR_NEW_RAW(arena, int64_t, batch->size);
    if (!trail->watermarks || (spec->by_rows && !trail->largest)) return false;
    if (!spec->by_rows && spec->max_jump < 0 && spec->slack >= 0 && !time->valid &&
        batch->count == batch->size && tracker->watermark < INT64_MAX - spec->slack) {
        advance_by_slack(tracker, spec->slack, time->i64, batch->size, trail);
        return true;
    }
    for (uint32_t row = 0, live = 0; row < batch->size; row++) {
        trail->watermarks[row] = tracker->watermark;
        if (trail->largest) trail->largest[row] = tracker->largest;
        if (live == batch->count || batch->rows[live] != row) continue;
        live++;
        if (!wr_vector_has(time, row)) continue;
        trail->any_behind |= time->i64[row] < tracker->watermark;
        if (!see(tracker, spec, time->i64[row])) return false;
    }
    return true;
}
