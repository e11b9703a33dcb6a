// The conversions that need no cast, and the type that several expressions have in common.
#include "expr/cast.h"
#include "expr/decimal.h"
#include "expr/function.h"

static bool widens(wr_type from, wr_type to) {
    if (from.kind == WR_DECIMAL && to.kind == WR_DECIMAL) return to.scale >= from.scale;
    if (from.kind == WR_BIGINT) return wr_kind_is_number(to.kind);
    return from.kind == to.kind || (from.kind == WR_DECIMAL && to.kind == WR_DOUBLE) ||
           (from.kind == WR_DATE && to.kind == WR_TIMESTAMP);
}

const wr_expr *wr_expr_coerce(wr_expr_builder *builder, const wr_expr *in, wr_type to) {
    if (!in) return NULL;
    wr_kind from = in->type.kind;
    if (in->flexible || from == WR_NULL || from == WR_JSON || widens(in->type, to))
        return wr_expr_cast(builder, in, to, false);
    wr_expr_refuse(builder, NULL, "expected %s, but this is %s", wr_type_name(to).text,
                   wr_type_name(in->type).text);
    if (to.kind == WR_BOOLEAN) {
        wr_error_hint(builder->err, "Write a condition, such as a comparison.");
    } else {
        wr_error_hint(builder->err, "Convert it with CAST(... AS %s).", wr_type_name(to).text);
    }
    return NULL;
}

// The common type of those that have a type of their own, or WR_NULL.
static bool firm_type(wr_expr_builder *builder, const wr_expr *const *exprs, uint32_t count,
                      bool to_compare, wr_type *out) {
    wr_type common = WR_TYPE(WR_NULL);
    for (uint32_t at = 0; at < count; at++) {
        wr_type type = exprs[at]->type;
        if (exprs[at]->flexible || type.kind == WR_NULL) continue;
        if (type.kind == WR_DECIMAL) type = (wr_type){WR_DECIMAL, 1, 0};
        if (common.kind == WR_NULL || widens(common, type)) {
            common = type;
        } else if (!widens(type, common)) {
            wr_expr_refuse(builder, "Convert one of them with CAST.",
                           to_compare ? "cannot compare %s with %s"
                                      : "%s and %s have no type in common",
                           wr_type_name(common).text, wr_type_name(exprs[at]->type).text);
            return false;
        }
    }
    // A quoted literal keeps its decimals too.
    for (uint32_t at = 0; common.kind == WR_DECIMAL && at < count; at++)
        common = wr_decimal_common_type(common, wr_decimal_type_of(exprs[at]));
    *out = common;
    return true;
}

static bool has_unwrapped(const wr_expr *const *exprs, uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        if (wr_expr_is_unwrapped(exprs[at])) return true;
    }
    return false;
}

static wr_type type_or_text(wr_type firm, const wr_expr *const *exprs, uint32_t count) {
    for (uint32_t at = 0; firm.kind == WR_NULL && at < count; at++) firm = exprs[at]->type;
    return firm;
}

wr_status wr_expr_common_type(wr_expr_builder *builder, const wr_expr *const *exprs, uint32_t count,
                              wr_type *out) {
    for (uint32_t at = 0; at < count; at++) {
        if (!exprs[at]) return builder->err->status;
    }
    wr_type firm;
    if (!firm_type(builder, exprs, count, false, &firm)) return WR_BAD_SCRIPT;
    // coalesce(a.b, 0) must not round 1.5.
    if (wr_kind_is_number(firm.kind) && has_unwrapped(exprs, count)) firm = WR_TYPE(WR_DOUBLE);
    *out = type_or_text(firm, exprs, count);
    return WR_OK;
}

bool wr_expr_unify(wr_expr_builder *builder, const wr_expr **exprs, uint32_t count) {
    wr_type common = WR_TYPE(WR_NULL);
    if (wr_expr_common_type(builder, exprs, count, &common) != WR_OK) return false;
    for (uint32_t at = 0; at < count; at++) {
        exprs[at] = wr_expr_cast(builder, exprs[at], common, false);
        if (!exprs[at]) return false;
    }
    return true;
}

// A number in JSON may be 1.5 or a 64-bit integer. This type has room for both.
static wr_type type_for_json_numbers(wr_type other) {
    const wr_type wide = {WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, 18};
    bool fits =
        other.scale <= wide.scale && other.precision - other.scale <= wide.precision - wide.scale;
    return other.kind != WR_DOUBLE && fits ? wide : WR_TYPE(WR_DOUBLE);
}

// With JSON on one side, the literal '"a"' means the same as 'a'.
static const wr_expr *unwrap_literal(wr_expr_builder *builder, const wr_expr *expr) {
    if (!expr || !wr_expr_is_quoted(expr)) return expr;
    wr_str text = wr_expr_text(expr);
    if (text.size < 2 || text.data[0] != '"' || text.data[text.size - 1] != '"') return expr;
    return wr_expr_cast(builder, wr_expr_cast(builder, expr, WR_TYPE(WR_JSON), false),
                        WR_TYPE(WR_TEXT), false);
}

bool wr_expr_unify_to_compare(wr_expr_builder *builder, const wr_expr **exprs, uint32_t count) {
    bool has_json = false;
    for (uint32_t at = 0; at < count; at++) has_json |= exprs[at]->type.kind == WR_JSON;
    for (uint32_t at = 0; has_json && at < count; at++) {
        exprs[at] = unwrap_literal(builder, wr_expr_unwrap(builder, exprs[at]));
        if (!exprs[at]) return false;
    }
    wr_type common;
    if (!firm_type(builder, exprs, count, true, &common)) return false;
    if (wr_kind_is_number(common.kind) && has_unwrapped(exprs, count))
        common = type_for_json_numbers(common);
    common = type_or_text(common, exprs, count);
    for (uint32_t at = 0; at < count; at++) {
        exprs[at] = common.kind == WR_DECIMAL ? wr_expr_cast_to_compare(builder, exprs[at], common)
                                              : wr_expr_cast(builder, exprs[at], common, false);
        if (!exprs[at]) return false;
    }
    return true;
}
