// DISTINCT for the functions that add their values up. The state is a set of the values, which
// are fed to the plain function at the finish. One value of 8 bytes goes in a table of words;
// anything else is kept as members.
#include "base/hash.h"
#include "data/row_codec.h"
#include "expr/aggregate_members.h"

#include <stdlib.h>

typedef struct {
    wr_members_plan members;
    bool of_words;
    bool only_counts;
    wr_aggregate plain;
} distinct_plan;

// ---- Sets of words

// Open-addressed. An empty slot is 0, so that word is noted apart.
typedef struct {
    wr_handle table;
    uint32_t count; // in the table
    uint8_t bits;
    bool has_zero;
} word_set;

static inline size_t home_of(uint64_t word, unsigned bits) {
    return wr_hash_word(0, word) >> (64 - bits);
}

// The slot that holds the word, or else the empty one where it belongs.
static inline size_t probe(const uint64_t *slots, unsigned bits, uint64_t word) {
    size_t at = home_of(word, bits);
    while (slots[at] != word && slots[at]) at = (at + 1) & (((size_t)1 << bits) - 1);
    return at;
}

static size_t capacity_of(const word_set *set) {
    return set->table ? (size_t)1 << set->bits : 0;
}

static bool reserve_words(wr_heap *heap, word_set *set, size_t count) {
    uint32_t bits = wr_set_bits(count);
    if (bits <= set->bits) return true;
    wr_handle table = wr_set_slots(heap, bits);
    if (!table) return false;
    uint64_t *slots = wr_heap_edit(heap, table);
    for (size_t at = 0; at < capacity_of(set); at++) {
        uint64_t word = ((const uint64_t *)wr_heap_read(heap, set->table))[at];
        if (word) slots[probe(slots, bits, word)] = word;
    }
    wr_heap_free(heap, set->table);
    set->table = table;
    set->bits = (uint8_t)bits;
    return true;
}

static inline bool add_word(wr_heap *heap, word_set *set, uint64_t word) {
    if (word == 0) return set->has_zero = true;
    size_t count = (size_t)set->count + 1;
    if (WR_UNLIKELY(wr_set_bits(count) > set->bits) && !reserve_words(heap, set, count))
        return false;
    const uint64_t *slots = wr_heap_read(heap, set->table);
    size_t at = probe(slots, set->bits, word);
    if (slots[at]) return true;
    ((uint64_t *)wr_heap_edit(heap, set->table))[at] = word;
    set->count++;
    return true;
}

// Equal doubles get the same word: there is one zero, and one NaN.
static inline uint64_t word_at(const wr_vector *input, uint32_t row) {
    if (input->type.kind != WR_DOUBLE) return (uint64_t)input->i64[row];
    double value = isnan(input->f64[row]) ? NAN : input->f64[row] + 0.0;
    return wr_load_u64(&value);
}

static bool words_update(const wr_updating *call) {
    enum { PREFETCH_AHEAD = 32 };
    const wr_vector input = call->inputs[0];
    const wr_states states = call->states;
    for (uint32_t at = 0; at < call->count; at++) {
        uint32_t ahead = WR_MIN(at + PREFETCH_AHEAD, call->count - 1), row = call->rows[at];
        const word_set *later = wr_state_at(states, ahead);
        if (later->table) {
            wr_prefetch((const uint64_t *)wr_heap_read(call->heap, later->table) +
                        home_of(word_at(&input, call->rows[ahead]), later->bits));
        }
        if (wr_vector_has(&input, row) &&
            !add_word(call->heap, wr_state_at(states, at), word_at(&input, row)))
            return false;
    }
    return true;
}

