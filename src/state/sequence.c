#include "state/sequence.h"

#include "base/hash.h"

static uint64_t priority(uint32_t id) {
    return wr_hash_word(wr_hash_word(0, id), 0);
}

static wr_sequence_node *node_at(wr_store *store, uint32_t id) {
    return wr_store_relink(store, id);
}

// Hangs `id`, which may be 0, below `parent`, or at the root if that is 0.
static void attach(wr_store *store, wr_sequence *sequence, uint32_t parent, bool later,
                   uint32_t id) {
    *(parent ? &node_at(store, parent)->children[later] : &sequence->root) = id;
    if (id) node_at(store, id)->parent = parent;
}

static bool is_later_child(const wr_store *store, uint32_t id) {
    return wr_sequence_node_of(store, wr_sequence_node_of(store, id)->parent)->children[1] == id;
}

static void rotate_up(wr_store *store, wr_sequence *sequence, uint32_t id) {
    const wr_sequence_node *node = wr_sequence_node_of(store, id);
    const uint32_t parent = node->parent, above = wr_sequence_node_of(store, parent)->parent;
    const bool later = is_later_child(store, id);
    attach(store, sequence, above, is_later_child(store, parent), id);
    attach(store, sequence, parent, later, node->children[!later]);
    attach(store, sequence, id, !later, parent);
}

void wr_sequence_append(wr_store *store, wr_sequence *sequence, uint32_t id) {
    attach(store, sequence, sequence->last, true, id);
    sequence->last = id;
}

void wr_sequence_insert_below(wr_store *store, wr_sequence *sequence, uint32_t id, uint32_t parent,
                              bool later) {
    const wr_sequence_node *added = wr_sequence_node_of(store, id);
    if (!parent || (later && parent == sequence->last)) sequence->last = id;
    attach(store, sequence, parent, later, id);
    while (added->parent && priority(added->parent) < priority(id)) rotate_up(store, sequence, id);
}

void wr_sequence_insert(wr_store *store, wr_sequence *sequence, uint32_t id) {
    const int64_t order = wr_sequence_node_of(store, id)->order;
    uint32_t parent = sequence->last;
    bool later = true;
    const bool goes_last = !parent || wr_sequence_node_of(store, parent)->order <= order;
    for (uint32_t below = goes_last ? 0 : sequence->root; below;) {
        const wr_sequence_node *node = wr_sequence_node_of(store, below);
        parent = below;
        later = node->order <= order;
        below = node->children[later];
    }
    wr_sequence_insert_below(store, sequence, id, parent, later);
}

void wr_sequence_remove(wr_store *store, wr_sequence *sequence, uint32_t id) {
    if (sequence->last == id) sequence->last = wr_sequence_step(store, id, false);
    const wr_sequence_node *node = wr_sequence_node_of(store, id);
    const uint32_t *children = node->children;
    while (children[0] && children[1])
        rotate_up(store, sequence, children[priority(children[1]) > priority(children[0])]);
    attach(store, sequence, node->parent, is_later_child(store, id), children[0] | children[1]);
}
