// approx_count_distinct. The state is the set of the values' hashes, until that would outgrow the
// registers of a HyperLogLog. Either way it depends only on which values there were.
#include "expr/sketch.h"

enum { INDEX_BITS = 14, REGISTERS = 1 << INDEX_BITS, RANK_MAX = 64 - INDEX_BITS + 1 };
enum { HASHES_MAX = 1024 };

typedef struct {
    uint8_t ranks[REGISTERS];
    uint16_t tally[RANK_MAX + 1]; // how many registers have each rank, so that finishing is quick
} registers;

typedef struct {
    wr_handle block; // registers, or an open-addressed table of hashes that is at most half full
    uint16_t count, slots;
    bool has_registers;
} counter;

static inline void raise_register(registers *all, uint64_t hash) {
    uint8_t *rank = &all->ranks[hash >> (64 - INDEX_BITS)];
    const int seen = __builtin_clzll(hash << INDEX_BITS | 1 << (INDEX_BITS - 1)) + 1;
    if (WR_LIKELY(seen <= *rank)) return;
    all->tally[*rank]--;
    all->tally[seen]++;
    *rank = (uint8_t)seen;
}

static void tally_ranks(registers *all) {
    memset(all->tally, 0, sizeof all->tally);
    for (size_t at = 0; at < REGISTERS; at++) all->tally[all->ranks[at]]++;
}

static inline uint64_t *probe(uint64_t *table, size_t slots, uint64_t hash) {
    size_t at = hash & (slots - 1);
    while (table[at] && table[at] != hash) at = (at + 1) & (slots - 1);
    return &table[at];
}

// Moves the hashes to a table of so many slots, or with 0, to registers.
static bool rebuild(wr_heap *heap, counter *self, size_t slots) {
    const size_t size = slots ? slots * sizeof(uint64_t) : sizeof(registers);
    const wr_handle block = wr_heap_alloc(heap, size);
    if (!block) return false;
    void *fresh = memset(wr_heap_edit(heap, block), 0, size);
    if (!slots) ((registers *)fresh)->tally[0] = REGISTERS;
    for (size_t at = 0; at < self->slots; at++) {
        const uint64_t hash = ((const uint64_t *)wr_heap_read(heap, self->block))[at];
        if (hash && slots) *probe(fresh, slots, hash) = hash;
        if (hash && !slots) raise_register(fresh, hash);
    }
    wr_heap_free(heap, self->block);
    *self = (counter){block, self->count, (uint16_t)slots, !slots};
    return true;
}

static WR_ALWAYS_INLINE bool add_hash(wr_heap *heap, counter *self, uint64_t hash) {
    hash += !hash; // 0 marks an empty slot
    if (!self->has_registers) {
        if (self->slots && *probe(wr_heap_edit(heap, self->block), self->slots, hash)) return true;
        if (2 * self->count == self->slots &&
            !rebuild(heap, self, self->count == HASHES_MAX ? 0 : WR_MAX(2 * self->slots, 4)))
            return false;
    }
    if (self->has_registers) {
        raise_register(wr_heap_edit(heap, self->block), hash);
    } else {
        *probe(wr_heap_edit(heap, self->block), self->slots, hash) = hash;
        self->count++;
    }
    return true;
}

static inline bool add_integer(WR_STEP_UPDATE) {
    return add_hash(call->heap, state, wr_sketch_hash(WR_BIGINT, (const int64_t *)values + row));
}

static inline bool add_any(WR_STEP_UPDATE) {
    return add_hash(call->heap, state,
                    wr_sketch_hash(call->inputs->type.kind, wr_sketch_slot(call->inputs, row)));
}

static bool counter_update(const wr_updating *call) {
    return wr_kind_is_i64(call->inputs->type.kind) ? wr_update_each(call, add_integer)
                                                   : wr_update_each(call, add_any);
}

