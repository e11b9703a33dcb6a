// The binder resolves a script's names and types, and builds its logical plan. Expressions are
// bound first, against columns that may have no home yet; what they turn out to use then decides
// which nodes answer the query.
#ifndef WR_BINDER_H
#define WR_BINDER_H

#include "base/names.h"
#include "plan/logical.h"

// ---- Relations

typedef struct {
    wr_str table, name;
    wr_column *column;
    const wr_expr *literal; // if it was an untyped literal, which a union may still give a type
    bool is_element;        // of UNNEST: JSON that is read as if a dotted path had led to it
    bool not_in_star;
    bool shadowed; // by a window's column or by USING: only table.name finds it
    bool merged;   // by USING: only table.* gives it
} wr_named_column;

typedef struct {
    wr_rel *node;
    WR_ARRAY(wr_named_column) columns;
    wr_column *time;          // the stream's, or NULL
    bool time_dropped;        // a select list left it out, so it only orders arrivals
    const wr_window *bracket; // of a query's result: the one in its own FROM, or NULL
} wr_relation;

// A grouping key: an expression over the input rows, and the column that holds its value.
typedef struct {
    const wr_expr *expr;
    wr_column *column;
} wr_group_key;

typedef struct {
    wr_group_key *items;
    size_t count, capacity;
    wr_index by_expr;
} wr_group_keys;

// FROM's window stays open until the rest of the query shows whether aggregates can answer it.
typedef struct {
    wr_relation rows;
    const wr_window *window; // or NULL
    wr_group_keys partition;
    bool formed;                  // the node has the window's bounds
    wr_column *number;            // once formed: what numbers the windows, or NULL
    struct wr_resample *resample; // or NULL; see bind_resample.h
} wr_from;

// ---- Names

typedef struct wr_with {
    const wr_ast_with *definition;
    wr_catalog catalog;
    struct wr_with *outer; // what the definition can see
    wr_relation bound;     // has no node until it is used

    // The queries of one WITH are an array.
    struct wr_with *first;
    const wr_names *positions;
} wr_with;

// The relations and functions that a query can name.
typedef struct {
    wr_catalog catalog;
    wr_with *with;
    struct wr_outer_query *outer; // NULL unless it is in a subquery of an expression
    bool in_relation;             // as in CQL, a stream with no bracket has [RANGE UNBOUNDED]
} wr_namespace;

typedef struct {
    const wr_definition *definition; // or NULL for a quoted path
    wr_str path;
    wr_relation relation;
} wr_bound_relation;

typedef struct {
    const wr_ast_query *query;
    const wr_rel *outer;
    const wr_expr *placeholder;
} wr_bound_subquery;

typedef struct {
    wr_planner *p;
    WR_ARRAY(wr_bound_relation) relations;
    wr_index relations_by_name;
    WR_ARRAY(wr_with *) withs;
    const wr_namespace *names; // of the query being bound, or NULL
    WR_ARRAY(wr_bound_subquery) subqueries;
    wr_index subqueries_by_text;
    WR_ARRAY(struct wr_bound_route *) routes;
    wr_index routes_by_text;
    wr_relation rejects; // has no node until weir.rejects is used
    wr_rels pipes;       // the sources that the script reads from one
    WR_ARRAY(int) held_pipes;
    uint32_t query_depth, expr_depth;

    // Unused definitions are bound last, only to find their faults. One that would have to wait
    // for a pipe fails with `gave_up`, which is no fault.
    bool only_checking, gave_up;
} wr_binder;

// A column of a select list, or an expression that ORDER BY adds to it.
typedef struct {
    wr_str name, at;
    const wr_ast_expr *ast; // NULL for a column of *
    const wr_expr *expr;
} wr_output;

typedef struct {
    wr_output *items;
    size_t count, capacity;
    wr_index by_name, by_expr;
} wr_outputs;

typedef struct {
    wr_group_keys keys;
    wr_rel_calls calls;
    wr_index calls_by_hash; // may lag behind them
} wr_aggregation;

// What an expression can name.
typedef struct {
    wr_binder *binder;
    wr_catalog catalog;
    const char *clause;          // for messages: "WHERE"
    const wr_from *from;         // NULL where there are no columns
    wr_aggregation *aggregation; // NULL where there may be no aggregates
    struct wr_overs *overs;      // NULL where there may be no OVER
    bool in_aggregate;

    const wr_outputs *aliases; // the select list
    bool aliases_allowed;
    bool columns_first; // even one that is grouped away hides an alias

    const wr_ast_statement *function; // whose body this is
    const wr_expr *const *arguments;
    bool inlining; // the text has been bound before, or may be again
} wr_scope;

static inline wr_scope wr_scope_of(wr_binder *binder, wr_catalog catalog, const char *clause,
                                   const wr_from *from) {
    return (wr_scope){.binder = binder, .catalog = catalog, .clause = clause, .from = from};
}

// ---- bind_script.c

