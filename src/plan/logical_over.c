// Builds an OVER node, and says what it reads and which watermarks pass through it.
#include "plan/identity.h"
#include "plan/key_promises.h"
#include "plan/over.h"

// ---- What the calls need

static wr_over_sight sight_of(const wr_over_call *call, bool is_ordered) {
    if (wr_over_is_ranking(call->function) || call->function == WR_OVER_LAG) return WR_SEES_BACK;
    if (call->function == WR_OVER_LEAD) return WR_SEES_AHEAD_IN_ROWS;
    const wr_frame *frame = &call->frame;
    if (!wr_over_has_frame(call->function) || frame->end.unbounded) return WR_SEES_ALL;
    if (frame->unit != WR_FRAME_ROWS && !is_ordered) return WR_SEES_ALL; // all rows are peers
    if (!wr_frame_edge_follows(&frame->end)) return WR_SEES_BACK;
    return frame->unit == WR_FRAME_RANGE ? WR_SEES_AHEAD_IN_RANGE : WR_SEES_AHEAD_IN_ROWS;
}

wr_over_sight wr_over_calls_sight(const wr_over_calls *calls, bool is_ordered) {
    wr_over_sight sight = WR_SEES_BACK;
    for (size_t i = 0; i < calls->count; i++)
        sight = WR_MAX(sight, sight_of(&calls->items[i], is_ordered));
    return sight;
}

wr_over_sight wr_over_node_sight(const wr_rel *node) {
    return wr_over_calls_sight(&wr_over_of(node)->calls, node->order.count);
}

// ---- Rules

static uint64_t identify_edge(const wr_frame_edge *edge) {
    return WR_DIGEST("edge", edge->unbounded, (uint64_t)edge->steps, (uint64_t)(edge->steps >> 64),
                     edge->months, wr_load_u64(&edge->real));
}

uint64_t wr_identify_over_call(const wr_planner *p, const wr_over_call *call) {
    const wr_frame *frame = &call->frame;
    return WR_DIGEST("over call", call->function, call->count, call->ignore_nulls,
                     wr_identify_call(p, &call->call),
                     wr_over_has_frame(call->function)
                         ? WR_DIGEST("frame", frame->unit, identify_edge(&frame->start),
                                     identify_edge(&frame->end))
                         : 0);
}

static uint64_t identify(const wr_planner *p, const wr_rel *node) {
    const wr_over *over = wr_over_of(node);
    uint64_t calls = 0;
    for (size_t i = 0; i < over->calls.count; i++)
        calls += wr_identify_over_call(p, &over->calls.items[i]);
    return WR_DIGEST("over", calls, over->release, wr_identify_terms(p, &over->major, 1),
                     wr_identify_terms(p, &over->value, 1), wr_print_of(over->order_key),
                     wr_print_of(over->peer_key), wr_print_of(wr_rel_closer(node)));
}

static bool reads(wr_planner *p, const wr_rel *node, size_t input, const wr_columns *needed,
                  wr_columns *set) {
    (void)input;
    const wr_over *over = wr_over_of(node);
    if (!wr_set_add_all(p, set, &node->operands)) return false; // the operator wants them first
    for (size_t i = 0; i < needed->count; i++) {
        if (!wr_rel_makes(node, needed->items[i]) && !wr_set_add(p, set, needed->items[i]))
            return false;
    }
    for (size_t i = 0; i < over->calls.count; i++) {
        const wr_rel_call *call = &over->calls.items[i].call;
        if (!wr_set_add_all(p, set, &call->inputs) ||
            (call->filter_column && !wr_set_add(p, set, call->filter_column)))
            return false;
    }
    return (!over->major.expr || wr_set_add_inputs(p, set, over->major.expr)) &&
           (!over->value.expr || wr_set_add_inputs(p, set, over->value.expr)) &&
           (!over->peer_key || wr_set_add(p, set, over->peer_key)) &&
           (!over->order_key || wr_set_add(p, set, over->order_key));
}

