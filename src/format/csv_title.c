// Finds the header of a CSV below a title, comments or the details of an export. To pass over
// lines is to lose them if they are rows, so each rule asks for evidence of two kinds: that a
// lower line is a header, and that the first is not.
#include "format/csv_header.h"
#include "format/csv_survey.h"

enum { LINES_TRIED = 60, TITLE_BYTES_MAX = 64 * 1024 }; // comments are not counted as lines

// One line at a time that might be the header.
typedef struct {
    const wr_dialect *dialect;
    bool at_end, delimiter_is_given;
    wr_str rest;    // from that line on
    wr_str above;   // the line above it, without its end
    bool after_gap; // that one is blank, or has only separators
    uint32_t tried;
} search;

static wr_str line_at(wr_str text) {
    const char *line_feed = memchr(text.data, '\n', text.size);
    return (wr_str){text.data, line_feed ? (size_t)(line_feed + 1 - text.data) : text.size};
}

static wr_str without_line_end(wr_str line) {
    while (line.size && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r'))
        line.size--;
    return line;
}

static bool is_gap(wr_str line) {
    for (size_t at = 0; at < line.size; at++) {
        if (!strchr(WR_USUAL_DELIMITERS " \"\r\n", line.data[at])) return false;
    }
    return true;
}

static bool is_punctuation(const search *at, wr_str line) {
    return at->dialect->syntax.has_punctuations && wr_line_is_punctuation(line);
}

// The lines of a quoted cell count as one, but a title may also have a stray quote.
static wr_str current_line(const search *at) {
    const wr_str rest = at->rest, line = line_at(rest);
    if (wr_text_is_comment(line)) return line;
    const wr_record record = wr_record_at(&at->dialect->syntax, rest.data, rest.data + rest.size);
    const bool is_whole =
        wr_record_has_cells(&record) || (record.state == WR_RECORD_UNCLOSED_QUOTE && !at->at_end);
    return is_whole ? (wr_str){rest.data, (size_t)(record.next - rest.data)} : line;
}

// Of a run of comments, only the last may be the header.
static bool next_line(search *at) {
    for (;;) {
        wr_str line = current_line(at);
        at->rest = (wr_str){line.data + line.size, at->rest.size - line.size};
        if (!is_punctuation(at, line)) {
            at->above = without_line_end(line);
            at->after_gap = is_gap(line);
        }
        if (!at->rest.size || at->rest.data - at->dialect->table.data > TITLE_BYTES_MAX)
            return false;
        line = line_at(at->rest);
        if (!at->at_end && line.data[line.size - 1] != '\n') return false;
        wr_str below = {line.data + line.size, at->rest.size - line.size};
        if (is_gap(line) || is_punctuation(at, line) ||
            (wr_text_is_comment(line) && wr_text_is_comment(below) && !is_punctuation(at, below)))
            continue;
        at->tried += !wr_text_is_comment(line);
        return at->tried <= LINES_TRIED;
    }
}

// A line as one delimiter cuts it.
typedef struct {
    wr_syntax syntax;
    wr_record record;
    wr_cell_tally tally;
} cut_line;

static cut_line cut(const search *at, wr_str text, char delimiter) {
    cut_line line = {.syntax = at->dialect->syntax};
    line.syntax.delimiter = delimiter;
    line.record = wr_record_at(&line.syntax, text.data, text.data + text.size);
    line.tally = wr_record_tally(&line.syntax, &line.record);
    return line;
}

static bool is_sparse(const cut_line *line) {
    return (line->tally.words + line->tally.values) * 2 <= line->record.cell_count;
}

static bool may_be_header(const cut_line *line) {
    return !line->tally.values && line->tally.words * 2 > line->record.cell_count;
}

// ---- By the names that are expected

static bool has_all_names(const search *at, char delimiter, const wr_names *expected) {
    const cut_line line = cut(at, at->rest, delimiter);
    if (wr_record_count_names(&line.syntax, &line.record, expected) < expected->count) return false;
    if (expected->count > 1) return true;
    // One name may be a value in a table that lacks that column.
    const cut_line top = cut(at, at->dialect->table, delimiter);
    return !line.tally.values &&
           (at->after_gap || wr_text_is_comment(top.record.text) || is_sparse(&top) ||
            top.record.cell_count != line.record.cell_count);
}

// ---- By the shape of the lines

static bool has_own_rows(const search *at, const cut_line *top, wr_record *first_row) {
    wr_str between = {top->record.next, 0};
    if (between.data < at->rest.data) between.size = (size_t)(at->rest.data - between.data);
    return may_be_header(top) && !wr_text_is_comment(top->record.text) &&
           wr_record_take(&top->syntax, &between, true, first_row) &&
           first_row->cell_count == top->record.cell_count;
}

static bool ends_in_empty_cell(const wr_syntax *syntax, wr_str line) {
    if (line.size > 2 && !memcmp(line.data + line.size - 2, "\"\"", 2)) line.size -= 2;
    return line.size && line.data[line.size - 1] == syntax->delimiter;
}

// A first line as wide as the table is its header, unless a spreadsheet has padded it to that
// width or a blank line sets it apart. Bare separators below a full line are a row of NULLs.
static bool is_below_wide_title(const search *at, const cut_line *top, const wr_survey *rows,
                                bool names_values) {
    const wr_syntax *syntax = &rows->syntax;
    const wr_record *header = &rows->records[0];
    wr_record row;
    if (has_own_rows(at, top, &row) && wr_survey_tally_above_values(rows, &row, 1).values)
        return false;
    if (!ends_in_empty_cell(syntax, top->record.text)) {
        return names_values && !at->above.size && rows->records[1].text.data == header->next;
    }
    if (at->after_gap) return names_values || is_sparse(top);
    const bool is_mostly_empty = (top->tally.words + top->tally.values) * 2 < header->cell_count;
    return is_sparse(top) && ends_in_empty_cell(syntax, at->above) &&
           (names_values ||
            (is_mostly_empty && wr_record_tally(syntax, header).words == header->cell_count));
}

// Whether the lines above `rows` are no part of that table, nor a table of their own.
static bool is_below_title(const search *at, const cut_line *top, const wr_survey *rows) {
    const bool names_values = wr_survey_tally_above_values(rows, &rows->records[0], 1).words > 0;
    if (top->record.cell_count == rows->syntax.cell_count)
        return is_below_wide_title(at, top, rows, names_values);
    if (wr_text_is_comment(top->record.text) && at->tried <= 1) return true;
    if (top->record.cell_count > 1) {
        wr_record row;
        return at->after_gap || (names_values && !has_own_rows(at, top, &row));
    }
    if (names_values) return true;
    // What has only text may be one column of phrases, in which only a comma would need quotes.
    const wr_str header = rows->records[0].text;
    return (rows->syntax.delimiter == ',' || at->delimiter_is_given) &&
           (at->after_gap ||
            (rows->count > at->tried && !memmem(header.data, header.size, ", ", 2)));
}

// How many cells the table that starts at this line has, or 0 if it is not the one sought.
static uint32_t rate_table(const search *at, char delimiter) {
    const cut_line top = cut(at, at->dialect->table, delimiter);
    const cut_line line = cut(at, at->rest, delimiter);
    const uint32_t width = line.record.cell_count;
    if (width == 1 || !may_be_header(&line)) return 0;
    if (width == top.record.cell_count && !at->after_gap && !is_sparse(&top)) return 0;
    wr_survey rows;
    wr_survey_take(line.syntax, delimiter, at->rest, at->at_end, &rows);
    const uint32_t agreeing = wr_survey_count_rows(&rows, 1, width);
    const bool is_table = rows.count == 1 ? at->after_gap || wr_text_is_comment(top.record.text)
                                          : rows.records[1].cell_count == width &&
                                                agreeing * 4 >= (rows.count - 1) * 3;
    return is_table && is_below_title(at, &top, &rows) ? width : 0;
}

// ---- The search

static bool find_by_names(search *at, const char *delimiters, const wr_names *expected) {
    while (next_line(at)) {
        for (const char *delimiter = delimiters; *delimiter; delimiter++) {
            if (has_all_names(at, *delimiter, expected)) return true;
        }
    }
    return false;
}

// This finds no table of one column, where a blank line may be a NULL and any line a value.
static bool find_by_shape(search *at, const char *delimiters, char *found) {
    while (next_line(at)) {
        uint32_t best = 0;
        for (const char *delimiter = delimiters; *delimiter; delimiter++) {
            const uint32_t width = rate_table(at, *delimiter);
            if (width > best) *found = *delimiter;
            best = WR_MAX(best, width);
        }
        if (best) return true;
    }
    return false;
}

// Whether the first line and those below it agree on several cells.
static bool is_table_already(const wr_survey *rows) {
    const uint32_t width = rows->syntax.cell_count;
    return width > 1 && rows->count > 1 &&
           !(wr_text_is_comment(rows->records[0].text) &&
             wr_text_is_comment(rows->records[1].text)) &&
           rows->records[1].cell_count == width &&
           wr_survey_count_rows(rows, 0, width) * 2 > rows->count;
}

// Whether the first line, or one as wide below it, has values, and cells enough for all the names.
static bool has_row_already(const wr_survey *rows, const wr_names *expected) {
    const uint32_t width = rows->syntax.cell_count;
    for (uint32_t row = 0; width >= expected->count && row < WR_MIN(rows->count, 2); row++) {
        const wr_record *record = &rows->records[row];
        if (record->cell_count == width && wr_record_tally(&rows->syntax, record).values)
            return true;
    }
    return false;
}

// On a pipe, a line with none of the names may have the header still to come.
static bool may_yet_come(const search *at, const wr_survey *rows, const wr_names *expected) {
    enum { LINES_AWAITED = 20 };
    return !at->at_end && !has_row_already(rows, expected) && at->tried < LINES_AWAITED &&
           at->dialect->table.size < TITLE_BYTES_MAX;
}

const char *wr_csv_find_header(const wr_dialect *dialect, bool at_end, bool delimiter_is_given,
                               const wr_names *expected) {
    const char own[] = {dialect->syntax.delimiter, '\0'};
    const char *any = delimiter_is_given ? own : WR_USUAL_DELIMITERS;
    wr_survey rows;
    wr_survey_take(dialect->syntax, *own, dialect->table, at_end, &rows);
    const uint32_t names = wr_record_count_names(&rows.syntax, &rows.records[0], expected);
    const search start = {.dialect = dialect,
                          .at_end = at_end,
                          .delimiter_is_given = delimiter_is_given,
                          .rest = dialect->table};

    if (names == expected->count && names == rows.syntax.cell_count && names > 1)
        return dialect->table.data;

    search by_names = start;
    if (names < expected->count && find_by_names(&by_names, any, expected))
        return by_names.rest.data;
    search by_shape = start;
    char delimiter = *own;
    if (find_by_shape(&by_shape, is_table_already(&rows) ? own : any, &delimiter)) {
        const cut_line header = cut(&by_shape, by_shape.rest, delimiter);
        const uint32_t names_there =
            wr_record_count_names(&header.syntax, &header.record, expected);
        if (names_there >= names &&
            (names_there || !expected->count || !may_yet_come(&by_names, &rows, expected)))
            return by_shape.rest.data;
    }
    return expected->count && !names && may_yet_come(&by_names, &rows, expected)
               ? NULL
               : dialect->table.data;
}
