// The binary format of COPY does not name its types, so a field has that of its column. Clients
// that think of a column as INTEGER, REAL or JSONB are understood too.
#include "server/pg_rows.h"

#include "data/parse.h"

#include <stdio.h>

enum { BATCH_ROWS = 2048, BATCH_BYTES = 1 << 20, SIGNATURE_BYTES = 11 };

typedef struct {
    wr_type type;
    char format[16];
    uint64_t valid[BATCH_ROWS / 64];
    wr_buffer values, text; // for text, the values are offsets
    const void *buffers[3];
    struct ArrowSchema schema;
    struct ArrowArray array;
} column;

struct wr_pg_copy_reader {
    wr_budget *budget;
    wr_pool pool;
    wr_arena arena;
    wr_pg_batch_taker *take;
    void *context;
    size_t row_bytes_max;

    column *columns;
    size_t count;
    struct ArrowSchema **schemas;
    struct ArrowArray **arrays;
    size_t rows, bytes; // in the batch

    wr_buffer rest, scratch; // `rest` is the start of a row, or of the header
    uint64_t row_number;
    bool has_header, has_ended;
};

static bool start_column(wr_pg_copy_reader *reader, const weir_column *from, column *to) {
    static const char *const formats[] = {
        [WR_NULL] = "n",   [WR_BOOLEAN] = "b",    [WR_BIGINT] = "l",
        [WR_DOUBLE] = "g", [WR_TEXT] = "u",       [WR_TIMESTAMP] = "tsu:UTC",
        [WR_DATE] = "tdD", [WR_INTERVAL] = "tin", [WR_JSON] = "u",
        [WR_BYTES] = "z"};
    to->type = wr_pg_type_named(from->type);
    to->values.budget = to->text.budget = reader->budget;
    snprintf(to->format, sizeof to->format, "d:%d,%d", to->type.precision, to->type.scale);
    to->schema = (struct ArrowSchema){
        .format = to->type.kind == WR_DECIMAL ? to->format : formats[to->type.kind],
        .name = wr_arena_text(&reader->arena, wr_str_of(from->name)),
        .flags = ARROW_FLAG_NULLABLE};
    return to->schema.name != NULL;
}

wr_pg_copy_reader *wr_pg_copy_reader_create(wr_budget *budget, const weir_column *columns,
                                            size_t count, size_t row_bytes_max,
                                            wr_pg_batch_taker *take, void *context) {
    wr_pg_copy_reader *reader = wr_alloc(budget, sizeof *reader);
    if (!reader) return NULL;
    *reader = (wr_pg_copy_reader){.budget = budget,
                                  .arena.pool = &reader->pool,
                                  .take = take,
                                  .context = context,
                                  .row_bytes_max = row_bytes_max,
                                  .rest.budget = budget,
                                  .scratch.budget = budget};
    wr_pool_init(&reader->pool, budget);
    reader->columns = WR_NEW(&reader->arena, column, count);
    reader->schemas = WR_NEW(&reader->arena, struct ArrowSchema *, count);
    reader->arrays = WR_NEW(&reader->arena, struct ArrowArray *, count);
    bool is_good = reader->columns && reader->schemas && reader->arrays;
    for (; is_good && reader->count < count; reader->count++) {
        column *to = &reader->columns[reader->count];
        reader->schemas[reader->count] = &to->schema;
        reader->arrays[reader->count] = &to->array;
        is_good = start_column(reader, &columns[reader->count], to);
    }
    if (is_good) return reader;
    wr_pg_copy_reader_destroy(reader);
    return NULL;
}

void wr_pg_copy_reader_destroy(wr_pg_copy_reader *reader) {
    if (!reader) return;
    for (size_t at = 0; at < reader->count; at++) {
        wr_buffer_free(&reader->columns[at].values);
        wr_buffer_free(&reader->columns[at].text);
    }
    wr_buffer_free(&reader->rest);
    wr_buffer_free(&reader->scratch);
    wr_arena_clear(&reader->arena);
    wr_pool_destroy(&reader->pool);
    wr_free(reader->budget, reader, sizeof *reader);
}

