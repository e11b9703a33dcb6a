// Finds the subqueries in what a node is built from, and has each joined to the node's input.
#include "expr/placeholder.h"
#include "plan/decorrelate.h"

static wr_subquery *subquery_of(const wr_planner *p, const wr_expr *placeholder) {
    return p->subqueries.items[wr_placeholder_number(placeholder)];
}

const wr_expr *wr_take_outer_value(wr_planner *p, wr_exprs *values, const wr_expr *value) {
    if (!value || !wr_planner_spend(p, values->count)) return NULL;
    size_t at = 0;
    while (at < values->count && !wr_expr_equal(values->items[at], value)) at++;
    if (at == values->count && !WR_ADD(p, values, value)) return NULL;
    return wr_expr_outer(&p->builder, (uint32_t)at, value->type);
}

static bool offers_columns_of(wr_planner *p, const wr_rel *node, const wr_rel *below) {
    for (; node != below; node = wr_rel_input(node)) {
        p->work++;
        const bool is_left_kept =
            node->kind == WR_REL_JOIN && wr_join_of(node)->form != WR_JOIN_FULL;
        if (!wr_rel_maps_rows(node) && node->kind != WR_REL_JUDGE && !is_left_kept) return false;
    }
    return true;
}

static const wr_expr *expand(wr_planner *p, wr_rel **node, const wr_expr *expr);

static const wr_expr *expand_arguments(wr_planner *p, wr_rel **node, const wr_expr *call) {
    const wr_expr **args = WR_MAKE(p, const wr_expr *, call->arg_count);
    for (uint32_t i = 0; args && i < call->arg_count; i++) {
        if (!(args[i] = expand(p, node, call->args[i]))) return NULL;
    }
    return args ? wr_expr_with_args(&p->builder, call, args) : NULL;
}

// The result is over *node, and holds no subquery.
static const wr_expr *join_subquery(wr_planner *p, wr_rel **node, const wr_expr *placeholder,
                                    wr_wanted wanted) {
    wr_subquery *subquery = subquery_of(p, placeholder);
    if (wr_expr_equal(subquery->placeholder, placeholder) &&
        offers_columns_of(p, *node, subquery->joined))
        return subquery->value;

    const wr_expr *ready = expand_arguments(p, node, placeholder);
    wr_decorrelation d;
    if (!ready || !wr_decorrelate(p, *node, ready, &d)) return NULL;
    const wr_expr *value = wr_planner_placed(p, wr_subquery_result(&d, wanted), subquery->at);
    if (!(value = expand(p, &d.outer, value))) return NULL;
    subquery->placeholder = placeholder;
    subquery->value = value;
    subquery->joined = *node = d.outer;
    return value;
}

static const wr_expr *expand(wr_planner *p, wr_rel **node, const wr_expr *expr) {
    if (!expr || !expr->is_deferred) return expr;
    return wr_expr_is_subquery(expr) ? join_subquery(p, node, expr, WR_WANT_ALL)
                                     : expand_arguments(p, node, expr);
}

// ---- Filters and projections

// The one subquery of a comparison, if it gives a value that nothing else needs.
static const wr_expr *compared_value(wr_planner *p, const wr_expr *conjunct) {
    if (conjunct->arg_count != 2 ||
        conjunct->args[0]->is_deferred == conjunct->args[1]->is_deferred)
        return NULL;
    const wr_expr *side = conjunct->args[conjunct->args[1]->is_deferred];
    if (wr_expr_is_call(side, "cast")) side = side->args[0];
    if (!wr_expr_is_subquery(side)) return NULL;
    const wr_subquery *subquery = subquery_of(p, side);
    for (uint32_t i = 1; i < side->arg_count; i++) {
        if (side->args[i]->is_deferred) return NULL;
    }
    return subquery->kind == WR_SUBQUERY_VALUE && !subquery->is_repeated ? side : NULL;
}

static const wr_expr *expand_conjunct(wr_planner *p, wr_rel **node, const wr_expr *conjunct) {
    const wr_expr *test = conjunct;
    bool negated = false;
    for (; wr_expr_is_call(test, "not"); test = test->args[0]) negated = !negated;
    if (wr_expr_is_subquery(test)) {
        const wr_expr *value = join_subquery(p, node, test, negated ? WR_WANT_FALSE : WR_WANT_TRUE);
        return negated ? WR_CALL(p, "not", value) : value;
    }
    const wr_expr *placeholder = compared_value(p, conjunct);
    if (!placeholder) return expand(p, node, conjunct);
    wr_decorrelation d;
    if (!wr_decorrelate(p, *node, placeholder, &d)) return NULL;
    const wr_expr *rest = wr_subquery_test(&d, conjunct, placeholder);
    *node = d.outer;
    return expand(p, node, wr_planner_placed(p, rest, d.subquery->at));
}

