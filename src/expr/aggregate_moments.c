// Variance, standard deviation and correlation. States hold sums of squared distances from the
// running mean (Welford), and merge by the distance between two means (Chan, Golub and LeVeque),
// so values that are large and close together lose nothing to cancellation.
#include "expr/aggregate_reversible.h"
#include "expr/exact_sum.h"

typedef struct {
    double mean, squares;
} moments;

// Adds the value as the `count`-th. Returns its distance from the mean of those before.
static inline double add_value(moments *sums, double value, double count) {
    double distance = value - sums->mean;
    sums->mean += distance / count;
    sums->squares += distance * (value - sums->mean);
    return distance;
}

// Returns the distance between the means. Neither count is zero.
static inline double add_moments(moments *sums, double count, moments other, double other_count) {
    double distance = other.mean - sums->mean, share = other_count / (count + other_count);
    sums->mean += distance * share;
    sums->squares += other.squares + distance * distance * count * share;
    return distance;
}

static void put_moments(wr_buffer *out, moments sums) {
    wr_put_double(out, sums.mean);
    wr_put_double(out, sums.squares);
}

static moments get_moments(wr_cursor *in) {
    const double mean = wr_get_double(in);
    return (moments){mean, wr_get_double(in)};
}

// ---- Variance and standard deviation

typedef struct {
    double count;
    moments x;
} spread;

static inline bool spread_value(WR_STEP_UPDATE) {
    spread *sums = state;
    add_value(&sums->x, ((const double *)values)[row], ++sums->count);
    return true;
}

static inline bool add_spread(WR_STEP_MERGE) {
    spread *sums = into, other = *(const spread *)from;
    if (sums->count == 0) {
        *sums = other;
    } else if (other.count > 0) {
        add_moments(&sums->x, sums->count, other.x, other.count);
        sums->count += other.count;
    }
    return true;
}

static inline bool give_spread(WR_STEP_FINISH) {
    const spread *sums = state;
    int variant = *(const int *)call->aggregate->prepared;
    double freedom = sums->count - (variant & WR_SPREAD_OF_SAMPLE ? 1 : 0);
    if (freedom <= 0) return wr_finish_null(call, row);
    double variance = sums->x.squares / freedom;
    call->out->f64[row] = variant & WR_SPREAD_ROOT ? sqrt(variance) : variance;
    return true;
}

static void spread_put(WR_STEP_PUT) {
    const spread *sums = state;
    wr_put_uint(out, (uint64_t)sums->count);
    if (sums->count > 0) put_moments(out, sums->x);
}

static bool spread_get(WR_STEP_GET) {
    spread *sums = state;
    sums->count = (double)wr_get_row_count(in);
    if (sums->count > 0) sums->x = get_moments(in);
    return true;
}

WR_UPDATE_KERNEL(spread_update, spread_value)
WR_MERGE_KERNEL(spread_merge, add_spread)
WR_FINISH_KERNEL(spread_finish, give_spread)

bool wr_bind_spread(wr_binding *binding) {
    static const wr_aggregate_function function = {.update = spread_update,
                                                   .merge = spread_merge,
                                                   .finish = spread_finish,
                                                   .put = spread_put,
                                                   .get = spread_get};
    return wr_binding_add(binding, wr_binding_double(binding, binding->args[0])) &&
           wr_binding_prepare(binding, &binding->variant, sizeof binding->variant) &&
           wr_binding_use(binding, &function, WR_TYPE(WR_DOUBLE), sizeof(spread));
}

// ---- Correlation

typedef struct {
    double count;
    moments y, x;
    double products;
} correlation;

static inline bool correlate_pair(WR_STEP_UPDATE) {
    if (!wr_vector_has(&call->inputs[1], row)) return true;
    correlation *sums = state;
    double x = call->inputs[1].f64[row];
    double y_distance = add_value(&sums->y, ((const double *)values)[row], ++sums->count);
    add_value(&sums->x, x, sums->count);
    sums->products += y_distance * (x - sums->x.mean);
    return true;
}

static inline bool add_correlation(WR_STEP_MERGE) {
    correlation *sums = into, other = *(const correlation *)from;
    if (sums->count == 0) {
        *sums = other;
    } else if (other.count > 0) {
        double y_distance = add_moments(&sums->y, sums->count, other.y, other.count);
        double x_distance = add_moments(&sums->x, sums->count, other.x, other.count);
        double weight = sums->count * other.count / (sums->count + other.count);
        sums->products += other.products + y_distance * x_distance * weight;
        sums->count += other.count;
    }
    return true;
}

static inline bool give_correlation(WR_STEP_FINISH) {
    const correlation *sums = state;
    if (sums->y.squares == 0 || sums->x.squares == 0) return wr_finish_null(call, row);
    // One root gives exactly 1 for a perfect line; two stay in range when the product does not.
    double product = sums->y.squares * sums->x.squares;
    double norm = isnormal(product) ? sqrt(product) : sqrt(sums->y.squares) * sqrt(sums->x.squares);
    double result = sums->products / norm;
    call->out->f64[row] = fabs(result) > 1 ? copysign(1, result) : result;
    return true;
}

static void corr_put(WR_STEP_PUT) {
    const correlation *sums = state;
    wr_put_uint(out, (uint64_t)sums->count);
    if (sums->count == 0) return;
    put_moments(out, sums->y);
    put_moments(out, sums->x);
    wr_put_double(out, sums->products);
}

static bool corr_get(WR_STEP_GET) {
    correlation *sums = state;
    sums->count = (double)wr_get_row_count(in);
    if (sums->count == 0) return true;
    sums->y = get_moments(in);
    sums->x = get_moments(in);
    sums->products = wr_get_double(in);
    return true;
}

