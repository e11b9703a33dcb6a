// Memory grouped by lifetime: allocated by moving a pointer, and freed all at once. An arena
// belongs to one thread at a time. Start with `wr_arena arena = {.pool = pool}`.
//
// Allocations are aligned to 8 bytes, are followed by WR_PADDING readable bytes, and are NULL
// only on failure, even for size 0.
#ifndef WR_ARENA_H
#define WR_ARENA_H

#include "base/pool.h"
#include "base/text.h"

typedef struct {
    wr_pool *pool;
    wr_block *blocks;                          // newest first
    size_t used;                               // of the newest
    const struct wr_arena_resource *resources; // newest first
} wr_arena;

WR_MUST_USE void *wr_arena_alloc_slowly(wr_arena *arena, size_t size);

WR_MUST_USE static inline void *wr_arena_alloc(wr_arena *arena, size_t size) {
    if (WR_UNLIKELY(!arena->blocks || size > arena->blocks->capacity - arena->used))
        return wr_arena_alloc_slowly(arena, size);
    void *memory = arena->blocks->data + arena->used;
    arena->used += wr_round_up(size, 8);
    return memory;
}

WR_MUST_USE void *wr_arena_zeroed(wr_arena *arena, size_t size);
WR_MUST_USE void *wr_arena_copy(wr_arena *arena, const void *bytes, size_t size);
WR_MUST_USE char *wr_arena_text(wr_arena *arena, wr_str text); // NUL-terminated
WR_MUST_USE WR_PRINTF(2, 3) char *wr_arena_printf(wr_arena *arena, const char *format, ...);

// `count` zeroed items, and `count` uninitialised ones.
#define WR_NEW(arena, type, count) ((type *)wr_arena_zeroed((arena), sizeof(type) * (count)))
#define WR_NEW_RAW(arena, type, count) ((type *)wr_arena_alloc((arena), sizeof(type) * (count)))

// Appends to a WR_ARRAY that lives in an arena, or yields false.
#define WR_ARENA_PUSH(arena, array, ...)                                                           \
    (((array)->count < (array)->capacity ||                                                        \
      wr_arena_grow((arena), (void *)&(array)->items, &(array)->capacity,                          \
                    sizeof(__typeof__(*(array)->items)))) &&                                       \
     ((array)->items[(array)->count++] = (__VA_ARGS__), true))

WR_MUST_USE bool wr_arena_grow(wr_arena *arena, void *items_pointer, size_t *capacity,
                               size_t item_size);

// Has `release` called on the resource when the arena is cleared; or at once, if this fails.
WR_MUST_USE bool wr_arena_own(wr_arena *arena, void *resource, void (*release)(void *));

// Frees what has been allocated since `earlier` was copied from the arena.
void wr_arena_rewind(wr_arena *arena, wr_arena earlier);

// Frees everything. The arena can be used again.
void wr_arena_clear(wr_arena *arena);

#endif
