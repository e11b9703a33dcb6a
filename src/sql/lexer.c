#include "sql/lexer.h"

#include <utf8proc.h>

// NUL past the end. A script holds no NUL of its own.
static char char_at(wr_str text, size_t at) {
    return (char)(at < text.size ? text.data[at] : '\0');
}

static wr_str from(wr_str text, size_t at) {
    return (wr_str){text.data + at, text.size - at};
}

static bool starts_with(wr_str text, const char *prefix) {
    size_t size = strlen(prefix);
    return text.size >= size && memcmp(text.data, prefix, size) == 0;
}

static char upper(char c) {
    return (char)(c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static size_t space_size(wr_str text) {
    char c = char_at(text, 0);
    if (c == ' ' || (c >= '\t' && c <= '\r')) return 1;
    if (starts_with(text, "\xC2\xA0")) return 2;      // no-break space, as pasted from a web page
    return starts_with(text, "\xEF\xBB\xBF") ? 3 : 0; // byte order mark
}

static bool is_curly_quote(wr_str text) {
    return starts_with(text, "‘") || starts_with(text, "’") || starts_with(text, "“") ||
           starts_with(text, "”");
}

static size_t word_size(wr_str text) {
    size_t size = 0;
    for (;; size++) {
        char c = upper(char_at(text, size));
        bool letter = (c >= 'A' && c <= 'Z') || c == '_' ||
                      ((uint8_t)c >= 0x80 && !space_size(from(text, size)) &&
                       !is_curly_quote(from(text, size)));
        if (!letter && !(size > 0 && (is_digit(c) || c == '$'))) return size;
    }
}

static wr_token token(wr_token_kind kind, wr_str text, size_t size) {
    return (wr_token){.kind = kind, .text = {text.data, size}};
}

static wr_token bad(wr_str text, size_t size, const char *problem, const char *hint) {
    return (wr_token){WR_TOKEN_BAD, {text.data, size}, problem, hint};
}

// 0 if it is never closed. As in PostgreSQL, these comments nest.
static size_t block_comment_size(wr_str text) {
    size_t open = 0;
    for (size_t at = 0; at + 1 < text.size; at++) {
        if (text.data[at] == '/' && text.data[at + 1] == '*') {
            open++;
            at++;
        } else if (text.data[at] == '*' && text.data[at + 1] == '/') {
            if (--open == 0) return at + 2;
            at++;
        }
    }
    return 0;
}

static size_t blank_size(wr_str text) {
    const char first = char_at(text, 0);
    if (first == ' ') return 1;
    if (first > ' ' && first != '/' && first != '-' && (uint8_t)first < 0x80) return 0;
    if (starts_with(text, "/*")) return block_comment_size(text);
    if (!starts_with(text, "--")) return space_size(text);
    size_t size = 2;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r') size++;
    return size;
}

// `opening` is 2 for E'...', in which a backslash escapes the next character.
static wr_token lex_quoted(wr_str text, size_t opening) {
    char quote = text.data[opening - 1];
    for (size_t at = opening; at < text.size; at++) {
        if (opening == 2 && text.data[at] == '\\') {
            at++;
        } else if (text.data[at] == quote) {
            if (char_at(text, ++at) == quote) continue;
            if (quote == '\'') return token(WR_TOKEN_STRING, text, at);
            if (at > 2) return token(WR_TOKEN_QUOTED_NAME, text, at);
            return bad(text, at, "a name cannot be empty", "Empty text is written ''.");
        }
    }
    if (quote == '"') return bad(text, 1, "this quoted name is never closed", "End it with \".");
    return bad(text, opening, "this string is never closed",
               "End it with '. A quote inside a string is written twice: 'O''Brien'.");
}

static size_t skip_digits(wr_str text, size_t at) {
    while (is_digit(char_at(text, at)) ||
           (at > 0 && char_at(text, at) == '_' && is_digit(text.data[at - 1]) &&
            is_digit(char_at(text, at + 1))))
        at++;
    return at;
}

static wr_token lex_number(wr_str text) {
    size_t size = skip_digits(text, 0);
    if (char_at(text, size) == '.') size = skip_digits(text, size + 1);
    if (upper(char_at(text, size)) == 'E') {
        char sign = char_at(text, size + 1);
        size_t digits = size + 1 + (sign == '+' || sign == '-');
        if (is_digit(char_at(text, digits))) size = skip_digits(text, digits);
    }
    return token(WR_TOKEN_NUMBER, text, size);
}

// The size of $$ or $tag$, or 0.
static size_t dollar_quote_size(wr_str text) {
    size_t size = 1;
    for (char c; (c = upper(char_at(text, size))); size++) {
        if (!(c >= 'A' && c <= 'Z') && c != '_' && !is_digit(c) && (uint8_t)c < 0x80) break;
    }
    return char_at(text, size) == '$' ? size + 1 : 0;
}

static wr_token lex_dollar_quoted(wr_str text, size_t quote) {
    for (size_t at = quote; at + quote <= text.size; at++) {
        if (text.data[at] != '$') continue;
        size_t same = 1; // stops by the next $, so the search is linear
        while (same < quote && text.data[at + same] == text.data[same]) same++;
        if (same == quote) return token(WR_TOKEN_STRING, text, at + quote);
    }
    return bad(text, quote, "this string is never closed", "End it as it starts.");
}

static wr_token lex_dollar(wr_str text) {
    size_t size = 1;
    while (is_digit(char_at(text, size))) size++;
    if (size > 1) return token(WR_TOKEN_PARAMETER, text, size);
    if ((size = dollar_quote_size(text))) return lex_dollar_quoted(text, size);
    size_t name = starts_with(text, "${") ? word_size(from(text, 2)) : 0;
    if (name && char_at(text, 2 + name) == '}') return token(WR_TOKEN_PARAMETER, text, name + 3);
    return bad(text, 1, "this is not a parameter",
               "A parameter is written ${name}, with letters, digits and underscores.");
}

static wr_token lex_symbol(wr_str text) {
    static const struct {
        const char *text, *problem, *hint;
    } foreign[] = {
        {"==", "'==' is not an operator", "Compare with a single =."},
        {"&&", "'&&' is not an operator", "Write AND."},
        {"`", "backticks do not quote a name", "Use double quotes: \"unit price\"."},
        {"//", "'//' is not an operator",
         "A comment starts with --, and / on two integers gives an integer."},
    };
    if (text.data[0] && strchr("(),;", text.data[0])) return token(WR_TOKEN_SYMBOL, text, 1);
    static const char *const longest_first[] = {"->>", "!~*", "#>>", "->", "::", "<=",
                                                ">=",  "<>",  "!=",  "||", "~*", "!~",
                                                "#>",  "@>",  "<@",  "<<", ">>", "=>"};
    for (size_t i = 0; i < WR_COUNT(foreign); i++) {
        if (starts_with(text, foreign[i].text))
            return bad(text, strlen(foreign[i].text), foreign[i].problem, foreign[i].hint);
    }
    for (size_t i = 0; i < WR_COUNT(longest_first); i++) {
        if (starts_with(text, longest_first[i]))
            return token(WR_TOKEN_SYMBOL, text, strlen(longest_first[i]));
    }
    return token(WR_TOKEN_SYMBOL, text, 1);
}

wr_token wr_lex(wr_str rest) {
    for (size_t blank = blank_size(rest); blank; blank = blank_size(rest)) rest = from(rest, blank);
    if (rest.size == 0) return token(WR_TOKEN_END, rest, 0);
    if (starts_with(rest, "/*"))
        return bad(rest, 2, "this comment is never closed", "End it with */.");
    if (is_curly_quote(rest))
        return bad(rest, 3, "this is a curly quote", "Use ' around text and \" around a name.");

    char first = rest.data[0], second = char_at(rest, 1);
    if (first == '\'' || first == '"') return lex_quoted(rest, 1);
    if (upper(first) == 'E' && second == '\'') return lex_quoted(rest, 2);
    if (is_digit(first) || (first == '.' && is_digit(second))) return lex_number(rest);
    if (first == '$') return lex_dollar(rest);
    size_t word = word_size(rest);
    return word ? token(WR_TOKEN_WORD, rest, word) : lex_symbol(rest);
}

bool wr_spells(wr_str text, const char *keyword) {
    for (size_t i = 0; i < text.size; i++) {
        if (!keyword[i] || upper(text.data[i]) != keyword[i]) return false;
    }
    return !keyword[text.size];
}

// Reads up to `most` digits at *at, and returns how many there were.
static size_t read_digits(wr_str text, size_t *at, uint32_t base, size_t most, uint32_t *value) {
    size_t count = 0;
    for (*value = 0; count < most; count++, ++*at) {
        char c = upper(char_at(text, *at));
        uint32_t digit = (uint32_t)(is_digit(c) ? c - '0' : c >= 'A' ? c - 'A' + 10 : 16);
        if (digit >= base) break;
        *value = *value * base + digit;
    }
    return count;
}

// *at is on the u or U. Gives 0 for anything but a whole character.
static uint32_t read_code_point(wr_str text, size_t *at) {
    size_t digits = text.data[(*at)++] == 'u' ? 4 : 8;
    uint32_t code, low;
    if (read_digits(text, at, 16, digits, &code) != digits) return 0;
    if (code >= 0xD800 && code < 0xDC00 && starts_with(from(text, *at), "\\u")) {
        *at += 2;
        if (read_digits(text, at, 16, 4, &low) != 4 || low < 0xDC00 || low > 0xDFFF) return 0;
        return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    return code <= 0x10FFFF ? code : 0;
}

// *at is past the backslash. Returns the bytes written, never more than the escape's own.
static size_t undo_escape(wr_str text, size_t *at, char *out) {
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    char c = text.data[*at];
    uint32_t value;
    if (upper(c) == 'U')
        return (size_t)utf8proc_encode_char((int32_t)read_code_point(text, at), (uint8_t *)out);
    if (!read_digits(text, at, 8, 3, &value)) {
        ++*at;
        if (c != 'x' || !read_digits(text, at, 16, 2, &value)) {
            const char *letter = strchr(letters, c);
            value = (uint8_t)(letter ? meanings[letter - letters] : c);
        }
    }
    *out = (char)value;
    return 1;
}

wr_status wr_token_value(wr_token token, wr_arena *arena, wr_str *out, wr_error *err) {
    wr_str text = token.text;
    *out = text;
    if (token.kind == WR_TOKEN_PARAMETER && text.data[1] == '{')
        *out = (wr_str){text.data + 2, text.size - 3};
    if (token.kind == WR_TOKEN_STRING && text.data[0] == '$') {
        const size_t quote = dollar_quote_size(text);
        *out = (wr_str){text.data + quote, text.size - 2 * quote};
        return WR_OK;
    }
    bool quoted = token.kind == WR_TOKEN_STRING || token.kind == WR_TOKEN_QUOTED_NAME;
    if (!quoted && token.kind != WR_TOKEN_NUMBER) return WR_OK;

    char *value = wr_arena_alloc(arena, text.size);
    if (!value) return wr_error_no_memory(err);
    bool escapes = upper(text.data[0]) == 'E';
    size_t size = 0, end = text.size - quoted;
    for (size_t at = (size_t)quoted + escapes; at < end;) {
        char c = text.data[at++];
        if (escapes && c == '\\') {
            size += undo_escape(text, &at, value + size);
        } else if (quoted || c != '_') {
            value[size++] = c;
            if (quoted && c == text.data[end]) at++;
        }
    }
    *out = (wr_str){value, size};
    if (!escapes || (wr_utf8_valid_prefix(*out) == size && !memchr(value, 0, size))) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "an escape in this string is not a character");
    wr_error_hint(err, "Write \\uXXXX or \\UXXXXXXXX. Text is UTF-8 and cannot hold \\0.");
    err->at = text;
    return WR_BAD_SCRIPT;
}
