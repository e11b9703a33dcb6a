// Spares UPDATE and DELETE a scan where WHERE gives every column of the primary key a constant. The
// whole condition is still computed, on the one row that could pass it.
#include "hub/table_parts.h"

#include "data/parse.h"
#include "data/row_codec.h"

enum { COLUMNS_MAX = 256 };

static bool is_operator(const wr_ast_expr *expr, wr_str name) {
    return expr->kind == WR_AST_CALL && expr->is_operator && wr_name_equal(expr->name.text, name);
}

// A longer name could be a path into a JSON column.
static bool names_column(const wr_ast_expr *expr, wr_str table, wr_str column) {
    const wr_ast_names *parts = &expr->parts;
    return expr->kind == WR_AST_NAME &&
           wr_name_equal(parts->items[parts->count - 1].text, column) &&
           (parts->count == 1 || (parts->count == 2 && wr_name_equal(parts->items[0].text, table)));
}

// Only those that mean the same whatever conversions the binder would choose.
static bool read_constant(const wr_ast_expr *expr, wr_kind kind, wr_scalar *out) {
    wr_str text = expr->text;
    if (expr->kind == WR_AST_PARAMETER) {
        const wr_ast_parameter *parameter = expr->parameter;
        if (parameter->null || (parameter->type.kind != WR_NULL && parameter->type.kind != kind))
            return false;
        text = parameter->value;
    } else if (expr->kind != WR_AST_STRING && (expr->kind != WR_AST_NUMBER || kind != WR_BIGINT)) {
        return false;
    }
    if (kind == WR_TEXT) out->text = wr_text_of(text);
    return kind == WR_TEXT || (kind == WR_BIGINT && wr_parse_bigint(text, &out->i64));
}

static bool find_constant(const wr_ast_expr *condition, wr_str table, const wr_field *column,
                          wr_scalar *out) {
    const wr_ast_exprs *args = &condition->args;
    if (is_operator(condition, WR_STR("and"))) {
        for (size_t i = 0; i < args->count; i++) {
            if (find_constant(args->items[i], table, column, out)) return true;
        }
    } else if (is_operator(condition, WR_STR("=")) && args->count == 2) {
        for (size_t side = 0; side < 2; side++) {
            if (names_column(args->items[side], table, column->name) &&
                read_constant(args->items[1 - side], column->type.kind, out))
                return true;
        }
    }
    return false;
}

static bool reads_a_query(const wr_ast_command *command) {
    bool reads = command->where->holds_query;
    for (size_t i = 0; i < command->assignments.count; i++)
        reads |= command->assignments.items[i].value->holds_query;
    return reads;
}

bool wr_table_narrow(wr_table_edit *edit, const wr_ast_statement *ast) {
    wr_contents *contents = edit->table->contents;
    const wr_ast_command *command = ast->command;
    const wr_schema columns = contents->columns;
    if (!contents->is_key || columns.count > COLUMNS_MAX || !command->where ||
        reads_a_query(command))
        return true;

    const wr_str table = command->alias.text.size ? command->alias.text : ast->name.text;
    uint64_t none_valid = 0;
    wr_scalar values[COLUMNS_MAX];
    wr_vector row[COLUMNS_MAX];
    for (uint32_t at = 0; at < columns.count; at++) {
        row[at] = (wr_vector){.type = columns.fields[at].type, .values = &values[at]};
        if (!contents->is_key[at]) {
            row[at].valid = &none_valid;
        } else if (!find_constant(command->where, table, &columns.fields[at], &values[at])) {
            return true;
        }
    }
    wr_str encoded;
    return edit->is_narrowed = wr_contents_encode(contents, row, 0, &encoded) &&
                               wr_contents_find(contents, encoded, &edit->only);
}
