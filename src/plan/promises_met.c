#include "plan/promises_met.h"

#include "data/punctuation.h"
#include "plan/join.h"

// A part that no column holds, for a promise that may leave some values out for ever.
#define MISSING_PART ((wr_parts)1 << WR_TERMS_MAX)

wr_promise wr_promise_without_columns(const wr_promise *promise) {
    wr_promise copy = *promise;
    copy.columns.items = NULL;
    copy.columns.count = copy.columns.capacity = 0;
    return copy;
}

wr_parts wr_promise_own_part(const wr_promise *promise, const wr_column *column) {
    for (size_t i = 0; i < promise->columns.count; i++) {
        if (promise->columns.items[i].column == column) return promise->columns.items[i].part;
    }
    return 0;
}

// Whether each part of `inner` that is left has a column that `outer` has too.
static bool is_within(const wr_promise *inner, const wr_promise *outer) {
    wr_parts all = 0, shared = 0;
    for (size_t i = 0; i < inner->columns.count; i++) {
        const wr_promised_column *own = &inner->columns.items[i];
        all |= own->part;
        if (wr_promise_own_part(outer, own->column)) shared |= own->part;
    }
    return shared == all;
}

bool wr_promises_are_even(const wr_promise *a, const wr_promise *b) {
    return wr_promise_is_whole(a) && wr_promise_is_whole(b) && is_within(a, b) && is_within(b, a);
}

static void make_partial(wr_promise *promise) {
    promise->all |= MISSING_PART;
    promise->names_all = promise->is_unique = false;
}

// ---- Meeting

// Each part of the result is one of `wide`, whose columns must suit `narrow` too.
static bool meet_columns(wr_planner *p, const wr_promise *wide, const wr_promise *narrow,
                         wr_promise *out) {
    wr_parts shared = 0;
    for (size_t i = 0; i < wide->columns.count; i++) {
        if (wr_promise_own_part(narrow, wide->columns.items[i].column))
            shared |= wide->columns.items[i].part;
    }
    wr_parts time = 0;
    for (size_t i = 0; shared && i < wide->columns.count; i++) {
        const wr_promised_column *own = &wide->columns.items[i];
        const wr_parts theirs = wr_promise_own_part(narrow, own->column);
        if (!theirs && own->part & shared) continue;
        if (theirs && !(theirs & narrow->ranged)) out->ranged &= ~own->part;
        if (theirs & narrow->time) time |= own->part;
        if (!WR_ADD(p, &out->columns, *own)) return false;
    }
    if (time != wide->time || !time != !narrow->time) out->columns.count = 0;
    return true;
}

bool wr_promises_meet(wr_planner *p, const wr_promise *a, const wr_promise *b, wr_promise *out) {
    const bool swaps = !is_within(b, a) || (is_within(a, b) && b->names_all && !a->names_all);
    const wr_promise *wide = swaps ? b : a, *narrow = swaps ? a : b;
    const bool are_nested = is_within(narrow, wide);
    *out = wr_promise_without_columns(wide);
    if (!are_nested && (a->names_all || b->names_all)) return true;
    out->is_unique = false;
    out->is_stamped |= narrow->is_stamped;
    if (!are_nested || !wr_promise_is_whole(narrow)) make_partial(out);
    if (strcmp(a->name, b->name) != 0)
        out->name = wr_planner_text(p, "%.200s with %.200s", a->name, b->name);
    return out->name && meet_columns(p, wide, narrow, out) &&
           wr_planner_spend(p, WR_WORK_COPY + a->columns.count * b->columns.count);
}

bool wr_promise_await_end(wr_planner *p, wr_promise *promise, const wr_rel *input) {
    promise->is_unique = false;
    if (wr_rel_is_table(input)) return true;
    if (promise->time) promise->columns.count = 0;
    if (!wr_promise_is_whole(promise)) return true;
    make_partial(promise);
    return (promise->name = wr_planner_text(p, "%s, after another input's end,", promise->name));
}

bool wr_promise_of_watermark(wr_planner *p, wr_column *time, wr_promise *out) {
    *out = (wr_promise){.name = wr_state_watermark_on(p, time),
                        .all = 1,
                        .ranged = 1,
                        .names_all = true,
                        .time = 1};
    return out->name && WR_ADD(p, &out->columns, (wr_promised_column){time, 1});
}

bool wr_promises_add_new(wr_planner *p, wr_promises *list, const wr_promise *promise) {
    if (!promise->columns.count || (promise->names_all && !wr_promise_is_whole(promise)))
        return true;
    for (size_t i = 0; i < list->count; i++) {
        const wr_promise *old = &list->items[i];
        if (old->columns.count == promise->columns.count && old->all == promise->all &&
            old->names_all == promise->names_all && old->ranged == promise->ranged &&
            old->time == promise->time && old->is_unique == promise->is_unique &&
            is_within(old, promise) && is_within(promise, old))
            return true;
    }
    return wr_planner_spend(p, list->count) && WR_ADD(p, list, *promise);
}

// ---- Order

static bool is_at_end_unpunctuated(wr_planner *p, const wr_rel *node) {
    p->work++;
    if (node->at_end || !node->is_punctuated || !node->inputs.count) return node->at_end;
    bool is_released =
        node->inputs.count == 1 && node->promises.count && !node->time &&
        node->flow == WR_FLOW_GROUPED && !node->at_once &&
        !(node->window &&
          (!node->window->time || wr_rel_timing(p, wr_rel_input(node), node->window->time)));
    for (size_t i = 0; is_released && i < node->promises.count; i++)
        is_released = !node->promises.items[i].time;
    for (size_t i = 0; !is_released && i < node->inputs.count; i++) {
        if (!is_at_end_unpunctuated(p, node->inputs.items[i])) return false;
    }
    return true;
}

wr_flow wr_flow_of_several(wr_planner *p, const wr_rel *node) {
    return is_at_end_unpunctuated(p, node) ? WR_FLOW_GROUPED : WR_FLOW_PARTITIONED;
}
