// The operands of expressions: literals, durations, columns, CASE and parentheses.
#include "sql/grammar.h"

static uint32_t parameter_number(wr_parser *p, wr_str at) {
    enum { NUMBER_MAX = UINT16_MAX }; // as many as PostgreSQL's protocol can bind
    uint32_t number = 0;
    for (size_t i = 1; i < at.size && number <= NUMBER_MAX; i++)
        number = number * 10 + (uint32_t)(at.data[i] - '0');
    if (!p->in_database) {
        if (wr_syntax_error(p, at, "this is not a parameter"))
            wr_error_hint(p->err, "A parameter is written ${name}. $1 needs `weir serve`.");
    } else if (p->in_definition) {
        if (wr_syntax_error(p, at, "a definition cannot hold a parameter"))
            wr_error_hint(p->err, "Write the value itself.");
    } else if (number == 0 || number > NUMBER_MAX) {
        wr_syntax_error(p, at, "parameters are numbered from $1 to $%d", NUMBER_MAX);
    }
    return number;
}

static const wr_ast_expr *parse_parameter(wr_parser *p) {
    wr_ast_expr *expr = wr_new_expr(p, WR_AST_PARAMETER, p->token.text);
    wr_ast_parameter *parameter = WR_NODE(p, wr_ast_parameter);
    parameter->name.at = expr->at;
    parameter->name.text = wr_take_value(p);
    if (expr->at.data[1] != '{') parameter->number = parameter_number(p, expr->at);
    WR_APPEND(p, &p->script->parameters, parameter);
    expr->parameter = parameter;
    return expr;
}

static bool is_literal(wr_token token) {
    return token.kind == WR_TOKEN_NUMBER || token.kind == WR_TOKEN_STRING ||
           token.kind == WR_TOKEN_PARAMETER;
}

const wr_ast_expr *wr_parse_literal(wr_parser *p) {
    if (p->token.kind == WR_TOKEN_PARAMETER) return parse_parameter(p);
    wr_ast_expr_kind kind = p->token.kind == WR_TOKEN_NUMBER ? WR_AST_NUMBER : WR_AST_STRING;
    wr_ast_expr *literal = wr_new_expr(p, kind, p->token.text);
    literal->text = wr_take_value(p);
    return literal;
}

static bool word_touches_previous(const wr_parser *p) {
    return p->token.kind == WR_TOKEN_WORD &&
           p->token.text.data == p->previous.data + p->previous.size;
}

// 5, 5 SECONDS or 5s. With a space before it, a short unit such as `s` is an alias.
static const wr_ast_expr *parse_amount(wr_parser *p) {
    const wr_ast_expr *amount = wr_parse_literal(p);
    bool touches = word_touches_previous(p);
    wr_ast_unit unit = wr_parse_unit(p, touches);
    if (unit) return wr_new_duration(p, amount->at, amount, unit);
    if (touches && amount->kind == WR_AST_NUMBER) {
        wr_advance(p);
        wr_str junk = wr_span_from(p, amount->at);
        if (wr_syntax_error(p, junk, "%s is not a number", wr_quote(junk).text))
            wr_error_hint(p->err, "A name that starts with a digit goes in double quotes.");
    }
    return amount;
}

// After INTERVAL.
static const wr_ast_expr *parse_interval(wr_parser *p, wr_str start) {
    const wr_ast_expr *amount = wr_parse_literal(p);
    wr_ast_unit unit = WR_AST_NO_UNIT;
    wr_str text = wr_str_trim(amount->text);
    if (wr_amount_size(text) == text.size) {
        unit = wr_parse_unit(p, word_touches_previous(p));
        // Otherwise INTERVAL '5' MINTUE would be five seconds with an alias.
        if (!unit && text.size && wr_at_name(p)) wr_refuse_misspelling(p, p->token.text);
        if (!unit && amount->kind == WR_AST_NUMBER) wr_expected(p, "a unit such as SECONDS");
    } else if ((unit = wr_ast_duration_split(text, &text))) {
        amount = wr_new_string(p, text, amount->at);
    }
    if (wr_token_is(p->token, "TO") || wr_follows(p, "TO"))
        wr_not_yet(p, start, "an interval with TO", "Write it as INTERVAL '1 hour 30 minutes'.");
    // Flink wants DAY(3) for an amount of three digits. Here an amount has no such limit.
    if (unit && wr_peek(p).kind == WR_TOKEN_NUMBER && wr_accept(p, "(")) {
        wr_advance(p);
        wr_expect(p, ")");
    }
    return wr_new_duration(p, start, amount, unit);
}

// INTERVAL -5 MINUTE. Without the unit, it is a column named interval, less 5.
static bool at_signed_interval(const wr_parser *p) {
    if (!wr_token_is(p->token, "INTERVAL") || !(wr_follows(p, "-") || wr_follows(p, "+")))
        return false;
    const wr_token amount = wr_peek_at(p, 2), unit = wr_peek_at(p, 3);
    return amount.kind == WR_TOKEN_NUMBER && wr_token_is_unit(unit);
}

static const wr_ast_expr *parse_signed_interval(wr_parser *p, wr_str start) {
    wr_advance(p);
    const bool negative = wr_token_is(p->token, "-");
    wr_advance(p);
    const wr_ast_expr *duration = parse_interval(p, start);
    return negative ? wr_apply(p, "-", start, duration, NULL) : duration;
}

// After INTERVAL: (n) MINUTE.
static const wr_ast_expr *parse_computed_interval(wr_parser *p, wr_str start) {
    const wr_ast_expr *count = wr_parse_primary(p);
    wr_ast_unit unit = wr_parse_unit(p, false);
    if (!unit) wr_expected(p, "a unit such as SECONDS");
    return wr_apply(p, "*", start, count, wr_new_duration(p, start, wr_new_one(p, start), unit));
}

