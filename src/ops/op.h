// The one operator interface. An operator does no I/O, never blocks and never reads the clock.
//
// The runtime calls push(), progress() or tick(), and then next() until it yields nothing,
// before it calls any of them again. So one call may leave any amount of output to be made.
//
// A stateless operator has an instance for each worker, and one more that sees only progress.
// A stateful one has an instance for each lane, which owns a range of key groups, gets its rows
// in order, and sees all progress. Every instance yields WR_PROGRESS_END once, last.
#ifndef WR_OP_H
#define WR_OP_H

#include "data/batch.h"
#include "data/progress.h"
#include "expr/eval.h"

typedef struct {
    enum { WR_ITEM_NONE, WR_ITEM_BATCH, WR_ITEM_PROGRESS } kind;
    wr_batch *batch; // has live rows; the receiver releases it
    wr_progress progress;
} wr_item;

typedef struct {
    wr_reason reason;
    const wr_batch *batch;
    uint32_t row;
    wr_schema schema; // of the batch
    const char *detail;
    uint32_t time_column; // of a late row, whose detail the runtime words
} wr_refusal;

// What the thread that is running an operator lends it. It differs from call to call.
typedef struct wr_worker {
    wr_pool *pool;
    wr_evaluator *evaluator;
    wr_error *err;
    int64_t now_us;
    uint32_t batch_rows; // the most that a batch may hold

    // Counts and records a row that goes no further. False means that the run stops here: the
    // operator passes on the rows before this one, and no others.
    bool (*refuse)(struct wr_worker *worker, const wr_refusal *refusal);
} wr_worker;

// Every instance starts with this, and is otherwise zero when open() gets it.
typedef struct {
    const void *spec;
    wr_schema input, output;
    uint32_t input_count;
    wr_budget *budget; // for its state
} wr_op;

// A function that an operator has no use for is NULL.
typedef struct {
    size_t size;

    // For a stateful operator: how many of its first input columns decide a row's key group.
    // With 0 it has one lane. NULL for a stateless operator.
    uint32_t (*key_count)(const void *spec);

    wr_status (*open)(wr_op *op, wr_worker *worker);
    void (*close)(wr_op *op); // also after a failed open()

    // Borrows the batch until next() has yielded nothing.
    wr_status (*push)(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *batch);

    // If NULL, progress passes through as it is.
    wr_status (*progress)(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p);

    // Ends a worker's share of a round: a stateless operator gives up what it has gathered.
    wr_status (*tick)(wr_op *op, wr_worker *worker, int64_t now_us);

    wr_status (*next)(wr_op *op, wr_worker *worker, wr_item *out);

    // Whether further progress could make it yield rows, and so is worth waking up for.
    bool (*is_waiting)(const wr_op *op);
} wr_op_class;

#endif
