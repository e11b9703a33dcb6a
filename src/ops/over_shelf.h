// Entries of OVER that wait while it is being restored. They come in any order, and a partition can
// be put together only from its own entry and then its pages, first to last.
#ifndef WR_OVER_SHELF_H
#define WR_OVER_SHELF_H

#include "state/entries.h"
#include "state/heap.h"

// They are taken in the order of the first three fields.
typedef struct {
    uint32_t partition;
    uint32_t list; // 0 for the partition's own entry
    int64_t first;
    wr_receipt receipt;
    wr_handle bytes; // its taker may free them early
    size_t size;
} wr_over_shelved;

// Empty if all zeros.
typedef struct {
    wr_heap *heap;
    WR_ARRAY(wr_over_shelved) entries;
    size_t taken;
} wr_over_shelf;

// Copies all that the cursor has left as the entry's bytes.
WR_MUST_USE bool wr_over_shelve(wr_over_shelf *shelf, wr_budget *budget, wr_over_shelved entry,
                                wr_cursor *in);

void wr_over_shelf_sort(wr_over_shelf *shelf);

// After that: the next entry, if it is of that partition and list; else NULL.
const wr_over_shelved *wr_over_shelf_take(wr_over_shelf *shelf, uint32_t partition, uint32_t list,
                                          wr_cursor *bytes);

void wr_over_shelf_destroy(wr_over_shelf *shelf);

#endif
