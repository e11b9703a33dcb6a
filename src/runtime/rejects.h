// Refused rows: each is counted by reason, written to the rejects file and to weir.rejects if those
// are wanted, and told of in warnings at a bounded rate. A bad row instead stops the run, unless
// those are skipped.
#ifndef WR_REJECTS_H
#define WR_REJECTS_H

#include "runtime/source.h"

// In a task. False means that the run stops at this row.
bool wr_rejects_refuse(wr_worker *worker, const wr_refusal *refusal);
bool wr_rejects_refuse_fault(wr_task *task, wr_node *node, const wr_batch *batch,
                             const wr_fault *fault);

WR_MUST_USE wr_status wr_rejects_commit(wr_task *task, wr_error *err);

// The first notes a source if it is weir.rejects. The second ends that once nothing can add to it.
void wr_rejects_attach(wr_source *source);
void wr_rejects_end_stream_if_last(wr_network *network);

// Pushes lines into that stream; and, with a state folder, lends those that it has yet to read.
WR_MUST_USE wr_status wr_rejects_stream(wr_rejects *rejects, wr_str lines, wr_error *err);
wr_str wr_rejects_unread(wr_rejects *rejects);

// On the stepping thread: tells of new refusals if it is time to, and at the end, of all.
void wr_rejects_warn(wr_network *network);
void wr_rejects_sum_up(wr_network *network);

typedef struct {
    char text[96];
} wr_time_label;

// A value of a time column, for a message.
wr_time_label wr_time_name(wr_type type, int64_t time);

#endif
