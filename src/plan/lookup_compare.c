// Comparisons of a value from each input: the one that an ASOF join goes by, and those that narrow
// the search of a table.
#include "plan/join_bounds.h"
#include "plan/lookup.h"

#include <math.h>

typedef struct {
    wr_asof asof;             // as the leading input sees it
    const wr_expr *values[2]; // of the left input and the right
} comparison;

static bool read_comparison(const wr_planner *p, const wr_rel *node, const wr_expr *conjunct,
                            comparison *out) {
    static const struct {
        const char *name;
        wr_asof as_written, mirrored;
    } operators[] = {{">=", WR_ASOF_AT_OR_BEFORE, WR_ASOF_AT_OR_AFTER},
                     {">", WR_ASOF_BEFORE, WR_ASOF_AFTER},
                     {"<=", WR_ASOF_AT_OR_AFTER, WR_ASOF_AT_OR_BEFORE},
                     {"<", WR_ASOF_AFTER, WR_ASOF_BEFORE}};
    for (size_t i = 0; i < WR_COUNT(operators); i++) {
        if (!wr_expr_is_call(conjunct, operators[i].name)) continue;
        const bool is_mirrored = wr_join_sides(p, node, conjunct->args[0]) == WR_READS_RIGHT;
        *out = (comparison){is_mirrored != wr_join_of(node)->leading_side ? operators[i].mirrored
                                                                          : operators[i].as_written,
                            {conjunct->args[is_mirrored], conjunct->args[!is_mirrored]}};
        return wr_join_sides(p, node, out->values[0]) == WR_READS_LEFT &&
               wr_join_sides(p, node, out->values[1]) == WR_READS_RIGHT;
    }
    return false;
}

static bool is_number_or_time(wr_kind kind) {
    return wr_kind_is_i64(kind) || kind == WR_DOUBLE || kind == WR_DECIMAL;
}

// ---- Ranges

static bool can_limit(const comparison *found) {
    for (uint32_t side = 0; side < 2; side++) {
        const wr_expr *value = found->values[side];
        if ((value->type.kind == WR_DECIMAL && wr_expr_can_fail(value)) ||
            wr_expr_is_volatile(value))
            return false;
    }
    return is_number_or_time(found->values[0]->type.kind) &&
           wr_type_equal(found->values[0]->type, found->values[1]->type);
}

static wr_value extreme_of(wr_type type, bool greatest) {
    if (type.kind == WR_DOUBLE) return (wr_value){type, .as.f64 = greatest ? NAN : -INFINITY};
    if (type.kind == WR_DATE)
        return (wr_value){type, .as.i64 = greatest ? WR_DATE_MAX : WR_DATE_MIN};
    if (type.kind == WR_TIMESTAMP)
        return (wr_value){type, .as.i64 = greatest ? WR_TIMESTAMP_MAX : WR_TIMESTAMP_MIN};
    return (wr_value){type, .as.i64 = greatest ? INT64_MAX : INT64_MIN};
}

// A limit is computed for every row. Where it fails it narrows nothing, and so leaves the error to
// the condition itself.
static wr_column *limit_column(wr_planner *p, wr_rel *node, const comparison *found,
                               uint32_t side) {
    wr_join *join = wr_join_of(node);
    const wr_expr *value = wr_join_below(p, node, found->values[side]);
    if (!value || !wr_expr_can_fail(value))
        return wr_column_for(p, value, (wr_str){0}, &join->computed[side]);
    const bool is_greater = wr_asof_looks_back(found->asof) == (side == join->leading_side);
    const wr_expr *is_null = WR_CALL(p, "is null", value);
    const wr_expr *fails = WR_CALL(p, "and", wr_join_screen(p, is_null),
                                   wr_join_screen(p, WR_CALL(p, "not", is_null)));
    const wr_expr *extreme = wr_expr_constant(&p->builder, extreme_of(value->type, is_greater));
    return wr_column_for(p, WR_CALL(p, "case", fails, extreme, value), WR_STR("limit"),
                         &join->computed[side]);
}

bool wr_lookup_find_limits(wr_planner *p, wr_rel *node) {
    wr_join *join = wr_join_of(node);
    for (size_t i = 0; i < node->conjuncts.count; i++) {
        comparison found;
        if (!read_comparison(p, node, node->conjuncts.items[i], &found) || !can_limit(&found))
            continue;
        const bool is_high = !wr_asof_looks_back(found.asof);
        if (join->lookup->limits[is_high].comparison) continue;
        join->lookup->limits[is_high].comparison = found.asof;
        wr_column **columns = join->lookup->limits[is_high].columns;
        for (uint32_t side = 0; side < 2; side++) {
            columns[side] = limit_column(p, node, &found, side);
            const wr_columns made = {.items = &columns[side], .count = 1};
            wr_rel **input = &node->inputs.items[side];
            if (!columns[side] || !(*input = wr_rel_project(p, *input, &made))) return false;
        }
    }
    return true;
}

