// The state of merge_agg: what its documents have said, as a tree of facts. A place is the root, a
// member or a keyed element, and the facts under it are places or values. One hash index finds any
// fact from its parent, so a document costs its own size.
//
//   M1. A fact's parent is a place, and has a lower id.
//   M2. Adding facts commutes and never refuses one. Those that clash lie side by side, and only
//       writing the tree finds fault, so the error too is the same in any order of merging.
#ifndef WR_MERGE_TREE_H
#define WR_MERGE_TREE_H

#include "expr/aggregate_members.h"
#include "expr/merge_template.h"
#include "json/canonical.h"

// Checkpoints hold these numbers.
typedef enum {
    // A place has one of these for each different value, the earliest.
    WR_FACT_MEMBER,  // a place; the value is its name
    WR_FACT_ELEMENT, // a place; the value is its key, or an array of them
    WR_FACT_EQUAL,
    WR_FACT_UNITED,

    WR_FACT_COLLECTED, // a place has any number

    // A place has one of each of the rest.
    WR_FACT_FIRST,
    WR_FACT_LAST,
    WR_FACT_LEAST_NUMBER,
    WR_FACT_GREATEST_NUMBER,
    WR_FACT_LEAST_TEXT,
    WR_FACT_GREATEST_TEXT,
    WR_FACT_SUM,

    // The earliest value that the template could not take.
    WR_FAULT_NOT_NUMBER,
    WR_FAULT_NOT_ORDERED,
    WR_FAULT_LACKS_KEY,
    WR_FAULT_UNKEYED_ARRAY,
    WR_FAULT_TOO_DEEP,
} wr_fact_kind;

enum { WR_SHAPE_OBJECT = 1, WR_SHAPE_ARRAY = 2 }; // flags: what a place has been seen to hold

enum {
    WR_MERGE_DEPTH_MAX = 512,  // of places
    WR_MERGE_PLACES_MAX = 400, // how far from the point a term of a sum may have digits
};

#define WR_MERGE_ROOT_NAME WR_STR("\"\"")

// When something was said: by the row's order, then by a count of all that the tree was told.
typedef struct {
    wr_str order;
    uint64_t turn;
} wr_moment;

typedef struct {
    uint64_t turn;
    uint32_t parent;                             // WR_NONE for the root
    uint32_t value_size, order_size, label_size; // these follow it; no label if that is the value
    uint16_t depth;
    uint8_t kind, shapes;
    char bytes[];
} wr_fact;

typedef struct {
    wr_pile facts; // handles, by id
    wr_handle index;
    uint64_t turns;
    size_t bulk;
    uint32_t index_bits;
} wr_merge_tree;

// The aggregate's `prepared`.
typedef struct {
    wr_members_plan members;
    const wr_merge_template *template;
} wr_merge_plan;

// Room to work in, for any number of trees.
typedef struct {
    wr_heap *heap;
    wr_json_speller speller;
    wr_buffer text;
} wr_merger;

wr_merger wr_merger_of(wr_heap *heap);
void wr_merger_free(wr_merger *merger);

static inline uint32_t wr_fact_count(const wr_merge_tree *tree) {
    return (uint32_t)(tree->facts.size / sizeof(wr_handle));
}

static inline wr_fact *wr_fact_at(const wr_heap *heap, const wr_merge_tree *tree, uint32_t id) {
    const wr_handle *handles = wr_heap_read(heap, tree->facts.block);
    return (wr_fact *)wr_heap_read(heap, handles[id]);
}

static inline wr_str wr_fact_value(const wr_fact *fact) {
    return (wr_str){fact->bytes, fact->value_size};
}

static inline wr_moment wr_fact_moment(const wr_fact *fact) {
    return (wr_moment){{fact->bytes + fact->value_size, fact->order_size}, fact->turn};
}

// The canonical form of the value, for the kinds that are told apart by it.
static inline wr_str wr_fact_label(const wr_fact *fact) {
    if (!fact->label_size) return wr_fact_value(fact);
    return (wr_str){fact->bytes + fact->value_size + fact->order_size, fact->label_size};
}

// The shape of a place that holds such a fact; 0 if the fact is its whole value, or a fault.
static inline int wr_fact_shape(wr_fact_kind kind) {
    if (kind == WR_FACT_MEMBER) return WR_SHAPE_OBJECT;
    return kind <= WR_FACT_COLLECTED && kind != WR_FACT_EQUAL ? WR_SHAPE_ARRAY : 0;
}

static inline int wr_moment_compare(wr_moment a, wr_moment b) {
    const int order = wr_str_compare(a.order, b.order);
    return order ? order : (a.turn > b.turn) - (a.turn < b.turn);
}

// Adds a fact, or combines it with the one that is there. The value is JSON that suits the kind.
// Returns its id, or WR_NONE if memory ran out.
uint32_t wr_merge_tree_tell(wr_merger *merger, wr_merge_tree *tree, uint32_t parent,
                            wr_fact_kind kind, wr_str value, wr_moment moment);

WR_MUST_USE bool wr_merge_tree_add_document(wr_merger *merger, wr_merge_tree *tree,
                                            const wr_merge_template *template, wr_str document,
                                            wr_str order);

// Gives one row of the result, or its failure.
WR_MUST_USE bool wr_merge_tree_finish(const wr_finishing *call, const wr_merge_tree *tree,
                                      uint32_t row);

WR_MUST_USE bool wr_merge_trees_merge(const wr_merging *call);
void wr_merge_tree_put(WR_STEP_PUT);
WR_MUST_USE bool wr_merge_tree_get(WR_STEP_GET);
void wr_merge_tree_release(const wr_aggregate *aggregate, wr_heap *heap, void *state);

#endif
