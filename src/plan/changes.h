// Results that change. The binder builds a plan in which each row comes once, when it is final. The
// steps here make it give rows early where EMIT CHANGES asks for that, and hold back changing rows
// from whatever cannot take them.
#ifndef WR_PLAN_CHANGES_H
#define WR_PLAN_CHANGES_H

#include "plan/logical.h"

// Gives each change as a plain row. The one column that it makes holds "+" or "-".
wr_rel *wr_rel_spell(wr_planner *p, wr_rel *input);

// If the sink gets EMIT CHANGES of a result that does change, sets how a terminal is to show it.
WR_MUST_USE bool wr_lay_out_changes(wr_planner *p, const wr_rel *sink, const wr_live_layout **out);

// ---- The steps, in order. Each takes the nodes inputs first, and leaves that list out of date.

// Gives an order to each LIMIT that may become a TOP.
WR_MUST_USE bool wr_order_limits(wr_planner *p, const wr_rels *nodes);

// Sets `eager` below each SPELL, on copies of the nodes whose final rows are wanted too.
WR_MUST_USE bool wr_make_eager(wr_planner *p, const wr_rels *nodes);

// Works out each node's `change` afresh, and adds the SETTLE nodes.
WR_MUST_USE bool wr_settle_changes(wr_planner *p, const wr_rels *nodes);

// ---- Between them

// Whether it has a form for rows with weights, and would give the same for a row each time.
bool wr_rel_takes_changes(const wr_rel *node);

// Whether a grouping gets changes or gives them, and so is lowered to the live aggregate.
static inline bool wr_group_is_live(const wr_rel *node) {
    return node->eager || wr_rel_input(node)->change != WR_GROWS;
}

#endif
