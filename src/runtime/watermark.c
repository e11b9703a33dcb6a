#include "runtime/watermark.h"

wr_tracker wr_tracker_make(wr_budget *budget) {
    return (wr_tracker){.watermark = WR_NO_WATERMARK,
                        .largest = WR_NO_WATERMARK,
                        .largest_rows = {.budget = budget},
                        .longest_trails = {.budget = budget}};
}

void wr_tracker_destroy(wr_tracker *tracker) {
    wr_timers_destroy(&tracker->largest_rows);
    wr_timers_destroy(&tracker->longest_trails);
}

// By nearest rank: the least trail that is enough for that share of the rows.
uint32_t wr_trails_kept(const wr_watermark_spec *spec) {
    const uint32_t may_trail_more = (uint32_t)((100 - spec->percentile) * WR_ROWS_TO_ADAPT / 100);
    return WR_MIN(may_trail_more + 1, WR_ROWS_TO_ADAPT);
}

// Keeps the `most` largest of the values that it is given.
static bool keep_largest(wr_timers *kept, uint64_t most, int64_t value) {
    if (kept->heap.count < most) return wr_timers_add(kept, (wr_timer){.time = value});
    if (value > wr_timers_first(kept)->time)
        wr_timers_replace_first(kept, (wr_timer){.time = value});
    return true;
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

static bool adapt(wr_tracker *tracker, uint32_t trails_kept, int64_t time) {
    wr_timers *trails = &tracker->longest_trails;
    if (time < tracker->largest) {
        const int64_t trail = wr_subtract_clamped(tracker->largest, time);
        if (!keep_largest(trails, trails_kept, trail)) return false;
        if (!tracker->has_adapted) tracker->slack = WR_MAX(tracker->slack, trail);
    }
    if (++tracker->block_rows < WR_ROWS_TO_ADAPT) return true;
    tracker->slack = trails->heap.count == trails_kept ? wr_timers_first(trails)->time : 0;
    tracker->has_adapted = true;
    tracker->block_rows = 0;
    trails->heap.count = 0;
    return true;
}

// A row that is not trusted trails by nothing, and may still end a block and so move the watermark.
static bool see_adapting(wr_tracker *tracker, int64_t max_jump, uint32_t trails_kept,
                         int64_t time) {
    if (!adapt(tracker, trails_kept, time)) return false;
    if (trust(tracker, max_jump, &time)) tracker->largest = WR_MAX(tracker->largest, time);
    tracker->watermark =
        WR_MAX(tracker->watermark, wr_subtract_clamped(tracker->largest, tracker->slack));
    return true;
}

static bool see(wr_tracker *tracker, const wr_watermark_spec *spec, int64_t time) {
    if (!trust(tracker, spec->max_jump, &time)) return true;
    tracker->largest = WR_MAX(tracker->largest, time);
    if (spec->ignores_rows) return true;
    int64_t promised = wr_subtract_clamped(time, spec->slack);
    if (spec->by_rows) {
        wr_timers *rows = &tracker->largest_rows;
        if (!keep_largest(rows, (uint64_t)spec->slack + 1, time)) return false;
        promised = rows->heap.count > (uint64_t)spec->slack ? wr_timers_first(rows)->time
                                                            : WR_NO_WATERMARK;
    }
    tracker->watermark = WR_MAX(tracker->watermark, promised);
    return true;
}

bool wr_tracker_see(wr_tracker *tracker, const wr_watermark_spec *spec, int64_t time) {
    return wr_watermark_adapts(spec)
               ? see_adapting(tracker, spec->max_jump, wr_trails_kept(spec), time)
               : see(tracker, spec, time);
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
    const uint32_t trails_kept = wr_watermark_adapts(spec) ? wr_trails_kept(spec) : 0;
    const bool slack_varies = spec->by_rows || trails_kept;
    if (slack_varies) trail->largest = WR_NEW_RAW(arena, int64_t, batch->size);
    if (!trail->watermarks || (slack_varies && !trail->largest)) return false;
    if (!slack_varies && !spec->ignores_rows && spec->max_jump < 0 && spec->slack >= 0 &&
        !time->valid && batch->count == batch->size &&
        tracker->watermark < INT64_MAX - spec->slack) {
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
        if (!(trails_kept ? see_adapting(tracker, spec->max_jump, trails_kept, time->i64[row])
                          : see(tracker, spec, time->i64[row])))
            return false;
    }
    return true;
}
