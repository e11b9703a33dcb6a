// Its operand is the count. It makes one column, which numbers a row's copies to rank them.
#include "plan/repeat.h"

#include "ops/repeat.h"
#include "plan/describe.h"
#include "plan/rel_rules.h"

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    wr_buffer_add_text(out, "each row as often as ");
    wr_describe_columns(out, &node->operands, names);
}

static bool rank(wr_planner *p, wr_rel *node, wr_terms *terms) {
    return wr_rel_rank(p, wr_rel_input(node), terms) &&
           WR_ADD(p, terms, (wr_order_term){.expr = node->made.items[0]->ref});
}

static bool takes_changes(const wr_rel *node) {
    (void)node;
    return true;
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    wr_column *copies = node->operands.items[0], *number = node->made.items[0];
    wr_step_request step = {.node = node, .name = "repeat", .op = &wr_repeat_op};
    for (size_t i = 0; i < node->needed.count; i++) {
        wr_column *column = node->needed.items[i];
        if (column != number && !WR_ADD(p, &step.columns, column)) return WR_NONE;
    }
    const bool numbered = step.columns.count < node->needed.count;
    wr_columns read = {0};
    if (!WR_ADD(p, &step.columns, copies) || !wr_columns_append(p, &read, &step.columns) ||
        (step.input = wr_lower_as(l, wr_rel_input(node), &read)) == WR_NONE ||
        (numbered && !WR_ADD(p, &step.columns, number)))
        return WR_NONE;
    step.spec = WR_SPEC(l, wr_repeat_spec, copies->position, numbered,
                        .by_weight = node->change != WR_GROWS && !numbered);
    return wr_lower_add(l, step);
}

static const wr_rel_rules rules = {
    .describe = describe, .rank = rank, .takes_changes = takes_changes, .lower = lower};

wr_rel *wr_rel_repeat(wr_planner *p, wr_rel *input, const wr_expr *copies) {
    wr_column *count = wr_rel_compute(p, &input, copies, WR_STR("copies"));
    wr_rel *node = count ? wr_rel_create_with(p, WR_REL_REPEAT, &rules, &input, 1) : NULL;
    if (!node || !WR_ADD(p, &node->operands, count) ||
        !wr_rel_make(p, node, wr_column_create(p, WR_STR("copy"), WR_TYPE(WR_BIGINT))))
        return NULL;
    return node;
}
