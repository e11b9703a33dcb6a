#include "runtime/reload_plan.h"

#include "runtime/source.h"
#include "runtime/tables.h"

// ---- The operator that fills an index. Its spec is a wr_new_index, and it yields no rows.

static wr_lookup_index *index_of(const wr_op *op) {
    return ((const wr_new_index *)op->spec)->index;
}

static wr_status fill_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    return wr_op_status(worker, wr_lookup_index_add(index_of(op), in, worker->pool));
}

static wr_status fill_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    return wr_op_status(worker,
                        p->kind != WR_PROGRESS_END ||
                            (wr_lookup_index_seal(index_of(op), false) && wr_op_promise(op, *p)));
}

static const wr_op_class fill_op = {.size = sizeof(wr_op),
                                    .key_count = wr_op_one_lane,
                                    .push = fill_push,
                                    .progress = fill_progress};

// ---- The plan

typedef struct {
    const wr_network *network;
    const wr_node *table;
    const wr_connect_context *context;
    wr_reload_plan *plan;
    WR_ARRAY(wr_node_plan) nodes;
    bool *is_wanted;  // for each node of the network
    uint32_t *copies; // likewise: its place among `nodes`
} planning;

static bool list_joins(planning *work) {
    wr_reload_plan *plan = work->plan;
    wr_node *const *nodes = work->network->nodes.items;
    bool *has_table = WR_NEW(&plan->arena, bool, work->network->nodes.count);
    for (size_t at = 0; has_table && at < work->network->nodes.count; at++) {
        wr_node *node = nodes[at];
        has_table[at] = node == work->table;
        for (uint32_t i = 0; i < node->plan.input_count; i++) {
            if (!has_table[node->plan.inputs[i]]) continue;
            if (!node->live || !wr_edge_fills_index((wr_edge){.node = node, .input = i})) {
                has_table[at] = true;
                continue;
            }
            if (!WR_ARENA_PUSH(&plan->arena, &plan->indexes, (wr_new_index){.join = node}))
                return false;
            work->is_wanted[node->plan.inputs[i]] = true;
        }
    }
    return has_table != NULL;
}

static wr_status reopen(planning *work, const wr_node *source, wr_node_plan *copy, wr_error *err) {
    wr_reload_plan *plan = work->plan;
    wr_source_spec *spec = wr_arena_copy(&plan->arena, source->plan.spec, sizeof *spec);
    if (!spec || !WR_ARENA_PUSH(&plan->arena, &plan->inputs, NULL)) return wr_error_no_memory(err);
    wr_input **input = &plan->inputs.items[plan->inputs.count - 1];
    wr_connect_options options = spec->input->options;
    options.reload_us = 0;
    WR_TRY(wr_input_open(work->context, &options, (wr_str){0}, input, err));
    if (source == work->table) plan->table = *input;
    spec->input = *input;
    copy->spec = spec;
    return WR_OK;
}

// The node reads `inputs`, which are numbered as in the new plan. WR_NONE is a failure.
static uint32_t add_node(planning *work, wr_node_plan node, const uint32_t *inputs) {
    wr_arena *arena = &work->plan->arena;
    node.inputs = wr_arena_copy(arena, inputs, node.input_count * sizeof *inputs);
    return node.inputs && WR_ARENA_PUSH(arena, &work->nodes, node) ? (uint32_t)work->nodes.count - 1
                                                                   : WR_NONE;
}

static wr_status copy_node(planning *work, size_t at, wr_error *err) {
    const wr_node *node = work->network->nodes.items[at];
    wr_node_plan copy = node->plan;
    copy.saved = NULL;
    if (node->source && node->source->input) WR_TRY(reopen(work, node, &copy, err));
    uint32_t *inputs = WR_NEW(&work->plan->arena, uint32_t, copy.input_count);
    if (!inputs) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < copy.input_count; i++) inputs[i] = work->copies[copy.inputs[i]];
    work->copies[at] = add_node(work, copy, inputs);
    return work->copies[at] == WR_NONE ? wr_error_no_memory(err) : WR_OK;
}

// A node runs only while a sink is below it.
static bool add_filler(planning *work, wr_new_index *wanted) {
    static const wr_sink_spec no_file = {0};
    wr_node *join = wanted->join;
    if (!(wanted->index = wr_lookup_index_create(join->plan.spec, &join->budget))) return false;
    wr_node_plan node = {.kind = WR_NODE_OP,
                         .name = join->plan.name,
                         .input_count = 1,
                         .op = &fill_op,
                         .spec = wanted};
    const uint32_t filler = add_node(work, node, &work->copies[join->plan.inputs[1]]);
    node = (wr_node_plan){.kind = WR_NODE_SINK, .name = "none", .input_count = 1, .spec = &no_file};
    return filler != WR_NONE && add_node(work, node, &filler) != WR_NONE;
}

wr_status wr_reload_plan_make(const wr_network *network, const wr_node *table,
                              const wr_connect_context *context, wr_reload_plan *plan,
                              wr_error *err) {
    const size_t count = network->nodes.count;
    *plan = (wr_reload_plan){.arena = {.pool = context->pool}};
    planning work = {network,
                     table,
                     context,
                     plan,
                     .is_wanted = WR_NEW(&plan->arena, bool, count),
                     .copies = WR_NEW(&plan->arena, uint32_t, count)};
    if (!work.is_wanted || !work.copies || !list_joins(&work)) return wr_error_no_memory(err);
    for (size_t at = count; at--;) {
        const wr_node_plan *node = &network->nodes.items[at]->plan;
        for (uint32_t i = 0; work.is_wanted[at] && i < node->input_count; i++)
            work.is_wanted[node->inputs[i]] = true;
    }
    for (size_t at = 0; at < count; at++) {
        if (work.is_wanted[at]) WR_TRY(copy_node(&work, at, err));
    }
    for (size_t i = 0; i < plan->indexes.count; i++) {
        if (!add_filler(&work, &plan->indexes.items[i])) return wr_error_no_memory(err);
    }
    plan->network =
        (wr_network_plan){.nodes = work.nodes.items, .node_count = (uint32_t)work.nodes.count};
    return WR_OK;
}

void wr_reload_plan_clear(wr_reload_plan *plan) {
    for (size_t i = 0; i < plan->indexes.count; i++)
        wr_lookup_index_destroy(plan->indexes.items[i].index);
    for (size_t i = 0; i < plan->inputs.count; i++) wr_input_close(plan->inputs.items[i]);
    if (plan->arena.pool) wr_arena_clear(&plan->arena);
    *plan = (wr_reload_plan){0};
}
