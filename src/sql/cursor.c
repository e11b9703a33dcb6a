// Moving over the tokens, and saying what went wrong where the parser stopped.
#include "sql/grammar.h"

#include <stdarg.h>
#include <stdio.h>

static wr_token token_after(const wr_parser *p, wr_str token) {
    const char *start = token.data + token.size;
    return wr_lex((wr_str){start, (size_t)(p->text.data + p->text.size - start)});
}

static void stop(wr_parser *p, wr_status status) {
    p->status = status;
    p->token = (wr_token){.kind = WR_TOKEN_END, .text = {p->text.data + p->text.size, 0}};
}

void wr_advance(wr_parser *p) {
    if (p->status != WR_OK) return;
    p->previous = p->token.text;
    p->token = token_after(p, p->previous);
    p->tried_count = 0;
}

wr_token wr_token_after(const wr_parser *p, wr_token token) {
    return token_after(p, token.text);
}

wr_token wr_peek(const wr_parser *p) {
    return token_after(p, p->token.text);
}

wr_token wr_peek_at(const wr_parser *p, size_t ahead) {
    wr_token token = p->token;
    while (ahead--) token = token_after(p, token.text);
    return token;
}

bool wr_token_is(wr_token token, const char *keyword) {
    return (token.kind == WR_TOKEN_WORD || token.kind == WR_TOKEN_SYMBOL) &&
           wr_spells(token.text, keyword);
}

bool wr_token_names(wr_token token, const char *name) {
    return token.kind == WR_TOKEN_QUOTED_NAME
               ? wr_spells((wr_str){token.text.data + 1, token.text.size - 2}, name)
               : wr_token_is(token, name);
}

bool wr_token_is_any(wr_token token, const char *const *keywords) {
    while (*keywords && !wr_token_is(token, *keywords)) keywords++;
    return *keywords != NULL;
}

static wr_str first_word(const char *phrase) {
    return (wr_str){phrase, strcspn(phrase, " ")};
}

// NULL after the last word.
static const char *next_word(const char *phrase) {
    const char *space = strchr(phrase, ' ');
    return space ? space + 1 : NULL;
}

static bool token_starts(wr_token token, const char *phrase) {
    // Dozens of phrases are tried at each token, and the first character rules out most.
    if (!token.text.size || (token.text.data[0] | 0x20) != (phrase[0] | 0x20)) return false;
    char word[24];
    wr_str first = first_word(phrase);
    if (token.text.size != first.size) return false;
    assert(first.size < sizeof word);
    memcpy(word, first.data, first.size);
    word[first.size] = '\0';
    return wr_token_is(token, word);
}

// The text from `token` on that spells the phrase; its size is 0 if there is none.
static wr_str match(const wr_parser *p, wr_token token, const char *phrase) {
    const char *start = token.text.data;
    for (; token_starts(token, phrase); token = token_after(p, token.text)) {
        phrase = next_word(phrase);
        if (!phrase) return (wr_str){start, (size_t)(token.text.data + token.text.size - start)};
    }
    return (wr_str){0};
}

bool wr_follows(const wr_parser *p, const char *phrase) {
    return match(p, wr_peek(p), phrase).size > 0;
}

bool wr_at_row_value(const wr_parser *p) {
    size_t open = wr_token_is(p->token, "(");
    for (wr_token token = p->token; open && token.kind != WR_TOKEN_END;) {
        token = token_after(p, token.text);
        if (open == 1 && wr_token_is(token, ",")) return true;
        if (token.kind == WR_TOKEN_BAD) return false;
        open += wr_token_is(token, "(");
        open -= wr_token_is(token, ")");
    }
    return false;
}

bool wr_at(wr_parser *p, const char *phrase) {
    if (match(p, p->token, phrase).size) return true;
    if (phrase[0] >= 'A' && phrase[0] <= 'Z' && p->tried_count < WR_KEYWORDS_TRIED_MAX)
        p->tried[p->tried_count++] = phrase;
    return false;
}

bool wr_accept(wr_parser *p, const char *phrase) {
    if (!wr_at(p, phrase)) return false;
    for (; phrase; phrase = next_word(phrase)) wr_advance(p);
    return true;
}

void wr_expect(wr_parser *p, const char *phrase) {
    for (; phrase; phrase = next_word(phrase)) {
        char word[24];
        wr_str first = first_word(phrase);
        if (token_starts(p->token, phrase)) {
            wr_advance(p);
        } else if (!wr_at(p, phrase)) {
            const char *quote = first.size == 1 ? "'" : "";
            (void)snprintf(word, sizeof word, "%s%.*s%s", quote, (int)first.size, phrase, quote);
            wr_expected(p, word);
        }
    }
}

wr_str wr_span_from(const wr_parser *p, wr_str start) {
    const char *end = p->previous.data + p->previous.size;
    return end > start.data ? (wr_str){start.data, (size_t)(end - start.data)} : start;
}

