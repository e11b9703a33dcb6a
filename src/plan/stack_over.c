// The windows of one query become a stack of OVER nodes. All see the same rows in the same arrival
// order: one judge refuses those that are late for any of them, and ties are settled from below.
#include "plan/join.h"
#include "plan/key_promises.h"
#include "plan/over.h"

typedef struct {
    wr_planner *p;
    wr_rel *input;   // of the whole stack
    wr_column *time; // the stream's, or NULL
    wr_definitions defined;
    wr_columns judged;
    WR_ARRAY(wr_columns) keys; // of each partition, if the input has promises
} over_stack;

static bool has_watermark(wr_planner *p, const wr_rel *node, const wr_expr *expr) {
    const wr_column *column = wr_column_behind(p, expr);
    return column && wr_rel_timing(p, node, column);
}

static bool is_closed(wr_planner *p, const wr_rel *below, const wr_over_window *window) {
    bool closes = false;
    for (size_t i = 0; i < window->partition.count; i++)
        closes |= has_watermark(p, below, window->partition.items[i]);
    return closes;
}

// Rows that do not flow in arrival order are put in it by the stream's time.
static bool is_ordered_by_key_clock(const over_stack *s, wr_rel *below,
                                    const wr_over_window *window) {
    if (window->order.count)
        return !window->order.items[0].descending &&
               wr_has_key_clock(s->p, below, &window->partition, window->order.items[0].expr);
    return s->input->flow != WR_FLOW_IN_ORDER && s->time &&
           wr_over_calls_sight(&window->calls, false) != WR_SEES_ALL &&
           wr_has_key_clock(s->p, below, &window->partition, s->time->ref);
}

// For a window whose input is `below`.
static wr_over_release release_of(const over_stack *s, wr_rel *below,
                                  const wr_over_window *window) {
    const bool closes = is_closed(s->p, below, window);
    const wr_over_release otherwise = closes ? WR_OVER_AT_CLOSE : WR_OVER_AT_END;
    if (below->change != WR_GROWS) return otherwise;
    if (!closes && is_ordered_by_key_clock(s, below, window) &&
        wr_over_calls_sight(&window->calls, true) != WR_SEES_ALL)
        return WR_OVER_BY_TIME;
    if (window->order.count) {
        const wr_order_term first = window->order.items[0];
        return !first.descending && has_watermark(s->p, below, first.expr) ? WR_OVER_BY_TIME
                                                                           : otherwise;
    }
    if (wr_over_calls_sight(&window->calls, false) == WR_SEES_ALL) return otherwise;
    if (s->input->flow != WR_FLOW_IN_ORDER && s->time && wr_rel_timing(s->p, s->input, s->time))
        return wr_rel_timing(s->p, below, s->time) ? WR_OVER_BY_TIME : otherwise;
    return below->flow == WR_FLOW_GROUPED ? otherwise : WR_OVER_AS_THEY_COME;
}

// ---- Judging

static bool judge_column(over_stack *s, wr_column *column) {
    return column && wr_planner_spend(s->p, s->judged.count) &&
           (wr_columns_hold(&s->judged, column) || WR_ADD(s->p, &s->judged, column));
}

// Makes the expression read a column, so that it keeps its watermark for every window that has it.
static bool judge_expr(over_stack *s, const wr_expr **expr) {
    wr_column *column = wr_column_for(s->p, *expr, (wr_str){0}, &s->defined);
    if (!judge_column(s, column)) return false;
    *expr = column->ref;
    return true;
}

// The latest rows first are an order of time too, though no watermark can settle it.
static bool puts_latest_first(const over_stack *s, const wr_over_window *window) {
    if (!window->order.count || !window->order.items[0].descending) return false;
    const wr_column *column = wr_column_behind(s->p, window->order.items[0].expr);
    return column && wr_rel_is_stamped(s->p, s->input, column) &&
           !wr_join_padded_twin(s->p, column);
}

// To go by a time that an outer join pads would be to refuse its unmatched rows.
static bool hide_padded_time(const over_stack *s, const wr_expr **expr) {
    const wr_column *time = wr_column_behind(s->p, *expr);
    if (!has_watermark(s->p, s->input, *expr) || !wr_join_pads_time(s->p, s->input, time))
        return true;
    return (*expr = WR_CALL(s->p, "coalesce", *expr));
}

static bool add_keys(over_stack *s, const wr_over_window *window, wr_columns *keys) {
    wr_definitions unused = {0};
    for (size_t i = 0; i < window->partition.count; i++) {
        wr_column *key = wr_column_for(s->p, window->partition.items[i], (wr_str){0}, &unused);
        if (!key || !WR_ADD(s->p, keys, key)) return false;
    }
    return true;
}

static bool check_keyed_time(over_stack *s, const wr_over_window *window, const wr_expr *expr) {
    const wr_column *time = wr_column_behind(s->p, expr);
    return !time || wr_has_key_clock(s->p, s->input, &window->partition, expr) ||
           wr_rel_check_keyed_time(s->p, s->input, time, "a function with OVER", window->at);
}

