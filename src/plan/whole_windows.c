// An operator that was added in the middle of a stream gives only the windows that it has seen
// whole. A filter next to it drops the others. That comes after the ids, so it changes none.
#include "data/print.h"
#include "ops/filter.h"
#include "ops/loop.h"
#include "plan/cql.h"
#include "plan/horizon.h"
#include "plan/identity.h"
#include "plan/over.h"
#include "plan/resume.h"

// Rows go on if `column` is above `limit`.
typedef struct {
    const wr_column *column;
    const wr_expr *limit; // NULL for no filter
    uint32_t owner;       // the step that it serves
} cut;

// Those of one step.
typedef struct {
    cut before[2], after;
} cuts;

// ---- Where

// The step that takes the rows which this one gets, before they are made ready for it.
static uint32_t first_of(const wr_lowered *network, uint32_t at) {
    for (;;) {
        const uint32_t input = network->nodes.items[at].inputs[0];
        const wr_step *step = &network->steps.items[input];
        if (!step->helps || !step->prepares || wr_step_remembers(network, input)) return at;
        at = input;
    }
}

static cut cut_windows(wr_horizons *h, uint32_t at, const wr_rel *node) {
    const wr_window *window = node->window;
    if (window->kind == WR_BY_ROWS || window->shape.kind == WR_WINDOW_LANDMARK) return (cut){0};
    const wr_loop *loop = window->shape.loop;
    if (node->finds_start || (loop && !wr_loop_term_moves(loop->low))) return (cut){0};
    // A session ends a gap after its last row, and a row's own window does not hold its start.
    const int64_t margin = window->kind == WR_BY_SESSION             ? window->shape.range - 1
                           : window->shape.kind == WR_WINDOW_PER_ROW ? -1
                                                                     : 0;
    const wr_expr *missed = wr_horizon_of(h, at, wr_rel_input(node), window->time);
    return (cut){window->bounds.items[WR_WINDOW_START], wr_horizon_after(h, missed, margin), at};
}

// In an interval, a pair is right whatever was missed, but that a row has no match may not be.
static void cut_join(wr_horizons *h, uint32_t at, const wr_rel *node, cuts *out) {
    const wr_join *join = wr_join_of(node);
    const wr_join_timing *timings = join->timings, *left = &timings[0];
    const bool reaches_back = left->earliest.column == left->time;
    const bool is_of_windows = reaches_back && left->latest.column == left->time &&
                               !left->earliest.offset && !left->latest.offset;
    const bool tells_of_unmatched =
        wr_join_keeps_unmatched(join->form, 0) && join->form != WR_JOIN_FULL;
    if (!is_of_windows && !(reaches_back && tells_of_unmatched)) return;

    const wr_expr *limit = wr_horizon_of(h, at, node->inputs.items[1], timings[1].time);
    if (is_of_windows) {
        limit = wr_horizon_later(h, limit, wr_horizon_of(h, at, wr_rel_input(node), left->time));
        out->before[1] = (cut){timings[1].time, limit, at};
    }
    out->before[0] = (cut){left->time, wr_horizon_after(h, limit, -left->earliest.offset), at};
}

// Net changes are left whole, as a row that is cut could later be taken back.
static cut cut_instants(wr_horizons *h, uint32_t at, const wr_rel *node) {
    const wr_observation kind = wr_observation_of(node)->kind;
    if (!wr_relation_expires(node)) return (cut){0};
    // Asked in any case, so that the keeper notes its start for an observer that may take over.
    const wr_expr *limit = wr_horizon_of_relation(h, wr_keeper_of_instants(h->network, at), node);
    if (kind == WR_NET_CHANGES) return (cut){0};
    return (cut){node->made.items[node->operands.count],
                 wr_horizon_after(h, limit, kind == WR_RSTREAM ? -1 : 0), at};
}

// A node that was arranged like an older one may lack its time.
static cut cut_frames(wr_horizons *h, uint32_t at, const wr_rel *node) {
    const bool yields_time = wr_columns_hold(&h->network->steps.items[at].columns, node->time);
    return (cut){node->time, yields_time ? wr_horizon_of_frames(h, node) : NULL, at};
}

// Returns one of the cuts, to tell of.
static cut find_cuts(wr_horizons *h, uint32_t at, cuts *all) {
    const wr_rel *node = h->network->steps.items[at].node;
    if (node->window) return all[at].after = cut_windows(h, at, node);
    if (node->kind == WR_REL_OBSERVE) return all[at].after = cut_instants(h, at, node);
    if (node->kind == WR_REL_JOIN && wr_join_of(node)->timed) cut_join(h, at, node, &all[at]);
    const wr_column *key = node->kind == WR_REL_GROUP ? node->time
                           : wr_rel_has_keys(node)    ? wr_rel_closer(node)
                                                      : NULL;
    if (node->kind == WR_REL_OVER) all[at].after = cut_frames(h, at, node);
    if (!key) return node->kind == WR_REL_OVER ? all[at].after : all[at].before[0];
    return all[first_of(h->network, at)].before[0] =
               (cut){key, wr_horizon_of(h, at, wr_rel_input(node), key), at};
}

