// ON CONFLICT DO UPDATE, as an UPDATE whose FROM is the rows that have clashed:
//
//   SELECT t.*, the values FROM (VALUES ...) AS t JOIN (VALUES ...) AS excluded ON the key WHERE
//   ...
//
// Each value is spelled as a CAST of its text, which reads back the same.
#include "hub/query.h"
#include "hub/table_parts.h"

#include "data/print.h"
#include "data/row_codec.h"
#include "sql/grammar.h"

#define EXCLUDED WR_STR("excluded")

typedef struct {
    wr_parser p; // only builds
    const wr_object *table;
    wr_str at;
    wr_buffer text;
} builder;

static const wr_ast_expr *spell_value(builder *b, const wr_value *value) {
    wr_ast_expr *literal = wr_new_expr(&b->p, value->null ? WR_AST_NULL : WR_AST_STRING, b->at);
    if (!value->null) {
        b->text.size = 0;
        wr_print_value(&b->text, value);
        const char *text = wr_arena_text(b->p.arena, wr_buffer_str(&b->text));
        if (!text || b->text.failed) wr_parser_no_memory(&b->p);
        literal->text = (wr_str){text, b->text.size};
    }
    wr_ast_expr *cast = wr_new_expr(&b->p, WR_AST_CAST, b->at);
    cast->type = value->type;
    cast->depth = 2;
    cast->weight = 2;
    WR_APPEND(&b->p, &cast->args, literal);
    return cast;
}

// With no rows, it has one of NULLs, which is enough to plan by.
static const wr_ast_from *spell_rows(builder *b, wr_str alias, const char *const *rows,
                                     uint32_t count) {
    const wr_schema columns = b->table->stored;
    wr_ast_query *values = WR_NODE(&b->p, wr_ast_query);
    *values = (wr_ast_query){.kind = WR_AST_VALUES, .at = b->at, .depth = 3};
    for (uint32_t i = 0; i < WR_MAX(count, 1); i++) {
        wr_row_cursor cursor = count ? wr_row_open(rows[i], columns.count) : (wr_row_cursor){0};
        wr_ast_exprs row = {0};
        for (uint32_t at = 0; at < columns.count; at++) {
            const wr_type type = columns.fields[at].type;
            const wr_value value =
                count ? wr_row_next(&cursor, type) : (wr_value){.type = type, .null = true};
            WR_APPEND(&b->p, &row, spell_value(b, &value));
        }
        WR_APPEND(&b->p, &values->rows, row);
    }
    wr_ast_from *from = WR_NODE(&b->p, wr_ast_from);
    *from = (wr_ast_from){.kind = WR_AST_FROM_QUERY,
                          .at = b->at,
                          .query = values,
                          .alias = {alias, b->at},
                          .depth = 4};
    for (uint32_t at = 0; at < columns.count; at++)
        WR_APPEND(&b->p, &from->column_aliases, ((wr_ast_name){columns.fields[at].name, b->at}));
    return from;
}

static const wr_ast_expr *column_of(builder *b, wr_str table, wr_str column) {
    wr_ast_expr *name = wr_new_expr(&b->p, WR_AST_NAME, b->at);
    WR_APPEND(&b->p, &name->parts, ((wr_ast_name){table, b->at}));
    WR_APPEND(&b->p, &name->parts, ((wr_ast_name){column, b->at}));
    return name;
}

static const wr_ast_expr *operation(builder *b, wr_str name, const wr_ast_expr *left,
                                    const wr_ast_expr *right) {
    wr_ast_expr *call = wr_new_expr(&b->p, WR_AST_CALL, b->at);
    call->name = (wr_ast_name){name, b->at};
    call->is_operator = true;
    call->depth = WR_MAX(left->depth, right->depth) + 1;
    call->weight = left->weight + right->weight + 1;
    WR_APPEND(&b->p, &call->args, left);
    WR_APPEND(&b->p, &call->args, right);
    return call;
}

static const wr_ast_expr *same_key(builder *b, wr_str alias) {
    const wr_ast_expr *all = NULL;
    for (uint32_t at = 0; at < b->table->stored.count; at++) {
        if (!b->table->contents->is_key[at]) continue;
        const wr_str name = b->table->stored.fields[at].name;
        const wr_ast_expr *equal =
            operation(b, WR_STR("="), column_of(b, alias, name), column_of(b, EXCLUDED, name));
        all = all ? operation(b, WR_STR("and"), all, equal) : equal;
    }
    return all;
}

