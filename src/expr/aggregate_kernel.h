// What the aggregate functions share: their table of kernels, the steps of binding, and loops
// that turn a function of one row or one state into a kernel by inlining it.
#ifndef WR_AGGREGATE_KERNEL_H
#define WR_AGGREGATE_KERNEL_H

#include "data/value_codec.h"
#include "expr/aggregate.h"
#include "state/pile.h"

#include <math.h>

// ---- Kernels

// The arguments of wr_aggregate_update, _change, _merge and _finish.
typedef struct {
    const wr_aggregate *aggregate;
    wr_heap *heap;
    wr_states states;
    uint32_t count;
    const wr_vector *inputs;
    const uint32_t *rows;
} wr_updating;

typedef struct {
    const wr_aggregate *aggregate;
    wr_heap *heap;
    wr_states states;
    const wr_changes *changes;
    wr_arena *scratch;
    uint32_t *applied;
} wr_changing;

typedef struct {
    const wr_aggregate *aggregate;
    wr_heap *heap;
    wr_states into, from;
    uint32_t count;
} wr_merging;

typedef struct {
    const wr_aggregate *aggregate;
    wr_heap *heap;
    wr_states states;
    uint32_t count;
    wr_arena *arena;
    wr_vector *out; // has room for the results
    wr_failures *failures;
} wr_finishing;

// The parameters of a step, few of which need them all. It returns false if memory ran out.
#define WR_SPARE __attribute__((unused))
#define WR_STEP_PUT                                                                                \
    WR_SPARE const wr_aggregate *aggregate, WR_SPARE const wr_heap *heap,                          \
        WR_SPARE const void *state, WR_SPARE wr_buffer *out
#define WR_STEP_GET                                                                                \
    WR_SPARE const wr_aggregate *aggregate, WR_SPARE wr_heap *heap, WR_SPARE void *state,          \
        WR_SPARE wr_cursor *in, WR_SPARE wr_arena *scratch
#define WR_STEP_UPDATE                                                                             \
    WR_SPARE const wr_updating *call, void *state, WR_SPARE const void *values,                    \
        WR_SPARE uint32_t row
#define WR_STEP_MERGE WR_SPARE const wr_merging *call, void *into, const void *from
#define WR_STEP_FINISH const wr_finishing *call, const void *state, uint32_t row

typedef struct wr_aggregate_function {
    bool (*update)(const wr_updating *call);
    bool (*merge)(const wr_merging *call);
    bool (*finish)(const wr_finishing *call);

    // Every function has these. What they write is part of the state format, and can never change.
    // The row counts of a reversible form come before it, and are not theirs to see to.
    void (*put)(WR_STEP_PUT);
    bool (*get)(WR_STEP_GET);

    // Only for one that grows, and is not reversible.
    size_t (*bulk)(const void *state);

    // Of one state; NULL if the function never uses the heap.
    void (*release)(const wr_aggregate *aggregate, wr_heap *heap, void *state);

    // What a reversible form has in place of the first two.
    bool (*change)(const wr_changing *call);
} wr_aggregate_function;

static inline void *wr_state_at(wr_states states, size_t at) {
    return states.records[at] + states.offset;
}

typedef bool wr_update_step(WR_STEP_UPDATE);
typedef bool wr_merge_step(WR_STEP_MERGE);
typedef bool wr_finish_step(WR_STEP_FINISH);

// Takes the rows in which the first input, whose array is `values`, is not NULL.
static WR_ALWAYS_INLINE bool wr_update_each(const wr_updating *call, wr_update_step *step) {
    // Copied, or each store to a state would force the compiler to load them again.
    const wr_states states = call->states;
    const uint32_t *rows = call->rows;
    const size_t count = call->count;
    const void *values = call->inputs[0].values;
    const uint64_t *valid = call->inputs[0].valid;
    if (!valid) {
        for (size_t at = 0; at < count; at++) {
            if (!step(call, wr_state_at(states, at), values, rows[at])) return false;
        }
        return true;
    }
    for (size_t at = 0; at < count; at++) {
        if (wr_bit(valid, rows[at]) && !step(call, wr_state_at(states, at), values, rows[at]))
            return false;
    }
    return true;
}

static WR_ALWAYS_INLINE bool wr_merge_each(const wr_merging *call, wr_merge_step *step) {
    const wr_states into = call->into, from = call->from;
    for (size_t at = 0, count = call->count; at < count; at++) {
        if (!step(call, wr_state_at(into, at), wr_state_at(from, at))) return false;
    }
    return true;
}

static WR_ALWAYS_INLINE bool wr_finish_each(const wr_finishing *call, wr_finish_step *step) {
    const wr_states states = call->states;
    for (uint32_t row = 0, count = call->count; row < count; row++) {
        if (!step(call, wr_state_at(states, row), row)) return false;
    }
    return true;
}

// Each of these defines a kernel that is nothing but one of those loops.
#define WR_UPDATE_KERNEL(name, step)                                                               \
    static bool name(const wr_updating *call) {                                                    \
        return wr_update_each(call, step);                                                         \
    }
#define WR_MERGE_KERNEL(name, step)                                                                \
    static bool name(const wr_merging *call) {                                                     \
        return wr_merge_each(call, step);                                                          \
    }
#define WR_FINISH_KERNEL(name, step)                                                               \
    static bool name(const wr_finishing *call) {                                                   \
        return wr_finish_each(call, step);                                                         \
    }