// The windows of one query share a judge.
static bool is_judged(const wr_rel *node, const wr_column *column) {
    if (column == node->time || wr_columns_hold(&node->other_times, column)) return true;
    do {
        node = wr_rel_input(node);
    } while (wr_rel_maps_rows(node) || (node->kind == WR_REL_OVER && wr_over_is_in_place(node)));
    return node->kind == WR_REL_JUDGE && !node->window && wr_columns_hold(&node->operands, column);
}

// Whether a row can be late in this column only if it is late in one that the node judges.
static bool follows_judged(const wr_planner *p, const wr_rel *node, const wr_column *column) {
    while (column && !is_judged(node, column)) {
        const wr_rel *home = column->home;
        if (home->kind != WR_REL_EXPAND) {
            column = home->kind == WR_REL_PROJECT ? wr_column_behind(p, column->definition) : NULL;
            continue;
        }
        for (size_t i = 0; i < home->made.count; i++) {
            if (is_judged(node, home->made.items[i])) return true;
        }
        column = home->window->time;
    }
    return column;
}

wr_timing wr_over_timing_once_judged(wr_planner *p, const wr_rel *node, const wr_column *column) {
    const wr_timing before = wr_rel_timing(p, wr_rel_input(node), column);
    if (before != WR_STAMPED) return before;
    return follows_judged(p, node, column) ? WR_NEVER_LATE : WR_UNWATERMARKED;
}

static wr_timing timing(wr_planner *p, const wr_rel *node, const wr_column *column) {
    const wr_over_release release = wr_over_of(node)->release;
    if (release == WR_OVER_AT_END || wr_rel_key_clock(p, node)) return WR_UNWATERMARKED;
    if (wr_over_is_in_place(node)) return wr_rel_timing(p, wr_rel_input(node), column);
    if (node->other_times.count && column == node->other_times.items[0]) return WR_NEVER_LATE;
    const wr_over_sight sight =
        release == WR_OVER_AT_CLOSE ? WR_SEES_BACK : wr_over_node_sight(node);
    if (sight != WR_SEES_BACK)
        return sight == WR_SEES_AHEAD_IN_RANGE && column == node->time ? WR_NEVER_LATE
                                                                       : WR_UNWATERMARKED;
    return wr_over_timing_once_judged(p, node, column);
}

static bool drop_column(wr_planner *p, wr_promise *promise, const wr_column *column) {
    const wr_promise whole = *promise;
    promise->columns.items = NULL;
    promise->columns.count = promise->columns.capacity = 0;
    for (size_t i = 0; i < whole.columns.count; i++) {
        const wr_promised_column kept = whole.columns.items[i];
        if (kept.column != column && !WR_ADD(p, &promise->columns, kept)) return false;
    }
    return true;
}

static bool promises(wr_planner *p, wr_rel *node, wr_promises *out) {
    if (wr_over_is_in_place(node)) return wr_rel_promises(p, wr_rel_input(node), out);
    const wr_column *followed = wr_over_node_sight(node) == WR_SEES_BACK ? node->time : NULL;
    const bool keeps_time =
        wr_over_passes_clock(node) || wr_columns_hold(&node->operands, node->time);
    for (size_t i = 0; i < node->promises.count; i++) {
        wr_promise promise = node->promises.items[i];
        if (!keeps_time && !drop_column(p, &promise, node->time)) return false;
        if ((!promise.time || wr_promise_is_whole(&promise)) &&
            !wr_pass_listed_promise(p, node, promise, followed, out))
            return false;
    }
    return true;
}

static const wr_rel_rules over_rules = {.describe = wr_describe_over,
                                        .identify = identify,
                                        .reads = reads,
                                        .timing = timing,
                                        .promises = promises,
                                        .analyse = wr_analyse_over,
                                        .lower = wr_lower_over};

// ---- Building

