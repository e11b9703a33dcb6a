// Which promises of its inputs a join of two streams uses, and what it promises in turn.
#include "plan/promises_met.h"

#include "plan/join.h"

// ---- Using them

bool wr_join_has_keyed_time(wr_planner *p, wr_rel *input, const wr_column *time) {
    wr_promises offered;
    return wr_rel_promises(p, input, &offered) && wr_promises_keyed_time(p, &offered, time);
}

// Rows are judged by one column of a watermark's time, so its patterns are true of that one alone.
static wr_column *keep_one_time(wr_promise *promise, const wr_column *preferred) {
    wr_column *chosen = NULL;
    for (size_t i = 0; i < promise->columns.count; i++) {
        const wr_promised_column *own = &promise->columns.items[i];
        if (own->part & promise->time && (!chosen || own->column == preferred))
            chosen = own->column;
    }
    size_t kept = 0;
    for (size_t i = 0; i < promise->columns.count; i++) {
        const wr_promised_column own = promise->columns.items[i];
        if (!(own.part & promise->time) || own.column == chosen)
            promise->columns.items[kept++] = own;
    }
    promise->columns.count = kept;
    return chosen;
}

static bool use_keyed_time(wr_planner *p, wr_rel *node, uint32_t side) {
    wr_join *join = wr_join_of(node);
    wr_rel **input = &node->inputs.items[side];
    wr_column *time = join->timings[side].time;
    wr_columns columns = {0};
    wr_promises found = {0};
    if (!wr_columns_append(p, &columns, &join->keys[side]) ||
        (!wr_columns_hold(&columns, time) && !WR_ADD(p, &columns, time)) ||
        !(*input = wr_rel_use_promises(p, *input, &columns, &found)))
        return false;
    for (size_t i = 0; i < found.count; i++) {
        wr_promise *promise = &found.items[i];
        if (wr_promise_is_whole(promise) && keep_one_time(promise, time) == time)
            return WR_ADD(p, &join->promised[side], *promise);
    }
    return wr_rel_check_keyed_time(p, *input, time, "a join by time", join->at);
}

static bool use_promises(wr_planner *p, wr_rel *node, uint32_t side) {
    wr_join *join = wr_join_of(node);
    const wr_join_timing *timing = &join->timings[side];
    wr_rel **input = &node->inputs.items[side];
    wr_promises found = {0};
    if (wr_rel_is_table(*input)) return true;
    if ((timing->is_keyed && !use_keyed_time(p, node, side)) ||
        !(*input = wr_rel_use_promises(p, *input, &join->keys[side], &found)))
        return false;
    for (size_t i = 0; i < found.count; i++) {
        wr_promise *promise = &found.items[i];
        if (promise->time) {
            wr_column *time = keep_one_time(promise, NULL);
            if (timing->is_keyed || !wr_promise_is_whole(promise)) continue;
            if (!wr_join_judge_input(p, node, side, time)) return false;
        }
        if (!WR_ADD(p, &join->promised[side], *promise)) return false;
    }
    for (size_t i = 0; i < join->promised[side].count; i++) {
        if (!WR_ADD(p, &node->promises, join->promised[side].items[i])) return false;
    }
    return true;
}

bool wr_join_take_promises(wr_planner *p, wr_rel *node) {
    return !node->is_punctuated || (use_promises(p, node, 0) && use_promises(p, node, 1));
}

// ---- Comparing them

// The same promise of the left input's columns, where it names keys. The right's time stands for
// the left's.
static bool restate(wr_planner *p, const wr_join *join, uint32_t side, const wr_promise *promise,
                    wr_promise *out) {
    *out = wr_promise_without_columns(promise);
    for (size_t i = 0; i < join->keys[0].count; i++) {
        const wr_parts part = wr_promise_own_part(promise, join->keys[side].items[i]);
        if (part && !WR_ADD(p, &out->columns, (wr_promised_column){join->keys[0].items[i], part}))
            return false;
    }
    const wr_column *time = join->timings[side].time;
    return !promise->time || !wr_promise_own_part(promise, time) ||
           wr_columns_hold(&join->keys[side], time) ||
           WR_ADD(p, &out->columns, (wr_promised_column){join->timings[0].time, promise->time});
}

static bool list_restated(wr_planner *p, const wr_join *join, wr_promises lists[2]) {
    for (uint32_t side = 0; side < 2; side++) {
        const wr_join_timing *timing = &join->timings[side];
        const wr_promises *own = &join->promised[side];
        wr_promise watermark, restated;
        lists[side] = (wr_promises){0};
        for (size_t i = 0; i < own->count; i++) {
            if (!restate(p, join, side, &own->items[i], &restated) ||
                !WR_ADD(p, &lists[side], restated))
                return false;
        }
        if (timing->watermarked && join->timings[!side].is_keyed &&
            (!wr_promise_of_watermark(p, timing->time, &watermark) ||
             !restate(p, join, side, &watermark, &restated) || !WR_ADD(p, &lists[side], restated)))
            return false;
    }
    return true;
}

// A failure stays in the planner, whose next step then fails too.
bool wr_join_promises_are_even(wr_planner *p, const wr_rel *node) {
    wr_promises lists[2];
    if (!list_restated(p, wr_join_of(node), lists)) return false;
    for (uint32_t side = 0; side < 2; side++) {
        for (size_t i = 0; !wr_rel_is_table(node->inputs.items[!side]) && i < lists[side].count;
             i++) {
            bool has_peer = false;
            for (size_t j = 0; j < lists[!side].count; j++)
                has_peer |= wr_promises_are_even(&lists[side].items[i], &lists[!side].items[j]);
            if (!has_peer || lists[side].items[i].time) return false;
        }
    }
    return true;
}