const wr_ast_expr *wr_parse_column(wr_parser *p) {
    wr_ast_expr *column = wr_new_expr(p, WR_AST_NAME, p->token.text);
    WR_APPEND(p, &column->parts, wr_parse_name(p, "a column's name"));
    while (wr_accept(p, ".")) {
        WR_APPEND(p, &column->parts, wr_parse_label(p, "a name after '.'"));
        column->depth++;
        wr_check_depth(p, column->depth, p->previous);
    }
    column->at = wr_span_from(p, column->at);
    return column;
}

// After CASE.
static const wr_ast_expr *parse_case(wr_parser *p, wr_str start) {
    wr_ast_expr *call = wr_new_operator(p, "case", start);
    const wr_ast_expr *operand = NULL;
    if (!wr_at(p, "WHEN")) {
        p->doubtful_name = p->token.text;
        operand = wr_parse_expr(p);
    }
    wr_expect(p, "WHEN");
    do {
        const wr_ast_expr *test = wr_parse_expr(p);
        wr_add_arg(p, call, operand ? wr_apply(p, "=", test->at, operand, test) : test);
        wr_expect(p, "THEN");
        wr_add_arg(p, call, wr_parse_expr(p));
    } while (wr_accept(p, "WHEN"));
    wr_add_arg(p, call,
               wr_accept(p, "ELSE") ? wr_parse_expr(p) : wr_new_expr(p, WR_AST_NULL, start));
    wr_expect(p, "END");
    call->at = wr_span_from(p, start);
    return call;
}

// After the parenthesis.
static const wr_ast_expr *parse_parenthesised(wr_parser *p, wr_str start) {
    const wr_ast_expr *inner = wr_parse_expr(p);
    if (wr_accept(p, ",")) return wr_parse_row_test(p, start, inner);
    wr_expect(p, ")");
    wr_ast_expr *wider = WR_NODE(p, wr_ast_expr);
    if (wider != inner) *wider = *inner;
    wider->at = wr_span_from(p, start);
    return wider;
}

// Gives NULL if the word is only a name.
static const wr_ast_expr *parse_keyword_operand(wr_parser *p) {
    wr_str start = p->token.text;
    if (wr_accept(p, "NULL")) return wr_new_expr(p, WR_AST_NULL, start);
    if (wr_accept(p, "TRUE") || wr_accept(p, "FALSE")) {
        wr_ast_expr *boolean = wr_new_expr(p, WR_AST_BOOLEAN, start);
        boolean->truth = wr_spells(start, "TRUE");
        return boolean;
    }
    if (wr_follows(p, "(") && wr_accept(p, "EXISTS")) return wr_parse_exists(p, start);
    if (wr_accept(p, "CASE")) return parse_case(p, start);
    if (is_literal(wr_peek(p)) && wr_accept(p, "INTERVAL")) return parse_interval(p, start);
    if (at_signed_interval(p)) return parse_signed_interval(p, start);
    if (wr_at(p, "INTERVAL (")) {
        wr_advance(p);
        return parse_computed_interval(p, start);
    }
    if (wr_at_typed_literal(p)) {
        wr_type type = wr_parse_type(p);
        if (!is_literal(p->token)) wr_expected(p, "a string");
        return wr_new_cast(p, start, wr_parse_literal(p), type);
    }
    bool date = wr_accept(p, "CURRENT_DATE");
    if (date || wr_accept(p, "CURRENT_TIMESTAMP") || wr_accept(p, "LOCALTIMESTAMP")) {
        (void)wr_accept(p, "( )");
        wr_ast_expr *now = wr_new_operator(p, "now", start);
        return date ? wr_new_cast(p, start, now, WR_TYPE(WR_DATE)) : now;
    }
    if (wr_at(p, "ARRAY ["))
        wr_not_yet(p, start, "ARRAY[...]", "Arrays are JSON: write json_build_array(a, b).");
    return NULL;
}

// pg_catalog.f( or public.f(
static bool at_qualified_call(const wr_parser *p) {
    return (wr_token_names(p->token, "PG_CATALOG") || wr_token_names(p->token, "PUBLIC")) &&
           wr_follows(p, ".") && wr_token_is(wr_peek_at(p, 3), "(");
}

const wr_ast_expr *wr_parse_primary(wr_parser *p) {
    wr_token token = p->token;
    if (token.kind == WR_TOKEN_STRING) return wr_parse_literal(p);
    if (is_literal(token)) return parse_amount(p);
    if (wr_at_subquery(p)) return wr_parse_scalar_query(p);
    if (wr_accept(p, "(")) return parse_parenthesised(p, token.text);
    const wr_ast_expr *operand = token.kind == WR_TOKEN_WORD ? parse_keyword_operand(p) : NULL;
    if (operand) return operand;
    if (at_qualified_call(p)) {
        wr_advance(p);
        wr_advance(p);
    }
    if (wr_at_name(p)) return wr_follows(p, "(") ? wr_parse_call(p) : wr_parse_column(p);

    bool after_comma = wr_spells(p->previous, ",");
    bool before_comma = wr_follows(p, ",") || wr_follows(p, "FROM");
    p->tried_count = 0; // any name could have stood here
    if (!wr_expected(p, "an expression")) return wr_new_expr(p, WR_AST_NULL, token.text);
    if (token.kind == WR_TOKEN_WORD && (before_comma || !after_comma)) {
        wr_error_hint(p->err, "If it is meant as a name, put it in double quotes: \"%.*s\".",
                      (int)token.text.size, token.text.data);
    } else if (after_comma) {
        wr_error_hint(p->err, "Remove the comma before it.");
    }
    return wr_new_expr(p, WR_AST_NULL, token.text);
}
