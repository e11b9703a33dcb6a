// Records of a wr_store in the order of a number, and equal ones in the order that they came, as
// many sequences that share the store. 0 is no record: reserve that id.
//
// A sequence is a treap with links to parents, whose priorities are hashes of the ids. Seeking and
// inserting take logarithmic time; stepping, removing and inserting at the end, constant time on
// average. One that is only appended to is a plain list, in which seeking is slow.
#ifndef WR_SEQUENCE_H
#define WR_SEQUENCE_H

#include "state/store.h"

// Empty if all zeros.
typedef struct {
    uint32_t root, last;
} wr_sequence;

// Each record starts with this.
typedef struct {
    uint32_t children[2]; // the earlier, then the later
    uint32_t parent;
    uint32_t owner; // not used here: room for what names the record's sequence
    int64_t order;
} wr_sequence_node;

static inline const wr_sequence_node *wr_sequence_node_of(const wr_store *store, uint32_t id) {
    return wr_store_read(store, id);
}

// The first record whose order is at least this.
static inline uint32_t wr_sequence_seek(const wr_store *store, wr_sequence sequence,
                                        int64_t order) {
    uint32_t found = 0;
    for (uint32_t id = sequence.root; id;) {
        const wr_sequence_node *node = wr_sequence_node_of(store, id);
        if (node->order >= order) found = id;
        id = node->children[node->order < order];
    }
    return found;
}

static inline uint32_t wr_sequence_first(const wr_store *store, wr_sequence sequence) {
    return wr_sequence_seek(store, sequence, INT64_MIN);
}

static inline uint32_t wr_sequence_step(const wr_store *store, uint32_t id, bool later) {
    const wr_sequence_node *node = wr_sequence_node_of(store, id);
    if (node->children[later]) {
        for (uint32_t below = node->children[later]; below;) {
            id = below;
            below = wr_sequence_node_of(store, id)->children[!later];
        }
        return id;
    }
    for (uint32_t above = node->parent; above; id = above, above = node->parent) {
        node = wr_sequence_node_of(store, above);
        if (node->children[!later] == id) return above;
    }
    return 0;
}

static inline uint32_t wr_sequence_next(const wr_store *store, wr_sequence sequence, uint32_t id) {
    return id == sequence.last ? 0 : wr_sequence_step(store, id, true);
}

// The record's links are zero and its order is set. A sequence takes only one of these two.
void wr_sequence_insert(wr_store *store, wr_sequence *sequence, uint32_t id);
void wr_sequence_append(wr_store *store, wr_sequence *sequence, uint32_t id);

// For an order that is no number: the caller has found the free link where the record belongs.
void wr_sequence_insert_below(wr_store *store, wr_sequence *sequence, uint32_t id, uint32_t parent,
                              bool later);

void wr_sequence_remove(wr_store *store, wr_sequence *sequence,
                        uint32_t id); // it stays in the store

#endif
