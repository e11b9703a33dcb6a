// Values and rows as checkpoints hold them. Unlike row_codec.h, whose bytes stay in memory, this
// can never change, and trusts nothing that it reads.
#ifndef WR_VALUE_CODEC_H
#define WR_VALUE_CODEC_H

#include "base/codec.h"
#include "data/vector.h"

// A value that is not NULL, from a slot such as a vector's.
static inline void wr_put_slot(wr_buffer *out, wr_kind kind, const void *slot) {
    if (wr_kind_is_i64(kind)) {
        wr_put_int(out, (int64_t)wr_load_u64(slot));
    } else if (wr_kind_is_text(kind)) {
        wr_put_bytes(out, wr_text_str(slot));
    } else if (kind == WR_DOUBLE) {
        wr_put_word(out, wr_load_u64(slot));
    } else if (kind == WR_DECIMAL) {
        wr_put_i128(out, *(const wr_i128 *)slot);
    } else if (kind == WR_INTERVAL) {
        const wr_interval *interval = slot;
        wr_put_int(out, interval->months);
        wr_put_int(out, interval->days);
        wr_put_int(out, interval->micros);
    } else {
        wr_put_bool(out, *(const uint8_t *)slot);
    }
}

// Long text is borrowed from the cursor. One that the type cannot hold makes that bad, and is
// zeros.
wr_scalar wr_get_scalar(wr_cursor *in, wr_type type);

// A row is a bit for each column that is NULL, and then the other values.
typedef struct {
    wr_buffer *out;
    size_t nulls_at;
    uint32_t column;
} wr_row_putter;

static inline wr_row_putter wr_put_row_start(wr_buffer *out, uint32_t column_count) {
    const wr_row_putter row = {.out = out, .nulls_at = out->size};
    for (uint32_t column = 0; column < column_count; column += 8) wr_buffer_add_char(out, 0);
    return row;
}

// `slot` is NULL for a NULL.
static inline void wr_put_column(wr_row_putter *row, wr_kind kind, const void *slot) {
    if (slot) {
        wr_put_slot(row->out, kind, slot);
    } else if (!row->out->failed) {
        ((uint8_t *)row->out->data)[row->nulls_at + row->column / 8] |= 1 << row->column % 8;
    }
    row->column++;
}

void wr_put_row(wr_buffer *out, const wr_vector *columns, uint32_t column_count, uint32_t row);

// From the bytes of wr_row_encode().
void wr_put_encoded_row(wr_buffer *out, wr_schema schema, const char *encoded);

// Reads a row from each cursor, and returns a vector for each column, or NULL if memory ran out.
// Long text is borrowed from the cursors.
WR_MUST_USE wr_vector *wr_get_rows(wr_cursor *cursors, uint32_t count, wr_schema schema,
                                   wr_arena *arena);

// A row of one column.
void wr_put_value(wr_buffer *out, const wr_value *value);
wr_value wr_get_value(wr_cursor *in, wr_type type);

#endif
