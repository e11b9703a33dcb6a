// The shortest decimal that reads back as a given double, by Giulietti's Schubfach method. The
// reals that round to the double form an interval. Scale it by the power of ten that makes its
// width at least 1 and less than 10: it then holds at most one multiple of ten, which is the
// answer if it exists, and otherwise the answer is the whole number in it nearest the double.
#include "data/print.h"
#include "data/print_digits.h"
#include "data/print_powers.h"

#include <math.h>

enum { FRACTION_BITS = 52, EXPONENT_ALL_ONES = 0x7FF, EXPONENT_BIAS = 1075 };

// Numbers from 0.0001 to below 10^16 are written without an exponent.
enum { PLAIN_POINT_MIN = -3, PLAIN_POINT_MAX = 16 };

typedef struct {
    uint64_t digits; // from 1 to below 10^17
    int exponent;
} decimal;

// The whole part of the product, made odd if anything was cut off, so that it compares with
// an even number as the exact product would.
static uint64_t scale(const uint64_t power[2], uint64_t value) {
    wr_u128 product = (wr_u128)power[0] * value + ((wr_u128)power[1] * value >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

// Of significand * 2^exponent. At a power of two, the double below is only half as far away.
static decimal shortest(uint64_t significand, int exponent, bool lopsided) {
    // Fixed-point log10(2), log10(4/3) and log2(10), which give exact floors for every double.
    int tens = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = exponent + (-tens * 1741647 >> 19) + 1;
    const uint64_t *power = wr_print_powers[-tens - WR_PRINT_POWER_MIN];

    // In quarters. Ties read back to the even significand, so an odd one loses both ends.
    uint64_t odd = significand & 1;
    uint64_t low = scale(power, (4 * significand - 2 + lopsided) << shift) + odd;
    uint64_t middle = scale(power, 4 * significand << shift);
    uint64_t high = scale(power, (4 * significand + 2) << shift) - odd;

    uint64_t fewer = high / 40;
    if (fewer * 40 >= low) return (decimal){fewer, tens + 1};

    uint64_t below = middle / 4;
    bool nearer_above = middle % 4 + (below & 1) > 2;
    bool up = 4 * below < low || (nearer_above && 4 * below + 4 <= high);
    return (decimal){below + up, tens};
}

static char *put_exponent(char *out, int exponent) {
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    uint32_t size = (uint32_t)(exponent < 0 ? -exponent : exponent);
    *out = '0';
    return wr_put_small(out + (size < 10), size);
}

static void store_digits(char *out, wr_u128 digits) {
    wr_store_u64(out, (uint64_t)digits | WR_ASCII_ZEROS);
    wr_store_u64(out + 8, (uint64_t)(digits >> 64) | WR_ASCII_ZEROS);
}

// Of a word of digits, without the zeros at its end.
static int significant(uint64_t digits) {
    return digits ? 8 - __builtin_clzll(digits) / 8 : 0;
}

// Stores all 17 digits whatever is needed, and keeps them in registers until then.
static char *lay_out(char *out, decimal number) {
    const uint64_t ten_to_16 = WR_TEN_TO_8 * WR_TEN_TO_8;
    while (WR_UNLIKELY(number.digits < ten_to_16 / 100)) // only a subnormal has so few
        number = (decimal){number.digits * 10, number.exponent - 1};
    for (int step = 0; step < 2; step++) {
        uint64_t is_short = number.digits < ten_to_16;
        number = (decimal){number.digits * (1 + 9 * is_short), number.exponent - (int)is_short};
    }
    char first = (char)('0' + number.digits / ten_to_16);
    uint64_t middle = wr_eight_digits((uint32_t)(number.digits % ten_to_16 / WR_TEN_TO_8));
    uint64_t last = wr_eight_digits((uint32_t)(number.digits % WR_TEN_TO_8));
    wr_u128 rest = (wr_u128)last << 64 | middle;
    int count = 1 + (last ? 8 + significant(last) : significant(middle));
    int point = 17 + number.exponent; // how many digits come before it

    if (point < PLAIN_POINT_MIN || point > PLAIN_POINT_MAX) {
        out[0] = first;
        out[1] = '.';
        store_digits(out + 2, rest);
        return put_exponent(out + count + (count > 1), point - 1);
    }
    if (point <= 0) {
        wr_store_u64(out, WR_ASCII_ZEROS);
        out[1] = '.';
        out += 2 - point;
    }
    out[0] = first;
    store_digits(out + 1, rest);
    if (point <= 0) return out + count;
    out[point] = '.';
    store_digits(out + point + 1, rest >> 8 * (point - 1));
    return out + 1 + WR_MAX(count, point + 1);
}

// Prices and measurements mostly have at most 6 decimals. No two numbers of up to 15 digits read
// as the same double, so one that does read as this is the shortest. Returns NULL otherwise.
static char *put_few_decimals(char *out, double size) {
    if (!(size >= 1e-4 && size < 1e8)) return NULL;
    int64_t millionths = (int64_t)(size * 2e6 + 1) / 2;
    if ((double)millionths / 1e6 != size) return NULL;
    out = wr_put_small(out, (uint32_t)((uint64_t)millionths / 1000000));
    uint64_t decimals = wr_six_digits((uint32_t)((uint64_t)millionths % 1000000));
    wr_store_u64(out, (decimals | WR_ASCII_ZEROS) << 8 | '.');
    return out + 1 + significant(decimals | 1);
}

static char *put_word(char *out, wr_str word) {
    return (char *)memcpy(out, word.data, word.size) + word.size;
}

char *wr_print_double(char *out, double value) {
    uint64_t bits = wr_load_u64(&value);
    uint64_t fraction = bits & ((UINT64_C(1) << FRACTION_BITS) - 1);
    int biased = (int)(bits >> FRACTION_BITS) & EXPONENT_ALL_ONES;
    if (biased == EXPONENT_ALL_ONES && fraction) return put_word(out, WR_STR("NaN"));

    *out = '-';
    out += bits >> 63;
    char *end = put_few_decimals(out, fabs(value));
    if (end) return end;
    if (biased == EXPONENT_ALL_ONES) return put_word(out, WR_STR("Infinity"));
    if (biased == 0 && fraction == 0) return put_word(out, WR_STR("0.0"));

    uint64_t significand = fraction | (uint64_t)(biased != 0) << FRACTION_BITS;
    int exponent = WR_MAX(biased, 1) - EXPONENT_BIAS;
    return lay_out(out, shortest(significand, exponent, fraction == 0 && biased > 1));
}
