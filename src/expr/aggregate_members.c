#include "expr/aggregate_members.h"

#include "base/hash.h"
#include "data/row_codec.h"

// The value, the identity and the key follow it, then padding.
typedef struct {
    uint32_t value_size, identity_size, key_size;
    uint32_t hash;
} header;

// Marks a member that a later one has replaced. No value has this hash.
enum { REPLACED = 0 };

// Of the index; all zero if empty. It has the hash, so most members are passed over unread.
typedef struct {
    uint32_t hash;
    uint32_t place; // the member's offset, in units of its alignment
} slot;

enum { ALIGNMENT = _Alignof(header) };

static size_t stored_size(const wr_member *member) {
    size_t size = sizeof(header) + member->value.size + member->identity.size + member->key.size;
    return wr_round_up(size, ALIGNMENT);
}

static inline wr_member member_at(const char *stored) {
    const header *head = (const void *)stored;
    wr_member member = {.value = {stored + sizeof *head, head->value_size}, .hash = head->hash};
    member.identity = (wr_str){member.value.data + member.value.size, head->identity_size};
    member.key = (wr_str){member.identity.data + member.identity.size, head->key_size};
    return member;
}

bool wr_members_next(const wr_heap *heap, const wr_pile *pile, size_t *offset, wr_member *member) {
    while (*offset < pile->size) {
        *member = member_at((const char *)wr_heap_read(heap, pile->block) + *offset);
        *offset += stored_size(member);
        if (member->hash != REPLACED) return true;
    }
    return false;
}

static char *put(char *out, wr_str bytes) {
    if (bytes.size && bytes.data != out) memcpy(out, bytes.data, bytes.size);
    return out + bytes.size;
}

// The value may be in its place already, if room for the whole member was reserved.
static bool append(wr_heap *heap, wr_pile *pile, const wr_member *member) {
    size_t size = stored_size(member);
    char *start = size <= UINT32_MAX ? wr_pile_reserve(heap, pile, size) : NULL;
    if (!start) return false;
    *(header *)(void *)start =
        (header){(uint32_t)member->value.size, (uint32_t)member->identity.size,
                 (uint32_t)member->key.size, member->hash};
    put(put(put(start + sizeof(header), member->value), member->identity), member->key);
    pile->size += size;
    return true;
}

static inline wr_str identity_of(const wr_member *member) {
    return member->identity.size ? member->identity : member->value;
}

static inline size_t home_of(uint32_t hash, uint32_t bits) {
    return (uint64_t)hash << bits >> 32;
}

static inline wr_member member_in(const wr_heap *heap, const wr_members *set, slot found) {
    const char *pile = wr_heap_read(heap, set->pile.block);
    return member_at(pile + (size_t)found.place * ALIGNMENT);
}

static bool grow_index(wr_heap *heap, wr_members *set, uint32_t bits) {
    wr_handle index = wr_set_slots(heap, bits);
    if (!index) return false;
    slot *slots = wr_heap_edit(heap, index);
    size_t mask = ((size_t)1 << bits) - 1;
    for (size_t from = 0; set->index && from < (size_t)1 << set->index_bits; from++) {
        slot moved = ((const slot *)wr_heap_read(heap, set->index))[from];
        if (!moved.hash) continue;
        size_t to = home_of(moved.hash, bits);
        while (slots[to].hash) to = (to + 1) & mask;
        slots[to] = moved;
    }
    wr_heap_free(heap, set->index);
    set->index = index;
    set->index_bits = bits;
    return true;
}

static bool append_at_slot(wr_heap *heap, wr_members *set, const wr_member *member, size_t at) {
    size_t place = set->pile.size / ALIGNMENT;
    if (place > UINT32_MAX || !append(heap, &set->pile, member)) return false;
    ((slot *)wr_heap_edit(heap, set->index))[at] = (slot){member->hash, (uint32_t)place};
    return true;
}

// For a repeat that comes earlier in the order than the member at slot `at`.
static bool replace(wr_heap *heap, wr_members *set, const wr_member *member, size_t at) {
    slot found = ((const slot *)wr_heap_read(heap, set->index))[at];
    wr_member old = member_in(heap, set, found);
    size_t offset = (size_t)found.place * ALIGNMENT;
    if (stored_size(member) == stored_size(&old)) // it fits there, so the pile need not grow
        return append(heap, &(wr_pile){set->pile.block, offset}, member);
    if (!append_at_slot(heap, set, member, at)) return false;
    header *head = (void *)((char *)wr_heap_edit(heap, set->pile.block) + offset);
    head->hash = REPLACED;
    return true;
}

