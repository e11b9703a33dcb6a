// Refuses a first line that detection took for the header, but that may well be something else.
#include "data/parse.h"
#include "format/csv_header.h"
#include "format/look.h"

static uint64_t lines_above(const wr_dialect *dialect, const wr_record *record) {
    uint64_t lines = dialect->table_line - 1;
    for (const char *at = dialect->table.data; at < record->text.data; at++) lines += *at == '\n';
    return lines;
}

// ---- A title

// The first of a run of rows that agree with each other and not with the first line, or 0.
static uint32_t find_other_table(const wr_survey *rows) {
    uint32_t own = rows->syntax.cell_count;
    for (uint32_t row = 1; row < rows->count; row++) {
        uint32_t cells = rows->records[row].cell_count,
                 count = wr_survey_count_rows(rows, row, cells);
        if (cells > 1 && cells != own && count >= 2 && count * 4 >= (rows->count - row) * 3 &&
            count * 3 >= rows->count && wr_survey_count_rows(rows, 1, own) < count + row &&
            (own == 1 || (wr_survey_count_rows(rows, row, own) == 0 &&
                          wr_survey_count_rows(rows, 1, own) < count)))
            return row;
    }
    return 0;
}

// ---- A second header

// Like "# by hand", ",,Weight", or one cell above a blank line; but not "#id" or ",value".
static bool may_be_title(const wr_survey *rows) {
    const wr_record *first = &rows->records[0];
    const wr_cell_tally tally = wr_record_tally(&rows->syntax, first);
    const size_t mark_size = first->text.data[0] == '#' ? 1 : 2;
    return (tally.words + tally.values) * 2 < first->cell_count ||
           (wr_text_is_comment(first->text) && first->text.size > mark_size &&
            strchr(" #", first->text.data[mark_size])) ||
           (first->cell_count == 1 && rows->records[1].text.data != first->next);
}

// Whether the second line has names where the rows below it have numbers or times. One is enough
// if the first line is in doubt itself.
static bool has_second_header(const wr_survey *rows, bool skip_is_set) {
    const wr_record *second = &rows->records[1];
    if (rows->count < 3 || !wr_record_has_cells(second) ||
        second->cell_count != rows->syntax.cell_count ||
        wr_record_tally(&rows->syntax, second).values)
        return false;
    const uint32_t names = wr_survey_tally_above_values(rows, second, 2).names;
    return !skip_is_set && may_be_title(rows) ? names > 0 : names > 1 && rows->count > 3;
}

// ---- No header

// Texts that are data, although they have no type of their own.
typedef enum { NO_FORM, CLOCK_OR_ADDRESS, UUID, EMAIL, URL } text_form;

static text_form form_of(wr_str text) {
    size_t digits = 0, hex_letters = 0, points = 0, colons = 0, dashes = 0;
    for (size_t at = 0; at < text.size; at++) {
        const char c = text.data[at];
        digits += wr_is_digit(c);
        hex_letters += (c | 0x20) >= 'a' && (c | 0x20) <= 'f';
        points += c == '.', colons += c == ':', dashes += c == '-';
    }
    if (digits && digits + hex_letters + points + colons + dashes == text.size) {
        if (colons || points == 3) return CLOCK_OR_ADDRESS;
        if (dashes == 4 && digits + hex_letters == 32) return UUID;
    }
    if (!points || memchr(text.data, ' ', text.size)) return NO_FORM;
    if (memmem(text.data, text.size, "://", 3)) return URL;
    return memchr(text.data + 1, '@', text.size - 1) ? EMAIL : NO_FORM;
}

// A line with nothing below it is compared with itself.
static const wr_record *row_to_compare(const wr_survey *rows) {
    for (const wr_record *row = rows->records + 1; row < rows->records + rows->count; row++) {
        if (wr_record_has_cells(row) && !wr_line_is_separators(&rows->syntax, row->text))
            return row;
    }
    return rows->records;
}

