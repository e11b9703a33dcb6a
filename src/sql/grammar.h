// What the parser's files share: a cursor over the tokens, and one function for each rule that
// another file needs.
//
// The first error sticks. From then on the cursor stands at the end of the script, so every loop
// stops, and nodes are still handed out, so no rule checks what another returns.
#ifndef WR_GRAMMAR_H
#define WR_GRAMMAR_H

#include "base/names.h"
#include "sql/command.h"
#include "sql/lexer.h"
#include "sql/parser.h"

enum { WR_KEYWORDS_TRIED_MAX = 96 };

typedef struct {
    wr_str text;
    wr_limits limits;
    wr_arena *arena;
    wr_ast_script *script;
    wr_error *err;
    wr_status status;
    bool in_database;   // so that all statements may be used
    bool in_definition; // which outlives the values of $1 and the like

    wr_token token;
    wr_str previous;
    uint32_t nesting;
    uint32_t samples;          // so far in this statement
    const char *exists_select; // the first word of the latest EXISTS, whose list may be empty

    // For suggestions: the keywords that could have stood at the cursor, and the latest word that
    // was taken for a name where a keyword could have stood too.
    const char *tried[WR_KEYWORDS_TRIED_MAX];
    size_t tried_count;
    wr_str doubtful_name;

    // Handed out once memory has run out, one of each type.
    struct {
        wr_ast_expr wr_ast_expr;
        wr_ast_parameter wr_ast_parameter;
        wr_ast_watermark wr_ast_watermark;
        wr_ast_window wr_ast_window;
        wr_ast_loop wr_ast_loop;
        wr_ast_over wr_ast_over;
        wr_ast_from wr_ast_from;
        wr_ast_query wr_ast_query;
        wr_ast_route wr_ast_route;
        wr_ast_statement wr_ast_statement;
        wr_ast_command wr_ast_command;
    } spare;
} wr_parser;

// ---- cursor.c. A phrase is keywords or symbols in upper case, with single spaces between them.

void wr_advance(wr_parser *p);
wr_token wr_token_after(const wr_parser *p, wr_token token);
wr_token wr_peek(const wr_parser *p); // the token after the cursor's
wr_token wr_peek_at(const wr_parser *p, size_t ahead);
bool wr_token_is(wr_token token, const char *keyword);
bool wr_token_names(wr_token token, const char *name);             // quoted or not
bool wr_token_is_any(wr_token token, const char *const *keywords); // the list ends in NULL

bool wr_at(wr_parser *p, const char *phrase);
bool wr_follows(const wr_parser *p, const char *phrase); // after the cursor's token
bool wr_at_row_value(const wr_parser *p); // a parenthesis that holds a comma of its own
bool wr_accept(wr_parser *p, const char *phrase);
void wr_expect(wr_parser *p, const char *phrase);

// From `start` to the end of the last token taken.
wr_str wr_span_from(const wr_parser *p, wr_str start);

// Takes the token, and gives what it stands for.
wr_str wr_take_value(wr_parser *p);

// These say whether the error is the first, so that the caller may add a hint.
WR_PRINTF(3, 4) bool wr_syntax_error(wr_parser *p, wr_str at, const char *format, ...);
bool wr_expected(wr_parser *p, const char *what);

void wr_not_yet(wr_parser *p, wr_str at, const char *what, const char *hint); // `hint` may be NULL

// Refuses the phrase if it is at the cursor.
void wr_refuse(wr_parser *p, const char *phrase, const char *hint);

// Likewise, unless the statement is for a database.
void wr_need_server(wr_parser *p, const char *phrase, const char *hint);

// Fails if the word is nearly a keyword that has been tried at the cursor.
void wr_refuse_misspelling(wr_parser *p, wr_str word);

void wr_check_depth(wr_parser *p, uint32_t depth, wr_str at);
void wr_enter(wr_parser *p); // around each rule that can come back to itself
void wr_leave(wr_parser *p);

void wr_parser_no_memory(wr_parser *p);
void *wr_parser_alloc(wr_parser *p, size_t size, void *spare);

#define WR_NODE(p, type) ((type *)wr_parser_alloc((p), sizeof(type), &(p)->spare.type))

#define WR_APPEND(p, array, item)                                                                  \
    do {                                                                                           \
        __typeof__(*(array)->items) appended_ = (item);                                            \
        if (!WR_ARENA_PUSH((p)->arena, array, appended_)) wr_parser_no_memory(p);                  \
    } while (0)

// ---- names.c

bool wr_at_name(wr_parser *p);
wr_ast_name wr_parse_name(wr_parser *p, const char *what);
wr_ast_name wr_parse_label(wr_parser *p, const char *what);       // a reserved word will do
wr_ast_name wr_parse_object_name(wr_parser *p, const char *what); // x, or public.x
wr_ast_name wr_parse_alias(wr_parser *p);                         // may be absent
wr_ast_names wr_parse_column_names(wr_parser *p);                 // (a, b), or nothing
void wr_refuse_repeat(wr_parser *p, const char *what, wr_names *seen, wr_ast_name name);
void wr_check_column_count(wr_parser *p, size_t count);

// ---- parse_promise.c. The second follows a column's type.

wr_ast_names wr_parse_promised_columns(wr_parser *p);
void wr_parse_stream_watermark(wr_parser *p, wr_ast_statement *statement);
bool wr_accept_promise(wr_parser *p, wr_ast_statement *statement);
void wr_accept_unique_column(wr_parser *p, wr_ast_statement *statement, wr_ast_name column);

// ---- duration.c

size_t wr_amount_size(wr_str text);    // of the signed decimal number that starts the text, or 0
bool wr_token_is_unit(wr_token token); // written in full
wr_ast_unit wr_parse_unit(wr_parser *p, bool abbreviated);

