// Moves filters down: before projections, into the branches of unions, onto the keys of groupings
// and into the inputs of joins. None passes a judge, so the same rows are late.
//
// With checkpoints, none goes below a grouping, a join or a union. Else a new threshold, or a new
// query that shares the node and so stops the filter, would change the rows that state is made of.
#include "plan/lookup.h"
#include "plan/rewrite.h"

typedef struct {
    const wr_expr *expr;

    // As in PostgreSQL, a subquery computes nothing for the rows that the query around it discards.
    // But once a conjunct has passed any other node, it leaves every error to be raised.
    bool spares_errors;
} conjunct;

static bool place(wr_planner *p, wr_rel **link, conjunct moving);

static bool any_can_fail(const wr_rel *node) {
    bool found = false;
    for (size_t i = 0; i < node->conjuncts.count; i++)
        found |= wr_expr_can_fail(node->conjuncts.items[i]);
    for (size_t i = 0; node->kind == WR_REL_PROJECT && i < node->made.count; i++)
        found |= wr_expr_can_fail(node->made.items[i]->definition);
    return found;
}

// Whether it reads only keys, and none whose equal values can be told apart, as 0.0 and -0.0 can.
static bool is_same_in_group(const wr_planner *p, const wr_rel *group, const wr_expr *expr) {
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        if (!is_same_in_group(p, group, expr->args[i])) return false;
    }
    const wr_kind kind = expr->type.kind;
    return expr->kind != WR_EXPR_COLUMN ||
           (kind != WR_DOUBLE && kind != WR_INTERVAL && kind != WR_JSON &&
            wr_columns_hold(&group->operands, wr_column_read_by(p, expr)));
}

// A landmark's steps and the windows of SLIDE 1 ROW depend on the rows of every group.
static bool groups_are_independent(const wr_rel *group) {
    const wr_window *window = group->window;
    return group->operands.count && (!window || window->shape.kind == WR_WINDOW_FIXED ||
                                     window->shape.kind == WR_WINDOW_CUMULATE);
}

// The join stays of the kind that it is, but an equality spares it comparing every pair.
static bool add_to_join(wr_planner *p, wr_rel *node, const wr_expr *expr) {
    if (p->options->keeps_state && wr_join_of(node)->keys[0].count)
        return WR_ADD(p, &node->conjuncts, expr);
    const wr_exprs own = node->conjuncts;
    node->conjuncts = (wr_exprs){.items = &expr, .count = 1};
    if (!wr_join_take_keys(p, node)) return false;
    for (size_t i = 0; i < own.count; i++) {
        if (!WR_ADD(p, &node->conjuncts, own.items[i])) return false;
    }
    return true;
}

static bool move_into_join(wr_planner *p, wr_rel *node, const wr_expr *expr, bool *moved) {
    const wr_join *join = wr_join_of(node);
    const unsigned sides = wr_join_sides(p, node, expr);
    if (sides == WR_READS_BOTH) {
        *moved = join->form == WR_JOIN_INNER && !join->lookup;
        return !*moved || add_to_join(p, node, expr);
    }
    const uint32_t side = sides == WR_READS_RIGHT;
    const bool picks_nearest = side && join->lookup && join->lookup->asof;
    *moved = sides && !wr_join_pads(join->form, side) && !picks_nearest && !p->options->keeps_state;
    return !*moved ||
           place(p, &node->inputs.items[side], (conjunct){wr_join_below(p, node, expr), false});
}

static const wr_expr *read_branch(wr_planner *p, const wr_expr *part, const void *branch) {
    if (part->kind != WR_EXPR_COLUMN) return part;
    return wr_column_read_by(p, part)->branches[*(const size_t *)branch]->ref;
}

// *moved says whether the conjunct has found a place below the node.
static bool move_below(wr_planner *p, wr_rel *node, conjunct moving, bool *moved) {
    *moved = false;
    if (!wr_planner_spend(p, 1 + moving.expr->size + node->made.count)) return false;
    if (node->consumers != 1 || (!moving.spares_errors && any_can_fail(node))) return true;
    wr_rel **inputs = node->inputs.items;
    if (node->kind == WR_REL_FILTER) return move_below(p, inputs[0], moving, moved);
    if (node->kind == WR_REL_PROJECT) {
        *moved = !wr_expr_reads_made_by(p, moving.expr, node);
        return !*moved || place(p, &inputs[0], moving);
    }
    // An operator that takes changes must see every deletion, to refuse those of no row.
    if (node->change != WR_GROWS || any_can_fail(node)) return true;
    if (node->kind == WR_REL_JOIN) return move_into_join(p, node, moving.expr, moved);
    if (p->options->keeps_state) return true;
    if (node->kind == WR_REL_GROUP) {
        *moved = groups_are_independent(node) && is_same_in_group(p, node, moving.expr);
        return !*moved || place(p, &inputs[0], (conjunct){moving.expr, false});
    }
    *moved = node->kind == WR_REL_UNION;
    for (size_t i = 0; *moved && i < node->inputs.count; i++) {
        const wr_expr *in_branch = wr_planner_rewrite(p, moving.expr, read_branch, &i);
        if (!place(p, &inputs[i], (conjunct){in_branch, false})) return false;
    }
    return true;
}

// Applies the conjunct to the rows that come by the link, as far down as it can go.
static bool place(wr_planner *p, wr_rel **link, conjunct moving) {
    bool moved;
    if (!moving.expr || !move_below(p, *link, moving, &moved)) return false;
    if (moved) return true;
    wr_rel *filter = *link;
    if (filter->kind != WR_REL_FILTER || filter->consumers != 1 ||
        (!moving.spares_errors && any_can_fail(filter))) {
        if (!(filter = *link = wr_rel_create(p, WR_REL_FILTER, *link))) return false;
        filter->consumers = 1;
    }
    return WR_ADD(p, &filter->conjuncts, moving.expr);
}

static bool push_down(wr_planner *p, wr_rel *filter) {
    size_t kept = 0;
    for (size_t i = 0; i < filter->conjuncts.count; i++) {
        const wr_expr *expr = filter->conjuncts.items[i];
        // One that can fail must stay with the conjuncts that may discard its row.
        const bool stays = wr_expr_can_fail(expr) || wr_expr_is_volatile(expr);
        bool moved = false;
        if (!stays && !move_below(p, wr_rel_input(filter), (conjunct){expr, true}, &moved))
            return false;
        if (!moved) filter->conjuncts.items[kept++] = expr;
    }
    filter->conjuncts.count = kept;
    return true;
}

bool wr_push_filters(wr_planner *p, const wr_rels *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        if (nodes->items[i]->kind == WR_REL_FILTER && !push_down(p, nodes->items[i])) return false;
    }
    return true;
}
