#include "base/hash.h"

#include "base/cpu.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WORTH_WIDE_VECTORS = 1024 };

// With --state, every byte of an input file comes this way.
static uint64_t hash_long(wr_str bytes) {
    if (wr_simd_supported(WR_SIMD_AVX512)) return wr_hash_bytes_avx512(bytes);
    if (wr_simd_supported(WR_SIMD_AVX2)) return wr_hash_bytes_avx2(bytes);
    return XXH3_64bits(bytes.data, bytes.size);
}

uint64_t wr_hash_bytes(wr_str bytes) {
    if (bytes.size >= WORTH_WIDE_VECTORS) return hash_long(bytes);
    return XXH3_64bits(bytes.size ? bytes.data : "", bytes.size);
}
