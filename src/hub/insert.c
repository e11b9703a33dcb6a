// INSERT. The rows of a plain VALUES are computed here, with no plan.
#include "hub/query.h"
#include "hub/table.h"
#include "hub/write.h"

typedef struct {
    wr_write write;
    const wr_ast_query *query;
    wr_plan_options options;
    wr_connect_context connect;
    wr_assigner *assigner; // made when a batch first needs it
    bool needs_plan;       // a value has turned out to
} insertion;

static bool is_plain_values(const wr_ast_query *query) {
    return query && query->kind == WR_AST_VALUES && !query->with.count && !query->order.count &&
           !query->limit && !query->offset;
}

// Without a list of columns, the values go to the first ones.
static wr_status match_width(wr_write *write, size_t width, wr_error *err) {
    const wr_ast_statement *ast = write->statement->ast;
    const uint32_t count = write->given.count;
    if (width == count || (width < count && !ast->command->columns.count)) {
        write->given.count = (uint32_t)width;
        return WR_OK;
    }
    wr_error_set(err, WR_BAD_SCRIPT, "INSERT has %zu value%s for %" PRIu32 " column%s", width,
                 width == 1 ? "" : "s", count, count == 1 ? "" : "s");
    if (write->rules->all.count > write->rules->stored.count)
        wr_error_hint(err, "A computed column takes no value.");
    err->code = "42601";
    err->at = ast->query->at;
    return WR_BAD_SCRIPT;
}

static wr_status open_insertion(insertion *in, weir_statement *self, bool only_looks,
                                wr_error *err) {
    const wr_ast_command *command = self->ast->command;
    wr_write *write = &in->write;
    in->query = self->ast->query;
    in->needs_plan = in->query && !is_plain_values(in->query);
    WR_TRY(wr_write_open(write, self, self->ast->name, &command->columns, only_looks, err));
    WR_TRY(wr_write_check_takes_rows(write, err));
    if (command->conflict != WR_CONFLICT_FAILS && !write->object->contents) {
        wr_error_set(err, WR_BAD_SCRIPT, "ON CONFLICT is for tables, and %s is a stream",
                     wr_quote(self->ast->name.text).text);
        wr_error_hint(err,
                      "In a stream with a PRIMARY KEY, each row replaces the one with its key.");
        err->code = "42809";
        return WR_BAD_SCRIPT;
    }
    if (write->object->contents) WR_TRY(wr_table_check_conflict(self, write->object, err));
    in->connect = (wr_connect_context){.system = &self->session->hub->engine->system,
                                       .pool = write->arena.pool,
                                       .limits = write->limits};
    in->options = (wr_plan_options){
        .catalog = write->edition->catalog, .connect = &in->connect, .limits = write->limits};
    if (in->needs_plan) return WR_OK;
    return match_width(write, in->query ? in->query->rows.items[0].count : 0, err);
}

// ---- VALUES

// False if it takes more than reading its text, or if that fails.
static bool read_literal(const wr_write *write, const wr_ast_expr *ast, wr_value *out) {
    const wr_kind kind = out->type.kind;
    const wr_ast_parameter *parameter = ast->kind == WR_AST_PARAMETER ? ast->parameter : NULL;
    out->null = ast->kind == WR_AST_NULL || (parameter && parameter->null);
    if (out->null) return true;
    if (parameter)
        return (parameter->type.kind == WR_NULL || parameter->type.kind == kind) &&
               wr_write_parse(write, parameter->value, out->type, &out->as);
    return (ast->kind == WR_AST_STRING ||
            (ast->kind == WR_AST_NUMBER && (kind == WR_BIGINT || kind == WR_DOUBLE))) &&
           wr_write_parse(write, ast->text, out->type, &out->as);
}

// NULL with no error if only a plan can compute it, or say what is wrong with it.
static const wr_expr *bind_value(insertion *in, const wr_ast_expr *ast, wr_field column,
                                 wr_error *err) {
    if (!in->assigner)
        in->assigner = wr_assigner_create(&in->options, &in->write.statement->script->tree);
    if (!in->assigner) return (void)wr_error_no_memory(err), NULL;
    err->status = WR_OK;
    const wr_expr *expr =
        ast->holds_query ? NULL : wr_assigner_bind(in->assigner, ast, column, err);
    if (expr && !expr->is_deferred) return expr;
    const bool is_literal =
        ast->kind == WR_AST_STRING || ast->kind == WR_AST_NUMBER || ast->kind == WR_AST_PARAMETER;
    const bool is_mismatch = err->status != WR_OK && err->code && !strcmp(err->code, "42804");
    if (err->status == WR_BAD_SCRIPT && is_literal && !is_mismatch) err->status = WR_BAD_ROW;
    in->needs_plan = err->status == WR_OK || (err->status == WR_BAD_SCRIPT && !is_mismatch);
    return NULL;
}

