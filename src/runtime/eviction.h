// state_ttl. Beside each lane of an operator that has one, the runtime notes when it last saw each
// key, and hands the operator those that it should forget.
//
// Time is told only between rounds, when every row that came before has arrived. A key counts as
// seen at the greatest watermark among the sources above the operator, and is stale by the least,
// so none goes early, whichever source has been read further.
#ifndef WR_EVICTION_H
#define WR_EVICTION_H

#include "runtime/task.h"
#include "state/recency.h"

typedef struct wr_eviction {
    wr_recency recency;
    int64_t now;
    bool is_due; // it may have keys that are stale at `now`
} wr_eviction;

// For an operator with a time to live, once it has its lanes.
WR_MUST_USE bool wr_eviction_open(wr_network *network, wr_node *node, wr_lane *lane);
void wr_eviction_close(wr_lane *lane);

// When no stage has work. It may give some to them.
void wr_evictions_tell_time(wr_network *network);

// In a lane's task. The second leaves output to drain, and the keys in lane->pushed.
WR_MUST_USE wr_status wr_eviction_see(wr_task *task, wr_lane *lane, const wr_batch *rows);
WR_MUST_USE wr_status wr_evict_some(wr_task *task, wr_node *node, wr_lane *lane);

void wr_evictions_sum_up(wr_network *network);

#endif
