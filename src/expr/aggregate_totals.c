// count, sum and avg in their reversible forms: totals that are exact, and so can be subtracted
// from.
#include "expr/aggregate_reversible.h"
#include "expr/aggregate_sum.h"
#include "expr/exact_sum.h"

// ---- count

static inline wr_outcome only_count(WR_STEP_CHANGE) {
    return WR_APPLIED;
}

static inline bool give_count(WR_STEP_FINISH) {
    call->out->i64[row] = ((const wr_row_counts *)state)->taken;
    return true;
}

static void count_put(WR_STEP_PUT) {}

static bool count_get(WR_STEP_GET) {
    return true;
}

WR_CHANGE_KERNEL(count_change, only_count, NULL)
WR_FINISH_KERNEL(count_finish, give_count)

bool wr_reverse_count(wr_binding *binding) {
    static const wr_aggregate_function count = {
        .change = count_change, .finish = count_finish, .put = count_put, .get = count_get};
    wr_reversal plan = {.needed_count = binding->out->input_count};
    return wr_binding_reverse(binding, &count, sizeof(wr_row_counts), &plan, sizeof plan);
}

// ---- Whole numbers. A value is cut into parts of 64 bits, each of which is added up in 128.

typedef struct {
    wr_row_counts counts;
    wr_i128 parts[];
} totals;

enum { BIGINT_PARTS = 1, DECIMAL_PARTS = 2, INTERVAL_PARTS = 3 };

static inline wr_outcome add_bigint(WR_STEP_CHANGE) {
    ((totals *)state)->parts[0] += (wr_i128)call->changes->inputs->i64[row] * weight;
    return WR_APPLIED;
}

static inline wr_outcome add_decimal(WR_STEP_CHANGE) {
    const wr_i128 value = call->changes->inputs->i128[row];
    wr_i128 *parts = ((totals *)state)->parts;
    parts[0] += (wr_i128)(uint64_t)value * weight;
    parts[1] += (value >> 64) * weight;
    return WR_APPLIED;
}

static inline wr_outcome add_interval(WR_STEP_CHANGE) {
    const wr_interval value = call->changes->inputs->intervals[row];
    wr_i128 *parts = ((totals *)state)->parts;
    parts[0] += (wr_i128)value.micros * weight;
    parts[1] += (wr_i128)value.days * weight;
    parts[2] += (wr_i128)value.months * weight;
    return WR_APPLIED;
}

static inline bool is_blank_bigint(WR_SPARE const wr_heap *heap, const void *state) {
    return !((const totals *)state)->parts[0];
}

static inline bool is_blank_decimal(const wr_heap *heap, const void *state) {
    return is_blank_bigint(heap, state) && !((const totals *)state)->parts[1];
}

static inline bool is_blank_interval(const wr_heap *heap, const void *state) {
    return is_blank_decimal(heap, state) && !((const totals *)state)->parts[2];
}

static bool as_bigint_sum(WR_SPARE const wr_finishing *call, const void *state, void *plain) {
    const wr_i128 total = ((const totals *)state)->parts[0];
    *(wr_bigint_sum *)plain = (wr_bigint_sum){(int64_t)total, true, total != (int64_t)total};
    return true;
}

static bool as_bigint_mean(WR_SPARE const wr_finishing *call, const void *state, void *plain) {
    const totals *sum = state;
    *(wr_bigint_mean *)plain = (wr_bigint_mean){sum->parts[0], sum->counts.taken};
    return true;
}

static bool as_decimal_sum(WR_SPARE const wr_finishing *call, const void *state, void *plain) {
    const totals *sum = state;
    const wr_i128 high = sum->parts[1] + (sum->parts[0] >> 64);
    const wr_i128 low = (wr_i128)((wr_u128)high << 64 | (uint64_t)sum->parts[0]);
    *(wr_decimal_sum *)plain =
        (wr_decimal_sum){low, (int64_t)(high >> 64) + (low < 0), sum->counts.taken};
    return true;
}

static bool as_interval_sum(WR_SPARE const wr_finishing *call, const void *state, void *plain) {
    const totals *sum = state;
    *(wr_interval_sum *)plain =
        (wr_interval_sum){sum->parts[0], sum->parts[1], sum->parts[2], sum->counts.taken};
    return true;
}

static size_t part_count(const wr_aggregate *aggregate) {
    return (aggregate->state_size - sizeof(totals)) / sizeof(wr_i128);
}

static void totals_put(WR_STEP_PUT) {
    for (size_t at = 0; at < part_count(aggregate); at++)
        wr_put_i128(out, ((const totals *)state)->parts[at]);
}

static bool totals_get(WR_STEP_GET) {
    for (size_t at = 0; at < part_count(aggregate); at++)
        ((totals *)state)->parts[at] = wr_get_total(in);
    return true;
}

