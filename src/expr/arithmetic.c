// + - * / % on numbers. A loop computes every row and only notes whether any went wrong; if so, a
// second pass finds which.
#include "expr/cast.h"
#include "expr/decimal.h"
#include "expr/divider.h"
#include "expr/function.h"

#include <math.h>

enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER };

// Each step is true if it went wrong.

static WR_ALWAYS_INLINE bool step_bigint(int op, int64_t a, int64_t b, int64_t *out) {
    switch (op) {
    case ADD: return __builtin_add_overflow(a, b, out);
    case SUBTRACT: return __builtin_sub_overflow(a, b, out);
    case MULTIPLY: return __builtin_mul_overflow(a, b, out);
    default:
        if (b == 0) return true;
        if (b == -1) return __builtin_sub_overflow(INT64_C(0), op == DIVIDE ? a : 0, out);
        *out = op == DIVIDE ? a / b : a % b;
        return false;
    }
}

static WR_ALWAYS_INLINE bool step_double(int op, double a, double b, double *out) {
    switch (op) {
    case ADD: *out = a + b; break;
    case SUBTRACT: *out = a - b; break;
    case MULTIPLY: *out = a * b; break;
    case DIVIDE: *out = a / b; break;
    default: *out = fmod(a, b); break;
    }
    if (WR_LIKELY(isfinite(*out))) return false;
    return (op >= DIVIDE && b == 0 && !isnan(a)) || (isfinite(a) && isfinite(b));
}

static WR_ALWAYS_INLINE bool step_decimal(int op, wr_i128 a, wr_i128 b, wr_i128 *out) {
    if (op == MULTIPLY) return !wr_decimal_multiply(a, b, out);
    if (op == REMAINDER) {
        *out = b ? a % b : 0;
        return b == 0;
    }
    __int128 sum;
    bool wrapped = __builtin_add_overflow(a, op == ADD ? b : -b, &sum);
    *out = sum;
    return wrapped || !wr_decimal_fits(sum);
}

static WR_ALWAYS_INLINE bool step(wr_kind kind, int op, const void *a, const void *b, void *out) {
    if (kind == WR_BIGINT) return step_bigint(op, *(const int64_t *)a, *(const int64_t *)b, out);
    if (kind == WR_DOUBLE) return step_double(op, *(const double *)a, *(const double *)b, out);
    return step_decimal(op, *(const wr_i128 *)a, *(const wr_i128 *)b, out);
}

static WR_ALWAYS_INLINE bool loop(wr_kind kind, int op, bool dense, wr_operand left,
                                  wr_operand right, const wr_call *call) {
    size_t width = wr_kind_width(kind);
    const uint32_t *rows = call->rows;
    char *out = call->out.values;
    bool wrong = false;
    for (uint32_t at = 0, count = call->count; at < count; at++) {
        uint32_t row = dense ? at : rows[at];
        wrong |= step(kind, op, wr_operand_slot(&left, row, width),
                      wr_operand_slot(&right, row, width), out + row * width);
    }
    return wrong;
}

static WR_COLD void mark_failures(wr_call *call, wr_kind kind, int op) {
    size_t width = wr_kind_width(kind);
    WR_EACH_ROW(call, row) {
        wr_scalar unused;
        if (!step(kind, op, wr_operand_slot(&call->args[0], row, width),
                  wr_operand_slot(&call->args[1], row, width), &unused))
            continue;
        wr_scalar right = wr_value_arg(call, 1, row).as;
        bool zero = kind == WR_BIGINT   ? !right.i64
                    : kind == WR_DOUBLE ? right.f64 == 0
                                        : !right.i128;
        if (zero && op >= DIVIDE) {
            wr_call_fail(call, row, "division by zero");
        } else {
            wr_call_out_of_range(call, row);
        }
    }
}

