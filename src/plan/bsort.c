// Its operands are the partition's keys, and then what it sorts by; its `limit` is how many rows a
// partition keeps. It makes one column, which is the rank of its output.
#include "plan/bsort.h"

#include "expr/turn.h"
#include "ops/bsort.h"
#include "plan/cql.h"
#include "plan/describe.h"
#include "plan/rel_rules.h"

static wr_columns keys_of(const wr_rel *node) {
    return (wr_columns){.items = node->operands.items, .count = node->operands.count - 1};
}

wr_column *wr_bsort_column(const wr_rel *node) {
    return node->operands.items[node->operands.count - 1];
}

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    const wr_columns keys = keys_of(node);
    wr_buffer_add_text(out, "by ");
    wr_buffer_add(out, names[wr_bsort_column(node)->id]);
    wr_buffer_printf(out, ", keeping %" PRIu64 " row%s%s", node->limit, node->limit == 1 ? "" : "s",
                     keys.count ? " for each " : "");
    wr_describe_columns(out, &keys, names);
}

static bool rank(wr_planner *p, wr_rel *node, wr_terms *terms) {
    return WR_ADD(p, terms, (wr_order_term){.expr = node->made.items[0]->ref});
}

static bool analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    (void)p;
    out->holds = "the rows in its buffer";
    out->freed_by = "later rows";
    out->bound = keys_of(node).count ? WR_BOUNDED_PER_KEY : WR_BOUNDED;
    out->would_bound = "Each key keeps its buffer until the input ends. SET state_ttl would give "
                       "the rows of idle keys, and free them.";
    out->order_varies = wr_rel_input(node)->flow != WR_FLOW_IN_ORDER;
    return true;
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    const wr_columns keys = keys_of(node);
    wr_column *rank = node->made.items[0];
    wr_columns held;
    wr_set_start(p, &held);
    if (!wr_set_add_all(p, &held, &keys)) return WR_NONE;
    for (size_t i = 0; i < node->needed.count; i++) {
        wr_column *column = node->needed.items[i];
        if (column != rank && !wr_set_add(p, &held, column)) return WR_NONE;
    }
    wr_step_request step = {node, "bsort", &wr_bsort_op, .keys_in_one_lane = (uint32_t)keys.count};
    if (!wr_set_add(p, &held, wr_bsort_column(node)) ||
        !wr_columns_append(p, &step.columns, &held) || !WR_ADD(p, &step.columns, rank) ||
        (step.input = wr_lower_as(l, wr_rel_input(node), &held)) == WR_NONE)
        return WR_NONE;
    step.spec = WR_SPEC(l, wr_bsort_spec, (uint32_t)keys.count, wr_bsort_column(node)->position,
                        node->limit);
    return wr_lower_add(l, step);
}

static const wr_rel_rules rules = {.describe = describe,
                                   .timing = wr_rel_no_timing,
                                   .rank = rank,
                                   .analyse = analyse,
                                   .lower = lower};

// Rows of several partitions arrive by their time, but BSORT may refuse none as late.
static wr_rel *in_arrival_order(wr_planner *p, wr_rel *input, const wr_column *time) {
    if (!input || input->flow == WR_FLOW_IN_ORDER) return input;
    wr_column *turn = NULL;
    if (time && wr_rel_timing(p, input, time)) {
        turn = wr_rel_compute(p, &input, wr_expr_turn(&p->builder, time->ref), (wr_str){0});
        if (!turn) return NULL;
        turn->never_null = true;
        turn->timing = WR_NEVER_LATE;
    }
    return wr_rel_in_arrival_order(p, input, turn, UINT64_MAX);
}

wr_rel *wr_rel_bsort(wr_planner *p, wr_rel *input, const wr_column *time, wr_columns keys,
                     wr_column *by, uint64_t kept) {
    wr_columns operands = {0};
    // With no buffer, the keys make no difference and need not be kept.
    if ((kept && !wr_columns_append(p, &operands, &keys)) || !WR_ADD(p, &operands, by)) return NULL;
    input = in_arrival_order(p, wr_rel_project(p, input, &operands), time);
    wr_rel *node = wr_rel_create_with(p, WR_REL_BSORT, &rules, &input, 1);
    if (!node || !wr_rel_make(p, node, wr_column_create(p, WR_STR("rank"), WR_TYPE(WR_BIGINT))))
        return NULL;
    node->operands = operands;
    node->limit = kept;
    node->flow = WR_FLOW_IN_ORDER;
    return node;
}