#define TOTALS(changer, finisher)                                                                  \
    { .change = (changer), .finish = (finisher), .put = totals_put, .get = totals_get }

WR_CHANGE_KERNEL(bigint_change, add_bigint, is_blank_bigint)
WR_CHANGE_KERNEL(decimal_change, add_decimal, is_blank_decimal)
WR_CHANGE_KERNEL(interval_change, add_interval, is_blank_interval)
WR_SUMMARY_KERNEL(bigint_sum_finish, as_bigint_sum)
WR_SUMMARY_KERNEL(bigint_mean_finish, as_bigint_mean)
WR_SUMMARY_KERNEL(decimal_finish, as_decimal_sum)
WR_SUMMARY_KERNEL(interval_finish, as_interval_sum)

// ---- DOUBLE

// A NaN counts as both infinities, since they add up to one.
typedef struct {
    wr_row_counts counts;
    wr_exact_sum finite;
    int64_t above, below;
} double_totals;

static inline wr_outcome add_double(WR_STEP_CHANGE) {
    double_totals *sum = state;
    const double value = call->changes->inputs->f64[row];
    if (isfinite(value))
        return wr_exact_add(call->heap, &sum->finite, value, 1, weight) ? WR_APPLIED
                                                                        : WR_OUT_OF_MEMORY;
    const int64_t above = sum->above + (value < 0 ? 0 : weight);
    const int64_t below = sum->below + (value > 0 ? 0 : weight);
    if (above < 0 || below < 0) return WR_ABSENT;
    sum->above = above;
    sum->below = below;
    return WR_APPLIED;
}

static bool is_blank_double(const wr_heap *heap, const void *state) {
    const double_totals *sum = state;
    return !sum->above && !sum->below && wr_exact_is_zero(heap, &sum->finite);
}

static bool as_double_sum(const wr_finishing *call, const void *state, void *plain) {
    const double_totals *sum = state;
    const double total = sum->above && sum->below ? NAN
                         : sum->above             ? INFINITY
                         : sum->below             ? -INFINITY
                                                  : wr_exact_value(call->heap, &sum->finite);
    *(wr_double_sum *)plain = (wr_double_sum){total, sum->counts.taken};
    return true;
}

static void double_release(WR_SPARE const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    wr_heap_free(heap, ((double_totals *)state)->finite.words);
}

static void double_put(WR_STEP_PUT) {
    const double_totals *sum = state;
    wr_put_uint(out, (uint64_t)sum->above);
    wr_put_uint(out, (uint64_t)sum->below);
    wr_exact_put(heap, &sum->finite, out);
}

static bool double_get(WR_STEP_GET) {
    double_totals *sum = state;
    sum->above = wr_get_row_count(in);
    sum->below = wr_get_row_count(in);
    return wr_exact_get(heap, &sum->finite, false, in);
}

WR_CHANGE_KERNEL(double_change, add_double, is_blank_double)
WR_SUMMARY_KERNEL(double_finish, as_double_sum)

// ---- Binding

static bool reverse(wr_binding *binding, const wr_aggregate_function *of_bigint) {
    static const wr_aggregate_function of_decimal = TOTALS(decimal_change, decimal_finish),
                                       of_interval = TOTALS(interval_change, interval_finish),
                                       of_double = {.change = double_change,
                                                    .finish = double_finish,
                                                    .put = double_put,
                                                    .get = double_get,
                                                    .release = double_release};
    const wr_aggregate_function *function = of_bigint;
    size_t size = sizeof(totals) + BIGINT_PARTS * sizeof(wr_i128);
    const wr_kind kind = binding->inputs[0]->type.kind;
    if (kind == WR_DECIMAL) {
        function = &of_decimal, size = sizeof(totals) + DECIMAL_PARTS * sizeof(wr_i128);
    } else if (kind == WR_INTERVAL) {
        function = &of_interval, size = sizeof(totals) + INTERVAL_PARTS * sizeof(wr_i128);
    } else if (kind == WR_DOUBLE) {
        function = &of_double, size = sizeof(double_totals);
    }
    wr_reversal plan = {.needed_count = 1};
    const bool ok = wr_binding_reverse(binding, function, size, &plan, sizeof plan);
    binding->out->grows = false;
    return ok;
}

bool wr_reverse_sum(wr_binding *binding) {
    static const wr_aggregate_function sum = TOTALS(bigint_change, bigint_sum_finish);
    return reverse(binding, &sum);
}

bool wr_reverse_avg(wr_binding *binding) {
    static const wr_aggregate_function avg = TOTALS(bigint_change, bigint_mean_finish);
    return reverse(binding, &avg);
}
