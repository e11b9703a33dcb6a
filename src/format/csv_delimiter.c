// Chooses the separator of a CSV.
#include "format/csv_header.h"
#include "format/look.h"

enum { CANDIDATE_COUNT = sizeof WR_USUAL_DELIMITERS - 1 };

// A spreadsheet saves one column with decimal commas as it would two columns with no header.
static bool is_one_column_with_commas(const wr_survey *rows) {
    uint32_t commas = 0;
    for (uint32_t row = 1; row < rows->count; row++) {
        wr_str text = wr_str_trim(rows->records[row].text);
        bool has_comma = memchr(text.data, ',', text.size);
        if (has_comma && !wr_number_looks(text)) return false;
        commas += has_comma;
    }
    return commas * 2 >= rows->count;
}

// Compares, in this order: how well the declared columns fit, whether the first line is cut at
// all, and how many rows agree with it.
static uint64_t rate(const wr_survey *rows, bool has_header, const wr_names *expected) {
    const uint32_t cells = rows->syntax.cell_count;
    const uint64_t fit = has_header
                             ? wr_record_count_names(&rows->syntax, &rows->records[0], expected)
                             : wr_survey_count_rows(rows, 0, (uint32_t)expected->count);
    return fit << 32 | (cells > 1 ? 1 + wr_survey_count_rows(rows, 0, cells) : 0);
}

// Whether the other candidates stand only where they have a reason to: in quotes, in numbers or
// in times.
static bool accounts_for(const wr_survey *rows, uint32_t from, const char *candidates) {
    const wr_syntax *syntax = &rows->syntax;
    for (const wr_record *row = rows->records + from; row < rows->records + rows->count; row++) {
        if (!wr_record_has_cells(row)) continue;
        for (wr_cell_cursor at = wr_cells_open(syntax, row); wr_cells_next(&at);) {
            bool has_other = false;
            for (const char *other = candidates; *other; other++)
                has_other |= memchr(at.cell.data, *other, at.cell.size) != NULL;
            if (has_other && !wr_cell_is_quoted(syntax, at.cell) &&
                !wr_looks_like_value(wr_cell_looks(syntax, at.cell)))
                return false;
        }
    }
    return true;
}

// Each of the candidates cuts the lines equally well.
static wr_delimiter_choice break_tie(const wr_dialect *dialect, bool at_end,
                                     const char *candidates) {
    char widest = 0, plausible = 0;
    uint32_t most_cells = 0, plausible_count = 0;
    for (const char *delimiter = candidates; *delimiter; delimiter++) {
        wr_survey rows;
        wr_survey_take(dialect->syntax, *delimiter, dialect->table, at_end, &rows);
        if (rows.syntax.cell_count > most_cells) widest = *delimiter;
        most_cells = WR_MAX(most_cells, rows.syntax.cell_count);
        if (!accounts_for(&rows, dialect->has_header, candidates)) continue;
        plausible = *delimiter;
        plausible_count++;
    }
    if (plausible_count == 1) return (wr_delimiter_choice){.best = plausible};
    return (wr_delimiter_choice){widest, candidates[candidates[0] == widest]};
}

wr_delimiter_choice wr_csv_choose_delimiter(const wr_dialect *dialect, bool at_end,
                                            const wr_names *expected) {
    char best[CANDIDATE_COUNT + 1] = "";
    size_t best_count = 0;
    uint64_t best_score = 0;
    wr_survey rows;
    for (const char *delimiter = WR_USUAL_DELIMITERS; *delimiter; delimiter++) {
        wr_survey_take(dialect->syntax, *delimiter, dialect->table, at_end, &rows);
        // The rest of a quoted name may be on its way, and choosing this one waits for it.
        if (rows.records[0].state == WR_RECORD_UNCLOSED_QUOTE && !at_end)
            return (wr_delimiter_choice){.best = *delimiter};
        const uint64_t score = rate(&rows, dialect->has_header, expected);
        if (score < best_score) continue;
        if (score > best_score) best_count = 0;
        best_score = score;
        best[best_count++] = *delimiter;
        best[best_count] = '\0';
    }
    const bool is_cut = (uint32_t)best_score > 0;
    if (is_cut && best_count > 1) return break_tie(dialect, at_end, best);
    if (is_cut || best[best_count - 1] != ',') return (wr_delimiter_choice){.best = best[0]};
    return (wr_delimiter_choice){.best = is_one_column_with_commas(&rows) ? ';' : ','};
}

bool wr_csv_is_table_without_tabs(const wr_dialect *dialect, bool at_end) {
    const wr_delimiter_choice choice = wr_csv_choose_delimiter(dialect, at_end, &(wr_names){0});
    if (choice.best == '\t' || choice.rival) return false;
    wr_survey rows;
    wr_survey_take(dialect->syntax, choice.best, dialect->table, at_end, &rows);
    const uint32_t width = rows.syntax.cell_count;
    return width > 1 && rows.count > 1 && wr_survey_count_rows(&rows, 0, width) == rows.count;
}
