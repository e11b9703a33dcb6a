#include "state/reach.h"

static wr_reach reach_of(const wr_store *store, uint32_t offset, uint32_t id) {
    return *(const wr_reach *)((const char *)wr_store_read(store, id) + offset);
}

static wr_reach *edit_reach(wr_store *store, uint32_t offset, uint32_t id) {
    return (wr_reach *)((char *)wr_store_relink(store, id) + offset);
}

// Works out `furthest` again, from `id` up to but not including `top`.
static void repair(wr_store *store, uint32_t offset, uint32_t id, uint32_t top) {
    for (; id != top; id = wr_sequence_node_of(store, id)->parent) {
        const uint32_t *children = wr_sequence_node_of(store, id)->children;
        wr_reach *reach = edit_reach(store, offset, id);
        reach->furthest = reach->own;
        for (int later = 0; later < 2; later++) {
            if (!children[later]) continue;
            const int64_t below = reach_of(store, offset, children[later]).furthest;
            reach->furthest = WR_MAX(reach->furthest, below);
        }
    }
}

// The records that it rose past lie on the ways down to its two neighbours.
void wr_reach_note_inserted(wr_store *store, uint32_t offset, uint32_t id, int64_t reach) {
    edit_reach(store, offset, id)->own = reach;
    for (int later = 0; later < 2; later++) {
        if (wr_sequence_node_of(store, id)->children[later])
            repair(store, offset, wr_sequence_step(store, id, later), id);
    }
    repair(store, offset, id, 0);
}

void wr_reach_note_removed(wr_store *store, uint32_t offset, uint32_t id) {
    repair(store, offset, wr_sequence_node_of(store, id)->parent, 0);
}

static bool has_any(const wr_store *store, uint32_t offset, uint32_t subtree, int64_t least) {
    return subtree && reach_of(store, offset, subtree).furthest >= least;
}

// The subtree has one.
static uint32_t first_in(const wr_store *store, uint32_t offset, uint32_t id, int64_t least) {
    for (;;) {
        const uint32_t *children = wr_sequence_node_of(store, id)->children;
        const bool is_earlier = has_any(store, offset, children[0], least);
        if (!is_earlier && reach_of(store, offset, id).own >= least) return id;
        id = children[!is_earlier];
    }
}

uint32_t wr_reach_next(const wr_store *store, uint32_t offset, uint32_t id, int64_t least) {
    for (const wr_sequence_node *node = wr_sequence_node_of(store, id);;) {
        if (has_any(store, offset, node->children[1], least))
            return first_in(store, offset, node->children[1], least);
        for (bool is_after = false; !is_after;) {
            const uint32_t below = id;
            id = node->parent;
            if (!id) return 0;
            node = wr_sequence_node_of(store, id);
            is_after = node->children[0] == below;
        }
        if (reach_of(store, offset, id).own >= least) return id;
    }
}
