// The inner steps of printing, for writers to inline. Digits are put side by side in the
// bytes of a word and stored at once, so each function may scribble on 8 bytes past its end.
#ifndef WR_PRINT_DIGITS_H
#define WR_PRINT_DIGITS_H

#include "base/calendar.h"

#define WR_ASCII_ZEROS UINT64_C(0x3030303030303030)
#define WR_TEN_TO_8 UINT64_C(100000000)

static inline void wr_store_u64(char *out, uint64_t word) {
    memcpy(out, &word, sizeof word);
}

// The digits of each number below 1000, one a byte, the most significant in the lowest.
extern const uint32_t wr_three_digits[1000];

// The same for numbers below 10^2, 10^6 and 10^8.
static inline uint64_t wr_two_digits(uint32_t value) {
    return wr_three_digits[value] >> 8;
}

static inline uint64_t wr_six_digits(uint32_t value) {
    return wr_three_digits[value / 1000] | (uint64_t)wr_three_digits[value % 1000] << 24;
}

static inline uint64_t wr_eight_digits(uint32_t value) {
    uint32_t millions = value / 1000000, thousands = value / 1000;
    return wr_two_digits(millions) | (uint64_t)wr_three_digits[thousands - millions * 1000] << 16 |
           (uint64_t)wr_three_digits[value - thousands * 1000] << 40;
}

// These two take a number below 10^8. The first keeps leading zeros.
static inline char *wr_put_eight(char *out, uint32_t value) {
    wr_store_u64(out, wr_eight_digits(value) | WR_ASCII_ZEROS);
    return out + 8;
}

static inline char *wr_put_small(char *out, uint32_t value) {
    uint64_t digits = wr_eight_digits(value);
    unsigned zero_bits = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) & 56;
    wr_store_u64(out, (digits | WR_ASCII_ZEROS) >> zero_bits);
    return out + 8 - zero_bits / 8;
}

char *wr_put_unsigned(char *out, uint64_t value);

static inline char *wr_put_bigint(char *out, int64_t value) {
    if (WR_LIKELY((uint64_t)value < WR_TEN_TO_8)) return wr_put_small(out, (uint32_t)value);
    *out = '-';
    return wr_put_unsigned(out + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

// 00.500Z: the end of a timestamp, with no decimals, 3 or 6.
static inline char *wr_put_seconds(char *out, uint32_t micros_of_minute) {
    uint64_t digits = wr_eight_digits(micros_of_minute);
    wr_store_u64(out + 1, digits | WR_ASCII_ZEROS);
    uint16_t whole = (uint16_t)(digits | WR_ASCII_ZEROS);
    memcpy(out, &whole, sizeof whole);
    out[2] = '.';
    out += 2 + 4 * (size_t)(digits >> 16 != 0) + 3 * (size_t)(digits >> 40 != 0);
    *out = 'Z';
    return out + 1;
}

// 12:00:
static inline char *wr_put_minutes(char *out, uint32_t minutes) {
    wr_store_u64(out,
                 wr_two_digits(minutes / 60) | wr_two_digits(minutes % 60) << 24 | 0x3A30303A3030);
    return out + 6;
}

#endif
