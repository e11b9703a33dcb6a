// Division by a number that stays the same for many rows, as a multiplication and a shift
// (Granlund and Montgomery's method). Exact for every int64_t.
#ifndef WR_DIVIDER_H
#define WR_DIVIDER_H

#include "base/common.h"

typedef struct {
    int64_t divisor;
    uint64_t multiplier; // 2^(63 + shift) / divisor, rounded up
    unsigned shift;      // log2(divisor), rounded up
} wr_divider;

// `divisor` is positive.
static inline wr_divider wr_divider_of(int64_t divisor) {
    uint64_t less = (uint64_t)divisor - 1;
    unsigned shift = less ? 64 - (unsigned)__builtin_clzll(less) : 0;
    wr_u128 power = (wr_u128)1 << (63 + shift);
    return (wr_divider){divisor, (uint64_t)((power + less) / (uint64_t)divisor), shift};
}

// Rounds toward minus infinity: for a negative value, that is ~(~value / divisor).
static inline int64_t wr_divider_floor(wr_divider divider, int64_t value) {
    uint64_t sign = value < 0 ? UINT64_MAX : 0;
    wr_u128 product = (wr_u128)(((uint64_t)value ^ sign) << 1) * divider.multiplier;
    return (int64_t)(((uint64_t)(product >> 64) >> divider.shift) ^ sign);
}

// Rounds toward zero, as C does.
static inline int64_t wr_divider_truncate(wr_divider divider, int64_t value) {
    return wr_divider_floor(divider, value + (value < 0 ? divider.divisor - 1 : 0));
}

#endif
