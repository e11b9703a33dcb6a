// A watermark on rows that no source gives in that order. The node passes on every row and column,
// so the other uses of its input that come to pass through it cannot tell.
#include "runtime/marker.h"

#include "plan/bsort.h"
#include "plan/describe.h"
#include "plan/identity.h"
#include "plan/rel_rules.h"

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    const wr_column *time = node->made.items[0];
    wr_describe_watermark(out, time);
    wr_buffer_add_text(out, " on ");
    wr_expr_print(out, time->definition, names);
}

static uint64_t identify(const wr_planner *p, const wr_rel *node) {
    (void)p;
    return wr_timed_print_of(node->made.items[0]);
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    wr_column *time = node->made.items[0];
    wr_step_request step = {node, "watermark", &wr_marker_op,
                            .input = wr_lower(l, wr_rel_input(node))};
    if (step.input == WR_NONE ||
        !wr_columns_append(p, &step.columns, &l->out->steps.items[step.input].columns))
        return WR_NONE;
    wr_lower_set_positions(&step.columns);
    const wr_expr *value = wr_lower_expr(p, time->definition);
    if (!value || !WR_ADD(p, &step.columns, time)) return WR_NONE;
    step.spec = WR_SPEC(l, wr_marker_spec, value, time->source.watermark);
    return wr_lower_add(l, step);
}

static const wr_rel_rules rules = {.describe = describe, .identify = identify, .lower = lower};

wr_column *wr_rel_mark(wr_planner *p, wr_rel **link, const wr_expr *time, wr_str name,
                       const wr_watermark_spec *watermark) {
    wr_rel *node = wr_rel_create_with(p, WR_REL_MARK, &rules, link, 1);
    wr_column *column = node ? wr_column_create(p, name, time->type) : NULL;
    if (!column) return NULL;
    column->definition = time;
    column->for_one_use = true;
    column->timing = WR_STAMPED;
    column->source.watermark = watermark;
    if (!wr_rel_make(p, node, column)) return NULL;
    *link = node;
    return column;
}
