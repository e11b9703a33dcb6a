#include "state/ring.h"

bool wr_ring_resize(wr_heap *heap, wr_ring *ring, size_t size, size_t capacity) {
    if (capacity > (size_t)1 << 31) return false;
    wr_ring moved = *ring;
    for (moved.capacity = 2; moved.capacity < capacity;) moved.capacity *= 2;
    if (!(moved.block = wr_heap_alloc(heap, moved.capacity * size))) return false;

    // A run that wraps around neither ring is one within the smaller.
    const size_t smaller = WR_MIN(ring->capacity, moved.capacity);
    for (int64_t number = wr_ring_first(ring), run; number < ring->end; number += run) {
        run = WR_MIN(ring->end - number, (int64_t)(smaller - ((size_t)number & (smaller - 1))));
        memcpy(wr_ring_at(heap, &moved, size, number), wr_ring_at(heap, ring, size, number),
               (size_t)run * size);
    }
    wr_heap_free(heap, ring->block);
    *ring = moved;
    return true;
}
