// Operators at run time: the instances of a stateless one, and the lanes of a stateful one. Each
// lane owns a range of key groups, and takes its rows in the order of the tasks that made them.
#ifndef WR_STAGE_H
#define WR_STAGE_H

#include "runtime/task.h"

WR_MUST_USE wr_status wr_operator_open(wr_network *network, wr_node *node, wr_error *err);

// Frees its state and whatever waits for it. May be repeated.
void wr_operator_close(wr_network *network, wr_node *node);

// In a task: splits a batch among the lanes. At its commit: hands one part over.
WR_MUST_USE wr_status wr_stage_route(wr_task *task, wr_edge edge, wr_batch *batch);
WR_MUST_USE wr_status wr_stage_accept(wr_network *network, wr_delivery *delivery, wr_error *err);

WR_MUST_USE wr_status wr_stage_post_progress(wr_network *network, wr_edge edge,
                                             const wr_progress *progress, wr_error *err);

bool wr_stage_has_work(const wr_node *node);
bool wr_stage_is_waiting(const wr_node *node); // for progress, with rows to emit

// Lets each lane work until it has nothing left, or has emitted enough for one step.
void wr_stage_step(wr_network *network, wr_node *node);

#endif