// ---- Passing them on

// Adds the join's columns that hold this one of an input.
static bool add_holders(wr_planner *p, const wr_rel *node, uint32_t side, wr_promised_column held,
                        wr_promise *out) {
    const wr_join_form form = wr_join_of(node)->form;
    if (side == 0 && form != WR_JOIN_FULL && !WR_ADD(p, &out->columns, held)) return false;
    for (size_t i = 0; wr_join_yields_pairs(form) && i < node->made.count; i++) {
        wr_column *made = node->made.items[i];
        if (made->twin_of == held.column && made->side == side &&
            !WR_ADD(p, &out->columns, (wr_promised_column){made, held.part}))
            return false;
    }
    return wr_planner_spend(p, node->made.count);
}

static bool add_key_holders(wr_planner *p, const wr_rel *node, const wr_promise *common,
                            wr_promise *out) {
    const wr_columns *keys = wr_join_of(node)->keys;
    for (size_t key = 0; key < keys[0].count; key++) {
        const wr_parts part = wr_promise_own_part(common, keys[0].items[key]);
        for (uint32_t side = 0; part && side < 2; side++) {
            if (!add_holders(p, node, side, (wr_promised_column){keys[side].items[key], part}, out))
                return false;
        }
        for (size_t i = 0; part && i < node->made.count; i++) {
            wr_column *made = node->made.items[i];
            if (made->branches && made->branches[0] == keys[0].items[key] &&
                made->branches[1] == keys[1].items[key] &&
                !WR_ADD(p, &out->columns, (wr_promised_column){made, part}))
                return false;
        }
    }
    return true;
}

// A time that is no key has a watermark of its own on each side, if that tells when rows are spent.
static bool pass_on(wr_planner *p, const wr_rel *node, wr_promise common, wr_promises *out) {
    const wr_join *join = wr_join_of(node);
    const wr_column *left_time = join->timings[0].time;
    const bool has_own_times = common.time & wr_promise_own_part(&common, left_time) &&
                               !wr_columns_hold(&join->keys[0], left_time);
    common.is_stamped = false;
    for (uint32_t side = 0; side <= has_own_times; side++) {
        const wr_join_timing *timing = &join->timings[side];
        wr_promise passed = wr_promise_without_columns(&common);
        if (has_own_times && (timing->latest.column != timing->time ||
                              wr_columns_hold(&join->keys[1], join->timings[1].time)))
            continue;
        if (!add_key_holders(p, node, &common, &passed) ||
            (has_own_times &&
             !add_holders(p, node, side, (wr_promised_column){timing->time, common.time},
                          &passed)) ||
            !wr_promises_add_new(p, out, &passed))
            return false;
    }
    return true;
}

static bool keeps_unique(wr_join_form form, const wr_promise *left, const wr_promise *right) {
    return left->is_unique && wr_promises_are_even(left, right) &&
           (!wr_join_yields_pairs(form) || (form == WR_JOIN_INNER && right->is_unique));
}

bool wr_join_promises(wr_planner *p, wr_rel *node, wr_promises *out) {
    const wr_join *join = wr_join_of(node);
    wr_promises lists[2];
    if (!list_restated(p, join, lists)) return false;
    for (size_t i = 0; i < lists[0].count * lists[1].count; i++) {
        const wr_promise *left = &lists[0].items[i / lists[1].count];
        const wr_promise *right = &lists[1].items[i % lists[1].count];
        wr_promise common;
        if (!wr_promises_meet(p, left, right, &common)) return false;
        common.is_unique = keeps_unique(join->form, left, right);
        if (!pass_on(p, node, common, out)) return false;
    }
    for (uint32_t side = 0; side < 2; side++) {
        const wr_rel *other = node->inputs.items[!side];
        const bool ends = wr_rel_will_end(other) || wr_rel_is_table(other);
        for (size_t i = 0; ends && !lists[!side].count && i < lists[side].count; i++) {
            wr_promise own = lists[side].items[i];
            if (!wr_promise_await_end(p, &own, other) || !pass_on(p, node, own, out)) return false;
        }
    }
    return true;
}

// ---- Lowering

bool wr_join_lower_promises(wr_lowering *l, const wr_rel *node, const wr_step_request *step,
                            wr_join_spec *spec) {
    const wr_join *join = wr_join_of(node);
    for (uint32_t side = 0; side < 2; side++) {
        const wr_promises *own = &join->promised[side];
        const wr_columns *columns = &l->out->steps.items[step->inputs[side]].columns;
        if (!own->count) continue;
        bool *promised = WR_MAKE(l->p, bool, columns->count);
        if (!promised) return false;
        for (size_t i = 0; i < own->count * columns->count; i++)
            promised[i / own->count] |= wr_promise_own_part(&own->items[i % own->count],
                                                            columns->items[i / own->count]) != 0;
        spec->inputs[side].promised = promised;
        spec->inputs[side].is_keyed = join->timings[side].is_keyed;
    }
    spec->forgets_promises = wr_join_forgets_promises(l->p, node);
    return true;
}

bool wr_join_forgets_promises(wr_planner *p, const wr_rel *node) {
    const wr_join *join = wr_join_of(node);
    return (wr_join_frees(join, 0) && wr_join_frees(join, 1)) ||
           (node->ttl.ticks && !wr_join_promises_are_even(p, node));
}
