// The units of a duration, and their spellings.
#include "sql/grammar.h"

static const struct {
    const char *name, *singular, *plural;
    const char *abbreviations[5];
} units[] = {
    [WR_AST_NO_UNIT] = {"", "", "", {NULL}},
    [WR_AST_MICROSECOND] = {"microseconds", "MICROSECOND", "MICROSECONDS", {"US", "USEC", "USECS"}},
    [WR_AST_MILLISECOND] = {"milliseconds", "MILLISECOND", "MILLISECONDS", {"MS", "MSEC", "MSECS"}},
    [WR_AST_SECOND] = {"seconds", "SECOND", "SECONDS", {"S", "SEC", "SECS"}},
    [WR_AST_MINUTE] = {"minutes", "MINUTE", "MINUTES", {"M", "MIN", "MINS"}},
    [WR_AST_HOUR] = {"hours", "HOUR", "HOURS", {"H", "HR", "HRS"}},
    [WR_AST_DAY] = {"days", "DAY", "DAYS", {"D"}},
    [WR_AST_WEEK] = {"weeks", "WEEK", "WEEKS", {"W"}},
    [WR_AST_MONTH] = {"months", "MONTH", "MONTHS", {"MON", "MONS"}},
    [WR_AST_QUARTER] = {"quarters", "QUARTER", "QUARTERS", {NULL}},
    [WR_AST_YEAR] = {"years", "YEAR", "YEARS", {"Y", "YR", "YRS"}},
};

const char *wr_ast_unit_name(wr_ast_unit unit) {
    return units[unit].name;
}

static wr_ast_unit unit_spelled(wr_str word) {
    for (wr_ast_unit unit = WR_AST_MICROSECOND; unit <= WR_AST_YEAR; unit++) {
        if (wr_spells(word, units[unit].singular) || wr_spells(word, units[unit].plural))
            return unit;
        for (const char *const *brief = units[unit].abbreviations; *brief; brief++) {
            if (wr_spells(word, *brief)) return unit;
        }
    }
    return WR_AST_NO_UNIT;
}

size_t wr_amount_size(wr_str text) {
    size_t size = text.size && (text.data[0] == '-' || text.data[0] == '+');
    size_t digits = 0, points = 0;
    for (; size < text.size; size++) {
        char c = text.data[size];
        if (c >= '0' && c <= '9') {
            digits++;
        } else if (c != '.' || points++) {
            break;
        }
    }
    return digits ? size : 0;
}

wr_ast_unit wr_ast_duration_split(wr_str text, wr_str *amount) {
    text = wr_str_trim(text);
    size_t size = wr_amount_size(text);
    if (size == 0) return WR_AST_NO_UNIT;
    wr_ast_unit unit = unit_spelled(wr_str_trim((wr_str){text.data + size, text.size - size}));
    if (unit) *amount = (wr_str){text.data, size};
    return unit;
}

bool wr_token_is_unit(wr_token token) {
    const wr_ast_unit unit = unit_spelled(token.text);
    return unit &&
           (wr_token_is(token, units[unit].singular) || wr_token_is(token, units[unit].plural));
}

wr_ast_unit wr_parse_unit(wr_parser *p, bool abbreviated) {
    if (p->token.kind != WR_TOKEN_WORD) return WR_AST_NO_UNIT;
    for (wr_ast_unit unit = WR_AST_MICROSECOND; unit <= WR_AST_YEAR; unit++) {
        if (wr_accept(p, units[unit].plural) || wr_accept(p, units[unit].singular)) return unit;
    }
    wr_ast_unit unit = abbreviated ? unit_spelled(p->token.text) : WR_AST_NO_UNIT;
    if (unit) wr_advance(p);
    return unit;
}
