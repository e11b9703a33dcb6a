#include "ops/over_pages.h"

#include <stdlib.h>

// Fewer than the first are not worth an entry of their own. The second bounds what a page keeps of
// items that are spent.
enum { PAGE_ITEMS_MIN = 16, PAGE_ITEMS_MAX = 256 };

// ---- A partition that has had a page has a block with a ring of these for each of its queues.

typedef struct {
    int64_t end; // of its items
    wr_receipt receipt;
} page;

static wr_handle *block_of(const wr_over_partitions *set, void *partition) {
    return (wr_handle *)(void *)((char *)partition + set->pages_offset);
}

static wr_ring *pages_of(wr_over_partitions *set, uint32_t partition, uint32_t queue) {
    const wr_handle block = *block_of(set, wr_over_peek(set, partition));
    return block ? (wr_ring *)wr_heap_edit(set->heap, block) + queue : NULL;
}

static const page *page_at(wr_heap *heap, const wr_ring *pages, int64_t number) {
    return wr_ring_at(heap, pages, sizeof(page), number);
}

static bool add_page(wr_over_queue queue, page added) {
    wr_over_partitions *set = queue.set;
    wr_handle *block = block_of(set, wr_over_peek(set, queue.partition));
    if (!*block) {
        const size_t size = (set->spec->call_count + 1) * sizeof(wr_ring);
        if (!(*block = wr_heap_alloc(set->heap, size))) return false;
        memset(wr_heap_edit(set->heap, *block), 0, size);
    }
    page *room = wr_ring_add(set->heap, pages_of(set, queue.partition, queue.index), sizeof *room);
    if (room) *room = added;
    return room;
}

// Of the pages that end at or before that item. Returns the first of the others.
static int64_t drop_receipts(wr_over_partitions *set, const wr_ring *pages, int64_t item) {
    int64_t number = wr_ring_first(pages);
    for (; number < pages->end && page_at(set->heap, pages, number)->end <= item; number++)
        wr_ledger_drop(set->ledger, page_at(set->heap, pages, number)->receipt);
    return number;
}

void wr_over_drop_pages(wr_over_partitions *set, char *partition) {
    const wr_handle block = *block_of(set, partition);
    for (uint32_t queue = 0; block && queue <= set->spec->call_count; queue++) {
        const wr_ring *pages = (const wr_ring *)wr_heap_read(set->heap, block) + queue;
        drop_receipts(set, pages, INT64_MAX);
        wr_heap_free(set->heap, pages->block);
    }
    wr_heap_free(set->heap, block);
}

bool wr_over_has_pages(wr_over_partitions *set, uint32_t partition) {
    const wr_ring *pages = pages_of(set, partition, 0);
    for (uint32_t queue = 0; pages && queue <= set->spec->call_count; queue++) {
        if (pages[queue].count) return true;
    }
    return false;
}

// ---- Saving

wr_buffer *wr_over_begin_entry(const wr_over_partitions *set, wr_saver *saver, uint8_t kind,
                               uint32_t partition) {
    wr_buffer *out = wr_entry_begin(
        saver, kind, set->spec->in_place ? 0 : wr_table_key_group(&set->table, partition));
    wr_table_put_key(&set->table, partition, out);
    return out;
}

// The items that no page has.
static wr_row_span unpaged(wr_over_queue queue) {
    const wr_ring *items = wr_over_queue_ring(queue);
    const wr_ring *pages = pages_of(queue.set, queue.partition, queue.index);
    return (wr_row_span){pages && pages->count
                             ? page_at(queue.set->heap, pages, pages->end - 1)->end
                             : wr_ring_first(items),
                         items->end};
}

static void put_items(wr_over_queue queue, wr_row_span span, wr_buffer *scratch, wr_buffer *out) {
    char *partition = (char *)wr_over_peek(queue.set, queue.partition);
    wr_put_uint(out, (uint64_t)(span.end - span.start));
    for (int64_t number = span.start; number < span.end; number++) {
        scratch->size = 0;
        queue.owner->class->put_item(queue.owner, partition, number, scratch);
        wr_put_bytes(out, wr_buffer_str(scratch));
    }
}

bool wr_over_save_pages(wr_over_queue queue, wr_saver *saver, wr_buffer *scratch) {
    wr_over_partitions *set = queue.set;
    wr_ring *pages = pages_of(set, queue.partition, queue.index);
    const int64_t first = wr_ring_first(wr_over_queue_ring(queue));
    if (pages &&
        !wr_ring_drop_before(set->heap, pages, sizeof(page), drop_receipts(set, pages, first)))
        return false;
    for (wr_row_span rest = unpaged(queue); rest.end - rest.start >= PAGE_ITEMS_MIN;) {
        const wr_row_span span = {rest.start, WR_MIN(rest.end, rest.start + PAGE_ITEMS_MAX)};
        wr_buffer *out = wr_over_begin_entry(set, saver, WR_OVER_PAGE_ENTRY, queue.partition);
        wr_put_uint(out, queue.index);
        wr_put_uint(out, (uint64_t)span.start);
        put_items(queue, span, scratch, out);
        if (!add_page(queue, (page){span.end, wr_entry_end(saver)})) return false;
        rest.start = span.end;
    }
    return true;
}

void wr_over_put_last_items(wr_over_queue queue, wr_buffer *scratch, wr_buffer *out) {
    put_items(queue, unpaged(queue), scratch, out);
}

