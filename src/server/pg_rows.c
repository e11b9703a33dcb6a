#include "server/pg_rows.h"

static void get_fixed(const struct ArrowArray *array, size_t at, wr_value *value) {
    const char *values = array->buffers[1];
    switch (value->type.kind) {
    case WR_BOOLEAN: value->as.boolean = wr_bit(array->buffers[1], at); break;
    case WR_DATE: value->as.i64 = (int32_t)wr_load_u32(values + 4 * at); break;
    case WR_DECIMAL: memcpy(&value->as.i128, values + 16 * at, 16); break;
    case WR_INTERVAL:
        value->as.interval = (wr_interval){
            .months = (int32_t)wr_load_u32(values + 16 * at),
            .days = (int32_t)wr_load_u32(values + 16 * at + 4),
            .micros = (int64_t)wr_load_u64(values + 16 * at + 8) / 1000,
        };
        break;
    default: memcpy(&value->as, values + 8 * at, 8);
    }
}

static void put_value(wr_buffer *out, wr_pg_column column, const struct ArrowArray *array,
                      size_t at, const wr_postgres_style *style) {
    if (array->null_count == array->length ||
        (array->null_count && !wr_bit(array->buffers[0], at))) {
        wr_pg_put(out, UINT32_MAX, 4);
        return;
    }
    if (wr_kind_is_text(column.type.kind)) {
        const int32_t *offsets = array->buffers[1];
        const size_t size = (size_t)(offsets[at + 1] - offsets[at]);
        wr_pg_put(out, size, 4);
        wr_buffer_add(out, (wr_str){(const char *)array->buffers[2] + offsets[at], size});
        return;
    }
    char *start = wr_buffer_reserve(out, 4 + WR_PRINT_MAX);
    if (!start) return;
    wr_value value = {.type = column.type};
    get_fixed(array, at, &value);
    const char *end = column.is_binary ? wr_pg_write_binary(start + 4, &value)
                                       : wr_print_postgres(start + 4, &value, style);
    wr_pg_store(start, (uint64_t)(end - start - 4), 4);
    out->size += (size_t)(end - start);
}

void wr_pg_put_row(wr_buffer *out, const wr_pg_column *columns, size_t count,
                   const struct ArrowArray *batch, int64_t row, const wr_postgres_style *style) {
    wr_pg_put(out, count, 2);
    for (size_t at = 0; at < count; at++) {
        const struct ArrowArray *array = batch->children[at];
        put_value(out, columns[at], array, (size_t)(row + batch->offset + array->offset), style);
    }
}
