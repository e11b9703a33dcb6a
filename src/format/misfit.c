// What to say of a value that does not fit its column.
#include "data/parse.h"
#include "format/csv_asides.h"
#include "format/look.h"
#include "format/reader_parts.h"

#include <stdio.h>

// ---- Values with two readings

typedef struct {
    char text[40];
} pattern_text;

// The time_format that reads the text in this order.
static pattern_text pattern_for(const wr_written_time *time, wr_date_order order, wr_str text) {
    const char year = time->short_year ? 'y' : 'Y';
    const char codes[][3] = {[WR_DAY_FIRST] = {'d', 'm', year},
                             [WR_MONTH_FIRST] = {'m', 'd', year},
                             [WR_YEAR_FIRST] = {year, 'm', 'd'}};
    const char *colon = memchr(text.data, ':', text.size);
    bool seconds = colon && text.data + text.size - colon > 3 && colon[3] == ':';
    bool twelve = (text.data[text.size - 1] | 0x20) == 'm';
    pattern_text out;
    (void)snprintf(out.text, sizeof out.text, "%%%c%c%%%c%c%%%c%s%s%s", codes[order][0], time->mark,
                   codes[order][1], time->mark, codes[order][2],
                   !colon   ? ""
                   : twelve ? " %I:%M"
                            : " %H:%M",
                   seconds ? ":%S" : "", colon && twelve ? " %p" : "");
    return out;
}

static const char *const order_names[] = {
    [WR_DAY_FIRST] = "day", [WR_MONTH_FIRST] = "month", [WR_YEAR_FIRST] = "year"};

static void explain_two_orders(const wr_written_time *time, wr_str text, wr_error *err) {
    wr_date_order one = time->dates[WR_DAY_FIRST].month ? WR_DAY_FIRST : WR_MONTH_FIRST;
    wr_date_order other =
        one == WR_DAY_FIRST && time->dates[WR_MONTH_FIRST].month ? WR_MONTH_FIRST : WR_YEAR_FIRST;
    wr_error_set(err, WR_BAD_ROW,
                 "%s could have the %s or the %s first, and the sample does not show which",
                 wr_quote(text).text, order_names[one], order_names[other]);
    wr_error_hint(err,
                  "Set time_format = '%s' or time_format = '%s', as in: CREATE STREAM s WITH (path "
                  "= ..., time_format = ...)",
                  pattern_for(time, one, text).text, pattern_for(time, other, text).text);
}

static void hint_order(wr_str text, wr_error *err) {
    wr_written_time time;
    if (!wr_parse_written_time(text, &time)) return;
    wr_error_hint(err,
                  "The column's first values did not show the order of day and month. Set "
                  "time_format = '%s'.",
                  pattern_for(&time, wr_time_shown_order(&time), text).text);
}

void wr_explain_two_ways(wr_kind kind, wr_str text, wr_error *err) {
    wr_written_time time;
    if (!wr_kind_is_time(kind)) {
        wr_error_set(
            err, WR_BAD_ROW,
            "the %s of %s could mark decimals or thousands, and the sample does not show which",
            memchr(text.data, ',', text.size) ? "comma" : "point", wr_quote(text).text);
        wr_error_hint(err, "Say what marks decimals with decimal = '.' or decimal = ',', as in: "
                           "CREATE STREAM s WITH (path = ..., decimal = ...)");
    } else if (wr_parse_written_time(text, &time)) {
        explain_two_orders(&time, text, err);
    } else if (wr_number_is_date_and_hour(text)) {
        wr_error_set(err, WR_BAD_ROW, "%s could be a date and an hour, or seconds since 1970",
                     wr_quote(text).text);
        wr_error_hint(err, "Set time_format = '%%Y%%m%%d%%H' or time_format = 'epoch_s'.");
    } else {
        wr_error_set(err, WR_BAD_ROW,
                     "%s could count a spreadsheet's days, or seconds on 1 January 1970",
                     wr_quote(text).text);
        wr_error_hint(err, "Set time_format = 'excel' or time_format = 'epoch_s'.");
    }
}

// ---- Causes. Each of these sets a hint if it knows one.

static bool is_number(wr_str text) {
    return wr_number_looks(text) & WR_LOOKS_NUMBER;
}

