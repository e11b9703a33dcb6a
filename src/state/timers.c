#include "state/timers.h"

// Four children fill one cache line, and halve the depth of the heap.
enum { CHILDREN = 4 };

static void rise(wr_timer *heap, size_t at, wr_timer timer) {
    while (at > 0 && timer.time < heap[(at - 1) / CHILDREN].time) {
        heap[at] = heap[(at - 1) / CHILDREN];
        at = (at - 1) / CHILDREN;
    }
    heap[at] = timer;
}

bool wr_timers_add(wr_timers *timers, wr_timer timer) {
    if (!WR_ARRAY_RESERVE(timers->budget, &timers->heap, 1)) return false;
    rise(timers->heap.items, timers->heap.count++, timer);
    return true;
}

// The new timer is nearly always a late one, so the hole goes straight to the bottom, with no
// branch that depends on a time, and the timer rises from there.
void wr_timers_replace_first(wr_timers *timers, wr_timer timer) {
    wr_timer *heap = timers->heap.items;
    const size_t count = timers->heap.count;
    size_t hole = 0, child = 1;
    for (; child + CHILDREN <= count; child = hole * CHILDREN + 1) {
        size_t left = child + (heap[child + 1].time < heap[child].time);
        size_t right = child + 2 + (heap[child + 3].time < heap[child + 2].time);
        size_t least = left + (right - left) * (heap[right].time < heap[left].time);
        heap[hole] = heap[least];
        hole = least;
    }
    if (child < count) {
        size_t least = child;
        while (++child < count) least = heap[child].time < heap[least].time ? child : least;
        heap[hole] = heap[least];
        hole = least;
    }
    rise(heap, hole, timer);
}

wr_timer wr_timers_take(wr_timers *timers) {
    wr_timer first = timers->heap.items[0];
    if (--timers->heap.count)
        wr_timers_replace_first(timers, timers->heap.items[timers->heap.count]);
    return first;
}

void wr_timers_destroy(wr_timers *timers) {
    WR_ARRAY_FREE(timers->budget, &timers->heap);
}
