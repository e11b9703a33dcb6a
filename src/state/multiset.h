// Strings of bytes in their order, each with a count, as many small trees in one heap. A tree is a
// treap whose priorities are hashes of the handles, and every step takes logarithmic time. Its
// root lives with its owner; 0 is an empty one.
#ifndef WR_MULTISET_H
#define WR_MULTISET_H

#include "base/text.h"
#include "state/heap.h"

// Adds `weight` to the item's count, and sets *count to the sum. An item goes at 0, and below
// that nothing changes. False if memory ran out.
WR_MUST_USE bool wr_multiset_add(wr_heap *heap, wr_handle *root, wr_str item, int64_t weight,
                                 int64_t *count);

// Its bytes last until it goes. The count is 0 if there is no such item.
typedef struct {
    wr_str bytes;
    int64_t count;
} wr_multiset_item;

// Likewise, for items that each carry a number of their owner's. A new one takes *tag, and an old
// one sets it. *item brings the weight as its count, and is left with the sum, and with the stored
// bytes if that is positive.
WR_MUST_USE bool wr_multiset_add_tagged(wr_heap *heap, wr_handle *root, wr_multiset_item *item,
                                        uint32_t *tag);

static inline uint32_t wr_multiset_tag(wr_multiset_item stored) {
    return wr_load_u32(stored.bytes.data + stored.bytes.size);
}

// The item that has `rank` others before it, repeats included.
wr_multiset_item wr_multiset_at(const wr_heap *heap, wr_handle root, int64_t rank);

// How many items are less than this one, repeats included.
int64_t wr_multiset_rank(const wr_heap *heap, wr_handle root, wr_str item);

// The least item beyond those that start with `prefix`.
wr_multiset_item wr_multiset_after(const wr_heap *heap, wr_handle root, wr_str prefix);

void wr_multiset_free(wr_heap *heap, wr_handle root);

#endif
