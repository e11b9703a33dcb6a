// The few operations on 64 bytes that the scanners need, once for each kind of CPU. Bit i of a
// mask stands for block[i]. A scanner takes a set as a constant and is inlined with it, so the
// compiler shares the loads.
#ifndef WR_MASKS_H
#define WR_MASKS_H

#include "base/cpu.h"
#include "json/scan.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// How many entries past its result `list` may write.
enum { WR_LIST_SLACK = 16 };

typedef struct {
    uint64_t (*equal)(const char *block, char byte);
    uint64_t (*below)(const char *block, char limit); // bytes past ASCII are below any limit
    uint64_t (*running_xor)(uint64_t mask);
    uint32_t *(*list)(uint64_t mask, uint32_t base,
                      uint32_t *out); // appends base + each bit's place
} wr_mask_ops;

// Gathers the top bit of each byte.
static inline uint64_t wr_word_marks(uint64_t word) {
    return ((word & WR_EACH_BYTE(0x80)) * 0x0002040810204081) >> 56;
}

static inline uint64_t wr_equal_portable(const char *block, char byte) {
    uint64_t mask = 0;
#pragma GCC unroll 8
    for (int at = 0; at < 64; at += 8) {
        uint64_t word = wr_load_u64(block + at) ^ WR_EACH_BYTE(byte);
        mask |= wr_word_marks(~(((word & WR_EACH_BYTE(0x7F)) + WR_EACH_BYTE(0x7F)) | word)) << at;
    }
    return mask;
}

static inline uint64_t wr_below_portable(const char *block, char limit) {
    uint64_t mask = 0;
#pragma GCC unroll 8
    for (int at = 0; at < 64; at += 8) {
        uint64_t word = wr_load_u64(block + at);
        mask |= wr_word_marks(word | ~((word | WR_EACH_BYTE(0x80)) - WR_EACH_BYTE(limit))) << at;
    }
    return mask;
}

static inline uint64_t wr_running_xor_portable(uint64_t mask) {
#pragma GCC unroll 6
    for (int step = 1; step < 64; step *= 2) mask ^= mask << step;
    return mask;
}

// Writes eight at a time, needed or not, since a branch for each bit would often be mispredicted.
static inline uint32_t *wr_list_portable(uint64_t mask, uint32_t base, uint32_t *out) {
    uint32_t *end = out + __builtin_popcountll(mask);
    do {
#pragma GCC unroll 8
        for (int at = 0; at < 8; at++) {
            out[at] = base + (uint32_t)__builtin_ctzll(mask | UINT64_C(1) << 63);
            mask &= mask - 1;
        }
        out += 8;
    } while (mask);
    return end;
}

#define WR_MASKS_PORTABLE                                                                          \
    ((wr_mask_ops){wr_equal_portable, wr_below_portable, wr_running_xor_portable, wr_list_portable})

#if defined(__x86_64__)

WR_TARGET_AVX2 static inline __m256i wr_half_avx2(const char *block, int half) {
    return _mm256_loadu_si256((const __m256i *)block + half);
}

WR_TARGET_AVX2 static inline uint64_t wr_join_avx2(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

WR_TARGET_AVX2 static inline uint64_t wr_equal_avx2(const char *block, char byte) {
    __m256i all = _mm256_set1_epi8(byte);
    return wr_join_avx2(_mm256_cmpeq_epi8(all, wr_half_avx2(block, 0)),
                        _mm256_cmpeq_epi8(all, wr_half_avx2(block, 1)));
}

WR_TARGET_AVX2 static inline uint64_t wr_below_avx2(const char *block, char limit) {
    __m256i all = _mm256_set1_epi8(limit);
    return wr_join_avx2(_mm256_cmpgt_epi8(all, wr_half_avx2(block, 0)),
                        _mm256_cmpgt_epi8(all, wr_half_avx2(block, 1)));
}

WR_TARGET_AVX2 static inline uint64_t wr_running_xor_avx2(uint64_t mask) {
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)mask), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product);
}

#define WR_MASKS_AVX2                                                                              \
    ((wr_mask_ops){wr_equal_avx2, wr_below_avx2, wr_running_xor_avx2, wr_list_portable})

WR_TARGET_AVX512 static inline uint64_t wr_equal_avx512(const char *block, char byte) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(byte));
}

WR_TARGET_AVX512 static inline uint64_t wr_below_avx512(const char *block, char limit) {
    return _mm512_cmplt_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(limit));
}

WR_TARGET_AVX512 static inline uint32_t *wr_list_avx512(uint64_t mask, uint32_t base,
                                                        uint32_t *out) {
    const __m512i counting = _mm512_set_epi64(
        0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
        0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
    uint32_t *end = out + __builtin_popcountll(mask);
    __m512i places = _mm512_mask_compress_epi8(counting, mask, counting);
    do {
        __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(places));
        _mm512_storeu_si512(out, _mm512_add_epi32(wide, _mm512_set1_epi32((int)base)));
        places = _mm512_alignr_epi32(places, places, 4);
        out += 16;
    } while (out < end);
    return end;
}

#define WR_MASKS_AVX512                                                                            \
    ((wr_mask_ops){wr_equal_avx512, wr_below_avx512, wr_running_xor_avx2, wr_list_avx512})

#elif defined(__aarch64__)

// Takes the results for a block that was loaded interleaved: part j has bytes j, j + 4, ...
static inline uint64_t wr_join_neon(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
    uint8x16_t nibbles = vsriq_n_u8(vsriq_n_u8(d, c, 1), vsriq_n_u8(b, a, 1), 2);
    nibbles = vsriq_n_u8(nibbles, nibbles, 4);
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(nibbles), 4)), 0);
}

static inline uint64_t wr_equal_neon(const char *block, char byte) {
    uint8x16x4_t in = vld4q_u8((const uint8_t *)block);
    uint8x16_t all = vdupq_n_u8((uint8_t)byte);
    return wr_join_neon(vceqq_u8(in.val[0], all), vceqq_u8(in.val[1], all),
                        vceqq_u8(in.val[2], all), vceqq_u8(in.val[3], all));
}

static inline uint8x16_t wr_less_neon(uint8x16_t bytes, char limit) {
    return vcltq_s8(vreinterpretq_s8_u8(bytes), vdupq_n_s8((int8_t)limit));
}

static inline uint64_t wr_below_neon(const char *block, char limit) {
    uint8x16x4_t in = vld4q_u8((const uint8_t *)block);
    return wr_join_neon(wr_less_neon(in.val[0], limit), wr_less_neon(in.val[1], limit),
                        wr_less_neon(in.val[2], limit), wr_less_neon(in.val[3], limit));
}

#define WR_MASKS_NEON                                                                              \
    ((wr_mask_ops){wr_equal_neon, wr_below_neon, wr_running_xor_portable, wr_list_portable})

#endif

#endif
