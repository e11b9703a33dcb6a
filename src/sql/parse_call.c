// Calls: ordinary ones, aggregates with their clauses, and those that SQL gives keywords.
#include "sql/grammar.h"

// Each of these parses what is inside the parentheses, into `call`.

static void parse_cast(wr_parser *p, wr_ast_expr *call) {
    call->kind = WR_AST_CAST;
    call->lenient = wr_spells(call->name.text, "TRY_CAST");
    wr_add_arg(p, call, wr_parse_expr(p));
    wr_expect(p, "AS");
    wr_parse_cast_type(p, call);
}

static void parse_date(wr_parser *p, wr_ast_expr *call) {
    call->kind = WR_AST_CAST;
    call->type = WR_TYPE(WR_DATE);
    wr_add_arg(p, call, wr_parse_expr(p));
}

static void parse_extract(wr_parser *p, wr_ast_expr *call) {
    call->name.text = WR_STR("date_part");
    if (p->token.kind == WR_TOKEN_STRING || p->token.kind == WR_TOKEN_PARAMETER) {
        wr_add_arg(p, call, wr_parse_literal(p));
    } else {
        wr_ast_name field = wr_parse_name(p, "a field such as HOUR");
        wr_add_arg(p, call, wr_new_string(p, field.text, field.at));
    }
    wr_expect(p, "FROM");
    wr_add_arg(p, call, wr_parse_expr(p));
}

static void parse_position(wr_parser *p, wr_ast_expr *call) {
    call->name.text = WR_STR("strpos");
    const wr_ast_expr *sought = wr_parse_arithmetic(p);
    wr_expect(p, "IN");
    wr_add_arg(p, call, wr_parse_arithmetic(p));
    wr_add_arg(p, call, sought);
}

static void parse_substring(wr_parser *p, wr_ast_expr *call) {
    wr_parse_args(p, call);
    if (call->args.count != 1) return;
    const wr_ast_expr *start = wr_accept(p, "FROM") ? wr_parse_expr(p) : NULL;
    const wr_ast_expr *count = wr_accept(p, "FOR") ? wr_parse_expr(p) : NULL;
    if (!start && wr_accept(p, "FROM")) start = wr_parse_expr(p);
    if (!start && count) start = wr_new_one(p, count->at);
    if (start) wr_add_arg(p, call, start);
    if (count) wr_add_arg(p, call, count);
}

static void parse_overlay(wr_parser *p, wr_ast_expr *call) {
    wr_parse_args(p, call);
    if (!wr_accept(p, "PLACING")) return;
    wr_add_arg(p, call, wr_parse_expr(p));
    wr_expect(p, "FROM");
    wr_add_arg(p, call, wr_parse_expr(p));
    if (wr_accept(p, "FOR")) wr_add_arg(p, call, wr_parse_expr(p));
}

static void parse_trim(wr_parser *p, wr_ast_expr *call) {
    call->name.text = WR_STR("btrim");
    if (!wr_follows(p, ")") && !wr_accept(p, "BOTH")) {
        if (wr_accept(p, "LEADING")) {
            call->name.text = WR_STR("ltrim");
        } else if (wr_accept(p, "TRAILING")) {
            call->name.text = WR_STR("rtrim");
        }
    }
    const wr_ast_expr *first = wr_at(p, "FROM") ? NULL : wr_parse_expr(p);
    if (wr_accept(p, "FROM")) wr_parse_args(p, call);
    if (first) wr_add_arg(p, call, first);
    if (wr_accept(p, ",")) wr_parse_args(p, call);
}

static void parse_call_order(wr_parser *p, wr_ast_expr *call) {
    wr_expect(p, "ORDER BY");
    call->order = wr_parse_order(p);
    for (size_t i = 0; i < call->order.count; i++) wr_add_child(p, call, call->order.items[i].expr);
}

// It can stand inside the parentheses, or after them.
static void parse_null_treatment(wr_parser *p, wr_ast_expr *call) {
    static const char *const choosing[] = {"LAG",        "LEAD",      "FIRST_VALUE",
                                           "LAST_VALUE", "NTH_VALUE", NULL};
    static const char *const skipping[] = {"FIRST", "LAST", NULL};
    const wr_str start = p->token.text;
    call->ignore_nulls |= wr_accept(p, "IGNORE NULLS");
    if (start.data == p->token.text.data && !wr_accept(p, "RESPECT NULLS")) return;
    const wr_token name = {.kind = WR_TOKEN_WORD, .text = call->name.text};
    if (wr_token_is_any(name, choosing) || (call->ignore_nulls && wr_token_is_any(name, skipping)))
        return;
    if (wr_syntax_error(p, wr_span_from(p, start), "%s cannot take %s NULLS",
                        wr_quote(name.text).text, call->ignore_nulls ? "IGNORE" : "RESPECT"))
        wr_error_hint(p->err, "That is for lag, lead, first_value, last_value and nth_value. An "
                              "aggregate can take FILTER (WHERE x IS NOT NULL).");
}

