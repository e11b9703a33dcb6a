// LIMIT and OFFSET. Once satisfied it ends, and the runtime stops what fed only it.
#ifndef WR_LIMIT_H
#define WR_LIMIT_H

#include "ops/op.h"

typedef struct {
    uint64_t offset, limit; // UINT64_MAX for no limit
} wr_limit_spec;

extern const wr_op_class wr_limit_op;

#endif
