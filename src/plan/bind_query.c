// Whole queries: WITH, and what can stand in place of a SELECT.
#include "plan/bind_cql.h"
#include "plan/bind_resample.h"
#include "plan/bind_set_op.h"

bool wr_bind_with(wr_binder *b, wr_with *with) {
    if (with->bound.node) return true;
    const wr_ast_with *definition = with->definition;
    wr_relation rows;
    if (!wr_bind_query(b, (wr_namespace){.catalog = with->catalog, .with = with->outer},
                       definition->query, &rows) ||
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

// Leaves the query what its joins have not applied of WHERE.
static bool bind_rows(wr_binder *b, wr_namespace names, wr_ast_query *query, wr_from *from) {
    switch (query->kind) {
    case WR_AST_SELECT:
        if (wr_is_resample(query->from)) return wr_bind_resample(b, names, query->from, from);
        return query->from ? wr_bind_from_where(b, names, query->from, &query->where, from)
                           : wr_bind_one_row(b->p, &from->rows);
    case WR_AST_VALUES: return wr_bind_values(b, names.catalog, query, &from->rows);
    case WR_AST_NESTED: return wr_bind_query(b, names, query->inputs.items[0], &from->rows);
    case WR_AST_ISTREAM:
    case WR_AST_DSTREAM:
    case WR_AST_RSTREAM: return wr_bind_observation(b, names, query, &from->rows);
    default: return wr_bind_set_op(b, names, query, &from->rows);
    }
}

static bool bind_body(wr_binder *b, wr_namespace names, const wr_ast_query *query,
                      wr_relation *out) {
    wr_from from = {0};
    wr_ast_query rest = *query;
    b->query_depth++;
    bool ok = bind_rows(b, names, &rest, &from);
    b->query_depth--;
    if (!ok) return false;
    *out = from.rows;
    if (query->kind != WR_AST_SELECT && !query->order.count && !query->limit && !query->offset)
        return true;
    if (!wr_bind_select(b, names.catalog, &rest, &from, out)) return false;
    out->bracket = from.window && from.window->bracket ? from.window : NULL;
    return true;
}

bool wr_bind_query(wr_binder *b, wr_namespace names, const wr_ast_query *query, wr_relation *out) {
    if (!wr_planner_nest(b->p, b->query_depth + 1, "views and subqueries", query->at) ||
        !declare_withs(b, query, &names))
        return false;
    const wr_namespace *around = b->names;
    b->names = &names;
    const bool ok = bind_body(b, names, query, out);
    b->names = around;
    return ok;
}
