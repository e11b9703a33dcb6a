// The syntax tree. It lives in an arena, borrows the script's text, and is read-only once its
// parameters have their values. Every `at` is a part of the script, ready for wr_error.at.
//
// Invariants:
//   A1. No tree is deeper than the nesting limit, so a walk over one statement may recurse.
//   A2. What is absent is NULL, an empty list, or a name whose text has size 0.
//   A3. Syntax that is not built yet never gets here: the parser refuses it.
#ifndef WR_AST_H
#define WR_AST_H

#include "data/type.h"

typedef struct wr_ast_expr wr_ast_expr;
typedef struct wr_ast_query wr_ast_query;

// Quoted or not, a name matches in any letter case: compare with wr_name_equal().
typedef struct {
    wr_str text; // without its quotes
    wr_str at;
} wr_ast_name;

typedef WR_ARRAY(wr_ast_name) wr_ast_names;
typedef WR_ARRAY(const wr_ast_expr *) wr_ast_exprs;

// ---- Expressions

// One use of ${name} or $1. The engine gives each its value before the script is planned, so a
// definition keeps the values of the script that made it. The value is never read as SQL.
typedef struct {
    wr_ast_name name;
    bool null;
    wr_str value;

    uint32_t number;  // of $1; 0 for ${name}
    wr_type type;     // as declared; with WR_NULL, it is typed as a quoted literal is
    wr_type *used_as; // if not NULL, it has no value, and planning notes here the type it is given
} wr_ast_parameter;

typedef enum {
    WR_AST_NO_UNIT,
    WR_AST_MICROSECOND,
    WR_AST_MILLISECOND,
    WR_AST_SECOND,
    WR_AST_MINUTE,
    WR_AST_HOUR,
    WR_AST_DAY,
    WR_AST_WEEK,
    WR_AST_MONTH,
    WR_AST_QUARTER,
    WR_AST_YEAR,
} wr_ast_unit;

const char *wr_ast_unit_name(wr_ast_unit unit); // plural, in lower case: "seconds"

// Splits text that is one number and one unit, such as '5 seconds' or '-1.5h'. For anything
// else, returns WR_AST_NO_UNIT and leaves *amount alone.
wr_ast_unit wr_ast_duration_split(wr_str text, wr_str *amount);

typedef struct {
    const wr_ast_expr *expr;
    bool descending;
    bool nulls_first; // as written, or else equal to `descending`
} wr_ast_order_term;

typedef WR_ARRAY(wr_ast_order_term) wr_ast_order;

typedef struct {
    enum {
        WR_AST_UNBOUNDED_PRECEDING,
        WR_AST_PRECEDING,
        WR_AST_CURRENT_ROW,
        WR_AST_FOLLOWING,
        WR_AST_UNBOUNDED_FOLLOWING,
    } kind;
    const wr_ast_expr *offset;
    wr_str at;
} wr_ast_edge;

typedef enum {
    WR_AST_NO_FRAME,
    WR_AST_FRAME_ROWS,
    WR_AST_FRAME_RANGE,
    WR_AST_FRAME_GROUPS,
} wr_ast_frame_unit;

typedef struct {
    wr_ast_frame_unit unit;
    wr_ast_edge start, end;
    wr_str at;
} wr_ast_frame;

// What follows OVER, or an entry of the WINDOW clause, which has a `name`.
typedef struct {
    wr_ast_name name, base; // it builds on the window named `base`
    wr_ast_exprs partition_by;
    wr_ast_order order;
    wr_ast_frame frame;
    wr_str at;
} wr_ast_over;

