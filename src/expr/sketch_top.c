// approx_top_k, by the counters of Misra and Gries. When there are too many, the better half stay,
// and each pays as much credit as the best of those that go had. So a value has come at least
// `count` times and at most `credit + paid`, and one with no counter at most `paid` times.
#include "data/print.h"
#include "data/range.h"
#include "expr/aggregate_quantile.h"
#include "expr/sketch.h"

#include <stdlib.h>

enum { K_MAX = 10000, COUNTERS_MIN = 1024, COUNTERS_FOR_EACH = 16, TIE_BITS = 10 };

typedef struct {
    uint64_t hash, count, credit;
    wr_held value;
} counter;

typedef struct {
    wr_sketch_entries counters;
    uint64_t paid;
} tally;

static inline size_t count_of(const tally *self) {
    return self->counters.pile.size / sizeof(counter);
}

static inline counter *counter_at(const wr_heap *heap, const tally *self, size_t at) {
    return (counter *)wr_heap_read(heap, self->counters.pile.block) + at;
}

static inline size_t counters_max(const wr_aggregate *aggregate) {
    const size_t k = ((const wr_sketch_plan *)aggregate->prepared)->size;
    return WR_MAX(COUNTERS_MIN, COUNTERS_FOR_EACH * k);
}

// Narrow values are equal if their hashes are.
static inline bool holds(const wr_heap *heap, wr_kind kind, const counter *found,
                         const void *slot) {
    if (wr_kind_width(kind) < sizeof(wr_scalar)) return true;
    const wr_scalar value = wr_held_read(heap, kind, &found->value);
    if (wr_kind_is_text(kind)) return wr_text_equal(&value.text, slot);
    if (kind == WR_DECIMAL) return value.i128 == *(const wr_i128 *)slot;
    return wr_interval_span(value.interval) == wr_interval_span(*(const wr_interval *)slot);
}

static void link_counter(wr_heap *heap, tally *self, size_t number) {
    uint32_t *slots = wr_heap_edit(heap, self->counters.index);
    size_t at = counter_at(heap, self, number)->hash & self->counters.mask;
    while (slots[at]) at = (at + 1) & self->counters.mask;
    slots[at] = (uint32_t)number + 1;
}

static bool reindex(wr_heap *heap, tally *self, size_t room) {
    if (!wr_sketch_clear_index(heap, &self->counters, room)) return false;
    for (size_t at = 0, count = count_of(self); at < count; at++) link_counter(heap, self, at);
    return true;
}

static bool append(wr_heap *heap, tally *self, wr_kind kind, const void *slot, counter added) {
    const size_t count = count_of(self);
    if (!wr_sketch_index_fits(&self->counters, count + 1) && !reindex(heap, self, count + 1))
        return false;
    char *end = wr_pile_reserve(heap, &self->counters.pile, sizeof added);
    if (!end || !wr_held_copy(heap, kind, slot, &added.value)) return false;
    memcpy(end, &added, sizeof added);
    self->counters.pile.size += sizeof added;
    link_counter(heap, self, count);
    return true;
}

// The value is in `slot`, not in `added`.
static WR_ALWAYS_INLINE bool add(wr_heap *heap, tally *self, wr_kind kind, const void *slot,
                                 counter added) {
    if (!self->counters.index) return append(heap, self, kind, slot, added);
    const uint32_t *slots = wr_heap_read(heap, self->counters.index);
    const size_t mask = self->counters.mask;
    for (size_t at = added.hash & mask; slots[at]; at = (at + 1) & mask) {
        counter *found = counter_at(heap, self, slots[at] - 1);
        if (found->hash != added.hash || !holds(heap, kind, found, slot)) continue;
        found->count += added.count;
        found->credit += added.credit;
        return true;
    }
    return append(heap, self, kind, slot, added);
}

// Hashes break ties, so that some counters stay even if all values came once.
static inline uint64_t merit_of(const counter *one) {
    return one->credit << TIE_BITS | one->hash >> (64 - TIE_BITS);
}

