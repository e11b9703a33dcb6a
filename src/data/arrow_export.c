// Each exported struct owns one block from malloc, and nothing of its parent's or its
// children's. So a consumer may move a child out, and release the two in either order.
#include "data/arrow.h"

#include "weir.h"

#include <stdio.h>
#include <stdlib.h>

// ---- Schemas

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t at = 0; at < schema->n_children; at++) {
        struct ArrowSchema *child = schema->children[at];
        if (child->release) child->release(child);
    }
    free(schema->private_data);
    schema->release = NULL;
}

static bool export_field(const wr_field *field, struct ArrowSchema *out) {
    static const char *const formats[] = {
        [WR_NULL] = "n",  [WR_BOOLEAN] = "b",         [WR_BIGINT] = "l", [WR_DOUBLE] = "g",
        [WR_TEXT] = "u",  [WR_TIMESTAMP] = "tsu:UTC", [WR_DATE] = "tdD", [WR_JSON] = "u",
        [WR_BYTES] = "z", [WR_INTERVAL] = "tin"};
    // The number of pairs, then each key and value after its length; all are 32-bit.
    static const char json_metadata[] = "\2\0\0\0"
                                        "\24\0\0\0ARROW:extension:name"
                                        "\12\0\0\0arrow.json"
                                        "\30\0\0\0ARROW:extension:metadata"
                                        "\0\0\0\0";
    struct {
        char decimal_format[16];
        char name[];
    } *own = calloc(1, sizeof *own + field->name.size + 1);
    if (!own) return false;
    wr_type type = field->type;
    snprintf(own->decimal_format, sizeof own->decimal_format, "d:%d,%d", type.precision,
             type.scale);
    if (field->name.size) memcpy(own->name, field->name.data, field->name.size);
    *out = (struct ArrowSchema){.format = type.kind == WR_DECIMAL ? own->decimal_format
                                                                  : formats[type.kind],
                                .name = own->name,
                                .metadata = type.kind == WR_JSON ? json_metadata : NULL,
                                .flags = ARROW_FLAG_NULLABLE,
                                .release = release_schema,
                                .private_data = own};
    return true;
}

wr_status wr_arrow_export_schema(wr_schema schema, struct ArrowSchema *out, wr_error *err) {
    *out = (struct ArrowSchema){0};
    struct ArrowSchema *children = calloc(schema.count + 1, sizeof *children + sizeof(void *));
    if (!children) return wr_error_no_memory(err);
    *out = (struct ArrowSchema){.format = "+s",
                                .name = "",
                                .children = (void *)(children + schema.count),
                                .release = release_schema,
                                .private_data = children};
    for (uint32_t at = 0; at < schema.count; at++) {
        out->children[out->n_children++] = &children[at];
        if (export_field(&schema.fields[at], &children[at])) continue;
        release_schema(out);
        return wr_error_no_memory(err);
    }
    return WR_OK;
}

// ---- Arrays

static void release_array(struct ArrowArray *array) {
    for (int64_t at = 0; at < array->n_children; at++) {
        struct ArrowArray *child = array->children[at];
        if (child->release) child->release(child);
    }
    free(array->private_data);
    array->release = NULL;
}

enum { ALIGNMENT = 64 }; // of each buffer, as Arrow recommends

// A column's buffers, and how far they have been filled.
typedef struct {
    uint64_t *valid; // NULL if there are no NULLs
    void *values;    // for text, the offsets
    char *bytes;
    size_t length, byte_count;
} column_buffers;

// Returns false if Arrow's type cannot hold the value.
static WR_ALWAYS_INLINE bool put_value(wr_kind kind, column_buffers *out, const wr_vector *in,
                                       uint32_t row) {
    size_t at = out->length;
    switch (kind) {
    case WR_BOOLEAN:
        if (in->booleans[row]) wr_bit_set(out->values, at);
        return true;
    case WR_DATE:
        ((int32_t *)out->values)[at] = (int32_t)in->i64[row];
        return in->i64[row] == (int32_t)in->i64[row];
    case WR_DECIMAL: ((wr_i128 *)out->values)[at] = in->i128[row]; return true;
    case WR_INTERVAL: {
        wr_interval value = in->intervals[row];
        int64_t *words = (int64_t *)out->values + 2 * at;
        memcpy(words, (int32_t[]){value.months, value.days}, sizeof *words);
        return !__builtin_mul_overflow(value.micros, 1000, &words[1]);
    }
    case WR_TEXT: {
        wr_str text = wr_text_str(&in->texts[row]);
        memcpy(out->bytes + out->byte_count, text.data, text.size);
        out->byte_count += text.size;
        return true;
    }
    default: memcpy((int64_t *)out->values + at, &in->i64[row], sizeof(int64_t)); return true;
    }
}

static WR_ALWAYS_INLINE bool put_rows(wr_kind kind, column_buffers *out, const wr_batch *batch,
                                      const wr_vector *in) {
    for (uint32_t at = 0; at < batch->count; at++, out->length++) {
        if (wr_vector_has(in, batch->rows[at])) {
            if (out->valid) wr_bit_set(out->valid, out->length);
            if (!put_value(kind, out, in, batch->rows[at])) return false;
        }
        if (kind == WR_TEXT) ((int32_t *)out->values)[out->length + 1] = (int32_t)out->byte_count;
    }
    return true;
}

