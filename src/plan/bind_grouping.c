// Puts WHERE, a window and a grouping together.
//
// Where it can, one operator aggregates each window as the rows come. Otherwise the window is
// formed as plain rows that carry its bounds, and ordinary operators do the rest: a table function
// repeats each row for each of its windows, and anything else holds a window's rows until it
// closes.
#include "plan/binder.h"
#include "plan/cql.h"
#include "plan/group_promises.h"

const wr_group_key *wr_group_keys_find(const wr_group_keys *keys, const wr_expr *expr) {
    WR_EACH_CANDIDATE(&keys->by_expr, wr_expr_hash(expr), at) {
        if (wr_expr_equal(keys->items[at].expr, expr)) return &keys->items[at];
    }
    return NULL;
}

static bool append_key(wr_planner *p, wr_group_keys *keys, wr_group_key key) {
    return WR_ADD(p, keys, key) && wr_planner_index(p, &keys->by_expr, wr_expr_hash(key.expr));
}

bool wr_group_keys_add(wr_planner *p, wr_group_keys *keys, const wr_expr *expr, wr_str name) {
    if (!expr) return false;
    if (wr_group_keys_find(keys, expr)) return true;
    const wr_expr *value = expr->type.kind == WR_NULL ? wr_planner_null(p, WR_TYPE(WR_TEXT)) : expr;
    wr_column *column = wr_column_for(p, value, name, &(wr_definitions){0});
    return column && append_key(p, keys, (wr_group_key){expr, column});
}

bool wr_group_keys_columns(wr_planner *p, const wr_group_keys *keys, wr_columns *columns) {
    wr_set_start(p, columns);
    for (size_t i = 0; i < keys->count; i++) {
        if (!wr_set_add(p, columns, keys->items[i].column)) return false;
    }
    return true;
}

static const wr_expr *read_key(wr_planner *p, const wr_expr *part, const void *keys) {
    if (part->kind != WR_EXPR_CALL || part->type.kind == WR_NULL) return part;
    if (!wr_planner_spend(p, 1)) return NULL;
    const wr_group_key *key = wr_group_keys_find(keys, part);
    return key ? key->column->ref : part;
}

const wr_expr *wr_group_keys_apply(wr_planner *p, const wr_group_keys *keys, const wr_expr *expr) {
    return wr_planner_rewrite(p, expr, read_key, keys);
}

static bool reads_bounds(const wr_planner *p, const wr_from *from, const wr_expr *expr) {
    return expr && wr_columns_find_in(p, &from->window->bounds, expr);
}

bool wr_from_filter(wr_planner *p, wr_from *from, wr_exprs where) {
    if (from->window && !from->formed) {
        wr_exprs before = {0}, after = {0};
        for (size_t i = 0; i < where.count; i++) {
            const wr_expr *conjunct = where.items[i];
            bool waits = wr_window_precedes_where(from->window) || reads_bounds(p, from, conjunct);
            if (!WR_ADD(p, waits ? &after : &before, conjunct)) return false;
        }
        from->rows.node = wr_rel_filter(p, from->rows.node, before);
        if (!from->rows.node || !wr_from_form_window(p, from)) return false;
        where = after;
    }
    return (from->rows.node = wr_rel_filter_held(p, from->rows.node, where));
}

// Whether no group could hold rows of two windows.
static bool keeps_windows_apart(const wr_from *from, const wr_group_keys *keys) {
    const wr_window *window = from->window;
    if (window->bracket) return true;
    for (size_t i = 0; i < from->partition.count; i++) {
        if (!wr_group_keys_find(keys, from->partition.items[i].expr)) return false;
    }
    // Cumulating windows share their start.
    size_t first = window->shape.kind == WR_WINDOW_CUMULATE ? WR_WINDOW_END : WR_WINDOW_START;
    for (size_t i = first; i < window->bounds.count; i++) {
        if (wr_group_keys_find(keys, window->bounds.items[i]->ref)) return true;
    }
    return false;
}

