// format(), and to_char() of a number.
#include "data/parse.h"
#include "data/print.h"
#include "expr/decimal.h"
#include "expr/function.h"
#include "expr/utf8.h"

static void add_quoted(wr_buffer *out, wr_str text, char quote) {
    wr_buffer_add_char(out, quote);
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] == quote) wr_buffer_add_char(out, quote);
        wr_buffer_add_char(out, text.data[at]);
    }
    wr_buffer_add_char(out, quote);
}

static bool is_plain_name(wr_str text) {
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        if (!(c >= 'a' && c <= 'z') && c != '_' && !(at && wr_is_digit(c))) return false;
    }
    return text.size != 0;
}

// %[position$][-][width]type
typedef struct {
    size_t position, width;
    bool to_the_left;
    char type;
} specifier;

static size_t take_count(wr_str text, size_t *at) {
    size_t count = 0;
    for (; *at < text.size && wr_is_digit(text.data[*at]); ++*at)
        count = WR_MIN(count * 10 + (size_t)(text.data[*at] - '0'), (size_t)UINT32_MAX);
    return count;
}

static bool take_char(wr_str text, size_t *at, char c) {
    bool found = *at < text.size && text.data[*at] == c;
    *at += found;
    return found;
}

static specifier take_specifier(wr_str text, size_t *at, size_t next_position) {
    size_t start = *at;
    specifier found = {.position = take_count(text, at)};
    if (!take_char(text, at, '$')) {
        found.position = next_position;
        *at = start;
    }
    found.to_the_left = take_char(text, at, '-');
    found.width = take_count(text, at);
    if (*at < text.size) found.type = text.data[(*at)++];
    return found;
}

// Pads what the buffer holds from `start` on.
static void pad_to_width(wr_call *call, wr_buffer *out, size_t start, specifier how) {
    if (!how.width || !wr_buffer_reserve(out, 0)) return;
    size_t length = (size_t)wr_utf8_length(wr_str_slice(wr_buffer_str(out), start, out->size));
    if (length >= how.width) return;
    size_t spaces = WR_MIN(how.width - length, wr_call_text_max(call) + 1);
    if (!wr_buffer_reserve(out, spaces)) return;
    char *gap = out->data + (how.to_the_left ? out->size : start);
    memmove(gap + spaces, gap, (size_t)(out->data + out->size - gap));
    memset(gap, ' ', spaces);
    out->size += spaces;
}

// Returns what is wrong, or NULL.
static const char *add_formatted(wr_call *call, uint32_t row, wr_buffer *out, specifier how) {
    if (how.type != 's' && how.type != 'I' && how.type != 'L')
        return "format() takes %s, %I, %L and %%; for numbers, use round() or to_char()";
    if (how.position == 0 || how.position >= call->expr->arg_count)
        return "format() has too few arguments for its pattern";
    bool has = wr_operand_has(&call->args[how.position], row);
    if (!has && how.type == 'I') return "format() cannot write NULL as a name";
    wr_str text = has ? wr_text_arg(call, (uint32_t)how.position, row) : WR_STR("");
    size_t start = out->size;
    if (how.type == 's' || (how.type == 'I' && is_plain_name(text))) {
        wr_buffer_add(out, text);
    } else if (has) {
        add_quoted(out, text, how.type == 'I' ? '"' : '\'');
    } else {
        wr_buffer_add_text(out, "NULL");
    }
    pad_to_width(call, out, start, how);
    return NULL;
}

static void format(wr_call *call) {
    WR_EACH_ROW(call, row) {
        if (!wr_operand_has(&call->args[0], row)) {
            wr_return_null(call, row);
            continue;
        }
        wr_str pattern = wr_text_arg(call, 0, row);
        wr_buffer *out = wr_call_scratch(call);
        const char *problem = NULL;
        specifier how = {0};
        for (size_t at = 0; at < pattern.size && !problem && !wr_call_scratch_full(call);) {
            char c = pattern.data[at++];
            if (c != '%' || take_char(pattern, &at, '%')) {
                wr_buffer_add_char(out, c);
            } else {
                how = take_specifier(pattern, &at, how.position + 1);
                problem = add_formatted(call, row, out, how);
            }
        }
        if (problem) {
            wr_call_fail(call, row, "%s", problem);
        } else {
            wr_return_scratch(call, row);
        }
    }
}

// A pattern such as 'FM9,990.00'.
typedef struct {
    wr_str body; // without FM, S and MI
    bool fill;   // keeps a space for each digit that is not shown
    enum { MINUS_FIRST, SIGN_FIRST, SIGN_LAST, MINUS_LAST } sign;
    int whole, decimals;            // places
    int whole_zeros, decimal_zeros; // of those, the ones that always show a digit
} number_pattern;

static bool strip(wr_str *text, const char *word, bool at_end) {
    size_t size = strlen(word), start = at_end ? text->size - size : 0;
    if (text->size < size || !wr_is_word(wr_str_slice(*text, start, start + size), word))
        return false;
    *text = wr_str_slice(*text, at_end ? 0 : size, at_end ? start : text->size);
    return true;
}

static bool is_point(char c) {
    return c == '.' || (c | 0x20) == 'd';
}

static bool is_group_mark(char c) {
    return c == ',' || (c | 0x20) == 'g';
}

