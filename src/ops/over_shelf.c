#include "ops/over_shelf.h"

#include "base/pool.h"

#include <stdlib.h>

bool wr_over_shelve(wr_over_shelf *shelf, wr_budget *budget, wr_over_shelved entry, wr_cursor *in) {
    const wr_str bytes = wr_get_span(in, wr_cursor_left(in));
    entry.size = bytes.size;
    if ((!shelf->heap && !(shelf->heap = wr_heap_create(budget))) ||
        !(entry.bytes = wr_heap_alloc(shelf->heap, bytes.size + WR_PADDING)))
        return false;
    char *copy = memcpy(wr_heap_edit(shelf->heap, entry.bytes), bytes.data, bytes.size);
    memset(copy + bytes.size, 0, WR_PADDING);
    return WR_ARRAY_PUSH(budget, &shelf->entries, entry);
}

static int compare(const void *a_pointer, const void *b_pointer) {
    const wr_over_shelved *a = a_pointer, *b = b_pointer;
    if (a->partition != b->partition) return a->partition < b->partition ? -1 : 1;
    if (a->list != b->list) return a->list < b->list ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

void wr_over_shelf_sort(wr_over_shelf *shelf) {
    if (shelf->entries.count)
        qsort(shelf->entries.items, shelf->entries.count, sizeof(wr_over_shelved), compare);
}

const wr_over_shelved *wr_over_shelf_take(wr_over_shelf *shelf, uint32_t partition, uint32_t list,
                                          wr_cursor *bytes) {
    if (shelf->taken == shelf->entries.count) return NULL;
    const wr_over_shelved *next = &shelf->entries.items[shelf->taken];
    if (next->partition != partition || next->list != list) return NULL;
    shelf->taken++;
    *bytes = wr_cursor_of((wr_str){wr_heap_read(shelf->heap, next->bytes), next->size});
    return next;
}

void wr_over_shelf_destroy(wr_over_shelf *shelf) {
    if (shelf->heap) WR_ARRAY_FREE(shelf->heap->budget, &shelf->entries);
    wr_heap_destroy(shelf->heap);
    *shelf = (wr_over_shelf){0};
}
