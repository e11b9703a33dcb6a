#include "format/layout_state.h"

#include "format/layout_parts.h"

// An item's place in one of these is stored.
static const int formats[] = {WR_FORMAT_CSV,   WR_FORMAT_JSONL, WR_FORMAT_JSON,
                              WR_FORMAT_LINES, WR_FORMAT_REGEX, WR_FORMAT_LOGFMT};
static const int quotings[] = {WR_QUOTES_USUAL, WR_QUOTES_NONE, WR_QUOTES_WHOLE_CELLS};
static const int marks[] = {WR_POINT_ASSUMED, WR_POINT, WR_COMMA, WR_MARK_IN_DOUBT};
static const int orders[] = {WR_ORDER_UNKNOWN, WR_DAY_FIRST, WR_MONTH_FIRST, WR_YEAR_FIRST};
static const int units_ns[] = {0, 1, 1000, 1000000, 1000000000};

static void put_choice(wr_buffer *out, const int *choices, size_t count, int64_t choice) {
    size_t place = count - 1;
    while (place && choices[place] != choice) place--;
    wr_put_uint(out, place);
}

#define PUT_CHOICE(out, choices, choice) put_choice((out), (choices), WR_COUNT(choices), (choice))
#define GET_CHOICE(in, choices) ((choices)[wr_get_at_most((in), WR_COUNT(choices) - 1)])

typedef struct {
    wr_str name;
    bool is_time;
    wr_number_spelling number;
    wr_time_spelling time;
} spelling;

static bool has_spelling(const wr_layout_column *column) {
    const wr_kind kind = column->type.kind;
    return !column->unsettled &&
           (wr_kind_is_time(kind) || kind == WR_BIGINT || kind == WR_DOUBLE || kind == WR_DECIMAL);
}

static void put_spelling(wr_buffer *out, const wr_layout_column *column) {
    wr_put_bytes(out, column->name);
    wr_put_bool(out, wr_kind_is_time(column->type.kind));
    if (!wr_kind_is_time(column->type.kind)) {
        PUT_CHOICE(out, marks, column->number.mark);
        wr_put_bool(out, column->number.has_groups);
        return;
    }
    PUT_CHOICE(out, units_ns, column->time.epoch_unit_ns);
    wr_put_bool(out, column->time.unit_is_open);
    wr_put_bool(out, column->time.by_pattern);
    wr_put_bool(out, column->time.is_written);
    PUT_CHOICE(out, orders, column->time.order);
}

static spelling get_spelling(wr_cursor *in) {
    spelling got = {.name = wr_get_bytes(in)};
    got.is_time = wr_get_bool(in);
    if (!got.is_time) {
        got.number.mark = (wr_decimal_mark)GET_CHOICE(in, marks);
        got.number.has_groups = wr_get_bool(in);
        return got;
    }
    got.time.epoch_unit_ns = GET_CHOICE(in, units_ns);
    got.time.unit_is_open = wr_get_bool(in);
    got.time.by_pattern = wr_get_bool(in);
    got.time.is_written = wr_get_bool(in);
    got.time.order = (wr_date_order)GET_CHOICE(in, orders);
    return got;
}

void wr_put_settled(wr_buffer *out, const wr_layout *layout) {
    PUT_CHOICE(out, formats, layout->syntax.format);
    wr_put_uint(out, (uint8_t)layout->syntax.delimiter);
    PUT_CHOICE(out, quotings, layout->syntax.quoting);
    wr_put_bool(out, layout->remarks.has_header);
    wr_put_bool(out, layout->syntax.padded);
    wr_put_uint(out, layout->first_line);
    for (uint32_t at = 0; at < layout->column_count; at++) {
        if (has_spelling(&layout->columns[at])) put_spelling(out, &layout->columns[at]);
    }
}