wr_str wr_take_value(wr_parser *p) {
    wr_str value = p->token.text;
    if (p->status != WR_OK) return value;
    wr_status status = wr_token_value(p->token, p->arena, &value, p->err);
    if (status != WR_OK) stop(p, status);
    wr_advance(p);
    return value;
}

bool wr_syntax_error(wr_parser *p, wr_str at, const char *format, ...) {
    if (p->status != WR_OK) return false;
    char message[sizeof p->err->message + 4];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    wr_error_set(p->err, WR_BAD_SCRIPT, "%s", message);
    p->err->code = "42601";
    p->err->at = at;
    stop(p, WR_BAD_SCRIPT);
    return true;
}

// The tried phrase whose first word is nearest, or NULL. This is stricter than the suggestions
// for names, since short keywords are near almost anything.
static const char *near_keyword(const wr_parser *p, wr_str word, size_t *distance) {
    wr_suggestion suggestion = {.wanted = word};
    for (size_t i = 0; i < p->tried_count; i++)
        wr_suggestion_offer(&suggestion, first_word(p->tried[i]));
    *distance = suggestion.distance;
    return word.size >= 3 && suggestion.distance > 0 &&
                   suggestion.distance <= (word.size < 6 ? 1 : 2)
               ? suggestion.best.data
               : NULL;
}

static void suggest(wr_parser *p, const char *phrase) {
    size_t size = strcspn(phrase, "([.");
    wr_error_hint(p->err, "Did you mean %.*s?", (int)(phrase[size] ? size - 1 : size), phrase);
}

static void blame(wr_parser *p, wr_str word, const char *phrase) {
    if (wr_syntax_error(p, word, "%s is not a keyword", wr_quote(word).text)) suggest(p, phrase);
}

void wr_refuse_misspelling(wr_parser *p, wr_str word) {
    size_t distance;
    const char *near = near_keyword(p, word, &distance);
    if (near) blame(p, word, near);
}

bool wr_expected(wr_parser *p, const char *what) {
    wr_token found = p->token;
    if (found.kind == WR_TOKEN_BAD) {
        if (wr_syntax_error(p, found.text, "%s", found.problem) && found.hint)
            wr_error_hint(p->err, "%s", found.hint);
        return false;
    }
    size_t distance = 0, earlier_distance;
    const char *near = found.kind == WR_TOKEN_WORD ? near_keyword(p, found.text, &distance) : NULL;

    // In `SELECT a FORM t`, FORM passed for an alias, and the fault shows one token later.
    if (p->doubtful_name.data == p->previous.data && found.kind != WR_TOKEN_END) {
        const char *earlier = near_keyword(p, p->doubtful_name, &earlier_distance);
        if (earlier && (!near || earlier_distance <= distance)) {
            blame(p, p->doubtful_name, earlier);
            return false;
        }
    }
    if (found.kind == WR_TOKEN_END) {
        wr_str end = {p->previous.data + p->previous.size, 0};
        return wr_syntax_error(p, end, "expected %s, but the script ends here", what);
    }
    bool is_string = found.kind == WR_TOKEN_STRING;
    bool first = wr_syntax_error(p, found.text, "expected %s, but found %s", what,
                                 is_string ? "a string" : wr_quote(found.text).text);
    if (first && near) suggest(p, near);
    return first && !near;
}

void wr_not_yet(wr_parser *p, wr_str at, const char *what, const char *hint) {
    if (!wr_syntax_error(p, at, "%s is not supported yet", what)) return;
    p->err->code = "0A000";
    if (hint) wr_error_hint(p->err, "%s", hint);
}

void wr_need_server(wr_parser *p, const char *phrase, const char *hint) {
    const wr_str at = p->in_database ? (wr_str){0} : match(p, p->token, phrase);
    if (at.size &&
        wr_syntax_error(p, at, "%s is not supported here: it needs `weir serve`", phrase) && hint)
        wr_error_hint(p->err, "%s", hint);
}

void wr_refuse(wr_parser *p, const char *phrase, const char *hint) {
    wr_str at = match(p, p->token, phrase);
    if (at.size) wr_not_yet(p, at, phrase, hint);
}

void wr_check_depth(wr_parser *p, uint32_t depth, wr_str at) {
    if (depth > p->limits.max_nesting &&
        wr_syntax_error(p, at, "the SQL is nested more than %" PRIu32 " deep",
                        p->limits.max_nesting))
        wr_error_hint(p->err, "Simplify it, or raise the limit with the setting max_nesting. "
                              "Each operator of a chain such as a + b + c is one level.");
}

void wr_enter(wr_parser *p) {
    wr_check_depth(p, ++p->nesting, p->token.text);
}

void wr_leave(wr_parser *p) {
    p->nesting--;
}

void wr_parser_no_memory(wr_parser *p) {
    if (p->status == WR_OK) stop(p, wr_error_no_memory(p->err));
}

void *wr_parser_alloc(wr_parser *p, size_t size, void *spare) {
    void *node = wr_arena_zeroed(p->arena, size);
    if (node) return node;
    wr_parser_no_memory(p);
    return memset(spare, 0, size);
}
