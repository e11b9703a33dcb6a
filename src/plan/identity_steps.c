// The ids of the network's nodes, under which a checkpoint keeps their state.
#include "base/hash.h"
#include "ops/asof.h"
#include "ops/keyed_windows.h"
#include "ops/live_aggregate.h"
#include "ops/sort.h"
#include "ops/threshold.h"
#include "ops/timeout.h"
#include "ops/top.h"
#include "ops/unpack.h"
#include "plan/identity.h"
#include "plan/join.h"

// ---- One step

// Where a node's id leaves open which operator does the work.
static const char *tag_of_operator(const wr_op_class *op) {
    return op == &wr_live_aggregate_op  ? "live"
           : op == &wr_keyed_windows_op ? "keyed"
           : op == &wr_threshold_op     ? "threshold"
           : op == &wr_asof_at_end_op   ? "at end"
           : op == &wr_asof_by_key_op   ? "by key"
           : op == &wr_top_first_op     ? "first"
           : op == &wr_sort_op          ? "sort"
           : op == &wr_timeout_op       ? "timeout"
           : op == &wr_unpack_op        ? "unpack"
                                        : NULL;
}

static uint64_t identify_input_columns(const wr_lowering *l, const wr_node_plan *planned) {
    uint64_t list = 0;
    for (uint32_t i = 0; i < planned->input_count; i++) {
        const wr_columns *columns = &l->out->steps.items[planned->inputs[i]].columns;
        list = wr_hash_word(list, wr_identify_list(columns, wr_timed_print_of));
    }
    return list;
}

// The columns that its entries may hold, in their order.
static uint64_t identify_layout(const wr_lowering *l, const wr_step_request *request,
                                const wr_node_plan *planned) {
    const wr_rel *node = request->node;
    wr_columns output = request->columns;
    if (!request->op || request->op == &wr_timeout_op) return 0;
    if (request->helps || !request->op->key_count || node->kind == WR_REL_GROUP)
        return wr_identify_list(&output, wr_print_of);
    if (node->kind == WR_REL_LIMIT || node->kind == WR_REL_MARK || node->finds_start) return 0;
    if (request->op == &wr_join_op) output.count = 0;
    if (node->kind == WR_REL_TOP && output.count &&
        wr_rel_makes(node, output.items[output.count - 1]))
        output.count--;
    return WR_DIGEST("layout", identify_input_columns(l, planned),
                     wr_identify_list(&output, wr_timed_print_of));
}

// An inner join stores the same rows whatever else it then asks of a pair.
uint64_t wr_identify_step(const wr_lowering *l, const wr_step_request *request,
                          const wr_node_plan *planned) {
    const wr_rel *node = request->node;
    if (node->kind == WR_REL_SOURCE && !request->op) return node->id;
    return WR_DIGEST(wr_rel_tag(node), node->meaning, request->helps,
                     wr_digest_text(tag_of_operator(request->op)),
                     request->op == &wr_join_op ? 0 : wr_identify_conjuncts(l->p, &node->conjuncts),
                     identify_layout(l, request, planned), planned->ttl.ticks,
                     planned->ttl.is_duration);
}

// ---- What they remember

bool wr_rel_only_looks_up(const wr_rel *node) {
    if (node->kind != WR_REL_JOIN) return false;
    const wr_join *join = wr_join_of(node);
    return join->lookup && wr_rel_is_table(node->inputs.items[!join->leading_side]) &&
           !wr_join_keeps_unmatched(join->form, !join->leading_side);
}

static bool only_looks_up(const wr_lowered *network, size_t at) {
    const wr_op_class *op = network->nodes.items[at].op;
    return op && op->probes_table && wr_rel_only_looks_up(network->steps.items[at].node);
}

bool wr_step_remembers(const wr_lowered *network, size_t at) {
    const wr_node_plan *node = &network->nodes.items[at];
    return node->kind == WR_NODE_SOURCE ||
           (node->op && node->op->key_count && !only_looks_up(network, at));
}

uint32_t wr_step_streams(const wr_lowered *network, size_t at) {
    return only_looks_up(network, at) ? 1 : network->nodes.items[at].input_count;
}