// ---- ASOF

static bool check_type(wr_planner *p, const wr_rel *node, wr_type type) {
    const bool is_number = is_number_or_time(type.kind);
    if (wr_kind_is_i64(type.kind) || (is_number && wr_rel_is_table(node->inputs.items[1])))
        return true;
    return WR_REFUSE(p, wr_join_of(node)->at,
                     is_number ? "Turn seconds into a time with to_timestamp(), or cast to BIGINT."
                               : "Cast both sides of its comparison.",
                     "ASOF goes by a TIMESTAMP, a DATE or a BIGINT, or in a table by any number, "
                     "but not by %s",
                     wr_type_name(type).text);
}

static bool set_times(wr_planner *p, wr_rel *node, const comparison *found) {
    wr_join *join = wr_join_of(node);
    wr_type type;
    if (!wr_planner_check(p, wr_expr_common_type(&p->builder, found->values, 2, &type), join->at) ||
        !check_type(p, node, type))
        return false;
    join->lookup->asof = found->asof;
    for (uint32_t side = 0; side < 2; side++) {
        const wr_expr *value =
            wr_expr_coerce(&p->builder, wr_join_below(p, node, found->values[side]), type);
        join->lookup->times[side] =
            wr_rel_compute(p, &node->inputs.items[side], value, (wr_str){0});
        if (!join->lookup->times[side]) return false;
    }
    return true;
}

// Of the two ends of a range, ASOF goes by the one that is a plain column, or else looks back.
static unsigned merit_of(const comparison *found) {
    const bool is_plain =
        found->values[0]->kind == WR_EXPR_COLUMN && found->values[1]->kind == WR_EXPR_COLUMN;
    return 2U * is_plain + wr_asof_looks_back(found->asof);
}

static bool is_better_end(const comparison *found, const comparison *best) {
    return wr_asof_looks_back(found->asof) != wr_asof_looks_back(best->asof) &&
           merit_of(found) > merit_of(best) &&
           (wr_expr_equal(found->values[0], best->values[0]) ||
            wr_expr_equal(found->values[1], best->values[1]));
}

// Any other comparison is left for wr_asof_check_conjuncts().
bool wr_asof_take_comparison(wr_planner *p, wr_rel *node, bool is_first) {
    wr_exprs *conjuncts = &node->conjuncts;
    comparison best = {0}, found;
    size_t at = 0;
    for (size_t i = 0; i < conjuncts->count && !(is_first && best.asof); i++) {
        if (read_comparison(p, node, conjuncts->items[i], &found) &&
            (!best.asof || is_better_end(&found, &best)))
            best = found, at = i;
    }
    if (!best.asof)
        return WR_REFUSE(p, wr_join_of(node)->at,
                         "Add one to ON, such as a.ts >= b.ts for the latest row of b at a's time.",
                         "an ASOF join needs a comparison of a time from each input");
    for (conjuncts->count--; at < conjuncts->count; at++)
        conjuncts->items[at] = conjuncts->items[at + 1];
    return set_times(p, node, &best);
}

// If the nearest row fails such a limit then so do all others, so only that one need be tested.
static bool limits_distance(const wr_lookup *lookup, const wr_expr *conjunct,
                            const wr_join_bound *bound) {
    const bool looks_back = wr_asof_looks_back(lookup->asof);
    return bound->columns[1] == lookup->times[1] && wr_gap_has_least(bound->gap) == looks_back &&
           wr_gap_has_most(bound->gap) != looks_back &&
           (wr_expr_is_call(conjunct, "<") || wr_expr_is_call(conjunct, "<=") ||
            wr_expr_is_call(conjunct, ">") || wr_expr_is_call(conjunct, ">="));
}

// A key on JSON paths leaves its comparison behind, to be made on what each row holds.
static bool is_key_of_json(const wr_expr *conjunct) {
    return wr_expr_is_call(conjunct, "=") && wr_expr_is_call(conjunct->args[0], "$compare_json");
}

bool wr_asof_check_conjuncts(wr_planner *p, wr_rel *node) {
    for (size_t i = 0; i < node->conjuncts.count; i++) {
        const wr_expr *conjunct = node->conjuncts.items[i];
        if (wr_join_sides(p, node, conjunct) != WR_READS_BOTH || is_key_of_json(conjunct)) continue;
        wr_join_bound bound;
        if (!wr_join_find_bound(p, node, conjunct, &bound)) return false;
        if (limits_distance(wr_join_of(node)->lookup, conjunct, &bound)) continue;
        return WR_REFUSE(p, wr_join_of(node)->at,
                         "To test the row that it finds, move the other conditions to WHERE, or "
                         "into a CASE in the select list.",
                         "between its inputs, an ASOF join takes only equalities, one comparison "
                         "of times and a limit on their distance");
    }
    return true;
}
