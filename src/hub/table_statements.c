// UPDATE, DELETE and TRUNCATE.
#include "hub/query.h"
#include "hub/table_parts.h"

#include <stdio.h>

static void refuse_object(const wr_object *object, wr_ast_name name, wr_error *err) {
    const wr_ast_statement_kind kind = object->statement->kind;
    wr_error_set(err, WR_BAD_SCRIPT, "%s is %s, so its rows cannot be changed",
                 wr_quote(name.text).text,
                 kind == WR_AST_TABLE    ? "a table that is read from elsewhere"
                 : kind == WR_AST_STREAM ? "a stream"
                 : kind == WR_AST_VIEW   ? "a view"
                                         : "a sink");
    wr_error_hint(err, "Only a table that has no path takes UPDATE, DELETE and TRUNCATE.");
    err->at = name.at;
    err->code = "42809";
}

static void refuse_name(const wr_edition *edition, wr_ast_name name, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "there is no table %s", wr_quote(name.text).text);
    wr_suggestion suggestion = {.wanted = name.text};
    for (size_t i = 0; i < edition->object_count; i++) {
        const wr_ast_statement *statement = edition->objects[i]->statement;
        if (statement->kind == WR_AST_TABLE) wr_suggestion_offer(&suggestion, statement->name.text);
    }
    wr_error_suggest(err, &suggestion);
    err->at = name.at;
    err->code = "42P01";
}

// The caller releases it.
static wr_status find_table(weir_statement *statement, wr_ast_name name, wr_object **out,
                            wr_error *err) {
    wr_edition *edition = wr_session_edition(statement->session);
    wr_object *object = wr_edition_find(edition, WR_CATALOG_RELATIONS, name.text);
    *out = NULL;
    if (!object) {
        refuse_name(edition, name, err);
    } else if (object->statement->kind != WR_AST_TABLE || !object->contents) {
        refuse_object(object, name, err);
    } else {
        *out = wr_object_retain(object);
    }
    wr_edition_release(edition);
    return *out ? WR_OK : WR_BAD_SCRIPT;
}

static wr_status describe_change(weir_statement *self, wr_arena *arena, wr_statement_shape *out,
                                 wr_error *err) {
    (void)out;
    wr_object *table;
    WR_TRY(find_table(self, self->ast->name, &table, err));
    const wr_ast_statement *select;
    wr_schema columns;
    wr_status status =
        wr_table_select_changes(table, self->ast, self->ast->query, arena, &select, err);
    if (status == WR_OK) status = wr_statement_plan_select(self, select, arena, &columns, err);
    wr_object_release(table);
    return status;
}

static wr_status change(weir_statement *self, wr_object *table, wr_error *err) {
    const wr_ast_command *command = self->ast->command;
    wr_contents *contents = table->contents;
    wr_table_edit *edit;
    WR_TRY(wr_table_edit_of(self, table, &edit, err));
    if (command->kind != WR_COMMAND_UPDATE && !command->where) {
        if (command->kind == WR_COMMAND_DELETE) self->count = contents->rows->live_count;
        if (!wr_contents_remove_all(contents)) return wr_error_no_memory(err);
    } else {
        if (!wr_table_narrow(edit, self->ast)) return wr_error_no_memory(err);
        const wr_status status = wr_table_rewrite(self, table, self->ast->query, &self->count, err);
        edit->is_narrowed = false;
        WR_TRY(status);
    }
    return wr_contents_stage(contents, &self->session->pending, err);
}

static wr_status change_named(weir_statement *self, wr_ast_name name, wr_error *err) {
    // First, so that the name still means that table at the commit.
    WR_TRY(wr_session_start_changing(self, err));
    wr_object *table;
    WR_TRY(find_table(self, name, &table, err));
    const wr_status status = change(self, table, err);
    wr_object_release(table);
    return status;
}

static wr_status run_change(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                            wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    self->count = 0;
    WR_TRY(change_named(self, self->ast->name, err));
    (void)snprintf(self->tag, sizeof self->tag, "%s %" PRIu64,
                   self->ast->command->kind == WR_COMMAND_UPDATE ? "UPDATE" : "DELETE",
                   self->count);
    *is_done = true;
    return WR_OK;
}

static wr_status run_truncate(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                              wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    const wr_ast_names *names = &self->ast->command->names;
    for (size_t i = 0; i < names->count; i++) WR_TRY(change_named(self, names->items[i], err));
    (void)snprintf(self->tag, sizeof self->tag, "TRUNCATE TABLE");
    *is_done = true;
    return WR_OK;
}

const wr_statement_class wr_change_class = {.size = sizeof(weir_statement),
                                            .kind = WEIR_CHANGES,
                                            .needs = WR_MAY_WRITE,
                                            .describe = describe_change,
                                            .next = run_change};

const wr_statement_class wr_truncate_class = {.size = sizeof(weir_statement),
                                              .kind = WEIR_CHANGES,
                                              .needs = WR_MAY_WRITE,
                                              .next = run_truncate};
