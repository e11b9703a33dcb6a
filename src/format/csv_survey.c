#include "format/csv_survey.h"

#include "format/look.h"

void wr_survey_take(wr_syntax syntax, char delimiter, wr_str table, bool at_end, wr_survey *out) {
    const char *end = table.data + table.size;
    out->syntax = syntax;
    out->syntax.delimiter = delimiter;
    out->syntax.cell_count = 0;
    out->records[0] = wr_record_at(&out->syntax, table.data, end);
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
        wr_str name = wr_str_trim(wr_cell_inside(syntax, wr_str_trim(at.cell)));
        count += wr_names_find(names, name) != WR_NONE;
    }
    return count;
}

// A spreadsheet saves one column with decimal commas as it would two columns with no header.
static bool is_one_column_with_commas(const wr_survey *rows) {
    uint32_t commas = 0;
    for (uint32_t row = 1; row < rows->count; row++) {
        wr_str text = wr_str_trim(rows->records[row].text);
        bool has_comma = memchr(text.data, ',', text.size);
        if (has_comma && !wr_number_looks(text)) return false;
        commas += has_comma;
    }
    return rows->syntax.cell_count == 1 && commas * 2 >= rows->count;
}

// Compares, in this order: how well the declared columns fit, whether the first line is cut at
// all, how many rows agree with it, and how many cells they have.
char wr_survey_choose_delimiter(const wr_dialect *dialect, bool at_end, const wr_names *expected) {
    char best = ',';
    wr_u128 best_score = 0;
    for (const char *delimiter = WR_USUAL_DELIMITERS; *delimiter; delimiter++) {
        wr_survey rows;
        wr_survey_take(dialect->syntax, *delimiter, dialect->table, at_end, &rows);
        // The rest of a quoted name may be on its way, and choosing this one waits for it.
        if (rows.records[0].state == WR_RECORD_UNCLOSED_QUOTE && !at_end) return *delimiter;
        uint32_t cells = rows.syntax.cell_count;
        uint32_t fit = dialect->has_header
                           ? wr_record_count_names(&rows.syntax, &rows.records[0], expected)
                           : wr_survey_count_rows(&rows, 0, (uint32_t)expected->count);
        uint32_t agreeing = cells > 1 ? 1 + wr_survey_count_rows(&rows, 0, cells) : 0;
        wr_u128 score = (wr_u128)fit << 64 | (wr_u128)agreeing << 32 | cells;
        if (score > best_score) {
            best = *delimiter;
            best_score = score;
        } else if (score == best_score && *delimiter == ',' && cells == 1) {
            best = is_one_column_with_commas(&rows) ? ';' : ',';
        }
    }
    return best;
}

bool wr_looks_like_word(unsigned looks) {
    return looks == WR_LOOKS_TEXT || looks == WR_LOOKS_NOT_FINITE;
}

bool wr_looks_like_value(unsigned looks) {
    return looks && !wr_looks_like_word(looks);
}

static void add_to_tally(wr_cell_tally *tally, const wr_syntax *syntax, wr_str cell) {
    unsigned looks = wr_cell_looks(syntax, cell);
    tally->words += wr_looks_like_word(looks);
    tally->values += wr_looks_like_value(looks);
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
