// What the nodes between a HOLD and an OBSERVE need in order to work instant by instant.
//
// A stateful operator may give a row and take it back within an instant, and a count is 0 at dawn,
// before time starts. No such row is ever in the relation, so none may raise an error: a NET node
// goes before whatever could.
#include "ops/instants.h"

#include "ops/instant_net.h"
#include "plan/cql.h"
#include "plan/rewrite.h"

// ---- NET

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    (void)names;
    wr_buffer_add_text(out, wr_rel_input(node)->change == WR_TIMED
                                ? "keeps the net changes of each instant"
                                : "makes a table a relation");
}

static bool takes_changes(const wr_rel *node) {
    (void)node;
    return true;
}

const uint32_t *wr_lower_with_clocks(wr_lowering *l, const wr_rel *node, uint32_t first) {
    uint32_t *steps = first == WR_NONE ? NULL : WR_MAKE(l->p, uint32_t, node->inputs.count);
    for (size_t i = 0; steps && i < node->inputs.count; i++) {
        if ((steps[i] = i ? wr_lower(l, node->inputs.items[i]) : first) == WR_NONE) return NULL;
    }
    return steps;
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    const wr_columns columns = node->needed;
    const uint32_t first = wr_lower_as(l, wr_rel_input(node), &columns);
    const wr_step_request step = {
        node,
        "net",
        &wr_net_op,
        WR_SPEC(l, wr_net_spec, .key_count = node->inputs.count == 1 ? (uint32_t)columns.count : 0,
                .is_table = wr_rel_input(node)->change != WR_TIMED),
        .columns = columns,
        .inputs = wr_lower_with_clocks(l, node, first)};
    return step.inputs ? wr_lower_add(l, step) : WR_NONE;
}

static const wr_rel_rules net_rules = {.describe = describe,
                                       .timing = wr_rel_no_timing,
                                       .takes_changes = takes_changes,
                                       .lower = lower};

// Puts one before an input. With an observer, it has that one's clocks.
static bool insert_net(wr_planner *p, wr_rel *consumer, size_t input, const wr_rel *observer) {
    wr_rels inputs = {0};
    for (size_t i = 0; i < (observer ? observer->inputs.count : 1); i++) {
        if (!WR_ADD(p, &inputs, i ? observer->inputs.items[i] : consumer->inputs.items[input]))
            return false;
    }
    wr_rel *net = wr_rel_create_with(p, WR_REL_NET, &net_rules, inputs.items, inputs.count);
    if (!net || !wr_columns_read(p, consumer, input, &consumer->needed, &net->needed)) return false;
    net->change = WR_TIMED;
    consumer->inputs.items[input] = net;
    return true;
}

// ---- Where they go

// The rows that a node may give although they are never in its relation.
typedef struct {
    bool within_instants, at_dawn;
} passing_rows;

static bool can_fail(const wr_rel *node) {
    bool found = node->kind == WR_REL_UNNEST;
    for (size_t i = 0; i < node->conjuncts.count; i++)
        found |= wr_expr_can_fail(node->conjuncts.items[i]);
    for (size_t i = 0; node->kind == WR_REL_PROJECT && i < node->needed.count; i++) {
        const wr_column *column = node->needed.items[i];
        found |= wr_rel_makes(node, column) && wr_expr_can_fail(column->definition);
    }
    return found;
}

static bool have_same_clocks(const wr_rel *a, const wr_rel *b) {
    return a->inputs.count == b->inputs.count && !memcmp(a->inputs.items + 1, b->inputs.items + 1,
                                                         (a->inputs.count - 1) * sizeof(wr_rel *));
}

static bool shield(wr_planner *p, wr_rel *node, const wr_rel *observer, passing_rows *out);

static bool shield_input(wr_planner *p, wr_rel *node, size_t at, const wr_rel *observer,
                         passing_rows *out) {
    wr_rel *input = node->inputs.items[at];
    *out = (passing_rows){0};
    if (input->change != WR_TIMED)
        return wr_rel_looks_up(node, at) || insert_net(p, node, at, observer);
    if (!shield(p, input, observer, out)) return false;
    if (input->kind == WR_REL_NET || !can_fail(node) || !(out->within_instants || out->at_dawn))
        return true;
    const bool at_dawn = out->at_dawn;
    *out = (passing_rows){0};
    return insert_net(p, node, at, at_dawn ? observer : NULL);
}

static bool shield(wr_planner *p, wr_rel *node, const wr_rel *observer, passing_rows *out) {
    if (!wr_planner_spend(p, WR_WORK_COPY + node->needed.count)) return false;
    if (node->kind == WR_REL_HOLD) {
        out->within_instants = node->operands.count > 0;
        return true;
    }
    if (node->kind == WR_REL_NET) {
        // In a view that two queries share, it cannot follow the start of both.
        if (!have_same_clocks(node, observer)) node->inputs.count = 1;
        passing_rows ignored = {0};
        return wr_rel_input(node)->change != WR_TIMED ||
               shield(p, wr_rel_input(node), observer, &ignored);
    }
    out->within_instants = !wr_rel_passes_rows(node);
    out->at_dawn = wr_rel_is_total(node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        passing_rows given;
        if (!shield_input(p, node, i, observer, &given)) return false;
        out->within_instants |= given.within_instants;
        out->at_dawn |= given.at_dawn;
    }
    return true;
}

bool wr_plan_instants(wr_planner *p, const wr_rels *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        wr_rel *node = nodes->items[i];
        passing_rows ignored = {0};
        if (node->kind == WR_REL_OBSERVE && !shield(p, wr_rel_input(node), node, &ignored))
            return false;
    }
    return true;
}

// ---- Lowering

bool wr_lower_by_instants(wr_lowering *l, const wr_rel *node, wr_node_plan *step) {
    if (node->change != WR_TIMED || node->kind == WR_REL_HOLD || node->kind == WR_REL_NET ||
        !step->op->key_count || step->op->probes_table)
        return true;
    wr_schema *inputs = WR_MAKE(l->p, wr_schema, step->input_count);
    if (!inputs) return false;
    for (uint32_t i = 0; i < step->input_count; i++)
        inputs[i] = l->out->nodes.items[step->inputs[i]].schema;
    step->spec = WR_SPEC(l, wr_instants_spec, step->op, step->spec, inputs);
    step->op = &wr_instants_op;
    return step->spec;
}
