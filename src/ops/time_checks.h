// The refusals that every operator which cuts time into windows makes before it looks further.
#ifndef WR_TIME_CHECKS_H
#define WR_TIME_CHECKS_H

#include "ops/op.h"

typedef enum { WR_TIME_FINE, WR_TIME_REFUSED, WR_TIME_STOPS_RUN } wr_time_verdict;

static inline bool wr_time_fits_windows(int64_t time) {
    return time > -WR_WINDOW_TIME_MAX && time < WR_WINDOW_TIME_MAX;
}

// Refuses a row whose time is NULL or, with `windowed`, too far from zero to have a window.
static inline wr_time_verdict wr_time_check(const wr_op *op, wr_worker *worker, const wr_batch *in,
                                            uint32_t row, uint32_t column, bool windowed) {
    const wr_vector *time = &in->columns[column];
    wr_refusal refusal = {WR_REASON_NO_TIME, in, row, op->input, "its time is NULL", column};
    if (wr_vector_has(time, row)) {
        if (!windowed || wr_time_fits_windows(time->i64[row])) return WR_TIME_FINE;
        refusal.reason = WR_REASON_ERROR;
        refusal.detail = "its time is out of range for a window, which ends at 2^62";
    }
    return worker->refuse(worker, &refusal) ? WR_TIME_REFUSED : WR_TIME_STOPS_RUN;
}

#endif
