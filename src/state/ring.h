// A queue of items of one size in a block of a heap, for state that keeps many short queues. Items
// are numbered from 0 as they are added, and keep their numbers. The owner knows their size, which
// is a multiple of 4.
#ifndef WR_RING_H
#define WR_RING_H

#include "state/heap.h"

// Empty if all zeros.
typedef struct {
    wr_handle block;
    int64_t end;              // the number of the next item
    uint32_t count, capacity; // the second is 0 or a power of two
} wr_ring;

static inline int64_t wr_ring_first(const wr_ring *ring) {
    return ring->end - ring->count;
}

// A ring that has had an item, in a form that a loop can keep in registers. It and its items are
// valid until the ring is next added to or dropped from.
typedef struct {
    char *items;
    size_t mask, size;
} wr_ring_view;

static inline wr_ring_view wr_ring_open(wr_heap *heap, const wr_ring *ring, size_t size) {
    return (wr_ring_view){wr_heap_edit(heap, ring->block), ring->capacity - 1, size};
}

static inline void *wr_ring_item(wr_ring_view view, int64_t number) {
    return view.items + ((size_t)number & view.mask) * view.size;
}

// Many rings advance in turn, which is more than the processor can follow by itself.
static inline void wr_ring_prefetch_after(wr_ring_view view, int64_t number) {
    wr_prefetch(wr_ring_item(view, number + 6));
}

static inline void *wr_ring_at(wr_heap *heap, const wr_ring *ring, size_t size, int64_t number) {
    assert(number >= wr_ring_first(ring) && number < ring->end);
    return wr_ring_item(wr_ring_open(heap, ring, size), number);
}

// To a power of two that is at least `capacity`, which is enough for its items.
WR_MUST_USE bool wr_ring_resize(wr_heap *heap, wr_ring *ring, size_t size, size_t capacity);

// An uninitialised item, or NULL.
WR_MUST_USE static inline void *wr_ring_add(wr_heap *heap, wr_ring *ring, size_t size) {
    if (WR_UNLIKELY(ring->count == ring->capacity) &&
        !wr_ring_resize(heap, ring, size, (size_t)ring->count + 1))
        return NULL;
    ring->count++;
    const wr_ring_view view = wr_ring_open(heap, ring, size);
    wr_ring_prefetch_after(view, ring->end);
    return wr_ring_item(view, ring->end++);
}

// Drops the items before `number`, and gives back the room that a burst has left.
WR_MUST_USE static inline bool wr_ring_drop_before(wr_heap *heap, wr_ring *ring, size_t size,
                                                   int64_t number) {
    enum { ROOM_KEPT = 32 };
    if (number <= wr_ring_first(ring)) return true;
    ring->count = (uint32_t)(ring->end - number);
    if (WR_LIKELY(ring->capacity <= ROOM_KEPT || ring->count > ring->capacity / 8)) return true;
    return wr_ring_resize(heap, ring, size, (size_t)ring->count * 2 + 1);
}

#endif
