#include "format/csv_header.h"

#include "format/csv_asides.h"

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

static wr_status refuse_tie(const wr_reading *reading, const wr_dialect *dialect,
                            wr_delimiter_choice choice, wr_error *err) {
    const wr_quoted one = wr_quote((wr_str){&choice.best, 1});
    const wr_quoted other = wr_quote((wr_str){&choice.rival, 1});
    wr_error_set(err, WR_BAD_ROW, "the cells could be separated by %s or by %s", one.text,
                 other.text);
    wr_error_hint(err, "Set delimiter = %s or delimiter = %s.", one.text, other.text);
    return wr_reading_blame(reading, dialect->table_line, err);
}

// Settles how the lines of the dialect's table are cut into cells. Padding hides quotes, so it is
// assumed in order to find it.
static wr_delimiter_choice settle_cells(wr_dialect *dialect, char given, wr_choice tidy,
                                        bool at_end, const wr_names *names) {
    wr_syntax *syntax = &dialect->syntax;
    syntax->padded = false;
    const wr_delimiter_choice choice = given ? (wr_delimiter_choice){.best = given}
                                             : wr_csv_choose_delimiter(dialect, at_end, names);
    syntax->delimiter = choice.best;
    if (tidy == WR_NO || !dialect->has_header) return choice;
    syntax->padded = true;
    wr_survey rows;
    wr_survey_take(*syntax, choice.best, dialect->table, at_end, &rows);
    syntax->padded = wr_survey_is_padded(&rows);
    return choice;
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
    const wr_delimiter_choice choice = settle_cells(dialect, given, options->tidy, at_end, &names);
    const bool has_line = at_end || memchr(dialect->table.data, '\n', dialect->table.size);
    if (choice.rival && !dialect->has_header && has_line)
        return refuse_tie(reading, dialect, choice, err);
    const char *header = dialect->table.data;
    if (dialect->has_header && !options->skip_is_set)
        header = wr_csv_find_header(dialect, at_end, given, &names);
    dialect->known = header != NULL;
    if (!header || header == dialect->table.data) return WR_OK;
    pass_title(dialect, header);
    (void)settle_cells(dialect, given, options->tidy, at_end, &names);
    return WR_OK;
}

// Some programs write a separator after every value, but not after every name.
static bool rows_have_extra_separator(const wr_survey *rows) {
    const wr_syntax *syntax = &rows->syntax;
    for (uint32_t row = 1; row < rows->count; row++) {
        if (!wr_record_ends_in_separator(syntax, &rows->records[row])) return false;
    }
    return syntax->cell_count > 1 && rows->count > 2 &&
           !wr_record_ends_in_separator(syntax, &rows->records[0]) &&
           wr_survey_count_rows(rows, 1, syntax->cell_count + 1) == rows->count - 1;
}

static bool look_at_rows(const wr_reading *reading, const wr_sample *sample, wr_arena *arena,
                         wr_dialect *dialect) {
    wr_syntax *syntax = &dialect->syntax;
    wr_survey top;
    wr_survey_take(*syntax, syntax->delimiter, dialect->table, sample->head_is_all, &top);
    syntax->extra_separator =
        dialect->has_header && reading->options->tidy != WR_NO && rows_have_extra_separator(&top);
    return wr_csv_find_asides(reading, sample, &top, arena, dialect);
}

// Rows are measured as they are read.
static wr_status check_header_size(const wr_reading *reading, const wr_dialect *dialect,
                                   const wr_record *header, wr_error *err) {
    const size_t limit = reading->limits.max_record_size;
    if (header->text.size <= limit) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "the header is longer than the limit of %s",
                 wr_size_name(limit).text);
    wr_error_hint(err, "Look in it for a quote that is never closed. If it is meant to be so long, "
                       "raise max_record_size (--max-record-size).");
    return wr_reading_blame(reading, dialect->table_line, err);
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
    if (dialect->has_header) WR_TRY(check_header_size(reading, dialect, &first, err));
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
    }
    const bool ok = name_cells(dialect, arena) && look_at_rows(reading, sample, arena, dialect);
    return ok ? WR_OK : wr_error_no_memory(err);
}
