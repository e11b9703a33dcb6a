// The FROM clause: relations with their aliases and windows, and the joins and UNNESTs between
// them.
#include "sql/grammar.h"

static bool parse_known_function(wr_parser *p, wr_ast_from *from) {
    return wr_parse_window_function(p, from) || wr_parse_bsort(p, from);
}

static void parse_table_function(wr_parser *p, wr_ast_from *from) {
    if (wr_accept(p, "TABLE (")) {
        if (!parse_known_function(p, from))
            wr_expected(p, "TUMBLE, HOP, CUMULATE, SESSION or BSORT");
        wr_expect(p, ")");
    } else if (!parse_known_function(p, from)) {
        (void)wr_at(p, "UNNEST");
        if (wr_expected(p, "TUMBLE, HOP, CUMULATE, SESSION, BSORT or UNNEST"))
            wr_error_hint(p->err, "To read a file, give its path: FROM 'trades.csv'.");
    }
}

// Without a database, public.csv is more likely a path.
static bool accept_schema(wr_parser *p, wr_ast_from *from) {
    if (!p->in_database || !wr_follows(p, ".")) return false;
    if (wr_token_names(p->token, "WEIR") && wr_token_is(wr_peek_at(p, 3), ".")) { // the database
        wr_advance(p);
        wr_advance(p);
    }
    const bool is_public = wr_token_names(p->token, "PUBLIC");
    if (!is_public && !wr_token_names(p->token, "WEIR") &&
        !wr_token_names(p->token, "PG_CATALOG") && !wr_token_names(p->token, "INFORMATION_SCHEMA"))
        return false;
    const wr_ast_name schema = wr_parse_label(p, "a schema");
    wr_expect(p, ".");
    from->name = wr_parse_label(p, "a name after '.'");
    from->name.at = wr_span_from(p, schema.at);
    if (is_public) return true;
    from->kind = WR_AST_FROM_SYSTEM;
    from->schema = schema;
    return true;
}

static void parse_relation_name(wr_parser *p, wr_ast_from *from) {
    wr_str start = p->token.text;
    if (wr_accept(p, "WEIR . REJECTS")) {
        from->kind = WR_AST_FROM_REJECTS;
        from->name = (wr_ast_name){WR_STR("rejects"), wr_span_from(p, start)};
        return;
    }
    if (accept_schema(p, from)) return;
    bool is_path = wr_at(p, ".") || wr_at(p, "/") || wr_at(p, "~");
    if (!is_path) from->name = wr_parse_name(p, "a stream, a view or a file's path");
    if ((is_path || wr_at(p, ".") || wr_at(p, "/") || wr_at(p, "-")) &&
        wr_syntax_error(p, start,
                        "expected the name of a stream or view, but this looks like a path"))
        wr_error_hint(p->err, "A path goes in single quotes: FROM 'trades.csv'.");
}

// A FROM before any JOIN shows a query whose first word is misspelled.
static bool at_nested_joins(const wr_parser *p) {
    if (!wr_token_is(p->token, "(") || wr_at_subquery(p)) return false;
    wr_token token = p->token;
    for (size_t open = 1; open && token.kind != WR_TOKEN_END && token.kind != WR_TOKEN_BAD;) {
        token = wr_token_after(p, token);
        if (open == 1 && wr_token_is(token, "FROM")) return false;
        if (wr_token_is(token, "JOIN")) break;
        open += wr_token_is(token, "(");
        open -= wr_token_is(token, ")");
    }
    return true;
}

static wr_ast_from *parse_joins(wr_parser *p);

static wr_ast_from *parse_nested_joins(wr_parser *p) {
    wr_expect(p, "(");
    if (!wr_at_query(p)) p->doubtful_name = p->token.text; // it may be a misspelled SELECT
    wr_ast_from *from = parse_joins(p);
    if (from->kind != WR_AST_FROM_JOIN && from->kind != WR_AST_FROM_UNNEST) wr_expected(p, "JOIN");
    wr_expect(p, ")");
    return from;
}

wr_ast_from *wr_parse_relation(wr_parser *p) {
    wr_str start = p->token.text;
    wr_ast_from *from = WR_NODE(p, wr_ast_from);
    wr_enter(p);
    if (p->token.kind == WR_TOKEN_STRING || p->token.kind == WR_TOKEN_PARAMETER) {
        from->kind = WR_AST_FROM_PATH;
        from->expr = wr_parse_literal(p);
        WR_APPEND(p, &p->script->paths, from->expr);
    } else if (at_nested_joins(p)) {
        from = parse_nested_joins(p);
    } else if (wr_accept(p, "(")) {
        from->kind = WR_AST_FROM_QUERY;
        from->query = wr_parse_query(p);
        from->depth = from->query->depth;
        wr_expect(p, ")");
    } else if (wr_at_observation(p)) {
        from->kind = WR_AST_FROM_QUERY;
        from->query = wr_parse_observation(p);
        from->depth = from->query->depth;
    } else if (wr_at(p, "LATERAL (")) {
        wr_not_yet(p, start, "a LATERAL subquery",
                   "Put it in the select list or in EXISTS, or use an ASOF or RESAMPLE JOIN.");
    } else if (wr_at_name(p) && wr_follows(p, "(")) {
        parse_table_function(p, from);
    } else {
        parse_relation_name(p, from);
    }
    wr_leave(p);
    from->at = wr_span_from(p, start);
    return from;
}

