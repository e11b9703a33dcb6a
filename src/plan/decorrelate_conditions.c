// How the conditions that tie a subquery to the outer row get past a grouping.
#include "plan/decorrelate.h"

#include "expr/placeholder.h"
#include "plan/key_values.h"

const wr_expr *wr_outer_value(wr_decorrelation *d, const wr_expr *value) {
    return wr_take_outer_value(d->p, &d->values, value);
}

bool wr_reads_inner_row(const wr_expr *expr) {
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        if (wr_reads_inner_row(expr->args[i])) return true;
    }
    return expr->kind == WR_EXPR_COLUMN;
}

const wr_expr *wr_inner_side(const wr_expr *condition) {
    const bool is_null_safe = wr_expr_is_call(condition, "not") &&
                              wr_expr_is_call(condition->args[0], "is distinct from");
    if (!is_null_safe && !wr_expr_is_call(condition, "=")) return NULL;
    const wr_expr *const *sides = is_null_safe ? condition->args[0]->args : condition->args;
    for (int inner = 0; inner < 2; inner++) {
        if (!sides[inner]->is_correlated && wr_reads_inner_row(sides[inner]) &&
            !wr_reads_inner_row(sides[!inner]))
            return sides[inner];
    }
    return NULL;
}

bool wr_conditions_are_keys(const wr_decorrelation *d) {
    for (size_t i = 0; i < d->conditions.count; i++) {
        const wr_expr *condition = d->conditions.items[i];
        if (wr_reads_inner_row(condition) && !wr_inner_side(condition)) return false;
    }
    return true;
}

// ---- The domain

static const wr_expr *read_column(wr_planner *p, const wr_expr *part, const void *columns) {
    (void)p;
    if (!wr_expr_is_outer(part)) return part;
    return ((const wr_columns *)columns)->items[wr_placeholder_number(part)]->ref;
}

const wr_expr *wr_read_domain(const wr_decorrelation *d, const wr_expr *expr) {
    if (!d->domain.count || d->always_one) return expr;
    return wr_planner_rewrite(d->p, expr, read_column, &d->domain);
}

// Joins the rows to `values`, which are the outer values as columns of `right`.
static wr_rel *join_values(const wr_decorrelation *d, wr_rel *right, const wr_columns *values,
                           wr_columns *twins) {
    wr_planner *p = d->p;
    wr_join_request request = {
        .form = WR_JOIN_INNER, .at = d->subquery->at, .inputs = {d->rows, right}};
    for (size_t i = 0; i < values->count; i++) {
        wr_column *twin = wr_join_twin(p, &request, 1, values->items[i]);
        if (!twin || !WR_ADD(p, twins, twin)) return NULL;
    }
    for (size_t i = 0; i < d->conditions.count; i++) {
        const wr_expr *condition =
            wr_planner_rewrite(p, d->conditions.items[i], read_column, twins);
        if (!condition || !WR_ADD(p, &request.conjuncts, condition)) return NULL;
    }
    return wr_rel_join(p, &request);
}

// A grouping refuses the rows that are late in any key, and so must have no watermarks but those by
// which the join would judge them anyway. A join that is built only to be asked shows which they
// are. A table has no progress of its own to close groups, so there the outer time joins the
// values.
static bool choose_keys(wr_decorrelation *d, wr_group_keys *keys, wr_columns *columns,
                        wr_columns *times) {
    wr_planner *p = d->p;
    const wr_column *own_time = wr_rel_is_table(d->rows) ? d->subquery->outer_time : NULL;
    if (own_time && !wr_rel_timing(p, d->outer, own_time)) own_time = NULL;
    if (own_time && !wr_outer_value(d, own_time->ref)) return false;
    wr_columns values = {0}, twins = {0};
    for (size_t i = 0; i < d->values.count; i++) {
        wr_column *column = wr_rel_compute(p, &d->outer, d->values.items[i], (wr_str){0});
        if (!column || !WR_ADD(p, &values, column)) return false;
    }
    const wr_rel *trial = join_values(d, d->outer, &values, &twins);
    for (size_t i = 0; trial && i < values.count; i++) {
        wr_column *value = values.items[i];
        const bool is_time = (own_time && value == own_time) ||
                             (wr_rel_timing(p, trial, twins.items[i]) == WR_NEVER_LATE &&
                              !wr_join_pads_time(p, d->outer, value));
        const wr_expr *key = is_time ? value->ref : wr_without_watermark(p, d->outer, value);
        if (!wr_group_keys_add(p, keys, key, wr_column_name(p, value)) ||
            !WR_ADD(p, columns, wr_group_keys_find(keys, key)->column) ||
            (is_time && !WR_ADD(p, times, value)))
            return false;
    }
    return trial;
}

bool wr_join_domain(wr_decorrelation *d) {
    wr_planner *p = d->p;
    if (d->domain.count) return true;
    wr_group_keys keys = {0};
    wr_columns values = {0}, times = {0}, distinct = {0};
    if (!choose_keys(d, &keys, &values, &times) || !wr_group_keys_columns(p, &keys, &distinct))
        return false;
    d->outer = wr_rel_judge(p, d->outer, &times); // once, for both ways that its rows take
    wr_rel *domain = wr_rel_group(p, d->outer, distinct, (wr_rel_calls){0}, NULL, NULL);
    if (!domain || !(d->rows = join_values(d, domain, &values, &d->domain))) return false;

    d->conditions = (wr_exprs){0};
    for (uint32_t i = 0; i < values.count; i++) {
        const wr_expr *own = d->domain.items[i]->ref;
        const wr_expr *outer = wr_expr_outer(&p->builder, i, own->type);
        const wr_expr *same = wr_columns_hold(&times, values.items[i])
                                  ? WR_CALL(p, "=", own, outer)
                                  : wr_same_value(p, own, outer);
        if (!same || !WR_ADD(p, &d->conditions, same)) return false;
    }
    return true;
}

// ---- Groupings

bool wr_add_outer_keys(wr_decorrelation *d, wr_group_keys *keys) {
    wr_planner *p = d->p;
    if (!wr_conditions_are_keys(d) && !wr_join_domain(d)) return false;
    for (size_t i = 0; i < d->domain.count; i++) {
        if (!wr_group_keys_add(p, keys, d->domain.items[i]->ref, (wr_str){0})) return false;
    }
    for (size_t i = 0; i < d->conditions.count; i++) {
        const wr_expr **condition = &d->conditions.items[i], *key = wr_inner_side(*condition);
        if (key && (!wr_group_keys_add(p, keys, key, (wr_str){0}) ||
                    !(*condition = wr_group_keys_apply(p, keys, *condition))))
            return false;
    }
    return true;
}

bool wr_group_by_outer(wr_decorrelation *d, wr_aggregation *aggregation, const wr_window *window) {
    wr_columns keys = {0};
    return wr_add_outer_keys(d, &aggregation->keys) &&
           wr_group_keys_columns(d->p, &aggregation->keys, &keys) &&
           (d->rows = wr_rel_group(d->p, d->rows, keys, aggregation->calls, window, NULL));
}
