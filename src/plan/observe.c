// ISTREAM, DSTREAM, RSTREAM, and the net changes of a relation that stands alone. The operands are
// the relation's columns. Any inputs after the first are clocks.
#include "ops/observe.h"

#include "plan/cql.h"
#include "plan/describe.h"
#include "plan/identity.h"

// ---- A relation's sources

static bool add_hold(wr_planner *p, wr_rel *hold, wr_str at, wr_rels *holds) {
    for (size_t i = 0; i < holds->count; i++) {
        if (holds->items[i] == hold) return true;
    }
    const wr_column *time = hold->time, *first = holds->count ? holds->items[0]->time : time;
    if (time->type.kind == first->type.kind) return WR_ADD(p, holds, hold);
    return WR_REFUSE(p, at,
                     "Convert one of them in its bracket, as in WATTR to_timestamp(seconds).",
                     "the windows of a query share one time, but %s is a %s and %s is a %s",
                     wr_quote(wr_column_name(p, first)).text, wr_type_name(first->type).text,
                     wr_quote(wr_column_name(p, time)).text, wr_type_name(time->type).text);
}

bool wr_find_relation_sources(wr_planner *p, wr_rel *node, wr_str at, wr_relation_sources *out) {
    if (!wr_planner_spend(p, WR_WORK_COPY + out->holds.count)) return false;
    if (node->kind == WR_REL_HOLD) return add_hold(p, node, at, &out->holds);
    if (node->change != WR_TIMED) {
        out->has_dawn = true;
        return wr_rel_is_table(node) ||
               WR_REFUSE(p, at, "Give each stream a bracket, such as [NOW] or [RANGE 1 MINUTE].",
                         "this query mixes a relation with rows that have no instants");
    }
    out->has_dawn |= wr_rel_is_total(node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (!wr_rel_looks_up(node, i) &&
            !wr_find_relation_sources(p, node->inputs.items[i], at, out))
            return false;
    }
    return true;
}

// ---- Rules

const wr_observe_request *wr_observation_of(const wr_rel *node) {
    return node->detail;
}

bool wr_relation_expires(const wr_rel *observer) {
    const wr_rels *holds = &wr_observation_of(observer)->sources.holds;
    bool expires = true;
    for (size_t i = 0; i < holds->count; i++) expires &= wr_hold_expires(holds->items[i]);
    return expires;
}

static wr_column *time_of(const wr_rel *node) {
    return node->made.items[node->operands.count];
}

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    static const char *const kinds[] = {"ISTREAM(", "DSTREAM(", "RSTREAM(", "net changes of ("};
    const wr_observe_request *request = wr_observation_of(node);
    wr_buffer_add_text(out, kinds[request->kind]);
    wr_describe_columns(out, &node->operands, names);
    wr_buffer_add_char(out, ')');
    if (request->every)
        wr_describe_length(out, " EVERY ", request->every, time_of(node)->type.kind);
}

static uint64_t identify(const wr_planner *p, const wr_rel *node) {
    (void)p;
    return WR_DIGEST("observe", wr_observation_of(node)->kind, wr_observation_of(node)->every);
}

static bool reads(wr_planner *p, const wr_rel *node, size_t input, const wr_columns *needed,
                  wr_columns *set) {
    (void)needed;
    return input > 0 || wr_set_add_all(p, set, &node->operands);
}

// By time, then - before +, then by value.
static bool rank(wr_planner *p, wr_rel *node, wr_terms *terms) {
    const size_t count = node->made.count, time = node->operands.count;
    for (size_t i = 0; i < count; i++) {
        const size_t at = (time + i) % count;
        const wr_order_term term = {.expr = node->made.items[at]->ref, .descending = at > time};
        if (!WR_ADD(p, terms, term)) return false;
    }
    return wr_planner_spend(p, count * WR_WORK_COPY);
}

static bool takes_changes(const wr_rel *node) {
    (void)node;
    return true;
}

