// FROM: named inputs, subqueries, table functions and UNNEST, with their aliases and brackets.
#include "plan/bind_cql.h"
#include "plan/bind_rejects.h"
#include "plan/bind_sample.h"
#include "plan/bind_session.h"
#include "plan/bsort.h"
#include "plan/join_tree.h"
#include "sql/command.h"

static void refuse_relation(wr_planner *p, wr_namespace names, const wr_ast_from *ast) {
    const wr_str name = ast->name.text;
    if (wr_catalog_find(names.catalog, WR_CATALOG_SINKS, name)) {
        wr_planner_refuse(p, ast->name.at, "Put its query in a view, and select from that in both.",
                          "%s is a sink, and cannot be read", wr_quote(name).text);
        return;
    }
    wr_suggestion suggestion = {.wanted = name};
    for (const wr_with *with = names.with; with; with = with->outer)
        wr_suggestion_offer(&suggestion, with->definition->name.text);
    wr_catalog_suggest(names.catalog, WR_CATALOG_RELATIONS, &suggestion);
    wr_suggestion_offer(&suggestion, WR_STR("stdin"));
    wr_planner_refuse(p, ast->name.at,
                      "Declare it with CREATE STREAM before its first use, or read a file by its "
                      "path in single quotes: FROM 'trades.csv'.",
                      "there is no stream, table or view %s", wr_quote(name).text);
    wr_error_suggest(p->err, &suggestion);
}

static bool bind_named(wr_binder *b, wr_namespace names, const wr_ast_from *ast, wr_relation *out) {
    const wr_str name = ast->name.text;
    wr_with *with = wr_find_with(names, name);
    if (with) return wr_bind_with(b, with) && wr_relation_copy(b->p, &with->bound, out);
    const wr_definition *definition = wr_catalog_find(names.catalog, WR_CATALOG_RELATIONS, name);
    if (definition || wr_name_equal(name, WR_STR("stdin")))
        return wr_bind_relation(b, definition, WR_STR("-"), NULL, ast->at, out);
    if (!wr_bind_catalog_table(b->p, ast, out)) return false;
    if (!out->node) refuse_relation(b->p, names, ast);
    return out->node;
}

// Under one name, the columns that USING has merged are out of reach.
static void set_table(wr_planner *p, wr_relation *rows, wr_str table) {
    size_t kept = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        wr_named_column named = rows->columns.items[i];
        named.table = table;
        named.literal = NULL;
        if (!named.merged) rows->columns.items[kept++] = named;
    }
    if (kept < rows->columns.count) wr_forget_searched_names(p);
    rows->columns.count = kept;
}

static const wr_expr *bind_array(wr_binder *b, wr_catalog catalog, const wr_ast_expr *ast,
                                 const wr_from *from) {
    wr_planner *p = b->p;
    const wr_scope scope = wr_scope_of(b, catalog, "UNNEST", from);
    const wr_expr *array = wr_bind_expr(&scope, ast);
    if (array) array = wr_expr_path_as_json(&p->builder, array);
    if (!array) return NULL;
    if (array->type.kind != WR_JSON && array->type.kind != WR_NULL && !array->flexible)
        return WR_REFUSE(p, ast->at, "Declare the column as JSON, or cast it with ::JSON.",
                         "UNNEST needs a JSON array, not %s", wr_type_name(array->type).text);
    return wr_planner_placed(p, wr_expr_coerce(&p->builder, array, WR_TYPE(WR_JSON)), ast->at);
}

// A window can stay open across UNNEST if it would be the same over the elements as over the rows.
static bool must_form_first(const wr_planner *p, const wr_window *window, const wr_expr *array) {
    return wr_window_precedes_where(window) || window->shape.kind == WR_WINDOW_PER_ROW ||
           wr_columns_find_in(p, &window->bounds, array);
}

const wr_expr *wr_bind_unnest(wr_binder *b, wr_catalog catalog, const wr_ast_from *ast,
                              const wr_from *from, wr_relation *added) {
    wr_planner *p = b->p;
    const wr_expr *array = bind_array(b, catalog, ast->expr, from);
    const wr_str name = ast->alias.text.size ? ast->alias.text : WR_STR("unnest");
    const wr_named_column element = {.table = name, .name = name, .is_element = true};
    const wr_named_column position = {.table = name, .name = WR_STR("ordinality")};
    *added = (wr_relation){0};
    const bool ok = array && WR_ADD(p, &added->columns, element) &&
                    (!ast->ordinality || WR_ADD(p, &added->columns, position)) &&
                    wr_relation_rename(p, added, &ast->column_aliases);
    return ok ? array : NULL;
}

