// The logical join of two inputs, left (0) and right (1).
//
// A source or a view is one node, so both inputs may offer the same column. A join therefore passes
// on the left input's columns as they are, and for each of the right's that is wanted it makes a
// twin: a column with the same values and an identity of its own. Twins are created first, so that
// conditions can be bound against them. A FULL join, which pads both sides, has twins of both.
#ifndef WR_PLAN_JOIN_H
#define WR_PLAN_JOIN_H

#include "ops/join.h"
#include "plan/binder.h"
#include "plan/rel_rules.h"

typedef struct {
    wr_join_form form; // not WR_JOIN_RIGHT: swap the inputs
    wr_str at;
    wr_rel *inputs[2];
    wr_column *times[2]; // the time of each input's stream, as that input has it; or NULL
    wr_columns twins;    // with no home yet
    wr_exprs conjuncts;  // over the left input's columns and the twins
    wr_column *mark;     // of WR_JOIN_MARK: a BOOLEAN with no home yet

    bool inputs_filtered; // already, by those of the conjuncts that could be
    bool asof;
    const wr_expr *as_of; // FOR SYSTEM_TIME AS OF, over the left input; `asof` is set too
    bool within;          // the two times differ by at most `within_ticks`
    int64_t within_ticks;

    // Between the inputs' own columns. They hold of every match that the query can use.
    WR_ARRAY(struct wr_join_bound) implied;
} wr_join_request;

// The request's twin of one input's column, which is added if need be.
wr_column *wr_join_twin(wr_planner *p, wr_join_request *request, uint32_t side, wr_column *column);

// For a FULL join: a column that is the left input's `pair[0]`, or without a left row, `pair[1]`.
wr_column *wr_join_merge(wr_planner *p, wr_join_request *request, wr_column *const pair[2]);

// In the definitions of those that have no home yet, replaces coalesce(a.ts, b.ts) of a FULL join
// below `input` with such a column, which has a watermark.
WR_MUST_USE bool wr_join_merge_coalesced(wr_planner *p, wr_rel *input, const wr_columns *columns);

// Makes `rows` the right input, and makes its names and its time stand for twins.
WR_MUST_USE bool wr_join_set_right(wr_planner *p, wr_join_request *request, wr_relation *rows);

// Comes with the filters, judges and projections that go before it.
wr_rel *wr_rel_join(wr_planner *p, const wr_join_request *request);

// Whether all its rows come from tables and VALUES, and so before those of any stream.
bool wr_rel_is_table(const wr_rel *node);

// The conjunct, in a form that may be applied ahead of those that could spare a row its error: it
// keeps a row for which it fails. If it differs, the conjunct itself must still be applied.
const wr_expr *wr_join_screen(wr_planner *p, const wr_expr *conjunct);

// ---- For the files that plan a kind of join

// A row's value in a column of its input, plus an offset.
typedef struct {
    wr_column *column; // NULL for no limit
    int64_t offset;
} wr_join_reach;

// A row matches only those rows of the other input whose `time` is within its reach.
typedef struct {
    wr_column *time; // or NULL
    wr_join_reach earliest, latest;
    bool watermarked; // the rows are judged by `time`, and its watermark frees the other input's
    bool is_keyed;    // likewise, but each key has a watermark of its own
} wr_join_timing;

// A join's `detail`. Its `conjuncts` are the conditions that this does not cover.
typedef struct {
    wr_join_form form;
    wr_str at;
    wr_columns keys[2];         // of the inputs; equal in pairs, which have one type
    WR_ARRAY(bool) nulls_match; // for each pair: IS NOT DISTINCT FROM
    wr_column *mark;
    wr_definitions computed[2]; // for each input

    // Unless the join is `timed`, these only speed it up: its conjuncts still say all that they do.
    wr_join_timing timings[2];
    bool timed; // an interval or window join

    wr_promises promised[2]; // those of each input that it uses, cut down to its keys and time

    uint32_t leading_side;    // its rank comes first; in a lookup, its rows look up the other's
    struct wr_lookup *lookup; // of a join to a table or an ASOF join; else NULL
} wr_join;

static inline wr_join *wr_join_of(const wr_rel *node) {
    return node->detail;
}

// Whether a row of that input can come out without a match, and whether one can be NULLs instead.
static inline bool wr_join_keeps_unmatched(wr_join_form form, uint32_t side) {
    return side ? form == WR_JOIN_FULL : form != WR_JOIN_INNER && form != WR_JOIN_SEMI;
}

static inline bool wr_join_pads(wr_join_form form, uint32_t side) {
    return wr_join_keeps_unmatched(form, !side);
}

static inline bool wr_join_yields_pairs(wr_join_form form) {
    return form == WR_JOIN_INNER || form == WR_JOIN_LEFT || form == WR_JOIN_FULL;
}

