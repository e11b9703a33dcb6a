// Records of rows. One row is written as a checkpoint would; more go column by column.
#include "hub/records_parts.h"

// ---- Names and types

// A kind is stored as its place here.
static const wr_kind stored_kinds[] = {WR_NULL,     WR_BOOLEAN, WR_BIGINT,    WR_DOUBLE,
                                       WR_DECIMAL,  WR_TEXT,    WR_TIMESTAMP, WR_DATE,
                                       WR_INTERVAL, WR_JSON,    WR_BYTES};

void wr_record_put_field(wr_buffer *out, const wr_field *field) {
    size_t code = 0;
    while (code + 1 < WR_COUNT(stored_kinds) && stored_kinds[code] != field->type.kind) code++;
    wr_put_bytes(out, field->name);
    wr_put_uint(out, code);
    if (field->type.kind != WR_DECIMAL) return;
    wr_put_uint(out, field->type.precision);
    wr_put_uint(out, field->type.scale);
}

wr_field wr_record_get_field(wr_cursor *in) {
    wr_field field = {.name = wr_get_bytes(in)};
    field.type.kind = stored_kinds[wr_get_at_most(in, WR_COUNT(stored_kinds) - 1)];
    if (field.type.kind != WR_DECIMAL) return field;
    field.type.precision = (uint8_t)wr_get_at_most(in, WR_DECIMAL_DIGITS_MAX);
    field.type.scale = (uint8_t)wr_get_at_most(in, field.type.precision);
    return field;
}

wr_status wr_record_find_field(wr_schema schema, wr_field field, uint32_t likely, uint32_t *column,
                               wr_error *err) {
    *column = WR_NONE;
    for (uint32_t i = 0; i < schema.count && *column == WR_NONE; i++) {
        const uint32_t at = (likely + i) % schema.count;
        if (wr_name_equal(schema.fields[at].name, field.name)) *column = at;
    }
    if (*column == WR_NONE || wr_type_equal(schema.fields[*column].type, field.type)) return WR_OK;
    wr_error_set(err, WR_FAILED, "the column %s was stored as %s, and cannot be read as %s",
                 wr_quote(field.name).text, wr_type_name(field.type).text,
                 wr_type_name(schema.fields[*column].type).text);
    wr_error_hint(err, "Give it its old type or a new name, or drop what holds it.");
    return WR_FAILED;
}

// ---- Writing

static void put_sized_column(wr_buffer *out, const wr_vector *column, const wr_batch *rows) {
    const size_t start = out->size;
    wr_put_word(out, 0);
    wr_column_put(out, column, rows->rows, rows->count);
    const uint64_t size = out->size - start - sizeof size;
    if (!out->failed) memcpy(out->data + start, &size, sizeof size);
}

void wr_rows_record_put(wr_buffer *out, wr_schema schema, const wr_batch *rows) {
    wr_put_uint(out, rows->count);
    wr_put_bool(out, rows->weights != NULL);
    wr_put_uint(out, schema.count);
    for (uint32_t i = 0; i < schema.count; i++) wr_record_put_field(out, &schema.fields[i]);
    if (rows->count == 1) {
        wr_put_row(out, rows->columns, schema.count, rows->rows[0]);
        if (rows->weights) wr_put_int(out, rows->weights[rows->rows[0]]);
        return;
    }
    for (uint32_t i = 0; i < schema.count; i++) put_sized_column(out, &rows->columns[i], rows);
    const wr_vector weights = {.type = WR_TYPE(WR_BIGINT), .i64 = (int64_t *)rows->weights};
    if (rows->weights) put_sized_column(out, &weights, rows);
}

// ---- Reading

typedef struct {
    wr_type type;
    uint32_t column; // of the batch; WR_NONE if it is passed over
} stored_column;

typedef struct {
    wr_schema schema;
    const bool *is_wanted;
    wr_batch *batch;
    uint32_t filled;
    wr_vector weights; // has no values until a record has weights

    // Records in succession seldom differ in these, so they are worked out once.
    wr_str heading;
    stored_column *stored;
    size_t stored_count;
    bool *is_stored; // for each of the batch's columns
} decoding;

static bool wants(const decoding *d, uint32_t column) {
    return column != WR_NONE && (!d->is_wanted || d->is_wanted[column]);
}

static wr_status read_heading(decoding *d, wr_cursor *in, wr_error *err) {
    const char *start = in->at;
    if (d->heading.size && wr_cursor_left(in) >= d->heading.size &&
        memcmp(start, d->heading.data, d->heading.size) == 0) {
        in->at += d->heading.size;
        return WR_OK;
    }
    d->stored_count = wr_get_count(in);
    d->stored = WR_NEW_RAW(&d->batch->arena, stored_column, d->stored_count);
    d->is_stored = WR_NEW(&d->batch->arena, bool, d->schema.count);
    if (!d->stored || !d->is_stored) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < d->stored_count; i++) {
        const wr_field field = wr_record_get_field(in);
        if (in->is_bad) return wr_record_refuse(err);
        uint32_t column;
        WR_TRY(wr_record_find_field(d->schema, field, i, &column, err));
        if (column != WR_NONE && d->is_stored[column]) return wr_record_refuse(err);
        if (column != WR_NONE) d->is_stored[column] = true;
        d->stored[i] = (stored_column){field.type, wants(d, column) ? column : WR_NONE};
    }
    d->heading = (wr_str){start, (size_t)(in->at - start)};
    return WR_OK;
}