static bool put_batch(wr_kind kind, column_buffers *out, const wr_batch *batch, uint32_t column) {
    const wr_vector *in = &batch->columns[column];
    if (wr_kind_is_text(kind)) return put_rows(WR_TEXT, out, batch, in);
    if (kind == WR_BIGINT || kind == WR_TIMESTAMP || kind == WR_DOUBLE)
        return put_rows(WR_BIGINT, out, batch, in);
    return kind == WR_NULL || put_rows(kind, out, batch, in);
}

typedef struct {
    wr_batch *const *batches;
    size_t count;
    size_t rows;
} all_batches;

static size_t values_size(wr_kind kind, size_t rows) {
    if (kind == WR_NULL || kind == WR_BOOLEAN) return wr_bitmap_words(rows) * sizeof(uint64_t);
    if (kind == WR_DATE || wr_kind_is_text(kind)) return (rows + 1) * sizeof(int32_t);
    return rows * wr_kind_width(kind);
}

static void measure(all_batches in, uint32_t column, bool is_text, size_t *nulls, size_t *bytes) {
    for (size_t index = 0; index < in.count; index++) {
        const wr_batch *batch = in.batches[index];
        const wr_vector *vector = &batch->columns[column];
        for (uint32_t at = 0; (is_text || vector->valid) && at < batch->count; at++) {
            if (!wr_vector_has(vector, batch->rows[at])) {
                ++*nulls;
            } else if (is_text) {
                *bytes += vector->texts[batch->rows[at]].size;
            }
        }
    }
}

// The arrays will be the caller's, but count against the rows' budget while they are being made.
static wr_budget *budget_of(all_batches in) {
    const wr_pool *pool = in.count ? in.batches[0]->arena.pool : NULL;
    return pool ? pool->budget : NULL;
}

static wr_status export_column(const wr_field *field, all_batches in, uint32_t column,
                               size_t *charged, struct ArrowArray *out, wr_error *err) {
    wr_kind kind = field->type.kind;
    size_t nulls = 0, bytes = 0;
    measure(in, column, wr_kind_is_text(kind), &nulls, &bytes);
    if (bytes > INT32_MAX) {
        wr_error_set(err, WR_BAD_ROW, "column %s has more text than the 2 GiB of one Arrow array",
                     wr_quote(field->name).text);
        wr_error_hint(err, "Lower batch_rows, or write the result to a file.");
        return WR_BAD_ROW;
    }

    size_t valid_size = nulls ? wr_round_up(values_size(WR_BOOLEAN, in.rows), ALIGNMENT) : 0;
    size_t fixed_size = valid_size + wr_round_up(values_size(kind, in.rows), ALIGNMENT);
    size_t size = ALIGNMENT + fixed_size + wr_round_up(bytes, ALIGNMENT);
    if (!wr_budget_charge(budget_of(in), size)) return wr_error_no_memory(err);
    *charged += size;
    const void **buffers = aligned_alloc(ALIGNMENT, size);
    if (!buffers) return wr_error_no_memory(err);
    char *start = (char *)memset(buffers, 0, size) + ALIGNMENT;
    column_buffers filled = {.valid = nulls ? (void *)start : NULL,
                             .values = start + valid_size,
                             .bytes = start + fixed_size};
    buffers[0] = filled.valid;
    buffers[1] = filled.values;
    buffers[2] = filled.bytes;
    *out = (struct ArrowArray){.length = (int64_t)in.rows,
                               .null_count = (int64_t)(kind == WR_NULL ? in.rows : nulls),
                               .n_buffers = kind == WR_NULL ? 0 : 2 + wr_kind_is_text(kind),
                               .buffers = buffers,
                               .release = release_array,
                               .private_data = buffers};

    for (size_t at = 0; at < in.count; at++) {
        if (put_batch(kind, &filled, in.batches[at], column)) continue;
        wr_error_set(err, WR_BAD_ROW, "a value of column %s is out of range for Arrow's %s",
                     wr_quote(field->name).text, wr_type_name(field->type).text);
        wr_error_hint(err, "Cast the column to TEXT.");
        return WR_BAD_ROW;
    }
    return WR_OK;
}

wr_status wr_arrow_export(wr_schema schema, wr_batch *const *batches, size_t count,
                          struct ArrowArray *out, wr_error *err) {
    all_batches in = {.batches = batches, .count = count};
    for (size_t at = 0; at < count; at++) in.rows += batches[at]->count;

    // The children, the pointers to them, and one to the validity bitmap, which is absent.
    *out = (struct ArrowArray){0};
    struct ArrowArray *children = calloc(schema.count + 1, sizeof *children + sizeof(void *));
    if (!children) return wr_error_no_memory(err);
    struct ArrowArray **pointers = (void *)(children + schema.count);
    *out = (struct ArrowArray){.length = (int64_t)in.rows,
                               .n_buffers = 1,
                               .buffers = (void *)(pointers + schema.count),
                               .children = pointers,
                               .release = release_array,
                               .private_data = children};
    wr_status status = WR_OK;
    size_t charged = 0;
    for (uint32_t at = 0; status == WR_OK && at < schema.count; at++) {
        pointers[out->n_children++] = &children[at];
        status = export_column(&schema.fields[at], in, at, &charged, &children[at], err);
    }
    wr_budget_refund(budget_of(in), charged);
    if (status != WR_OK) release_array(out);
    return status;
}
