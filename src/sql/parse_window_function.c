// TUMBLE, HOP, CUMULATE and SESSION.
#include "sql/grammar.h"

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
        if (wr_accept_part(p, "TIME ZONE", window->time_zone)) {
            window->time_zone = wr_parse_arithmetic(p);
        } else if (!wr_accept_length(p, "OFFSET", &window->offset)) {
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
