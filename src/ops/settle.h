// Adds up changes, and gives the rows that are left, without weights: at the end, or once a
// punctuation says that they can change no more.
#ifndef WR_OPS_SETTLE_H
#define WR_OPS_SETTLE_H

#include "ops/op.h"

typedef struct {
    uint32_t column_count;
    uint32_t promised_count; // of the first columns, which punctuations can name
} wr_settle_spec;

extern const wr_op_class wr_settle_op;

#endif
