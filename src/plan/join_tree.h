// The joins of one FROM clause, between the binding of their names and the building of their nodes.
//
// Which node makes a column depends on the order of the joins, and that depends on the conditions.
// So names are first bound to variables: columns that never enter the plan, each of which stands
// for whichever column holds its value in the part of the plan built so far.
#ifndef WR_JOIN_TREE_H
#define WR_JOIN_TREE_H

#include "plan/join_bounds.h"

// A place is an input, an UNNEST, or a join that has columns of its own. They are numbered in the
// order of FROM, so the places under a tree are a range.
typedef struct {
    uint32_t first, end;
} wr_places;

static inline bool wr_places_cover(wr_places outer, wr_places inner) {
    return outer.first <= inner.first && inner.end <= outer.end;
}

typedef struct {
    wr_column *column; // its `position` is its place among the variables
    wr_column *value;
    uint32_t place;
    bool is_read; // by a condition or an UNNEST
} wr_join_variable;

// A conjunct of ON or WHERE.
typedef struct {
    const wr_expr *expr;
    wr_places places;    // the least range that holds its variables; empty if it must stay put
    wr_join_bound bound; // what it says of two variables, if anything
    enum {
        WR_UNAPPLIED,
        WR_SCREENED, // by wr_join_screen(), below its own clause, which must still apply it
        WR_APPLIED,
    } state;
} wr_join_condition;

typedef WR_ARRAY(wr_join_condition *) wr_join_conditions;

// A column of USING that is neither input's own.
typedef struct {
    wr_column *merged;
    const wr_expr *values[2];
} wr_join_merger;

// Its columns and expressions are variables, except in `input`.
typedef struct wr_join_tree {
    enum { WR_TREE_INPUT, WR_TREE_UNNEST, WR_TREE_JOIN } kind;
    const wr_ast_from *ast;
    wr_places places;
    struct wr_join_tree *sides[2]; // an UNNEST has only the first
    bool is_optional;              // not every row of the result has one of its rows
    wr_join_conditions required;   // bounds from outside it, without which a row is of no use

    const struct wr_join_tree *bracketed; // the first input under it that has a bracket, or NULL
    wr_column *bounds[WR_NOT_A_BOUND];    // of that bracket, or of an input's table function

    wr_from input;
    wr_columns variables; // of its own place

    const wr_expr *array; // of an UNNEST

    wr_join_conditions on;
    WR_ARRAY(wr_join_merger) mergers;
    const wr_expr *as_of;
} wr_join_tree;

typedef struct {
    wr_binder *b;
    wr_planner *p;
    wr_namespace names;
    WR_ARRAY(wr_join_variable) variables;
    uint32_t place_count;

    // The input whose window the rest of the query sees, if any.
    wr_join_tree *windowed;
    uint32_t window_count;
    wr_column *window_time, *window_number;
    wr_exprs window_partition;
} wr_joins;

// NULL if the column is not one.
static inline wr_join_variable *wr_joins_variable(const wr_joins *j, const wr_column *column) {
    wr_join_variable *variable =
        column->position < j->variables.count ? &j->variables.items[column->position] : NULL;
    return variable && variable->column == column ? variable : NULL;
}

// ---- bind_join.c

// Whether it joins, and has no name of its own to hide the names of its inputs.
bool wr_from_is_joins(const wr_ast_from *ast);

// Takes from *where, which may be NULL, the conjuncts that it applies.
WR_MUST_USE bool wr_bind_joins(wr_binder *b, wr_namespace names, const wr_ast_from *ast,
                               const wr_ast_expr **where, wr_from *out);

// Adds a variable to the tree's own place.
wr_column *wr_joins_add_variable(wr_joins *j, wr_join_tree *tree, wr_str name, wr_type type,
                                 wr_column *value);

// The variable for a column of an input, which is added if need be.
wr_column *wr_joins_variable_for(wr_joins *j, wr_join_tree *input, wr_column *column);

// The expression, with the variables' present values.
const wr_expr *wr_joins_resolve(const wr_joins *j, const wr_expr *expr);

// ---- bind_join_using.c

// Gives the tree its conditions from USING or NATURAL, and gives `out` the names of both sides.
WR_MUST_USE bool wr_joins_merge_names(wr_joins *j, wr_join_tree *tree, wr_relation sides[2],
                                      wr_relation *out);

// The variable that has the value of whichever of the pair the join keeps, once they are equated.
wr_column *wr_joins_equate(wr_joins *j, wr_join_tree *tree, const wr_named_column *const pair[2],
                           wr_str at);

