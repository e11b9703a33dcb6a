// What every stage of planning shares: memory, errors, a bound on work, and the columns.
//
// A column has one identity in the whole plan, and expressions name it by its id. Positions exist
// only after lowering, so a stage can add or drop a column without renumbering any other.
//
// A function that fails sets the planner's error and returns NULL or false. One that takes a node
// or an expression passes on a NULL, so calls can be chained and checked once.
#ifndef WR_PLANNER_H
#define WR_PLANNER_H

#include "base/index.h"
#include "expr/aggregate.h"
#include "plan/plan.h"

typedef struct wr_rel wr_rel;

typedef enum {
    WR_UNWATERMARKED,
    WR_NEVER_LATE, // it has a watermark, and no row is behind it
    WR_STAMPED,    // it has a watermark, and a row may be late
} wr_timing;

typedef enum { WR_WINDOW_START, WR_WINDOW_END, WR_WINDOW_TIME, WR_NOT_A_BOUND } wr_window_bound;

typedef WR_ARRAY(struct wr_column *) wr_columns;

typedef struct wr_column {
    uint32_t id;
    wr_type type;
    const wr_expr *ref;        // the expression that reads it
    const wr_expr *definition; // if a projection or a source computes it
    wr_rel *home;              // the node that makes it; NULL until there is one
    wr_timing timing;          // as it leaves its home
    wr_window_bound bound;     // if it is a window's column, which
    bool never_null;
    bool is_aggregate; // the result of a call
    bool needs_ranges; // some node uses the promises of a function of it, or of its windows

    wr_source_column source;          // of a source's column, all but `expr`
    const struct wr_column *original; // of one that repeats another for a bracket's SLACK
    struct wr_column *declared_as; // of a projection's: the equal one that a source's promise names
    bool for_one_use;              // a bracket declared its watermark
    const wr_columns *per;         // if rows move a watermark on it for each key: those
    struct wr_column **branches;   // of a union's column: what it is in each input
    struct wr_column *twin_of;     // of a join's column: what it is in input `side`
    uint32_t side;

    uint64_t fingerprint, watermarks; // digests of its values and its progress: see identity.h

    // Scratch, for one step of one stage.
    uint32_t set, position;
} wr_column;

typedef WR_ARRAY(const wr_expr *) wr_exprs;
typedef WR_ARRAY(wr_order_term) wr_terms;

// The columns that one projection is to compute.
typedef struct {
    wr_columns columns;
    wr_index by_definition;
} wr_definitions;

typedef struct {
    const wr_plan_options *options;
    wr_arena arena;
    wr_expr_builder builder;
    wr_error *err;
    wr_str at;  // the statement being planned, for a fault that has no better place
    wr_ttl ttl; // of that statement

    wr_columns columns;     // by id
    WR_ARRAY(wr_str) names; // likewise; for messages and explain only
    WR_ARRAY(wr_input *) inputs;
    WR_ARRAY(struct wr_subquery *) subqueries; // by their placeholders' numbers
    uint32_t set;
    uint64_t work, work_max;

    struct wr_memo *memos; // one for each node of the checkpoint, if there is one
    wr_index memos_by_id, memos_by_family, memos_by_meaning;
    bool has_inferred_again; // the columns of a source that had given no row

    wr_schema defined; // see wr_plan
    wr_str defined_time;

    // The names of the relation that was searched last; see wr_relation_find().
    const void *searched_columns;
    wr_index searched_names;
} wr_planner;

// ---- Errors

// The planner reads the error's status, so whatever that held is cleared.
static inline void wr_planner_report_to(wr_planner *p, wr_error *err) {
    p->err = p->builder.err = err;
    err->status = WR_OK;
}

// Sets a fault in the script, and yields NULL. `hint` may be NULL.
#define WR_REFUSE(p, at, hint, ...) (wr_planner_refuse((p), (at), (hint), __VA_ARGS__), NULL)

WR_PRINTF(4, 5)
void wr_planner_refuse(wr_planner *p, wr_str at, const char *hint, const char *format, ...);

// These give a place to an error from a lower layer, unless it has one.
const wr_expr *wr_planner_placed(wr_planner *p, const wr_expr *built, wr_str at);
WR_MUST_USE bool wr_planner_check(wr_planner *p, wr_status status, wr_str at);

// Fails if `depth` is past the nesting limit. `what` is plural: "views and subqueries".
WR_MUST_USE bool wr_planner_nest(wr_planner *p, size_t depth, const char *what, wr_str at);

// Views, functions and * let a short script ask for a huge plan, so whatever can cost more than
// the text that asks for it is charged, in steps of about one comparison.
enum { WR_WORK_COPY = 16, WR_WORK_BIND = 128, WR_WORK_MAKE = 512, WR_WORK_INLINE = 1024 };

// The work allowed: an amount that max_script_size raises, and more for each byte of the script.
uint64_t wr_planner_allowance(const wr_limits *limits, const wr_ast_script *script);

