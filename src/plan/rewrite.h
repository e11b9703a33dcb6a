// Makes a bound plan ready to lower: moves filters down, works out which columns each node must
// yield, drops what nothing needs, and guards the consumers of sources. Results do not change.
#ifndef WR_REWRITE_H
#define WR_REWRITE_H

#include "plan/logical.h"

// Lists the nodes that feed the sinks in `nodes`, each after its inputs.
WR_MUST_USE bool wr_rewrite_plan(wr_planner *p, const wr_rels *sinks, wr_rels *nodes);

// ---- Its steps. They take the nodes in that order, with their consumers counted.

WR_MUST_USE bool wr_push_filters(wr_planner *p, const wr_rels *nodes);

// Sets each node's `needed`. It may split a shared node in several.
WR_MUST_USE bool wr_prune_columns(wr_planner *p, const wr_rels *nodes);

// Starts the set of what a node reads from one input in order to yield `needed`.
WR_MUST_USE bool wr_columns_read(wr_planner *p, const wr_rel *node, size_t input,
                                 const wr_columns *needed, wr_columns *set);

// Whether it is read for every query, because it can refuse rows, or something keeps time by it.
static inline bool wr_column_screens_rows(const wr_column *column) {
    return (column->source.sets_pace || column->source.tells_time || column->source.is_key ||
            wr_column_max_ahead_us(&column->source) >= 0) &&
           !column->for_one_use;
}

WR_MUST_USE bool wr_guard_sources(wr_planner *p, const wr_rels *nodes);

#endif
