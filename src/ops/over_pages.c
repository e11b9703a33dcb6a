#include "ops/over_pages.h"

// Fewer than the first are not worth an entry of their own. The second bounds what a page keeps of
// items that are spent.
enum { PAGE_ITEMS_MIN = 16, PAGE_ITEMS_MAX = 256 };

// A total of fewer rows stays in its partition's entry.
enum { BASE_ROWS_MIN = 256, BASE_BYTES_FOR_EACH_ITEM = 16 };

// ---- A partition that has had a page has a block of lists of these. Each of its queues has two:
// one for its base, and one for its pages.

typedef struct {
    int64_t end; // of its items, or of the rows that a base holds
    wr_receipt receipt;
} page;

static uint32_t base_list(uint32_t queue) {
    return 2 * queue + 1; // on the shelf, 0 is the partition's own entry
}

static uint32_t page_list(uint32_t queue) {
    return base_list(queue) + 1;
}

static uint32_t list_count(const wr_over_partitions *set) {
    return page_list(set->spec->call_count) + 1;
}

static wr_handle *block_of(const wr_over_partitions *set, void *partition) {
    return (wr_handle *)(void *)((char *)partition + set->pages_offset);
}

// NULL if it is empty.
static wr_ring *list_of(wr_over_partitions *set, uint32_t partition, uint32_t list) {
    const wr_handle block = *block_of(set, wr_over_peek(set, partition));
    wr_ring *pages = block ? (wr_ring *)wr_heap_edit(set->heap, block) + list : NULL;
    return pages && pages->count ? pages : NULL;
}

static const page *page_at(wr_heap *heap, const wr_ring *pages, int64_t number) {
    return wr_ring_at(heap, pages, sizeof(page), number);
}

