#include "format/csv_header.h"

#include "format/look.h"

enum { SURVEY_ROWS = 40 };

// In order of preference when two fit equally: a comma is the likeliest to be part of a value.
static const char usual_delimiters[] = "\t;|,";

// The first records of a table, as one delimiter would cut them.
typedef struct {
    wr_syntax syntax; // cell_count is that of the first
    wr_record records[SURVEY_ROWS];
    uint32_t count; // at least 1, but the first may be unfinished
} survey;

static bool has_cells(const wr_record *record) {
    return record->state == WR_RECORD_SOUND || record->state == WR_RECORD_RAGGED;
}

static void take_survey(const wr_dialect *dialect, bool at_end, char delimiter, survey *out) {
    const char *end = dialect->table.data + dialect->table.size;
    out->syntax = dialect->syntax;
    out->syntax.delimiter = delimiter;
    out->syntax.cell_count = 0;
    out->records[0] = wr_record_at(&out->syntax, dialect->table.data, end);
    wr_str rest = {out->records[0].next, (size_t)(end - out->records[0].next)};
    for (out->count = 1; out->count < SURVEY_ROWS; out->count++) {
        if (!wr_record_take(&out->syntax, &rest, at_end, &out->records[out->count])) break;
    }
    out->syntax.cell_count = out->records[0].cell_count;
}

static uint32_t count_rows(const survey *rows, uint32_t from, uint32_t cell_count) {
    uint32_t count = 0;
    for (uint32_t row = from; row < rows->count; row++)
        count += has_cells(&rows->records[row]) && rows->records[row].cell_count == cell_count;
    return count;
}

static uint32_t count_expected_names(const survey *rows, const wr_names *expected) {
    uint32_t count = 0;
    if (!has_cells(&rows->records[0])) return 0;
    for (wr_cell_cursor at = wr_cells_open(&rows->syntax, &rows->records[0]); wr_cells_next(&at);)
        count +=
            wr_names_find(expected, wr_str_trim(wr_cell_inside(&rows->syntax, at.cell))) != WR_NONE;
    return count;
}

// Compares, in this order: how well the declared columns fit, whether the first line is cut at
// all, how many rows agree with it, and how many cells they have.
static char choose_delimiter(const wr_dialect *dialect, bool at_end, const wr_names *expected) {
    char best = ',';
    wr_u128 best_score = 0;
    for (const char *delimiter = usual_delimiters; *delimiter; delimiter++) {
        survey rows;
        take_survey(dialect, at_end, *delimiter, &rows);
        // The rest of a quoted name may be on its way, and choosing this one waits for it.
        if (rows.records[0].state == WR_RECORD_UNCLOSED_QUOTE && !at_end) return *delimiter;
        uint32_t cells = rows.syntax.cell_count;
        uint32_t fit = dialect->has_header ? count_expected_names(&rows, expected)
                                           : count_rows(&rows, 0, (uint32_t)expected->count);
        uint32_t agreeing = cells > 1 ? 1 + count_rows(&rows, 0, cells) : 0;
        wr_u128 score = (wr_u128)fit << 64 | (wr_u128)agreeing << 32 | cells;
        if (score > best_score || (score == best_score && *delimiter == ',' && cells == 1)) {
            best = *delimiter;
            best_score = score;
        }
    }
    return best;
}

static wr_status read_headers(const wr_reading *reading, const wr_record *record, wr_arena *arena,
                              wr_dialect *dialect, wr_str *headers, wr_error *err) {
    if (wr_utf8_valid_prefix(record->text) < record->text.size) {
        wr_error_set(err, WR_BAD_ROW, "the header is not UTF-8: %s", wr_quote(record->text).text);
        wr_error_hint(err, "Other encodings are not supported yet. Convert the file with, for "
                           "example: iconv -f WINDOWS-1252 -t UTF-8");
        return wr_reading_blame(reading, dialect->table_line, err);
    }
    wr_buffer scratch = {.budget = arena->pool->budget};
    bool ok = true;
    for (wr_cell_cursor at = wr_cells_open(&dialect->syntax, record); ok && wr_cells_next(&at);) {
        wr_str header = wr_cell_text(&dialect->syntax, wr_str_trim(at.cell), &scratch);
        header = wr_str_trim(header);
        headers[at.index] = (wr_str){wr_arena_text(arena, header), header.size};
        ok = headers[at.index].data && !scratch.failed;
    }
    wr_buffer_free(&scratch);
    return ok ? WR_OK : wr_error_no_memory(err);
}