// Spelling out the masks lets the compiler drop them, and keep a constant in a register.
static WR_ALWAYS_INLINE void compute(wr_kind kind, int op, wr_call *call) {
    wr_operand left = call->args[0], right = call->args[1];
    wr_operand column = {left.vector, UINT32_MAX};
    bool dense = kind != WR_DECIMAL && wr_call_is_dense(call), wrong;
    if (left.mask && !right.mask) {
        wr_scalar value;
        memcpy(&value, right.vector.values, wr_kind_width(kind));
        wr_operand constant = {{.values = &value}, 0};
        wrong = dense ? loop(kind, op, true, column, constant, call)
                      : loop(kind, op, false, column, constant, call);
    } else if (left.mask && dense) {
        wrong = loop(kind, op, true, column, (wr_operand){right.vector, UINT32_MAX}, call);
    } else {
        wrong = loop(kind, op, false, left, right, call);
    }
    if (wrong) mark_failures(call, kind, op);
}

static WR_ALWAYS_INLINE void compute_kind(wr_kind kind, wr_call *call) {
    switch (call->expr->function->variant) {
    case ADD: compute(kind, ADD, call); break;
    case SUBTRACT: compute(kind, SUBTRACT, call); break;
    case MULTIPLY: compute(kind, MULTIPLY, call); break;
    case REMAINDER: compute(kind, REMAINDER, call); break;
    default:
        if (kind != WR_DECIMAL) compute(kind, DIVIDE, call);
    }
}

static WR_ALWAYS_INLINE void divide_by_constant(int op, bool dense, const wr_call *call) {
    const wr_divider divider = wr_divider_of(wr_i64_arg(call, 1, 0));
    const int64_t *values = call->args[0].vector.i64;
    int64_t *out = call->out.i64;
    for (uint32_t at = 0; at < call->count; at++) {
        uint32_t row = dense ? at : call->rows[at];
        int64_t quotient = wr_divider_truncate(divider, values[row]);
        out[row] = op == DIVIDE ? quotient : values[row] - quotient * divider.divisor;
    }
}

static void bigints(wr_call *call) {
    int op = call->expr->function->variant;
    if (op < DIVIDE || !call->args[0].mask || call->args[1].mask || wr_i64_arg(call, 1, 0) <= 0) {
        compute_kind(WR_BIGINT, call);
    } else if (!wr_call_is_dense(call)) {
        divide_by_constant(op, false, call);
    } else if (op == DIVIDE) {
        divide_by_constant(DIVIDE, true, call);
    } else {
        divide_by_constant(REMAINDER, true, call);
    }
}

static void doubles(wr_call *call) {
    compute_kind(WR_DOUBLE, call);
}

static void decimals(wr_call *call) {
    compute_kind(WR_DECIMAL, call);
}

static const wr_expr *bind_decimals(wr_expr_builder *builder, const wr_function *function,
                                    const wr_expr **args, uint32_t count) {
    wr_type a = args[0]->type, b = args[1]->type, type = wr_decimal_common_type(a, b);
    if (function->variant == MULTIPLY) {
        if (a.scale + b.scale > WR_DECIMAL_DIGITS_MAX) {
            return wr_expr_refuse(builder, "Round a factor, or cast it to DOUBLE.",
                                  "the product of %s and %s has more than %d decimals",
                                  wr_type_name(a).text, wr_type_name(b).text,
                                  WR_DECIMAL_DIGITS_MAX);
        }
        type = wr_decimal_type(a.precision + b.precision, a.scale + b.scale);
        return wr_expr_apply(builder, function, type, args, count);
    }
    for (uint32_t at = 0; at < count; at++) {
        if (args[at]->type.scale != type.scale)
            args[at] = wr_expr_cast(builder, args[at], type, false);
        if (!args[at]) return NULL;
    }
    if (function->variant != REMAINDER) type = wr_decimal_type(type.precision + 1, type.scale);
    return wr_expr_apply(builder, function, type, args, count);
}

