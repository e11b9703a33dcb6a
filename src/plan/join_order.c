// Builds the nodes of a FROM clause's joins. Each condition goes as far down as keeps the result,
// and inputs that are only listed are joined in an order that their conditions connect.
#include "plan/bind_cql.h"
#include "plan/join_tree.h"

// What has been built of a tree.
typedef struct {
    wr_relation rows; // with no names
    wr_columns variables;
} part;

static bool build(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered, part *out);

// ---- Conditions

// Appends those that are unapplied and read nothing outside the places.
static bool choose(wr_planner *p, const wr_join_conditions *conditions, wr_places places,
                   wr_join_conditions *out) {
    for (size_t i = 0; i < conditions->count; i++) {
        wr_join_condition *condition = conditions->items[i];
        if (condition->state == WR_UNAPPLIED && condition->places.end &&
            wr_places_cover(places, condition->places) && !WR_ADD(p, out, condition))
            return false;
    }
    return wr_planner_spend(p, conditions->count);
}

// Lists the screens of the conditions that are unapplied, for the caller to apply.
static bool take_screens(wr_joins *j, const wr_join_conditions *conditions, wr_exprs *out) {
    for (size_t i = 0; i < conditions->count; i++) {
        wr_join_condition *condition = conditions->items[i];
        if (condition->state != WR_UNAPPLIED) continue;
        const wr_expr *screen = wr_join_screen(j->p, wr_joins_resolve(j, condition->expr));
        if (!screen || !WR_ADD(j->p, out, screen)) return false;
        condition->state = wr_expr_can_fail(condition->expr) ? WR_SCREENED : WR_APPLIED;
    }
    return true;
}

// Whether the value is NULL if every column of the places is.
static bool needs(const wr_joins *j, const wr_expr *expr, wr_places places) {
    if (expr->kind == WR_EXPR_COLUMN) {
        const wr_join_variable *variable = wr_joins_variable(j, wr_column_read_by(j->p, expr));
        return variable && places.first <= variable->place && variable->place < places.end;
    }
    for (uint32_t i = 0; wr_expr_is_strict(expr) && i < expr->arg_count; i++) {
        if (needs(j, expr->args[i], places)) return true;
    }
    return false;
}

// Whether the condition cannot then be true.
static bool rejects_padding(const wr_joins *j, const wr_expr *expr, wr_places places) {
    const bool is_or = wr_expr_is_call(expr, "or");
    if (is_or || wr_expr_is_call(expr, "and")) {
        for (uint32_t i = 0; i < expr->arg_count; i++) {
            if (rejects_padding(j, expr->args[i], places) != is_or) return !is_or;
        }
        return is_or;
    }
    if (wr_expr_is_call(expr, "not") && wr_expr_is_call(expr->args[0], "is null"))
        return needs(j, expr->args[0]->args[0], places);
    return needs(j, expr, places);
}

// ---- One join

// A join of two parts. Unless it is FULL, the first is the one whose rows it keeps.
typedef struct {
    wr_join_request request;
    part parts[2];
    const wr_join_tree *tree;    // NULL between inputs that are only listed
    bool swapped;                // the parts are not in the tree's order
    wr_join_conditions borrowed; // from the clauses above it
} pairing;

static void swap_parts(pairing *pair) {
    const part first = pair->parts[0];
    pair->parts[0] = pair->parts[1];
    pair->parts[1] = first;
    pair->swapped = !pair->swapped;
}

bool wr_bind_within(wr_binder *b, wr_catalog catalog, const wr_ast_join *join,
                    wr_join_request *request) {
    wr_column *const *times = request->times;
    if (!times[0] || !times[1])
        return WR_REFUSE(b->p, join->within->at,
                         "Declare a WATERMARK on each stream, or compare two columns in ON, as in "
                         "b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' SECOND.",
                         "WITHIN needs a time on each side, but one input has none");
    if (times[0]->type.kind != times[1]->type.kind)
        return WR_REFUSE(b->p, join->within->at, "Convert one, and compare the two in ON.",
                         "WITHIN needs times of one type, but these are %s and %s",
                         wr_type_name(times[0]->type).text, wr_type_name(times[1]->type).text);
    const wr_scope scope = wr_scope_of(b, catalog, "WITHIN", NULL);
    request->within = true;
    return wr_bind_ticks(&scope, join->within, times[0], 0, &request->within_ticks);
}

