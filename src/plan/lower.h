// Lowers a rewritten logical plan to operators. Here columns get their positions, and a projection
// is added wherever an operator wants them otherwise than they come.
#ifndef WR_LOWER_H
#define WR_LOWER_H

#include "plan/memo.h"
#include "plan/state.h"

// What is known of a node of the network, beyond its wr_node_plan.
typedef struct {
    const wr_rel *node;     // whose work it does,
    bool helps;             // or a part of it
    wr_columns columns;     // of its output
    bool *watermarked;      // for each of them
    const char *definition; // may be empty
    const char *watermarks; // likewise
    wr_state_report state;

    uint64_t work; // a hash of all that it does to its inputs; 0 if no other step can do it instead
    bool prepares; // it only makes rows ready for the next stateful step

    // With checkpoints: see resume.h.
    wr_kinship kinship;
    wr_memo *memo;          // of a source or a stateful step
    bool is_reset;          // it starts afresh although its id may have state,
    const char *reset_for;  // as this new operator below it needs all its changes; or NULL
    bool takes_over;        // it is new, but misses nothing: see resume_relation.c
    bool runs_again;        // it is, or is fed by, a stream that had ended and is read again
    bool is_of_tables;      // all its sources are
    bool is_mid_stream;     // one of them goes on from rows that an earlier run read
    bool starts_late;       // one of them never read its first rows; even without checkpoints
    bool gets_rows;         // more of them may come
    const char *whole_when; // what its windows must meet to be given, or NULL
    bool may_be_partial;    // as that cannot be told
} wr_step;

typedef struct {
    WR_ARRAY(wr_node_plan) nodes;
    WR_ARRAY(wr_step) steps; // one for each node
} wr_lowered;

// `nodes` has each after its inputs.
WR_MUST_USE bool wr_lower_plan(wr_planner *p, const wr_rels *nodes, wr_lowered *out);

// `edits` is NULL without checkpoints.
struct wr_edits;
void wr_explain(const wr_lowered *network, const struct wr_edits *edits, wr_explain_format format,
                wr_buffer *out);

// ---- Between the files that do it. A step is named by its index, and WR_NONE is a failure.

typedef struct {
    wr_planner *p;
    wr_lowered *out;
} wr_lowering;

// The step that yields a node's rows, with at least the columns that are needed of it.
uint32_t wr_lower(wr_lowering *l, wr_rel *node);

// Likewise, with exactly these columns. Afterwards each column's `position` is its place there.
uint32_t wr_lower_as(wr_lowering *l, wr_rel *node, const wr_columns *columns);

void wr_lower_set_positions(const wr_columns *columns);

// The expression, reading its columns by their positions.
const wr_expr *wr_lower_expr(wr_planner *p, const wr_expr *expr);

// Adds a step that does the work of `node`, or with `helps`, a part of it that needs no telling.
typedef struct {
    const wr_rel *node;
    const char *name;
    const wr_op_class *op;
    const void *spec;
    uint32_t input;
    wr_columns columns;
    bool helps;
    const uint32_t *inputs;    // instead of `input`: one for each of the node's
    uint32_t keys_in_one_lane; // for state_ttl, if the operator has keys but one lane
    bool passes_punctuation;   // it has one lane, and passes on even those that it does not use
} wr_step_request;

uint32_t wr_lower_add(wr_lowering *l, wr_step_request request);

#define WR_SPEC(l, type, ...) wr_planner_copy((l)->p, &(type){__VA_ARGS__}, sizeof(type))

uint32_t wr_lower_grouping(wr_lowering *l, wr_rel *node);

uint64_t wr_step_work(const wr_lowering *l, const wr_step_request *request);

// Merges the steps that do the same work, and renumbers the rest, in the nodes too.
WR_MUST_USE bool wr_share_steps(wr_planner *p, const wr_rels *nodes, wr_lowered *network);

#endif
