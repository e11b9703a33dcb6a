// A row as one run of bytes, for state that keeps whole rows. It holds no pointers and needs no
// alignment: a bit for each column that is NULL, then the other values, text after its length.
#ifndef WR_ROW_CODEC_H
#define WR_ROW_CODEC_H

#include "data/vector.h"

// Copies a value of 1, 8 or 16 bytes, with a constant size so that memcpy is inlined.
static inline void wr_slot_copy(void *to, const void *from, size_t width) {
    switch (width) {
    case 1: memcpy(to, from, 1); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, 16); break;
    }
}

size_t wr_row_size(const wr_vector *columns, uint32_t column_count, uint32_t row);

// Returns the end of what it wrote.
char *wr_row_encode(const wr_vector *columns, uint32_t column_count, uint32_t row, char *out);

// Fills slot `row` of vectors of `size` slots, copying long text into the arena. Returns the
// end of what it read, or NULL if memory ran out.
WR_MUST_USE const char *wr_row_decode(const char *bytes, wr_vector *columns, uint32_t column_count,
                                      uint32_t row, uint32_t size, wr_arena *arena);

// Likewise for slots 0 to count - 1 of new vectors of `count` slots, a column at a time.
WR_MUST_USE bool wr_rows_decode(const char *const *rows, uint32_t count, wr_vector *columns,
                                uint32_t column_count, wr_arena *arena);

// Reads one column at a time, and copies nothing: long text points into the encoded row.
typedef struct {
    const char *nulls;
    const char *at; // after the last column, the end of the row
    uint32_t column;
} wr_row_cursor;

static inline wr_row_cursor wr_row_open(const char *bytes, uint32_t column_count) {
    return (wr_row_cursor){.nulls = bytes, .at = bytes + (column_count + 7) / 8};
}

wr_value wr_row_next(wr_row_cursor *cursor, wr_type type);

#endif
