// Lowers a join of two streams. Its operator wants each input's keys first.
#include "plan/join.h"

static bool lower_input(wr_lowering *l, wr_rel *node, uint32_t side, wr_columns *columns,
                        uint32_t *step) {
    wr_planner *p = l->p;
    const wr_columns *keys = &wr_join_of(node)->keys[side];
    wr_columns read;
    wr_set_start(p, &read);
    if (!node->rules->reads(p, node, side, &node->needed, &read) ||
        !wr_columns_append(p, columns, keys))
        return false;
    for (size_t i = 0; i < read.count; i++) {
        if (!wr_columns_hold(keys, read.items[i]) && !WR_ADD(p, columns, read.items[i]))
            return false;
    }
    *step = wr_lower_as(l, node->inputs.items[side], columns);
    return *step != WR_NONE;
}

static uint32_t position_of(const wr_column *column) {
    return column ? column->position : WR_NONE;
}

static wr_join_limit limit_of(wr_join_reach reach) {
    return (wr_join_limit){position_of(reach.column), reach.offset};
}

static wr_join_input input_spec(wr_lowering *l, const wr_rel *node, uint32_t side, uint32_t step) {
    const wr_join_timing *timing = &wr_join_of(node)->timings[side];
    const wr_rel *input = node->inputs.items[side];
    return (wr_join_input){.schema = l->out->nodes.items[step].schema,
                           .time = position_of(timing->time),
                           .earliest = limit_of(timing->earliest),
                           .latest = limit_of(timing->latest),
                           .watermarked = timing->watermarked,
                           .changes = input->change != WR_GROWS,
                           .is_table = wr_rel_is_table(input)};
}

// The mark is last, whether or not it is needed.
static bool list_outputs(wr_planner *p, const wr_rel *node, wr_columns *out) {
    wr_column *mark = wr_join_of(node)->mark;
    for (size_t i = 0; i < node->needed.count; i++) {
        if (node->needed.items[i] != mark && !WR_ADD(p, out, node->needed.items[i])) return false;
    }
    return !mark || WR_ADD(p, out, mark);
}

static void place_twins(const wr_rel *node, uint32_t side, uint32_t first) {
    for (size_t i = 0; i < node->made.count; i++) {
        wr_column *twin = node->made.items[i];
        if (twin->twin_of && twin->side == side) twin->position = first + twin->twin_of->position;
    }
}

bool wr_join_lower_inputs(wr_lowering *l, wr_rel *node, wr_join_spec *spec, wr_step_request *step) {
    wr_planner *p = l->p;
    const wr_join *join = wr_join_of(node);
    wr_columns inputs[2] = {{0}, {0}}, outputs = {0};
    uint32_t *steps = WR_MAKE(p, uint32_t, 2);
    if (!steps || !lower_input(l, node, 0, &inputs[0], &steps[0]) ||
        !lower_input(l, node, 1, &inputs[1], &steps[1]) || !list_outputs(p, node, &outputs))
        return false;
    wr_join_column *columns = WR_MAKE(p, wr_join_column, outputs.count);
    if (!columns) return false;
    *spec = (wr_join_spec){.form = join->form,
                           .key_count = (uint32_t)join->keys[0].count,
                           .null_safe = join->nulls_match.items,
                           .columns = columns,
                           .eager = node->eager};

    // A column may be in both inputs. The left goes last, as the condition reads its columns.
    for (uint32_t side = 2; side-- > 0;) {
        wr_lower_set_positions(&inputs[side]);
        spec->inputs[side] = input_spec(l, node, side, steps[side]);
        for (size_t i = 0; i < outputs.count; i++) {
            const wr_column *origin = wr_join_origin(node, outputs.items[i], side);
            columns[i].from[side] = position_of(origin);
            columns[i].by_time[side] =
                origin && wr_join_watermark_of(p, node, side, origin) == WR_PASSES_TIME;
        }
        place_twins(node, side, side ? (uint32_t)inputs[0].count : 0);
    }
    for (size_t i = 0; i < outputs.count; i++)
        columns[i].watermarked = wr_rel_timing(p, node, outputs.items[i]) != WR_UNWATERMARKED;
    step->columns = outputs;
    step->inputs = steps;
    return !node->conjuncts.count ||
           (spec->condition = wr_lower_expr(p, wr_planner_all_of(p, &node->conjuncts)));
}

uint32_t wr_join_lower(wr_lowering *l, wr_rel *node) {
    wr_join_spec *spec = WR_MAKE(l->p, wr_join_spec, 1);
    wr_step_request step = {node, wr_join_name(l->p, node), &wr_join_op, .spec = spec};
    return spec && wr_join_lower_inputs(l, node, spec, &step) &&
                   wr_join_lower_promises(l, node, &step, spec)
               ? wr_lower_add(l, step)
               : WR_NONE;
}
