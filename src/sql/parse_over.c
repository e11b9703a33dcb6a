// OVER, and the WINDOW clause that names what can follow it.
#include "sql/grammar.h"

static wr_ast_edge parse_edge(wr_parser *p) {
    wr_ast_edge edge = {.at = p->token.text};
    if (wr_accept(p, "CURRENT ROW")) {
        edge.kind = WR_AST_CURRENT_ROW;
    } else if (wr_accept(p, "UNBOUNDED PRECEDING")) {
        edge.kind = WR_AST_UNBOUNDED_PRECEDING;
    } else if (wr_accept(p, "UNBOUNDED FOLLOWING")) {
        edge.kind = WR_AST_UNBOUNDED_FOLLOWING;
    } else {
        edge.offset = wr_parse_arithmetic(p);
        edge.kind = wr_accept(p, "PRECEDING") ? WR_AST_PRECEDING : WR_AST_FOLLOWING;
        if (edge.kind == WR_AST_FOLLOWING && !wr_accept(p, "FOLLOWING"))
            wr_expected(p, "PRECEDING or FOLLOWING");
    }
    edge.at = wr_span_from(p, edge.at);
    return edge;
}

static void check_edges(wr_parser *p, const wr_ast_frame *frame) {
    const wr_ast_edge start = frame->start, end = frame->end;
    if ((start.kind == WR_AST_UNBOUNDED_FOLLOWING || end.kind == WR_AST_UNBOUNDED_PRECEDING ||
         start.kind > end.kind) &&
        wr_syntax_error(p, frame->at, "this frame ends before it starts"))
        wr_error_hint(p->err, "Write BETWEEN and the earlier edge first, as in BETWEEN 2 PRECEDING "
                              "AND 1 FOLLOWING.");
}

static void parse_frame(wr_parser *p, wr_ast_frame *frame) {
    const wr_str start = p->token.text;
    frame->unit = wr_accept(p, "ROWS")     ? WR_AST_FRAME_ROWS
                  : wr_accept(p, "RANGE")  ? WR_AST_FRAME_RANGE
                  : wr_accept(p, "GROUPS") ? WR_AST_FRAME_GROUPS
                                           : WR_AST_NO_FRAME;
    if (frame->unit == WR_AST_NO_FRAME) return;
    const bool has_end = wr_accept(p, "BETWEEN");
    frame->start = parse_edge(p);
    if (has_end) wr_expect(p, "AND");
    frame->end = has_end ? parse_edge(p) : (wr_ast_edge){.kind = WR_AST_CURRENT_ROW};
    frame->at = wr_span_from(p, start);
    check_edges(p, frame);
    if (!wr_accept(p, "EXCLUDE NO OTHERS"))
        wr_refuse(p, "EXCLUDE", "To leave out the current row, end the frame at 1 PRECEDING.");
}

// In parentheses.
static wr_ast_over *parse_definition(wr_parser *p) {
    static const char *const clauses[] = {"PARTITION", "ROWS", "RANGE", "GROUPS", NULL};
    wr_ast_over *over = WR_NODE(p, wr_ast_over);
    *over = (wr_ast_over){.at = p->token.text};
    wr_expect(p, "(");
    if (wr_at_name(p) && !wr_token_is_any(p->token, clauses) && !wr_follows(p, "BY"))
        over->base = wr_parse_name(p, "a window's name");
    if (wr_accept(p, "PARTITION")) {
        wr_expect(p, "BY");
        const bool enclosed = wr_at_row_value(p) && wr_accept(p, "(");
        wr_parse_exprs(p, &over->partition_by);
        if (enclosed) wr_expect(p, ")");
    }
    if (wr_accept(p, "ORDER")) {
        wr_expect(p, "BY");
        over->order = wr_parse_order(p);
    }
    parse_frame(p, &over->frame);
    wr_expect(p, ")");
    over->at = wr_span_from(p, over->at);
    return over;
}

void wr_parse_over(wr_parser *p, wr_ast_expr *call) {
    wr_ast_over *over;
    if (wr_at(p, "(")) {
        over = parse_definition(p);
    } else {
        over = WR_NODE(p, wr_ast_over);
        *over = (wr_ast_over){.at = p->token.text};
        over->base = wr_parse_name(p, "a window, in parentheses or by name");
    }
    call->over = over;
    for (size_t i = 0; i < over->partition_by.count; i++)
        wr_add_child(p, call, over->partition_by.items[i]);
    for (size_t i = 0; i < over->order.count; i++) wr_add_child(p, call, over->order.items[i].expr);
    if (over->frame.start.offset) wr_add_child(p, call, over->frame.start.offset);
    if (over->frame.end.offset) wr_add_child(p, call, over->frame.end.offset);
}

void wr_parse_named_windows(wr_parser *p, wr_ast_query *select) {
    wr_names seen = {0};
    do {
        const wr_ast_name name = wr_parse_name(p, "a name for the window");
        wr_refuse_repeat(p, "window", &seen, name);
        wr_expect(p, "AS");
        wr_ast_over *over = parse_definition(p);
        over->name = name;
        WR_APPEND(p, &select->windows, over);
    } while (wr_accept(p, ","));
}
