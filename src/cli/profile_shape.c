#include "cli/profile_shape.h"

enum {
    CLIMBS_IN_A_BLOCK = 5,
    CLIMBS_IN_THE_FIRST = 2, // fewer, so that a file of a few short runs still counts
    TIES_IN_A_BLOCK = 50,
    RETREAT_IN_REVERSE = 10, // times the advance
};

static const char *const names[WR_SHAPE_COUNT] = {"in_order", "band", "block_sorted", "reversed"};

const char *wr_shape_name(wr_shape shape) {
    return names[shape];
}

bool wr_shape_named(wr_str name, wr_shape *out) {
    for (*out = 0; *out < WR_SHAPE_COUNT; ++*out) {
        if (wr_str_equal(name, wr_str_of(names[*out]))) return true;
    }
    return false;
}

// In a band, a row that trails is as likely to step back as forward. In blocks, one step back is
// followed by a long climb, or by many equal times. So is a lone early row, which is no block.
wr_shape wr_shape_of(wr_steps steps, uint64_t behind, int64_t worst_trail) {
    if (behind == 0) return WR_SHAPE_IN_ORDER;
    if (steps.back > 1 && steps.back > 2 * steps.forward &&
        steps.advance <= worst_trail / RETREAT_IN_REVERSE)
        return WR_SHAPE_REVERSED;
    // Behind a wild jump, every step forward was counted as a climb.
    const uint64_t climbs = WR_MIN(steps.climbs, behind);
    const bool in_runs = climbs >= CLIMBS_IN_THE_FIRST + CLIMBS_IN_A_BLOCK * (steps.back - 1) ||
                         behind >= TIES_IN_A_BLOCK * steps.back;
    return in_runs && 2 * steps.spikes < steps.back ? WR_SHAPE_BLOCK_SORTED : WR_SHAPE_BAND;
}
