// Functions of doubles, and a few of integers. As in PostgreSQL, a result that would be NaN or
// infinite is an error unless an argument already was.
#include "base/hash.h"
#include "expr/function.h"

#include <math.h>

static WR_COLD void undefined(wr_call *call, uint32_t row) {
    wr_quoted name = wr_quote(wr_function_name(call->expr->function));
    if (call->expr->arg_count == 1) {
        wr_call_fail(call, row, "%s is not defined for %s", name.text,
                     wr_call_shown(call, 0, row).text);
    } else {
        wr_call_fail(call, row, "%s is not defined for %s and %s", name.text,
                     wr_call_shown(call, 0, row).text, wr_call_shown(call, 1, row).text);
    }
}

static void return_checked(wr_call *call, uint32_t row, double result, double a, double b) {
    call->out.f64[row] = result;
    if (WR_LIKELY(isfinite(result)) || isnan(a) || isnan(b)) return;
    if (isnan(result) || (a == 0 && isfinite(b))) {
        undefined(call, row);
    } else if (isfinite(a) && isfinite(b)) {
        wr_call_out_of_range(call, row);
    }
}

static void of_one(wr_call *call) {
    double (*math)(double) = call->expr->function->math;
    WR_EACH_ROW(call, row) {
        double x = wr_f64_arg(call, 0, row);
        return_checked(call, row, math(x), x, 0);
    }
}

static double to_degrees(double radians) {
    return radians / (M_PI / 180);
}

static double to_radians(double degrees) {
    return degrees * (M_PI / 180);
}

static double cotangent(double x) {
    return 1 / tan(x);
}

static double sign_of(double x) {
    return (x > 0) - (x < 0);
}

static double logarithm(double base, double x) {
    if (base <= 0 || x <= 0 || base == 1) return NAN;
    if (base == 10) return log10(x);
    return log2(x) / log2(base);
}

static double power(double base, double exponent) {
    bool fractional = floor(exponent) != exponent;
    return (base == 0 && exponent < 0) || (base < 0 && fractional) ? NAN : pow(base, exponent);
}

enum { POWER, LOGARITHM, ANGLE };

static void of_two(wr_call *call) {
    int which = call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        double a = wr_f64_arg(call, 0, row), b = wr_f64_arg(call, 1, row);
        double result = which == POWER   ? power(a, b)
                        : which == ANGLE ? atan2(a, b)
                                         : logarithm(a, b);
        return_checked(call, row, result, a, b);
    }
}

static void round_to_decimals(wr_call *call) {
    double (*math)(double) = call->expr->function->math;
    int64_t decimals = 0;
    double unit = 1;
    WR_EACH_ROW(call, row) {
        if (wr_i64_arg(call, 1, row) != decimals) {
            decimals = wr_i64_arg(call, 1, row);
            unit = pow(10, fabs((double)decimals));
        }
        double x = wr_f64_arg(call, 0, row), scaled = decimals < 0 ? x / unit : x * unit;
        if (!(fabs(scaled) < 0x1p52)) { // it has no digits that far down
            call->out.f64[row] = x;
            continue;
        }
        scaled = math(scaled);
        return_checked(call, row,
                       scaled == 0    ? 0
                       : decimals < 0 ? scaled * unit
                                      : scaled / unit,
                       x, 0);
    }
}

static void sign_of_exact(wr_call *call) {
    bool wide = call->expr->args[0]->type.kind == WR_DECIMAL;
    WR_EACH_ROW(call, row) {
        wr_i128 value = wide ? wr_i128_arg(call, 0, row) : wr_i64_arg(call, 0, row);
        call->out.i64[row] = (value > 0) - (value < 0);
    }
}

