// What a user should hear of an input: lines that are passed over, and columns that are not what
// they seem.
#include "format/csv_asides.h"
#include "format/layout_parts.h"
#include "format/look.h"

// ---- Text that seems to be something else, and would sort and compare as text

enum { FIRST_ROWS = 10 };

typedef struct {
    uint32_t values, words;
    wr_str first_word;
    bool has_only_units; // each word is like $12.50 or 3 kg
    bool is_yearless;

    unsigned looks; // of the values
    wr_str odd_number;
    bool has_plain_number;
} text_tally;

static void add_text(text_tally *tally, const wr_syntax *syntax, wr_str cell) {
    unsigned looks = wr_cell_looks(syntax, cell);
    if (!looks) return;
    wr_str text = wr_str_trim(wr_cell_inside(syntax, cell));
    if (looks != WR_LOOKS_TEXT && looks != WR_LOOKS_YEARLESS) {
        tally->values++;
        tally->looks |= looks;
        const bool odd = looks & (WR_HAS_COMMA | WR_MAY_BE_CODE | WR_EXCEEDS_DOUBLE);
        if (odd && !tally->odd_number.size) tally->odd_number = text;
        tally->has_plain_number |= !odd;
    } else if (!tally->words++) {
        tally->first_word = text;
        tally->is_yearless = looks == WR_LOOKS_YEARLESS;
        tally->has_only_units = wr_text_is_number_with_unit(text);
    } else {
        tally->has_only_units = tally->has_only_units && wr_text_is_number_with_unit(text);
    }
}

static bool seeks_word(const text_tally *tally) {
    return tally->values && !tally->words;
}

// Past the first rows, it looks on only for the word in a column that has shown none.
static bool tally_texts(const wr_layout *layout, wr_sample_cursor rows, wr_pool *pool,
                        text_tally *tallies) {
    wr_buffer scratch = {.budget = pool->budget};
    wr_record record;
    bool seeking = false;
    for (uint32_t row = 0; (row < FIRST_ROWS || seeking) && wr_sample_next(&rows, &record); row++) {
        scratch.failed |= record.match == WR_MATCH_NO_MEMORY;
        if (record.state != WR_RECORD_SOUND) continue;
        for (wr_cell_cursor at = wr_cells_open(&layout->syntax, &record); wr_cells_next(&at);) {
            scratch.failed |= at.lacks_memory;
            uint32_t column = wr_layout_column_of(layout, &at, &scratch);
            if (column != WR_NONE && layout->columns[column].type.kind == WR_TEXT &&
                (row < FIRST_ROWS || seeks_word(&tallies[column])))
                add_text(&tallies[column], &layout->syntax, at.cell);
        }
        seeking = false;
        for (uint32_t column = 0; column < layout->column_count; column++)
            seeking |= seeks_word(&tallies[column]);
    }
    bool ok = !scratch.failed;
    wr_buffer_free(&scratch);
    return ok;
}

static wr_text_cause cause_among_numbers(const wr_layout *layout, const text_tally *tally) {
    const unsigned looks = tally->looks;
    if (!wr_looks_are_numeric(looks)) return WR_PLAIN_TEXT;
    if (looks & WR_EXCEEDS_DOUBLE) return WR_TEXT_FOR_ITS_DIGITS;
    if (wr_looks_may_be_codes(looks))
        return tally->has_plain_number ? WR_TEXT_FOR_A_CODE : WR_PLAIN_TEXT;
    return (looks & WR_HAS_COMMA) && !(looks & WR_IS_NO_LIST) && !layout->decimal
               ? WR_TEXT_FOR_A_LIST
               : WR_PLAIN_TEXT;
}

static wr_text_cause cause_among_words(const text_tally *tally) {
    if (tally->is_yearless) return WR_TEXT_FOR_NO_YEAR;
    if (tally->has_only_units) return WR_TEXT_FOR_UNITS;
    // Whoever wrote 007 or "12" meant text.
    return tally->values >= 3 * tally->words && !wr_number_looks(tally->first_word)
               ? WR_TEXT_FOR_A_WORD
               : WR_PLAIN_TEXT;
}

static bool keep(wr_str text, wr_arena *arena, wr_str *out) {
    text.size = WR_MIN(text.size, sizeof(wr_quoted));
    if (text.size) *out = (wr_str){wr_arena_text(arena, text), text.size};
    return !text.size || out->data;
}

