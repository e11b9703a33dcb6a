#include "plan/lower.h"

#include "base/hash.h"
#include "ops/expand.h"
#include "ops/filter.h"
#include "ops/guard.h"
#include "ops/judge.h"
#include "ops/limit.h"
#include "ops/loop_start.h"
#include "ops/project.h"
#include "ops/sort.h"
#include "ops/union.h"
#include "ops/unnest.h"
#include "plan/changes.h"
#include "plan/cql.h"
#include "plan/declarations.h"
#include "plan/describe.h"
#include "plan/group_promises.h"
#include "plan/identity.h"
#include "plan/keyed_watermark.h"
#include "plan/promises_met.h"
#include "plan/rel_rules.h"
#include "plan/sink_promises.h"
#include "plan/state_advice.h"
#include "plan/ttl.h"

// ---- Steps

static const char *list_watermarks(wr_planner *p, const wr_rel *node, wr_step *step) {
    if (!(step->watermarked = WR_MAKE(p, bool, step->columns.count))) return NULL;
    wr_buffer text = wr_planner_buffer(p);
    for (size_t i = 0; i < step->columns.count; i++) {
        const wr_column *column = step->columns.items[i];
        if (!(step->watermarked[i] = wr_rel_timing(p, node, column))) continue;
        if (text.size) wr_buffer_add_text(&text, ", ");
        wr_buffer_add(&text, wr_column_name(p, column));
        if (node->kind != WR_REL_SOURCE) continue;
        wr_buffer_add_text(&text, " (");
        wr_describe_watermark(&text, column);
        wr_buffer_add_char(&text, ')');
    }
    return wr_planner_keep(p, &text);
}

// For a source or a projection, that includes how it computes the columns that it yields.
static const char *define(wr_planner *p, const wr_rel *node, const wr_columns *columns) {
    wr_buffer text = wr_planner_buffer(p);
    wr_describe_node(&text, node, p->names.items);
    for (size_t i = 0; node->kind != WR_REL_MARK && i < columns->count; i++) {
        const wr_column *column = columns->items[i];
        if (!wr_rel_makes(node, column) || !column->definition || column->type.kind == WR_BYTES)
            continue;
        if (text.size) wr_buffer_add_text(&text, node->kind == WR_REL_SOURCE ? "; " : ", ");
        const size_t start = text.size;
        wr_expr_print(&text, column->definition, p->names.items);
        const wr_str name = wr_column_name(p, column);
        if (text.failed || wr_str_equal(name, (wr_str){text.data + start, text.size - start}))
            continue;
        wr_buffer_add_text(&text, " AS ");
        wr_buffer_add(&text, name);
    }
    return wr_planner_keep(p, &text);
}

static bool plan_punctuation(wr_lowering *l, const wr_step_request *request,
                             wr_node_plan *planned) {
    const wr_rel *node = request->node;
    if (!node->is_punctuated || !planned->input_count) return true;
    planned->uses_punctuation =
        node->promises.count || request->passes_punctuation || node->kind == WR_REL_LIMIT;
    const wr_columns *input = &l->out->steps.items[planned->inputs[0]].columns;
    uint32_t *repeats = WR_MAKE(l->p, uint32_t, request->columns.count);
    for (size_t i = 0; repeats && i < request->columns.count; i++) {
        uint32_t at = 0;
        while (at < input->count && input->items[at] != request->columns.items[i]) at++;
        repeats[i] = at < input->count ? at : WR_NONE;
    }
    return (planned->repeats = repeats) &&
           wr_planner_spend(l->p, input->count * request->columns.count / WR_WORK_COPY);
}

