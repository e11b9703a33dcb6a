#include "plan/asof_promises.h"

static const wr_promises *used_of(const wr_rel *node, uint32_t side) {
    return &wr_join_of(node)->lookup->promises[side];
}

const wr_promise *wr_asof_key_clock(const wr_planner *p, const wr_rel *node, uint32_t side) {
    return wr_promises_keyed_time(p, used_of(node, side), wr_join_of(node)->lookup->times[side]);
}

static bool use_promises_of(wr_planner *p, wr_rel *node, uint32_t side) {
    wr_join *join = wr_join_of(node);
    const wr_columns *keys = &join->keys[side];
    wr_column *time = join->lookup->times[side];
    wr_promises *used = &join->lookup->promises[side];
    wr_rel **input = &node->inputs.items[side];
    if (!(*input = wr_rel_use_partition_promises(p, *input, keys, time, used)) ||
        (!wr_asof_key_clock(p, node, side) &&
         !wr_rel_check_keyed_time(p, *input, time, "an ASOF join", join->at)))
        return false;
    wr_columns closers = {0};
    for (size_t i = 0; i < keys->count; i++) {
        if (wr_promises_keyed_time(p, used, keys->items[i]) && !WR_ADD(p, &closers, keys->items[i]))
            return false;
    }
    for (size_t i = 0; i < used->count; i++) {
        if (!WR_ADD(p, &node->promises, used->items[i])) return false;
    }
    return (*input = wr_rel_judge(p, *input, &closers));
}

bool wr_asof_use_promises(wr_planner *p, wr_rel *node) {
    return use_promises_of(p, node, 0) && use_promises_of(p, node, 1);
}

// ---- What holds of its output

// Whether punctuations will complete every key of that input in the end.
static bool completes_all(const wr_planner *p, const wr_rel *node, uint32_t side) {
    const wr_promises *used = used_of(node, side);
    for (size_t i = 0; i < used->count; i++) {
        if (!used->items[i].time && wr_promise_is_whole(&used->items[i])) return true;
    }
    return wr_key_closer(p, used, &wr_join_of(node)->keys[side]);
}

// Whether two promises, one of each input, name the same pairs of keys.
static bool name_same_keys(const wr_planner *p, const wr_rel *node, const wr_promise *left,
                           const wr_promise *right) {
    const wr_columns *keys = wr_join_of(node)->keys;
    for (size_t i = 0; i < keys[0].count; i++) {
        if (!wr_promise_part(p, left, keys[0].items[i]) !=
            !wr_promise_part(p, right, keys[1].items[i]))
            return false;
    }
    return true;
}

// A row that looks ahead may wait for any length of time.
static bool passes_clock(const wr_planner *p, const wr_rel *node) {
    const wr_promise *left = wr_asof_key_clock(p, node, 0), *right = wr_asof_key_clock(p, node, 1);
    return left && right && wr_asof_looks_back(wr_join_of(node)->lookup->asof) &&
           name_same_keys(p, node, left, right);
}

// The operator promises each key as it goes, and what both inputs have promised.
static bool passes_timeless(const wr_planner *p, const wr_rel *node, const wr_promise *promise) {
    const wr_promises *right = used_of(node, 1);
    for (size_t i = 0; i < right->count; i++) {
        if (!right->items[i].time && name_same_keys(p, node, promise, &right->items[i]))
            return true;
    }
    const wr_columns *keys = &wr_join_of(node)->keys[0];
    for (size_t i = 0; i < keys->count; i++) {
        if (!wr_promise_part(p, promise, keys->items[i])) return false;
    }
    return true;
}

// Without progress on the right, the rows of a key that is done still wait for the end.
bool wr_asof_promises(wr_planner *p, wr_rel *node, wr_promises *out) {
    const wr_lookup *lookup = wr_join_of(node)->lookup;
    const bool rows_leave =
        completes_all(p, node, 1) || (wr_asof_looks_back(lookup->asof) &&
                                      (wr_asof_key_clock(p, node, 1) ||
                                       wr_rel_timing(p, node->inputs.items[1], lookup->times[1])));
    const wr_promises *left = used_of(node, 0);
    for (size_t i = 0; i < left->count; i++) {
        const wr_promise *promise = &left->items[i];
        const bool passes = promise == wr_asof_key_clock(p, node, 0)
                                ? passes_clock(p, node)
                                : rows_leave && passes_timeless(p, node, promise);
        if (passes && !wr_pass_listed_promise(p, node, *promise, NULL, out)) return false;
    }
    return true;
}

// ---- Explaining and lowering it

// A punctuation is kept until the other input has made it too, and a key's watermark for ever.
bool wr_asof_report_promises(wr_planner *p, const wr_rel *node, const bool freed_in_time[2],
                             wr_state_report *out) {
    wr_buffer text = wr_planner_buffer(p);
    if (strcmp(out->freed_by, WR_FREED_AT_END) != 0) wr_buffer_add_text(&text, out->freed_by);
    for (uint32_t side = 0; side < 2; side++) {
        const wr_promises *used = used_of(node, side);
        for (size_t i = 0; i < used->count; i++) {
            if (&used->items[i] == wr_asof_key_clock(p, node, side)) continue;
            wr_buffer_printf(&text, "%s%s on the %s", text.size ? ", or " : "", used->items[i].name,
                             side ? "right" : "left");
        }
    }
    if (!text.size) wr_buffer_add_text(&text, out->freed_by);
    if (!(out->freed_by = wr_planner_keep(p, &text))) return false;
    const bool left = completes_all(p, node, 0), right = completes_all(p, node, 1);
    if ((left || right) && (freed_in_time[0] || right) && (freed_in_time[1] || left)) {
        const bool has_clocks = wr_asof_key_clock(p, node, 0) || wr_asof_key_clock(p, node, 1);
        out->bound = left && right && !has_clocks ? WR_BOUNDED : WR_BOUNDED_PER_KEY;
        out->would_bound = left && right ? "Each key keeps its watermarks for ever. Drop PER."
                                         : "Declare PUNCTUATED ON or CLUSTERED ON the join's keys "
                                           "for the other input too.";
    }
    return true;
}

bool wr_asof_lower_promises(wr_planner *p, const wr_rel *node, wr_lookup_spec *spec) {
    spec->passes_clock = passes_clock(p, node);
    for (uint32_t side = 0; side < 2; side++) {
        const wr_columns *keys = &wr_join_of(node)->keys[side];
        spec->is_completed[side] = wr_promises_complete(p, used_of(node, side), keys);
        if (!wr_lower_key_clock(p, wr_asof_key_clock(p, node, side), keys, spec->times[side],
                                &spec->clocks[side]))
            return false;
    }
    return true;
}