static void parse_ordinary(wr_parser *p, wr_ast_expr *call) {
    call->star = wr_accept(p, "*");
    if (call->star || wr_at(p, ")")) return;
    if (wr_at_bare_query(p) &&
        wr_syntax_error(p, p->token.text, "a subquery needs parentheses of its own"))
        wr_error_hint(p->err, "Write f((SELECT ...)).");
    call->distinct = !wr_accept(p, "ALL") && wr_accept(p, "DISTINCT");
    p->doubtful_name = p->token.text;
    wr_parse_args(p, call);
    if (wr_token_is(p->token, "=>"))
        wr_not_yet(p, p->token.text, "a named argument", "Give the arguments by position.");
    parse_null_treatment(p, call);
    if (wr_at(p, "ORDER")) parse_call_order(p, call);
    if (p->doubtful_name.data == p->previous.data) (void)wr_at(p, "DISTINCT");
}

static void parse_aggregate_clauses(wr_parser *p, wr_ast_expr *call) {
    wr_str within = p->token.text;
    if (wr_accept(p, "WITHIN GROUP")) {
        if (call->order.count)
            wr_syntax_error(p, within, "a call cannot have both ORDER BY and WITHIN GROUP");
        call->within_group = true;
        wr_expect(p, "(");
        parse_call_order(p, call);
        wr_expect(p, ")");
    }
    if (wr_accept(p, "FILTER (")) {
        wr_expect(p, "WHERE");
        call->filter = wr_parse_expr(p);
        wr_add_child(p, call, call->filter);
        wr_expect(p, ")");
    }
    parse_null_treatment(p, call);
    if (wr_accept(p, "OVER")) wr_parse_over(p, call);
}

static const struct {
    const char *name;
    void (*parse)(wr_parser *p, wr_ast_expr *call);
} special[] = {
    {"CAST", parse_cast},         {"TRY_CAST", parse_cast},       {"EXTRACT", parse_extract},
    {"POSITION", parse_position}, {"SUBSTRING", parse_substring}, {"OVERLAY", parse_overlay},
    {"TRIM", parse_trim},         {"DATE", parse_date},
};
static const char *const group_windows[] = {"TUMBLE",        "TUMBLE_START", "TUMBLE_END",
                                            "HOP",           "HOP_START",    "HOP_END",
                                            "SESSION_START", "SESSION_END",  NULL};

bool wr_name_has_own_syntax(wr_str name) {
    static const char *const words[] = {"ANY", "ARRAY", "EXISTS", "INTERVAL", "ROW", "SOME", NULL};
    const wr_token token = wr_lex(name);
    for (size_t i = 0; i < WR_COUNT(special); i++) {
        if (wr_token_is(token, special[i].name)) return true;
    }
    return wr_name_needs_quotes(name) || wr_token_is_any(token, group_windows) ||
           wr_token_is_any(token, words);
}

const wr_ast_expr *wr_parse_call(wr_parser *p) {
    if (wr_token_is_any(p->token, group_windows) &&
        wr_syntax_error(p, p->token.text, "a window goes in FROM, not in an expression"))
        wr_error_hint(
            p->err,
            "Write FROM s [RANGE 1 MINUTE SLIDE 1 MINUTE], and select window_start or window_end.");
    wr_token name = p->token;
    wr_ast_expr *call = wr_new_expr(p, WR_AST_CALL, name.text);
    call->name = wr_parse_name(p, "a function's name");
    wr_expect(p, "(");
    for (size_t i = 0; i < WR_COUNT(special); i++) {
        if (!wr_token_is(name, special[i].name)) continue;
        special[i].parse(p, call);
        call->is_operator = true;
    }
    if (!call->is_operator) parse_ordinary(p, call);
    wr_expect(p, ")");
    if (!call->is_operator) parse_aggregate_clauses(p, call);
    call->at = wr_span_from(p, name.text);
    return call;
}