static wr_status compute(insertion *in, const wr_ast_expr *ast, uint32_t column, wr_batch *rows,
                         wr_value *out, wr_error *err) {
    const wr_write *write = &in->write;
    const wr_expr *expr = write->rules->columns[write->targets[column]].fallback;
    if (ast->kind != WR_AST_DEFAULT) expr = bind_value(in, ast, write->given.fields[column], err);
    out->null = true;
    if (!expr) return ast->kind == WR_AST_DEFAULT || in->needs_plan ? WR_OK : err->status;
    wr_eval eval = wr_write_eval(write, rows);
    eval.size = 1;
    wr_vector one;
    if (!wr_eval_vector(&eval, expr, wr_all_rows, 1, &one)) return wr_error_no_memory(err);
    if (eval.failures.count) return WR_FAIL(err, WR_BAD_ROW, "%s", eval.failures.messages[0]);
    *out = wr_vector_get(&one, 0);
    if (out->null || !wr_kind_is_text(out->type.kind)) return WR_OK;
    return wr_text_copy(&rows->arena, wr_text_str(&out->as.text), &out->as.text)
               ? WR_OK
               : wr_error_no_memory(err);
}

static wr_status fill_row(insertion *in, size_t nth, wr_batch *rows, uint32_t row, wr_error *err) {
    const wr_write *write = &in->write;
    for (uint32_t column = 0; column < write->given.count && !in->needs_plan; column++) {
        const wr_ast_expr *ast = in->query->rows.items[nth].items[column];
        wr_vector *values = &rows->columns[column];
        wr_value value = {.type = values->type};
        const wr_status status =
            read_literal(write, ast, &value) ? WR_OK : compute(in, ast, column, rows, &value, err);
        if (status == WR_BAD_ROW)
            wr_error_where(err, "%s, row %zu, column %s",
                           wr_quote(write->object->statement->name.text).text, nth + 1,
                           wr_quote(write->given.fields[column].name).text);
        WR_TRY(status);
        if (value.null) value.as.i128 = 0;
        if (value.null && !wr_vector_set_null(values, row, rows->size, &rows->arena))
            return wr_error_no_memory(err);
        wr_vector_set(values, row, &value.as);
    }
    return WR_OK;
}

static wr_status fill_batch(insertion *in, size_t first, wr_batch *rows, wr_error *err) {
    const wr_schema given = in->write.given;
    for (uint32_t i = 0; i < given.count; i++) {
        if (!wr_vector_init(&rows->columns[i], given.fields[i].type, rows->size, &rows->arena))
            return wr_error_no_memory(err);
    }
    in->assigner = NULL;
    wr_status status = WR_OK;
    for (uint32_t row = 0; status == WR_OK && row < rows->size; row++)
        status = fill_row(in, first + row, rows, row, err);
    wr_assigner_destroy(in->assigner);
    return status;
}

// None is written until all are known to need no plan.
static wr_status insert_values(insertion *in, wr_error *err) {
    wr_write *write = &in->write;
    const size_t height = in->query ? in->query->rows.count : 1;
    const size_t count = (height - 1) / WR_BATCH_ROWS_MAX + 1;
    wr_batch **batches = WR_NEW(&write->arena, wr_batch *, count);
    if (!batches) return wr_error_no_memory(err);
    wr_status status = WR_OK;
    for (size_t i = 0; status == WR_OK && !in->needs_plan && i < count; i++) {
        const size_t first = i * WR_BATCH_ROWS_MAX;
        batches[i] =
            wr_batch_create(write->arena.pool, (uint32_t)WR_MIN(height - first, WR_BATCH_ROWS_MAX),
                            write->given.count);
        status = batches[i] ? fill_batch(in, first, batches[i], err) : wr_error_no_memory(err);
    }
    for (size_t i = 0; i < count; i++) {
        if (status == WR_OK && !in->needs_plan) status = wr_write_rows(write, batches[i], err);
        wr_batch_release(batches[i]);
    }
    return status;
}