// The partition's keys, then the others that can differ within a window.
static bool keys_within_window(wr_planner *p, const wr_from *from, wr_group_keys *keys) {
    wr_group_keys within = {0};
    for (size_t i = 0; i < from->partition.count; i++) {
        if (!append_key(p, &within, from->partition.items[i])) return false;
    }
    for (size_t i = 0; i < keys->count; i++) {
        const wr_group_key key = keys->items[i];
        bool varies =
            wr_columns_lack(p, &from->window->bounds, key.expr) || wr_expr_is_volatile(key.expr);
        if (varies && !wr_group_keys_find(&from->partition, key.expr) &&
            !append_key(p, &within, key))
            return false;
    }
    *keys = within;
    return true;
}

static bool call_reads_bounds(const wr_planner *p, const wr_from *from, const wr_rel_call *call) {
    for (uint32_t i = 0; i < call->aggregate->input_count; i++) {
        if (reads_bounds(p, from, call->aggregate->inputs[i])) return true;
    }
    return reads_bounds(p, from, call->filter);
}

static bool aggregates_suffice(const wr_planner *p, const wr_from *from, const wr_exprs *where,
                               const wr_aggregation *aggregation) {
    const wr_group_keys *keys = &aggregation->keys;
    if (wr_window_precedes_where(from->window) && keys->count != from->partition.count)
        return false;
    for (size_t i = 0; i < where->count; i++) {
        if (reads_bounds(p, from, where->items[i])) return false;
    }
    for (size_t i = 0; i < keys->count; i++) {
        if (reads_bounds(p, from, keys->items[i].expr)) return false;
    }
    for (size_t i = 0; i < aggregation->calls.count; i++) {
        if (call_reads_bounds(p, from, &aggregation->calls.items[i])) return false;
    }
    return true;
}

// Every row must reach the window, so WHERE becomes part of each call's FILTER. A further call
// counts the rows that pass it, and `having` drops the windows in which none did.
static bool filter_in_calls(wr_planner *p, const wr_exprs *where, wr_aggregation *aggregation,
                            wr_exprs *having) {
    const wr_expr *passes = wr_planner_all_of(p, where);
    if (!passes) return false;
    for (size_t i = 0; i < aggregation->calls.count; i++) {
        const wr_expr **filter = &aggregation->calls.items[i].filter;
        *filter =
            *filter ? WR_CALL(p, "case", passes, *filter, wr_planner_boolean(p, false)) : passes;
        if (!*filter) return false;
    }
    aggregation->calls_by_hash = (wr_index){0}; // their filters have changed
    const wr_rel_call count = {.request = {.name = WR_STR("count")}, .filter = passes};
    const wr_column *passed = wr_aggregation_add(p, aggregation, count);
    const wr_expr *any = passed ? WR_CALL(p, ">", passed->ref, wr_planner_bigint(p, 0)) : NULL;
    return any && WR_ADD(p, having, any);
}

static bool aggregate_windows(wr_planner *p, wr_from *from, wr_exprs where,
                              wr_aggregation *aggregation) {
    wr_rel *node = from->rows.node;
    wr_exprs having = {0};
    if (!wr_window_precedes_where(from->window)) {
        node = wr_rel_filter(p, node, where);
    } else if (where.count && !filter_in_calls(p, &where, aggregation, &having)) {
        return false;
    }
    if (from->window->kind == WR_BY_ROWS)
        node = wr_rel_in_arrival_order(p, node, from->rows.time, UINT64_MAX);

    wr_columns keys = {0};
    if (!node || !wr_group_keys_columns(p, &aggregation->keys, &keys)) return false;
    node = wr_rel_group(p, node, keys, aggregation->calls, from->window, NULL);
    from->formed = true;
    return (from->rows.node = wr_rel_filter(p, node, having));
}

