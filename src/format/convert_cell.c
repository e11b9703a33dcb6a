// The whole rule by which a cell becomes a value, and what to say when it does not.
#include "data/parse.h"
#include "format/look.h"
#include "format/reader_parts.h"

// 3.0 and 1e3 are integers too. 1.000 is not taken: in much of the world it is a thousand.
static bool parse_integer(wr_str text, int64_t *out) {
    if (wr_parse_bigint(text, out)) return true;
    wr_i128 value;
    bool rounded;
    if (text.size > 4 && text.data[text.size - 4] == '.' &&
        !memcmp(text.data + text.size - 3, "000", 3))
        return false;
    if (!wr_parse_decimal(text, (wr_type){WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, 0}, &value, &rounded))
        return false;
    *out = (int64_t)value;
    return !rounded && *out == value;
}

// Spreadsheets and data frames write a date as its midnight.
static bool parse_day(wr_str text, int64_t *out) {
    int64_t time;
    return wr_parse_date(text, out) ||
           (text.size > 10 && wr_parse_date((wr_str){text.data, 10}, out) &&
            wr_parse_timestamp(text, NULL, &time) && time == *out * WR_US_PER_DAY);
}

static bool is_number(wr_str text) {
    double number;
    return wr_parse_double(text, &number) && __builtin_isfinite(number);
}

// For a column in which the sample had no value: the unit that makes this one a time between 2001
// and 2286, or 0 if there is none. Zero is the same in every unit.
static int64_t evident_unit_ns(wr_str text) {
    double number;
    if (!wr_parse_double(text, &number)) return 0;
    for (int64_t unit = 1; unit <= 1000000000; unit *= 1000) {
        double seconds = number * (double)unit / 1e9;
        if (number == 0 || (seconds >= 1e9 && seconds < 1e10)) return unit;
    }
    return 0;
}

static bool parse_time(const wr_layout *layout, const wr_layout_column *column, wr_str text,
                       int64_t *out) {
    int64_t unit_ns = column->unsettled ? evident_unit_ns(text) : column->epoch_unit_ns;
    int exponent = wr_epoch_exponent(unit_ns);
    wr_i128 value;
    bool rounded;
    wr_type micros = {WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, (uint8_t)WR_MAX(exponent, 0)};
    if (!unit_ns || !wr_parse_decimal(text, micros, &value, &rounded))
        return wr_parse_timestamp(text, layout->time_zone, out);
    if (exponent < 0) value = (value + (value < 0 ? -500 : 500)) / 1000;
    *out = (int64_t)value;
    return value >= WR_TIMESTAMP_MIN && value <= WR_TIMESTAMP_MAX;
}

static bool parse_value(const wr_layout *layout, const wr_layout_column *column, wr_str text,
                        wr_scalar *out) {
    bool rounded;
    if (!text.size) return false;
    switch (column->type.kind) {
    case WR_BOOLEAN: return wr_parse_boolean(text, &out->boolean);
    case WR_BIGINT:
        return parse_integer(text, &out->i64) && !(layout->inferred && wr_number_is_code(text));
    case WR_DOUBLE:
        return wr_parse_double(text, &out->f64) && !(layout->inferred && wr_number_is_code(text));
    case WR_DECIMAL: return wr_parse_decimal(text, column->type, &out->i128, &rounded);
    case WR_DATE: return parse_day(text, &out->i64);
    case WR_TIMESTAMP: return parse_time(layout, column, text, &out->i64);
    case WR_INTERVAL: return wr_parse_interval(text, &out->interval);
    default: return false;
    }
}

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

// A reason that is the same whether the type was declared or inferred, or NULL.
static const char *known_cause(const wr_layout_column *column, wr_str text, unsigned looks) {
    wr_kind kind = column->type.kind;
    if ((looks & WR_LOOKS_ODD_NUMBER) &&
        (kind == WR_BIGINT || kind == WR_DOUBLE || kind == WR_DECIMAL))
        return "Decimal commas, thousands separators and other minus signs are not supported yet; "
               "as TEXT, the column can be converted with replace().";
    if (kind != WR_TIMESTAMP && kind != WR_DATE) return NULL;
    if (looks & WR_LOOKS_LOCAL_TIME)
        return "Times must be like 2026-01-31 09:30:00, and time_format takes no pattern yet; as "
               "TEXT, the column can be converted with strptime().";
    if (kind == WR_DATE || !is_number(text)) return NULL;
    return column->epoch_unit_ns
               ? "In this column's unit, that is outside the years 1 to 9999. The option "
                 "time_format "
                 "sets the unit: 'epoch_s', 'epoch_ms', 'epoch_us' or 'epoch_ns'."
               : "The column's first values were not epoch times. If its numbers are, set "
                 "time_format to 'epoch_s', 'epoch_ms', 'epoch_us' or 'epoch_ns'.";
}

