// The walk over a subquery's correlated nodes. It leaves them as they are, so that a subquery can
// be joined in several places: what it builds has columns of its own.
#include "plan/decorrelate.h"

#include "expr/placeholder.h"
#include "plan/over.h"

static const wr_expr *read_renamed(wr_planner *p, const wr_expr *part, const void *context) {
    const wr_decorrelation *d = context;
    const bool is_renamed = part->kind == WR_EXPR_COLUMN && d->renamed[part->column];
    if (!is_renamed) return part;
    const wr_expr *value = d->renamed[part->column];
    return wr_planner_inline(p, value, 1, d->subquery->at) ? value : NULL;
}

static const wr_expr *translate(const wr_decorrelation *d, const wr_expr *expr) {
    return wr_read_domain(d, wr_planner_rewrite(d->p, expr, read_renamed, d));
}

static bool add_translated(const wr_decorrelation *d, wr_exprs *list, const wr_expr *expr) {
    expr = translate(d, expr);
    return expr && WR_ADD(d->p, list, expr);
}

static bool refuse(const wr_decorrelation *d, const char *place, const char *hint) {
    return WR_REFUSE(d->p, d->subquery->at, hint,
                     "this subquery cannot use the outer query's columns %s", place);
}

static bool refuse_above_aggregate(const wr_decorrelation *d) {
    return refuse(d, "below an aggregate whose one row it goes on to group or repeat",
                  "End the subquery with that aggregate, and do the rest in the outer query.");
}

// ---- Nodes that deal with each row alone

static bool decides_window(const wr_decorrelation *d, const wr_expr *conjunct) {
    const wr_expr *side = conjunct->is_correlated ? wr_inner_side(conjunct) : NULL;
    return side && side->kind == WR_EXPR_COLUMN && d->subquery->bracket &&
           wr_columns_hold(&d->subquery->bracket->bounds, wr_column_read_by(d->p, side));
}

static bool lift_filter(wr_decorrelation *d, const wr_rel *node) {
    wr_exprs own = {0};
    for (size_t i = 0; i < node->conjuncts.count; i++) {
        const wr_expr *conjunct = translate(d, node->conjuncts.items[i]);
        if (!conjunct) return false;
        d->in_one_window |= decides_window(d, node->conjuncts.items[i]);
        wr_exprs *list = d->always_one             ? &d->having
                         : conjunct->is_correlated ? &d->conditions
                                                   : &own;
        if (!WR_ADD(d->p, list, conjunct)) return false;
    }
    return (d->rows = wr_rel_filter(d->p, d->rows, own));
}

// A column is computed where it is read, so only for the rows that get that far.
static bool lift_projection(wr_decorrelation *d, const wr_rel *node) {
    for (size_t i = 0; i < node->made.count; i++) {
        const wr_column *column = node->made.items[i];
        if (!(d->renamed[column->id] = translate(d, column->definition))) return false;
    }
    return true;
}

static bool lift_unnest(wr_decorrelation *d, const wr_rel *node) {
    wr_planner *p = d->p;
    wr_column *const *made = node->made.items;
    if (d->always_one) return refuse_above_aggregate(d);
    const wr_expr *array = translate(d, node->operands.items[0]->ref);
    if (!array || (array->is_correlated && !wr_join_domain(d))) return false;
    d->rows = wr_rel_unnest(p, d->rows, wr_read_domain(d, array), wr_column_name(p, made[0]),
                            wr_column_name(p, made[1]));
    if (!d->rows) return false;
    d->rows->keep_empty = node->keep_empty;
    d->at_most_one = false;
    for (size_t i = 0; i < node->made.count; i++)
        d->renamed[made[i]->id] = d->rows->made.items[i]->ref;
    return true;
}

// ---- Windows

// Other windows have ends that depend on the rows, and so on the outer row.
static bool has_fixed_ends(const wr_window *window) {
    return window->kind == WR_BY_TIME &&
           (window->shape.kind == WR_WINDOW_FIXED || window->shape.kind == WR_WINDOW_CUMULATE);
}

static const wr_window *copy_window(wr_decorrelation *d, const wr_window *window) {
    wr_planner *p = d->p;
    const wr_expr *time = window->time ? translate(d, window->time->ref) : NULL;
    if (d->always_one || !has_fixed_ends(window) || (time && time->is_correlated)) {
        refuse(d, "below this kind of window",
               "Form the window in a subquery in FROM, and compare with the outer row above it.");
        return NULL;
    }
    wr_window *copy = wr_planner_copy(p, window, sizeof *window);
    if (!copy || !(copy->time = wr_rel_compute(p, &d->rows, time, (wr_str){0}))) return NULL;
    copy->bounds = (wr_columns){0};
    for (size_t i = 0; i < window->bounds.count; i++) {
        const wr_column *old = window->bounds.items[i];
        wr_column *bound = wr_column_create(p, wr_column_name(p, old), old->type);
        if (!bound || !WR_ADD(p, &copy->bounds, bound)) return NULL;
        bound->bound = old->bound;
        bound->never_null = true;
        d->renamed[old->id] = bound->ref;
    }
    return copy;
}

