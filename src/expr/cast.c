// CAST and TRY_CAST. JSON is cast by way of its unwrapped text, which is what a path yields.
#include "expr/cast.h"

#include "data/parse.h"
#include "data/print.h"
#include "expr/decimal.h"
#include "expr/function.h"
#include "expr/time.h"
#include "expr/unbound.h"
#include "json/json.h"

#include <math.h>

enum { FROM_JSON = 1, TO_COMPARE = 2 };

// A timestamp's text gives the date that is written in it.
static bool read_date(wr_str text, int64_t *out) {
    if (wr_parse_date(text, out)) return true;
    size_t size = 0;
    while (size < text.size && !strchr("Tt ", text.data[size])) size++;
    return wr_parse_timestamp(text, NULL, out) && wr_parse_date((wr_str){text.data, size}, out);
}

bool wr_cast_text(wr_str text, wr_type to, wr_scalar *out) {
    text = wr_str_trim(text);
    bool rounded;
    switch (to.kind) {
    case WR_BOOLEAN: return wr_parse_boolean(text, &out->boolean);
    case WR_BIGINT: return wr_parse_bigint(text, &out->i64);
    case WR_DOUBLE: return wr_parse_double(text, &out->f64);
    case WR_DECIMAL: return wr_parse_decimal(text, to, &out->i128, &rounded);
    case WR_TIMESTAMP: return wr_parse_timestamp(text, NULL, &out->i64);
    case WR_DATE: return read_date(text, &out->i64);
    case WR_INTERVAL: return wr_parse_interval(text, &out->interval);
    default: return false;
    }
}

// NULL if the text is one JSON value, else what is wrong with it.
static const char *json_problem(wr_str text, uint32_t max_nesting) {
    const char *problem = "text follows the value", *end = text.data + text.size;
    return wr_json_skip(text.data, end, max_nesting, &problem) == end ? NULL : problem;
}

// 1.5 and 1e3 are no BIGINT as text, but as JSON they are numbers, and are rounded.
static bool read_json_bigint(wr_str text, int64_t *out) {
    wr_scalar whole;
    if (!wr_cast_text(text, (wr_type){WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, 0}, &whole)) return false;
    *out = (int64_t)whole.i128;
    return *out == whole.i128;
}

// A number too small for the type keeps its sign, and one too large lies beyond the type.
static bool read_to_compare(wr_str text, wr_type to, wr_i128 *out) {
    text = wr_str_trim(text);
    bool rounded, fits = wr_parse_decimal(text, to, out, &rounded);
    if (fits && !(rounded && *out == 0)) return true;
    double value;
    if (!wr_parse_double(text, &value)) return false;
    *out = (fits ? 1 : wr_power_of_ten(to.precision)) * (text.data[0] == '-' ? -1 : 1);
    return true;
}

static void cast_from_text(wr_call *call) {
    wr_type to = call->expr->type;
    int variant = call->expr->function->variant;
    size_t width = wr_kind_width(to.kind);
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row);
        wr_scalar value;
        bool ok = variant & TO_COMPARE ? read_to_compare(text, to, &value.i128)
                                       : wr_cast_text(text, to, &value);
        if (!ok && variant & FROM_JSON && to.kind == WR_BIGINT)
            ok = read_json_bigint(text, &value.i64);
        if (ok) {
            memcpy((char *)call->out.values + row * width, &value, width);
        } else if (call->expr->function->flags & WR_LENIENT) {
            wr_return_null(call, row);
        } else {
            wr_call_fail(call, row, "%s is not a valid %s", wr_quote(text).text,
                         variant & TO_COMPARE ? "number" : wr_type_name(to).text);
        }
    }
}

static void text_to_json(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_str_trim(wr_text_arg(call, 0, row));
        const char *problem = json_problem(text, call->expr->limits->max_nesting);
        wr_return_slice(call, row, text);
        if (problem)
            wr_call_fail(call, row, "%s is not valid JSON: %s", wr_quote(text).text, problem);
    }
}

static void cast_to_text(wr_call *call) {
    WR_EACH_ROW(call, row) {
        char text[WR_PRINT_MAX];
        wr_value value = wr_value_arg(call, 0, row);
        wr_return_copy(call, row, (wr_str){text, (size_t)(wr_print_fixed(text, &value) - text)});
    }
}

static WR_COLD void does_not_fit(wr_call *call, uint32_t row) {
    wr_call_fail(call, row, "overflow: %s is out of range for %s", wr_call_shown(call, 0, row).text,
                 wr_type_name(call->expr->type).text);
}

static void cast_to_double(wr_call *call, wr_type from) {
    if (from.kind == WR_BIGINT) {
        WR_EACH_ROW(call, row) {
            call->out.f64[row] = (double)wr_i64_arg(call, 0, row);
        }
        return;
    }
    WR_EACH_ROW(call, row) {
        call->out.f64[row] = wr_decimal_to_double(wr_i128_arg(call, 0, row), from.scale);
    }
}

