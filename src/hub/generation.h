// Encoded rows in the order in which they came, which one thread changes while others read them as
// they were. A row is never moved or overwritten: it is marked with the version that removed it.
// The room is won back by copying the others into a new generation.
#ifndef WR_GENERATION_H
#define WR_GENERATION_H

#include "base/budget.h"
#include "data/type.h"

#define WR_NEVER_GONE UINT64_MAX

typedef struct wr_stored_row {
    _Atomic uint64_t gone_in;
    struct wr_stored_row *twin; // an older one with the same key, once they are indexed
    uint32_t size, key_size;    // with no key of its own, the whole row is the key
    char bytes[];               // the row, as in data/row_codec.h, and then its key
} wr_stored_row;

static inline wr_str wr_stored_row_bytes(const wr_stored_row *row) {
    return (wr_str){row->bytes, row->size};
}

static inline wr_str wr_stored_row_key(const wr_stored_row *row) {
    return row->key_size ? (wr_str){row->bytes + row->size, row->key_size}
                         : wr_stored_row_bytes(row);
}

static inline bool wr_stored_row_is_in(const wr_stored_row *row, uint64_t version) {
    return atomic_load_explicit(&row->gone_in, memory_order_relaxed) > version;
}

static inline bool wr_stored_row_is_live(const wr_stored_row *row) {
    return wr_stored_row_is_in(row, WR_NEVER_GONE - 1);
}

typedef struct wr_row_page {
    struct wr_row_page *next;
    size_t capacity;
    atomic_size_t used;
    size_t dated;       // for the writer: its bytes whose times have been looked at
    int64_t least_time; // of those
    char data[];
} wr_row_page;

static inline wr_stored_row *wr_row_page_step(wr_row_page *page, size_t *offset) {
    wr_stored_row *row = (wr_stored_row *)(page->data + *offset);
    *offset += wr_round_up(sizeof *row + row->size + row->key_size, 8);
    return row;
}

// Readers use only `first`.
typedef struct {
    atomic_uint references;
    wr_budget *budget;
    wr_row_page *first, *last;
    uint64_t count, bytes; // with those that have gone
    uint64_t live_count, live_bytes;

    // Made when it is first needed, so rows that are only added are never hashed.
    struct wr_row_slot *slots;
    size_t slot_count, key_count;
} wr_generation;

WR_MUST_USE wr_generation *wr_generation_create(wr_budget *budget);
wr_generation *wr_generation_retain(wr_generation *rows);
void wr_generation_release(wr_generation *rows); // accepts NULL

// ---- For the writer

WR_MUST_USE wr_stored_row *wr_generation_add(wr_generation *rows, wr_str row, wr_str key);

// *out is the newest live row with that key, or NULL. False means that memory ran out.
WR_MUST_USE bool wr_generation_find(wr_generation *rows, wr_str key, wr_stored_row **out);

void wr_generation_remove(wr_generation *rows, wr_stored_row *row, uint64_t version);
void wr_generation_put_back(wr_generation *rows, wr_stored_row *row); // the last that was removed

void wr_generation_drop_index(wr_generation *rows);
void wr_generation_forget_times(wr_generation *rows);

// A new generation with just the live rows, or NULL.
WR_MUST_USE wr_generation *wr_generation_sift(wr_generation *rows);

// ---- For anyone

// Goes through the first `left` rows that were added, as they were in a version.
typedef struct {
    wr_row_page *page;
    size_t offset;
    uint64_t left, version;
} wr_row_walk;

static inline wr_row_walk wr_generation_walk_live(const wr_generation *rows) {
    return (wr_row_walk){rows->first, 0, rows->count, WR_NEVER_GONE - 1};
}

static inline wr_stored_row *wr_row_walk_next(wr_row_walk *walk) {
    while (walk->left) {
        while (walk->offset == atomic_load_explicit(&walk->page->used, memory_order_relaxed)) {
            walk->page = walk->page->next;
            walk->offset = 0;
        }
        walk->left--;
        wr_stored_row *row = wr_row_page_step(walk->page, &walk->offset);
        if (wr_stored_row_is_in(row, walk->version)) return row;
    }
    return NULL;
}

#endif
