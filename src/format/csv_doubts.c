// Refuses a first line that detection took for the header, but that may well be something else.
#include "format/csv_header.h"
#include "format/look.h"

static uint64_t lines_above(const wr_dialect *dialect, const wr_record *record) {
    uint64_t lines = dialect->table_line - 1;
    for (const char *at = dialect->table.data; at < record->text.data; at++) lines += *at == '\n';
    return lines;
}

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

// True if the second line has only words where the rows below it have numbers or times.
static bool has_second_header(const wr_survey *rows) {
    if (rows->count < 4 || rows->records[1].cell_count != rows->syntax.cell_count) return false;
    return !wr_record_tally(&rows->syntax, &rows->records[1]).values &&
           wr_survey_tally_above_values(rows, &rows->records[1], 2).words >= 2;
}

// True if the first line has numbers or times, and the next has text wherever the first has.
static bool starts_with_row(const wr_survey *rows) {
    wr_cell_tally first = wr_record_tally(&rows->syntax, &rows->records[0]);
    if (!first.values) return false;
    if (rows->count < 2 || !wr_record_has_cells(&rows->records[1])) return true;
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
    if (has_second_header(&rows)) return refuse_second_header(reading, dialect, &rows, err);
    if (!starts_with_row(&rows)) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "the first line looks like a row, not a header: %s",
                 wr_quote(rows.records[0].text).text);
    wr_error_hint(err, "Say which it is with header = false or header = true, as in: "
                       "CREATE STREAM s WITH (path = ..., header = false)");
    return wr_reading_blame(reading, dialect->table_line, err);
}
