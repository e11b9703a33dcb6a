// Grouped aggregation, by time window or without one. A row updates one slice of time however
// many windows cover it, and progress closes windows in the order of their ends.
#ifndef WR_OPS_AGGREGATE_H
#define WR_OPS_AGGREGATE_H

#include "ops/grouping.h"
#include "ops/op.h"
#include "ops/windows.h"

typedef struct {
    wr_grouping grouping;

    // With `windows`: the column that they cut, which comes after the keys.
    // Without: the key whose watermark closes groups, or WR_NONE to close them at the end. With
    // no keys either, there is one result even if no row came.
    uint32_t time;
    const wr_windows *windows;
    bool watermarked; // whether `time` is

    // Without windows: further keys whose watermarks are passed on.
    const uint32_t *other_times;
    uint32_t other_time_count;
} wr_aggregate_spec;

// Sets starts[i] to the start of the slice that the i-th live row belongs in.
void wr_aggregate_slice_starts(const wr_aggregate_spec *spec, const wr_batch *in, int64_t *starts);

extern const wr_op_class wr_aggregate_op;

#endif
