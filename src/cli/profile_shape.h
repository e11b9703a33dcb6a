// The kinds of disorder, which `weir profile` tells apart and `weir gen` makes.
#ifndef WR_CLI_PROFILE_SHAPE_H
#define WR_CLI_PROFILE_SHAPE_H

#include "base/text.h"

typedef enum {
    WR_SHAPE_IN_ORDER,
    WR_SHAPE_BAND,         // rows trail here and there, each by its own amount
    WR_SHAPE_BLOCK_SORTED, // sorted runs, each of which starts behind the end of the last
    WR_SHAPE_REVERSED,     // newest first
    WR_SHAPE_COUNT,
} wr_shape;

const char *wr_shape_name(wr_shape shape);

// False if none has that name.
WR_MUST_USE bool wr_shape_named(wr_str name, wr_shape *out);

// How each row's time compares with that of the row before.
typedef struct {
    uint64_t forward, back;
    uint64_t climbs; // steps forward by a row that still trails
    uint64_t spikes; // steps back that only undo the step before
    int64_t advance; // how far they moved the largest time
} wr_steps;

// `behind` counts the rows that trail.
wr_shape wr_shape_of(wr_steps steps, uint64_t behind, int64_t worst_trail);

#endif