static bool explain_text_columns(wr_layout *layout, const wr_dialect *dialect,
                                 wr_sample_cursor rows, wr_arena *arena) {
    wr_arena scratch = {.pool = arena->pool};
    text_tally *tallies = WR_NEW(&scratch, text_tally, layout->column_count);
    bool ok = tallies && tally_texts(layout, rows, arena->pool, tallies);
    for (uint32_t at = 0; ok && at < layout->column_count; at++) {
        wr_layout_column *column = &layout->columns[at];
        if (dialect->fields && dialect->fields[column->cell].type.kind != WR_NULL) continue;
        const text_tally *tally = &tallies[at];
        column->text_cause =
            tally->words ? cause_among_words(tally) : cause_among_numbers(layout, tally);
        if (column->text_cause)
            ok = keep(tally->words ? tally->first_word : tally->odd_number, arena,
                      &column->text_example);
    }
    wr_arena_clear(&scratch);
    return ok;
}

bool wr_layout_keep_remarks(wr_layout *layout, const wr_dialect *dialect, wr_sample_cursor rows,
                            wr_arena *arena) {
    wr_remarks *remarks = &layout->remarks;
    remarks->has_header = dialect->has_header;
    remarks->title_lines = dialect->title_lines;
    const wr_totals *totals = &dialect->suspected_totals;
    remarks->has_totals_label = totals->line.size > 0;
    remarks->totals_are_likely = totals->is_unchecked || totals->is_among_values;
    remarks->ends_in_null_rows = dialect->ends_in_null_rows;
    remarks->may_end_in_totals = dialect->may_end_in_totals;
    return keep(dialect->title, arena, &remarks->title) &&
           (!layout->inferred || explain_text_columns(layout, dialect, rows, arena));
}

// ---- Notes

typedef struct {
    wr_buffer *out;
    size_t start;
    wr_quoted input;
} note;

static wr_buffer *next_sentence(const note *to) {
    if (to->out->size > to->start) wr_buffer_add_char(to->out, ' ');
    return to->out;
}

void wr_explain_possible_totals(const char *name, wr_buffer *out) {
    wr_buffer_printf(out,
                     "The last row of %s may hold totals, but is read like the others; tidy = true "
                     "passes over it.",
                     wr_quote(wr_str_of(name)).text);
}

static void note_rows(const wr_layout *layout, const note *to) {
    const wr_remarks *remarks = &layout->remarks;
    if (remarks->title_lines) {
        wr_buffer_printf(
            next_sentence(to),
            "Passed over %" PRIu64
            " line%s above the header of %s, from %s on; the option skip sets how many.",
            remarks->title_lines, remarks->title_lines == 1 ? "" : "s", to->input.text,
            wr_quote(remarks->title).text);
    }
    if (layout->syntax.inner_rows) {
        wr_buffer_printf(next_sentence(to),
                         "%s is one JSON object, and so one row. To read the rows of its array, "
                         "set format = 'json' and element = %s.",
                         to->input.text, wr_quote(wr_str_of(layout->syntax.inner_rows)).text);
    }
    if (remarks->ends_in_null_rows) {
        wr_buffer_printf(next_sentence(to),
                         "%s ends in nothing but separators, which are read as rows of NULLs; "
                         "tidy = true passes over them.",
                         to->input.text);
    }
    if (remarks->has_totals_label && !remarks->totals_are_likely)
        wr_explain_possible_totals(layout->name, next_sentence(to));
}

static bool may_use_time_format(const wr_layout *layout) {
    for (uint32_t at = 0; at < layout->column_count; at++) {
        const wr_evidence *seen = &layout->columns[at].evidence;
        if (wr_kind_is_time(layout->columns[at].type.kind) &&
            (layout->time_rules.pattern ? seen->matched_count || seen->needs_order
                                        : seen->value_count > seen->text_count))
            return true;
    }
    return layout->remarks.has_unread_times;
}

static void note_time_format(const wr_layout *layout, const note *to) {
    const wr_time_rules *rules = &layout->time_rules;
    const bool is_set = rules->pattern || rules->epoch_unit_ns || rules->serial_days;
    if (!layout->inferred || !is_set || may_use_time_format(layout)) return;
    wr_buffer_printf(next_sentence(to),
                     "No column of %s was inferred to have times in time_format; declare those "
                     "that do as TIMESTAMP.",
                     to->input.text);
}

// Only between semicolons is a comma in a number to be expected.
static bool has_notable_commas(const wr_layout *layout, const wr_layout_column *column) {
    return layout->inferred && layout->syntax.delimiter != ';' &&
           (column->evidence.looks & WR_HAS_COMMA) &&
           (column->number.mark == WR_COMMA || column->number.has_groups);
}