uint32_t wr_lower_add(wr_lowering *l, wr_step_request request) {
    wr_planner *p = l->p;
    const wr_columns *columns = &request.columns;
    if (!request.name || !request.spec || !wr_planner_spend(p, columns->count * WR_WORK_COPY))
        return WR_NONE;
    wr_field *fields = WR_MAKE(p, wr_field, columns->count);
    const uint32_t *inputs =
        request.inputs ? request.inputs : wr_planner_copy(p, &request.input, sizeof request.input);
    if (!fields || !inputs) return WR_NONE;
    for (size_t i = 0; i < columns->count; i++)
        fields[i] = (wr_field){wr_column_name(p, columns->items[i]), columns->items[i]->type};

    wr_step step = {.node = request.node,
                    .helps = request.helps,
                    .columns = *columns,
                    .definition = request.helps ? "" : define(p, request.node, columns)};
    step.work = wr_step_work(l, &request);
    step.prepares = (request.helps && request.op != &wr_project_op) || request.op == &wr_judge_op ||
                    request.op == &wr_guard_op || request.op == &wr_expand_op;
    step.watermarks = list_watermarks(p, request.node, &step);
    if (!step.definition || !step.watermarks) return WR_NONE;
    wr_node_plan node = {.kind = WR_NODE_OP,
                         .name = request.name,
                         .schema = {fields, (uint32_t)columns->count},
                         .inputs = inputs,
                         .input_count = request.inputs ? (uint32_t)request.node->inputs.count
                                                       : request.input != WR_NONE,
                         .op = request.op,
                         .spec = request.spec};
    if (!plan_punctuation(l, &request, &node)) return WR_NONE;
    if (!request.helps && !wr_analyse_step(p, &request, &step.state, &node)) return WR_NONE;
    if (!wr_advise_for_limit(p, request.node, &step.state, &node)) return WR_NONE;
    node.id = wr_identify_step(l, &request, &node);
    if (step.work && node.ttl.ticks)
        step.work =
            wr_hash_word(step.work, (uint64_t)node.ttl.ticks * 2 + node.ttl.is_duration) | 1;
    bool ok = wr_lower_by_instants(l, request.node, &node) && WR_ADD(p, &l->out->nodes, node) &&
              WR_ADD(p, &l->out->steps, step);
    return ok ? (uint32_t)l->out->nodes.count - 1 : WR_NONE;
}

static wr_columns columns_of(const wr_lowering *l, uint32_t step) {
    return l->out->steps.items[step].columns;
}

// ---- Positions

void wr_lower_set_positions(const wr_columns *columns) {
    for (size_t i = columns->count; i-- > 0;) columns->items[i]->position = (uint32_t)i;
}

static const wr_expr *read_by_position(wr_planner *p, const wr_expr *part, const void *unused) {
    (void)unused;
    if (part->kind != WR_EXPR_COLUMN) return part;
    return wr_expr_column(&p->builder, wr_column_read_by(p, part)->position, part->type);
}

const wr_expr *wr_lower_expr(wr_planner *p, const wr_expr *expr) {
    if (expr && expr->is_deferred)
        return WR_REFUSE(p, p->at, "Give it a name in a subquery in FROM, and use that.",
                         "a subquery cannot be among the keys of this window");
    return wr_planner_rewrite(p, expr, read_by_position, NULL);
}

// Lowers a node's input, and sets the positions of its columns.
static uint32_t lower_input(wr_lowering *l, const wr_rel *node) {
    uint32_t step = wr_lower(l, wr_rel_input(node));
    if (step != WR_NONE) wr_lower_set_positions(&l->out->steps.items[step].columns);
    return step;
}

// Yields `columns` from the rows of `input`: a projection's own input, or else the node itself.
static uint32_t project(wr_lowering *l, const wr_rel *node, wr_rel *input,
                        const wr_columns *columns) {
    wr_planner *p = l->p;
    const uint32_t step = wr_lower(l, input);
    if (step == WR_NONE) return WR_NONE;
    const wr_columns have = columns_of(l, step);
    if (have.count == columns->count &&
        (!have.count || !memcmp(have.items, columns->items, have.count * sizeof(wr_column *))))
        return step;

    const wr_expr **exprs = WR_MAKE(p, const wr_expr *, columns->count);
    uint32_t *watermark_from = WR_MAKE(p, uint32_t, columns->count);
    uint32_t *equals = WR_MAKE(p, uint32_t, columns->count);
    if (!exprs || !watermark_from || !equals) return WR_NONE;
    wr_lower_set_positions(&have);
    for (size_t i = 0; i < columns->count; i++) {
        const wr_column *column = columns->items[i];
        const wr_expr *value =
            wr_rel_makes(node, column) && node != input ? column->definition : column->ref;
        if (!(exprs[i] = wr_lower_expr(p, value))) return WR_NONE;
        const wr_column *behind = wr_column_behind(p, value);
        const bool has_progress =
            behind && (input->is_punctuated || wr_rel_timing(p, input, behind));
        watermark_from[i] = has_progress ? behind->position : WR_NONE;
        equals[i] =
            column->declared_as && value != column->ref ? column->declared_as->position : WR_NONE;
    }
    const void *spec = WR_SPEC(l, wr_project_spec, exprs, watermark_from, equals);
    return wr_lower_add(l, (wr_step_request){node, "project", &wr_project_op, spec, step, *columns,
                                             .helps = node == input});
}

