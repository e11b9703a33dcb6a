// approx_quantile. Values whose keys agree but for the last `shift` bits share a bucket, and the
// shift is the least that leaves at most BUCKETS_MAX of them, so the order of adding and merging
// does not matter. The key of a number or an interval is its bits as a double, which makes a
// bucket's width a fixed share of its values. That of a time is the time.
#include "expr/aggregate_quantile.h"
#include "expr/sketch.h"

enum { BUCKETS_MAX = 2048, SHIFT_MAX = 53 }; // that shift leaves only 2,048 keys

typedef struct {
    uint64_t low, high; // the least and the greatest value in it
    uint64_t count;
} bucket;

typedef struct {
    wr_sketch_entries buckets;
    uint64_t shift;
} digest;

static inline size_t count_of(const digest *self) {
    return self->buckets.pile.size / sizeof(bucket);
}

static inline uint64_t key_of(wr_kind kind, uint64_t word) {
    return kind == WR_INTERVAL ? wr_double_to_ordered((double)(int64_t)(word ^ WR_SIGN_BIT)) : word;
}

// The slot of the bucket that the word belongs in, or the empty one for it.
static WR_ALWAYS_INLINE uint32_t *probe(wr_heap *heap, const digest *self, wr_kind kind,
                                        uint64_t word) {
    const bucket *buckets = wr_heap_read(heap, self->buckets.pile.block);
    uint32_t *slots = wr_heap_edit(heap, self->buckets.index);
    const uint64_t key = key_of(kind, word) >> self->shift;
    size_t at = wr_sketch_mix(key) & self->buckets.mask;
    while (slots[at] && key_of(kind, buckets[slots[at] - 1].low) >> self->shift != key)
        at = (at + 1) & self->buckets.mask;
    return &slots[at];
}

static inline void absorb(bucket *into, bucket from) {
    *into = (bucket){WR_MIN(into->low, from.low), WR_MAX(into->high, from.high),
                     into->count + from.count};
}

// Makes the index afresh, and joins the buckets that now have one key.
static bool regroup(wr_heap *heap, digest *self, wr_kind kind, uint64_t shift) {
    const size_t count = count_of(self);
    // The one bucket too many, which is about to go, need not double the index.
    if (!wr_sketch_clear_index(heap, &self->buckets, WR_MIN(count, BUCKETS_MAX))) return false;
    self->shift = shift;
    uint32_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        bucket *buckets = wr_heap_edit(heap, self->buckets.pile.block);
        uint32_t *slot = probe(heap, self, kind, buckets[at].low);
        if (*slot) {
            absorb(&buckets[*slot - 1], buckets[at]);
        } else {
            buckets[kept] = buckets[at];
            *slot = ++kept;
        }
    }
    self->buckets.pile.size = kept * sizeof(bucket);
    return true;
}

static bool append(wr_heap *heap, digest *self, wr_kind kind, bucket added) {
    wr_pile *pile = &self->buckets.pile;
    const size_t count = count_of(self) + 1;
    if (count > BUCKETS_MAX && pile->size == wr_heap_size(heap, pile->block) &&
        !wr_heap_grow(heap, &pile->block, count * sizeof added)) // rather than double it
        return false;
    char *end = wr_pile_reserve(heap, pile, sizeof added);
    if (!end) return false;
    memcpy(end, &added, sizeof added);
    pile->size += sizeof added;
    if (wr_sketch_index_fits(&self->buckets, count)) {
        *probe(heap, self, kind, added.low) = (uint32_t)count;
        return true;
    }
    bool ok = count > BUCKETS_MAX || regroup(heap, self, kind, self->shift);
    while (ok && count_of(self) > BUCKETS_MAX) ok = regroup(heap, self, kind, self->shift + 1);
    return ok;
}

static WR_ALWAYS_INLINE bool add(wr_heap *heap, digest *self, wr_kind kind, bucket added) {
    const uint32_t number = self->buckets.index ? *probe(heap, self, kind, added.low) : 0;
    if (!number) return append(heap, self, kind, added);
    absorb((bucket *)wr_heap_edit(heap, self->buckets.pile.block) + number - 1, added);
    return true;
}

static inline bool add_double(WR_STEP_UPDATE) {
    const uint64_t word = wr_double_to_ordered(((const double *)values)[row] + 0.0);
    return add(call->heap, state, WR_DOUBLE, (bucket){word, word, 1});
}

static inline bool add_timestamp(WR_STEP_UPDATE) {
    const uint64_t word = ((const uint64_t *)values)[row] ^ WR_SIGN_BIT;
    return add(call->heap, state, WR_TIMESTAMP, (bucket){word, word, 1});
}

static inline bool add_interval(WR_STEP_UPDATE) {
    const uint64_t word = wr_interval_word(((const wr_interval *)values)[row]);
    return add(call->heap, state, WR_INTERVAL, (bucket){word, word, 1});
}

static bool digest_update(const wr_updating *call) {
    switch (call->aggregate->result.kind) {
    case WR_DOUBLE: return wr_update_each(call, add_double);
    case WR_TIMESTAMP: return wr_update_each(call, add_timestamp);
    default: return wr_update_each(call, add_interval);
    }
}

static bool copy_block(wr_heap *heap, wr_handle from, size_t size, wr_handle *out) {
    *out = wr_heap_alloc(heap, size);
    if (*out) memcpy(wr_heap_edit(heap, *out), wr_heap_read(heap, from), size);
    return *out != 0;
}

