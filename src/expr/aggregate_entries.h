// The rows that a list or a DISTINCT keeps, as entries one after another in a pile. With
// DISTINCT, a hash index over the pile finds repeats, and each value keeps its least order key.
#ifndef WR_AGGREGATE_ENTRIES_H
#define WR_AGGREGATE_ENTRIES_H

#include "expr/aggregate_kernel.h"

// An aggregate that keeps entries has this at the start of its `prepared`.
typedef struct {
    uint32_t value_count;   // the first inputs, which are what is kept
    uint32_t needed_count;  // a row is skipped if one of the first so many is NULL
    uint32_t identity, key; // the inputs that hold them, or WR_NONE
    bool plain;             // the one value is kept as its bare text, not as an encoded row
    bool distinct;
} wr_entries_plan;

// Keeps the inputs that have been added, and if `ordered`, the request's order.
WR_MUST_USE bool wr_entries_bind(wr_binding *binding, uint32_t needed_count, bool ordered,
                                 wr_entries_plan *plan);

// The state. Without DISTINCT it is the pile alone.
typedef struct {
    wr_pile pile;
    wr_handle index;
    uint32_t count;
    uint32_t index_bits;
} wr_entries;

static inline size_t wr_entries_size(const wr_entries_plan *plan) {
    return plan->distinct ? sizeof(wr_entries) : sizeof(wr_pile);
}

WR_MUST_USE bool wr_entries_update(const wr_updating *call);
WR_MUST_USE bool wr_entries_merge(const wr_merging *call);
void wr_entries_release(const wr_aggregate *aggregate, wr_heap *heap, void *state);

typedef struct {
    wr_str value;
    wr_str identity; // what DISTINCT compares, if equal values can differ in their bytes
    wr_str key;      // sorts by byte
    uint32_t hash;
} wr_entry;

// Steps through the entries in the order of adding. Start with *offset at 0.
bool wr_entries_next(const wr_heap *heap, const wr_pile *pile, size_t *offset, wr_entry *entry);

// The size of an open-addressed table for `count` items, as a power of two.
static inline uint32_t wr_set_bits(size_t count) {
    return 64 - (uint32_t)__builtin_clzll((count + count / 2) | 3);
}

// Such a table of words, all zero; or 0. Counts and hashes have 32 bits, which limits its size.
static inline wr_handle wr_set_slots(wr_heap *heap, uint32_t bits) {
    wr_handle slots = bits <= 32 ? wr_heap_alloc(heap, sizeof(uint64_t) << bits) : 0;
    if (slots) memset(wr_heap_edit(heap, slots), 0, sizeof(uint64_t) << bits);
    return slots;
}

#endif