static bool is_true(const wr_expr *condition) {
    return condition->kind == WR_EXPR_CONSTANT && !condition->constant.null &&
           condition->constant.as.boolean;
}

bool wr_expand_conjuncts(wr_planner *p, wr_rel **input, wr_exprs *conjuncts) {
    bool any = false;
    for (size_t i = 0; i < conjuncts->count; i++)
        any |= conjuncts->items[i]->is_deferred && !conjuncts->items[i]->is_correlated;
    if (!any || (*input)->correlated) return true;

    wr_exprs plain = {0}, joined = {0}, left = {0};
    for (size_t i = 0; i < conjuncts->count; i++) {
        const wr_expr *conjunct = conjuncts->items[i];
        if (conjunct->is_deferred) {
            if (!WR_ADD(p, conjunct->is_correlated ? &left : &joined, conjunct)) return false;
            continue;
        }
        // One that fails must leave its row for a subquery to discard.
        const wr_expr *screen = wr_expr_is_volatile(conjunct) ? NULL : wr_join_screen(p, conjunct);
        if ((screen && !WR_ADD(p, &plain, screen)) ||
            (screen != conjunct && !WR_ADD(p, &left, conjunct)))
            return false;
    }

    // A row's own conditions come before any join's test of lateness.
    if (!(*input = wr_rel_filter(p, *input, plain))) return false;
    for (size_t i = 0; i < joined.count; i++) {
        const wr_expr *rest = expand_conjunct(p, input, joined.items[i]);
        if (!rest || (!is_true(rest) && !WR_ADD(p, &left, rest))) return false;
    }
    *conjuncts = left;
    return true;
}

bool wr_expand_definitions(wr_planner *p, wr_rel **input, const wr_columns *columns) {
    for (size_t i = 0; i < columns->count && !(*input)->correlated; i++) {
        wr_column *column = columns->items[i];
        if (column->home || !column->definition || column->definition->is_correlated) continue;
        if (!(column->definition = expand(p, input, column->definition))) return false;
    }
    return true;
}

// ---- Joins

// Until the join is built, its twins have no home.
static unsigned sides_of(const wr_planner *p, const wr_expr *expr) {
    unsigned sides = 0;
    for (uint32_t i = 0; i < expr->arg_count; i++) sides |= sides_of(p, expr->args[i]);
    if (expr->kind != WR_EXPR_COLUMN) return sides;
    const wr_column *column = wr_column_read_by(p, expr);
    return column->home ? WR_READS_LEFT : column->twin_of ? 1U << column->side : WR_READS_BOTH;
}

static const wr_expr *read_origin(wr_planner *p, const wr_expr *part, const void *unused) {
    (void)unused;
    const wr_column *column = part->kind == WR_EXPR_COLUMN ? wr_column_read_by(p, part) : NULL;
    return column && !column->home ? column->twin_of->ref : part;
}

static const wr_expr *compute_in_input(wr_planner *p, const wr_expr *part, const void *context) {
    wr_join_request *request = *(wr_join_request *const *)context;
    if (!wr_expr_is_subquery(part)) return part;
    const unsigned sides = sides_of(p, part);
    if (sides == WR_READS_BOTH)
        return WR_REFUSE(p, subquery_of(p, part)->at,
                         "Let it use the columns of one input, or make the join an inner one.",
                         "a subquery in this join's ON cannot use the columns of both inputs");
    const uint32_t side = sides == WR_READS_RIGHT;
    wr_column *column =
        wr_rel_compute(p, &request->inputs[side], wr_planner_rewrite(p, part, read_origin, NULL),
                       WR_STR("subquery"));
    if (side || request->form == WR_JOIN_FULL) column = wr_join_twin(p, request, side, column);
    return column ? column->ref : NULL;
}

wr_rel *wr_join_with_subqueries(wr_planner *p, const wr_join_request *request) {
    wr_join_request copy = *request, *plain = &copy;
    wr_exprs above = {0};
    plain->conjuncts = (wr_exprs){0};
    for (size_t i = 0; i < request->conjuncts.count; i++) {
        const wr_expr *conjunct = request->conjuncts.items[i];
        if (conjunct->is_deferred && request->form == WR_JOIN_INNER && !request->asof) {
            if (!WR_ADD(p, &above, conjunct)) return NULL;
            continue;
        }
        if (conjunct->is_correlated)
            return WR_REFUSE(p, request->at, "Compare with the outer row in the subquery's WHERE.",
                             "only an inner join's ON can use the columns of an outer query");
        conjunct = wr_planner_rewrite(p, conjunct, compute_in_input, &plain);
        if (!conjunct || !WR_ADD(p, &plain->conjuncts, conjunct)) return NULL;
    }
    wr_rel *joined = wr_rel_join(p, plain);
    return joined ? wr_rel_filter(p, joined, above) : NULL;
}
