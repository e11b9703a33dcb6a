// Encoded rows of an operator's heap that are waiting to be given. It borrows them, so a row that
// leaves the state meanwhile is retired here, and freed once the box is empty. The box is drained
// before the operator's next call, and so is no part of its state.
#ifndef WR_OUTBOX_H
#define WR_OUTBOX_H

#include "ops/op.h"
#include "state/heap.h"

typedef struct {
    const char *row; // for wr_row_decode()
    int64_t weight;
    int64_t number;
    int64_t instant;
} wr_outgoing;

typedef WR_ARRAY(wr_outgoing) wr_outgoings;

// Start with the heap, and whichever of the flags apply.
typedef struct {
    wr_heap *heap;
    bool has_weights;
    bool has_numbers; // they are the last output column, which the rows lack
    bool has_instants;

    wr_outgoings rows;
    size_t given;
    WR_ARRAY(wr_handle) retired;
} wr_outbox;

WR_MUST_USE static inline bool wr_outbox_add(wr_outbox *box, wr_outgoing row) {
    return WR_ARRAY_PUSH(box->heap->budget, &box->rows, row);
}

WR_MUST_USE static inline bool wr_outbox_retire(wr_outbox *box, wr_handle block) {
    return WR_ARRAY_PUSH(box->heap->budget, &box->retired, block);
}

static inline size_t wr_outbox_count(const wr_outbox *box) {
    return box->rows.count - box->given;
}

// Does the work of an operator's next().
WR_MUST_USE wr_status wr_outbox_next(wr_outbox *box, const wr_op *op, wr_worker *worker,
                                     wr_batch **out);

// Destroys the heap too, which may be NULL.
void wr_outbox_destroy(wr_outbox *box);

#endif