// ---- Queries

static wr_ast_column declared_as(const wr_write *write, wr_field field) {
    const wr_ast_statement *object = write->object->statement;
    for (size_t i = 0; i < object->columns.count; i++) {
        if (wr_name_equal(object->columns.items[i].name.text, field.name))
            return object->columns.items[i];
    }
    return (wr_ast_column){.name = {field.name, object->name.at}, .type = field.type};
}

// The query, with each value cast to its column's type.
static wr_status make_select(insertion *in, const wr_ast_statement **out, wr_error *err) {
    wr_write *write = &in->write;
    const wr_ast_statement *ast = write->statement->ast;
    wr_ast_script script;
    if (!is_plain_values(in->query)) {
        wr_schema columns;
        WR_TRY(wr_script_of_query(in->query, &write->arena, &script, err));
        WR_TRY(wr_statement_plan_select(write->statement, script.statements.items[0], &write->arena,
                                        &columns, err));
        WR_TRY(match_width(write, columns.count, err));
    }
    wr_ast_column *targets = WR_NEW(&write->arena, wr_ast_column, write->given.count);
    if (!targets) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < write->given.count; i++)
        targets[i] = declared_as(write, write->given.fields[i]);
    WR_TRY(
        wr_script_of_write(ast, targets, write->given.count, NULL, 0, &write->arena, &script, err));
    *out = script.statements.items[0];
    return WR_OK;
}

// The rows may tell where they came from, but that is not where they are in this statement.
static wr_status take_rows(void *context, wr_schema columns, wr_batch *rows, wr_error *err) {
    wr_write *write = context;
    if (rows->punctuation) return WR_OK;
    wr_batch *own = wr_batch_derive(write->arena.pool, rows, columns.count);
    if (!own) return wr_error_no_memory(err);
    own->origin = NULL;
    own->origin_rows = NULL;
    const wr_status status = wr_write_rows(write, own, err);
    wr_batch_release(own);
    return status;
}

// ---- The statement

// Notes the types of the parameters that are whole values. False if any other value has one.
static bool type_parameters(const insertion *in) {
    size_t found = 0;
    for (size_t row = 0; in->query && row < in->query->rows.count; row++) {
        for (uint32_t column = 0; column < in->write.given.count; column++) {
            const wr_ast_expr *ast = in->query->rows.items[row].items[column];
            if (ast->kind != WR_AST_PARAMETER) continue;
            wr_type *used_as = ast->parameter->used_as;
            if (used_as && used_as->kind == WR_NULL) *used_as = in->write.given.fields[column].type;
            found++;
        }
    }
    return found == in->write.statement->script->tree.parameters.count;
}

static wr_status describe(weir_statement *self, wr_arena *arena, wr_statement_shape *out,
                          wr_error *err) {
    insertion in;
    wr_status status = open_insertion(&in, self, true, err);
    out->changes_table = status == WR_OK && in.write.object->contents;
    if (status == WR_OK && in.query && (in.needs_plan || !type_parameters(&in))) {
        const wr_ast_statement *select;
        wr_schema unused;
        status = make_select(&in, &select, err);
        if (status == WR_OK) status = wr_statement_plan_select(self, select, arena, &unused, err);
    }
    wr_write_close(&in.write);
    return status;
}

static wr_status insert(insertion *in, weir_statement *self, wr_error *err) {
    WR_TRY(open_insertion(in, self, false, err));
    if (!in->needs_plan) WR_TRY(insert_values(in, err));
    if (in->needs_plan) {
        const wr_ast_statement *select;
        WR_TRY(make_select(in, &select, err));
        WR_TRY(wr_statement_run_select(self, select, take_rows, &in->write, err));
    }
    return wr_write_finish(&in->write, "INSERT 0", err);
}

static wr_status next(weir_statement *self, int64_t timeout_us, wr_batch **rows, wr_schema *columns,
                      bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    insertion in;
    const wr_status status = insert(&in, self, err);
    wr_write_close(&in.write);
    *is_done = status == WR_OK;
    return status;
}

const wr_statement_class wr_insert_class = {.size = sizeof(weir_statement),
                                            .kind = WEIR_APPENDS,
                                            .needs = WR_MAY_WRITE,
                                            .describe = describe,
                                            .next = next};