void wr_parse_function_input(wr_parser *p, wr_ast_from *function) {
    if (!wr_follows(p, ",")) (void)wr_accept(p, "TABLE");
    wr_ast_from *input = wr_parse_relation(p);
    if (input->kind != WR_AST_FROM_UNNEST) wr_parse_sample(p, input);
    function->input = input;
    function->depth = input->depth + 1;
}

static void parse_relation_alias(wr_parser *p, wr_ast_from *from) {
    from->alias = wr_parse_alias(p);
    if (from->alias.text.size) from->column_aliases = wr_parse_column_names(p);
}

static bool at_unnest(wr_parser *p) {
    return wr_at(p, "UNNEST (") || wr_at(p, "LATERAL UNNEST (");
}

static wr_ast_from *parse_unnest(wr_parser *p, const wr_ast_from *input) {
    wr_ast_from *from = WR_NODE(p, wr_ast_from);
    from->kind = WR_AST_FROM_UNNEST;
    from->input = input;
    from->depth = input ? input->depth + 1 : 1;
    (void)wr_accept(p, "LATERAL");
    wr_str start = p->token.text;
    wr_check_depth(p, from->depth, start);
    wr_expect(p, "UNNEST (");
    from->expr = wr_parse_expr(p);
    if (wr_at(p, ","))
        wr_not_yet(p, start, "UNNEST of several arrays", "Write a CROSS JOIN UNNEST for each.");
    wr_expect(p, ")");
    from->ordinality = wr_accept(p, "WITH ORDINALITY");
    from->at = wr_span_from(p, start);
    parse_relation_alias(p, from);
    return from;
}

// `as_of` is NULL where there may be none.
static void parse_as_of(wr_parser *p, const wr_ast_expr **as_of) {
    const wr_str start = p->token.text;
    if (!wr_accept(p, "FOR SYSTEM_TIME")) return;
    wr_expect(p, "AS OF");
    const wr_ast_expr *time = wr_parse_arithmetic(p);
    if (as_of && !*as_of) {
        *as_of = time;
    } else if (wr_syntax_error(p, wr_span_from(p, start),
                               "FOR SYSTEM_TIME belongs once after the right input of a JOIN")) {
        wr_error_hint(p->err, "Write a JOIN b FOR SYSTEM_TIME AS OF a.ts ON a.k = b.k.");
    }
}

static wr_ast_from *parse_windowed_relation(wr_parser *p, const wr_ast_expr **as_of) {
    wr_ast_from *from = wr_parse_relation(p);
    // What was in parentheses may have its own already.
    if (from->kind == WR_AST_FROM_UNNEST || from->alias.text.size || from->bracket) return from;
    wr_parse_sample(p, from);
    from->bracket = wr_parse_bracket(p);
    wr_parse_sample(p, from);
    parse_as_of(p, as_of);
    parse_relation_alias(p, from);
    wr_parse_sample(p, from);
    if (!from->bracket) from->bracket = wr_parse_bracket(p);
    if (wr_at(p, "[") && wr_syntax_error(p, p->token.text, "this relation already has a window"))
        wr_error_hint(p->err, "To put one window on another, put the first in a subquery.");
    wr_parse_sample(p, from);
    parse_as_of(p, as_of);
    return from;
}

// ---- Joins

static bool accept_form(wr_parser *p, wr_ast_join_form *form) {
    static const struct {
        const char *phrase;
        wr_ast_join_form form;
    } forms[] = {{"LEFT SEMI", WR_AST_SEMI}, {"LEFT ANTI", WR_AST_ANTI}, {"INNER", WR_AST_INNER},
                 {"LEFT", WR_AST_LEFT},      {"RIGHT", WR_AST_RIGHT},    {"FULL", WR_AST_FULL},
                 {"SEMI", WR_AST_SEMI},      {"ANTI", WR_AST_ANTI}};
    for (size_t i = 0; i < WR_COUNT(forms); i++) {
        if (!wr_accept(p, forms[i].phrase)) continue;
        *form = forms[i].form;
        if (*form == WR_AST_LEFT || *form == WR_AST_RIGHT || *form == WR_AST_FULL)
            (void)wr_accept(p, "OUTER");
        return true;
    }
    return false;
}

// Takes the words up to JOIN, if they are at the cursor.
static bool accept_join(wr_parser *p, wr_ast_join *join, bool *cross) {
    const wr_str start = p->token.text;
    *join = (wr_ast_join){0};
    *cross = wr_accept(p, "CROSS");
    join->resample = !*cross && wr_accept(p, "RESAMPLE");
    if (!*cross && !join->resample) {
        join->natural = wr_accept(p, "NATURAL");
        join->asof = !join->natural && wr_accept(p, "ASOF");
        if (!accept_form(p, &join->form) && !join->natural && !join->asof && !wr_at(p, "JOIN"))
            return false;
        if (!join->natural && !join->asof) join->asof = wr_accept(p, "ASOF");
    }
    wr_expect(p, "JOIN");
    join->at = wr_span_from(p, start);
    return true;
}

