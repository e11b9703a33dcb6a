// What the reversible forms of the aggregate functions share. Each keeps what it needs to undo any
// row exactly, so its result depends only on the rows that are there, never on those that have
// left.
#ifndef WR_AGGREGATE_REVERSIBLE_H
#define WR_AGGREGATE_REVERSIBLE_H

#include "expr/aggregate_kernel.h"
#include "state/multiset.h"

// Every state starts with this.
typedef struct {
    int64_t taken;
    int64_t skipped; // by a FILTER, or for a NULL
} wr_row_counts;

// Every `prepared` starts with this.
typedef struct {
    wr_aggregate inner;    // the aggregate that it was made from
    uint32_t needed_count; // a row is skipped if one of the first so many inputs is NULL
} wr_reversal;

typedef enum { WR_APPLIED, WR_ABSENT, WR_OUT_OF_MEMORY } wr_outcome;

// Adds a row `weight` times, before the counts do. If that row is absent, it changes nothing.
#define WR_STEP_CHANGE                                                                             \
    WR_SPARE const wr_changing *call, WR_SPARE void *state, WR_SPARE uint32_t row,                 \
        WR_SPARE int64_t weight

typedef wr_outcome wr_change_step(WR_STEP_CHANGE);

// Whether a state holds no trace of any row. A deletion that leaves one in a state with no rows
// cannot have been of the row that was there.
typedef bool wr_blank_test(const wr_heap *heap, const void *state);

static inline bool wr_change_takes(const wr_changing *call, uint32_t needed_count, uint32_t row) {
    const wr_vector *filter = call->changes->filter;
    bool takes = !filter || (wr_vector_has(filter, row) && filter->booleans[row]);
    for (uint32_t at = 0; at < needed_count; at++)
        takes &= wr_vector_has(&call->changes->inputs[at], row);
    return takes;
}

// `is_blank` is NULL if the step itself finds every absent row.
static WR_ALWAYS_INLINE bool wr_change_each(const wr_changing *call, wr_change_step *step,
                                            wr_blank_test *is_blank) {
    const wr_changes changes = *call->changes;
    const uint32_t needed_count = ((const wr_reversal *)call->aggregate->prepared)->needed_count;
    uint32_t at = 0;
    for (; at < changes.count; at++) {
        const uint32_t row = changes.rows[at];
        const int64_t weight = changes.weights ? changes.weights[row] : 1;
        wr_row_counts *counts = wr_state_at(call->states, at);
        const bool takes = wr_change_takes(call, needed_count, row);
        int64_t *count = takes ? &counts->taken : &counts->skipped;
        if (*count + weight < 0) break;
        wr_outcome outcome = takes ? step(call, counts, row, weight) : WR_APPLIED;
        if (is_blank && takes && *count + weight == 0 && outcome == WR_APPLIED &&
            !is_blank(call->heap, counts))
            outcome = step(call, counts, row, -weight) == WR_APPLIED ? WR_ABSENT : WR_OUT_OF_MEMORY;
        if (outcome == WR_OUT_OF_MEMORY) return false;
        if (outcome == WR_ABSENT) break;
        *count += weight;
    }
    *call->applied = at;
    return true;
}

#define WR_CHANGE_KERNEL(name, step, is_blank)                                                     \
    static bool name(const wr_changing *call) {                                                    \
        return wr_change_each(call, step, is_blank);                                               \
    }

// Fills the empty state `plain` of the inner aggregate so that it gives the result of `state`,
// which has rows. False if memory ran out.
typedef bool wr_summary(const wr_finishing *call, const void *state, void *plain);

WR_MUST_USE bool wr_finish_summaries(const wr_finishing *call, wr_summary *summarise);

#define WR_SUMMARY_KERNEL(name, summarise)                                                         \
    static bool name(const wr_finishing *call) {                                                   \
        return wr_finish_summaries(call, summarise);                                               \
    }

// A state whose rows are in a multiset.
typedef struct {
    wr_row_counts counts;
    wr_handle root;
} wr_kept_rows;

wr_outcome wr_kept_rows_add(wr_heap *heap, wr_kept_rows *kept, wr_str item, int64_t weight);

// Steps through the items in order. Start with *rank at 0.
bool wr_kept_rows_next(const wr_heap *heap, const wr_kept_rows *kept, int64_t *rank,
                       wr_multiset_item *item);

// For restoring: how often the next item is there, of the *left rows that have yet to be read. It
// is 0 after the last, and once the cursor is bad.
static inline int64_t wr_get_repeats(wr_cursor *in, int64_t *left) {
    const int64_t repeats = *left ? (int64_t)wr_get_at_most(in, (uint64_t)*left) : 0;
    wr_cursor_check(in, repeats > 0 || *left == 0);
    *left -= repeats;
    return repeats;
}

void wr_kept_rows_release(const wr_aggregate *aggregate, wr_heap *heap, void *state);

// ---- Binding. Each turns the aggregate that has just been bound into its reversible form.

// `plan` starts with a wr_reversal, whose `inner` this sets.
WR_MUST_USE bool wr_binding_reverse(wr_binding *binding, const wr_aggregate_function *function,
                                    size_t state_size, wr_reversal *plan, size_t plan_size);

bool wr_reverse_count(wr_binding *binding);
bool wr_reverse_sum(wr_binding *binding);
bool wr_reverse_avg(wr_binding *binding);
bool wr_reverse_moments(wr_binding *binding);
bool wr_reverse_quantile(wr_binding *binding);
bool wr_reverse_extreme(wr_binding *binding);
bool wr_reverse_pick(wr_binding *binding);
bool wr_reverse_list(wr_binding *binding);
bool wr_reverse_distinct(wr_binding *binding); // of one that is reversible already

#endif
