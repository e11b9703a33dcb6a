// The FROM clause: a relation with its alias and window, then any number of UNNESTs.
#include "sql/grammar.h"

static void parse_table_function(wr_parser *p, wr_ast_from *from) {
    wr_refuse(p, "BSORT", "ORDER BY a column that has a watermark sorts as it streams.");
    if (wr_accept(p, "TABLE (")) {
        if (!wr_parse_window_function(p, from)) wr_expected(p, "TUMBLE, HOP, CUMULATE or SESSION");
        wr_expect(p, ")");
    } else if (!wr_parse_window_function(p, from)) {
        (void)wr_at(p, "UNNEST");
        if (wr_expected(p, "TUMBLE, HOP, CUMULATE, SESSION or UNNEST"))
            wr_error_hint(p->err, "To read a file, give its path: FROM 'trades.csv'.");
    }
}

static void parse_relation_name(wr_parser *p, wr_ast_from *from) {
    wr_str start = p->token.text;
    if (wr_at(p, "WEIR . REJECTS"))
        wr_not_yet(p, start, "the stream weir.rejects",
                   "Write them to a file with --rejects FILE, and read that.");
    bool is_path = wr_at(p, ".") || wr_at(p, "/") || wr_at(p, "~");
    if (!is_path) from->name = wr_parse_name(p, "a stream, a view or a file's path");
    if ((is_path || wr_at(p, ".") || wr_at(p, "/") || wr_at(p, "-")) &&
        wr_syntax_error(p, start,
                        "expected the name of a stream or view, but this looks like a path"))
        wr_error_hint(p->err, "A path goes in single quotes: FROM 'trades.csv'.");
}

wr_ast_from *wr_parse_relation(wr_parser *p) {
    wr_str start = p->token.text;
    wr_ast_from *from = WR_NODE(p, wr_ast_from);
    wr_enter(p);
    if (p->token.kind == WR_TOKEN_STRING || p->token.kind == WR_TOKEN_PARAMETER) {
        from->kind = WR_AST_FROM_PATH;
        from->expr = wr_parse_literal(p);
        WR_APPEND(p, &p->script->paths, from->expr);
    } else if (wr_accept(p, "(")) {
        from->kind = WR_AST_FROM_QUERY;
        from->query = wr_parse_query(p);
        from->depth = from->query->depth;
        wr_expect(p, ")");
    } else if (wr_at_name(p) && wr_follows(p, "(")) {
        wr_refuse_relation_to_stream(p);
        parse_table_function(p, from);
    } else {
        parse_relation_name(p, from);
    }
    wr_leave(p);
    from->at = wr_span_from(p, start);
    return from;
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

static const wr_ast_from *parse_windowed_relation(wr_parser *p) {
    wr_ast_from *from = wr_parse_relation(p);
    from->bracket = wr_parse_bracket(p);
    parse_relation_alias(p, from);
    if (!from->bracket) from->bracket = wr_parse_bracket(p);
    if (wr_at(p, "[") && wr_syntax_error(p, p->token.text, "this relation already has a window"))
        wr_error_hint(p->err, "To put one window on another, put the first in a subquery.");
    wr_refuse(p, "TABLESAMPLE", "Use WHERE random() < 0.1.");
    wr_refuse(p, "FOR SYSTEM_TIME", NULL);
    return from;
}

static void refuse_join(wr_parser *p, wr_str at) {
    wr_not_yet(p, at, "a join", "FROM takes one stream, view or subquery, and then UNNEST.");
}

// Gives NULL if no join is at the cursor.
static const wr_ast_from *parse_join(wr_parser *p, const wr_ast_from *input) {
    static const char *const others[] = {"RIGHT", "FULL", "NATURAL", "ASOF", "RESAMPLE", NULL};
    wr_str start = p->token.text;
    if (wr_token_is_any(p->token, others)) refuse_join(p, start);
    bool cross = wr_accept(p, ",") || wr_accept(p, "CROSS JOIN");
    bool outer = !cross && (wr_accept(p, "LEFT JOIN") || wr_accept(p, "LEFT OUTER JOIN"));
    if (!cross && !outer && !wr_accept(p, "INNER JOIN") && !wr_accept(p, "JOIN")) return NULL;
    if (!at_unnest(p)) {
        if (wr_follows(p, "(")) wr_refuse_misspelling(p, p->token.text);
        refuse_join(p, wr_span_from(p, start));
    }
    wr_ast_from *from = parse_unnest(p, input);
    from->outer = outer;
    if (cross) return from;

    wr_expect(p, "ON");
    const wr_ast_expr *condition = wr_parse_expr(p);
    if (condition->kind != WR_AST_BOOLEAN || !condition->truth)
        wr_not_yet(p, condition->at, "a join condition", "Write ON true, and filter in WHERE.");
    return from;
}

const wr_ast_from *wr_parse_from(wr_parser *p) {
    const wr_ast_from *from = at_unnest(p) ? parse_unnest(p, NULL) : parse_windowed_relation(p);
    for (;;) {
        const wr_ast_from *joined = parse_join(p, from);
        if (!joined) return from;
        from = joined;
    }
}
