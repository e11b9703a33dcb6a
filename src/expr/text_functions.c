// Functions that measure, cut, pad and change the case of text, by code point.
#include "expr/function.h"
#include "expr/md5.h"
#include "expr/utf8.h"

// The variant is what a byte counts for, or 0 to count characters.
static void length(wr_call *call) {
    int64_t per_byte = call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row);
        call->out.i64[row] = per_byte ? per_byte * (int64_t)text.size : wr_utf8_length(text);
    }
}

static void change_case(wr_call *call) {
    const wr_letter_case wanted = (wr_letter_case)call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        const wr_text *text = &call->args[0].vector.texts[row & call->args[0].mask];
        if (wanted != WR_TITLE_CASE &&
            wr_short_ascii_in_case(text, wanted == WR_UPPER_CASE, &call->out.texts[row]))
            continue;
        wr_utf8_add_in_case(wr_call_scratch(call), wr_text_str(text), wanted);
        wr_return_scratch(call, row);
    }
}

static wr_str first_characters(wr_str text, int64_t count) {
    return wr_str_slice(text, 0, wr_utf8_offset(text, count));
}

static wr_str after_characters(wr_str text, int64_t count) {
    return wr_str_slice(text, wr_utf8_offset(text, count), text.size);
}

// Positions before the first count toward the length.
static void substring(wr_call *call) {
    WR_EACH_ROW(call, row) {
        int64_t skipped = wr_subtract_clamped(wr_i64_arg(call, 1, row), 1);
        wr_str text = after_characters(wr_text_arg(call, 0, row), skipped);
        int64_t count = wr_i64_arg_or(call, 2, row, 0);
        if (count < 0) {
            wr_call_fail(call, row, "the length of a substring cannot be negative");
            continue;
        }
        if (call->expr->arg_count > 2) text = first_characters(text, count + WR_MIN(skipped, 0));
        wr_return_slice(call, row, text);
    }
}

static void left(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row);
        int64_t count = wr_i64_arg(call, 1, row);
        wr_return_slice(call, row,
                        first_characters(text, count < 0 ? wr_utf8_length(text) + count : count));
    }
}

static void right(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row);
        int64_t count = wr_i64_arg(call, 1, row);
        wr_return_slice(call, row,
                        after_characters(text, wr_subtract_clamped(
                                                   count < 0 ? 0 : wr_utf8_length(text), count)));
    }
}

enum { AT_START = 1, AT_END = 2 };

static void trim(wr_call *call) {
    int sides = call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row), set = wr_text_arg_or(call, 1, row, WR_STR(" "));
        while (sides & AT_START && text.size) {
            size_t next = wr_utf8_next(text, 0);
            if (wr_str_find(set, 0, wr_str_slice(text, 0, next)) == WR_NOT_FOUND) break;
            text = wr_str_slice(text, next, text.size);
        }
        while (sides & AT_END && text.size) {
            size_t last = text.size - 1;
            while (last && wr_utf8_continues(text.data[last])) last--;
            if (wr_str_find(set, 0, wr_str_slice(text, last, text.size)) == WR_NOT_FOUND) break;
            text.size = last;
        }
        wr_return_slice(call, row, text);
    }
}

// Appends nothing, and returns false, if the copies would pass the limit.
static bool add_copies(wr_call *call, wr_buffer *out, wr_str text, int64_t count) {
    if (text.size == 0 || count <= 0) return true;
    if ((uint64_t)count > wr_call_text_max(call) / text.size) return false;
    for (; count && !out->failed; count--) wr_buffer_add(out, text);
    return true;
}

static void repeat(wr_call *call) {
    WR_EACH_ROW(call, row) {
        bool fits = add_copies(call, wr_call_scratch(call), wr_text_arg(call, 0, row),
                               wr_i64_arg(call, 1, row));
        (fits ? wr_return_scratch : wr_call_too_long)(call, row);
    }
}

static void pad(wr_call *call) {
    int side = call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        int64_t wanted = WR_MAX(wr_i64_arg(call, 1, row), 0);
        wr_str text = first_characters(wr_text_arg(call, 0, row), wanted);
        wr_str fill = wr_text_arg_or(call, 2, row, WR_STR(" "));
        int64_t missing = wanted - wr_utf8_length(text), each = WR_MAX(wr_utf8_length(fill), 1);
        wr_buffer *out = wr_call_scratch(call);
        if (side == AT_END) wr_buffer_add(out, text);
        bool fits = add_copies(call, out, fill, missing / each);
        wr_buffer_add(out, first_characters(fill, missing % each));
        if (side == AT_START) wr_buffer_add(out, text);
        (fits ? wr_return_scratch : wr_call_too_long)(call, row);
    }
}

static void reverse(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row);
        char *out = wr_call_alloc(call, text.size);
        if (!out) return;
        for (size_t at = 0, next; at < text.size; at = next) {
            next = wr_utf8_next(text, at);
            memcpy(out + text.size - next, text.data + at, next - at);
        }
        wr_return_slice(call, row, (wr_str){out, text.size});
    }
}

static void overlay(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row), part = wr_text_arg(call, 1, row);
        int64_t start = wr_i64_arg(call, 2, row),
                count = wr_i64_arg_or(call, 3, row, wr_utf8_length(part));
        if (start < 1) {
            wr_call_fail(call, row, "the position in overlay must be at least 1");
            continue;
        }
        wr_buffer *out = wr_call_scratch(call);
        wr_buffer_add(out, first_characters(text, start - 1));
        wr_buffer_add(out, part);
        wr_buffer_add(out, after_characters(text, wr_add_clamped(start - 1, count)));
        wr_return_scratch(call, row);
    }
}

