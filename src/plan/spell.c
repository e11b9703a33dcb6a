// The node that writes out changes, for EMIT CHANGES and for a CQL relation that stands alone. Its
// `order` is that of the query's ORDER BY, which only a terminal can show.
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
    while (input->kind == WR_REL_PROJECT || input->kind == WR_REL_LIMIT)
        input = wr_rel_input(input);
    if (input->kind == WR_REL_SORT) node->order = input->order;
    return node;
}

// Among the columns that follow _op, or WR_NONE.
static uint32_t place_of(const wr_rel *sink, const wr_column *column) {
    for (uint32_t at = 1; at < sink->operands.count; at++) {
        if (sink->operands.items[at] == column) return at - 1;
    }
    return WR_NONE;
}

// Cumulating windows share their start, so the end frees rows soonest.
static const wr_column *shown_time(wr_planner *p, const wr_rel *sink) {
    const wr_column *time = NULL;
    for (size_t at = 1; at < sink->operands.count; at++) {
        const wr_column *column = sink->operands.items[at];
        if ((!time || column->bound == WR_WINDOW_END) &&
            wr_rel_timing(p, sink, column) == WR_NEVER_LATE)
            time = column;
    }
    return time;
}

bool wr_lay_out_changes(wr_planner *p, const wr_rel *sink, const wr_live_layout **out) {
    const wr_rel *spell = wr_rel_input(sink);
    if (spell->kind != WR_REL_SPELL || wr_rel_input(spell)->change != WR_CHANGES) return true;
    wr_live_term *order = WR_MAKE(p, wr_live_term, spell->order.count + 1);
    if (!order || !wr_planner_spend(p, spell->order.count * sink->operands.count)) return false;
    wr_live_layout layout = {.order = order};
    for (; layout.order_count < spell->order.count; layout.order_count++) {
        const wr_order_term term = spell->order.items[layout.order_count];
        const uint32_t place = place_of(sink, wr_column_read_by(p, term.expr));
        if (place == WR_NONE) break;
        order[layout.order_count] = (wr_live_term){place, term.descending, term.nulls_first};
    }
    const wr_column *time = layout.order_count ? NULL : shown_time(p, sink);
    if (time) order[layout.order_count++].column = place_of(sink, time);
    layout.starts_with_time =
        layout.order_count && !order->descending &&
        wr_rel_timing(p, sink, sink->operands.items[order->column + 1]) == WR_NEVER_LATE;
    return (*out = wr_planner_copy(p, &layout, sizeof layout));
}