// ---- Filters

static const char *say_condition(wr_planner *p, cut c) {
    wr_buffer text = wr_planner_buffer(p);
    wr_buffer_add(&text, wr_column_name(p, c.column));
    wr_buffer_add_text(&text, " is after ");
    if (c.limit->kind == WR_EXPR_CONSTANT) {
        wr_print_value(&text, &c.limit->constant);
    } else {
        wr_buffer_add_text(&text, "what the first row to come and the slack rule out");
    }
    return wr_planner_keep(p, &text);
}

// Adds the filter to `out`, after the step at *rows, which it then stands for.
static bool add_filter(wr_planner *p, const wr_lowered *network, cut c, uint32_t place,
                       wr_lowered *out, uint32_t *rows) {
    if (!c.limit) return true;
    assert(*rows < out->steps.count);
    const wr_step *input = &out->steps.items[*rows];
    uint32_t position = 0;
    while (wr_timed_print_of(input->columns.items[position]) != wr_timed_print_of(c.column))
        position++;
    const wr_expr *value = wr_expr_column(&p->builder, position, c.column->type);
    const wr_expr *passes =
        WR_CALL(p, "coalesce", WR_CALL(p, ">", value, c.limit), wr_planner_boolean(p, true));
    const wr_filter_spec spec = {WR_CALL(p, "is true or fails", passes)};
    const wr_step step = {.node = input->node,
                          .helps = true,
                          .columns = input->columns,
                          .watermarked = input->watermarked,
                          .definition = say_condition(p, c),
                          .watermarks = input->watermarks};
    uint32_t *repeats = WR_MAKE(p, uint32_t, input->columns.count);
    for (uint32_t i = 0; repeats && i < input->columns.count; i++) repeats[i] = i;
    wr_node_plan node = {.kind = WR_NODE_OP,
                         .name = "whole windows",
                         .id = WR_DIGEST("whole", network->nodes.items[c.owner].id, place),
                         .schema = out->nodes.items[*rows].schema,
                         .inputs = wr_planner_copy(p, rows, sizeof *rows),
                         .input_count = 1,
                         .op = &wr_filter_op,
                         .repeats = repeats,
                         .spec = wr_planner_copy(p, &spec, sizeof spec)};
    if (network->nodes.items[c.owner].saved) node.saved = wr_find_saved(p, &node);
    *rows = (uint32_t)out->nodes.count;
    return spec.condition && step.definition && repeats && node.inputs && node.spec &&
           WR_ADD(p, &out->nodes, node) && WR_ADD(p, &out->steps, step);
}

static bool add_filters(wr_planner *p, wr_lowered *network, const cuts *all) {
    wr_lowered out = {0};
    uint32_t *places = WR_MAKE(p, uint32_t, network->nodes.count);
    for (size_t at = 0; places && at < network->nodes.count; at++) {
        wr_node_plan node = network->nodes.items[at];
        uint32_t *inputs = WR_MAKE(p, uint32_t, node.input_count);
        if (!inputs) return false;
        for (uint32_t i = 0; i < node.input_count; i++) {
            inputs[i] = places[node.inputs[i]];
            if (i < WR_COUNT(all->before) &&
                !add_filter(p, network, all[at].before[i], i, &out, &inputs[i]))
                return false;
        }
        node.inputs = inputs;
        places[at] = (uint32_t)out.nodes.count;
        if (!WR_ADD(p, &out.nodes, node) || !WR_ADD(p, &out.steps, network->steps.items[at]) ||
            !add_filter(p, network, all[at].after, WR_COUNT(all->before), &out, &places[at]))
            return false;
    }
    network->nodes = out.nodes;
    network->steps = out.steps;
    return places;
}

bool wr_keep_whole_windows(wr_planner *p, wr_lowered *network) {
    cuts *all = WR_MAKE(p, cuts, network->nodes.count);
    if (!all) return false;
    for (uint32_t at = 0; at < network->nodes.count; at++) {
        wr_step *step = &network->steps.items[at];
        const wr_op_class *op = network->nodes.items[at].op;
        const bool is_stateful = step->memo || (op && op->key_count);
        if (!is_stateful || step->helps || !(step->is_mid_stream || step->starts_late)) continue;
        wr_horizons h = {p, network, .failed = false};
        const cut found = find_cuts(&h, at, all);
        if (h.failed || (found.limit && !(step->whole_when = say_condition(p, found))))
            return false;
        step->may_be_partial = h.is_unknown;
    }
    return add_filters(p, network, all);
}
