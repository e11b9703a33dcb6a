// Lowers the nodes that group rows. Their operators want the keys first, then the time, then what
// the calls read, and yield the keys, the results, and a window's bounds.
#include "ops/combine.h"
#include "ops/keyed_windows.h"
#include "ops/live_aggregate.h"
#include "ops/row_windows.h"
#include "ops/sessions.h"
#include "ops/timeout.h"
#include "ops/unpack.h"
#include "plan/changes.h"
#include "plan/describe.h"
#include "plan/group_promises.h"
#include "plan/lower.h"

enum { KEYS_IN_A_NAME = 4 };

static bool list_operands(wr_planner *p, const wr_rel *node, wr_columns *operands) {
    wr_set_start(p, operands);
    if (!wr_set_add_all(p, operands, &node->operands)) return false;
    if (node->window && node->window->time) {
        wr_column *time = node->window->time; // has a place of its own, even if it is a key too
        if (!(wr_set_has(p, time) ? WR_ADD(p, operands, time) : wr_set_add(p, operands, time)))
            return false;
    }
    for (size_t i = 0; i < node->calls.count; i++) {
        const wr_rel_call *call = &node->calls.items[i];
        if (!wr_set_add_all(p, operands, &call->inputs) ||
            (call->filter_column && !wr_set_add(p, operands, call->filter_column)))
            return false;
    }
    return true;
}

static uint32_t *positions_of(wr_planner *p, const wr_columns *columns) {
    uint32_t *positions = WR_MAKE(p, uint32_t, columns->count);
    for (size_t i = 0; positions && i < columns->count; i++)
        positions[i] = columns->items[i]->position;
    return positions;
}

static bool lower_calls(wr_planner *p, const wr_rel *node, wr_grouping *out) {
    wr_call *calls = WR_MAKE(p, wr_call, node->calls.count);
    if (!calls) return false;
    for (size_t i = 0; i < node->calls.count; i++) {
        const wr_rel_call *call = &node->calls.items[i];
        calls[i] = (wr_call){call->aggregate, positions_of(p, &call->inputs),
                             call->filter_column ? call->filter_column->position : WR_NONE};
        if (!calls[i].inputs) return false;
    }
    *out = (wr_grouping){(uint32_t)node->operands.count, calls, (uint32_t)node->calls.count};
    return true;
}

static const char *name_by_keys(wr_planner *p, const char *name, const wr_rel *node) {
    wr_columns keys = node->operands;
    keys.count = WR_MIN(keys.count, KEYS_IN_A_NAME);
    wr_buffer text = wr_planner_buffer(p);
    wr_buffer_printf(&text, "%s%s", name, keys.count ? " by " : "");
    wr_describe_columns(&text, &keys, p->names.items);
    if (keys.count < node->operands.count) wr_buffer_add_text(&text, ", ...");
    return wr_planner_keep(p, &text);
}

static const wr_aggregate_spec *aggregate_spec(wr_lowering *l, const wr_rel *node,
                                               wr_grouping grouping, bool watermarked) {
    if (node->window)
        return WR_SPEC(l, wr_aggregate_spec, .grouping = grouping, .time = grouping.key_count,
                       .windows = &node->window->shape, .watermarked = watermarked);
    const uint32_t *other_times = positions_of(l->p, &node->other_times);
    if (!other_times) return NULL;
    return WR_SPEC(l, wr_aggregate_spec, .grouping = grouping,
                   .time = node->time ? node->time->position : WR_NONE,
                   .watermarked = node->time != NULL, .other_times = other_times,
                   .other_time_count = (uint32_t)node->other_times.count);
}

// For groups that change, or that close one by one.
static bool choose_live_operator(wr_lowering *l, const wr_aggregate_spec *spec,
                                 wr_step_request *step) {
    const wr_rel *node = step->node;
    const bool *trailing_keys = wr_group_trailing_keys(l->p, node);
    if (!trailing_keys) return false;
    if (node->window && !node->eager && !wr_group_takes_ranges(l->p, node) &&
        !memchr(trailing_keys, true, node->operands.count)) {
        wr_key_clock clock = {0};
        if (!wr_lower_window_clock(l->p, node, &clock)) return false;
        step->op = &wr_keyed_windows_op;
        step->spec = WR_SPEC(l, wr_keyed_windows_spec, *spec, clock);
    } else {
        step->op = &wr_live_aggregate_op;
        step->spec = WR_SPEC(l, wr_live_aggregate_spec, *spec, node->change != WR_GROWS,
                             node->eager, node->eager && !node->waits_for_rows, trailing_keys);
    }
    return step->spec;
}

