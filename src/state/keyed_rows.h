// Whole rows kept in a heap, each behind a key whose byte order is the order wanted.
#ifndef WR_KEYED_ROWS_H
#define WR_KEYED_ROWS_H

#include "data/vector.h"
#include "state/heap.h"

// Returns 0 if memory ran out. Free the row with wr_heap_free().
WR_MUST_USE wr_handle wr_keyed_row_add(wr_heap *heap, wr_str key, const wr_vector *columns,
                                       uint32_t column_count, uint32_t row);

wr_str wr_keyed_row_key(const wr_heap *heap, wr_handle row);
const char *wr_keyed_row_values(const wr_heap *heap, wr_handle row); // for wr_row_decode()

typedef struct {
    wr_handle row;
    uint64_t digits; // scratch for sorting
} wr_sort_entry;

// Sorts by key, keeping the order of equal ones. False if memory ran out.
WR_MUST_USE bool wr_keyed_rows_sort(const wr_heap *heap, wr_sort_entry *entries, size_t count,
                                    wr_budget *budget);

#endif
