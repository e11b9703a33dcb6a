// Hashes that decide where state lives. They are the same on every CPU and in every version:
// changing one would move keys between key groups.
#ifndef WR_HASH_H
#define WR_HASH_H

#include "base/text.h"

uint64_t wr_hash_bytes(wr_str bytes); // XXH3, 64 bits

// Adds a word to a hash: one wide multiplication, folded so that every bit reaches both ends.
static inline uint64_t wr_hash_word(uint64_t hash, uint64_t word) {
    wr_u128 product = (wr_u128)(hash ^ word ^ 0x2D358DCCAA6C78A5) * 0x9E3779B97F4A7C15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#endif
