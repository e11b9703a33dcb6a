// Finds the lines among the rows of a CSV that hold no data: units, totals, bare separators and
// repeats of the header. Each is known by its exact text, so any reader can pass over it wherever
// it comes, and an input that has none pays nothing.
#include "data/parse_parts.h"
#include "format/csv_header.h"
#include "format/csv_survey.h"
#include "format/look.h"

#include <math.h>

static bool is_among(wr_str text, const char *const *words, size_t count) {
    for (size_t at = 0; at < count; at++) {
        if (wr_name_equal(text, wr_str_of(words[at]))) return true;
    }
    return false;
}

static wr_str text_of(const wr_syntax *syntax, wr_str cell) {
    return wr_str_trim(wr_cell_inside(syntax, cell));
}

// ---- Units

static bool is_unit(wr_str text) {
    static const char *const units[] = {
        "%",   "°",   "°c",  "°f",  "c",   "k",    "deg", "degc", "$",     "€",   "£",   "¥",
        "usd", "eur", "gbp", "chf", "jpy", "mm",   "cm",  "m",    "km",    "in",  "ft",  "mi",
        "m2",  "m3",  "m²",  "m³",  "ml",  "l",    "mg",  "g",    "kg",    "t",   "lb",  "lbs",
        "ns",  "us",  "µs",  "ms",  "s",   "sec",  "min", "h",    "days",  "hz",  "khz", "rpm",
        "mph", "pa",  "hpa", "kpa", "bar", "mbar", "psi", "v",    "mv",    "ma",  "w",   "kw",
        "mw",  "wh",  "kwh", "db",  "ppm", "kb",   "mb",  "gb",   "bytes", "pcs", "utc"};
    if (text.size > 2 && strchr("[(", text.data[0]) && strchr("])", text.data[text.size - 1]))
        return true;
    const char *slash = memchr(text.data, '/', text.size);
    if (slash) text.size = (size_t)(slash - text.data); // km/h
    return is_among(text, units, WR_COUNT(units));
}

// The first row, if it has units over numbers and nothing else. One cell proves too little.
static bool starts_with_units(const wr_survey *rows) {
    const wr_record *row = &rows->records[1];
    if (rows->count < 3 || row->state != WR_RECORD_RAGGED ||
        row->cell_count != rows->syntax.cell_count)
        return false;
    uint32_t units = 0;
    for (wr_cell_cursor at = wr_cells_open(&rows->syntax, row); wr_cells_next(&at);) {
        wr_str text = text_of(&rows->syntax, at.cell);
        if (!text.size || wr_str_equal(text, WR_STR("-"))) continue;
        if (!is_unit(text)) return false;
        units++;
    }
    const wr_cell_tally above = wr_survey_tally_above_values(rows, row, 2);
    return units && !above.values && above.words >= units;
}

// ---- What the rows of the sample have in common

typedef struct {
    uint32_t filled, values;
    uint32_t addends[2];
    double sums[2]; // with decimal points, and with decimal commas
} column_facts;

typedef struct {
    const wr_syntax *syntax;
    wr_str header, last_line;
    wr_str label; // the cell of the last line that says "Total"
    wr_str asides[WR_ASIDE_COUNT];

    column_facts *columns;
    uint32_t row_count, separator_row_count;
    bool label_is_shared; // with an earlier row
} table_facts;

static bool has_only_separators(wr_str line, char delimiter) {
    for (size_t at = 0; at < line.size; at++) {
        if (line.data[at] != delimiter) return false;
    }
    return true;
}

static bool read_number(wr_str text, bool comma, double *out) {
    wr_plain_number room;
    return text.size &&
           wr_parse_double(
               wr_number_as_plain(text, (wr_number_spelling){comma ? WR_COMMA : WR_POINT, true},
                                  &room),
               out);
}

