// Variance, standard deviation and correlation. States hold sums of squared distances from the
// running mean (Welford), and merge by the distance between two means (Chan, Golub and LeVeque),
// so values that are large and close together lose nothing to cancellation.
#include "expr/aggregate_kernel.h"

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

WR_UPDATE_KERNEL(spread_update, spread_value)
WR_MERGE_KERNEL(spread_merge, add_spread)
WR_FINISH_KERNEL(spread_finish, give_spread)

bool wr_bind_spread(wr_binding *binding) {
    static const wr_aggregate_function function = {spread_update, spread_merge, spread_finish,
                                                   NULL};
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

WR_UPDATE_KERNEL(corr_update, correlate_pair)
WR_MERGE_KERNEL(corr_merge, add_correlation)
WR_FINISH_KERNEL(corr_finish, give_correlation)

bool wr_bind_corr(wr_binding *binding) {
    static const wr_aggregate_function function = {corr_update, corr_merge, corr_finish, NULL};
    return wr_binding_add(binding, wr_binding_double(binding, binding->args[0])) &&
           wr_binding_add(binding, wr_binding_double(binding, binding->args[1])) &&
           wr_binding_use(binding, &function, WR_TYPE(WR_DOUBLE), sizeof(correlation));
}
