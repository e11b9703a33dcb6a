// The geometry of time windows: which windows hold a time, and where time is cut into slices.
// Window k covers the units [k * slide + offset, k * slide + offset + range), where a unit is a
// tick of the time column, or a day or month of some zone's calendar.
#ifndef WR_WINDOWS_H
#define WR_WINDOWS_H

#include "base/zone.h"

typedef enum {
    WR_WINDOW_FIXED,    // tumbling or hopping
    WR_WINDOW_CUMULATE, // each multiple of `slide` up to `range`, which it divides
    WR_WINDOW_LANDMARK, // everything before the end of each step of `slide` that holds a row
    WR_WINDOW_PER_ROW,  // (t - range, t] for each row's time t; in ticks only
    WR_WINDOW_LOOP,     // see loop.h. Its unit k is the times whose earliest window is k + 1
} wr_window_kind;

typedef struct wr_loop wr_loop;

typedef enum { WR_UNIT_TICK, WR_UNIT_DAY, WR_UNIT_MONTH } wr_window_unit;

typedef struct {
    wr_window_kind kind;
    int64_t range, slide, offset; // in units; 0 <= offset, and each is below 2^61
    wr_window_unit unit;

    // For days and months, which count from 1970-01-01:
    const wr_zone *zone;   // NULL for UTC, and for a DATE
    int64_t ticks_per_day; // 1 for a DATE
    int64_t day_starts_at; // in ticks on the wall clock, as from OFFSET 6 HOURS

    const wr_loop *loop; // of that kind, whose range and slide are 1
} wr_windows;

// Times within this of zero leave room for any window's bounds. Others are refused.
#define WR_WINDOW_TIME_MAX (INT64_C(1) << 62)

int64_t wr_windows_unit_of(const wr_windows *windows, int64_t time);
int64_t wr_windows_time_of(const wr_windows *windows, int64_t unit); // the unit's first tick

// The rest is in units. A window is named by its end, which no other window shares.

// The end of the earliest window that ends after `unit`.
int64_t wr_windows_end_after(const wr_windows *windows, int64_t unit);

// INT64_MIN for a landmark.
int64_t wr_windows_start(const wr_windows *windows, int64_t end);

typedef struct {
    int64_t start, end;
} wr_span;

static inline bool wr_span_holds(wr_span span, int64_t at) {
    return span.start <= at && at < span.end;
}

// The longest run around `unit` in which no window starts or ends.
wr_span wr_windows_slice(const wr_windows *windows, int64_t unit);

// All that a row needs, in ticks. It holds for every time in `slice`, so callers keep the last.
typedef struct {
    wr_span slice;
    int64_t first_end; // of the earliest window that holds the slice
    bool in_gap;       // no window does
} wr_placement;

wr_placement wr_windows_place(const wr_windows *windows, int64_t time);

// The end of the last window that a row at this time brings about, in ticks. It is in no gap.
int64_t wr_windows_last_end(const wr_windows *windows, int64_t time);

// out[i] is the first tick of the slice that holds times[rows[i]].
void wr_windows_slice_starts(const wr_windows *windows, const int64_t *times, const uint32_t *rows,
                             uint32_t count, int64_t *restrict out);

// window_start, window_end and window_time, in ticks.
typedef struct {
    int64_t start, end, time;
} wr_bounds;

wr_bounds wr_windows_bounds(const wr_windows *windows, int64_t end);

// The earliest window that a watermark leaves open: its bounds are those columns' watermarks.
wr_bounds wr_windows_first_open(const wr_windows *windows, int64_t watermark);

#endif
