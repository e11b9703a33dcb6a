// EXPLAIN, which gives a plan a line to a row.
#include "hub/select.h"
#include "sql/command.h"

#include <stdio.h>

typedef struct {
    weir_statement statement;
    wr_buffer text;
    size_t given;
    bool is_planned, is_one_row;
} explaining;

static const wr_field plan_field = {{"QUERY PLAN", sizeof "QUERY PLAN" - 1}, {.kind = WR_TEXT}};

static wr_status find_format(const wr_ast_statement *ast, wr_explain_format *format,
                             wr_error *err) {
    static const char *const names[] = {
        [WR_EXPLAIN_TEXT] = "text", [WR_EXPLAIN_JSON] = "json", [WR_EXPLAIN_DOT] = "dot"};
    *format = WR_EXPLAIN_TEXT;
    for (size_t i = 0; i < ast->options.count; i++) {
        const wr_ast_option *option = &ast->options.items[i];
        const wr_str value = option->value ? option->value->text : (wr_str){0};
        for (*format = 0;
             *format < WR_COUNT(names) && !wr_name_equal(value, wr_str_of(names[*format]));)
            ++*format;
        if (wr_name_equal(option->name.text, WR_STR("format")) && *format < WR_COUNT(names))
            continue;
        wr_error_set(err, WR_BAD_SCRIPT, "EXPLAIN takes only the option FORMAT: text, json or dot");
        err->at = option->name.at;
        return WR_BAD_SCRIPT;
    }
    return WR_OK;
}

// A definition is explained by the query that it would keep running.
static wr_status plan(weir_statement *statement, wr_hub_query **out, wr_error *err) {
    const wr_ast_statement *inner = statement->ast->command->inner;
    if (inner->kind == WR_AST_QUERY || inner->kind == WR_AST_COMMAND)
        return wr_plan_reading(statement, inner, out, err);
    if (!inner->query) {
        wr_error_set(err, WR_BAD_SCRIPT, "this definition has no query to explain");
        err->at = inner->name.at;
        return WR_BAD_SCRIPT;
    }
    const wr_ast_statement select = {.kind = WR_AST_QUERY,
                                     .at = inner->at,
                                     .query = inner->query,
                                     .column_aliases = inner->column_aliases,
                                     .emits_changes =
                                         inner->emits_changes || inner->is_materialized};
    const wr_query_spec spec = {.edition = wr_session_edition(statement->session),
                                .reading = WR_READ_KEPT,
                                .ast = &select,
                                .statement = statement,
                                .only_plans = true};
    const wr_status status = wr_hub_query_open(&spec, out, err);
    wr_edition_release(spec.edition);
    return status;
}

static wr_status explain(explaining *self, wr_error *err) {
    wr_explain_format format;
    wr_hub_query *query;
    WR_TRY(find_format(self->statement.ast, &format, err));
    WR_TRY(plan(&self->statement, &query, err));
    self->text.budget = &self->statement.session->budget;
    wr_plan_explain(query->query->plan, format, &self->text);
    wr_hub_query_close(query);
    self->is_planned = true;
    self->is_one_row = format != WR_EXPLAIN_TEXT;
    return self->text.failed ? wr_error_no_memory(err) : WR_OK;
}

static wr_status describe(weir_statement *statement, wr_arena *arena, wr_statement_shape *out,
                          wr_error *err) {
    (void)arena;
    wr_hub_query *query;
    WR_TRY(plan(statement, &query, err));
    wr_hub_query_close(query);
    out->columns = (wr_schema){&plan_field, 1};
    return WR_OK;
}

static bool take_lines(explaining *self, wr_batch *batch) {
    if (!wr_vector_init(batch->columns, plan_field.type, batch->size, &batch->arena)) return false;
    uint32_t count = 0;
    for (; count < batch->size && self->given < self->text.size; count++) {
        wr_str line = {self->text.data + self->given, self->text.size - self->given};
        const char *end = self->is_one_row ? memrchr(line.data, '\n', line.size)
                                           : memchr(line.data, '\n', line.size);
        if (end) line.size = (size_t)(end - line.data);
        self->given += line.size + 1;
        if (!wr_text_copy(&batch->arena, line, &batch->columns->texts[count])) return false;
    }
    batch->size = batch->count = count;
    return true;
}

static wr_status next(weir_statement *statement, int64_t timeout_us, wr_batch **rows,
                      wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us;
    explaining *self = (explaining *)statement;
    if (!self->is_planned) WR_TRY(explain(self, err));
    *columns = (wr_schema){&plan_field, 1};
    if ((*is_done = self->given >= self->text.size)) {
        (void)snprintf(statement->tag, sizeof statement->tag, "EXPLAIN");
        return WR_OK;
    }
    wr_batch *batch = wr_batch_create(&statement->session->pool, WR_BATCH_ROWS_MAX, 1);
    if (!batch || !take_lines(self, batch)) {
        wr_batch_release(batch);
        return wr_error_no_memory(err);
    }
    statement->count += batch->count;
    *rows = batch;
    return WR_OK;
}

static void reset(weir_statement *statement) {
    explaining *self = (explaining *)statement;
    wr_buffer_free(&self->text);
    self->given = 0;
    self->is_planned = false;
}

const wr_statement_class wr_explain_class = {.size = sizeof(explaining),
                                             .kind = WEIR_READS,
                                             .needs = WR_MAY_READ,
                                             .describe = describe,
                                             .next = next,
                                             .reset = reset};
