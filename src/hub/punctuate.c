// PUNCTUATE stream '{pattern}'.
#include "hub/write.h"

#include <stdio.h>

static wr_status check_takes_punctuations(const wr_write *write, wr_error *err) {
    if (write->rules->parser) return WR_OK;
    const wr_ast_statement *object = write->object->statement;
    wr_error_set(err, WR_BAD_SCRIPT, "the %s %s takes no punctuations",
                 wr_catalog_kind_name(object->kind), wr_quote(object->name.text).text);
    wr_error_hint(err, "A stream does if it declares PUNCTUATED ON (columns), or WATERMARK FOR "
                       "column PUNCTUATED.");
    err->code = "42809";
    err->at = write->statement->ast->name.at;
    return WR_BAD_SCRIPT;
}

static wr_status describe(weir_statement *self, wr_arena *arena, wr_statement_shape *out,
                          wr_error *err) {
    (void)arena, (void)out;
    const wr_ast_parameter *parameter = self->ast->command->value->parameter;
    if (parameter && parameter->used_as) *parameter->used_as = WR_TYPE(WR_TEXT);
    wr_write look;
    wr_status status = wr_write_open(&look, self, self->ast->name, NULL, true, err);
    if (status == WR_OK) status = check_takes_punctuations(&look, err);
    wr_write_close(&look);
    return status;
}

static wr_status punctuate(wr_write *write, const wr_ast_expr *value, wr_error *err) {
    WR_TRY(check_takes_punctuations(write, err));
    if (value->parameter && value->parameter->null)
        return WR_FAIL_AS(err, WR_BAD_ROW, "22004", "a punctuation cannot be NULL");
    const wr_str given = value->parameter ? value->parameter->value : value->text;
    if (given.size > write->limits.max_record_size)
        return WR_FAIL_AS(err, WR_BAD_ROW, "54000",
                          "the punctuation is longer than the setting max_record_size allows");
    const wr_str pattern = {wr_arena_text(&write->arena, given), given.size};
    if (!pattern.data) return wr_error_no_memory(err);
    wr_parsed_punctuation parsed;
    WR_TRY(wr_punctuation_parse(write->rules->parser, NULL, pattern, &write->arena, &parsed, err));
    WR_TRY(wr_write_punctuation(write, parsed.terms, parsed.term_count, parsed.pattern_count, err));
    return wr_write_finish(write, "PUNCTUATE", err);
}

static wr_status next(weir_statement *self, int64_t timeout_us, wr_batch **rows, wr_schema *columns,
                      bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    wr_write write;
    wr_status status = wr_write_open(&write, self, self->ast->name, NULL, true, err);
    if (status == WR_OK) status = punctuate(&write, self->ast->command->value, err);
    wr_write_close(&write);
    (void)snprintf(self->tag, sizeof self->tag, "PUNCTUATE");
    *is_done = status == WR_OK;
    return status;
}

const wr_statement_class wr_punctuate_class = {.size = sizeof(weir_statement),
                                               .kind = WEIR_APPENDS,
                                               .needs = WR_MAY_WRITE,
                                               .describe = describe,
                                               .next = next};
