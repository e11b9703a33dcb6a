// What exact and approximate quantiles share. Both work on words that sort as the values do, and
// the `prepared` of both is the fraction, a double.
#ifndef WR_AGGREGATE_QUANTILE_H
#define WR_AGGREGATE_QUANTILE_H

#include "expr/aggregate_kernel.h"

enum { WR_APPROXIMATE = 1 }; // the variant

// A span too long for a word becomes the least or the greatest, and fails if it is selected.
static inline uint64_t wr_interval_word(wr_interval value) {
    wr_i128 span = wr_interval_span(value);
    return (uint64_t)(int64_t)WR_MAX(WR_MIN(span, INT64_MAX), INT64_MIN) ^ WR_SIGN_BIT;
}

// Puts at words[rank] what sorting would, with nothing less after it.
void wr_select_rank(uint64_t *words, size_t count, size_t rank);

// The result lies `share` of the way from `low` to `high`.
typedef struct {
    uint64_t low, high;
    double share;
} wr_bracket;

WR_MUST_USE bool wr_give_between(const wr_finishing *call, uint32_t row, wr_bracket found);

void wr_put_ranked(const wr_aggregate *aggregate, uint64_t word, wr_buffer *out);
uint64_t wr_get_ranked(const wr_aggregate *aggregate, wr_cursor *in);

#endif
