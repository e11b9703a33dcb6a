// The one operator interface. An operator does no I/O, never blocks and never reads the clock.
//
// The runtime calls push(), progress(), punctuate(), tick() or evict(), and then next() until it
// yields nothing, before it calls any of them again. So one call may leave any amount of output to
// be made.
//
// A stateless operator has an instance for each worker, and one more that sees only progress.
// A stateful one has an instance for each lane, which owns a range of key groups, gets its rows
// in order, and sees all progress. An instance promises the end once, last.
//
// An operator that takes changes takes batches with and without weights. It yields all that follows
// from a batch before the next one comes, unless its output changes and `more_follows`, and never
// takes back a row that it has not yet given.
//
// A stateful operator saves its state as entries (state/entries.h), between rounds and drained. To
// resume, a new instance gets open(), every old lane's summary, the entries of its own key groups,
// and restored(). It is then told again the latest progress of each input, in any order, and yields
// no row for that, but does promise again. Saved bytes are input: no assertion may rest on them.
#ifndef WR_OP_H
#define WR_OP_H

#include "data/batch.h"
#include "data/progress.h"
#include "expr/eval.h"
#include "ops/windows.h"
#include "state/table.h"

typedef struct {
    wr_reason reason;
    const wr_batch *batch;
    uint32_t row;
    wr_schema schema; // of the batch
    const char *detail;
    uint32_t time_column; // of a late row, whose detail the runtime words if it is NULL
} wr_refusal;

// What the thread that is running an operator lends it. It differs from call to call.
typedef struct wr_worker {
    wr_pool *pool;
    wr_evaluator *evaluator;
    wr_error *err;
    int64_t now_us;
    uint32_t batch_rows; // the most that a batch may hold
    bool more_follows;   // in push(): the lane's next call is another push(), with no wait between

    // Counts and records a row that goes no further. False means that the run stops here: the
    // operator passes on the rows before this one, and no others.
    bool (*refuse)(struct wr_worker *worker, const wr_refusal *refusal);
} wr_worker;

// Every instance starts with this, and is otherwise zero when open() gets it.
typedef struct {
    const void *spec;
    wr_schema input, output; // `input` is the first; a spec describes any others
    uint32_t input_count;

    // For each output column, the one of the first input that it repeats, or WR_NONE. NULL unless
    // punctuations can come.
    const uint32_t *repeats;

    wr_budget *budget; // for its state
    wr_ledger *ledger; // NULL unless it is a lane that is checkpointed
    bool is_resumed;   // so open() makes nothing that its entries will bring, and yields no row
    bool is_timed;     // it works on CQL relations: see instants.h

    // Output that is already made. The runtime takes `ready` before it calls next(), and the
    // promises once next() has yielded nothing, so they follow the rows that they cover.
    wr_batch *ready;
    WR_ARRAY(wr_progress) promises;
    WR_ARRAY(wr_batch *) punctuations; // likewise: see punctuate.h
    size_t punctuations_taken;
} wr_op;

// Entries of later kinds are the runtime's.
enum { WR_OP_KINDS = 128 };

