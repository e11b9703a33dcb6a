// count, sum and avg. An exact total may pass its type's range and come back, so that whether
// it overflows depends on the rows and not on their order.
#include "expr/aggregate_sum.h"

#include "expr/aggregate_kernel.h"

// ---- count

static inline bool count_value(WR_STEP_UPDATE) {
    ++*(int64_t *)state;
    return true;
}

static bool count_update(const wr_updating *call) {
    if (call->aggregate->input_count) return wr_update_each(call, count_value);
    const wr_states states = call->states;
    for (size_t at = 0, count = call->count; at < count; at++)
        ++*(int64_t *)wr_state_at(states, at);
    return true;
}

static inline bool add_count(WR_STEP_MERGE) {
    *(int64_t *)into += *(const int64_t *)from;
    return true;
}

static inline bool give_count(WR_STEP_FINISH) {
    call->out->i64[row] = *(const int64_t *)state;
    return true;
}

static void count_put(WR_STEP_PUT) {
    wr_put_uint(out, *(const uint64_t *)state);
}

static bool count_get(WR_STEP_GET) {
    *(int64_t *)state = wr_get_row_count(in);
    return true;
}

WR_MERGE_KERNEL(count_merge, add_count)
WR_FINISH_KERNEL(count_finish, give_count)

bool wr_bind_count(wr_binding *binding) {
    static const wr_aggregate_function count = {.update = count_update,
                                                .merge = count_merge,
                                                .finish = count_finish,
                                                .put = count_put,
                                                .get = count_get};
    if (binding->request->arg_count &&
        !wr_binding_add(binding, wr_binding_settle(binding, binding->args[0], WR_TEXT)))
        return false;
    return wr_binding_use(binding, &count, WR_TYPE(WR_BIGINT), sizeof(int64_t));
}

// ---- sum of BIGINT

static inline void add_to_bigint_sum(wr_bigint_sum *sum, int64_t value) {
    int64_t low;
    if (WR_UNLIKELY(__builtin_add_overflow(sum->low, value, &low)))
        sum->wraps += value < 0 ? -1 : 1;
    sum->low = low;
}

static inline bool sum_bigint(WR_STEP_UPDATE) {
    wr_bigint_sum *sum = state;
    add_to_bigint_sum(sum, ((const int64_t *)values)[row]);
    sum->seen = true;
    return true;
}

static inline bool add_bigint_sum(WR_STEP_MERGE) {
    wr_bigint_sum *sum = into;
    const wr_bigint_sum *other = from;
    if (WR_UNLIKELY(other->wraps)) sum->wraps += other->wraps;
    add_to_bigint_sum(sum, other->low);
    sum->seen |= other->seen;
    return true;
}

static inline bool give_bigint_sum(WR_STEP_FINISH) {
    const wr_bigint_sum *sum = state;
    if (!sum->seen) return wr_finish_null(call, row);
    call->out->i64[row] = sum->low;
    return !sum->wraps || wr_finish_out_of_range(call, row);
}

static void bigint_sum_put(WR_STEP_PUT) {
    const wr_bigint_sum *sum = state;
    wr_put_bool(out, sum->seen);
    if (sum->seen) wr_put_i128(out, (wr_i128)sum->wraps * ((wr_i128)1 << 64) + sum->low);
}

static bool bigint_sum_get(WR_STEP_GET) {
    if (!wr_get_bool(in)) return true;
    const wr_i128 total = wr_get_total(in);
    const int64_t low = (int64_t)total;
    *(wr_bigint_sum *)state = (wr_bigint_sum){low, true, (int64_t)((total - low) >> 64)};
    return true;
}

WR_UPDATE_KERNEL(bigint_sum_update, sum_bigint)
WR_MERGE_KERNEL(bigint_sum_merge, add_bigint_sum)
WR_FINISH_KERNEL(bigint_sum_finish, give_bigint_sum)

// ---- avg of BIGINT and TIMESTAMP

