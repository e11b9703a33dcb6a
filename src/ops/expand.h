// TUMBLE, HOP, CUMULATE and loops that slide, as plain rows: repeats each row for each window that
// holds it, adding window_start, window_end and window_time. It refuses a row with no time. A late
// row goes on, stamped on those three columns, for an operator that depends on time to refuse.
#ifndef WR_EXPAND_H
#define WR_EXPAND_H

#include "ops/op.h"
#include "ops/windows.h"

typedef struct {
    wr_windows windows;
    uint32_t time;
    bool watermarked;
} wr_expand_spec;

extern const wr_op_class wr_expand_op;

#endif
