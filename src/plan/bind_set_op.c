// A set operation is a grouping, by every column, of the rows of all its branches. INTERSECT and
// EXCEPT count each group's rows by branch, and the counts say how often it is in the result.
//
// Counts are final only when the group closes. Where that would be at the end of a pipe, semi and
// anti joins give each row as soon as it is known.
#include "plan/bind_set_op.h"

#include "plan/bind_cql.h"
#include "plan/join_tree.h"
#include "plan/key_values.h"
#include "plan/repeat.h"

const char *wr_set_op_name(const wr_ast_query *query) {
    if (query->kind == WR_AST_UNION) return query->all ? "UNION ALL" : "UNION";
    if (query->kind == WR_AST_EXCEPT) return query->all ? "EXCEPT ALL" : "EXCEPT";
    return query->all ? "INTERSECT ALL" : "INTERSECT";
}

static bool align_branches(wr_planner *p, const wr_ast_query *query, wr_relation *inputs) {
    bool is_relation = false;
    for (size_t i = 0; i < query->inputs.count; i++)
        is_relation |= inputs[i].node->change == WR_TIMED;
    for (size_t i = 0; is_relation && i < query->inputs.count; i++) {
        if (!wr_align_with_relation(p, &inputs[i], query->inputs.items[i]->at)) return false;
    }
    return true;
}

static wr_relation *bind_branches(wr_binder *b, wr_namespace names, const wr_ast_query *query) {
    wr_relation *inputs = WR_MAKE(b->p, wr_relation, query->inputs.count);
    for (size_t i = 0; inputs && i < query->inputs.count; i++) {
        const wr_ast_query *branch = query->inputs.items[i];
        if (!wr_bind_query(b, names, branch, &inputs[i])) return NULL;
        const size_t width = inputs[i].columns.count, first = inputs[0].columns.count;
        if (width != first)
            return WR_REFUSE(b->p, branch->at, "Select the same columns in each.",
                             "this branch of %s has %zu column%s, and the first has %zu",
                             wr_set_op_name(query), width, width == 1 ? "" : "s", first);
    }
    return inputs && align_branches(b->p, query, inputs) ? inputs : NULL;
}

// ---- By counting

// EXCEPT takes away all the later branches alike, so they count as one side.
static size_t side_count(const wr_ast_query *query) {
    return query->kind == WR_AST_EXCEPT ? 2 : query->inputs.count;
}

static wr_column *number_sides(wr_planner *p, const wr_ast_query *query, wr_rel *united) {
    wr_column **sides = WR_MAKE(p, wr_column *, united->inputs.count);
    if (!sides) return NULL;
    for (size_t i = 0; i < united->inputs.count; i++) {
        const wr_expr *side = wr_planner_bigint(p, (int64_t)WR_MIN(i, side_count(query) - 1));
        sides[i] = wr_rel_compute(p, &united->inputs.items[i], side, WR_STR("side"));
        if (!sides[i]) return NULL;
    }
    return wr_rel_union_column(p, united, WR_STR("side"), sides);
}

static bool count_sides(wr_planner *p, const wr_ast_query *query, wr_rel *united,
                        wr_aggregation *aggregation, wr_exprs *counts) {
    const wr_column *side = number_sides(p, query, united);
    for (size_t i = 0; side && i < side_count(query); i++) {
        const wr_expr *is_side = WR_CALL(p, "=", side->ref, wr_planner_bigint(p, (int64_t)i));
        const wr_rel_call call = {.request = {.name = WR_STR("count")}, .filter = is_side};
        const wr_column *count = is_side ? wr_aggregation_add(p, aggregation, call) : NULL;
        const char *name = wr_planner_text(p, "copies on side %zu", i);
        if (!count || !name || !WR_ADD(p, counts, count->ref)) return false;
        p->names.items[count->id] = wr_str_of(name);
    }
    return side;
}

static wr_rel *keep_copies(wr_planner *p, const wr_ast_query *query, wr_rel *groups,
                           const wr_exprs *counts) {
    const bool subtracts = query->kind == WR_AST_EXCEPT;
    const wr_expr *zero = wr_planner_bigint(p, 0);
    const wr_expr *copies = subtracts ? WR_CALL(p, "-", counts->items[0], counts->items[1])
                                      : wr_expr_call(&p->builder, WR_STR("least"), counts->items,
                                                     (uint32_t)counts->count);
    const wr_expr *stays = subtracts && !query->all ? WR_CALL(p, "=", counts->items[1], zero)
                                                    : WR_CALL(p, ">", copies, zero);
    wr_exprs conjuncts = {0};
    if (!stays || !WR_ADD(p, &conjuncts, stays)) return NULL;
    wr_rel *kept = wr_rel_filter(p, groups, conjuncts);
    return kept && query->all ? wr_rel_repeat(p, kept, copies) : kept;
}

