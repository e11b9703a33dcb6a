// The ids of the network's nodes, under which a checkpoint keeps their state.
#include "base/hash.h"
#include "ops/asof.h"
#include "ops/live_aggregate.h"
#include "ops/sort.h"
#include "ops/threshold.h"
#include "ops/top.h"
#include "ops/unpack.h"
#include "plan/identity.h"
#include "plan/join.h"
#include "plan/memo.h"

// ---- One step

// Where a node's id leaves open which operator does the work.
static const char *tag_of_operator(const wr_op_class *op) {
    return op == &wr_live_aggregate_op ? "live"
           : op == &wr_threshold_op    ? "threshold"
           : op == &wr_asof_at_end_op  ? "at end"
           : op == &wr_top_first_op    ? "first"
           : op == &wr_sort_op         ? "sort"
           : op == &wr_unpack_op       ? "unpack"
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
    if (!request->op) return 0;
    if (request->helps || !request->op->key_count || node->kind == WR_REL_GROUP)
        return wr_identify_list(&output, wr_print_of);
    if (node->kind == WR_REL_LIMIT) return 0;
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

// ---- The network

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

typedef struct {
    uint64_t id, last_given; // in its stead
} taken_id;

typedef struct {
    WR_ARRAY(taken_id) ids;
    wr_index index;
} id_set;

static taken_id *find_taken(const id_set *set, uint64_t id) {
    WR_EACH_CANDIDATE(&set->index, id, at) {
        if (set->ids.items[at].id == id) return &set->ids.items[at];
    }
    return NULL;
}

// Steps that read alike and remain, such as two judges, are numbered in order.
static bool take(wr_planner *p, id_set *set, uint64_t *id) {
    for (taken_id *first = find_taken(set, *id); first && find_taken(set, *id);)
        *id = first->last_given = WR_DIGEST("again", first->last_given);
    return WR_ADD(p, &set->ids, (taken_id){*id, *id}) && wr_planner_index(p, &set->index, *id);
}

// The first saved source of that meaning and name whose id is still free, or NULL.
static const wr_saved_node *find_namesake(const wr_planner *p, const id_set *set,
                                          const wr_node_plan *source) {
    const wr_saved_node *first = NULL;
    WR_EACH_CANDIDATE(&p->memos_by_meaning, source->id, at) {
        const wr_saved_node *saved = p->memos[at].saved;
        if (p->memos[at].meaning == source->id && saved->role == WR_SAVED_SOURCE &&
            wr_name_equal(wr_str_of(saved->name), wr_str_of(source->name)) &&
            !find_taken(set, saved->id))
            first = saved;
    }
    return first;
}

// Streams that read alike may have come to different places, so each keeps the id that its name
// had.
static bool take_ids_of_namesakes(wr_planner *p, wr_lowered *network, id_set *set, bool *has_id) {
    for (size_t at = 0; at < network->nodes.count; at++) {
        wr_node_plan *node = &network->nodes.items[at];
        const wr_saved_node *saved = node->input_count ? NULL : find_namesake(p, set, node);
        if (!saved) continue;
        node->id = saved->id;
        if (!(has_id[at] = take(p, set, &node->id))) return false;
    }
    return true;
}

bool wr_identify_network(wr_planner *p, wr_lowered *network) {
    const size_t count = network->nodes.count;
    bool *has_id = WR_MAKE(p, bool, count);
    uint64_t *lineages = WR_MAKE(p, uint64_t, count); // of the nearest steps that remember
    id_set set = {0};
    if (!has_id || !lineages || !take_ids_of_namesakes(p, network, &set, has_id)) return false;
    for (size_t at = 0; at < count; at++) {
        wr_node_plan *node = &network->nodes.items[at];
        for (uint32_t i = 0; i < wr_step_streams(network, at); i++) {
            const uint64_t input = lineages[node->inputs[i]];
            lineages[at] = i ? WR_DIGEST("inputs", lineages[at], input) : input;
        }
        if (node->input_count) node->id = WR_DIGEST("step", node->id, lineages[at]);
        if (!has_id[at] && !take(p, &set, &node->id)) return false;
        const wr_rel *rel = network->steps.items[at].node;
        const bool is_table = !node->input_count && rel->source->spec.is_table;
        if (wr_step_remembers(network, at)) lineages[at] = is_table ? rel->id : node->id;
    }
    return true;
}