static bool makes_bound(const wr_decorrelation *d, const wr_rel *node) {
    return d->subquery->bound && d->subquery->bound->home == node;
}

static bool match_outer_window(wr_decorrelation *d) {
    const wr_subquery *subquery = d->subquery;
    if (d->in_one_window) return true;
    d->in_one_window = true;
    const wr_expr *same =
        translate(d, WR_CALL(d->p, "=", subquery->bound->ref, subquery->outer_bound));
    if (!same || same->is_correlated) return same && WR_ADD(d->p, &d->conditions, same);
    wr_exprs own = {0};
    return WR_ADD(d->p, &own, same) && (d->rows = wr_rel_filter(d->p, d->rows, own));
}

// Gives each row once for each of its windows.
static bool lift_window(wr_decorrelation *d, const wr_rel *node) {
    const wr_window *window = copy_window(d, node->window);
    if (!window || !(d->rows = wr_rel_expand(d->p, d->rows, window))) return false;
    d->at_most_one = false;
    if (node->kind == WR_REL_EXPAND) return true;

    wr_column *end = window->bounds.items[WR_WINDOW_END];
    if (node->kind == WR_REL_COLLECT)
        d->renamed[node->made.items[node->made.count - 1]->id] = end->ref;
    return (d->rows = wr_rel_judge(d->p, d->rows, &(wr_columns){.items = &end, .count = 1}));
}

// ---- Groupings

static bool uses_outer_values(const wr_decorrelation *d, const wr_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        const wr_expr *value = d->renamed[columns->items[i]->id];
        if (value && value->is_correlated) return true;
    }
    return false;
}

static bool needs_domain(const wr_decorrelation *d, const wr_rel *group) {
    bool needs = !wr_conditions_are_keys(d) || uses_outer_values(d, &group->operands);
    for (size_t i = 0; i < group->calls.count; i++) {
        const wr_rel_call *call = &group->calls.items[i];
        wr_column *filter = call->filter_column;
        needs |= uses_outer_values(d, &call->inputs) ||
                 uses_outer_values(d, &(wr_columns){.items = &filter, .count = filter != NULL});
    }
    return needs;
}

static bool lift_call(wr_decorrelation *d, const wr_rel_call *call, wr_aggregation *aggregation) {
    const wr_aggregate_request *request = &call->request;
    wr_exprs args = {0};
    wr_terms order = {0};
    for (uint32_t i = 0; i < request->arg_count; i++) {
        if (!add_translated(d, &args, request->args[i])) return false;
    }
    for (uint32_t i = 0; i < request->order_count; i++) {
        wr_order_term term = request->order[i];
        if (!(term.expr = translate(d, term.expr)) || !WR_ADD(d->p, &order, term)) return false;
    }
    wr_rel_call copy = {.request = *request};
    copy.request.args = args.items;
    copy.request.order = order.items;
    if (call->filter && !(copy.filter = translate(d, call->filter))) return false;
    const wr_column *result = wr_aggregation_add(d->p, aggregation, copy);
    return result && (d->renamed[call->result->id] = result->ref);
}

static bool lift_keys(wr_decorrelation *d, const wr_columns *columns, wr_group_keys *keys) {
    for (size_t i = 0; i < columns->count; i++) {
        const wr_column *column = columns->items[i];
        const wr_expr *key = translate(d, column->ref);
        if (!wr_group_keys_add(d->p, keys, key, wr_column_name(d->p, column))) return false;
        d->renamed[column->id] = wr_group_keys_find(keys, key)->column->ref;
    }
    return true;
}

// Whether it was written with no GROUP BY, and gives an outer row just one row.
static bool aggregates_all(const wr_decorrelation *d, const wr_rel *node) {
    const wr_window *bracket = d->subquery->bracket;
    if (!node->window && !node->operands.count) return true;
    if (!bracket || !node->calls.count || (node->window && node->window != bracket)) return false;
    for (size_t i = 0; i < node->operands.count; i++) {
        const wr_column *key = node->operands.items[i];
        const bool numbers_windows = key->home->kind == WR_REL_COLLECT;
        if (!numbers_windows && !wr_columns_hold(&bracket->bounds, key)) return false;
    }
    return d->in_one_window || d->subquery->bound;
}