// A window that something else closes can do without the watermarks of keys.
static bool judge_by_promises(over_stack *s, const wr_over_window *window) {
    wr_planner *p = s->p;
    wr_columns keys = {0};
    wr_promises used = {0};
    if (!add_keys(s, window, &keys) || !wr_rel_use_promises(p, s->input, &keys, &used))
        return false;
    const bool needs_time = !used.count && !is_closed(p, s->input, window);
    for (size_t i = 0; i < keys.count; i++) {
        const wr_expr **key = &window->partition.items[i];
        if (needs_time && !check_keyed_time(s, window, *key)) return false;
        if (wr_promises_keyed_time(p, &used, keys.items[i]) && !judge_expr(s, key)) return false;
    }
    if (!WR_ADD(p, &s->keys, keys)) return false;
    if (is_ordered_by_key_clock(s, s->input, window))
        return window->order.count ? judge_expr(s, &window->order.items[0].expr)
                                   : judge_column(s, s->time);
    return !needs_time || !window->order.count || window->order.items[0].descending ||
           check_keyed_time(s, window, window->order.items[0].expr);
}

static bool judge_window(over_stack *s, const wr_over_window *window) {
    if (window->order.count && !hide_padded_time(s, &window->order.items[0].expr)) return false;
    for (size_t i = 0; i < window->partition.count; i++) {
        if (!hide_padded_time(s, &window->partition.items[i])) return false;
    }
    if ((release_of(s, s->input, window) == WR_OVER_BY_TIME || puts_latest_first(s, window)) &&
        !(window->order.count ? judge_expr(s, &window->order.items[0].expr)
                              : judge_column(s, s->time)))
        return false;
    for (size_t i = 0; i < window->partition.count; i++) {
        const wr_expr **key = &window->partition.items[i];
        if (has_watermark(s->p, s->input, *key) && !judge_expr(s, key)) return false;
    }
    return !s->input->is_punctuated || judge_by_promises(s, window);
}

// ---- Ties

static bool only_numbers(const wr_over_calls *calls) {
    for (size_t i = 0; i < calls->count; i++) {
        if (calls->items[i].function != WR_OVER_ROW_NUMBER) return false;
    }
    return true;
}

// Rows that are read together share their arrival_time(), yet the last of them is the latest.
static bool put_last_arrival_first(wr_planner *p, wr_over_window *window, wr_terms ties) {
    if (!window->order.count || !only_numbers(&window->calls)) return true;
    const wr_order_term last = window->order.items[window->order.count - 1];
    const wr_column *column = wr_column_read_by(p, last.expr);
    if (!last.descending || !column || column->source.kind != WR_COLUMN_ARRIVAL_TIME) return true;
    for (size_t i = 0; i < ties.count; i++) {
        wr_order_term tie = ties.items[i];
        tie.descending = !tie.descending;
        if (!WR_ADD(p, &window->order, tie)) return false;
    }
    return true;
}

// ---- Stacking

static bool only_ranks(const wr_over_calls *calls) {
    for (size_t i = 0; i < calls->count; i++) {
        if (!wr_over_is_ranking(calls->items[i].function)) return false;
    }
    return true;
}

// From the bottom, by what each leaves for the next.
typedef enum {
    KEEPS_FLOW,
    KEEPS_WATERMARKS,
    HOLDS_WATERMARKS, // until its partitions close
    KEEPS_ITS_TIME,
    KEEPS_NO_TIME,
    WAITS_FOR_END,
    TIER_COUNT,
} tier;

static tier tier_of(const over_stack *s, const wr_over_window *window) {
    const wr_over_release release = release_of(s, s->input, window);
    if (release == WR_OVER_AT_END) return WAITS_FOR_END;
    if (release == WR_OVER_AT_CLOSE) return HOLDS_WATERMARKS;
    const wr_over_sight sight = wr_over_calls_sight(&window->calls, window->order.count);
    if (sight == WR_SEES_BACK)
        return release == WR_OVER_AS_THEY_COME ? KEEPS_FLOW : KEEPS_WATERMARKS;
    return sight == WR_SEES_AHEAD_IN_RANGE ? KEEPS_ITS_TIME : KEEPS_NO_TIME;
}

static wr_rel *add_window(const over_stack *s, wr_rel *below, const wr_over_window *window,
                          wr_terms ties) {
    const wr_over_release release = release_of(s, below, window);
    wr_column *time = NULL;
    if (release == WR_OVER_BY_TIME)
        time = window->order.count ? wr_column_read_by(s->p, window->order.items[0].expr) : s->time;
    return wr_rel_over_window(s->p, below, window, release, time, ties);
}

wr_rel *wr_rel_over(wr_planner *p, wr_rel *input, wr_over_window *windows, size_t count,
                    wr_column *time) {
    if (!count) return input;
    over_stack s = {.p = p, .input = input, .time = time};
    wr_terms ties = {0};
    if (!wr_rel_arrival(p, input, time, &ties)) return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!put_last_arrival_first(p, &windows[i], ties) || !judge_window(&s, &windows[i]))
            return NULL;
    }
    for (size_t i = 0; i < s.keys.count; i++)
        input = wr_rel_use_promises(p, input, &s.keys.items[i], &(wr_promises){0});
    wr_rel *node = wr_rel_judge(p, wr_rel_project(p, input, &s.judged), &s.judged);
    if (!node) return NULL;
    s.input = node; // which has the new columns
    for (unsigned turn = 0; turn < 2 * TIER_COUNT; turn++) {
        for (size_t i = 0; node && i < count; i++) {
            if (2 * tier_of(&s, &windows[i]) + only_ranks(&windows[i].calls) == turn)
                node = add_window(&s, node, &windows[i], ties);
        }
    }
    return wr_planner_spend(p, 1) ? node : NULL; // a failure may have moved a window's turn
}