static void add_row(table_facts *table, const wr_record *row) {
    table->row_count++;
    for (wr_cell_cursor at = wr_cells_open(table->syntax, row); wr_cells_next(&at);) {
        column_facts *column = &table->columns[at.index];
        column->filled += at.cell.size > 0;
        if (!table->label.size) continue;
        wr_str text = text_of(table->syntax, at.cell);
        table->label_is_shared |= wr_name_equal(text, table->label);
        column->values += wr_looks_like_value(wr_cell_looks(table->syntax, at.cell));
        for (int comma = 0; comma < 2; comma++) {
            double number;
            if (!read_number(text, comma, &number)) continue;
            column->sums[comma] += number;
            column->addends[comma]++;
        }
    }
}

static void add_rows(table_facts *table, wr_sample_cursor rows) {
    for (wr_record row; wr_sample_next(&rows, &row);) {
        wr_str text = row.text;
        (void)wr_take_text(&text, WR_STR("\xEF\xBB\xBF"));
        if (wr_str_equal(text, table->header)) {
            table->asides[WR_ASIDE_HEADER] = row.text;
        } else if (row.state != WR_RECORD_SOUND ||
                   (table->label.size && row.text.data == table->last_line.data) ||
                   wr_str_equal(row.text, table->asides[WR_ASIDE_UNITS])) {
            continue;
        } else if (has_only_separators(row.text, table->syntax->delimiter)) {
            table->asides[WR_ASIDE_SEPARATORS] = row.text;
            table->separator_row_count++;
        } else {
            add_row(table, &row);
        }
    }
}

// ---- Separators

// Such a row is also how a row of NULLs is written. It is not one where every other row has a
// value in some column; but in a narrow table, one such row proves too little.
static bool separators_are_filler(const table_facts *table) {
    const uint32_t width = table->syntax->cell_count;
    uint32_t full_columns = 0;
    for (uint32_t cell = 0; cell < width; cell++)
        full_columns += table->columns[cell].filled == table->row_count;
    return table->row_count > 1 && full_columns * 2 > width &&
           (width > 2 || table->separator_row_count > 1);
}

// ---- Totals

static wr_str last_filled_line(wr_str text, char delimiter) {
    while (text.size) {
        const char *line_feed = memrchr(text.data, '\n', text.size);
        if (!line_feed) break;
        wr_str line = {line_feed + 1, (size_t)(text.data + text.size - line_feed - 1)};
        line.size -= line.size && line.data[line.size - 1] == '\r';
        if (!has_only_separators(wr_str_trim(line), delimiter)) return line;
        text.size = (size_t)(line_feed - text.data);
    }
    return (wr_str){0};
}

static wr_record record_of(const wr_syntax *syntax, wr_str line) {
    return wr_record_at(syntax, line.data, line.data + line.size);
}

static bool has_numbers_and_no_times(const wr_syntax *syntax, const wr_record *row) {
    unsigned looks = 0;
    for (wr_cell_cursor at = wr_cells_open(syntax, row); wr_cells_next(&at);)
        looks |= wr_cell_looks(syntax, at.cell);
    return (looks & WR_LOOKS_NUMBER) && !(looks & (WR_LOOKS_DATE | WR_LOOKS_TIMESTAMP));
}

// The first cell that is filled, if it is a word for totals and the line could hold some.
static wr_str totals_label(const wr_syntax *syntax, wr_str line) {
    static const char *const labels[] = {
        "total",  "totals",        "grand total",    "sum",  "summe", "gesamt", "totaal",
        "totale", "total général", "gesamtergebnis", "合计", "合計",  "итого"};
    if (!line.size) return (wr_str){0};
    const wr_record row = record_of(syntax, line);
    if (row.state != WR_RECORD_SOUND) return (wr_str){0};
    wr_str label = {0};
    for (wr_cell_cursor at = wr_cells_open(syntax, &row); !label.size && wr_cells_next(&at);)
        label = text_of(syntax, at.cell);
    wr_str word = {label.data, label.size - (label.size && label.data[label.size - 1] == ':')};
    return is_among(word, labels, WR_COUNT(labels)) && has_numbers_and_no_times(syntax, &row)
               ? label
               : (wr_str){0};
}

