// Whole queries: WITH, and what can stand in place of a SELECT.
#include "plan/binder.h"

bool wr_bind_with(wr_binder *b, wr_with *with) {
    if (with->bound.node) return true;
    const wr_ast_with *definition = with->definition;
    wr_relation rows;
    if (!wr_bind_query(b, (wr_namespace){with->catalog, with->outer}, definition->query, &rows) ||
        !wr_relation_rename(b->p, &rows, &definition->columns))
        return false;
    with->bound = rows;
    return true;
}

wr_with *wr_find_with(wr_namespace names, wr_str name) {
    for (wr_with *latest = names.with; latest; latest = latest->first->outer) {
        const uint32_t at = wr_names_find(latest->positions, name);
        if (at != WR_NONE && latest->first + at <= latest) return latest->first + at;
    }
    return NULL;
}

static bool declare_withs(wr_binder *b, const wr_ast_query *query, wr_namespace *names) {
    wr_planner *p = b->p;
    if (!query->with.count) return true;
    wr_with *withs = WR_MAKE(p, wr_with, query->with.count);
    wr_names *positions = WR_MAKE(p, wr_names, 1);
    if (!withs || !positions) return false;
    for (uint32_t i = 0; i < query->with.count; i++) {
        const wr_ast_with *definition = &query->with.items[i];
        withs[i] = (wr_with){.definition = definition,
                             .catalog = names->catalog,
                             .outer = names->with,
                             .first = withs,
                             .positions = positions};
        names->with = &withs[i];
        if (!WR_ADD(p, &b->withs, names->with) ||
            !wr_planner_got(p, wr_names_add(positions, definition->name.text, i, &p->arena)))
            return false;
    }
    return true;
}

// ---- UNION ALL

typedef struct {
    wr_planner *p;
    const wr_ast_query *query;
    wr_relation *inputs;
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
                         "column %zu of UNION ALL, %s: %s", at + 1,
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
        if (column->timing && (!out->time || was_time)) out->time = column;
        if (column->timing && was_time) return;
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
    return choose_time(u, out);
}

static bool bind_union(wr_binder *b, wr_namespace names, const wr_ast_query *query,
                       wr_relation *out) {
    wr_planner *p = b->p;
    if (query->kind != WR_AST_UNION)
        return WR_REFUSE(p, query->at, "Of the set operations, there is only UNION ALL.",
                         "%s is not supported yet",
                         query->kind == WR_AST_EXCEPT ? "EXCEPT" : "INTERSECT");
    if (!query->all)
        return WR_REFUSE(p, query->at,
                         "Write UNION ALL. To remove repeated rows, SELECT DISTINCT from it.",
                         "UNION without ALL is not supported yet");

    const size_t count = query->inputs.count;
    union_binding u = {p, query, WR_MAKE(p, wr_relation, count), count,
                       WR_MAKE(p, wr_definitions, count)};
    if (!u.inputs || !u.converted) return false;
    for (size_t i = 0; i < count; i++) {
        if (!wr_bind_query(b, names, query->inputs.items[i], &u.inputs[i])) return false;
        const size_t width = u.inputs[i].columns.count, first = u.inputs[0].columns.count;
        if (width != first)
            return WR_REFUSE(p, query->inputs.items[i]->at, "Select the same columns in each.",
                             "this branch of UNION ALL has %zu column%s, and the first has %zu",
                             width, width == 1 ? "" : "s", first);
    }
    return unite(&u, out);
}

// ---- Queries

static bool bind_rows(wr_binder *b, wr_namespace names, const wr_ast_query *query, wr_from *from) {
    switch (query->kind) {
    case WR_AST_SELECT:
        return query->from ? wr_bind_from(b, names, query->from, from)
                           : wr_bind_one_row(b->p, &from->rows);
    case WR_AST_VALUES: return wr_bind_values(b, names.catalog, query, &from->rows);
    case WR_AST_NESTED: return wr_bind_query(b, names, query->inputs.items[0], &from->rows);
    default: return bind_union(b, names, query, &from->rows);
    }
}

bool wr_bind_query(wr_binder *b, wr_namespace names, const wr_ast_query *query, wr_relation *out) {
    if (!wr_planner_nest(b->p, b->query_depth + 1, "views and subqueries", query->at) ||
        !declare_withs(b, query, &names))
        return false;
    wr_from from = {0};
    b->query_depth++;
    bool ok = bind_rows(b, names, query, &from);
    b->query_depth--;
    if (!ok) return false;
    if (query->kind == WR_AST_SELECT || query->order.count || query->limit || query->offset)
        return wr_bind_select(b, names.catalog, query, &from, out);
    *out = from.rows;
    return true;
}
