// Records of a wr_store kept in the order of a time, as many small trees that share the store.
// A tree is a treap whose priorities are hashes of the ids, so it stays shallow whatever order
// the times come in. Its root lives with its owner, and 0 is no record: reserve that id.
#ifndef WR_ORDERED_H
#define WR_ORDERED_H

#include "state/store.h"

// Each record starts with this. Times in a tree differ; one may change if the order does not.
typedef struct {
    uint32_t earlier, later;
    int64_t time;
} wr_ordered_node;

typedef struct {
    uint32_t at_or_before, after;
} wr_neighbours;

static inline wr_neighbours wr_ordered_around(const wr_store *store, uint32_t root, int64_t time) {
    wr_neighbours found = {0};
    for (uint32_t id = root; id;) {
        const wr_ordered_node *node = wr_store_read(store, id);
        if (node->time <= time) {
            found.at_or_before = id;
            id = node->later;
        } else {
            found.after = id;
            id = node->earlier;
        }
    }
    return found;
}

void wr_ordered_insert(wr_store *store, uint32_t *root, uint32_t id);
void wr_ordered_remove(wr_store *store, uint32_t *root, uint32_t id); // it stays in the store

#endif