// A projection that has one consumer can yield its columns just as that wants them, unless
// computing one twice would give two values.
static bool can_rearrange(const wr_rel *node) {
    return node->kind == WR_REL_PROJECT && node->consumers == 1 && !wr_rel_is_volatile(node);
}

uint32_t wr_lower_as(wr_lowering *l, wr_rel *node, const wr_columns *columns) {
    uint32_t step = project(l, node, can_rearrange(node) ? wr_rel_input(node) : node, columns);
    wr_lower_set_positions(columns);
    return step;
}

// ---- Nodes

static uint32_t lower_source(wr_lowering *l, const wr_rel *node) {
    wr_planner *p = l->p;
    wr_source_column *columns = WR_MAKE(p, wr_source_column, node->needed.count);
    if (!columns) return WR_NONE;
    wr_lower_set_positions(&node->needed);
    for (size_t i = 0; i < node->needed.count; i++) {
        const wr_column *column = node->needed.items[i];
        columns[i] = column->source;
        columns[i].fingerprint = wr_timed_print_of(column);
        if (!wr_lower_keyed_watermark(p, node, column, &columns[i])) return WR_NONE;
        if (column->definition && !(columns[i].expr = wr_lower_expr(p, column->definition)))
            return WR_NONE;
    }
    if (!wr_lower_declarations(p, node)) return WR_NONE;
    wr_rel_source *source = node->source;
    source->spec.columns = source->columns = columns;
    uint32_t step = wr_lower_add(l, (wr_step_request){node, source->label, NULL, &source->spec,
                                                      WR_NONE, node->needed, .helps = false});
    if (step != WR_NONE) l->out->nodes.items[step].kind = WR_NODE_SOURCE;
    return step;
}

static const void *filter_spec(wr_lowering *l, const wr_rel *node) {
    const wr_expr *condition = wr_lower_expr(l->p, wr_planner_all_of(l->p, &node->conjuncts));
    return condition ? WR_SPEC(l, wr_filter_spec, condition) : NULL;
}

static const void *judge_spec(wr_lowering *l, const wr_rel *node) {
    wr_time_test *tests = WR_MAKE(l->p, wr_time_test, node->operands.count);
    if (!tests) return NULL;
    // Sessions and per-row windows have no ends that are fixed in advance to judge a row by.
    const wr_window *window = node->window;
    bool has_ends = window && window->kind == WR_BY_TIME && window->shape.kind != WR_WINDOW_PER_ROW;
    const wr_rel *below = wr_rel_input(node);
    while (wr_rel_maps_rows(below) || (below->kind == WR_REL_JUDGE && !below->window))
        below = wr_rel_input(below);
    const bool of_copies = !window && below->kind == WR_REL_EXPAND;
    for (size_t i = 0; i < node->operands.count; i++) {
        const wr_column *time = node->operands.items[i];
        tests[i] = (wr_time_test){.column = time->position,
                                  .watermarked = wr_rel_is_stamped(l->p, wr_rel_input(node), time),
                                  .keeps_null = node->keep_empty,
                                  .windows = has_ends ? &window->shape : NULL,
                                  .needs_bounds = window != NULL,
                                  .of_copies = of_copies};
        if (time->type.kind != WR_BOOLEAN) continue;
        const wr_str name = wr_column_name(l->p, time); // "$breaks UNIQUE (id)"
        tests[i].broken = wr_planner_text(l->p, "it %.*s", (int)name.size - 1, name.data + 1);
        if (!tests[i].broken) return NULL;
    }
    return WR_SPEC(l, wr_judge_spec, tests, (uint32_t)node->operands.count);
}

