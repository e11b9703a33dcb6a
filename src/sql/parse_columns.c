// The columns of a stream or table, and what is declared of them.
#include "sql/grammar.h"

void wr_add_column(wr_parser *p, wr_ast_statement *statement, const char *what, wr_names *seen,
                   wr_ast_column column) {
    wr_refuse_repeat(p, what, seen, column.name);
    wr_check_column_count(p, statement->columns.count + 1);
    WR_APPEND(p, &statement->columns, column);
}

// At PRIMARY KEY. `column` is the one that it follows, or NULL if it lists them.
static void parse_primary_key(wr_parser *p, wr_ast_statement *statement,
                              const wr_ast_name *column) {
    if (statement->primary_key.count &&
        wr_syntax_error(p, p->token.text, "there can be only one PRIMARY KEY"))
        wr_error_hint(p->err, "For a key of several columns, write PRIMARY KEY (a, b).");
    wr_expect(p, "PRIMARY KEY");
    if (column) {
        WR_APPEND(p, &statement->primary_key, *column);
    } else if (wr_at(p, "(")) {
        statement->primary_key = wr_parse_column_names(p);
    } else {
        wr_expected(p, "the key's columns in parentheses");
    }
    wr_names seen = {0};
    for (size_t i = 0; i < statement->primary_key.count; i++)
        wr_refuse_repeat(p, "key column", &seen, statement->primary_key.items[i]);
    (void)wr_accept(p, "NOT ENFORCED");
}

// CONSTRAINT name, which nothing here refers to.
static void skip_constraint_name(wr_parser *p) {
    static const char *const constraints[] = {"PRIMARY", "UNIQUE",     "CHECK",
                                              "FOREIGN", "REFERENCES", NULL};
    if (!wr_token_is(p->token, "CONSTRAINT") || !wr_token_is_any(wr_peek_at(p, 2), constraints))
        return;
    wr_advance(p);
    wr_advance(p);
}

static void refuse_unchecked_constraints(wr_parser *p) {
    if (wr_token_is(p->token, "CHECK") && wr_follows(p, "("))
        wr_not_yet(p, p->token.text, "CHECK", "Leave it out, and filter with WHERE.");
    wr_refuse(p, "FOREIGN KEY", "Leave it out.");
}

static bool accept_constraint(wr_parser *p, wr_ast_statement *statement, wr_ast_column *column) {
    skip_constraint_name(p);
    refuse_unchecked_constraints(p);
    wr_refuse(p, "REFERENCES", "Leave it out.");
    wr_refuse(p, "GENERATED", "Write a computed column as name AS expression.");
    if (wr_at(p, "NOT NULL PRIMARY KEY") && !p->in_database)
        wr_expect(p, "NOT NULL"); // as a key is anyway
    wr_need_server(p, "NOT NULL", "Leave it out, and filter with IS NOT NULL.");
    wr_need_server(p, "DEFAULT", "Use coalesce() in a computed column.");
    const bool is_stored = !column->computed;
    if (wr_at(p, "PRIMARY KEY")) {
        parse_primary_key(p, statement, &column->name);
    } else if (wr_at(p, "UNIQUE")) {
        wr_accept_unique_column(p, statement, column->name);
    } else if (is_stored && p->in_database && wr_accept(p, "NOT NULL")) {
        column->not_null = true;
    } else if (is_stored && p->in_database && !column->default_value && wr_accept(p, "DEFAULT")) {
        column->default_value = wr_parse_arithmetic(p);
        if (column->default_value->holds_query)
            wr_syntax_error(p, column->default_value->at, "a DEFAULT cannot hold a query");
    } else {
        return is_stored && wr_accept(p, "NULL");
    }
    return true;
}

static void parse_column(wr_parser *p, wr_ast_statement *statement, wr_names *seen) {
    static const char *const serials[] = {"SERIAL", "BIGSERIAL", "SMALLSERIAL", NULL};
    skip_constraint_name(p);
    refuse_unchecked_constraints(p);
    if (wr_accept_promise(p, statement)) return;
    if (wr_at(p, "PRIMARY KEY")) {
        parse_primary_key(p, statement, NULL);
        return;
    }
    if (wr_follows(p, "FOR")) {
        wr_parse_stream_watermark(p, statement);
        return;
    }
    wr_ast_column column = {.name = wr_parse_name(p, "a column's name")};
    if (wr_accept(p, "AS")) {
        column.computed = wr_parse_expr(p);
    } else {
        if (wr_token_is_any(p->token, serials))
            wr_not_yet(p, p->token.text, "a serial column",
                       "Use BIGINT. A stream numbers its rows with n AS row_seq().");
        column.type = wr_parse_type(p);
    }
    while (accept_constraint(p, statement, &column)) continue;
    wr_add_column(p, statement, "column", seen, column);
}

void wr_parse_columns(wr_parser *p, wr_ast_statement *statement) {
    if (!wr_accept(p, "(")) return;
    wr_names seen = {0};
    do parse_column(p, statement, &seen);
    while (wr_accept(p, ",") && !wr_at(p, ")"));
    if (!wr_accept(p, ")")) wr_expected(p, "',' or ')'");
}
