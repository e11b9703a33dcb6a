// Comparisons, IN, nullif, greatest and least. NaN equals itself and is above every number.
#include "base/hash.h"
#include "expr/cast.h"
#include "expr/function.h"

#include <math.h>

// Each of the six operators is one of these tests, or its negation.
enum { EQUAL, LESS, GREATER, TEST_MASK = 3, NEGATED = 4 };

static WR_ALWAYS_INLINE bool text_is_less(const wr_text *a, const wr_text *b) {
    uint32_t a_start = __builtin_bswap32((uint32_t)(a->head >> 32));
    uint32_t b_start = __builtin_bswap32((uint32_t)(b->head >> 32));
    if (a_start != b_start) return a_start < b_start;
    return wr_str_compare(wr_text_str(a), wr_text_str(b)) < 0;
}

// Timestamps and dates count as WR_BIGINT here, and all text as WR_TEXT.
static wr_kind layout_of(wr_kind kind) {
    return wr_kind_is_i64(kind) ? WR_BIGINT : wr_kind_is_text(kind) ? WR_TEXT : kind;
}

static WR_ALWAYS_INLINE bool is_less(wr_kind layout, const void *a, const void *b) {
    switch (layout) {
    case WR_BIGINT: return *(const int64_t *)a < *(const int64_t *)b;
    case WR_DOUBLE: return !(*(const double *)a >= *(const double *)b) & !isnan(*(const double *)a);
    case WR_DECIMAL: return *(const wr_i128 *)a < *(const wr_i128 *)b;
    case WR_TEXT: return text_is_less(a, b);
    case WR_INTERVAL:
        return wr_interval_span(*(const wr_interval *)a) <
               wr_interval_span(*(const wr_interval *)b);
    default: return *(const uint8_t *)a < *(const uint8_t *)b;
    }
}

static WR_ALWAYS_INLINE bool is_equal(wr_kind layout, const void *a, const void *b) {
    switch (layout) {
    case WR_BIGINT: return *(const int64_t *)a == *(const int64_t *)b;
    case WR_DOUBLE: {
        double x = *(const double *)a, y = *(const double *)b;
        return x == y || (isnan(x) && isnan(y));
    }
    case WR_DECIMAL: return *(const wr_i128 *)a == *(const wr_i128 *)b;
    case WR_TEXT: return wr_text_equal(a, b);
    default: return !is_less(layout, a, b) && !is_less(layout, b, a);
    }
}

typedef struct {
    wr_operand left, right;
    const uint32_t *rows;
    uint32_t count;
    bool negated;
} comparison;

static WR_ALWAYS_INLINE uint32_t select_loop(wr_kind layout, int test, bool dense,
                                             bool constant_right, comparison in, uint32_t *kept) {
    size_t width = wr_kind_width(layout);
    wr_scalar limit = {0};
    if (constant_right) {
        memcpy(&limit, in.right.vector.values, width);
        in.left.mask = UINT32_MAX;
    }
    uint32_t count = 0;
    for (uint32_t at = 0; at < in.count; at++) {
        uint32_t row = dense ? at : in.rows[at];
        const void *a = wr_operand_slot(&in.left, row, width);
        const void *b = constant_right ? &limit : wr_operand_slot(&in.right, row, width);
        bool holds = test == EQUAL  ? is_equal(layout, a, b)
                     : test == LESS ? is_less(layout, a, b)
                                    : is_less(layout, b, a);
        kept[count] = row; // storing unconditionally avoids an unpredictable branch
        count += holds != in.negated;
    }
    return count;
}

static WR_ALWAYS_INLINE uint32_t select_form(wr_kind layout, int test, bool dense, comparison in,
                                             uint32_t *kept) {
    if (in.right.mask || !in.left.mask) return select_loop(layout, test, false, false, in, kept);
    return dense ? select_loop(layout, test, true, true, in, kept)
                 : select_loop(layout, test, false, true, in, kept);
}

static WR_ALWAYS_INLINE uint32_t select_test(wr_kind layout, int test, bool dense, comparison in,
                                             uint32_t *kept) {
    return test == EQUAL  ? select_form(layout, EQUAL, dense, in, kept)
           : test == LESS ? select_form(layout, LESS, dense, in, kept)
                          : select_form(layout, GREATER, dense, in, kept);
}