// A node that has no input yet.
typedef struct {
    wr_columns keys, closing;
    wr_terms order;
    wr_column *time;
    wr_definitions defined;
} over_draft;

static wr_column *draft_column(wr_planner *p, over_draft *draft, const wr_expr *expr) {
    if (expr->type.kind == WR_NULL) expr = wr_planner_null(p, WR_TYPE(WR_TEXT));
    return wr_column_for(p, expr, (wr_str){0}, &draft->defined);
}

static bool draft_partition(wr_planner *p, const wr_rel *input, const wr_over_window *window,
                            over_draft *draft) {
    for (size_t i = 0; i < window->partition.count; i++) {
        wr_column *key = draft_column(p, draft, window->partition.items[i]);
        if (!key || !wr_planner_spend(p, draft->keys.count)) return false;
        if (wr_columns_hold(&draft->keys, key)) continue;
        if (!WR_ADD(p, &draft->keys, key)) return false;
        if (!wr_rel_timing(p, input, key)) continue;
        if (!WR_ADD(p, &draft->closing, key)) return false;
        // Cumulating windows share their start, so their end closes them sooner.
        if (key->bound != WR_WINDOW_END) continue;
        draft->closing.items[draft->closing.count - 1] = draft->closing.items[0];
        draft->closing.items[0] = key;
    }
    return true;
}

static bool draft_order(wr_planner *p, const wr_over_window *window, over_draft *draft) {
    for (size_t i = 0; i < window->order.count; i++) {
        wr_order_term term = window->order.items[i];
        const wr_column *column = draft_column(p, draft, term.expr);
        if (!column) return false;
        term.expr = column->ref;
        if (!WR_ADD(p, &draft->order, term)) return false;
    }
    return true;
}

static wr_rel *project_arguments(wr_planner *p, wr_rel *input, over_draft *draft,
                                 wr_over_calls *calls) {
    wr_rel_calls aggregates = {0};
    for (size_t i = 0; i < calls->count; i++) {
        wr_rel_call *call = &calls->items[i].call;
        if (call->aggregate && !WR_ADD(p, &aggregates, *call)) return NULL;
        for (uint32_t arg = 0; !call->aggregate && arg < call->request.arg_count; arg++) {
            wr_column *column = draft_column(p, draft, call->request.args[arg]);
            if (!column || !WR_ADD(p, &call->inputs, column)) return NULL;
        }
    }
    input = wr_rel_project_operands(p, input, &draft->defined.columns, &aggregates);
    for (size_t i = 0, taken = 0; i < calls->count; i++) {
        if (calls->items[i].call.aggregate) calls->items[i].call = aggregates.items[taken++];
    }
    return input;
}

static bool add_sort_key(wr_planner *p, const wr_terms *terms, const char *name,
                         wr_definitions *defined, wr_column **key) {
    if (!terms->count) return true;
    const wr_expr *packed = wr_expr_sort_key(&p->builder, terms->items, (uint32_t)terms->count);
    return (*key = wr_column_for(p, packed, wr_str_of(name), defined));
}

// Returns how many terms of ORDER BY the major column leaves nothing to decide in.
static size_t choose_major(const over_draft *draft, wr_over *over) {
    if (over->release == WR_OVER_BY_TIME) over->major.expr = draft->time->ref;
    if (over->release == WR_OVER_AT_CLOSE) {
        assert(draft->closing.count > 0);
        over->major.expr = draft->closing.items[0]->ref;
        return 0;
    }
    if (!draft->order.count) return 0;
    const wr_kind kind = draft->order.items[0].expr->type.kind;
    if (!wr_kind_is_i64(kind)) return 0;
    over->major = draft->order.items[0];
    // A BIGINT has no value to spare for NULL.
    return over->release == WR_OVER_BY_TIME || kind != WR_BIGINT;
}

