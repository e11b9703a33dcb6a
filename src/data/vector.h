// One column of a batch. A vector owns nothing: its arrays live in the batch's arena or in that
// of a batch it derives from, and do not change once another operator has seen them.
//
// Every slot can be read, but only those of live rows that are not NULL mean anything. In
// particular, the text pointer of any other slot must not be followed.
#ifndef WR_VECTOR_H
#define WR_VECTOR_H

#include "data/type.h"

enum { WR_BATCH_ROWS_MAX = 2048 };

typedef struct {
    wr_type type;
    union {
        void *values;
        uint8_t *booleans;
        int64_t *i64;
        double *f64;
        wr_i128 *i128;
        wr_interval *intervals;
        wr_text *texts;
    };
    uint64_t *valid; // a set bit for each value; NULL if the vector has no NULLs

    // For a column with a watermark: what it was, in the row's own partition, when each row
    // arrived. NULL if no row of the batch was behind it.
    const int64_t *stamps;
} wr_vector;

// 0, 1, 2, ...: the selection of a batch in which every row is live.
extern const uint32_t wr_all_rows[WR_BATCH_ROWS_MAX];

static inline bool wr_vector_has(const wr_vector *vector, uint32_t row) {
    return !vector->valid || wr_bit(vector->valid, row);
}

// Room for `size` values, uninitialised, none of them NULL.
WR_MUST_USE bool wr_vector_init(wr_vector *vector, wr_type type, uint32_t size, wr_arena *arena);

// Gives the vector a validity bitmap of its own, with the bits that it has now.
WR_MUST_USE bool wr_vector_own_valid(wr_vector *vector, uint32_t size, wr_arena *arena);

// For a vector of `size` rows that the caller is filling; adds the bitmap on first use.
WR_MUST_USE bool wr_vector_set_null(wr_vector *vector, uint32_t row, uint32_t size,
                                    wr_arena *arena);

// Makes a vector of in[rows[0]], in[rows[1]], ..., stamps included. Long text stays where it is.
WR_MUST_USE bool wr_vector_gather(const wr_vector *in, const uint32_t *rows, uint32_t count,
                                  wr_arena *arena, wr_vector *out);

// Whether two slots of one type hold the same bits, or both NULL.
static inline bool wr_vector_same(const wr_vector *a, uint32_t a_row, const wr_vector *b,
                                  uint32_t b_row) {
    const bool has = wr_vector_has(a, a_row);
    if (has != wr_vector_has(b, b_row)) return false;
    if (!has) return true;
    if (wr_kind_is_text(a->type.kind)) return wr_text_equal(&a->texts[a_row], &b->texts[b_row]);
    switch (wr_kind_width(a->type.kind)) {
    case 1: return a->booleans[a_row] == b->booleans[b_row];
    case 8: return wr_load_u64(a->i64 + a_row) == wr_load_u64(b->i64 + b_row);
    default: return memcmp(a->i128 + a_row, b->i128 + b_row, sizeof(wr_i128)) == 0;
    }
}

wr_value wr_vector_get(const wr_vector *vector, uint32_t row);

#endif
