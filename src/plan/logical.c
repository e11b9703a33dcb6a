// The nodes that keep no rows, and how watermarks pass through the plan.
#include "plan/join.h"
#include "plan/promises_met.h"
#include "plan/rel_rules.h"
#include "plan/subquery.h"

bool wr_rel_check_depth(wr_planner *p, size_t depth) {
    if (depth <= wr_rel_depth_max(p)) return true;
    return WR_REFUSE(p, p->at,
                     "Stack fewer views and subqueries, or raise the setting max_nesting.",
                     "rows would pass through more than %zu operators", wr_rel_depth_max(p));
}

bool wr_rel_check_grows(wr_planner *p, const wr_rel *input, const char *what, wr_str at) {
    if (input->change == WR_GROWS) return true;
    return WR_REFUSE(p, at,
                     input->change == WR_TIMED
                         ? "Turn the relation into a stream with ISTREAM(...) or RSTREAM(...)."
                         : "To read each record as a row of its own, declare the stream without "
                           "PRIMARY KEY or mode.",
                     "%s needs input that only grows, but these rows can be replaced or deleted",
                     what);
}

bool wr_rel_is_volatile(const wr_rel *node) {
    bool found = false;
    for (size_t i = 0; node->kind == WR_REL_PROJECT && i < node->made.count; i++)
        found |= wr_expr_is_volatile(node->made.items[i]->definition);
    for (size_t i = 0; i < node->conjuncts.count; i++)
        found |= wr_expr_is_volatile(node->conjuncts.items[i]);
    return found;
}

static wr_rel *create(wr_planner *p, wr_rel_kind kind) {
    wr_rel *node = wr_planner_spend(p, WR_WORK_MAKE * 2) ? WR_MAKE(p, wr_rel, 1) : NULL;
    if (node)
        *node = (wr_rel){.kind = kind,
                         .at = p->at,
                         .ttl = p->ttl,
                         .limit = UINT64_MAX,
                         .step = WR_NONE,
                         .at_end = true};
    return node;
}

static bool add_input(wr_planner *p, wr_rel *node, wr_rel *input) {
    node->depth = WR_MAX(node->depth, input->depth + 1);
    node->samples = WR_MAX(node->samples, input->samples);
    node->routes += input->routes;
    node->flow = input->flow;
    node->change = WR_MAX(node->change, input->change);
    node->extent = WR_MAX(node->extent, input->extent);
    node->correlated |= input->correlated;
    node->on_pipe |= input->on_pipe;
    node->endless |= input->endless;
    node->at_end &= input->at_end;
    node->is_punctuated |= input->is_punctuated;
    // A view is one node however often it is used, but its rows are sent along every route.
    return wr_rel_check_depth(p, node->depth) &&
           wr_planner_can_afford(p, node->routes * WR_WORK_MAKE) && WR_ADD(p, &node->inputs, input);
}

wr_rel *wr_rel_create(wr_planner *p, wr_rel_kind kind, wr_rel *input) {
    wr_rel *node = input ? create(p, kind) : NULL;
    return node && add_input(p, node, input) ? node : NULL;
}

wr_rel *wr_rel_create_with(wr_planner *p, wr_rel_kind kind, const wr_rel_rules *rules,
                           wr_rel *const *inputs, size_t input_count) {
    for (size_t i = 0; i < input_count; i++) {
        if (!inputs[i]) return NULL;
    }
    wr_rel *node = create(p, kind);
    if (!node) return NULL;
    node->rules = rules;
    for (size_t i = 0; i < input_count; i++) {
        if (!add_input(p, node, inputs[i])) return NULL;
    }
    return node;
}

wr_rel *wr_rel_copy(wr_planner *p, const wr_rel *node) {
    wr_rel *copy = wr_planner_copy(p, node, sizeof *node);
    if (!copy || !wr_planner_spend(p, WR_WORK_MAKE * 2)) return NULL;
    copy->copy_of = node->copy_of ? node->copy_of : node;
    copy->inputs = (wr_rels){0};
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (!WR_ADD(p, &copy->inputs, node->inputs.items[i])) return NULL;
    }
    return copy;
}

wr_rel *wr_rel_create_source(wr_planner *p, const wr_rel_source *source) {
    wr_rel *node = create(p, WR_REL_SOURCE);
    if (!node || !(node->source = wr_planner_copy(p, source, sizeof *source))) return NULL;
    node->routes = 1;
    node->source->spec.is_table = source->is_table || source->spec.values;
    const wr_input *input = source->spec.input;
    if (!input) return node;
    node->flow = wr_input_is_partitioned(input) ? WR_FLOW_PARTITIONED : WR_FLOW_IN_ORDER;
    node->extent = source->is_table ? WR_BOUNDED : WR_UNBOUNDED;
    node->endless = wr_input_is_endless(input);
    node->on_pipe = node->endless || (wr_input_kind_of(input) != WR_INPUT_FILES &&
                                      !source->is_table && !source->options->supply);
    node->at_end = false;
    return node;
}

bool wr_rel_make(wr_planner *p, wr_rel *node, wr_column *column) {
    if (!node || !column) return false;
    if (node->kind == WR_REL_PROJECT) column->timing = wr_rel_timing(p, wr_rel_input(node), column);
    node->correlated |= column->definition && column->definition->is_correlated;
    column->home = node;
    return WR_ADD(p, &node->made, column);
}

