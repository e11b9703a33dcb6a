// Queries that stand in expressions.
#include "sql/grammar.h"

// The token after the parenthesis that closes the group in which this one stands.
static wr_token token_after_group(const wr_parser *p, wr_token token) {
    for (size_t open = 1; open && token.kind != WR_TOKEN_END && token.kind != WR_TOKEN_BAD;
         token = wr_token_after(p, token)) {
        open += wr_token_is(token, "(");
        open -= wr_token_is(token, ")");
    }
    return token;
}

static bool starts_query(const wr_parser *p, wr_token token) {
    static const char *const keywords[] = {"SELECT", "WITH", NULL};
    static const char *const before_parenthesis[] = {"VALUES", "ISTREAM", "DSTREAM", "RSTREAM",
                                                     NULL};
    return wr_token_is_any(token, keywords) || (wr_token_is_any(token, before_parenthesis) &&
                                                wr_token_is(wr_token_after(p, token), "("));
}

bool wr_at_bare_query(const wr_parser *p) {
    return starts_query(p, p->token);
}

// ((SELECT 1) UNION (SELECT 2)) is a query, and ((SELECT 1) + 2) is not.
bool wr_at_subquery(const wr_parser *p) {
    static const char *const continuations[] = {")",     "UNION",  "INTERSECT", "EXCEPT", "ORDER",
                                                "LIMIT", "OFFSET", "FETCH",     NULL};
    if (!wr_token_is(p->token, "(")) return false;
    wr_token first = wr_peek(p);
    uint32_t depth = 0;
    for (; wr_token_is(first, "(") && depth < p->limits.max_nesting; depth++)
        first = wr_token_after(p, first);
    if (!starts_query(p, first)) return false;
    for (wr_token token = first; depth; depth--) {
        token = token_after_group(p, token);
        if (!wr_token_is_any(token, continuations)) return false;
    }
    return true;
}

static wr_ast_expr *parse_subquery(wr_parser *p, wr_ast_expr *node) {
    wr_expect(p, "(");
    wr_enter(p);
    node->query = wr_parse_query(p);
    node->holds_query = true;
    wr_leave(p);
    wr_expect(p, ")");
    node->at = wr_span_from(p, node->at);
    return node;
}

const wr_ast_expr *wr_parse_scalar_query(wr_parser *p) {
    return parse_subquery(p, wr_new_expr(p, WR_AST_SCALAR_QUERY, p->token.text));
}

const wr_ast_expr *wr_parse_exists(wr_parser *p, wr_str start) {
    p->exists_select = wr_peek(p).text.data;
    return parse_subquery(p, wr_new_expr(p, WR_AST_EXISTS, start));
}

const wr_ast_expr *wr_parse_any(wr_parser *p, const wr_ast_exprs *values, const char *comparison,
                                wr_str start) {
    wr_ast_expr *any = wr_new_expr(p, WR_AST_ANY, start);
    any->name.text = wr_str_of(comparison);
    for (size_t i = 0; i < values->count; i++) wr_add_arg(p, any, values->items[i]);
    if (!wr_at_subquery(p))
        wr_not_yet(p, p->token.text, "a comparison with anything here but a subquery",
                   "For a list of values, write x IN (a, b, c), or use (VALUES (a), (b), (c)).");
    return parse_subquery(p, any);
}

const wr_ast_expr *wr_parse_in_query(wr_parser *p, const wr_ast_expr *value) {
    return wr_parse_any(p, &(wr_ast_exprs){.items = &value, .count = 1}, "=", value->at);
}

static const char *opposite_of(const char *comparison) {
    static const char *const pairs[] = {"=", "<>", "<", ">=", ">", "<="};
    size_t at = 0;
    while (strcmp(pairs[at], comparison) != 0) at++;
    return pairs[at ^ 1];
}

// At (ARRAY[a, b]), which gives the same as a comparison with each.
static const wr_ast_expr *parse_listed(wr_parser *p, const wr_ast_expr *value,
                                       const char *comparison, bool all) {
    wr_ast_expr *tests = wr_new_operator(p, all ? "and" : "or", value->at);
    wr_expect(p, "( ARRAY [");
    wr_enter(p);
    do {
        const wr_ast_expr *item = wr_parse_expr(p);
        wr_add_arg(p, tests, wr_apply(p, comparison, item->at, value, item));
    } while (wr_accept(p, ","));
    wr_leave(p);
    wr_expect(p, "] )");
    tests->at = wr_span_from(p, value->at);
    return tests->args.count == 1 ? tests->args.items[0] : tests;
}

// At ($1), ('{a,b}'), or either with ::type[].
static const wr_ast_expr *parse_in_array(wr_parser *p, const wr_ast_expr *value) {
    wr_expect(p, "(");
    const wr_ast_expr *array = wr_parse_literal(p);
    wr_ast_expr *test = wr_apply(p, "$in array", array->at, value, array);
    if (wr_accept(p, "::")) {
        test->type = wr_parse_element_type(p);
        wr_expect(p, "[ ]");
    }
    wr_expect(p, ")");
    test->at = wr_span_from(p, test->at);
    return test;
}

const wr_ast_expr *wr_parse_quantified(wr_parser *p, const wr_ast_expr *value,
                                       const char *comparison) {
    static const char *const quantifiers[] = {"ANY", "SOME", "ALL", NULL};
    if (!wr_token_is_any(p->token, quantifiers) || !wr_follows(p, "(")) return NULL;
    const bool all = wr_token_is(p->token, "ALL");
    wr_advance(p);
    if (wr_follows(p, "ARRAY [")) return parse_listed(p, value, comparison, all);
    const wr_token_kind first = wr_peek(p).kind;
    if ((first == WR_TOKEN_PARAMETER || first == WR_TOKEN_STRING) &&
        strcmp(comparison, all ? "<>" : "=") == 0) {
        const wr_ast_expr *test = parse_in_array(p, value);
        return all ? wr_apply(p, "not", value->at, test, NULL) : test;
    }
    const wr_ast_exprs values = {.items = &value, .count = 1};
    if (!all) return wr_parse_any(p, &values, comparison, value->at);
    return wr_apply(p, "not", value->at,
                    wr_parse_any(p, &values, opposite_of(comparison), value->at), NULL);
}