static inline bool average_bigint(WR_STEP_UPDATE) {
    wr_bigint_mean *mean = state;
    mean->total += ((const int64_t *)values)[row];
    mean->count++;
    return true;
}

static inline bool add_bigint_mean(WR_STEP_MERGE) {
    wr_bigint_mean *mean = into;
    const wr_bigint_mean *other = from;
    mean->total += other->total;
    mean->count += other->count;
    return true;
}

static double to_double(wr_i128 value) {
    return value == (int64_t)value ? (double)(int64_t)value : (double)value;
}

// Halves round away from zero.
static wr_i128 divide_rounded(wr_i128 total, int64_t count) {
    return (total + (total < 0 ? -(count / 2) : count / 2)) / count;
}

static inline bool give_bigint_mean(WR_STEP_FINISH) {
    const wr_bigint_mean *mean = state;
    if (mean->count == 0) return wr_finish_null(call, row);
    if (call->out->type.kind == WR_TIMESTAMP) {
        call->out->i64[row] = (int64_t)divide_rounded(mean->total, mean->count);
    } else {
        call->out->f64[row] = to_double(mean->total) / (double)mean->count;
    }
    return true;
}

static void bigint_mean_put(WR_STEP_PUT) {
    const wr_bigint_mean *mean = state;
    wr_put_uint(out, (uint64_t)mean->count);
    if (mean->count) wr_put_i128(out, mean->total);
}

static bool bigint_mean_get(WR_STEP_GET) {
    wr_bigint_mean *mean = state;
    mean->count = wr_get_row_count(in);
    if (mean->count) mean->total = wr_get_total(in);
    return true;
}

WR_UPDATE_KERNEL(bigint_mean_update, average_bigint)
WR_MERGE_KERNEL(bigint_mean_merge, add_bigint_mean)
WR_FINISH_KERNEL(bigint_mean_finish, give_bigint_mean)

// ---- DOUBLE

static inline bool sum_double(WR_STEP_UPDATE) {
    wr_double_sum *sum = state;
    sum->total += ((const double *)values)[row];
    sum->count++;
    return true;
}

static inline bool add_double_sum(WR_STEP_MERGE) {
    wr_double_sum *sum = into;
    const wr_double_sum *other = from;
    sum->total += other->total;
    sum->count += other->count;
    return true;
}

static inline bool give_double_sum(WR_STEP_FINISH) {
    const wr_double_sum *sum = state;
    call->out->f64[row] = sum->total;
    return sum->count || wr_finish_null(call, row);
}

static inline bool give_double_mean(WR_STEP_FINISH) {
    const wr_double_sum *sum = state;
    if (sum->count == 0) return wr_finish_null(call, row);
    call->out->f64[row] = sum->total / (double)sum->count;
    return true;
}

static void double_put(WR_STEP_PUT) {
    const wr_double_sum *sum = state;
    wr_put_uint(out, (uint64_t)sum->count);
    if (sum->count) wr_put_double(out, sum->total);
}

static bool double_get(WR_STEP_GET) {
    wr_double_sum *sum = state;
    sum->count = wr_get_row_count(in);
    if (sum->count) sum->total = wr_get_double(in);
    return true;
}

WR_UPDATE_KERNEL(double_update, sum_double)
WR_MERGE_KERNEL(double_merge, add_double_sum)
WR_FINISH_KERNEL(double_sum_finish, give_double_sum)
WR_FINISH_KERNEL(double_mean_finish, give_double_mean)

// ---- DECIMAL

static inline void add_to_decimal_sum(wr_decimal_sum *sum, wr_i128 value, int64_t count) {
    __int128 low;
    if (WR_UNLIKELY(__builtin_add_overflow(sum->low, value, &low)))
        sum->wraps += value < 0 ? -1 : 1;
    sum->low = low;
    sum->count += count;
}

static inline bool sum_decimal(WR_STEP_UPDATE) {
    add_to_decimal_sum(state, ((const wr_i128 *)values)[row], 1);
    return true;
}

