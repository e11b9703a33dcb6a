// COPY's text and csv. Unlike the readers of files, this guesses nothing: a line is a row even if
// it is blank, only one spelling is NULL, and a value is read as CAST reads it.
#include "data/parse.h"
#include "format/convert_plain.h"
#include "format/masks.h"
#include "format/time_spelling.h"
#include "hub/write.h"

enum { BATCH_CELLS_MAX = 16 * 1024, BLOCK_BYTES = 64 };

#define NULL_CELL ((wr_str){NULL, 0})

typedef struct wr_copy_reading {
    wr_ast_copy options;
    bool is_csv;
    char special; // the byte that makes a cell unusual: a quote, or a backslash

    bool has_time_rules; // the object's options say how its times are spelled
    wr_time_rules time_rules;
} wr_copy_reading;

// The rows of one batch.
typedef struct {
    const wr_copy_reading *reading;
    const wr_write *write;
    const char *at, *end; // a line feed follows the end
    bool at_end;
    uint32_t line_breaks; // passed
    const char *block;
    uint64_t stops; // in the block: the bytes at which a cell may end, or turn out to be unusual

    wr_batch *batch;
    wr_str *cells; // by row, with room for one too many
    bool is_utf8;
    uint32_t column;     // that is being converted
    const char *problem; // with the structure of a row
    bool lacks_memory;
} parsing;

// ---- Cells

static int hex_value(char c) {
    if (wr_is_digit(c)) return c - '0';
    return (c | ' ') >= 'a' && (c | ' ') <= 'f' ? (c | ' ') - 'a' + 10 : -1;
}

// *at is after a backslash, and before `end`.
static char read_escape(const char **at, const char *end) {
    static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";
    const char first = *(*at)++;
    const char *letter = first ? strchr(letters, first) : NULL;
    if (letter) return meanings[letter - letters];
    const bool is_octal = first >= '0' && first <= '7';
    if (!is_octal && (first != 'x' || *at == end || hex_value(**at) < 0)) return first;
    const int base = is_octal ? 8 : 16;
    int value = is_octal ? first - '0' : 0;
    for (int more = 2; more && *at < end && hex_value(**at) >= 0 && hex_value(**at) < base; more--)
        value = value * base + hex_value(*(*at)++);
    return (char)value;
}

// Walks a cell with escapes or quotes to its end, and writes what it says to `out` unless that is
// NULL. Returns the end, which is that of the text if a quote is still open.
static const char *walk_cell(parsing *p, const char *at, char *out, size_t *size) {
    const wr_ast_copy *options = &p->reading->options;
    bool is_quoted = false;
    for (*size = 0; at < p->end;) {
        char c = *at;
        if (!is_quoted && (c == options->delimiter || c == '\n' || c == '\r')) break;
        at++;
        if (!p->reading->is_csv) {
            if (c == '\\' && at < p->end) c = read_escape(&at, p->end);
        } else if (is_quoted && c == options->escape && at < p->end &&
                   (*at == options->quote || *at == options->escape)) {
            c = *at++;
        } else if (c == options->quote) {
            is_quoted = !is_quoted;
            continue;
        }
        if (out) out[*size] = c;
        ++*size;
    }
    if (is_quoted && p->at_end) p->problem = "a quote is never closed";
    return at;
}

static const char *read_unusual_cell(parsing *p, const char *start, wr_str *out) {
    size_t size;
    const char *end = walk_cell(p, start, NULL, &size);
    *out = NULL_CELL;
    if (!p->reading->is_csv &&
        wr_str_equal((wr_str){start, (size_t)(end - start)}, p->reading->options.null))
        return end;
    p->line_breaks += wr_count_line_feeds(start, end);
    char *text = wr_arena_alloc(&p->batch->arena, size);
    p->lacks_memory |= !text;
    if (!text) return end;
    (void)walk_cell(p, start, text, &size);
    *out = (wr_str){text, size};
    p->is_utf8 &= wr_utf8_valid_prefix(*out) == size;
    return end;
}

