// Decimal types and rounding, and the functions that round exact numbers.
#include "expr/decimal.h"

#include "data/parse.h"
#include "data/print.h"
#include "expr/cast.h"
#include "expr/function.h"

#include <math.h>

wr_i128 wr_power_of_ten(int exponent) {
    if (exponent < 20) return wr_powers_of_ten[exponent];
    return WR_TEN_TO_19 * wr_powers_of_ten[exponent - 19];
}

static wr_u128 magnitude(wr_i128 value) {
    return value < 0 ? -(wr_u128)value : (wr_u128)value;
}

bool wr_decimal_multiply_wide(wr_i128 a, wr_i128 b, wr_i128 *out) {
    unsigned __int128 product;
    if (__builtin_mul_overflow(magnitude(a), magnitude(b), &product) ||
        product >= (wr_u128)wr_power_of_ten(WR_DECIMAL_DIGITS_MAX))
        return false;
    *out = (a < 0) != (b < 0) ? -(wr_i128)product : (wr_i128)product;
    return true;
}

typedef enum { HALF_AWAY, TOWARD_ZERO, DOWN, UP } rounding;

static wr_i128 drop_digits(wr_i128 value, int64_t digits, rounding how) {
    if (digits > WR_DECIMAL_DIGITS_MAX) return 0;
    wr_u128 unit = (wr_u128)wr_power_of_ten((int)digits), size = magnitude(value);
    wr_u128 kept = (size | unit) >> 64 ? size / unit : (uint64_t)size / (uint64_t)unit;
    wr_u128 lost = size - kept * unit;
    kept += how == HALF_AWAY ? lost >= unit - lost : lost && how == (value < 0 ? DOWN : UP);
    return value < 0 ? -(wr_i128)kept : (wr_i128)kept;
}

wr_i128 wr_decimal_round(wr_i128 value, int digits) {
    return drop_digits(value, digits, HALF_AWAY);
}

double wr_decimal_to_double(wr_i128 value, uint8_t scale) {
    if (magnitude(value) <= (UINT64_C(1) << 53) && scale <= 18) // both are exact as doubles
        return (double)(int64_t)value / (double)(int64_t)wr_power_of_ten(scale);
    if (magnitude(value) <= UINT64_MAX && scale <= WR_EXACT_EXPONENT_MAX)
        return copysign(wr_double_from_digits((uint64_t)magnitude(value), -scale),
                        value < 0 ? -1 : 1);
    char text[WR_PRINT_MAX];
    wr_str digits = {text, (size_t)(wr_print_decimal(text, value, scale) - text)};
    double result;
    return wr_parse_double(digits, &result) ? result : NAN;
}

wr_type wr_decimal_type(int precision, int scale) {
    return (wr_type){WR_DECIMAL, (uint8_t)WR_MIN(WR_MAX(precision, 1), WR_DECIMAL_DIGITS_MAX),
                     (uint8_t)scale};
}

wr_type wr_decimal_common_type(wr_type a, wr_type b) {
    int scale = WR_MAX(a.scale, b.scale);
    return wr_decimal_type(WR_MAX(a.precision - a.scale, b.precision - b.scale) + scale, scale);
}

bool wr_decimal_type_of_text(wr_str text, wr_type *out) {
    size_t whole = 0, scale = 0;
    bool point = false, any = false;
    for (size_t at = text.size && (text.data[0] == '-' || text.data[0] == '+'); at < text.size;
         at++) {
        char c = text.data[at];
        if (c == '.' && !point) {
            point = true;
            continue;
        }
        if (!wr_is_digit(c)) return false;
        any = true;
        scale += point;
        whole += !point && (whole || c != '0');
    }
    if (!any || whole + scale > WR_DECIMAL_DIGITS_MAX) return false;
    *out = wr_decimal_type((int)(whole + scale), (int)scale);
    return true;
}