// In the row of NULLs that stands for an aggregate of no rows, only a count is not NULL.
static bool fill_in_counts(wr_decorrelation *d, const wr_rel *node) {
    if (!aggregates_all(d, node)) return true;
    for (size_t i = 0; i < node->calls.count; i++) {
        const wr_rel_call *call = &node->calls.items[i];
        if (strcmp(call->aggregate->name, "count") != 0) continue;
        const wr_expr *count = translate(d, call->result->ref);
        count = WR_CALL(d->p, "coalesce", count, wr_planner_bigint(d->p, 0));
        if (!(d->renamed[call->result->id] = count)) return false;
    }
    d->always_one = d->at_most_one = true;
    return true;
}

// The domain joins a window's rows, so the window must be formed before it.
static bool form_window(wr_decorrelation *d, const wr_rel *group, wr_group_keys *keys) {
    return lift_window(d, group) && lift_keys(d, &group->window->bounds, keys) &&
           (!makes_bound(d, group) || match_outer_window(d));
}

static bool lift_group(wr_decorrelation *d, const wr_rel *node) {
    const bool is_distinct = node->operands.count && !node->calls.count && !node->window;
    if (d->always_one) return is_distinct || refuse_above_aggregate(d);

    wr_aggregation aggregation = {0};
    const wr_window *window = NULL;
    if (needs_domain(d, node)) {
        if ((node->window && !form_window(d, node, &aggregation.keys)) || !wr_join_domain(d))
            return false;
    } else if (node->window && !(window = copy_window(d, node->window))) {
        return false;
    }
    for (size_t i = 0; i < node->calls.count; i++) {
        if (!lift_call(d, &node->calls.items[i], &aggregation)) return false;
    }
    if (node->window) d->at_most_one = false;
    return lift_keys(d, &node->operands, &aggregation.keys) &&
           wr_group_by_outer(d, &aggregation, window) && fill_in_counts(d, node);
}

// ---- LIMIT

static bool translate_order(wr_decorrelation *d, const wr_terms *order, wr_terms *out) {
    for (size_t i = 0; i < order->count; i++) {
        const wr_expr *term = translate(d, order->items[i].expr);
        if (!term || (term->is_correlated && !wr_join_domain(d))) return false;
    }
    for (size_t i = 0; i < order->count; i++) {
        wr_order_term term = order->items[i];
        if (!(term.expr = translate(d, term.expr)) || !WR_ADD(d->p, out, term)) return false;
    }
    return true;
}

// Numbers the rows of each outer row.
static const wr_expr *number_rows(wr_decorrelation *d, const wr_terms *order) {
    wr_planner *p = d->p;
    wr_over_window window = {.at = d->subquery->at};
    wr_group_keys keys = {0};
    wr_columns columns = {0};
    wr_column *number = wr_column_create(p, WR_STR("row_number"), WR_TYPE(WR_BIGINT));
    const wr_over_call call = {.function = WR_OVER_ROW_NUMBER, .call.result = number};
    if (!number || !WR_ADD(p, &window.calls, call) || !translate_order(d, order, &window.order) ||
        !wr_add_outer_keys(d, &keys) || !wr_group_keys_columns(p, &keys, &columns))
        return NULL;
    for (size_t i = 0; i < columns.count; i++) {
        if (!WR_ADD(p, &window.partition, columns.items[i]->ref)) return NULL;
    }
    d->rows = wr_rel_over(p, wr_rel_project(p, d->rows, &columns), &window, 1, NULL);
    return d->rows ? number->ref : NULL;
}

static bool lift_limit(wr_decorrelation *d, const wr_rel *node) {
    wr_planner *p = d->p;
    const bool any_will_do = node == d->subquery->rows && d->subquery->kind == WR_SUBQUERY_EXISTS;
    if (node->limit && !node->offset && (d->at_most_one || any_will_do)) return true;
    if (d->always_one) return WR_ADD(p, &d->having, wr_planner_boolean(p, false));

    const wr_rel *sort = wr_rel_input(node);
    const wr_expr *number =
        number_rows(d, sort->kind == WR_REL_SORT ? &sort->order : &(wr_terms){0});
    const int64_t offset = (int64_t)node->offset;
    const int64_t last = wr_add_clamped(offset, (int64_t)WR_MIN(node->limit, (uint64_t)INT64_MAX));
    const wr_expr *after_offset = WR_CALL(p, ">", number, wr_planner_bigint(p, offset));
    const wr_expr *within_limit = WR_CALL(p, "<=", number, wr_planner_bigint(p, last));
    wr_exprs kept = {0};
    d->at_most_one |= node->limit <= 1;
    return after_offset && within_limit && WR_ADD(p, &kept, after_offset) &&
           WR_ADD(p, &kept, within_limit) && (d->rows = wr_rel_filter(p, d->rows, kept));
}

