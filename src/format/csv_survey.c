#include "format/csv_survey.h"

#include "format/look.h"

void wr_survey_take(wr_syntax syntax, char delimiter, wr_str table, bool at_end, wr_survey *out) {
    const char *end = table.data + table.size;
    out->syntax = syntax;
    out->syntax.delimiter = delimiter;
    out->syntax.cell_count = 0;
    out->syntax.asides = (wr_asides){0}; // or the header would be a repeat of itself
    out->records[0] = wr_record_at(&out->syntax, table.data, end);
    out->syntax.asides = syntax.asides;
    wr_str rest = {out->records[0].next, (size_t)(end - out->records[0].next)};
    for (out->count = 1; out->count < WR_SURVEY_ROWS; out->count++) {
        if (!wr_record_take(&out->syntax, &rest, at_end, &out->records[out->count])) break;
    }
    out->syntax.cell_count = out->records[0].cell_count;
}

uint32_t wr_survey_count_rows(const wr_survey *rows, uint32_t from, uint32_t cell_count) {
    uint32_t count = 0;
    for (uint32_t row = from; row < rows->count; row++)
        count +=
            wr_record_has_cells(&rows->records[row]) && rows->records[row].cell_count == cell_count;
    return count;
}

uint32_t wr_record_count_names(const wr_syntax *syntax, const wr_record *record,
                               const wr_names *names) {
    uint32_t count = 0;
    if (!names->count || !wr_record_has_cells(record)) return 0;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);) {
        count += wr_names_find(names, wr_csv_cell_content(syntax, at.cell)) != WR_NONE;
    }
    return count;
}

static uint32_t count_padded_cells(const wr_syntax *syntax, const wr_record *record) {
    uint32_t count = 0;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);)
        count += wr_str_trim(at.cell).size < at.cell.size;
    return count;
}

bool wr_survey_is_padded(const wr_survey *rows) {
    const uint32_t in_first = count_padded_cells(&rows->syntax, &rows->records[0]);
    if (!in_first) return false;
    for (uint32_t row = 1; row < rows->count; row++) {
        const wr_record *record = &rows->records[row];
        if (wr_record_has_cells(record) && !wr_line_is_separators(&rows->syntax, record->text) &&
            !count_padded_cells(&rows->syntax, record))
            return false;
    }
    return rows->count > 1 || in_first + 1 >= rows->syntax.cell_count;
}

bool wr_text_is_among(wr_str text, const char *const *words, size_t count) {
    for (size_t at = 0; at < count; at++) {
        if (wr_name_equal(text, wr_str_of(words[at]))) return true;
    }
    return false;
}

bool wr_looks_like_word(unsigned looks) {
    return looks == WR_LOOKS_TEXT;
}

bool wr_looks_like_value(unsigned looks) {
    return looks && looks != WR_LOOKS_TEXT && looks != WR_LOOKS_NOT_FINITE;
}

static bool starts_with_letter(wr_str text) {
    const uint8_t first = (uint8_t)text.data[0];
    return first >= 0x80 || ((first | 0x20) >= 'a' && (first | 0x20) <= 'z');
}

static void add_to_tally(wr_cell_tally *tally, const wr_syntax *syntax, wr_str cell) {
    unsigned looks = wr_cell_looks(syntax, cell);
    tally->values += wr_looks_like_value(looks);
    if (!wr_looks_like_word(looks)) return;
    const wr_str text = wr_csv_cell_content(syntax, cell);
    tally->words++;
    if (!text.size || !starts_with_letter(text) || wr_str_equal(text, tally->last_name)) return;
    tally->names++;
    tally->last_name = text;
}

wr_cell_tally wr_record_tally(const wr_syntax *syntax, const wr_record *record) {
    wr_cell_tally tally = {0};
    if (!wr_record_has_cells(record)) return tally;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);)
        add_to_tally(&tally, syntax, at.cell);
    return tally;
}

wr_cell_tally wr_survey_tally_above_values(const wr_survey *rows, const wr_record *record,
                                           uint32_t from) {
    enum { ROWS_TRIED = 8 };
    const wr_syntax *syntax = &rows->syntax;
    wr_cell_cursor below[ROWS_TRIED];
    uint32_t count = 0;
    for (uint32_t row = from; row < rows->count && count < ROWS_TRIED; row++) {
        const wr_record *own = &rows->records[row];
        if (wr_record_has_cells(own) && own->cell_count == record->cell_count &&
            !wr_str_equal(own->text, rows->records[0].text))
            below[count++] = wr_cells_open(syntax, own);
    }
    wr_cell_tally tally = {0};
    if (!wr_record_has_cells(record)) return tally;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);) {
        wr_cell_tally column = {0};
        for (uint32_t row = 0; row < count && wr_cells_next(&below[row]); row++)
            add_to_tally(&column, syntax, below[row].cell);
        if (column.values > column.words) add_to_tally(&tally, syntax, at.cell);
    }
    return tally;
}