static void enter_block(parsing *p, const char *block) {
    typedef char lanes __attribute__((vector_size(16)));
    const char delimiter = p->reading->options.delimiter, special = p->reading->special;
    uint64_t stops = 0;
    for (size_t at = 0; at < BLOCK_BYTES; at += sizeof(lanes)) {
        lanes bytes;
        uint64_t words[2];
        memcpy(&bytes, block + at, sizeof bytes);
        bytes =
            (lanes)((bytes == delimiter) | (bytes == special) | (bytes == '\n') | (bytes == '\r'));
        memcpy(words, &bytes, sizeof words);
        stops |= (wr_word_marks(words[0]) | wr_word_marks(words[1]) << 8) << at;
    }
    p->block = block;
    p->stops = stops;
}

static inline const char *next_stop(parsing *p, const char *at) {
    for (;; at = p->block + BLOCK_BYTES) {
        if (at - p->block >= BLOCK_BYTES) enter_block(p, at);
        const uint64_t ahead = p->stops >> (at - p->block);
        if (WR_LIKELY(ahead)) return at + __builtin_ctzll(ahead);
    }
}

// Finds the cells of the next row, and moves past it. Returns how many it has, or 0 if it is not
// all here.
static uint32_t split_row(parsing *p, wr_str *cells) {
    const wr_str null = p->reading->options.null;
    const uint32_t breaks_before = p->line_breaks, room = p->batch->column_count;
    const char delimiter = p->reading->options.delimiter, special = p->reading->special;
    const char *at = p->at;
    uint32_t count = 0;
    for (;; at++) {
        const char *start = at;
        at = next_stop(p, at);
        const wr_str text = {start, (size_t)(at - start)};
        wr_str *cell = &cells[WR_MIN(count, room)];
        count++;
        if (WR_UNLIKELY(*at == special)) {
            at = read_unusual_cell(p, start, cell);
        } else {
            const bool may_be_null = text.size == null.size && (!text.size || *start == *null.data);
            *cell = may_be_null && wr_str_equal(text, null) ? NULL_CELL : text;
        }
        if (*at != delimiter) break;
    }
    if (*at == '\r' && *++at != '\n') p->problem = "a carriage return is not at the end of a line";
    if (at == p->end && !p->at_end) {
        p->line_breaks = breaks_before;
        return 0;
    }
    p->at = at + (at < p->end);
    p->line_breaks++;
    return count;
}

// ---- Values

static bool parse_cell(const parsing *p, wr_str text, wr_type type, wr_scalar *out) {
    const wr_time_rules *rules = &p->reading->time_rules;
    if (p->reading->has_time_rules && wr_kind_is_time(type.kind)) {
        const wr_time_spelling spelling = {.epoch_unit_ns =
                                               type.kind == WR_TIMESTAMP ? rules->epoch_unit_ns : 0,
                                           .serial_days = rules->serial_days,
                                           .order = rules->order};
        return wr_time_read(rules, &spelling, type.kind, wr_str_trim(text), &out->i64) ==
               WR_TIME_READ;
    }
    return wr_write_parse(p->write, text, type, out);
}

static void add_fault(parsing *p, uint32_t row, uint32_t column, const char *message,
                      const char *hint) {
    const wr_fault fault = {row, column, WR_REASON_MALFORMED, message, hint};
    p->lacks_memory |=
        !message || !WR_ARENA_PUSH(&p->batch->arena, &p->batch->origin->faults, fault);
}

static const char *describe_misfit(const parsing *p, wr_str text, wr_type type) {
    if (wr_utf8_valid_prefix(text) < text.size)
        return wr_arena_printf(&p->batch->arena, "%s is not UTF-8", wr_quote(text).text);
    return wr_arena_printf(&p->batch->arena, "%s is not a valid %s", wr_quote(text).text,
                           wr_type_name(type).text);
}

