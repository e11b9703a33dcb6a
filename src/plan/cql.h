// The nodes of CQL. A HOLD turns a stream into a relation, whose changes have instants; ordinary
// nodes work on that; and an OBSERVE turns it back into a stream. A CLOCK beside each HOLD tells
// when its rows arrive, for those that need to know.
#ifndef WR_PLAN_CQL_H
#define WR_PLAN_CQL_H

#include "plan/join.h"

// ---- hold.c

typedef struct {
    enum { WR_HOLD_RANGE, WR_HOLD_ROWS, WR_HOLD_SNAPSHOT } kind;
    int64_t length; // in ticks, or WR_FOR_EVER; or in rows
    wr_column *time;
    wr_columns partition; // of ROWS; they may have no home
} wr_hold_request;

// Comes with the judge and the projections that go before it.
wr_rel *wr_rel_hold(wr_planner *p, wr_rel *stream, wr_hold_request request);

// A filter for the WHERE of the query in whose FROM the node stands. If that has a window of time,
// the conditions on its rows go before its judge.
wr_rel *wr_rel_filter_held(wr_planner *p, wr_rel *node, wr_exprs conjuncts);

const wr_hold_request *wr_hold_of(const wr_rel *node);
bool wr_hold_expires(const wr_rel *node); // each row leaves after the same length of time

// The stream, as it was before any such conditions.
const wr_rel *wr_hold_stream(const wr_rel *hold);
wr_rel *wr_hold_clock(wr_planner *p, wr_rel *hold);

// The node that takes the same rows for the clock's hold. What is a bad row for one is for both.
wr_rel *wr_clock_reads_as(const wr_rel *clock);

// Whether its batches never have weights.
bool wr_rel_only_gains(const wr_rel *node);

// The `timing` rule of a node that passes on no watermark.
wr_timing wr_rel_no_timing(wr_planner *p, const wr_rel *node, const wr_column *column);

// ---- observe.c

typedef enum { WR_ISTREAM, WR_DSTREAM, WR_RSTREAM, WR_NET_CHANGES } wr_observation;

// What a relation is made of.
typedef struct {
    wr_rels holds;
    bool has_dawn; // it may hold rows before any arrives
} wr_relation_sources;

// Refuses inputs that have no instants, and times of different types. There is at least one hold.
WR_MUST_USE bool wr_find_relation_sources(wr_planner *p, wr_rel *relation, wr_str at,
                                          wr_relation_sources *out);

typedef struct {
    wr_observation kind;
    int64_t every; // in ticks, or 0
    wr_columns columns;
    wr_relation_sources sources;
} wr_observe_request;

// It makes a column for each of the request's, then _time, and for net changes, _op.
wr_rel *wr_rel_observe(wr_planner *p, wr_rel *relation, const wr_observe_request *request);

const wr_observe_request *wr_observation_of(const wr_rel *node);
bool wr_relation_expires(const wr_rel *observer); // all its holds do

// ---- instants.c

// Whether it has a row even if its input has none.
static inline bool wr_rel_is_total(const wr_rel *node) {
    return node->kind == WR_REL_GROUP && node->operands.count == 0;
}

// Whether the input is a table in which the other's changes are looked up as they pass.
static inline bool wr_rel_looks_up(const wr_rel *node, size_t input) {
    return node->kind == WR_REL_JOIN && wr_join_of(node)->lookup &&
           wr_join_of(node)->leading_side != input;
}

// Whether it keeps no rows, so that each change that it gives is one that it got.
static inline bool wr_rel_passes_rows(const wr_rel *node) {
    return wr_rel_maps_rows(node) || node->kind == WR_REL_UNION || node->kind == WR_REL_UNNEST ||
           wr_rel_looks_up(node, 0) || wr_rel_looks_up(node, 1);
}

// After pruning: gives tables their instant, and shields what can fail from rows that are only
// there in passing. `nodes` has each after its inputs, and is out of date afterwards.
WR_MUST_USE bool wr_plan_instants(wr_planner *p, const wr_rels *nodes);

// If the step is a stateful one over relations, has it fed an instant at a time.
WR_MUST_USE bool wr_lower_by_instants(wr_lowering *l, const wr_rel *node, wr_node_plan *step);

// The steps of a node's inputs, given that of the first, which the clocks follow; or NULL.
const uint32_t *wr_lower_with_clocks(wr_lowering *l, const wr_rel *node, uint32_t first);

#endif