static void cast_to_bigint(wr_call *call, wr_type from) {
    WR_EACH_ROW(call, row) {
        bool fits = true;
        if (from.kind == WR_DOUBLE) {
            double whole = rint(wr_f64_arg(call, 0, row));
            fits = whole >= -0x1p63 && whole < 0x1p63;
            call->out.i64[row] = fits ? (int64_t)whole : 0;
        } else if (from.kind == WR_DECIMAL) {
            wr_i128 whole = wr_decimal_round(wr_i128_arg(call, 0, row), from.scale);
            call->out.i64[row] = (int64_t)whole;
            fits = call->out.i64[row] == whole;
        } else {
            call->out.i64[row] = wr_bool_arg(call, 0, row);
        }
        if (!fits) does_not_fit(call, row);
    }
}

static void exact_to_decimal(wr_call *call, wr_type from) {
    wr_type to = call->expr->type;
    wr_i128 limit = wr_power_of_ten(to.precision);
    wr_i128 factor = wr_power_of_ten(WR_MAX(to.scale - from.scale, 0));
    bool to_compare = call->expr->function->variant & TO_COMPARE;
    WR_EACH_ROW(call, row) {
        wr_i128 value =
            from.kind == WR_BIGINT ? wr_i64_arg(call, 0, row) : wr_i128_arg(call, 0, row);
        if (from.scale > to.scale) value = wr_decimal_round(value, from.scale - to.scale);
        wr_i128 *out = &call->out.i128[row];
        if (wr_decimal_multiply(value, factor, out) && *out<limit && * out> - limit) continue;
        *out = value < 0 ? -limit : limit;
        if (!to_compare) does_not_fit(call, row);
    }
}

// By way of the shortest digits, so that 2.675 rounds as it reads.
static void double_to_decimal(wr_call *call) {
    WR_EACH_ROW(call, row) {
        char text[WR_PRINT_MAX];
        wr_str digits = {text, (size_t)(wr_print_double(text, wr_f64_arg(call, 0, row)) - text)};
        bool rounded;
        if (!wr_parse_decimal(digits, call->expr->type, &call->out.i128[row], &rounded))
            does_not_fit(call, row);
    }
}

static void cast_between_integers(wr_call *call, wr_kind to) {
    WR_EACH_ROW(call, row) {
        int64_t value = wr_i64_arg(call, 0, row);
        if (to == WR_BOOLEAN) {
            call->out.booleans[row] = value != 0;
        } else if (to == WR_DATE) {
            call->out.i64[row] = wr_floor_div(value, WR_US_PER_DAY);
        } else {
            wr_return_timestamp(call, row, (wr_i128)value * WR_US_PER_DAY);
        }
    }
}

static void cast(wr_call *call) {
    wr_type from = call->expr->args[0]->type;
    wr_kind to = call->expr->type.kind;
    if (from.kind == WR_TEXT) {
        (to == WR_JSON ? text_to_json : cast_from_text)(call);
    } else if (to == WR_TEXT) {
        cast_to_text(call);
    } else if (to == WR_DOUBLE) {
        cast_to_double(call, from);
    } else if (to == WR_BIGINT) {
        cast_to_bigint(call, from);
    } else if (to != WR_DECIMAL) {
        cast_between_integers(call, to);
    } else if (from.kind == WR_DOUBLE) {
        double_to_decimal(call);
    } else {
        exact_to_decimal(call, from);
    }
}

static bool is_time(wr_kind kind) {
    return kind == WR_TIMESTAMP || kind == WR_DATE;
}

static bool keeps_order(wr_kind from, wr_kind to) {
    return (wr_kind_is_number(from) && wr_kind_is_number(to)) || (is_time(from) && is_time(to));
}

static bool cast_rises(const wr_expr *call, uint32_t at) {
    return keeps_order(call->args[at]->type.kind, call->type.kind);
}

static const wr_function checked_cast = {"cast", .kernel = cast, .rises = cast_rises},
                         safe_cast = {"cast", .flags = WR_NEVER_FAILS, .kernel = cast,
                                      .rises = cast_rises},
                         try_cast = {"try_cast", .flags = WR_LENIENT, .kernel = cast},
                         json_cast = {"cast", .kernel = cast, .variant = FROM_JSON},
                         json_try_cast = {"try_cast", .flags = WR_LENIENT, .kernel = cast,
                                          .variant = FROM_JSON},
                         comparing_cast = {"cast", .kernel = cast, .variant = TO_COMPARE};

static bool never_fails(wr_type from, wr_type to) {
    if (to.kind == WR_TEXT) return true;
    if (from.kind == WR_TEXT || from.kind == WR_DOUBLE) return false;
    if (to.kind == WR_DECIMAL) {
        if (from.kind == WR_BIGINT) from = WR_DECIMAL_OF_BIGINT;
        return to.scale >= from.scale && to.precision - to.scale >= from.precision - from.scale;
    }
    return to.kind != WR_TIMESTAMP && !(from.kind == WR_DECIMAL && to.kind == WR_BIGINT);
}