static bool bind_unnest(wr_binder *b, wr_namespace names, const wr_ast_from *ast, wr_from *from) {
    wr_planner *p = b->p;
    if (wr_from_is_joins(ast))
        return wr_bind_joins(b, names, ast, &(const wr_ast_expr *){NULL}, from);
    if (!(ast->input ? wr_bind_from(b, names, ast->input, from) : wr_bind_one_row(p, &from->rows)))
        return false;
    wr_relation added;
    const wr_expr *array = wr_bind_unnest(b, names.catalog, ast, from, &added);
    if (!array ||
        (from->window && must_form_first(p, from->window, array) && !wr_from_form_window(p, from)))
        return false;

    wr_named_column *columns = added.columns.items;
    wr_rel *node = wr_rel_unnest(p, from->rows.node, array, columns[0].name,
                                 ast->ordinality ? columns[1].name : WR_STR("ordinality"));
    if (!node) return false;
    node->keep_empty = ast->outer;
    from->rows.node = node;
    for (size_t i = 0; i < added.columns.count; i++) {
        columns[i].column = node->made.items[i];
        if (!WR_ADD(p, &from->rows.columns, columns[i])) return false;
    }
    return true;
}

static bool bind_function(wr_binder *b, wr_namespace names, const wr_ast_from *ast, wr_from *from) {
    if (!wr_bind_from(b, names, ast->input, from)) return false;
    const wr_str table = from->rows.columns.items[0].table;
    return wr_bind_window(b, names.catalog, ast->function, false, table, from);
}

static bool bind_input(wr_binder *b, wr_namespace names, const wr_ast_from *ast, wr_from *from) {
    wr_str path;
    switch (ast->kind) {
    case WR_AST_FROM_NAME: return bind_named(b, names, ast, &from->rows);
    case WR_AST_FROM_REJECTS: return wr_bind_rejects(b, ast->at, &from->rows);
    case WR_AST_FROM_SYSTEM: return wr_bind_system_table(b->p, ast, &from->rows);
    case WR_AST_FROM_PATH:
        return wr_bind_text(b->p, ast->expr, &path) &&
               wr_bind_relation(b, NULL, path, ast->expr, ast->at, &from->rows);
    case WR_AST_FROM_QUERY: return wr_bind_query(b, names, ast->query, &from->rows);
    case WR_AST_FROM_FUNCTION: return bind_function(b, names, ast, from);
    case WR_AST_FROM_BSORT: return wr_bind_bsort(b, names, ast, from);
    case WR_AST_FROM_JOIN:
        if (ast->join.resample)
            return WR_REFUSE(b->p, ast->join.at,
                             "Put it in a subquery with its aggregates, and use that.",
                             "a RESAMPLE JOIN must be the whole of its FROM");
        return wr_bind_joins(b, names, ast, &(const wr_ast_expr *){NULL}, from);
    default: return bind_unnest(b, names, ast, from);
    }
}

static bool check_inserted(wr_planner *p, const wr_ast_from *ast, const wr_relation *rows) {
    const size_t given = rows->columns.count, taken = ast->column_aliases.count;
    if (given == taken) return true;
    wr_planner_refuse(p, ast->at,
                      "List the columns that the values are for: INSERT INTO name (a, b).",
                      "INSERT has %zu value%s for %zu column%s", given, given == 1 ? "" : "s",
                      taken, taken == 1 ? "" : "s");
    p->err->code = "42601";
    return false;
}

bool wr_bind_from(wr_binder *b, wr_namespace names, const wr_ast_from *ast, wr_from *out) {
    const bool wraps = ast->kind == WR_AST_FROM_FUNCTION || ast->kind == WR_AST_FROM_BSORT ||
                       ast->kind == WR_AST_FROM_UNNEST;
    if (!wr_planner_nest(b->p, b->query_depth + wraps, "views and subqueries", ast->at))
        return false;
    const bool in_relation = names.in_relation && !ast->bracket;
    names.in_relation =
        in_relation && (ast->kind == WR_AST_FROM_JOIN || ast->kind == WR_AST_FROM_UNNEST);
    b->query_depth += wraps;
    bool ok = bind_input(b, names, ast, out);
    b->query_depth -= wraps;
    if (!ok || ast->kind == WR_AST_FROM_UNNEST) return ok;
    if (ast->sample.percent && !wr_bind_sample(b, names.catalog, ast, out)) return false;

    wr_str table = ast->alias.text;
    if (!table.size && (ast->kind == WR_AST_FROM_NAME || ast->kind == WR_AST_FROM_SYSTEM ||
                        ast->kind == WR_AST_FROM_REJECTS))
        table = ast->name.text;
    if (wr_str_equal(table, WR_INSERTED_ROWS) && !check_inserted(b->p, ast, &out->rows))
        return false;
    if (table.size) set_table(b->p, &out->rows, table);
    if (in_relation && !out->window && !wr_align_with_relation(b->p, &out->rows, ast->at))
        return false;
    return wr_relation_rename(b->p, &out->rows, &ast->column_aliases) &&
           (!ast->bracket || wr_bind_window(b, names.catalog, ast->bracket, true, table, out));
}

bool wr_bind_from_where(wr_binder *b, wr_namespace names, const wr_ast_from *ast,
                        const wr_ast_expr **where, wr_from *out) {
    return wr_from_is_joins(ast) ? wr_bind_joins(b, names, ast, where, out)
                                 : wr_bind_from(b, names, ast, out);
}
