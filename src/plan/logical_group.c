// The nodes that group rows, with what goes before them: a judge, then the projections of keys and
// arguments, in that order, so that a late row raises no other error.
#include "ops/loop.h"
#include "plan/group_promises.h"
#include "plan/join.h"

static wr_rel *judge_window(wr_planner *p, wr_rel *input, const wr_window *window) {
    if (window->kind == WR_BY_ROWS) return input;
    wr_rel *node = wr_rel_create(p, WR_REL_JUDGE, input);
    if (!node || !WR_ADD(p, &node->operands, window->time)) return NULL;
    node->window = window;
    return node;
}

static bool passes_watermark(const wr_window *window, wr_window_bound bound) {
    if (window->kind == WR_BY_ROWS) return false;
    if (bound != WR_WINDOW_START) return true;
    const wr_loop *loop = window->shape.loop;
    if (loop) return wr_loop_slides(loop);
    return window->kind == WR_BY_TIME && window->shape.kind != WR_WINDOW_LANDMARK;
}

static bool make_bounds(wr_planner *p, wr_rel *node) {
    const wr_window *window = node->window;
    bool watermarked =
        window->time && (window->timeout_us || wr_rel_timing(p, wr_rel_input(node), window->time));
    if (!watermarked && window->kind != WR_BY_ROWS && !node->promises.count) node->at_end = true;
    for (size_t i = 0; i < window->bounds.count; i++) {
        wr_column *bound = window->bounds.items[i];
        if (watermarked && passes_watermark(window, bound->bound)) bound->timing = WR_NEVER_LATE;
        if (!wr_rel_make(p, node, bound)) return false;
    }
    return true;
}

static wr_rel *create_grouping(wr_planner *p, wr_rel_kind kind, wr_rel *input, wr_columns keys,
                               const wr_window *window, wr_promises promises) {
    wr_rel *node = wr_rel_create(p, kind, input);
    if (!node) return NULL;
    node->operands = keys;
    node->window = window;
    node->promises = promises;
    node->flow = keys.count ? WR_FLOW_GROUPED : WR_FLOW_IN_ORDER;
    return node;
}

// A row that the call's FILTER discards must raise no error in its arguments.
static bool define_inputs(wr_planner *p, wr_rel_call *call, wr_definitions *defined) {
    for (uint32_t i = 0; i < call->aggregate->input_count; i++) {
        const wr_expr *input = call->aggregate->inputs[i];
        if (call->filter_column && wr_expr_can_fail(input)) {
            const wr_expr *null = wr_planner_null(p, input->type);
            input = WR_CALL(p, "case", call->filter_column->ref, input, null);
        }
        wr_column *column = wr_column_for(p, input, (wr_str){0}, defined);
        if (!column || !WR_ADD(p, &call->inputs, column)) return false;
    }
    return true;
}

static bool has_input_that_can_fail(const wr_rel_call *call) {
    for (uint32_t i = 0; i < call->aggregate->input_count; i++) {
        if (wr_expr_can_fail(call->aggregate->inputs[i])) return true;
    }
    return false;
}

wr_rel *wr_rel_project_operands(wr_planner *p, wr_rel *input, const wr_columns *keys,
                                wr_rel_calls *calls) {
    wr_definitions defined = {0};
    wr_columns read_by_inputs = {0};
    for (size_t i = 0; i < keys->count; i++) {
        if (!keys->items[i]->home && !wr_definitions_add(p, &defined, keys->items[i])) return NULL;
    }
    for (size_t i = 0; i < calls->count; i++) {
        wr_rel_call *call = &calls->items[i];
        if (call->filter) {
            call->filter_column = wr_column_for(p, call->filter, (wr_str){0}, &defined);
            if (!call->filter_column) return NULL;
            if (has_input_that_can_fail(call) && !WR_ADD(p, &read_by_inputs, call->filter_column))
                return NULL;
        }
        if (!define_inputs(p, call, &defined)) return NULL;
    }
    return wr_rel_project(p, wr_rel_project(p, input, &read_by_inputs), &defined.columns);
}

// How well a key would serve to close groups.
static int closing_merit(const wr_planner *p, const wr_column *key, const wr_column *preferred) {
    if (key == preferred) return 3;
    if (preferred && key->definition && wr_column_behind(p, key->definition) == preferred) return 2;
    return key->bound == WR_WINDOW_END;
}

static bool choose_times(wr_planner *p, wr_rel *node, const wr_columns *times,
                         const wr_column *preferred) {
    for (size_t i = 0; i < times->count; i++) {
        wr_column *key = times->items[i];
        if (!node->time ||
            closing_merit(p, key, preferred) > closing_merit(p, node->time, preferred))
            node->time = key;
    }
    for (size_t i = 0; i < times->count; i++) {
        if (times->items[i] != node->time && !WR_ADD(p, &node->other_times, times->items[i]))
            return false;
    }
    if (!node->time) {
        // A group with no calls is final as soon as it exists. Only on a pipe is that worth
        // forgoing the workers' own aggregation.
        node->at_once = node->on_pipe && node->operands.count && !node->calls.count;
        node->at_end |= !node->at_once && !node->promises.count;
        if (node->at_once) node->flow = wr_rel_input(node)->flow;
        wr_state_bound groups = node->operands.count ? WR_BOUNDED_PER_KEY : WR_BOUNDED;
        if (!wr_group_keyed_time(p, node)) node->extent = WR_MIN(node->extent, groups);
    }
    return true;
}

