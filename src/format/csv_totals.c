// Whether the last row of a CSV holds totals. Its label alone proves nothing: a firm may be called
// Total.
#include "data/parse_parts.h"
#include "format/csv_asides.h"
#include "format/look.h"

#include <math.h>

static wr_record record_of(const wr_syntax *syntax, wr_str line) {
    return wr_record_at(syntax, line.data, line.data + line.size);
}

bool wr_text_is_totals_label(wr_str text) {
    static const char *const labels[] = {
        "total",  "totals",        "grand total",    "sum",  "summe", "gesamt", "totaal",
        "totale", "total général", "gesamtergebnis", "合计", "合計",  "итого"};
    text.size -= text.size && text.data[text.size - 1] == ':';
    return wr_text_is_among(text, labels, WR_COUNT(labels));
}

uint32_t wr_csv_find_totals_label(const wr_syntax *syntax, wr_str line) {
    const wr_record row = record_of(syntax, line);
    if (!wr_record_has_cells(&row)) return WR_NONE;
    uint32_t label = WR_NONE;
    unsigned looks = 0;
    for (wr_cell_cursor at = wr_cells_open(syntax, &row); wr_cells_next(&at);) {
        const wr_str text = wr_csv_cell_content(syntax, at.cell);
        if (label == WR_NONE && text.size) {
            if (!wr_text_is_totals_label(text)) return WR_NONE;
            label = at.index;
        }
        looks |= wr_cell_looks(syntax, at.cell);
    }
    const bool has_numbers = looks & WR_LOOKS_NUMBER;
    return has_numbers && !(looks & (WR_LOOKS_DATE | WR_LOOKS_TIMESTAMP)) ? label : WR_NONE;
}

typedef struct {
    wr_str last; // what the last row says
    uint32_t values, words;
    uint32_t addends[2];
    double sums[2]; // with decimal points, and with decimal commas
} column_facts;

static bool read_number(wr_str text, bool comma, double *out) {
    wr_plain_number room;
    const wr_number_spelling spelling = {comma ? WR_COMMA : WR_POINT, true};
    return text.size && wr_parse_double(wr_number_as_plain(text, spelling, &room), out);
}

static void add_cell(column_facts *column, const wr_syntax *syntax, wr_str cell) {
    const unsigned looks = wr_cell_looks(syntax, cell);
    column->words += wr_looks_like_word(looks);
    if (!wr_looks_like_value(looks)) return;
    column->values++;
    for (int comma = 0; comma < 2; comma++) {
        double number;
        if (!read_number(wr_csv_cell_content(syntax, cell), comma, &number)) continue;
        column->sums[comma] += number;
        column->addends[comma]++;
    }
}

static bool ends_with_sum(const column_facts *column, double *sum) {
    for (int comma = 0; comma < 2; comma++) {
        if (column->addends[comma] == column->values && read_number(column->last, comma, sum) &&
            fabs(*sum - column->sums[comma]) <= 1e-6 * fabs(*sum))
            return true;
    }
    return false;
}

// A sum of one number, or of zeros, is no evidence.
static bool all_add_up(const column_facts *columns, uint32_t count) {
    bool is_shown = false;
    for (const column_facts *column = columns; column < columns + count; column++) {
        if (!column->last.size || !wr_number_looks(column->last)) continue;
        double sum;
        if (!ends_with_sum(column, &sum)) return false;
        is_shown |= column->values > 1 && sum != 0;
    }
    return is_shown;
}

static void weigh(wr_sample_cursor rows, const wr_record *last, column_facts *columns,
                  wr_totals *totals) {
    const wr_syntax *syntax = rows.syntax;
    for (wr_cell_cursor at = wr_cells_open(syntax, last); wr_cells_next(&at);)
        columns[at.index].last = wr_csv_cell_content(syntax, at.cell);
    for (wr_record row; wr_sample_next(&rows, &row) && row.text.data != totals->line.data;) {
        if (row.state != WR_RECORD_SOUND) continue;
        for (wr_cell_cursor at = wr_cells_open(syntax, &row); wr_cells_next(&at);)
            add_cell(&columns[at.index], syntax, at.cell);
    }
    const column_facts *labelled = &columns[totals->label];
    totals->is_among_values = labelled->values > 1 && !labelled->words;
    totals->is_unchecked = !rows.head_is_all;
    totals->adds_up = rows.head_is_all && all_add_up(columns, syntax->cell_count);
}

bool wr_csv_weigh_totals(wr_sample_cursor rows, wr_pool *pool, wr_totals *totals) {
    const wr_record last = record_of(rows.syntax, totals->line);
    wr_arena scratch = {.pool = pool};
    column_facts *columns = WR_NEW(&scratch, column_facts, rows.syntax->cell_count);
    const bool ok = columns != NULL;
    if (ok && last.state == WR_RECORD_SOUND) weigh(rows, &last, columns, totals);
    wr_arena_clear(&scratch);
    return ok;
}
