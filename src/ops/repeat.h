// Gives each row as often as one of its columns says.
#ifndef WR_OPS_REPEAT_H
#define WR_OPS_REPEAT_H

#include "ops/op.h"

typedef struct {
    uint32_t copies; // the column: a BIGINT of at least 1
    bool numbered;   // a further column counts each row's copies from 1
    bool by_weight;  // a row comes once, with its weight multiplied
} wr_repeat_spec;

extern const wr_op_class wr_repeat_op;

#endif
