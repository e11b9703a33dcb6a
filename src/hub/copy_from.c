// COPY ... FROM STDIN.
#include "data/arrow.h"
#include "hub/write.h"

typedef struct {
    weir_statement base;
    wr_write write;
    wr_text_write text;
} copy_from;

static bool has_format(const weir_statement *self, const char *format) {
    return strcmp(self->ast->command->copy.format, format) == 0;
}

static wr_status describe(weir_statement *self, wr_arena *arena, wr_statement_shape *out,
                          wr_error *err) {
    out->copy_format = self->ast->command->copy.format;
    return wr_write_describe(self, self->ast->name, &self->ast->command->columns, arena, out, err);
}

static wr_status start(copy_from *copy, wr_error *err) {
    weir_statement *self = &copy->base;
    const wr_ast_command *command = self->ast->command;
    if (copy->write.statement) return WR_OK;
    WR_TRY(wr_write_open(&copy->write, self, self->ast->name, &command->columns, false, err));
    if (!has_format(self, "jsonl") || command->columns.count)
        WR_TRY(wr_write_check_takes_rows(&copy->write, err));
    if (has_format(self, "jsonl"))
        return wr_text_write_open(&copy->text, &copy->write, WR_FORMAT_JSONL, err);
    if (has_format(self, "binary")) return WR_OK;
    return wr_text_write_open_copy(&copy->text, &copy->write, &command->copy, err);
}

static void reset(weir_statement *self) {
    wr_text_write_close(&((copy_from *)self)->text);
    wr_write_close(&((copy_from *)self)->write);
}

static wr_status write_text(weir_statement *self, wr_str text, wr_error *err) {
    copy_from *copy = (copy_from *)self;
    if (has_format(self, "binary"))
        return WR_FAIL(err, WR_BAD_SCRIPT, "a COPY in the format binary takes rows, and not text");
    WR_TRY(start(copy, err));
    return wr_text_write_add(&copy->text, text, err);
}

static wr_status write_rows(weir_statement *self, const struct ArrowSchema *schema,
                            const struct ArrowArray *rows, wr_error *err) {
    copy_from *copy = (copy_from *)self;
    if (!has_format(self, "binary"))
        return WR_FAIL(err, WR_BAD_SCRIPT, "only a COPY in the format binary takes rows");
    WR_TRY(start(copy, err));
    for (int64_t first = 0; first < rows->length; first += WR_BATCH_ROWS_MAX) {
        wr_batch *batch;
        WR_TRY(wr_arrow_import(
            schema, rows, first, (uint32_t)WR_MIN(rows->length - first, WR_BATCH_ROWS_MAX),
            copy->write.given, WR_BAD_VALUES_NOTED, &self->session->pool, &batch, err));
        const wr_status status = wr_write_rows(&copy->write, batch, err);
        wr_batch_release(batch);
        WR_TRY(status);
    }
    return WR_OK;
}

static wr_status next(weir_statement *self, int64_t timeout_us, wr_batch **rows, wr_schema *columns,
                      bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    copy_from *copy = (copy_from *)self;
    WR_TRY(start(copy, err));
    WR_TRY(wr_text_write_end(&copy->text, err));
    WR_TRY(wr_write_finish(&copy->write, "COPY", err));
    reset(self);
    *is_done = true;
    return WR_OK;
}

const wr_statement_class wr_copy_from_class = {.size = sizeof(copy_from),
                                               .kind = WEIR_APPENDS,
                                               .needs = WR_MAY_WRITE,
                                               .describe = describe,
                                               .write = write_text,
                                               .write_rows = write_rows,
                                               .next = next,
                                               .reset = reset};
