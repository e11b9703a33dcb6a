#include "format/csv_header.h"

static wr_status read_headers(const wr_reading *reading, const wr_record *record, wr_arena *arena,
                              wr_dialect *dialect, wr_str *headers, wr_error *err) {
    if (wr_utf8_valid_prefix(record->text) < record->text.size) {
        wr_error_set(err, WR_BAD_ROW, "the header is not UTF-8: %s", wr_quote(record->text).text);
        wr_error_hint(
            err, "If the input is in another encoding, name it, as in encoding = 'windows-1252'.");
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
        !table.data[4] || !strchr(WR_USUAL_DELIMITERS, table.data[4]))
        return 0;
    dialect->table = (wr_str){table.data + size, table.size - size};
    dialect->first_line = ++dialect->table_line;
    return table.data[4];
}

static void pass_title(wr_dialect *dialect, const char *header) {
    const wr_str above = {dialect->table.data, (size_t)(header - dialect->table.data)};
    const char *line_feed = memchr(above.data, '\n', above.size);
    dialect->title = wr_str_trim((wr_str){above.data, (size_t)(line_feed - above.data)});
    dialect->table_line += wr_count_line_feeds(above.data, header);
    dialect->title_lines = dialect->table_line - 1;
    dialect->table = (wr_str){header, dialect->table.size - above.size};
}

// Chooses the delimiter, and moves the dialect's table past any title.
static wr_status find_table(const wr_reading *reading, const wr_sample *sample, wr_schema expected,
                            wr_arena *arena, wr_dialect *dialect, wr_error *err) {
    const wr_format_options *options = reading->options;
    const bool at_end = sample->head_is_all;
    wr_names names = {0};
    for (uint32_t at = 0; at < expected.count; at++) {
        if (!wr_names_add(&names, wr_str_trim(expected.fields[at].name), at, arena))
            return wr_error_no_memory(err);
    }
    const char given = options->delimiter ? options->delimiter : dialect->syntax.delimiter;
    dialect->syntax.delimiter = given ? given : wr_survey_choose_delimiter(dialect, at_end, &names);
    const char *header = dialect->table.data;
    if (dialect->has_header && !options->skip_is_set)
        header = wr_csv_find_header(dialect, at_end, given, &names);
    dialect->known = header != NULL;
    if (!header || header == dialect->table.data) return WR_OK;
    pass_title(dialect, header);
    if (!given) dialect->syntax.delimiter = wr_survey_choose_delimiter(dialect, at_end, &names);
    return WR_OK;
}

static uint32_t count_padded_cells(const wr_syntax *syntax, const wr_record *record) {
    uint32_t count = 0;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);)
        count += wr_str_trim(at.cell).size < at.cell.size;
    return count;
}

// Whether every line has spaces beside its separators, as in "id, name" or an aligned table.
static bool is_padded(const wr_survey *rows) {
    for (uint32_t row = 0; row < rows->count; row++) {
        const wr_record *record = &rows->records[row];
        if (wr_record_has_cells(record) && !count_padded_cells(&rows->syntax, record)) return false;
    }
    return rows->count > 1 ||
           count_padded_cells(&rows->syntax, &rows->records[0]) + 1 >= rows->syntax.cell_count;
}

static bool tidy(const wr_sample *sample, wr_arena *arena, wr_dialect *dialect) {
    wr_survey top;
    wr_survey_take(dialect->syntax, dialect->syntax.delimiter, dialect->table, sample->head_is_all,
                   &top);
    dialect->syntax.padded = is_padded(&top);
    return wr_csv_find_asides(sample, &top, arena, dialect);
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
    WR_TRY(find_table(reading, sample, expected, arena, dialect, err));
    if (!dialect->known) return WR_OK;

    wr_record first =
        wr_record_at(syntax, dialect->table.data, dialect->table.data + dialect->table.size);
    dialect->known = first.terminated || sample->head_is_all;
    if (!dialect->known && first.state != WR_RECORD_LONE_CR) return WR_OK;
    if (first.state == WR_RECORD_LONE_CR || (dialect->has_header && !wr_record_has_cells(&first))) {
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
        if (reading->options->tidy != WR_NO && !tidy(sample, arena, dialect))
            return wr_error_no_memory(err);
    }
    return name_cells(dialect, arena) ? WR_OK : wr_error_no_memory(err);
}