// Appends a sink for each of the script's sinks and for its SELECT.
WR_MUST_USE bool wr_bind_script(wr_planner *p, const wr_ast_script *script, wr_rels *sinks);

// A stream, table or view, or with no definition, a path, which is `written` in FROM unless that is
// NULL. Each is bound once; *out has its own copy of the names.
WR_MUST_USE bool wr_bind_relation(wr_binder *b, const wr_definition *definition, wr_str path,
                                  const wr_ast_expr *written, wr_str at, wr_relation *out);

// ---- bind_pipes.c

// Opens all the script's named pipes before inference waits for one of them, whose writer may be
// waiting to open another.
WR_MUST_USE bool wr_hold_pipes(wr_binder *b, const wr_ast_script *script);
void wr_release_pipes(wr_binder *b);

// Makes a source the only reader of its pipe, if it has one.
WR_MUST_USE bool wr_claim_pipe(wr_binder *b, wr_rel *node, wr_str at);

// ---- bind_source.c

extern const wr_watermark_spec wr_clock_watermark; // of arrival_time()

WR_MUST_USE bool wr_bind_stream(wr_binder *b, const wr_definition *definition,
                                const wr_stored *stored, wr_relation *out);
// Finds the files of the streams and tables that earlier scripts defined, so that no sink
// overwrites one. A file that is gone is no fault of this script.
WR_MUST_USE bool wr_bind_earlier_inputs(wr_binder *b);
WR_MUST_USE bool wr_bind_path(wr_binder *b, wr_str path, const wr_ast_expr *written, wr_str at,
                              wr_relation *out);
WR_MUST_USE bool wr_bind_values(wr_binder *b, wr_catalog catalog, const wr_ast_query *query,
                                wr_relation *out);
WR_MUST_USE bool wr_bind_constant_rows(wr_planner *p, wr_source_spec spec, wr_relation *out);
WR_MUST_USE bool wr_bind_one_row(wr_planner *p, wr_relation *out);
const wr_connect_options *wr_bind_options(wr_planner *p, const wr_ast_statement *statement);

// ---- bind_query.c, bind_select.c and bind_from.c

WR_MUST_USE bool wr_bind_query(wr_binder *b, wr_namespace names, const wr_ast_query *query,
                               wr_relation *out);
WR_MUST_USE bool wr_bind_with(wr_binder *b, wr_with *with);
wr_with *wr_find_with(wr_namespace names, wr_str name); // or NULL

// A query of another kind than SELECT is read as SELECT * from its rows.
WR_MUST_USE bool wr_bind_select(wr_binder *b, wr_catalog catalog, const wr_ast_query *query,
                                wr_from *from, wr_relation *out);

WR_MUST_USE bool wr_bind_from(wr_binder *b, wr_namespace names, const wr_ast_from *ast,
                              wr_from *out);

// Likewise, and takes from *where, which may be NULL, the conjuncts that its joins apply.
WR_MUST_USE bool wr_bind_from_where(wr_binder *b, wr_namespace names, const wr_ast_from *ast,
                                    const wr_ast_expr **where, wr_from *out);

// Gives an UNNEST's array, and in *added, the names of the columns that it is to make.
const wr_expr *wr_bind_unnest(wr_binder *b, wr_catalog catalog, const wr_ast_from *ast,
                              const wr_from *from, wr_relation *added);

// ---- bind_window.c

// Gives `from` an open window, and names its bounds.
WR_MUST_USE bool wr_bind_window(wr_binder *b, wr_catalog catalog, const wr_ast_window *ast,
                                bool bracket, wr_str table, wr_from *from);

// Whether its windows are formed before WHERE is applied.
bool wr_window_precedes_where(const wr_window *window);

// Forms an open window as plain rows, each with the bounds of its window.
WR_MUST_USE bool wr_from_form_window(wr_planner *p, wr_from *from);

// ---- bind_grouping.c

const wr_group_key *wr_group_keys_find(const wr_group_keys *keys, const wr_expr *expr); // or NULL

// Adds a key, unless there is an equal one.
WR_MUST_USE bool wr_group_keys_add(wr_planner *p, wr_group_keys *keys, const wr_expr *expr,
                                   wr_str name);

// Starts the planner's set, with the keys' columns.
WR_MUST_USE bool wr_group_keys_columns(wr_planner *p, const wr_group_keys *keys,
                                       wr_columns *columns);

// These two add the nodes that apply WHERE and the window to `from`. The second also groups, and
// leaves the columns that its groups have in the planner's set.
WR_MUST_USE bool wr_from_filter(wr_planner *p, wr_from *from, wr_exprs where);
WR_MUST_USE bool wr_from_group(wr_planner *p, wr_from *from, wr_exprs where,
                               wr_aggregation *aggregation);

// The expression, with each part that equals a key reading that key's column.
const wr_expr *wr_group_keys_apply(wr_planner *p, const wr_group_keys *keys, const wr_expr *expr);

