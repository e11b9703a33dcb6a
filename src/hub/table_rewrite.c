// Changes to rows that are there. A SELECT over a snapshot finds them and computes their new
// values, so a statement may use all of SQL, and never meets the rows that it has itself written.
#include "hub/query.h"
#include "hub/table_parts.h"

static uint32_t find_column(wr_schema columns, wr_str name) {
    for (uint32_t i = 0; i < columns.count; i++) {
        if (wr_name_equal(columns.fields[i].name, name)) return i;
    }
    return WR_NONE;
}

static void explain_assignment(const wr_object *table, wr_ast_name name, wr_error *err) {
    if (find_column(table->columns, name.text) != WR_NONE) {
        wr_error_set(err, WR_BAD_SCRIPT, "column %s is computed, so it cannot be set",
                     wr_quote(name.text).text);
        err->code = "428C9";
    } else {
        wr_error_set(err, WR_BAD_SCRIPT, "%s has no column %s",
                     wr_quote(table->statement->name.text).text, wr_quote(name.text).text);
        err->code = "42703";
        wr_suggestion suggestion = {.wanted = name.text};
        for (uint32_t i = 0; i < table->stored.count; i++)
            wr_suggestion_offer(&suggestion, table->stored.fields[i].name);
        wr_error_suggest(err, &suggestion);
    }
    err->at = name.at;
}

wr_status wr_table_select_changes(const wr_object *table, const wr_ast_statement *ast,
                                  const wr_ast_query *query, wr_arena *arena,
                                  const wr_ast_statement **out, wr_error *err) {
    const size_t count = ast->command->assignments.count;
    wr_ast_column *targets = WR_NEW(arena, wr_ast_column, count);
    if (!targets) return wr_error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const wr_ast_name name = ast->command->assignments.items[i].column;
        const uint32_t at = find_column(table->stored, name.text);
        if (at == WR_NONE) {
            explain_assignment(table, name, err);
            return WR_BAD_SCRIPT;
        }
        targets[i] = *wr_table_column(table, at);
    }
    const wr_ast_command command = {.kind = WR_COMMAND_UPDATE};
    const wr_ast_statement update = {
        .kind = WR_AST_COMMAND, .at = ast->at, .query = query, .command = &command};
    wr_ast_script script;
    WR_TRY(wr_script_of_write(&update, targets, count, NULL, 0, arena, &script, err));
    *out = script.statements.items[0];
    return WR_OK;
}

typedef struct {
    wr_object *table;
    const wr_ast_command *command;
    wr_arena arena;
    wr_vector *before, *after; // the stored columns of the batch in hand
    uint64_t count;

    // New rows wait here if the key is assigned, since it may be one that a later row gives up.
    bool moves_keys;
    WR_ARRAY(wr_str) moved;
} rewriting;

// What SELECT * gave comes first, which may have computed columns too; or just the stored ones.
static void pick_columns(rewriting *work, wr_schema columns, const wr_batch *rows) {
    const wr_schema stored = work->table->stored;
    const size_t assigned = work->command->assignments.count;
    for (uint32_t at = 0; at < stored.count; at++) {
        work->before[at] = rows->columns[find_column(columns, stored.fields[at].name)];
        work->after[at] = work->before[at];
    }
    for (size_t i = 0; i < assigned; i++) {
        const uint32_t at = find_column(stored, work->command->assignments.items[i].column.text);
        work->after[at] = rows->columns[columns.count - assigned + i];
        work->moves_keys |= work->table->contents->is_key && work->table->contents->is_key[at];
    }
}

static wr_status rewrite_row(rewriting *work, uint32_t slot, wr_error *err) {
    wr_contents *contents = work->table->contents;
    wr_str row;
    wr_stored_row *present;
    if (!wr_contents_encode(contents, work->before, slot, &row) ||
        !wr_contents_find(contents, row, &present))
        return wr_error_no_memory(err);
    if (!present)
        return WR_FAIL_AS(err, WR_FAILED, "21000", "the statement would change a row twice");
    if (work->command->assignments.count == 0)
        return wr_contents_remove(contents, present) ? WR_OK : wr_error_no_memory(err);

    if (!wr_contents_encode(contents, work->after, slot, &row)) return wr_error_no_memory(err);
    if (wr_str_equal(row, wr_stored_row_bytes(present))) return WR_OK;
    bool ok = wr_contents_remove(contents, present);
    if (ok && work->moves_keys) {
        row.data = wr_arena_copy(&work->arena, row.data, row.size);
        ok = row.data && WR_ARENA_PUSH(&work->arena, &work->moved, row);
    } else {
        ok = ok && wr_contents_add(contents, row);
    }
    return ok ? WR_OK : wr_error_no_memory(err);
}

static wr_status rewrite_rows(void *context, wr_schema columns, wr_batch *rows, wr_error *err) {
    rewriting *work = context;
    pick_columns(work, columns, rows);
    if (work->command->assignments.count)
        WR_TRY(wr_table_check_nulls(work->table, work->after, rows, err));
    for (uint32_t i = 0; i < rows->count; i++) WR_TRY(rewrite_row(work, rows->rows[i], err));
    work->count += rows->count;
    return WR_OK;
}

static wr_status run(rewriting *work, weir_statement *statement, const wr_ast_query *query,
                     wr_error *err) {
    work->before = WR_NEW(&work->arena, wr_vector, work->table->stored.count);
    work->after = WR_NEW(&work->arena, wr_vector, work->table->stored.count);
    if (!work->before || !work->after) return wr_error_no_memory(err);
    const wr_ast_statement *select = NULL;
    WR_TRY(wr_table_select_changes(work->table, statement->ast, query, &work->arena, &select, err));
    WR_TRY(wr_statement_run_select(statement, select, rewrite_rows, work, err));
    for (size_t i = 0; i < work->moved.count; i++)
        WR_TRY(wr_table_add_row(work->table, work->moved.items[i], err));
    return WR_OK;
}

wr_status wr_table_rewrite(weir_statement *statement, wr_object *table, const wr_ast_query *query,
                           uint64_t *count, wr_error *err) {
    rewriting work = {.table = table,
                      .command = statement->ast->command,
                      .arena.pool = &statement->session->pool};
    const wr_status status = run(&work, statement, query, err);
    wr_arena_clear(&work.arena);
    *count += work.count;
    return status;
}
