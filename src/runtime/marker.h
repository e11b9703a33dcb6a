// An operator that keeps a watermark as one partition of a source does. It adds the time as a last
// column, with its stamps. It is here, and not among the operators, because the tracker is.
#ifndef WR_MARKER_H
#define WR_MARKER_H

#include "runtime/network_plan.h"

typedef struct {
    const wr_expr *time;                // a failure is a NULL, and no fault
    const wr_watermark_spec *watermark; // has no MAX AHEAD and no IDLE
} wr_marker_spec;

extern const wr_op_class wr_marker_op;

#endif
