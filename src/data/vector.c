#include "data/vector.h"

#define ROWS_4(n) (n), (n) + 1, (n) + 2, (n) + 3
#define ROWS_16(n) ROWS_4(n), ROWS_4((n) + 4), ROWS_4((n) + 8), ROWS_4((n) + 12)
#define ROWS_64(n) ROWS_16(n), ROWS_16((n) + 16), ROWS_16((n) + 32), ROWS_16((n) + 48)
#define ROWS_256(n) ROWS_64(n), ROWS_64((n) + 64), ROWS_64((n) + 128), ROWS_64((n) + 192)
#define ROWS_1024(n) ROWS_256(n), ROWS_256((n) + 256), ROWS_256((n) + 512), ROWS_256((n) + 768)

const uint32_t wr_all_rows[WR_BATCH_ROWS_MAX] = {ROWS_1024(0), ROWS_1024(1024)};
static_assert(WR_BATCH_ROWS_MAX == 2048, "wr_all_rows lists every row");

bool wr_vector_init(wr_vector *vector, wr_type type, uint32_t size, wr_arena *arena) {
    *vector = (wr_vector){.type = type};
    vector->values = wr_arena_alloc(arena, size * wr_kind_width(type.kind));
    return vector->values != NULL;
}

bool wr_vector_own_valid(wr_vector *vector, uint32_t size, wr_arena *arena) {
    size_t bytes = wr_bitmap_words(size) * sizeof(uint64_t);
    uint64_t *valid = wr_arena_alloc(arena, bytes);
    if (!valid) return false;
    vector->valid =
        vector->valid ? memcpy(valid, vector->valid, bytes) : memset(valid, 0xFF, bytes);
    return true;
}

bool wr_vector_set_null(wr_vector *vector, uint32_t row, uint32_t size, wr_arena *arena) {
    if (!vector->valid && !wr_vector_own_valid(vector, size, arena)) return false;
    wr_bit_clear(vector->valid, row);
    return true;
}

static WR_ALWAYS_INLINE void gather(size_t width, const char *in, const uint32_t *rows,
                                    uint32_t count, char *restrict out) {
    for (size_t at = 0; at < count; at++) memcpy(out + at * width, in + rows[at] * width, width);
}

bool wr_vector_gather(const wr_vector *in, const uint32_t *rows, uint32_t count, wr_arena *arena,
                      wr_vector *out) {
    if (!wr_vector_init(out, in->type, count, arena)) return false;
    switch (wr_kind_width(in->type.kind)) {
    case 1: gather(1, in->values, rows, count, out->values); break;
    case 8: gather(8, in->values, rows, count, out->values); break;
    default: gather(16, in->values, rows, count, out->values); break;
    }
    for (uint32_t at = 0; in->valid && at < count; at++) {
        if (!wr_bit(in->valid, rows[at]) && !wr_vector_set_null(out, at, count, arena))
            return false;
    }
    if (in->stamps) {
        int64_t *stamps = WR_NEW_RAW(arena, int64_t, count);
        if (!stamps) return false;
        gather(8, (const char *)in->stamps, rows, count, (char *)stamps);
        out->stamps = stamps;
    }
    return true;
}

wr_value wr_vector_get(const wr_vector *vector, uint32_t row) {
    wr_value value = {.type = vector->type, .null = !wr_vector_has(vector, row)};
    size_t width = wr_kind_width(vector->type.kind);
    if (!value.null) memcpy(&value.as, (const char *)vector->values + row * width, width);
    return value;
}
