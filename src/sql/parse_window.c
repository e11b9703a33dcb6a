// Window brackets.
#include "sql/grammar.h"

static const char *const bracket_words[] = {
    "RANGE", "ROWS",  "SLIDE",     "SESSION", "OFFSET", "TIME",    "WATTR", "RATTR", "SATTR",
    "PATTR", "SLACK", "PARTITION", "MAX",     "IDLE",   "TIMEOUT", "FOR",   NULL,
};

// No alias can follow a length, so its unit may be abbreviated even after a space.
const wr_ast_expr *wr_parse_length(wr_parser *p) {
    wr_token_kind next = wr_peek(p).kind;
    if (wr_token_is_any(p->token, bracket_words) && next != WR_TOKEN_SYMBOL)
        wr_expected(p, "a length such as 5 SECONDS");
    const wr_ast_expr *length = wr_parse_arithmetic(p);
    if (length->kind != WR_AST_NUMBER && length->kind != WR_AST_PARAMETER) return length;
    wr_ast_unit unit = wr_parse_unit(p, true);
    return unit ? wr_new_duration(p, length->at, length, unit) : length;
}

// In `SLACK 5 ROWS 3`, ROWS starts the bracket's next part.
bool wr_accept_rows_unit(wr_parser *p) {
    wr_token_kind next = wr_peek(p).kind;
    return next != WR_TOKEN_NUMBER && next != WR_TOKEN_PARAMETER &&
           (wr_accept(p, "ROWS") || wr_accept(p, "ROW"));
}

bool wr_accept_part(wr_parser *p, const char *phrase, bool given) {
    wr_str start = p->token.text;
    if (!wr_accept(p, phrase)) return false;
    if (given) wr_syntax_error(p, wr_span_from(p, start), "%s repeats an earlier part", phrase);
    return true;
}

bool wr_accept_length(wr_parser *p, const char *phrase, const wr_ast_expr **length) {
    if (!wr_accept_part(p, phrase, *length)) return false;
    *length = wr_parse_length(p);
    return true;
}

typedef struct {
    wr_ast_window *window;
    wr_ast_watermark watermark;
    bool sized, slides_by_rows, counts_all_rows;
    wr_str row_number; // where the WID paper's row-num stands for a column
} bracket;

// Whether the comma at the cursor parts two keys, and not two parts of the bracket.
static bool accept_key_comma(wr_parser *p) {
    if (!wr_accept(p, ",")) return false;
    if (!wr_token_is_any(p->token, bracket_words)) return true;
    wr_token next = wr_peek(p);
    return wr_token_is(next, ",") || wr_token_is(next, "]") || wr_token_is(next, ".") ||
           wr_token_is(next, "RANGE") || wr_token_is(next, "ROWS");
}

static void expect_in_loop(wr_parser *p, const char *phrase) {
    if (!wr_accept(p, phrase) && wr_expected(p, phrase))
        wr_error_hint(p->err, "Write it as in [FOR t FROM ST TO 100 STEP 1 WINDOW (t - 9, t)].");
}

static void parse_loop(wr_parser *p, wr_ast_window *window) {
    wr_ast_loop *loop = WR_NODE(p, wr_ast_loop);
    if (window->slide) wr_syntax_error(p, window->slide->at, "a FOR loop has a STEP, and no SLIDE");
    loop->variable = wr_parse_name(p, "a name for the loop's variable");
    expect_in_loop(p, "FROM");
    loop->from = wr_parse_arithmetic(p);
    if (wr_accept(p, "TO")) loop->to = wr_parse_arithmetic(p);
    expect_in_loop(p, "STEP");
    window->slide = wr_parse_length(p);
    expect_in_loop(p, "WINDOW");
    wr_expect(p, "(");
    loop->low = wr_parse_arithmetic(p);
    wr_expect(p, ",");
    loop->high = wr_parse_arithmetic(p);
    wr_expect(p, ")");
    window->kind = WR_AST_WINDOW_LOOP;
    window->loop = loop;
}

static bool accept_size(wr_parser *p, bracket *b) {
    wr_ast_window *window = b->window;
    if (wr_accept_part(p, "RANGE UNBOUNDED", b->sized)) {
        window->kind = WR_AST_WINDOW_LANDMARK;
    } else if (wr_accept_part(p, "ROWS UNBOUNDED", b->sized)) {
        window->kind = WR_AST_WINDOW_LANDMARK;
        b->counts_all_rows = true;
    } else if (wr_accept_part(p, "NOW", b->sized)) {
        window->kind = WR_AST_WINDOW_NOW;
    } else if (wr_accept_part(p, "RANGE", b->sized)) {
        window->range = wr_parse_length(p);
        window->kind = wr_accept_rows_unit(p) ? WR_AST_WINDOW_ROWS : WR_AST_WINDOW_RANGE;
    } else if (wr_accept_part(p, "ROWS", b->sized)) {
        window->range = wr_parse_length(p);
        window->kind = WR_AST_WINDOW_ROWS;
    } else if (wr_accept_part(p, "SESSION", b->sized)) {
        window->range = wr_parse_length(p);
        window->kind = WR_AST_WINDOW_SESSION;
    } else if (wr_accept_part(p, "FOR", b->sized)) {
        parse_loop(p, window);
    } else {
        return false;
    }
    b->sized = true;
    return true;
}

static bool accept_attribute(wr_parser *p, const char *phrase, const wr_ast_expr **column,
                             bracket *b) {
    if (!wr_accept_part(p, phrase, *column)) return false;
    wr_str start = p->token.text;
    const bool next_part =
        wr_token_is_any(p->token, bracket_words) && wr_peek(p).kind == WR_TOKEN_NUMBER;
    if ((next_part || wr_at(p, "]")) && wr_expected(p, "a time column"))
        wr_error_hint(p->err, "Name it, as in %s ts.", phrase);
    if (wr_accept(p, "ROW - NUM")) {
        b->row_number = wr_span_from(p, start);
    } else {
        *column = wr_parse_arithmetic(p);
    }
    return true;
}

