// The logical plan: a graph of relational operators in which a source, a view or a WITH query is
// one node, however often it is used.
//
// Invariants:
//   L1. A node offers the columns that it makes and, unless it is a grouping or a union, all that
//       its input offers. Which of them have names is the binder's affair, and which are carried
//       is settled by pruning. So a hidden column added to a source is at once at hand above it.
//   L2. A projection computes its columns from those of its input, never from each other.
//   L3. No path through the graph is longer than wr_rel_depth_max(), so a walk may recurse.
#ifndef WR_LOGICAL_H
#define WR_LOGICAL_H

#include "ops/windows.h"
#include "plan/planner.h"

// Window arithmetic adds a few lengths to a time, and must not overflow.
#define WR_LENGTH_MAX ((INT64_C(1) << 61) - 1)

// How much memory something can take if every stream is endless; from best to worst.
typedef enum { WR_BOUNDED, WR_BOUNDED_PER_KEY, WR_UNBOUNDED } wr_state_bound;

// How the order in which a node's rows flow compares with their arrival order.
typedef enum {
    WR_FLOW_IN_ORDER,
    WR_FLOW_GROUPED,     // they come as progress releases them, so a sort by rank restores it
    WR_FLOW_PARTITIONED, // only a watermark says when the rows before one have all come
} wr_flow;

// What becomes of a node's rows once they are given; from simplest to hardest.
typedef enum {
    WR_GROWS,   // they stay, and batches have no weights
    WR_CHANGES, // a row with a negative weight takes back an equal one that came before it
    WR_TIMED,   // likewise, and each change has an instant: a CQL relation
} wr_rel_change;

// What EMIT CHANGES does for a node that is not eager.
typedef enum { WR_EMIT_USELESS, WR_EMIT_WOULD_HELP, WR_EMIT_IS_STOPPED } wr_emit_effect;

typedef struct {
    enum { WR_BY_TIME, WR_BY_SESSION, WR_BY_ROWS } kind;
    wr_windows shape;   // a session's gap is its range; row windows count rows
    wr_column *time;    // NULL for row windows
    wr_columns bounds;  // by wr_window_bound
    bool bracket;       // else it is a table function
    int64_t timeout_us; // 0 for none

    // Of a loop with ST: the rows as FROM names them, or NULL if their order can vary.
    const struct wr_rel *start_rows;
} wr_window;

typedef struct {
    wr_aggregate_request request;
    const wr_aggregate *aggregate;
    const wr_expr *filter; // or NULL
    wr_column *result;

    // Set by the grouping that takes it.
    wr_columns inputs;
    wr_column *filter_column;
} wr_rel_call;

typedef WR_ARRAY(wr_rel_call) wr_rel_calls;

typedef struct {
    const char *label;                 // "stream trades", "'trades.csv'"
    wr_str stream;                     // its name, if it was declared
    const wr_connect_options *options; // NULL for VALUES
    uint64_t origin;                   // with options: its id
    bool is_table;
    wr_schema inferred;    // its columns as inference gave them, if it did
    const wr_column *time; // that its first WATERMARK is for, or NULL
    wr_source_spec spec;
    wr_source_column *columns; // the spec's, which lowering sets
} wr_rel_source;

typedef struct {
    wr_str name; // empty for the script's SELECT
    wr_schema schema;
    const wr_connect_options *options;
    struct wr_sink_promises *promises; // NULL unless it writes punctuations
} wr_rel_sink;

typedef enum {
    WR_REL_SOURCE,  // source
    WR_REL_FILTER,  // conjuncts
    WR_REL_PROJECT, // adds the columns that it makes
    WR_REL_GUARD,   // reads
    WR_REL_JUDGE,   // operands are times, or say that a row breaks a promise; window, if lateness
                    // goes by its geometry; keep_empty, if a row needs no time
    WR_REL_UNNEST,  // operands[0] is the array; makes the element and its position; keep_empty,
                    // with conjuncts for ON, whose input columns are the other operands
    WR_REL_EXPAND,  // window; makes its bounds
    WR_REL_GROUP,   // operands are the keys; calls; window, or else time and other_times

    // Holds each window's rows until it closes, and gives them with its bounds and a number, which
    // is the last column that it makes. Operands are the keys; window; order; pruning adds a call.
    WR_REL_COLLECT,

    WR_REL_SORT,  // operands[0] is the key; order; time, if it streams; limit
    WR_REL_LIMIT, // offset, limit
    WR_REL_UNION,
    WR_REL_SINK, // operands are what it writes; sink

    // These have `rules`, and their own files say what they use.
    WR_REL_JOIN,
    WR_REL_OVER,    // adds the results of functions with OVER
    WR_REL_TOP,     // the first rows of each partition
    WR_REL_REPEAT,  // gives each row as often as one of its columns says
    WR_REL_APPLY,   // turns the records of a changing input into changes
    WR_REL_SETTLE,  // holds changing rows until they are final
    WR_REL_HOLD,    // a CQL window: turns a stream into a relation
    WR_REL_SPELL,   // turns changes into plain rows: EMIT CHANGES
    WR_REL_OBSERVE, // turns a CQL relation into a stream
    WR_REL_CLOCK,   // tells when the rows of a CQL window arrive
    WR_REL_NET,     // keeps a CQL relation's net changes
    WR_REL_BSORT,   // sorts as far as a buffer of so many rows allows
    WR_REL_MARK,    // keeps a bracket's watermark on the output of BSORT
} wr_rel_kind;

