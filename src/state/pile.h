// Bytes in a heap that grow at their end. A pile of zeros is empty.
#ifndef WR_PILE_H
#define WR_PILE_H

#include "state/heap.h"

typedef struct {
    wr_handle block;
    size_t size;
} wr_pile;

// Room for `more` bytes, at least one, or NULL. The caller adds what it wrote to `size`.
WR_MUST_USE static inline char *wr_pile_reserve(wr_heap *heap, wr_pile *pile, size_t more) {
    size_t capacity = wr_heap_size(heap, pile->block);
    if (WR_UNLIKELY(more > capacity - pile->size) &&
        !wr_heap_grow(heap, &pile->block, WR_MAX(pile->size + more, 2 * capacity)))
        return NULL;
    return (char *)wr_heap_edit(heap, pile->block) + pile->size;
}

WR_MUST_USE static inline bool wr_pile_add_word(wr_heap *heap, wr_pile *pile, uint64_t word) {
    char *end = wr_pile_reserve(heap, pile, sizeof word);
    if (!end) return false;
    memcpy(end, &word, sizeof word);
    pile->size += sizeof word;
    return true;
}

#endif