wr_rel *wr_rel_filter(wr_planner *p, wr_rel *input, wr_exprs conjuncts) {
    if (!input || !wr_expand_conjuncts(p, &input, &conjuncts)) return NULL;
    if (!conjuncts.count) return input;
    wr_rel *node = wr_rel_create(p, WR_REL_FILTER, input);
    if (!node) return NULL;
    node->conjuncts = conjuncts;
    for (size_t i = 0; i < conjuncts.count; i++)
        node->correlated |= conjuncts.items[i]->is_correlated;
    return node;
}

wr_rel *wr_rel_project(wr_planner *p, wr_rel *input, const wr_columns *columns) {
    if (!input || !wr_join_merge_coalesced(p, input, columns) ||
        !wr_expand_definitions(p, &input, columns))
        return NULL;
    wr_rel *node = input;
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i]->home) continue;
        if (node == input) node = wr_rel_create(p, WR_REL_PROJECT, input);
        if (!wr_rel_make(p, node, columns->items[i])) return NULL;
    }
    return node;
}

wr_column *wr_rel_compute(wr_planner *p, wr_rel **node, const wr_expr *expr, wr_str name) {
    wr_definitions defined = {0};
    wr_column *column = wr_column_for(p, expr, name, &defined);
    return column && (*node = wr_rel_project(p, *node, &defined.columns)) ? column : NULL;
}

wr_rel *wr_rel_judge(wr_planner *p, wr_rel *input, const wr_columns *times) {
    wr_rel *node = input;
    for (size_t i = 0; node && i < times->count; i++) {
        wr_column *time = times->items[i];
        const bool is_judged = input->kind == WR_REL_JUDGE && !input->window &&
                               wr_columns_hold(&input->operands, time);
        if (is_judged || (time->never_null && !wr_rel_is_stamped(p, input, time))) continue;
        if (node == input) node = wr_rel_create(p, WR_REL_JUDGE, input);
        if (!node || !WR_ADD(p, &node->operands, time)) return NULL;
    }
    return node;
}

wr_rel *wr_rel_unnest(wr_planner *p, wr_rel *input, const wr_expr *array, wr_str element_name,
                      wr_str position_name) {
    wr_column *column = wr_rel_compute(p, &input, array, (wr_str){0});
    wr_rel *node = column ? wr_rel_create(p, WR_REL_UNNEST, input) : NULL;
    bool ok = node && WR_ADD(p, &node->operands, column) &&
              wr_rel_make(p, node, wr_column_create(p, element_name, WR_TYPE(WR_JSON))) &&
              wr_rel_make(p, node, wr_column_create(p, position_name, WR_TYPE(WR_BIGINT)));
    return ok ? node : NULL;
}

wr_rel *wr_rel_expand(wr_planner *p, wr_rel *input, const wr_window *window) {
    if (window->timeout_us)
        return WR_REFUSE(p, p->at,
                         "Write it as a join, or form the window in a subquery in FROM and compare "
                         "with the outer row above it.",
                         "TIMEOUT is not supported in the window of this correlated subquery");
    wr_rel *node = wr_rel_create(p, WR_REL_EXPAND, input);
    if (!node) return NULL;
    node->window = window;
    for (size_t i = 0; i < window->bounds.count; i++) {
        window->bounds.items[i]->timing = wr_rel_timing(p, input, window->time);
        if (!wr_rel_make(p, node, window->bounds.items[i])) return NULL;
    }
    return node;
}

wr_rel *wr_rel_limit(wr_planner *p, wr_rel *input, uint64_t offset, uint64_t limit) {
    wr_rel *node = wr_rel_create(p, WR_REL_LIMIT, input);
    if (!node) return NULL;
    node->offset = offset;
    node->limit = limit;
    if (limit != UINT64_MAX) node->extent = WR_BOUNDED;
    return node;
}

wr_rel *wr_rel_union(wr_planner *p, wr_rels inputs) {
    wr_rel *node = wr_rel_create_with(p, WR_REL_UNION, NULL, inputs.items, inputs.count);
    if (!node) return NULL;
    node->flow = wr_flow_of_several(p, node);
    return node;
}

wr_column *wr_rel_union_column(wr_planner *p, wr_rel *node, wr_str name, wr_column **branches) {
    wr_column *column = wr_column_create(p, name, branches[0]->type);
    if (!column || !wr_rel_make(p, node, column)) return NULL;
    column->branches = branches;
    column->bound = branches[0]->bound;
    column->never_null = true;
    bool in_all = true;
    for (size_t i = 0; i < node->inputs.count; i++) {
        wr_timing timing = wr_rel_timing(p, node->inputs.items[i], branches[i]);
        in_all &= timing != WR_UNWATERMARKED;
        column->timing = WR_MAX(column->timing, timing);
        column->never_null &= branches[i]->never_null;
        if (branches[i]->bound != column->bound) column->bound = WR_NOT_A_BOUND;
    }
    if (!in_all) column->timing = WR_UNWATERMARKED;
    return column;
}

wr_timing wr_rel_timing(wr_planner *p, const wr_rel *node, const wr_column *column) {
    if (!column->home) column = column->definition ? wr_column_behind(p, column->definition) : NULL;
    if (!column || column->timing == WR_UNWATERMARKED) return WR_UNWATERMARKED;
    for (; !wr_rel_makes(node, column); node = wr_rel_input(node)) {
        p->work++;
        if (node->rules && node->rules->timing) return node->rules->timing(p, node, column);
        if (node->kind == WR_REL_SORT || node->kind == WR_REL_GROUP ||
            node->kind == WR_REL_COLLECT) {
            bool passed_on = column == node->time || wr_columns_hold(&node->other_times, column);
            return passed_on ? WR_NEVER_LATE : WR_UNWATERMARKED;
        }
    }
    return column->timing;
}
