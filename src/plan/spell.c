// The node that writes out changes, for EMIT CHANGES and for a CQL relation that stands alone.
#include "ops/spell.h"
#include "plan/changes.h"
#include "plan/rel_rules.h"

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    (void)node, (void)names;
    wr_buffer_add_text(out, "marks each row + or -");
}

static bool takes_changes(const wr_rel *node) {
    (void)node;
    return true;
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    wr_step_request step = {node, "emit changes", &wr_spell_op, .spec = node};
    wr_columns carried = {0};
    for (size_t i = 0; i < node->needed.count; i++) {
        wr_column *column = node->needed.items[i];
        if (!wr_rel_makes(node, column) && !WR_ADD(l->p, &carried, column)) return WR_NONE;
    }
    if ((step.input = wr_lower_as(l, wr_rel_input(node), &carried)) == WR_NONE ||
        !wr_columns_append(l->p, &step.columns, &carried) ||
        !wr_columns_append(l->p, &step.columns, &node->made))
        return WR_NONE;
    return wr_lower_add(l, step);
}

static const wr_rel_rules rules = {
    .describe = describe, .takes_changes = takes_changes, .lower = lower};

wr_rel *wr_rel_spell(wr_planner *p, wr_rel *input) {
    wr_rel *node = wr_rel_create_with(p, WR_REL_SPELL, &rules, &input, 1);
    if (!node || !wr_rel_make(p, node, wr_column_create(p, WR_STR("_op"), WR_TYPE(WR_TEXT))))
        return NULL;
    node->change = WR_GROWS;
    return node;
}
