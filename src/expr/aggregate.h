// Aggregate functions, each a set of kernels over arrays of states: update, merge and finish.
//
// A state is a run of bytes, aligned to 8, that is empty when they are all zero and can be moved
// with memcpy. What does not fit in it lives in the operator's heap. Merging commutes: where
// order matters, the order is an argument. Rows that it does not tell apart stay in the order
// in which they were added, and a merge adds `from` after `into`.
#ifndef WR_AGGREGATE_H
#define WR_AGGREGATE_H

#include "base/codec.h"
#include "expr/eval.h"
#include "state/heap.h"

// How a function depends on the order of rows, and so which key the planner must pass to it.
typedef enum {
    WR_ORDER_NONE,
    WR_ORDER_TIME, // first, last: ORDER BY if there is one, then the stream's time, then arrival
    WR_ORDER_TIES, // arg_min, arg_max: the same, among rows with equal second arguments
    WR_ORDER_LIST, // string_agg, array_agg: ORDER BY if there is one, then arrival
} wr_aggregate_order;

// False if there is no such aggregate.
bool wr_aggregate_find(wr_str name, wr_aggregate_order *order);
void wr_aggregate_suggest(wr_suggestion *suggestion);

typedef struct {
    // percentile_cont takes (x, fraction). "$rows" collects its arguments: its result is BYTES
    // that hold each row in wr_row_encode's form, one after another, by `order`; NULL if none.
    wr_str name;
    const wr_expr *const *args; // none for count(*)
    uint32_t arg_count;
    bool distinct;
    const wr_order_term *order; // empty where the function needs none, or no order is known
    uint32_t order_count;
} wr_aggregate_request;

// One call of a function, with its types settled.
typedef struct {
    const struct wr_aggregate_function *function;
    const void *prepared;
    const char *name;                     // in lower case
    const struct wr_extension *extension; // NULL for a built-in one
    wr_type result;
    uint32_t state_size; // a multiple of 8
    bool uses_heap;
    bool grows;   // the state grows with the rows, so copies of it are dear
    bool rereads; // finishing goes through all the rows, though the result is small
    bool is_reversible;
    bool has_order; // its last input is an order key

    // What must be computed for each row: the arguments after casts, and any order key.
    const wr_expr *const *inputs;
    uint32_t input_count;
} wr_aggregate;

// Returns NULL after setting the builder's error.
const wr_aggregate *wr_aggregate_bind(wr_expr_builder *builder,
                                      const wr_aggregate_request *request);

// The same function in a form that can take rows back, and that never rereads. It is changed, not
// updated or merged. Its inputs are the first of those that the other form has.
const wr_aggregate *wr_aggregate_bind_reversible(wr_expr_builder *builder,
                                                 const wr_aggregate_request *request);

// States of one aggregate: the i-th is at records[i] + offset. One may appear many times.
typedef struct {
    char *const *records;
    uint32_t offset;
} wr_states;

// These return false if memory ran out, and leave every state fit to be released.

// Adds row rows[i] of `inputs` to the i-th state.
WR_MUST_USE bool wr_aggregate_update(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                                     const wr_vector *inputs, const uint32_t *rows, uint32_t count);

typedef struct {
    const wr_vector *inputs;
    const wr_vector *filter; // or NULL
    const int64_t *weights;  // by slot; NULL if all are 1
    const uint32_t *rows;
    uint32_t count;
} wr_changes;

// Adds row rows[i] to the i-th state by its weight. It stops at a row that it can tell is not there
// to be taken back, and counts the rows before that in *applied.
WR_MUST_USE bool wr_aggregate_change(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                                     const wr_changes *changes, wr_arena *scratch,
                                     uint32_t *applied);

// Adds a copy of the i-th state of `from` to the i-th of `into`, for i = 0, 1, ... in that
// order, so one pair may read what an earlier pair wrote.
WR_MUST_USE bool wr_aggregate_merge(const wr_aggregate *aggregate, wr_heap *heap, wr_states into,
                                    wr_states from, uint32_t count);

// Makes a vector of `count` results in the arena, and leaves the states as they are. A result
// out of range is a failure of that row. Only a function that uses the heap needs one.
WR_MUST_USE bool wr_aggregate_finish(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                                     uint32_t count, wr_arena *arena, wr_vector *out,
                                     wr_failures *failures);

// A state as checkpoints hold it: see docs/state-format/aggregates.md. It takes a byte or more.
void wr_aggregate_put(const wr_aggregate *aggregate, const wr_heap *heap, const void *state,
                      wr_buffer *out);

// Fills an empty state, which from then on gives what the saved one would have, bit for bit. Damage
// makes the cursor bad.
WR_MUST_USE bool wr_aggregate_get(const wr_aggregate *aggregate, wr_heap *heap, void *state,
                                  wr_cursor *in, wr_arena *scratch);

// Roughly how many bytes the rows of a state take, in a form that grows and is not reversible.
size_t wr_aggregate_bulk(const wr_aggregate *aggregate, const void *state);

// Frees what the states hold in the heap. Each appears once.
void wr_aggregate_release(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                          uint32_t count);

#endif