static uint32_t select_compared(wr_call *call, uint32_t *kept) {
    int variant = call->expr->function->variant, test = variant & TEST_MASK;
    bool swap = call->args[0].mask == 0, dense = wr_call_is_dense(call);
    if (swap && test != EQUAL) test = test == LESS ? GREATER : LESS;
    comparison in = {call->args[swap], call->args[!swap], call->rows, call->count,
                     variant & NEGATED};
    wr_kind layout = layout_of(call->expr->args[0]->type.kind);
    switch (layout) {
    case WR_BIGINT: return select_test(WR_BIGINT, test, dense, in, kept);
    case WR_DOUBLE: return select_test(WR_DOUBLE, test, dense, in, kept);
    case WR_DECIMAL: return select_test(WR_DECIMAL, test, false, in, kept);
    case WR_TEXT: return select_test(WR_TEXT, test, false, in, kept);
    default: return select_loop(layout, test, false, false, in, kept);
    }
}

static bool is_json(const wr_expr *expr) {
    return expr->type.kind == WR_JSON || wr_expr_is_unwrapped(expr);
}

static const wr_expr *bind_comparison(wr_expr_builder *builder, const wr_function *function,
                                      const wr_expr **args, uint32_t count) {
    if (is_json(args[0]) && is_json(args[1]) && !(function->flags & WR_TAKES_NULLS)) {
        // Neither side gives the other a type, so each row's values decide.
        args[0] = wr_expr_binary(builder, "$compare_json", args[0], args[1]);
        args[1] = args[0] ? wr_expr_bigint(builder, 0) : NULL;
    } else if (!wr_expr_unify_to_compare(builder, args, count)) {
        return NULL;
    }
    return wr_expr_apply(builder, function, WR_TYPE(WR_BOOLEAN), args, count);
}

// Whether two arguments that may be NULL hold equal values.
static bool args_are_equal(const wr_call *call, wr_kind layout, uint32_t row) {
    const wr_operand *a = &call->args[0], *b = &call->args[1];
    size_t width = wr_kind_width(layout);
    return wr_operand_has(a, row) && wr_operand_has(b, row) &&
           is_equal(layout, wr_operand_slot(a, row, width), wr_operand_slot(b, row, width));
}

static void is_distinct(wr_call *call) {
    wr_kind layout = layout_of(call->expr->args[0]->type.kind);
    WR_EACH_ROW(call, row) {
        bool any = wr_operand_has(&call->args[0], row) || wr_operand_has(&call->args[1], row);
        call->out.booleans[row] = any && !args_are_equal(call, layout, row);
    }
}

static void null_if_equal(wr_call *call) {
    wr_kind layout = layout_of(call->expr->type.kind);
    wr_return_rows(call, &call->args[0], call->rows, call->count);
    WR_EACH_ROW(call, row) {
        if (args_are_equal(call, layout, row)) wr_return_null(call, row);
    }
}

static WR_ALWAYS_INLINE void extreme_of(wr_kind layout, wr_call *call) {
    size_t width = wr_kind_width(layout);
    bool greatest = call->expr->function->variant == GREATER;
    WR_EACH_ROW(call, row) {
        const void *best = NULL;
        for (uint32_t at = 0; at < call->expr->arg_count; at++) {
            if (!wr_operand_has(&call->args[at], row)) continue;
            const void *value = wr_operand_slot(&call->args[at], row, width);
            if (!best || is_less(layout, greatest ? best : value, greatest ? value : best))
                best = value;
        }
        if (best) {
            memcpy((char *)call->out.values + row * width, best, width);
        } else {
            wr_return_null(call, row);
        }
    }
}

static void extreme(wr_call *call) {
    wr_kind layout = layout_of(call->expr->type.kind);
    switch (layout) {
    case WR_BIGINT: extreme_of(WR_BIGINT, call); break;
    case WR_DOUBLE: extreme_of(WR_DOUBLE, call); break;
    default: extreme_of(layout, call); break;
    }
}

// The constants of an IN list, in an open-addressed table that is at most a quarter full.
typedef struct {
    uint64_t mask;
    const wr_scalar *slots[];
} constant_set;

static WR_ALWAYS_INLINE uint64_t hash_of(wr_kind layout, const void *slot) {
    wr_scalar value = {.text.words = {0, 0}};
    memcpy(&value, slot, wr_kind_width(layout));
    if (layout == WR_TEXT && value.text.size > WR_TEXT_INLINE)
        return wr_hash_bytes(wr_text_str(&value.text));
    if (layout == WR_INTERVAL) value.i128 = wr_interval_span(value.interval);
    if (layout == WR_DOUBLE && (isnan(value.f64) || value.f64 == 0)) value.f64 = 0;
    return wr_hash_word(wr_hash_word(0, value.text.words[0]), value.text.words[1]);
}