// A row that is not sound is all NULL.
static void check_row(parsing *p, uint32_t row, uint32_t cell_count) {
    const uint32_t width = p->batch->column_count;
    if (WR_LIKELY(cell_count == width && !p->problem)) return;
    for (uint32_t column = 0; column < width; column++) p->cells[row * width + column] = NULL_CELL;
    if (p->problem) {
        add_fault(p, row, WR_NONE, p->problem, NULL);
        return;
    }
    add_fault(p, row, WR_NONE,
              wr_arena_printf(&p->batch->arena,
                              "the row has %" PRIu32 " value%s, and COPY expects %" PRIu32,
                              cell_count, cell_count == 1 ? "" : "s", width),
              "Check the format and the delimiter, or list the columns: COPY name (a, b).");
}

static void convert_cell(void *context, uint32_t row) {
    parsing *p = context;
    wr_batch *batch = p->batch;
    const wr_str cell = p->cells[row * batch->column_count + p->column];
    wr_vector *values = &batch->columns[p->column];
    wr_scalar value;
    if (!cell.data || !parse_cell(p, cell, values->type, &value)) {
        if (cell.data) add_fault(p, row, p->column, describe_misfit(p, cell, values->type), NULL);
        p->lacks_memory |= !wr_vector_set_null(values, row, batch->size, &batch->arena);
        value.i128 = 0;
    }
    wr_vector_set(values, row, &value);
}

static bool convert_columns(parsing *p) {
    wr_batch *batch = p->batch;
    for (p->column = 0; p->column < batch->column_count; p->column++) {
        const wr_type type = p->write->given.fields[p->column].type;
        wr_vector *values = &batch->columns[p->column];
        if (!wr_vector_init(values, type, batch->size, &batch->arena)) return false;
        if (p->reading->has_time_rules && wr_kind_is_time(type.kind)) {
            for (uint32_t row = 0; row < batch->size; row++) convert_cell(p, row);
        } else {
            wr_convert_plain(&(wr_plain_cells){p->cells + p->column, batch->column_count,
                                               batch->size, p->is_utf8, convert_cell, p},
                             values);
        }
    }
    return !p->lacks_memory;
}

// ---- Rows

static wr_status refuse_line(const wr_text_write *self, const parsing *p, uint32_t line,
                             wr_error *err) {
    wr_error_where(err, "%s, line %" PRIu64, wr_quote(p->write->object->statement->name.text).text,
                   self->line + line);
    err->code = "22P04";
    return WR_BAD_ROW;
}

static wr_status check_header(const parsing *p, uint32_t cell_count, wr_error *err) {
    const wr_schema given = p->write->given;
    if (p->problem) return WR_FAIL(err, WR_BAD_ROW, "%s", p->problem);
    if (!p->reading->options.header_must_match) return WR_OK;
    if (cell_count != given.count)
        return WR_FAIL(err, WR_BAD_ROW,
                       "the header has %" PRIu32 " names, and COPY expects %" PRIu32, cell_count,
                       given.count);
    for (uint32_t i = 0; i < given.count; i++) {
        const wr_str name = p->cells[i];
        if (!wr_name_equal(name, given.fields[i].name))
            return WR_FAIL(err, WR_BAD_ROW, "the header has %s where COPY expects %s",
                           wr_quote(name).text, wr_quote(given.fields[i].name).text);
    }
    return WR_OK;
}

static bool is_end_marker(const char *line) {
    return line[0] == '\\' && line[1] == '.' &&
           (line[2] == '\n' || (line[2] == '\r' && line[3] == '\n'));
}