// ---- The walk

static bool lift_node(wr_decorrelation *d, const wr_rel *node) {
    switch (node->kind) {
    case WR_REL_FILTER: return lift_filter(d, node);
    case WR_REL_PROJECT: return lift_projection(d, node);
    case WR_REL_UNNEST: return lift_unnest(d, node);
    case WR_REL_EXPAND:
    case WR_REL_COLLECT: return lift_window(d, node);
    case WR_REL_GROUP: return lift_group(d, node);
    case WR_REL_LIMIT: return lift_limit(d, node);
    default:
        return true; // a sort matters only to a limit, and a judge is built with what it serves
    }
}

static bool can_lift(const wr_rel *node) {
    static const wr_rel_kind kinds[] = {WR_REL_FILTER, WR_REL_PROJECT, WR_REL_UNNEST,
                                        WR_REL_EXPAND, WR_REL_COLLECT, WR_REL_GROUP,
                                        WR_REL_LIMIT,  WR_REL_SORT,    WR_REL_JUDGE};
    for (size_t i = 0; i < WR_COUNT(kinds); i++) {
        if (node->kind == kinds[i]) return true;
    }
    return false;
}

static bool refuse_node(const wr_decorrelation *d, const wr_rel *node) {
    if (node->kind == WR_REL_UNION)
        return refuse(d, "in a branch of UNION, INTERSECT or EXCEPT",
                      "Put the set operation in FROM, and compare with the outer row in WHERE.");
    if (node->kind == WR_REL_JOIN)
        return refuse(d, "in an input of a join, or in the ON of an outer join",
                      "Compare with the outer row in the subquery's WHERE.");
    return refuse(d, "below OVER, QUALIFY or a window",
                  "Compute that in a subquery in FROM, with PARTITION BY the columns that are "
                  "compared, and compare with the outer row in WHERE.");
}

static bool has_one_row_at_most(const wr_rel *node) {
    while (wr_rel_maps_rows(node)) node = wr_rel_input(node);
    if (node->kind == WR_REL_LIMIT) return node->limit <= 1;
    return node->kind == WR_REL_GROUP && !node->window && !node->operands.count;
}

// `in_window`: the node is at or above the one that makes the subquery's `bound`.
static bool lift(wr_decorrelation *d, wr_rel *node, bool in_window) {
    const bool is_window = makes_bound(d, node);
    if (!node->correlated && (!in_window || is_window || !can_lift(node))) {
        d->rows = node;
        d->at_most_one = has_one_row_at_most(node);
        return (!in_window || match_outer_window(d)) &&
               (!is_window || node->kind != WR_REL_GROUP || fill_in_counts(d, node));
    }
    if (!can_lift(node)) return refuse_node(d, node);
    return lift(d, wr_rel_input(node), in_window && !is_window) && lift_node(d, node) &&
           (!is_window || match_outer_window(d));
}

static bool check_instants(wr_planner *p, const wr_rel *outer, const wr_subquery *subquery) {
    const wr_rel *plain = outer->change == WR_TIMED ? subquery->rows : outer;
    if (plain->change == WR_TIMED || wr_rel_is_table(plain) ||
        WR_MAX(outer->change, subquery->rows->change) != WR_TIMED)
        return true;
    return WR_REFUSE(p, subquery->at,
                     "Give the inputs of both queries brackets without SLIDE, or turn the relation "
                     "into a stream with ISTREAM(...).",
                     "of this subquery and the query around it, only one is over a relation");
}

bool wr_decorrelate(wr_planner *p, wr_rel *outer, const wr_expr *placeholder,
                    wr_decorrelation *out) {
    const wr_subquery *subquery = p->subqueries.items[wr_placeholder_number(placeholder)];
    const wr_expr *const *values = wr_placeholder_values(placeholder);
    *out = (wr_decorrelation){.p = p, .subquery = subquery, .outer = outer};
    for (uint32_t i = 0; i < wr_placeholder_value_count(placeholder); i++) {
        if (!WR_ADD(p, i < subquery->outer_count ? &out->values : &out->operands, values[i]))
            return false;
    }
    if (!check_instants(p, outer, subquery) || !wr_planner_spend(p, p->columns.count) ||
        !(out->renamed = WR_MAKE(p, const wr_expr *, p->columns.count)) ||
        !lift(out, subquery->rows, subquery->bound != NULL))
        return false;
    for (size_t i = 0; i < subquery->results.count; i++) {
        if (!add_translated(out, &out->results, subquery->results.items[i])) return false;
    }
    return true;
}
