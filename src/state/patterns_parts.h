// The inside of a set of patterns, shared by its files.
#ifndef WR_PATTERNS_PARTS_H
#define WR_PATTERNS_PARTS_H

#include "state/patterns.h"
#include "state/sequence.h"

// Each list is ascending, and zero after its end.
typedef struct {
    uint32_t constants[WR_TERMS_MAX], constant_count;
    uint32_t ranges[WR_TERMS_MAX], range_count;
} wr_pattern_columns;

typedef struct {
    wr_range range;
    wr_handle texts[2];       // what the long text of its cuts points to, or 0
    uint32_t lowest, highest; // the patterns of this subtree whose cuts lie furthest out
} wr_pattern_span;

// Those with the same constants are a group, in the order of their first low cuts.
typedef struct {
    wr_sequence_node node; // its `owner` is the group, and its `order` the age
    uint32_t older, newer; // in its shape, or 0
    wr_pattern_span spans[];
} wr_pattern;

typedef struct wr_pattern_shape {
    struct wr_pattern_shape *next;
    wr_pattern_columns columns;
    wr_field fields[WR_TERMS_MAX]; // of the constants
    wr_kind kinds[WR_TERMS_MAX];   // of the ranges
    wr_key_layout layout;
    wr_table groups; // from constants to a wr_sequence, which is not empty
    wr_store patterns;
    uint32_t oldest, newest;
} wr_pattern_shape;

static inline const wr_pattern *wr_pattern_of(const wr_pattern_shape *shape, uint32_t id) {
    return wr_store_read(&shape->patterns, id);
}

static inline wr_pattern *wr_pattern_relink(wr_pattern_shape *shape, uint32_t id) {
    return wr_store_relink(&shape->patterns, id);
}

static inline uint32_t wr_pattern_root(const wr_pattern_shape *shape, uint32_t group) {
    return ((const wr_sequence *)wr_table_read(&shape->groups, group))->root;
}

static inline wr_scalar wr_scalar_at(const wr_vector *column, uint32_t slot) {
    return wr_vector_get(column, slot).as;
}

// ---- patterns.c

wr_pattern_columns wr_pattern_columns_of(const wr_punctuation *punctuation);
WR_MUST_USE wr_pattern_shape *wr_patterns_shape(wr_patterns *set,
                                                const wr_pattern_columns *columns);

// Key i is of the shape's constants, in slot slots[i] of columns that are numbered as the set's.
WR_MUST_USE bool wr_pattern_keys(const wr_pattern_shape *shape, const wr_vector *columns,
                                 const uint32_t *slots, uint32_t count, wr_arena *arena,
                                 wr_keys *out);

// A box is a range for each of the shape's. The new pattern is the newest; 0 is a failure.
WR_MUST_USE uint32_t wr_pattern_create(wr_patterns *set, wr_pattern_shape *shape, uint32_t group,
                                       const wr_range *box, int64_t age);
void wr_pattern_list_as_newest(wr_pattern_shape *shape, uint32_t id);
void wr_pattern_remove(wr_patterns *set, wr_pattern_shape *shape,
                       uint32_t id); // and an empty group

// Gives the range its own copies of long text.
WR_MUST_USE bool wr_range_copy_texts(wr_kind kind, wr_range *range, wr_arena *arena);

// ---- patterns_tree.c

void wr_pattern_link(wr_pattern_shape *shape, uint32_t id);
void wr_pattern_unlink(wr_pattern_shape *shape, uint32_t id);

// Lists in `near` the group's patterns that overlap or touch the box.
WR_MUST_USE bool wr_patterns_find_near(wr_patterns *set, const wr_pattern_shape *shape,
                                       uint32_t group, const wr_range *box);

// Whether a pattern in the subtree holds these values, one for each range.
bool wr_pattern_tree_holds(const wr_pattern_shape *shape, uint32_t id, const wr_scalar *values);

static inline bool wr_range_covers(wr_kind kind, const wr_range *outer, const wr_range *inner) {
    return wr_cut_compare(kind, &outer->low, &inner->low) <= 0 &&
           wr_cut_compare(kind, &outer->high, &inner->high) >= 0;
}

#endif
