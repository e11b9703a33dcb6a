// Carries rows and progress from a node through the stateless operators below it, a batch at a
// time while it is in the cache, as far as the lanes and sinks where the stage ends.
#ifndef WR_FLOW_H
#define WR_FLOW_H

#include "runtime/task.h"

// Borrows the batch, which may hold punctuations. A failure is left in the task; a bad row that
// stops the run is not one.
WR_MUST_USE wr_status wr_flow_rows(wr_task *task, wr_node *from, wr_batch *batch);

// Has the operators of the task's seat give up what they have gathered.
void wr_flow_tick(wr_task *task);

// Between steps, passes on what a stage's head promises, if that is news.
// The column after the last stands for the instants of a CQL relation.
void wr_flow_watermark(wr_network *network, wr_node *head, uint32_t column, int64_t watermark);
void wr_flow_end(wr_network *network, wr_node *head);

// An operator's next batch, or NULL.
WR_MUST_USE wr_status wr_flow_next(wr_task *task, wr_node *node, wr_op *op, wr_batch **out);

#endif