wr_settled wr_get_settled(wr_cursor *in) {
    wr_settled settled = {.format = (wr_format)GET_CHOICE(in, formats)};
    settled.delimiter = (char)wr_get_at_most(in, UINT8_MAX);
    settled.quoting = (wr_quoting)GET_CHOICE(in, quotings);
    settled.has_header = wr_get_bool(in);
    settled.is_padded = wr_get_bool(in);
    settled.first_line = wr_get_uint(in);
    settled.spellings = (wr_str){in->at, wr_cursor_left(in)};
    wr_cursor_check(in, settled.first_line > settled.has_header);
    wr_cursor_check(in, settled.format != WR_FORMAT_CSV ||
                            (settled.delimiter && !strchr("\"\r\n", settled.delimiter)));
    while (wr_cursor_left(in)) (void)get_spelling(in);
    return settled;
}

static void spell(const wr_layout *layout, wr_layout_column *column, spelling saved) {
    if (!column->unsettled || saved.is_time != wr_kind_is_time(column->type.kind)) return;
    saved.time.serial_days = column->time.serial_days;
    saved.time.by_pattern &= layout->time_rules.pattern != NULL;
    if (column->type.kind != WR_TIMESTAMP) saved.time.epoch_unit_ns = saved.time.unit_is_open = 0;
    column->number = saved.number;
    column->time = saved.time;
    column->unsettled = false;
}

void wr_layout_recall_spellings(wr_layout *layout, const wr_settled *settled) {
    uint32_t at = 0; // they mostly come in the columns' order
    for (wr_cursor in = wr_cursor_of(settled->spellings); wr_cursor_left(&in);) {
        const spelling saved = get_spelling(&in);
        for (uint32_t tried = 0; tried < layout->column_count; tried++) {
            wr_layout_column *column = &layout->columns[at++ % layout->column_count];
            if (!wr_str_equal(column->name, saved.name)) continue;
            spell(layout, column, saved);
            break;
        }
    }
    if (layout->syntax.is_debezium) wr_layout_share_debezium_spellings(layout);
}

static bool is_as_settled(const wr_dialect *dialect, const wr_settled *settled) {
    return dialect->syntax.format == settled->format &&
           (settled->format != WR_FORMAT_CSV || (dialect->syntax.delimiter == settled->delimiter &&
                                                 dialect->has_header == settled->has_header &&
                                                 dialect->first_line == settled->first_line));
}

// The options that leave nothing of it to be detected.
static wr_format_options options_for(const wr_settled *settled, wr_format_options options) {
    if (settled->format != WR_FORMAT_REGEX) options.format = settled->format;
    if (settled->format != WR_FORMAT_CSV) return options;
    options.delimiter = settled->delimiter;
    options.header = settled->has_header ? WR_YES : WR_NO;
    options.quoting = settled->quoting == WR_QUOTES_USUAL ? WR_YES : WR_NO;
    options.skip = settled->first_line - 1 - settled->has_header;
    options.skip_is_set = true;
    return options;
}

wr_status wr_dialect_detect_as(const wr_settled *settled, const wr_reading *reading,
                               const wr_sample *sample, wr_schema expected, wr_arena *arena,
                               wr_dialect *out, wr_error *err) {
    wr_status status = wr_dialect_detect(reading, sample, expected, arena, out, err);
    if (status == WR_NO_MEMORY || (status == WR_OK && (!out->known || out->empty))) return status;
    if (status != WR_OK || !is_as_settled(out, settled)) {
        const wr_format_options options = options_for(settled, *reading->options);
        wr_reading told = *reading;
        told.options = &options;
        WR_TRY(wr_dialect_detect(&told, sample, expected, arena, out, err));
    }
    if (out->known && !is_as_settled(out, settled)) {
        return WR_FAIL(err, WR_BAD_ROW, "%s can no longer be read as it was before the checkpoint",
                       wr_quote(wr_str_of(reading->name)).text);
    }
    if (settled->format == WR_FORMAT_CSV) {
        out->syntax.quoting = settled->quoting;
        out->syntax.padded = settled->is_padded;
    }
    return WR_OK;
}

bool wr_layout_needs_line_ends(const wr_layout *layout) {
    return layout->syntax.format != WR_FORMAT_JSON;
}
