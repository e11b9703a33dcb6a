// How an operator passes on punctuations (data/punctuation.h).
#ifndef WR_PUNCTUATE_H
#define WR_PUNCTUATE_H

#include "data/punctuation.h"
#include "ops/op.h"

// Promises these patterns of the output, behind all that next() has yet to yield. Takes over the
// batch; a NULL is a failure.
WR_MUST_USE bool wr_op_punctuate(wr_op *op, wr_batch *patterns);

// An output column of which a term of the input holds too.
typedef struct {
    uint32_t from;          // the term's column
    uint32_t to;            // in the output
    const wr_range *ranges; // by slot, if they are not the term's own; they may be empty
} wr_alias;

// Promises the patterns of the output, in each way of choosing an alias for every term: so not at
// all if a term has none. The aliases' ranges live in the arena of `patterns`, or of a parent.
WR_MUST_USE bool wr_op_punctuate_as(wr_op *op, wr_worker *worker, wr_batch *patterns,
                                    const wr_alias *aliases, uint32_t alias_count);

// Likewise, with an alias for each column that the operator `repeats`, and then these.
WR_MUST_USE bool wr_op_repeat_punctuation(wr_op *op, wr_worker *worker, wr_batch *patterns,
                                          const wr_alias *more, uint32_t more_count);

// The `punctuate` of an operator that holds no row back.
wr_status wr_op_pass_punctuation(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns);

#endif
