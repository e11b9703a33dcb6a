// A statement's rows as lines of text. JSON Lines and plain CSV are spelled as a sink's are. COPY's
// text and CSV are spelled as PostgreSQL's are, since drivers read those as they do its values.
#include "data/print_postgres.h"
#include "format/writer.h"
#include "hub/statement.h"

typedef struct wr_text_rows {
    wr_arena arena;
    wr_buffer lines;
    const char *format;
    const wr_writer *writer; // or NULL, and then these two decide
    wr_ast_copy copy;
    wr_postgres_style style;
} wr_text_rows;

void wr_statement_forget_text(weir_statement *statement) {
    wr_text_rows *text = statement->text;
    if (!text) return;
    wr_buffer_free(&text->lines);
    wr_arena_clear(&text->arena);
    wr_free(&statement->session->budget, text, sizeof *text);
    statement->text = NULL;
}

static const char *known_format(const weir_statement *statement, const char *format) {
    static const char *const formats[] = {"jsonl", "csv", "text"};
    if (!format && statement->copy_out) format = statement->copy_out->format;
    for (size_t i = 0; format && i < WR_COUNT(formats); i++) {
        if (strcmp(format, formats[i]) == 0) return formats[i];
    }
    return NULL;
}

wr_status wr_statement_check_format(const weir_statement *statement, const char *format,
                                    wr_error *err) {
    const char *known = known_format(statement, format);
    if (!known)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "22023",
                          "rows can be given as text only in the formats jsonl, csv and text");
    if (!statement->text || statement->text->format == known) return WR_OK;
    return WR_FAIL_AS(err, WR_BAD_SCRIPT, "55000", "the format cannot change during a run");
}

// ---- As PostgreSQL does

static void add_escaped(const wr_ast_copy *copy, wr_str cell, wr_buffer *out) {
    static const char letters[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\v'] = 'v', ['\f'] = 'f', ['\r'] = 'r'};
    char *end = wr_buffer_reserve(out, 2 * cell.size);
    if (!end) return;
    for (size_t i = 0; i < cell.size; i++) {
        const char c = cell.data[i];
        const bool has_letter = (uint8_t)c < sizeof letters && letters[(uint8_t)c];
        if (has_letter || c == '\\' || c == copy->delimiter) *end++ = '\\';
        *end++ = (char)(has_letter ? letters[(uint8_t)c] : c);
    }
    out->size = (size_t)(end - out->data);
}

static void add_quoted(const wr_ast_copy *copy, wr_str cell, wr_buffer *out) {
    bool needs_quotes = wr_str_equal(cell, copy->null) || wr_str_equal(cell, WR_STR("\\."));
    for (size_t i = 0; i < cell.size; i++) {
        const char c = cell.data[i];
        needs_quotes |= (c == copy->delimiter) | (c == copy->quote) | (c == '\n') | (c == '\r');
    }
    char *end = needs_quotes ? wr_buffer_reserve(out, 2 * cell.size + 2) : NULL;
    if (!end) {
        wr_buffer_add(out, cell);
        return;
    }
    *end++ = copy->quote;
    for (size_t i = 0; i < cell.size; i++) {
        if (cell.data[i] == copy->quote || cell.data[i] == copy->escape) *end++ = copy->escape;
        *end++ = cell.data[i];
    }
    *end++ = copy->quote;
    out->size = (size_t)(end - out->data);
}

static void add_cell(wr_text_rows *text, wr_str cell) {
    if (text->format[0] == 'c') {
        add_quoted(&text->copy, cell, &text->lines);
    } else {
        add_escaped(&text->copy, cell, &text->lines);
    }
}

static void end_cell(wr_text_rows *text, uint32_t column, uint32_t count) {
    wr_buffer_add_char(&text->lines, (char)(column + 1 < count ? text->copy.delimiter : '\n'));
}

static void add_row(wr_text_rows *text, const wr_batch *rows, uint32_t slot, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const wr_value value = wr_vector_get(&rows->columns[i], slot);
        if (value.null) {
            wr_buffer_add(&text->lines, text->copy.null);
        } else if (wr_kind_is_text(value.type.kind)) {
            add_cell(text, wr_text_str(&value.as.text));
        } else {
            char cell[WR_PRINT_MAX];
            const char *end = wr_print_postgres(cell, &value, &text->style);
            add_cell(text, (wr_str){cell, (size_t)(end - cell)});
        }
        end_cell(text, i, count);
    }
}

// ---- Any format

static wr_status start_writer(wr_text_rows *text, wr_schema columns, wr_error *err) {
    wr_format_options *options = WR_NEW(&text->arena, wr_format_options, 1);
    wr_field *fields = WR_NEW(&text->arena, wr_field, columns.count);
    if (!options || !fields) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < columns.count; i++) {
        fields[i] = columns.fields[i];
        fields[i].name.data = wr_arena_text(&text->arena, fields[i].name);
        if (!fields[i].name.data) return wr_error_no_memory(err);
    }
    options->format = text->format[0] == 'j' ? WR_FORMAT_JSONL : WR_FORMAT_CSV;
    text->writer = wr_writer_create(options, (wr_schema){fields, columns.count}, &text->arena);
    if (!text->writer) return wr_error_no_memory(err);
    wr_writer_header(text->writer, &text->lines);
    return WR_OK;
}

static wr_status start(weir_statement *statement, const char *format, wr_schema columns,
                       wr_error *err) {
    wr_budget *budget = &statement->session->budget;
    wr_text_rows *text = statement->text = wr_alloc_zeroed(budget, sizeof *text);
    if (!text) return wr_error_no_memory(err);
    text->arena.pool = &statement->session->pool;
    text->lines.budget = budget;
    text->format = known_format(statement, format);
    if (text->format[0] == 'j' || (format && text->format[0] == 'c'))
        return start_writer(text, columns, err);

    text->style =
        wr_postgres_style_of(weir_session_setting(statement->session, "IntervalStyle"),
                             weir_session_setting(statement->session, "extra_float_digits"));
    text->copy =
        format ? (wr_ast_copy){.delimiter = '\t', .null = WR_STR("\\N")} : *statement->copy_out;
    for (uint32_t i = 0; text->copy.header && i < columns.count; i++) {
        add_cell(text, columns.fields[i].name);
        end_cell(text, i, columns.count);
    }
    return WR_OK;
}

// A header is due even if no row ever comes.
static bool owes_header(const weir_statement *statement, const char *format) {
    if (statement->methods->kind != WEIR_READS && statement->methods->kind != WEIR_SUBSCRIBES)
        return false;
    return format ? format[0] == 'c' : statement->copy_out->header;
}

wr_status wr_statement_spell(weir_statement *statement, const char *format, const wr_batch *rows,
                             wr_schema columns, wr_str *lines, wr_error *err) {
    if (statement->text) {
        statement->text->lines.size = 0;
    } else {
        if (!rows && !owes_header(statement, format)) return WR_OK;
        if (!columns.count) WR_TRY(wr_statement_columns(statement, &columns, err));
        if (!columns.count) return WR_OK;
        WR_TRY(start(statement, format, columns, err));
    }
    wr_text_rows *text = statement->text;
    if (rows && text->writer) wr_writer_rows(text->writer, rows, &text->lines, NULL);
    for (uint32_t i = 0; rows && !text->writer && i < rows->count; i++)
        add_row(text, rows, rows->rows[i], columns.count);
    if (!wr_buffer_text(&text->lines)) return wr_error_no_memory(err);
    *lines = wr_buffer_str(&text->lines);
    return WR_OK;
}