static bool merge_columns(wr_joins *j, pairing *pair, wr_columns *merged) {
    for (size_t i = 0; pair->tree && i < pair->tree->mergers.count; i++) {
        const wr_join_merger *merger = &pair->tree->mergers.items[i];
        const wr_str name = wr_column_name(j->p, merger->merged);
        const bool is_full = pair->request.form == WR_JOIN_FULL;
        wr_column *columns[2];
        for (uint32_t side = 0; side <= is_full; side++) {
            const wr_expr *value = wr_joins_resolve(j, merger->values[side ^ pair->swapped]);
            columns[side] = wr_rel_compute(j->p, &pair->parts[side].rows.node, value, name);
            if (!columns[side]) return false;
        }
        wr_column *value = is_full ? wr_join_merge(j->p, &pair->request, columns) : columns[0];
        wr_joins_variable(j, merger->merged)->value = value;
        if (!value || !WR_ADD(j->p, merged, merger->merged)) return false;
    }
    return true;
}

// The bounds of a window that is still open are not columns of the part yet.
static bool give_twins(wr_joins *j, wr_join_request *request, uint32_t side, const part *input) {
    for (size_t i = 0; i < input->variables.count; i++) {
        wr_join_variable *variable = wr_joins_variable(j, input->variables.items[i]);
        if (!variable->value->home) continue;
        if (!(variable->value = wr_join_twin(j->p, request, side, variable->value))) return false;
        j->p->names.items[variable->value->id] = wr_column_name(j->p, variable->column);
    }
    return true;
}

static bool add_conjuncts(wr_joins *j, const wr_join_conditions *conditions, wr_exprs *out) {
    for (size_t i = 0; i < conditions->count; i++) {
        wr_join_condition *condition = conditions->items[i];
        if (condition->state == WR_APPLIED) continue;
        const wr_expr *conjunct = wr_joins_resolve(j, condition->expr);
        if (!conjunct || !WR_ADD(j->p, out, conjunct)) return false;
        condition->state = WR_APPLIED;
    }
    return true;
}

// A borrowed conjunct that is neither a key nor a bound must not raise its errors this early.
static bool screen_borrowed(wr_planner *p, const pairing *pair, wr_rel *node) {
    for (size_t i = 0; i < pair->borrowed.count; i++) {
        const wr_expr *conjunct = pair->request.conjuncts.items[i];
        if (!wr_planner_spend(p, node->conjuncts.count)) return false;
        for (size_t at = 0; wr_expr_can_fail(conjunct) && at < node->conjuncts.count; at++) {
            if (node->conjuncts.items[at] != conjunct) continue;
            if (!(node->conjuncts.items[at] = wr_join_screen(p, conjunct))) return false;
            pair->borrowed.items[i]->state = WR_SCREENED;
        }
    }
    return true;
}

// The times that the result could have, best first; each is one that no padding can make NULL.
static bool list_times(wr_planner *p, pairing *pair, wr_column *times[2]) {
    wr_join_request *request = &pair->request;
    wr_column *own[] = {pair->parts[0].rows.time, pair->parts[1].rows.time};
    times[0] = times[1] = NULL;
    if (request->form == WR_JOIN_FULL)
        return !own[0] || !own[1] || own[0]->type.kind != own[1]->type.kind ||
               (times[0] = wr_join_merge(p, request, own));
    times[0] = own[0];
    return request->form != WR_JOIN_INNER || !own[1] ||
           (times[1] = wr_join_twin(p, request, 1, own[1]));
}

