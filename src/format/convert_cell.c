// The whole rule by which a cell becomes a value.
#include "data/parse.h"
#include "format/look.h"
#include "format/reader_parts.h"

// 3.0 and 1e3 are integers too.
static bool parse_integer(wr_str text, int64_t *out) {
    if (wr_parse_bigint(text, out)) return true;
    wr_i128 value;
    bool rounded;
    if (!wr_parse_decimal(text, (wr_type){WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, 0}, &value, &rounded))
        return false;
    *out = (int64_t)value;
    return !rounded && *out == value;
}

// Whether inference, had it seen this number, would have kept all its digits as text.
static bool would_be_text(wr_kind kind, wr_str plain) {
    enum { EXACT_DIGITS_MAX = 15 };
    return wr_number_is_code(plain) || (kind == WR_DOUBLE && plain.size > EXACT_DIGITS_MAX &&
                                        (wr_number_looks(plain) & WR_EXCEEDS_DOUBLE));
}

static bool parse_number(const wr_layout *layout, const wr_layout_column *column, wr_str cell,
                         wr_str text, wr_scalar *out) {
    wr_kind kind = column->type.kind;
    wr_plain_number room;
    if (!wr_cell_is_bare_json(&layout->syntax, cell)) {
        // In much of the world, the integer 1.000 is a thousand.
        if (kind == WR_BIGINT && !layout->decimal && column->number.mark != WR_COMMA &&
            wr_number_lone_mark(text) == '.')
            return false;
        text = wr_number_as_plain(text, column->number, &room);
    }
    if (!text.size || (layout->inferred && would_be_text(kind, text))) return false;
    bool rounded;
    return kind == WR_BIGINT   ? parse_integer(text, &out->i64)
           : kind == WR_DOUBLE ? wr_parse_double(text, &out->f64)
                               : wr_parse_decimal(text, column->type, &out->i128, &rounded);
}

bool wr_parse_cell(const wr_layout *layout, const wr_layout_column *column, wr_str cell,
                   wr_str text, wr_scalar *out) {
    wr_kind kind = column->type.kind;
    if (!text.size) return false;
    switch (kind) {
    case WR_BOOLEAN:
        return (!layout->inferred || wr_is_word(text, "true") || wr_is_word(text, "false")) &&
               wr_parse_boolean(text, &out->boolean);
    case WR_BIGINT:
    case WR_DOUBLE:
    case WR_DECIMAL: return parse_number(layout, column, cell, text, out);
    case WR_DATE:
    case WR_TIMESTAMP:
        return wr_time_read(&layout->time_rules, &column->time, kind, text, &out->i64) ==
               WR_TIME_READ;
    case WR_INTERVAL: return wr_parse_interval(text, &out->interval);
    default: return false;
    }
}

// `text` is what the cell says.
static bool check_text(const wr_layout *layout, wr_kind kind, wr_str text, wr_error *fault) {
    if (wr_utf8_valid_prefix(text) < text.size) {
        wr_error_set(fault, WR_BAD_ROW, "%s is not UTF-8, as %s must be", wr_quote(text).text,
                     wr_type_name(WR_TYPE(kind)).text);
        wr_error_hint(
            fault,
            "If the input is in another encoding, name it, as in encoding = 'windows-1252'.");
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
    if (wr_parse_cell(layout, &layout->columns[column], cell, text, out)) return true;
    wr_explain_misfit(fill, column, cell, text, fault);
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

void wr_convert_each_cell(wr_filling *fill, uint32_t column, wr_cells cells) {
    for (uint32_t row = 0; row < fill->row_count; row++)
        wr_convert_cell(fill, column, row,
                        wr_bounds_text(wr_cells_bounds(cells, row), fill->chunk->bytes));
}

wr_cells wr_cells_without_padding(wr_filling *fill, wr_cells cells) {
    wr_bounds *column = fill->reader->column;
    for (uint32_t row = 0; row < fill->row_count; row++) {
        const wr_str cell = wr_bounds_text(wr_cells_bounds(cells, row), fill->chunk->bytes);
        const wr_str text = wr_str_trim(cell);
        column[row] = text.size ? wr_bounds_of(text, fill->chunk->bytes) : WR_EMPTY_CELL;
    }
    fill->unusual_text = true;
    return (wr_cells){(const uint32_t *)column, 2};
}
