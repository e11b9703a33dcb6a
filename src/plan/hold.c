// CQL's windows. A hold's `time` is the stream's. If newer rows push out older ones, its operands
// are the partition's keys, and then the key that sorts the rows by time and arrival.
#include "ops/hold.h"

#include "ops/hold_latest.h"
#include "ops/sort.h"
#include "plan/cql.h"
#include "plan/describe.h"
#include "plan/group_promises.h"
#include "plan/identity.h"

typedef struct {
    wr_hold_request request;
    wr_rel *stream;
    wr_rel **before_judge; // until its query's WHERE has been applied: where that goes
    wr_rel *clock;         // once something has asked for it
} hold_detail;

const wr_hold_request *wr_hold_of(const wr_rel *node) {
    return &((const hold_detail *)node->detail)->request;
}

bool wr_hold_expires(const wr_rel *node) {
    return wr_hold_of(node)->kind == WR_HOLD_RANGE && wr_hold_of(node)->length != WR_FOR_EVER;
}

static bool is_watermarked(wr_planner *p, const wr_rel *node) {
    return wr_rel_timing(p, wr_rel_input(node), node->time) != WR_UNWATERMARKED;
}

static wr_state_bound own_extent(const wr_hold_request *request) {
    if (request->kind == WR_HOLD_RANGE && request->length == WR_FOR_EVER) return WR_UNBOUNDED;
    return request->partition.count ? WR_BOUNDED_PER_KEY : WR_BOUNDED;
}

// ---- Rules

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    const wr_hold_request *request = wr_hold_of(node);
    wr_buffer_add_text(out, request->partition.count ? "[PARTITION BY " : "[");
    wr_describe_columns(out, &request->partition, names);
    if (request->partition.count) wr_buffer_add_char(out, ' ');
    if (request->kind == WR_HOLD_SNAPSHOT) {
        wr_buffer_add_text(out, "the latest snapshot");
    } else if (request->kind == WR_HOLD_ROWS) {
        wr_buffer_printf(out, "ROWS %" PRId64, request->length);
    } else if (request->length == WR_FOR_EVER || request->length == 1) {
        wr_buffer_add_text(out, request->length == 1 ? "NOW" : "RANGE UNBOUNDED");
    } else {
        wr_describe_length(out, "RANGE ", request->length, node->time->type.kind);
    }
    wr_buffer_add_text(out, " WATTR ");
    wr_buffer_add(out, names[node->time->id]);
    wr_buffer_add_char(out, ']');
}

static uint64_t identify(const wr_planner *p, const wr_rel *node) {
    (void)p;
    return WR_DIGEST("hold", wr_hold_of(node)->kind, wr_hold_of(node)->length);
}

wr_timing wr_rel_no_timing(wr_planner *p, const wr_rel *node, const wr_column *column) {
    (void)p, (void)node, (void)column;
    return WR_UNWATERMARKED;
}

static bool analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const wr_hold_request *request = wr_hold_of(node);
    if (!is_watermarked(p, node)) {
        out->holds = "every row";
        return wr_state_report_no_watermark(p, node, node->time, request->kind != WR_HOLD_SNAPSHOT,
                                            "its instants come out", out);
    }
    if (request->kind == WR_HOLD_RANGE) {
        out->holds = request->length == WR_FOR_EVER ? "the rows that the watermark has not passed"
                                                    : "the rows that have not expired";
        return (out->freed_by = wr_state_watermark_on(p, node->time));
    }
    out->holds = request->kind == WR_HOLD_ROWS ? "the latest rows" : "the latest snapshot";
    out->freed_by = "newer rows";
    out->bound = own_extent(request);
    out->would_bound = "Each key keeps its latest rows for ever. A RANGE would free them.";
    return true;
}

// Those that are needed of it, after the partition's keys, and its time.
static bool list_columns(wr_planner *p, const wr_rel *node, wr_columns *columns) {
    wr_set_start(p, columns);
    return wr_set_add_all(p, columns, &wr_hold_of(node)->partition) &&
           wr_set_add_all(p, columns, &node->needed) && wr_set_add(p, columns, node->time);
}

