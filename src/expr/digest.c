#include "expr/digest.h"

#include "base/hash.h"
#include "expr/extension_parts.h"
#include "expr/function.h"
#include "expr/time.h"

uint64_t wr_digest_text(const char *text) {
    return text ? wr_hash_bytes(wr_str_of(text)) : 0;
}

uint64_t wr_digest(const char *tag, const uint64_t *words, size_t count) {
    uint64_t digest = wr_digest_text(tag);
    for (size_t i = 0; i < count; i++) digest = wr_hash_word(digest, words[i]);
    return digest;
}

uint64_t wr_digest_type(wr_type type) {
    return wr_digest_text(wr_type_name(type).text);
}

static uint64_t digest_value(const wr_value *value) {
    const wr_kind kind = value->type.kind;
    const wr_scalar *as = &value->as;
    if (wr_kind_is_text(kind)) return wr_hash_bytes(wr_text_str(&as->text));
    if (kind == WR_DECIMAL)
        return WR_DIGEST("decimal", (uint64_t)as->i128, (uint64_t)(as->i128 >> 64));
    if (kind == WR_INTERVAL)
        return WR_DIGEST("interval", as->interval.months, as->interval.days, as->interval.micros);
    return kind == WR_BOOLEAN ? as->boolean : wr_load_u64(as);
}

// How many of a call's first arguments count by their places.
static uint32_t ordered_arguments(const wr_expr *call) {
    static const char *const symmetric[] = {"and", "or", "=", "<>", "is distinct from", "+", "*"};
    for (size_t i = 0; i < WR_COUNT(symmetric); i++) {
        if (wr_expr_is_call(call, symmetric[i])) return 0;
    }
    return wr_expr_is_call(call, "in") ? 1 : call->arg_count;
}

static bool takes_unit(const wr_expr *call) {
    return wr_expr_is_call(call, "date_part") || wr_expr_is_call(call, "date_trunc") ||
           wr_expr_is_call(call, "date_diff");
}

// A zone is always the last argument, and may be optional.
static bool takes_zone(const wr_expr *call) {
    const char *signature = call->function->signature;
    const char *zone = signature ? strchr(signature, 'z') : NULL;
    return zone && call->arg_count == (uint32_t)(zone - signature) + !strchr(signature, '|');
}

// Of an argument that is text but names something, which has other spellings; else 0.
static uint64_t digest_name(const wr_expr *call, uint32_t at) {
    const wr_expr *arg = call->args[at];
    if (!wr_expr_is_known(arg) || arg->type.kind != WR_TEXT) return 0;
    const wr_str name = wr_expr_text(arg);
    if (at == 0 && takes_unit(call))
        return WR_DIGEST("unit", wr_digest_text(wr_time_part_name(wr_time_part_named(name))));
    if (at == call->arg_count - 1 && takes_zone(call))
        return WR_DIGEST("zone", wr_name_hash(0, name));
    return 0;
}

uint64_t wr_digest_expr(const wr_expr *expr, wr_column_digest *of_column, const void *context) {
    if (expr->kind == WR_EXPR_COLUMN) return of_column(context, expr->column);
    const uint64_t type = wr_digest_type(expr->type);
    if (expr->kind == WR_EXPR_CONSTANT)
        return expr->constant.null ? WR_DIGEST("null", type)
                                   : WR_DIGEST("constant", type, digest_value(&expr->constant));

    const char *mirror = wr_expr_is_call(expr, ">")    ? "<"
                         : wr_expr_is_call(expr, ">=") ? "<="
                                                       : NULL;
    const wr_str name = mirror ? wr_str_of(mirror) : wr_function_name(expr->function);
    const uint32_t ordered = ordered_arguments(expr);
    uint64_t list = 0, set = 0;
    for (uint32_t at = 0; at < expr->arg_count; at++) {
        const wr_expr *arg = expr->args[mirror ? expr->arg_count - 1 - at : at];
        uint64_t digest = digest_name(expr, at);
        if (!digest) digest = wr_digest_expr(arg, of_column, context);
        if (at < ordered) {
            list = wr_hash_word(list, digest);
        } else {
            set += WR_DIGEST("member", digest);
        }
    }
    const uint64_t function = expr->function->flags & WR_EXTENSION
                                  ? wr_extension_digest(wr_extension_of(expr->function))
                                  : wr_hash_bytes(name);
    return WR_DIGEST("call", function, type, list, set);
}
