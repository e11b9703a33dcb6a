// Operators, with PostgreSQL's precedence.
#include "sql/grammar.h"

// From the loosest to the tightest.
typedef enum {
    OR,
    AND,
    NOT,
    IS,
    COMPARISON,
    MEMBERSHIP, // BETWEEN, IN, LIKE
    OTHER,
    SUM,
    PRODUCT,
    POWER,
    TIME_ZONE,
} precedence;

typedef struct {
    const char *phrase, *name;
    precedence level;
} binary_operator;

static const binary_operator binary_operators[] = {
    {"=", "=", COMPARISON},   {"<>", "<>", COMPARISON}, {"!=", "<>", COMPARISON},
    {"<", "<", COMPARISON},   {"<=", "<=", COMPARISON}, {">", ">", COMPARISON},
    {">=", ">=", COMPARISON}, {"||", "||", OTHER},      {"->", "->", OTHER},
    {"->>", "->>", OTHER},    {"~", "~", OTHER},        {"~*", "~*", OTHER},
    {"!~", "!~", OTHER},      {"!~*", "!~*", OTHER},    {"+", "+", SUM},
    {"-", "-", SUM},          {"*", "*", PRODUCT},      {"/", "/", PRODUCT},
    {"%", "%", PRODUCT},      {"^", "^", POWER},        {"AT TIME ZONE", "at time zone", TIME_ZONE},
};

static const wr_ast_expr *parse_from_level(wr_parser *p, precedence level);

// These all compare by code point, as text always does.
static bool accept_collation(wr_parser *p) {
    if (!wr_token_is(p->token, "COLLATE")) return false;
    const size_t words = wr_follows(p, "PG_CATALOG .") ? 3 : 1;
    const wr_token name = wr_peek_at(p, words);
    if (!wr_token_names(name, "DEFAULT") && !wr_token_names(name, "C") &&
        !wr_token_names(name, "POSIX"))
        return false;
    for (size_t i = 0; i <= words; i++) wr_advance(p);
    return true;
}

static const wr_ast_expr *parse_postfix(wr_parser *p) {
    const wr_ast_expr *expr = wr_parse_primary(p);
    for (;;) {
        wr_str at = p->token.text;
        if (wr_accept(p, "::")) {
            wr_ast_expr *cast = wr_new_cast(p, expr->at, expr, WR_TYPE(WR_NULL));
            wr_parse_cast_type(p, cast);
            expr = cast;
        } else if (wr_accept(p, "[")) {
            const wr_ast_expr *index = wr_parse_expr(p);
            wr_expect(p, "]");
            expr = wr_apply(p, "[]", at, expr, index);
        } else if (wr_accept(p, ".")) {
            wr_ast_name key = wr_parse_label(p, "a key after '.'");
            expr = wr_apply(p, ".", at, expr, wr_new_string(p, key.text, key.at));
        } else if (!accept_collation(p)) {
            return expr;
        }
    }
}

static const wr_ast_expr *parse_prefix(wr_parser *p) {
    wr_str at = p->token.text;
    const wr_ast_expr *expr;
    wr_enter(p);
    if (wr_accept(p, "NOT")) {
        expr = wr_apply(p, "not", at, parse_from_level(p, NOT), NULL);
    } else if (wr_accept(p, "-")) {
        expr = wr_apply(p, "-", at, parse_prefix(p), NULL);
    } else if (wr_accept(p, "+")) {
        expr = parse_prefix(p);
    } else {
        expr = parse_postfix(p);
    }
    wr_leave(p);
    return expr;
}

static const wr_ast_expr *negate_if(wr_parser *p, bool negated, wr_str at,
                                    const wr_ast_expr *test) {
    return negated ? wr_apply(p, "not", at, test, NULL) : test;
}

// The rules from here on continue `left`, or give NULL if their operator is not at the cursor.

static const wr_ast_expr *parse_chain(wr_parser *p, const wr_ast_expr *left, precedence level) {
    const char *keyword = level == AND ? "AND" : "OR";
    if (!wr_at(p, keyword)) return NULL;
    wr_str start = left->at;
    wr_ast_expr *chain = wr_new_operator(p, level == AND ? "and" : "or", p->token.text);
    wr_add_arg(p, chain, left);
    while (wr_accept(p, keyword)) wr_add_arg(p, chain, parse_from_level(p, level + 1));
    chain->at = wr_span_from(p, start);
    return chain;
}