static uint32_t lower_latest(wr_lowering *l, wr_rel *node, wr_columns columns) {
    wr_planner *p = l->p;
    const wr_hold_request *request = wr_hold_of(node);
    wr_step_request sort = {wr_rel_input(node), "sort", &wr_sort_op, .columns = columns,
                            .helps = true};
    wr_columns keyed = {0};
    if (!wr_columns_append(p, &keyed, &columns) ||
        !WR_ADD(p, &keyed, node->operands.items[node->operands.count - 1]) ||
        (sort.input = wr_lower_as(l, wr_rel_input(node), &keyed)) == WR_NONE)
        return WR_NONE;
    const uint32_t time = node->time->position;
    sort.spec = WR_SPEC(l, wr_sort_spec, .key = (uint32_t)columns.count,
                        .time = is_watermarked(p, node) ? time : WR_NONE, .limit = UINT64_MAX);
    wr_step_request step = {node, request->kind == WR_HOLD_ROWS ? "latest rows" : "snapshots",
                            &wr_hold_latest_op, .input = wr_lower_add(l, sort), .columns = columns};
    if (step.input == WR_NONE) return WR_NONE;
    step.spec = WR_SPEC(l, wr_hold_latest_spec, (uint32_t)request->partition.count, time,
                        (uint64_t)request->length);
    return wr_lower_add(l, step);
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    const wr_hold_request *request = wr_hold_of(node);
    wr_step_request step = {.node = node, .name = "range", .op = &wr_hold_op};
    if (!list_columns(l->p, node, &step.columns)) return WR_NONE;
    if (request->kind != WR_HOLD_RANGE) return lower_latest(l, node, step.columns);
    if ((step.input = wr_lower_as(l, wr_rel_input(node), &step.columns)) == WR_NONE) return WR_NONE;
    step.spec =
        WR_SPEC(l, wr_hold_spec, node->time->position, is_watermarked(l->p, node), request->length);
    return wr_lower_add(l, step);
}

static const wr_rel_rules hold_rules = {.describe = describe,
                                        .identify = identify,
                                        .timing = wr_rel_no_timing,
                                        .analyse = analyse,
                                        .lower = lower};

// ---- Building

// The rows of a snapshot need no order among themselves.
static wr_column *compute_order(wr_planner *p, wr_rel **input, const wr_hold_request *request) {
    wr_terms terms = {0};
    if (!*input || !WR_ADD(p, &terms, (wr_order_term){.expr = request->time->ref}) ||
        (request->kind == WR_HOLD_ROWS && !wr_rel_rank(p, *input, &terms)))
        return NULL;
    const wr_expr *key = wr_expr_sort_key(&p->builder, terms.items, (uint32_t)terms.count);
    return wr_rel_compute(p, input, key, WR_STR("sort_key"));
}

wr_rel *wr_rel_hold(wr_planner *p, wr_rel *stream, wr_hold_request request) {
    hold_detail *detail = stream ? WR_MAKE(p, hold_detail, 1) : NULL;
    if (!detail || !wr_refuse_keyed_time(p, stream, request.time, "a window without SLIDE",
                                         "Give it a SLIDE", p->at))
        return NULL;
    *detail = (hold_detail){.request = request, .stream = stream};
    wr_rel *input = wr_rel_judge(p, stream, &(wr_columns){.items = &request.time, .count = 1});
    wr_columns operands = {0};
    if (request.kind != WR_HOLD_RANGE) {
        input = wr_rel_project(p, input, &request.partition);
        wr_column *order = compute_order(p, &input, &request);
        if (!order || !wr_columns_append(p, &operands, &request.partition) ||
            !WR_ADD(p, &operands, order))
            return NULL;
    }
    wr_rel *node = wr_rel_create_with(p, WR_REL_HOLD, &hold_rules, &input, 1);
    if (!node) return NULL;
    node->detail = detail;
    node->time = request.time;
    node->operands = operands;
    node->change = WR_TIMED;
    node->extent = WR_MIN(node->extent, own_extent(&request));
    node->at_end |= !is_watermarked(p, node);
    if (request.kind == WR_HOLD_RANGE)
        detail->before_judge = &(input == stream ? node : input)->inputs.items[0];
    return node;
}

