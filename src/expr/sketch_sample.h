// A uniform sample: each row draws a lot, a hash of its value and its place in the input, and those
// with the least lots stay. So it does not depend on the order of adding or merging.
#ifndef WR_SKETCH_SAMPLE_H
#define WR_SKETCH_SAMPLE_H

#include "expr/sketch.h"

typedef struct {
    uint64_t lot;
    wr_held value;
} wr_draw;

typedef struct {
    wr_pile draws; // up to half as many again as are wanted, so that they are seldom sorted
    uint64_t seen; // rows, whether they stayed or not
    uint64_t bar;  // unless it is 0, no greater lot can stay
} wr_sample;

// The `prepared` of an aggregate that has a sample.
typedef struct {
    wr_sketch_plan sketch;
    uint32_t wanted;
} wr_sample_plan;

// Adds the order key, after the value, and prepares the plan.
WR_MUST_USE bool wr_sample_bind(wr_binding *binding, wr_sample_plan *plan);

// Each takes a wr_sample as its state.
WR_MUST_USE bool wr_sample_add_row(WR_STEP_UPDATE);
WR_MUST_USE bool wr_sample_feed(const wr_aggregate *aggregate, wr_heap *heap, void *state,
                                const void *slot, int64_t count);
WR_MUST_USE bool wr_sample_unite(WR_STEP_MERGE);
void wr_sample_put(WR_STEP_PUT);
WR_MUST_USE bool wr_sample_get(WR_STEP_GET);
void wr_sample_release(const wr_aggregate *aggregate, wr_heap *heap, void *state);

// A block for the caller to free, with the *count values of a sample that is not empty, as
// wr_values in order. 0 if memory ran out.
WR_MUST_USE wr_handle wr_sample_list(const wr_finishing *call, const wr_sample *sample,
                                     size_t *count);

#endif