static const wr_ast_expr *parse_is(wr_parser *p, const wr_ast_expr *left) {
    wr_str at = p->token.text;
    bool negated = wr_accept(p, "NOTNULL");
    if (negated || wr_accept(p, "ISNULL"))
        return negate_if(p, negated, at, wr_apply(p, "is null", at, left, NULL));
    if (!wr_accept(p, "IS")) return NULL;

    negated = wr_accept(p, "NOT");
    const char *name = "is null";
    const wr_ast_expr *right = NULL;
    if (wr_accept(p, "TRUE")) {
        name = "is true";
    } else if (wr_accept(p, "FALSE")) {
        name = "is false";
    } else if (wr_accept(p, "DISTINCT")) {
        wr_expect(p, "FROM");
        name = "is distinct from";
        right = parse_from_level(p, COMPARISON);
    } else if (!wr_accept(p, "NULL") && !wr_accept(p, "UNKNOWN")) {
        wr_expected(p, "NULL, TRUE, FALSE or DISTINCT FROM after IS");
    }
    return negate_if(p, negated, at, wr_apply(p, name, at, left, right));
}

static const wr_ast_expr *between(wr_parser *p, wr_str at, const wr_ast_expr *value,
                                  const wr_ast_expr *low, const wr_ast_expr *high) {
    const wr_ast_expr *above = wr_apply(p, ">=", at, value, low);
    return wr_apply(p, "and", at, above, wr_apply(p, "<=", at, value, high));
}

static const wr_ast_expr *parse_between(wr_parser *p, wr_str at, const wr_ast_expr *value) {
    bool symmetric = wr_accept(p, "SYMMETRIC");
    const wr_ast_expr *first = wr_parse_arithmetic(p);
    wr_expect(p, "AND");
    const wr_ast_expr *second = wr_parse_arithmetic(p);
    const wr_ast_expr *test = between(p, at, value, first, second);
    return symmetric ? wr_apply(p, "or", at, test, between(p, at, value, second, first)) : test;
}

static const wr_ast_expr *parse_in(wr_parser *p, wr_str at, const wr_ast_expr *value) {
    if (wr_at_subquery(p)) return wr_parse_in_query(p, value);
    wr_ast_expr *test = wr_apply(p, "in", at, value, NULL);
    wr_expect(p, "(");
    wr_enter(p);
    wr_parse_args(p, test);
    wr_leave(p);
    wr_expect(p, ")");
    test->at = wr_span_from(p, test->at);
    return test;
}

static const wr_ast_expr *parse_like(wr_parser *p, const char *name, wr_str at,
                                     const wr_ast_expr *text) {
    wr_ast_expr *test = wr_apply(p, name, at, text, wr_parse_arithmetic(p));
    if (wr_accept(p, "ESCAPE")) wr_add_arg(p, test, wr_parse_arithmetic(p));
    test->at = wr_span_from(p, test->at);
    return test;
}

static const wr_ast_expr *parse_membership(wr_parser *p, const wr_ast_expr *left) {
    bool negated = !wr_follows(p, "NULL") && wr_accept(p, "NOT");
    wr_str at = p->token.text;
    wr_refuse(p, "SIMILAR TO", "Use LIKE, or ~ with a regular expression.");
    if (wr_accept(p, "BETWEEN")) return negate_if(p, negated, at, parse_between(p, at, left));
    if (wr_accept(p, "IN")) return negate_if(p, negated, at, parse_in(p, at, left));
    if (wr_accept(p, "LIKE")) return negate_if(p, negated, at, parse_like(p, "like", at, left));
    if (wr_accept(p, "ILIKE")) return negate_if(p, negated, at, parse_like(p, "ilike", at, left));
    if (negated) wr_expected(p, "BETWEEN, IN, LIKE or ILIKE after NOT");
    return NULL;
}

static const binary_operator *binary_at(wr_parser *p) {
    for (size_t i = 0; i < WR_COUNT(binary_operators); i++) {
        if (wr_at(p, binary_operators[i].phrase)) return &binary_operators[i];
    }
    return NULL;
}

