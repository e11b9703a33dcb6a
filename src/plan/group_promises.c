#include "plan/group_promises.h"

// Stands for a window's bounds until they are made: like them, it holds only ranges of the time.
static wr_column *stand_in_for_bounds(wr_planner *p, const wr_window *window) {
    wr_column *column = wr_column_create(p, WR_STR("bounds"), window->time->type);
    if (column) column->definition = window->time->ref;
    return column;
}

static bool add_bounds(wr_planner *p, const wr_window *window, wr_parts part, wr_promise *promise) {
    const size_t first = window->kind == WR_BY_SESSION ? WR_WINDOW_END : WR_WINDOW_START;
    for (size_t i = first; i < window->bounds.count; i++) {
        if (!WR_ADD(p, &promise->columns, (wr_promised_column){window->bounds.items[i], part}))
            return false;
    }
    return true;
}

// Of the ranges of time, only a watermark closes sessions.
static bool move_to_bounds(wr_planner *p, const wr_window *window, const wr_column *stand_in,
                           wr_promise *promise) {
    const wr_parts part = wr_promise_part(p, promise, stand_in);
    const bool is_keyed = part & promise->time, is_session = window->kind == WR_BY_SESSION;
    size_t kept = 0;
    for (size_t i = 0; i < promise->columns.count; i++) {
        const wr_promised_column held = promise->columns.items[i];
        const bool trails = is_keyed && held.part == part && !is_session;
        if (held.column != stand_in && !trails) promise->columns.items[kept++] = held;
    }
    promise->columns.count = kept;
    return !part || (is_session && !is_keyed) || add_bounds(p, window, part, promise);
}

static bool find_keyed_time(wr_planner *p, wr_rel *input, const wr_column *time,
                            const wr_promise **out) {
    wr_promises offered;
    if (!wr_rel_promises(p, input, &offered)) return false;
    *out = wr_promises_keyed_time(p, &offered, time);
    return true;
}

bool wr_refuse_keyed_time(wr_planner *p, wr_rel *input, const wr_column *time, const char *what,
                          const char *instead, wr_str at) {
    const wr_promise *keyed;
    if (!find_keyed_time(p, input, time, &keyed)) return false;
    if (!keyed) return true;
    const char *advice =
        wr_planner_text(p, "%s; or drop PER, to have one watermark for the stream.", instead);
    return advice && WR_REFUSE(p, at, advice,
                               "%s needs one time for the whole stream, but %s gives each key a "
                               "time of its own",
                               what, keyed->name);
}

// What to call a window in which one key's rows bear on the others, or NULL.
static const char *name_if_shared(const wr_window *window) {
    if (window->kind != WR_BY_TIME) return NULL;
    if (window->shape.loop) return "a window with FOR";
    return window->shape.kind == WR_WINDOW_LANDMARK  ? "a window with RANGE UNBOUNDED"
           : window->shape.kind == WR_WINDOW_PER_ROW ? "a window with SLIDE 1 ROW"
                                                     : NULL;
}

bool wr_window_closes_by_key(const wr_window *window) {
    return !name_if_shared(window);
}

static wr_rel *use_in_time_window(wr_planner *p, wr_rel *input, const wr_columns *keys,
                                  const wr_window *window, wr_promises *used) {
    const char *shared = name_if_shared(window);
    if (shared)
        return wr_refuse_keyed_time(p, input, window->time, shared,
                                    "Use a RANGE and a SLIDE that are lengths of time, or OVER "
                                    "with the columns of PER in its PARTITION BY",
                                    p->at)
                   ? input
                   : NULL;
    const wr_promise *keyed;
    wr_columns columns = {0};
    wr_column *stand_in = stand_in_for_bounds(p, window);
    if (!stand_in || !find_keyed_time(p, input, window->time, &keyed) ||
        (window->timeout_us &&
         !wr_refuse_keyed_time(p, input, window->time, "TIMEOUT", "Remove TIMEOUT", p->at)) ||
        !wr_columns_append(p, &columns, keys) ||
        ((keyed || window->kind == WR_BY_TIME) && !WR_ADD(p, &columns, stand_in)))
        return NULL;
    wr_rel *judged = wr_rel_use_promises(p, input, &columns, used);
    size_t kept = 0;
    for (size_t i = 0; judged && i < used->count; i++) {
        if (!move_to_bounds(p, window, stand_in, &used->items[i])) return NULL;
        if (used->items[i].columns.count) used->items[kept++] = used->items[i];
    }
    used->count = kept;
    const bool is_closed = wr_promises_keyed_time(p, used, window->bounds.items[WR_WINDOW_END]);
    return judged &&
                   (is_closed || wr_rel_check_keyed_time(p, input, window->time, "a window", p->at))
               ? judged
               : NULL;
}

