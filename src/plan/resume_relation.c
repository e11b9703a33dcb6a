// ISTREAM and DSTREAM need no rows from before an instant to tell what changed in it. So a new one
// can take over from another above a relation that is kept, as when only a threshold has changed.
#include "ops/instant_net.h"
#include "ops/instants.h"
#include "ops/observe.h"
#include "plan/cql.h"
#include "plan/identity.h"
#include "plan/resume.h"

static bool passes_changes_on(const wr_lowered *network, uint32_t at) {
    const wr_rel *node = network->steps.items[at].node;
    if (node->kind == WR_REL_NET) return wr_rel_input(node)->change == WR_TIMED;
    return !wr_step_remembers(network, at) && wr_step_streams(network, at) == 1;
}

uint32_t wr_keeper_of_instants(const wr_lowered *network, uint32_t at) {
    uint32_t above = network->nodes.items[at].inputs[0];
    for (; network->steps.items[above].node->change == WR_TIMED;
         above = network->nodes.items[above].inputs[0]) {
        if (passes_changes_on(network, above)) continue;
        const bool keeps_instants = network->nodes.items[above].op == &wr_instants_op ||
                                    network->steps.items[above].node->kind == WR_REL_HOLD;
        return keeps_instants ? above : at;
    }
    return at;
}

// An aggregate with no keys gives one row at dawn. Any other shows that time has started.
static bool is_past_dawn(const wr_lowered *network, uint32_t keeper) {
    const wr_rel *node = network->steps.items[keeper].node;
    if (!wr_rel_is_total(node)) return false;
    for (node = wr_rel_input(node); wr_rel_maps_rows(node);) node = wr_rel_input(node);
    return node->kind == WR_REL_HOLD && network->nodes.items[keeper].saved->counts.rows_out > 1;
}

static bool needs_no_history(const wr_rel *node) {
    if (node->kind != WR_REL_OBSERVE) return node->kind == WR_REL_NET;
    const wr_observation kind = wr_observation_of(node)->kind;
    return kind == WR_ISTREAM || kind == WR_DSTREAM;
}

bool wr_can_take_over(const wr_lowered *network, uint32_t at) {
    const wr_node_plan *node = &network->nodes.items[at];
    if (node->saved || !wr_step_remembers(network, at) ||
        !needs_no_history(network->steps.items[at].node))
        return false;
    const uint32_t keeper = wr_keeper_of_instants(network, at);
    const bool has_clocks = node->input_count > 1;
    return network->nodes.items[keeper].saved && (!has_clocks || is_past_dawn(network, keeper));
}

bool wr_take_over(wr_planner *p, wr_lowered *network, uint32_t at) {
    wr_node_plan *node = &network->nodes.items[at];
    if (!(network->steps.items[at].takes_over = wr_can_take_over(network, at))) return true;
    if (node->op == &wr_net_op) {
        wr_net_spec spec = *(const wr_net_spec *)node->spec;
        spec.has_begun = true;
        return (node->spec = wr_planner_copy(p, &spec, sizeof spec));
    }
    wr_observe_changes_spec spec = *(const wr_observe_changes_spec *)node->spec;
    spec.has_begun = true;
    return (node->spec = wr_planner_copy(p, &spec, sizeof spec));
}
