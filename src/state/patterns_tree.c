// The tree of a group's patterns. Each knows the box that bounds its subtree, so a search passes by
// those that lie elsewhere, however many ranges they have.
#include "state/patterns_parts.h"

static const wr_range *range_of(const wr_pattern_shape *shape, uint32_t id, uint32_t at) {
    return &wr_pattern_of(shape, id)->spans[at].range;
}

static wr_range bounds_of(const wr_pattern_shape *shape, uint32_t id, uint32_t at) {
    const wr_pattern_span *span = &wr_pattern_of(shape, id)->spans[at];
    return (wr_range){range_of(shape, span->lowest, at)->low,
                      range_of(shape, span->highest, at)->high};
}

static void work_out_bounds(wr_pattern_shape *shape, uint32_t id, uint32_t at) {
    wr_pattern *pattern = wr_pattern_relink(shape, id);
    wr_pattern_span *span = &pattern->spans[at];
    span->lowest = span->highest = id;
    for (int later = 0; later < 2; later++) {
        const uint32_t child = pattern->node.children[later];
        if (!child) continue;
        const wr_pattern_span *below = &wr_pattern_of(shape, child)->spans[at];
        if (wr_cut_compare(shape->kinds[at], &range_of(shape, below->lowest, at)->low,
                           &range_of(shape, span->lowest, at)->low) < 0)
            span->lowest = below->lowest;
        if (wr_cut_compare(shape->kinds[at], &range_of(shape, below->highest, at)->high,
                           &range_of(shape, span->highest, at)->high) > 0)
            span->highest = below->highest;
    }
}

// From `id` up to but not including `top`.
static void repair(wr_pattern_shape *shape, uint32_t id, uint32_t top) {
    for (; id != top; id = wr_pattern_of(shape, id)->node.parent) {
        for (uint32_t at = 0; at < shape->columns.range_count; at++) work_out_bounds(shape, id, at);
    }
}

void wr_pattern_link(wr_pattern_shape *shape, uint32_t id) {
    const wr_sequence_node *node = &wr_pattern_of(shape, id)->node;
    wr_sequence *members = wr_table_value(&shape->groups, node->owner);
    if (!shape->columns.range_count) {
        *members = (wr_sequence){id, id};
        return;
    }
    uint32_t parent = 0;
    bool later = false;
    for (uint32_t below = members->root; below;
         below = wr_pattern_of(shape, below)->node.children[later]) {
        parent = below;
        later = wr_cut_compare(shape->kinds[0], &range_of(shape, below, 0)->low,
                               &range_of(shape, id, 0)->low) <= 0;
    }
    wr_sequence_insert_below(&shape->patterns, members, id, parent, later);

    // Those that it rose past lie on the ways down to its two neighbours.
    for (int side = 0; side < 2; side++) {
        if (node->children[side]) repair(shape, wr_sequence_step(&shape->patterns, id, side), id);
    }
    repair(shape, id, 0);
}

void wr_pattern_unlink(wr_pattern_shape *shape, uint32_t id) {
    const wr_sequence_node *node = &wr_pattern_of(shape, id)->node;
    wr_sequence *members = wr_table_value(&shape->groups, node->owner);
    if (!shape->columns.range_count) {
        *members = (wr_sequence){0};
        return;
    }
    wr_sequence_remove(&shape->patterns, members, id);
    repair(shape, node->parent, 0);
}

// ---- Searching

static bool touches(wr_kind kind, const wr_range *a, const wr_range *b) {
    return wr_cut_compare(kind, &a->low, &b->high) <= 0 &&
           wr_cut_compare(kind, &b->low, &a->high) <= 0;
}

static bool list_near(wr_patterns *set, const wr_pattern_shape *shape, uint32_t id,
                      const wr_range *box) {
    if (!id) return true;
    bool is_near = true;
    for (uint32_t at = 0; at < shape->columns.range_count; at++) {
        const wr_range bounds = bounds_of(shape, id, at);
        if (!touches(shape->kinds[at], &bounds, &box[at])) return true;
        is_near = is_near && touches(shape->kinds[at], range_of(shape, id, at), &box[at]);
    }
    const uint32_t *children = wr_pattern_of(shape, id)->node.children;
    return list_near(set, shape, children[0], box) &&
           (!is_near || WR_ARRAY_PUSH(set->budget, &set->near, id)) &&
           list_near(set, shape, children[1], box);
}

bool wr_patterns_find_near(wr_patterns *set, const wr_pattern_shape *shape, uint32_t group,
                           const wr_range *box) {
    set->near.count = 0;
    return list_near(set, shape, wr_pattern_root(shape, group), box);
}

bool wr_pattern_tree_holds(const wr_pattern_shape *shape, uint32_t id, const wr_scalar *values) {
    if (!id) return false;
    bool holds = true;
    for (uint32_t at = 0; at < shape->columns.range_count; at++) {
        const wr_range bounds = bounds_of(shape, id, at);
        if (!wr_range_holds(shape->kinds[at], &bounds, &values[at])) return false;
        holds = holds && wr_range_holds(shape->kinds[at], range_of(shape, id, at), &values[at]);
    }
    const uint32_t *children = wr_pattern_of(shape, id)->node.children;
    return holds || wr_pattern_tree_holds(shape, children[0], values) ||
           wr_pattern_tree_holds(shape, children[1], values);
}
