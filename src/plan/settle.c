// What becomes of each node's rows, once the eager ones are known; and the node that holds changing
// rows for a consumer that cannot take them. No column of such rows has a watermark, since only
// eager nodes give both, so they are final only at the end, or when a punctuation says so.
#include "ops/settle.h"
#include "expr/extension.h"
#include "plan/changes.h"
#include "plan/cql.h"
#include "plan/join.h"
#include "plan/key_promises.h"
#include "plan/rel_rules.h"

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    (void)node, (void)names;
    wr_buffer_add_text(out, "adds up the changes");
}

static wr_timing timing(wr_planner *p, const wr_rel *node, const wr_column *column) {
    (void)p, (void)node, (void)column;
    return WR_UNWATERMARKED;
}

static bool analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    out->holds = "the rows that have not been taken back";
    out->freed_by = "their deletion, or the end of input";
    out->bound = WR_UNBOUNDED;
    out->would_bound = "Aggregate the rows, or write their changes with EMIT CHANGES.";
    return wr_state_report_wait(p, node, WR_NOTE, "Rows that can be replaced or deleted come out",
                                out);
}

static bool is_promised(const wr_planner *p, const wr_rel *node, const wr_column *column) {
    for (size_t i = 0; i < node->promises.count; i++) {
        if (wr_promise_part(p, &node->promises.items[i], column)) return true;
    }
    return false;
}

// Its operands are the columns that were promised. Those that follow from them come first too.
static uint32_t lower(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    wr_columns columns;
    wr_set_start(p, &columns);
    bool ok = wr_set_add_all(p, &columns, &node->operands);
    for (size_t i = 0; ok && i < node->needed.count; i++) {
        wr_column *column = node->needed.items[i];
        ok = !is_promised(p, node, column) || wr_set_add(p, &columns, column);
    }
    const uint32_t promised = (uint32_t)columns.count;
    if (!ok || !wr_set_add_all(p, &columns, &node->needed)) return WR_NONE;
    const uint32_t input = wr_lower_as(l, wr_rel_input(node), &columns);
    if (input == WR_NONE) return WR_NONE;
    const void *spec = WR_SPEC(l, wr_settle_spec, (uint32_t)columns.count, promised);
    return wr_lower_add(
        l, (wr_step_request){node, "settle", &wr_settle_op, spec, input, .columns = columns});
}

static const wr_rel_rules rules = {
    .describe = describe, .timing = timing, .analyse = analyse, .lower = lower};

// It goes below projections, so that a row that has been deleted raises no error in them.
static bool settle(wr_planner *p, const wr_rel *consumer, wr_rel **link) {
    if ((*link)->change == WR_TIMED)
        return wr_rel_check_grows(p, *link, "a step of this query", consumer->at);
    const wr_emit_effect emit = (*link)->emit;
    wr_rel *top = *link;
    for (; (*link)->kind == WR_REL_PROJECT && (*link)->consumers == 1;
         link = &(*link)->inputs.items[0])
        (*link)->change = WR_GROWS;
    wr_promises used = {0};
    wr_rel *input = wr_rel_use_timeless_promises(p, *link, NULL, &used);
    wr_rel *node = wr_rel_create_with(p, WR_REL_SETTLE, &rules, &input, 1);
    if (!node || !wr_add_promised_columns(p, &used, &node->operands)) return false;
    node->promises = used;
    node->at = consumer->at;
    node->change = WR_GROWS;
    node->flow = WR_FLOW_GROUPED;
    node->at_end |= !used.count;
    node->emit = emit;
    for (; top != *link; top = wr_rel_input(top)) top->at_end = node->at_end;
    *link = node;
    return true;
}

// A ranking or a join can make many changes of one, which is wasted where only their sum counts.
// With a time to live they follow the changes all the same, since they can evict.
static bool wants_settled(const wr_rel *node, const wr_rel *input) {
    if (input->change == WR_GROWS) return false;
    if (!wr_rel_takes_changes(node)) return true;
    const bool multiplies =
        node->kind == WR_REL_TOP || (node->kind == WR_REL_JOIN && !wr_join_of(node)->lookup);
    return multiplies && input->change == WR_CHANGES && !node->shows_changes && !node->ttl.ticks;
}

// Over growing input, only the calls that would reread all their rows for each change need it.
static bool make_calls_reversible(wr_planner *p, wr_rel *node) {
    const bool input_changes = !wr_rel_only_gains(wr_rel_input(node));
    const wr_rel_calls shared = node->calls; // perhaps with a copy of the node
    node->calls = (wr_rel_calls){0};
    for (size_t i = 0; i < shared.count; i++) {
        wr_rel_call call = shared.items[i];
        if (input_changes || (call.aggregate->rereads && wr_aggregate_has_reverse(call.aggregate)))
            call.aggregate = wr_aggregate_bind_reversible(&p->builder, &call.request);
        if (!call.aggregate || !WR_ADD(p, &node->calls, call)) return false;
    }
    return true;
}

// A grouping that is not eager settles its input itself.
static bool make_live(wr_planner *p, wr_rel *node) {
    node->at_once = false;
    node->flow = node->operands.count ? WR_FLOW_GROUPED : node->flow;
    if (node->change == WR_CHANGES && !node->eager) {
        node->change = WR_GROWS;
        node->at_end |= !node->promises.count;
    }
    return make_calls_reversible(p, node);
}

static bool decides_own_change(const wr_rel *node) {
    switch (node->kind) {
    case WR_REL_SOURCE:
    case WR_REL_APPLY:
    case WR_REL_SPELL:
    case WR_REL_OBSERVE: return true;
    default: return node->change == WR_TIMED;
    }
}

bool wr_settle_changes(wr_planner *p, const wr_rels *nodes) {
    for (size_t at = 0; at < nodes->count; at++) {
        wr_rel *node = nodes->items[at];
        wr_rel_change change = node->eager ? WR_CHANGES : WR_GROWS;
        bool inputs_at_end = node->inputs.count;
        for (size_t i = 0; i < node->inputs.count; i++) {
            wr_rel **link = &node->inputs.items[i];
            if (wants_settled(node, *link) && !settle(p, node, link)) return false;
            change = WR_MAX(change, (*link)->change);
            inputs_at_end &= (*link)->at_end;
        }
        if (!decides_own_change(node)) node->change = change;
        // Changes wait for nothing, and the steps of a relation only for its instants.
        const bool can_wait =
            node->change == WR_GROWS || (node->change == WR_TIMED && change != WR_TIMED);
        node->at_end = inputs_at_end || (node->at_end && can_wait);
        if (node->kind == WR_REL_GROUP && wr_group_is_live(node) && !make_live(p, node))
            return false;
    }
    return true;
}
