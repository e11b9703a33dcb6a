// A layout in words.
#include "format/layout_parts.h"
#include "format/look.h"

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
    if (syntax->extra_separator) wr_buffer_add_text(out, "rows end in an extra separator\n");
    if (syntax->asides.totals) {
        wr_buffer_add_text(out, "lines that hold no data are passed over\n");
    } else if (syntax->asides.header.size) {
        wr_buffer_add_text(out, "repeats of the header are passed over\n");
    }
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
    if (column->number.mark == WR_COMMA && (looks & (WR_SHOWS_COMMA | WR_LOOKS_LONE_COMMA)))
        return "decimal commas";
    if (column->number.mark == WR_COMMA && (looks & WR_LOOKS_LONE_POINT))
        return "points between thousands";
    if (column->number.mark == WR_POINT && (looks & WR_LOOKS_LONE_COMMA))
        return "commas between thousands";
    return time_phrase(&column->time);
}

void wr_layout_describe(const wr_layout *layout, wr_buffer *out) {
    const wr_syntax *syntax = &layout->syntax;
    if (syntax->format == WR_FORMAT_CSV) {
        describe_csv(layout, out);
    } else if (!syntax->is_untyped) {
        wr_buffer_printf(out, "%s\n", wr_syntax_name(syntax));
    }
    for (uint32_t at = 0; at < layout->column_count; at++) {
        const char *phrase = column_phrase(&layout->columns[at]);
        if (phrase)
            wr_buffer_printf(out, "%s: %s\n", wr_quote(layout->columns[at].name).text, phrase);
    }
}
