// Histograms from which losses can be read exactly. A ruler's marks are the round slacks and those
// that the user asked for. A lag is counted at the first mark that would keep its row, so what a
// mark loses is the sum of the counts after it.
#ifndef WR_CLI_PROFILE_RULER_H
#define WR_CLI_PROFILE_RULER_H

#include "cli/profile_result.h"

typedef WR_ARRAY(int64_t) wr_slacks;

enum { WR_RULER_FINE_BITS = 6 };

typedef struct {
    wr_scale scale;
    wr_slacks asked;
    bool brief;      // its table has half as many slacks
    wr_slacks marks; // ascend from 0; the last is INT64_MAX, and takes what was not measured

    // For each magnitude, the first mark that is no smaller.
    uint32_t shortcuts[64 << WR_RULER_FINE_BITS];
} wr_ruler;

// `longest` is round, or else the longest slack that the language takes.
WR_MUST_USE bool wr_ruler_init(wr_ruler *ruler, wr_scale scale, int64_t longest, wr_slacks asked,
                               wr_arena *arena);

// Like a floating-point number: the position of the first bit, and the bits after it.
static inline uint32_t wr_ruler_magnitude(int64_t lag) {
    const int shift = 63 - WR_RULER_FINE_BITS - __builtin_clzll(lag | 1 << WR_RULER_FINE_BITS);
    return (uint32_t)((shift << WR_RULER_FINE_BITS) + (lag >> shift));
}

static inline uint32_t wr_ruler_place(const wr_ruler *ruler, int64_t lag) {
    uint32_t place = ruler->shortcuts[wr_ruler_magnitude(lag)];
    place += ruler->marks.items[place] < lag; // too common to leave to a branch
    while (ruler->marks.items[place] < lag) place++;
    return place;
}

// Reads the curve from a count for each mark, and from the worst lag.
WR_MUST_USE bool wr_ruler_curve(const wr_ruler *ruler, const uint64_t *counts, int64_t worst,
                                wr_arena *arena, wr_curve *out);

#endif
