#include "base/block_hash.h"

#include "base/hash.h"

enum { LANES = 16, STRIPE_BYTES = LANES * 8, TURN_BITS = 29 };

// Fletcher's two sums for each lane. A change to one word always shows in the first. The second
// tells where words lie, and is turned so that changes to their high bits do not fall off its end.
static WR_ALWAYS_INLINE uint64_t hash_block(const char *block) {
    uint64_t sums[LANES] = {0}, turned[LANES] = {0};
    for (size_t at = 0; at < WR_HASHED_BLOCK_BYTES; at += STRIPE_BYTES) {
#pragma GCC unroll 4 // GCC would otherwise unroll it whole, and then not vectorise it
        for (size_t lane = 0; lane < LANES; lane++) {
            sums[lane] += wr_load_u64(block + at + lane * 8);
            const uint64_t next = turned[lane] + sums[lane];
            turned[lane] = next << TURN_BITS | next >> (64 - TURN_BITS);
        }
    }
    return wr_hash_word(wr_hash_bytes((wr_str){(const char *)sums, sizeof sums}),
                        wr_hash_bytes((wr_str){(const char *)turned, sizeof turned}));
}

#if defined(__x86_64__)
WR_TARGET_AVX2 static uint64_t hash_block_avx2(const char *block) {
    return hash_block(block);
}

WR_TARGET_AVX512 static uint64_t hash_block_avx512(const char *block) {
    return hash_block(block);
}
#endif

uint64_t wr_hash_block(wr_simd simd, const char *block) {
#if defined(__x86_64__)
    if (simd == WR_SIMD_AVX512) return hash_block_avx512(block);
    if (simd == WR_SIMD_AVX2) return hash_block_avx2(block);
#endif
    (void)simd;
    return hash_block(block);
}
