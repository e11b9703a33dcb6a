// Times with a payload each, taken earliest first. Start with {.budget = budget}.
#ifndef WR_TIMERS_H
#define WR_TIMERS_H

#include "base/budget.h"

typedef struct {
    int64_t time;
    uint64_t payload;
} wr_timer;

typedef struct {
    wr_budget *budget;
    WR_ARRAY(wr_timer) heap;
} wr_timers;

WR_MUST_USE bool wr_timers_add(wr_timers *timers, wr_timer timer);

// NULL if there are none.
static inline const wr_timer *wr_timers_first(const wr_timers *timers) {
    return timers->heap.count ? timers->heap.items : NULL;
}

// These need a first timer.
wr_timer wr_timers_take(wr_timers *timers);
void wr_timers_replace_first(wr_timers *timers, wr_timer timer);

void wr_timers_destroy(wr_timers *timers);

#endif
