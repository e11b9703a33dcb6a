// The walk over a subquery's correlated nodes. It leaves them as they are, so that a subquery can
// be joined in several places: what it builds has columns of its own.
#include "plan/decorrelate.h"

#include "expr/placeholder.h"

static const wr_expr *read_renamed(wr_planner *p, const wr_expr *part, const void *context) {
    const wr_decorrelation *d = context;
    const bool is_renamed = part->kind == WR_EXPR_COLUMN && d->renamed[part->column];
    if (!is_renamed) return part;
    const wr_expr *value = d->renamed[part->column];
    return wr_planner_inline(p, value, 1, d->subquery->at) ? value : NULL;
}

const wr_expr *wr_translate(const wr_decorrelation *d, const wr_expr *expr) {
    return wr_read_domain(d, wr_planner_rewrite(d->p, expr, read_renamed, d));
}

bool wr_refuse_correlation(const wr_decorrelation *d, const char *place, const char *hint) {
    return WR_REFUSE(d->p, d->subquery->at, hint,
                     "this subquery cannot use the outer query's columns %s", place);
}

bool wr_refuse_above_aggregate(const wr_decorrelation *d) {
    return wr_refuse_correlation(
        d, "below an aggregate whose one row it goes on to group or repeat",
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
        const wr_expr *conjunct = wr_translate(d, node->conjuncts.items[i]);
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
        if (!(d->renamed[column->id] = wr_translate(d, column->definition))) return false;
    }
    return true;
}

static bool lift_unnest(wr_decorrelation *d, const wr_rel *node) {
    wr_planner *p = d->p;
    wr_column *const *made = node->made.items;
    if (d->always_one) return wr_refuse_above_aggregate(d);
    if (node->conjuncts.count)
        return wr_refuse_correlation(d, "before a LEFT JOIN UNNEST that has a condition",
                                     "Compare with the outer row in the subquery's WHERE.");
    const wr_expr *array = wr_translate(d, node->operands.items[0]->ref);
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

// ---- The walk

static bool lift_node(wr_decorrelation *d, const wr_rel *node) {
    switch (node->kind) {
    case WR_REL_FILTER: return lift_filter(d, node);
    case WR_REL_PROJECT: return lift_projection(d, node);
    case WR_REL_UNNEST: return lift_unnest(d, node);
    case WR_REL_EXPAND:
    case WR_REL_COLLECT: return wr_lift_window(d, node);
    case WR_REL_GROUP: return wr_lift_group(d, node);
    case WR_REL_LIMIT: return wr_lift_limit(d, node);
    default:
        return true; // a sort matters only to a limit, and a judge is built with what it serves
    }
}

static bool can_lift(const wr_rel *node) {
    if (node->finds_start) return false; // each outer row would have its own ST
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
        return wr_refuse_correlation(
            d, "in a branch of UNION, INTERSECT or EXCEPT",
            "Put the set operation in FROM, and compare with the outer row in WHERE.");
    if (node->kind == WR_REL_BSORT || node->kind == WR_REL_MARK)
        return wr_refuse_correlation(d, "in the arguments of BSORT",
                                     "Compare with the outer row in the subquery's WHERE.");
    if (node->kind == WR_REL_JOIN)
        return wr_refuse_correlation(d, "in an input of a join, or in the ON of an outer join",
                                     "Compare with the outer row in the subquery's WHERE.");
    return wr_refuse_correlation(
        d, "below OVER, QUALIFY or a window",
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
    const bool is_window = wr_makes_shared_bound(d, node);
    if (!node->correlated && (!in_window || is_window || !can_lift(node))) {
        d->rows = node;
        d->at_most_one = has_one_row_at_most(node);
        return (!in_window || wr_match_outer_window(d)) &&
               (!is_window || node->kind != WR_REL_GROUP || wr_fill_in_counts(d, node));
    }
    if (!can_lift(node)) return refuse_node(d, node);
    return lift(d, wr_rel_input(node), in_window && !is_window) && lift_node(d, node) &&
           (!is_window || wr_match_outer_window(d));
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
        const wr_expr *result = wr_translate(out, subquery->results.items[i]);
        if (!result || !WR_ADD(p, &out->results, result)) return false;
    }
    return true;
}