// ---- nodes.c

wr_ast_expr *wr_new_expr(wr_parser *p, wr_ast_expr_kind kind, wr_str at);
wr_ast_expr *wr_new_string(wr_parser *p, wr_str text, wr_str at);
wr_ast_expr *wr_new_one(wr_parser *p, wr_str at);
wr_ast_expr *wr_new_operator(wr_parser *p, const char *name, wr_str at);
void wr_add_child(wr_parser *p, wr_ast_expr *parent, const wr_ast_expr *child); // counts it only
void wr_add_arg(wr_parser *p, wr_ast_expr *parent, const wr_ast_expr *arg);

// These end their spans at the last token taken. `right` may be NULL.
wr_ast_expr *wr_apply(wr_parser *p, const char *name, wr_str at, const wr_ast_expr *left,
                      const wr_ast_expr *right);
wr_ast_expr *wr_new_cast(wr_parser *p, wr_str start, const wr_ast_expr *in, wr_type type);
wr_ast_expr *wr_new_duration(wr_parser *p, wr_str start, const wr_ast_expr *amount,
                             wr_ast_unit unit);

// ---- The rules

const wr_ast_statement *wr_parse_any_statement(wr_parser *p);
bool wr_accept_command(wr_parser *p, wr_ast_statement *statement);
void wr_parse_result(wr_parser *p, wr_ast_statement *statement);  // a query, and EMIT CHANGES
void wr_parse_columns(wr_parser *p, wr_ast_statement *statement); // of a stream or table
void wr_add_column(wr_parser *p, wr_ast_statement *statement, const char *what, wr_names *seen,
                   wr_ast_column column);

const wr_ast_expr *wr_parse_expr(wr_parser *p);
const wr_ast_expr *wr_parse_arithmetic(wr_parser *p);  // stops at a comparison, IN or LIKE
void wr_parse_args(wr_parser *p, wr_ast_expr *call);   // a, b, c
void wr_parse_exprs(wr_parser *p, wr_ast_exprs *list); // likewise
wr_ast_order wr_parse_order(wr_parser *p);             // after ORDER BY

const wr_ast_expr *wr_parse_primary(wr_parser *p);
const wr_ast_expr *wr_parse_literal(wr_parser *p);   // at a number, a string or a parameter
const wr_ast_expr *wr_parse_column(wr_parser *p);    // a, or a.b.c
const wr_ast_expr *wr_parse_call(wr_parser *p);      // at a name that a parenthesis follows
void wr_parse_over(wr_parser *p, wr_ast_expr *call); // after OVER
void wr_parse_named_windows(wr_parser *p, wr_ast_query *select); // after WINDOW

bool wr_at_subquery(const wr_parser *p);   // a parenthesis that holds a query
bool wr_at_bare_query(const wr_parser *p); // a keyword that starts one
const wr_ast_expr *wr_parse_scalar_query(wr_parser *p);
const wr_ast_expr *wr_parse_exists(wr_parser *p, wr_str start);               // after EXISTS
const wr_ast_expr *wr_parse_in_query(wr_parser *p, const wr_ast_expr *value); // after IN

// After a comparison: ANY, SOME or ALL and its query; or NULL.
const wr_ast_expr *wr_parse_quantified(wr_parser *p, const wr_ast_expr *value,
                                       const char *comparison);

// At the query of (values) comparison ANY (query).
const wr_ast_expr *wr_parse_any(wr_parser *p, const wr_ast_exprs *values, const char *comparison,
                                wr_str start);

// After the first comma of (a, b) = (c, d), (a, b) IN (...) and the like.
const wr_ast_expr *wr_parse_row_test(wr_parser *p, wr_str start, const wr_ast_expr *first);

bool wr_at_typed_literal(wr_parser *p);
wr_type wr_parse_type(wr_parser *p);
wr_type wr_parse_element_type(wr_parser *p); // stops at []
void wr_parse_cast_type(wr_parser *p, wr_ast_expr *cast);

// The parts of a watermark or a window, each of which may be given only once.
bool wr_accept_part(wr_parser *p, const char *phrase, bool given); // takes only the phrase
bool wr_accept_length(wr_parser *p, const char *phrase, const wr_ast_expr **length);
bool wr_accept_rows_unit(wr_parser *p);
bool wr_accept_watermark_part(wr_parser *p, wr_ast_watermark *watermark);

const wr_ast_expr *wr_parse_length(wr_parser *p);
wr_ast_watermark wr_parse_watermark(wr_parser *p);
const wr_ast_window *wr_parse_bracket(wr_parser *p);            // or NULL
bool wr_parse_window_function(wr_parser *p, wr_ast_from *from); // false if none is at the cursor

wr_ast_from *wr_parse_relation(wr_parser *p); // without its alias and bracket
void wr_parse_function_input(wr_parser *p, wr_ast_from *function);
const wr_ast_from *wr_parse_from(wr_parser *p);

void wr_parse_route(wr_parser *p);                     // adds its views to the script
bool wr_parse_bsort(wr_parser *p, wr_ast_from *from);  // false if none is at the cursor
void wr_parse_sample(wr_parser *p, wr_ast_from *from); // if one is at the cursor

bool wr_at_query(wr_parser *p);
bool wr_at_observation(wr_parser *p); // ISTREAM, DSTREAM or RSTREAM
wr_ast_query *wr_parse_observation(wr_parser *p);
wr_ast_query *wr_parse_query(wr_parser *p);
wr_ast_query *wr_parse_values(wr_parser *p, wr_ast_exprs parse_row(wr_parser *)); // after VALUES
void wr_refuse_inner_emit(wr_parser *p, const char *place);                       // "a view"

#endif
