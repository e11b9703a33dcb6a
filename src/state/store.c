#include "state/store.h"

static size_t tracking_bytes(uint32_t capacity) {
    return (wr_bitmap_words(capacity) + capacity) * sizeof(uint64_t);
}

void wr_store_init(wr_store *store, uint32_t record_size, wr_budget *budget) {
    *store = (wr_store){.budget = budget,
                        .record_size = (uint32_t)wr_round_up(WR_MAX(record_size, 1), 8),
                        .first_free = WR_NONE};
}

void wr_store_track(wr_store *store, wr_ledger *ledger) {
    assert(store->capacity == 0);
    store->ledger = ledger;
}

void wr_store_clear(wr_store *store) {
    if (store->unsaved && !store->ledger->is_closed) {
        for (uint32_t id = 0; id < store->end; id++) wr_store_unsave(store, id);
    }
    store->count = store->end = 0;
    store->first_free = WR_NONE;
}

void wr_store_destroy(wr_store *store) {
    wr_ledger *ledger = store->ledger;
    wr_store_clear(store);
    wr_free(store->budget, store->records, (size_t)store->capacity * store->record_size);
    wr_free(store->budget, store->receipts, tracking_bytes(store->tracked));
    wr_store_init(store, store->record_size, store->budget);
    store->ledger = ledger;
}

// The receipts come first in their block, so that it can grow without their being copied.
static bool grow_tracking(wr_store *store, uint32_t capacity) {
    const uint32_t old = store->tracked;
    if (!store->ledger || capacity <= old) return true;
    uint64_t *block =
        wr_realloc(store->budget, store->receipts, tracking_bytes(old), tracking_bytes(capacity));
    if (!block) return false;
    const size_t words = wr_bitmap_words(old);
    store->receipts = block;
    store->unsaved = memmove(block + capacity, block + old, words * sizeof *block);
    memset(store->unsaved + words, 0, (wr_bitmap_words(capacity) - words) * sizeof *block);
    memset(block + old, 0, (capacity - old) * sizeof *block);
    store->tracked = capacity;
    return true;
}

bool wr_store_reserve(wr_store *store, uint64_t count) {
    if (count <= store->capacity) return true;
    if (count >= UINT32_MAX || !grow_tracking(store, (uint32_t)count)) return false;
    char *records =
        wr_realloc(store->budget, store->records, (size_t)store->capacity * store->record_size,
                   count * store->record_size);
    if (!records) return false;
    store->records = records;
    store->capacity = (uint32_t)count;
    return true;
}

bool wr_store_grow(wr_store *store) {
    return wr_store_reserve(store, (uint64_t)store->capacity + store->capacity / 2 + 1);
}

uint32_t wr_store_take_unsaved(wr_store *store, uint32_t *from, uint32_t most, uint32_t *ids) {
    uint32_t count = 0;
    size_t id = *from;
    while (count < most && id < store->end) {
        const uint64_t bits = store->unsaved[id / 64] >> id % 64;
        if (!bits) {
            id = (id / 64 + 1) * 64;
            continue;
        }
        id += (size_t)__builtin_ctzll(bits);
        wr_store_unsave(store, (uint32_t)id);
        ids[count++] = (uint32_t)id++;
    }
    *from = (uint32_t)WR_MIN(id, store->end);
    return count;
}
