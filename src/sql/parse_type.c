// The spellings of types.
#include "sql/grammar.h"

// A DECIMAL with no digits given. It holds nanoseconds, and a product of two still has room.
enum { DEFAULT_SCALE = 9 };

static const struct {
    const char *phrase;
    wr_kind kind;
} spellings[] = {
    {"BOOLEAN", WR_BOOLEAN},
    {"BOOL", WR_BOOLEAN},
    {"BIGINT", WR_BIGINT},
    {"INTEGER", WR_BIGINT},
    {"INT", WR_BIGINT},
    {"SMALLINT", WR_BIGINT},
    {"TINYINT", WR_BIGINT},
    {"INT2", WR_BIGINT},
    {"INT4", WR_BIGINT},
    {"INT8", WR_BIGINT},
    {"DOUBLE PRECISION", WR_DOUBLE},
    {"DOUBLE", WR_DOUBLE},
    {"FLOAT", WR_DOUBLE},
    {"REAL", WR_DOUBLE},
    {"FLOAT4", WR_DOUBLE},
    {"FLOAT8", WR_DOUBLE},
    {"DECIMAL", WR_DECIMAL},
    {"NUMERIC", WR_DECIMAL},
    {"TEXT", WR_TEXT},
    {"VARCHAR", WR_TEXT},
    {"STRING", WR_TEXT},
    {"CHARACTER VARYING", WR_TEXT},
    {"CHARACTER", WR_TEXT},
    {"CHAR", WR_TEXT},
    {"BPCHAR", WR_TEXT},
    {"TIMESTAMP", WR_TIMESTAMP},
    {"TIMESTAMPTZ", WR_TIMESTAMP},
    {"TIMESTAMP_LTZ", WR_TIMESTAMP},
    {"DATETIME", WR_TIMESTAMP},
    {"DATE", WR_DATE},
    {"INTERVAL", WR_INTERVAL},
    {"JSON", WR_JSON},
    {"JSONB", WR_JSON},
};

// The token after the word at the cursor and its (p) or (p, s), if it has one.
static wr_token after_sizes(const wr_parser *p) {
    if (!wr_follows(p, "(") || wr_peek_at(p, 2).kind != WR_TOKEN_NUMBER) return wr_peek(p);
    const size_t close = wr_token_is(wr_peek_at(p, 3), ",") ? 5 : 3;
    return wr_token_is(wr_peek_at(p, close), ")") ? wr_peek_at(p, close + 1) : wr_peek(p);
}

bool wr_at_typed_literal(wr_parser *p) {
    if (wr_at(p, "TIMESTAMP WITH TIME") || wr_at(p, "TIMESTAMP WITHOUT TIME") ||
        wr_at(p, "DOUBLE PRECISION"))
        return true;
    const wr_token next = after_sizes(p);
    if (wr_at(p, "TIMESTAMP (") && (wr_token_is(next, "WITH") || wr_token_is(next, "WITHOUT")))
        return true;
    if (next.kind != WR_TOKEN_STRING && next.kind != WR_TOKEN_PARAMETER) return false;
    for (size_t i = 0; i < WR_COUNT(spellings); i++) {
        if (wr_token_is(p->token, spellings[i].phrase)) return true;
    }
    return false;
}

static uint32_t parse_size(wr_parser *p, const char *what, uint32_t least, uint32_t most) {
    wr_str digits = p->token.text;
    if (p->token.kind != WR_TOKEN_NUMBER) wr_expected(p, "a number");
    uint64_t size = 0;
    for (size_t i = 0; i < digits.size && size <= most; i++) {
        char c = digits.data[i];
        size = c >= '0' && c <= '9' ? size * 10 + (uint64_t)(c - '0') : UINT64_MAX;
    }
    wr_advance(p);
    if (size >= least && size <= most) return (uint32_t)size;
    wr_syntax_error(p, digits, "the %s must be a whole number from %" PRIu32 " to %" PRIu32, what,
                    least, most);
    return least;
}

