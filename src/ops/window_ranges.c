#include "ops/window_ranges.h"

#include "ops/loop.h"

enum { BOUNDS = 3 };

// The end of the earliest window that starts at a time or after it.
static int64_t first_end_from(const wr_windows *windows, int64_t time) {
    const int64_t unit = wr_windows_unit_of(windows, wr_subtract_clamped(time, 1));
    const int64_t from = windows->kind == WR_WINDOW_CUMULATE
                             ? wr_windows_start(windows, wr_windows_end_after(windows, unit))
                             : unit;
    return wr_windows_end_after(windows, from + windows->range);
}

void wr_windows_within(const wr_windows *windows, const wr_range *times, wr_range *ends) {
    *ends = *times;
    if (wr_cut_has_value(&times->low))
        ends->low.value.i64 = first_end_from(windows, times->low.value.i64);
    if (wr_cut_has_value(&times->high))
        ends->high.value.i64 =
            wr_windows_end_after(windows, wr_windows_unit_of(windows, times->high.value.i64));
}

// Each range reaches to the windows on either side, so that it can hold a longer window further on.
static void map_to_bounds(const wr_windows *windows, const wr_range *times, wr_range *starts,
                          wr_range *ends, wr_range *ticks) {
    *starts = *ends = *ticks = *times;
    if (wr_cut_has_value(&times->high)) {
        const wr_bounds open = wr_windows_first_open(windows, times->high.value.i64);
        starts->high.value.i64 = open.start;
        ends->high.value.i64 = open.end;
        ticks->high.value.i64 = open.time;
    }
    if (!wr_cut_has_value(&times->low)) return;
    const int64_t low = times->low.value.i64;
    const int64_t last_begun = windows->loop
                                   ? wr_loop_last_begun(windows->loop, wr_subtract_clamped(low, 1))
                                   : first_end_from(windows, low) - windows->slide;
    if (windows->loop && last_begun < 0) {
        starts->low = ends->low = ticks->low = (wr_cut){.side = WR_CUT_BELOW_ALL};
        return;
    }
    const wr_bounds earlier = wr_windows_bounds(windows, last_begun);
    starts->low = wr_cut_after(WR_BIGINT, (wr_scalar){.i64 = earlier.start});
    ends->low = wr_cut_after(WR_BIGINT, (wr_scalar){.i64 = earlier.end});
    ticks->low = wr_cut_after(WR_BIGINT, (wr_scalar){.i64 = earlier.time});
}

bool wr_op_punctuate_windows(wr_op *op, wr_worker *worker, wr_batch *patterns,
                             const wr_windows *windows, uint32_t time) {
    if (!op->repeats) return true;
    const wr_term *term = wr_punctuation_term(patterns->punctuation, time);
    if (!term || !term->ranges) return wr_op_repeat_punctuation(op, worker, patterns, NULL, 0);

    const size_t size = patterns->size;
    wr_batch *holder = wr_batch_derive(worker->pool, patterns, patterns->column_count);
    wr_range *ranges = holder ? WR_NEW_RAW(&holder->arena, wr_range, BOUNDS * size) : NULL;
    wr_alias aliases[BOUNDS];
    for (uint32_t i = 0; ranges && i < BOUNDS; i++)
        aliases[i] = (wr_alias){time, op->output.count - BOUNDS + i, ranges + i * size};
    for (uint32_t i = 0; ranges && i < patterns->count; i++) {
        wr_range *slot = &ranges[patterns->rows[i]];
        map_to_bounds(windows, &term->ranges[patterns->rows[i]], slot, slot + size,
                      slot + 2 * size);
    }
    const bool ok = ranges && wr_op_repeat_punctuation(op, worker, holder, aliases, BOUNDS);
    wr_batch_release(holder);
    return ok;
}
