// xxHash picks its kernels by the instructions that this file is compiled for.
#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t wr_hash_bytes_avx2(wr_str bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}
