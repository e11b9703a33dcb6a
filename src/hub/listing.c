#include "hub/listing.h"

bool wr_listing_starts(wr_listing *listing) {
    if (listing->is_made) return false;
    listing->arena.pool = &listing->base.session->pool;
    return (listing->is_made = true);
}

void wr_listing_add(wr_listing *listing, wr_str cell) {
    const wr_str copy = {wr_arena_text(&listing->arena, cell), cell.size};
    listing->has_failed |= !copy.data || !WR_ARENA_PUSH(&listing->arena, &listing->cells, copy);
}

void wr_listing_add_text(wr_listing *listing, const char *cell) {
    if (cell) wr_listing_add(listing, wr_str_of(cell));
    if (!cell) listing->has_failed |= !WR_ARENA_PUSH(&listing->arena, &listing->cells, (wr_str){0});
}

static bool fill_column(wr_batch *batch, uint32_t column, const wr_str *cells) {
    wr_vector *vector = &batch->columns[column];
    if (!wr_vector_init(vector, WR_TYPE(WR_TEXT), batch->size, &batch->arena)) return false;
    for (uint32_t row = 0; row < batch->size; row++) {
        const wr_str cell = cells[(size_t)row * batch->column_count + column];
        if (!wr_text_copy(&batch->arena, cell, &vector->texts[row]) ||
            (!cell.data && !wr_vector_set_null(vector, row, batch->size, &batch->arena)))
            return false;
    }
    return true;
}

wr_status wr_listing_give(wr_listing *listing, wr_schema columns, const char *tag, wr_batch **rows,
                          bool *is_done, wr_error *err) {
    if (listing->has_failed) return wr_error_no_memory(err);
    const size_t left = (listing->cells.count - listing->given) / columns.count;
    if (!left) return wr_statement_finish(&listing->base, tag, is_done);

    const uint32_t count = (uint32_t)WR_MIN(left, WR_BATCH_ROWS_MAX);
    wr_batch *batch = wr_batch_create(&listing->base.session->pool, count, columns.count);
    bool ok = batch != NULL;
    for (uint32_t i = 0; ok && i < columns.count; i++)
        ok = fill_column(batch, i, listing->cells.items + listing->given);
    if (!ok) {
        wr_batch_release(batch);
        return wr_error_no_memory(err);
    }
    listing->given += (size_t)count * columns.count;
    listing->base.count += count;
    *rows = batch;
    return WR_OK;
}

void wr_listing_reset(weir_statement *listing) {
    wr_listing *self = (wr_listing *)listing;
    if (self->is_made) wr_arena_clear(&self->arena);
    memset(&self->cells, 0, sizeof self->cells);
    self->given = 0;
    self->is_made = self->has_failed = false;
}