typedef WR_ARRAY(wr_rel *) wr_rels;

// See promises.h.
typedef struct {
    struct wr_promise *items;
    size_t count, capacity;
} wr_promises;

typedef struct {
    wr_rel **link; // among its consumer's inputs
    wr_columns read;
} wr_rel_use;

typedef WR_ARRAY(wr_rel_use) wr_rel_uses;

struct wr_rel {
    wr_rel_kind kind;
    const struct wr_rel_rules *rules; // or NULL
    wr_str at;                        // the statement that first needed it
    wr_rels inputs;
    wr_columns made;

    // What follows from its inputs.
    uint32_t depth;
    uint32_t samples; // the most TABLESAMPLEs that one of its rows has been through
    uint64_t routes;  // by which rows come to it from sources
    wr_flow flow;
    wr_rel_change change;
    wr_state_bound extent; // of all its rows together
    bool on_pipe;          // some of them come from a pipe, a program or a followed file
    bool endless;          // and their end never comes
    bool correlated;       // it reads values of an outer query: see subquery.h
    bool at_end;           // they all come at once, when its input ends
    bool is_punctuated;    // one of its sources has `promises`

    // Its definition. The kinds above say which of these they use.
    wr_columns operands, other_times;
    wr_exprs conjuncts;
    wr_column *time;
    const wr_window *window;
    wr_rel_calls calls;
    wr_terms order;
    uint64_t offset, limit;
    bool keep_empty;
    bool at_once;      // of a grouping: each key comes out with its first row
    bool finds_start;  // of a judge: it refuses nothing, and only finds ST for its window
    bool implied;      // of a sort: it restores arrival order, and no ORDER BY asked for it
    const bool *reads; // of a guard: for each column that its source yields
    size_t read_count;
    wr_rel_source *source;
    wr_rel_sink sink;
    wr_ttl ttl;
    wr_promises promises; // those that a source declares, or that another node uses
    void *detail;         // of a kind with rules: what the fields above cannot say

    wr_column *rank; // of a source or a union, once something has asked for it

    // Set by the stages after binding.
    const wr_rel *copy_of;  // if a stage has split it off from that node, to do the same
    bool eager;             // for EMIT CHANGES, it gives rows early and takes them back
    bool shows_changes;     // EMIT CHANGES shows its changes, and not only their sum
    wr_emit_effect emit;    // for the advice, if its rows wait for the end
    bool waits_for_rows;    // if eager: an aggregate of no rows might fail above it, as in 1 / n
    uint32_t place;         // scratch: in a list of nodes
    bool has_stream_time;   // to measure its time to live by
    bool serves_keyed_time; // it, or a node below it, goes by a watermark PER key
    bool repeats_keys;      // it evicts, or passes on the rows of a node that does
    uint32_t visit, consumers;
    wr_rel_uses uses;
    wr_columns needed; // of a source: in the order in which it yields them
    uint32_t step;     // the node of the network that yields its rows, or WR_NONE

    // Digests: see identity.h.
    uint64_t id;      // of its rows
    uint64_t meaning; // of its state
    uint64_t seed;    // of its columns

    // To fit its saved state: see arrange.h.
    wr_columns stored[2];     // of a join: the first that it takes from each input
    const wr_column *lacking; // what it needs, and that state does not hold
    uint64_t unarranged;
};

static inline wr_rel *wr_rel_input(const wr_rel *node) {
    return node->inputs.items[0];
}

static inline bool wr_rel_makes(const wr_rel *node, const wr_column *column) {
    return column->home == (node->copy_of ? node->copy_of : node);
}

// Whether it deals with each row alone, and gives at most that row.
static inline bool wr_rel_maps_rows(const wr_rel *node) {
    return node->kind == WR_REL_FILTER || node->kind == WR_REL_PROJECT;
}

// Whether its operands are keys, whose order makes no difference.
static inline bool wr_rel_has_keys(const wr_rel *node) {
    return node->kind == WR_REL_GROUP || node->kind == WR_REL_COLLECT ||
           node->kind == WR_REL_OVER || node->kind == WR_REL_TOP;
}

