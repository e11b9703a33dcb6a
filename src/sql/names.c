// Names and aliases. People do not choose the headers of their files, so as few words as possible
// are reserved: `end`, `order`, `offset` and `left` are all names where a name is due.
#include "sql/grammar.h"

static const char *const reserved[] = {
    "ALL",    "AND",  "AS",     "CASE",      "DISTINCT", "ELSE",  "EXCEPT",
    "FALSE",  "FROM", "HAVING", "INTERSECT", "NOT",      "NULL",  "OR",
    "SELECT", "THEN", "TRUE",   "UNION",     "WHEN",     "WHERE", NULL,
};

// These can follow a column or a relation, so they need AS to be its alias.
static const char *const clause_words[] = {
    "ANTI",     "SEMI",  "WITHIN",      "ASOF",   "CREATE", "CROSS", "EMIT",
    "FETCH",    "FOR",   "FULL",        "GROUP",  "INNER",  "INTO",  "JOIN",
    "LEFT",     "LIMIT", "NATURAL",     "OFFSET", "ON",     "ORDER", "QUALIFY",
    "RESAMPLE", "RIGHT", "TABLESAMPLE", "USING",  "WINDOW", "WITH",  NULL,
};

bool wr_name_needs_quotes(wr_str name) {
    static const char *const values[] = {"CURRENT_DATE", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP",
                                         NULL};
    wr_token token = wr_lex(name);
    return token.kind != WR_TOKEN_WORD || token.text.size != name.size ||
           wr_token_is_any(token, reserved) || wr_token_is_any(token, values);
}

bool wr_at_name(wr_parser *p) {
    if (p->token.kind != WR_TOKEN_WORD) return p->token.kind == WR_TOKEN_QUOTED_NAME;
    bool starts_clause =
        (wr_token_is(p->token, "GROUP") || wr_token_is(p->token, "ORDER")) && wr_follows(p, "BY");
    return !starts_clause && !wr_token_is_any(p->token, reserved);
}

wr_ast_name wr_parse_label(wr_parser *p, const char *what) {
    wr_ast_name name = {.at = p->token.text};
    bool is_string = p->token.kind == WR_TOKEN_STRING;
    if (p->token.kind == WR_TOKEN_WORD || p->token.kind == WR_TOKEN_QUOTED_NAME) {
        name.text = wr_take_value(p);
    } else if (wr_expected(p, what) && is_string) {
        wr_error_hint(p->err, "A name goes in double quotes; single quotes make text.");
    }
    return name;
}

wr_ast_name wr_parse_name(wr_parser *p, const char *what) {
    wr_token found = p->token;
    if (wr_token_is_any(found, reserved) && wr_expected(p, what)) {
        wr_error_hint(p->err, "If it is meant as a name, put it in double quotes: \"%.*s\".",
                      (int)found.text.size, found.text.data);
    }
    return wr_parse_label(p, what);
}

wr_ast_name wr_parse_object_name(wr_parser *p, const char *what) {
    const wr_ast_name first = wr_parse_name(p, what);
    if (!wr_accept(p, ".")) return first;
    wr_ast_name name = wr_parse_label(p, what);
    name.at = wr_span_from(p, first.at);
    if (!wr_spells(first.text, "PUBLIC") &&
        wr_syntax_error(p, first.at, "only the schema public can be changed, not %s",
                        wr_quote(first.text).text)) {
        p->err->code = "3F000";
        wr_error_hint(p->err, "Leave out the schema.");
    }
    return name;
}

wr_ast_name wr_parse_alias(wr_parser *p) {
    if (wr_token_is(p->token, "AS")) {
        wr_advance(p);
        return wr_parse_label(p, "a name after AS");
    }
    if (!wr_at_name(p) || (p->in_database && wr_token_is(p->token, "RETURNING")))
        return (wr_ast_name){0};
    const wr_token_kind after = wr_peek(p).kind;
    if (wr_token_is(p->token, "EVERY") &&
        (after == WR_TOKEN_NUMBER || after == WR_TOKEN_STRING || after == WR_TOKEN_PARAMETER ||
         wr_follows(p, "INTERVAL")))
        return (wr_ast_name){0}; // of RSTREAM
    if (wr_token_is_any(p->token, clause_words)) {
        wr_token next = wr_peek(p);
        if (!wr_token_is(next, ",") && !wr_token_is(next, "FROM")) return (wr_ast_name){0};
    }
    p->doubtful_name = p->token.text;
    return wr_parse_label(p, "an alias");
}

wr_ast_names wr_parse_column_names(wr_parser *p) {
    wr_ast_names names = {0};
    if (!wr_accept(p, "(")) return names;
    do {
        wr_check_column_count(p, names.count + 1);
        WR_APPEND(p, &names, wr_parse_name(p, "a column's name"));
    } while (wr_accept(p, ","));
    wr_expect(p, ")");
    return names;
}

void wr_check_column_count(wr_parser *p, size_t count) {
    if (count > p->limits.max_columns &&
        wr_syntax_error(p, p->token.text, "there are more than %" PRIu32 " columns",
                        p->limits.max_columns))
        wr_error_hint(p->err, "Raise the limit with the setting max_columns.");
}

void wr_refuse_repeat(wr_parser *p, const char *what, wr_names *seen, wr_ast_name name) {
    if (wr_names_find(seen, name.text) != WR_NONE)
        wr_syntax_error(p, name.at, "the %s %s is given twice", what, wr_quote(name.text).text);
    if (!wr_names_add(seen, name.text, 0, p->arena)) wr_parser_no_memory(p);
}
