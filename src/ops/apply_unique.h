// Passes on each row whose key has not come before. It has one lane and selects from the batches
// that it gets, so rows keep their order and their stamps, and watermarks pass as they are.
#ifndef WR_APPLY_UNIQUE_H
#define WR_APPLY_UNIQUE_H

#include "ops/op.h"

typedef struct {
    uint32_t key_count; // of the first columns
    bool is_punctuated; // punctuations on those free keys; it passes all on in any case
} wr_apply_unique_spec;

extern const wr_op_class wr_apply_unique_op;

#endif