static bool arithmetic_rises(const wr_expr *call, uint32_t at) {
    int op = call->function->variant;
    wr_scalar other = call->args[1 - at]->constant.as;
    wr_kind kind = call->type.kind;
    if (kind == WR_DOUBLE && !isfinite(other.f64)) return false;
    if (op == ADD || op == SUBTRACT) return op == ADD || at == 0;
    bool positive = kind == WR_BIGINT   ? other.i64 > 0
                    : kind == WR_DOUBLE ? other.f64 > 0
                                        : other.i128 > 0;
    return positive && (op == MULTIPLY || at == 0);
}

// With the variant set, only negative values are negated: abs().
static void negate(wr_call *call) {
    bool absolute = call->expr->function->variant;
    wr_kind kind = call->expr->type.kind;
    WR_EACH_ROW(call, row) {
        if (kind == WR_DOUBLE) {
            double value = wr_f64_arg(call, 0, row);
            call->out.f64[row] = absolute ? fabs(value) : -value;
        } else if (kind == WR_DECIMAL) {
            wr_i128 value = wr_i128_arg(call, 0, row);
            call->out.i128[row] = absolute && value > 0 ? value : -value;
        } else if (wr_i64_arg(call, 0, row) == INT64_MIN) {
            wr_call_out_of_range(call, row);
        } else {
            int64_t value = wr_i64_arg(call, 0, row);
            call->out.i64[row] = absolute && value > 0 ? value : -value;
        }
    }
}

const wr_expr *wr_bind_first(wr_expr_builder *builder, const wr_function *function,
                             const wr_expr **args, uint32_t count) {
    (void)builder, (void)function, (void)count;
    return args[0];
}

const wr_function wr_arithmetic_functions[] = {
    {"+", "ii:i", 0, bigints, .rises = arithmetic_rises, .variant = ADD},
    {"+", "ff:f", 0, doubles, .rises = arithmetic_rises, .variant = ADD},
    {"+", "nn", 0, decimals, .bind = bind_decimals, .rises = arithmetic_rises, .variant = ADD},
    {"-", "ii:i", 0, bigints, .rises = arithmetic_rises, .variant = SUBTRACT},
    {"-", "ff:f", 0, doubles, .rises = arithmetic_rises, .variant = SUBTRACT},
    {"-", "nn", 0, decimals, .bind = bind_decimals, .rises = arithmetic_rises, .variant = SUBTRACT},
    {"*", "ii:i", 0, bigints, .rises = arithmetic_rises, .variant = MULTIPLY},
    {"*", "ff:f", 0, doubles, .rises = arithmetic_rises, .variant = MULTIPLY},
    {"*", "nn", 0, decimals, .bind = bind_decimals, .rises = arithmetic_rises, .variant = MULTIPLY},
    {"/", "ii:i", 0, bigints, .rises = arithmetic_rises, .variant = DIVIDE},
    {"/", "ff:f", 0, doubles, .rises = arithmetic_rises, .variant = DIVIDE},
    {"div", "ii:i", 0, bigints, .rises = arithmetic_rises, .variant = DIVIDE},
    {"%|mod", "ii:i", 0, bigints, .variant = REMAINDER},
    {"%|mod", "ff:f", 0, doubles, .variant = REMAINDER},
    {"%|mod", "nn", 0, decimals, .bind = bind_decimals, .variant = REMAINDER},
    {"-", "i:i", .kernel = negate},
    {"-", "f:f", WR_NEVER_FAILS, .kernel = negate},
    {"-", "n:a", WR_NEVER_FAILS, .kernel = negate},
    {"+", "i", .bind = wr_bind_first},
    {"+", "f", .bind = wr_bind_first},
    {"+", "n", .bind = wr_bind_first},
    {"abs", "i:i", 0, negate, .variant = true},
    {"abs", "f:f", WR_NEVER_FAILS, negate, .variant = true},
    {"abs", "n:a", WR_NEVER_FAILS, negate, .variant = true},
    {0},
};