// Every header keeps its name before any is invented, so "a,a,a_2" gives a, a_3 and a_2.
static bool name_cells(wr_dialect *dialect, wr_arena *arena) {
    uint32_t count = dialect->syntax.cell_count;
    wr_str *names = WR_NEW(arena, wr_str, count);
    uint32_t *suffixes = WR_NEW(arena, uint32_t, count);
    if (!names || !suffixes) return false;
    for (uint32_t cell = 0; cell < count; cell++) {
        names[cell] = dialect->headers[cell];
        if (names[cell].size && !wr_names_add(&dialect->cells, names[cell], cell, arena))
            return false;
    }
    for (uint32_t cell = 0; cell < count; cell++) {
        if (!names[cell].size) {
            const char *name = wr_arena_printf(arena, "column%" PRIu32, cell + 1);
            if (!name || !wr_names_add(&dialect->cells, wr_str_of(name), cell, arena)) return false;
            names[cell] = wr_str_of(name);
        }
        uint32_t owner = wr_names_find(&dialect->cells, names[cell]);
        if (owner == cell) continue;
        names[cell] =
            wr_names_add_numbered(&dialect->cells, names[cell], &suffixes[owner], cell, arena);
        if (!names[cell].data) return false;
    }
    dialect->names = names;
    return true;
}

// Excel's way to name the separator is a first line such as "sep=;".
static char take_separator_line(wr_dialect *dialect) {
    wr_str table = dialect->table;
    size_t size = table.size > 5 && table.data[5] == '\r' ? 7 : 6;
    if (table.size < size || memcmp(table.data, "sep=", 4) != 0 || table.data[size - 1] != '\n' ||
        !table.data[4] || !strchr(usual_delimiters, table.data[4]))
        return 0;
    dialect->table = (wr_str){table.data + size, table.size - size};
    dialect->first_line = ++dialect->table_line;
    return table.data[4];
}

wr_status wr_csv_detect(const wr_reading *reading, const wr_sample *sample, wr_schema expected,
                        wr_arena *arena, wr_dialect *dialect, wr_error *err) {
    wr_syntax *syntax = &dialect->syntax;
    dialect->has_header = reading->options->header != WR_NO;
    syntax->delimiter = take_separator_line(dialect);
    if (syntax->delimiter)
        dialect->first_byte = (uint64_t)(dialect->table.data - sample->head.data);
    if (!dialect->table.size) {
        dialect->known = dialect->empty = sample->head_is_all;
        return WR_OK;
    }
    if (reading->options->delimiter) syntax->delimiter = reading->options->delimiter;
    if (!syntax->delimiter) {
        wr_names names = {0};
        for (uint32_t at = 0; at < expected.count; at++) {
            if (!wr_names_add(&names, wr_str_trim(expected.fields[at].name), at, arena))
                return wr_error_no_memory(err);
        }
        syntax->delimiter = choose_delimiter(dialect, sample->head_is_all, &names);
    }

    wr_record first =
        wr_record_at(syntax, dialect->table.data, dialect->table.data + dialect->table.size);
    dialect->known = first.terminated || sample->head_is_all;
    if (!dialect->known && first.state != WR_RECORD_LONE_CR) return WR_OK;
    if (first.state == WR_RECORD_LONE_CR || (dialect->has_header && !has_cells(&first))) {
        wr_record_explain(syntax, &first, err);
        return wr_reading_blame(reading, dialect->table_line, err);
    }
    syntax->cell_count = dialect->has_header || !expected.count ? first.cell_count : expected.count;
    WR_TRY(wr_reading_check_width(reading, syntax->cell_count, err));

    wr_str *headers = WR_NEW(arena, wr_str, syntax->cell_count);
    if (!headers) return wr_error_no_memory(err);
    dialect->headers = headers;
    if (dialect->has_header) {
        WR_TRY(read_headers(reading, &first, arena, dialect, headers, err));
        dialect->first_byte = (uint64_t)(first.next - sample->head.data);
        dialect->first_line = dialect->table_line + first.line_breaks;
    }
    return name_cells(dialect, arena) ? WR_OK : wr_error_no_memory(err);
}

static uint64_t lines_above(const wr_dialect *dialect, const wr_record *record) {
    uint64_t lines = dialect->table_line - 1;
    for (const char *at = dialect->table.data; at < record->text.data; at++) lines += *at == '\n';
    return lines;
}

// The first of a run of rows that agree with each other and not with the first line, or 0.
static uint32_t find_other_table(const survey *rows) {
    uint32_t own = rows->syntax.cell_count;
    for (uint32_t row = 1; row < rows->count; row++) {
        uint32_t cells = rows->records[row].cell_count, count = count_rows(rows, row, cells);
        if (cells > 1 && cells != own && count >= 2 && count * 4 >= (rows->count - row) * 3 &&
            count * 3 >= rows->count && count_rows(rows, 1, own) < count + row &&
            (own == 1 || (count_rows(rows, row, own) == 0 && count_rows(rows, 1, own) < count)))
            return row;
    }
    return 0;
}

