// Up to WR_BATCH_ROWS_MAX rows, by column. A batch is filled by the operator that made it and
// is read-only from then on, so threads can share it; the last release frees it.
#ifndef WR_BATCH_H
#define WR_BATCH_H

#include "data/origin.h"
#include "data/vector.h"

typedef struct wr_batch {
    uint32_t size;        // slots in each array
    uint32_t count;       // live rows
    const uint32_t *rows; // their slots, ascending; never NULL
    uint32_t column_count;
    wr_vector *columns;

    // Side columns, by slot. Each is NULL unless the batch needs it.
    const int64_t *weights;      // how many times a row counts; negative to retract it
    const int64_t *instants;     // of a CQL relation's changes; else ascending, to merge lanes by
    const char *partials;        // aggregate states, for rows that stand for many
    wr_origin *origin;           // NULL after a stateful operator
    const uint32_t *origin_rows; // each slot's row in `origin`, if they differ

    const struct wr_punctuation *punctuation; // if it holds patterns, not rows: data/punctuation.h

    wr_arena arena;          // holds this struct, and whatever its maker adds
    struct wr_batch *parent; // kept alive for the arrays shared with it
    wr_block *input;         // kept alive for the text that points into it
    atomic_uint references;
} wr_batch;

// A batch in which all `size` rows are live and the columns are yet to be set, or NULL.
WR_MUST_USE wr_batch *wr_batch_create(wr_pool *pool, uint32_t size, uint32_t column_count);

// A batch with the parent's slots, selection, side columns and first columns, or NULL.
WR_MUST_USE wr_batch *wr_batch_derive(wr_pool *pool, wr_batch *parent, uint32_t column_count);

// Like wr_batch_derive, with a copy of `rows` as its selection.
WR_MUST_USE wr_batch *wr_batch_select(wr_pool *pool, wr_batch *parent, const uint32_t *rows,
                                      uint32_t count);

// A batch whose slot i is the parent's slot rows[i], which may repeat. Columns past the
// parent's are yet to be set.
WR_MUST_USE wr_batch *wr_batch_gather(wr_pool *pool, wr_batch *parent, const uint32_t *rows,
                                      uint32_t count, uint32_t column_count);

wr_batch *wr_batch_retain(wr_batch *batch);
void wr_batch_release(wr_batch *batch); // accepts NULL

// The memory that it keeps alive, its parents' included, but not the input's.
size_t wr_batch_bytes(const wr_batch *batch);

static inline uint32_t wr_batch_origin_row(const wr_batch *batch, uint32_t row) {
    return batch->origin_rows ? batch->origin_rows[row] : row;
}

#endif
