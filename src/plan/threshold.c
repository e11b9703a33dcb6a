// Such a join keeps its form, and has one conjunct. That of a left join tests the padded rows too.
#include "plan/threshold.h"

#include "ops/threshold.h"
#include "plan/cql.h"
#include "plan/join.h"

typedef struct {
    const wr_expr *values[2]; // of the left input and the right
    bool below, or_equal;
} comparison;

static bool read_comparison(const wr_planner *p, const wr_rel *node, const wr_expr *conjunct,
                            comparison *out) {
    const bool or_equal = wr_expr_is_call(conjunct, "<=") || wr_expr_is_call(conjunct, ">=");
    const bool less = wr_expr_is_call(conjunct, "<=") || wr_expr_is_call(conjunct, "<");
    if (!or_equal && !less && !wr_expr_is_call(conjunct, ">")) return false;
    const bool mirrored = wr_join_sides(p, node, conjunct->args[0]) == WR_READS_RIGHT;
    *out = (comparison){
        {conjunct->args[mirrored], conjunct->args[!mirrored]}, less != mirrored, or_equal};
    const wr_kind kind = out->values[0]->type.kind;
    return wr_join_sides(p, node, out->values[0]) == WR_READS_LEFT &&
           wr_join_sides(p, node, out->values[1]) == WR_READS_RIGHT &&
           kind == out->values[1]->type.kind && kind != WR_BYTES && !wr_expr_is_volatile(conjunct);
}

// ---- Rules

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    const bool pads = wr_join_of(node)->form == WR_JOIN_LEFT;
    wr_buffer_add_text(out, pads ? "keeps left rows that pass the right's value, padded if need be,"
                                 : "keeps left rows that pass the right's value");
    wr_join_describe_conditions(out, node, names);
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    wr_join_spec join;
    wr_threshold_spec *spec = WR_MAKE(p, wr_threshold_spec, 1);
    wr_step_request step = {node, "threshold", &wr_threshold_op, .spec = spec};
    comparison found;
    if (!spec || !read_comparison(p, node, node->conjuncts.items[0], &found) ||
        !wr_join_lower_inputs(l, node, &join, &step))
        return WR_NONE;
    *spec = (wr_threshold_spec){.below = found.below,
                                .or_equal = found.or_equal,
                                .key_count = join.key_count,
                                .null_safe = join.null_safe,
                                .pads = join.form == WR_JOIN_LEFT,
                                .rows_change = join.inputs[0].changes};
    for (uint32_t side = 0; side < 2; side++) {
        const wr_expr *value = wr_join_below(p, node, found.values[side]);
        wr_lower_set_positions(&l->out->steps.items[step.inputs[side]].columns);
        spec->inputs[side] = join.inputs[side].schema;
        if (!value || !(spec->values[side] = wr_lower_expr(p, value))) return WR_NONE;
    }
    step.columns = l->out->steps.items[step.inputs[0]].columns;
    return wr_lower_add(l, step);
}

static const wr_rel_rules threshold_rules = {.describe = describe,
                                             .identify = wr_join_identify,
                                             .reads = wr_join_reads,
                                             .timing = wr_rel_no_timing,
                                             .analyse = wr_join_analyse,
                                             .lower = lower};

// ---- Rewriting

static bool is_changing_summary(const wr_rel *node) {
    while (wr_rel_maps_rows(node)) node = wr_rel_input(node);
    return node->change != WR_GROWS && (node->kind == WR_REL_GROUP || node->kind == WR_REL_TOP);
}

static bool is_candidate(const wr_rel *node) {
    if (node->kind != WR_REL_JOIN) return false;
    const wr_join *join = wr_join_of(node);
    return !join->lookup && !join->timed && !node->promises.count &&
           is_changing_summary(node->inputs.items[1]) &&
           (join->form == WR_JOIN_INNER || (join->form == WR_JOIN_LEFT && !node->conjuncts.count));
}

static bool holds_twin(const wr_rel *node, const wr_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        if (wr_rel_makes(node, columns->items[i])) return true;
    }
    return false;
}

// The one conjunct that reads the right input. If it can fail there must be no other, which might
// spare a row its error.
static const wr_expr *sole_comparison(const wr_planner *p, const wr_rel *node,
                                      const wr_exprs *conjuncts) {
    const wr_expr *sole = NULL;
    for (size_t i = 0; i < conjuncts->count; i++) {
        if (!(wr_join_sides(p, node, conjuncts->items[i]) & WR_READS_RIGHT)) continue;
        if (sole) return NULL;
        sole = conjuncts->items[i];
    }
    comparison found;
    const bool fits = sole && read_comparison(p, node, sole, &found) &&
                      (conjuncts->count == 1 || !wr_expr_can_fail(sole));
    return fits ? sole : NULL;
}

// The lists are made anew, as a copy of either node may share them.
static bool take_from_filter(wr_planner *p, wr_rel *filter) {
    wr_rel *node = wr_rel_input(filter);
    if (!is_candidate(node) || node->conjuncts.count || node->consumers != 1 ||
        holds_twin(node, &filter->needed))
        return true;
    const wr_expr *taken = sole_comparison(p, node, &filter->conjuncts);
    if (!taken) return true;
    const wr_exprs conjuncts = filter->conjuncts;
    const wr_columns needed = node->needed;
    filter->conjuncts = node->conjuncts = (wr_exprs){0};
    node->needed = (wr_columns){0};
    node->rules = &threshold_rules;
    for (size_t i = 0; i < conjuncts.count; i++) {
        wr_rel *owner = conjuncts.items[i] == taken ? node : filter;
        if (!WR_ADD(p, &owner->conjuncts, conjuncts.items[i])) return false;
    }
    for (size_t i = 0; i < needed.count; i++) {
        if (!wr_rel_makes(node, needed.items[i]) && !WR_ADD(p, &node->needed, needed.items[i]))
            return false;
    }
    return true;
}

bool wr_rewrite_thresholds(wr_planner *p, const wr_rels *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        wr_rel *node = nodes->items[i];
        if (node->kind == WR_REL_FILTER && !take_from_filter(p, node)) return false;
        if (is_candidate(node) && node->conjuncts.count == 1 && !holds_twin(node, &node->needed) &&
            sole_comparison(p, node, &node->conjuncts))
            node->rules = &threshold_rules;
    }
    return true;
}
