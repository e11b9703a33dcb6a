// A layout in words.
#include "format/layout_parts.h"
#include "format/look.h"

// The first cell of the first row that is a time with no year, if it feeds a text column.
static wr_str find_yearless(const wr_layout *layout, wr_sample_cursor rows) {
    const wr_syntax *syntax = &layout->syntax;
    wr_record record;
    if (!layout->inferred || layout->time_rules.year_start.year ||
        !wr_sample_next(&rows, &record) || record.state != WR_RECORD_SOUND)
        return (wr_str){0};
    for (wr_cell_cursor at = wr_cells_open(syntax, &record); wr_cells_next(&at);) {
        if (wr_cell_looks(syntax, at.cell) == WR_LOOKS_YEARLESS)
            return wr_cell_inside(syntax, at.cell);
    }
    return (wr_str){0};
}

static bool keep(wr_str text, wr_arena *arena, wr_str *out) {
    if (text.size) *out = (wr_str){wr_arena_text(arena, text), text.size};
    return !text.size || out->data;
}

bool wr_layout_keep_remarks(wr_layout *layout, const wr_dialect *dialect, wr_sample_cursor rows,
                            wr_arena *arena) {
    wr_remarks *remarks = &layout->remarks;
    remarks->has_header = dialect->has_header;
    remarks->title_lines = dialect->title_lines;
    return keep(dialect->title, arena, &remarks->title) &&
           keep(dialect->possible_totals, arena, &remarks->possible_totals) &&
           keep(find_yearless(layout, rows), arena, &remarks->yearless);
}

// ---- Description

static const char *delimiter_name(char delimiter) {
    switch (delimiter) {
    case ',': return "commas";
    case ';': return "semicolons";
    case '\t': return "tabs";
    default: return NULL;
    }
}

static void describe_csv(const wr_layout *layout, wr_buffer *out) {
    const wr_syntax *syntax = &layout->syntax;
    const char *name = delimiter_name(syntax->delimiter);
    wr_buffer_printf(out, "CSV, separated by %s, with %s header\n",
                     name ? name : wr_quote((wr_str){&syntax->delimiter, 1}).text,
                     layout->remarks.has_header ? "a" : "no");
    if (layout->remarks.title_lines)
        wr_buffer_printf(out, "the header is on line %" PRIu64 ", below a title\n",
                         layout->first_line - 1);
    if (syntax->quoting == WR_QUOTES_NONE)
        wr_buffer_add_text(out, "quotes are ordinary characters\n");
    if (syntax->padded) wr_buffer_add_text(out, "cells are padded with spaces\n");
}

static const char *time_phrase(const wr_time_spelling *time) {
    static const char *const orders[] = {NULL, "day first", "month first", "year first"};
    static const char *const units[] = {"epoch nanoseconds", "epoch microseconds",
                                        "epoch milliseconds", "epoch seconds"};
    if (time->by_pattern) return NULL;
    return time->epoch_unit_ns ? units[wr_epoch_exponent(time->epoch_unit_ns) / 3 + 1]
                               : orders[time->order];
}

static const char *column_phrase(const wr_layout_column *column) {
    const unsigned looks = column->evidence.looks;
    if (column->mark == WR_COMMA && (looks & (WR_SHOWS_COMMA | WR_LOOKS_LONE_COMMA)))
        return "decimal commas";
    if (column->mark == WR_COMMA && (looks & WR_LOOKS_LONE_POINT))
        return "points between thousands";
    if (column->mark == WR_POINT && (looks & WR_LOOKS_LONE_COMMA))
        return "commas between thousands";
    return time_phrase(&column->time);
}

static const char *const aside_names[WR_ASIDE_COUNT] = {
    [WR_ASIDE_HEADER] = "repeats of the header",
    [WR_ASIDE_UNITS] = "a row of units",
    [WR_ASIDE_SEPARATORS] = "rows of nothing but separators",
    [WR_ASIDE_TOTALS] = "a row of totals",
};

void wr_layout_describe(const wr_layout *layout, wr_buffer *out) {
    const wr_syntax *syntax = &layout->syntax;
    if (syntax->format == WR_FORMAT_CSV) {
        describe_csv(layout, out);
    } else if (!syntax->is_untyped) {
        wr_buffer_printf(out, "%s\n", wr_syntax_name(syntax));
    }
    for (int kind = 0; syntax->asides && kind < WR_ASIDE_COUNT; kind++) {
        if (syntax->asides[kind].size)
            wr_buffer_printf(out, "passed over: %s\n", aside_names[kind]);
    }
    for (uint32_t at = 0; at < layout->column_count; at++) {
        const char *phrase = column_phrase(&layout->columns[at]);
        if (phrase)
            wr_buffer_printf(out, "%s: %s\n", wr_quote(layout->columns[at].name).text, phrase);
    }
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
    const wr_str *asides = layout->syntax.asides;
    for (int kind = 0; asides && kind < WR_ASIDE_COUNT; kind++) {
        if (!asides[kind].size) continue;
        wr_buffer_printf(next_sentence(to),
                         "Passing over %s in %s, %s; tidy = false reads every row.",
                         aside_names[kind], to->input.text, wr_quote(asides[kind]).text);
    }
    if (layout->syntax.inner_rows) {
        wr_buffer_printf(next_sentence(to),
                         "%s is one JSON object, and so one row. To read the rows of its array, "
                         "set format = 'json' and element = %s.",
                         to->input.text, wr_quote(wr_str_of(layout->syntax.inner_rows)).text);
    }
    if (remarks->possible_totals.size) {
        wr_buffer_printf(next_sentence(to),
                         "The last row of %s, %s, may hold totals, but is read like the others.",
                         to->input.text, wr_quote(remarks->possible_totals).text);
    }
}

static void note_times(const wr_layout *layout, const note *to) {
    if (layout->remarks.yearless.size) {
        wr_buffer_printf(next_sentence(to),
                         "Times such as %s in %s have no year, so they are TEXT; an option such as "
                         "year = 2024 makes them timestamps.",
                         wr_quote(layout->remarks.yearless).text, to->input.text);
    }
    for (uint32_t at = 0; at < layout->column_count; at++) {
        if (!layout->columns[at].evidence.has_short_year) continue;
        wr_buffer_printf(next_sentence(to),
                         "The two-digit years of %s in %s are read as 1969 to 2068.",
                         wr_quote(layout->columns[at].name).text, to->input.text);
    }
}

void wr_layout_note(const wr_layout *layout, const char *name, wr_buffer *out) {
    const note to = {out, out->size, wr_quote(wr_str_of(name))};
    note_rows(layout, &to);
    note_times(layout, &to);
}
