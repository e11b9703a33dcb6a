// Bounds on two times that follow from bounds on others. In a funnel, a.ts < b.ts AND b.ts < c.ts
// AND c.ts < a.ts + d, nothing that is written of a and b alone would free the rows of a.
#include "plan/join_tree.h"

// ---- What is known

static bool add_bounds(wr_planner *p, const wr_join_conditions *conditions,
                       wr_join_conditions *out) {
    for (size_t i = 0; i < conditions->count; i++) {
        wr_join_condition *condition = conditions->items[i];
        if (condition->bound.columns[0] && !WR_ADD(p, out, condition)) return false;
    }
    return wr_planner_spend(p, conditions->count + 1);
}

// Appends the bounds that are true of every row of the tree.
static bool add_ensured(wr_planner *p, const wr_join_tree *tree, wr_join_conditions *out) {
    if (tree->kind == WR_TREE_INPUT) return true;
    if (tree->kind == WR_TREE_UNNEST) return add_ensured(p, tree->sides[0], out);
    const wr_ast_join_form form = tree->ast->join.form;
    if (form == WR_AST_FULL) return true;
    if (form != WR_AST_INNER && form != WR_AST_SEMI)
        return add_ensured(p, tree->sides[form == WR_AST_RIGHT], out);
    return add_ensured(p, tree->sides[0], out) && add_ensured(p, tree->sides[1], out) &&
           add_bounds(p, &tree->on, out);
}

bool wr_joins_require(wr_planner *p, wr_join_tree *tree, const wr_join_conditions *conditions) {
    return add_bounds(p, conditions, &tree->required);
}

bool wr_joins_require_match(wr_planner *p, const wr_join_tree *tree, uint32_t side) {
    wr_join_conditions *required = &tree->sides[side]->required;
    return add_bounds(p, &tree->on, required) && add_ensured(p, tree->sides[!side], required);
}

bool wr_joins_list_known(wr_planner *p, const wr_join_tree *tree, wr_join_pairing *pair) {
    wr_join_conditions *known = &pair->known;
    const bool drops_unmatched = !wr_join_keeps_unmatched(pair->request.form, 0);
    return add_ensured(p, tree->sides[0], known) && add_ensured(p, tree->sides[1], known) &&
           add_bounds(p, &tree->on, known) &&
           (!drops_unmatched || add_bounds(p, &tree->required, known));
}

// ---- What follows

// Returns whether the step from one variable to the other tells anything new.
static bool follow(wr_gap *gaps, const wr_column *from, const wr_column *to, wr_gap step) {
    const wr_gap old = gaps[to->position];
    const wr_gap narrowed = wr_gap_within_both(old, wr_gap_sum(gaps[from->position], step));
    gaps[to->position] = narrowed;
    return narrowed.least != old.least || narrowed.most != old.most;
}

// Gives each variable's value less that of `base`, by Bellman and Ford's shortest paths. Bounds
// that contradict each other would narrow for ever, but no path is longer than their number.
static bool find_gaps(wr_joins *j, const wr_join_conditions *known, const wr_column *base,
                      wr_gap *gaps) {
    for (size_t i = 0; i < j->variables.count; i++) gaps[i] = WR_ANY_GAP;
    gaps[base->position] = (wr_gap){0, 0};
    bool narrowed = true;
    for (size_t round = 0; narrowed && round < known->count; round++) {
        narrowed = false;
        for (size_t i = 0; i < known->count; i++) {
            const wr_join_bound *bound = &known->items[i]->bound;
            wr_column *const *ends = bound->columns;
            narrowed |= follow(gaps, ends[0], ends[1], bound->gap);
            narrowed |= follow(gaps, ends[1], ends[0], wr_gap_negated(bound->gap));
        }
        if (!wr_planner_spend(j->p, known->count)) return false;
    }
    return wr_planner_spend(j->p, j->variables.count);
}

// The variable's column in that part, if it has a watermark there.
static wr_column *time_in(const wr_joins *j, const wr_join_part *part, const wr_column *variable) {
    wr_column *value = wr_joins_variable(j, variable)->value;
    return value->home && wr_rel_timing(j->p, part->rows.node, value) ? value : NULL;
}

bool wr_joins_imply_bounds(wr_joins *j, wr_join_pairing *pair) {
    if (pair->known.count < 2) return true;
    const wr_join_part *left = &pair->parts[0], *right = &pair->parts[1];
    wr_gap *gaps = WR_MAKE(j->p, wr_gap, j->variables.count);
    if (!gaps) return false;
    for (size_t r = 0; r < right->variables.count; r++) {
        wr_column *right_time = time_in(j, right, right->variables.items[r]);
        if (!right_time) continue;
        if (!find_gaps(j, &pair->known, right->variables.items[r], gaps)) return false;
        for (size_t l = 0; l < left->variables.count; l++) {
            const wr_column *variable = left->variables.items[l];
            const wr_gap gap = wr_gap_negated(gaps[variable->position]);
            if (!wr_gap_has_least(gap) && !wr_gap_has_most(gap)) continue;
            const wr_join_bound bound = {{time_in(j, left, variable), right_time}, gap, false};
            if (bound.columns[0] && !WR_ADD(j->p, &pair->request.implied, bound)) return false;
        }
    }
    return true;
}
