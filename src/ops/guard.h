// Removes the rows in which the source could not read or compute one of some columns. Planned
// only where queries read different columns of a source, since a bad value is malformed only
// for those that read it. Each such row is recorded once, by the source.
#ifndef WR_GUARD_H
#define WR_GUARD_H

#include "ops/op.h"

typedef struct {
    const bool *reads; // for each column of the source
} wr_guard_spec;

extern const wr_op_class wr_guard_op;

#endif