// The operators that only choose among rows pass on whatever columns they get.
static uint32_t lower_selection(wr_lowering *l, const wr_rel *node) {
    wr_step_request step = {.node = node, .input = lower_input(l, node)};
    if (step.input == WR_NONE) return WR_NONE;
    step.columns = columns_of(l, step.input);
    if (node->kind == WR_REL_FILTER) {
        step.name = "filter", step.op = &wr_filter_op, step.spec = filter_spec(l, node);
    } else if (node->finds_start) {
        step.name = "loop start", step.op = &wr_loop_start_op;
        step.spec = WR_SPEC(l, wr_loop_start_spec, node->window->shape.loop,
                            node->operands.items[0]->position);
    } else if (node->kind == WR_REL_JUDGE) {
        step.name = "judge", step.op = &wr_judge_op, step.spec = judge_spec(l, node);
    } else if (node->kind == WR_REL_GUARD) {
        step.name = "guard", step.op = &wr_guard_op,
        step.spec = WR_SPEC(l, wr_guard_spec, node->reads);
    } else {
        step.name = "limit", step.op = &wr_limit_op;
        step.spec = WR_SPEC(l, wr_limit_spec, node->offset, node->limit);
    }
    return wr_lower_add(l, step);
}

// The columns that a node passes on for its consumers, and `also`, unless that is NULL.
static bool list_carried(wr_planner *p, const wr_rel *node, wr_column *also, wr_columns *carried) {
    wr_set_start(p, carried);
    for (size_t i = 0; i < node->needed.count; i++) {
        wr_column *column = node->needed.items[i];
        if (!wr_rel_makes(node, column) && !wr_set_add(p, carried, column)) return false;
    }
    return !also || wr_set_add(p, carried, also);
}

static const void *unnest_spec(wr_lowering *l, const wr_rel *node, const wr_columns *columns) {
    wr_lower_set_positions(columns);
    const wr_expr *condition = NULL;
    if (node->conjuncts.count &&
        !(condition = wr_lower_expr(l->p, wr_planner_all_of(l->p, &node->conjuncts))))
        return NULL;
    return WR_SPEC(l, wr_unnest_spec, node->operands.items[0]->position, node->keep_empty,
                   condition);
}

// UNNEST and the table functions copy each column for each repeat, so they get no spare ones.
static uint32_t lower_repetition(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    const bool unnests = node->kind == WR_REL_UNNEST;
    wr_column *operand = unnests ? node->operands.items[0] : node->window->time;
    wr_step_request step = {.node = node};
    wr_columns carried;
    if (!list_carried(p, node, operand, &carried) ||
        (unnests && !wr_set_add_all(p, &carried, &node->operands)) ||
        (step.input = wr_lower_as(l, wr_rel_input(node), &carried)) == WR_NONE ||
        !wr_columns_append(p, &step.columns, &carried) ||
        !wr_columns_append(p, &step.columns, &node->made))
        return WR_NONE;
    if (unnests) {
        step.name = "unnest", step.op = &wr_unnest_op;
        step.spec = unnest_spec(l, node, &step.columns);
    } else {
        step.name = "expand windows", step.op = &wr_expand_op;
        step.spec = WR_SPEC(l, wr_expand_spec, node->window->shape, operand->position,
                            wr_rel_timing(p, node, operand) || wr_rel_is_stamped(p, node, operand));
    }
    return wr_lower_add(l, step);
}

static uint32_t lower_sort(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    wr_step_request step = {.node = node, .name = "sort", .op = &wr_sort_op};
    wr_columns keyed = {0};
    if (!list_carried(p, node, node->time, &step.columns) ||
        !wr_columns_append(p, &keyed, &step.columns) ||
        !wr_columns_append(p, &keyed, &node->operands) ||
        (step.input = wr_lower_as(l, wr_rel_input(node), &keyed)) == WR_NONE)
        return WR_NONE;
    WR_ARRAY(uint32_t) others = {0};
    for (size_t i = 0; i < node->other_times.count; i++) {
        const wr_column *time = node->other_times.items[i];
        if (wr_columns_hold(&step.columns, time) && !WR_ADD(p, &others, time->position))
            return WR_NONE;
    }
    step.spec = WR_SPEC(l, wr_sort_spec, (uint32_t)step.columns.count,
                        node->time ? node->time->position : WR_NONE, node->limit, others.items,
                        (uint32_t)others.count);
    return wr_lower_add(l, step);
}

