// Exact decimals: integers of up to 38 digits, in units of 10^-scale.
#ifndef WR_DECIMAL_H
#define WR_DECIMAL_H

#include "expr/expr.h"

#define WR_DECIMAL_OF_BIGINT ((wr_type){WR_DECIMAL, 19, 0})
#define WR_TEN_TO_19 ((wr_i128)UINT64_C(10000000000000000000))

wr_i128 wr_power_of_ten(int exponent); // 0 to 38

static inline bool wr_decimal_fits(wr_i128 value) {
    return value < WR_TEN_TO_19 * WR_TEN_TO_19 && value > -WR_TEN_TO_19 * WR_TEN_TO_19;
}

WR_MUST_USE bool wr_decimal_multiply_wide(wr_i128 a, wr_i128 b, wr_i128 *out);

// False if the product has more than 38 digits, which that of two int64_t never has.
WR_MUST_USE static inline bool wr_decimal_multiply(wr_i128 a, wr_i128 b, wr_i128 *out) {
    if (WR_UNLIKELY((int64_t)a != a || (int64_t)b != b)) return wr_decimal_multiply_wide(a, b, out);
    *out = (wr_i128)(int64_t)a * (int64_t)b;
    return true;
}

// Drops the last `digits` digits; halves round away from zero.
wr_i128 wr_decimal_round(wr_i128 value, int digits);

double wr_decimal_to_double(wr_i128 value, uint8_t scale); // correctly rounded

// These hold the precision to 38.
wr_type wr_decimal_type(int precision, int scale);
wr_type wr_decimal_common_type(wr_type a, wr_type b);

// The least type that holds a number written with no exponent; false if there is none.
WR_MUST_USE bool wr_decimal_type_of_text(wr_str text, wr_type *out);

// The least type that holds a DECIMAL, a BIGINT or a quoted literal.
wr_type wr_decimal_type_of(const wr_expr *expr);

#endif
