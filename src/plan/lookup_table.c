// A join to a table. The rows that look it up come out as they went in: in their order, with their
// watermarks, and as late as they were.
#include "plan/lookup.h"

#include "ops/lookup.h"
#include "plan/promises.h"

static const wr_rel *rows_of(const wr_rel *node) {
    return node->inputs.items[wr_join_of(node)->leading_side];
}

static bool keeps_table_rows(wr_join_form form, uint32_t side) {
    return wr_join_keeps_unmatched(form, !side);
}

// ---- Rules

static wr_timing timing_of_left(wr_planner *p, const wr_rel *node, const wr_column *column) {
    if (wr_join_of(node)->leading_side == 1) return WR_UNWATERMARKED;
    return wr_rel_timing(p, wr_rel_input(node), column);
}

static bool takes_changes(const wr_rel *node) {
    const wr_join *join = wr_join_of(node);
    return !keeps_table_rows(join->form, join->leading_side);
}

bool wr_lookup_passes_promises(const wr_rel *node) {
    return node->is_punctuated && wr_join_of(node)->leading_side == 0 && takes_changes(node);
}

// A table's column has no stamps, so it cannot stand for a time that rows may be late by.
bool wr_lookup_passes_key(wr_planner *p, const wr_rel *node, size_t key) {
    const wr_join *join = wr_join_of(node);
    return wr_join_yields_pairs(join->form) &&
           !wr_join_has_keyed_time(p, wr_rel_input(node), join->keys[0].items[key]);
}

static bool add_table_keys(wr_planner *p, const wr_rel *node, wr_promise *promise) {
    const wr_columns *keys = wr_join_of(node)->keys;
    const wr_promise given = *promise;
    promise->columns.capacity = promise->columns.count; // the array is shared
    for (size_t key = 0; key < keys[0].count; key++) {
        const wr_parts part = wr_promise_part(p, &given, keys[0].items[key]);
        if (!part || !wr_lookup_passes_key(p, node, key)) continue;
        for (size_t i = 0; i < node->made.count; i++) {
            wr_column *twin = node->made.items[i];
            if (twin->side == 1 && twin->twin_of == keys[1].items[key] &&
                !WR_ADD(p, &promise->columns, (wr_promised_column){twin, part}))
                return false;
        }
    }
    return wr_planner_spend(p, keys[0].count * node->made.count);
}

static bool promises(wr_planner *p, wr_rel *node, wr_promises *out) {
    const wr_join *join = wr_join_of(node);
    if (!wr_lookup_passes_promises(node)) return true;
    if (!wr_rel_promises(p, wr_rel_input(node), out)) return false;
    for (size_t i = 0; i < out->count; i++) {
        out->items[i].is_unique &= !wr_join_yields_pairs(join->form);
        if (!add_table_keys(p, node, &out->items[i])) return false;
    }
    return true;
}

static bool analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    if (!takes_changes(node) && rows_of(node)->on_pipe)
        out->message = (wr_plan_message){
            WR_NOTE, "A table's rows with no match come out only when the input ends."};
    out->holds = "the table";
    out->freed_by = WR_FREED_AT_END;
    out->bound = WR_BOUNDED;
    return wr_lookup_check_reload(p, node);
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    const bool is_asof = wr_join_of(node)->lookup->asof;
    return wr_lookup_lower(l, node, &wr_lookup_op, is_asof ? "asof table join" : "table join");
}

static const wr_rel_rules table_join_rules = {.describe = wr_lookup_describe,
                                              .identify = wr_join_identify,
                                              .reads = wr_lookup_reads,
                                              .timing = timing_of_left,
                                              .promises = promises,
                                              .rank = wr_join_rank,
                                              .takes_changes = takes_changes,
                                              .analyse = analyse,
                                              .lower = lower};

// ---- Building

// A table's unmatched rows come at the end here, whereas a plain join can also give them early for
// EMIT CHANGES, and take them back. So it is left to that one, unless there is a watermark to keep.
static bool can_keep_table_rows(wr_planner *p, const wr_join_request *request, uint32_t side) {
    const wr_rel *rows = request->inputs[side];
    const wr_column *time = request->times[side];
    return rows->change == WR_GROWS && !rows->endless && time && wr_rel_timing(p, rows, time);
}

uint32_t wr_lookup_side(wr_planner *p, const wr_join_request *request) {
    const uint32_t sides = wr_join_yields_pairs(request->form) && !request->asof ? 2 : 1;
    for (uint32_t side = 0; side < sides && !request->within; side++) {
        const wr_rel *table = request->inputs[!side];
        if (wr_rel_is_table(table) && table->change == WR_GROWS &&
            (!keeps_table_rows(request->form, side) || can_keep_table_rows(p, request, side)))
            return side;
    }
    return WR_NONE;
}

// The index gives a key's rows in the order in which it got them, which must be that of their
// ranks.
static bool put_table_in_order(wr_planner *p, wr_rel *node) {
    const wr_join *join = wr_join_of(node);
    wr_rel **table = &node->inputs.items[!join->leading_side];
    if ((*table)->flow == WR_FLOW_IN_ORDER ||
        (!wr_join_yields_pairs(join->form) && !join->lookup->asof))
        return true;
    return (*table = wr_rel_sort(p, *table, (wr_terms){0}, UINT64_MAX));
}

static void pass_on_traits(wr_planner *p, wr_rel *node) {
    const wr_rel *rows = rows_of(node);
    node->flow = rows->flow;
    node->at_end = rows->at_end;
    for (size_t i = 0; i < node->made.count; i++) {
        wr_column *column = node->made.items[i];
        if (column->twin_of && column->side == wr_join_of(node)->leading_side)
            column->timing = wr_rel_timing(p, rows, column->twin_of);
    }
}

// A table has one version, so FOR SYSTEM_TIME says nothing about it.
wr_rel *wr_rel_table_join(wr_planner *p, const wr_join_request *request, uint32_t side) {
    wr_rel *node = wr_lookup_create(p, request, &table_join_rules);
    if (!node) return NULL;
    wr_join_of(node)->leading_side = side;
    const bool is_asof = request->asof && !request->as_of;
    if ((!request->inputs_filtered && !wr_join_filter_inputs(p, node)) ||
        (is_asof && !wr_asof_take_comparison(p, node, false)) || !wr_join_take_keys(p, node) ||
        !(is_asof ? wr_asof_check_conjuncts(p, node) : wr_lookup_find_limits(p, node)) ||
        !put_table_in_order(p, node))
        return NULL;
    pass_on_traits(p, node);
    return node;
}