static bool read_number_pattern(wr_expr_builder *builder, const wr_expr *text,
                                number_pattern *out) {
    const char *hint =
        "Write one such as 'FM999,990.00', with 9, 0, a point, commas, FM, S and MI.";
    if (!wr_expr_is_known(text))
        return wr_expr_refuse(builder, hint, "a number's pattern must be a constant");
    *out = (number_pattern){.body = wr_expr_text(text)};
    out->fill = !strip(&out->body, "fm", false);
    out->sign = strip(&out->body, "s", false)   ? SIGN_FIRST
                : strip(&out->body, "s", true)  ? SIGN_LAST
                : strip(&out->body, "mi", true) ? MINUS_LAST
                                                : MINUS_FIRST;
    bool point = false, ok = out->body.size < 256;
    for (size_t at = 0; ok && at < out->body.size; at++) {
        char c = out->body.data[at];
        if (c == '9' || c == '0') {
            ++*(point ? &out->decimals : &out->whole);
            out->whole_zeros += !point && (c == '0' || out->whole_zeros);
            if (point && c == '0') out->decimal_zeros = out->decimals;
        } else if (is_point(c)) {
            ok = !point;
            point = true;
        } else {
            ok = is_group_mark(c) || (c != '"' && !((c | 0x20) >= 'a' && (c | 0x20) <= 'z'));
        }
    }
    if (ok && out->whole + out->decimals > 0 && out->decimals < WR_DECIMAL_DIGITS_MAX) return true;
    return wr_expr_refuse(builder, hint, "%s is not a pattern for a number",
                          wr_quote(wr_expr_text(text)).text);
}

// The digits to show, without the point, and how many of them come before it.
typedef struct {
    char text[2 * WR_PRINT_MAX + 256];
    int count, whole;
} shown_digits;

static void choose_digits(const number_pattern *pattern, wr_i128 value, shown_digits *out) {
    char all[WR_PRINT_MAX];
    int size = value ? (int)(wr_print_decimal(all, value < 0 ? -value : value, 0) - all) : 0;
    out->whole = WR_MAX(size - pattern->decimals, pattern->whole_zeros);
    int decimals = pattern->decimals;
    for (; !pattern->fill && decimals > pattern->decimal_zeros && value % 10 == 0; decimals--)
        value /= 10;
    if (out->whole == 0 && decimals == 0) out->whole = 1;
    int zeros = out->whole + pattern->decimals - size;
    memset(out->text, '0', (size_t)zeros);
    memcpy(out->text + zeros, all, (size_t)size);
    out->count = out->whole + decimals;
    if (out->whole > pattern->whole) { // it does not fit
        out->whole = pattern->whole;
        out->count = pattern->whole + pattern->decimals;
        memset(out->text, '#', (size_t)out->count);
    }
}

static void add_sign(wr_buffer *out, const number_pattern *pattern, bool negative) {
    bool always = pattern->sign == SIGN_FIRST || pattern->sign == SIGN_LAST;
    wr_buffer_add_text(out, negative ? "-" : always ? "+" : pattern->fill ? " " : "");
}

static void number_to_char(wr_call *call) {
    const number_pattern *pattern = call->expr->prepared;
    WR_EACH_ROW(call, row) {
        wr_i128 value = wr_i128_arg(call, 0, row);
        shown_digits digits;
        choose_digits(pattern, value, &digits);
        wr_buffer *out = wr_call_scratch(call);
        int next = digits.whole - pattern->whole; // negative while the places are blank
        bool started = false;
        for (size_t at = 0; at < pattern->body.size; at++) {
            char c = pattern->body.data[at];
            bool is_place = c == '9' || c == '0';
            if (!started && (is_point(c) || (is_place && next == 0))) {
                started = true;
                if (pattern->sign <= SIGN_FIRST) add_sign(out, pattern, value < 0);
            }
            if (!started && (is_place || is_group_mark(c))) {
                if (pattern->fill) wr_buffer_add_char(out, ' ');
            } else if (!is_place) {
                wr_buffer_add_char(out, (char)(is_point(c) ? '.' : is_group_mark(c) ? ',' : c));
            } else if (next < digits.count) {
                wr_buffer_add_char(out, digits.text[next]);
            }
            next += is_place;
        }
        if (pattern->sign > SIGN_FIRST) add_sign(out, pattern, value < 0);
        wr_return_scratch(call, row);
    }
}

static bool prepare_number(wr_expr_builder *builder, wr_expr *call) {
    number_pattern *pattern = wr_expr_alloc(builder, sizeof *pattern);
    call->prepared = pattern;
    return pattern && read_number_pattern(builder, call->args[1], pattern);
}

static const wr_expr *bind_number(wr_expr_builder *builder, const wr_function *function,
                                  const wr_expr **args, uint32_t count) {
    number_pattern pattern = {0};
    if (!read_number_pattern(builder, args[1], &pattern)) return NULL;
    args[0] = wr_expr_cast(builder, args[0],
                           wr_decimal_type(WR_DECIMAL_DIGITS_MAX, pattern.decimals), false);
    return wr_expr_apply(builder, function, WR_TYPE(WR_TEXT), args, count);
}

const wr_function wr_format_functions[] = {
    {"format", "t|a*", WR_TAKES_NULLS, format, .bind = wr_bind_as_text},
    {"to_char", "nt", 0, number_to_char, .bind = bind_number, .prepare = prepare_number},
    {"to_char", "ft", 0, number_to_char, .bind = bind_number, .prepare = prepare_number},
    {0},
};