WR_MUST_USE bool wr_planner_spend(wr_planner *p, uint64_t work);
WR_MUST_USE bool wr_planner_can_afford(wr_planner *p, uint64_t work); // fails alike; spends nothing

// ---- Memory, which lasts as long as the plan

static inline bool wr_planner_got(wr_planner *p, bool allocated) {
    if (!allocated) (void)wr_error_no_memory(p->err);
    return allocated;
}

WR_MUST_USE void *wr_planner_alloc(wr_planner *p, size_t size);
WR_MUST_USE void *wr_planner_copy(wr_planner *p, const void *bytes, size_t size);
WR_MUST_USE WR_PRINTF(2, 3) const char *wr_planner_text(wr_planner *p, const char *format, ...);

#define WR_MAKE(p, type, count) ((type *)wr_planner_alloc((p), sizeof(type) * (count)))
#define WR_ADD(p, array, ...) wr_planner_got((p), WR_ARENA_PUSH(&(p)->arena, array, __VA_ARGS__))

static inline bool wr_planner_index(wr_planner *p, wr_index *index, uint64_t hash) {
    return wr_planner_got(p, wr_index_add(index, hash, &p->arena));
}

wr_buffer wr_planner_buffer(const wr_planner *p);
WR_MUST_USE const char *wr_planner_keep(wr_planner *p, wr_buffer *text); // frees the buffer

// ---- Columns

wr_column *wr_column_create(wr_planner *p, wr_str name, wr_type type);

// The column that holds an expression's value: the one that it reads, an equal one of `defined`,
// or a new one, added there, that has no home yet. With no `name`, its text names it.
wr_column *wr_column_for(wr_planner *p, const wr_expr *expr, wr_str name, wr_definitions *defined);
WR_MUST_USE bool wr_definitions_add(wr_planner *p, wr_definitions *defined, wr_column *column);

static inline wr_column *wr_column_read_by(const wr_planner *p, const wr_expr *ref) {
    return p->columns.items[ref->column];
}

static inline wr_str wr_column_name(const wr_planner *p, const wr_column *column) {
    return p->names.items[column->id];
}

// The column whose watermark would pass through the expression, or NULL.
wr_column *wr_column_behind(const wr_planner *p, const wr_expr *expr);

bool wr_columns_hold(const wr_columns *columns, const wr_column *column);
WR_MUST_USE bool wr_columns_append(wr_planner *p, wr_columns *columns, const wr_columns *more);

// The first column of the expression that is among `columns`, and the first that is not.
wr_column *wr_columns_find_in(const wr_planner *p, const wr_columns *columns, const wr_expr *expr);
wr_column *wr_columns_lack(const wr_planner *p, const wr_columns *columns, const wr_expr *expr);

// Whether it reads an aggregate of the query being bound, which no grouping has made yet.
bool wr_expr_awaits_aggregate(const wr_planner *p, const wr_expr *expr);

bool wr_expr_reads_made_by(const wr_planner *p, const wr_expr *expr, const wr_rel *node);

// A list without repeats, with membership in constant time. One can be in use at a time.
void wr_set_start(wr_planner *p, wr_columns *set);
WR_MUST_USE bool wr_set_add(wr_planner *p, wr_columns *set, wr_column *column);
WR_MUST_USE bool wr_set_add_all(wr_planner *p, wr_columns *set, const wr_columns *columns);
WR_MUST_USE bool wr_set_add_inputs(wr_planner *p, wr_columns *set, const wr_expr *expr);

// The first column of the expression that is not in the set.
wr_column *wr_set_lacks(const wr_planner *p, const wr_expr *expr);

static inline bool wr_set_has(const wr_planner *p, const wr_column *column) {
    return column->set == p->set;
}

// ---- Expressions

// Returns what stands in place of `part`, or `part` itself to have its arguments rewritten.
typedef const wr_expr *wr_rewrite_rule(wr_planner *p, const wr_expr *part, const void *context);

const wr_expr *wr_planner_rewrite(wr_planner *p, const wr_expr *expr, wr_rewrite_rule *rule,
                                  const void *context);

// Charges for a further copy of an expression, `depth` levels down in another.
WR_MUST_USE bool wr_planner_inline(wr_planner *p, const wr_expr *expr, size_t depth, wr_str at);

#define WR_CALL(p, name, ...)                                                                      \
    wr_expr_call(&(p)->builder, WR_STR(name), (const wr_expr *[]){__VA_ARGS__},                    \
                 sizeof((const wr_expr *[]){__VA_ARGS__}) / sizeof(const wr_expr *))

const wr_expr *wr_planner_bigint(wr_planner *p, int64_t value);
const wr_expr *wr_planner_boolean(wr_planner *p, bool value);
const wr_expr *wr_planner_null(wr_planner *p, wr_type type);
const wr_expr *wr_planner_all_of(wr_planner *p, const wr_exprs *conjuncts); // at least one

#endif