static bool analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    (void)p;
    if (wr_observation_of(node)->kind != WR_RSTREAM) {
        out->holds = "the changes of the instants to come";
        out->freed_by = "the watermarks";
        return true;
    }
    out->holds = "the relation's rows";
    out->freed_by = "their leaving the relation";
    out->bound = wr_rel_input(node)->extent;
    out->would_bound = "Give each stream a RANGE other than UNBOUNDED, or use ISTREAM.";
    return true;
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    static const char *const names[] = {"istream", "dstream", "rstream", "net changes"};
    const wr_observe_request *request = wr_observation_of(node);
    const uint32_t relation = wr_lower_as(l, wr_rel_input(node), &node->operands);
    wr_step_request step = {node, names[request->kind], .columns = node->made,
                            .inputs = wr_lower_with_clocks(l, node, relation)};
    if (!step.inputs) return WR_NONE;
    if (request->kind == WR_RSTREAM) {
        step.op = &wr_observe_rows_op;
        step.spec = WR_SPEC(l, wr_observe_rows_spec, request->every);
        return wr_lower_add(l, step);
    }
    // Lanes are merged by instant alone, which would not keep - before +.
    const bool has_lanes = node->inputs.count == 1 && request->kind != WR_NET_CHANGES;
    step.op = &wr_observe_changes_op;
    step.spec = WR_SPEC(l, wr_observe_changes_spec, .gains = request->kind != WR_DSTREAM,
                        .losses = request->kind != WR_ISTREAM,
                        .key_count = has_lanes ? (uint32_t)node->operands.count : 0);
    return wr_lower_add(l, step);
}

static const wr_rel_rules rules = {.describe = describe,
                                   .identify = identify,
                                   .reads = reads,
                                   .rank = rank,
                                   .takes_changes = takes_changes,
                                   .analyse = analyse,
                                   .lower = lower};

// ---- Building

static bool make_columns(wr_planner *p, wr_rel *node, const wr_observe_request *request) {
    for (size_t i = 0; i < request->columns.count; i++) {
        const wr_column *column = request->columns.items[i];
        if (!wr_rel_make(p, node, wr_column_create(p, wr_column_name(p, column), column->type)))
            return false;
    }
    const wr_rels *holds = &request->sources.holds;
    wr_column *time = wr_column_create(p, WR_STR("_time"), holds->items[0]->time->type);
    if (!wr_rel_make(p, node, time)) return false;
    time->never_null = true;
    time->timing = WR_NEVER_LATE;
    node->extent = WR_BOUNDED;
    node->at_end = true;
    for (size_t i = 0; i < holds->count; i++) {
        const wr_rel *stream = wr_hold_stream(holds->items[i]);
        if (!wr_rel_timing(p, stream, holds->items[i]->time)) time->timing = WR_UNWATERMARKED;
        if (stream->extent != WR_BOUNDED) node->extent = WR_UNBOUNDED;
        node->at_end &= stream->at_end;
    }
    node->at_end |= time->timing == WR_UNWATERMARKED;
    return request->kind != WR_NET_CHANGES ||
           wr_rel_make(p, node, wr_column_create(p, WR_STR("_op"), WR_TYPE(WR_TEXT)));
}

wr_rel *wr_rel_observe(wr_planner *p, wr_rel *relation, const wr_observe_request *request) {
    const wr_rels *holds = &request->sources.holds;
    const bool needs_clocks = request->kind == WR_RSTREAM || request->sources.has_dawn;
    wr_rels inputs = {0};
    if (!WR_ADD(p, &inputs, relation)) return NULL;
    for (size_t i = 0; needs_clocks && i < holds->count; i++) {
        if (!WR_ADD(p, &inputs, wr_hold_clock(p, holds->items[i]))) return NULL;
    }
    wr_rel *node = wr_rel_create_with(p, WR_REL_OBSERVE, &rules, inputs.items, inputs.count);
    if (!node || !(node->detail = wr_planner_copy(p, request, sizeof *request))) return NULL;
    node->operands = request->columns;
    node->change = WR_GROWS;
    node->flow = WR_FLOW_GROUPED;
    return make_columns(p, node, request) ? node : NULL;
}
