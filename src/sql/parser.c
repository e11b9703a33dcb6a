// Scripts and their statements.
#include "sql/grammar.h"

// After its parenthesis.
static const wr_ast_expr *parse_secret(wr_parser *p, wr_str start) {
    if (p->token.kind != WR_TOKEN_STRING) wr_expected(p, "the secret's name in single quotes");
    const wr_str name = wr_take_value(p);
    wr_expect(p, ")");
    wr_ast_expr *secret = wr_new_string(p, name, wr_span_from(p, start));
    secret->is_secret = true;
    return secret;
}

static const wr_ast_expr *parse_option_value(wr_parser *p) {
    wr_token first = p->token;
    if (first.kind == WR_TOKEN_STRING || first.kind == WR_TOKEN_PARAMETER)
        return wr_parse_literal(p);
    if (wr_accept(p, "SECRET (")) return parse_secret(p, first.text);
    if (first.kind == WR_TOKEN_WORD || first.kind == WR_TOKEN_QUOTED_NAME) {
        wr_str word = wr_take_value(p);
        if (wr_at(p, ".") || wr_at(p, "/"))
            wr_syntax_error(p, first.text, "this value must be in single quotes");
        return wr_new_string(p, word, first.text);
    }
    (void)wr_accept(p, "-");
    if (p->token.kind != WR_TOKEN_NUMBER) wr_expected(p, "a value such as 'trades.csv'");
    wr_advance(p);
    (void)wr_parse_unit(p, true);
    wr_str text = wr_span_from(p, first.text);
    return wr_new_string(p, text, text);
}

static void parse_options(wr_parser *p, wr_ast_statement *statement) {
    if (!wr_accept(p, "WITH")) return;
    wr_expect(p, "(");
    wr_names seen = {0};
    while (!wr_at(p, ")")) {
        wr_check_column_count(p, statement->options.count + 1);
        wr_ast_option option = {.name.at = p->token.text};
        if (p->token.kind == WR_TOKEN_STRING) {
            option.name.text = wr_take_value(p);
        } else {
            option.name = wr_parse_label(p, "an option such as path");
        }
        wr_refuse_repeat(p, "option", &seen, option.name);
        wr_expect(p, "=");
        option.value = parse_option_value(p);
        WR_APPEND(p, &statement->options, option);
        WR_APPEND(p, &p->script->option_values, option.value);
        if (statement->kind != WR_AST_SINK && wr_name_equal(option.name.text, WR_STR("path")))
            WR_APPEND(p, &p->script->paths, option.value);
        if (!wr_accept(p, ",")) break;
    }
    if (!wr_accept(p, ")")) wr_expected(p, "',' or ')'");
}

static void parse_source(wr_parser *p, wr_ast_statement *statement) {
    wr_parse_columns(p, statement);
    parse_options(p, statement);
    if (wr_at(p, "AS") && wr_syntax_error(p, p->token.text, "a stream or table cannot be a query"))
        wr_error_hint(p->err, "Use CREATE VIEW to name a query, or CREATE SINK to write it.");
}

static void parse_view(wr_parser *p, wr_ast_statement *statement) {
    statement->column_aliases = wr_parse_column_names(p);
    if (!p->in_database && wr_at(p, "WITH ("))
        wr_syntax_error(p, p->token.text,
                        "an option on a view is not supported here: it needs `weir serve`");
    parse_options(p, statement);
    wr_expect(p, "AS");
    statement->query = wr_parse_query(p);
    wr_refuse_inner_emit(p, "a view");
    if (!statement->is_materialized) return;
    wr_refuse(p, "WITH NO DATA", "A materialized view is always up to date.");
    (void)wr_accept(p, "WITH DATA");
}

void wr_parse_result(wr_parser *p, wr_ast_statement *statement) {
    statement->query = wr_parse_query(p);
    statement->emits_changes = wr_accept(p, "EMIT");
    if (statement->emits_changes && !wr_accept(p, "CHANGES") && wr_expected(p, "CHANGES"))
        wr_error_hint(p->err, "Without EMIT CHANGES, each row comes out once, when it is final.");
}

static void parse_sink(wr_parser *p, wr_ast_statement *statement) {
    if (!wr_at(p, "WITH") && wr_expected(p, "WITH"))
        wr_error_hint(p->err, "Write CREATE SINK name WITH (path = 'out.csv') AS SELECT ...");
    parse_options(p, statement);
    wr_refuse(p, "QOS", "Leave it out: a sink gets every row, and a slow one slows its input.");
    wr_expect(p, "AS");
    wr_parse_result(p, statement);
}