// A join that goes by other columns than its inputs' times, such as their windows, has one of
// those.
static void choose_time(const wr_joins *j, const pairing *pair, wr_column *const times[2],
                        wr_relation *rows) {
    bool timed[2];
    for (uint32_t side = 0; side < 2; side++)
        timed[side] = times[side] && wr_rel_timing(j->p, rows->node, times[side]);
    const uint32_t side = times[1] && (!times[0] || timed[1] > timed[0]);
    rows->time = times[side];
    rows->time_dropped = pair->parts[side].rows.time_dropped;
    if (timed[side] || pair->request.form == WR_JOIN_FULL || !wr_join_of(rows->node)->timed) return;

    const wr_columns *variables = &pair->parts[0].variables;
    for (size_t i = 0, found = 0; i < variables->count; i++) {
        wr_column *column = wr_joins_variable(j, variables->items[i])->value;
        if (!column->home || !wr_rel_timing(j->p, rows->node, column)) continue;
        if (!found++ || column->bound == WR_WINDOW_TIME) rows->time = column;
        rows->time_dropped = false;
    }
}

static bool join_parts(wr_joins *j, pairing *pair, part *out) {
    wr_planner *p = j->p;
    wr_join_request *request = &pair->request;
    const wr_join_tree *tree = pair->tree;
    part *parts = pair->parts;
    if (request->form == WR_JOIN_INNER && !request->asof && wr_rel_is_table(parts[0].rows.node) &&
        !wr_rel_is_table(parts[1].rows.node))
        swap_parts(pair);

    const bool is_relation =
        parts[0].rows.node->change == WR_TIMED || parts[1].rows.node->change == WR_TIMED;
    for (uint32_t side = 0; is_relation && side < 2; side++) {
        if (!wr_align_with_relation(p, &parts[side].rows, request->at)) return false;
    }
    wr_columns merged = {0};
    if (!merge_columns(j, pair, &merged)) return false;
    for (uint32_t side = 0; side < 2; side++) {
        const wr_relation *rows = &parts[side].rows;
        request->inputs[side] = rows->node;
        request->times[side] = rows->time_dropped ? NULL : rows->time;
    }
    wr_column *times[2];
    if ((request->form == WR_JOIN_FULL && !give_twins(j, request, 0, &parts[0])) ||
        !give_twins(j, request, 1, &parts[1]) || !list_times(p, pair, times) ||
        !add_conjuncts(j, &pair->borrowed, &request->conjuncts) ||
        (tree && !add_conjuncts(j, &tree->on, &request->conjuncts)) ||
        (tree && tree->ast->join.within &&
         !wr_bind_within(j->b, j->names.catalog, &tree->ast->join, request)) ||
        (tree && tree->as_of && !(request->as_of = wr_joins_resolve(j, tree->as_of))))
        return false;

    *out = (part){.rows.node = wr_rel_join(p, request), .variables = parts[0].variables};
    if (!out->rows.node || !screen_borrowed(p, pair, out->rows.node)) return false;
    choose_time(j, pair, times, &out->rows);
    return wr_columns_append(p, &out->variables, &merged) &&
           (!wr_join_yields_pairs(request->form) ||
            wr_columns_append(p, &out->variables, &parts[1].variables));
}

// ---- A join as it is written

// Whether the join pads a side with NULLs that the conditions above it let pass.
static bool pads(const wr_joins *j, const wr_join_tree *tree, uint32_t side,
                 const wr_join_conditions *offered) {
    const wr_ast_join *join = &tree->ast->join;
    if (join->form != WR_AST_FULL && join->form != (side ? WR_AST_LEFT : WR_AST_RIGHT))
        return false;
    for (size_t i = 0; !join->asof && !join->as_of && i < offered->count; i++) {
        if (rejects_padding(j, offered->items[i]->expr, tree->sides[side]->places)) return false;
    }
    return true;
}

static bool build_join(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered, part *out) {
    const wr_ast_join *join = &tree->ast->join;
    const bool asof = join->asof || join->as_of;
    const bool padded[] = {pads(j, tree, 0, &offered), pads(j, tree, 1, &offered)};
    const wr_join_form form = join->form == WR_AST_SEMI   ? WR_JOIN_SEMI
                              : join->form == WR_AST_ANTI ? WR_JOIN_ANTI
                              : padded[0] && padded[1]    ? WR_JOIN_FULL
                              : padded[0] || padded[1]    ? WR_JOIN_LEFT
                                                          : WR_JOIN_INNER;
    pairing pair = {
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
        wr_join_conditions below = {0};
        if ((takes_where && !choose(j->p, &offered, input->places, &below)) ||
            (takes_on && !choose(j->p, &tree->on, input->places, &below)) ||
            !build(j, input, below, &pair.parts[side]))
            return false;
    }
    if (swaps) swap_parts(&pair);
    const wr_places both = {tree->places.first, tree->sides[1]->places.end};
    return (form != WR_JOIN_INNER || asof || choose(j->p, &offered, both, &pair.borrowed)) &&
           join_parts(j, &pair, out);
}

