// Watermarks, window brackets and the window table functions.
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
static bool accept_rows_unit(wr_parser *p) {
    wr_token_kind next = wr_peek(p).kind;
    return next != WR_TOKEN_NUMBER && next != WR_TOKEN_PARAMETER &&
           (wr_accept(p, "ROWS") || wr_accept(p, "ROW"));
}

// Takes the phrase that starts a part, which may be given only once.
static bool accept_part(wr_parser *p, const char *phrase, bool given) {
    wr_str start = p->token.text;
    if (!wr_accept(p, phrase)) return false;
    if (given) wr_syntax_error(p, wr_span_from(p, start), "%s repeats an earlier part", phrase);
    return true;
}

static bool accept_length(wr_parser *p, const char *phrase, const wr_ast_expr **length) {
    if (!accept_part(p, phrase, *length)) return false;
    *length = wr_parse_length(p);
    return true;
}

static void parse_slack(wr_parser *p, wr_ast_watermark *watermark) {
    watermark->adapts = wr_accept(p, "ADAPTIVE");
    if (!watermark->adapts) {
        watermark->slack = wr_parse_length(p);
        watermark->by_rows = accept_rows_unit(p);
        return;
    }
    const bool has_number = p->token.kind == WR_TOKEN_NUMBER || p->token.kind == WR_TOKEN_PARAMETER;
    if (has_number) watermark->slack = wr_parse_primary(p);
    if (!(has_number && wr_accept(p, "PERCENT")) &&
        wr_expected(p, has_number ? "PERCENT" : "a percentage"))
        wr_error_hint(p->err, "Write it as in SLACK ADAPTIVE 99 PERCENT.");
}

static bool accept_watermark_part(wr_parser *p, wr_ast_watermark *watermark) {
    if (wr_at(p, "PUNCTUATED"))
        wr_not_yet(p, p->token.text, "a PUNCTUATED watermark", "Use SLACK, as in SLACK 5 SECONDS.");
    if (wr_at(p, "PER"))
        wr_not_yet(p, p->token.text, "a watermark PER key",
                   "Use one SLACK that is enough for every key, or a glob with a file for each.");
    if (accept_part(p, "SLACK", watermark->slack || watermark->as)) {
        parse_slack(p, watermark);
        return true;
    }
    if (!wr_accept(p, "MAX")) return accept_length(p, "IDLE", &watermark->idle);
    if (!accept_length(p, "JUMP", &watermark->max_jump) &&
        !accept_length(p, "AHEAD", &watermark->max_ahead))
        wr_expected(p, "JUMP or AHEAD after MAX");
    return true;
}

wr_ast_watermark wr_parse_watermark(wr_parser *p) {
    wr_ast_watermark watermark = {.at = p->token.text};
    wr_expect(p, "WATERMARK FOR");
    watermark.column = wr_parse_name(p, "a column's name");
    if (wr_at(p, ".") &&
        wr_syntax_error(p, watermark.column.at, "a watermark is declared for a column, not a path"))
        wr_error_hint(p->err,
                      "Compute a column, as in ts AS a.b::TIMESTAMP or ts AS epoch_ms(a.b). "
                      "If the column's own name has dots, put it in double quotes.");
    if (wr_accept(p, "AS")) watermark.as = wr_parse_arithmetic(p);
    while (accept_watermark_part(p, &watermark)) continue;
    if (!watermark.as && !watermark.slack && wr_expected(p, "AS or SLACK"))
        wr_error_hint(p->err,
                      "Say how far rows may trail, as in WATERMARK FOR ts SLACK 5 SECONDS.");
    watermark.at = wr_span_from(p, watermark.at);
    return watermark;
}

// ---- Brackets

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
    if (accept_part(p, "RANGE UNBOUNDED", b->sized)) {
        window->kind = WR_AST_WINDOW_LANDMARK;
    } else if (accept_part(p, "ROWS UNBOUNDED", b->sized)) {
        window->kind = WR_AST_WINDOW_LANDMARK;
        b->counts_all_rows = true;
    } else if (accept_part(p, "NOW", b->sized)) {
        window->kind = WR_AST_WINDOW_NOW;
    } else if (accept_part(p, "RANGE", b->sized)) {
        window->range = wr_parse_length(p);
        window->kind = accept_rows_unit(p) ? WR_AST_WINDOW_ROWS : WR_AST_WINDOW_RANGE;
    } else if (accept_part(p, "ROWS", b->sized)) {
        window->range = wr_parse_length(p);
        window->kind = WR_AST_WINDOW_ROWS;
    } else if (accept_part(p, "SESSION", b->sized)) {
        window->range = wr_parse_length(p);
        window->kind = WR_AST_WINDOW_SESSION;
    } else if (accept_part(p, "FOR", b->sized)) {
        parse_loop(p, window);
    } else {
        return false;
    }
    b->sized = true;
    return true;
}

