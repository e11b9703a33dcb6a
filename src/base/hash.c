#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t wr_hash_bytes(wr_str bytes) {
    return XXH3_64bits(bytes.size ? bytes.data : "", bytes.size);
}