// NULLs are left out. With the variant, the first argument goes between the others.
static void concatenate(wr_call *call) {
    uint32_t first = (uint32_t)call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        if (first && !wr_operand_has(&call->args[0], row)) {
            wr_return_null(call, row);
            continue;
        }
        wr_buffer *out = wr_call_scratch(call);
        bool any = false;
        for (uint32_t at = first; at < call->expr->arg_count && !wr_call_scratch_full(call); at++) {
            if (!wr_operand_has(&call->args[at], row)) continue;
            if (first && any) wr_buffer_add(out, wr_text_arg(call, 0, row));
            wr_buffer_add(out, wr_text_arg(call, at, row));
            any = true;
        }
        wr_return_scratch(call, row);
    }
}

const wr_expr *wr_bind_as_text(wr_expr_builder *builder, const wr_function *function,
                               const wr_expr **args, uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        args[at] = wr_expr_cast(builder, args[at], WR_TYPE(WR_TEXT), false);
        if (!args[at]) return NULL;
    }
    return wr_expr_apply(builder, function, WR_TYPE(WR_TEXT), args, count);
}

static const wr_expr *bind_join(wr_expr_builder *builder, const wr_function *function,
                                const wr_expr **args, uint32_t count) {
    wr_kind a = args[0]->type.kind, b = args[1]->type.kind;
    if (a != WR_TEXT && b != WR_TEXT && a != WR_NULL && b != WR_NULL) {
        return wr_expr_refuse(builder, "Cast one side to TEXT, or use concat().",
                              "operator '||' does not take (%s, %s)",
                              wr_type_name(args[0]->type).text, wr_type_name(args[1]->type).text);
    }
    return wr_bind_as_text(builder, function, args, count);
}

static void first_code(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row);
        call->out.i64[row] = text.size ? wr_utf8_take(text, &(size_t){0}) : 0;
    }
}

static void character_of(wr_call *call) {
    WR_EACH_ROW(call, row) {
        int64_t code = wr_i64_arg(call, 0, row);
        if (code < 1 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
            wr_call_fail(call, row, "%" PRId64 " is not the code of a character", code);
            continue;
        }
        wr_utf8_add(wr_call_scratch(call), (int32_t)code);
        wr_return_scratch(call, row);
    }
}

static const char hex_digits[] = "0123456789abcdef";

static void to_hex(wr_call *call) {
    WR_EACH_ROW(call, row) {
        char text[16];
        size_t at = sizeof text;
        uint64_t rest = (uint64_t)wr_i64_arg(call, 0, row);
        do text[--at] = hex_digits[rest % 16];
        while (rest /= 16);
        wr_return_copy(call, row, (wr_str){text + at, sizeof text - at});
    }
}

static void md5(wr_call *call) {
    WR_EACH_ROW(call, row) {
        uint8_t digest[WR_MD5_SIZE];
        char text[2 * WR_MD5_SIZE];
        wr_md5(wr_text_arg(call, 0, row), digest);
        for (size_t at = 0; at < WR_MD5_SIZE; at++) {
            text[2 * at] = hex_digits[digest[at] / 16];
            text[2 * at + 1] = hex_digits[digest[at] % 16];
        }
        wr_return_copy(call, row, (wr_str){text, sizeof text});
    }
}

enum { SAFE = WR_NEVER_FAILS };

const wr_function wr_text_functions[] = {
    {"length|char_length|character_length", "t:i", SAFE, .kernel = length},
    {"octet_length", "t:i", SAFE, length, .variant = 1},
    {"bit_length", "t:i", SAFE, length, .variant = 8},
    {"lower", "t:t", 0, change_case, .variant = WR_LOWER_CASE},
    {"upper", "t:t", 0, change_case, .variant = WR_UPPER_CASE},
    {"initcap", "t:t", 0, change_case, .variant = WR_TITLE_CASE},
    {"substr|substring", "ti|i:t", .kernel = substring},
    {"left", "ti:t", SAFE, .kernel = left},
    {"right", "ti:t", SAFE, .kernel = right},
    {"btrim|trim", "t|t:t", SAFE, trim, .variant = AT_START | AT_END},
    {"ltrim", "t|t:t", SAFE, trim, .variant = AT_START},
    {"rtrim", "t|t:t", SAFE, trim, .variant = AT_END},
    {"lpad", "ti|t:t", 0, pad, .variant = AT_START},
    {"rpad", "ti|t:t", 0, pad, .variant = AT_END},
    {"repeat", "ti:t", .kernel = repeat},
    {"reverse", "t:t", SAFE, .kernel = reverse},
    {"overlay", "tti|i:t", .kernel = overlay},
    {"||", "aa", 0, concatenate, .bind = bind_join},
    {"concat", "a*", WR_TAKES_NULLS, concatenate, .bind = wr_bind_as_text},
    {"concat_ws", "ta*", WR_TAKES_NULLS, concatenate, .bind = wr_bind_as_text, .variant = 1},
    {"ascii", "t:i", SAFE, .kernel = first_code},
    {"chr", "i:t", .kernel = character_of},
    {"to_hex", "i:t", SAFE, .kernel = to_hex},
    {"md5", "t:t", SAFE, .kernel = md5},
    {0},
};
