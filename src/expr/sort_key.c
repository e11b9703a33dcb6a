// Values whose plain order is the order of ORDER BY terms. In a key, each term is a byte that
// places NULLs, then, unless it is NULL, its value with the most significant byte first. Text
// ends with 00 00 and writes a zero byte as 00 01, so no term is a prefix of another. A term that
// is itself a key goes in as it is: escaping it again at each level would make deep keys huge.
#include "expr/sort_key.h"

#include "expr/function.h"

#include <math.h>

#define SIGN_BIT (UINT64_C(1) << 63)

static uint8_t *put_word(uint8_t *out, uint64_t word) {
    word = __builtin_bswap64(word);
    memcpy(out, &word, sizeof word);
    return out + sizeof word;
}

static uint8_t *put_wide(uint8_t *out, wr_u128 value) {
    return put_word(put_word(out, (uint64_t)(value >> 64) ^ SIGN_BIT), (uint64_t)value);
}

static uint64_t double_order(double value) {
    if (isnan(value)) return UINT64_MAX;
    if (value == 0) return SIGN_BIT;
    uint64_t bits = wr_load_u64(&value);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static uint8_t *put_text(uint8_t *out, wr_str text) {
    for (size_t at = 0; at < text.size; at++) {
        *out++ = (uint8_t)text.data[at];
        if (text.data[at] == 0) *out++ = 1;
    }
    out[0] = out[1] = 0;
    return out + 2;
}

static uint8_t *put_key(uint8_t *out, wr_str key) {
    memcpy(out, key.data, key.size);
    return out + key.size;
}

static uint8_t *put_value(uint8_t *out, wr_kind kind, const void *value) {
    if (wr_kind_is_i64(kind)) return put_word(out, wr_load_u64(value) ^ SIGN_BIT);
    if (kind == WR_BYTES) return put_key(out, wr_text_str(value));
    if (wr_kind_is_text(kind)) return put_text(out, wr_text_str(value));
    switch (kind) {
    case WR_DOUBLE: return put_word(out, double_order(*(const double *)value));
    case WR_DECIMAL: return put_wide(out, *(const wr_u128 *)value);
    case WR_INTERVAL: return put_wide(out, (wr_u128)wr_interval_span(*(const wr_interval *)value));
    default: *out = *(const uint8_t *)value; return out + 1;
    }
}

uint8_t *wr_sort_term_write(uint8_t *out, wr_kind kind, const void *value, int64_t flags) {
    out[0] = value ? 2 : flags & WR_SORT_NULLS_FIRST ? 1 : 3;
    uint8_t *end = value ? put_value(out + 1, kind, value) : out + 1;
    for (uint8_t *byte = out + 1; flags & WR_SORT_DESCENDING && byte < end; byte++) *byte ^= 0xFF;
    return end;
}

// The arguments are pairs: a term, and its flags.
static void sort_key(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_buffer *key = wr_call_scratch(call);
        for (uint32_t at = 0; at < call->expr->arg_count; at += 2) {
            const wr_operand *term = &call->args[at];
            const wr_kind kind = call->expr->args[at]->type.kind;
            const void *value =
                wr_operand_has(term, row) ? wr_operand_slot(term, row, wr_kind_width(kind)) : NULL;
            uint8_t *start = (uint8_t *)wr_buffer_reserve(key, wr_sort_term_room(kind, value));
            if (!start) return;
            uint8_t *end = wr_sort_term_write(start, kind, value, wr_i64_arg(call, at + 1, row));
            key->size += (size_t)(end - start);
        }
        wr_return_copy(call, row, wr_buffer_str(key));
    }
}

const wr_expr *wr_expr_sort_key(wr_expr_builder *builder, const wr_order_term *terms,
                                uint32_t count) {
    static const wr_function function = {"sort_key", .flags = WR_TAKES_NULLS | WR_NEVER_FAILS,
                                         .kernel = sort_key};
    for (uint32_t at = 0; at < count; at++) {
        if (!terms[at].expr) return NULL;
    }
    const wr_expr **args = wr_expr_alloc(builder, 2 * (size_t)count * sizeof(void *));
    if (!args) return NULL;
    for (size_t at = 0; at < count; at++) {
        args[2 * at] = terms[at].expr;
        args[2 * at + 1] =
            wr_expr_bigint(builder, (terms[at].descending ? WR_SORT_DESCENDING : 0) |
                                        (terms[at].nulls_first ? WR_SORT_NULLS_FIRST : 0));
    }
    return wr_expr_apply(builder, &function, WR_TYPE(WR_BYTES), args, 2 * count);
}

// There is no bit to spare, so a NULL ties with the largest value.
static uint64_t null_last(const wr_call *call, uint32_t at, uint32_t row) {
    return (uint64_t)(wr_operand_has(&call->args[at], row) ? wr_i64_arg(call, at, row) : INT64_MAX);
}

static void sort_pair(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_u128 major = null_last(call, 0, row);
        call->out.i128[row] = (wr_i128)(major << 64 | (null_last(call, 1, row) ^ SIGN_BIT));
    }
}

const wr_expr *wr_expr_sort_pair(wr_expr_builder *builder, const wr_expr *major,
                                 const wr_expr *minor) {
    static const wr_function function = {"sort_pair", .flags = WR_TAKES_NULLS | WR_NEVER_FAILS,
                                         .kernel = sort_pair};
    return wr_expr_apply(builder, &function, (wr_type){WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, 0},
                         (const wr_expr *[]){major, minor}, 2);
}
