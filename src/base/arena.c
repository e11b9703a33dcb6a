#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

enum { USUAL_BLOCK_MAX = 64 * 1024 };

void *wr_arena_alloc_slowly(wr_arena *arena, size_t size) {
    const bool grows = arena->blocks && !arena->pool->is_unpooled;
    const size_t usual = grows ? WR_MIN(arena->blocks->capacity * 8, USUAL_BLOCK_MAX) : 0;
    wr_block *block = wr_block_create(arena->pool, wr_round_up(WR_MAX(size, usual), 8));
    if (!block || block->capacity < size) { // the second, if rounding wrapped around
        wr_block_release(block);
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->used = wr_round_up(size, 8);
    return block->data;
}

void *wr_arena_zeroed(wr_arena *arena, size_t size) {
    void *memory = wr_arena_alloc(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *wr_arena_copy(wr_arena *arena, const void *bytes, size_t size) {
    void *memory = wr_arena_alloc(arena, size);
    return memory && size ? memcpy(memory, bytes, size) : memory;
}

char *wr_arena_text(wr_arena *arena, wr_str text) {
    char *copy = wr_arena_alloc(arena, text.size + 1);
    if (!copy) return NULL;
    if (text.size) memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

char *wr_arena_printf(wr_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = size < 0 ? NULL : wr_arena_alloc(arena, (size_t)size + 1);
    if (!text) return NULL;
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return text;
}

bool wr_arena_grow(wr_arena *arena, void *items_pointer, size_t *capacity, size_t item_size) {
    size_t grown = WR_MAX(*capacity * 2, 4);
    void *items, *moved = wr_arena_alloc(arena, grown * item_size);
    if (!moved) return false;
    memcpy(&items, items_pointer, sizeof items);
    if (*capacity) memcpy(moved, items, *capacity * item_size);
    memcpy(items_pointer, &moved, sizeof moved);
    *capacity = grown;
    return true;
}

typedef struct wr_arena_resource {
    const struct wr_arena_resource *next;
    void *resource;
    void (*release)(void *);
} wr_arena_resource;

bool wr_arena_own(wr_arena *arena, void *resource, void (*release)(void *)) {
    wr_arena_resource *owned = WR_NEW_RAW(arena, wr_arena_resource, 1);
    if (!owned) {
        release(resource);
        return false;
    }
    *owned = (wr_arena_resource){arena->resources, resource, release};
    arena->resources = owned;
    return true;
}

void wr_arena_rewind(wr_arena *arena, wr_arena earlier) {
    for (const wr_arena_resource *at = arena->resources; at != earlier.resources; at = at->next)
        at->release(at->resource);
    // The arena may live in one of its own blocks, so it is not touched once they start to go.
    wr_block *block = arena->blocks;
    *arena = earlier;
    while (block != earlier.blocks) {
        wr_block *next = block->next;
        wr_block_release(block);
        block = next;
    }
}

void wr_arena_clear(wr_arena *arena) {
    wr_arena_rewind(arena, (wr_arena){.pool = arena->pool});
}