// ---- Inputs that are only listed

typedef struct {
    wr_join_tree *tree;
    part built;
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
    return choose(p, &tree->on, tree->places, &list->conditions) &&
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

static bool join_next(wr_joins *j, const listing *list, wr_str at, part *joined) {
    member *best = NULL;
    unsigned best_merit = 0, merit;
    for (size_t i = 0; i < list->members.count; i++) {
        member *next = &list->members.items[i];
        if (next->joined) continue;
        if (!connect(j, list, next, NULL, &merit)) return false;
        if (!best || merit > best_merit) best = next, best_merit = merit;
    }
    assert(best);
    pairing pair = {.request = {.form = WR_JOIN_INNER, .at = at, .inputs_filtered = true},
                    .parts = {*joined, best->built}};
    if (!connect(j, list, best, &pair.borrowed, &merit)) return false;
    best->joined = true;
    return join_parts(j, &pair, joined);
}

static bool build_listing(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered, part *out) {
    listing list = {.by_place = WR_MAKE(j->p, member *, j->place_count)};
    if (!list.by_place || !choose(j->p, &offered, tree->places, &list.conditions) ||
        !list_members(j->p, tree, tree->is_optional, &list))
        return false;
    member *first = list.members.items;
    for (size_t i = 0; i < list.members.count; i++) {
        member *each = &list.members.items[i];
        const wr_places places = each->tree->places;
        wr_join_conditions own = {0};
        if (!choose(j->p, &list.conditions, places, &own) ||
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
        if (!join_next(j, &list, tree->ast->join.at, out)) return false;
    }
    return true;
}

// ---- Any tree

static bool build_input(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered, part *out) {
    wr_exprs filters = {0};
    if (!take_screens(j, &offered, &filters) || !wr_joins_start_input(j, tree, filters))
        return false;
    *out = (part){.rows = tree->input.rows};
    return wr_columns_append(j->p, &out->variables, &tree->variables);
}

static bool build_unnest(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered, part *out) {
    wr_planner *p = j->p;
    wr_join_conditions below = {0};
    tree->sides[0]->is_optional = tree->is_optional;
    if (!choose(p, &offered, tree->sides[0]->places, &below) ||
        !build(j, tree->sides[0], below, out))
        return false;
    wr_rel *node = wr_rel_unnest(p, out->rows.node, wr_joins_resolve(j, tree->array),
                                 wr_column_name(p, tree->variables.items[0]), WR_STR("ordinality"));
    if (!(out->rows.node = node)) return false;
    node->keep_empty = tree->ast->outer;
    for (size_t i = 0; i < tree->variables.count; i++)
        wr_joins_variable(j, tree->variables.items[i])->value = node->made.items[i];
    return wr_columns_append(p, &out->variables, &tree->variables);
}

// The offered conditions read only the tree's places, and hold of every row that matters.
static bool build(wr_joins *j, wr_join_tree *tree, wr_join_conditions offered, part *out) {
    const bool built = tree->kind == WR_TREE_INPUT    ? build_input(j, tree, offered, out)
                       : tree->kind == WR_TREE_UNNEST ? build_unnest(j, tree, offered, out)
                       : is_listing(tree)             ? build_listing(j, tree, offered, out)
                                                      : build_join(j, tree, offered, out);
    wr_exprs filters = {0};
    return built && take_screens(j, &offered, &filters) &&
           (out->rows.node = wr_rel_filter(j->p, out->rows.node, filters));
}

bool wr_joins_build(wr_joins *j, wr_join_tree *root, wr_join_conditions where, wr_relation *out) {
    wr_join_conditions offered = {0};
    part whole;
    if (!choose(j->p, &where, root->places, &offered) || !build(j, root, offered, &whole))
        return false;
    out->node = whole.rows.node;
    out->time = whole.rows.time;
    out->time_dropped = whole.rows.time_dropped;
    return true;
}
