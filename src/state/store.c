#include "state/store.h"

static size_t bitmap_bytes(uint32_t capacity) {
    return wr_bitmap_words(capacity) * sizeof(uint64_t);
}

void wr_store_init(wr_store *store, uint32_t record_size, wr_budget *budget) {
    *store = (wr_store){.budget = budget,
                        .record_size = (uint32_t)wr_round_up(WR_MAX(record_size, 1), 8),
                        .first_free = WR_NONE};
}

void wr_store_destroy(wr_store *store) {
    wr_free(store->budget, store->records, (size_t)store->capacity * store->record_size);
    wr_free(store->budget, store->changed, bitmap_bytes(store->capacity));
    wr_store_init(store, store->record_size, store->budget);
}

static void mark_all(wr_store *store) {
    for (uint32_t id = 0; store->changed && id < store->end; id++) wr_bit_set(store->changed, id);
}

void wr_store_clear(wr_store *store) {
    mark_all(store);
    store->count = store->end = 0;
    store->first_free = WR_NONE;
}

bool wr_store_grow(wr_store *store) {
    if (store->capacity >= UINT32_MAX / 2) return false;
    uint32_t capacity = store->capacity + store->capacity / 2 + 1;
    uint64_t *changed = NULL;
    if (store->tracked) {
        changed = wr_alloc_zeroed(store->budget, bitmap_bytes(capacity));
        if (!changed) return false;
    }
    char *records =
        wr_realloc(store->budget, store->records, (size_t)store->capacity * store->record_size,
                   (size_t)capacity * store->record_size);
    if (!records) {
        wr_free(store->budget, changed, bitmap_bytes(capacity));
        return false;
    }
    if (changed && store->changed) memcpy(changed, store->changed, bitmap_bytes(store->capacity));
    wr_free(store->budget, store->changed, bitmap_bytes(store->capacity));
    store->changed = changed;
    store->records = records;
    store->capacity = capacity;
    return true;
}

bool wr_store_track(wr_store *store) {
    if (!store->tracked) {
        store->changed = wr_alloc_zeroed(store->budget, bitmap_bytes(store->capacity));
        store->tracked = store->changed != NULL;
        mark_all(store);
    }
    return store->tracked;
}

uint32_t wr_store_take_change(wr_store *store, uint32_t from) {
    for (size_t word = from / 64; store->changed && word < wr_bitmap_words(store->capacity);
         word++) {
        uint64_t bits = store->changed[word];
        if (word == from / 64) bits &= UINT64_MAX << (from % 64);
        if (!bits) continue;
        uint32_t id = (uint32_t)(word * 64) + (uint32_t)__builtin_ctzll(bits);
        wr_bit_clear(store->changed, id);
        return id;
    }
    return WR_NONE;
}
