// The inner steps of printing, for writers to inline. Digits are worked out side by side in the
// bytes of a word and stored at once, so each function may scribble on 8 bytes past its end.
#ifndef WR_PRINT_DIGITS_H
#define WR_PRINT_DIGITS_H

#include "base/calendar.h"

#define WR_ASCII_ZEROS UINT64_C(0x3030303030303030)
#define WR_TEN_TO_8 UINT64_C(100000000)

static inline void wr_store_u64(char *out, uint64_t word) {
    memcpy(out, &word, sizeof word);
}

// Turns each number below 100, in a lane at least 16 bits wide, into its two digits.
static inline uint64_t wr_split_pairs(uint64_t pairs, uint64_t lane_mask) {
    uint64_t tens = (pairs * 103 >> 10) & lane_mask;
    return (pairs << 8) - tens * (10 * 256 - 1);
}

// The digits of a number below 10^8, one a byte, the most significant in the lowest.
static inline uint64_t wr_eight_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    return wr_split_pairs((fours << 16) - hundreds * (100 * 65536 - 1), 0x000F000F000F000F);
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

// 12:00:00
static inline char *wr_put_clock(char *out, uint32_t second_of_day) {
    uint64_t minutes = second_of_day / 60, hours = second_of_day / 3600;
    uint64_t pairs = hours | (minutes - hours * 60) << 24 | (second_of_day - minutes * 60) << 48;
    wr_store_u64(out, wr_split_pairs(pairs, 0x000F00000F00000F) | 0x30303A30303A3030);
    return out + 8;
}

// Nothing, .500 or .500250
static inline char *wr_put_fraction(char *out, uint32_t micros) {
    uint64_t digits = wr_eight_digits(micros) >> 16;
    wr_store_u64(out, (digits | WR_ASCII_ZEROS) << 8 | '.');
    return out + (digits >> 24 ? 7 : 0) + (digits && !(digits >> 24) ? 4 : 0);
}

// T12:00:00.500Z
static inline char *wr_put_time_of_day(char *out, uint64_t micros) {
    *out = 'T';
    out = wr_put_clock(out + 1, (uint32_t)(micros / WR_US_PER_SECOND));
    out = wr_put_fraction(out, (uint32_t)(micros % WR_US_PER_SECOND));
    *out = 'Z';
    return out + 1;
}

#endif