static uint64_t magnitude(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

// With the variant, the least common multiple.
static void common_divisor(wr_call *call) {
    WR_EACH_ROW(call, row) {
        uint64_t a = magnitude(wr_i64_arg(call, 0, row)), b = magnitude(wr_i64_arg(call, 1, row));
        uint64_t divisor = a;
        for (uint64_t rest = b; rest;) {
            uint64_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
        wr_u128 result =
            call->expr->function->variant && divisor ? (wr_u128)(a / divisor) * b : divisor;
        call->out.i64[row] = (int64_t)result;
        if (result > INT64_MAX) wr_call_out_of_range(call, row);
    }
}

// The bounds may descend. Halving first keeps a difference finite.
static void width_bucket(wr_call *call) {
    WR_EACH_ROW(call, row) {
        double x = wr_f64_arg(call, 0, row), first = wr_f64_arg(call, 1, row),
               last = wr_f64_arg(call, 2, row);
        int64_t count = wr_i64_arg(call, 3, row);
        if (count < 1 || count > INT32_MAX || isnan(x) || !isfinite(first) || !isfinite(last) ||
            first == last) {
            wr_call_fail(
                call, row,
                "width_bucket needs a number, two different finite bounds and a positive count");
            continue;
        }
        if (first > last) x = -x, first = -first, last = -last;
        if (x < first || x >= last) {
            call->out.i64[row] = x < first ? 0 : count + 1;
            continue;
        }
        double scale = isfinite((last - first) * (double)count) ? 1 : 0x1p-33;
        double below = (double)count * (x * scale - first * scale) / (last * scale - first * scale);
        call->out.i64[row] = WR_MIN((int64_t)below + 1, count);
    }
}

static void classify(wr_call *call) {
    int wanted = call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        double x = wr_f64_arg(call, 0, row);
        call->out.booleans[row] = wanted == (isnan(x)   ? FP_NAN
                                             : isinf(x) ? FP_INFINITE
                                                        : FP_NORMAL);
    }
}

static void pi(wr_call *call) {
    WR_EACH_ROW(call, row) {
        call->out.f64[row] = M_PI;
    }
}

// A call has one value for each row of a batch, however many parts of an expression share it, as
// the uses of a SQL function's argument do. So the value is a hash of the batch, the call and the
// row.
static bool number_call(wr_expr_builder *builder, wr_expr *call) {
    uint64_t *number = wr_expr_alloc(builder, sizeof *number);
    if (number) *number = builder->random_calls++;
    call->prepared = number;
    return number;
}

static void uniform(wr_call *call) {
    const uint64_t step = 0x9E3779B97F4A7C15;
    wr_eval *eval = call->eval;
    while (!eval->random_seed)
        eval->random_seed = wr_hash_word(0, eval->evaluator->random_state += step);
    const uint64_t start = wr_hash_word(eval->random_seed, *(const uint64_t *)call->expr->prepared);
    WR_EACH_ROW(call, row) {
        const uint64_t bits = wr_hash_word(wr_hash_word(0, start + step * row), 0);
        call->out.f64[row] = (double)(bits >> 11) * 0x1p-53;
    }
}

enum { SAFE = WR_NEVER_FAILS };

const wr_function wr_math_functions[] = {
    {"floor", "f:f", SAFE, of_one, .rises = wr_rises_always, .math = floor},
    {"ceil|ceiling", "f:f", SAFE, of_one, .rises = wr_rises_always, .math = ceil},
    {"trunc", "f:f", SAFE, of_one, .rises = wr_rises_always, .math = trunc},
    {"round", "f:f", SAFE, of_one, .rises = wr_rises_always, .math = rint},
    {"trunc", "fi:f", 0, round_to_decimals, .math = trunc},
    {"round", "fi:f", 0, round_to_decimals, .math = round},
    {"sign", "i:i", SAFE, .kernel = sign_of_exact},
    {"sign", "f:f", SAFE, of_one, .math = sign_of},
    {"sign", "n:i", SAFE, .kernel = sign_of_exact},
    {"sqrt", "f:f", 0, of_one, .math = sqrt},
    {"cbrt", "f:f", SAFE, of_one, .math = cbrt},
    {"exp", "f:f", 0, of_one, .math = exp},
    {"ln", "f:f", 0, of_one, .math = log},
    {"log|log10", "f:f", 0, of_one, .math = log10},
    {"log2", "f:f", 0, of_one, .math = log2},
    {"log", "ff:f", 0, of_two, .variant = LOGARITHM},
    {"power|pow|^", "ff:f", 0, of_two, .variant = POWER},
    {"degrees", "f:f", 0, of_one, .math = to_degrees},
    {"radians", "f:f", SAFE, of_one, .math = to_radians},
    {"sin", "f:f", 0, of_one, .math = sin},
    {"cos", "f:f", 0, of_one, .math = cos},
    {"tan", "f:f", 0, of_one, .math = tan},
    {"cot", "f:f", 0, of_one, .math = cotangent},
    {"asin", "f:f", 0, of_one, .math = asin},
    {"acos", "f:f", 0, of_one, .math = acos},
    {"atan", "f:f", SAFE, of_one, .math = atan},
    {"atan2", "ff:f", SAFE, of_two, .variant = ANGLE},
    {"sinh", "f:f", 0, of_one, .math = sinh},
    {"cosh", "f:f", 0, of_one, .math = cosh},
    {"tanh", "f:f", SAFE, of_one, .math = tanh},
    {"asinh", "f:f", SAFE, of_one, .math = asinh},
    {"acosh", "f:f", 0, of_one, .math = acosh},
    {"atanh", "f:f", 0, of_one, .math = atanh},
    {"gcd", "ii:i", .kernel = common_divisor},
    {"lcm", "ii:i", 0, common_divisor, .variant = true},
    {"width_bucket", "fffi:i", .kernel = width_bucket},
    {"isnan", "f:b", SAFE, classify, .variant = FP_NAN},
    {"isinf", "f:b", SAFE, classify, .variant = FP_INFINITE},
    {"isfinite", "f:b", SAFE, classify, .variant = FP_NORMAL},
    {"pi", ":f", SAFE, .kernel = pi},
    {"random", ":f", SAFE | WR_VOLATILE, .kernel = uniform, .prepare = number_call},
    {0},
};
