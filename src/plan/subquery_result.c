// What a subquery gives for each outer row: whether it has rows, its value, or how they compare.
#include "plan/decorrelate.h"

#include "expr/placeholder.h"

// ---- Subqueries with at most one row

static const wr_expr *read_as_null(wr_planner *p, const wr_expr *part, const void *twins) {
    const bool is_twin =
        part->kind == WR_EXPR_COLUMN && wr_columns_hold(twins, wr_column_read_by(p, part));
    return is_twin ? wr_planner_null(p, part->type) : part;
}

// Whether it is sure to be NULL for an outer row that has no match.
static bool needs_match(const wr_subquery_join *join, const wr_expr *expr) {
    expr = wr_planner_rewrite(join->d->p, expr, read_as_null, &join->request.twins);
    return expr && expr->kind == WR_EXPR_CONSTANT && expr->constant.null;
}

// Starts a left join, and gives `value` for the subquery's row, or `otherwise` if it has none.
static const wr_expr *read_one_row(wr_decorrelation *d, wr_subquery_join *join,
                                   const wr_expr *value, const wr_expr *otherwise) {
    wr_planner *p = d->p;
    if (!otherwise || !wr_subquery_join_start(d, WR_JOIN_LEFT, join) ||
        !(value = wr_subquery_join_read(join, value)))
        return NULL;
    if (d->always_one ? !d->having.count : otherwise->constant.null && needs_match(join, value))
        return value;
    const wr_expr *has_row = d->always_one
                                 ? wr_subquery_join_read(join, wr_planner_all_of(p, &d->having))
                                 : wr_subquery_join_witness(join);
    return WR_CALL(p, "case", has_row, value, otherwise);
}

static const wr_expr *join_one_row(wr_decorrelation *d, const wr_expr *value,
                                   const wr_expr *otherwise) {
    wr_subquery_join join;
    value = read_one_row(d, &join, value, otherwise);
    return value && wr_subquery_join_finish(&join) ? value : NULL;
}

// With no argument, it counts the rows.
static const wr_expr *aggregate(wr_planner *p, wr_aggregation *aggregation, const char *name,
                                const wr_expr *arg) {
    const wr_rel_call call = {.request = {.name = wr_str_of(name),
                                          .args = wr_planner_copy(p, &arg, sizeof(wr_expr *)),
                                          .arg_count = arg != NULL}};
    const wr_column *result = call.request.args ? wr_aggregation_add(p, aggregation, call) : NULL;
    return result ? result->ref : NULL;
}

static const wr_expr *read_first(wr_planner *p, const wr_expr *part, const void *aggregation) {
    if (part->kind != WR_EXPR_COLUMN) return part;
    return aggregate(p, *(wr_aggregation *const *)aggregation, "first", part);
}

// Leaves one row that stands for all those of an outer row, and whose value fails if they are many.
// The value is computed after the join, so that a row that nothing matches raises no error.
static bool reduce_to_one_row(wr_decorrelation *d) {
    wr_planner *p = d->p;
    if (d->at_most_one) return true;
    wr_aggregation storage = {0}, *aggregation = &storage;
    const wr_expr *count = aggregate(p, aggregation, "count", NULL);
    const wr_expr *value = wr_planner_rewrite(p, d->results.items[0], read_first, &aggregation);
    if (!count || !value || !wr_group_by_outer(d, aggregation, NULL)) return false;
    d->at_most_one = true;
    return (d->results.items[0] = wr_expr_of_only_row(&p->builder, count, value));
}

static const wr_expr *read_value(wr_decorrelation *d, wr_subquery_join *join) {
    if (!reduce_to_one_row(d)) return NULL;
    const wr_expr *value = d->results.items[0];
    return read_one_row(d, join, value, wr_planner_null(d->p, value->type));
}

static const wr_expr *read_value_for(wr_planner *p, const wr_expr *part, const void *pair) {
    (void)p;
    const wr_expr *const *exprs = pair;
    return part == exprs[0] ? exprs[1] : part;
}

// In an inner join, an equality with the value is a key. So a new maximum meets the rows that equal
// it, and not all of them.
const wr_expr *wr_subquery_test(wr_decorrelation *d, const wr_expr *condition,
                                const wr_expr *placeholder) {
    wr_planner *p = d->p;
    wr_subquery_join join;
    const wr_expr *pair[] = {placeholder, read_value(d, &join)};
    if (!pair[1] || !(condition = wr_planner_rewrite(p, condition, read_value_for, pair)))
        return NULL;
    if (!d->as_of && !condition->is_deferred && !wr_expr_can_fail(pair[1]) &&
        needs_match(&join, condition)) {
        join.request.form = WR_JOIN_INNER;
        if (!WR_ADD(p, &join.request.conjuncts, condition)) return NULL;
        condition = wr_planner_boolean(p, true);
    }
    return wr_subquery_join_finish(&join) ? condition : NULL;
}