static uint32_t lower_union(wr_lowering *l, wr_rel *node) {
    wr_planner *p = l->p;
    const wr_columns *needed = &node->needed;
    uint32_t *inputs = WR_MAKE(p, uint32_t, node->inputs.count);
    bool *watermarked = WR_MAKE(p, bool, needed->count);
    if (!inputs || !watermarked) return WR_NONE;
    for (size_t input = 0; input < node->inputs.count; input++) {
        wr_columns branch = {0};
        for (size_t i = 0; i < needed->count; i++) {
            if (!WR_ADD(p, &branch, needed->items[i]->branches[input])) return WR_NONE;
        }
        if ((inputs[input] = wr_lower_as(l, node->inputs.items[input], &branch)) == WR_NONE)
            return WR_NONE;
    }
    for (size_t i = 0; i < needed->count; i++) watermarked[i] = needed->items[i]->timing;
    wr_union_spec *spec = WR_SPEC(l, wr_union_spec, .watermarked = watermarked);
    wr_step_request step = {node, "union all",        &wr_union_op,
                            spec, .columns = *needed, .inputs = inputs};
    return spec && wr_union_lower_promises(p, node, spec, &step) ? wr_lower_add(l, step) : WR_NONE;
}

static uint32_t lower_sink(wr_lowering *l, wr_rel *node) {
    const wr_rel_sink *sink = &node->sink;
    const uint32_t input = wr_lower_as(l, wr_rel_input(node), &node->operands);
    if (input == WR_NONE) return WR_NONE;
    const char *name =
        sink->options ? wr_planner_text(l->p, "sink %s", wr_quote(sink->name).text) : "select";
    const wr_live_layout *changes = NULL;
    if (!wr_lay_out_changes(l->p, node, &changes)) return WR_NONE;
    const bool *watermarked = NULL;
    if (sink->promises && !(watermarked = wr_lower_sink_promises(l->p, node))) return WR_NONE;
    const void *spec = WR_SPEC(l, wr_sink_spec, sink->options, changes, watermarked);
    uint32_t step = wr_lower_add(l, (wr_step_request){node, name, NULL, spec, .input = input});
    if (step == WR_NONE) return WR_NONE;
    l->out->nodes.items[step].kind = WR_NODE_SINK;
    l->out->nodes.items[step].schema = sink->schema;
    const bool was_asked = sink->options || !l->p->options->stores; // a retained view always does
    if (sink->promises && !*sink->promises->declarations && was_asked)
        l->out->steps.items[step].state.message =
            (wr_plan_message){WR_NOTE, wr_nothing_to_punctuate};
    return step;
}

static uint32_t lower_node(wr_lowering *l, wr_rel *node) {
    switch (node->kind) {
    case WR_REL_SOURCE: return lower_source(l, node);
    case WR_REL_PROJECT: return project(l, node, wr_rel_input(node), &node->needed);
    case WR_REL_UNNEST:
    case WR_REL_EXPAND: return lower_repetition(l, node);
    case WR_REL_GROUP:
    case WR_REL_COLLECT: return wr_lower_grouping(l, node);
    case WR_REL_SORT: return lower_sort(l, node);
    case WR_REL_UNION: return lower_union(l, node);
    case WR_REL_SINK: return lower_sink(l, node);
    default: return node->rules ? node->rules->lower(l, node) : lower_selection(l, node);
    }
}

uint32_t wr_lower(wr_lowering *l, wr_rel *node) {
    if (node->step == WR_NONE) node->step = lower_node(l, node);
    return node->step;
}

bool wr_lower_plan(wr_planner *p, const wr_rels *nodes, wr_lowered *out) {
    wr_lowering l = {.p = p, .out = out};
    if (!wr_identify_additions(p, nodes)) return false;
    // Inputs come first, so the stack stays shallow. Some projections wait for their consumer.
    for (size_t i = 0; i < nodes->count; i++) {
        wr_rel *node = nodes->items[i];
        if (wr_lower(&l, can_rearrange(node) ? wr_rel_input(node) : node) == WR_NONE) return false;
        wr_follow_eviction(out, node);
    }
    return wr_share_steps(p, nodes, out) && wr_spare_unused_punctuation(p, out) &&
           wr_identify_network(p, out);
}
