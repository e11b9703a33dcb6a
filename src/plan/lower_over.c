// Lowers an OVER node.
#include "plan/key_promises.h"
#include "plan/over.h"
#include "plan/rewrite.h"

static uint32_t position_of(const wr_column *column) {
    return column ? column->position : WR_NONE;
}

typedef WR_ARRAY(wr_frame) frame_list;

// False if it has none.
static bool frame_of(const wr_over_call *call, wr_frame *frame) {
    const wr_frame_edge far = {.unbounded = true};
    *frame = call->frame;
    if (call->function == WR_OVER_CUME_DIST) *frame = (wr_frame){WR_FRAME_GROUPS, .start = far};
    if (call->function == WR_OVER_LAG)
        *frame = (wr_frame){WR_FRAME_ROWS, far, {.steps = call->count ? -1 : 0}};
    if (call->function == WR_OVER_LEAD) *frame = (wr_frame){WR_FRAME_ROWS, {.steps = 1}, far};
    return call->function == WR_OVER_CUME_DIST || call->function >= WR_OVER_LAG;
}

static bool lower_call(wr_planner *p, const wr_over_call *call, frame_list *frames,
                       wr_over_call_spec *out) {
    const wr_columns *inputs = &call->call.inputs;
    uint32_t *positions = WR_MAKE(p, uint32_t, inputs->count);
    if (!positions) return false;
    for (size_t i = 0; i < inputs->count; i++) positions[i] = inputs->items[i]->position;
    *out = (wr_over_call_spec){
        .function = call->function,
        .frame = WR_NONE,
        .count = WR_MAX(call->count, 1),
        .ignore_nulls = call->ignore_nulls,
        .call = {call->call.aggregate, positions, position_of(call->call.filter_column)},
        .input_count = (uint32_t)inputs->count};
    wr_frame frame;
    if (!frame_of(call, &frame)) return true;
    for (out->frame = 0; out->frame < frames->count; out->frame++) {
        if (wr_frames_equal(&frames->items[out->frame], &frame)) return true;
    }
    return WR_ADD(p, frames, frame);
}

static bool lower_calls(wr_planner *p, const wr_rel *node, wr_over_spec *spec) {
    const wr_over_calls *calls = &wr_over_of(node)->calls;
    wr_over_call_spec *lowered = WR_MAKE(p, wr_over_call_spec, calls->count);
    frame_list frames = {0};
    for (size_t i = 0; lowered && i < calls->count; i++) {
        if (!lower_call(p, &calls->items[i], &frames, &lowered[i])) return false;
    }
    spec->calls = lowered;
    spec->call_count = (uint32_t)calls->count;
    spec->frames = frames.items;
    spec->frame_count = (uint32_t)frames.count;
    return lowered;
}

static wr_over_term lower_term(const wr_planner *p, const wr_order_term *term) {
    if (!term->expr) return (wr_over_term){.column = WR_NONE};
    return (wr_over_term){wr_column_read_by(p, term->expr)->position, term->descending,
                          term->nulls_first};
}

static bool lower_output(wr_planner *p, const wr_rel *node, const wr_columns *input,
                         wr_over_spec *spec, wr_columns *output) {
    const wr_columns *wanted = spec->in_place ? input : &node->needed;
    uint32_t *carried = WR_MAKE(p, uint32_t, wanted->count);
    bool *passes = WR_MAKE(p, bool, wanted->count);
    if (!carried || !passes) return false;
    for (size_t i = 0; i < wanted->count; i++) {
        wr_column *column = wanted->items[i];
        if (wr_rel_makes(node, column)) continue;
        carried[output->count] = column->position;
        passes[output->count] = wr_rel_timing(p, node, column) != WR_UNWATERMARKED;
        if (!WR_ADD(p, output, column)) return false;
    }
    spec->carried = carried;
    spec->passes_watermark = passes;
    return wr_columns_append(p, output, &node->made);
}

uint32_t wr_lower_over(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    const wr_over *over = wr_over_of(node);
    const bool admits_early = over->release < WR_OVER_AT_CLOSE;
    wr_over_spec *spec = WR_MAKE(p, wr_over_spec, 1);
    wr_step_request step = {node,
                            "over",
                            admits_early ? &wr_evicting_over_op : &wr_over_op,
                            spec,
                            .keys_in_one_lane = (uint32_t)node->operands.count,
                            .passes_punctuation = wr_over_is_in_place(node)};
    wr_columns input;
    if (!spec || !wr_columns_read(p, node, 0, &node->needed, &input) ||
        (step.input = wr_lower_as(l, wr_rel_input(node), &input)) == WR_NONE)
        return WR_NONE;
    *spec =
        (wr_over_spec){.key_count = (uint32_t)node->operands.count,
                       .release = over->release,
                       .major = lower_term(p, &over->major),
                       .order_key = position_of(over->order_key),
                       .value = lower_term(p, &over->value),
                       .peer_key = position_of(over->peer_key),
                       .closing = position_of(wr_rel_closer(node)),
                       .in_place = wr_over_is_in_place(node),
                       .is_completed = wr_promises_complete(p, &node->promises, &node->operands),
                       .passes_clock = wr_over_passes_clock(node)};
    if (!wr_lower_own_key_clock(p, node, &spec->clock) || !lower_calls(p, node, spec) ||
        !lower_output(p, node, &input, spec, &step.columns))
        return WR_NONE;
    if (wr_over_node_sight(node) != WR_SEES_BACK) spec->clock.follower_count = 0;
    const uint32_t added = wr_lower_add(l, step);
    spec->may_evict = added != WR_NONE && l->out->nodes.items[added].ttl.ticks;
    return added;
}