// A bracket's sessions are those of each group.
static bool partition_sessions(wr_planner *p, wr_from *from, const wr_group_keys *keys) {
    if (from->formed || from->window->kind != WR_BY_SESSION || !from->window->bracket) return true;
    for (size_t i = from->partition.count; i < keys->count; i++) {
        if (!reads_bounds(p, from, keys->items[i].expr) &&
            !append_key(p, &from->partition, keys->items[i]))
            return false;
    }
    return true;
}

// Windows that are collected for each group apart can be closed by what is promised of its keys.
static bool partition_by_promises(wr_planner *p, wr_from *from, const wr_group_keys *keys) {
    const wr_window *window = from->window;
    wr_promises offered;
    if (from->formed || !window->bracket || window->kind != WR_BY_TIME || window->timeout_us ||
        !wr_window_closes_by_key(window))
        return true;
    if (!wr_rel_promises(p, from->rows.node, &offered)) return false;
    wr_group_keys wider = {0};
    for (size_t i = 0; i < keys->count; i++) {
        const wr_group_key key = keys->items[i];
        bool is_wanted = i < from->partition.count;
        for (size_t at = 0; key.column->home && at < offered.count; at++)
            is_wanted |= wr_promise_part(p, &offered.items[at], key.column) != 0;
        if (is_wanted && !append_key(p, &wider, key)) return false;
    }
    from->partition = wider;
    return true;
}

static bool aggregate_rows(wr_planner *p, wr_from *from, wr_exprs where,
                           const wr_aggregation *aggregation, bool by_window) {
    wr_columns keys = {0};
    if (by_window && !partition_sessions(p, from, &aggregation->keys)) return false;
    const wr_group_keys partition = from->partition;
    if ((by_window && !partition_by_promises(p, from, &aggregation->keys)) ||
        !wr_from_filter(p, from, where) || !wr_group_keys_columns(p, &aggregation->keys, &keys))
        return false;
    const wr_column *closing = from->rows.time;
    if (by_window) {
        if (!wr_set_add_all(p, &keys, &from->window->bounds) ||
            (from->number && !WR_ADD(p, &keys, from->number)))
            return false;
        closing = from->number ? from->number : from->window->bounds.items[WR_WINDOW_END];
    }
    if (from->partition.count != partition.count) from->number = NULL; // a window has several
    from->partition = partition;
    return (from->rows.node =
                wr_rel_group(p, from->rows.node, keys, aggregation->calls, NULL, closing));
}

// What a later window over the groups goes by.
static wr_column *time_of_groups(const wr_planner *p, const wr_rel *group) {
    for (size_t i = 0; i < group->other_times.count; i++) {
        if (group->other_times.items[i]->bound == WR_WINDOW_TIME)
            return group->other_times.items[i];
    }
    return group->time ? group->time : wr_group_keyed_time(p, group);
}

static bool set_available(wr_planner *p, const wr_aggregation *aggregation,
                          const wr_window *window) {
    wr_columns set;
    if (!wr_group_keys_columns(p, &aggregation->keys, &set)) return false;
    for (size_t i = 0; i < aggregation->calls.count; i++) {
        if (!wr_set_add(p, &set, aggregation->calls.items[i].result)) return false;
    }
    return !window || wr_set_add_all(p, &set, &window->bounds);
}

bool wr_from_group(wr_planner *p, wr_from *from, wr_exprs where, wr_aggregation *aggregation) {
    const wr_window *window = from->window;
    const bool by_window = window && keeps_windows_apart(from, &aggregation->keys);
    if (by_window && !keys_within_window(p, from, &aggregation->keys)) return false;
    if (by_window && !from->formed && aggregates_suffice(p, from, &where, aggregation)
            ? !aggregate_windows(p, from, where, aggregation)
            : !aggregate_rows(p, from, where, aggregation, by_window))
        return false;

    from->rows.time_dropped = false;
    if (!by_window) {
        from->rows.time = time_of_groups(p, from->rows.node);
        from->window = NULL;
    } else {
        from->rows.time = window->time ? window->bounds.items[WR_WINDOW_TIME] : NULL;
    }
    return set_available(p, aggregation, from->window);
}
