// State of varying size: long keys, kept rows, the values of a median. Blocks are named by
// handles, not pointers, so the state that refers to them can be written out as it is.
#ifndef WR_HEAP_H
#define WR_HEAP_H

#include "base/budget.h"

// 0 names no block.
typedef uint64_t wr_handle;

typedef struct wr_heap wr_heap;

WR_MUST_USE wr_heap *wr_heap_create(wr_budget *budget);
void wr_heap_destroy(wr_heap *heap); // frees every block; accepts NULL

// An uninitialised block, aligned to 8 bytes, that never moves; or 0.
WR_MUST_USE wr_handle wr_heap_alloc(wr_heap *heap, size_t size);
void wr_heap_free(wr_heap *heap, wr_handle block); // accepts 0

const void *wr_heap_read(const wr_heap *heap, wr_handle block);
void *wr_heap_edit(wr_heap *heap, wr_handle block); // notes that it has changed

#endif