// ---- bind_name.c

// Finds the column that a dotted name starts with, and how many parts it takes. *found is NULL if
// there is none; only an ambiguous name fails.
WR_MUST_USE bool wr_relation_find(wr_planner *p, const wr_relation *rows, const wr_ast_expr *name,
                                  const wr_named_column **found, size_t *parts);

// For whoever changes a relation's names in place, other than by adding to them.
static inline void wr_forget_searched_names(wr_planner *p) {
    p->searched_columns = NULL;
}

const wr_expr *wr_named_value(wr_planner *p, const wr_named_column *named);

WR_MUST_USE bool wr_relation_add(wr_planner *p, wr_relation *rows, wr_str name, wr_column *column);
WR_MUST_USE bool wr_relation_copy(wr_planner *p, const wr_relation *rows, wr_relation *out);
WR_MUST_USE bool wr_relation_rename(wr_planner *p, wr_relation *rows, const wr_ast_names *names);

// Likewise for the select list's column of that name.
WR_MUST_USE bool wr_outputs_find(wr_planner *p, const wr_outputs *outputs, wr_ast_name name,
                                 const wr_output **found);

const wr_expr *wr_bind_name(const wr_scope *scope, const wr_ast_expr *name);
const wr_expr *wr_bind_output_again(const wr_scope *scope, const wr_output *output);

// The name of a select item that has no alias.
WR_MUST_USE bool wr_default_name(wr_planner *p, const wr_relation *rows, const wr_ast_expr *ast,
                                 wr_str *out);

// Fails, as `name` is not among the columns.
void wr_refuse_column(wr_planner *p, const wr_relation *rows, const wr_outputs *aliases,
                      wr_ast_name name);

// ---- bind_expr.c and bind_aggregate.c

const wr_expr *wr_bind_expr(const wr_scope *scope, const wr_ast_expr *ast);
const wr_expr *wr_bind_condition(const wr_scope *scope, const wr_ast_expr *ast);
WR_MUST_USE bool wr_bind_arguments(const wr_scope *scope, const wr_ast_expr *call, wr_exprs *out);

// The text of a NUMBER, a STRING or a PARAMETER, which may not be NULL.
WR_MUST_USE bool wr_bind_text(wr_planner *p, const wr_ast_expr *ast, wr_str *out);

// Finds the faults that a function has whatever its arguments are.
WR_MUST_USE bool wr_check_function(wr_binder *b, const wr_definition *definition);

const wr_expr *wr_bind_aggregate(const wr_scope *scope, const wr_ast_expr *call,
                                 wr_aggregate_order needs);

// Gives *out the request as it is written, and the filter.
WR_MUST_USE bool wr_bind_aggregate_request(const wr_scope *scope, const wr_ast_expr *call,
                                           wr_aggregate_order needs, wr_rel_call *out);
WR_MUST_USE bool wr_bind_order(const wr_scope *scope, const wr_ast_order *order, wr_terms *terms);

bool wr_terms_equal(const wr_order_term *a, const wr_order_term *b, size_t count);
bool wr_rel_calls_equal(const wr_rel_call *a, const wr_rel_call *b);

// Binds the call's request, unless there is an equal call, and gives its result.
wr_column *wr_aggregation_add(wr_planner *p, wr_aggregation *aggregation, wr_rel_call call);

// Refuses a path into JSON as something to order by.
WR_MUST_USE bool wr_check_orderable(wr_planner *p, const wr_expr *expr, wr_str at);

// ---- bind_length.c: the constants of windows, watermarks and LIMIT. `scope->clause` names them.

// A length along a time column. `months` is only for a TIMESTAMP or a DATE.
typedef struct {
    int64_t ticks, months;
} wr_length;

const wr_expr *wr_bind_constant(const wr_scope *scope, const wr_ast_expr *ast, wr_kind if_quoted);
WR_MUST_USE bool wr_bind_row_count(const wr_scope *scope, const wr_ast_expr *ast, int64_t least,
                                   int64_t *out);
WR_MUST_USE bool wr_bind_length(const wr_scope *scope, const wr_ast_expr *ast,
                                const wr_column *time, wr_length *out);

// A length with no months, of at least `least` ticks, which is 0 or 1.
WR_MUST_USE bool wr_bind_ticks(const wr_scope *scope, const wr_ast_expr *ast, const wr_column *time,
                               int64_t least, int64_t *out);

WR_MUST_USE bool wr_check_time_type(wr_planner *p, wr_str name, wr_type type, wr_str at);
// A time on the clock, whatever the column counts in.
WR_MUST_USE bool wr_bind_micros(const wr_scope *scope, const wr_ast_expr *ast, int64_t least,
                                int64_t *out);

const wr_watermark_spec *wr_bind_watermark(wr_binder *b, wr_catalog catalog,
                                           const wr_ast_watermark *ast, const wr_column *time);

#endif
