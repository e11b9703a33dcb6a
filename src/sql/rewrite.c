#include "sql/rewrite.h"

#include "sql/lexer.h"

// The bytes that one statement's matching may read. No client's query comes near it.
enum { WORK_MAX = 1 << 22 };

typedef struct {
    wr_str parts[4];
    const char *end; // of the match
    size_t work;
} matching;

static wr_str after(wr_str text, wr_str part) {
    const char *start = part.data + part.size;
    return (wr_str){start, (size_t)(text.data + text.size - start)};
}

static wr_token take_token(matching *m, wr_str *text) {
    const wr_token token = wr_lex(*text);
    const size_t size = text->size;
    *text = after(*text, token.text);
    m->work += token.kind == WR_TOKEN_BAD ? WORK_MAX : 1 + size - text->size;
    return token;
}

// Moves *text past its first token and any `pg_catalog.` before that.
static wr_token take(matching *m, wr_str *text) {
    const wr_token token = take_token(m, text);
    wr_str rest = *text;
    if (!wr_spells(token.text, "PG_CATALOG") || !wr_spells(take_token(m, &rest).text, "."))
        return token;
    *text = rest;
    return take_token(m, text);
}

static bool is_part(wr_token token) {
    return token.kind == WR_TOKEN_PARAMETER && token.text.data[1] == '{';
}

static bool match(matching *m, wr_str shape, wr_str text);

static bool match_part(matching *m, wr_str *part, wr_str shape, wr_str text) {
    const bool is_last = wr_lex(shape).kind == WR_TOKEN_END;
    *part = (wr_str){text.data, 0};
    for (size_t open = 0; m->work < WORK_MAX;) {
        if (!open && !is_last && match(m, shape, text)) return true;
        const wr_str token = take(m, &text).text;
        if (!token.size || wr_spells(token, ";")) break;
        open += wr_spells(token, "(") || wr_spells(token, "[");
        if ((wr_spells(token, ")") || wr_spells(token, "]")) && !open--) return false;
        part->size = (size_t)(text.data - part->data);
    }
    m->end = part->data + part->size;
    return is_last && m->work < WORK_MAX;
}

static bool match(matching *m, wr_str shape, wr_str text) {
    while (m->work < WORK_MAX) {
        const wr_token wanted = take(m, &shape);
        m->end = text.data;
        if (wanted.kind == WR_TOKEN_END) return true;
        if (is_part(wanted))
            return match_part(m, &m->parts[wanted.text.data[2] - 'a'], shape, text);
        const wr_token found = take(m, &text);
        if (found.kind != wanted.kind) return false;
        if (!(found.kind == WR_TOKEN_WORD ? wr_name_equal : wr_str_equal)(found.text, wanted.text))
            return false;
    }
    return false;
}

static void add_replacement(wr_buffer *out, const matching *m, const char *replacement) {
    for (const char *part; (part = strstr(replacement, "${")); replacement = part + 4) {
        wr_buffer_add(out, (wr_str){replacement, (size_t)(part - replacement)});
        wr_buffer_add(out, m->parts[part[2] - 'a']);
    }
    wr_buffer_add_text(out, replacement);
}

static void apply(wr_buffer *text, const wr_sql_rewrite *rewrite, matching *m) {
    wr_buffer out = {.budget = text->budget};
    const wr_str whole = wr_buffer_str(text), shape = wr_str_of(rewrite->shape);
    const char *copied = whole.data;
    for (wr_str rest = whole; m->work < WORK_MAX;) {
        const wr_str here = rest;
        if (take(m, &rest).kind == WR_TOKEN_END) break;
        if (!match(m, shape, here)) continue;
        const char *start = wr_lex(here).text.data;
        wr_buffer_add(&out, (wr_str){copied, (size_t)(start - copied)});
        wr_buffer_add_char(&out, ' ');
        add_replacement(&out, m, rewrite->replacement);
        wr_buffer_add_char(&out, ' ');
        copied = m->end;
        rest = after(whole, (wr_str){copied, 0});
    }
    if (copied == whole.data) return;
    wr_buffer_add(&out, after(whole, (wr_str){copied, 0}));
    wr_buffer_free(text);
    *text = out;
}

void wr_sql_apply_rewrites(wr_buffer *text, const wr_sql_rewrite *rewrites, size_t count) {
    matching m = {0};
    for (size_t i = 0; i < count && !text->failed; i++) {
        if (memmem(text->data, text->size, rewrites[i].clue, strlen(rewrites[i].clue)))
            apply(text, &rewrites[i], &m);
    }
}
