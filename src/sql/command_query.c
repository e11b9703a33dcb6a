// The queries that find the rows which a statement writes.
#include "sql/command.h"

#include "sql/grammar.h"

wr_status wr_script_of_query(const wr_ast_query *query, wr_arena *arena, wr_ast_script *out,
                             wr_error *err) {
    *out = (wr_ast_script){0};
    wr_ast_statement *statement = WR_NEW(arena, wr_ast_statement, 1);
    if (!statement || !WR_ARENA_PUSH(arena, &out->statements, statement))
        return wr_error_no_memory(err);
    *statement = (wr_ast_statement){.kind = WR_AST_QUERY, .at = query->at, .query = query};
    return WR_OK;
}

// The value as its column holds it. With none, it is the column's default.
static const wr_ast_expr *stored_value(wr_parser *p, const wr_ast_expr *value,
                                       const wr_ast_column *column, wr_str at) {
    if (value) at = value->at;
    if (!value || value->kind == WR_AST_DEFAULT) value = column->default_value;
    if (!value) value = wr_new_expr(p, WR_AST_NULL, at);
    wr_ast_expr *cast = wr_new_expr(p, WR_AST_CAST, at);
    cast->type = column->type;
    cast->holds_query = value->holds_query;
    cast->depth = value->depth + 1;
    cast->weight = value->weight + 1;
    WR_APPEND(p, &cast->args, value);
    return cast;
}

typedef struct {
    const wr_ast_column *given, *also;
    size_t given_count, also_count;
} written_columns;

static wr_status check_width(size_t width, const written_columns *columns, wr_str at,
                             wr_error *err) {
    if (width == columns->given_count) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "INSERT has %zu value%s for %zu column%s", width,
                 width == 1 ? "" : "s", columns->given_count, columns->given_count == 1 ? "" : "s");
    wr_error_hint(err, "List the columns that the values are for: INSERT INTO name (a, b).");
    err->code = "42601";
    err->at = at;
    return WR_BAD_SCRIPT;
}

// `values` has one for each given column.
static wr_ast_exprs stored_row(wr_parser *p, const wr_ast_exprs *values,
                               const written_columns *columns, wr_str at) {
    wr_ast_exprs row = {0};
    for (size_t i = 0; i < columns->given_count; i++) {
        const wr_ast_expr *value = i < values->count ? values->items[i] : NULL;
        WR_APPEND(p, &row, stored_value(p, value, &columns->given[i], at));
    }
    for (size_t i = 0; i < columns->also_count; i++)
        WR_APPEND(p, &row, stored_value(p, NULL, &columns->also[i], at));
    return row;
}

// The names are positions, so that two are never alike.
static wr_ast_name numbered_name(wr_parser *p, size_t position, wr_str at) {
    const char *text = wr_arena_printf(p->arena, "value %zu", position + 1);
    if (!text) wr_parser_no_memory(p);
    return (wr_ast_name){wr_str_of(text ? text : "value"), at};
}

static void select_row(wr_parser *p, wr_ast_query *select, wr_ast_exprs row) {
    for (size_t i = 0; i < row.count; i++)
        WR_APPEND(p, &select->items,
                  ((wr_ast_item){row.items[i], numbered_name(p, i, select->at)}));
}

static void write_update(wr_parser *p, const wr_ast_query *query, const written_columns *columns,
                         wr_ast_query *out) {
    wr_ast_exprs values = {0};
    for (size_t i = 1; i < query->items.count; i++)
        WR_APPEND(p, &values, query->items.items[i].expr);
    *out = *query;
    memset(&out->items, 0, sizeof out->items);
    WR_APPEND(p, &out->items, query->items.items[0]);
    select_row(p, out, stored_row(p, &values, columns, query->at));
}

// A bare parameter in a select list would become TEXT before the cast outside could type it.
static const wr_ast_query *type_parameters(wr_parser *p, const wr_ast_query *query,
                                           const written_columns *columns) {
    if (query->kind != WR_AST_SELECT || query->items.count != columns->given_count) return query;
    wr_ast_query *typed = WR_NODE(p, wr_ast_query);
    *typed = *query;
    memset(&typed->items, 0, sizeof typed->items);
    for (size_t i = 0; i < query->items.count; i++) {
        wr_ast_item item = query->items.items[i];
        if (item.expr->kind == WR_AST_PARAMETER)
            item.expr = stored_value(p, item.expr, &columns->given[i], query->at);
        WR_APPEND(p, &typed->items, item);
    }
    return typed;
}

static void write_query(wr_parser *p, const wr_ast_query *query, const written_columns *columns,
                        wr_ast_query *out) {
    wr_ast_from *from = WR_NODE(p, wr_ast_from);
    *from = (wr_ast_from){.kind = WR_AST_FROM_QUERY,
                          .at = query->at,
                          .query = type_parameters(p, query, columns),
                          .alias = {WR_INSERTED_ROWS, query->at},
                          .depth = query->depth};
    wr_ast_exprs values = {0};
    for (size_t i = 0; i < columns->given_count; i++) {
        const wr_ast_name name = numbered_name(p, i, query->at);
        wr_ast_expr *value = wr_new_expr(p, WR_AST_NAME, query->at);
        WR_APPEND(p, &from->column_aliases, name);
        WR_APPEND(p, &value->parts, name);
        WR_APPEND(p, &values, value);
    }
    *out = (wr_ast_query){.at = query->at, .from = from, .depth = query->depth + 1};
    select_row(p, out, stored_row(p, &values, columns, query->at));
}

static bool is_plain_values(const wr_ast_query *query) {
    return query->kind == WR_AST_VALUES && !query->with.count && !query->order.count &&
           !query->limit && !query->offset;
}

wr_status wr_script_of_write(const wr_ast_statement *statement, const wr_ast_column *targets,
                             size_t target_count, const wr_ast_column *also, size_t also_count,
                             wr_arena *arena, wr_ast_script *out, wr_error *err) {
    wr_parser builder = {.text = statement->at, .arena = arena, .err = err}, *p = &builder;
    const written_columns columns = {targets, also, target_count, also_count};
    const wr_ast_query *query = statement->query;
    wr_ast_query *rows = WR_NODE(p, wr_ast_query);
    *rows = (wr_ast_query){.at = statement->at, .depth = 1};
    if (statement->command->kind == WR_COMMAND_UPDATE) {
        write_update(p, query, &columns, rows);
    } else if (!query) {
        select_row(p, rows, stored_row(p, &(wr_ast_exprs){0}, &columns, statement->at));
    } else if (is_plain_values(query)) {
        const wr_ast_exprs *first = &query->rows.items[0];
        WR_TRY(check_width(first->count, &columns, query->at, err));
        if (query->rows.count == 1) { // unlike VALUES, this may hold subqueries
            select_row(p, rows, stored_row(p, first, &columns, query->at));
        } else {
            rows->kind = WR_AST_VALUES;
            for (size_t i = 0; i < query->rows.count; i++)
                WR_APPEND(p, &rows->rows,
                          stored_row(p, &query->rows.items[i], &columns, query->at));
        }
    } else {
        write_query(p, query, &columns, rows);
    }
    return p->status == WR_OK ? wr_script_of_query(rows, arena, out, err) : p->status;
}