static bool can_cast(wr_kind from, wr_kind to) {
    if (from == WR_BYTES || to == WR_BYTES || to == WR_NULL) return false;
    return from == WR_TEXT || to == WR_TEXT || to == WR_JSON || keeps_order(from, to) ||
           (from == WR_BOOLEAN && wr_kind_is_number(to)) || (from == WR_BIGINT && to == WR_BOOLEAN);
}

static const wr_expr *refuse_cast(wr_expr_builder *builder, wr_type from, wr_type to) {
    const char *hint = NULL;
    if (wr_kind_is_number(from.kind) && is_time(to.kind)) {
        hint = "Use to_timestamp(seconds) or epoch_ms(milliseconds).";
    } else if (wr_kind_is_number(from.kind) && to.kind == WR_INTERVAL) {
        hint = "Multiply by a unit, as in n * INTERVAL '1 second'.";
    } else if (wr_kind_is_number(to.kind) && (is_time(from.kind) || from.kind == WR_INTERVAL)) {
        hint = "Use epoch(t) for seconds, or epoch_ms(t) for milliseconds.";
    }
    return wr_expr_refuse(builder, hint, "cannot cast %s to %s", wr_type_name(from).text,
                          wr_type_name(to).text);
}

// `cast` is the call that could not be folded.
static const wr_expr *refuse_literal(wr_expr_builder *builder, wr_str text, const wr_expr *cast) {
    static const char *const hints[WR_BYTES] = {
        [WR_BOOLEAN] = "Write true or false.",
        [WR_TIMESTAMP] = "Write times like '2026-01-31 09:30:00'.",
        [WR_DATE] = "Write dates like '2026-01-31'.",
        [WR_INTERVAL] = "Write intervals like '5 seconds' or '1 day 02:30:00'.",
        [WR_JSON] = "In JSON, names and strings are in double quotes."};
    const wr_type to = cast->type;
    const char *why =
        to.kind == WR_JSON ? json_problem(wr_str_trim(text), cast->limits->max_nesting) : NULL;
    return wr_expr_refuse(builder, hints[to.kind], "%s is not a valid %s%s%s", wr_quote(text).text,
                          wr_type_name(to).text, why ? ": " : "", why ? why : "");
}

static const wr_expr *without_flexibility(wr_expr_builder *builder, const wr_expr *in) {
    if (!in->flexible) return in;
    wr_expr *firm = wr_expr_alloc(builder, sizeof *firm);
    if (!firm) return NULL;
    *firm = *in;
    firm->flexible = false;
    return firm;
}

const wr_expr *wr_expr_cast(wr_expr_builder *builder, const wr_expr *in, wr_type to, bool lenient) {
    if (in && wr_expr_is_unbound(in)) return wr_expr_type_unbound(builder, in, to);
    if (to.kind != WR_JSON) in = wr_expr_unwrap(builder, in);
    if (in && to.kind == WR_JSON) in = wr_expr_path_as_json(builder, in);
    if (!in) return NULL;
    wr_type from = in->type;
    if (wr_type_equal(from, to)) return without_flexibility(builder, in);
    if (from.kind == WR_NULL) return wr_expr_null(builder, to);
    if (!can_cast(from.kind, to.kind)) return refuse_cast(builder, from, to);
    if (to.kind == WR_JSON && from.kind != WR_TEXT) return wr_expr_unary(builder, "to_json", in);
    if (from.kind == WR_BOOLEAN && (to.kind == WR_DOUBLE || to.kind == WR_DECIMAL)) {
        in = wr_expr_cast(builder, in, WR_TYPE(WR_BIGINT), false);
        return wr_expr_cast(builder, in, to, lenient);
    }

    const wr_function *function = lenient ? &try_cast : &checked_cast;
    if (wr_expr_is_unwrapped(in)) function = lenient ? &json_try_cast : &json_cast;
    if (never_fails(from, to)) function = &safe_cast;
    const wr_expr *result = wr_expr_apply(builder, function, to, &in, 1);
    if (result && result->kind != WR_EXPR_CONSTANT && wr_expr_is_quoted(in))
        return refuse_literal(builder, wr_expr_text(in), result);
    return result;
}

const wr_expr *wr_expr_cast_to_compare(wr_expr_builder *builder, const wr_expr *in, wr_type to) {
    bool is_exact = in->type.kind == WR_BIGINT || in->type.kind == WR_DECIMAL;
    if (in->type.kind == WR_DECIMAL && in->type.scale == to.scale) return in;
    if (wr_expr_is_unwrapped(in) || (is_exact && !never_fails(in->type, to)))
        return wr_expr_apply(builder, &comparing_cast, to, &in, 1);
    return wr_expr_cast(builder, in, to, false);
}
