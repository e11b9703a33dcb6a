#include "ops/windows.h"

#include "base/calendar.h"
#include "ops/loop.h"

// Calendar arithmetic is asked only about times near the years 1 to 9999.
enum { CALENDAR_DAYS_MAX = 100 * 1000 * 1000, CALENDAR_MONTHS_MAX = CALENDAR_DAYS_MAX / 31 };

static int64_t clamp(int64_t value, int64_t bound) {
    return WR_MAX(-bound, WR_MIN(value, bound));
}

int64_t wr_windows_time_of(const wr_windows *windows, int64_t unit) {
    if (windows->loop) return wr_loop_bounds(windows->loop, unit).end + 1;
    if (windows->unit == WR_UNIT_TICK) return unit;
    int64_t day = clamp(unit, CALENDAR_DAYS_MAX);
    if (windows->unit == WR_UNIT_MONTH) {
        int64_t month = clamp(unit, CALENDAR_MONTHS_MAX);
        day = wr_days_from_civil((wr_civil){(int32_t)(1970 + wr_floor_div(month, 12)),
                                            (int32_t)wr_floor_mod(month, 12) + 1, 1});
    }
    int64_t wall = wr_add_clamped(day * windows->ticks_per_day, windows->day_starts_at);
    return windows->zone ? wr_zone_from_wall(windows->zone, wall) : wall;
}

int64_t wr_windows_unit_of(const wr_windows *windows, int64_t time) {
    if (windows->loop) return wr_loop_first_reaching(windows->loop, time) - 1;
    if (windows->unit == WR_UNIT_TICK) return clamp(time, WR_WINDOW_TIME_MAX);
    time = clamp(time, CALENDAR_DAYS_MAX / 4 * windows->ticks_per_day);
    int64_t wall = windows->zone ? wr_zone_to_wall(windows->zone, time) : time;
    int64_t unit = wr_floor_div(wall - windows->day_starts_at, windows->ticks_per_day);
    if (windows->unit == WR_UNIT_MONTH) {
        wr_civil date = wr_civil_from_days(unit);
        unit = (date.year - INT64_C(1970)) * 12 + date.month - 1;
    }
    // Clocks that jump across the start of a day put an instant on the other side of it.
    if (windows->zone && time < wr_windows_time_of(windows, unit)) return unit - 1;
    return unit + (windows->zone && time >= wr_windows_time_of(windows, unit + 1));
}

// How far `unit` is past the latest window start, where windows start every `period`.
static int64_t phase(const wr_windows *windows, int64_t unit, int64_t period) {
    return wr_floor_mod(unit - windows->offset % period, period);
}

// Where in each slide a window ends.
static int64_t end_phase(const wr_windows *windows) {
    return windows->kind == WR_WINDOW_FIXED ? windows->range % windows->slide : 0;
}

int64_t wr_windows_end_after(const wr_windows *windows, int64_t unit) {
    if (windows->kind == WR_WINDOW_PER_ROW) return unit + 1;
    int64_t ahead = end_phase(windows) - phase(windows, unit, windows->slide);
    return unit + (ahead > 0 ? ahead : ahead + windows->slide);
}

int64_t wr_windows_start(const wr_windows *windows, int64_t end) {
    if (windows->kind == WR_WINDOW_LANDMARK) return INT64_MIN;
    if (windows->kind == WR_WINDOW_CUMULATE)
        return end - 1 - phase(windows, end - 1, windows->range);
    return end - windows->range;
}

wr_span wr_windows_slice(const wr_windows *windows, int64_t unit) {
    if (windows->kind == WR_WINDOW_PER_ROW) return (wr_span){unit, unit + 1};
    int64_t start = unit - phase(windows, unit, windows->slide), cut = start + end_phase(windows);
    return unit < cut ? (wr_span){start, cut} : (wr_span){cut, start + windows->slide};
}

wr_placement wr_windows_place(const wr_windows *windows, int64_t time) {
    if (windows->loop) return wr_loop_place(windows->loop, time);
    int64_t unit = wr_windows_unit_of(windows, time), end = wr_windows_end_after(windows, unit);
    wr_span slice = wr_windows_slice(windows, unit);
    return (wr_placement){
        .slice = {wr_windows_time_of(windows, slice.start), wr_windows_time_of(windows, slice.end)},
        .first_end = wr_windows_time_of(windows, end),
        .in_gap = wr_windows_start(windows, end) > unit};
}

int64_t wr_windows_last_end(const wr_windows *windows, int64_t time) {
    if (windows->loop) return wr_loop_last_end(windows->loop, time);
    const int64_t unit = wr_windows_unit_of(windows, time);
    if (windows->kind == WR_WINDOW_LANDMARK || windows->kind == WR_WINDOW_PER_ROW)
        return wr_windows_time_of(windows, wr_windows_end_after(windows, unit));
    const int64_t period = windows->kind == WR_WINDOW_FIXED ? windows->slide : windows->range;
    return wr_windows_time_of(windows, unit - phase(windows, unit, period) + windows->range);
}

static void uneven_slice_starts(const wr_windows *windows, const int64_t *times,
                                const uint32_t *rows, uint32_t count, int64_t *out) {
    wr_span recent[2] = {{0}}; // disorder straddles one boundary at a time
    for (uint32_t i = 0; i < count; i++) {
        int64_t time = times[rows[i]];
        if (!wr_span_holds(recent[0], time)) {
            wr_span other = recent[1];
            recent[1] = recent[0];
            recent[0] = wr_span_holds(other, time) ? other : wr_windows_place(windows, time).slice;
        }
        out[i] = recent[0].start;
    }
}

void wr_windows_slice_starts(const wr_windows *windows, const int64_t *times, const uint32_t *rows,
                             uint32_t count, int64_t *restrict out) {
    if (windows->unit != WR_UNIT_TICK || windows->loop) {
        uneven_slice_starts(windows, times, rows, count, out);
        return;
    }
    // Times are measured from a window start below them all, and divided by multiplying: the
    // quotient is at most one too small.
    const uint64_t slide = windows->kind == WR_WINDOW_PER_ROW ? 1 : (uint64_t)windows->slide;
    const uint64_t cut = (uint64_t)end_phase(windows), inverse = UINT64_MAX / slide;
    const uint64_t base =
        (uint64_t)(-WR_WINDOW_TIME_MAX - phase(windows, -WR_WINDOW_TIME_MAX, (int64_t)slide));
    for (uint32_t i = 0; i < count; i++) {
        uint64_t time = (uint64_t)times[rows[i]], past_base = time - base;
        uint64_t rest = past_base - (uint64_t)(((wr_u128)past_base * inverse) >> 64) * slide;
        rest = WR_MIN(rest, rest - slide);
        out[i] = (int64_t)(time - WR_MIN(rest, rest - cut));
    }
}

wr_bounds wr_windows_bounds(const wr_windows *windows, int64_t end) {
    if (windows->loop) return wr_loop_bounds(windows->loop, end);
    if (windows->kind == WR_WINDOW_PER_ROW)
        return (wr_bounds){end - 1 - windows->range, end - 1, end - 1};
    int64_t start = wr_windows_start(windows, end), end_time = wr_windows_time_of(windows, end);
    return (wr_bounds){start == INT64_MIN ? start : wr_windows_time_of(windows, start), end_time,
                       end_time - 1};
}

wr_bounds wr_windows_first_open(const wr_windows *windows, int64_t watermark) {
    if (windows->loop) return wr_loop_first_open(windows->loop, watermark);
    return wr_windows_bounds(windows,
                             wr_windows_end_after(windows, wr_windows_unit_of(windows, watermark)));
}