// A subquery sees the relation at each instant, and so must come after it.
static bool reads_only_held(const wr_planner *p, const wr_rel *node, const wr_rel *hold,
                            const wr_expr *conjunct) {
    for (; node != hold; node = wr_rel_input(node)) {
        if (wr_expr_reads_made_by(p, conjunct, node)) return false;
    }
    return !conjunct->is_deferred;
}

wr_rel *wr_rel_filter_held(wr_planner *p, wr_rel *node, wr_exprs conjuncts) {
    wr_rel *hold = node;
    while (hold && hold->change == WR_TIMED &&
           (hold->kind == WR_REL_PROJECT || hold->kind == WR_REL_UNNEST))
        hold = wr_rel_input(hold);
    hold_detail *detail = hold && hold->kind == WR_REL_HOLD ? hold->detail : NULL;
    if (!detail || !detail->before_judge) return wr_rel_filter(p, node, conjuncts);

    bool all_go = true;
    for (size_t i = 0; i < conjuncts.count; i++)
        all_go &= reads_only_held(p, node, hold, conjuncts.items[i]);
    wr_exprs before = {0}, after = {0};
    for (size_t i = 0; i < conjuncts.count; i++) {
        const wr_expr *conjunct = conjuncts.items[i], *screen = NULL;
        // One that fails must leave its row for the later conjuncts to discard.
        if (reads_only_held(p, node, hold, conjunct)) {
            screen = all_go ? conjunct : wr_join_screen(p, conjunct);
            if (!screen || !WR_ADD(p, &before, screen)) return NULL;
        }
        if (screen != conjunct && !WR_ADD(p, &after, conjunct)) return NULL;
    }
    wr_rel **link = detail->before_judge;
    detail->before_judge = NULL;
    return (*link = wr_rel_filter(p, *link, before)) ? wr_rel_filter(p, node, after) : NULL;
}

const wr_rel *wr_hold_stream(const wr_rel *hold) {
    return ((const hold_detail *)hold->detail)->stream;
}

bool wr_rel_only_gains(const wr_rel *node) {
    if (node->change != WR_TIMED) return node->change == WR_GROWS;
    if (node->kind == WR_REL_HOLD) return own_extent(wr_hold_of(node)) == WR_UNBOUNDED;
    bool gains = wr_rel_passes_rows(node);
    for (size_t i = 0; gains && i < node->inputs.count; i++)
        gains = wr_rel_looks_up(node, i) || (node->inputs.items[i]->change == WR_TIMED &&
                                             wr_rel_only_gains(node->inputs.items[i]));
    return gains;
}

// ---- Clocks

static void describe_clock(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    wr_buffer_add_text(out, "tells when rows arrive, by ");
    wr_buffer_add(out, names[node->time->id]);
}

static uint32_t lower_clock(wr_lowering *l, wr_rel *node) {
    wr_step_request step = {node, "clock", &wr_clock_op, .input = wr_lower(l, wr_rel_input(node))};
    if (step.input == WR_NONE) return WR_NONE;
    wr_lower_set_positions(&l->out->steps.items[step.input].columns);
    step.spec = WR_SPEC(l, wr_hold_spec, node->time->position, is_watermarked(l->p, node), 0);
    return wr_lower_add(l, step);
}

static const wr_rel_rules clock_rules = {
    .describe = describe_clock, .timing = wr_rel_no_timing, .lower = lower_clock};

wr_rel *wr_hold_clock(wr_planner *p, wr_rel *hold) {
    hold_detail *detail = hold->detail;
    if (detail->clock) return detail->clock;
    wr_rel *clock = wr_rel_create_with(p, WR_REL_CLOCK, &clock_rules, &detail->stream, 1);
    if (!clock) return NULL;
    clock->time = hold->time;
    clock->detail = hold;
    clock->change = WR_TIMED;
    clock->extent = WR_BOUNDED;
    clock->at_end = hold->at_end;
    return detail->clock = clock;
}

wr_rel *wr_clock_reads_as(const wr_rel *clock) {
    wr_rel *hold = clock->detail, *below = wr_rel_input(hold);
    while (wr_rel_maps_rows(below)) below = wr_rel_input(below);
    return below->kind == WR_REL_JUDGE ? below : hold;
}
