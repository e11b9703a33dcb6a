// Timers that fire in bulk as a watermark passes them, for operators that keep one for each
// session or row. Unlike a heap's, its cost does not grow with their number.
//
// A time is read as digits of six bits. A timer waits at the highest digit in which it differs
// from the watermark, in the slot for its value there, so it moves at most once for each digit.
// Start with {.budget = budget}.
#ifndef WR_WHEEL_H
#define WR_WHEEL_H

#include "state/timers.h"

enum { WR_WHEEL_DIGITS = 11 };

typedef WR_ARRAY(wr_timer) wr_timer_list;

typedef struct {
    wr_budget *budget;
    uint64_t reached;                      // the watermark, counted from INT64_MIN
    size_t count;                          // that have not fired
    wr_timer_list *slots[WR_WHEEL_DIGITS]; // 64 for each digit that has been used
    uint64_t occupied[WR_WHEEL_DIGITS];

    // In no order. The owner removes them.
    wr_timer_list fired;
} wr_wheel;

// A timer at or before the watermark fires at once.
WR_MUST_USE bool wr_wheel_add(wr_wheel *wheel, wr_timer timer);

// Fires the timers at or before `watermark`.
WR_MUST_USE bool wr_wheel_advance(wr_wheel *wheel, int64_t watermark);

// Puts timers in the order of their times, and leaves equal ones in theirs.
WR_MUST_USE bool wr_timer_list_sort(wr_timer_list *list, wr_budget *budget);

// Puts the fired timers in the order of their times, and equal ones as they were added.
WR_MUST_USE static inline bool wr_wheel_sort_fired(wr_wheel *wheel) {
    return wr_timer_list_sort(&wheel->fired, wheel->budget);
}

void wr_wheel_destroy(wr_wheel *wheel);

#endif
