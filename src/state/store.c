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
    wr_free(store->budget, store->unsaved, tracking_bytes(store->capacity));
    wr_store_init(store, store->record_size, store->budget);
    store->ledger = ledger;
}

bool wr_store_reserve(wr_store *store, uint64_t count) {
    if (count <= store->capacity) return true;
    if (count >= UINT32_MAX) return false;
    const uint32_t capacity = (uint32_t)count;
    uint64_t *unsaved =
        store->ledger ? wr_alloc_zeroed(store->budget, tracking_bytes(capacity)) : NULL;
    if (store->ledger && !unsaved) return false;
    char *records =
        wr_realloc(store->budget, store->records, (size_t)store->capacity * store->record_size,
                   (size_t)capacity * store->record_size);
    if (!records) {
        wr_free(store->budget, unsaved, tracking_bytes(capacity));
        return false;
    }
    if (unsaved) {
        wr_receipt *receipts = unsaved + wr_bitmap_words(capacity);
        if (store->unsaved) {
            memcpy(unsaved, store->unsaved, wr_bitmap_words(store->end) * sizeof *unsaved);
            memcpy(receipts, store->receipts, store->end * sizeof *receipts);
        }
        wr_free(store->budget, store->unsaved, tracking_bytes(store->capacity));
        store->unsaved = unsaved;
        store->receipts = receipts;
    }
    store->records = records;
    store->capacity = capacity;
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
