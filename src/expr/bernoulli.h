// The test of TABLESAMPLE. A job that resumes goes on with the same sample, so it can never change.
#ifndef WR_BERNOULLI_H
#define WR_BERNOULLI_H

#include "expr/expr.h"

// True for that percentage of all ranks, and for those among any larger one with the same seed.
// `rank` is a BIGINT or a sort key.
const wr_expr *wr_expr_bernoulli(wr_expr_builder *builder, const wr_expr *rank, double percent,
                                 uint64_t seed);

#endif
