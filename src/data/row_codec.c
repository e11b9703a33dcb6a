#include "data/row_codec.h"

// A length takes 7 bits a byte, lowest first; the top bit says that more follow.
enum { MORE = 0x80 };

size_t wr_row_size(const wr_vector *columns, uint32_t column_count, uint32_t row) {
    size_t size = (column_count + 7) / 8;
    for (uint32_t at = 0; at < column_count; at++) {
        const wr_vector *column = &columns[at];
        if (!wr_vector_has(column, row)) continue;
        if (wr_kind_is_text(column->type.kind)) {
            uint32_t length = column->texts[row].size;
            size += (size_t)length + 1;
            for (; length >= MORE; length >>= 7) size++;
        } else {
            size += wr_kind_width(column->type.kind);
        }
    }
    return size;
}

static char *encode_text(char *out, wr_str text) {
    size_t length = text.size;
    for (; length >= MORE; length >>= 7) *out++ = (char)(length | MORE);
    *out++ = (char)length;
    memcpy(out, text.data, text.size);
    return out + text.size;
}

char *wr_row_encode(const wr_vector *columns, uint32_t column_count, uint32_t row, char *out) {
    uint8_t *nulls = (uint8_t *)out;
    out += (column_count + 7) / 8;
    for (uint32_t at = 0; at < column_count; at++) {
        const wr_vector *column = &columns[at];
        if (at % 8 == 0) nulls[at / 8] = 0;
        if (!wr_vector_has(column, row)) {
            nulls[at / 8] |= 1 << at % 8;
        } else if (wr_kind_is_text(column->type.kind)) {
            out = encode_text(out, wr_text_str(&column->texts[row]));
        } else {
            size_t width = wr_kind_width(column->type.kind);
            wr_slot_copy(out, (const char *)column->values + row * width, width);
            out += width;
        }
    }
    return out;
}

static wr_str next_text(wr_row_cursor *cursor) {
    size_t length = 0;
    uint8_t byte = MORE;
    for (unsigned shift = 0; byte & MORE; shift += 7) {
        byte = (uint8_t)*cursor->at++;
        length |= (size_t)(byte & (MORE - 1)) << shift;
    }
    cursor->at += length;
    return (wr_str){cursor->at - length, length};
}

// Writes the value, or returns false and leaves `slot` alone if it is NULL.
static WR_ALWAYS_INLINE bool next_into(wr_row_cursor *cursor, wr_kind kind, void *slot) {
    uint32_t column = cursor->column++;
    if ((uint8_t)cursor->nulls[column / 8] >> column % 8 & 1) return false;
    if (wr_kind_is_text(kind)) {
        *(wr_text *)slot = wr_text_of(next_text(cursor));
    } else {
        wr_slot_copy(slot, cursor->at, wr_kind_width(kind));
        cursor->at += wr_kind_width(kind);
    }
    return true;
}

wr_value wr_row_next(wr_row_cursor *cursor, wr_type type) {
    wr_value value = {.type = type, .as.i128 = 0};
    value.null = !next_into(cursor, type.kind, &value.as);
    return value;
}

const char *wr_row_decode(const char *bytes, wr_vector *columns, uint32_t column_count,
                          uint32_t row, uint32_t size, wr_arena *arena) {
    wr_row_cursor cursor = wr_row_open(bytes, column_count);
    for (uint32_t at = 0; at < column_count; at++) {
        wr_vector *column = &columns[at];
        size_t width = wr_kind_width(column->type.kind);
        char *slot = (char *)column->values + row * width;
        if (!next_into(&cursor, column->type.kind, slot)) {
            memset(slot, 0, width);
            if (!wr_vector_set_null(column, row, size, arena)) return NULL;
            continue;
        }
        if (column->valid) wr_bit_set(column->valid, row);
        if (wr_kind_is_text(column->type.kind) && column->texts[row].size > WR_TEXT_INLINE &&
            !wr_text_copy(arena, wr_text_str(&column->texts[row]), &column->texts[row]))
            return NULL;
    }
    return cursor.at;
}

static WR_ALWAYS_INLINE bool decode_column(wr_kind kind, wr_row_cursor *cursors, uint32_t count,
                                           wr_vector *column, wr_arena *arena) {
    const size_t width = wr_kind_width(kind);
    char *slot = column->values;
    for (uint32_t row = 0; row < count; row++, slot += width) {
        if (WR_LIKELY(next_into(&cursors[row], kind, slot))) continue;
        memset(slot, 0, width);
        if (!wr_vector_set_null(column, row, count, arena)) return false;
    }
    return true;
}

static bool copy_long_texts(wr_text *texts, uint32_t count, wr_arena *arena) {
    size_t size = 0;
    for (uint32_t row = 0; row < count; row++)
        size += texts[row].size > WR_TEXT_INLINE ? texts[row].size : 0;
    char *copy = size ? wr_arena_alloc(arena, size) : NULL;
    for (uint32_t row = 0; copy && row < count; row++) {
        if (texts[row].size <= WR_TEXT_INLINE) continue;
        texts[row].pointer = memcpy(copy, texts[row].pointer, texts[row].size);
        copy += texts[row].size;
    }
    return copy || !size;
}

bool wr_rows_decode(const char *const *rows, uint32_t count, wr_vector *columns,
                    uint32_t column_count, wr_arena *arena) {
    wr_row_cursor cursors[WR_BATCH_ROWS_MAX];
    for (uint32_t row = 0; row < count; row++) cursors[row] = wr_row_open(rows[row], column_count);
    bool ok = true;
    for (wr_vector *column = columns; ok && column < columns + column_count; column++) {
        const wr_kind kind = column->type.kind;
        if (wr_kind_is_text(kind)) {
            ok = decode_column(WR_TEXT, cursors, count, column, arena) &&
                 copy_long_texts(column->texts, count, arena);
        } else if (wr_kind_is_i64(kind)) {
            ok = decode_column(WR_BIGINT, cursors, count, column, arena);
        } else {
            ok = decode_column(kind, cursors, count, column, arena);
        }
    }
    return ok;
}
