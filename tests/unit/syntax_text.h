// Writes a syntax tree as one line of nested lists, so that a test can state the tree it expects.
#ifndef WR_TESTS_SYNTAX_TEXT_H
#define WR_TESTS_SYNTAX_TEXT_H

#include "base/buffer.h"
#include "catalog/catalog.h"

static void show_expr(wr_buffer *out, const wr_ast_expr *expr);
static void show_query(wr_buffer *out, const wr_ast_query *query);

static void show_word(wr_buffer *out, const char *before, wr_str word) {
    if (word.size) wr_buffer_printf(out, "%s%.*s", before, (int)word.size, word.data);
}

static void show_flag(wr_buffer *out, const char *text, bool set) {
    if (set) wr_buffer_add_text(out, text);
}

static void show_part(wr_buffer *out, const char *label, const wr_ast_expr *expr) {
    if (!expr) return;
    wr_buffer_add_text(out, label);
    show_expr(out, expr);
}

static void show_exprs(wr_buffer *out, const char *label, wr_ast_exprs list) {
    for (size_t i = 0; i < list.count; i++) show_part(out, i ? " " : label, list.items[i]);
}

static void show_names(wr_buffer *out, const char *label, wr_ast_names names) {
    for (size_t i = 0; i < names.count; i++) show_word(out, i ? "/" : label, names.items[i].text);
}

static void show_order(wr_buffer *out, wr_ast_order order) {
    for (size_t i = 0; i < order.count; i++) {
        show_part(out, i ? " " : " order:", order.items[i].expr);
        show_flag(out, "+desc", order.items[i].descending);
        show_flag(out, "+nulls-first", order.items[i].nulls_first);
    }
}

static void show_call(wr_buffer *out, const wr_ast_expr *call) {
    show_word(out, "(", call->name.text);
    show_flag(out, " *", call->star);
    show_flag(out, " distinct", call->distinct);
    show_exprs(out, " ", call->args);
    show_flag(out, " within", call->within_group);
    show_order(out, call->order);
    show_part(out, " filter:", call->filter);
    wr_buffer_add_char(out, ')');
}

static void show_expr(wr_buffer *out, const wr_ast_expr *expr) {
    switch (expr->kind) {
    case WR_AST_DEFAULT: wr_buffer_add_text(out, "default"); break;
    case WR_AST_NULL: wr_buffer_add_text(out, "NULL"); break;
    case WR_AST_BOOLEAN: wr_buffer_add_text(out, expr->truth ? "TRUE" : "FALSE"); break;
    case WR_AST_NUMBER: wr_buffer_add(out, expr->text); break;
    case WR_AST_STRING:
        wr_buffer_printf(out, "'%.*s'", (int)expr->text.size, expr->text.data);
        break;
    case WR_AST_PARAMETER: show_word(out, "$", expr->parameter->name.text); break;
    case WR_AST_NAME: show_names(out, "", expr->parts); break;
    case WR_AST_STAR:
        show_names(out, "", expr->parts);
        wr_buffer_add_char(out, '*');
        break;
    case WR_AST_CAST:
        show_exprs(out, expr->lenient ? "(try " : "(cast ", expr->args);
        wr_buffer_printf(out, " %s)", wr_type_name(expr->type).text);
        break;
    case WR_AST_DURATION:
        show_exprs(out, "<", expr->args);
        wr_buffer_printf(out, "%s>", wr_ast_unit_name(expr->unit));
        break;
    case WR_AST_CALL: show_call(out, expr); break;
    case WR_AST_SCALAR_QUERY:
    case WR_AST_EXISTS:
    case WR_AST_ANY:
        show_flag(out, "exists", expr->kind == WR_AST_EXISTS);
        show_exprs(out, "", expr->args);
        show_word(out, " any", expr->name.text);
        show_query(out, expr->query);
        break;
    }
}

static void show_watermark(wr_buffer *out, const wr_ast_watermark *watermark) {
    show_word(out, " watermark:", watermark->column.text);
    show_part(out, " as:", watermark->as);
    show_part(out, watermark->by_rows ? " slack-rows:" : " slack:", watermark->slack);
    show_part(out, " jump:", watermark->max_jump);
    show_part(out, " ahead:", watermark->max_ahead);
    show_part(out, " idle:", watermark->idle);
}

