// Lowers a TOP node to a sieve, which appends the sort keys, and the operator that keeps the rows.
#include "plan/describe.h"
#include "plan/key_promises.h"
#include "plan/over.h"
#include "plan/rewrite.h"
#include "plan/top.h"

typedef WR_ARRAY(uint32_t) positions;

static const wr_expr *lower_key(wr_planner *p, wr_terms terms) {
    return wr_lower_expr(p, wr_expr_sort_key(&p->builder, terms.items, (uint32_t)terms.count));
}

// A row that is dropped early could not be taken back, or brought back.
static bool lower_keys(wr_planner *p, const wr_rel *node, wr_top_spec *spec) {
    spec->order = lower_key(p, node->order);
    spec->ties = lower_key(p, wr_top_ties(node));
    if (!spec->order || !spec->ties) return false;
    if (spec->takes_changes || !node->order.count) return true;
    const wr_kind kind = node->order.items[0].expr->type.kind;
    if (!wr_kind_is_i64(kind) && kind != WR_DOUBLE) return true;
    spec->lead = node->order.items[0];
    return (spec->lead.expr = wr_lower_expr(p, spec->lead.expr));
}

// Lists the output's columns too.
static bool lower_columns(wr_planner *p, const wr_rel *node, wr_top_spec *spec, wr_columns *out) {
    const wr_column *closer = wr_rel_closer(node);
    positions carried = {0}, held = {0};
    for (size_t i = 0; i < node->needed.count; i++) {
        wr_column *column = node->needed.items[i];
        if (wr_rel_makes(node, column)) {
            spec->is_numbered = true;
            continue;
        }
        const bool is_held =
            column != closer && column != node->time && wr_rel_timing(p, node, column);
        if (!WR_ADD(p, out, column) || !WR_ADD(p, &carried, column->position) ||
            (is_held && !WR_ADD(p, &held, column->position)))
            return false;
    }
    spec->carried = carried.items, spec->carried_count = (uint32_t)carried.count;
    spec->held = held.items, spec->held_count = (uint32_t)held.count;
    spec->closer = closer ? closer->position : WR_NONE;
    spec->time = node->time ? node->time->position : WR_NONE;
    return !spec->is_numbered || WR_ADD(p, out, node->made.items[0]);
}

static const char *name_of(wr_planner *p, const wr_rel *node) {
    wr_buffer text = wr_planner_buffer(p);
    wr_buffer_add_text(&text, node->time                   ? "deduplicate"
                              : node->limit == WR_NO_LIMIT ? "rank"
                                                           : "top");
    if (node->operands.count) wr_buffer_add_text(&text, " by ");
    wr_describe_columns(&text, &node->operands, p->names.items);
    return wr_planner_keep(p, &text);
}

static uint32_t add_sieve(wr_lowering *l, const wr_rel *node, const wr_top_spec *spec,
                          uint32_t input, wr_columns columns) {
    const wr_top_rel *top = wr_top_of(node);
    if (!WR_ADD(l->p, &columns, top->order_key) || !WR_ADD(l->p, &columns, top->tie_key))
        return WR_NONE;
    return wr_lower_add(l, (wr_step_request){wr_rel_input(node), "sieve", &wr_top_sieve_op, spec,
                                             input, columns, .helps = true});
}

uint32_t wr_lower_top(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    wr_top_spec *spec = WR_SPEC(
        l, wr_top_spec, .function = wr_top_of(node)->function, .skip = (int64_t)node->offset,
        .limit = (int64_t)node->limit, .takes_changes = wr_top_takes_changes(node),
        .gives_changes = node->eager || wr_top_takes_changes(node),
        .key_count = (uint32_t)node->operands.count,
        .is_completed = wr_promises_complete(p, &node->promises, &node->operands));
    wr_step_request step = {node, name_of(p, node),
                            wr_top_keeps_first(node) ? &wr_top_first_op : &wr_top_ranked_op,
                            .spec = spec};
    wr_columns read;
    if (!spec || !step.name || !wr_columns_read(p, node, 0, &node->needed, &read) ||
        (step.input = wr_lower_as(l, wr_rel_input(node), &read)) == WR_NONE ||
        !wr_lower_own_key_clock(p, node, &spec->clock) || !lower_keys(p, node, spec) ||
        !lower_columns(p, node, spec, &step.columns) ||
        (step.input = add_sieve(l, node, spec, step.input, read)) == WR_NONE)
        return WR_NONE;
    return wr_lower_add(l, step);
}
