// Finds ST, the time of the first row, for a FOR loop whose windows are further down. Rows pass
// through it in one lane. The loop's watermark waits for ST, since no window has a place before.
#ifndef WR_LOOP_START_H
#define WR_LOOP_START_H

#include "ops/loop.h"
#include "ops/op.h"

typedef struct {
    const wr_loop *loop;
    uint32_t time;
} wr_loop_start_spec;

extern const wr_op_class wr_loop_start_op;

#endif