static void explain_number(const wr_layout *layout, const wr_layout_column *column, wr_str text,
                           wr_error *fault) {
    char lone = wr_number_lone_mark(text);
    unsigned looks = wr_number_looks(text);
    const wr_decimal_mark mark = column->number.mark;
    bool comma = mark == WR_COMMA, in_doubt = mark == WR_MARK_IN_DOUBT;
    bool is_grouped = (looks & (WR_HAS_GROUPS | WR_MAY_BE_CODE)) ? looks & WR_LOOKS_INTEGER
                                                                 : lone == (comma ? '.' : ',');
    if (lone && (in_doubt || (lone == ',' && mark == WR_POINT_ASSUMED))) {
        wr_explain_two_ways(column->type.kind, text, fault);
    } else if (!in_doubt && (looks & (comma ? WR_SHOWS_POINT : WR_SHOWS_COMMA))) {
        wr_error_hint(
            fault, "This column is read with decimal %s. The option decimal = '%c' changes that.",
            comma ? "commas" : "points", comma ? '.' : ',');
    } else if (is_grouped && !column->number.has_groups) {
        wr_error_hint(fault,
                      "The column's sample has no groups of thousands. If this is one number, set "
                      "decimal = '%c'.",
                      comma || (looks & WR_SHOWS_COMMA) ? ',' : '.');
    } else if ((looks & WR_EXCEEDS_DOUBLE) && column->type.kind == WR_DOUBLE) {
        wr_error_hint(fault, "A DOUBLE would round it, and a DECIMAL would not.");
    } else if (lone == '.' && !layout->decimal && column->type.kind == WR_BIGINT) {
        wr_error_hint(fault, "If its point stands between thousands, set decimal = ','.");
    } else if (!looks && wr_text_is_number_with_unit(text)) {
        wr_error_hint(
            fault,
            "A number cannot have a currency sign, a percent sign, a unit, brackets or a "
            "minus after it. Read as TEXT, the column can be converted with replace() and CAST.");
    } else if (!looks && text.data[0] == '#') {
        wr_error_hint(fault, "If that is a spreadsheet's error, the option null makes it NULL.");
    } else if (looks && !layout->inferred) {
        wr_error_hint(fault, "Declare the column as DOUBLE, or as a DECIMAL with room for it.");
    }
}

static const char *number_as_time_hint(const wr_layout_column *column) {
    if (column->type.kind == WR_DATE)
        return "If it counts a spreadsheet's days, set time_format = 'excel'. An epoch time is a "
               "TIMESTAMP.";
    if (column->time.epoch_unit_ns)
        return "In this column's unit, that is outside the years 1 to 9999. The option time_format "
               "sets the unit: 'epoch_s', 'epoch_ms', 'epoch_us' or 'epoch_ns'.";
    return "The column's first values were not epoch times. If its numbers are, set time_format to "
           "'epoch_s', 'epoch_ms', 'epoch_us' or 'epoch_ns'; or give a pattern such as "
           "'%Y%m%d%H%M%S'.";
}

static void explain_time(const wr_layout *layout, const wr_layout_column *column, wr_str text,
                         wr_error *fault) {
    wr_kind kind = column->type.kind;
    int64_t time;
    switch (wr_time_read(&layout->time_rules, &column->time, kind, text, &time)) {
    case WR_TIME_TWO_WAYS: wr_explain_two_ways(kind, text, fault); break;
    case WR_TIME_NEW_ORDER: hint_order(text, fault); break;
    case WR_TIME_OTHER_ORDER:
        wr_error_hint(
            fault, "This column's dates have the %s first. The option time_format sets the order.",
            order_names[column->time.order]);
        break;
    case WR_TIME_NO_YEAR:
        wr_error_hint(fault, "It has no year. Give one with year = 2024, or the first of twelve "
                             "months with year = '2024-11'.");
        break;
    case WR_TIME_NOT_MIDNIGHT:
        if (!layout->inferred)
            wr_error_hint(fault, "It has a time of day: declare the column as TIMESTAMP.");
        break;
    default:
        if (column->time.by_pattern) {
            wr_error_hint(fault, "It does not match time_format, or there is no such time.");
        } else if (is_number(text)) {
            wr_error_hint(fault, "%s", number_as_time_hint(column));
        } else if (!layout->inferred) {
            wr_error_hint(
                fault, "Write %s, set time_format to match, or declare the column as TEXT.",
                kind == WR_DATE ? "dates like 2026-01-31" : "times like 2026-01-31 09:30:00");
        }
    }
}

