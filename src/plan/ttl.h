// SET state_ttl. Each node has the time to live that was set when its statement was bound. It takes
// effect where the node's operator can evict keys, and nothing else bounds its state.
#ifndef WR_PLAN_TTL_H
#define WR_PLAN_TTL_H

#include "plan/binder.h"
#include "plan/lower.h"

// Gives the nodes that are made from now on the time to live that stands in this catalog.
WR_MUST_USE bool wr_bind_ttl(wr_binder *b, wr_catalog catalog);

// Before pruning: makes the sources above such nodes read their times.
WR_MUST_USE bool wr_keep_stream_times(wr_planner *p, const wr_rels *nodes);

// Analyses a step's state, with eviction if that applies, and gives `planned` its time to live.
WR_MUST_USE bool wr_analyse_step(wr_planner *p, const wr_step_request *request,
                                 wr_state_report *out, wr_node_plan *planned);

// Once a node and its inputs are lowered. Evicted keys come out early, and may come again.
void wr_follow_eviction(const wr_lowered *network, wr_rel *node);

#endif