static wr_type parse_decimal_digits(wr_parser *p) {
    if (!wr_accept(p, "(")) return (wr_type){WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, DEFAULT_SCALE};
    wr_type type = {.kind = WR_DECIMAL};
    type.precision = (uint8_t)parse_size(p, "precision", 1, WR_DECIMAL_DIGITS_MAX);
    if (wr_accept(p, ",")) type.scale = (uint8_t)parse_size(p, "scale", 0, type.precision);
    wr_expect(p, ")");
    return type;
}

// A length or a precision is read and has no effect, since no value is ever cut to fit.
static wr_type parse_modifiers(wr_parser *p, wr_kind kind) {
    if (kind == WR_DECIMAL) return parse_decimal_digits(p);
    if ((kind == WR_TEXT || kind == WR_TIMESTAMP || kind == WR_DOUBLE) && wr_accept(p, "(")) {
        parse_size(p, kind == WR_TEXT ? "length" : "precision", 0,
                   kind == WR_TIMESTAMP ? 9 : INT32_MAX);
        wr_expect(p, ")");
    }
    if (kind == WR_TIMESTAMP && !wr_accept(p, "WITH TIME ZONE") &&
        !wr_accept(p, "WITHOUT TIME ZONE"))
        (void)wr_accept(p, "WITH LOCAL TIME ZONE");
    return WR_TYPE(kind);
}

wr_type wr_parse_element_type(wr_parser *p) {
    if (wr_token_is(p->token, "PG_CATALOG")) wr_expect(p, "PG_CATALOG .");
    for (size_t i = 0; i < WR_COUNT(spellings); i++) {
        if (wr_accept(p, spellings[i].phrase)) return parse_modifiers(p, spellings[i].kind);
    }
    wr_refuse(p, "UUID", "Use TEXT.");
    if (wr_expected(p, "a type")) {
        wr_error_hint(p->err, "The types are BOOLEAN, BIGINT, DOUBLE, DECIMAL(p,s), TEXT, "
                              "TIMESTAMP, DATE, INTERVAL and JSON.");
    }
    return WR_TYPE(WR_NULL);
}

wr_type wr_parse_type(wr_parser *p) {
    const wr_type type = wr_parse_element_type(p);
    if (wr_at(p, "[ ]")) wr_not_yet(p, p->token.text, "an array type", "Arrays are JSON.");
    return type;
}

// The types of PostgreSQL's catalog, which only a cast can name.
static bool accept_catalog_type(wr_parser *p, wr_ast_expr *cast) {
    static const char *const lookups[] = {"REGCLASS", "REGTYPE", "REGNAMESPACE", NULL};
    if (!p->in_database) return false;
    (void)wr_accept(p, "PG_CATALOG .");
    if (wr_token_is_any(p->token, lookups)) {
        cast->kind = WR_AST_CALL;
        cast->is_operator = true;
        cast->name = (wr_ast_name){p->token.text, p->token.text};
    } else if (wr_token_is(p->token, "OID")) {
        cast->type = WR_TYPE(WR_BIGINT);
    } else if (wr_token_is(p->token, "NAME") ||
               (p->token.kind == WR_TOKEN_QUOTED_NAME && wr_token_names(p->token, "CHAR"))) {
        cast->type = WR_TYPE(WR_TEXT);
    } else {
        return false;
    }
    wr_advance(p);
    return true;
}

void wr_parse_cast_type(wr_parser *p, wr_ast_expr *cast) {
    if (!accept_catalog_type(p, cast)) cast->type = wr_parse_type(p);
    cast->any_scale = cast->type.kind == WR_DECIMAL && !wr_spells(p->previous, ")");
    cast->at = wr_span_from(p, cast->at);
}

wr_status wr_parse_types(wr_str text, wr_type *types, uint32_t most, uint32_t *count,
                         wr_error *err) {
    wr_parser parser = {.text = text, .limits = WR_DEFAULT_LIMITS, .err = err};
    wr_parser *p = &parser;
    p->previous = p->token.text = (wr_str){text.data, 0};
    wr_advance(p);
    for (*count = 0; p->token.kind != WR_TOKEN_END; ++*count) {
        if (*count == most) {
            wr_syntax_error(p, p->token.text, "there can be at most %" PRIu32 " type%s", most,
                            most == 1 ? "" : "s");
            break;
        }
        if (*count) wr_expect(p, ",");
        types[*count] = wr_parse_type(p);
    }
    return p->status;
}