static inline bool add_decimal_sum(WR_STEP_MERGE) {
    const wr_decimal_sum *other = from;
    ((wr_decimal_sum *)into)->wraps += other->wraps;
    add_to_decimal_sum(into, other->low, other->count);
    return true;
}

static inline bool give_decimal_sum(WR_STEP_FINISH) {
    const wr_i128 ten_to_19 = UINT64_C(10000000000000000000), limit = ten_to_19 * ten_to_19;
    const wr_decimal_sum *sum = state;
    if (sum->count == 0) return wr_finish_null(call, row);
    call->out->i128[row] = sum->low;
    return (!sum->wraps && -limit < sum->low && sum->low < limit) ||
           wr_finish_out_of_range(call, row);
}

static inline bool give_decimal_mean(WR_STEP_FINISH) {
    const wr_decimal_sum *sum = state;
    if (sum->count == 0) return wr_finish_null(call, row);
    double divisor = (double)sum->count;
    for (int place = 0; place < call->aggregate->inputs[0]->type.scale; place++) divisor *= 10;
    call->out->f64[row] = ((double)sum->wraps * 0x1p128 + to_double(sum->low)) / divisor;
    return true;
}

static void decimal_put(WR_STEP_PUT) {
    const wr_decimal_sum *sum = state;
    wr_put_uint(out, (uint64_t)sum->count);
    if (!sum->count) return;
    wr_put_i128(out, sum->low);
    wr_put_int(out, sum->wraps);
}

static bool decimal_get(WR_STEP_GET) {
    wr_decimal_sum *sum = state;
    sum->count = wr_get_row_count(in);
    if (!sum->count) return true;
    sum->low = wr_get_i128(in);
    const int64_t wraps = wr_get_int(in);
    if (wr_cursor_check(in, -sum->count <= wraps && wraps <= sum->count)) sum->wraps = wraps;
    return true;
}

WR_UPDATE_KERNEL(decimal_update, sum_decimal)
WR_MERGE_KERNEL(decimal_merge, add_decimal_sum)
WR_FINISH_KERNEL(decimal_sum_finish, give_decimal_sum)
WR_FINISH_KERNEL(decimal_mean_finish, give_decimal_mean)

// ---- INTERVAL

static inline bool add_interval_sum(WR_STEP_MERGE) {
    wr_interval_sum *sum = into;
    const wr_interval_sum *other = from;
    *sum = (wr_interval_sum){sum->micros + other->micros, sum->days + other->days,
                             sum->months + other->months, sum->count + other->count};
    return true;
}

static inline bool sum_interval(WR_STEP_UPDATE) {
    wr_interval value = ((const wr_interval *)values)[row];
    return add_interval_sum(NULL, state,
                            &(wr_interval_sum){value.micros, value.days, value.months, 1});
}

static inline bool give_interval_sum(WR_STEP_FINISH) {
    const wr_interval_sum *sum = state;
    if (sum->count == 0) return wr_finish_null(call, row);
    wr_interval total = {(int64_t)sum->micros, (int32_t)sum->days, (int32_t)sum->months};
    call->out->intervals[row] = total;
    return (total.micros == sum->micros && total.days == sum->days &&
            total.months == sum->months) ||
           wr_finish_out_of_range(call, row);
}

// What is left of the months goes to the days, and of the days to the time, as in PostgreSQL.
static inline bool give_interval_mean(WR_STEP_FINISH) {
    wr_interval_sum mean = *(const wr_interval_sum *)state;
    if (mean.count == 0) return wr_finish_null(call, row);
    mean.days += mean.months % mean.count * 30;
    mean.micros += mean.days % mean.count * WR_US_PER_DAY;
    mean.months /= mean.count;
    mean.days /= mean.count;
    mean.micros = divide_rounded(mean.micros, mean.count);
    return give_interval_sum(call, &mean, row);
}

