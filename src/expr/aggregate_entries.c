#include "expr/aggregate_entries.h"

#include "base/hash.h"
#include "data/row_codec.h"

// The value, the identity and the key follow it, then padding.
typedef struct {
    uint32_t value_size, identity_size, key_size;
    uint32_t hash;
} header;

// Marks an entry that a later one has replaced. No value has this hash.
enum { REPLACED = 0 };

// A slot of the index is 0, or an entry's offset above the low bits of its hash, the lowest set.
enum { TAG_BITS = 24, TAG_MASK = (1 << TAG_BITS) - 1 };

static size_t stored_size(const wr_entry *entry) {
    size_t size = sizeof(header) + entry->value.size + entry->identity.size + entry->key.size;
    return wr_round_up(size, _Alignof(header));
}

static inline wr_entry entry_at(const char *stored) {
    const header *head = (const void *)stored;
    wr_entry entry = {.value = {stored + sizeof *head, head->value_size}, .hash = head->hash};
    entry.identity = (wr_str){entry.value.data + entry.value.size, head->identity_size};
    entry.key = (wr_str){entry.identity.data + entry.identity.size, head->key_size};
    return entry;
}

bool wr_entries_next(const wr_heap *heap, const wr_pile *pile, size_t *offset, wr_entry *entry) {
    while (*offset < pile->size) {
        *entry = entry_at((const char *)wr_heap_read(heap, pile->block) + *offset);
        *offset += stored_size(entry);
        if (entry->hash != REPLACED) return true;
    }
    return false;
}

static char *put(char *out, wr_str bytes) {
    if (bytes.size && bytes.data != out) memcpy(out, bytes.data, bytes.size);
    return out + bytes.size;
}

// The value may be in its place already, if room for the whole entry was reserved.
static bool append(wr_heap *heap, wr_pile *pile, const wr_entry *entry) {
    size_t size = stored_size(entry);
    char *start = size <= UINT32_MAX ? wr_pile_reserve(heap, pile, size) : NULL;
    if (!start) return false;
    *(header *)(void *)start = (header){(uint32_t)entry->value.size, (uint32_t)entry->identity.size,
                                        (uint32_t)entry->key.size, entry->hash};
    put(put(put(start + sizeof(header), entry->value), entry->identity), entry->key);
    pile->size += size;
    return true;
}

static inline wr_str identity_of(const wr_entry *entry) {
    return entry->identity.size ? entry->identity : entry->value;
}

static uint64_t slot_for(size_t offset, uint32_t hash) {
    return (uint64_t)offset << TAG_BITS | (hash & TAG_MASK);
}

// The slot that holds the entry's equal, or else the empty one where it belongs.
static inline size_t probe(const wr_heap *heap, const wr_entries *set, const wr_entry *entry) {
    const uint64_t *slots = wr_heap_read(heap, set->index);
    size_t mask = ((size_t)1 << set->index_bits) - 1;
    size_t at = entry->hash >> (32 - set->index_bits);
    for (; slots[at]; at = (at + 1) & mask) {
        if ((slots[at] ^ entry->hash) & TAG_MASK) continue;
        wr_entry kept =
            entry_at((const char *)wr_heap_read(heap, set->pile.block) + (slots[at] >> TAG_BITS));
        if (wr_str_equal(identity_of(&kept), identity_of(entry))) break;
    }
    return at;
}

static bool rebuild_index(wr_heap *heap, wr_entries *set, uint32_t bits) {
    wr_handle index = wr_set_slots(heap, bits);
    if (!index) return false;
    wr_heap_free(heap, set->index);
    set->index = index;
    set->index_bits = bits;
    uint64_t *slots = wr_heap_edit(heap, index);
    wr_entry entry;
    for (size_t end = 0; wr_entries_next(heap, &set->pile, &end, &entry);)
        slots[probe(heap, set, &entry)] = slot_for(end - stored_size(&entry), entry.hash);
    return true;
}

static inline bool add_distinct(wr_heap *heap, wr_entries *set, const wr_entry *entry) {
    uint32_t bits = wr_set_bits((size_t)set->count + 1);
    if (WR_UNLIKELY(bits > set->index_bits) && !rebuild_index(heap, set, bits)) return false;

    size_t at = probe(heap, set, entry), offset = set->pile.size;
    uint64_t slot = ((const uint64_t *)wr_heap_read(heap, set->index))[at];
    if (slot) {
        if (entry->key.size == 0) return true;
        size_t old_offset = slot >> TAG_BITS;
        wr_entry old = entry_at((const char *)wr_heap_read(heap, set->pile.block) + old_offset);
        if (wr_str_compare(entry->key, old.key) >= 0) return true;

        // The entry goes where the old one was if it fits, so that the pile does not grow.
        if (stored_size(entry) == stored_size(&old))
            return append(heap, &(wr_pile){set->pile.block, old_offset}, entry);
        if (!append(heap, &set->pile, entry)) return false;
        ((header *)(void *)((char *)wr_heap_edit(heap, set->pile.block) + old_offset))->hash =
            REPLACED;
    } else {
        if (!append(heap, &set->pile, entry)) return false;
        set->count++;
    }
    ((uint64_t *)wr_heap_edit(heap, set->index))[at] = slot_for(offset, entry->hash);
    return true;
}