static inline bool unite_words(WR_STEP_MERGE) {
    word_set *set = into;
    const word_set *other = from;
    set->has_zero |= other->has_zero;
    if (other->count == 0) return true;
    // Words come in the order of their hashes, and would pile up at the start of a small table.
    if (!reserve_words(call->heap, set, (size_t)set->count + other->count)) return false;
    const uint64_t *words = wr_heap_read(call->heap, other->table);
    uint64_t *slots = wr_heap_edit(call->heap, set->table);
    if (set->count == 0 && set->bits == other->bits) {
        memcpy(slots, words, capacity_of(other) * sizeof *words);
        set->count = other->count;
        return true;
    }
    for (size_t at = 0; at < capacity_of(other); at++) {
        if (!words[at]) continue;
        uint64_t *slot = &slots[probe(slots, set->bits, words[at])];
        set->count += !*slot;
        *slot = words[at];
    }
    return true;
}

WR_MERGE_KERNEL(words_merge, unite_words)

static void words_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    (void)aggregate;
    wr_heap_free(heap, ((word_set *)state)->table);
}

static size_t words_bulk(const void *state) {
    return ((const word_set *)state)->count * sizeof(uint64_t);
}

static void put_word(const wr_aggregate *aggregate, uint64_t word, wr_buffer *out) {
    wr_put_input(aggregate, 0, &word, out);
}

static void words_put(WR_STEP_PUT) {
    const word_set *set = state;
    wr_put_uint(out, (uint64_t)set->count + set->has_zero);
    if (set->has_zero) put_word(aggregate, 0, out);
    for (size_t at = 0; at < capacity_of(set); at++) {
        const uint64_t word = ((const uint64_t *)wr_heap_read(heap, set->table))[at];
        if (word) put_word(aggregate, word, out);
    }
}

static bool words_get(WR_STEP_GET) {
    const size_t count = wr_get_count(in);
    if (count && !reserve_words(heap, state, count)) return false;
    for (size_t at = 0; at < count; at++) {
        wr_value value = wr_get_input(aggregate, 0, in);
        const wr_vector input = wr_vector_of(&value);
        if (!add_word(heap, state, word_at(&input, 0))) return false;
    }
    return true;
}

// ---- Finishing

enum { FEED_ROWS = 256, FEED_INPUTS_MAX = 2 };

// Values on their way to one state of the plain function. None is NULL or text.
typedef struct {
    const wr_finishing *call;
    const wr_aggregate *plain;
    char *state;
    wr_vector inputs[FEED_INPUTS_MAX];
    uint32_t count;
} feeder;

static bool flush(feeder *feed) {
    char *records[FEED_ROWS];
    uint32_t count = feed->count;
    for (uint32_t at = 0; at < count; at++) records[at] = feed->state;
    feed->count = 0;
    return count == 0 || wr_aggregate_update(feed->plain, feed->call->heap, (wr_states){records, 0},
                                             feed->inputs, wr_all_rows, count);
}

static bool feed_word(feeder *feed, uint64_t word) {
    memcpy(&feed->inputs[0].i64[feed->count], &word, sizeof word);
    return ++feed->count < FEED_ROWS || flush(feed);
}

static int compare_words(const void *a, const void *b) {
    return (wr_load_u64(a) > wr_load_u64(b)) - (wr_load_u64(a) < wr_load_u64(b));
}

// Doubles are sorted, so that how they round depends on the set and not on its table's history.
static bool feed_words(feeder *feed, const word_set *set) {
    if (set->has_zero && !feed_word(feed, 0)) return false;
    if (!set->count) return flush(feed);
    wr_heap *heap = feed->call->heap;
    const wr_handle block = wr_heap_alloc(heap, set->count * sizeof(uint64_t));
    if (!block) return false;
    uint64_t *words = wr_heap_edit(heap, block);
    const uint64_t *slots = wr_heap_read(heap, set->table);
    for (size_t at = 0, count = 0; count < set->count; at++) {
        words[count] = slots[at];
        count += slots[at] != 0;
    }
    if (feed->inputs[0].type.kind == WR_DOUBLE)
        qsort(words, set->count, sizeof *words, compare_words);
    bool ok = true;
    for (size_t at = 0; ok && at < set->count; at++) ok = feed_word(feed, words[at]);
    wr_heap_free(heap, block);
    return ok && flush(feed);
}