typedef enum {
    WR_AST_NULL,
    WR_AST_BOOLEAN,   // `truth`
    WR_AST_NUMBER,    // `text`: digits with an optional point and exponent, never a sign
    WR_AST_STRING,    // `text`: unescaped UTF-8
    WR_AST_PARAMETER, // `parameter`
    WR_AST_NAME,      // `parts`: a, or a.b.c
    WR_AST_STAR,      // `parts`: none for *, one for t.*; only as a whole item of a select list
    WR_AST_DEFAULT,   // only as a whole value of INSERT ... VALUES or of an assignment
    WR_AST_CAST,      // args[0], `type`, `lenient`; also a typed literal, DATE '2024-03-01'

    // args[0] is a NUMBER, a STRING or a PARAMETER. With a `unit`, its text is the amount, which
    // may have a sign and a fraction: 5 SECONDS, ${n} SECONDS, INTERVAL '5' SECOND and
    // INTERVAL '5 seconds'. With none, its text is a whole interval: INTERVAL '1 day 2 hours',
    // INTERVAL ${r}.
    WR_AST_DURATION,

    // `name` is one that wr_expr_call() knows, an aggregate, or a user's function. Other syntax
    // is lowered to calls:
    //   NOT IN, IS NOT, NOT LIKE    "not" around the call; IS UNKNOWN is "is null"; != is "<>"
    //   BETWEEN, CASE x WHEN        comparisons that share the node x
    //   CASE with no ELSE           an ELSE NULL
    //   (x).name                    "." with a STRING
    //   x[i]                        "[]"
    //   EXTRACT(f FROM x)           date_part('f', x)
    //   POSITION(a IN b)            strpos(b, a)
    //   SUBSTRING, TRIM             substring(x, from, for); btrim, ltrim or rtrim(x, characters)
    //   current_timestamp           now(); current_date casts it to DATE
    WR_AST_CALL,

    // These have a `query`.
    WR_AST_SCALAR_QUERY,
    WR_AST_EXISTS,
    WR_AST_ANY, // (args) `name` ANY (query). IN is = ANY, and ALL is "not" around the opposite
} wr_ast_expr_kind;

struct wr_ast_expr {
    wr_ast_expr_kind kind;
    wr_str at; // the whole expression
    wr_ast_exprs args;

    bool truth;
    wr_str text;
    const wr_ast_parameter *parameter;
    wr_ast_names parts;
    wr_type type;
    bool lenient;   // TRY_CAST
    bool any_scale; // DECIMAL with no digits given; `type` is for a value with no scale of its own
    wr_ast_unit unit;

    wr_ast_name name;
    bool is_operator; // it was not written as name(...), so it is never a user's function
    bool star;        // count(*); there are no args
    bool distinct;
    const wr_ast_expr *filter;
    wr_ast_order order; // inside the parentheses, or with `within_group`, after them
    bool within_group;
    bool ignore_nulls;
    const wr_ast_over *over;

    const wr_ast_query *query;

    // Of a path, or the value of an option.
    bool is_secret;  // `text` is the name in secret()
    bool is_trusted; // a database's own program wrote it, and no client

    bool holds_query;
    uint32_t depth;  // of the tree under this node, itself included
    uint64_t weight; // its nodes, counting a shared one at each use; the parser bounds it
};

// ---- Progress and windows. A length of time here is any expression: most often a DURATION, a
// NUMBER on a numeric column, or a STRING or PARAMETER that holds either.

typedef struct {
    wr_str at;
    wr_ast_name column; // absent in a bracket

    // Exactly one of these three.
    bool is_punctuated;
    const wr_ast_expr *as;    // WATERMARK FOR ts AS <this>, as written
    const wr_ast_expr *slack; // a length of time, or with `by_rows`, a count
    bool by_rows;
    bool adapts; // `slack` is a percentage

    const wr_ast_expr *max_jump, *max_ahead, *idle;
    wr_ast_names per;
} wr_ast_watermark;

typedef struct {
    enum { WR_AST_PUNCTUATED, WR_AST_CLUSTERED, WR_AST_UNIQUE } kind;
    wr_str at;
    wr_ast_names columns;
    const wr_ast_expr *slack; // of CLUSTERED ON, in rows; may be absent
} wr_ast_promise;