static bool choose_operator(wr_lowering *l, const wr_columns *operands, wr_step_request *step) {
    wr_planner *p = l->p;
    const wr_rel *node = step->node, *input = wr_rel_input(node);
    const wr_window *window = node->window;
    wr_grouping grouping;
    if (!lower_calls(p, node, &grouping)) return false;
    const bool watermarked = window && window->time && wr_rel_timing(p, input, window->time);

    if (node->at_once) {
        step->name = "distinct", step->op = &wr_row_windows_op;
        step->spec = WR_SPEC(l, wr_row_windows_spec, grouping, 1, WR_LENGTH_MAX, true, 0);
        return step->spec;
    }
    if (window && window->kind == WR_BY_ROWS) {
        step->name = "row windows", step->op = &wr_row_windows_op;
        step->spec = WR_SPEC(l, wr_row_windows_spec, grouping, window->shape.range,
                             window->shape.slide, false, window->timeout_us);
        return step->spec;
    }
    if (window && window->kind == WR_BY_SESSION) {
        wr_key_clock clock = {0};
        if (!wr_lower_window_clock(p, node, &clock)) return false;
        step->name = "sessions", step->op = &wr_sessions_op;
        step->spec = WR_SPEC(l, wr_sessions_spec, grouping, grouping.key_count, watermarked,
                             window->shape.range, node->eager, window->timeout_us, clock);
        return step->spec;
    }
    const bool times_out = window && window->timeout_us;
    if (times_out) {
        const void *timeout = WR_SPEC(l, wr_timeout_spec, &window->shape, grouping.key_count,
                                      watermarked, window->timeout_us);
        step->input = wr_lower_add(l, (wr_step_request){node, "timeout", &wr_timeout_op, timeout,
                                                        step->input, *operands, .helps = true});
        if (step->input == WR_NONE) return false;
    }
    const wr_aggregate_spec *spec = aggregate_spec(l, node, grouping, watermarked || times_out);
    if (!spec) return false;
    step->name = window ? "window aggregate" : node->calls.count ? "aggregate" : "distinct";
    step->op = &wr_aggregate_op;
    step->spec = spec;
    const bool evicts = node->ttl.ticks && node->operands.count && !window && !node->time;
    if ((wr_group_is_live(node) || evicts || node->promises.count) &&
        !choose_live_operator(l, spec, step))
        return false;
    if (input->change == WR_GROWS && !node->promises.count && wr_combine_applies(spec))
        step->input = wr_lower_add(l, (wr_step_request){input, "combine", &wr_combine_op, spec,
                                                        step->input, *operands, .helps = true});
    return step->input != WR_NONE;
}

static uint32_t unpack(wr_lowering *l, const wr_rel *node, uint32_t windows) {
    wr_planner *p = l->p;
    wr_step_request step = {node, "unpack windows", &wr_unpack_op, NULL, windows, .helps = true};
    if (!wr_columns_append(p, &step.columns, &node->operands) ||
        !wr_columns_append(p, &step.columns, &node->window->bounds))
        return WR_NONE;
    const wr_aggregate_request *collected = &node->calls.items[0].request;
    for (uint32_t i = 0; i < collected->arg_count; i++) {
        if (!WR_ADD(p, &step.columns, wr_column_read_by(p, collected->args[i]))) return WR_NONE;
    }
    if (!WR_ADD(p, &step.columns, node->made.items[node->made.count - 1])) return WR_NONE;
    step.spec = WR_SPEC(l, wr_unpack_spec, (uint32_t)node->operands.count);
    return wr_lower_add(l, step);
}

uint32_t wr_lower_grouping(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    wr_step_request step = {.node = node};
    wr_columns operands;
    if (!list_operands(p, node, &operands) ||
        (step.input = wr_lower_as(l, wr_rel_input(node), &operands)) == WR_NONE ||
        !choose_operator(l, &operands, &step) ||
        !wr_columns_append(p, &step.columns, &node->operands))
        return WR_NONE;
    for (size_t i = 0; i < node->calls.count; i++) {
        if (!WR_ADD(p, &step.columns, node->calls.items[i].result)) return WR_NONE;
    }
    if (node->window && !wr_columns_append(p, &step.columns, &node->window->bounds)) return WR_NONE;
    if (node->at_once && !wr_columns_append(p, &step.columns, &node->made)) return WR_NONE;
    step.name = name_by_keys(p, step.name, node);
    const uint32_t groups = wr_lower_add(l, step);
    return groups != WR_NONE && node->kind == WR_REL_COLLECT ? unpack(l, node, groups) : groups;
}
