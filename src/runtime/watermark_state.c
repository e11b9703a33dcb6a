#include "runtime/watermark_state.h"

#include "runtime/source_saved.h"

static void put_adaptation(wr_buffer *out, const wr_tracker *tracker) {
    wr_put_uint(out, (uint64_t)tracker->slack);
    wr_put_bool(out, tracker->has_adapted);
    wr_put_uint(out, tracker->block_rows);
    for (size_t i = 0; i < tracker->longest_trails.heap.count; i++)
        wr_put_uint(out, (uint64_t)tracker->longest_trails.heap.items[i].time);
}

void wr_tracker_put(wr_buffer *out, const wr_watermark_spec *spec, const wr_tracker *tracker) {
    wr_put_int(out, tracker->watermark);
    wr_put_int(out, tracker->largest);
    wr_put_uint(out, tracker->jumps);
    wr_put_int(out, tracker->jumps ? tracker->least_jump : 0);
    if (wr_watermark_adapts(spec)) put_adaptation(out, tracker);
    for (size_t i = 0; i < tracker->largest_rows.heap.count; i++)
        wr_put_int(out, tracker->largest_rows.heap.items[i].time);
}

static bool get_adaptation(wr_cursor *in, const wr_watermark_spec *spec, wr_tracker *tracker) {
    tracker->slack = (int64_t)wr_get_at_most(in, INT64_MAX);
    tracker->has_adapted = wr_get_bool(in);
    tracker->block_rows = (uint32_t)wr_get_at_most(in, WR_ROWS_TO_ADAPT - 1);
    wr_timers *trails = &tracker->longest_trails;
    const uint32_t most = WR_MIN(wr_trails_kept(spec), tracker->block_rows);
    trails->heap.count = 0;
    while (wr_cursor_left(in) && wr_cursor_check(in, trails->heap.count < most)) {
        if (!wr_timers_add(trails, (wr_timer){.time = (int64_t)wr_get_at_most(in, INT64_MAX)}))
            return false;
    }
    return true;
}

// The script may now give the watermark other clauses.
bool wr_tracker_get(wr_cursor *in, const wr_watermark_spec *spec, wr_kind kind,
                    wr_tracker *tracker) {
    const int64_t watermark = wr_get_saved_time(in, kind);
    tracker->watermark = WR_MAX(tracker->watermark, watermark);
    tracker->largest = wr_get_saved_time(in, kind);
    tracker->jumps = (uint32_t)wr_get_at_most(in, WR_JUMPS_TO_TRUST - 1);
    tracker->least_jump = wr_get_saved_time(in, kind);
    if (wr_watermark_adapts(spec)) return get_adaptation(in, spec, tracker);
    wr_timers *rows = &tracker->largest_rows;
    rows->heap.count = 0;
    while (wr_cursor_left(in)) {
        const wr_timer row = {.time = wr_get_saved_time(in, kind)};
        if (!spec->by_rows) continue;
        if (!wr_timers_add(rows, row)) return false;
        if (rows->heap.count - 1 > (uint64_t)spec->slack) (void)wr_timers_take(rows);
    }
    return true;
}
