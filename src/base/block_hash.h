// A hash of 4 KiB that keeps pace with the cache, for text that is hashed as it is read. XXH3 alone
// takes twice as long, which shows in a fast query. It is the same on every CPU, and finds
// accidents, not forgeries.
#ifndef WR_BLOCK_HASH_H
#define WR_BLOCK_HASH_H

#include "base/cpu.h"

enum { WR_HASHED_BLOCK_BYTES = 4096 };

uint64_t wr_hash_block(wr_simd simd, const char *block);

#endif
