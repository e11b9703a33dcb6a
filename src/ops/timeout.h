// TIMEOUT for windows whose ends are fixed in advance. It stands before their aggregate, raises the
// watermark to the end of each window that has waited too long, and refuses the rows that then
// come for it. It has one lane, so all groups agree on which windows have closed.
#ifndef WR_TIMEOUT_H
#define WR_TIMEOUT_H

#include "ops/op.h"

typedef struct {
    const wr_windows *windows;
    uint32_t time; // never NULL, and in some window: a judge has seen to that
    bool watermarked;
    int64_t timeout_us;
} wr_timeout_spec;

extern const wr_op_class wr_timeout_op;

// Refuses the live rows whose time is behind `raised`, lists the others, and returns their count.
// A timeout raises the watermark to a window's end, so their earliest window has closed.
uint32_t wr_timeout_judge(const wr_op *op, wr_worker *worker, const wr_batch *in, uint32_t column,
                          int64_t raised, uint32_t *kept);

#endif