static void parse_function(wr_parser *p, wr_ast_statement *statement) {
    wr_expect(p, "(");
    if (!wr_at(p, ")")) {
        wr_names seen = {0};
        do {
            wr_ast_column argument = {.name = wr_parse_name(p, "an argument's name")};
            if (p->token.kind == WR_TOKEN_WORD) argument.type = wr_parse_type(p);
            wr_add_column(p, statement, "argument", &seen, argument);
        } while (wr_accept(p, ","));
    }
    wr_expect(p, ")");
    wr_type returns = wr_accept(p, "RETURNS") ? wr_parse_type(p) : WR_TYPE(WR_NULL);
    if (!wr_accept(p, "RETURN")) wr_expect(p, "AS");
    const wr_ast_expr *body = wr_parse_expr(p);
    statement->body = returns.kind == WR_NULL ? body : wr_new_cast(p, body->at, body, returns);
}

// After CREATE.
static void parse_create(wr_parser *p, wr_ast_statement *statement) {
    static const struct {
        const char *keyword;
        wr_ast_statement_kind kind;
        void (*parse)(wr_parser *p, wr_ast_statement *statement);
    } forms[] = {
        {"STREAM", WR_AST_STREAM, parse_source},
        {"TABLE", WR_AST_TABLE, parse_source},
        {"VIEW", WR_AST_VIEW, parse_view},
        {"SINK", WR_AST_SINK, parse_sink},
        {"FUNCTION", WR_AST_FUNCTION, parse_function},
    };
    wr_need_server(p, "OR REPLACE", "Leave it out.");
    statement->or_replace = p->in_database && wr_accept(p, "OR REPLACE");
    wr_need_server(p, "MATERIALIZED VIEW", "Use CREATE VIEW.");
    statement->is_materialized = p->in_database && wr_accept(p, "MATERIALIZED");
    if (statement->is_materialized && !wr_at(p, "VIEW")) wr_expected(p, "VIEW");
    p->in_definition = true;
    for (size_t i = 0; i < WR_COUNT(forms); i++) {
        if (!wr_accept(p, forms[i].keyword)) continue;
        wr_need_server(p, "IF NOT EXISTS", "Leave it out.");
        statement->if_not_exists = p->in_database && wr_accept(p, "IF NOT EXISTS");
        if (statement->or_replace && statement->if_not_exists)
            wr_syntax_error(p, p->previous, "OR REPLACE and IF NOT EXISTS contradict each other");
        statement->kind = forms[i].kind;
        statement->name =
            p->in_database ? wr_parse_object_name(p, "a name") : wr_parse_name(p, "a name");
        forms[i].parse(p, statement);
        return;
    }
    wr_expected(p, "STREAM, TABLE, VIEW, SINK or FUNCTION");
}

static void refuse_other_statements(wr_parser *p) {
    static const char roles[] = "Use ALTER USER name ROLE read, write or admin.";
    static const struct {
        const char *keyword, *hint;
    } others[] = {
        {"ALTER", NULL},
        {"DESCRIBE", NULL},
        {"GRANT", roles},
        {"REVOKE", roles},
        {"PREPARE", "Have the driver prepare the statement."},
        {"LISTEN", "Use SUBSCRIBE."},
        {"REFRESH", "A materialized view is always up to date."},
        {"CREATE INDEX", NULL},
        {"CREATE UNIQUE INDEX", NULL},
        {"CREATE SCHEMA", NULL},
        {"CREATE DATABASE", NULL},
        {"CREATE TEMP", NULL},
        {"CREATE TEMPORARY", NULL},
        {"COMMENT", NULL},
        {"MERGE", NULL},
        {"VACUUM", NULL},
        {"ANALYZE", NULL},
    };
    for (size_t i = 0; i < WR_COUNT(others); i++) wr_refuse(p, others[i].keyword, others[i].hint);
}

static void parse_set(wr_parser *p, wr_ast_statement *statement) {
    statement->kind = WR_AST_SET;
    statement->name = wr_parse_name(p, "state_ttl");
    if (!wr_name_equal(statement->name.text, WR_STR("state_ttl")) &&
        wr_syntax_error(p, statement->name.at, "SET can change only state_ttl"))
        wr_error_hint(p->err, "Other settings are options of the command: see 'weir run --help'.");
    if (!wr_accept(p, "TO")) wr_expect(p, "=");
    (void)wr_accept(p, "INTERVAL");
    statement->body = parse_option_value(p);
}

