// Builds the nodes of a FROM clause's joins. Each condition goes as far down as keeps the result,
// and inputs that are only listed are joined in an order that their conditions connect.
#include "plan/join_tree.h"

static bool build(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered, wr_join_part *out);

// ---- A join as it is written

// Whether the join pads a side with NULLs that the conditions above it let pass.
static bool pads(const wr_joins *j, const wr_join_tree *tree, uint32_t side,
                 const wr_join_conditions *offered) {
    const wr_ast_join *join = &tree->ast->join;
    if (join->form != WR_AST_FULL && join->form != (side ? WR_AST_LEFT : WR_AST_RIGHT))
        return false;
    for (size_t i = 0; !join->asof && !join->as_of && i < offered->count; i++) {
        if (wr_joins_rejects_padding(j, offered->items[i]->expr, tree->sides[side]->places))
            return false;
    }
    return true;
}

static bool build_join(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered,
                       wr_join_part *out) {
    const wr_ast_join *join = &tree->ast->join;
    const bool asof = join->asof || join->as_of;
    const bool padded[] = {pads(j, tree, 0, &offered), pads(j, tree, 1, &offered)};
    const wr_join_form form = join->form == WR_AST_SEMI   ? WR_JOIN_SEMI
                              : join->form == WR_AST_ANTI ? WR_JOIN_ANTI
                              : padded[0] && padded[1]    ? WR_JOIN_FULL
                              : padded[0] || padded[1]    ? WR_JOIN_LEFT
                                                          : WR_JOIN_INNER;
    wr_join_pairing pair = {
        .request = {.form = form, .at = join->at, .asof = asof, .inputs_filtered = !asof},
        .tree = tree};
    const bool swaps = padded[0] && !padded[1];
    if (asof && padded[0])
        return WR_REFUSE(j->p, join->at, "Write ASOF JOIN or ASOF LEFT JOIN.",
                         "an ASOF join finds a match for each row of its left input, so it cannot "
                         "be RIGHT or FULL");

    for (uint32_t side = 0; side < 2; side++) {
        // To filter the right input of ASOF would change which row is the latest.
        const bool takes_where = !padded[side] && !(asof && side);
        const bool takes_on = !asof && !wr_join_keeps_unmatched(form, side ^ swaps);
        wr_join_tree *input = tree->sides[side];
        input->is_optional =
            tree->is_optional || !takes_where || (side && !wr_join_yields_pairs(form));
        if ((takes_where && !wr_joins_require(j->p, input, &tree->required)) ||
            (takes_on && !wr_joins_require_match(j->p, tree, side)))
            return false;
        wr_join_conditions below = {0};
        if ((takes_where && !wr_joins_choose(j->p, &offered, input->places, &below)) ||
            (takes_on && !wr_joins_choose(j->p, &tree->on, input->places, &below)) ||
            !build(j, input, below, &pair.parts[side]))
            return false;
    }
    if (swaps) wr_joins_swap(&pair);
    const wr_places both = {tree->places.first, tree->sides[1]->places.end};
    return (form != WR_JOIN_INNER || asof ||
            wr_joins_choose(j->p, &offered, both, &pair.borrowed)) &&
           wr_joins_list_known(j->p, tree, &pair) && wr_joins_pair(j, &pair, out);
}

// ---- Inputs that are only listed

typedef struct {
    wr_join_tree *tree;
    wr_join_part built;
    bool joined;
} member;

typedef struct {
    WR_ARRAY(member) members;
    wr_join_conditions conditions;
    member **by_place;
} listing;

static bool is_listing(const wr_join_tree *tree) {
    const wr_ast_join *join = &tree->ast->join;
    return tree->kind == WR_TREE_JOIN && join->form == WR_AST_INNER && !join->on &&
           !join->using.count && !join->natural && !join->within && !join->asof && !join->as_of;
}

