// The conjuncts of a join that become filters on its inputs, and those that become its keys.
#include "plan/join.h"

const wr_expr *wr_join_screen(wr_planner *p, const wr_expr *conjunct) {
    return conjunct && wr_expr_can_fail(conjunct) ? WR_CALL(p, "is true or fails", conjunct)
                                                  : conjunct;
}

static bool reads_only(const wr_planner *p, const wr_rel *node, uint32_t side,
                       const wr_expr *expr) {
    return wr_join_sides(p, node, expr) == 1U << side && !wr_expr_is_volatile(expr);
}

// Lists the screens of the conjuncts that read only that input.
static bool list_screens(wr_planner *p, const wr_rel *node, uint32_t side, wr_exprs *screens) {
    for (size_t i = 0; i < node->conjuncts.count; i++) {
        const wr_expr *conjunct = node->conjuncts.items[i];
        if (!reads_only(p, node, side, conjunct)) continue;
        const wr_expr *screen = wr_join_screen(p, wr_join_below(p, node, conjunct));
        if (!screen || !WR_ADD(p, screens, screen)) return false;
    }
    return true;
}

bool wr_join_filter_inputs(wr_planner *p, wr_rel *node) {
    for (uint32_t side = 0; side < 2; side++) {
        if (wr_join_keeps_unmatched(wr_join_of(node)->form, side)) continue;
        wr_rel **input = &node->inputs.items[side];
        wr_exprs screens = {0};
        if (!list_screens(p, node, side, &screens) || !(*input = wr_rel_filter(p, *input, screens)))
            return false;
        size_t kept = 0;
        for (size_t i = 0; i < node->conjuncts.count; i++) {
            const wr_expr *conjunct = node->conjuncts.items[i];
            if (!reads_only(p, node, side, conjunct) || wr_expr_can_fail(conjunct))
                node->conjuncts.items[kept++] = conjunct;
        }
        node->conjuncts.count = kept;
    }
    return true;
}

// ---- Keys

typedef struct {
    const wr_expr *values[2];
    bool nulls_match;
    bool of_json; // two paths, which the conjunct compares by what each row holds
} equality;

static bool find_equality(const wr_planner *p, const wr_rel *node, const wr_expr *conjunct,
                          equality *out) {
    *out = (equality){.nulls_match = wr_expr_is_call(conjunct, "not")};
    const wr_expr *call = out->nulls_match ? conjunct->args[0] : conjunct;
    if (!wr_expr_is_call(call, out->nulls_match ? "is distinct from" : "=")) return false;
    out->of_json = wr_expr_is_call(call->args[0], "$compare_json");
    if (out->of_json) call = call->args[0];
    const bool swapped = reads_only(p, node, 1, call->args[0]);
    out->values[0] = call->args[swapped];
    out->values[1] = call->args[!swapped];
    return reads_only(p, node, 0, out->values[0]) && reads_only(p, node, 1, out->values[1]) &&
           wr_type_equal(out->values[0]->type, out->values[1]->type);
}

// Text that is the same for any two JSON values that are equal, such as 1, 1.0 and "1".
static const wr_expr *key_of_json(wr_planner *p, const wr_expr *json) {
    wr_expr_builder *builder = &p->builder;
    const wr_expr *text =
        wr_expr_cast(builder, wr_expr_unwrap(builder, json), WR_TYPE(WR_TEXT), false);
    const wr_expr *number = wr_expr_cast(builder, text, WR_TYPE(WR_DOUBLE), true);
    const wr_expr *with_one_zero = WR_CALL(p, "+", number, wr_planner_bigint(p, 0));
    return WR_CALL(p, "coalesce", wr_expr_cast(builder, with_one_zero, WR_TYPE(WR_TEXT), false),
                   text);
}

// A row that must stay although a conjunct rules out any match raises no error in its key.
static const wr_expr *spare_unmatched(wr_planner *p, const wr_rel *node, uint32_t side,
                                      const wr_expr *key) {
    if (!key || !wr_expr_can_fail(key) || !wr_join_keeps_unmatched(wr_join_of(node)->form, side))
        return key;
    wr_exprs screens = {0};
    if (!list_screens(p, node, side, &screens)) return NULL;
    if (!screens.count) return key;
    return WR_CALL(p, "case", wr_planner_all_of(p, &screens), key, wr_planner_null(p, key->type));
}

static bool add_key(wr_planner *p, wr_rel *node, const equality *equal) {
    wr_join *join = wr_join_of(node);
    for (uint32_t side = 0; side < 2; side++) {
        const wr_expr *value = wr_join_below(p, node, equal->values[side]);
        if (equal->of_json) value = key_of_json(p, value);
        wr_column *key = wr_column_for(p, spare_unmatched(p, node, side, value), (wr_str){0},
                                       &join->computed[side]);
        if (!key || !WR_ADD(p, &join->keys[side], key)) return false;
    }
    return WR_ADD(p, &join->nulls_match, equal->nulls_match);
}

// Whether the condition can be true only if the equality is.
static bool implies(wr_planner *p, const wr_rel *node, const wr_expr *condition,
                    const equality *equal) {
    const bool is_or = wr_expr_is_call(condition, "or");
    if (is_or || wr_expr_is_call(condition, "and")) {
        for (uint32_t i = 0; i < condition->arg_count; i++) {
            if (implies(p, node, condition->args[i], equal) != is_or) return !is_or;
        }
        return is_or;
    }
    p->work += condition->size;
    equality own;
    return find_equality(p, node, condition, &own) && own.nulls_match == equal->nulls_match &&
           own.of_json == equal->of_json && wr_expr_equal(own.values[0], equal->values[0]) &&
           wr_expr_equal(own.values[1], equal->values[1]);
}

// Makes keys of the equalities in `part` that every branch of `choice` has. One that can fail stays
// where the rest of its branch may spare it.
static bool add_common_keys(wr_planner *p, wr_rel *node, const wr_expr *choice,
                            const wr_expr *part) {
    if (wr_expr_is_call(part, "or")) return add_common_keys(p, node, choice, part->args[0]);
    for (uint32_t i = 0; wr_expr_is_call(part, "and") && i < part->arg_count; i++) {
        if (!add_common_keys(p, node, choice, part->args[i])) return false;
    }
    equality equal;
    const bool is_common = find_equality(p, node, part, &equal) &&
                           !wr_expr_can_fail(equal.values[0]) &&
                           !wr_expr_can_fail(equal.values[1]) && implies(p, node, choice, &equal);
    return wr_planner_spend(p, 1) && (!is_common || add_key(p, node, &equal));
}

bool wr_join_take_keys(wr_planner *p, wr_rel *node) {
    wr_exprs rest = {0};
    for (size_t i = 0; i < node->conjuncts.count; i++) {
        const wr_expr *conjunct = node->conjuncts.items[i];
        equality equal;
        const bool is_key = find_equality(p, node, conjunct, &equal);
        if ((is_key && !add_key(p, node, &equal)) ||
            (wr_expr_is_call(conjunct, "or") && !add_common_keys(p, node, conjunct, conjunct)) ||
            ((!is_key || equal.of_json) && !WR_ADD(p, &rest, conjunct)))
            return false;
    }
    node->conjuncts = rest;
    for (uint32_t side = 0; side < 2; side++) {
        wr_rel **input = &node->inputs.items[side];
        if (!(*input = wr_rel_project(p, *input, &wr_join_of(node)->keys[side]))) return false;
    }
    return true;
}
