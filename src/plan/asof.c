// An ASOF join to a stream, whose rows are the versions of their keys.
#include "ops/asof.h"

#include "plan/apply.h"
#include "plan/asof_promises.h"
#include "plan/join_bounds.h"
#include "plan/lookup.h"
#include "plan/promises_met.h"

static const wr_lookup *lookup_of(const wr_rel *node) {
    return wr_join_of(node)->lookup;
}

static bool has_watermark(wr_planner *p, const wr_rel *node, uint32_t side) {
    return wr_rel_timing(p, node->inputs.items[side], lookup_of(node)->times[side]);
}

// Be that the stream's or each key's.
static bool has_progress(wr_planner *p, const wr_rel *node, uint32_t side) {
    return has_watermark(p, node, side) || wr_asof_key_clock(p, node, side);
}

// ---- Rules

// The time keeps a watermark, and so does a column that cannot be far behind it. But a row that
// looks ahead may wait for any length of time, so then nothing can be promised.
static wr_timing timing_of_left(wr_planner *p, const wr_rel *node, const wr_column *column) {
    const bool passes = wr_asof_looks_back(lookup_of(node)->asof) && has_watermark(p, node, 0) &&
                        has_watermark(p, node, 1) && wr_rel_timing(p, wr_rel_input(node), column) &&
                        wr_gap_has_least(wr_gap_between(p, lookup_of(node)->times[0], column));
    return passes ? WR_NEVER_LATE : WR_UNWATERMARKED;
}

static const char *advise_watermark(wr_planner *p, const wr_rel *node, uint32_t side) {
    const wr_column *time = lookup_of(node)->times[side];
    return wr_planner_text(p, "Declare a WATERMARK for %s on the %s input%s.",
                           wr_quote(wr_column_name(p, time)).text, side ? "right" : "left",
                           side ? ", or declare that input with CREATE TABLE" : "");
}

// Only the right input's end is awaited.
static bool analyse_waiting_for_end(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    out->holds = "every row of both inputs";
    out->freed_by = WR_FREED_AT_END;
    out->would_bound = advise_watermark(p, node, 1);
    const wr_rel awaiting = {.at = wr_join_of(node)->at,
                             .inputs = {.items = node->inputs.items + 1, .count = 1},
                             .promises = lookup_of(node)->promises[1]};
    const char *what =
        wr_planner_text(p, "The column %s has no watermark, so ASOF matches come out",
                        wr_quote(wr_column_name(p, lookup_of(node)->times[1])).text);
    return wr_state_report_wait(p, &awaiting, WR_WARNING, what, out);
}

static bool analyse_by_time(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    out->bound = WR_UNBOUNDED;
    if (!has_progress(p, node, 1)) return analyse_waiting_for_end(p, node, out);
    if (!has_progress(p, node, 0) && !wr_rel_is_table(wr_rel_input(node))) {
        out->holds = "every row of the right input";
        out->freed_by = WR_FREED_AT_END;
        return (out->would_bound = advise_watermark(p, node, 0));
    }
    if (!wr_asof_looks_back(lookup_of(node)->asof)) {
        out->holds = "the left rows that wait for a next row";
        out->freed_by = "the next right row of their key";
        out->would_bound = "Limit how far ahead the next row may be, with an interval join.";
        return true;
    }
    const bool has_keys = wr_join_of(node)->keys[0].count > 0;
    out->holds = has_keys ? "the latest right row of each key, and those that are waiting"
                          : "the latest right row, and those that are waiting";
    out->freed_by = "a newer row, as both watermarks pass it";
    out->bound = has_keys ? WR_BOUNDED_PER_KEY : WR_BOUNDED;
    out->would_bound = "Each key keeps its latest row for ever. An interval join would free it.";
    return true;
}

static bool analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const bool freed_in_time[] = {has_progress(p, node, 1) &&
                                      wr_asof_looks_back(lookup_of(node)->asof),
                                  has_progress(p, node, 0) || wr_rel_is_table(wr_rel_input(node))};
    return analyse_by_time(p, node, out) && wr_asof_report_promises(p, node, freed_in_time, out);
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    const wr_op_class *op = node->promises.count           ? &wr_asof_by_key_op
                            : has_watermark(l->p, node, 1) ? &wr_asof_op
                                                           : &wr_asof_at_end_op;
    return wr_lookup_lower(l, node, op, "asof join");
}

static const wr_rel_rules asof_rules = {.describe = wr_lookup_describe,
                                        .identify = wr_join_identify,
                                        .reads = wr_lookup_reads,
                                        .timing = timing_of_left,
                                        .promises = wr_asof_promises,
                                        .analyse = analyse,
                                        .lower = lower};

// ---- A right input with a PRIMARY KEY

// The column of the right input that a conjunct equates with a value of the left, or NULL.
static wr_column *equated_column(const wr_planner *p, const wr_rel *node, const wr_expr *conjunct) {
    for (uint32_t at = 0; wr_expr_is_call(conjunct, "=") && at < 2; at++) {
        const wr_expr *value = conjunct->args[at];
        if (wr_expr_is_call(value, "cast")) value = value->args[0];
        if (value->kind == WR_EXPR_COLUMN &&
            !(wr_join_sides(p, node, conjunct->args[!at]) & WR_READS_RIGHT))
            return wr_join_origin(node, wr_column_read_by(p, value), 1);
    }
    return NULL;
}

