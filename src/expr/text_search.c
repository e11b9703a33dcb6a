// Functions that look for one text in another.
#include "expr/function.h"
#include "expr/utf8.h"

static void position(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row);
        size_t at = wr_str_find(text, 0, wr_text_arg(call, 1, row));
        call->out.i64[row] = at == WR_NOT_FOUND ? 0 : wr_utf8_length(wr_str_slice(text, 0, at)) + 1;
    }
}

// position(part, text) is position(part IN text).
static const wr_expr *bind_position(wr_expr_builder *builder, const wr_function *function,
                                    const wr_expr **args, uint32_t count) {
    (void)function, (void)count;
    return wr_expr_binary(builder, "strpos", args[1], args[0]);
}

enum { ANYWHERE, AT_START, AT_END };

static uint32_t select_containing(wr_call *call, uint32_t *kept) {
    int where = call->expr->function->variant;
    uint32_t count = 0;
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row), part = wr_text_arg(call, 1, row);
        kept[count] = row;
        count += where == AT_START ? wr_str_starts_with(text, part)
                 : where == AT_END ? wr_str_ends_with(text, part)
                                   : wr_str_find(text, 0, part) != WR_NOT_FOUND;
    }
    return count;
}

// Takes the field that starts at *at, which is WR_NOT_FOUND after the last. An empty separator
// separates nothing.
static wr_str take_field(wr_str text, wr_str separator, size_t *at) {
    size_t start = *at, end = separator.size ? wr_str_find(text, start, separator) : WR_NOT_FOUND;
    *at = end == WR_NOT_FOUND ? end : end + separator.size;
    return wr_str_slice(text, start, WR_MIN(end, text.size));
}

// The `wanted`-th field, counted from 1, or nothing. It looks at eight bytes at a time.
static wr_str field_between_bytes(wr_str text, char separator, int64_t wanted) {
    const uint64_t each = UINT64_MAX / 255, low = 0x7F * each;
    size_t start = 0, at = 0;
    for (; at + 8 <= text.size; at += 8) {
        const uint64_t word = wr_load_u64(text.data + at) ^ (uint8_t)separator * each;
        for (uint64_t found = ~(((word & low) + low) | word | low); found; found &= found - 1) {
            const size_t end = at + (size_t)__builtin_ctzll(found) / 8;
            if (--wanted == 0) return wr_str_slice(text, start, end);
            start = end + 1;
        }
    }
    for (; at < text.size; at++) {
        if (text.data[at] != separator) continue;
        if (--wanted == 0) return wr_str_slice(text, start, at);
        start = at + 1;
    }
    return wanted == 1 ? wr_str_slice(text, start, text.size) : WR_STR("");
}

static void split_part(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row), separator = wr_text_arg(call, 1, row);
        int64_t wanted = wr_i64_arg(call, 2, row);
        if (wanted == 0) {
            wr_call_fail(call, row, "split_part counts fields from 1, or back from -1, but not 0");
            continue;
        }
        if (wanted > 0 && separator.size == 1) {
            wr_return_slice(call, row, field_between_bytes(text, separator.data[0], wanted));
            continue;
        }
        if (wanted < 0) {
            wanted++;
            for (size_t at = 0; at != WR_NOT_FOUND; wanted++) take_field(text, separator, &at);
        }
        size_t at = 0;
        for (; wanted > 1 && at != WR_NOT_FOUND; wanted--) take_field(text, separator, &at);
        bool found = wanted == 1 && at != WR_NOT_FOUND;
        wr_return_slice(call, row, found ? take_field(text, separator, &at) : WR_STR(""));
    }
}

// A NULL separator gives each character. A field equal to the third argument is null.
static void split_to_array(wr_call *call) {
    WR_EACH_ROW(call, row) {
        if (!wr_operand_has(&call->args[0], row)) {
            wr_return_null(call, row);
            continue;
        }
        wr_str text = wr_text_arg(call, 0, row);
        bool separated = wr_operand_has(&call->args[1], row);
        bool has_null = call->expr->arg_count > 2 && wr_operand_has(&call->args[2], row);
        wr_call_scratch(call);
        for (size_t at = 0; text.size && at < text.size + separated;) {
            size_t start = at;
            if (!separated) at = wr_utf8_next(text, at);
            wr_str field = separated ? take_field(text, wr_text_arg(call, 1, row), &at)
                                     : wr_str_slice(text, start, at);
            bool null = has_null && wr_str_equal(field, wr_text_arg(call, 2, row));
            wr_call_add_element(call, null ? NULL : &field);
        }
        wr_return_array(call, row);
    }
}

static void replace(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row), old = wr_text_arg(call, 1, row);
        size_t at = 0;
        wr_str first = take_field(text, old, &at);
        if (at == WR_NOT_FOUND) {
            wr_return_slice(call, row, text);
            continue;
        }
        wr_buffer *out = wr_call_scratch(call);
        wr_buffer_add(out, first);
        while (at != WR_NOT_FOUND && !wr_call_scratch_full(call)) {
            wr_buffer_add(out, wr_text_arg(call, 2, row));
            wr_buffer_add(out, take_field(text, old, &at));
        }
        wr_return_scratch(call, row);
    }
}

static void translate(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_text_arg(call, 0, row), from = wr_text_arg(call, 1, row);
        wr_str to = wr_text_arg(call, 2, row);
        wr_buffer *out = wr_call_scratch(call);
        for (size_t at = 0; at < text.size;) {
            wr_str character = wr_str_slice(text, at, wr_utf8_next(text, at));
            at += character.size;
            size_t found = wr_str_find(from, 0, character);
            if (found != WR_NOT_FOUND) {
                size_t start = wr_utf8_offset(to, wr_utf8_length(wr_str_slice(from, 0, found)));
                character = wr_str_slice(to, start, WR_MIN(wr_utf8_next(to, start), to.size));
            }
            wr_buffer_add(out, character);
        }
        wr_return_scratch(call, row);
    }
}

enum { SAFE = WR_NEVER_FAILS };

const wr_function wr_text_search_functions[] = {
    {"strpos|instr", "tt:i", SAFE, .kernel = position},
    {"position", "tt", .bind = bind_position},
    {"contains", "tt:b", SAFE, .select = select_containing, .variant = ANYWHERE},
    {"starts_with", "tt:b", SAFE, .select = select_containing, .variant = AT_START},
    {"ends_with", "tt:b", SAFE, .select = select_containing, .variant = AT_END},
    {"split_part", "tti:t", .kernel = split_part},
    {"string_to_array|string_split", "tt|t:j", WR_TAKES_NULLS | WR_TEXT_ARRAY,
     .kernel = split_to_array},
    {"replace", "ttt:t", .kernel = replace},
    {"translate", "ttt:t", .kernel = translate},
    {0},
};
