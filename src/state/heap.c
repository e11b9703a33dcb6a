#include "state/heap.h"

// Classes go up by 8 bytes to FINE_MAX, then by four steps for each doubling to SMALL_MAX.
enum { FINE_BITS = 7, FINE_MAX = 1 << FINE_BITS, FINE_CLASSES = FINE_MAX / 8, SMALL_MAX = 4096 };
enum { FIRST_PAGE_SIZE = 256, PAGE_DOUBLINGS = 6, NO_BLOCK = UINT16_MAX };

static size_t block_size_for(size_t size) {
    if (size <= FINE_MAX) return wr_round_up(WR_MAX(size, 1), 8);
    return wr_round_up(size, (size_t)1 << (61 - __builtin_clzll(size - 1)));
}

static size_t class_of(size_t block_size) {
    if (block_size <= FINE_MAX) return block_size / 8 - 1;
    size_t bits = 63 - (size_t)__builtin_clzll(block_size - 1);
    return FINE_CLASSES + (bits - FINE_BITS) * 4 + ((block_size - 1) >> (bits - 2) & 3);
}

static size_t page_size(const wr_heap_page *page) {
    return page->capacity * page->block_size;
}

wr_heap *wr_heap_create(wr_budget *budget) {
    assert(class_of(SMALL_MAX) == WR_HEAP_CLASSES - 1);
    wr_heap *heap = wr_alloc_zeroed(budget, sizeof *heap);
    if (heap) heap->budget = budget;
    return heap;
}

void wr_heap_add_holder(wr_heap *heap, wr_heap_holder *holder) {
    holder->next = heap->holders;
    holder->link = &heap->holders;
    if (holder->next) holder->next->link = &holder->next;
    heap->holders = holder;
}

void wr_heap_remove_holder(wr_heap_holder *holder) {
    *holder->link = holder->next;
    if (holder->next) holder->next->link = holder->link;
    holder->let_go(holder);
}

void wr_heap_destroy(wr_heap *heap) {
    if (!heap) return;
    for (wr_heap_holder *holder = heap->holders; holder; holder = holder->next)
        holder->let_go(holder);
    for (size_t at = 0; at < heap->pages.count; at++)
        wr_free(heap->budget, heap->pages.items[at].data, page_size(&heap->pages.items[at]));
    WR_ARRAY_FREE(heap->budget, &heap->pages);
    wr_free(heap->budget, heap, sizeof *heap);
}

// Returns its number, or 0.
static uint32_t add_page(wr_heap *heap, size_t block_size, size_t capacity) {
    while (!heap->vacant) { // twice the first time, to pass over page 0
        if (heap->pages.count == UINT32_MAX ||
            !WR_ARRAY_PUSH(heap->budget, &heap->pages, (wr_heap_page){0}))
            return 0;
        heap->vacant = (uint32_t)heap->pages.count - 1;
    }
    char *data = wr_alloc(heap->budget, capacity * block_size);
    if (!data) return 0;
    uint32_t number = heap->vacant;
    heap->vacant = heap->pages.items[number].next;
    heap->pages.items[number] = (wr_heap_page){.data = data,
                                               .block_size = block_size,
                                               .capacity = (uint16_t)capacity,
                                               .first_free = NO_BLOCK};
    return number;
}

static void drop_page(wr_heap *heap, uint32_t number) {
    wr_heap_page *page = &heap->pages.items[number];
    wr_free(heap->budget, page->data, page_size(page));
    *page = (wr_heap_page){.next = heap->vacant};
    heap->vacant = number;
}

static void link_page(wr_heap_page *pages, uint32_t *first, uint32_t number) {
    pages[number].previous = 0;
    pages[number].next = *first;
    pages[*first].previous = number;
    *first = number;
}

static void unlink_page(wr_heap_page *pages, uint32_t *first, uint32_t number) {
    const wr_heap_page *page = &pages[number];
    *(page->previous ? &pages[page->previous].next : first) = page->next;
    pages[page->next].previous = page->previous;
}

static bool open_page(wr_heap *heap, size_t class, size_t block_size) {
    size_t size = (size_t)FIRST_PAGE_SIZE
                  << WR_MIN(heap->classes[class].page_count, PAGE_DOUBLINGS);
    uint32_t number = add_page(heap, block_size, WR_MAX(size / block_size, 1));
    if (!number) return false;
    heap->classes[class].page_count++;
    link_page(heap->pages.items, &heap->classes[class].open, number);
    return true;
}

wr_handle wr_heap_alloc(wr_heap *heap, size_t size) {
    if (size > SMALL_MAX) return (wr_handle)add_page(heap, size, 1) << 32;
    size_t block_size = block_size_for(size), class = class_of(block_size);
    uint32_t *open = &heap->classes[class].open;
    if (!*open && !open_page(heap, class, block_size)) return 0;

    uint32_t number = *open;
    wr_heap_page *page = &heap->pages.items[number];
    size_t index = page->first_free;
    if (index == NO_BLOCK) {
        index = page->touched++;
    } else {
        memcpy(&page->first_free, page->data + index * block_size, sizeof page->first_free);
    }
    if (++page->live == page->capacity) unlink_page(heap->pages.items, open, number);
    return (wr_handle)number << 32 | index * block_size;
}

void wr_heap_free(wr_heap *heap, wr_handle block) {
    if (!block) return;
    uint32_t number = (uint32_t)(block >> 32);
    wr_heap_page *page = &heap->pages.items[number];
    if (page->block_size > SMALL_MAX) {
        drop_page(heap, number);
        return;
    }
    assert(page->live > 0);
    memcpy(wr_heap_edit(heap, block), &page->first_free, sizeof page->first_free);
    page->first_free = (uint16_t)((uint32_t)block / (uint32_t)page->block_size);

    size_t class = class_of(page->block_size);
    uint32_t *open = &heap->classes[class].open;
    if (page->live-- == page->capacity) link_page(heap->pages.items, open, number);
    if (page->live == 0 && (page->previous || page->next)) {
        unlink_page(heap->pages.items, open, number);
        heap->classes[class].page_count--;
        drop_page(heap, number);
    }
}

bool wr_heap_grow(wr_heap *heap, wr_handle *block, size_t size) {
    size_t old_size = wr_heap_size(heap, *block);
    if (size <= old_size && *block) return true;
    if (old_size > SMALL_MAX) {
        wr_heap_page *page = &heap->pages.items[*block >> 32];
        char *data = wr_realloc(heap->budget, page->data, old_size, size);
        if (!data) return false;
        page->data = data;
        page->block_size = size;
        return true;
    }
    wr_handle grown = wr_heap_alloc(heap, size);
    if (!grown) return false;
    if (*block) memcpy(wr_heap_edit(heap, grown), wr_heap_read(heap, *block), old_size);
    wr_heap_free(heap, *block);
    *block = grown;
    return true;
}