static bool is_sum(const column_facts *column, wr_str text) {
    for (int comma = 0; comma < 2; comma++) {
        double number;
        if (column->addends[comma] >= WR_MAX(column->values, 2) &&
            read_number(text, comma, &number) && number != 0 &&
            fabs(number - column->sums[comma]) <= 1e-6 * fabs(number))
            return true;
    }
    return false;
}

// A firm may be called Total. So the row must also add up, or be unlike every other: with
// its label among numbers or times, or with a gap where very many rows have none.
static bool ends_with_totals(const table_facts *table) {
    enum { VERY_MANY = 100 };
    if (table->row_count < 2 || table->label_is_shared) return false;
    const wr_record row = record_of(table->syntax, table->last_line);
    for (wr_cell_cursor at = wr_cells_open(table->syntax, &row); wr_cells_next(&at);) {
        const column_facts *column = &table->columns[at.index];
        wr_str text = text_of(table->syntax, at.cell);
        if (text.data == table->label.data ? column->values == table->row_count
            : text.size                    ? is_sum(column, text)
                        : column->filled == table->row_count && table->row_count >= VERY_MANY)
            return true;
    }
    return false;
}

// ---- All of them

// Whether the rows need a closer look. This errs toward yes, and is much quicker than that look.
static bool may_have_asides(const table_facts *table, const wr_sample_cursor *rows) {
    const char delimiter = table->syntax->delimiter;
    const char bare[] = {'\n', delimiter, delimiter};
    const size_t bare_size = WR_MIN(table->syntax->cell_count, sizeof bare);
    for (const wr_str *part = rows->parts; part < rows->parts + WR_COUNT(rows->parts); part++) {
        if (part->size &&
            (part->data[0] == delimiter || memmem(part->data, part->size, bare, bare_size) ||
             memmem(part->data, part->size, table->header.data, table->header.size)))
            return true;
    }
    return table->label.size;
}

static bool keep_asides(const table_facts *table, wr_arena *arena, wr_syntax *syntax) {
    wr_str kept[WR_ASIDE_COUNT] = {0};
    bool any = false;
    for (int kind = 0; kind < WR_ASIDE_COUNT; kind++) {
        const wr_str text = table->asides[kind];
        if (!text.size) continue;
        kept[kind] = (wr_str){wr_arena_text(arena, text), text.size};
        if (!kept[kind].data) return false;
        any = true;
    }
    if (any) syntax->asides = wr_arena_copy(arena, kept, sizeof kept);
    return !any || syntax->asides;
}

bool wr_csv_find_asides(const wr_sample *sample, const wr_survey *top, wr_arena *arena,
                        wr_dialect *dialect) {
    const wr_syntax *syntax = &dialect->syntax;
    if (syntax->cell_count < 2) return true;
    const wr_sample_cursor rows = wr_sample_open(dialect, sample);
    table_facts table = {.syntax = syntax, .header = top->records[0].text};
    table.last_line =
        last_filled_line(sample->head_is_all ? rows.parts[0] : rows.parts[2], syntax->delimiter);
    table.label = totals_label(syntax, table.last_line);
    if (starts_with_units(top)) table.asides[WR_ASIDE_UNITS] = top->records[1].text;
    if (may_have_asides(&table, &rows)) {
        table.columns = WR_NEW(arena, column_facts, syntax->cell_count);
        if (!table.columns) return false;
        add_rows(&table, rows);
        if (!separators_are_filler(&table)) table.asides[WR_ASIDE_SEPARATORS] = (wr_str){0};
        if (table.label.size && ends_with_totals(&table)) {
            table.asides[WR_ASIDE_TOTALS] = table.last_line;
        } else if (table.label.size) {
            dialect->possible_totals = table.last_line;
        }
    }
    return keep_asides(&table, arena, &dialect->syntax);
}
