#include "state/ordered.h"

#include "base/hash.h"

static uint64_t priority(uint32_t id) {
    return wr_hash_word(wr_hash_word(0, id), 0);
}

static uint32_t *link_toward(wr_store *store, uint32_t id, int64_t time) {
    wr_ordered_node *node = wr_store_relink(store, id);
    return time < node->time ? &node->earlier : &node->later;
}

void wr_ordered_insert(wr_store *store, uint32_t *root, uint32_t id) {
    wr_ordered_node *added = wr_store_relink(store, id);
    uint32_t *link = root;
    while (*link && priority(*link) > priority(id)) link = link_toward(store, *link, added->time);

    // What hung there is split by time into the new record's two sides.
    uint32_t rest = *link, *earlier = &added->earlier, *later = &added->later;
    *link = id;
    while (rest) {
        wr_ordered_node *node = wr_store_relink(store, rest);
        if (node->time < added->time) {
            *earlier = rest;
            earlier = &node->later;
            rest = node->later;
        } else {
            *later = rest;
            later = &node->earlier;
            rest = node->earlier;
        }
    }
    *earlier = *later = 0;
}

void wr_ordered_remove(wr_store *store, uint32_t *root, uint32_t id) {
    const wr_ordered_node *removed = wr_store_read(store, id);
    uint32_t *link = root;
    while (*link != id) link = link_toward(store, *link, removed->time);

    // Its two sides are zipped together in its place.
    uint32_t earlier = removed->earlier, later = removed->later;
    while (earlier && later) {
        bool takes_earlier = priority(earlier) > priority(later);
        uint32_t *side = takes_earlier ? &earlier : &later;
        wr_ordered_node *node = wr_store_relink(store, *side);
        *link = *side;
        link = takes_earlier ? &node->later : &node->earlier;
        *side = *link;
    }
    *link = earlier | later;
}