static void interval_put(WR_STEP_PUT) {
    const wr_interval_sum *sum = state;
    wr_put_uint(out, (uint64_t)sum->count);
    if (!sum->count) return;
    wr_put_i128(out, sum->micros);
    wr_put_i128(out, sum->days);
    wr_put_i128(out, sum->months);
}

static bool interval_get(WR_STEP_GET) {
    wr_interval_sum *sum = state;
    sum->count = wr_get_row_count(in);
    if (!sum->count) return true;
    sum->micros = wr_get_total(in);
    sum->days = wr_get_total(in);
    sum->months = wr_get_total(in);
    return true;
}

WR_UPDATE_KERNEL(interval_update, sum_interval)
WR_MERGE_KERNEL(interval_merge, add_interval_sum)
WR_FINISH_KERNEL(interval_sum_finish, give_interval_sum)
WR_FINISH_KERNEL(interval_mean_finish, give_interval_mean)

// ---- Binding

typedef struct {
    wr_kind input, result;
    size_t state_size;
    wr_aggregate_function function;
} overload;

#define OVERLOAD(input, result, state, kernels, finisher)                                          \
    {                                                                                              \
        input, result, sizeof(state),                                                              \
            {.update = kernels##_update,                                                           \
             .merge = kernels##_merge,                                                             \
             .finish = (finisher),                                                                 \
             .put = kernels##_put,                                                                 \
             .get = kernels##_get},                                                                \
    }

static const overload sums[] = {
    OVERLOAD(WR_BIGINT, WR_BIGINT, wr_bigint_sum, bigint_sum, bigint_sum_finish),
    OVERLOAD(WR_DOUBLE, WR_DOUBLE, wr_double_sum, double, double_sum_finish),
    OVERLOAD(WR_DECIMAL, WR_DECIMAL, wr_decimal_sum, decimal, decimal_sum_finish),
    OVERLOAD(WR_INTERVAL, WR_INTERVAL, wr_interval_sum, interval, interval_sum_finish),
};

static const overload means[] = {
    OVERLOAD(WR_BIGINT, WR_DOUBLE, wr_bigint_mean, bigint_mean, bigint_mean_finish),
    OVERLOAD(WR_TIMESTAMP, WR_TIMESTAMP, wr_bigint_mean, bigint_mean, bigint_mean_finish),
    OVERLOAD(WR_DOUBLE, WR_DOUBLE, wr_double_sum, double, double_mean_finish),
    OVERLOAD(WR_DECIMAL, WR_DOUBLE, wr_decimal_sum, decimal, decimal_mean_finish),
    OVERLOAD(WR_INTERVAL, WR_INTERVAL, wr_interval_sum, interval, interval_mean_finish),
};

static bool bind_overload(wr_binding *binding, const wr_expr *input, const overload *overloads,
                          size_t count, const char *wanted) {
    if (!wr_binding_add(binding, input)) return false;
    for (const overload *match = overloads; match < overloads + count; match++) {
        if (match->input != input->type.kind) continue;
        wr_type result = WR_TYPE(match->result);
        if (result.kind == WR_DECIMAL)
            result = (wr_type){WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, input->type.scale};
        return wr_binding_use(binding, &match->function, result, match->state_size);
    }
    return wr_binding_refuse(binding, input, wanted);
}

bool wr_bind_sum(wr_binding *binding) {
    return bind_overload(binding, wr_binding_settle(binding, binding->args[0], WR_DOUBLE), sums,
                         WR_COUNT(sums), "a number or an INTERVAL");
}

bool wr_bind_avg(wr_binding *binding) {
    const wr_expr *arg = binding->args[0];
    const wr_expr *input = arg->type.kind == WR_DATE
                               ? wr_expr_coerce(binding->builder, arg, WR_TYPE(WR_TIMESTAMP))
                               : wr_binding_settle(binding, arg, WR_DOUBLE);
    return bind_overload(binding, input, means, WR_COUNT(means), "a number, a time or an INTERVAL");
}
