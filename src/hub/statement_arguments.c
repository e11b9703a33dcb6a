// The values of $1 and ${name}.
#include "hub/statement.h"

#include <stdlib.h>

enum { ARGUMENTS_MAX = 65535 }; // as in PostgreSQL's protocol

wr_status wr_statement_grow_arguments(weir_statement *statement, size_t count, wr_error *err) {
    wr_budget *budget = &statement->session->budget;
    if (count <= statement->argument_count) return WR_OK;
    if (count > ARGUMENTS_MAX)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "54023", "a statement can have at most %d parameters",
                          ARGUMENTS_MAX);
    wr_argument *grown =
        wr_realloc(budget, statement->arguments, statement->argument_count * sizeof *grown,
                   count * sizeof *grown);
    if (!grown) return wr_error_no_memory(err);
    statement->arguments = grown;
    while (statement->argument_count < count)
        grown[statement->argument_count++] = (wr_argument){.text.budget = budget};
    return WR_OK;
}

void wr_statement_free_arguments(weir_statement *statement) {
    for (uint32_t i = 0; i < statement->argument_count; i++)
        wr_buffer_free(&statement->arguments[i].text);
    wr_free(&statement->session->budget, statement->arguments,
            statement->argument_count * sizeof(wr_argument));
}

static wr_status set_text(wr_argument *argument, wr_str text, wr_error *err) {
    argument->text.size = 0;
    argument->is_bound = wr_buffer_reserve(&argument->text, text.size + WR_PADDING) != NULL;
    if (!argument->is_bound) {
        wr_buffer_free(&argument->text);
        return wr_error_no_memory(err);
    }
    wr_buffer_add(&argument->text, text);
    argument->text.data[text.size] = '\0';
    return WR_OK;
}

wr_status wr_statement_copy_arguments(weir_statement *to, const weir_statement *from,
                                      wr_error *err) {
    for (uint32_t i = 0; i < WR_MIN(to->argument_count, from->argument_count); i++) {
        const wr_argument *argument = &from->arguments[i];
        to->arguments[i].type = argument->type;
        to->arguments[i].is_null = argument->is_null;
        if (argument->is_bound)
            WR_TRY(set_text(&to->arguments[i], wr_buffer_str(&argument->text), err));
    }
    return WR_OK;
}

// A run borrows the arguments.
static void end_any_run(weir_statement *statement) {
    if (statement->phase != WR_STATEMENT_FRESH) weir_statement_reset(statement);
}

static wr_status declare(weir_statement *statement, size_t index, wr_str name, wr_error *err) {
    wr_type type = WR_TYPE(WR_NULL);
    uint32_t count;
    WR_TRY(wr_parse_types(name, &type, 1, &count, err));
    WR_TRY(wr_statement_grow_arguments(statement, WR_MIN(index, ARGUMENTS_MAX) + 1, err));
    statement->arguments[index].type = type;
    return WR_OK;
}

weir_status weir_statement_declare(weir_statement *statement, size_t index, const char *type,
                                   weir_error **error) {
    wr_error err;
    end_any_run(statement);
    return wr_statement_report(
        statement, declare(statement, index, wr_str_of(type ? type : ""), &err), &err, error);
}

static wr_status bind_value(weir_statement *statement, size_t index, wr_str value, wr_error *err) {
    if (index >= statement->argument_count)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "42P02", "the statement has no parameter $%zu",
                          index + 1);
    wr_argument *argument = &statement->arguments[index];
    argument->is_bound = false;
    if (wr_utf8_valid_prefix(value) < value.size)
        return WR_FAIL_AS(err, WR_BAD_ROW, "22021", "the value of $%zu is not UTF-8 text",
                          index + 1);
    argument->is_null = !value.data;
    return set_text(argument, value, err);
}

weir_status weir_statement_bind(weir_statement *statement, size_t index, const char *value,
                                size_t size, weir_error **error) {
    wr_error err;
    end_any_run(statement);
    const wr_status status = bind_value(statement, index, (wr_str){value, value ? size : 0}, &err);
    return wr_statement_report(statement, status, &err, error);
}

// Once for each statement, however often it runs.
static wr_status read_environment(weir_statement *statement, wr_ast_parameter *parameter,
                                  wr_error *err) {
    wr_arena *arena = &statement->script->arena;
    if (parameter->value.data) return WR_OK;
    if (statement->session->user) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42501",
                         "permission denied: a client's SQL cannot read the environment");
        wr_error_hint(err, "Write the value itself, or use a parameter such as $1.");
        return WR_BAD_SCRIPT;
    }
    const char *name = wr_arena_text(arena, parameter->name.text);
    if (!name) return wr_error_no_memory(err);
    const char *found = getenv(name);
    const wr_str value = wr_str_of(found ? found : "");
    if (!found || wr_utf8_valid_prefix(value) < value.size) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42P02", "the parameter %s has no value%s",
                         wr_quote(parameter->name.text).text, found ? " that is text" : "");
        wr_error_hint(err, "Give it one in the environment.");
        return WR_BAD_SCRIPT;
    }
    parameter->value = (wr_str){wr_arena_text(arena, value), value.size};
    return parameter->value.data ? WR_OK : wr_error_no_memory(err);
}

static wr_status fill(weir_statement *statement, wr_ast_parameter *parameter, wr_type *used_as,
                      wr_error *err) {
    if (!parameter->number) return read_environment(statement, parameter, err);
    const wr_argument *argument = &statement->arguments[parameter->number - 1];
    parameter->type = argument->type;
    parameter->null = argument->is_bound && argument->is_null;
    parameter->value = argument->is_bound ? wr_buffer_str(&argument->text) : WR_STR("");
    parameter->used_as = used_as && !argument->is_bound ? &used_as[parameter->number - 1] : NULL;
    if (used_as || argument->is_bound) return WR_OK;
    return WR_FAIL_AS(err, WR_BAD_SCRIPT, "42P02", "the parameter $%" PRIu32 " has no value",
                      parameter->number);
}

wr_status wr_statement_fill_parameters(weir_statement *statement, wr_type *used_as, wr_error *err) {
    for (size_t i = 0; statement->script && i < statement->script->tree.parameters.count; i++) {
        wr_ast_parameter *parameter = statement->script->tree.parameters.items[i];
        const wr_status status = fill(statement, parameter, used_as, err);
        if (status == WR_OK) continue;
        err->at = parameter->name.at;
        return status;
    }
    return WR_OK;
}