static bool read_one_row(decoding *d, wr_cursor *in, bool has_weights) {
    const wr_str nulls = wr_get_span(in, (d->stored_count + 7) / 8);
    for (size_t i = 0; !in->is_bad && i < d->stored_count; i++) {
        const wr_type type = d->stored[i].type;
        const bool is_null = (uint8_t)nulls.data[i / 8] >> i % 8 & 1;
        wr_scalar value = is_null ? (wr_scalar){.i128 = 0} : wr_get_scalar(in, type);
        if (d->stored[i].column == WR_NONE) continue;
        wr_vector *column = &d->batch->columns[d->stored[i].column];
        if (is_null ? !wr_column_set_nulls(d->batch, column, d->filled, 1)
                    : wr_kind_is_text(type.kind) && value.text.size > WR_TEXT_INLINE &&
                          !wr_text_copy(&d->batch->arena, wr_text_str(&value.text), &value.text))
            return false;
        const size_t width = wr_kind_width(type.kind);
        memcpy((char *)column->values + d->filled * width, &value, width);
    }
    if (has_weights) d->weights.i64[d->filled] = wr_get_int(in);
    return true;
}

// With no `column`, it is passed over.
static bool read_sized_column(decoding *d, wr_cursor *in, wr_vector *column, uint32_t count) {
    wr_cursor values = wr_cursor_of(wr_get_span(in, wr_get_word(in)));
    if (!column || in->is_bad) return true;
    if (!wr_column_get(&values, d->batch, column, d->filled, count)) return false;
    wr_cursor_check(in, wr_cursor_is_done(&values));
    return true;
}

static bool read_columns(decoding *d, wr_cursor *in, uint32_t count, bool has_weights) {
    for (size_t i = 0; i < d->stored_count; i++) {
        const uint32_t at = d->stored[i].column;
        if (!read_sized_column(d, in, at == WR_NONE ? NULL : &d->batch->columns[at], count))
            return false;
    }
    return !has_weights || read_sized_column(d, in, &d->weights, count);
}

static bool start_weights(decoding *d) {
    if (!wr_vector_init(&d->weights, WR_TYPE(WR_BIGINT), d->batch->size, &d->batch->arena))
        return false;
    for (uint32_t row = 0; row < d->batch->size; row++) d->weights.i64[row] = 1;
    d->batch->weights = d->weights.i64;
    return true;
}

static wr_status read_record(decoding *d, wr_str bytes, wr_error *err) {
    wr_cursor in = wr_cursor_of(bytes);
    const uint32_t count = (uint32_t)wr_get_at_most(&in, WR_BATCH_ROWS_MAX);
    const bool has_weights = wr_get_bool(&in);
    WR_TRY(read_heading(d, &in, err));
    bool ok =
        (!has_weights || d->weights.values || start_weights(d)) &&
        (count == 1 ? read_one_row(d, &in, has_weights) : read_columns(d, &in, count, has_weights));
    for (uint32_t i = 0; ok && i < d->schema.count; i++) {
        if (wants(d, i) && !d->is_stored[i])
            ok = wr_column_set_nulls(d->batch, &d->batch->columns[i], d->filled, count);
    }
    if (!ok) return wr_error_no_memory(err);
    d->filled += count;
    return wr_cursor_is_done(&in) && !d->weights.valid ? WR_OK : wr_record_refuse(err);
}

static bool start_columns(const decoding *d) {
    static const wr_i128 zeros[WR_BATCH_ROWS_MAX + WR_PADDING];
    for (uint32_t i = 0; i < d->schema.count; i++) {
        const wr_type type = d->schema.fields[i].type;
        wr_vector *column = &d->batch->columns[i];
        *column = (wr_vector){.type = type, .values = (void *)zeros, .valid = (uint64_t *)zeros};
        if (wants(d, i) && !wr_vector_init(column, type, d->batch->size, &d->batch->arena))
            return false;
    }
    return true;
}

uint32_t wr_rows_record_count(wr_str bytes) {
    wr_cursor in = wr_cursor_of(bytes);
    return (uint32_t)wr_get_at_most(&in, WR_BATCH_ROWS_MAX);
}

wr_status wr_rows_records_get(const wr_str *records, size_t count, wr_schema schema,
                              const bool *is_wanted, wr_pool *pool, wr_batch **out, wr_error *err) {
    *out = NULL;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += wr_rows_record_count(records[i]);
    if (size > WR_BATCH_ROWS_MAX) return wr_record_refuse(err);
    decoding d = {.schema = schema,
                  .is_wanted = is_wanted,
                  .batch = wr_batch_create(pool, (uint32_t)size, schema.count)};
    wr_status status = d.batch && start_columns(&d) ? WR_OK : wr_error_no_memory(err);
    for (size_t i = 0; status == WR_OK && i < count; i++) status = read_record(&d, records[i], err);
    if (status == WR_OK) {
        *out = d.batch;
    } else {
        wr_batch_release(d.batch);
    }
    return status;
}

wr_status wr_rows_record_get(wr_str bytes, wr_schema schema, const bool *is_wanted, wr_pool *pool,
                             wr_batch **out, wr_error *err) {
    return wr_rows_records_get(&bytes, 1, schema, is_wanted, pool, out, err);
}