// ---- EXISTS

// Whether a row meets the conditions and `more`.
static const wr_expr *find_row(wr_decorrelation *d, const wr_exprs *more, wr_wanted wanted) {
    static const wr_join_form forms[] = {[WR_WANT_ALL] = WR_JOIN_MARK,
                                         [WR_WANT_TRUE] = WR_JOIN_SEMI,
                                         [WR_WANT_FALSE] = WR_JOIN_ANTI};
    wr_subquery_join join;
    if (!wr_subquery_join_start(d, forms[wanted], &join)) return NULL;
    for (size_t i = 0; i < more->count; i++) {
        if (!wr_subquery_join_add(&join, more->items[i])) return NULL;
    }
    if (!wr_subquery_join_finish(&join)) return NULL;
    return wanted == WR_WANT_ALL ? join.request.mark->ref
                                 : wr_planner_boolean(d->p, wanted == WR_WANT_TRUE);
}

// ---- ANY, which is true if a comparison is, else NULL if one is NULL, and else false

static const wr_expr *compare(wr_decorrelation *d, size_t at, const wr_expr *result) {
    const wr_expr *sides[] = {wr_outer_value(d, d->operands.items[at]), result};
    return wr_expr_call(&d->p->builder, d->subquery->comparison, sides, 2);
}

static bool add_comparisons(wr_decorrelation *d, size_t first, size_t end, wr_exprs *out) {
    for (size_t at = first; at < end; at++) {
        const wr_expr *comparison = compare(d, at, d->results.items[at]);
        if (!comparison || !WR_ADD(d->p, out, comparison)) return false;
    }
    return true;
}

// Some row compares as wanted if the least or the greatest does.
static const wr_expr *compare_with_extremes(wr_decorrelation *d) {
    wr_planner *p = d->p;
    const wr_str comparison = d->subquery->comparison;
    const wr_expr *result = d->results.items[0], *no = wr_planner_boolean(p, false);
    wr_aggregation all = {0};
    const bool differs = wr_str_equal(comparison, WR_STR("<>"));
    const wr_expr *some =
        compare(d, 0, aggregate(p, &all, comparison.data[0] == '<' ? "max" : "min", result));
    if (differs) some = WR_CALL(p, "or", some, compare(d, 0, aggregate(p, &all, "min", result)));
    const wr_expr *rows = aggregate(p, &all, "count", NULL);
    const wr_expr *has_null = WR_CALL(p, ">", rows, aggregate(p, &all, "count", result));
    const wr_expr *unknown = WR_CALL(p, "and", has_null, wr_planner_null(p, WR_TYPE(WR_BOOLEAN)));
    const wr_expr *any = WR_CALL(p, "or", some, unknown);
    if (!any || !wr_group_by_outer(d, &all, NULL)) return NULL;
    d->having = (wr_exprs){0};
    d->always_one = true;
    const wr_expr *has_rows = WR_CALL(p, ">", rows, wr_planner_bigint(p, 0));
    return has_rows && WR_ADD(p, &d->having, has_rows) ? join_one_row(d, any, no) : NULL;
}

// A comparison fails to be false in three ways, and a search for each can go by keys. One search
// that allowed all three would compare every outer row with every row of the subquery.
typedef enum { HOLDS, RESULT_IS_NULL, OPERAND_IS_NULL, WAY_COUNT } way;

// Each column multiplies the searches by three, so the last of these stands for all that follow.
enum { SEPARATE_COLUMNS_MAX = 3 };

static bool add_way(wr_decorrelation *d, way how, size_t first, size_t end, wr_exprs *out) {
    wr_planner *p = d->p;
    if (how == HOLDS) return add_comparisons(d, first, end, out);
    wr_exprs nulls = {0};
    for (size_t at = first; at < end; at++) {
        const wr_expr *result = d->results.items[at];
        const wr_expr *null =
            WR_CALL(p, "is null",
                    how == RESULT_IS_NULL ? result : wr_outer_value(d, d->operands.items[at]));
        const wr_expr *open = WR_CALL(p, "not", WR_CALL(p, "is false", compare(d, at, result)));
        if (!null || !open || !WR_ADD(p, &nulls, null) ||
            (end - first > 1 && !WR_ADD(p, out, open)))
            return false;
    }
    const wr_expr *any =
        wr_expr_call(&p->builder, WR_STR("or"), nulls.items, (uint32_t)nulls.count);
    return any && WR_ADD(p, out, any);
}