// The slot that holds the value, or else the empty one where it belongs.
static WR_ALWAYS_INLINE uint64_t find_slot(wr_kind layout, const constant_set *set,
                                           const void *value) {
    uint64_t at = hash_of(layout, value) & set->mask;
    while (set->slots[at] && !is_equal(layout, set->slots[at], value)) at = (at + 1) & set->mask;
    return at;
}

static bool prepare_in(wr_expr_builder *builder, wr_expr *call) {
    size_t capacity = 64;
    while (capacity < 4 * (size_t)call->arg_count) capacity *= 2;
    constant_set *set = wr_expr_alloc(builder, sizeof *set + capacity * sizeof(void *));
    if (!set) return false;
    set->mask = capacity - 1;
    for (uint32_t at = 1; at < call->arg_count; at++) {
        if (!wr_expr_is_known(call->args[at]))
            return wr_expr_refuse(builder, NULL, "this IN list must hold constants");
        const wr_scalar *value = &call->args[at]->constant.as;
        set->slots[find_slot(layout_of(call->args[at]->type.kind), set, value)] = value;
    }
    call->prepared = set;
    return true;
}

static WR_ALWAYS_INLINE uint32_t select_members(wr_kind layout, wr_call *call, uint32_t *kept) {
    const constant_set *set = call->expr->prepared;
    const wr_operand values = call->args[0];
    uint32_t count = 0;
    WR_EACH_ROW(call, row) {
        const void *value = wr_operand_slot(&values, row, wr_kind_width(layout));
        kept[count] = row;
        count += set->slots[find_slot(layout, set, value)] != NULL;
    }
    return count;
}

static uint32_t select_in(wr_call *call, uint32_t *kept) {
    wr_kind layout = layout_of(call->expr->args[0]->type.kind);
    switch (layout) {
    case WR_BIGINT: return select_members(WR_BIGINT, call, kept);
    case WR_TEXT: return select_members(WR_TEXT, call, kept);
    default: return select_members(layout, call, kept);
    }
}

// The constants stay in the list. Each other item, NULL included, is a comparison joined by OR.
static const wr_expr *bind_in(wr_expr_builder *builder, const wr_function *function,
                              const wr_expr **args, uint32_t count) {
    const wr_expr **tests = wr_expr_alloc(builder, count * sizeof(void *));
    if (!tests || !wr_expr_unify_to_compare(builder, args, count)) return NULL;
    uint32_t listed = 1, test_count = 1;
    for (uint32_t at = 1; at < count; at++) {
        if (wr_expr_is_known(args[at])) {
            args[listed++] = args[at];
        } else {
            tests[test_count] = wr_expr_binary(builder, "=", args[0], args[at]);
            if (!tests[test_count++]) return NULL;
        }
    }
    if (listed == 1) return wr_expr_call(builder, WR_STR("or"), tests + 1, test_count - 1);
    tests[0] = wr_expr_apply(builder, function, WR_TYPE(WR_BOOLEAN), args, listed);
    return wr_expr_call(builder, WR_STR("or"), tests, test_count);
}

enum { SAFE = WR_NEVER_FAILS, WITH_NULLS = WR_NEVER_FAILS | WR_TAKES_NULLS };

const wr_function wr_comparison_functions[] = {
    {"=", "aa", SAFE, NULL, select_compared, bind_comparison, .variant = EQUAL},
    {"<>|!=", "aa", SAFE, NULL, select_compared, bind_comparison, .variant = EQUAL | NEGATED},
    {"<", "aa", SAFE, NULL, select_compared, bind_comparison, .variant = LESS},
    {">=", "aa", SAFE, NULL, select_compared, bind_comparison, .variant = LESS | NEGATED},
    {">", "aa", SAFE, NULL, select_compared, bind_comparison, .variant = GREATER},
    {"<=", "aa", SAFE, NULL, select_compared, bind_comparison, .variant = GREATER | NEGATED},
    {"is distinct from", "aa", WITH_NULLS, is_distinct, .bind = bind_comparison},
    {"in", "aa*", SAFE | WR_CONSTANT_TAIL, NULL, select_in, bind_in, .prepare = prepare_in},
    {"nullif", "cc:a", WITH_NULLS, .kernel = null_if_equal},
    {"greatest", "c*:a", WITH_NULLS, extreme, .variant = GREATER},
    {"least", "c*:a", WITH_NULLS, extreme, .variant = LESS},
    {0},
};
