#include "plan/key_promises.h"

bool wr_add_promised_columns(wr_planner *p, const wr_promises *promises, wr_columns *columns) {
    for (size_t i = 0; i < promises->count; i++) {
        const wr_promise *promise = &promises->items[i];
        for (size_t at = 0; at < promise->columns.count; at++) {
            wr_column *column = promise->columns.items[at].column;
            if (!promise->columns.items[at].part) continue;
            if (!wr_planner_spend(p, columns->count) ||
                (!wr_columns_hold(columns, column) && !WR_ADD(p, columns, column)))
                return false;
        }
    }
    return true;
}

static bool has_timeless(const wr_promises *promises) {
    for (size_t i = 0; i < promises->count; i++) {
        if (!promises->items[i].time) return true;
    }
    return false;
}

wr_rel *wr_rel_use_timeless_promises(wr_planner *p, wr_rel *input, const wr_columns *columns,
                                     wr_promises *used) {
    wr_promises offered, taken = {0};
    wr_columns all = {0}, times = {0};
    if (!input || !wr_rel_promises(p, input, &offered) ||
        !wr_add_promised_columns(p, &offered, &all))
        return NULL;
    if (!columns) columns = &all;
    wr_rel *judged = wr_rel_use_promises(p, input, columns, &taken);
    if (!judged || !has_timeless(&taken)) return judged ? input : NULL;
    *used = taken;
    for (size_t i = 0; i < columns->count; i++) {
        wr_column *column = columns->items[i];
        if (wr_promises_keyed_time(p, used, column) && wr_rel_is_stamped(p, input, column) &&
            !WR_ADD(p, &times, column))
            return NULL;
    }
    return wr_rel_judge(p, judged, &times);
}

// ---- Partitions

// A failure stays in the planner, whose next step then fails too.
bool wr_has_key_clock(wr_planner *p, wr_rel *rows, const wr_exprs *keys, const wr_expr *time) {
    const wr_column *column = wr_column_behind(p, time);
    wr_promises promises;
    if (!column || !wr_rel_promises(p, rows, &promises)) return false;
    const wr_promise *keyed = wr_promises_keyed_time(p, &promises, column);
    if (!keyed) return false;
    wr_parts parts = keyed->time;
    for (size_t i = 0; i < keys->count; i++) {
        if (keys->items[i]->kind == WR_EXPR_COLUMN)
            parts |= wr_promise_part(p, keyed, wr_column_read_by(p, keys->items[i]));
    }
    return parts == keyed->all;
}

// Any other promise stays cut down to the keys: its ranges of the time would complete nothing.
wr_rel *wr_rel_use_partition_promises(wr_planner *p, wr_rel *input, const wr_columns *keys,
                                      wr_column *time, wr_promises *used) {
    input = wr_rel_use_promises(p, input, keys, used);
    if (!input || !time || !input->is_punctuated) return input;
    wr_columns timed = {0};
    wr_promises with_time = {0};
    if (!wr_columns_append(p, &timed, keys) || !WR_ADD(p, &timed, time) ||
        !wr_rel_use_promises(p, input, &timed, &with_time))
        return NULL;
    const wr_promise *keyed = wr_promises_keyed_time(p, &with_time, time);
    if (!keyed) return input;
    for (size_t i = 0; i < used->count; i++) {
        if (used->items[i].name != keyed->name) continue;
        used->items[i] = *keyed;
        return input;
    }
    return WR_ADD(p, used, *keyed) ? input : NULL;
}

const wr_promise *wr_rel_key_clock(const wr_planner *p, const wr_rel *node) {
    return node->time ? wr_promises_keyed_time(p, &node->promises, node->time) : NULL;
}

const wr_column *wr_key_closer(const wr_planner *p, const wr_promises *used,
                               const wr_columns *keys) {
    for (size_t i = 0; i < keys->count; i++) {
        if (wr_promises_keyed_time(p, used, keys->items[i])) return keys->items[i];
    }
    return NULL;
}

bool wr_report_closer(wr_planner *p, const wr_rel *node, const wr_column *closer,
                      wr_state_report *out) {
    const wr_promise *keyed =
        node->other_times.count ? NULL : wr_promises_keyed_time(p, &node->promises, closer);
    out->bound = keyed ? WR_BOUNDED_PER_KEY : WR_BOUNDED;
    if (keyed) out->would_bound = "A key that falls silent keeps its last partition open.";
    return (out->freed_by = keyed ? keyed->name : wr_state_watermark_on(p, closer));
}

bool wr_promises_complete(const wr_planner *p, const wr_promises *used, const wr_columns *keys) {
    return has_timeless(used) || wr_key_closer(p, used, keys);
}

bool wr_lower_key_clock(wr_planner *p, const wr_promise *keyed, const wr_columns *keys,
                        uint32_t time, wr_key_clock *out) {
    if (!keyed) return true;
    WR_ARRAY(uint32_t) positions = {0};
    wr_parts found = keyed->time;
    for (uint32_t i = 0; i < keys->count; i++) {
        const wr_parts part = wr_promise_part(p, keyed, keys->items[i]);
        if (part & ~found && !WR_ADD(p, &positions, i)) return false;
        found |= part;
    }
    out->keys = positions.items;
    out->key_count = (uint32_t)positions.count;
    out->time = time;
    return true;
}

// The copies of a row in windows that overlap are not in the order of their bounds.
static bool follows(const wr_planner *p, const wr_column *column, const wr_column *time) {
    while (column && column != time) {
        const wr_rel *home = column->home;
        const bool tumbles =
            home->kind == WR_REL_EXPAND && home->window->shape.kind == WR_WINDOW_FIXED &&
            home->window->shape.range <= home->window->shape.slide && !home->window->shape.loop;
        column = tumbles                        ? home->window->time
                 : home->kind == WR_REL_PROJECT ? wr_column_behind(p, column->definition)
                                                : NULL;
    }
    return column;
}

static bool is_listed(const wr_promise *promise, const wr_column *column) {
    for (size_t i = 0; i < promise->columns.count; i++) {
        if (promise->columns.items[i].column == column) return true;
    }
    return false;
}

// A column that is listed with no part follows from none.
bool wr_pass_listed_promise(wr_planner *p, const wr_rel *node, wr_promise promise,
                            const wr_column *time, wr_promises *out) {
    promise.columns.capacity = promise.columns.count; // the list is shared
    for (node = wr_rel_input(node); node->inputs.count; node = wr_rel_input(node)) {
        if (!wr_planner_spend(p, 1 + node->made.count * promise.columns.count)) return false;
        for (size_t i = 0; i < node->made.count; i++) {
            wr_column *column = node->made.items[i];
            if (wr_promise_part(p, &promise, column) && !is_listed(&promise, column) &&
                !(time && promise.time && follows(p, column, time)) &&
                !WR_ADD(p, &promise.columns, (wr_promised_column){column, 0}))
                return false;
        }
    }
    return WR_ADD(p, out, promise);
}

bool wr_lower_own_key_clock(wr_planner *p, const wr_rel *node, wr_key_clock *out) {
    const wr_promise *keyed = wr_rel_key_clock(p, node);
    if (!keyed) return true;
    WR_ARRAY(uint32_t) followers = {0};
    for (size_t i = 0; i < node->needed.count; i++) {
        const wr_column *column = node->needed.items[i];
        if (column != node->time && follows(p, column, node->time) &&
            !WR_ADD(p, &followers, column->position))
            return false;
    }
    out->followers = followers.items;
    out->follower_count = (uint32_t)followers.count;
    return wr_lower_key_clock(p, keyed, &node->operands, node->time->position, out);
}