static bool add_page(wr_over_queue queue, uint32_t list, page added) {
    wr_heap *heap = queue.set->heap;
    wr_handle *block = block_of(queue.set, wr_over_queue_partition(queue));
    if (!*block) {
        const size_t size = list_count(queue.set) * sizeof(wr_ring);
        if (!(*block = wr_heap_alloc(heap, size))) return false;
        memset(wr_heap_edit(heap, *block), 0, size);
    }
    page *room = wr_ring_add(heap, (wr_ring *)wr_heap_edit(heap, *block) + list, sizeof *room);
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

static bool drop_up_to(wr_over_queue queue, uint32_t list, int64_t item) {
    wr_ring *pages = list_of(queue.set, queue.partition, list);
    return !pages || wr_ring_drop_before(queue.set->heap, pages, sizeof(page),
                                         drop_receipts(queue.set, pages, item));
}

void wr_over_drop_pages(wr_over_partitions *set, char *partition) {
    const wr_handle block = *block_of(set, partition);
    for (uint32_t list = 0; block && list < list_count(set); list++) {
        const wr_ring *pages = (const wr_ring *)wr_heap_read(set->heap, block) + list;
        drop_receipts(set, pages, INT64_MAX);
        wr_heap_free(set->heap, pages->block);
    }
    wr_heap_free(set->heap, block);
}

bool wr_over_has_pages(wr_over_partitions *set, uint32_t partition) {
    for (uint32_t list = 0; list < list_count(set); list++) {
        if (list_of(set, partition, list)) return true;
    }
    return false;
}

// ---- Bases

static bool may_have_base(wr_over_queue queue) {
    return queue.owner->class->keep_items && queue.owner->frame->start.unbounded;
}

static bool has_base(wr_over_queue queue) {
    return list_of(queue.set, queue.partition, base_list(queue.index));
}

static bool add_base(wr_over_queue queue, page base, size_t size) {
    queue.owner->class->keep_items(queue.owner, wr_over_queue_partition(queue),
                                   (uint32_t)WR_MIN(size / BASE_BYTES_FOR_EACH_ITEM, INT32_MAX));
    return add_page(queue, base_list(queue.index), base);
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
    const wr_ring *pages = list_of(queue.set, queue.partition, page_list(queue.index));
    return (wr_row_span){pages ? page_at(queue.set->heap, pages, pages->end - 1)->end
                               : wr_ring_first(items),
                         items->end};
}

static void put_items(wr_over_queue queue, wr_row_span span, wr_buffer *scratch, wr_buffer *out) {
    char *partition = wr_over_queue_partition(queue);
    wr_put_uint(out, (uint64_t)(span.end - span.start));
    for (int64_t number = span.start; number < span.end; number++) {
        scratch->size = 0;
        queue.owner->class->put_item(queue.owner, partition, number, scratch);
        wr_put_bytes(out, wr_buffer_str(scratch));
    }
}

bool wr_over_save_pages(wr_over_queue queue, wr_saver *saver, wr_buffer *scratch) {
    if (!drop_up_to(queue, page_list(queue.index), wr_ring_first(wr_over_queue_ring(queue))))
        return false;
    for (wr_row_span rest = unpaged(queue); rest.end - rest.start >= PAGE_ITEMS_MIN;) {
        const wr_row_span span = {rest.start, WR_MIN(rest.end, rest.start + PAGE_ITEMS_MAX)};
        wr_buffer *out = wr_over_begin_entry(queue.set, saver, WR_OVER_PAGE_ENTRY, queue.partition);
        wr_put_uint(out, queue.index);
        wr_put_uint(out, (uint64_t)span.start);
        put_items(queue, span, scratch, out);
        if (!add_page(queue, page_list(queue.index), (page){span.end, wr_entry_end(saver)}))
            return false;
        rest.start = span.end;
    }
    return true;
}

bool wr_over_save_base(wr_over_queue queue, wr_saver *saver) {
    if (!may_have_base(queue)) return true;
    const int64_t first = wr_ring_first(wr_over_queue_ring(queue));
    if (!drop_up_to(queue, base_list(queue.index), first - 1)) return false;
    if (first < BASE_ROWS_MIN || has_base(queue)) return true;
    wr_buffer *out = wr_over_begin_entry(queue.set, saver, WR_OVER_BASE_ENTRY, queue.partition);
    wr_put_uint(out, queue.index);
    wr_put_uint(out, (uint64_t)first);
    const size_t start = out->size;
    queue.owner->class->put_rest(queue.owner, wr_over_queue_partition(queue), NULL, out);
    const size_t size = out->size - start;
    return add_base(queue, (page){first, wr_entry_end(saver)}, size);
}

void wr_over_put_rest(wr_over_queue queue, const wr_over_standing *standing, wr_buffer *out) {
    if (may_have_base(queue)) wr_put_bool(out, has_base(queue));
    if (queue.owner->class->put_rest && !has_base(queue))
        queue.owner->class->put_rest(queue.owner, wr_over_queue_partition(queue), standing, out);
}

void wr_over_put_last_items(wr_over_queue queue, wr_buffer *scratch, wr_buffer *out) {
    put_items(queue, unpaged(queue), scratch, out);
}

// ---- Restoring

bool wr_over_shelve_page(wr_over_shelf *shelf, const wr_over_partitions *set, uint32_t partition,
                         const wr_entries *entries, uint32_t i) {
    wr_cursor *entry = &entries->cursors[i];
    const uint32_t queue = (uint32_t)wr_get_at_most(entry, set->spec->call_count);
    const wr_over_shelved shelved = {.partition = partition,
                                     .list = entries->kind == WR_OVER_BASE_ENTRY ? base_list(queue)
                                                                                 : page_list(queue),
                                     .first = (int64_t)wr_get_at_most(entry, WR_OVER_ROWS_MAX),
                                     .receipt = entries->receipts[i]};
    return wr_over_shelve(shelf, set->heap->budget, shelved, entry);
}

bool wr_over_get_rest(wr_over_queue queue, const wr_over_standing *standing, wr_over_shelf *shelf,
                      wr_cursor *entry, wr_arena *scratch) {
    wr_over_caller *owner = queue.owner;
    char *partition = wr_over_queue_partition(queue);
    if (!may_have_base(queue) || !wr_get_bool(entry))
        return owner->class->get_rest(owner, partition, standing, entry, scratch);
    wr_cursor bytes;
    const wr_over_shelved *base =
        shelf ? wr_over_shelf_take(shelf, queue.partition, base_list(queue.index), &bytes) : NULL;
    if (!wr_cursor_check(entry, base && base->first == standing->queue.start) || !base) return true;
    if (!owner->class->get_rest(owner, partition, standing, &bytes, scratch)) return false;
    wr_cursor_check(entry, wr_cursor_is_done(&bytes));
    wr_heap_free(shelf->heap, base->bytes);
    return add_base(queue, (page){base->first, base->receipt}, base->size);
}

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
    if (!queue.owner->class->get_items(queue.owner, wr_over_queue_partition(queue), items, count,
                                       scratch))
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
    while (shelf &&
           (next = wr_over_shelf_take(shelf, queue.partition, page_list(queue.index), &bytes))) {
        if (!get_run(queue, span, next->first, &bytes, scratch) ||
            !add_page(queue, page_list(queue.index), (page){ring->end, next->receipt}))
            return false;
        if (!wr_cursor_check(entry, wr_cursor_is_done(&bytes))) return true;
        wr_heap_free(shelf->heap, next->bytes);
    }
    if (!get_run(queue, span, ring->end, entry, scratch)) return false;
    wr_cursor_check(entry, ring->end == span.end);
    return true;
}
