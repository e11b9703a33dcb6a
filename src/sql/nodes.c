// Building expression nodes, which is where their depth and weight are kept within bounds.
#include "sql/grammar.h"

wr_ast_expr *wr_new_expr(wr_parser *p, wr_ast_expr_kind kind, wr_str at) {
    wr_ast_expr *expr = WR_NODE(p, wr_ast_expr);
    *expr = (wr_ast_expr){.kind = kind, .at = at, .depth = 1, .weight = 1};
    return expr;
}

wr_ast_expr *wr_new_string(wr_parser *p, wr_str text, wr_str at) {
    wr_ast_expr *string = wr_new_expr(p, WR_AST_STRING, at);
    string->text = text;
    return string;
}

wr_ast_expr *wr_new_one(wr_parser *p, wr_str at) {
    wr_ast_expr *one = wr_new_expr(p, WR_AST_NUMBER, at);
    one->text = WR_STR("1");
    return one;
}

wr_ast_expr *wr_new_operator(wr_parser *p, const char *name, wr_str at) {
    wr_ast_expr *call = wr_new_expr(p, WR_AST_CALL, at);
    call->name = (wr_ast_name){wr_str_of(name), at};
    call->is_operator = true;
    return call;
}

void wr_add_child(wr_parser *p, wr_ast_expr *parent, const wr_ast_expr *child) {
    if (p->status != WR_OK) return;
    parent->holds_query |= child->holds_query;
    parent->depth = WR_MAX(parent->depth, child->depth + 1);
    wr_check_depth(p, parent->depth, parent->at);

    // BETWEEN and CASE x WHEN repeat their operand, so nesting them multiplies the work of a walk.
    parent->weight += child->weight;
    if (parent->weight / 64 > p->text.size + 4096 &&
        wr_syntax_error(p, parent->at, "this expression is too large once it is written out"))
        wr_error_hint(p->err, "Compute the operand of BETWEEN or CASE in a subquery.");
}

void wr_add_arg(wr_parser *p, wr_ast_expr *parent, const wr_ast_expr *arg) {
    wr_add_child(p, parent, arg);
    WR_APPEND(p, &parent->args, arg);
}

wr_ast_expr *wr_apply(wr_parser *p, const char *name, wr_str at, const wr_ast_expr *left,
                      const wr_ast_expr *right) {
    wr_str start = left->at.data < at.data ? left->at : at;
    wr_ast_expr *call = wr_new_operator(p, name, at);
    wr_add_arg(p, call, left);
    if (right) wr_add_arg(p, call, right);
    call->at = wr_span_from(p, start);
    return call;
}

wr_ast_expr *wr_new_cast(wr_parser *p, wr_str start, const wr_ast_expr *in, wr_type type) {
    wr_ast_expr *cast = wr_new_expr(p, WR_AST_CAST, wr_span_from(p, start));
    cast->type = type;
    wr_add_arg(p, cast, in);
    return cast;
}

wr_ast_expr *wr_new_duration(wr_parser *p, wr_str start, const wr_ast_expr *amount,
                             wr_ast_unit unit) {
    wr_ast_expr *duration = wr_new_expr(p, WR_AST_DURATION, wr_span_from(p, start));
    duration->unit = unit;
    wr_add_arg(p, duration, amount);
    return duration;
}
