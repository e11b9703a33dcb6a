// Tells the time to the stateful operators that wait for the clock, as windows with a TIMEOUT do.
#ifndef WR_TIMEOUTS_H
#define WR_TIMEOUTS_H

#include "runtime/node.h"

// Shortens a wait, which is for ever if negative, so that it ends at the earliest deadline.
int64_t wr_timeouts_limit_wait(const wr_network *network, int64_t timeout_us);

// Gives a tick to each lane whose deadline has passed. It follows the rows that wait for the lane.
void wr_timeouts_tell_time(wr_network *network);

#endif