static bool list_members(wr_planner *p, wr_join_tree *tree, bool is_optional, listing *list) {
    tree->is_optional = is_optional;
    if (!is_listing(tree)) return WR_ADD(p, &list->members, (member){.tree = tree});
    for (uint32_t side = 0; side < 2; side++) {
        if (!wr_joins_require(p, tree->sides[side], &tree->required) ||
            !wr_joins_require_match(p, tree, side))
            return false;
    }
    return wr_joins_choose(p, &tree->on, tree->places, &list->conditions) &&
           list_members(p, tree->sides[0], is_optional, list) &&
           list_members(p, tree->sides[1], is_optional, list);
}

enum { READS_JOINED = 1, READS_NEXT = 2, READS_OTHERS = 4, READS_UNTIMED = 8 };

static unsigned reads_of(const wr_joins *j, const listing *list, const member *next,
                         const wr_expr *expr) {
    unsigned reads = 0;
    for (uint32_t i = 0; i < expr->arg_count; i++) reads |= reads_of(j, list, next, expr->args[i]);
    const wr_join_variable *variable =
        expr->kind == WR_EXPR_COLUMN ? wr_joins_variable(j, wr_column_read_by(j->p, expr)) : NULL;
    j->p->work++;
    if (!variable) return reads;
    const member *owner = list->by_place[variable->place];
    return (owner == next   ? READS_NEXT
            : owner->joined ? READS_JOINED
                            : READS_OTHERS) |
           (variable->value->timing ? 0 : READS_UNTIMED);
}

// Lists the conditions that would connect a member to those joined, and says how well they do: a
// bound in time frees state, and a key spares comparisons.
static bool connect(wr_joins *j, const listing *list, const member *next, wr_join_conditions *out,
                    unsigned *merit) {
    enum { CONNECTED = 1, BY_KEY = 2, BY_TIME = 4 };
    *merit = 0;
    for (size_t i = 0; i < list->conditions.count; i++) {
        wr_join_condition *condition = list->conditions.items[i];
        if (condition->state != WR_UNAPPLIED) continue;
        const unsigned reads = reads_of(j, list, next, condition->expr);
        if (reads & READS_OTHERS) continue;
        *merit |= CONNECTED | (wr_expr_is_call(condition->expr, "=") ? BY_KEY : 0) |
                  (reads & READS_UNTIMED ? 0 : BY_TIME);
        if (out && !WR_ADD(j->p, out, condition)) return false;
    }
    return wr_planner_spend(j->p, list->conditions.count);
}

static bool join_next(wr_joins *j, const listing *list, const wr_join_tree *tree,
                      wr_join_part *joined) {
    member *best = NULL;
    unsigned best_merit = 0, merit;
    for (size_t i = 0; i < list->members.count; i++) {
        member *next = &list->members.items[i];
        if (next->joined) continue;
        if (!connect(j, list, next, NULL, &merit)) return false;
        if (!best || merit > best_merit) best = next, best_merit = merit;
    }
    assert(best);
    wr_join_pairing pair = {
        .request = {.form = WR_JOIN_INNER, .at = tree->ast->join.at, .inputs_filtered = true},
        .parts = {*joined, best->built}};
    if (!connect(j, list, best, &pair.borrowed, &merit)) return false;
    best->joined = true;
    return wr_joins_list_known(j->p, tree, &pair) && wr_joins_pair(j, &pair, joined);
}

static bool build_listing(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered,
                          wr_join_part *out) {
    listing list = {.by_place = WR_MAKE(j->p, member *, j->place_count)};
    if (!list.by_place || !wr_joins_choose(j->p, &offered, tree->places, &list.conditions) ||
        !list_members(j->p, tree, tree->is_optional, &list))
        return false;
    member *first = list.members.items;
    for (size_t i = 0; i < list.members.count; i++) {
        member *each = &list.members.items[i];
        const wr_places places = each->tree->places;
        wr_join_conditions own = {0};
        if (!wr_joins_choose(j->p, &list.conditions, places, &own) ||
            !build(j, each->tree, own, &each->built))
            return false;
        for (uint32_t place = places.first; place < places.end; place++)
            list.by_place[place] = each;
        if (wr_rel_is_table(first->built.rows.node) && !wr_rel_is_table(each->built.rows.node))
            first = each;
    }
    first->joined = true;
    *out = first->built;
    for (size_t i = 1; i < list.members.count; i++) {
        if (!join_next(j, &list, tree, out)) return false;
    }
    return true;
}

