// A correlated subquery's LIMIT, which counts the rows of each outer row.
#include "plan/decorrelate.h"

#include "expr/placeholder.h"
#include "plan/over.h"

// ---- The nearest row

// Whether it bounds `time` by the outer row, on the side at which that order starts.
static bool bounds_start(const wr_expr *condition, wr_order_term time, const wr_expr **bound) {
    const bool is_less = wr_expr_is_call(condition, "<") || wr_expr_is_call(condition, "<=");
    if (!is_less && !wr_expr_is_call(condition, ">") && !wr_expr_is_call(condition, ">="))
        return false;
    const bool time_is_second = is_less != time.descending;
    *bound = condition->args[!time_is_second];
    return wr_expr_equal(condition->args[time_is_second], time.expr) && wr_expr_is_outer(*bound);
}

static bool can_join_as_of(const wr_decorrelation *d, const wr_expr *time, const wr_expr *bound) {
    wr_planner *p = d->p;
    const wr_expr *outer_time = d->values.items[wr_placeholder_number(bound)];
    const wr_kind kind = time->type.kind;
    if (wr_rel_is_table(d->rows))
        return d->rows->change == WR_GROWS &&
               (wr_kind_is_i64(kind) || kind == WR_DOUBLE || kind == WR_DECIMAL);
    return d->rows->change == WR_GROWS && d->outer->change == WR_GROWS &&
           outer_time->kind == WR_EXPR_COLUMN &&
           wr_rel_timing(p, d->outer, wr_column_read_by(p, outer_time)) &&
           wr_rel_timing(p, d->rows, wr_column_read_by(p, time));
}

// Whether all that follows its first term is a hidden rank, which nobody has asked for.
static bool has_one_term(const wr_planner *p, const wr_rel *sort) {
    const wr_column *last = wr_column_read_by(p, sort->order.items[sort->order.count - 1].expr);
    return sort->order.count == 2 && last == last->home->rank;
}

// Sets `as_of` for `WHERE t <= outer.t ORDER BY t DESC LIMIT 1`, with any keys. An ASOF join finds
// that row at once, where a join to the domain would pair the outer row with each earlier one.
static bool note_nearest_row(wr_decorrelation *d, const wr_rel *sort) {
    wr_order_term time = sort->order.items[0];
    if (!(time.expr = wr_translate(d, time.expr))) return false;
    if (!has_one_term(d->p, sort) || time.expr->kind != WR_EXPR_COLUMN || d->domain.count)
        return true;

    const wr_expr *bound = NULL;
    for (size_t i = 0; i < d->conditions.count; i++) {
        const wr_expr *condition = d->conditions.items[i];
        if (wr_inner_side(condition)) continue;
        if (bound || !bounds_start(condition, time, &bound)) return true;
    }
    d->as_of = d->at_most_one = bound && can_join_as_of(d, time.expr, bound);
    return true;
}

// ---- Any rows

static bool translate_order(wr_decorrelation *d, const wr_terms *order, wr_terms *out) {
    for (size_t i = 0; i < order->count; i++) {
        const wr_expr *term = wr_translate(d, order->items[i].expr);
        if (!term || (term->is_correlated && !wr_join_domain(d))) return false;
    }
    for (size_t i = 0; i < order->count; i++) {
        wr_order_term term = order->items[i];
        if (!(term.expr = wr_translate(d, term.expr)) || !WR_ADD(d->p, out, term)) return false;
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

bool wr_lift_limit(wr_decorrelation *d, const wr_rel *node) {
    wr_planner *p = d->p;
    const bool any_will_do = node == d->subquery->rows && d->subquery->kind == WR_SUBQUERY_EXISTS;
    if (node->limit && !node->offset && (d->at_most_one || any_will_do)) return true;
    if (d->always_one) return WR_ADD(p, &d->having, wr_planner_boolean(p, false));

    const wr_rel *sort = wr_rel_input(node);
    const bool is_value = node == d->subquery->rows && d->subquery->kind == WR_SUBQUERY_VALUE;
    if (is_value && node->limit == 1 && !node->offset && sort->kind == WR_REL_SORT &&
        !note_nearest_row(d, sort))
        return false;
    if (d->as_of) return true;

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