static WR_ALWAYS_INLINE bool add_distinct(wr_heap *heap, wr_members *set, const wr_member *member) {
    uint32_t bits = wr_set_bits((size_t)set->count + 1);
    if (WR_UNLIKELY(bits > set->index_bits) && !grow_index(heap, set, bits)) return false;

    const slot *slots = wr_heap_read(heap, set->index);
    size_t at = home_of(member->hash, bits);
    for (; slots[at].hash; at = (at + 1) & (((size_t)1 << bits) - 1)) {
        if (slots[at].hash != member->hash) continue;
        wr_member old = member_in(heap, set, slots[at]);
        if (!wr_str_equal(identity_of(&old), identity_of(member))) continue;
        return member->key.size == 0 || wr_str_compare(member->key, old.key) >= 0 ||
               replace(heap, set, member, at);
    }
    if (!append_at_slot(heap, set, member, at)) return false;
    set->count++;
    return true;
}

wr_i128 wr_member_pair(wr_str key) {
    const wr_u128 major = __builtin_bswap64(wr_load_u64(key.data)) ^ WR_SIGN_BIT;
    return (wr_i128)(major << 64 | __builtin_bswap64(wr_load_u64(key.data + sizeof(uint64_t))));
}

// `hash` is 0 if it is yet to be worked out. Without DISTINCT, any other will do.
static WR_ALWAYS_INLINE bool add_row(const wr_updating *call, void *state, uint32_t row,
                                     uint32_t hash) {
    const wr_members_plan *plan = call->aggregate->prepared;
    const wr_vector *inputs = call->inputs;
    for (uint32_t at = 0; at < plan->needed_count; at++) {
        if (!wr_vector_has(&inputs[at], row)) return true;
    }
    wr_member member = {.hash = hash};
    uint64_t key_room[2];
    if (plan->key != WR_NONE) member.key = wr_member_key(&inputs[plan->key], row, key_room);
    if (plan->identity != WR_NONE)
        member.identity = wr_text_str(&inputs[plan->identity].texts[row]);
    if (plan->plain) {
        member.value = wr_text_str(&inputs->texts[row]);
    } else {
        member.value.size = wr_row_size(inputs, plan->value_count, row);
        char *end = wr_pile_reserve(call->heap, state, stored_size(&member));
        if (!end) return false;
        member.value.data = end + sizeof(header);
        wr_row_encode(inputs, plan->value_count, row, end + sizeof(header));
    }
    if (!plan->distinct) return append(call->heap, state, &member);
    if (!hash) member.hash = (uint32_t)wr_hash_bytes(identity_of(&member)) | 1;
    return add_distinct(call->heap, state, &member);
}

static inline uint32_t hash_text(const wr_text *text) {
    if (text->size > WR_TEXT_INLINE) return (uint32_t)wr_hash_bytes(wr_text_str(text)) | 1;
    return (uint32_t)wr_hash_word(wr_hash_word(0, text->words[0]), text->words[1]) | 1;
}

// Hashes a run of rows and fetches their slots first, so that the cache misses overlap.
static bool add_distinct_texts(const wr_updating *call) {
    enum { RUN = 32 };
    const wr_vector *texts = call->inputs;
    for (uint32_t start = 0; start < call->count; start += RUN) {
        uint32_t hashes[RUN] = {0}, count = WR_MIN(call->count - start, RUN);
        const uint32_t *rows = call->rows + start;
        for (uint32_t at = 0; at < count; at++) {
            if (!wr_vector_has(texts, rows[at])) continue;
            hashes[at] = hash_text(&texts->texts[rows[at]]);
            const wr_members *set = wr_state_at(call->states, start + at);
            if (!set->index) continue;
            const slot *slots = wr_heap_read(call->heap, set->index);
            wr_prefetch(&slots[home_of(hashes[at], set->index_bits)]);
        }
        for (uint32_t at = 0; at < count; at++) {
            if (!add_row(call, wr_state_at(call->states, start + at), rows[at], hashes[at]))
                return false;
        }
    }
    return true;
}

bool wr_members_update(const wr_updating *call) {
    const wr_members_plan *plan = call->aggregate->prepared;
    if (plan->distinct && plan->plain) return add_distinct_texts(call);
    for (uint32_t at = 0; at < call->count; at++) {
        if (!add_row(call, wr_state_at(call->states, at), call->rows[at], !plan->distinct))
            return false;
    }
    return true;
}

static inline bool unite(WR_STEP_MERGE) {
    wr_member member;
    for (size_t offset = 0; wr_members_next(call->heap, from, &offset, &member);) {
        if (!add_distinct(call->heap, into, &member)) return false;
    }
    return true;
}

bool wr_members_merge(const wr_merging *call) {
    const wr_members_plan *plan = call->aggregate->prepared;
    return plan->distinct ? wr_merge_each(call, unite) : wr_piles_merge(call);
}

void wr_members_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    const wr_members_plan *plan = aggregate->prepared;
    if (plan->distinct) wr_heap_free(heap, ((wr_members *)state)->index);
    wr_pile_release(aggregate, heap, state);
}

// 0.0 equals -0.0, and '1 day' equals '24 hours'. Their sort keys are the same.
static bool add_identity(wr_binding *binding, wr_members_plan *plan) {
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

bool wr_members_bind(wr_binding *binding, uint32_t needed_count, bool ordered,
                     wr_members_plan *plan) {
    uint32_t count = binding->out->input_count;
    *plan = (wr_members_plan){.value_count = count,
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
