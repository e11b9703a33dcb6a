// Repeats each row for each element of a JSON array, adding the element (JSON) and its position
// (BIGINT, from 1). NULL has no elements; any other value that is not an array is an error.
#ifndef WR_UNNEST_H
#define WR_UNNEST_H

#include "ops/op.h"

typedef struct {
    uint32_t array;  // the column
    bool keep_empty; // a row with no elements comes out once, with NULLs

    // Over the output, with `keep_empty`; or NULL. Only the elements for which it is true count.
    const wr_expr *condition;
} wr_unnest_spec;

extern const wr_op_class wr_unnest_op;

#endif
