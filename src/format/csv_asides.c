#include "format/csv_asides.h"

#include "data/parse.h"
#include "format/look.h"

// ---- Units

static bool is_between(char open, wr_str text, char close) {
    return text.size > 2 && text.data[0] == open && text.data[text.size - 1] == close;
}

bool wr_text_is_unit(wr_str text) {
    enum { SYMBOL_SIZE_MAX = 3 };
    static const char *const units[] = {
        "%",   "°",   "°c",  "°f",  "c",   "k",    "deg", "degc", "$",     "€",   "£",   "¥",
        "usd", "eur", "gbp", "chf", "jpy", "mm",   "cm",  "m",    "km",    "in",  "ft",  "mi",
        "m2",  "m3",  "m²",  "m³",  "ml",  "l",    "mg",  "g",    "kg",    "t",   "lb",  "lbs",
        "ns",  "us",  "µs",  "ms",  "s",   "sec",  "min", "h",    "days",  "hz",  "khz", "rpm",
        "mph", "pa",  "hpa", "kpa", "bar", "mbar", "psi", "v",    "mv",    "ma",  "w",   "kw",
        "mw",  "wh",  "kwh", "db",  "ppm", "kb",   "mb",  "gb",   "bytes", "pcs", "utc"};
    const bool in_brackets = is_between('[', text, ']');
    if (in_brackets || is_between('(', text, ')')) text = (wr_str){text.data + 1, text.size - 2};
    const char *slash = text.size ? memchr(text.data, '/', text.size) : NULL;
    if (slash) text.size = (size_t)(slash - text.data); // km/h
    return (in_brackets && text.size <= SYMBOL_SIZE_MAX && !wr_is_digit(text.data[0])) ||
           wr_text_is_among(text, units, WR_COUNT(units));
}

// How many units a row has, or 0 if it has anything else. One letter may as well be a size.
static uint32_t count_units(const wr_syntax *syntax, const wr_record *row) {
    if (!wr_record_has_cells(row) || row->cell_count != syntax->cell_count) return 0;
    uint32_t count = 0;
    bool is_letter = false;
    for (wr_cell_cursor at = wr_cells_open(syntax, row); wr_cells_next(&at);) {
        const wr_str text = wr_csv_cell_content(syntax, at.cell);
        if (!text.size || wr_str_equal(text, WR_STR("-"))) continue;
        if (!wr_text_is_unit(text)) return 0;
        is_letter = text.size == 1 && text.data[0] >= 'A';
        count++;
    }
    return count == 1 && is_letter ? 0 : count;
}

// The first row, if it has units above numbers and nothing else.
static wr_str find_units(const wr_survey *top) {
    const wr_record *row = &top->records[1];
    const uint32_t count = top->count > 2 ? count_units(&top->syntax, row) : 0;
    if (!count) return (wr_str){0};
    const wr_cell_tally above = wr_survey_tally_above_values(top, row, 2);
    return !above.values && above.words >= count ? row->text : (wr_str){0};
}

static bool units_may_yet_show(const wr_survey *top) {
    return top->count == 1 || (top->count == 2 && count_units(&top->syntax, &top->records[1]));
}

// ---- The last lines

// Returns it without its line end.
static wr_str take_last_line(wr_str *text) {
    size_t end = text->size - (text->data[text->size - 1] == '\n');
    const char *line_feed = memrchr(text->data, '\n', end);
    text->size = line_feed ? (size_t)(line_feed + 1 - text->data) : 0;
    end -= end > text->size && text->data[end - 1] == '\r';
    return (wr_str){text->data + text->size, end - text->size};
}

// The last line that is neither blank nor bare separators, or none. Sets *size_before_run to
// where the separators below it start.
static wr_str last_filled_line(const wr_syntax *syntax, wr_str rows, size_t *size_before_run) {
    *size_before_run = rows.size;
    while (rows.size) {
        const wr_str line = take_last_line(&rows);
        if (!line.size || (syntax->has_punctuations && wr_line_is_punctuation(line))) continue;
        if (!wr_line_is_separators(syntax, line)) return line;
        *size_before_run = rows.size;
    }
    return (wr_str){0};
}

size_t wr_csv_size_before_ending(const wr_syntax *syntax, wr_str rows) {
    if (!syntax->asides.last_separators) return rows.size;
    size_t size;
    const wr_str line = last_filled_line(syntax, rows, &size);
    const bool has_totals =
        syntax->asides.totals && line.size && wr_csv_find_totals_label(syntax, line) != WR_NONE;
    return has_totals ? (size_t)(line.data - rows.data) : size;
}

