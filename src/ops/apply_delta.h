// Reads records as the changes that they spell: the last input column becomes the rows' weights,
// and the others pass on. Stateless, so it cannot tell whether a deleted row was ever there.
#ifndef WR_APPLY_DELTA_H
#define WR_APPLY_DELTA_H

#include "ops/op.h"

typedef struct {
    bool is_punctuated; // a deletion spells out its row, so what holds of records holds of changes
} wr_apply_delta_spec;

extern const wr_op_class wr_apply_delta_op;

#endif