WR_MUST_USE bool wr_finish_null(const wr_finishing *call, uint32_t row);
WR_MUST_USE WR_COLD bool wr_finish_out_of_range(const wr_finishing *call, uint32_t row);

#define WR_SIGN_BIT (UINT64_C(1) << 63)

// A word that sorts as the double does, with NaN greatest. It is neither 0 nor all ones.
static inline uint64_t wr_double_to_ordered(double value) {
    uint64_t bits = isnan(value) ? UINT64_C(0x7FF8) << 48 : wr_load_u64(&value);
    return bits ^ ((0 - (bits >> 63)) | WR_SIGN_BIT);
}

static inline double wr_double_from_ordered(uint64_t word) {
    word ^= ((word >> 63) - 1) | WR_SIGN_BIT;
    double value;
    memcpy(&value, &word, sizeof value);
    return value;
}

// Kernels for a state that is one pile.
WR_MUST_USE bool wr_piles_merge(const wr_merging *call);
size_t wr_pile_bulk(const void *state);
void wr_pile_release(const wr_aggregate *aggregate, wr_heap *heap, void *state);

// ---- Saving

// No run has counted more rows, or added up more, and states within these cannot overflow.
static inline int64_t wr_get_row_count(wr_cursor *in) {
    return (int64_t)wr_get_at_most(in, UINT64_C(1) << 53);
}

static inline wr_i128 wr_get_total(wr_cursor *in) {
    const wr_i128 total = wr_get_i128(in), limit = (wr_i128)1 << 117;
    return wr_cursor_check(in, -limit <= total && total <= limit) ? total : 0;
}

// A value of one of the aggregate's inputs, which may be its order key, and is not NULL.
void wr_put_input(const wr_aggregate *aggregate, uint32_t input, const void *slot, wr_buffer *out);
wr_value wr_get_input(const wr_aggregate *aggregate, uint32_t input, wr_cursor *in);

// A vector of one row, which borrows the value.
static inline wr_vector wr_vector_of(wr_value *value) {
    static const uint64_t none_valid = 0;
    return (wr_vector){.type = value->type,
                       .values = &value->as,
                       .valid = value->null ? (uint64_t *)&none_valid : NULL};
}

// Adds the first row of `inputs` to one state.
WR_MUST_USE static inline bool wr_update_one(const wr_aggregate *aggregate, wr_heap *heap,
                                             void *state, const wr_vector *inputs) {
    char *record = state;
    return wr_aggregate_update(aggregate, heap, (wr_states){&record, 0}, inputs, wr_all_rows, 1);
}

// ---- Binding. Whatever returns false or NULL has set the builder's error.

typedef struct {
    wr_expr_builder *builder;
    const wr_aggregate_request *request; // has as many arguments as the function takes
    const wr_expr *const *args;
    int variant; // which function of its family
    wr_aggregate *out;
    const wr_expr **inputs; // out->inputs, with room for two more than the arguments
} wr_binding;

// Passes on a NULL expression as false.
WR_MUST_USE bool wr_binding_add(wr_binding *binding, const wr_expr *input);

// Adds the order key, a DECIMAL or BYTES that is never NULL, unless there are no order terms.
WR_MUST_USE bool wr_binding_add_order(wr_binding *binding);

// The argument as `kind` if it has no type of its own yet; else as it is.
const wr_expr *wr_binding_settle(wr_binding *binding, const wr_expr *arg, wr_kind kind);

const wr_expr *wr_binding_double(wr_binding *binding, const wr_expr *arg); // of any number
const wr_expr *wr_binding_comparable(wr_binding *binding, const wr_expr *arg);

// These two always return false. `wanted` follows "needs": "a number".
bool wr_binding_refuse(wr_binding *binding, const wr_expr *arg, const char *wanted);
bool wr_binding_no_memory(wr_binding *binding);

// Copies `plan` to be the aggregate's `prepared`.
WR_MUST_USE bool wr_binding_prepare(wr_binding *binding, const void *plan, size_t size);

// Completes the aggregate, and returns true.
bool wr_binding_use(wr_binding *binding, const wr_aggregate_function *function, wr_type result,
                    size_t state_size);

// The variants of the functions that choose one value or row.
enum { WR_LEAST = -1, WR_GREATEST = 1 };

bool wr_bind_count(wr_binding *binding);
bool wr_bind_sum(wr_binding *binding);
bool wr_bind_avg(wr_binding *binding);
bool wr_bind_extreme(wr_binding *binding);
bool wr_bind_boolean_extreme(wr_binding *binding);
bool wr_bind_wide_extreme(wr_binding *binding); // of the input that has been added
bool wr_bind_arg_extreme(wr_binding *binding);
bool wr_bind_first_or_last(wr_binding *binding);
bool wr_bind_corr(wr_binding *binding);
bool wr_bind_quantile(wr_binding *binding);
bool wr_bind_string_agg(wr_binding *binding);
bool wr_bind_array_agg(wr_binding *binding);
bool wr_bind_merge_agg(wr_binding *binding);
bool wr_bind_rows(wr_binding *binding);

enum { WR_SPREAD_OF_SAMPLE = 1, WR_SPREAD_ROOT = 2 }; // flags
bool wr_bind_spread(wr_binding *binding);

// Turns a bound aggregate into one of its inputs' distinct values.
bool wr_bind_distinct(wr_binding *binding, bool only_counts);

#endif