static bool look_at_last_lines(const wr_sample *sample, wr_pool *pool, wr_dialect *dialect) {
    const wr_sample_cursor rows = wr_sample_open(dialect, sample);
    size_t size;
    const wr_str ending = rows.parts[sample->head_is_all ? 0 : 2];
    const wr_str line = last_filled_line(rows.syntax, ending, &size);
    dialect->ends_in_null_rows = size < ending.size && !dialect->syntax.asides.last_separators;
    const uint32_t label = line.size ? wr_csv_find_totals_label(rows.syntax, line) : WR_NONE;
    dialect->may_end_in_totals = label == WR_NONE && !sample->head_is_all;
    if (label == WR_NONE) return true;
    dialect->suspected_totals = (wr_totals){.line = line, .label = label};
    return wr_csv_weigh_totals(rows, pool, &dialect->suspected_totals);
}

// ---- All of them

// To look for the header in every row would slow the readers, so they do only if it is seen here.
static bool repeats_header(const wr_sample *sample, const wr_dialect *dialect, wr_str header) {
    wr_sample_cursor rows = wr_sample_open(dialect, sample);
    bool occurs = false;
    for (const wr_str *part = rows.parts; part < rows.parts + WR_COUNT(rows.parts); part++)
        occurs |= part->size && memmem(part->data, part->size, header.data, header.size);
    for (wr_record row; occurs && wr_sample_next(&rows, &row);) {
        if (wr_line_repeats_header(row.text, header)) return true;
    }
    return false;
}

// A spreadsheet saves the rows below its table that were ever touched.
static bool has_spreadsheet_marks(const wr_sample *sample, const wr_record *first) {
    return wr_str_starts_with(sample->head, WR_UTF8_BOM) ||
           (first->terminated && first->text.data[first->text.size] == '\r');
}

static bool keep(wr_str text, wr_arena *arena, wr_str *out) {
    if (text.size) *out = (wr_str){wr_arena_text(arena, text), text.size};
    return !text.size || out->data;
}

bool wr_csv_find_asides(const wr_reading *reading, const wr_sample *sample, const wr_survey *top,
                        wr_arena *arena, wr_dialect *dialect) {
    const wr_choice tidy = reading->options->tidy;
    if (tidy == WR_NO || dialect->syntax.cell_count < 2) return true;
    wr_asides *asides = &dialect->syntax.asides;
    const wr_str header = dialect->has_header ? top->records[0].text : (wr_str){0};
    const wr_str units = dialect->has_header ? find_units(top) : (wr_str){0};
    if (tidy == WR_YES) {
        *asides = (wr_asides){.separators = true, .last_separators = true, .totals = true};
        dialect->known = !header.size || sample->head_is_all || !units_may_yet_show(top);
        return keep(header, arena, &asides->header) && keep(units, arena, &asides->units);
    }
    asides->last_separators =
        reading->had_bom_or_return || has_spreadsheet_marks(sample, &top->records[0]);
    dialect->suspected_units = units;
    if (header.size && repeats_header(sample, dialect, header) &&
        !keep(header, arena, &asides->header))
        return false;
    return look_at_last_lines(sample, arena->pool, dialect);
}

// ---- Refusals

static wr_status refuse(const wr_reading *reading, const wr_dialect *dialect, wr_str line,
                        const char *which, const char *content, wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "the %s row seems to hold %s: %s", which, content,
                 wr_quote(line).text);
    wr_error_hint(err, "Pass over it with tidy = true, or read it as a row with tidy = false, as "
                       "in: CREATE STREAM s WITH (path = ..., tidy = true)");
    const wr_str table = dialect->table;
    if ((uintptr_t)line.data - (uintptr_t)table.data < table.size) {
        return wr_reading_blame(
            reading, dialect->table_line + wr_count_line_feeds(table.data, line.data), err);
    }
    wr_error_where(err, "%s", wr_quote(wr_str_of(reading->name)).text);
    return WR_BAD_ROW;
}

static bool word_would_misfit(const wr_dialect *dialect, wr_schema declared, uint32_t cell) {
    for (uint32_t at = 0; at < declared.count; at++) {
        const wr_field *field = &declared.fields[at];
        const uint32_t own =
            dialect->has_header ? wr_names_find(&dialect->cells, wr_str_trim(field->name)) : at;
        if (own == cell) return field->type.kind != WR_TEXT;
    }
    return false;
}

wr_status wr_csv_check_suspects(const wr_reading *reading, const wr_dialect *dialect,
                                wr_schema declared, wr_error *err) {
    if (dialect->suspected_units.size && !declared.count)
        return refuse(reading, dialect, dialect->suspected_units, "first", "units", err);
    const wr_totals *totals = &dialect->suspected_totals;
    const bool is_strong =
        declared.count ? totals->adds_up && !word_would_misfit(dialect, declared, totals->label)
                       : totals->adds_up || totals->is_among_values;
    return is_strong ? refuse(reading, dialect, totals->line, "last", "totals", err) : WR_OK;
}
