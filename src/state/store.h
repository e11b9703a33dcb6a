// Records of one size, named by small integers that are reused. Adding a record may move the
// others, so ids last and pointers do not. Start with wr_store_init().
#ifndef WR_STORE_H
#define WR_STORE_H

#include "base/budget.h"

typedef struct {
    wr_budget *budget;
    char *records;
    uint64_t *changed; // a bit for each id, once wr_store_track() has been called
    uint32_t record_size;
    uint32_t count; // of live records
    uint32_t end;   // ids are below this; if none was removed, all of them are live
    uint32_t capacity;
    uint32_t first_free; // a removed record holds the id of the next
    bool tracked;
} wr_store;

void wr_store_init(wr_store *store, uint32_t record_size, wr_budget *budget);
void wr_store_destroy(wr_store *store);
void wr_store_clear(wr_store *store); // keeps the memory

static inline const void *wr_store_read(const wr_store *store, uint32_t id) {
    return store->records + (size_t)id * store->record_size;
}

static inline void *wr_store_edit(wr_store *store, uint32_t id) {
    if (WR_UNLIKELY(store->changed)) wr_bit_set(store->changed, id);
    return store->records + (size_t)id * store->record_size;
}

WR_MUST_USE bool wr_store_grow(wr_store *store);

// A record of zeros, or WR_NONE.
WR_MUST_USE static inline uint32_t wr_store_add(wr_store *store) {
    uint32_t id = store->first_free;
    if (id != WR_NONE) {
        store->first_free = wr_load_u32(wr_store_read(store, id));
    } else {
        if (WR_UNLIKELY(store->end == store->capacity) && !wr_store_grow(store)) return WR_NONE;
        id = store->end++;
    }
    store->count++;
    memset(wr_store_edit(store, id), 0, store->record_size);
    return id;
}

static inline void wr_store_remove(wr_store *store, uint32_t id) {
    memcpy(wr_store_edit(store, id), &store->first_free, sizeof store->first_free);
    store->first_free = id;
    store->count--;
}

// From now on, notes which ids are added, edited or removed; all present ones count as changed.
WR_MUST_USE bool wr_store_track(wr_store *store);

// The least changed id that is at least `from`, which then counts as unchanged; or WR_NONE.
uint32_t wr_store_take_change(wr_store *store, uint32_t from);

#endif
