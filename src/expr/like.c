// LIKE and ILIKE. A constant pattern whose only wildcard is % becomes a list of pieces: the first
// is a prefix, the last a suffix, and those between are searched for in turn.
#include "expr/function.h"
#include "expr/utf8.h"

typedef struct {
    size_t count; // one more than the wildcards
    wr_str pieces[];
} plain_pattern;

typedef struct {
    enum { LITERAL, ANY_CHARACTER, ANY_RUN, LONE_ESCAPE } kind;
    wr_str text;
} token;

static WR_ALWAYS_INLINE token take_token(wr_str pattern, wr_str escape, size_t *at) {
    bool escaped = escape.size && pattern.data[*at] == escape.data[0] &&
                   wr_str_starts_with(wr_str_slice(pattern, *at, pattern.size), escape);
    if (escaped) *at += escape.size;
    if (*at == pattern.size) return (token){.kind = LONE_ESCAPE};
    size_t start = *at;
    *at = wr_utf8_next(pattern, start);
    if (!escaped && pattern.data[start] == '%') return (token){.kind = ANY_RUN};
    if (!escaped && pattern.data[start] == '_') return (token){.kind = ANY_CHARACTER};
    return (token){LITERAL, wr_str_slice(pattern, start, *at)};
}

static const char *pattern_problem(wr_str pattern, wr_str escape) {
    if (wr_utf8_length(escape) > 1) return "the escape of LIKE must be one character";
    for (size_t at = 0; at < pattern.size;) {
        if (take_token(pattern, escape, &at).kind == LONE_ESCAPE)
            return "a LIKE pattern must not end with its escape character";
    }
    return NULL;
}

static bool token_matches(token next, wr_str text, size_t at, bool any_case) {
    if (next.kind == ANY_CHARACTER) return true;
    if (next.text.size == 1 && !any_case) return text.data[at] == next.text.data[0];
    wr_str character = wr_str_slice(text, at, wr_utf8_next(text, at));
    return any_case ? wr_name_equal(character, next.text) : wr_str_equal(character, next.text);
}

// Where the rest of a pattern, which starts with `next`, could first match at or after `from`.
static size_t next_candidate(wr_str text, size_t from, token next, bool any_case) {
    if (next.kind != LITERAL || any_case) return from;
    const char *found = memchr(text.data + from, next.text.data[0], text.size - from);
    return found ? (size_t)(found - text.data) : text.size;
}

// Only the latest % ever needs to take more, so there is no recursion and no exponential case.
static bool matches(wr_str text, wr_str pattern, wr_str escape, bool any_case) {
    size_t in_text = 0, in_pattern = 0, retry_text = 0, retry_pattern = WR_NOT_FOUND;
    while (in_text < text.size || in_pattern < pattern.size) {
        if (in_pattern < pattern.size) {
            bool follows_run = in_pattern == retry_pattern;
            token next = take_token(pattern, escape, &in_pattern);
            if (next.kind == ANY_RUN) {
                if (in_pattern == pattern.size) return true;
                retry_pattern = in_pattern;
                continue;
            }
            if (follows_run) in_text = retry_text = next_candidate(text, in_text, next, any_case);
            if (in_text == text.size) return false;
            if (token_matches(next, text, in_text, any_case)) {
                in_text = wr_utf8_next(text, in_text);
                continue;
            }
        }
        if (retry_pattern == WR_NOT_FOUND) return false;
        in_text = wr_utf8_next(text, retry_text);
        in_pattern = retry_pattern;
    }
    return true;
}

static bool prepare_like(wr_expr_builder *builder, wr_expr *call) {
    for (uint32_t at = 1; at < call->arg_count; at++) {
        if (!wr_expr_is_known(call->args[at])) return true;
    }
    wr_str pattern = wr_expr_text(call->args[1]);
    wr_str escape = call->arg_count > 2 ? wr_expr_text(call->args[2]) : WR_STR("\\");
    const char *problem = pattern_problem(pattern, escape);
    if (problem) return wr_expr_refuse(builder, NULL, "%s", problem);
    call->can_fail = call->args[0]->can_fail;

    // Lower case at most triples a character's bytes, so this buffer never has to grow.
    wr_buffer text = {.capacity = 3 * pattern.size + 8};
    text.data = wr_expr_alloc(builder, text.capacity);
    plain_pattern *plain =
        wr_expr_alloc(builder, sizeof *plain + (pattern.size + 1) * sizeof(wr_str));
    if (!text.data || !plain) return false;
    plain->pieces[plain->count++].data = text.data;
    for (size_t at = 0; at < pattern.size;) {
        token next = take_token(pattern, escape, &at);
        if (next.kind == ANY_CHARACTER) return true;
        if (next.kind == ANY_RUN) {
            plain->pieces[plain->count++].data = text.data + text.size;
        } else if (call->function->variant) {
            wr_utf8_add_in_case(&text, next.text, WR_LOWER_CASE);
        } else {
            wr_buffer_add(&text, next.text);
        }
        wr_str *piece = &plain->pieces[plain->count - 1];
        piece->size = (size_t)(text.data + text.size - piece->data);
    }
    call->prepared = plain;
    return true;
}

static bool matches_plain(wr_str text, const plain_pattern *pattern) {
    wr_str first = pattern->pieces[0], last = pattern->pieces[pattern->count - 1];
    if (pattern->count == 1) return wr_str_equal(text, first);
    if (text.size < first.size + last.size || !wr_str_starts_with(text, first) ||
        !wr_str_ends_with(text, last))
        return false;
    text.size -= last.size;
    for (size_t piece = 1, at = first.size; piece < pattern->count - 1; piece++) {
        at = wr_str_find(text, at, pattern->pieces[piece]);
        if (at == WR_NOT_FOUND) return false;
        at += pattern->pieces[piece].size;
    }
    return true;
}

// The variant ignores letter case.
static uint32_t select_like(wr_call *call, uint32_t *kept) {
    const plain_pattern *plain = call->expr->prepared;
    bool any_case = call->expr->function->variant;
    bool checked = !call->args[1].mask && !call->args[call->expr->arg_count - 1].mask;
    uint32_t count = 0;
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row);
        kept[count] = row;
        if (plain && any_case) {
            wr_buffer *lowered = wr_call_scratch(call);
            wr_utf8_add_in_case(lowered, text, WR_LOWER_CASE);
            if (lowered->failed) return 0;
            text = wr_buffer_str(lowered);
        }
        if (plain) {
            count += matches_plain(text, plain);
            continue;
        }
        wr_str pattern = wr_text_arg(call, 1, row),
               escape = wr_text_arg_or(call, 2, row, WR_STR("\\"));
        const char *problem = checked ? NULL : pattern_problem(pattern, escape);
        if (problem) wr_call_fail(call, row, "%s", problem);
        count += !problem && matches(text, pattern, escape, any_case);
    }
    return count;
}

const wr_function wr_like_functions[] = {
    {"like", "tt|t:b", .select = select_like, .prepare = prepare_like},
    {"ilike", "tt|t:b", .select = select_like, .prepare = prepare_like, .variant = true},
    {0},
};