static bool prune(const wr_aggregate *aggregate, wr_heap *heap, tally *self) {
    const size_t count = count_of(self), last_to_go = count - counters_max(aggregate) / 2 - 1;
    const wr_handle block = wr_heap_alloc(heap, count * sizeof(uint64_t));
    if (!block) return false;
    uint64_t *merits = wr_heap_edit(heap, block);
    counter *counters = counter_at(heap, self, 0);
    for (size_t at = 0; at < count; at++) merits[at] = merit_of(&counters[at]);
    wr_select_rank(merits, count, last_to_go);
    const uint64_t bar = merits[last_to_go], price = bar >> TIE_BITS;
    wr_heap_free(heap, block);

    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        if (merit_of(&counters[at]) > bar) {
            counters[kept] = counters[at];
            counters[kept++].credit -= price;
        } else {
            wr_held_free(heap, wr_sketch_kind(aggregate), &counters[at].value);
        }
    }
    self->paid += price;
    self->counters.pile.size = kept * sizeof(counter);
    return reindex(heap, self, kept);
}

static inline bool make_room(const wr_aggregate *aggregate, wr_heap *heap, tally *self) {
    return WR_LIKELY(count_of(self) < counters_max(aggregate)) || prune(aggregate, heap, self);
}

static WR_ALWAYS_INLINE bool feed(const wr_aggregate *aggregate, wr_heap *heap, void *state,
                                  const void *slot, int64_t count) {
    const wr_kind kind = wr_sketch_kind(aggregate);
    const counter added = {
        .hash = wr_sketch_hash(kind, slot), .count = (uint64_t)count, .credit = (uint64_t)count};
    return add(heap, state, kind, slot, added) && make_room(aggregate, heap, state);
}

static inline bool add_row(WR_STEP_UPDATE) {
    return feed(call->aggregate, call->heap, state, wr_sketch_slot(call->inputs, row), 1);
}

static inline bool unite(WR_STEP_MERGE) {
    const tally *other = from;
    const wr_kind kind = wr_sketch_kind(call->aggregate);
    for (size_t at = 0; at < count_of(other); at++) {
        const counter *added = counter_at(call->heap, other, at);
        const wr_scalar value = wr_held_read(call->heap, kind, &added->value);
        if (!add(call->heap, into, kind, &value, *added)) return false;
    }
    ((tally *)into)->paid += other->paid;
    return make_room(call->aggregate, call->heap, into);
}

typedef struct {
    wr_value value;
    uint64_t count, error;
} leader;

static int compare_leaders(const void *left, const void *right) {
    const leader *a = left, *b = right;
    if (a->count != b->count) return a->count > b->count ? -1 : 1;
    return wr_scalar_compare(a->value.type.kind, &a->value.as, &b->value.as);
}

// Lists the counters whose counts are among the k greatest, ties included. `room` has a word for
// each counter.
static size_t list_leaders(const wr_finishing *call, const tally *self, size_t k, uint64_t *room,
                           leader *out) {
    const wr_type type = call->aggregate->inputs[0]->type;
    const counter *counters = counter_at(call->heap, self, 0);
    const size_t count = count_of(self);
    for (size_t at = 0; at < count; at++) room[at] = counters[at].count;
    wr_select_rank(room, count, count - k);
    size_t listed = 0;
    for (const counter *one = counters; one < counters + count; one++) {
        if (one->count < room[count - k]) continue;
        out[listed++] = (leader){{type, false, wr_held_read(call->heap, type.kind, &one->value)},
                                 one->count,
                                 one->credit + self->paid - one->count};
    }
    return listed;
}

