// The rules for a punctuation on an operator's keys, which are the same for all that have a
// `key_table`: the keys that match are evicted, a batch at a time, which passes their rows and
// purges their state; and then the punctuation holds of the output.
#ifndef WR_PURGE_H
#define WR_PURGE_H

#include "runtime/task.h"

// Starts that, or else leaves the patterns to the operator. Takes over the batch.
WR_MUST_USE wr_status wr_purge_start(wr_task *task, wr_node *node, wr_lane *lane, uint32_t input,
                                     wr_batch *patterns);

// Takes the next step, while the lane has `purge.patterns`.
WR_MUST_USE wr_status wr_purge_some(wr_task *task, wr_node *node, wr_lane *lane);

void wr_purge_close(wr_node *node, wr_lane *lane);

#endif