wr_type wr_decimal_type_of(const wr_expr *expr) {
    wr_type type = wr_decimal_type(1, 0);
    if (expr->type.kind == WR_DECIMAL) return expr->type;
    if (wr_expr_is_quoted(expr) && wr_decimal_type_of_text(wr_str_trim(wr_expr_text(expr)), &type))
        return type;
    if (expr->type.kind != WR_BIGINT) return type;
    if (expr->kind != WR_EXPR_CONSTANT) return WR_DECIMAL_OF_BIGINT;
    for (int64_t rest = expr->constant.as.i64 / 10; rest; rest /= 10) type.precision++;
    return type;
}

// Takes a BIGINT or a DECIMAL, and optionally the number of decimals to keep.
static void round_exact(wr_call *call) {
    wr_type from = call->expr->args[0]->type, to = call->expr->type;
    rounding how = (rounding)call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        int64_t kept = wr_i64_arg_or(call, 1, row, 0);
        kept = WR_MAX(WR_MIN(kept, to.scale), -WR_DECIMAL_DIGITS_MAX - 1);
        wr_i128 value =
            from.kind == WR_BIGINT ? wr_i64_arg(call, 0, row) : wr_i128_arg(call, 0, row);
        value = drop_digits(value, from.scale - kept, how);
        bool fits =
            !value || wr_decimal_multiply(value, wr_power_of_ten((int)(to.scale - kept)), &value);
        if (to.kind == WR_BIGINT) {
            call->out.i64[row] = (int64_t)value;
            fits &= call->out.i64[row] == value;
        } else {
            call->out.i128[row] = value;
        }
        if (!fits) wr_call_out_of_range(call, row);
    }
}

// A constant number of decimals is the result's scale, as in PostgreSQL.
static const wr_expr *bind_round(wr_expr_builder *builder, const wr_function *function,
                                 const wr_expr **args, uint32_t count) {
    wr_type from = args[0]->type;
    int whole = from.precision - from.scale, scale = count == 1 ? 0 : from.scale;
    if (count == 2 && wr_expr_is_known(args[1])) {
        int most = WR_MAX(from.scale, WR_DECIMAL_DIGITS_MAX - whole);
        scale = (int)WR_MAX(WR_MIN(args[1]->constant.as.i64, most), 0);
    }
    if (scale > from.scale)
        return wr_expr_cast(builder, args[0], wr_decimal_type(whole + scale, scale), false);
    return wr_expr_apply(builder, function, wr_decimal_type(whole + scale + 1, scale), args, count);
}

static void divide_whole(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_i128 divisor = wr_i128_arg(call, 1, row);
        if (divisor) {
            call->out.i128[row] = wr_i128_arg(call, 0, row) / divisor;
        } else {
            wr_call_fail(call, row, "division by zero");
        }
    }
}

static const wr_expr *bind_div(wr_expr_builder *builder, const wr_function *function,
                               const wr_expr **args, uint32_t count) {
    if (!wr_expr_unify(builder, args, count)) return NULL;
    return wr_expr_apply(builder, function, wr_decimal_type(args[0]->type.precision, 0), args,
                         count);
}

static bool first_rises(const wr_expr *call, uint32_t at) {
    (void)call;
    return at == 0;
}

const wr_function wr_decimal_functions[] = {
    {"round", "i|i:i", 0, round_exact, .rises = first_rises, .variant = HALF_AWAY},
    {"round", "n|i", 0, round_exact, .bind = bind_round, .rises = first_rises,
     .variant = HALF_AWAY},
    {"trunc", "i|i:i", 0, round_exact, .rises = first_rises, .variant = TOWARD_ZERO},
    {"trunc", "n|i", 0, round_exact, .bind = bind_round, .rises = first_rises,
     .variant = TOWARD_ZERO},
    {"floor", "n", 0, round_exact, .bind = bind_round, .rises = first_rises, .variant = DOWN},
    {"ceil|ceiling", "n", 0, round_exact, .bind = bind_round, .rises = first_rises, .variant = UP},
    {"floor|ceil|ceiling", "i", .bind = wr_bind_first},
    {"div", "nn", 0, divide_whole, .bind = bind_div},
    {0},
};