// ---- Any tree

static bool build_input(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered,
                        wr_join_part *out) {
    wr_exprs filters = {0};
    if (!wr_joins_take_screens(j, &offered, &filters) || !wr_joins_start_input(j, tree, filters))
        return false;
    *out = (wr_join_part){.rows = tree->input.rows};
    return wr_columns_append(j->p, &out->variables, &tree->variables);
}

// The ON of LEFT JOIN UNNEST is no filter, as it decides which rows are padded.
static bool give_unnest_condition(wr_planner *p, wr_rel *node, wr_exprs on, wr_str at) {
    wr_columns read;
    wr_set_start(p, &read);
    for (size_t i = 0; i < on.count; i++) {
        if (on.items[i]->is_deferred)
            return WR_REFUSE(p, at, "Give its value a name in a subquery in FROM, and use that.",
                             "the ON of LEFT JOIN UNNEST cannot hold a subquery, or a column of an "
                             "outer query");
        if (!wr_set_add_inputs(p, &read, on.items[i])) return false;
    }
    for (size_t i = 0; i < read.count; i++) {
        if (!wr_rel_makes(node, read.items[i]) && !WR_ADD(p, &node->operands, read.items[i]))
            return false;
    }
    node->conjuncts = on;
    return true;
}

static bool build_unnest(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered,
                         wr_join_part *out) {
    wr_planner *p = j->p;
    wr_join_conditions below = {0};
    tree->sides[0]->is_optional = tree->is_optional;
    if (!wr_joins_require(p, tree->sides[0], &tree->required) ||
        !wr_joins_choose(p, &offered, tree->sides[0]->places, &below) ||
        !build(j, tree->sides[0], below, out))
        return false;
    wr_rel *node = wr_rel_unnest(p, out->rows.node, wr_joins_resolve(j, tree->array),
                                 wr_column_name(p, tree->variables.items[0]), WR_STR("ordinality"));
    if (!(out->rows.node = node)) return false;
    node->keep_empty = tree->ast->outer;
    for (size_t i = 0; i < tree->variables.count; i++)
        wr_joins_variable(j, tree->variables.items[i])->value = node->made.items[i];
    wr_exprs on = {0};
    return wr_joins_take_conjuncts(j, &tree->on, &on) &&
           (tree->ast->outer && on.count
                ? give_unnest_condition(p, node, on, tree->ast->join.on->at)
                : (out->rows.node = wr_rel_filter(p, node, on)) != NULL) &&
           wr_columns_append(p, &out->variables, &tree->variables);
}

// The offered conditions read only the tree's places, and hold of every row that matters.
static bool build(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered, wr_join_part *out) {
    const bool built = tree->kind == WR_TREE_INPUT    ? build_input(j, tree, offered, out)
                       : tree->kind == WR_TREE_UNNEST ? build_unnest(j, tree, offered, out)
                       : is_listing(tree)             ? build_listing(j, tree, offered, out)
                                                      : build_join(j, tree, offered, out);
    wr_exprs filters = {0};
    return built && wr_joins_take_screens(j, &offered, &filters) &&
           (out->rows.node = wr_rel_filter(j->p, out->rows.node, filters));
}

bool wr_joins_build(wr_joins *j, wr_join_tree *root, wr_join_conditions where, wr_relation *out) {
    wr_join_conditions offered = {0};
    wr_join_part whole;
    if (!wr_joins_require(j->p, root, &where) ||
        !wr_joins_choose(j->p, &where, root->places, &offered) || !build(j, root, offered, &whole))
        return false;
    out->node = whole.rows.node;
    out->time = whole.rows.time;
    out->time_dropped = whole.rows.time_dropped;
    return true;
}