// Whether the first line has data, or a gap where the next has data, and has no name above any.
// Empty names at its start are usual: pandas gives none to an index.
static bool starts_with_row(const wr_survey *rows) {
    const wr_syntax *syntax = &rows->syntax;
    wr_cell_cursor above = wr_cells_open(syntax, &rows->records[0]);
    wr_cell_cursor below = wr_cells_open(syntax, row_to_compare(rows));
    bool has_data = false, has_begun = false;
    while (wr_cells_next(&above)) {
        const wr_str next = wr_cells_next(&below) ? below.cell : WR_STR("");
        const wr_str text = wr_csv_cell_content(syntax, above.cell);
        const unsigned looks = wr_cell_looks(syntax, above.cell);
        const bool is_above_value = wr_looks_like_value(wr_cell_looks(syntax, next));
        has_begun |= text.size > 0;
        if (!wr_looks_like_word(looks)) {
            has_data |= wr_looks_like_value(looks) || (has_begun && is_above_value);
            continue;
        }
        const text_form form = form_of(text),
                        next_form = form_of(wr_csv_cell_content(syntax, next));
        if (is_above_value || (next_form && !form)) return false;
        has_data |= form && form == next_form;
    }
    return has_data;
}

// ---- Refusals

static wr_status refuse_title(const wr_reading *reading, const wr_dialect *dialect,
                              const wr_survey *rows, uint32_t row, wr_error *err) {
    uint64_t lines = lines_above(dialect, &rows->records[row]);
    wr_error_set(err, WR_BAD_ROW,
                 "%s is not the header of the %" PRIu32 " columns that start on line %" PRIu64,
                 wr_quote(rows->records[0].text).text, rows->records[row].cell_count, lines + 1);
    wr_error_hint(err,
                  "If it is a title, set skip = %" PRIu64
                  ", and header = false if the columns have no names. If it is the header, set "
                  "header = true and the delimiter.",
                  lines);
    return wr_reading_blame(reading, dialect->table_line, err);
}

static wr_status refuse_second_header(const wr_reading *reading, const wr_dialect *dialect,
                                      const wr_survey *rows, wr_error *err) {
    uint64_t lines = lines_above(dialect, &rows->records[1]);
    wr_error_set(err, WR_BAD_ROW, "the first row looks like a second header: %s",
                 wr_quote(rows->records[1].text).text);
    wr_error_hint(err,
                  "To take the names from it, set skip = %" PRIu64
                  ". To pass over both lines, set skip = %" PRIu64
                  " and header = false. If it is a row, set header = true.",
                  lines, lines + 1);
    return wr_reading_blame(reading, lines + 1, err);
}

wr_status wr_csv_check_header(const wr_reading *reading, const wr_sample *sample,
                              const wr_dialect *dialect, wr_error *err) {
    const wr_format_options *options = reading->options;
    if (options->header == WR_YES && options->delimiter) return WR_OK;
    wr_survey rows;
    wr_survey_take(dialect->syntax, dialect->syntax.delimiter, dialect->table, sample->head_is_all,
                   &rows);
    uint32_t row = find_other_table(&rows);
    if (row) return refuse_title(reading, dialect, &rows, row, err);

    // A title does not show the separator, so the choice of that one means little.
    bool doubtful = rows.syntax.cell_count == 1 ||
                    wr_survey_count_rows(&rows, 0, rows.syntax.cell_count) * 2 < rows.count;
    for (const char *at = WR_USUAL_DELIMITERS; doubtful && !options->delimiter && *at; at++) {
        wr_survey other;
        wr_survey_take(dialect->syntax, *at, dialect->table, sample->head_is_all, &other);
        row = find_other_table(&other);
        if (row) return refuse_title(reading, dialect, &other, row, err);
    }

    if (options->header != WR_DETECT) return WR_OK;
    if (has_second_header(&rows, options->skip_is_set))
        return refuse_second_header(reading, dialect, &rows, err);
    if (!starts_with_row(&rows)) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "the first line looks like a row, not a header: %s",
                 wr_quote(rows.records[0].text).text);
    wr_error_hint(err, "Say which it is with header = false or header = true, as in: "
                       "CREATE STREAM s WITH (path = ..., header = false)");
    return wr_reading_blame(reading, dialect->table_line, err);
}