WR_UPDATE_KERNEL(corr_update, correlate_pair)
WR_MERGE_KERNEL(corr_merge, add_correlation)
WR_FINISH_KERNEL(corr_finish, give_correlation)

bool wr_bind_corr(wr_binding *binding) {
    static const wr_aggregate_function function = {.update = corr_update,
                                                   .merge = corr_merge,
                                                   .finish = corr_finish,
                                                   .put = corr_put,
                                                   .get = corr_get};
    return wr_binding_add(binding, wr_binding_double(binding, binding->args[0])) &&
           wr_binding_add(binding, wr_binding_double(binding, binding->args[1])) &&
           wr_binding_use(binding, &function, WR_TYPE(WR_DOUBLE), sizeof(correlation));
}

// ---- The reversible forms. Exact sums of the values and their products cannot cancel badly.

enum { SUM_Y, SUM_YY, SUM_X, SUM_XX, SUM_XY, SUMS_OF_PAIRS, SUMS_OF_VALUES = SUM_X };

// With one input, that is y, and the state ends after its two sums.
typedef struct {
    wr_row_counts counts;
    int64_t not_finite;
    wr_exact_sum sums[];
} power_sums;

static uint32_t sum_count(const wr_aggregate *aggregate) {
    return aggregate->input_count == 1 ? SUMS_OF_VALUES : SUMS_OF_PAIRS;
}

static inline wr_outcome add_powers(WR_STEP_CHANGE) {
    power_sums *powers = state;
    const wr_vector *inputs = call->changes->inputs;
    const double y = inputs[0].f64[row], x = inputs[call->aggregate->input_count - 1].f64[row];
    if (!isfinite(y) || !isfinite(x)) {
        if (powers->not_finite + weight < 0) return WR_ABSENT;
        powers->not_finite += weight;
        return WR_APPLIED;
    }
    const double factors[SUMS_OF_PAIRS][2] = {{y, 1}, {y, y}, {x, 1}, {x, x}, {x, y}};
    for (uint32_t at = 0; at < sum_count(call->aggregate); at++) {
        if (!wr_exact_add(call->heap, &powers->sums[at], factors[at][0], factors[at][1], weight))
            return WR_OUT_OF_MEMORY;
    }
    return WR_APPLIED;
}

static bool is_blank(const wr_heap *heap, const power_sums *powers, uint32_t count) {
    while (count && wr_exact_is_zero(heap, &powers->sums[count - 1])) count--;
    return count == 0 && !powers->not_finite;
}

static bool has_no_values(const wr_heap *heap, const void *state) {
    return is_blank(heap, state, SUMS_OF_VALUES);
}

static bool has_no_pairs(const wr_heap *heap, const void *state) {
    return is_blank(heap, state, SUMS_OF_PAIRS);
}

static double comoment(const wr_finishing *call, const power_sums *powers, int a, int b, int both) {
    if (powers->not_finite) return NAN;
    return wr_exact_comoment(call->heap, powers->counts.taken, &powers->sums[a], &powers->sums[b],
                             &powers->sums[both]);
}

static bool as_spread(const wr_finishing *call, const void *state, void *plain) {
    *(spread *)plain = (spread){.count = (double)((const wr_row_counts *)state)->taken,
                                .x.squares = comoment(call, state, SUM_Y, SUM_Y, SUM_YY)};
    return true;
}

static bool as_correlation(const wr_finishing *call, const void *state, void *plain) {
    *(correlation *)plain = (correlation){.y.squares = comoment(call, state, SUM_Y, SUM_Y, SUM_YY),
                                          .x.squares = comoment(call, state, SUM_X, SUM_X, SUM_XX),
                                          .products = comoment(call, state, SUM_X, SUM_Y, SUM_XY)};
    return true;
}

static void powers_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    for (uint32_t at = 0; at < sum_count(aggregate); at++)
        wr_heap_free(heap, ((power_sums *)state)->sums[at].words);
}

static void powers_put(WR_STEP_PUT) {
    const power_sums *powers = state;
    wr_put_uint(out, (uint64_t)powers->not_finite);
    for (uint32_t at = 0; at < sum_count(aggregate); at++)
        wr_exact_put(heap, &powers->sums[at], out);
}

static bool powers_get(WR_STEP_GET) {
    power_sums *powers = state;
    powers->not_finite = wr_get_row_count(in);
    for (uint32_t at = 0; at < sum_count(aggregate); at++) {
        if (!wr_exact_get(heap, &powers->sums[at], at != SUM_Y && at != SUM_X, in)) return false;
    }
    return true;
}

WR_CHANGE_KERNEL(values_change, add_powers, has_no_values)
WR_CHANGE_KERNEL(pairs_change, add_powers, has_no_pairs)
WR_SUMMARY_KERNEL(values_finish, as_spread)
WR_SUMMARY_KERNEL(pairs_finish, as_correlation)

bool wr_reverse_moments(wr_binding *binding) {
    static const wr_aggregate_function functions[] = {{.change = values_change,
                                                       .finish = values_finish,
                                                       .put = powers_put,
                                                       .get = powers_get,
                                                       .release = powers_release},
                                                      {.change = pairs_change,
                                                       .finish = pairs_finish,
                                                       .put = powers_put,
                                                       .get = powers_get,
                                                       .release = powers_release}};
    wr_reversal plan = {.needed_count = binding->out->input_count};
    const size_t size = sizeof(power_sums) + sum_count(binding->out) * sizeof(wr_exact_sum);
    const bool ok =
        wr_binding_reverse(binding, &functions[plan.needed_count - 1], size, &plan, sizeof plan);
    binding->out->grows = false;
    return ok;
}
