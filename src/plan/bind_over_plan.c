// Once a SELECT's rows are filtered and grouped, its calls with OVER are fitted to them.
#include "expr/extension.h"
#include "expr/sketch.h"
#include "plan/bind_over.h"

typedef struct {
    wr_planner *p;
    wr_over_rewrite *rewrite;
    const void *context;
    const wr_ast_expr *call;
} rewriter;

static bool rewrite_one(const rewriter *r, const wr_expr **expr) {
    return !*expr || (*expr = r->rewrite(r->context, r->call, *expr));
}

static bool rewrite_exprs(const rewriter *r, const wr_expr **exprs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!rewrite_one(r, &exprs[i])) return false;
    }
    return true;
}

static bool rewrite_terms(const rewriter *r, wr_order_term *terms, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!rewrite_one(r, &terms[i].expr)) return false;
    }
    return true;
}

static bool rewrite_call(const rewriter *r, wr_rel_call *call) {
    wr_aggregate_request *request = &call->request;
    const wr_expr **args = WR_MAKE(r->p, const wr_expr *, request->arg_count);
    wr_order_term *order = WR_MAKE(r->p, wr_order_term, request->order_count);
    if (!args || !order) return false;
    for (uint32_t i = 0; i < request->arg_count; i++) args[i] = request->args[i];
    for (uint32_t i = 0; i < request->order_count; i++) order[i] = request->order[i];
    request->args = args;
    request->order = order;
    return rewrite_exprs(r, args, request->arg_count) &&
           rewrite_terms(r, order, request->order_count) && rewrite_one(r, &call->filter);
}

static const wr_ast_expr *written_as(const wr_overs *overs, const wr_over_call *call) {
    size_t i = 0;
    while (overs->uses.items[i].result != call->call.result) i++;
    return overs->uses.items[i].ast;
}

bool wr_overs_rewrite(wr_planner *p, wr_overs *overs, wr_over_rewrite *rewrite,
                      const void *context) {
    rewriter r = {p, rewrite, context, NULL};
    for (size_t at = 0; at < overs->windows.count; at++) {
        wr_over_window *window = &overs->windows.items[at];
        for (size_t i = 0; i < window->calls.count; i++) {
            r.call = written_as(overs, &window->calls.items[i]);
            if (!rewrite_call(&r, &window->calls.items[i].call)) return false;
        }
        if (!rewrite_exprs(&r, window->partition.items, window->partition.count) ||
            !rewrite_terms(&r, window->order.items, window->order.count))
            return false;
    }
    return true;
}

// The reversible form of a list puts rows with equal keys in the order of their values, not of the
// frame. And only with DISTINCT can a list be much shorter than its frame.
static bool is_sorted_set(const wr_aggregate_request *request) {
    return request->distinct && request->arg_count && request->order_count &&
           wr_expr_equal(request->args[0], request->order[0].expr);
}

// Whether rows come and go so that the reversible form's tree costs less than going through them
// all for each.
static bool gains_by_reversing(const wr_rel_call *call, const wr_frame *frame, bool is_ordered) {
    const wr_aggregate *aggregate = call->aggregate;
    // Two stacks would keep a whole sketch for each row of the frame.
    if (wr_aggregate_is_sketch(aggregate) && !frame->start.unbounded)
        return frame->unit == WR_FRAME_ROWS || is_ordered;
    if (!aggregate->grows || !wr_aggregate_has_reverse(aggregate) ||
        (wr_kind_is_text(aggregate->result.kind) && !is_sorted_set(&call->request)))
        return false;
    if (frame->unit != WR_FRAME_ROWS && !is_ordered) return false;
    return !frame->start.unbounded || (aggregate->rereads && !frame->end.unbounded);
}

// An aggregate takes its rows in the window's order. Where there is none, first() and its kin go
// by the stream's time, as they do in a group.
static bool settle_aggregate(wr_planner *p, const wr_over_window *window, const wr_relation *rows,
                             const wr_frame *frame, wr_rel_call *call) {
    wr_aggregate_request *request = &call->request;
    wr_aggregate_order needs;
    (void)wr_extensions_find_aggregate(p->builder.extensions, request->name, &needs);
    if ((needs == WR_ORDER_TIME || needs == WR_ORDER_TIES) && !window->order.count && rows->time &&
        !rows->time_dropped) {
        wr_terms terms = {0};
        for (uint32_t i = 0; i < request->order_count; i++) {
            if (!WR_ADD(p, &terms, request->order[i])) return false;
        }
        if (!WR_ADD(p, &terms, (wr_order_term){.expr = rows->time->ref})) return false;
        request->order = terms.items;
        request->order_count = (uint32_t)terms.count;
    }
    call->aggregate = wr_aggregate_bind(&p->builder, request);
    if (call->aggregate && wr_aggregate_samples(call->aggregate)) {
        wr_terms rank = {0}; // so that equal values draw different lots
        if (!wr_rel_rank(p, rows->node, &rank)) return false;
        request->order = rank.items;
        request->order_count = (uint32_t)rank.count;
        call->aggregate = wr_aggregate_bind(&p->builder, request);
    }
    if (call->aggregate && gains_by_reversing(call, frame, window->order.count))
        call->aggregate = wr_aggregate_bind_reversible(&p->builder, request);
    return call->aggregate;
}

static bool settle_call(wr_planner *p, const wr_overs *overs, const wr_over_window *window,
                        const wr_relation *rows, wr_over_call *call) {
    const wr_str at = written_as(overs, call)->at;
    if (wr_over_needs_total(call->function) && rows->node->change == WR_TIMED)
        return WR_REFUSE(
            p, at,
            "Use row_number, rank or dense_rank. Or take RSTREAM(...) of the relation, "
            "and add _time to PARTITION BY.",
            "%s cannot follow a relation that changes with time",
            wr_quote(call->call.request.name).text);
    const bool is_stepped = call->call.aggregate && wr_aggregate_is_stepped(call->call.aggregate);
    if (call->function > WR_OVER_NTILE &&
        !wr_rel_check_grows(p, rows->node,
                            is_stepped                          ? "a stateful function"
                            : wr_over_has_frame(call->function) ? "a frame of OVER"
                            : call->function == WR_OVER_LAG     ? "lag"
                                                                : "lead",
                            at))
        return false;
    if (!call->call.aggregate || settle_aggregate(p, window, rows, &call->frame, &call->call))
        return true;
    return wr_planner_placed(p, NULL, at);
}

bool wr_overs_plan(wr_planner *p, wr_overs *overs, wr_relation *rows) {
    for (size_t at = 0; at < overs->windows.count; at++) {
        wr_over_window *window = &overs->windows.items[at];
        for (size_t i = 0; i < window->calls.count; i++) {
            if (!settle_call(p, overs, window, rows, &window->calls.items[i])) return false;
        }
    }
    rows->node = wr_rel_over(p, rows->node, overs->windows.items, overs->windows.count, rows->time);
    return rows->node;
}
