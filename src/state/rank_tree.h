// Byte strings in order, each with a count, as many trees that share a heap. A tree knows how many
// places come before each node, both now and when it was last settled, so its owner can find what
// a batch of changes has moved without visiting the rest.
//
// A tree is a treap whose priorities are hashes of the handles. Its root lives with its owner, and
// 0 is the empty tree. No string of a tree is a prefix of another.
#ifndef WR_RANK_TREE_H
#define WR_RANK_TREE_H

#include "base/text.h"
#include "state/heap.h"

typedef struct {
    int64_t now, before;
} wr_places;

typedef struct {
    wr_handle children[2]; // the earlier, then the later
    union {                // for the owner, and 0 at first
        wr_handle members; // a further tree
        uint64_t record;
    };
    wr_places own, total;   // `total` includes its children's
    uint32_t size;          // of `bytes`
    uint32_t key_size : 31; // for the owner: where in them its row starts
    uint32_t touched : 1;   // it or a node below it has changed since it was settled
    char bytes[];
} wr_rank_node;

static inline const wr_rank_node *wr_rank_node_of(const wr_heap *heap, wr_handle node) {
    return wr_heap_read(heap, node);
}

static inline wr_places wr_rank_tree_total(const wr_heap *heap, wr_handle root) {
    return root ? wr_rank_node_of(heap, root)->total : (wr_places){0};
}

// The node with these bytes, or 0.
wr_handle wr_rank_tree_find(const wr_heap *heap, wr_handle root, wr_str bytes);

// Whether `limit` places are taken by nodes that come before every string that starts with `key`.
bool wr_rank_tree_is_past(const wr_heap *heap, wr_handle root, wr_str key, int64_t limit);

// Adds to the places of the node with these bytes, which is made if there is none, and returns it;
// or 0 if memory ran out. A node with no places stays until it is settled.
WR_MUST_USE wr_handle wr_rank_tree_add(wr_heap *heap, wr_handle *root, wr_str bytes,
                                       uint32_t key_size, int64_t places);

// Makes the present of the node at *link its past, once its children's is. If it has no places, it
// is taken out of the tree and returned for the caller to free; else this returns 0.
wr_handle wr_rank_tree_settle(wr_heap *heap, wr_handle *link);

#endif
