// What the joins share in saving and restoring. A join keeps a row in pieces: its key in a table,
// and the columns that are read again in a row store. It saves the row of the input that they were.
#ifndef WR_INPUT_ROWS_H
#define WR_INPUT_ROWS_H

#include "data/batch.h"
#include "state/row_store.h"
#include "state/table.h"

// No run counts this far, so a number that is restored can be added to without a check.
#define WR_SAVED_NUMBER_MAX (INT64_C(1) << 62)

typedef struct {
    wr_schema schema; // of the input, which starts with the key
    const wr_row_store *rows;
    const wr_table *keys;
} wr_input_rows;

// A vector for each column, or NULL. Slot i has row ids[i] and the key of entry keys[i], which may
// be WR_NONE; what neither keeps is NULL. Long text lasts until the row is removed.
WR_MUST_USE wr_vector *wr_input_rows_gather(wr_input_rows from, const uint32_t *ids,
                                            const uint32_t *keys, uint32_t count, wr_arena *arena);

// Reads a row from each entry. NULL if memory ran out.
WR_MUST_USE wr_batch *wr_input_rows_get(const wr_entries *entries, wr_schema schema, wr_pool *pool);

// Reads a weight, which is positive, and adds it to a total that stays within the limit above.
int64_t wr_get_copies(wr_cursor *in, int64_t *total);

// Entries come back in the order in which they were last saved. This visits the rows of a store
// that has lost none in the order of the arrival that each has at `offset`, until `visit` fails.
WR_MUST_USE bool wr_visit_by_arrival(const wr_row_store *rows, size_t offset,
                                     bool (*visit)(void *context, uint32_t id), void *context);

#endif