static bool accept_bracket_part(wr_parser *p, bracket *b) {
    wr_ast_window *window = b->window;
    if (wr_accept_length(p, "SLIDE", &window->slide)) {
        b->slides_by_rows = wr_accept_rows_unit(p);
        return true;
    }
    if (wr_accept_part(p, "TIME ZONE", window->time_zone)) {
        window->time_zone = wr_parse_arithmetic(p);
        return true;
    }
    bool partitioned = window->partition_by.count > 0;
    if (wr_accept_part(p, "PARTITION BY", partitioned) || wr_accept_part(p, "PATTR", partitioned)) {
        do WR_APPEND(p, &window->partition_by, wr_parse_expr(p));
        while (accept_key_comma(p));
        return true;
    }
    return accept_size(p, b) || wr_accept_length(p, "OFFSET", &window->offset) ||
           wr_accept_length(p, "TIMEOUT", &window->timeout) ||
           accept_attribute(p, "WATTR", &window->column, b) ||
           accept_attribute(p, "RATTR", &window->column, b) ||
           accept_attribute(p, "SATTR", &window->slide_column, b) ||
           wr_accept_watermark_part(p, &b->watermark);
}

// A window without SLIDE is a relation, and has no separate results to align or to group.
static void check_relation(wr_parser *p, const bracket *b) {
    const wr_ast_window *window = b->window;
    const wr_ast_expr *sliding = window->offset      ? window->offset
                                 : window->time_zone ? window->time_zone
                                                     : window->slide_column;
    if (sliding && wr_syntax_error(p, sliding->at, "%s needs a window with SLIDE",
                                   window->offset      ? "OFFSET"
                                   : window->time_zone ? "TIME ZONE"
                                                       : "SATTR"))
        wr_error_hint(p->err, "Add SLIDE for one result in each window, or remove it.");
    if (window->timeout &&
        wr_syntax_error(p, window->timeout->at, "TIMEOUT needs a window with SLIDE"))
        wr_error_hint(p->err, "Add SLIDE. For time to go on while a source is silent, use IDLE.");
    if (window->partition_by.count && window->kind != WR_AST_WINDOW_ROWS && !b->counts_all_rows &&
        wr_syntax_error(p, window->partition_by.items[0]->at,
                        "without SLIDE, PARTITION BY needs ROWS"))
        wr_error_hint(p->err, "A range holds the same rows for every key. Use GROUP BY, or write "
                              "it as in [PARTITION BY k ROWS 1].");
}

static void check_slide(wr_parser *p, bracket *b) {
    wr_ast_window *window = b->window;
    if (window->kind == WR_AST_WINDOW_SESSION) {
        if (window->slide) wr_syntax_error(p, window->slide->at, "a SESSION has no SLIDE");
    } else if (!window->slide) {
        check_relation(p, b);
    } else if (window->kind == WR_AST_WINDOW_NOW) {
        wr_syntax_error(p, window->slide->at, "NOW has no SLIDE");
    } else if (b->counts_all_rows) {
        wr_not_yet(p, window->at, "ROWS UNBOUNDED with a SLIDE",
                   "Write RANGE UNBOUNDED, and SLIDE by time.");
    } else if (b->slides_by_rows && window->kind == WR_AST_WINDOW_RANGE) {
        window->kind = WR_AST_WINDOW_PER_ROW;
    } else if (b->slides_by_rows && window->kind == WR_AST_WINDOW_LANDMARK) {
        wr_not_yet(p, window->at, "RANGE UNBOUNDED with a SLIDE in rows",
                   "Slide by a length of time, or along a column declared as n AS row_seq().");
    }
    if (b->row_number.size && window->kind != WR_AST_WINDOW_ROWS &&
        window->kind != WR_AST_WINDOW_PER_ROW &&
        wr_syntax_error(p, b->row_number, "row-num needs a length in rows"))
        wr_error_hint(p->err, "Write it as in SLIDE 1 ROW, or [ROWS 100 SLIDE 10].");
}

static void keep_watermark(wr_parser *p, bracket *b) {
    const wr_ast_watermark *given = &b->watermark;
    if (given->slack) {
        wr_ast_watermark *watermark = WR_NODE(p, wr_ast_watermark);
        *watermark = *given;
        watermark->at = b->window->at;
        b->window->watermark = watermark;
    } else if ((given->max_jump || given->max_ahead || given->idle) &&
               wr_syntax_error(p, b->window->at, "MAX JUMP, MAX AHEAD and IDLE need a SLACK")) {
        wr_error_hint(p->err, "Add one to the bracket, such as SLACK 5 SECONDS.");
    }
}

const wr_ast_window *wr_parse_bracket(wr_parser *p) {
    wr_str start = p->token.text;
    if (!wr_accept(p, "[")) return NULL;
    bracket b = {.window = WR_NODE(p, wr_ast_window)};
    while (accept_bracket_part(p, &b)) (void)wr_accept(p, ",");
    if (!wr_accept(p, "]"))
        wr_expected(p, b.sized ? "a part of the window, or ']'" : "RANGE, ROWS, NOW or SESSION");
    b.window->at = wr_span_from(p, start);
    if (!b.sized &&
        wr_syntax_error(p, b.window->at, "this window has no RANGE, ROWS, NOW or SESSION"))
        wr_error_hint(p->err, "Write it as in [RANGE 1 MINUTE SLIDE 10 SECONDS].");
    check_slide(p, &b);
    keep_watermark(p, &b);
    return b.window;
}