// ---- Batches

// The reader keeps its memory, but a struct with no `release` counts as released.
static void keep_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void keep_array(struct ArrowArray *array) {
    array->release = NULL;
}

static wr_status give_batch(wr_pg_copy_reader *reader, wr_error *err) {
    if (!reader->rows) return WR_OK;
    const int64_t rows = (int64_t)reader->rows, count = (int64_t)reader->count;
    for (column *to = reader->columns; to < reader->columns + count; to++) {
        if (to->values.failed || to->text.failed) return wr_error_no_memory(err);
        to->buffers[0] = to->valid;
        to->buffers[1] = to->values.data;
        to->buffers[2] = to->text.data ? to->text.data : "";
        to->schema.release = keep_schema;
        to->array = (struct ArrowArray){.length = rows,
                                        .null_count = -1,
                                        .n_buffers = 2 + wr_kind_is_text(to->type.kind),
                                        .buffers = to->buffers,
                                        .release = keep_array};
        to->values.size = to->text.size = 0;
    }
    const void *no_nulls = NULL;
    const struct ArrowSchema schema = {.format = "+s",
                                       .name = "",
                                       .n_children = count,
                                       .children = reader->schemas,
                                       .release = keep_schema};
    const struct ArrowArray array = {.length = rows,
                                     .n_buffers = 1,
                                     .buffers = &no_nulls,
                                     .n_children = count,
                                     .children = reader->arrays,
                                     .release = keep_array};
    reader->rows = reader->bytes = 0;
    return reader->take(reader->context, &schema, &array, err);
}

static uint32_t field_oid(wr_kind kind, wr_str bytes) {
    if (kind == WR_BIGINT && bytes.size == 2) return WR_PG_INT2;
    if (kind == WR_BIGINT && bytes.size == 4) return WR_PG_INT4;
    if (kind == WR_DOUBLE && bytes.size == 4) return WR_PG_FLOAT4;
    if (kind == WR_JSON && bytes.size && bytes.data[0] == 1) return WR_PG_JSONB;
    return wr_pg_oid_of(kind);
}

static void add_bytes(wr_buffer *out, const void *bytes, size_t size) {
    wr_buffer_add(out, (wr_str){bytes, size});
}

static wr_status add_field(wr_pg_copy_reader *reader, column *to, wr_str bytes, wr_error *err) {
    const wr_kind kind = to->type.kind;
    const size_t row = reader->rows;
    wr_value value = {0};
    (bytes.data ? wr_bit_set : wr_bit_clear)(to->valid, row);
    if (bytes.data)
        WR_TRY(wr_pg_read_binary(field_oid(kind, bytes), bytes, &reader->scratch, &value, err));

    if (wr_kind_is_text(kind)) {
        if (!row) add_bytes(&to->values, &(int32_t){0}, 4);
        wr_buffer_add(&to->text, wr_text_str(&value.as.text));
        add_bytes(&to->values, &(int32_t){(int32_t)to->text.size}, 4);
    } else if (kind == WR_BOOLEAN) {
        if (row % 64 == 0) wr_put_word(&to->values, 0);
        if (value.as.boolean && !to->values.failed) wr_bit_set((void *)to->values.data, row);
    } else if (kind == WR_DECIMAL) {
        const wr_str text = wr_text_str(&value.as.text);
        wr_i128 number = 0;
        bool is_rounded;
        if (bytes.data && !wr_parse_decimal(text, to->type, &number, &is_rounded)) {
            return WR_FAIL_AS(err, WR_BAD_ROW, "22003", "%s does not fit a %s", wr_quote(text).text,
                              wr_type_name(to->type).text);
        }
        add_bytes(&to->values, &number, sizeof number);
    } else if (kind == WR_INTERVAL) {
        const wr_interval length = value.as.interval;
        int64_t nanos;
        if (__builtin_mul_overflow(length.micros, 1000, &nanos))
            return WR_FAIL_AS(err, WR_BAD_ROW, "22008", "the hours of an INTERVAL are too many");
        add_bytes(&to->values, (int32_t[]){length.months, length.days}, 8);
        add_bytes(&to->values, &nanos, sizeof nanos);
    } else {
        add_bytes(&to->values, &value.as, kind == WR_DATE ? 4 : 8);
    }
    return WR_OK;
}

