// A task is one chunk of a source or one lane of an operator, carried through the stateless
// operators below it. While it runs it changes nothing that other tasks see: its output waits in
// the task, and tasks are committed in order. So results, rejects and the first error are the
// same on any number of threads. Only a task whose turn has come may deliver before it is done.
#ifndef WR_TASK_H
#define WR_TASK_H

#include "runtime/node.h"

typedef struct {
    wr_node *to;
    uint32_t lane, input;
    wr_batch *batch;           // for a lane, or a sink that takes batches
    size_t text_from, text_to; // for a sink that takes text
    struct wr_piece *piece;    // instead of either, for rows that are merged with other lanes'
    uint32_t rows;
} wr_delivery;

typedef struct {
    wr_node *node;
    wr_reason reason;
    uint64_t count;
    struct wr_mark *mark; // of late rows, with the slack that would have kept them
    int64_t slack_needed;
} wr_tally;

struct wr_task {
    wr_worker worker;
    wr_network *network;
    uint32_t index;   // among the step's tasks
    uint32_t seat;    // of the thread that runs it
    uint32_t lane;    // if its rows must be merged with those of other lanes; else WR_NONE
    wr_node *running; // the operator that has been called
    bool done;

    WR_ARRAY(wr_delivery) deliveries;
    wr_buffer text;
    size_t text_counted; // in the network's `text_waiting`
    size_t bytes_held;   // by the batches among them
    size_t piece_bytes;  // and by the pieces

    WR_ARRAY(wr_tally) tallies;
    wr_buffer reject_lines, streamed_lines; // for the file, and for weir.rejects
    uint64_t example_line;                  // UINT64_MAX if there is no example
    wr_reason example_reason;
    wr_error example;

    // A bad row that stops the run, or any other failure.
    wr_error error;
    const wr_origin *stop_origin; // valid while the row's batch is
    uint32_t stop_row;
    int64_t stop_instant;
    uint32_t stops; // how often an operator has met such a row
};

WR_MUST_USE bool wr_tasks_create(wr_network *network, uint32_t most_for_a_step);
void wr_tasks_destroy(wr_network *network);

static inline bool wr_task_has_stopped(const wr_task *task) {
    return task->error.status != WR_OK;
}

// Runs `count` tasks of the stage that `head` heads and commits them, up to the first that stops.
void wr_tasks_run(wr_network *network, wr_node *head, uint32_t count, bool in_parallel,
                  void (*run)(wr_task *task));

// For a task that has added to its text. One row may make any amount, so once too much is waiting,
// the task waits until those before it are committed, and delivers what it has so far.
void wr_task_limit_text(wr_task *task);

// The stepping thread's task, for what it does between steps.
wr_task *wr_task_between_steps(wr_network *network);

#endif