static bool write_leaders(const wr_finishing *call, const void *state, wr_buffer *out) {
    const wr_sketch_plan *plan = call->aggregate->prepared;
    const size_t count = count_of(state), k = WR_MIN(count, plan->size);
    if (count == 0) return true;
    const wr_handle block = wr_heap_alloc(call->heap, count * (sizeof(leader) + sizeof(uint64_t)));
    if (!block) return false;
    leader *leaders = wr_heap_edit(call->heap, block);
    qsort(leaders, list_leaders(call, state, k, (void *)(leaders + count), leaders),
          sizeof *leaders, compare_leaders);
    for (size_t at = 0; at < k; at++) {
        wr_buffer_add_char(out, at ? ',' : '[');
        if (plan->variant == WR_TOP_COUNTS) wr_buffer_add_text(out, "{\"value\":");
        wr_print_json(out, &leaders[at].value);
        if (plan->variant == WR_TOP_COUNTS)
            wr_buffer_printf(out, ",\"count\":%" PRIu64 ",\"error\":%" PRIu64 "}",
                             leaders[at].count, leaders[at].error);
    }
    wr_buffer_add_char(out, ']');
    wr_heap_free(call->heap, block);
    return true;
}

static bool tally_finish(const wr_finishing *call) {
    return wr_sketch_finish_json(call, write_leaders);
}

static void tally_put(WR_STEP_PUT) {
    const tally *self = state;
    wr_put_uint(out, count_of(self));
    wr_put_uint(out, self->paid);
    for (size_t at = 0; at < count_of(self); at++) {
        const counter *saved = counter_at(heap, self, at);
        const wr_scalar value = wr_held_read(heap, wr_sketch_kind(aggregate), &saved->value);
        wr_put_uint(out, saved->count);
        wr_put_uint(out, saved->credit);
        wr_put_input(aggregate, 0, &value, out);
    }
}

static bool tally_get(WR_STEP_GET) {
    tally *self = state;
    const wr_kind kind = wr_sketch_kind(aggregate);
    const size_t count = wr_get_at_most(in, counters_max(aggregate) - 1);
    self->paid = (uint64_t)wr_get_row_count(in);
    uint64_t rows_left = UINT64_C(1) << 53;
    for (size_t at = 0; at < count; at++) {
        counter saved = {.count = wr_get_at_most(in, rows_left)};
        rows_left -= saved.count;
        saved.credit = wr_get_at_most(in, saved.count);
        const wr_value value = wr_get_input(aggregate, 0, in);
        if (!wr_cursor_check(in, saved.count > 0 && saved.count <= saved.credit + self->paid))
            break;
        saved.hash = wr_sketch_hash(kind, &value.as);
        if (!add(heap, self, kind, &value.as, saved)) return false;
    }
    return true;
}

static void tally_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    const tally *self = state;
    for (size_t at = 0; at < count_of(self); at++)
        wr_held_free(heap, wr_sketch_kind(aggregate), &counter_at(heap, self, at)->value);
    wr_heap_free(heap, self->counters.pile.block);
    wr_heap_free(heap, self->counters.index);
}

WR_UPDATE_KERNEL(tally_update, add_row)
WR_MERGE_KERNEL(tally_merge, unite)

bool wr_bind_top_k(wr_binding *binding) {
    static const wr_aggregate_function function = {.update = tally_update,
                                                   .merge = tally_merge,
                                                   .finish = tally_finish,
                                                   .put = tally_put,
                                                   .get = tally_get,
                                                   .release = tally_release};
    if (binding->request->distinct) {
        wr_error *err = binding->builder->err;
        wr_error_set(err, WR_BAD_SCRIPT, "%s cannot take DISTINCT, which makes all values tie",
                     binding->out->name);
        wr_error_hint(err, "Leave it out, or for any k different values, write "
                           "reservoir_sample(DISTINCT x, k).");
        return false;
    }
    wr_sketch_plan plan = {.feed = feed, .variant = binding->variant};
    return wr_sketch_read_size(binding, 1, "values", K_MAX, &plan.size) &&
           wr_binding_add(binding, wr_binding_settle(binding, binding->args[0], WR_TEXT)) &&
           wr_binding_prepare(binding, &plan, sizeof plan) &&
           wr_sketch_use(binding, &function, WR_TYPE(WR_JSON), sizeof(tally));
}
