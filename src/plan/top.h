// The TOP node gives the rows of each partition whose number is in a range.
//
//   operands     the columns of PARTITION BY
//   order        the terms of ORDER BY; each is a column
//   time         the column with a watermark that they start with, if that makes first rows final
//   other_times  the operands that have a watermark; the first of them closes partitions
//   offset       the numbers are above this,
//   limit        and at most this, which may be WR_NO_LIMIT
//   made         the number
//   detail       a wr_top_rel
#ifndef WR_PLAN_TOP_H
#define WR_PLAN_TOP_H

#include "ops/top.h"
#include "plan/rel_rules.h"

typedef struct {
    wr_over_function function;
    wr_terms ties;                  // what follows `order` for row_number; each is a column
    wr_terms rank;                  // of its rows, if that is not as they come
    wr_column *order_key, *tie_key; // for the keys that its sieve makes
} wr_top_rel;

// ORDER BY, OFFSET and LIMIT in a form that can take and give changes. The terms are columns, and
// end with the rows' rank.
wr_rel *wr_rel_first_rows(wr_planner *p, wr_rel *input, wr_terms order, uint64_t offset,
                          uint64_t limit);

// Turns the OVER nodes that only rank into TOP nodes, where filters keep only the first rows or
// the ranks may have to change. `nodes` has each after its inputs, and must be listed again.
WR_MUST_USE bool wr_rewrite_tops(wr_planner *p, const wr_rels *nodes);

// ---- Between the files of the node

// Makes a TOP of a node that has its input and its partition, and no columns of its own.
WR_MUST_USE bool wr_top_define(wr_planner *p, wr_rel *node, wr_over_function function,
                               wr_terms ties, wr_column *number);

static inline wr_top_rel *wr_top_of(const wr_rel *node) {
    return node->detail;
}

static inline bool wr_top_takes_changes(const wr_rel *node) {
    return wr_rel_input(node)->change != WR_GROWS;
}

// Whether one row for each partition is all that it keeps.
static inline bool wr_top_keeps_first(const wr_rel *node) {
    return wr_top_of(node)->function == WR_OVER_ROW_NUMBER && node->offset == 0 &&
           node->limit == 1 && !wr_top_takes_changes(node);
}

// Those of its ties that the operator must compare.
wr_terms wr_top_ties(const wr_rel *node);

uint32_t wr_lower_top(wr_lowering *l, wr_rel *node);

#endif