static void note_column(const wr_layout *layout, const wr_layout_column *column, const note *to) {
    static const char *const reasons[] = {
        [WR_TEXT_FOR_NO_YEAR] = "has no year; with an option such as year = 2024 it is a TIMESTAMP",
        [WR_TEXT_FOR_UNITS] = "has a sign or a unit; replace() and CAST make it a number",
        [WR_TEXT_FOR_A_WORD] =
            "is unlike its other values; if that marks a missing one, name it with the option null",
        [WR_TEXT_FOR_A_LIST] = "may be a list; the option decimal makes it a number",
        [WR_TEXT_FOR_A_CODE] = "may be a code; if it is a number, declare the column",
        [WR_TEXT_FOR_ITS_DIGITS] = "would be rounded as a DOUBLE; a DECIMAL, if declared, holds it",
    };
    if (column->text_cause) {
        wr_buffer_printf(next_sentence(to), "The column %s of %s is TEXT, since %s %s.",
                         wr_quote(column->name).text, to->input.text,
                         wr_quote(column->text_example).text, reasons[column->text_cause]);
    } else if (has_notable_commas(layout, column)) {
        wr_buffer_printf(next_sentence(to),
                         "The column %s of %s is read as numbers with %s; declare it as TEXT to "
                         "keep them.",
                         wr_quote(column->name).text, to->input.text,
                         column->number.mark == WR_COMMA ? "decimal commas"
                                                         : "commas between thousands");
    } else if (column->evidence.better_start_month) {
        wr_buffer_printf(next_sentence(to),
                         "The times of %s in %s jump back by months; if they run into the next "
                         "year, set year = '%d-%02d'.",
                         wr_quote(column->name).text, to->input.text,
                         layout->time_rules.year_start.year, column->evidence.better_start_month);
    } else if (column->evidence.has_short_year) {
        wr_buffer_printf(next_sentence(to),
                         "The two-digit years of %s in %s are read as 1969 to 2068.",
                         wr_quote(column->name).text, to->input.text);
    }
}

void wr_layout_note(const wr_layout *layout, const char *name, wr_buffer *out) {
    enum { NOTE_SIZE_MAX = 1000 }; // a wide table may have something to say of every column
    const note to = {out, out->size, wr_quote(wr_str_of(name))};
    note_rows(layout, &to);
    note_time_format(layout, &to);
    for (uint32_t at = 0; at < layout->column_count && out->size - to.start < NOTE_SIZE_MAX; at++)
        note_column(layout, &layout->columns[at], &to);
}

// ---- Warnings

void wr_layout_warn(const wr_layout *layout, const char *name, wr_buffer *out) {
    if (layout->remarks.totals_are_likely) wr_explain_possible_totals(name, out);
}

bool wr_layout_suspects_totals(const wr_layout *layout, wr_str last_row) {
    return layout->remarks.may_end_in_totals && last_row.size &&
           wr_csv_find_totals_label(&layout->syntax, last_row) != WR_NONE;
}

void wr_passed_lines_add(wr_passed_lines *all, const wr_passed_lines *later, uint64_t first_line) {
    for (int kind = WR_NO_ASIDE + 1; kind < WR_ASIDE_COUNT; kind++) {
        if (!all->lines[kind] && later->lines[kind])
            all->lines[kind] = first_line + later->lines[kind] - 1;
    }
}

void wr_passed_lines_warn(const wr_passed_lines *passed, const wr_passed_lines *told,
                          const char *name, wr_buffer *out) {
    static const char *const reasons[WR_ASIDE_COUNT] = {
        [WR_ASIDE_HEADER] = "repeats the header, and any later line that does",
        [WR_ASIDE_UNITS] = "holds units",
        [WR_ASIDE_SEPARATORS] = "has nothing but separators, and any later line like it",
        [WR_ASIDE_TOTALS] = "holds totals",
    };
    const size_t start = out->size;
    for (int kind = WR_NO_ASIDE + 1; kind < WR_ASIDE_COUNT; kind++) {
        if (!passed->lines[kind] || told->lines[kind]) continue;
        wr_buffer_printf(out, "Passed over line %" PRIu64 " of %s, which %s. ", passed->lines[kind],
                         wr_quote(wr_str_of(name)).text, reasons[kind]);
    }
    if (out->size > start) wr_buffer_add_text(out, "With tidy = false, such lines are rows.");
}