static wr_status build_query(wr_conflicts *conflicts, const weir_statement *statement,
                             const wr_object *table, const wr_ast_query **out, wr_error *err) {
    const wr_ast_statement *ast = statement->ast;
    const wr_ast_command *command = ast->command;
    builder b = {.p = {.text = ast->at, .arena = &conflicts->arena, .err = err},
                 .table = table,
                 .at = ast->name.at,
                 .text.budget = &statement->session->budget};
    const wr_ast_name alias = command->alias.text.size ? command->alias : ast->name;

    wr_ast_from *pairs = WR_NODE(&b.p, wr_ast_from);
    *pairs = (wr_ast_from){.kind = WR_AST_FROM_JOIN, .at = b.at, .join.at = b.at, .depth = 5};
    pairs->input = spell_rows(&b, alias.text, conflicts->present, conflicts->count);
    pairs->right = spell_rows(&b, EXCLUDED, conflicts->excluded, conflicts->count);
    pairs->join.on = same_key(&b, alias.text);

    wr_ast_query *query = WR_NODE(&b.p, wr_ast_query);
    *query = (wr_ast_query){.at = b.at, .from = pairs, .where = command->where, .depth = 6};
    wr_ast_expr *star = wr_new_expr(&b.p, WR_AST_STAR, b.at);
    WR_APPEND(&b.p, &star->parts, alias);
    WR_APPEND(&b.p, &query->items, (wr_ast_item){.expr = star});
    for (size_t i = 0; i < command->assignments.count; i++)
        WR_APPEND(&b.p, &query->items, (wr_ast_item){.expr = command->assignments.items[i].value});
    wr_buffer_free(&b.text);
    *out = query;
    return b.p.status;
}

wr_status wr_conflicts_resolve(wr_conflicts *conflicts, weir_statement *statement, wr_object *table,
                               uint64_t *count, wr_error *err) {
    if (conflicts->count == 0) return WR_OK;
    const wr_ast_query *query;
    WR_TRY(build_query(conflicts, statement, table, &query, err));
    WR_TRY(wr_table_rewrite(statement, table, query, count, err));
    conflicts->count = 0;
    wr_arena_clear(&conflicts->arena);
    return WR_OK;
}

// ---- Checking

static bool are_among(const wr_ast_names *some, const wr_ast_names *all) {
    for (size_t i = 0; i < some->count; i++) {
        size_t at = 0;
        while (at < all->count && !wr_name_equal(some->items[i].text, all->items[at].text)) at++;
        if (at == all->count) return false;
    }
    return true;
}

static wr_status plan_update(wr_conflicts *none, weir_statement *statement, const wr_object *table,
                             wr_error *err) {
    const wr_ast_query *query;
    const wr_ast_statement *select;
    wr_schema columns;
    WR_TRY(build_query(none, statement, table, &query, err));
    WR_TRY(wr_table_select_changes(table, statement->ast, query, &none->arena, &select, err));
    return wr_statement_plan_select(statement, select, &none->arena, &columns, err);
}

wr_status wr_table_check_conflict(weir_statement *statement, wr_object *table, wr_error *err) {
    const wr_ast_command *command = statement->ast->command;
    const wr_ast_names *key = &table->statement->primary_key, *named = &command->conflict_columns;
    const bool updates = command->conflict == WR_CONFLICT_UPDATES;
    if ((updates && key->count == 0) ||
        (named->count && !(are_among(named, key) && are_among(key, named)))) {
        wr_error_set(err, WR_BAD_SCRIPT,
                     key->count ? "ON CONFLICT must list the primary key of %s"
                                : "%s has no primary key for ON CONFLICT to go by",
                     wr_quote(table->statement->name.text).text);
        err->at = named->count ? named->items[0].at : statement->ast->name.at;
        err->code = "42P10";
        return WR_BAD_SCRIPT;
    }
    if (!updates) return WR_OK;
    wr_conflicts none = {.arena.pool = &statement->session->pool};
    const wr_status status = plan_update(&none, statement, table, err);
    wr_arena_clear(&none.arena);
    return status;
}