// ---- The shelf

static bool shelve(wr_over_shelf *shelf, wr_budget *budget, wr_over_shelved entry, wr_cursor *in) {
    const wr_str bytes = wr_get_span(in, wr_cursor_left(in));
    entry.size = bytes.size;
    if ((!shelf->heap && !(shelf->heap = wr_heap_create(budget))) ||
        !(entry.bytes = wr_heap_alloc(shelf->heap, bytes.size + WR_PADDING)))
        return false;
    char *copy = memcpy(wr_heap_edit(shelf->heap, entry.bytes), bytes.data, bytes.size);
    memset(copy + bytes.size, 0, WR_PADDING);
    return WR_ARRAY_PUSH(budget, &shelf->entries, entry);
}

bool wr_over_shelve_partition(wr_over_shelf *shelf, const wr_over_partitions *set,
                              uint32_t partition, wr_cursor *entry) {
    return shelve(shelf, set->heap->budget,
                  (wr_over_shelved){.partition = partition, .queue = WR_NONE}, entry);
}

bool wr_over_shelve_page(wr_over_shelf *shelf, const wr_over_partitions *set, uint32_t partition,
                         wr_cursor *entry, wr_receipt receipt) {
    wr_over_shelved shelved = {.partition = partition, .receipt = receipt};
    shelved.queue = (uint32_t)wr_get_at_most(entry, set->spec->call_count);
    shelved.first = (int64_t)wr_get_at_most(entry, WR_OVER_ROWS_MAX);
    return shelve(shelf, set->heap->budget, shelved, entry);
}

static int compare_shelved(const void *a_pointer, const void *b_pointer) {
    const wr_over_shelved *a = a_pointer, *b = b_pointer;
    if (a->partition != b->partition) return a->partition < b->partition ? -1 : 1;
    if (a->queue != b->queue) return a->queue + 1 < b->queue + 1 ? -1 : 1; // WR_NONE wraps to 0
    return (a->first > b->first) - (a->first < b->first);
}

void wr_over_shelf_sort(wr_over_shelf *shelf) {
    if (shelf->entries.count)
        qsort(shelf->entries.items, shelf->entries.count, sizeof(wr_over_shelved), compare_shelved);
}

const wr_over_shelved *wr_over_shelf_take(wr_over_shelf *shelf, uint32_t partition, uint32_t queue,
                                          wr_cursor *bytes) {
    if (shelf->taken == shelf->entries.count) return NULL;
    const wr_over_shelved *next = &shelf->entries.items[shelf->taken];
    if (next->partition != partition || next->queue != queue) return NULL;
    shelf->taken++;
    *bytes = wr_cursor_of((wr_str){wr_heap_read(shelf->heap, next->bytes), next->size});
    return next;
}

void wr_over_shelf_destroy(wr_over_shelf *shelf) {
    if (shelf->heap) WR_ARRAY_FREE(shelf->heap->budget, &shelf->entries);
    wr_heap_destroy(shelf->heap);
    *shelf = (wr_over_shelf){0};
}

// ---- Restoring

// Reads the items from `first` on, but not those that the queue had left behind.
static bool get_run(wr_over_queue queue, wr_row_span span, int64_t first, wr_cursor *in,
                    wr_arena *scratch) {
    const wr_ring *ring = wr_over_queue_ring(queue);
    const int64_t end = first + (int64_t)wr_get_at_most(in, PAGE_ITEMS_MAX);
    if (!wr_cursor_check(in, WR_MAX(first, span.start) == ring->end && end >= ring->end &&
                                 end <= span.end))
        return true;
    for (; first < ring->end; first++) wr_get_bytes(in);
    wr_cursor items[PAGE_ITEMS_MAX];
    const uint32_t count = (uint32_t)(end - first);
    for (uint32_t i = 0; i < count; i++) items[i] = wr_cursor_of(wr_get_bytes(in));
    if (!count) return true;

    const wr_arena before = *scratch;
    if (!queue.owner->class->get_items(
            queue.owner, (char *)wr_over_peek(queue.set, queue.partition), items, count, scratch))
        return false;
    wr_arena_rewind(scratch, before);
    for (uint32_t i = 0; i < count; i++) wr_cursor_check(in, wr_cursor_is_done(&items[i]));
    return true;
}

bool wr_over_get_items(wr_over_queue queue, wr_row_span span, wr_over_shelf *shelf,
                       wr_cursor *entry, wr_arena *scratch) {
    if (entry->is_bad) return true;
    wr_ring *ring = wr_over_queue_ring(queue);
    ring->end = span.start;
    // Even an empty ring has had a block, on which its owner relies.
    if (!wr_ring_resize(queue.set->heap, ring, queue.owner->class->item_size(queue.owner), 0))
        return false;
    wr_cursor bytes;
    const wr_over_shelved *next;
    while (shelf && (next = wr_over_shelf_take(shelf, queue.partition, queue.index, &bytes))) {
        if (!get_run(queue, span, next->first, &bytes, scratch) ||
            !add_page(queue, (page){ring->end, next->receipt}))
            return false;
        if (!wr_cursor_check(entry, wr_cursor_is_done(&bytes))) return true;
        wr_heap_free(shelf->heap, next->bytes);
    }
    if (!get_run(queue, span, ring->end, entry, scratch)) return false;
    wr_cursor_check(entry, ring->end == span.end);
    return true;
}