// A key's first row is a row window of its own, and such windows come with bounds.
static bool make_unread_bounds(wr_planner *p, wr_rel *node) {
    for (int bound = 0; bound < WR_NOT_A_BOUND; bound++) {
        if (!wr_rel_make(p, node, wr_column_create(p, WR_STR("unused"), WR_TYPE(WR_BIGINT))))
            return false;
    }
    return true;
}

// Going by a time that an outer join pads would refuse its unmatched rows. That is done only when
// the keys' times are all of one padded input, and so the query asks for it.
static void spare_padded_rows(wr_planner *p, const wr_rel *input, wr_columns *times) {
    const wr_column *first = times->count ? wr_join_padded_twin(p, times->items[0]) : NULL;
    bool of_one_input = first != NULL;
    for (size_t i = 1; of_one_input && i < times->count; i++) {
        const wr_column *twin = wr_join_padded_twin(p, times->items[i]);
        of_one_input = twin && twin->home == first->home && twin->side == first->side;
    }
    if (of_one_input) return;
    size_t kept = 0;
    for (size_t i = 0; i < times->count; i++) {
        if (!wr_join_pads_time(p, input, times->items[i])) times->items[kept++] = times->items[i];
    }
    times->count = kept;
}

wr_rel *wr_rel_group(wr_planner *p, wr_rel *input, wr_columns keys, wr_rel_calls calls,
                     const wr_window *window, const wr_column *preferred) {
    if (!input || !wr_join_merge_coalesced(p, input, &keys)) return NULL;
    wr_columns times = {0};
    for (size_t i = 0; !window && i < keys.count; i++) {
        if (wr_rel_timing(p, input, keys.items[i]) && !WR_ADD(p, &times, keys.items[i]))
            return NULL;
    }
    spare_padded_rows(p, input, &times);
    input = window ? judge_window(p, input, window)
                   : wr_rel_judge(p, wr_rel_project(p, input, &times), &times);
    wr_promises used = {0};
    input = wr_group_use_promises(p, input, &keys, window, times.count, &used);
    input = input ? wr_rel_project_operands(p, input, &keys, &calls) : NULL;

    wr_rel *node = create_grouping(p, WR_REL_GROUP, input, keys, window, used);
    if (!node) return NULL;
    node->calls = calls;
    for (size_t i = 0; i < calls.count; i++) {
        if (!wr_rel_make(p, node, calls.items[i].result)) return NULL;
    }
    bool ok = window ? make_bounds(p, node) : choose_times(p, node, &times, preferred);
    return ok && (!node->at_once || make_unread_bounds(p, node)) ? node : NULL;
}

wr_rel *wr_rel_collect(wr_planner *p, wr_rel *input, wr_columns keys, const wr_window *window,
                       wr_terms order) {
    wr_promises used = {0};
    input = wr_group_use_promises(p, judge_window(p, input, window), &keys, window, false, &used);
    // The projection is this node's own, so that its call can add to it later.
    input = wr_rel_create(p, WR_REL_PROJECT, input);
    for (size_t i = 0; i < keys.count; i++) {
        if (!keys.items[i]->home && !wr_rel_make(p, input, keys.items[i])) return NULL;
    }
    wr_rel *node = create_grouping(p, WR_REL_COLLECT, input, keys, window, used);
    if (!node || !make_bounds(p, node)) return NULL;
    node->order = order;

    wr_column *number = wr_column_create(p, WR_STR("window_number"), WR_TYPE(WR_BIGINT));
    if (!number) return NULL;
    number->timing = WR_NEVER_LATE;
    number->never_null = true;
    return wr_rel_make(p, node, number) ? node : NULL;
}

bool wr_rel_collect_needed(wr_planner *p, wr_rel *node) {
    wr_exprs args = {0};
    wr_definitions defined = {0};
    for (size_t i = 0; i < node->needed.count; i++) {
        const wr_column *column = node->needed.items[i];
        if (wr_rel_makes(node, column) || wr_columns_hold(&node->operands, column)) continue;
        if (!WR_ADD(p, &args, column->ref)) return false;
    }
    if (!args.count) { // rows of no columns could not be counted
        const wr_column *filler =
            wr_column_for(p, wr_planner_boolean(p, true), WR_STR("row"), &defined);
        if (!filler || !WR_ADD(p, &args, filler->ref)) return false;
    }

    wr_rel_call call = {.request = {.name = WR_STR("$rows"),
                                    .args = args.items,
                                    .arg_count = (uint32_t)args.count,
                                    .order = node->order.items,
                                    .order_count = (uint32_t)node->order.count}};
    if (!(call.aggregate = wr_aggregate_bind(&p->builder, &call.request)) ||
        !(call.result = wr_column_create(p, WR_STR("rows"), call.aggregate->result)) ||
        !define_inputs(p, &call, &defined))
        return false;
    call.result->home = node;
    for (size_t i = 0; i < defined.columns.count; i++) {
        if (!wr_rel_make(p, wr_rel_input(node), defined.columns.items[i])) return false;
    }
    return WR_ADD(p, &node->calls, call);
}