// ---- The declaration that would read it

static void add_identifier(wr_buffer *out, wr_str name) {
    static const char *const keywords[] = {"as",    "case",  "end",  "from",  "group",
                                           "in",    "limit", "on",   "order", "select",
                                           "table", "to",    "where"};
    bool plain = name.size && !wr_is_digit(name.data[0]);
    for (size_t at = 0; at < name.size; at++) {
        char c = name.data[at];
        plain &= c == '_' || wr_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    }
    for (size_t at = 0; at < WR_COUNT(keywords); at++) plain &= !wr_is_word(name, keywords[at]);
    if (!plain) wr_buffer_add_char(out, '"');
    for (size_t at = 0; at < name.size; at++) {
        if (name.data[at] == '"') wr_buffer_add_char(out, '"');
        wr_buffer_add_char(out, (uint8_t)name.data[at] < ' ' ? ' ' : name.data[at]);
    }
    if (!plain) wr_buffer_add_char(out, '"');
}

// Lists the columns that the script reads, or if they are many, the one at fault.
static void hint_declaration(wr_filling *fill, uint32_t column, wr_kind kind, const char *cause,
                             wr_error *fault) {
    enum { COLUMNS_LISTED_MAX = 12 };
    const wr_layout *layout = fill->layout;
    wr_buffer list = {.budget = fill->reader->pool->budget};
    bool all = layout->column_count <= COLUMNS_LISTED_MAX;
    for (uint32_t at = all ? 0 : column; at < (all ? layout->column_count : column + 1); at++) {
        if (list.size) wr_buffer_add_text(&list, ", ");
        add_identifier(&list, layout->columns[at].name);
        wr_buffer_printf(
            &list, " %s",
            wr_type_name(at == column ? WR_TYPE(kind) : layout->columns[at].type).text);
    }
    const char *text = wr_buffer_text(&list);
    fill->failed |= !text;
    wr_error_hint(
        fault,
        "%s To read this value, declare the columns: CREATE STREAM s (%s%s) WITH (path = ...)",
        cause, text ? text : "", all ? "" : ", ...");
    wr_buffer_free(&list);
}

void wr_explain_misfit(wr_filling *fill, uint32_t column, wr_str cell, wr_str text,
                       wr_error *fault) {
    const wr_layout *layout = fill->layout;
    const wr_layout_column *own = &layout->columns[column];
    wr_kind kind = own->type.kind;
    wr_error_set(fault, WR_BAD_ROW, "%s is not %s %s", wr_quote(text).text,
                 kind == WR_INTERVAL ? "an" : "a", wr_type_name(own->type).text);
    if (!text.size) return;
    if (layout->remarks.has_header && wr_name_equal(text, own->name)) {
        wr_error_hint(fault, "This row seems to repeat the header. Read joined files as a glob, or "
                             "set tidy = true.");
        return;
    }
    if (layout->syntax.format == WR_FORMAT_CSV && !layout->syntax.asides.totals &&
        layout->syntax.cell_count > 1 && !wr_number_looks(text) &&
        (wr_text_is_totals_label(text) || wr_text_is_unit(text))) {
        wr_error_hint(fault,
                      "tidy = true passes over a first row of units and a last one of totals.");
        return;
    }
    if (wr_kind_is_time(kind)) {
        explain_time(layout, own, text, fault);
    } else if (kind == WR_BIGINT || kind == WR_DOUBLE || kind == WR_DECIMAL) {
        explain_number(layout, own, text, fault);
    } else if (kind == WR_BOOLEAN && wr_parse_boolean(text, &(uint8_t){0})) {
        wr_error_hint(fault,
                      "Only a column that is declared as BOOLEAN takes more than true and false.");
    }
    if (!layout->inferred) return;
    const wr_error cause = *fault;
    unsigned looks = wr_cell_looks(&layout->syntax, cell);
    bool only_as_text = cause.hint[0] && looks != WR_LOOKS_LONE_POINT;
    hint_declaration(fill, column, only_as_text ? WR_TEXT : wr_kind_widened(kind, looks),
                     cause.hint[0] ? cause.hint : "The type was inferred from a sample.", fault);
}