static inline bool unite(WR_STEP_MERGE) {
    digest *self = into;
    const digest *other = from;
    const wr_kind kind = call->aggregate->result.kind;
    if (count_of(other) && !self->buckets.pile.block) {
        const wr_sketch_entries *theirs = &other->buckets;
        *self = (digest){{.pile.size = theirs->pile.size, .mask = theirs->mask}, other->shift};
        return copy_block(call->heap, theirs->pile.block, theirs->pile.size,
                          &self->buckets.pile.block) &&
               copy_block(call->heap, theirs->index, (theirs->mask + 1) * sizeof(uint32_t),
                          &self->buckets.index);
    }
    if (other->shift > self->shift && !regroup(call->heap, self, kind, other->shift)) return false;
    for (size_t at = 0; at < count_of(other); at++) {
        const bucket *buckets = wr_heap_read(call->heap, other->buckets.pile.block);
        if (!add(call->heap, self, kind, buckets[at])) return false;
    }
    return true;
}

// The value that has `rank` others before it, if each bucket's are evenly spread. It shuffles them.
static uint64_t value_at(bucket *buckets, size_t count, uint64_t rank) {
    for (uint64_t chance = 0; count > 1;) {
        chance = wr_hash_word(chance, count);
        const bucket pivot = buckets[chance % count];
        buckets[chance % count] = buckets[count - 1];
        size_t below = 0;
        uint64_t passed = 0;
        for (size_t at = 0; at < count - 1; at++) {
            const bucket moved = buckets[at];
            buckets[at] = buckets[below];
            buckets[below] = moved;
            below += moved.low < pivot.low;
            passed += moved.low < pivot.low ? moved.count : 0;
        }
        buckets[count - 1] = buckets[below];
        buckets[below] = pivot;
        if (rank < passed) {
            count = below;
        } else if (rank < passed + pivot.count) {
            buckets += below, count = 1, rank -= passed;
        } else {
            buckets += below + 1, count -= below + 1, rank -= passed + pivot.count;
        }
    }
    if (buckets->count < 2) return buckets->low;
    return buckets->low +
           (uint64_t)((wr_u128)(buckets->high - buckets->low) * rank / (buckets->count - 1));
}

static inline bool give_quantile(WR_STEP_FINISH) {
    const digest *self = state;
    const size_t count = count_of(self);
    if (count == 0) return wr_finish_null(call, row);
    wr_handle copy;
    if (!copy_block(call->heap, self->buckets.pile.block, self->buckets.pile.size, &copy))
        return false;
    bucket *buckets = wr_heap_edit(call->heap, copy);
    uint64_t total = 0;
    for (size_t at = 0; at < count; at++) total += buckets[at].count;
    const uint64_t last = total - 1;
    const double position = *(const double *)call->aggregate->prepared * (double)last;
    const uint64_t rank = position < (double)last ? (uint64_t)position : last;
    const uint64_t low = value_at(buckets, count, rank);
    wr_bracket found = {low, low, position - (double)rank};
    if (found.share > 0) found.high = value_at(buckets, count, rank + 1);
    wr_heap_free(call->heap, copy);
    return wr_give_between(call, row, found);
}

static void digest_put(WR_STEP_PUT) {
    const digest *self = state;
    wr_put_uint(out, count_of(self));
    if (count_of(self)) wr_put_uint(out, self->shift);
    for (size_t at = 0; at < count_of(self); at++) {
        const bucket *saved = (const bucket *)wr_heap_read(heap, self->buckets.pile.block) + at;
        wr_put_uint(out, saved->count);
        wr_put_ranked(aggregate, saved->low, out);
        wr_put_uint(out, saved->high - saved->low);
    }
}

static bool digest_get(WR_STEP_GET) {
    digest *self = state;
    const wr_kind kind = aggregate->result.kind;
    const size_t count = wr_get_at_most(in, BUCKETS_MAX);
    if (count) self->shift = wr_get_at_most(in, SHIFT_MAX);
    uint64_t rows_left = UINT64_C(1) << 53;
    for (size_t at = 0; at < count; at++) {
        bucket saved = {.count = wr_get_at_most(in, rows_left)};
        rows_left -= saved.count;
        saved.low = wr_get_ranked(aggregate, in);
        saved.high = saved.low + wr_get_at_most(in, UINT64_MAX - saved.low);
        const bool is_one =
            (key_of(kind, saved.low) ^ key_of(kind, saved.high)) >> self->shift == 0;
        if (!wr_cursor_check(in, saved.count > 0 && is_one)) break;
        if (!add(heap, self, kind, saved)) return false;
    }
    return true;
}

static void digest_release(WR_SPARE const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    const digest *self = state;
    wr_heap_free(heap, self->buckets.pile.block);
    wr_heap_free(heap, self->buckets.index);
}

WR_MERGE_KERNEL(digest_merge, unite)
WR_FINISH_KERNEL(digest_finish, give_quantile)

bool wr_bind_approx_quantile(wr_binding *binding) {
    static const wr_aggregate_function function = {.update = digest_update,
                                                   .merge = digest_merge,
                                                   .finish = digest_finish,
                                                   .put = digest_put,
                                                   .get = digest_get,
                                                   .release = digest_release};
    if (!wr_bind_quantile(binding)) return false;
    binding->out->rereads = false;
    return wr_sketch_use(binding, &function, binding->out->result, sizeof(digest));
}