static void explain_misfit(wr_filling *fill, uint32_t column, wr_str cell, wr_str text,
                           wr_error *fault) {
    const wr_layout *layout = fill->layout;
    const wr_layout_column *own = &layout->columns[column];
    wr_kind kind = own->type.kind;
    wr_error_set(fault, WR_BAD_ROW, "%s is not %s %s", wr_quote(text).text,
                 kind == WR_INTERVAL ? "an" : "a", wr_type_name(own->type).text);
    unsigned looks = wr_cell_looks(&layout->syntax, cell);
    const char *cause = known_cause(own, text, looks);
    if (layout->inferred) {
        hint_declaration(fill, column, wr_kind_widened(kind, looks),
                         cause ? cause : "The type was inferred from a sample.", fault);
    } else if (cause) {
        wr_error_hint(fault, "%s", cause);
    } else if (kind == WR_TIMESTAMP || kind == WR_DATE) {
        wr_error_hint(fault, "Write %s, or declare the column as TEXT.",
                      kind == WR_DATE ? "dates like 2026-01-31" : "times like 2026-01-31 09:30:00");
    } else if (is_number(text) && kind != WR_BOOLEAN) {
        wr_error_hint(fault, "Declare the column as DOUBLE, or as a DECIMAL with room for it.");
    }
}

// `text` is what the cell says.
static bool check_text(const wr_layout *layout, wr_kind kind, wr_str text, wr_error *fault) {
    if (wr_utf8_valid_prefix(text) < text.size) {
        wr_error_set(fault, WR_BAD_ROW, "%s is not UTF-8, as %s must be", wr_quote(text).text,
                     wr_type_name(WR_TYPE(kind)).text);
        wr_error_hint(fault, "Other encodings are not supported yet. Convert the file with, for "
                             "example: iconv -f WINDOWS-1252 -t UTF-8");
        return false;
    }
    const char *problem =
        kind == WR_JSON ? wr_json_problem(text, layout->syntax.max_nesting) : NULL;
    if (problem)
        wr_error_set(fault, WR_BAD_ROW, "%s is not JSON: %s", wr_quote(text).text, problem);
    return !problem;
}

static bool is_null(const wr_syntax *syntax, wr_kind kind, wr_str cell) {
    if (wr_cell_is_null(syntax, cell)) return true;
    return kind != WR_TEXT && wr_cell_is_absent(syntax, cell);
}

// False, with a fault, if the cell does not fit.
static bool read_cell(wr_filling *fill, uint32_t column, wr_str cell, wr_scalar *out,
                      wr_error *fault) {
    const wr_layout *layout = fill->layout;
    wr_kind kind = layout->columns[column].type.kind;
    wr_str text = wr_cell_text(&layout->syntax, cell, &fill->reader->text);
    if (kind != WR_TEXT) text = wr_str_trim(text);
    if (wr_kind_is_text(kind)) {
        if (!check_text(layout, kind, text, fault)) return false;
        fill->failed |= !wr_text_copy(&fill->batch->arena, text, &out->text);
        return true;
    }
    if (parse_value(layout, &layout->columns[column], text, out)) return true;
    explain_misfit(fill, column, cell, text, fault);
    return false;
}

void wr_convert_cell(wr_filling *fill, uint32_t column, uint32_t row, wr_str cell) {
    wr_batch *batch = fill->batch;
    wr_vector *vector = &batch->columns[column];
    wr_scalar value = {.i128 = 0};
    bool null = is_null(&fill->layout->syntax, vector->type.kind, cell);
    wr_error fault;
    if (!null && !read_cell(fill, column, cell, &value, &fault)) {
        wr_filling_add_fault(fill, row, column, &fault);
        value = (wr_scalar){.i128 = 0};
        null = true;
    }
    if (null) fill->failed |= !wr_vector_set_null(vector, row, batch->size, &batch->arena);
    switch (wr_kind_width(vector->type.kind)) {
    case 1: vector->booleans[row] = value.boolean; break;
    case 8: memcpy(&vector->i64[row], &value, 8); break;
    default: memcpy(&vector->i128[row], &value, 16); break;
    }
}