static void parse_within(wr_parser *p, wr_ast_join *join) {
    const wr_str at = p->token.text;
    if (join->within || !wr_accept(p, "WITHIN")) return;
    join->within = wr_parse_length(p);
    if ((join->asof || join->as_of) && wr_syntax_error(p, at, "an ASOF join takes no WITHIN"))
        wr_error_hint(p->err, "Limit a match's age in ON: AND b.ts >= a.ts - INTERVAL '1' MINUTE.");
}

static void parse_join_condition(wr_parser *p, wr_ast_join *join) {
    parse_within(p, join);
    if (join->natural) return;
    if (wr_accept(p, "ON")) {
        join->on = wr_parse_expr(p);
    } else if (wr_accept(p, "USING")) {
        if (!wr_at(p, "(")) wr_expect(p, "(");
        join->using = wr_parse_column_names(p);
        wr_names seen = {0};
        for (size_t i = 0; i < join->using.count; i++)
            wr_refuse_repeat(p, "column", &seen, join->using.items[i]);
    } else if (!join->within && !join->resample && wr_expected(p, "ON, USING or WITHIN") &&
               !p->err->hint[0]) {
        wr_error_hint(p->err, "To pair each row with every other, write CROSS JOIN.");
    }
    parse_within(p, join);
    if (join->resample && !join->within && wr_expected(p, "WITHIN"))
        wr_error_hint(p->err, "Say how near rows must be: a RESAMPLE JOIN b WITHIN 5 SECONDS.");
}

static wr_ast_from *join_of(wr_parser *p, wr_ast_from *left, wr_ast_from *right, wr_ast_join join) {
    if (!left) return right;
    wr_ast_from *from = WR_NODE(p, wr_ast_from);
    *from = (wr_ast_from){.kind = WR_AST_FROM_JOIN,
                          .at = wr_span_from(p, left->at),
                          .input = left,
                          .right = right,
                          .join = join,
                          .depth = WR_MAX(left->depth, right->depth) + 1};
    wr_check_depth(p, from->depth, join.at);
    return from;
}

static wr_ast_from *parse_joined_unnest(wr_parser *p, const wr_ast_from *input, wr_ast_join join,
                                        bool cross) {
    if ((join.form > WR_AST_LEFT || join.natural || join.asof || join.resample) &&
        wr_syntax_error(p, join.at, "UNNEST cannot be joined in this way"))
        wr_error_hint(p->err, "Write CROSS JOIN UNNEST(...), or LEFT JOIN UNNEST(...) ON true.");
    wr_ast_from *from = parse_unnest(p, input);
    from->outer = join.form == WR_AST_LEFT;
    if (cross) return from;

    wr_expect(p, "ON");
    const wr_ast_expr *condition = wr_parse_expr(p);
    if (condition->kind == WR_AST_BOOLEAN && condition->truth) return from;
    from->join.on = condition;
    return from;
}

static wr_ast_from *parse_join(wr_parser *p, wr_ast_from *left, wr_ast_join join, bool cross) {
    if (wr_follows(p, "(")) wr_refuse_misspelling(p, p->token.text);
    wr_ast_from *right =
        parse_windowed_relation(p, join.asof || join.resample ? NULL : &join.as_of);
    if (!cross) parse_join_condition(p, &join);
    return join_of(p, left, right, join);
}

// A comma binds less tightly than JOIN. But an UNNEST can read all that is before it, so it takes
// that as its input, commas and all.
static wr_ast_from *parse_joins(wr_parser *p) {
    wr_ast_from *listed = NULL; // before the last comma
    wr_ast_from *from = at_unnest(p) ? parse_unnest(p, NULL) : parse_windowed_relation(p, NULL);
    bool spans_comma = false;
    for (wr_ast_join comma = {0};;) {
        wr_ast_join join = {.at = p->token.text};
        bool cross = true;
        const bool is_comma = wr_accept(p, ",");
        if (!is_comma && !accept_join(p, &join, &cross)) return join_of(p, listed, from, comma);
        if (at_unnest(p)) {
            spans_comma |= is_comma || listed;
            from = parse_joined_unnest(p, join_of(p, listed, from, comma), join, cross);
            listed = NULL;
        } else if (is_comma) {
            listed = join_of(p, listed, from, comma);
            comma = join;
            spans_comma = false;
            from = parse_windowed_relation(p, NULL);
        } else {
            if (spans_comma && (join.form == WR_AST_RIGHT || join.form == WR_AST_FULL) &&
                wr_syntax_error(p, join.at, "this join cannot follow both a comma and an UNNEST"))
                wr_error_hint(p->err, "Write CROSS JOIN in place of the comma.");
            from = parse_join(p, from, join, cross);
        }
    }
}

const wr_ast_from *wr_parse_from(wr_parser *p) {
    return parse_joins(p);
}