// ---- bind_join_window.c

WR_MUST_USE bool wr_joins_note_window(wr_joins *j, wr_join_tree *input);

// Makes equal brackets join window by window.
WR_MUST_USE bool wr_joins_pair_windows(wr_joins *j, wr_join_tree *tree);

// If they do, makes the names of both sides' bounds stand for these.
void wr_joins_rename_bounds(const wr_join_tree *tree, wr_column *const *bounds, wr_relation *names);

// Whether an expression reads the bounds of a bracket's sessions, which only GROUP BY can form.
bool wr_joins_awaits_sessions(const wr_joins *j, const wr_expr *expr);

// Filters an input, and forms its window unless that can stay open across the joins.
WR_MUST_USE bool wr_joins_start_input(wr_joins *j, wr_join_tree *input, wr_exprs filters);

// Gives the joined rows the window that the rest of the query sees.
WR_MUST_USE bool wr_joins_finish_window(wr_joins *j, const wr_join_tree *root, wr_from *out);

// Whether they are equal, and do not depend on the rows, so that two inputs can meet in each.
bool wr_windows_can_pair(const wr_window *a, const wr_window *b);

// ---- join_conditions.c

// Marks the expression's variables as read, and widens `places` to hold them.
void wr_joins_note_reads(const wr_joins *j, const wr_expr *expr, wr_places *places);

// Splits a condition into conjuncts, and appends them.
WR_MUST_USE bool wr_joins_add_conditions(wr_joins *j, const wr_expr *condition,
                                         wr_join_conditions *out);

// Appends those that are unapplied and read nothing outside the places.
WR_MUST_USE bool wr_joins_choose(wr_planner *p, const wr_join_conditions *conditions,
                                 wr_places places, wr_join_conditions *out);

// These append what the caller is to apply: the screens of those that are unapplied, and in their
// own clause, all that is left of them.
WR_MUST_USE bool wr_joins_take_screens(wr_joins *j, const wr_join_conditions *conditions,
                                       wr_exprs *out);
WR_MUST_USE bool wr_joins_take_conjuncts(wr_joins *j, const wr_join_conditions *conditions,
                                         wr_exprs *out);

// Whether the condition cannot be true if every column of the places is NULL.
bool wr_joins_rejects_padding(const wr_joins *j, const wr_expr *expr, wr_places places);

// ---- join_pair.c

// What has been built of a tree.
typedef struct {
    wr_relation rows; // with no names
    wr_columns variables;
} wr_join_part;

// A join of two parts. Unless it is FULL, the first is the one whose rows it keeps.
typedef struct {
    wr_join_request request;
    wr_join_part parts[2];
    const wr_join_tree *tree;    // NULL between inputs that are only listed
    bool swapped;                // the parts are not in the tree's order
    wr_join_conditions borrowed; // from the clauses above it
    wr_join_conditions known;    // bounds that hold wherever one of its matches is of use
} wr_join_pairing;

void wr_joins_swap(wr_join_pairing *pair);
WR_MUST_USE bool wr_joins_pair(wr_joins *j, wr_join_pairing *pair, wr_join_part *out);

// Gives a request that has its times the join's WITHIN.
WR_MUST_USE bool wr_bind_within(wr_binder *b, wr_catalog catalog, const wr_ast_join *join,
                                wr_join_request *request);

// ---- join_implied.c

// These add to `required`: the bounds among the conditions, and for one side of a join, those that
// hold when it has a match.
WR_MUST_USE bool wr_joins_require(wr_planner *p, wr_join_tree *tree,
                                  const wr_join_conditions *conditions);
WR_MUST_USE bool wr_joins_require_match(wr_planner *p, const wr_join_tree *tree, uint32_t side);

// Sets `known`, for the tree's own join or one between the inputs that it lists.
WR_MUST_USE bool wr_joins_list_known(wr_planner *p, const wr_join_tree *tree,
                                     wr_join_pairing *pair);

// Gives the request what follows from `known`. The variables must not have their twins yet.
WR_MUST_USE bool wr_joins_imply_bounds(wr_joins *j, wr_join_pairing *pair);

// ---- join_order.c

// Sets the node and the time of `out`, and applies those conditions of WHERE that it safely can.
WR_MUST_USE bool wr_joins_build(wr_joins *j, wr_join_tree *root, wr_join_conditions where,
                                wr_relation *out);

#endif