const wr_ast_statement *wr_parse_any_statement(wr_parser *p) {
    wr_str start = p->token.text;
    wr_ast_statement *statement = WR_NODE(p, wr_ast_statement);
    if (!p->in_database && wr_accept(p, "SET")) {
        parse_set(p, statement);
    } else if (!wr_accept_command(p, statement)) {
        refuse_other_statements(p);
        if (wr_accept(p, "CREATE")) {
            parse_create(p, statement);
        } else if (wr_at_query(p)) {
            wr_parse_result(p, statement);
        } else {
            wr_expected(p, p->in_database ? "a statement such as SELECT, INSERT or CREATE"
                                          : "SELECT or CREATE");
        }
    }
    statement->at = wr_span_from(p, start);
    return statement;
}

static void expect_statement_end(wr_parser *p) {
    static const char *const statements[] = {"SELECT", "CREATE", "ROUTE", NULL};
    static const char *const clauses[] = {"FROM",  "WHERE", "GROUP", "HAVING",
                                          "ORDER", "LIMIT", "UNION", NULL};
    wr_token found = p->token;
    if (found.kind == WR_TOKEN_END || wr_accept(p, ";")) return;
    if (!wr_expected(p, "the end of the statement")) return;
    if (wr_token_is_any(found, statements)) {
        wr_error_hint(p->err, "Put a semicolon between statements.");
    } else if (wr_token_is_any(found, clauses)) {
        wr_error_hint(p->err, "Clauses go in this order: SELECT, FROM, WHERE, GROUP BY, HAVING, "
                              "UNION ALL, ORDER BY, LIMIT, EMIT CHANGES.");
    } else if (wr_token_is(found, "[")) {
        wr_error_hint(p->err, "A window goes right after the stream, view or subquery in FROM.");
    }
}

static void check_text(wr_parser *p, wr_str text) {
    size_t valid = wr_utf8_valid_prefix(text);
    const char *bad = memchr(text.data, 0, valid);
    if (!bad && valid < text.size) bad = text.data + valid;
    if (bad && wr_syntax_error(p, (wr_str){bad, 1}, "the script is not UTF-8 text"))
        wr_error_hint(p->err, "Save it as UTF-8.");
}

wr_status wr_parse_script(wr_str text, const wr_limits *limits, wr_arena *arena, wr_ast_script *out,
                          wr_error *err) {
    *out = (wr_ast_script){0};
    if (text.size == 0) return WR_OK;
    wr_parser parser = {.text = text, .limits = *limits, .arena = arena, .script = out, .err = err};
    wr_parser *p = &parser;
    p->previous = p->token.text = (wr_str){text.data, 0};
    check_text(p, text);
    wr_advance(p);

    bool has_query = false;
    while (p->token.kind != WR_TOKEN_END) {
        if (wr_accept(p, ";")) continue;
        p->samples = 0;
        if (wr_at(p, "ROUTE")) {
            wr_parse_route(p);
            expect_statement_end(p);
            continue;
        }
        wr_str start = p->token.text;
        const wr_ast_statement *statement = wr_parse_any_statement(p);
        expect_statement_end(p);
        if (statement->kind == WR_AST_QUERY) {
            if (has_query && wr_syntax_error(p, start, "a script can have only one SELECT"))
                wr_error_hint(err, "Write the others to files with CREATE SINK.");
            has_query = true;
        }
        WR_APPEND(p, &out->statements, statement);
    }
    return p->status;
}

wr_status wr_parse_statement(wr_str text, size_t *offset, const wr_limits *limits, wr_arena *arena,
                             wr_ast_script *out, wr_error *err) {
    *out = (wr_ast_script){0};
    if (*offset >= text.size) return WR_OK;
    text = (wr_str){text.data + *offset, text.size - *offset};
    wr_parser parser = {.text = text,
                        .limits = *limits,
                        .arena = arena,
                        .script = out,
                        .err = err,
                        .in_database = true};
    wr_parser *p = &parser;
    p->previous = p->token.text = (wr_str){text.data, 0};
    do wr_advance(p);
    while (wr_token_is(p->token, ";"));

    if (wr_at(p, "ROUTE")) {
        p->in_definition = true;
        wr_parse_route(p);
    } else if (p->token.kind != WR_TOKEN_END) {
        WR_APPEND(p, &out->statements, wr_parse_any_statement(p));
    }
    // The token after the semicolon is the next statement's, and so is any fault in its bytes.
    if (!wr_at(p, ";")) expect_statement_end(p);
    const size_t size = (size_t)(p->token.text.data + p->token.text.size - text.data);
    check_text(p, (wr_str){text.data, size});
    if (p->status == WR_OK) *offset += size;
    return p->status;
}
