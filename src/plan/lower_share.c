// Computes an identical subplan once. Steps are alike if they do the same work on alike inputs;
// that is judged after pruning, so the step that stays reads no value that another's would not
// have.
//
// A row is refused once for each operator that refuses it, so a judge, like any step that only
// prepares rows for the next, goes only together with the operator that it serves.
#include "base/hash.h"
#include "ops/combine.h"
#include "ops/project.h"
#include "plan/identity.h"

typedef struct {
    uint32_t first_alike;
    uint32_t stand_in; // itself, or the first alike; later, its new place
    bool serves_next, used;
} sharing;

// ---- Signing

uint64_t wr_step_work(const wr_lowering *l, const wr_step_request *request) {
    const wr_rel *node = request->node;
    if (!request->op || (!request->helps && wr_rel_is_volatile(node))) return 0;
    if (node->finds_start) return 0; // it tells its own loop, and no other
    uint64_t work =
        WR_DIGEST("work", node->id, wr_identify_conjuncts(l->p, &node->conjuncts), request->helps);
    for (size_t i = 0; i < request->columns.count; i++)
        work = wr_hash_word(work, wr_timed_print_of(request->columns.items[i]));
    for (size_t i = 0; !request->helps && i < node->read_count; i++)
        work = wr_hash_word(work, node->reads[i]);
    return work | 1;
}

// ---- Merging

static bool only_lays_out(const wr_lowered *network, uint32_t at) {
    const wr_step *step = &network->steps.items[at];
    const wr_op_class *op = network->nodes.items[at].op;
    if (op != &wr_project_op || !step->work) return op == &wr_combine_op;
    for (size_t i = 0; !step->helps && i < step->columns.count; i++) {
        const wr_column *column = step->columns.items[i];
        if (wr_rel_makes(step->node, column) && wr_expr_can_fail(column->definition)) return false;
    }
    return true;
}

// How a grouping's operands are laid out depends on its neighbours, which must not part it from one
// whose state it shares. Its work already covers their values.
static uint32_t giver_of(const wr_lowered *network, const sharing *shares, size_t at,
                         uint32_t input) {
    const wr_step *step = &network->steps.items[at];
    const bool is_grouping = step->node->kind == WR_REL_GROUP && !step->helps;
    uint32_t giver = network->nodes.items[at].inputs[input];
    while (is_grouping && only_lays_out(network, giver))
        giver = network->nodes.items[giver].inputs[0];
    return shares[giver].first_alike;
}

static uint64_t hash_step(const wr_lowered *network, const sharing *shares, size_t at) {
    const wr_node_plan *node = &network->nodes.items[at];
    uint64_t hash = network->steps.items[at].work;
    for (uint32_t i = 0; i < node->input_count; i++)
        hash = wr_hash_word(hash, giver_of(network, shares, at, i));
    return network->steps.items[at].work ? hash : wr_hash_word(0, at);
}

static bool are_alike(const wr_lowered *network, const sharing *shares, size_t a, size_t b) {
    const wr_node_plan *x = &network->nodes.items[a], *y = &network->nodes.items[b];
    const uint64_t work = network->steps.items[a].work;
    bool alike = work && work == network->steps.items[b].work && x->op == y->op &&
                 x->input_count == y->input_count;
    for (uint32_t i = 0; alike && i < x->input_count; i++)
        alike = giver_of(network, shares, a, i) == giver_of(network, shares, b, i);
    return alike;
}

static bool serves_next(const wr_lowered *network, const sharing *shares, size_t at) {
    const wr_node_plan *node = &network->nodes.items[at];
    if (network->steps.items[at].prepares) return true;
    for (uint32_t i = 0; node->op && !node->op->key_count && i < node->input_count; i++) {
        if (shares[node->inputs[i]].serves_next) return true;
    }
    return false;
}

static bool find_alike(wr_planner *p, const wr_lowered *network, sharing *shares) {
    wr_index firsts = {0};
    for (uint32_t at = 0; at < network->nodes.count; at++) {
        const uint64_t hash = hash_step(network, shares, at);
        sharing *share = &shares[at];
        share->first_alike = at;
        WR_EACH_CANDIDATE(&firsts, hash, earlier) {
            if (!are_alike(network, shares, earlier, at)) continue;
            share->first_alike = shares[earlier].first_alike;
            break;
        }
        share->serves_next = serves_next(network, shares, at);
        share->stand_in = share->serves_next ? at : share->first_alike;
        if (!wr_planner_index(p, &firsts, hash)) return false;
    }
    return true;
}

static bool drop_unused(wr_planner *p, wr_lowered *network, sharing *shares) {
    const size_t count = network->nodes.count;
    for (size_t at = count; at--;) {
        const wr_node_plan *node = &network->nodes.items[at];
        shares[at].used |= node->kind == WR_NODE_SINK;
        for (uint32_t i = 0; shares[at].used && i < node->input_count; i++)
            shares[shares[node->inputs[i]].stand_in].used = true;
    }
    uint32_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        if (!shares[at].used) {
            shares[at].stand_in = shares[shares[at].stand_in].stand_in;
            continue;
        }
        wr_node_plan node = network->nodes.items[at];
        uint32_t *inputs = WR_MAKE(p, uint32_t, node.input_count);
        if (!inputs) return false;
        for (uint32_t i = 0; i < node.input_count; i++) inputs[i] = shares[node.inputs[i]].stand_in;
        node.inputs = inputs;
        network->nodes.items[kept] = node;
        network->steps.items[kept] = network->steps.items[at];
        shares[at].stand_in = kept++;
    }
    network->nodes.count = network->steps.count = kept;
    return true;
}

bool wr_share_steps(wr_planner *p, const wr_rels *nodes, wr_lowered *network) {
    sharing *shares = WR_MAKE(p, sharing, network->nodes.count);
    if (!shares || !find_alike(p, network, shares) || !drop_unused(p, network, shares))
        return false;
    for (size_t i = 0; i < nodes->count; i++) {
        wr_rel *node = nodes->items[i];
        if (node->step != WR_NONE) node->step = shares[node->step].stand_in;
    }
    return true;
}