typedef enum {
    WR_AST_WINDOW_RANGE,    // range, slide; TUMBLE has one node as both
    WR_AST_WINDOW_CUMULATE, // range is the size, slide the step
    WR_AST_WINDOW_LANDMARK, // slide
    WR_AST_WINDOW_PER_ROW,  // range; slide counts rows
    WR_AST_WINDOW_SESSION,  // range is the gap
    WR_AST_WINDOW_ROWS,     // range and slide count rows
    WR_AST_WINDOW_NOW,
    WR_AST_WINDOW_LOOP, // loop; slide is the step
} wr_ast_window_kind;

typedef struct {
    wr_ast_name variable;
    const wr_ast_expr *from, *to; // the second may be absent
    const wr_ast_expr *low, *high;
} wr_ast_loop;

// A bracket, or the arguments of a table function. With no slide, all but a SESSION are CQL's.
typedef struct {
    wr_ast_window_kind kind;
    wr_str at;
    const wr_ast_expr *range, *slide;
    const wr_ast_expr *offset, *time_zone, *timeout;
    const wr_ast_expr *column;       // a NAME: WATTR, RATTR, or a table function's time
    const wr_ast_expr *slide_column; // a NAME: SATTR
    wr_ast_exprs partition_by;       // also PATTR
    const wr_ast_watermark *watermark;
    const wr_ast_loop *loop;
} wr_ast_window;

// ---- Queries

// TABLESAMPLE BERNOULLI (percent) REPEATABLE (seed)
typedef struct {
    const wr_ast_expr *percent, *seed; // absent with no TABLESAMPLE, and with no REPEATABLE
    uint32_t place;                    // how many come before it in its statement
} wr_ast_sample;

typedef enum {
    WR_AST_FROM_NAME,     // `name`: a WITH query, a definition, or stdin
    WR_AST_FROM_REJECTS,  // weir.rejects; `name` is its last part
    WR_AST_FROM_SYSTEM,   // `schema`.`name`: weir, pg_catalog or information_schema
    WR_AST_FROM_PATH,     // `expr`: a STRING or a PARAMETER
    WR_AST_FROM_QUERY,    // `query`
    WR_AST_FROM_FUNCTION, // TUMBLE, HOP, CUMULATE or SESSION: `name`, `input`, `function`
    WR_AST_FROM_BSORT,    // `input`; `function` has the keys, the `column`, and n as its `range`
    WR_AST_FROM_UNNEST,   // `expr`, for each row of `input`, which is absent in FROM UNNEST(...)
    WR_AST_FROM_JOIN,     // `input`, `right`, `join`; only in parentheses can it have an alias
} wr_ast_from_kind;

typedef enum {
    WR_AST_INNER, // also CROSS JOIN and a comma, which have no condition
    WR_AST_LEFT,
    WR_AST_RIGHT,
    WR_AST_FULL,
    WR_AST_SEMI,
    WR_AST_ANTI,
} wr_ast_join_form;

typedef struct {
    wr_ast_join_form form;
    wr_str at; // its keywords
    bool asof, resample, natural;
    const wr_ast_expr *within; // a length of time
    const wr_ast_expr *as_of;  // the right input's FOR SYSTEM_TIME AS OF
    const wr_ast_expr *on;
    wr_ast_names using;
} wr_ast_join;

typedef struct wr_ast_from {
    wr_ast_from_kind kind;
    wr_str at;                // without its alias and bracket
    wr_ast_name schema, name; // public.x is just x
    const wr_ast_expr *expr;
    const wr_ast_query *query;
    const struct wr_ast_from *input, *right;
    wr_ast_join join;
    const wr_ast_window *function;
    bool outer;      // LEFT JOIN UNNEST(...)
    bool ordinality; // WITH ORDINALITY

    wr_ast_name alias; // of an UNNEST, it names the new columns only
    wr_ast_names column_aliases;
    wr_ast_sample sample;         // comes before the bracket, wherever it is written
    const wr_ast_window *bracket; // never on an UNNEST
    uint32_t depth;
} wr_ast_from;

typedef struct {
    const wr_ast_expr *expr;
    wr_ast_name alias;
} wr_ast_item;

typedef struct {
    wr_ast_name name;
    wr_ast_names columns;
    const wr_ast_query *query;
} wr_ast_with;

