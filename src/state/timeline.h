// Times with a payload each, in ascending order, in one block of a heap. They are added at the end
// and removed from the start, each in constant time on average. Empty if all zeros.
#ifndef WR_TIMELINE_H
#define WR_TIMELINE_H

#include "state/heap.h"
#include "state/timers.h"

typedef struct {
    wr_handle block;
    uint32_t first, count;
} wr_timeline;

// Of one that is not empty. Valid until it changes.
static inline const wr_timer *wr_timeline_items(const wr_heap *heap, const wr_timeline *line) {
    return (const wr_timer *)wr_heap_read(heap, line->block) + line->first;
}

static inline wr_timer *wr_timeline_edit_last(wr_heap *heap, const wr_timeline *line) {
    return (wr_timer *)wr_heap_edit(heap, line->block) + line->first + line->count - 1;
}

// Starts to load its first item, or its last.
static inline void wr_timeline_prefetch(const wr_heap *heap, const wr_timeline *line, bool last) {
    if (line->count) wr_prefetch(wr_timeline_items(heap, line) + (last ? line->count - 1 : 0));
}

// How many are before `time`, or with `or_at`, at or before it.
static inline uint32_t wr_timeline_count_before(const wr_heap *heap, const wr_timeline *line,
                                                int64_t time, bool or_at) {
    if (line->count == 0 || (!or_at && time == INT64_MIN)) return 0;
    const wr_timer *items = wr_timeline_items(heap, line);
    const int64_t latest = time - !or_at;
    uint32_t before = 0;
    for (uint32_t left = line->count; left > 0; left /= 2) // a product, so as not to branch
        before += (items[before + left / 2].time <= latest) * (left - left / 2);
    return before;
}

WR_MUST_USE bool wr_timeline_append(wr_heap *heap, wr_timeline *line, wr_timer item);
wr_timer wr_timeline_take_first(wr_heap *heap, wr_timeline *line);

#endif