static bool feed_members(feeder *feed, const wr_pile *pile) {
    wr_member member;
    for (size_t offset = 0; wr_members_next(feed->call->heap, pile, &offset, &member);) {
        if (!wr_row_decode(member.value.data, feed->inputs, feed->plain->input_count, feed->count,
                           FEED_ROWS, feed->call->arena) ||
            (++feed->count == FEED_ROWS && !flush(feed)))
            return false;
    }
    return flush(feed);
}

static bool finish_plainly(const wr_finishing *call, const distinct_plan *plan) {
    const wr_aggregate *plain = &plan->plain;
    assert(plain->input_count > 0 && plain->input_count <= FEED_INPUTS_MAX);
    feeder feed = {.call = call, .plain = plain};
    char **records = WR_NEW_RAW(call->arena, char *, call->count);
    char *states = wr_arena_zeroed(call->arena, (size_t)call->count * plain->state_size);
    bool ok = records && states;
    for (uint32_t at = 0; ok && at < plain->input_count; at++)
        ok = wr_vector_init(&feed.inputs[at], plain->inputs[at]->type, FEED_ROWS, call->arena);

    wr_finishing plain_call = *call;
    plain_call.aggregate = plain;
    plain_call.states = (wr_states){records, 0};
    uint32_t fed = 0;
    for (; ok && fed < call->count; fed++) {
        feed.state = records[fed] = states + (size_t)fed * plain->state_size;
        const void *set = wr_state_at(call->states, fed);
        ok = plan->of_words ? feed_words(&feed, set) : feed_members(&feed, set);
    }
    ok = ok && plain->function->finish(&plain_call);
    wr_aggregate_release(plain, call->heap, plain_call.states, fed);
    return ok;
}

static inline bool give_word_count(WR_STEP_FINISH) {
    const word_set *set = state;
    call->out->i64[row] = (int64_t)set->count + set->has_zero;
    return true;
}

static inline bool give_member_count(WR_STEP_FINISH) {
    call->out->i64[row] = ((const wr_members *)state)->count;
    return true;
}

static bool distinct_finish(const wr_finishing *call) {
    const distinct_plan *plan = call->aggregate->prepared;
    if (!plan->only_counts) return finish_plainly(call, plan);
    return plan->of_words ? wr_finish_each(call, give_word_count)
                          : wr_finish_each(call, give_member_count);
}

bool wr_bind_distinct(wr_binding *binding, bool only_counts) {
    static const wr_aggregate_function of_words = {.update = words_update,
                                                   .merge = words_merge,
                                                   .finish = distinct_finish,
                                                   .put = words_put,
                                                   .get = words_get,
                                                   .bulk = words_bulk,
                                                   .release = words_release},
                                       of_members = {.update = wr_members_update,
                                                     .merge = wr_members_merge,
                                                     .finish = distinct_finish,
                                                     .put = wr_members_put,
                                                     .get = wr_members_get,
                                                     .bulk = wr_pile_bulk,
                                                     .release = wr_members_release};
    uint32_t count = binding->out->input_count;
    distinct_plan plan = {.of_words = count == 1 && wr_kind_width(binding->inputs[0]->type.kind) ==
                                                        sizeof(uint64_t),
                          .only_counts = only_counts,
                          .plain = *binding->out};
    if (plan.of_words) {
        wr_binding_use(binding, &of_words, plan.plain.result, sizeof(word_set));
    } else {
        if (!wr_members_bind(binding, count, false, &plan.members)) return false;
        wr_binding_use(binding, &of_members, plan.plain.result, sizeof(wr_members));
    }
    binding->out->rereads = !only_counts;
    return wr_binding_prepare(binding, &plan, sizeof plan);
}