// A function that an operator has no use for is NULL.
typedef struct {
    size_t size;

    // For a stateful operator: how many of its first input columns decide a row's key group; they
    // have the same types in every input. With 0 it has one lane. NULL for a stateless operator.
    uint32_t (*key_count)(const void *spec);

    // It has both a lane and an instance for each worker: see lookup.h.
    bool probes_table;

    // Its output is a CQL relation, in order of instants.
    bool gives_instants;

    // If it is timed, what it yields for a key has the instant of the batch's rows of that key.
    bool carries_instants;

    wr_status (*open)(wr_op *op, wr_worker *worker);
    void (*close)(wr_op *op); // also after a failed open()

    // Borrows the batch until next() has yielded nothing.
    wr_status (*push)(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *batch);

    // If NULL, progress passes through as it is.
    wr_status (*progress)(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p);

    // Takes punctuations, in their place among the rows, and borrows them as push() does. A
    // stateful operator gets them only if its plan `uses_punctuation`, and then has one lane. They
    // are not repeated on resuming. If NULL, they go no further.
    wr_status (*punctuate)(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns);

    // The table of the keys that evict() takes, or NULL. With one, the runtime deals with the
    // punctuations that name nothing else: see runtime/purge.h.
    wr_table *(*key_table)(wr_op *op);

    // Ends a worker's share of a round: a stateless operator gives up what it has gathered. A
    // stateful one gets it once the wall clock has reached due_us(), which is INT64_MAX for never.
    wr_status (*tick)(wr_op *op, wr_worker *worker, int64_t now_us);
    int64_t (*due_us)(const wr_op *op);

    // For state_ttl and `key_table`: forgets these distinct keys, whose columns are those of
    // `key_count`, and counts the ones that it had. What it still owes for them, it yields as if
    // its input had ended; it takes nothing back. Borrows the batch as push() does.
    wr_status (*evict)(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted);

    // Yields a batch that the caller releases, perhaps with no live rows, or NULL.
    wr_status (*next)(wr_op *op, wr_worker *worker, wr_batch **out);

    // Saves the entries that are new or changed, each under the key group that its rows were routed
    // by, and its summary. Its kinds are below WR_OP_KINDS. Every stateful operator has this.
    wr_status (*save)(wr_op *op, wr_worker *worker, wr_saver *saver);

    // These find damage by making a cursor bad. What they restore counts as saved.
    wr_status (*restore_summary)(wr_op *op, wr_worker *worker, wr_cursor *summary);
    wr_status (*restore)(wr_op *op, wr_worker *worker, const wr_entries *entries);
    wr_status (*restored)(wr_op *op, wr_worker *worker); // WR_FAILED if they do not fit together

    // For a stateless operator that repeats rows: the most copies that it makes of one.
    uint64_t (*copies)(const void *spec);

    // Whether further progress could make it yield rows, and so is worth waking up for.
    bool (*is_waiting)(const wr_op *op);

    // For a join that stores rows: which of its two inputs is behind in time, or WR_NONE.
    uint32_t (*lagging_input)(const wr_op *op);
} wr_op_class;

// The status of a step whose only way to fail is by running out of memory.
static inline wr_status wr_op_status(wr_worker *worker, bool ok) {
    return ok ? WR_OK : wr_error_no_memory(worker->err);
}

WR_MUST_USE bool wr_op_promise(wr_op *op, wr_progress progress);
WR_MUST_USE bool wr_op_promise_watermark(wr_op *op, uint32_t column, int64_t watermark);
WR_MUST_USE bool wr_op_promise_instant(wr_op *op, int64_t instant);

// Promises the same of three columns in a row: window_start, window_end and window_time.
WR_MUST_USE bool wr_op_promise_bounds(wr_op *op, uint32_t first_column, wr_bounds bounds);

wr_eval wr_op_eval(wr_worker *worker, const wr_batch *in, wr_arena *arena);

// Refuses the rows of `in` that failed, and removes them from the selection of `out`, which has
// the same slots and is still the caller's to change.
WR_MUST_USE bool wr_op_refuse_failures(wr_worker *worker, const wr_failures *failures,
                                       const wr_batch *in, wr_schema schema, wr_batch *out);

// Refuses a deletion from the first input of a row that is not there. Returns as `refuse` does.
bool wr_op_refuse_deletion(const wr_op *op, wr_worker *worker, const wr_batch *in, uint32_t row);

// Makes these rows of `in` the ready output.
WR_MUST_USE bool wr_op_pass(wr_op *op, wr_worker *worker, wr_batch *in, const uint32_t *rows,
                            uint32_t count);

// A batch of the operator's output columns, with room for `size` rows and none yet live. The
// caller fills slots 0, 1, ... and counts them in `count`; wr_op_close_batch() gives up the rest.
WR_MUST_USE wr_batch *wr_op_open_batch(const wr_op *op, wr_worker *worker, uint32_t size);

static inline wr_batch *wr_op_close_batch(wr_batch *batch) {
    if (batch) batch->size = batch->count;
    return batch;
}

// For evict(): lists the entries of those keys that the table has.
WR_MUST_USE bool wr_op_find_keys(wr_worker *worker, const wr_table *table, const wr_batch *keys,
                                 uint32_t *ids, uint32_t *count);

// The `key_count` of an operator that needs all its rows in one lane.
uint32_t wr_op_one_lane(const void *spec);

#endif
