// The engine's threads, which networks borrow for one parallel step at a time. They start on
// first use, sleep when there is no work, and take no signals.
#ifndef WR_WORKERS_H
#define WR_WORKERS_H

#include "base/budget.h"

typedef struct wr_workers wr_workers;

WR_MUST_USE wr_workers *wr_workers_create(wr_budget *budget);
void wr_workers_destroy(wr_workers *workers); // accepts NULL

typedef void wr_work(void *context, uint32_t worker);

// Calls `work` on this thread, as worker 0, and on up to count - 1 others, and waits for them.
// If the others are busy or cannot start, it runs alone, so `work` takes tasks until none is left.
void wr_workers_run(wr_workers *workers, uint32_t count, wr_work *work, void *context);

#endif
