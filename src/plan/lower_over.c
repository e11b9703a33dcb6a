// Lowers an OVER node, and says what its operator holds.
#include "plan/over.h"
#include "plan/rewrite.h"

// ---- State

static bool keeps_all(const wr_over_call *call) {
    if (call->function == WR_OVER_LEAD) return call->ignore_nulls;
    return call->call.aggregate && call->call.aggregate->grows && call->frame.start.unbounded;
}

static bool analyse_wait(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const char *what = "A function with OVER that needs its whole partition gives its rows";
    out->holds = "every row";
    out->freed_by = WR_FREED_AT_END;
    out->bound = WR_UNBOUNDED;
    out->would_bound =
        "Add a column that has a watermark to PARTITION BY, such as window_end or "
        "time_bucket(duration, t). Or use a frame that ends: ORDER BY t ROWS BETWEEN "
        "9 PRECEDING AND CURRENT ROW.";
    if (wr_over_node_sight(node) != WR_SEES_ALL) {
        what = "No watermark settles the order of OVER, so its rows come out";
        out->would_bound =
            "Start its ORDER BY with a column that has a watermark, in ascending order, or add one "
            "to PARTITION BY, such as window_end. WATERMARK FOR t SLACK 5 SECONDS gives t one.";
    }
    return wr_state_report_wait(p, node, WR_NOTE, what, out);
}

static bool analyse_open_partitions(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const wr_over_calls *calls = &wr_over_of(node)->calls;
    const wr_over_call *growing = NULL, *lasting = NULL;
    for (size_t i = calls->count; i-- > 0;) {
        const wr_over_call *call = &calls->items[i];
        if (keeps_all(call)) growing = call;
        if (!wr_over_has_frame(call->function) || !wr_frame_is_measured(&call->frame))
            lasting = call;
    }
    out->holds = node->time
                     ? "the rows that the watermark has not passed, and each partition's frames"
                     : "each partition's frames";
    out->freed_by = node->time ? wr_state_watermark_on(p, node->time) : "the rows that follow";
    if (!out->freed_by) return false;
    if (!growing && (!lasting || !node->operands.count)) return true;

    out->bound = growing ? WR_UNBOUNDED : WR_BOUNDED_PER_KEY;
    const char *why = !growing                            ? "keeps something for each key ever seen"
                      : growing->function == WR_OVER_LEAD ? "holds rows for as long as NULLs come"
                                                          : "grows with the rows";
    out->would_bound = wr_planner_text(
        p,
        "%s %s. A RANGE frame with a limit on both sides would not, nor would a partition that "
        "time_bucket(duration, t) closes.",
        wr_quote(wr_column_name(p, (growing ? growing : lasting)->call.result)).text, why);
    return out->would_bound;
}

bool wr_analyse_over(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const wr_over_release release = wr_over_of(node)->release;
    out->order_varies =
        release == WR_OVER_AS_THEY_COME && wr_rel_input(node)->flow != WR_FLOW_IN_ORDER;
    if (node->other_times.count) {
        out->holds = release == WR_OVER_AT_CLOSE ? "the rows of each open partition"
                                                 : "the rows and frames of each open partition";
        return (out->freed_by = wr_state_watermark_on(p, node->other_times.items[0]));
    }
    if (release == WR_OVER_AT_END || wr_over_node_sight(node) == WR_SEES_ALL)
        return analyse_wait(p, node, out);
    return analyse_open_partitions(p, node, out);
}

// ---- The operator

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
    wr_step_request step = {.node = node, .name = "over", .op = &wr_over_op};
    wr_columns input;
    if (!wr_columns_read(p, node, 0, &node->needed, &input) ||
        (step.input = wr_lower_as(l, wr_rel_input(node), &input)) == WR_NONE)
        return WR_NONE;
    wr_over_spec spec = {.key_count = (uint32_t)node->operands.count,
                         .release = over->release,
                         .major = lower_term(p, &over->major),
                         .order_key = position_of(over->order_key),
                         .value = lower_term(p, &over->value),
                         .peer_key = position_of(over->peer_key),
                         .closing = node->other_times.count ? node->other_times.items[0]->position
                                                            : WR_NONE,
                         .in_place = wr_over_is_in_place(node)};
    if (!lower_calls(p, node, &spec) || !lower_output(p, node, &input, &spec, &step.columns))
        return WR_NONE;
    step.spec = wr_planner_copy(p, &spec, sizeof spec);
    return wr_lower_add(l, step);
}
