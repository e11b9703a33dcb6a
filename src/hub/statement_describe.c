// What a statement takes and gives.
#include "hub/interrupt.h"
#include "hub/statement.h"

typedef struct wr_described {
    wr_arena arena;
    wr_schema columns;
    weir_description description;
    bool is_told; // the caller has had it
} wr_described;

void wr_statement_forget_description(weir_statement *statement) {
    if (!statement->described) return;
    wr_arena_clear(&statement->described->arena);
    wr_free(&statement->session->budget, statement->described, sizeof(wr_described));
    statement->described = NULL;
}

// What nothing has given a type is text, as in PostgreSQL.
static const char *name_of(wr_type type, wr_arena *arena) {
    const wr_type_label label = wr_type_name(type.kind == WR_NULL ? WR_TYPE(WR_TEXT) : type);
    return wr_arena_text(arena, wr_str_of(label.text));
}

static bool name_columns(wr_described *d, wr_schema columns) {
    weir_column *named = WR_NEW(&d->arena, weir_column, columns.count);
    wr_field *fields = WR_NEW(&d->arena, wr_field, columns.count);
    if (!named || !fields) return false;
    for (uint32_t i = 0; i < columns.count; i++) {
        const wr_field *field = &columns.fields[i];
        named[i] =
            (weir_column){wr_arena_text(&d->arena, field->name), name_of(field->type, &d->arena)};
        if (!named[i].name || !named[i].type) return false;
        fields[i] = (wr_field){{named[i].name, field->name.size}, field->type};
    }
    d->columns = (wr_schema){fields, columns.count};
    d->description.columns = named;
    d->description.column_count = columns.count;
    return true;
}

static bool name_parameters(wr_described *d, const weir_statement *statement,
                            const wr_type *used_as) {
    const char **names = WR_NEW(&d->arena, const char *, statement->argument_count);
    for (uint32_t i = 0; names && i < statement->argument_count; i++) {
        const wr_type declared = statement->arguments[i].type;
        if (!(names[i] = name_of(declared.kind == WR_NULL ? used_as[i] : declared, &d->arena)))
            return false;
    }
    d->description.parameter_types = names;
    d->description.parameter_count = statement->argument_count;
    return names != NULL;
}

static wr_status describe(weir_statement *statement, wr_error *err) {
    WR_TRY(wr_statement_check_rights(statement, err));
    wr_statement_forget_description(statement);
    wr_described *d = statement->described =
        wr_alloc_zeroed(&statement->session->budget, sizeof *d);
    if (!d) return wr_error_no_memory(err);
    d->arena.pool = &statement->session->pool;
    wr_type *used_as = WR_NEW(&d->arena, wr_type, statement->argument_count);
    if (!used_as) return wr_error_no_memory(err);

    wr_statement_shape shape = {.argument_types = used_as};
    if (statement->phase != WR_STATEMENT_STARTED)
        WR_TRY(wr_statement_fill_parameters(statement, used_as, err));
    if (statement->methods->describe)
        WR_TRY(statement->methods->describe(statement, &d->arena, &shape, err));
    d->description = (weir_description){
        .kind = shape.changes_table ? WEIR_CHANGES : statement->methods->kind,
        .copies_in = shape.copies_in,
        .copies_out = shape.copies_out || statement->copy_out,
        .copy_format = statement->copy_out ? statement->copy_out->format : shape.copy_format};
    if (name_columns(d, shape.columns) && name_parameters(d, statement, used_as)) return WR_OK;
    return wr_error_no_memory(err);
}

void wr_statement_promise_columns(weir_statement *statement) {
    statement->described->is_told = true;
}

weir_status weir_statement_describe(weir_statement *statement, const weir_description **description,
                                    weir_error **error) {
    *description = NULL;
    wr_error err;
    wr_status status = WR_OK;
    const bool is_running = statement->phase == WR_STATEMENT_STARTED;
    if (!is_running || !statement->described) status = describe(statement, &err);
    if (status != WR_OK) {
        wr_statement_forget_description(statement);
        return wr_statement_report(statement, status, &err, error);
    }
    wr_statement_promise_columns(statement);
    *description = &statement->described->description;
    return WEIR_OK;
}

wr_status wr_statement_columns(weir_statement *statement, wr_schema *columns, wr_error *err) {
    const wr_status status = statement->described ? WR_OK : describe(statement, err);
    if (status == WR_OK) *columns = statement->described->columns;
    if (status != WR_OK) wr_statement_forget_description(statement);
    return status;
}

wr_status wr_statement_check_columns(const weir_statement *statement, wr_schema columns,
                                     wr_error *err) {
    if (!statement->described || !statement->described->is_told) return WR_OK;
    const wr_schema told = statement->described->columns;
    bool is_same = told.count == columns.count;
    for (uint32_t i = 0; is_same && i < told.count; i++)
        is_same = wr_type_equal(told.fields[i].type, columns.fields[i].type);
    if (is_same) return WR_OK;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000",
                     "the statement's columns have changed since it was described");
    wr_error_hint(err, "Prepare it again.");
    return WR_BAD_SCRIPT;
}
