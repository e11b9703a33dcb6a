#include "data/batch.h"

wr_batch *wr_batch_create(wr_pool *pool, uint32_t size, uint32_t column_count) {
    assert(size <= WR_BATCH_ROWS_MAX);
    wr_arena arena = {.pool = pool};
    wr_batch *batch = wr_arena_zeroed(&arena, sizeof *batch + column_count * sizeof(wr_vector));
    if (!batch) return NULL;
    batch->size = batch->count = size;
    batch->rows = wr_all_rows;
    batch->column_count = column_count;
    batch->columns = (wr_vector *)(batch + 1);
    batch->arena = arena;
    atomic_init(&batch->references, 1);
    return batch;
}

wr_batch *wr_batch_derive(wr_pool *pool, wr_batch *parent, uint32_t column_count) {
    wr_batch *batch = wr_batch_create(pool, parent->size, column_count);
    if (!batch) return NULL;
    batch->count = parent->count;
    batch->rows = parent->rows;
    memcpy(batch->columns, parent->columns,
           WR_MIN(column_count, parent->column_count) * sizeof(wr_vector));
    batch->weights = parent->weights;
    batch->instants = parent->instants;
    batch->partials = parent->partials;
    batch->origin = parent->origin;
    batch->origin_rows = parent->origin_rows;
    batch->punctuation = parent->punctuation;
    batch->parent = wr_batch_retain(parent);
    return batch;
}

wr_batch *wr_batch_select(wr_pool *pool, wr_batch *parent, const uint32_t *rows, uint32_t count) {
    wr_batch *batch = wr_batch_derive(pool, parent, parent->column_count);
    if (!batch) return NULL;
    batch->count = count;
    batch->rows = wr_arena_copy(&batch->arena, rows, count * sizeof *rows);
    if (batch->rows) return batch;
    wr_batch_release(batch);
    return NULL;
}

static bool gather_side(wr_batch *batch, const int64_t *in, const uint32_t *rows,
                        const int64_t **out) {
    if (!in) return true;
    int64_t *values = WR_NEW_RAW(&batch->arena, int64_t, batch->size);
    for (uint32_t at = 0; values && at < batch->size; at++) values[at] = in[rows[at]];
    *out = values;
    return values != NULL;
}

static bool gather_origin(wr_batch *batch, const wr_batch *parent, const uint32_t *rows) {
    if (!parent->origin) return true;
    uint32_t *origin_rows = WR_NEW_RAW(&batch->arena, uint32_t, batch->size);
    for (uint32_t at = 0; origin_rows && at < batch->size; at++)
        origin_rows[at] = wr_batch_origin_row(parent, rows[at]);
    batch->origin = parent->origin;
    batch->origin_rows = origin_rows;
    return origin_rows != NULL;
}

wr_batch *wr_batch_gather(wr_pool *pool, wr_batch *parent, const uint32_t *rows, uint32_t count,
                          uint32_t column_count) {
    assert(!parent->partials && !parent->punctuation);
    wr_batch *batch = wr_batch_create(pool, count, column_count);
    if (!batch) return NULL;
    batch->parent = wr_batch_retain(parent);
    bool ok = gather_side(batch, parent->weights, rows, &batch->weights) &&
              gather_side(batch, parent->instants, rows, &batch->instants) &&
              gather_origin(batch, parent, rows);
    for (uint32_t column = 0; ok && column < WR_MIN(column_count, parent->column_count); column++) {
        ok = wr_vector_gather(&parent->columns[column], rows, count, &batch->arena,
                              &batch->columns[column]);
    }
    if (ok) return batch;
    wr_batch_release(batch);
    return NULL;
}

wr_batch *wr_batch_retain(wr_batch *batch) {
    atomic_fetch_add_explicit(&batch->references, 1, memory_order_relaxed);
    return batch;
}

void wr_batch_release(wr_batch *batch) {
    while (batch && atomic_fetch_sub_explicit(&batch->references, 1, memory_order_acq_rel) == 1) {
        wr_batch *parent = batch->parent;
        wr_block_release(batch->input);
        wr_arena_clear(&batch->arena);
        batch = parent;
    }
}

size_t wr_batch_bytes(const wr_batch *batch) {
    size_t bytes = 0;
    for (; batch; batch = batch->parent) {
        for (const wr_block *block = batch->arena.blocks; block; block = block->next)
            bytes += block->capacity;
    }
    return bytes;
}