static const wr_ast_expr *parse_binary(wr_parser *p, const wr_ast_expr *left,
                                       const binary_operator *binary) {
    wr_str at = p->token.text;
    wr_expect(p, binary->phrase);
    const wr_ast_expr *quantified =
        binary->level == COMPARISON ? wr_parse_quantified(p, left, binary->name) : NULL;
    if (quantified) return quantified;
    const wr_ast_expr *right = parse_from_level(p, binary->level + 1);
    const binary_operator *next = binary->level == COMPARISON ? binary_at(p) : NULL;
    if (next && next->level == COMPARISON &&
        wr_syntax_error(p, p->token.text, "comparisons cannot be chained"))
        wr_error_hint(p->err, "Write a < b AND b < c, or use BETWEEN.");
    return wr_apply(p, binary->name, at, left, right);
}

// OPERATOR(pg_catalog.~)
static const wr_ast_expr *parse_qualified_operator(wr_parser *p, const wr_ast_expr *left) {
    const wr_str at = p->token.text;
    wr_expect(p, "OPERATOR ( PG_CATALOG .");
    const binary_operator *binary = binary_at(p);
    if (!binary) {
        wr_expected(p, "an operator");
        return NULL;
    }
    wr_expect(p, binary->phrase);
    wr_expect(p, ")");
    return wr_apply(p, binary->name, at, left, parse_from_level(p, OTHER + 1));
}

static void refuse_other_operators(wr_parser *p) {
    static const char *const bitwise[] = {"&", "|", "#", "<<", ">>", NULL};
    static const char *const on_json[] = {"#>", "#>>", "@>", "<@", "?", NULL};
    if (wr_token_is_any(p->token, bitwise))
        wr_not_yet(p, p->token.text, "a bitwise operator", NULL);
    if (wr_token_is_any(p->token, on_json))
        wr_not_yet(p, p->token.text, "this JSON operator", "Use a.b.c, -> or ->>.");
    wr_refuse(p, "COLLATE", "Text compares by code point.");
}

static const wr_ast_expr *parse_infix(wr_parser *p, const wr_ast_expr *left, precedence level) {
    const binary_operator *binary = binary_at(p);
    if (binary) return binary->level >= level ? parse_binary(p, left, binary) : NULL;
    if (level <= OTHER && wr_token_is(p->token, "OPERATOR") && wr_follows(p, "( PG_CATALOG"))
        return parse_qualified_operator(p, left);
    refuse_other_operators(p);
    const wr_ast_expr *expr = level <= MEMBERSHIP ? parse_membership(p, left) : NULL;
    if (!expr && level <= IS) expr = parse_is(p, left);
    if (!expr && level <= AND) expr = parse_chain(p, left, AND);
    if (!expr && level <= OR) expr = parse_chain(p, left, OR);
    return expr;
}

// An expression whose operators bind at least as tightly as `level`.
static const wr_ast_expr *parse_from_level(wr_parser *p, precedence level) {
    const wr_ast_expr *expr = parse_prefix(p);
    for (;;) {
        const wr_ast_expr *longer = parse_infix(p, expr, level);
        if (!longer) return expr;
        expr = longer;
    }
}

const wr_ast_expr *wr_parse_expr(wr_parser *p) {
    return parse_from_level(p, OR);
}

const wr_ast_expr *wr_parse_arithmetic(wr_parser *p) {
    return parse_from_level(p, OTHER);
}

void wr_parse_args(wr_parser *p, wr_ast_expr *call) {
    do wr_add_arg(p, call, wr_parse_expr(p));
    while (wr_accept(p, ","));
}

void wr_parse_exprs(wr_parser *p, wr_ast_exprs *list) {
    do WR_APPEND(p, list, wr_parse_expr(p));
    while (wr_accept(p, ","));
}

wr_ast_order wr_parse_order(wr_parser *p) {
    wr_ast_order order = {0};
    if (wr_token_is(p->token, "ALL"))
        wr_not_yet(p, p->token.text, "ORDER BY ALL", "List the columns, or their positions.");
    do {
        wr_ast_order_term term = {.expr = wr_parse_expr(p)};
        term.descending = !wr_accept(p, "ASC") && wr_accept(p, "DESC");
        term.nulls_first = term.descending;
        if (wr_accept(p, "NULLS")) {
            term.nulls_first = wr_accept(p, "FIRST");
            if (!term.nulls_first && !wr_accept(p, "LAST")) wr_expected(p, "FIRST or LAST");
        }
        WR_APPEND(p, &order, term);
    } while (wr_accept(p, ","));
    return order;
}