static inline bool unite(WR_STEP_MERGE) {
    counter *self = into;
    const counter *other = from;
    if (!other->block) return true;
    const size_t size = other->slots ? other->slots * sizeof(uint64_t) : sizeof(registers);
    if (!self->block) {
        const wr_handle block = wr_heap_alloc(call->heap, size);
        if (!block) return false;
        memcpy(wr_heap_edit(call->heap, block), wr_heap_read(call->heap, other->block), size);
        *self = *other;
        self->block = block;
        return true;
    }
    for (size_t at = 0; at < other->slots; at++) {
        const uint64_t hash = ((const uint64_t *)wr_heap_read(call->heap, other->block))[at];
        if (hash && !add_hash(call->heap, self, hash)) return false;
    }
    if (!other->has_registers) return true;
    if (!self->has_registers && !rebuild(call->heap, self, 0)) return false;
    registers *restrict ours = wr_heap_edit(call->heap, self->block);
    const registers *restrict theirs = wr_heap_read(call->heap, other->block);
    for (size_t at = 0; at < REGISTERS; at++)
        ours->ranks[at] = WR_MAX(ours->ranks[at], theirs->ranks[at]);
    tally_ranks(ours);
    return true;
}

// What the empty registers, a share of all that is less than 1, stand for.
static double sigma(double share) {
    double sum = share, weight = 1;
    while (share > 0x1p-60) {
        share *= share;
        sum += share * weight;
        weight *= 2;
    }
    return sum;
}

// Ertl's improved estimator, which needs no table of biases. Its correction for full registers is
// left out, since it would take some 2^60 values to matter.
static int64_t estimate(const registers *all) {
    double sum = 0;
    for (size_t rank = RANK_MAX; rank > 0; rank--) sum = (sum + all->tally[rank]) / 2;
    sum += REGISTERS * sigma((double)all->tally[0] / REGISTERS);
    const double count = (double)REGISTERS * REGISTERS / (2 * M_LN2 * sum);
    return llround(fmin(fmax(count, HASHES_MAX + 1), 0x1p62));
}

static inline bool give_count(WR_STEP_FINISH) {
    const counter *self = state;
    call->out->i64[row] =
        self->has_registers ? estimate(wr_heap_read(call->heap, self->block)) : self->count;
    return true;
}

static void counter_put(WR_STEP_PUT) {
    const counter *self = state;
    wr_put_uint(out, self->has_registers ? HASHES_MAX + 1 : self->count);
    if (self->has_registers)
        wr_buffer_add(out, (wr_str){wr_heap_read(heap, self->block), REGISTERS});
    for (size_t at = 0; at < self->slots; at++) {
        const uint64_t hash = ((const uint64_t *)wr_heap_read(heap, self->block))[at];
        if (hash) wr_put_word(out, hash);
    }
}

static bool get_registers(wr_heap *heap, counter *self, wr_cursor *in) {
    const wr_str ranks = wr_get_span(in, REGISTERS);
    uint8_t greatest = 0;
    for (size_t at = 0; at < ranks.size; at++) greatest = WR_MAX(greatest, (uint8_t)ranks.data[at]);
    if (!wr_cursor_check(in, greatest > 0 && greatest <= RANK_MAX)) return true;
    if (!rebuild(heap, self, 0)) return false;
    registers *all = wr_heap_edit(heap, self->block);
    memcpy(all->ranks, ranks.data, REGISTERS);
    tally_ranks(all);
    return true;
}

static bool counter_get(WR_STEP_GET) {
    const size_t count = wr_get_at_most(in, HASHES_MAX + 1);
    if (count > HASHES_MAX) return get_registers(heap, state, in);
    for (size_t at = 0; at < count && !in->is_bad; at++) {
        if (!add_hash(heap, state, wr_get_word(in))) return false;
    }
    return true;
}

static void counter_release(WR_SPARE const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    wr_heap_free(heap, ((counter *)state)->block);
}

WR_MERGE_KERNEL(counter_merge, unite)
WR_FINISH_KERNEL(counter_finish, give_count)

bool wr_bind_approx_count(wr_binding *binding) {
    static const wr_aggregate_function function = {.update = counter_update,
                                                   .merge = counter_merge,
                                                   .finish = counter_finish,
                                                   .put = counter_put,
                                                   .get = counter_get,
                                                   .release = counter_release};
    return wr_binding_add(binding, wr_binding_settle(binding, binding->args[0], WR_TEXT)) &&
           wr_sketch_use(binding, &function, WR_TYPE(WR_BIGINT), sizeof(counter));
}

bool wr_reverse_approx_count(wr_binding *binding) {
    return wr_reverse_count(binding) && wr_reverse_distinct(binding);
}
