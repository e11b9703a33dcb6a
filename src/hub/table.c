#include "hub/table_parts.h"

#include "data/print.h"
#include "data/row_codec.h"

// ---- Edits

static void end_edit(wr_table_edit *edit) {
    wr_object *table = edit->table;
    table->contents->edit = NULL;
    wr_free(&table->contents->budget, edit, sizeof *edit);
    wr_object_release(table);
}

static void apply_edit(wr_effect *effect, uint64_t commit) {
    wr_table_edit *edit = (wr_table_edit *)effect;
    wr_contents_accept(edit->table->contents, commit);
    // A failure only leaves the log longer, until the next commit tries again.
    wr_error err;
    const wr_status ignored = wr_contents_compact(edit->table->contents, 0, &err);
    (void)ignored;
    end_edit(edit);
}

static void discard_edit(wr_effect *effect) {
    wr_table_edit *edit = (wr_table_edit *)effect;
    wr_contents_revert(edit->table->contents);
    end_edit(edit);
}

wr_status wr_table_edit_of(weir_statement *statement, wr_object *table, wr_table_edit **out,
                           wr_error *err) {
    WR_TRY(wr_session_start_changing(statement, err));
    wr_contents *contents = table->contents;
    if (!contents->edit) {
        if (!(contents->edit = wr_alloc(&contents->budget, sizeof *contents->edit)))
            return wr_error_no_memory(err);
        *contents->edit = (wr_table_edit){.effect = {.apply = apply_edit, .discard = discard_edit},
                                          .table = wr_object_retain(table)};
        wr_session_add_effect(statement->session, &contents->edit->effect);
    }
    *out = contents->edit;
    return WR_OK;
}

bool wr_table_has_pending(const wr_object *table) {
    return table->contents->edit && table->contents->draft.count;
}

wr_status wr_table_snapshot(weir_session *session, wr_object *table, wr_snapshot **out,
                            wr_error *err) {
    wr_contents *contents = table->contents;
    const wr_table_edit *edit = session->is_changing ? contents->edit : NULL;
    if (!edit) return wr_snapshot_take(contents, NULL, NULL, NULL, out, err);
    return edit->is_narrowed ? wr_snapshot_of_row(contents, edit->only, out, err)
                             : wr_snapshot_of_draft(contents, out, err);
}

// ---- Constraints

const wr_ast_column *wr_table_column(const wr_object *table, uint32_t at) {
    const wr_ast_column *column = table->statement->columns.items;
    while (!wr_name_equal(column->name.text, table->stored.fields[at].name)) column++;
    return column;
}

wr_status wr_table_check_nulls(const wr_object *table, const wr_vector *columns,
                               const wr_batch *rows, wr_error *err) {
    const bool *is_key = table->contents->is_key;
    for (uint32_t at = 0; at < table->stored.count; at++) {
        if (!columns[at].valid) continue;
        if (!(is_key && is_key[at]) && !wr_table_column(table, at)->not_null) continue;
        for (uint32_t i = 0; i < rows->count; i++) {
            if (wr_vector_has(&columns[at], rows->rows[i])) continue;
            return WR_FAIL_AS(err, WR_BAD_ROW, "23502", "column %s of %s cannot be NULL%s",
                              wr_quote(table->stored.fields[at].name).text,
                              wr_quote(table->statement->name.text).text,
                              is_key && is_key[at] ? ", since it is in the primary key" : "");
        }
    }
    return WR_OK;
}

