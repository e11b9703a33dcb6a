// A keyed table for each slice of time that holds a row, taken earliest first. A slice is named
// by its start, and a gap in time costs nothing. Entries are never removed one by one: a slice
// goes as a whole, so its ids are 0, 1, 2, ...
#ifndef WR_SLICES_H
#define WR_SLICES_H

#include "state/table.h"
#include "state/timers.h"

typedef struct {
    wr_table table;
    int64_t start;
    uint64_t rows; // that were put in it
} wr_slice;

typedef struct {
    const wr_key_layout *layout;
    uint32_t value_size;
    wr_heap *heap;
    wr_budget *budget;
    wr_key_layout start_layout;
    wr_table directory; // from a start to its slice; if tracked, unsaved for those with new rows
    wr_timers order;
    wr_table spare; // the memory of a slice that has gone, for the next one
} wr_slices;

// Borrows the layout and the heap. The struct does not move afterwards.
void wr_slices_init(wr_slices *slices, const wr_key_layout *layout, uint32_t value_size,
                    wr_heap *heap, wr_budget *budget);
void wr_slices_destroy(wr_slices *slices); // also takes one that is all zeros

// Before it has a slice: tracks the directory and every slice's table. With NULL, does nothing.
void wr_slices_track(wr_slices *slices, wr_ledger *ledger);

// A slice's id in the directory, which is added if need be; or WR_NONE if memory ran out.
WR_MUST_USE uint32_t wr_slices_open(wr_slices *slices, int64_t start, wr_arena *scratch);
wr_slice *wr_slices_get(wr_slices *slices, uint32_t id); // lasts until one is added

// Sets values[i] to the value of key i in the slice that starts at starts[i], adding what is
// missing. The pointers last until the next call.
WR_MUST_USE bool wr_slices_find_or_add(wr_slices *slices, const int64_t *starts, wr_keys keys,
                                       uint32_t count, wr_arena *scratch, char **values);

static inline bool wr_slices_first_start(const wr_slices *slices, int64_t *start) {
    const wr_timer *first = wr_timers_first(&slices->order);
    if (first) *start = first->time;
    return first != NULL;
}

static inline size_t wr_slices_count(const wr_slices *slices) {
    return slices->order.heap.count;
}

// In no particular order.
wr_slice *wr_slices_at(wr_slices *slices, size_t index);

// Hands over the earliest slice, which comes back through wr_slices_discard().
wr_slice wr_slices_take_first(wr_slices *slices);
void wr_slices_discard(wr_slices *slices, wr_slice *slice);

#endif
