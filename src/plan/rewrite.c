#include "plan/rewrite.h"

#include "plan/changes.h"
#include "plan/cql.h"
#include "plan/identity.h"
#include "plan/threshold.h"
#include "plan/top.h"
#include "plan/ttl.h"

typedef struct {
    wr_planner *p;
    const wr_rels *sinks;
    wr_rels *nodes;
    uint32_t visit;
} rewriter;

static bool visit(rewriter *r, wr_rel *node, size_t depth) {
    if (node->visit == r->visit) return true;
    if (!wr_rel_check_depth(r->p, depth)) return false;
    node->visit = r->visit;
    node->consumers = node->depth = 0;
    for (size_t i = 0; i < node->inputs.count; i++) {
        wr_rel *input = node->inputs.items[i];
        if (!visit(r, input, depth + 1)) return false;
        input->consumers++;
        node->depth = WR_MAX(node->depth, input->depth + 1);
    }
    return wr_rel_check_depth(r->p, node->depth) && WR_ADD(r->p, r->nodes, node);
}

static bool list_nodes(rewriter *r) {
    r->visit++;
    r->nodes->count = 0;
    for (size_t i = 0; i < r->sinks->count; i++) {
        if (!visit(r, r->sinks->items[i], 0)) return false;
    }
    return true;
}

static bool does_nothing(const wr_rel *node) {
    if (node->kind == WR_REL_FILTER) return !node->conjuncts.count;
    if (node->kind != WR_REL_PROJECT && node->kind != WR_REL_MARK) return false;
    for (size_t i = 0; i < node->needed.count; i++) {
        if (wr_rel_makes(node, node->needed.items[i])) return false;
    }
    return true;
}

static void bypass_idle_nodes(const wr_rels *nodes) {
    for (size_t at = 0; at < nodes->count; at++) {
        wr_rels *inputs = &nodes->items[at]->inputs;
        for (size_t i = 0; i < inputs->count; i++) {
            if (does_nothing(inputs->items[i])) inputs->items[i] = wr_rel_input(inputs->items[i]);
        }
    }
}

bool wr_rewrite_plan(wr_planner *p, const wr_rels *sinks, wr_rels *nodes) {
    rewriter r = {p, sinks, nodes, 0};
    if (!list_nodes(&r) || !wr_identify_nodes(p, nodes) || !wr_push_filters(p, nodes)) return false;
    if (!list_nodes(&r) || !wr_rewrite_tops(p, nodes)) return false;
    if (!list_nodes(&r) || !wr_order_limits(p, nodes) || !list_nodes(&r) ||
        !wr_make_eager(p, nodes) || !list_nodes(&r) || !wr_settle_changes(p, nodes))
        return false;
    if (!list_nodes(&r) || !wr_keep_stream_times(p, nodes) || !wr_identify_nodes(p, nodes) ||
        !wr_prune_columns(p, nodes) || !list_nodes(&r))
        return false;
    bypass_idle_nodes(nodes);
    if (!list_nodes(&r) || !wr_rewrite_thresholds(p, nodes)) return false;
    bypass_idle_nodes(nodes);
    if (!list_nodes(&r) || !wr_plan_instants(p, nodes)) return false;
    return list_nodes(&r) && wr_guard_sources(p, nodes) && list_nodes(&r);
}
