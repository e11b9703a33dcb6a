#include "format/number_spelling.h"

#include "data/parse_parts.h"

// What may stand between groups of digits.
static const char *const gaps[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
enum { FIRST_GAP_THAT_IS_NO_MARK = 2 };

static void add(wr_plain_number *out, wr_str text) {
    memcpy(out->text + out->size, text.data, text.size);
    out->size += text.size;
}

static size_t move_digits(wr_str *text, wr_plain_number *out) {
    size_t count = wr_count_digits(*text);
    add(out, (wr_str){text->data, count});
    wr_advance(text, count);
    return count;
}

static void move_sign(wr_str *text, wr_plain_number *out) {
    if (wr_take(text, '+')) {
        add(out, WR_STR("+"));
    } else if (wr_take(text, '-') || wr_take_text(text, WR_STR("\u2212"))) {
        add(out, WR_STR("-"));
    }
}

// What the text starts with, if that may stand between groups of digits; else nothing.
static wr_str gap_at(wr_str text, char decimal) {
    for (size_t at = 0; text.size && *text.data != decimal && at < WR_COUNT(gaps); at++) {
        wr_str gap = wr_str_of(gaps[at]);
        if (wr_take_text(&text, gap)) return gap;
    }
    return (wr_str){0};
}

// Groups have three digits, but in India all before the last have two.
static bool move_whole_part(wr_str *text, char decimal, wr_plain_number *out) {
    bool starts_with_zero = text->size && *text->data == '0';
    size_t lead = move_digits(text, out), groups = 0, pairs = 0, digits = 0;
    wr_str gap = gap_at(*text, decimal);
    if (!gap.size) return lead > 0;
    if (!lead || lead > 3 || starts_with_zero) return false;
    for (; wr_take_text(text, gap); groups++) {
        digits = move_digits(text, out);
        if (digits != 2 && digits != 3) return false;
        pairs += digits == 2;
    }
    out->has_mark = *gap.data == ',' || *gap.data == '.';
    out->has_groups = true;
    out->has_short_start = lead < 3 && !pairs;
    out->may_be_code = !text->size && (*gap.data == ' ' || (*gap.data == '.' && groups > 2));
    return digits == 3 && (!pairs || (*gap.data == ',' && lead < 3 && pairs == groups - 1));
}

bool wr_number_rewrite(wr_str text, char decimal, wr_plain_number *out) {
    out->size = 0;
    out->has_mark = out->has_groups = out->has_short_start = out->may_be_code = false;
    if (!text.size || text.size > sizeof out->text) return false;
    move_sign(&text, out);
    if (!move_whole_part(&text, decimal, out)) return false;
    out->is_whole = !text.size;
    if (wr_take(&text, decimal)) {
        out->has_mark = true;
        add(out, WR_STR("."));
        if (!move_digits(&text, out)) return false;
    }
    if (wr_take_letter(&text, 'e')) {
        add(out, WR_STR("e"));
        if (wr_take(&text, '-')) {
            add(out, WR_STR("-"));
        } else {
            (void)wr_take(&text, '+');
        }
        if (!move_digits(&text, out)) return false;
    }
    return !text.size;
}

char wr_number_lone_mark(wr_str text) {
    char mark = text.size > 4 ? text.data[text.size - 4] : '\0';
    wr_plain_number number;
    bool lone = (mark == '.' || mark == ',') &&
                wr_number_rewrite(text, mark == '.' ? ',' : '.', &number) &&
                wr_number_rewrite(text, mark, &number);
    return lone ? mark : '\0';
}

wr_str wr_number_as_plain(wr_str text, wr_number_spelling spelling, wr_plain_number *room) {
    const wr_decimal_mark mark = spelling.mark;
    if (mark == WR_POINT_ASSUMED || mark == WR_MARK_IN_DOUBT) {
        char lone = wr_number_lone_mark(text);
        if (lone == ',' || (lone && mark == WR_MARK_IN_DOUBT)) return WR_STR("");
    }
    if ((mark != WR_COMMA && wr_number_rewrite(text, '.', room)) ||
        ((mark == WR_COMMA || mark == WR_MARK_IN_DOUBT) && wr_number_rewrite(text, ',', room))) {
        // Decimals after the groups leave no doubt that it is one number.
        const bool is_stray = room->has_groups && room->is_whole && !spelling.has_groups;
        return is_stray ? WR_STR("") : wr_plain_number_text(room);
    }
    return mark == WR_COMMA && memchr(text.data, '.', text.size) ? WR_STR("") : text;
}

// Moves past the next `byte`.
static bool pass(wr_str *text, char byte) {
    const char *found = text->size ? memchr(text->data, byte, text->size) : NULL;
    if (found) wr_advance(text, (size_t)(found + 1 - text->data));
    return found != NULL;
}

static bool starts_with_comma_number(wr_str text) {
    size_t at = 0;
    while (at < text.size && (wr_is_digit(text.data[at]) || (uint8_t)text.data[at] >= 0x80 ||
                              strchr(" +-.'", text.data[at])))
        at++;
    return at && at < text.size && text.data[at] == ',';
}

static bool holds_group(wr_str text, size_t first_gap) {
    for (size_t at = first_gap; at < WR_COUNT(gaps); at++) {
        const size_t gap_size = strlen(gaps[at]);
        for (wr_str rest = text; pass(&rest, gaps[at][0]);) {
            const char *gap = rest.data - 1;
            if (gap > text.data && wr_is_digit(gap[-1]) && rest.size >= gap_size &&
                wr_count_digits((wr_str){gap + gap_size, rest.size + 1 - gap_size}) == 3)
                return true;
        }
    }
    return false;
}

bool wr_text_may_hold_groups(wr_str text) {
    return holds_group(text, 0);
}

bool wr_text_may_hold_local_number(wr_str text, bool comma_needs_quotes) {
    for (wr_str rest = text; pass(&rest, comma_needs_quotes ? '"' : ',');) {
        if (comma_needs_quotes ? starts_with_comma_number(rest) : wr_count_digits(rest) > 0)
            return true;
    }
    for (wr_str rest = text; pass(&rest, '.');) {
        if (rest.size < 7 || rest.data[3] != '.' || wr_count_digits(rest) != 3) continue;
        if (wr_count_digits((wr_str){rest.data + 4, rest.size - 4}) == 3) return true;
    }
    return holds_group(text, FIRST_GAP_THAT_IS_NO_MARK);
}

bool wr_number_may_be_list(wr_str text) {
    do {
        const bool negative = wr_take(&text, '-');
        const size_t digits = wr_count_digits(text);
        if (!digits || (text.data[0] == '0' && (negative || digits > 1))) return false;
        wr_advance(&text, digits);
    } while (wr_take(&text, ','));
    return !text.size;
}

bool wr_number_is_code(wr_str text) {
    enum { TELEPHONE_DIGITS_MIN = 10 };
    wr_str rest = text;
    bool plus = wr_take(&rest, '+');
    (void)wr_take(&rest, '-');
    size_t digits = wr_count_digits(rest);
    if (digits > 1 && rest.data[0] == '0') return true;
    if (digits < rest.size) return false;
    int64_t value;
    return !wr_parse_bigint(text, &value) || (plus && digits >= TELEPHONE_DIGITS_MIN);
}
