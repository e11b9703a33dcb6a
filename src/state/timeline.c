#include "state/timeline.h"

// A block with no more room than this is not worth shrinking.
enum { ROOM_KEPT = 8 };

static size_t room_of(const wr_heap *heap, const wr_timeline *line) {
    return wr_heap_size(heap, line->block) / sizeof(wr_timer);
}

// To a block that it fills by half.
static bool move(wr_heap *heap, wr_timeline *line) {
    const size_t bytes = line->count * sizeof(wr_timer);
    const wr_handle block = wr_heap_alloc(heap, WR_MAX(2 * bytes, sizeof(wr_timer)));
    if (!block) return false;
    if (bytes) memcpy(wr_heap_edit(heap, block), wr_timeline_items(heap, line), bytes);
    wr_heap_free(heap, line->block);
    line->block = block;
    line->first = 0;
    return true;
}

bool wr_timeline_append(wr_heap *heap, wr_timeline *line, wr_timer item) {
    if (line->first + line->count == room_of(heap, line) &&
        (line->count >= UINT32_MAX / 4 || !move(heap, line)))
        return false;
    line->count++;
    *wr_timeline_edit_last(heap, line) = item;
    return true;
}

wr_timer wr_timeline_take_first(wr_heap *heap, wr_timeline *line) {
    const wr_timer first = *wr_timeline_items(heap, line);
    line->first++;
    line->count--;
    const size_t room = room_of(heap, line);
    if (room > ROOM_KEPT && line->count < room / 8) (void)move(heap, line); // or it stays as it is
    return first;
}
