// State of varying size: long keys, kept rows, the values of a median. Blocks are named by
// handles. A heap belongs to one thread at a time.
//
// A handle is a page's number and an offset. A page holds small blocks of one size, or one large
// block. A size's pages start small and grow with its use, and a page that empties goes back to
// the budget, but for one of each small size.
#ifndef WR_HEAP_H
#define WR_HEAP_H

#include "base/budget.h"

// 0 names no block.
typedef uint64_t wr_handle;

enum { WR_HEAP_CLASSES = 36 };

// Private, like wr_heap's fields: they are here so that lookups can be inlined.
typedef struct {
    char *data; // NULL while the page's number is vacant
    size_t block_size;
    uint32_t previous, next; // among the pages of its class that have room, or the vacant numbers
    uint16_t capacity, live; // in blocks
    uint16_t first_free;     // a freed block holds the next one's index
    uint16_t touched;        // blocks from here on have never been used
} wr_heap_page;

// The start of a block that holds something outside the heap, which must be let go of even if the
// heap is destroyed with the block still in it.
typedef struct wr_heap_holder {
    struct wr_heap_holder *next, **link;
    void (*let_go)(struct wr_heap_holder *holder);
} wr_heap_holder;

typedef struct wr_heap {
    wr_budget *budget;
    WR_ARRAY(wr_heap_page) pages; // page 0 is never used, and ends the lists
    wr_heap_holder *holders;
    uint32_t vacant;
    struct {
        uint32_t open; // the first page with room
        uint32_t page_count;
    } classes[WR_HEAP_CLASSES];
} wr_heap;

WR_MUST_USE wr_heap *wr_heap_create(wr_budget *budget);
void wr_heap_destroy(wr_heap *heap); // frees every block; accepts NULL

// An uninitialised block, aligned to 8 bytes, that never moves; or 0.
WR_MUST_USE wr_handle wr_heap_alloc(wr_heap *heap, size_t size);
void wr_heap_free(wr_heap *heap, wr_handle block); // accepts 0

// The second comes before the holder's block is freed, and calls its `let_go`.
void wr_heap_add_holder(wr_heap *heap, wr_heap_holder *holder);
void wr_heap_remove_holder(wr_heap_holder *holder);

// Replaces *block, which may be 0, by a larger one that starts with the same bytes. On failure
// the old one stays.
WR_MUST_USE bool wr_heap_grow(wr_heap *heap, wr_handle *block, size_t size);

// At least what was asked for; all of it may be used. Accepts 0.
static inline size_t wr_heap_size(const wr_heap *heap, wr_handle block) {
    return block ? heap->pages.items[block >> 32].block_size : 0;
}

static inline const void *wr_heap_read(const wr_heap *heap, wr_handle block) {
    return heap->pages.items[block >> 32].data + (uint32_t)block;
}

static inline void *wr_heap_edit(wr_heap *heap, wr_handle block) {
    return heap->pages.items[block >> 32].data + (uint32_t)block;
}

#endif