typedef enum {
    WR_AST_SELECT,
    WR_AST_VALUES,    // `rows`, all of one length
    WR_AST_NESTED,    // inputs[0]: a query in parentheses, with more clauses outside them
    WR_AST_UNION,     // two or more `inputs`, and `all`; a chain of the same operation is one node
    WR_AST_INTERSECT, // likewise
    WR_AST_EXCEPT,    // likewise, from the left
    WR_AST_ISTREAM,   // of inputs[0]
    WR_AST_DSTREAM,   // likewise
    WR_AST_RSTREAM,   // likewise, and `every`
} wr_ast_query_kind;

struct wr_ast_query {
    wr_ast_query_kind kind;
    wr_str at; // its keyword: SELECT, VALUES, the first UNION

    // Any kind may have these.
    WR_ARRAY(wr_ast_with) with;
    wr_ast_order order;
    const wr_ast_expr *limit, *offset; // LIMIT ALL is absent

    bool distinct;
    WR_ARRAY(wr_ast_item) items;
    const wr_ast_from *from;
    const wr_ast_expr *where, *having, *qualify;
    wr_ast_exprs group_by; // a position is a NUMBER, and an alias a NAME
    bool group_by_all;
    WR_ARRAY(const wr_ast_over *) windows;

    WR_ARRAY(wr_ast_exprs) rows;

    WR_ARRAY(const wr_ast_query *) inputs;
    bool all;
    const wr_ast_expr *every;

    uint32_t depth;
};

// ---- Statements

typedef struct {
    wr_ast_name name;
    wr_type type;                // of a stored column; WR_NULL for an untyped argument
    const wr_ast_expr *computed; // name AS <this>

    // Only where the object takes writes: a stream or table of a database, with no connector.
    bool not_null;
    const wr_ast_expr *default_value;
} wr_ast_column;

typedef struct {
    wr_ast_name name;
    const wr_ast_expr *value; // a PARAMETER, or a STRING, which numbers and bare words become too
} wr_ast_option;

// A ROUTE is a CREATE VIEW for each of its branches, and they share this.
typedef struct {
    const wr_ast_from *from;
    wr_ast_exprs tests; // one for each branch but ELSE
} wr_ast_route;

typedef enum {
    WR_AST_QUERY,    // query
    WR_AST_STREAM,   // columns, which may be inferred; watermarks, promises, primary_key, options
    WR_AST_TABLE,    // likewise
    WR_AST_VIEW,     // query, column_aliases, options; or route, branch
    WR_AST_SINK,     // options, query
    WR_AST_FUNCTION, // columns are its arguments; body
    WR_AST_SET,      // body is the value of state_ttl, as that of an option
    WR_AST_COMMAND,  // command, and what command.h says; only wr_parse_statement() gives it
} wr_ast_statement_kind;

// The parser has refused repeated names among columns, arguments and options.
typedef struct {
    wr_ast_statement_kind kind;
    wr_str at; // the whole statement, without its semicolon
    wr_ast_name name;
    WR_ARRAY(wr_ast_column) columns;
    WR_ARRAY(wr_ast_watermark) watermarks;
    WR_ARRAY(wr_ast_promise) promises;
    wr_ast_names primary_key;
    WR_ARRAY(wr_ast_option) options;
    wr_ast_names column_aliases;
    const wr_ast_query *query;
    bool emits_changes;      // of a sink or the SELECT
    const wr_ast_expr *body; // with RETURNS, the parser has put a CAST around it
    const wr_ast_route *route;
    uint32_t branch; // its place in the route, from 0

    // Only wr_parse_statement() gives these.
    bool or_replace, if_not_exists;
    bool is_materialized; // of a view
    const struct wr_ast_command *command;
} wr_ast_statement;

// It has at most one WR_AST_QUERY.
typedef struct {
    WR_ARRAY(const wr_ast_statement *) statements;
    WR_ARRAY(wr_ast_parameter *) parameters;
    WR_ARRAY(const wr_ast_expr *) paths; // of its inputs
    WR_ARRAY(const wr_ast_expr *) option_values;
} wr_ast_script;

#endif