// `exact` is the join that has searched for the comparisons to hold. It refuses a NULL time.
static bool is_possible(const wr_decorrelation *d, const wr_join *exact, way how, size_t at) {
    if (how == HOLDS) return true;
    const uint32_t side = how == RESULT_IS_NULL;
    const wr_column *column = wr_column_read_by(d->p, (side ? d->results : d->operands).items[at]);
    return !exact->timed || column != exact->timings[side].time;
}

// The digits of `ways` say which way it is for each column.
static const wr_expr *search(wr_decorrelation *d, const wr_join *exact, size_t ways,
                             wr_wanted wanted) {
    const size_t count = d->results.count;
    wr_exprs conditions = {0};
    for (size_t first = 0, end; first < count; first = end, ways /= WAY_COUNT) {
        const way how = (way)(ways % WAY_COUNT);
        end = first + 1 < SEPARATE_COLUMNS_MAX ? first + 1 : count;
        if (end == first + 1 && !is_possible(d, exact, how, first))
            return wr_planner_boolean(d->p, false);
        if (!add_way(d, how, first, end, &conditions)) return NULL;
    }
    return find_row(d, &conditions, wanted);
}

static const wr_expr *search_all_ways(wr_decorrelation *d, wr_wanted wanted) {
    wr_planner *p = d->p;
    const wr_expr *any = search(d, NULL, HOLDS, wanted);
    if (!any || wanted == WR_WANT_TRUE) return any;
    const wr_join *exact = wr_join_of(d->outer);
    d->rows = d->outer->inputs.items[1]; // as it has judged them, so that a late one counts once

    size_t combinations = 1;
    for (size_t i = 0; i < WR_MIN(d->results.count, SEPARATE_COLUMNS_MAX); i++)
        combinations *= WAY_COUNT;
    const wr_expr *null = wr_planner_null(p, WR_TYPE(WR_BOOLEAN));
    for (size_t ways = 1; any && ways < combinations; ways++)
        any = WR_CALL(p, "or", any, WR_CALL(p, "and", search(d, exact, ways, wanted), null));
    return any;
}

// Makes columns of what is compared. A join would take a comparison with a constant for a filter.
static bool compute_sides(wr_decorrelation *d) {
    for (size_t i = 0; i < d->results.count; i++) {
        const wr_expr **result = &d->results.items[i], **operand = &d->operands.items[i];
        if ((*result)->is_correlated && !wr_join_domain(d)) return false;
        const wr_column *inner =
            wr_rel_compute(d->p, &d->rows, wr_read_domain(d, *result), (wr_str){0});
        const wr_column *outer = wr_rel_compute(d->p, &d->outer, *operand, (wr_str){0});
        if (!inner || !outer) return false;
        *result = inner->ref;
        *operand = outer->ref;
    }
    return true;
}

static const wr_expr *any_row(wr_decorrelation *d, wr_wanted wanted) {
    wr_planner *p = d->p;
    const bool is_in = wr_str_equal(d->subquery->comparison, WR_STR("="));
    if (d->always_one || (d->at_most_one && (!is_in || wanted != WR_WANT_TRUE))) {
        wr_exprs comparisons = {0};
        if (!add_comparisons(d, 0, d->results.count, &comparisons)) return NULL;
        return join_one_row(d, wr_planner_all_of(p, &comparisons), wr_planner_boolean(p, false));
    }
    if (!compute_sides(d)) return NULL;
    return !is_in && wr_conditions_are_keys(d) ? compare_with_extremes(d)
                                               : search_all_ways(d, wanted);
}

// ---- All kinds

// Only an inner join can leave a condition to a filter above it, where its subquery is joined.
static bool settle_nested_subqueries(wr_decorrelation *d) {
    for (size_t i = 0; i < d->conditions.count; i++) {
        const wr_expr *condition = d->conditions.items[i];
        if (wr_expr_holds_subquery(condition) && wr_reads_inner_row(condition) &&
            !wr_inner_side(condition))
            return wr_join_domain(d);
    }
    return true;
}

const wr_expr *wr_subquery_result(wr_decorrelation *d, wr_wanted wanted) {
    wr_planner *p = d->p;
    if (!settle_nested_subqueries(d)) return NULL;
    if (d->subquery->kind == WR_SUBQUERY_ANY) return any_row(d, wanted);
    if (d->subquery->kind == WR_SUBQUERY_VALUE) {
        wr_subquery_join join;
        const wr_expr *value = read_value(d, &join);
        return value && wr_subquery_join_finish(&join) ? value : NULL;
    }
    if (!d->always_one) return find_row(d, &(wr_exprs){0}, wanted);
    const wr_expr *yes = wr_planner_boolean(p, true);
    return d->having.count ? join_one_row(d, yes, wr_planner_boolean(p, false)) : yes;
}
