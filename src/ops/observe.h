// The operators that turn a CQL relation into a stream. Their output is the relation's columns,
// then the instant, as a column with a watermark. Any inputs after the first are clocks.
#ifndef WR_OPS_OBSERVE_H
#define WR_OPS_OBSERVE_H

#include "ops/op.h"

typedef struct {
    bool gains, losses; // with both, a last column holds + or -
    uint32_t key_count; // all the relation's columns or, as with clocks, none
    bool has_begun;     // time started in an earlier run, which lacked this operator
} wr_observe_changes_spec;

// ISTREAM, DSTREAM, and a relation that stands alone.
extern const wr_op_class wr_observe_changes_op;

typedef struct {
    int64_t every; // in ticks; with 0, at each instant of a clock
} wr_observe_rows_spec;

// RSTREAM.
extern const wr_op_class wr_observe_rows_op;

// ---- Between the two

// Adds an encoded row to an open batch of their output.
WR_MUST_USE bool wr_observe_add(const wr_op *op, const char *row, int64_t instant, wr_batch *out);

#endif
