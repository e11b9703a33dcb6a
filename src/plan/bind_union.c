// The rows of all the branches of a set operation together, with common types and a common time.
#include "plan/bind_set_op.h"
#include "plan/join.h"
#include "plan/promises_met.h"

typedef struct {
    wr_planner *p;
    const wr_ast_query *query;
    const wr_relation *inputs;
    size_t count;
    wr_definitions *converted; // for each input: the columns that give it the union's types
} union_binding;

static bool are_elements(const union_binding *u, size_t at) {
    for (size_t i = 0; i < u->count; i++) {
        if (!u->inputs[i].columns.items[at].is_element) return false;
    }
    return true;
}

static wr_column **convert_column(const union_binding *u, size_t at) {
    wr_planner *p = u->p;
    const wr_expr **values = WR_MAKE(p, const wr_expr *, u->count);
    wr_column **branches = WR_MAKE(p, wr_column *, u->count);
    if (!values || !branches) return NULL;
    const bool stays_json = are_elements(u, at);
    for (size_t i = 0; i < u->count; i++) {
        const wr_named_column *named = &u->inputs[i].columns.items[at];
        values[i] = named->literal ? named->literal
                    : stays_json   ? named->column->ref
                                   : wr_named_value(p, named);
    }
    wr_type type;
    wr_status status = wr_expr_common_type(&p->builder, values, (uint32_t)u->count, &type);
    if (status == WR_BAD_SCRIPT) {
        const wr_error cause = *p->err;
        return WR_REFUSE(p, u->query->at, "Cast it to the same type in every branch.",
                         "column %zu of %s, %s: %s", at + 1, wr_set_op_name(u->query),
                         wr_quote(u->inputs[0].columns.items[at].name).text, cause.message);
    }
    if (status != WR_OK) return NULL;
    if (type.kind == WR_NULL) type = WR_TYPE(WR_TEXT);

    for (size_t i = 0; i < u->count; i++) {
        const wr_named_column *named = &u->inputs[i].columns.items[at];
        const wr_expr *value = wr_type_equal(named->column->type, type)
                                   ? named->column->ref
                                   : wr_expr_coerce(&p->builder, values[i], type);
        branches[i] = wr_column_for(p, wr_planner_placed(p, value, u->query->inputs.items[i]->at),
                                    named->name, &u->converted[i]);
        if (!branches[i]) return NULL;
    }
    return branches;
}

// The first branch's time, if every branch has a watermark there; else the first such column.
static void choose_selected_time(const union_binding *u, wr_relation *out) {
    for (size_t i = 0; i < out->columns.count; i++) {
        wr_column *column = out->columns.items[i].column;
        bool was_time = u->inputs[0].columns.items[i].column == u->inputs[0].time;
        if (!column->timing && !wr_join_has_keyed_time(u->p, out->node, column)) continue;
        if (!out->time || was_time) out->time = column;
        if (was_time) return;
    }
}

// Where no branch selects its time, or all are results of windows, the union carries it unseen.
static bool choose_time(const union_binding *u, wr_relation *out) {
    choose_selected_time(u, out);
    bool all_windows = true;
    for (size_t i = 0; i < u->count; i++) {
        const wr_column *time = u->inputs[i].time;
        if (!time || time->type.kind != u->inputs[0].time->type.kind) return true;
        all_windows &= time->bound == WR_WINDOW_TIME && !u->inputs[i].time_dropped;
    }
    if (out->time && !all_windows) return true;

    wr_column **times = WR_MAKE(u->p, wr_column *, u->count);
    if (!times) return false;
    for (size_t i = 0; i < u->count; i++) times[i] = u->inputs[i].time;
    out->time_dropped = !all_windows;
    out->time = wr_rel_union_column(u->p, out->node, wr_column_name(u->p, times[0]), times);
    return out->time;
}

static bool unite(const union_binding *u, wr_relation *out) {
    wr_planner *p = u->p;
    const size_t width = u->inputs[0].columns.count;
    wr_column ***columns = WR_MAKE(p, wr_column **, width);
    if (!columns) return false;
    for (size_t at = 0; at < width; at++) {
        if (!(columns[at] = convert_column(u, at))) return false;
    }
    wr_rels nodes = {0};
    for (size_t i = 0; i < u->count; i++) {
        wr_rel *node = wr_rel_project(p, u->inputs[i].node, &u->converted[i].columns);
        if (!node || !WR_ADD(p, &nodes, node)) return false;
    }
    *out = (wr_relation){.node = wr_rel_union(p, nodes)};
    if (!out->node) return false;
    for (size_t at = 0; at < width; at++) {
        const wr_str name = u->inputs[0].columns.items[at].name;
        if (!wr_relation_add(p, out, name, wr_rel_union_column(p, out->node, name, columns[at])))
            return false;
        out->columns.items[at].is_element = are_elements(u, at);
    }
    if (!wr_union_find_promises(p, out->node)) return false;
    const size_t made = out->node->made.count; // an unseen time may have promises too
    return choose_time(u, out) &&
           (out->node->made.count == made || wr_union_find_promises(p, out->node));
}

bool wr_unite(wr_planner *p, const wr_ast_query *query, const wr_relation *inputs,
              wr_relation *out) {
    const size_t count = query->inputs.count;
    const union_binding u = {p, query, inputs, count, WR_MAKE(p, wr_definitions, count)};
    return u.converted && unite(&u, out);
}
