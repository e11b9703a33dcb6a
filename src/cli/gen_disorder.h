// Gives each row of `weir gen` its time. The usual band delays every row by a random amount. All
// other disorder comes from a model: a curve of rows lost against slack, as a profile has. A row
// either advances the largest time, or trails it by a length read off that curve, so the stream's
// own curve is the model's.
#ifndef WR_CLI_GEN_DISORDER_H
#define WR_CLI_GEN_DISORDER_H

#include "base/budget.h"
#include "cli/gen_kinds.h"
#include "cli/profile_shape.h"

typedef struct {
    double slack_us, lost;
} wr_gen_loss;

typedef struct {
    wr_shape shape;
    bool keys_in_order;
    int64_t rows;       // that the curve is of; the pattern repeats after them
    int64_t steps_back; // in those rows, if they are block-sorted

    // From a slack of 0, which loses fewer than `rows`, to one that loses none. Empty for no model.
    WR_ARRAY(wr_gen_loss) curve;
} wr_gen_model;

// Models for --shape, in which rows trail evenly by up to `worst_us`. False if memory ran out.
WR_MUST_USE bool wr_gen_model_blocks(wr_gen_model *model, int64_t worst_us, double rate);
WR_MUST_USE bool wr_gen_model_lagging_keys(wr_gen_model *model, int64_t worst_us, int64_t keys);

typedef struct {
    const wr_gen_model *model;
    int64_t keys;
    int64_t tick_us;
    double ticks_per_row;
    int64_t worst;   // in ticks; no row trails by more
    int64_t band;    // in ticks; with no curve, the longest delay
    int64_t largest; // time so far
    uint64_t salt;   // of the present repeat
} wr_gen_disorder;

// Borrows the model.
wr_gen_disorder wr_gen_disorder_make(const wr_gen_model *model, int64_t band_us, double rate,
                                     int64_t keys);

typedef struct {
    int64_t time; // in ticks from the start; may be negative
    uint32_t key; // WR_NONE if any will do
} wr_gen_arrival;

// For each row in turn. `due` is its time if the stream were in order.
wr_gen_arrival wr_gen_disorder_next(wr_gen_disorder *disorder, int64_t row, int64_t due,
                                    wr_gen_random *random);

#endif