// A record replaces the row with its key whether or not it meets the other conditions, so those
// can only test the version that has been found. Moves them to `tests`.
static bool set_tests_aside(wr_planner *p, wr_rel *node, const wr_records *records,
                            wr_exprs *tests) {
    wr_columns equated = {0};
    size_t kept = 0;
    for (size_t i = 0; i < node->conjuncts.count; i++) {
        const wr_expr *conjunct = node->conjuncts.items[i];
        const unsigned sides = wr_join_sides(p, node, conjunct);
        wr_column *column = equated_column(p, node, conjunct);
        const bool is_key = column && wr_columns_hold(&records->key, column);
        if (is_key && !WR_ADD(p, &equated, column)) return false;
        if (is_key || !(sides & WR_READS_RIGHT)) {
            node->conjuncts.items[kept++] = conjunct;
        } else if (!WR_ADD(p, tests, conjunct)) {
            return false;
        }
    }
    node->conjuncts.count = kept;
    for (size_t i = 0; i < records->key.count; i++) {
        if (wr_columns_hold(&equated, records->key.items[i])) continue;
        return WR_REFUSE(p, wr_join_of(node)->at,
                         "Add an equality on it, or declare the stream without PRIMARY KEY.",
                         "the right input has versions for each PRIMARY KEY, but ON does not say "
                         "which %s is meant",
                         wr_quote(wr_column_name(p, records->key.items[i])).text);
    }
    return true;
}

// ---- Building

// FOR SYSTEM_TIME AS OF t stands for `t >= ` the right input's time, as the first conjunct.
static bool spell_out_as_of(wr_planner *p, wr_join_request *request) {
    wr_column *time = request->times[1];
    if (!time || !wr_rel_timing(p, request->inputs[1], time))
        return WR_REFUSE(p, request->at,
                         "Declare a WATERMARK on it, or name the times: a ASOF JOIN b ON a.k = b.k "
                         "AND a.ts >= b.ts.",
                         "FOR SYSTEM_TIME needs the right input's time, but it has none");
    const wr_column *twin = wr_join_twin(p, request, 1, time);
    const wr_expr *comparison = twin ? WR_CALL(p, ">=", request->as_of, twin->ref) : NULL;
    const wr_exprs written = request->conjuncts;
    request->conjuncts = (wr_exprs){0};
    bool ok =
        wr_planner_placed(p, comparison, request->at) && WR_ADD(p, &request->conjuncts, comparison);
    for (size_t i = 0; ok && i < written.count; i++)
        ok = WR_ADD(p, &request->conjuncts, written.items[i]);
    return ok;
}

// Gives the right input one column that orders its rows of equal times, unless it has only one row.
static bool add_rank(wr_planner *p, wr_rel *node, const wr_column *stream_time) {
    wr_lookup *lookup = wr_join_of(node)->lookup;
    wr_rel **right = &node->inputs.items[1];
    wr_terms terms = {0};
    if (!wr_rel_arrival(p, *right, stream_time == lookup->times[1] ? NULL : stream_time, &terms))
        return false;
    if (terms.count == 0) return true;
    const wr_expr *rank = terms.items[0].expr;
    if (terms.count > 1 || terms.items[0].descending || rank->kind != WR_EXPR_COLUMN ||
        wr_column_read_by(p, rank)->source.kind != WR_COLUMN_RANK)
        rank = wr_expr_sort_key(&p->builder, terms.items, (uint32_t)terms.count);
    return (lookup->rank = wr_rel_compute(p, right, rank, WR_STR("rank")));
}

static bool judge_inputs(wr_planner *p, wr_rel *node) {
    wr_column *const *times = lookup_of(node)->times;
    return wr_join_judge_input(p, node, 0, times[0]) && wr_join_judge_input(p, node, 1, times[1]);
}

wr_rel *wr_rel_asof_join(wr_planner *p, const wr_join_request *request) {
    wr_join_request spelled = *request;
    const wr_records *records = wr_rel_keyed_records(request->inputs[1], &spelled.inputs[1]);
    if (records) spelled.times[1] = records->time;
    for (uint32_t side = 0; side < 2; side++) {
        if (!wr_rel_check_grows(p, spelled.inputs[side], "an ASOF join", spelled.at)) return NULL;
    }
    if (spelled.as_of && !spell_out_as_of(p, &spelled)) return NULL;

    wr_rel *node = wr_lookup_create(p, &spelled, &asof_rules);
    wr_exprs tests = {0};
    if (!node || !wr_asof_take_comparison(p, node, spelled.as_of != NULL) ||
        (records && !set_tests_aside(p, node, records, &tests)) ||
        !wr_join_filter_inputs(p, node) || !judge_inputs(p, node) || !wr_join_take_keys(p, node) ||
        !wr_asof_check_conjuncts(p, node) || !add_rank(p, node, spelled.times[1]) ||
        !wr_asof_use_promises(p, node))
        return NULL;
    for (size_t i = 0; i < tests.count; i++) {
        if (!WR_ADD(p, &node->conjuncts, tests.items[i])) return NULL;
    }
    wr_join_of(node)->lookup->weight = records ? records->weight : NULL;
    node->extent = wr_rel_input(node)->extent;
    node->flow = wr_flow_of_several(p, node);
    return node;
}
