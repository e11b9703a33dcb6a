#include "state/multiset.h"

#include "base/hash.h"

typedef struct {
    wr_handle children[2]; // the lesser, then the greater
    int64_t count;
    int64_t total; // with all below it
    uint32_t size;
    char bytes[];
} node;

typedef struct {
    wr_heap *heap;
    wr_str item;
    int64_t weight, count;
    bool out_of_memory;
    uint32_t *tag;      // or NULL
    const char *stored; // the item's bytes
} change;

static uint64_t priority(wr_handle at) {
    return wr_hash_word(wr_hash_word(0, at), 0);
}

static int64_t total_of(const wr_heap *heap, wr_handle at) {
    return at ? ((const node *)wr_heap_read(heap, at))->total : 0;
}

static wr_multiset_item item_of(const node *found) {
    return (wr_multiset_item){{found->bytes, found->size}, found->count};
}

// The first word nearly always decides.
static inline int compare(wr_str a, wr_str b) {
    if (a.size >= sizeof(uint64_t) && b.size >= sizeof(uint64_t)) {
        const uint64_t x = wr_load_u64(a.data), y = wr_load_u64(b.data);
        if (x != y) return __builtin_bswap64(x) < __builtin_bswap64(y) ? -1 : 1;
    }
    return wr_str_compare(a, b);
}

// All of `lesser` comes before all of `greater`.
static wr_handle join(wr_heap *heap, wr_handle lesser, wr_handle greater) {
    if (!lesser || !greater) return lesser | greater;
    if (priority(lesser) > priority(greater)) {
        node *top = wr_heap_edit(heap, lesser);
        top->total += total_of(heap, greater);
        top->children[1] = join(heap, top->children[1], greater);
        return lesser;
    }
    node *top = wr_heap_edit(heap, greater);
    top->total += total_of(heap, lesser);
    top->children[0] = join(heap, lesser, top->children[0]);
    return greater;
}

static void lift_child(wr_heap *heap, wr_handle *link, bool greater) {
    node *parent = wr_heap_edit(heap, *link);
    const wr_handle lifted = parent->children[greater];
    node *child = wr_heap_edit(heap, lifted);
    const int64_t total = parent->total;
    parent->children[greater] = child->children[!greater];
    parent->total += total_of(heap, parent->children[greater]) - child->total;
    child->children[!greater] = *link;
    child->total = total;
    *link = lifted;
}

static bool add_leaf(change *c, wr_handle *link) {
    c->count = c->weight;
    if (c->weight <= 0) return false;
    *link = wr_heap_alloc(c->heap,
                          offsetof(node, bytes) + c->item.size + (c->tag ? sizeof *c->tag : 0));
    c->out_of_memory = !*link;
    if (!*link) return false;
    node *leaf = wr_heap_edit(c->heap, *link);
    leaf->children[0] = leaf->children[1] = 0;
    leaf->count = leaf->total = c->weight;
    leaf->size = (uint32_t)c->item.size;
    c->stored = memcpy(leaf->bytes, c->item.data, c->item.size);
    if (c->tag) memcpy(leaf->bytes + c->item.size, c->tag, sizeof *c->tag);
    return true;
}

// Returns whether the tree changed.
static bool apply(change *c, wr_handle *link) {
    if (!*link) return add_leaf(c, link);
    const wr_handle at = *link;
    node *here = wr_heap_edit(c->heap, at);
    for (int side = 0; side < 2; side++) { // both, since the comparison is hard to predict
        if (here->children[side]) wr_prefetch(wr_heap_read(c->heap, here->children[side]));
    }
    const int order = compare(c->item, item_of(here).bytes);
    if (order) {
        wr_handle *below = &here->children[order > 0];
        const wr_handle child = *below;
        if (!apply(c, below)) return false;
        here->total += c->weight;
        if (*below != child && *below && priority(*below) > priority(at))
            lift_child(c->heap, link, order > 0);
        return true;
    }
    if (c->tag) *c->tag = wr_multiset_tag(item_of(here));
    c->stored = here->bytes;
    c->count = here->count + c->weight;
    if (c->count < 0) return false;
    here->count = c->count;
    here->total += c->weight;
    if (c->count == 0) {
        *link = join(c->heap, here->children[0], here->children[1]);
        wr_heap_free(c->heap, at);
    }
    return true;
}

bool wr_multiset_add(wr_heap *heap, wr_handle *root, wr_str item, int64_t weight, int64_t *count) {
    change c = {heap, item, weight, .out_of_memory = item.size > UINT32_MAX};
    if (!c.out_of_memory) apply(&c, root);
    *count = c.count;
    return !c.out_of_memory;
}

bool wr_multiset_add_tagged(wr_heap *heap, wr_handle *root, wr_multiset_item *item, uint32_t *tag) {
    change c = {heap, item->bytes, item->count, .out_of_memory = item->bytes.size > UINT32_MAX};
    c.tag = tag;
    if (!c.out_of_memory) apply(&c, root);
    *item = (wr_multiset_item){{c.stored, c.item.size}, c.count};
    return !c.out_of_memory;
}

wr_multiset_item wr_multiset_at(const wr_heap *heap, wr_handle root, int64_t rank) {
    for (wr_handle at = root; at;) {
        const node *here = wr_heap_read(heap, at);
        const int64_t before = total_of(heap, here->children[0]);
        if (rank < before) {
            at = here->children[0];
        } else if (rank < before + here->count) {
            return item_of(here);
        } else {
            rank -= before + here->count;
            at = here->children[1];
        }
    }
    return (wr_multiset_item){0};
}

int64_t wr_multiset_rank(const wr_heap *heap, wr_handle root, wr_str item) {
    int64_t rank = 0;
    for (wr_handle at = root; at;) {
        const node *here = wr_heap_read(heap, at);
        const bool is_less = compare(item_of(here).bytes, item) < 0;
        if (is_less) rank += total_of(heap, here->children[0]) + here->count;
        at = here->children[is_less];
    }
    return rank;
}

wr_multiset_item wr_multiset_after(const wr_heap *heap, wr_handle root, wr_str prefix) {
    wr_multiset_item found = {0};
    for (wr_handle at = root; at;) {
        const node *here = wr_heap_read(heap, at);
        const wr_str start = {here->bytes, WR_MIN(here->size, prefix.size)};
        const bool is_beyond = compare(start, prefix) > 0;
        if (is_beyond) found = item_of(here);
        at = here->children[!is_beyond];
    }
    return found;
}

void wr_multiset_free(wr_heap *heap, wr_handle root) {
    if (!root) return;
    const node *top = wr_heap_read(heap, root);
    wr_multiset_free(heap, top->children[0]);
    wr_multiset_free(heap, top->children[1]);
    wr_heap_free(heap, root);
}