// A sort pair becomes bytes that sort as it does, in `room`.
static inline wr_str key_of(const wr_vector *keys, uint32_t row, uint64_t room[2]) {
    if (keys->type.kind != WR_DECIMAL) return wr_text_str(&keys->texts[row]);
    wr_u128 pair = (wr_u128)keys->i128[row];
    room[0] = __builtin_bswap64((uint64_t)(pair >> 64) ^ WR_SIGN_BIT);
    room[1] = __builtin_bswap64((uint64_t)pair);
    return (wr_str){(const char *)room, 2 * sizeof *room};
}

static inline bool add_row(const wr_updating *call, void *state, uint32_t row) {
    const wr_entries_plan *plan = call->aggregate->prepared;
    const wr_vector *inputs = call->inputs;
    for (uint32_t at = 0; at < plan->needed_count; at++) {
        if (!wr_vector_has(&inputs[at], row)) return true;
    }
    wr_entry entry = {.hash = 1};
    uint64_t key_room[2];
    if (plan->key != WR_NONE) entry.key = key_of(&inputs[plan->key], row, key_room);
    if (plan->identity != WR_NONE) entry.identity = wr_text_str(&inputs[plan->identity].texts[row]);
    if (plan->plain) {
        entry.value = wr_text_str(&inputs->texts[row]);
    } else {
        entry.value.size = wr_row_size(inputs, plan->value_count, row);
        char *end = wr_pile_reserve(call->heap, state, stored_size(&entry));
        if (!end) return false;
        entry.value.data = end + sizeof(header);
        wr_row_encode(inputs, plan->value_count, row, end + sizeof(header));
    }
    if (!plan->distinct) return append(call->heap, state, &entry);
    entry.hash |= (uint32_t)wr_hash_bytes(identity_of(&entry));
    return add_distinct(call->heap, state, &entry);
}

bool wr_entries_update(const wr_updating *call) {
    for (uint32_t at = 0; at < call->count; at++) {
        if (!add_row(call, wr_state_at(call->states, at), call->rows[at])) return false;
    }
    return true;
}

static inline bool unite(WR_STEP_MERGE) {
    wr_entry entry;
    for (size_t offset = 0; wr_entries_next(call->heap, from, &offset, &entry);) {
        if (!add_distinct(call->heap, into, &entry)) return false;
    }
    return true;
}

bool wr_entries_merge(const wr_merging *call) {
    const wr_entries_plan *plan = call->aggregate->prepared;
    return plan->distinct ? wr_merge_each(call, unite) : wr_piles_merge(call);
}

void wr_entries_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    const wr_entries_plan *plan = aggregate->prepared;
    if (plan->distinct) wr_heap_free(heap, ((wr_entries *)state)->index);
    wr_pile_release(aggregate, heap, state);
}

// 0.0 equals -0.0, and '1 day' equals '24 hours'. Their sort keys are the same.
static bool add_identity(wr_binding *binding, wr_entries_plan *plan) {
    bool needed = false;
    for (uint32_t at = 0; at < plan->value_count; at++) {
        wr_kind kind = binding->inputs[at]->type.kind;
        needed |= kind == WR_DOUBLE || kind == WR_INTERVAL;
    }
    if (!needed) return true;
    wr_order_term *terms = WR_NEW(binding->builder->arena, wr_order_term, plan->value_count);
    if (!terms) return wr_binding_no_memory(binding);
    for (uint32_t at = 0; at < plan->value_count; at++) terms[at].expr = binding->inputs[at];
    plan->identity = binding->out->input_count;
    return wr_binding_add(binding, wr_expr_sort_key(binding->builder, terms, plan->value_count));
}

bool wr_entries_bind(wr_binding *binding, uint32_t needed_count, bool ordered,
                     wr_entries_plan *plan) {
    uint32_t count = binding->out->input_count;
    *plan = (wr_entries_plan){.value_count = count,
                              .needed_count = needed_count,
                              .identity = WR_NONE,
                              .key = WR_NONE,
                              .plain = count == 1 && needed_count == 1 &&
                                       wr_kind_is_text(binding->inputs[0]->type.kind),
                              .distinct = binding->request->distinct};
    if (plan->distinct && !add_identity(binding, plan)) return false;
    if (!ordered || binding->request->order_count == 0) return true;
    plan->key = binding->out->input_count;
    return wr_binding_add_order(binding);
}