static bool accept_attribute(wr_parser *p, const char *phrase, const wr_ast_expr **column,
                             bracket *b) {
    if (!accept_part(p, phrase, *column)) return false;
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
    if (accept_length(p, "SLIDE", &window->slide)) {
        b->slides_by_rows = accept_rows_unit(p);
        return true;
    }
    if (accept_part(p, "TIME ZONE", window->time_zone)) {
        window->time_zone = wr_parse_arithmetic(p);
        return true;
    }
    bool partitioned = window->partition_by.count > 0;
    if (accept_part(p, "PARTITION BY", partitioned) || accept_part(p, "PATTR", partitioned)) {
        do WR_APPEND(p, &window->partition_by, wr_parse_expr(p));
        while (accept_key_comma(p));
        return true;
    }
    return accept_size(p, b) || accept_length(p, "OFFSET", &window->offset) ||
           accept_length(p, "TIMEOUT", &window->timeout) ||
           accept_attribute(p, "WATTR", &window->column, b) ||
           accept_attribute(p, "RATTR", &window->column, b) ||
           accept_attribute(p, "SATTR", &window->slide_column, b) ||
           accept_watermark_part(p, &b->watermark);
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

// ---- Table functions

typedef struct {
    const char *name, *usage;
    wr_ast_window_kind kind;
    bool has_slide;
} window_function;

static const window_function window_functions[] = {
    {"TUMBLE", "TUMBLE(stream, time, size)", WR_AST_WINDOW_RANGE, false},
    {"HOP", "HOP(stream, time, slide, size)", WR_AST_WINDOW_RANGE, true},
    {"CUMULATE", "CUMULATE(stream, time, step, size)", WR_AST_WINDOW_CUMULATE, true},
    {"SESSION", "SESSION(stream PARTITION BY key, time, gap)", WR_AST_WINDOW_SESSION, false},
};

static void expect_argument(wr_parser *p, const window_function *function) {
    if (!wr_accept(p, ",") && wr_expected(p, "',' and a further argument"))
        wr_error_hint(p->err, "Write it as %s.", function->usage);
}

static const wr_ast_expr *parse_time_column(wr_parser *p) {
    bool described = wr_accept(p, "DESCRIPTOR (");
    const wr_ast_expr *column = wr_parse_arithmetic(p);
    if (described) wr_expect(p, ")");
    return column;
}

// The keys and the arguments after them are one list with commas, so all are read, and the last
// two are taken back.
static void parse_session_keys(wr_parser *p, wr_ast_window *window) {
    wr_ast_exprs *keys = &window->partition_by;
    if (wr_accept(p, "(")) {
        wr_parse_exprs(p, keys);
        wr_expect(p, ") ,");
    }
    do WR_APPEND(p, keys, wr_at(p, "DESCRIPTOR (") ? parse_time_column(p) : wr_parse_length(p));
    while (wr_accept(p, ","));
    if (keys->count >= 3) {
        window->range = keys->items[--keys->count];
        window->column = keys->items[--keys->count];
    } else if (wr_expected(p, "keys, a time column and a gap")) {
        wr_error_hint(p->err, "Write it as SESSION(stream PARTITION BY key, time, gap).");
    }
}

// An offset as in Flink, and TIME ZONE as in a bracket.
static void parse_alignment(wr_parser *p, wr_ast_window *window) {
    while (wr_accept(p, ",") || wr_at(p, "TIME ZONE") || wr_at(p, "OFFSET")) {
        if (accept_part(p, "TIME ZONE", window->time_zone)) {
            window->time_zone = wr_parse_arithmetic(p);
        } else if (!accept_length(p, "OFFSET", &window->offset)) {
            if (window->offset) wr_expected(p, "TIME ZONE");
            window->offset = wr_parse_length(p);
        }
    }
}

bool wr_parse_window_function(wr_parser *p, wr_ast_from *from) {
    const window_function *function = NULL;
    for (size_t i = 0; i < WR_COUNT(window_functions) && !function; i++) {
        if (wr_at(p, window_functions[i].name)) function = &window_functions[i];
    }
    if (!function) return false;

    wr_ast_window *window = WR_NODE(p, wr_ast_window);
    window->kind = function->kind;
    from->kind = WR_AST_FROM_FUNCTION;
    from->function = window;
    from->name = wr_parse_name(p, "a table function");
    wr_expect(p, "(");
    if (wr_follows(p, "=>") &&
        wr_syntax_error(p, p->token.text, "a named argument is not supported yet"))
        wr_error_hint(p->err, "Write it as %s.", function->usage);
    wr_parse_function_input(p, from);

    bool session = function->kind == WR_AST_WINDOW_SESSION;
    if (session && wr_accept(p, "PARTITION BY")) {
        parse_session_keys(p, window);
    } else {
        expect_argument(p, function);
        window->column = parse_time_column(p);
        expect_argument(p, function);
        window->range = wr_parse_length(p);
        if (!session) window->slide = window->range;
        if (function->has_slide) {
            expect_argument(p, function);
            window->range = wr_parse_length(p);
        }
        if (!session) parse_alignment(p, window);
    }
    wr_expect(p, ")");
    window->at = wr_span_from(p, from->name.at);
    return true;
}