// ---- The format. Each of these leaves the cursor bad if the rest has yet to come.

#define BAD_FORMAT(err, ...) WR_FAIL_AS(err, WR_BAD_ROW, "22P04", __VA_ARGS__)

static wr_status take_header(wr_pg_copy_reader *reader, wr_cursor *in, wr_error *err) {
    const size_t seen = WR_MIN(wr_cursor_left(in), SIGNATURE_BYTES);
    if (memcmp(in->at, WR_PG_COPY_HEADER.data, seen) != 0)
        return BAD_FORMAT(err, "the data does not start as a binary COPY does");
    wr_get_span(in, SIGNATURE_BYTES);
    if (wr_pg_get(in, 4) >> 16) return BAD_FORMAT(err, "the binary COPY has unknown flags");
    wr_get_span(in, wr_pg_get(in, 4));
    reader->has_header = !in->is_bad;
    return WR_OK;
}

static wr_status take_row(wr_pg_copy_reader *reader, wr_cursor *in, wr_error *err) {
    if (reader->has_ended) return BAD_FORMAT(err, "there is data after the binary COPY's end");
    const uint64_t count = wr_pg_get(in, 2);
    reader->has_ended = count == UINT16_MAX;
    if (in->is_bad || reader->has_ended) return WR_OK;
    if (count != reader->count) {
        return BAD_FORMAT(err, "row %" PRIu64 " has %" PRIu64 " fields, not %zu",
                          reader->row_number + 1, count, reader->count);
    }
    wr_cursor fields = *in;
    for (size_t at = 0; at < count && !in->is_bad; at++) wr_pg_get_value(in);
    if (in->is_bad) return WR_OK;

    reader->row_number++;
    reader->bytes += (size_t)(in->at - fields.at);
    for (column *to = reader->columns; to < reader->columns + count; to++) {
        const wr_status status = add_field(reader, to, wr_pg_get_value(&fields), err);
        if (status == WR_OK) continue;
        wr_error_where(err, "row %" PRIu64 ", column %s", reader->row_number,
                       wr_quote(wr_str_of(to->schema.name)).text);
        return status;
    }
    const bool is_full = ++reader->rows == BATCH_ROWS || reader->bytes >= BATCH_BYTES;
    return is_full ? give_batch(reader, err) : WR_OK;
}

wr_status wr_pg_copy_reader_add(wr_pg_copy_reader *reader, wr_str bytes, wr_error *err) {
    wr_buffer *rest = &reader->rest;
    wr_buffer_add(rest, bytes);
    if (rest->failed) return wr_error_no_memory(err);
    wr_cursor in = wr_cursor_of(wr_buffer_str(rest));
    size_t left = rest->size;
    while (wr_cursor_left(&in)) {
        WR_TRY(reader->has_header ? take_row(reader, &in, err) : take_header(reader, &in, err));
        if (!in.is_bad) left = wr_cursor_left(&in);
    }
    if (left < rest->size) memmove(rest->data, rest->data + rest->size - left, left);
    rest->size = left;
    if (left <= reader->row_bytes_max) return WR_OK;
    return WR_FAIL_AS(err, WR_BAD_ROW, "54000", "row %" PRIu64 " is longer than %s",
                      reader->row_number + 1, wr_size_name(reader->row_bytes_max).text);
}

wr_status wr_pg_copy_reader_finish(wr_pg_copy_reader *reader, wr_error *err) {
    if (!reader->has_header) return BAD_FORMAT(err, "the binary COPY has no header");
    if (reader->rest.size)
        return BAD_FORMAT(err, "the binary COPY ends inside row %" PRIu64, reader->row_number + 1);
    return give_batch(reader, err);
}