static void show_window(wr_buffer *out, const wr_ast_window *window) {
    static const char *const kinds[] = {"range",   "cumulate", "landmark",
                                        "per-row", "session",  "rows"};
    if (!window) return;
    wr_buffer_printf(out, "[%s", kinds[window->kind]);
    show_part(out, " ", window->range);
    show_part(out, " slide:", window->slide);
    show_part(out, " offset:", window->offset);
    show_part(out, " zone:", window->time_zone);
    show_part(out, " on:", window->column);
    show_part(out, " slide-on:", window->slide_column);
    show_exprs(out, " by:", window->partition_by);
    if (window->watermark) show_watermark(out, window->watermark);
    wr_buffer_add_char(out, ']');
}

static void show_from(wr_buffer *out, const wr_ast_from *from) {
    if (from->input) show_from(out, from->input);
    if (from->kind == WR_AST_FROM_NAME) wr_buffer_add(out, from->name.text);
    if (from->query) show_query(out, from->query);
    show_flag(out, " outer", from->outer);
    show_part(out, from->kind == WR_AST_FROM_UNNEST ? " unnest:" : "", from->expr);
    show_flag(out, "+ordinality", from->ordinality);
    show_flag(out, ">", from->function);
    show_window(out, from->function);
    show_window(out, from->bracket);
    show_word(out, "@", from->alias.text);
    show_names(out, ":", from->column_aliases);
}

static void show_query(wr_buffer *out, const wr_ast_query *query) {
    static const char *const kinds[] = {"select", "values",    "nested",
                                        "union",  "intersect", "except"};
    wr_buffer_printf(out, "{%s", kinds[query->kind]);
    show_flag(out, " all", query->all);
    show_flag(out, " distinct", query->distinct);
    for (size_t i = 0; i < query->with.count; i++) {
        show_word(out, " with:", query->with.items[i].name.text);
        show_names(out, ":", query->with.items[i].columns);
        show_query(out, query->with.items[i].query);
    }
    for (size_t i = 0; i < query->items.count; i++) {
        show_part(out, " ", query->items.items[i].expr);
        show_word(out, "@", query->items.items[i].alias.text);
    }
    for (size_t i = 0; i < query->rows.count; i++) show_exprs(out, " row:", query->rows.items[i]);
    for (size_t i = 0; i < query->inputs.count; i++) show_query(out, query->inputs.items[i]);
    show_flag(out, " from:", query->from);
    if (query->from) show_from(out, query->from);
    show_part(out, " where:", query->where);
    show_exprs(out, " group:", query->group_by);
    show_flag(out, " group:all", query->group_by_all);
    show_part(out, " having:", query->having);
    show_order(out, query->order);
    show_part(out, " limit:", query->limit);
    show_part(out, " offset:", query->offset);
    wr_buffer_add_char(out, '}');
}

static void show_statement(wr_buffer *out, const wr_ast_statement *statement) {
    if (statement->kind != WR_AST_QUERY)
        wr_buffer_add_text(out, wr_catalog_kind_name(statement->kind));
    show_word(out, " ", statement->name.text);
    show_names(out, ":", statement->column_aliases);
    for (size_t i = 0; i < statement->columns.count; i++) {
        wr_ast_column column = statement->columns.items[i];
        show_word(out, " ", column.name.text);
        if (column.type.kind != WR_NULL)
            wr_buffer_printf(out, ":%s", wr_type_name(column.type).text);
        show_part(out, ":=", column.computed);
    }
    for (size_t i = 0; i < statement->watermarks.count; i++)
        show_watermark(out, &statement->watermarks.items[i]);
    for (size_t i = 0; i < statement->options.count; i++) {
        show_word(out, " ", statement->options.items[i].name.text);
        show_part(out, "=", statement->options.items[i].value);
    }
    if (statement->query) show_query(out, statement->query);
    show_part(out, " body:", statement->body);
}

#endif
