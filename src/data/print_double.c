// The shortest decimal that reads back as a given double, by Giulietti's Schubfach method. The
// reals that round to the double form an interval. Scale it by the power of ten that makes its
// width at least 1 and less than 10: it then holds at most one multiple of ten, which is the
// answer if it exists, and otherwise the answer is the whole number in it nearest the double.
#include "data/print.h"
#include "data/print_digits.h"
#include "data/print_powers.h"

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

static int trailing_zeros(const char *digits, int count) {
    int zeros = 0;
    uint64_t word;
    while (!(word = wr_load_u64(digits + count - zeros - 8) ^ WR_ASCII_ZEROS)) zeros += 8;
    return zeros + __builtin_clzll(word) / 8;
}

static char *put_exponent(char *out, int exponent) {
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    uint32_t size = (uint32_t)(exponent < 0 ? -exponent : exponent);
    *out = '0';
    return wr_put_small(out + (size < 10), size);
}

// Copies runs of a fixed length, which is faster than copying only what is needed.
static char *lay_out(char *out, decimal number) {
    enum { RUN = 24 };
    char room[8 + 2 * RUN];
    memset(room, '0', sizeof room);
    char *digits = room + 8;
    int count = (int)(wr_put_unsigned(digits, number.digits) - digits);
    wr_store_u64(digits + count, WR_ASCII_ZEROS);
    int point = count + number.exponent; // how many digits come before it
    count -= trailing_zeros(digits, count);

    if (point < PLAIN_POINT_MIN || point > PLAIN_POINT_MAX) {
        out[0] = digits[0];
        out[1] = '.';
        memcpy(out + 2, digits + 1, RUN);
        return put_exponent(out + count + (count > 1), point - 1);
    }
    int whole = WR_MAX(point, 1);
    memcpy(out, digits + point - whole, RUN);
    out[whole] = '.';
    memcpy(out + whole + 1, digits + point, RUN);
    return out + whole + 1 + WR_MAX(count - point, 1);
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
    if (biased == EXPONENT_ALL_ONES) return put_word(out, WR_STR("Infinity"));
    if (biased == 0 && fraction == 0) return put_word(out, WR_STR("0.0"));

    uint64_t significand = fraction | (uint64_t)(biased != 0) << FRACTION_BITS;
    int exponent = WR_MAX(biased, 1) - EXPONENT_BIAS;
    return lay_out(out, shortest(significand, exponent, fraction == 0 && biased > 1));
}
