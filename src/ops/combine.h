// Aggregates a worker's rows before they are exchanged, for as long as that makes them fewer.
// It goes right before an aggregate, with the same spec; its columns are those of its input.
#ifndef WR_COMBINE_H
#define WR_COMBINE_H

#include "ops/aggregate.h"

bool wr_combine_applies(const wr_aggregate_spec *spec);

extern const wr_op_class wr_combine_op;

#endif
