// Records of one size, named by small integers that are reused. Adding a record may move the
// others, so ids last and pointers do not. Start with wr_store_init().
//
// A store whose records are a checkpoint's entries knows which of them have yet to be saved.
#ifndef WR_STORE_H
#define WR_STORE_H

#include "state/entries.h"

typedef struct {
    wr_budget *budget;
    char *records;
    uint32_t record_size;
    uint32_t count; // of live records
    uint32_t end;   // ids are below this; if none was removed, all of them are live
    uint32_t capacity;
    uint32_t first_free; // a removed record holds the id of the next
    uint32_t tracked;    // how many ids the arrays below have room for

    wr_ledger *ledger;    // NULL unless it is tracked; then, by id:
    uint64_t *unsaved;    // a bit for each record that has been added or edited
    wr_receipt *receipts; // in the same block
} wr_store;

void wr_store_init(wr_store *store, uint32_t record_size, wr_budget *budget);
void wr_store_destroy(wr_store *store);
void wr_store_clear(wr_store *store); // keeps the memory

static inline const void *wr_store_read(const wr_store *store, uint32_t id) {
    return store->records + (size_t)id * store->record_size;
}

// For a change that the record's entry would not show, such as to its links.
static inline void *wr_store_relink(wr_store *store, uint32_t id) {
    return store->records + (size_t)id * store->record_size;
}

static inline void *wr_store_edit(wr_store *store, uint32_t id) {
    if (WR_UNLIKELY(store->unsaved)) wr_bit_set(store->unsaved, id);
    return wr_store_relink(store, id);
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

// Drops the record's entry, and saves none until it is edited again.
static inline void wr_store_unsave(wr_store *store, uint32_t id) {
    if (WR_LIKELY(!store->unsaved)) return;
    wr_bit_clear(store->unsaved, id);
    wr_ledger_drop(store->ledger, store->receipts[id]);
    store->receipts[id] = 0;
}

// Ahead of removing it.
static inline void wr_store_prefetch_receipt(const wr_store *store, uint32_t id) {
    if (WR_UNLIKELY(store->receipts)) wr_prefetch(&store->receipts[id]);
}

static inline void wr_store_remove(wr_store *store, uint32_t id) {
    wr_store_unsave(store, id);
    memcpy(wr_store_relink(store, id), &store->first_free, sizeof store->first_free);
    store->first_free = id;
    store->count--;
}

// Makes room for that many records in all.
WR_MUST_USE bool wr_store_reserve(wr_store *store, uint64_t count);

// Before it has a record. With NULL it stays untracked. The ledger outlives it.
void wr_store_track(wr_store *store, wr_ledger *ledger);

// Lists up to `most` of the unsaved records from *from on, moves that past them, and drops their
// old entries. The caller saves those that need an entry.
uint32_t wr_store_take_unsaved(wr_store *store, uint32_t *from, uint32_t most, uint32_t *ids);

// The same, one at a time: the first from `from` on, or WR_NONE.
static inline uint32_t wr_store_next_unsaved(wr_store *store, uint32_t from) {
    uint32_t id;
    return wr_store_take_unsaved(store, &from, 1, &id) ? id : WR_NONE;
}

// The record has been saved, or restored, as it stands.
static inline void wr_store_saved(wr_store *store, uint32_t id, wr_receipt receipt) {
    wr_bit_clear(store->unsaved, id);
    store->receipts[id] = receipt;
}

#endif
