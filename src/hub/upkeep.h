// A thread that once a second cuts off the subscribers that are too far behind, and trims the logs.
#ifndef WR_UPKEEP_H
#define WR_UPKEEP_H

#include "hub/query.h"

typedef struct wr_upkeep wr_upkeep;

// Once every job holds its places. First removes the state folders that no object has.
WR_MUST_USE wr_status wr_upkeep_start(wr_hub *hub, wr_error *err);
void wr_upkeep_stop(wr_hub *hub); // it need not have started

// The second waits until the thread has let go of it. It need not have been watched.
void wr_upkeep_watch(wr_upkeep *upkeep, wr_hub_query *subscriber);
void wr_upkeep_forget(wr_upkeep *upkeep, wr_hub_query *subscriber);

#endif
