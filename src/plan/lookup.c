// What joins to tables and ASOF joins share: their description, and their operators' spec.
#include "plan/lookup.h"

#include "plan/asof_promises.h"
#include "plan/describe.h"
#include "plan/join_bounds.h"

wr_rel *wr_lookup_create(wr_planner *p, const wr_join_request *request, const wr_rel_rules *rules) {
    wr_rel *node = wr_join_create(p, request, rules);
    return node && (wr_join_of(node)->lookup = WR_MAKE(p, wr_lookup, 1)) ? node : NULL;
}

void wr_lookup_describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    static const char *const comparisons[] = {[WR_ASOF_AT_OR_BEFORE] = " >= ",
                                              [WR_ASOF_BEFORE] = " > ",
                                              [WR_ASOF_AT_OR_AFTER] = " <= ",
                                              [WR_ASOF_AFTER] = " < "};
    const wr_lookup *lookup = wr_join_of(node)->lookup;
    wr_join_describe(out, node, names);
    if (!lookup->asof) return;
    wr_buffer_add_text(out, ", by the nearest time with left.");
    wr_buffer_add(out, names[lookup->times[0]->id]);
    wr_buffer_add_text(out, comparisons[lookup->asof]);
    wr_buffer_add_text(out, "right.");
    wr_buffer_add(out, names[lookup->times[1]->id]);
}

bool wr_lookup_reads(wr_planner *p, const wr_rel *node, size_t input, const wr_columns *needed,
                     wr_columns *set) {
    const wr_lookup *lookup = wr_join_of(node)->lookup;
    wr_column *const own[] = {lookup->limits[0].columns[input], lookup->limits[1].columns[input],
                              lookup->times[input], input ? lookup->rank : NULL,
                              input ? lookup->weight : NULL};
    for (size_t i = 0; i < WR_COUNT(own); i++) {
        if (own[i] && !wr_set_add(p, set, own[i])) return false;
    }
    return wr_join_reads(p, node, input, needed, set);
}

// ---- Lowering

static uint32_t position_in(const wr_lowering *l, uint32_t step, const wr_column *column) {
    if (!column) return WR_NONE;
    wr_lower_set_positions(&l->out->steps.items[step].columns);
    return column->position;
}

// Of the stored input, the columns that are read after a row has come.
static const bool *list_kept(wr_planner *p, const wr_lookup_spec *spec, size_t column_count,
                             bool searches_by_stored_time) {
    bool *kept = WR_MAKE(p, bool, spec->other.count);
    if (!kept) return NULL;
    memcpy(kept, spec->condition_reads + spec->first_column[1], spec->other.count);
    for (size_t i = 0; i < column_count; i++) {
        if (spec->columns[i].from[1] != WR_NONE) kept[spec->columns[i].from[1]] = true;
    }
    const uint32_t own[] = {spec->limits[0].columns[1], spec->limits[1].columns[1], spec->rank,
                            spec->weight, searches_by_stored_time ? spec->times[1] : WR_NONE};
    for (size_t i = 0; i < WR_COUNT(own); i++) {
        if (own[i] != WR_NONE) kept[own[i]] = true;
    }
    return kept;
}

static const int64_t *list_leads(wr_planner *p, const wr_column *time, const wr_columns *columns) {
    int64_t *leads = WR_MAKE(p, int64_t, columns->count);
    for (size_t i = 0; leads && i < columns->count; i++)
        leads[i] = wr_gap_between(p, time, columns->items[i]).least;
    return leads;
}

static const bool *list_passed_keys(wr_planner *p, const wr_rel *node, uint32_t key_count) {
    bool *passed = WR_MAKE(p, bool, key_count);
    for (uint32_t key = 0; passed && key < key_count; key++)
        passed[key] = wr_lookup_passes_key(p, node, key);
    return passed;
}

// The operator's first input is the one that leads.
uint32_t wr_lookup_lower(wr_lowering *l, wr_rel *node, const wr_op_class *op, const char *kind) {
    wr_planner *p = l->p;
    const wr_join *join = wr_join_of(node);
    const wr_lookup *lookup = join->lookup;
    const uint32_t first = join->leading_side;
    wr_join_spec both;
    wr_step_request step = {.node = node, .op = op};
    if (!wr_join_lower_inputs(l, node, &both, &step)) return WR_NONE;

    const uint32_t left_width = both.inputs[0].schema.count;
    const size_t column_count = step.columns.count - (join->mark != NULL);
    const uint32_t steps[] = {step.inputs[first], step.inputs[!first]};
    wr_join_column *columns = WR_MAKE(p, wr_join_column, column_count);
    bool *reads = WR_MAKE(p, bool, (size_t)left_width + both.inputs[1].schema.count);
    if (!columns || !reads || !(step.inputs = wr_planner_copy(p, steps, sizeof steps)))
        return WR_NONE;
    for (size_t i = 0; i < column_count; i++) {
        const wr_join_column *column = &both.columns[i];
        columns[i] = (wr_join_column){{column->from[first], column->from[!first]},
                                      .watermarked = column->watermarked};
    }
    if (both.condition) wr_expr_mark_columns(both.condition, reads);

    wr_lookup_spec spec = {.form = first && join->form == WR_JOIN_LEFT ? WR_JOIN_RIGHT : join->form,
                           .other = both.inputs[!first].schema,
                           .key_count = both.key_count,
                           .null_safe = both.null_safe,
                           .condition = both.condition,
                           .first_column = {first ? left_width : 0, first ? 0 : left_width},
                           .condition_reads = reads,
                           .has_weights = node->inputs.items[first]->change != WR_GROWS,
                           .has_instants = node->inputs.items[first]->change == WR_TIMED,
                           .columns = columns,
                           .asof = lookup->asof};
    for (uint32_t input = 0; input < 2; input++) {
        spec.times[input] = position_in(l, steps[input], lookup->times[input]);
        for (uint32_t end = 0; end < 2; end++) {
            spec.limits[end].comparison = lookup->limits[end].comparison;
            spec.limits[end].columns[input] =
                position_in(l, steps[input], lookup->limits[end].columns[input ^ first]);
        }
    }
    spec.rank = position_in(l, steps[1], lookup->rank);
    spec.weight = position_in(l, steps[1], lookup->weight);
    if (!(spec.kept = list_kept(p, &spec, column_count, op->probes_table))) return WR_NONE;
    if (!op->probes_table && (!(spec.leads = list_leads(p, lookup->times[0], &step.columns)) ||
                              !wr_asof_lower_promises(p, node, &spec)))
        return WR_NONE;
    spec.passes_punctuation = op->probes_table && wr_lookup_passes_promises(node);
    if (spec.passes_punctuation && !(spec.passed_keys = list_passed_keys(p, node, spec.key_count)))
        return WR_NONE;
    step.spec = wr_planner_copy(p, &spec, sizeof spec);
    step.name = wr_planner_text(p, "%s%s", wr_join_form_prefix(spec.form), kind);
    return wr_lower_add(l, step);
}
