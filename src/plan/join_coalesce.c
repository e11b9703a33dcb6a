// After a FULL join either time may be NULL, so a query goes by coalesce(a.ts, b.ts). No watermark
// passes through that function, but the join can make the same value and give it one.
#include "plan/join.h"

// The input's column that the argument is a twin of, if it is not NULL in any row that matches.
static wr_column *time_of(wr_planner *p, const wr_rel *node, const wr_expr *arg, uint32_t side) {
    const wr_column *twin = arg->kind == WR_EXPR_COLUMN ? wr_column_read_by(p, arg) : NULL;
    if (!twin || twin->home != node || !twin->twin_of || twin->side != side || !twin->timing)
        return NULL;
    wr_column *column = twin->twin_of;
    return column->never_null || column == wr_join_of(node)->timings[side].time ? column : NULL;
}

static const wr_expr *read_merged(wr_planner *p, const wr_expr *part, const void *join_node) {
    wr_rel *node = *(wr_rel *const *)join_node;
    if (!wr_expr_is_call(part, "coalesce") || part->arg_count != 2) return part;
    wr_column *const pair[] = {time_of(p, node, part->args[0], 0),
                               time_of(p, node, part->args[1], 1)};
    if (!pair[0] || !pair[1]) return part;
    if (!wr_planner_spend(p, node->made.count)) return NULL;
    for (size_t i = 0; i < node->made.count; i++) {
        const wr_column *made = node->made.items[i];
        if (made->branches && made->branches[0] == pair[0] && made->branches[1] == pair[1])
            return made->ref;
    }
    wr_column *merged = wr_join_merge(p, &(wr_join_request){0}, pair);
    if (!wr_rel_make(p, node, merged)) return NULL;
    merged->timing = WR_NEVER_LATE;
    return merged->ref;
}

bool wr_join_merge_coalesced(wr_planner *p, wr_rel *input, const wr_columns *columns) {
    wr_rel *node = input;
    while (wr_rel_maps_rows(node)) node = wr_rel_input(node);
    if (node->kind != WR_REL_JOIN || wr_join_of(node)->form != WR_JOIN_FULL ||
        !wr_join_of(node)->timed)
        return true;
    for (size_t i = 0; i < columns->count; i++) {
        wr_column *column = columns->items[i];
        if (column->home || !column->definition) continue;
        column->definition = wr_planner_rewrite(p, column->definition, read_merged, &node);
        if (!column->definition) return false;
    }
    return true;
}
