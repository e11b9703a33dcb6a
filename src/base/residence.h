// Keeps the memory that is resident close to what a budget has been charged. The two drift apart
// because the C library keeps what is freed, and may find no use for it. So before that could take
// the process past the limit, it is asked to give it back.
//
// What is left over then, such as stacks and the holes between blocks, can be measured only in a
// process that holds nothing else. There it is charged to the budget too.
#ifndef WR_RESIDENCE_H
#define WR_RESIDENCE_H

#include "base/budget.h"

#include <pthread.h>

typedef struct {
    wr_budget *budget;

    // The most that can be resident: what was in use when the heap was last trimmed, and all that
    // has been asked for since.
    atomic_size_t ceiling;
    atomic_size_t next_look; // when the ceiling passes this

    pthread_mutex_t lock; // guards the rest
    bool is_whole_process, is_frugal;
    size_t baseline; // resident before there was any work
    size_t overhead; // charged to the budget
} wr_residence;

void wr_residence_init(wr_residence *residence, wr_budget *budget);

// Whenever the budget's limit may have changed.
void wr_residence_configure(wr_residence *residence, bool is_whole_process);

// Before each allocation.
void wr_residence_expect(wr_residence *residence, size_t size);

// Memory that is charged but not yet touched hides as much overhead, which then shows without any
// allocation. So this is asked between steps: whether more is resident than the limit allows.
bool wr_residence_is_excessive(wr_residence *residence);

// Brings the overhead up to date.
void wr_residence_measure(wr_residence *residence);

#endif
