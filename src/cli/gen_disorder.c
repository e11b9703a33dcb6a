#include "cli/gen_disorder.h"

#include "base/calendar.h"

#include <math.h>

enum {
    HALF_BLOCK_MIN = 16,        // rows; fewer would pass for a band
    MILLISECONDS_FROM = 100000, // microseconds of trail; a shorter one needs finer times
    SHUFFLE_ROUNDS = 3,
};

static bool trail_evenly(wr_gen_model *model, int64_t behind, int64_t worst_us) {
    return WR_ARRAY_PUSH(NULL, &model->curve, (wr_gen_loss){0, (double)behind}) &&
           WR_ARRAY_PUSH(NULL, &model->curve, (wr_gen_loss){(double)worst_us, 0});
}

// Half of each block overlaps the one before. The model is of so many blocks that the first, which
// overlaps nothing, does not slow the pace.
bool wr_gen_model_blocks(wr_gen_model *model, int64_t worst_us, double rate) {
    const int64_t blocks = 1 << 20;
    const double rows = (double)worst_us / WR_US_PER_SECOND * rate / 2;
    const int64_t half = (int64_t)fmin(fmax(rows, HALF_BLOCK_MIN), 1e9);
    model->rows = (2 * blocks + 1) * half;
    model->steps_back = blocks;
    return trail_evenly(model, blocks * half, worst_us);
}

bool wr_gen_model_lagging_keys(wr_gen_model *model, int64_t worst_us, int64_t keys) {
    const int64_t rows_of_each = 1024;
    model->rows = keys * rows_of_each;
    return trail_evenly(model, model->rows - rows_of_each, worst_us);
}

wr_gen_disorder wr_gen_disorder_make(const wr_gen_model *model, int64_t band_us, double rate,
                                     int64_t keys) {
    // Times are whole milliseconds, as most feeds have them, unless the options need more.
    const size_t points = model->curve.count;
    const int64_t worst_us = points ? (int64_t)model->curve.items[points - 1].slack_us : band_us;
    const bool coarse =
        rate <= 1000 && worst_us % 1000 == 0 && (points < 2 || worst_us >= MILLISECONDS_FROM);
    const int64_t tick_us = coarse ? 1000 : 1;
    return (wr_gen_disorder){.model = model,
                             .keys = keys,
                             .tick_us = tick_us,
                             .ticks_per_row = WR_US_PER_SECOND / (double)tick_us / rate,
                             .worst = (worst_us + tick_us - 1) / tick_us + 1, // for rounding
                             .band = band_us / tick_us};
}

// The trail of the model's row that has `rank` rows trailing further. Fewer than all trail further.
static int64_t trail_at(const wr_gen_disorder *disorder, double rank) {
    const wr_gen_loss *low = disorder->model->curve.items;
    const wr_gen_loss *high = low + disorder->model->curve.count - 1;
    while (high - low > 1) {
        const wr_gen_loss *middle = low + (high - low) / 2;
        *(middle->lost > rank ? &low : &high) = middle;
    }
    const double below = (rank - high->lost) / (low->lost - high->lost);
    const double trail_us = high->slack_us - below * (high->slack_us - low->slack_us);
    return (int64_t)ceil(trail_us / (double)disorder->tick_us);
}

// A permutation of 0 to count - 1, chosen by the salt: one of a power of two, applied until the
// result is in range. Unlike dice, it gives the rarest trails exactly their share.
static int64_t shuffle(uint64_t index, uint64_t count, uint64_t salt) {
    const int bits = 64 - __builtin_clzll(count);
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    do {
        wr_gen_random constants = {salt};
        for (int round = 0; round < SHUFFLE_ROUNDS; round++) {
            const uint64_t constant = wr_gen_next(&constants);
            index = (index * (constant | 1) + (constant >> 32)) & mask;
            index ^= index >> (bits / 2 + 1);
        }
    } while (index >= count);
    return (int64_t)index;
}

static wr_gen_arrival next_in_band(wr_gen_disorder *disorder, int64_t row, int64_t due,
                                   wr_gen_random *random) {
    const wr_gen_model *model = disorder->model;
    if (row % model->rows == 0) disorder->salt = wr_gen_next(random);
    const double behind = model->curve.items[0].lost;
    double rank = (double)shuffle(row % model->rows, model->rows, disorder->salt);
    const bool by_key = model->keys_in_order && disorder->keys > 1;
    if (row == 0 || rank >= behind) {
        disorder->largest = due;
        return (wr_gen_arrival){due, by_key ? 0 : WR_NONE};
    }
    if (!by_key) return (wr_gen_arrival){disorder->largest - trail_at(disorder, rank), WR_NONE};

    // A key that always trails by the same length is in order by itself.
    const double lagging_keys = (double)(disorder->keys - 1);
    const double lagger = floor(rank * lagging_keys / behind);
    rank = lagger * behind / lagging_keys;
    return (wr_gen_arrival){disorder->largest - trail_at(disorder, rank), 1 + (uint32_t)lagger};
}

// A stretch of rows that lead alternates with one of rows that climb back to them.
static wr_gen_arrival next_in_block(wr_gen_disorder *disorder, int64_t row) {
    const wr_gen_model *model = disorder->model;
    const double behind = model->curve.items[0].lost, ahead = (double)model->rows - behind;
    const double climbing = behind / (double)model->steps_back;
    const double leading = ahead / (double)(model->steps_back + 1);
    const double place = fmod((double)row, leading + climbing);
    const double cycles = round(((double)row - place) / (leading + climbing));
    const bool leads = place < leading;

    int64_t trail = 0;
    if (leads) {
        const double pace = disorder->ticks_per_row * (double)model->rows / ahead;
        disorder->largest = (int64_t)fmin((cycles * leading + place) * pace, 0x1p62);
    } else {
        trail = trail_at(disorder, floor(place - leading) / climbing * behind);
    }
    const int64_t block = (int64_t)cycles + !leads;
    return (wr_gen_arrival){disorder->largest - trail,
                            model->keys_in_order ? (uint32_t)(block % disorder->keys) : WR_NONE};
}

wr_gen_arrival wr_gen_disorder_next(wr_gen_disorder *disorder, int64_t row, int64_t due,
                                    wr_gen_random *random) {
    const wr_gen_model *model = disorder->model;
    if (model->shape == WR_SHAPE_REVERSED) return (wr_gen_arrival){-due, WR_NONE};
    if (model->curve.count < 2) {
        // No earlier row's time is past `due`, so the band is a true bound.
        const int64_t delay = wr_gen_between(random, 0, WR_MIN(due, disorder->band));
        return (wr_gen_arrival){due - delay, WR_NONE};
    }
    return model->shape == WR_SHAPE_BLOCK_SORTED ? next_in_block(disorder, row)
                                                 : next_in_band(disorder, row, due, random);
}
