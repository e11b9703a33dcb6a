// Finds the items of a list by their hashes, where a scan would make long lists quadratic. The
// list is the caller's, and so is the test of whether a candidate is the item. Start from {0}.
#ifndef WR_INDEX_H
#define WR_INDEX_H

#include "base/arena.h"

typedef struct {
    uint32_t hash;
    uint32_t earlier; // the position before it in its bucket, or WR_NONE
} wr_index_link;

typedef struct {
    wr_index_link *links; // by position
    uint32_t *buckets;
    uint32_t count, capacity;
} wr_index;

// Notes the hash of the item at position `count`. False if memory ran out.
WR_MUST_USE bool wr_index_add(wr_index *index, uint64_t hash, wr_arena *arena);

// The last position whose item may have that hash, and the next such before `position`; or WR_NONE.
uint32_t wr_index_last(const wr_index *index, uint64_t hash);
uint32_t wr_index_before(const wr_index *index, uint32_t position);

#define WR_EACH_CANDIDATE(index, hash, position)                                                   \
    for (uint32_t position /* NOLINT(bugprone-macro-parentheses) */ = wr_index_last(index, hash);  \
         (position) != WR_NONE; (position) = wr_index_before(index, position))

#endif
