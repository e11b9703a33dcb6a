// Lets an operator that takes changes, and knows nothing of instants, work on CQL relations. It is
// fed one instant at a time, in order, and whatever it yields belongs to that instant. It sees no
// progress. The first batch is an empty one, at dawn. `more_follows` holds only within an instant.
//
// Keys are independent, so one that `carries_instants` is fed as many instants at once as share no
// key.
#ifndef WR_OPS_INSTANTS_H
#define WR_OPS_INSTANTS_H

#include "ops/op.h"

typedef struct {
    const wr_op_class *op; // a stateful one
    const void *spec;
    const wr_schema *inputs;
} wr_instants_spec;

extern const wr_op_class wr_instants_op;

// Like wr_op_open_batch(), for a full batch whose weights and instants the caller fills too.
WR_MUST_USE wr_batch *wr_instants_open_batch(const wr_op *op, wr_worker *worker, int64_t **weights,
                                             int64_t **instants);

#endif
