// Sums of finite doubles, and of their products, with no rounding at all: a term that is taken away
// leaves no trace. A sum is a fixed-point number in the heap, as wide as its terms have needed.
#ifndef WR_EXACT_SUM_H
#define WR_EXACT_SUM_H

#include "base/codec.h"
#include "state/heap.h"

// Zero if all zeros. Free it with wr_heap_free(words).
typedef struct {
    wr_handle words; // in two's complement, the least first
    int32_t lowest;  // the first word counts units of 2^(64 * lowest)
    uint32_t count;
} wr_exact_sum;

// Adds a * b * weight. False if memory ran out.
WR_MUST_USE bool wr_exact_add(wr_heap *heap, wr_exact_sum *sum, double a, double b, int64_t weight);

bool wr_exact_is_zero(const wr_heap *heap, const wr_exact_sum *sum);

// The nearest double.
double wr_exact_value(const wr_heap *heap, const wr_exact_sum *sum);

// Of `count` pairs, the sum of (x - mean of x) * (y - mean of y), from the sums of x, y and x * y.
double wr_exact_comoment(const wr_heap *heap, int64_t count, const wr_exact_sum *x,
                         const wr_exact_sum *y, const wr_exact_sum *products);

void wr_exact_put(const wr_heap *heap, const wr_exact_sum *sum, wr_buffer *out);

// Into a sum of zero. One that is not `of_products` has only ever been given a `b` of 1.
WR_MUST_USE bool wr_exact_get(wr_heap *heap, wr_exact_sum *sum, bool of_products, wr_cursor *in);

#endif
