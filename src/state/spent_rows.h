// Rows of a row store that are done with, and wait to be removed together. A store reuses ids in
// the reverse order of their removal, so rows that leave in another order than they came would soon
// scatter new ones all over it. A sweep makes it fill its gaps from first to last instead.
#ifndef WR_SPENT_ROWS_H
#define WR_SPENT_ROWS_H

#include "state/row_store.h"

// Empty if all zeros.
typedef struct {
    WR_ARRAY(uint64_t) marks; // a bit for each id
    size_t count;
} wr_spent_rows;

WR_MUST_USE bool wr_spent_rows_add(wr_spent_rows *spent, const wr_row_store *store,
                                   const uint32_t *ids, uint32_t count);

// Removes them, once they are enough to pay for a pass over the marks.
void wr_spent_rows_sweep(wr_spent_rows *spent, wr_row_store *store);

void wr_spent_rows_destroy(wr_spent_rows *spent, const wr_row_store *store);

#endif
