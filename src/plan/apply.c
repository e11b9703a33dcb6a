#include "plan/apply.h"

#include "ops/apply_delta.h"
#include "plan/rel_rules.h"

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    (void)node, (void)names;
    wr_buffer_add_text(out, "inserts or deletes each row, as its _op says");
}

static wr_timing timing(wr_planner *p, const wr_rel *node, const wr_column *column) {
    (void)p, (void)node, (void)column;
    return WR_UNWATERMARKED;
}

static bool rank(wr_planner *p, wr_rel *node, wr_terms *terms) {
    const wr_records *records = node->detail;
    for (size_t i = 0; i < records->row.count; i++) {
        if (!WR_ADD(p, terms, (wr_order_term){.expr = records->row.items[i]->ref})) return false;
    }
    return wr_planner_spend(p, records->row.count * WR_WORK_COPY);
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    wr_step_request step = {node, "apply changes", &wr_apply_delta_op, node->detail,
                            .columns = node->needed};
    wr_columns read = {0};
    if (!wr_columns_append(l->p, &read, &node->needed) ||
        !wr_columns_append(l->p, &read, &node->operands) ||
        (step.input = wr_lower_as(l, wr_rel_input(node), &read)) == WR_NONE)
        return WR_NONE;
    return wr_lower_add(l, step);
}

static const wr_rel_rules rules = {
    .describe = describe, .timing = timing, .rank = rank, .lower = lower};

wr_rel *wr_rel_apply(wr_planner *p, wr_rel *input, const wr_records *records) {
    wr_rel *node = wr_rel_create_with(p, WR_REL_APPLY, &rules, &input, 1);
    if (!node || !(node->detail = wr_planner_copy(p, records, sizeof *records)) ||
        !WR_ADD(p, &node->operands, records->weight))
        return NULL;
    node->change = WR_CHANGES;
    node->flow = WR_FLOW_GROUPED;
    return node;
}
