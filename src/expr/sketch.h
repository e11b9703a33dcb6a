// What the approximate aggregates share. Each keeps a sketch, which is exact and small for a small
// group and stops growing at a fixed size. docs/summaries.md gives their errors.
#ifndef WR_SKETCH_H
#define WR_SKETCH_H

#include "base/hash.h"
#include "expr/aggregate_reversible.h"

// ---- Values

// A bijection in which every bit moves every other: the last step of SplitMix64.
static inline uint64_t wr_sketch_mix(uint64_t word) {
    word += 0x9E3779B97F4A7C15;
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
    word = (word ^ word >> 27) * 0x94D049BB133111EB;
    return word ^ word >> 31;
}

static inline uint64_t wr_sketch_mix_wide(wr_u128 value) {
    return wr_sketch_mix(wr_sketch_mix((uint64_t)(value >> 64)) ^ (uint64_t)value);
}

// The same for equal values. Checkpoints hold these, so they can never change.
static WR_ALWAYS_INLINE uint64_t wr_sketch_hash(wr_kind kind, const void *slot) {
    if (wr_kind_is_i64(kind)) return wr_sketch_mix(wr_load_u64(slot));
    if (wr_kind_is_text(kind)) {
        const wr_text *text = slot;
        if (text->size > WR_TEXT_INLINE) return wr_hash_bytes(wr_text_str(text));
        return wr_sketch_mix(wr_sketch_mix(text->words[0]) ^ text->words[1]);
    }
    switch (kind) {
    case WR_DOUBLE: return wr_sketch_mix(wr_double_to_ordered(*(const double *)slot + 0.0));
    case WR_DECIMAL: return wr_sketch_mix_wide(*(const wr_u128 *)slot);
    case WR_INTERVAL:
        return wr_sketch_mix_wide((wr_u128)wr_interval_span(*(const wr_interval *)slot));
    default: return wr_sketch_mix(*(const uint8_t *)slot);
    }
}

static inline const void *wr_sketch_slot(const wr_vector *input, uint32_t row) {
    return (const char *)input->values + row * wr_kind_width(input->type.kind);
}

static inline wr_kind wr_sketch_kind(const wr_aggregate *aggregate) {
    return aggregate->inputs[0]->type.kind;
}

// A copy of a value. Long text is in the heap, and has its handle in place of its pointer.
typedef struct {
    wr_scalar as;
} wr_held;

WR_MUST_USE bool wr_held_copy(wr_heap *heap, wr_kind kind, const void *slot, wr_held *out);

static inline bool wr_held_is_apart(wr_kind kind, const wr_held *held) {
    return wr_kind_is_text(kind) && held->as.text.size > WR_TEXT_INLINE;
}

static inline wr_scalar wr_held_read(const wr_heap *heap, wr_kind kind, const wr_held *held) {
    wr_scalar value = held->as;
    if (wr_held_is_apart(kind, held)) value.text.pointer = wr_heap_read(heap, value.text.words[1]);
    return value;
}

static inline void wr_held_free(wr_heap *heap, wr_kind kind, const wr_held *held) {
    if (wr_held_is_apart(kind, held)) wr_heap_free(heap, held->as.text.words[1]);
}

// ---- Entries: a pile of records of one size, which a table of their numbers finds by hash

typedef struct {
    wr_pile pile;
    wr_handle index; // a uint32_t for each slot: 0, or an entry's number from 1
    uint64_t mask;   // the number of slots, less one
} wr_sketch_entries;

// Gives them an empty index with room for `count`. On failure the old one stays.
WR_MUST_USE bool wr_sketch_clear_index(wr_heap *heap, wr_sketch_entries *entries, size_t count);

static inline bool wr_sketch_index_fits(const wr_sketch_entries *entries, size_t count) {
    return 2 * count <= entries->mask + 1;
}

// ---- Finishing

// Writes the result of a state as JSON, or nothing for NULL. False if memory ran out.
typedef bool wr_sketch_writer(const wr_finishing *call, const void *state, wr_buffer *out);

WR_MUST_USE bool wr_sketch_finish_json(const wr_finishing *call, wr_sketch_writer *write);

// ---- Binding

// Adds a value `count` times to a sketch that has not had it yet.
typedef bool wr_sketch_feeder(const wr_aggregate *aggregate, wr_heap *heap, void *state,
                              const void *slot, int64_t count);

// The `prepared` of a sketch that gives JSON starts with this.
typedef struct {
    wr_sketch_feeder *feed;
    uint32_t size; // how many values or buckets were asked for
    int variant;
    bool distinct;
} wr_sketch_plan;

// Reads argument `at`, which the message calls `what`: a constant from 1 to `most`.
WR_MUST_USE bool wr_sketch_read_size(wr_binding *binding, uint32_t at, const char *what,
                                     uint32_t most, uint32_t *out);

// As wr_binding_use(), for a state that uses the heap but does not grow.
bool wr_sketch_use(wr_binding *binding, const wr_aggregate_function *function, wr_type result,
                   size_t state_size);

// Whether a bound function is one of these, and whether it tells rows apart by their order key.
bool wr_aggregate_is_sketch(const wr_aggregate *aggregate);
bool wr_aggregate_samples(const wr_aggregate *aggregate);

bool wr_bind_approx_count(wr_binding *binding);
bool wr_bind_approx_quantile(wr_binding *binding);
bool wr_bind_reservoir(wr_binding *binding);
bool wr_bind_equi_width(wr_binding *binding);

enum { WR_TOP_VALUES, WR_TOP_COUNTS };
bool wr_bind_top_k(wr_binding *binding);

enum { WR_EQUI_WIDTH, WR_EQUI_HEIGHT, WR_MAX_DIFF, WR_V_OPTIMAL };
bool wr_bind_sampled_histogram(wr_binding *binding);

// No sketch can take a row back. These keep the values: the first counts them exactly, and the
// second makes a sketch of them for each result.
bool wr_reverse_approx_count(wr_binding *binding);
bool wr_reverse_sketch(wr_binding *binding);

#endif
