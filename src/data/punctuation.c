#include "data/punctuation.h"

static wr_batch *give_shape(wr_batch *batch, wr_punctuation **shape) {
    if (batch && (batch->punctuation = *shape = WR_NEW(&batch->arena, wr_punctuation, 1)))
        return batch;
    wr_batch_release(batch);
    return NULL;
}

wr_batch *wr_punctuation_create(wr_pool *pool, uint32_t size, uint32_t column_count,
                                wr_punctuation **shape) {
    return give_shape(wr_batch_create(pool, size, column_count), shape);
}

wr_batch *wr_punctuation_derive(wr_pool *pool, wr_batch *parent, uint32_t column_count,
                                wr_punctuation **shape) {
    wr_batch *batch = wr_batch_derive(pool, parent, column_count);
    if (!batch) return NULL;
    batch->weights = batch->instants = NULL;
    batch->partials = NULL;
    batch->origin = NULL;
    batch->origin_rows = NULL;
    batch = give_shape(batch, shape);
    if (batch && parent->punctuation) (*shape)->is_keyed_time = parent->punctuation->is_keyed_time;
    return batch;
}

const wr_term *wr_punctuation_term(const wr_punctuation *shape, uint32_t column) {
    for (uint32_t i = 0; i < shape->term_count; i++) {
        if (shape->terms[i].column == column) return &shape->terms[i];
    }
    return NULL;
}
