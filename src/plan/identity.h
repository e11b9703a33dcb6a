// The names by which a later run, even of an edited script, knows a column, a node or a step. They
// follow from what each means, and never from how it is spelled or explained.
//
// Invariants:
//   I1. A column's fingerprint tells it from any other, with other values, that a node offers.
//   I2. Nodes with one id yield the same rows, whichever columns they carry.
//   I3. Stateful steps with one id save entries that mean the same.
//   I4. No recipe changes. What is added to one must leave it as it was wherever it is not used.
#ifndef WR_IDENTITY_H
#define WR_IDENTITY_H

#include "expr/digest.h"
#include "plan/lower.h"

// ---- identity_parts.c. A NULL is 0.

static inline uint64_t wr_print_of(const wr_column *column) {
    return column ? column->fingerprint : 0;
}

// With the watermarks that it goes by.
static inline uint64_t wr_timed_print_of(const wr_column *column) {
    return column ? column->fingerprint + column->watermarks : 0;
}

uint64_t wr_identify_expr(const wr_planner *p, const wr_expr *expr);
uint64_t wr_identify_conjuncts(const wr_planner *p, const wr_exprs *conjuncts); // in any order
uint64_t wr_identify_terms(const wr_planner *p, const wr_order_term *terms, size_t count);
uint64_t wr_identify_call(const wr_planner *p, const wr_rel_call *call);
uint64_t wr_identify_window(const wr_window *window);
uint64_t wr_identify_watermark(const wr_watermark_spec *watermark);

typedef uint64_t wr_column_print(const wr_column *column);

uint64_t wr_identify_list(const wr_columns *columns, wr_column_print *print);
uint64_t wr_identify_set(const wr_columns *columns, wr_column_print *print);

// ---- identity_source.c

// Sets the source's `origin` from its options. `statement` is NULL for a path in FROM.
void wr_identify_origin(wr_rel_source *source, const wr_ast_statement *statement,
                        const wr_ast_expr *path);

uint64_t wr_identify_source(const wr_planner *p, const wr_rel_source *source);
uint64_t wr_identify_source_column(const wr_rel_source *source, const wr_column *column);

// ---- identity.c. `nodes` has each after its inputs.

// Sets each node's `id` and `meaning` afresh. A column keeps the first fingerprint that it gets, so
// one that is given before the rewrites does not depend on them, nor through them on other queries.
WR_MUST_USE bool wr_identify_nodes(wr_planner *p, const wr_rels *nodes);

// Likewise, for only those nodes and columns that have been made since.
WR_MUST_USE bool wr_identify_additions(wr_planner *p, const wr_rels *nodes);

const char *wr_rel_tag(const wr_rel *node); // of its kind

// ---- identity_steps.c

// All that a step does to its inputs, and the order in which it holds their columns.
uint64_t wr_identify_step(const wr_lowering *l, const wr_step_request *request,
                          const wr_node_plan *planned);

// Whether it only looks rows up in a table, which can be read again.
bool wr_rel_only_looks_up(const wr_rel *node);

// Whether a step is a source, or has state that cannot be made again.
bool wr_step_remembers(const wr_lowered *network, size_t at);

// How many of a step's first inputs bring it rows that pass only once.
uint32_t wr_step_streams(const wr_lowered *network, size_t at);

// ---- identity_network.c

// Turns the steps' ids into distinct ones, which also cover the sources and stateful steps that
// feed each.
WR_MUST_USE bool wr_identify_network(wr_planner *p, wr_lowered *network);

#endif