static wr_status refuse_duplicate(const wr_object *table, wr_str row, wr_error *err) {
    wr_buffer key = {.budget = &table->contents->budget};
    wr_row_cursor cursor = wr_row_open(row.data, table->stored.count);
    for (uint32_t at = 0; at < table->stored.count; at++) {
        const wr_field *field = &table->stored.fields[at];
        const wr_value value = wr_row_next(&cursor, field->type);
        if (!table->contents->is_key[at]) continue;
        if (key.size) wr_buffer_add_text(&key, ", ");
        wr_buffer_add(&key, field->name);
        wr_buffer_add_text(&key, " = ");
        wr_print_value(&key, &value);
    }
    wr_error_set(err, WR_BAD_ROW, "duplicate key: %s already has a row with %s",
                 wr_quote(table->statement->name.text).text, wr_quote(wr_buffer_str(&key)).text);
    wr_error_hint(err, "Change that row with UPDATE, or give INSERT an ON CONFLICT clause.");
    err->code = "23505";
    wr_buffer_free(&key);
    return WR_BAD_ROW;
}

wr_status wr_table_add_row(const wr_object *table, wr_str row, wr_error *err) {
    wr_stored_row *present = NULL;
    if (table->contents->is_key && !wr_contents_find(table->contents, row, &present))
        return wr_error_no_memory(err);
    if (present) return refuse_duplicate(table, row, err);
    return wr_contents_add(table->contents, row) ? WR_OK : wr_error_no_memory(err);
}

// ---- INSERT

static bool is_listed(const wr_conflicts *conflicts, const wr_stored_row *row) {
    for (uint32_t i = 0; i < conflicts->count; i++) {
        if (conflicts->present[i] == row->bytes) return true;
    }
    return false;
}

// A key that comes twice is updated twice, the second time as the first left it.
static wr_status upsert(weir_statement *statement, wr_object *table, const wr_batch *rows,
                        wr_conflicts *conflicts, uint64_t *count, wr_error *err) {
    wr_contents *contents = table->contents;
    const bool updates = statement->ast->command->conflict == WR_CONFLICT_UPDATES;
    for (uint32_t i = 0; i < rows->count;) {
        wr_str row;
        wr_stored_row *present;
        if (!wr_contents_encode(contents, rows->columns, rows->rows[i], &row) ||
            !wr_contents_find(contents, row, &present))
            return wr_error_no_memory(err);
        if (!present) {
            if (!wr_contents_add(contents, row)) return wr_error_no_memory(err);
            ++*count;
        } else if (conflicts->count == WR_CONFLICTS_MAX || is_listed(conflicts, present)) {
            WR_TRY(wr_conflicts_resolve(conflicts, statement, table, count, err));
            continue;
        } else if (updates) {
            const char *excluded = wr_arena_copy(&conflicts->arena, row.data, row.size);
            if (!excluded) return wr_error_no_memory(err);
            conflicts->present[conflicts->count] = present->bytes;
            conflicts->excluded[conflicts->count++] = excluded;
        }
        i++;
    }
    return wr_conflicts_resolve(conflicts, statement, table, count, err);
}

static wr_status add_rows(const wr_object *table, const wr_batch *rows, wr_error *err) {
    for (uint32_t i = 0; i < rows->count; i++) {
        wr_str row;
        if (!wr_contents_encode(table->contents, rows->columns, rows->rows[i], &row))
            return wr_error_no_memory(err);
        WR_TRY(wr_table_add_row(table, row, err));
    }
    return WR_OK;
}

wr_status wr_table_insert(weir_statement *statement, wr_object *table, wr_batch *rows,
                          uint64_t *count, wr_error *err) {
    wr_table_edit *edit;
    WR_TRY(wr_table_edit_of(statement, table, &edit, err));
    WR_TRY(wr_table_check_nulls(table, rows->columns, rows, err));
    const wr_ast_command *command = statement->ast ? statement->ast->command : NULL;
    if (table->contents->is_key && command && command->conflict != WR_CONFLICT_FAILS) {
        wr_conflicts conflicts = {.arena.pool = &statement->session->pool};
        const wr_status status = upsert(statement, table, rows, &conflicts, count, err);
        wr_arena_clear(&conflicts.arena);
        WR_TRY(status);
    } else {
        WR_TRY(add_rows(table, rows, err));
        *count += rows->count;
    }
    WR_TRY(wr_contents_check_room(table, err));
    return wr_contents_stage(table->contents, &statement->session->pending, err);
}
