// Text is taken in stretches of a fixed size, so that nothing depends on how it was cut on its way.
#include "format/dialect.h"
#include "format/punctuation_lines.h"
#include "hub/write.h"

enum { STRETCH_BYTES = 256 * 1024 };

static wr_status refuse_long(const wr_text_write *self, uint64_t line, wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "the record is longer than the limit of %s",
                 wr_size_name(self->write->limits.max_record_size).text);
    wr_error_where(err, "%s, line %" PRIu64,
                   wr_quote(self->write->object->statement->name.text).text, line);
    wr_error_hint(err, "Look in it for a quote that is never closed. If it is meant to be so long, "
                       "raise max_record_size.");
    err->code = "54000";
    return WR_BAD_ROW;
}

static wr_status take_waiting(wr_text_write *self, bool at_end, wr_error *err) {
    wr_buffer *waiting = &self->waiting;
    char *padding = wr_buffer_reserve(waiting, WR_PADDING);
    if (!padding) return wr_error_no_memory(err);
    memset(padding, '\n', WR_PADDING);
    size_t taken = 0;
    WR_TRY(self->take(self, wr_buffer_str(waiting), at_end, &taken, err));
    waiting->size -= taken;
    memmove(waiting->data, waiting->data + taken, waiting->size);
    const size_t limit = self->write->limits.max_record_size;
    if (waiting->size > limit) return refuse_long(self, self->line, err);
    self->wanted = WR_MIN(2 * waiting->size, limit + 1);
    return WR_OK;
}

wr_status wr_text_write_add(wr_text_write *self, wr_str text, wr_error *err) {
    while (text.size) {
        const size_t wanted = WR_MAX(self->wanted, STRETCH_BYTES);
        const size_t size = WR_MIN(text.size, wanted - self->waiting.size);
        wr_buffer_add(&self->waiting, (wr_str){text.data, size});
        if (self->waiting.failed) return wr_error_no_memory(err);
        text = (wr_str){text.data + size, text.size - size};
        if (self->waiting.size == wanted) WR_TRY(take_waiting(self, false, err));
    }
    return WR_OK;
}

wr_status wr_text_write_end(wr_text_write *self, wr_error *err) {
    return self->waiting.size ? take_waiting(self, true, err) : WR_OK;
}

void wr_text_write_close(wr_text_write *self) {
    if (!self->write) return;
    wr_reader_destroy(self->reader);
    wr_buffer_free(&self->waiting);
    *self = (wr_text_write){0};
}

// ---- The object's own formats

// A header need not name a column that has a default.
static wr_status omit_defaults(wr_write *write, const wr_reading *reading, const wr_sample *sample,
                               wr_error *err) {
    bool has_default = false;
    for (uint32_t i = 0; i < write->given.count; i++)
        has_default |= write->rules->columns[write->targets[i]].fallback != NULL;
    if (!has_default) return WR_OK;
    wr_dialect dialect;
    WR_TRY(wr_dialect_detect(reading, sample, write->given, &write->arena, &dialect, err));
    if (!dialect.known || dialect.empty || !dialect.has_header) return WR_OK;
    wr_field *fields = WR_NEW_RAW(&write->arena, wr_field, write->given.count);
    uint32_t *targets = WR_NEW_RAW(&write->arena, uint32_t, write->given.count), count = 0;
    if (!fields || !targets) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < write->given.count; i++) {
        if (write->rules->columns[write->targets[i]].fallback &&
            wr_names_find(&dialect.cells, write->given.fields[i].name) == WR_NONE)
            continue;
        fields[count] = write->given.fields[i];
        targets[count++] = write->targets[i];
    }
    if (!count) return WR_OK; // so it is no header, and is refused as such
    write->given = (wr_schema){fields, count};
    write->targets = targets;
    return WR_OK;
}

static wr_status check_lengths(const wr_text_write *self, const wr_batch *rows, wr_error *err) {
    const wr_origin *origin = rows->origin;
    const size_t limit = self->write->limits.max_record_size;
    if (!rows->size || origin->starts[rows->size] - origin->starts[0] <= limit) return WR_OK;
    for (uint32_t row = 0; row < rows->size; row++) {
        const wr_str text = {origin->text + origin->starts[row],
                             origin->starts[row + 1] - origin->starts[row]};
        if (wr_str_trim(wr_layout_row_alone(self->layout, text)).size > limit)
            return refuse_long(self, origin->first_line + origin->lines[row], err);
    }
    return WR_OK;
}