// A node with the request's inputs, twins, mark and conjuncts, to which nothing has been done.
wr_rel *wr_join_create(wr_planner *p, const wr_join_request *request, const wr_rel_rules *rules);

// What one of the join's columns is in that input, or NULL if it does not come from there.
wr_column *wr_join_origin(const wr_rel *node, wr_column *column, uint32_t side);

enum { WR_READS_LEFT = 1, WR_READS_RIGHT = 2, WR_READS_BOTH = 3 };

// Which inputs an expression over the join's columns reads. A mark or a merged column is of both.
unsigned wr_join_sides(const wr_planner *p, const wr_rel *node, const wr_expr *expr);

// The same expression over the columns of the one input that it reads.
const wr_expr *wr_join_below(wr_planner *p, const wr_rel *node, const wr_expr *expr);

// Steps of wr_rel_join(), in this order. The first filters each input by the conjuncts that read
// only it, where the form allows. The second finds the timings, and judges the inputs by them. The
// third turns equalities into keys.
WR_MUST_USE bool wr_join_filter_inputs(wr_planner *p, wr_rel *node);
WR_MUST_USE bool wr_join_take_times(wr_planner *p, wr_rel *node, const wr_join_request *request);
WR_MUST_USE bool wr_join_take_keys(wr_planner *p, wr_rel *node);

// The last step, for a join of two streams: judges the inputs by the promises that it can use.
WR_MUST_USE bool wr_join_take_promises(wr_planner *p, wr_rel *node);

// Whether the column has a watermark PER key. A failure stays in the planner.
bool wr_join_has_keyed_time(wr_planner *p, wr_rel *input, const wr_column *time);

// Whether each promise that it uses is whole, and met by one of the other input's.
bool wr_join_promises_are_even(wr_planner *p, const wr_rel *node);
bool wr_join_forgets_promises(wr_planner *p, const wr_rel *node);

// The twin through which an outer join can have made a time NULL, if there is one.
const wr_column *wr_join_padded_twin(wr_planner *p, const wr_column *column);

// Whether a judge of that time could refuse only such rows, which a query would not want to lose.
bool wr_join_pads_time(wr_planner *p, const wr_rel *rows, const wr_column *time);

// Refuses an input's rows that are late or have no time. But in a chain of outer joins, a row whose
// time is only padding stays, as one that has no match.
WR_MUST_USE bool wr_join_judge_input(wr_planner *p, wr_rel *node, uint32_t side, wr_column *time);

// Whether the other input's watermark frees this one's rows.
static inline bool wr_join_frees(const wr_join *join, uint32_t side) {
    return join->timings[side].latest.column && join->timings[!side].watermarked;
}

static inline bool wr_join_frees_by_key(const wr_join *join, uint32_t side) {
    return join->timings[side].latest.column && join->timings[!side].is_keyed;
}

// Which watermark a column of that input has after the join, held back by the rows that are stored.
typedef enum {
    WR_PASSES_NONE,
    WR_PASSES_OWN,
    WR_PASSES_TIME, // that of the input's `time`, which it is never below
} wr_join_passing;

wr_join_passing wr_join_watermark_of(wr_planner *p, const wr_rel *node, uint32_t side,
                                     const wr_column *column);

// Rules that suit any kind of join.
uint64_t wr_join_identify(const wr_planner *p, const wr_rel *node);
uint64_t wr_join_identify_key(const wr_rel *node, size_t at);
void wr_join_describe(wr_buffer *out, const wr_rel *node, const wr_str *names);
void wr_join_describe_conditions(wr_buffer *out, const wr_rel *node, const wr_str *names);
bool wr_join_reads(wr_planner *p, const wr_rel *node, size_t input, const wr_columns *needed,
                   wr_columns *set);
bool wr_join_rank(wr_planner *p, wr_rel *node, wr_terms *terms);

// Lowers the inputs, and fills in the spec and the step's `inputs` and `columns`.
WR_MUST_USE bool wr_join_lower_inputs(wr_lowering *l, wr_rel *node, wr_join_spec *spec,
                                      wr_step_request *step);

// And those of a join of two streams.
bool wr_join_analyse(wr_planner *p, const wr_rel *node, wr_state_report *out);
bool wr_join_promises(wr_planner *p, wr_rel *node, wr_promises *out);
uint32_t wr_join_lower(wr_lowering *l, wr_rel *node);
WR_MUST_USE bool wr_join_lower_promises(wr_lowering *l, const wr_rel *node,
                                        const wr_step_request *step, wr_join_spec *spec);
const char *wr_join_name(wr_planner *p, const wr_rel *node);

// "left ", "semi ", ...; nothing for an inner join.
const char *wr_join_form_prefix(wr_join_form form);

#endif
