// What every file needs: fixed-width types, compiler hints and a little arithmetic.
#ifndef WR_COMMON_H
#define WR_COMMON_H

#include <assert.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WR_MUST_USE __attribute__((warn_unused_result))
#define WR_ALWAYS_INLINE inline __attribute__((always_inline))
#define WR_COLD __attribute__((cold, noinline))
#define WR_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define WR_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define WR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define WR_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WR_MAX(a, b) ((a) > (b) ? (a) : (b))

// GCC tells of its sanitizers by macros, and clang by features.
#if defined(__has_feature)
#define WR_HAS_FEATURE(feature) __has_feature(feature)
#else
#define WR_HAS_FEATURE(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || WR_HAS_FEATURE(address_sanitizer)
#define WR_SANITIZES_ADDRESSES
#endif
#if defined(__SANITIZE_THREAD__) || WR_HAS_FEATURE(thread_sanitizer)
#define WR_SANITIZES_THREADS
#endif

// An index that names nothing.
#define WR_NONE UINT32_MAX

// Aligned to 8 bytes only, so that they can sit anywhere in a state record or an arena.
typedef __int128 wr_i128 __attribute__((aligned(8)));
typedef unsigned __int128 wr_u128 __attribute__((aligned(8)));

static inline size_t wr_round_up(size_t size, size_t power_of_two) {
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

// Rounds toward minus infinity. `divisor` is positive.
static inline int64_t wr_floor_div(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static inline int64_t wr_floor_mod(int64_t value, int64_t divisor) {
    int64_t rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

static inline int64_t wr_add_clamped(int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum)) return b < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

static inline int64_t wr_subtract_clamped(int64_t a, int64_t b) {
    int64_t difference;
    if (__builtin_sub_overflow(a, b, &difference)) return b < 0 ? INT64_MAX : INT64_MIN;
    return difference;
}

static inline uint64_t wr_load_u64(const void *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline uint32_t wr_load_u32(const void *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

// GCC drops a call to a function that only prefetches, unless something in it is volatile.
static WR_ALWAYS_INLINE void wr_prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

// Bitmaps are arrays of 64-bit words, least significant bit first.
static inline size_t wr_bitmap_words(size_t bits) {
    return (bits + 63) / 64;
}

static inline bool wr_bit(const uint64_t *bitmap, size_t at) {
    return (bitmap[at / 64] >> (at % 64)) & 1;
}

static inline void wr_bit_set(uint64_t *bitmap, size_t at) {
    bitmap[at / 64] |= UINT64_C(1) << (at % 64);
}

static inline void wr_bit_clear(uint64_t *bitmap, size_t at) {
    bitmap[at / 64] &= ~(UINT64_C(1) << (at % 64));
}

#endif
