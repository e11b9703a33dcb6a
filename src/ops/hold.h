// The CQL windows that go by time alone. They are stateless: a row is given at once, as a gain at
// its time and a loss when it expires, and waits in whichever operator comes next.
#ifndef WR_OPS_HOLD_H
#define WR_OPS_HOLD_H

#include "ops/op.h"

#define WR_FOR_EVER INT64_MAX

typedef struct {
    uint32_t time;    // the column
    bool watermarked; // whether it is
    int64_t range;    // in ticks, or WR_FOR_EVER
} wr_hold_spec;

// Its input has no late rows, and none without a time.
extern const wr_op_class wr_hold_op;

// Tells when rows arrive: it gives a change with no columns at each time of a row that is not
// late. It refuses nothing, and has no use for `range`.
extern const wr_op_class wr_clock_op;

// Passes on the end, and makes the watermark on `time` the progress of instants.
wr_status wr_hold_promise(wr_op *op, wr_worker *worker, uint32_t time, const wr_progress *p);

#endif
