#include "state/rank_tree.h"

#include "base/hash.h"

static uint64_t priority(wr_handle node) {
    return wr_hash_word(wr_hash_word(0, node), 0);
}

// 0 if one is a prefix of the other.
static int compare(wr_str bytes, const wr_rank_node *node) {
    return memcmp(bytes.data, node->bytes, WR_MIN(bytes.size, node->size));
}

static void recount(const wr_heap *heap, wr_rank_node *node) {
    const wr_places earlier = wr_rank_tree_total(heap, node->children[0]);
    const wr_places later = wr_rank_tree_total(heap, node->children[1]);
    node->total = (wr_places){earlier.now + node->own.now + later.now,
                              earlier.before + node->own.before + later.before};
}

wr_handle wr_rank_tree_find(const wr_heap *heap, wr_handle root, wr_str bytes) {
    while (root) {
        const wr_rank_node *node = wr_rank_node_of(heap, root);
        const int order = compare(bytes, node);
        if (order == 0) break;
        root = node->children[order > 0];
    }
    return root;
}

bool wr_rank_tree_is_past(const wr_heap *heap, wr_handle root, wr_str key, int64_t limit) {
    while (limit > 0 && wr_rank_tree_total(heap, root).now >= limit) {
        const wr_rank_node *node = wr_rank_node_of(heap, root);
        const bool follows = compare(key, node) > 0;
        root = node->children[follows];
        if (follows) limit -= node->total.now - wr_rank_tree_total(heap, root).now;
    }
    return limit <= 0;
}

static wr_handle create_node(wr_heap *heap, wr_str bytes, uint32_t key_size, int64_t places) {
    const wr_handle made = wr_heap_alloc(heap, sizeof(wr_rank_node) + bytes.size);
    if (!made) return 0;
    wr_rank_node *node = wr_heap_edit(heap, made);
    *node = (wr_rank_node){.own.now = places,
                           .total.now = places,
                           .size = (uint32_t)bytes.size,
                           .key_size = key_size & INT32_MAX,
                           .touched = true};
    memcpy(node->bytes, bytes.data, bytes.size);
    return made;
}

// Puts the node's child on that side in its place.
static void lift_child(wr_heap *heap, wr_handle *link, bool side) {
    wr_rank_node *parent = wr_heap_edit(heap, *link);
    const wr_handle lifted = parent->children[side];
    wr_rank_node *child = wr_heap_edit(heap, lifted);
    parent->children[side] = child->children[!side];
    child->children[!side] = *link;
    child->total = parent->total;
    recount(heap, parent);
    *link = lifted;
}

wr_handle wr_rank_tree_add(wr_heap *heap, wr_handle *root, wr_str bytes, uint32_t key_size,
                           int64_t places) {
    if (!*root) return *root = create_node(heap, bytes, key_size, places);
    wr_rank_node *node = wr_heap_edit(heap, *root);
    node->total.now += places;
    node->touched = true;
    const int order = compare(bytes, node);
    if (order == 0) {
        node->own.now += places;
        return *root;
    }
    wr_handle *child = &node->children[order > 0];
    const wr_handle found = wr_rank_tree_add(heap, child, bytes, key_size, places);
    if (found && found == *child && priority(found) > priority(*root))
        lift_child(heap, root, order > 0);
    return found;
}

static wr_handle join(wr_heap *heap, wr_handle earlier, wr_handle later) {
    if (!earlier || !later) return earlier | later;
    const bool earlier_leads = priority(earlier) > priority(later);
    const wr_handle top = earlier_leads ? earlier : later;
    wr_rank_node *node = wr_heap_edit(heap, top);
    wr_handle *inner = &node->children[earlier_leads];
    *inner = earlier_leads ? join(heap, *inner, later) : join(heap, earlier, *inner);
    recount(heap, node);
    return top;
}

wr_handle wr_rank_tree_settle(wr_heap *heap, wr_handle *link) {
    const wr_handle settled = *link;
    wr_rank_node *node = wr_heap_edit(heap, settled);
    if (node->own.now == 0) {
        *link = join(heap, node->children[0], node->children[1]);
        return settled;
    }
    node->own.before = node->own.now;
    node->touched = false;
    recount(heap, node);
    return 0;
}