typedef struct {
    uint32_t words, values; // cells that hold text, and cells that hold any other type
    bool first_is_filled;
} cell_tally;

static cell_tally tally_cells(const survey *rows, uint32_t row) {
    cell_tally tally = {0};
    if (!has_cells(&rows->records[row])) return tally;
    for (wr_cell_cursor at = wr_cells_open(&rows->syntax, &rows->records[row]);
         wr_cells_next(&at);) {
        unsigned looks = wr_cell_looks(&rows->syntax, at.cell);
        tally.first_is_filled |= looks && at.index == 0;
        tally.words += looks == WR_LOOKS_TEXT || looks == WR_LOOKS_NOT_FINITE;
        tally.values += looks && looks != WR_LOOKS_TEXT && looks != WR_LOOKS_NOT_FINITE;
    }
    return tally;
}

// A spreadsheet pads a title to the width of its table. Returns the row of the real header, or 0.
static uint32_t find_header_below_padding(const survey *rows) {
    uint32_t cells = rows->syntax.cell_count;
    cell_tally title = tally_cells(rows, 0);
    uint32_t filled = title.words + title.values;
    if (cells < 2 || filled * 2 > cells || (filled && !title.first_is_filled)) return 0;
    for (uint32_t row = 1; row + 1 < rows->count; row++) {
        cell_tally tally = tally_cells(rows, row);
        if (tally.words == cells) return row;
        if ((tally.words + tally.values) * 2 > cells && tally.words + tally.values > 2) break;
    }
    return 0;
}

// True if the first line has numbers or times, and the next has text wherever the first has.
static bool starts_with_row(const survey *rows) {
    cell_tally first = tally_cells(rows, 0);
    if (!first.values) return false;
    if (rows->count < 2 || !has_cells(&rows->records[1])) return true;
    wr_cell_cursor above = wr_cells_open(&rows->syntax, &rows->records[0]);
    wr_cell_cursor below = wr_cells_open(&rows->syntax, &rows->records[1]);
    while (wr_cells_next(&above) && wr_cells_next(&below)) {
        if (wr_cell_looks(&rows->syntax, above.cell) == WR_LOOKS_TEXT &&
            (wr_cell_looks(&rows->syntax, below.cell) & ~(unsigned)WR_LOOKS_TEXT))
            return false;
    }
    return true;
}

static wr_status refuse_title(const wr_reading *reading, const wr_dialect *dialect,
                              const survey *rows, uint32_t row, wr_error *err) {
    uint64_t lines = lines_above(dialect, &rows->records[row]);
    wr_error_set(err, WR_BAD_ROW,
                 "%s is not the header of the %" PRIu32 " columns that start on line %" PRIu64,
                 wr_quote(rows->records[0].text).text, rows->records[row].cell_count, lines + 1);
    wr_error_hint(err,
                  "Title lines are not detected yet: pass over them with skip = %" PRIu64
                  ". If it is the header, set header = true and the delimiter.",
                  lines);
    return wr_reading_blame(reading, dialect->table_line, err);
}

wr_status wr_csv_check_header(const wr_reading *reading, const wr_sample *sample,
                              const wr_dialect *dialect, wr_error *err) {
    const wr_format_options *options = reading->options;
    if (options->header == WR_YES && options->delimiter) return WR_OK;
    survey rows;
    take_survey(dialect, sample->head_is_all, dialect->syntax.delimiter, &rows);
    uint32_t row = find_other_table(&rows);
    if (!row && options->header == WR_DETECT) row = find_header_below_padding(&rows);
    if (row) return refuse_title(reading, dialect, &rows, row, err);

    // A title does not show the separator, so the choice of that one means little.
    bool doubtful = rows.syntax.cell_count == 1 ||
                    count_rows(&rows, 0, rows.syntax.cell_count) * 2 < rows.count;
    for (const char *at = usual_delimiters; doubtful && !options->delimiter && *at; at++) {
        survey other;
        take_survey(dialect, sample->head_is_all, *at, &other);
        row = find_other_table(&other);
        if (row) return refuse_title(reading, dialect, &other, row, err);
    }

    if (options->header != WR_DETECT || !starts_with_row(&rows)) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "the first line looks like a row, not a header: %s",
                 wr_quote(rows.records[0].text).text);
    wr_error_hint(err, "Say which it is with header = false or header = true, as in: "
                       "CREATE STREAM s WITH (path = ..., header = false)");
    return wr_reading_blame(reading, dialect->table_line, err);
}
