// A correlated subquery's windows and groupings.
#include "ops/loop.h"
#include "plan/decorrelate.h"

// ---- Windows

// Other windows have ends that depend on the rows, and so on the outer row.
static bool has_fixed_ends(const wr_window *window) {
    if (window->shape.loop) return wr_loop_slides(window->shape.loop);
    return window->kind == WR_BY_TIME &&
           (window->shape.kind == WR_WINDOW_FIXED || window->shape.kind == WR_WINDOW_CUMULATE);
}

static const wr_window *copy_window(wr_decorrelation *d, const wr_window *window) {
    wr_planner *p = d->p;
    const wr_expr *time = window->time ? wr_translate(d, window->time->ref) : NULL;
    if (d->always_one || !has_fixed_ends(window) || (time && time->is_correlated)) {
        wr_refuse_correlation(
            d, "below this kind of window",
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

bool wr_makes_shared_bound(const wr_decorrelation *d, const wr_rel *node) {
    return d->subquery->bound && d->subquery->bound->home == node;
}

bool wr_match_outer_window(wr_decorrelation *d) {
    const wr_subquery *subquery = d->subquery;
    if (d->in_one_window) return true;
    d->in_one_window = true;
    const wr_expr *same =
        wr_translate(d, WR_CALL(d->p, "=", subquery->bound->ref, subquery->outer_bound));
    if (!same || same->is_correlated) return same && WR_ADD(d->p, &d->conditions, same);
    wr_exprs own = {0};
    return WR_ADD(d->p, &own, same) && (d->rows = wr_rel_filter(d->p, d->rows, own));
}

// Gives each row once for each of its windows.
bool wr_lift_window(wr_decorrelation *d, const wr_rel *node) {
    const wr_window *window = copy_window(d, node->window);
    if (!window || !(d->rows = wr_rel_expand(d->p, d->rows, window))) return false;
    d->at_most_one = false;
    if (node->kind == WR_REL_EXPAND) return true;

    assert(window->bounds.count > WR_WINDOW_END);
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
        const wr_expr *arg = wr_translate(d, request->args[i]);
        if (!arg || !WR_ADD(d->p, &args, arg)) return false;
    }
    for (uint32_t i = 0; i < request->order_count; i++) {
        wr_order_term term = request->order[i];
        if (!(term.expr = wr_translate(d, term.expr)) || !WR_ADD(d->p, &order, term)) return false;
    }
    wr_rel_call copy = {.request = *request};
    copy.request.args = args.items;
    copy.request.order = order.items;
    if (call->filter && !(copy.filter = wr_translate(d, call->filter))) return false;
    const wr_column *result = wr_aggregation_add(d->p, aggregation, copy);
    return result && (d->renamed[call->result->id] = result->ref);
}

static bool lift_keys(wr_decorrelation *d, const wr_columns *columns, wr_group_keys *keys) {
    for (size_t i = 0; i < columns->count; i++) {
        const wr_column *column = columns->items[i];
        const wr_expr *key = wr_translate(d, column->ref);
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

static bool is_count(const wr_aggregate *aggregate) {
    return strcmp(aggregate->name, "count") == 0 ||
           strcmp(aggregate->name, "approx_count_distinct") == 0;
}

// In the row of NULLs that stands for an aggregate of no rows, only a count is not NULL.
bool wr_fill_in_counts(wr_decorrelation *d, const wr_rel *node) {
    if (!aggregates_all(d, node)) return true;
    for (size_t i = 0; i < node->calls.count; i++) {
        const wr_rel_call *call = &node->calls.items[i];
        if (!is_count(call->aggregate)) continue;
        const wr_expr *count = wr_translate(d, call->result->ref);
        count = WR_CALL(d->p, "coalesce", count, wr_planner_bigint(d->p, 0));
        if (!(d->renamed[call->result->id] = count)) return false;
    }
    d->always_one = d->at_most_one = true;
    return true;
}

// The domain joins a window's rows, so the window must be formed before it.
static bool form_window(wr_decorrelation *d, const wr_rel *group, wr_group_keys *keys) {
    return wr_lift_window(d, group) && lift_keys(d, &group->window->bounds, keys) &&
           (!wr_makes_shared_bound(d, group) || wr_match_outer_window(d));
}

bool wr_lift_group(wr_decorrelation *d, const wr_rel *node) {
    const bool is_distinct = node->operands.count && !node->calls.count && !node->window;
    if (d->always_one) return is_distinct || wr_refuse_above_aggregate(d);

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
           wr_group_by_outer(d, &aggregation, window) && wr_fill_in_counts(d, node);
}