static uint32_t *start_batch(parsing *p) {
    const wr_schema given = p->write->given;
    const size_t most = WR_MIN(BATCH_CELLS_MAX / given.count + 1, (size_t)(p->end - p->at));
    const uint32_t size = (uint32_t)WR_MIN(most, WR_BATCH_ROWS_MAX);
    wr_batch *batch = p->batch = wr_batch_create(p->write->arena.pool, size, given.count);
    if (!batch || !(batch->origin = WR_NEW(&batch->arena, wr_origin, 1))) return NULL;
    p->cells = WR_NEW_RAW(&batch->arena, wr_str, (size_t)size * given.count + 1);
    p->is_utf8 = true;
    return p->cells ? WR_NEW_RAW(&batch->arena, uint32_t, size) : NULL;
}

// Sets *is_stuck if the next row is not all here.
static wr_status take_batch(wr_text_write *self, parsing *p, bool *is_stuck, wr_error *err) {
    uint32_t *lines = start_batch(p), count = 0;
    if (!lines) return wr_error_no_memory(err);
    wr_batch *batch = p->batch;
    const char *first = p->at;
    while (count < batch->size && p->at < p->end && !self->has_ended &&
           !batch->origin->faults.count) {
        const char *start = p->at;
        lines[count] = p->line_breaks;
        const uint32_t cell_count = split_row(p, p->cells + (size_t)count * batch->column_count);
        if (p->lacks_memory) return wr_error_no_memory(err);
        if ((*is_stuck = !cell_count)) break;
        if ((size_t)(p->at - start) > p->write->limits.max_record_size + 1)
            p->problem = "the row is longer than the setting max_record_size allows";
        if (is_end_marker(start)) {
            self->has_ended = true;
        } else if (self->awaits_header) {
            if (check_header(p, cell_count, err) != WR_OK) return refuse_line(self, p, 0, err);
            self->awaits_header = false;
        } else {
            check_row(p, count++, cell_count);
        }
    }
    const wr_str text = {first, (size_t)(p->at - first)};
    p->is_utf8 &= wr_utf8_valid_prefix(text) == text.size;
    batch->size = batch->count = count;
    if (!convert_columns(p)) return wr_error_no_memory(err);
    batch->origin->lines = lines;
    batch->origin->first_line = self->line;
    return wr_write_rows(self->write, batch, err);
}

static wr_status take_copied(wr_text_write *self, wr_str text, bool at_end, size_t *taken,
                             wr_error *err) {
    parsing p = {self->copy, self->write, text.data, text.data + text.size, .at_end = at_end};
    enter_block(&p, text.data);
    for (bool is_stuck = false; !is_stuck && !self->has_ended && p.at < p.end;) {
        const wr_status status = take_batch(self, &p, &is_stuck, err);
        wr_batch_release(p.batch);
        WR_TRY(status);
    }
    if (self->has_ended && wr_str_trim((wr_str){p.at, (size_t)(p.end - p.at)}).size) {
        wr_error_set(err, WR_BAD_ROW, "rows follow the line \\., which ends them");
        wr_error_hint(err, "If that line is a value, quote it or double its backslash.");
        return refuse_line(self, &p, p.line_breaks, err);
    }
    *taken = self->has_ended ? text.size : (size_t)(p.at - text.data);
    self->line += p.line_breaks;
    return WR_OK;
}

wr_status wr_text_write_open_copy(wr_text_write *self, wr_write *write, const wr_ast_copy *options,
                                  wr_error *err) {
    wr_copy_reading *reading = WR_NEW(&write->arena, wr_copy_reading, 1);
    if (!reading) return wr_error_no_memory(err);
    const wr_format_options *own = &write->rules->options->format;
    *reading = (wr_copy_reading){.options = *options,
                                 .is_csv = strcmp(options->format, "csv") == 0,
                                 .has_time_rules = own->time_pattern.size || own->epoch_unit_ns ||
                                                   own->serial_days || own->time_zone};
    reading->special = reading->is_csv ? options->quote : (char)'\\';
    *self = (wr_text_write){.write = write,
                            .take = take_copied,
                            .line = 1,
                            .waiting = {.budget = write->record.budget},
                            .copy = reading,
                            .awaits_header = options->header};
    return wr_time_rules_init(&reading->time_rules, own, &write->arena, err);
}