static inline size_t wr_rel_depth_max(const wr_planner *p) {
    return (size_t)p->options->limits.max_nesting * 8;
}

// Whether a condition or a projection uses now() or random(), so that its work cannot be repeated.
bool wr_rel_is_volatile(const wr_rel *node);

WR_MUST_USE bool wr_rel_check_depth(wr_planner *p, size_t depth);

// Refuses rows that can be taken back. `what` needs them to stay: "a window", "an interval join".
WR_MUST_USE bool wr_rel_check_grows(wr_planner *p, const wr_rel *input, const char *what,
                                    wr_str at);

// ---- Building. Those that would do nothing return their input. A filter or a projection comes
// with the joins to the subqueries that it holds.

wr_rel *wr_rel_create(wr_planner *p, wr_rel_kind kind, wr_rel *input);
wr_rel *wr_rel_create_source(wr_planner *p, const wr_rel_source *source);
wr_rel *wr_rel_copy(wr_planner *p, const wr_rel *node); // has the same inputs and columns

// Makes the node the column's home.
WR_MUST_USE bool wr_rel_make(wr_planner *p, wr_rel *node, wr_column *column);

wr_rel *wr_rel_filter(wr_planner *p, wr_rel *input, wr_exprs conjuncts);

// Computes those of the columns that have no home yet.
wr_rel *wr_rel_project(wr_planner *p, wr_rel *input, const wr_columns *columns);

// The column that holds an expression's value at *node, which may become a projection over it.
wr_column *wr_rel_compute(wr_planner *p, wr_rel **node, const wr_expr *expr, wr_str name);

// Refuses the rows that are behind the watermark of one of these columns, or NULL in one.
wr_rel *wr_rel_judge(wr_planner *p, wr_rel *input, const wr_columns *times);

wr_rel *wr_rel_unnest(wr_planner *p, wr_rel *input, const wr_expr *array, wr_str element_name,
                      wr_str position_name);
wr_rel *wr_rel_expand(wr_planner *p, wr_rel *input, const wr_window *window);
wr_rel *wr_rel_limit(wr_planner *p, wr_rel *input, uint64_t offset, uint64_t limit);

// It has no columns until they are added. `branches` has one of the same type for each input.
wr_rel *wr_rel_union(wr_planner *p, wr_rels inputs);
wr_column *wr_rel_union_column(wr_planner *p, wr_rel *node, wr_str name, wr_column **branches);

// Computes the keys that have no home yet, and what the calls read, whose columns it sets.
wr_rel *wr_rel_project_operands(wr_planner *p, wr_rel *input, const wr_columns *keys,
                                wr_rel_calls *calls);

// These two come with the judge and the projections that go before them. Keys may have no home.

// Without a window, a key that has a watermark closes groups: `preferred`, if it is one.
wr_rel *wr_rel_group(wr_planner *p, wr_rel *input, wr_columns keys, wr_rel_calls calls,
                     const wr_window *window, const wr_column *preferred);
wr_rel *wr_rel_collect(wr_planner *p, wr_rel *input, wr_columns keys, const wr_window *window,
                       wr_terms order);

// Gives a collecting node the call that gathers the columns that are needed of it.
WR_MUST_USE bool wr_rel_collect_needed(wr_planner *p, wr_rel *node);

// ---- Progress

// A column with no home is judged as if a projection over the node computed it.
wr_timing wr_rel_timing(wr_planner *p, const wr_rel *node, const wr_column *column);

// ---- Order. `time` is the stream's, and may be NULL.

// Appends the terms of the rows' rank, and builds the hidden columns that they read.
WR_MUST_USE bool wr_rel_rank(wr_planner *p, wr_rel *node, wr_terms *terms);

// Likewise for their arrival order, which over several partitions starts with their time.
WR_MUST_USE bool wr_rel_arrival(wr_planner *p, wr_rel *node, const wr_column *time,
                                wr_terms *terms);

// The terms are columns; ties go by rank. Only the first `limit` rows are wanted.
wr_rel *wr_rel_sort(wr_planner *p, wr_rel *input, wr_terms terms, uint64_t limit);

// Makes the rows flow in arrival order, unless that is unknown.
wr_rel *wr_rel_in_arrival_order(wr_planner *p, wr_rel *input, const wr_column *time,
                                uint64_t limit);

// ---- A watermark for one use

// A column with the same values as `column` and that watermark, at *node, which may be replaced.
// Other uses of the nodes below do not change. `at` is the clause that declares it.
wr_column *wr_rel_with_watermark(wr_planner *p, wr_rel **node, const wr_column *column,
                                 const wr_watermark_spec *watermark, wr_str at);

#endif