static bool group_rows(wr_planner *p, const wr_ast_query *query, wr_relation *rows) {
    wr_aggregation aggregation = {0};
    wr_exprs counts = {0};
    if (query->kind != WR_AST_UNION && !count_sides(p, query, rows->node, &aggregation, &counts))
        return false;
    wr_columns keys = {0};
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (!WR_ADD(p, &keys, rows->columns.items[i].column)) return false;
    }
    if (rows->bracket && !WR_ADD(p, &keys, rows->time)) return false;
    wr_rel *groups = wr_rel_group(p, rows->node, keys, aggregation.calls, NULL, rows->time);
    if (!groups) return false;
    rows->time = groups->time;
    rows->time_dropped = false;
    const wr_state_bound extent = rows->node->extent;
    rows->node = counts.count ? keep_copies(p, query, groups, &counts) : groups;
    if (rows->node && query->all) rows->node->extent = extent; // its rows are not distinct
    return rows->node;
}

// ---- By joins

// The distinct rows of one branch of `united`, and in *columns, their values.
static wr_rel *distinct_branch(wr_planner *p, const wr_relation *united, size_t branch,
                               wr_columns *columns) {
    wr_rel *node = united->node->inputs.items[branch];
    wr_group_keys keys = {0};
    for (size_t i = 0; i < united->columns.count; i++) {
        const wr_named_column *named = &united->columns.items[i];
        const wr_expr *value = wr_without_watermark(p, node, named->column->branches[branch]);
        if (!wr_group_keys_add(p, &keys, value, named->name) ||
            !WR_ADD(p, columns, wr_group_keys_find(&keys, value)->column))
            return NULL;
    }
    wr_columns distinct;
    if (!wr_group_keys_columns(p, &keys, &distinct)) return NULL;
    return wr_rel_group(p, node, distinct, (wr_rel_calls){0}, NULL, NULL);
}

static bool join_branches(wr_planner *p, const wr_ast_query *query, wr_relation *rows) {
    wr_columns kept = {0};
    wr_rel *node = distinct_branch(p, rows, 0, &kept);
    for (size_t branch = 1; node && branch < query->inputs.count; branch++) {
        wr_columns others = {0};
        wr_join_request join = {.form = query->kind == WR_AST_EXCEPT ? WR_JOIN_ANTI : WR_JOIN_SEMI,
                                .at = query->at,
                                .inputs = {node, distinct_branch(p, rows, branch, &others)}};
        for (size_t i = 0; join.inputs[1] && i < kept.count; i++) {
            const wr_column *twin = wr_join_twin(p, &join, 1, others.items[i]);
            const wr_expr *same = twin ? wr_same_value(p, kept.items[i]->ref, twin->ref) : NULL;
            if (!same || !WR_ADD(p, &join.conjuncts, same)) return false;
        }
        node = join.inputs[1] ? wr_rel_join(p, &join) : NULL;
    }
    for (size_t i = 0; node && i < kept.count; i++) rows->columns.items[i].column = kept.items[i];
    rows->time = NULL;
    return (rows->node = node);
}

static bool would_wait_for_pipe(const wr_relation *united) {
    for (size_t i = 0; i < united->columns.count; i++) {
        if (united->columns.items[i].column->timing) return false;
    }
    return united->node->on_pipe && united->node->change == WR_GROWS && !united->bracket;
}

// ---- Choosing

// The bracket that all branches have, by whose windows their rows are then compared; or NULL.
static const wr_window *common_bracket(const wr_relation *inputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!inputs[i].bracket || !wr_windows_can_pair(inputs[i].bracket, inputs[0].bracket))
            return NULL;
    }
    return inputs[0].bracket;
}

bool wr_bind_set_op(wr_binder *b, wr_namespace names, const wr_ast_query *query, wr_relation *out) {
    const wr_relation *inputs = bind_branches(b, names, query);
    if (!inputs || !wr_unite(b->p, query, inputs, out)) return false;
    out->bracket = common_bracket(inputs, query->inputs.count);
    if (query->kind == WR_AST_UNION) return query->all || group_rows(b->p, query, out);
    return !query->all && would_wait_for_pipe(out) ? join_branches(b->p, query, out)
                                                   : group_rows(b->p, query, out);
}
