// An OVER node as normalised SQL.
#include "data/print.h"
#include "expr/extension.h"
#include "plan/describe.h"
#include "plan/over.h"

static void add_offset(wr_buffer *out, const wr_frame_edge *edge, wr_type type) {
    const wr_i128 steps = edge->steps < 0 ? -edge->steps : edge->steps;
    if (edge->months)
        wr_buffer_printf(out, "%" PRId64 " MONTHS%s", WR_MAX(edge->months, -edge->months),
                         steps ? " " : "");
    if (wr_kind_is_i64(type.kind)) {
        if (steps || !edge->months) wr_describe_length(out, "", (int64_t)steps, type.kind);
    } else if (type.kind == WR_DOUBLE) {
        wr_print_value(out, &(wr_value){type, .as.f64 = WR_MAX(edge->real, -edge->real)});
    } else {
        wr_print_value(out, &(wr_value){type, .as.i128 = steps});
    }
}

static void add_edge(wr_buffer *out, const wr_frame_edge *edge, wr_type type, const char *far) {
    if (edge->unbounded) {
        wr_buffer_printf(out, "UNBOUNDED %s", far);
    } else if (wr_frame_edge_follows(edge) || wr_frame_edge_precedes(edge)) {
        add_offset(out, edge, type);
        wr_buffer_add_text(out, wr_frame_edge_follows(edge) ? " FOLLOWING" : " PRECEDING");
    } else {
        wr_buffer_add_text(out, "CURRENT ROW");
    }
}

static void add_frame(wr_buffer *out, const wr_rel *node, const wr_frame *frame) {
    const bool counts = frame->start.steps || frame->end.steps;
    const char *unit = frame->unit == WR_FRAME_ROWS               ? "ROWS"
                       : frame->unit == WR_FRAME_GROUPS && counts ? "GROUPS"
                                                                  : "RANGE";
    const wr_type type =
        frame->unit == WR_FRAME_RANGE ? node->order.items[0].expr->type : WR_TYPE(WR_BIGINT);
    wr_buffer_printf(out, " %s BETWEEN ", unit);
    add_edge(out, &frame->start, type, "PRECEDING");
    wr_buffer_add_text(out, " AND ");
    add_edge(out, &frame->end, type, "FOLLOWING");
}

static void add_call(wr_buffer *out, const wr_over_call *call, const wr_str *names) {
    if (call->function == WR_OVER_AGGREGATE) {
        wr_describe_call(out, &call->call, names);
        return;
    }
    const wr_aggregate_request *request = &call->call.request;
    const bool shifts = call->function == WR_OVER_LAG || call->function == WR_OVER_LEAD;
    wr_buffer_add(out, request->name);
    wr_buffer_add_char(out, '(');
    if (request->arg_count) wr_expr_print(out, request->args[0], names);
    if (shifts || call->function == WR_OVER_NTH_VALUE || call->function == WR_OVER_NTILE)
        wr_buffer_printf(out, "%s%" PRId64, request->arg_count ? ", " : "", call->count);
    if (request->arg_count > 1) {
        wr_buffer_add_text(out, ", ");
        wr_expr_print(out, request->args[1], names);
    }
    wr_buffer_add_text(out, call->ignore_nulls ? ") IGNORE NULLS" : ")");
}

void wr_describe_over(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    const wr_over_calls *calls = &wr_over_of(node)->calls;
    for (size_t i = 0; i < calls->count; i++) {
        const wr_over_call *call = &calls->items[i];
        if (i) wr_buffer_add_text(out, ", ");
        add_call(out, call, names);
        if (call->call.aggregate && wr_aggregate_is_stepped(call->call.aggregate)) continue;
        if (wr_over_has_frame(call->function)) add_frame(out, node, &call->frame);
    }
    wr_buffer_add_text(out, node->operands.count ? " OVER (PARTITION BY " : " OVER (");
    wr_describe_columns(out, &node->operands, names);
    if (node->operands.count && (node->order.count || node->time)) wr_buffer_add_char(out, ' ');
    wr_describe_order(out, node->order.items, node->order.count, names);
    if (node->time && !node->order.count) {
        wr_buffer_add_text(out, "in arrival order by ");
        wr_buffer_add(out, names[node->time->id]);
    }
    wr_buffer_add_char(out, ')');
}