// A key that a watermark PER key closes groups by is judged as any watermarked key is.
static wr_rel *judge_keyed_times(wr_planner *p, wr_rel *input, const wr_columns *keys,
                                 const wr_promises *used) {
    wr_columns times = {0};
    for (size_t i = 0; i < keys->count; i++) {
        wr_column *key = keys->items[i];
        if (wr_promises_keyed_time(p, used, key) && wr_rel_is_stamped(p, input, key) &&
            !WR_ADD(p, &times, key))
            return NULL;
    }
    return times.count ? wr_rel_judge(p, wr_rel_project(p, input, &times), &times) : input;
}

wr_rel *wr_group_use_promises(wr_planner *p, wr_rel *input, const wr_columns *keys,
                              const wr_window *window, bool has_time, wr_promises *used) {
    if (!input || !input->is_punctuated) return input;
    input = window && window->time ? use_in_time_window(p, input, keys, window, used)
                                   : wr_rel_use_promises(p, input, keys, used);
    for (size_t i = 0; input && !window && !has_time && !used->count && i < keys->count; i++) {
        if (!wr_rel_check_keyed_time(p, input, keys->items[i], "a grouping by time", p->at))
            return NULL;
    }
    for (size_t i = 0; window && i < used->count; i++)
        used->items[i].is_unique = false; // a row can be in several windows
    return input ? judge_keyed_times(p, input, keys, used) : NULL;
}

wr_column *wr_group_keyed_time(const wr_planner *p, const wr_rel *node) {
    const bool has_bounds = node->window && node->window->time;
    const wr_columns *columns = has_bounds ? &node->window->bounds : &node->operands;
    wr_column *found = NULL;
    for (size_t i = 0; i < columns->count; i++) {
        wr_column *column = columns->items[i];
        if ((!found || column->bound == WR_WINDOW_TIME) &&
            wr_promises_keyed_time(p, &node->promises, column))
            found = column;
    }
    return found;
}

bool wr_lower_window_clock(wr_planner *p, const wr_rel *node, wr_key_clock *out) {
    const wr_promise *keyed =
        wr_promises_keyed_time(p, &node->promises, node->window->bounds.items[WR_WINDOW_END]);
    return wr_lower_key_clock(p, keyed, &node->operands, (uint32_t)node->operands.count, out);
}

bool wr_group_takes_ranges(const wr_planner *p, const wr_rel *node) {
    const wr_column *end = node->window->bounds.items[WR_WINDOW_END];
    for (size_t i = 0; i < node->promises.count; i++) {
        const wr_promise *promise = &node->promises.items[i];
        if (wr_promise_part(p, promise, end) & ~promise->time) return true;
    }
    return false;
}

const bool *wr_group_trailing_keys(wr_planner *p, const wr_rel *node) {
    bool *trails = WR_MAKE(p, bool, node->operands.count);
    wr_promises offered;
    if (!trails || !wr_rel_promises(p, wr_rel_input(node), &offered)) return NULL;
    for (size_t i = 0; i < node->operands.count; i++) {
        const wr_column *key = node->operands.items[i];
        trails[i] = wr_promises_keyed_time(p, &offered, key) &&
                    !wr_promises_keyed_time(p, &node->promises, key);
    }
    return trails;
}

bool wr_spare_unused_punctuation(wr_planner *p, wr_lowered *network) {
    bool *is_used = WR_MAKE(p, bool, network->nodes.count);
    for (size_t at = network->nodes.count; is_used && at--;) {
        wr_node_plan *step = &network->nodes.items[at];
        const wr_rel *node = network->steps.items[at].node;
        if (!is_used[at] && (node->kind == WR_REL_GROUP || node->kind == WR_REL_EXPAND))
            step->repeats = NULL;
        const bool uses = step->uses_punctuation && (!step->op || step->op->key_count);
        for (uint32_t i = 0; i < step->input_count; i++)
            is_used[step->inputs[i]] |= is_used[at] || uses;
    }
    return is_used;
}