static bool plan_order(wr_planner *p, const wr_rel *input, const over_draft *draft, wr_over *over,
                       wr_definitions *defined) {
    // The operator keeps rows that it cannot tell apart in the order in which they flow.
    const bool flow_decides = (input->flow == WR_FLOW_IN_ORDER && input->change == WR_GROWS) ||
                              over->release == WR_OVER_AS_THEY_COME;
    wr_terms terms = {0};
    for (size_t i = choose_major(draft, over); i < draft->order.count; i++) {
        if (!WR_ADD(p, &terms, draft->order.items[i])) return false;
    }
    for (size_t i = 0; !flow_decides && i < over->ties.count; i++) {
        const wr_order_term tie = over->ties.items[i];
        if (tie.expr != over->major.expr && !WR_ADD(p, &terms, tie)) return false;
    }
    return add_sort_key(p, &terms, "sort_key", defined, &over->order_key);
}

static bool plan_peers(wr_planner *p, const wr_terms *order, wr_over *over,
                       wr_definitions *defined) {
    bool compares = false, measures = false;
    for (size_t i = 0; order->count && i < over->calls.count; i++) {
        const wr_over_call *call = &over->calls.items[i];
        const bool has_frame = wr_over_has_frame(call->function);
        compares |= has_frame
                        ? call->frame.unit == WR_FRAME_GROUPS
                        : call->function >= WR_OVER_RANK && call->function <= WR_OVER_CUME_DIST;
        measures |= has_frame && call->frame.unit == WR_FRAME_RANGE;
    }
    if (!compares && !measures) return true;
    const wr_kind kind = order->items[0].expr->type.kind;
    const bool is_number =
        order->count == 1 && (wr_kind_is_i64(kind) || kind == WR_DOUBLE || kind == WR_DECIMAL);
    if (is_number || over->release == WR_OVER_BY_TIME) over->value = order->items[0];
    return is_number || add_sort_key(p, order, "peer_key", defined, &over->peer_key);
}

static wr_rel *project_sort_keys(wr_planner *p, wr_rel *input, const over_draft *draft,
                                 wr_over *over) {
    wr_definitions defined = {0};
    if (!plan_order(p, input, draft, over, &defined) ||
        !plan_peers(p, &draft->order, over, &defined))
        return NULL;
    return wr_rel_project(p, input, &defined.columns);
}

static void settle_flow(wr_rel *node) {
    const wr_over_release release = wr_over_of(node)->release;
    const wr_over_sight sight = wr_over_node_sight(node);
    if (release != WR_OVER_AS_THEY_COME || (node->operands.count && sight != WR_SEES_BACK))
        node->flow = WR_FLOW_GROUPED;
    node->at_end |= !node->promises.count && (release == WR_OVER_AT_END ||
                                              (sight == WR_SEES_ALL && !node->other_times.count));
}

wr_rel *wr_rel_over_window(wr_planner *p, wr_rel *input, const wr_over_window *window,
                           wr_over_release release, wr_column *time, wr_terms ties) {
    wr_over *over = WR_MAKE(p, wr_over, 1);
    over_draft draft = {.time = time};
    if (!over || !draft_partition(p, input, window, &draft) || !draft_order(p, window, &draft))
        return NULL;
    *over = (wr_over){.calls = window->calls, .release = release, .ties = ties};
    input = project_arguments(p, input, &draft, &over->calls);
    input = input ? project_sort_keys(p, input, &draft, over) : NULL;
    wr_promises used = {0};
    input = wr_rel_use_partition_promises(p, input, &draft.keys, time, &used);
    wr_rel *node = wr_rel_create_with(p, WR_REL_OVER, &over_rules, &input, 1);
    if (!node) return NULL;
    node->at = window->at;
    node->operands = draft.keys;
    node->order = draft.order;
    node->time = draft.time;
    node->other_times = draft.closing;
    node->promises = used;
    node->detail = over;
    settle_flow(node);
    for (size_t i = 0; i < over->calls.count; i++) {
        if (!wr_rel_make(p, node, over->calls.items[i].call.result)) return NULL;
    }
    return node;
}
