// The rows that a list or a DISTINCT keeps, as members one after another in a pile. With
// DISTINCT, a hash index over the pile finds repeats, and each value keeps its least order key.
#ifndef WR_AGGREGATE_MEMBERS_H
#define WR_AGGREGATE_MEMBERS_H

#include "expr/aggregate_kernel.h"

// An aggregate that keeps members has this at the start of its `prepared`.
typedef struct {
    uint32_t value_count;   // the first inputs, which are what is kept
    uint32_t needed_count;  // a row is skipped if one of the first so many is NULL
    uint32_t identity, key; // the inputs that hold them, or WR_NONE
    bool plain;             // the one value is kept as its bare text, not as an encoded row
    bool distinct;
} wr_members_plan;

// Keeps the inputs that have been added, and if `ordered`, the request's order.
WR_MUST_USE bool wr_members_bind(wr_binding *binding, uint32_t needed_count, bool ordered,
                                 wr_members_plan *plan);

// The state. Without DISTINCT it is the pile alone.
typedef struct {
    wr_pile pile;
    wr_handle index;
    uint32_t count;
    uint32_t index_bits;
} wr_members;

static inline size_t wr_members_size(const wr_members_plan *plan) {
    return plan->distinct ? sizeof(wr_members) : sizeof(wr_pile);
}

WR_MUST_USE bool wr_members_update(const wr_updating *call);
WR_MUST_USE bool wr_members_merge(const wr_merging *call);
void wr_members_release(const wr_aggregate *aggregate, wr_heap *heap, void *state);

void wr_members_put(WR_STEP_PUT);
WR_MUST_USE bool wr_members_get(WR_STEP_GET);

// Reads what one member was made from, as a vector of one row for each of the aggregate's inputs.
// NULL if memory ran out.
WR_MUST_USE wr_vector *wr_member_get(const wr_aggregate *aggregate, wr_cursor *in,
                                     wr_arena *scratch);

typedef struct {
    wr_str value;
    wr_str identity; // what DISTINCT compares, if equal values can differ in their bytes
    wr_str key;      // sorts by byte
    uint32_t hash;
} wr_member;

// Steps through the members in the order of adding. Start with *offset at 0.
bool wr_members_next(const wr_heap *heap, const wr_pile *pile, size_t *offset, wr_member *member);

// A sort pair becomes bytes that sort as it does, in `room`.
static inline wr_str wr_member_key(const wr_vector *keys, uint32_t row, uint64_t room[2]) {
    if (keys->type.kind != WR_DECIMAL) return wr_text_str(&keys->texts[row]);
    wr_u128 pair = (wr_u128)keys->i128[row];
    room[0] = __builtin_bswap64((uint64_t)(pair >> 64) ^ WR_SIGN_BIT);
    room[1] = __builtin_bswap64((uint64_t)pair);
    return (wr_str){(const char *)room, 2 * sizeof *room};
}

// The sort pair that a member's key was made from.
wr_i128 wr_member_pair(wr_str key);

// Saves a key as the input that it was made from.
void wr_member_key_put(const wr_aggregate *aggregate, uint32_t input, wr_str key, wr_buffer *out);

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