static wr_status read_chunk(wr_text_write *self, wr_chunk *chunk, uint64_t first_line,
                            wr_error *err) {
    wr_write *write = self->write;
    chunk->wants_punctuations = true;
    for (;;) {
        wr_batch *rows;
        WR_TRY(wr_reader_next(self->reader, self->layout, chunk, WR_BATCH_ROWS_MAX,
                              write->given.count, &rows, err));
        if (!rows) return WR_OK;
        rows->origin->first_line = first_line;
        wr_status status = check_lengths(self, rows, err);
        if (status == WR_OK) status = wr_write_rows(write, rows, err);
        wr_batch_release(rows);
        WR_TRY(status);
    }
}

// Leaves no layout if the text is too short to tell.
static wr_status detect(wr_text_write *self, wr_str text, bool at_end, wr_error *err) {
    wr_write *write = self->write;
    const wr_reading reading = {
        .name = wr_arena_text(&write->arena, write->object->statement->name.text),
        .options = &self->options,
        .limits = write->limits,
        .simd = write->simd};
    const wr_sample sample = {.head = text, .head_is_all = at_end};
    uint32_t *wanted = WR_NEW_RAW(&write->arena, uint32_t, write->given.count);
    if (!reading.name || !wanted) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < write->given.count; i++) wanted[i] = i;
    if (self->options.format == WR_FORMAT_CSV) WR_TRY(omit_defaults(write, &reading, &sample, err));
    WR_TRY(wr_layout_detect(&reading, &sample, write->given, false, wanted, write->given.count,
                            &write->arena, &self->layout, err));
    if (!self->layout) return WR_OK;
    self->line = wr_layout_first_line(self->layout);
    if (!write->rules->parser) return WR_OK;
    wr_layout_set_parser(self->layout, write->rules->parser);
    for (wr_chunk above = {0}; wr_layout_next_above_header(self->layout, &above);) {
        wr_chunk line = above;
        WR_TRY(read_chunk(self, &line, 1, err));
    }
    return WR_OK;
}

static wr_status take_formatted(wr_text_write *self, wr_str text, bool at_end, size_t *taken,
                                wr_error *err) {
    wr_chunk chunk = {.bytes = text.data, .stop = text.size, .size = text.size, .at_end = at_end};
    if (!self->layout) {
        WR_TRY(detect(self, text, at_end, err));
        if (!self->layout) return WR_OK;
        chunk.position = wr_layout_first_byte(self->layout);
    }
    const wr_str rows = {text.data + chunk.position, text.size - chunk.position};
    WR_TRY(wr_layout_settle(self->layout, rows, self->write->arena.pool, err));
    WR_TRY(read_chunk(self, &chunk, self->line, err));
    self->line += chunk.line;
    *taken = chunk.position;
    return WR_OK;
}

wr_status wr_text_write_open(wr_text_write *self, wr_write *write, wr_format format,
                             wr_error *err) {
    *self = (wr_text_write){.write = write,
                            .take = take_formatted,
                            .line = 1,
                            .waiting = {.budget = write->record.budget},
                            .options = write->rules->options->format};
    wr_format_options *options = &self->options;
    if (options->encoding && !wr_name_equal(wr_str_of(options->encoding), WR_STR("utf-8"))) {
        wr_error_set(err, WR_BAD_SCRIPT, "writing text that is not UTF-8 is not supported yet");
        wr_error_hint(err, "Convert it, and remove the option encoding.");
        err->code = "0A000";
        return WR_BAD_SCRIPT;
    }
    // A request is no spreadsheet: unless its stream says so, none of its lines is passed over.
    options->format = format;
    options->pattern = NULL;
    options->skip_is_set = true;
    if (options->tidy == WR_DETECT) options->tidy = WR_NO;
    if (format != WR_FORMAT_CSV) options->skip = 0;
    write->defaults_nulls = format != WR_FORMAT_CSV;
    self->reader = wr_reader_create(write->arena.pool);
    return self->reader ? WR_OK : wr_error_no_memory(err);
}
