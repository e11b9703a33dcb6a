#include "data/value_codec.h"

#include "data/row_codec.h"
#include "json/json.h"

static wr_text get_text(wr_cursor *in, wr_kind kind) {
    const wr_str bytes = wr_get_bytes(in);
    bool is_sound = bytes.size <= UINT32_MAX;
    if (kind == WR_TEXT) is_sound &= wr_utf8_valid_prefix(bytes) == bytes.size;
    if (kind == WR_JSON) {
        const char *end = bytes.data + bytes.size, *problem;
        is_sound &= wr_json_skip(bytes.data, end, UINT32_MAX, &problem) == end;
    }
    if (wr_cursor_check(in, is_sound)) return wr_text_of(bytes);
    return wr_text_of(wr_str_of(kind == WR_JSON ? "0" : ""));
}

static int32_t get_int32(wr_cursor *in) {
    const int64_t value = wr_get_int(in);
    return wr_cursor_check(in, value == (int32_t)value) ? (int32_t)value : 0;
}

wr_scalar wr_get_scalar(wr_cursor *in, wr_type type) {
    wr_scalar value = {.i128 = 0};
    if (wr_kind_is_i64(type.kind)) {
        value.i64 = wr_get_int(in);
    } else if (wr_kind_is_text(type.kind)) {
        value.text = get_text(in, type.kind);
    } else if (type.kind == WR_DOUBLE) {
        value.f64 = wr_get_double(in);
    } else if (type.kind == WR_DECIMAL) {
        value.i128 = wr_get_i128(in);
    } else if (type.kind == WR_INTERVAL) {
        value.interval.months = get_int32(in);
        value.interval.days = get_int32(in);
        value.interval.micros = wr_get_int(in);
    } else {
        value.boolean = wr_get_bool(in);
    }
    return value;
}

void wr_put_row(wr_buffer *out, const wr_vector *columns, uint32_t column_count, uint32_t row) {
    wr_row_putter putter = wr_put_row_start(out, column_count);
    for (const wr_vector *column = columns; column < columns + column_count; column++) {
        const char *slot = (const char *)column->values + row * wr_kind_width(column->type.kind);
        wr_put_column(&putter, column->type.kind, wr_vector_has(column, row) ? slot : NULL);
    }
}

void wr_put_encoded_row(wr_buffer *out, wr_schema schema, const char *encoded) {
    wr_row_cursor cursor = wr_row_open(encoded, schema.count);
    wr_row_putter putter = wr_put_row_start(out, schema.count);
    for (uint32_t column = 0; column < schema.count; column++) {
        const wr_value value = wr_row_next(&cursor, schema.fields[column].type);
        wr_put_column(&putter, value.type.kind, value.null ? NULL : &value.as);
    }
}

static bool get_column(wr_cursor *cursors, const wr_str *nulls, uint32_t count, uint32_t column,
                       wr_vector *out, wr_arena *arena) {
    const size_t width = wr_kind_width(out->type.kind);
    const bool is_i64 = wr_kind_is_i64(out->type.kind);
    for (uint32_t row = 0; row < count; row++) {
        wr_scalar value = {.i128 = 0};
        if (WR_UNLIKELY(nulls[row].size && nulls[row].data[column / 8] >> column % 8 & 1)) {
            if (!wr_vector_set_null(out, row, count, arena)) return false;
        } else if (is_i64) {
            value.i64 = wr_get_int(&cursors[row]);
        } else {
            value = wr_get_scalar(&cursors[row], out->type);
        }
        wr_slot_copy((char *)out->values + row * width, &value, width);
    }
    return true;
}

wr_vector *wr_get_rows(wr_cursor *cursors, uint32_t count, wr_schema schema, wr_arena *arena) {
    wr_vector *columns = WR_NEW(arena, wr_vector, schema.count);
    wr_str *nulls = WR_NEW_RAW(arena, wr_str, count);
    if (!columns || !nulls) return NULL;
    for (uint32_t row = 0; row < count; row++)
        nulls[row] = wr_get_span(&cursors[row], (schema.count + 7) / 8);
    for (uint32_t column = 0; column < schema.count; column++) {
        if (!wr_vector_init(&columns[column], schema.fields[column].type, count, arena) ||
            !get_column(cursors, nulls, count, column, &columns[column], arena))
            return NULL;
    }
    return columns;
}

void wr_put_value(wr_buffer *out, const wr_value *value) {
    wr_row_putter putter = wr_put_row_start(out, 1);
    wr_put_column(&putter, value->type.kind, value->null ? NULL : &value->as);
}

wr_value wr_get_value(wr_cursor *in, wr_type type) {
    const wr_str nulls = wr_get_span(in, 1);
    wr_value value = {.type = type, .null = !nulls.size || nulls.data[0] & 1, .as.i128 = 0};
    if (!value.null) value.as = wr_get_scalar(in, type);
    return value;
}
