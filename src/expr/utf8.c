#include "expr/utf8.h"

#include <utf8proc.h>

#define HIGH_BITS UINT64_C(0x8080808080808080)

size_t wr_str_find(wr_str text, size_t from, wr_str part) {
    if (part.size == 0) return from;
    if (part.size > text.size - from) return WR_NOT_FOUND;

    // memchr wins on short text, where memmem's set-up is the cost; memmem bounds the worst case.
    const char *at = text.data + from, *last = text.data + text.size - part.size;
    for (int tries = 0; tries < 4; tries++, at++) {
        at = at <= last ? memchr(at, part.data[0], (size_t)(last - at) + 1) : NULL;
        if (!at) return WR_NOT_FOUND;
        if (part.size == 1 || memcmp(at, part.data, part.size) == 0)
            return (size_t)(at - text.data);
    }
    at = memmem(at, (size_t)(text.data + text.size - at), part.data, part.size);
    return at ? (size_t)(at - text.data) : WR_NOT_FOUND;
}

static bool next_word_is_ascii(wr_str text, size_t at) {
    return text.size - at >= 8 && !(wr_load_u64(text.data + at) & HIGH_BITS);
}

int64_t wr_utf8_length(wr_str text) {
    size_t at = 0;
    while (next_word_is_ascii(text, at)) at += 8;
    int64_t length = (int64_t)at;
    for (; at < text.size; at++) length += !wr_utf8_continues(text.data[at]);
    return length;
}

size_t wr_utf8_offset(wr_str text, int64_t count) {
    if (count >= (int64_t)text.size) return text.size;
    size_t at = 0;
    for (; count >= 8 && next_word_is_ascii(text, at); count -= 8) at += 8;
    for (; count > 0 && at < text.size; count--) at = wr_utf8_next(text, at);
    return at;
}

int32_t wr_utf8_take(wr_str text, size_t *at) {
    int32_t code = (uint8_t)text.data[*at];
    ptrdiff_t length = code < 0x80 ? 1
                                   : utf8proc_iterate((const uint8_t *)text.data + *at,
                                                      (ptrdiff_t)(text.size - *at), &code);
    *at += length < 0 ? 1 : (size_t)length;
    return length < 0 ? 0xFFFD : code;
}

void wr_utf8_add(wr_buffer *out, int32_t code) {
    char *end = wr_buffer_reserve(out, 4);
    if (end) out->size += (size_t)utf8proc_encode_char(code, (uint8_t *)end);
}

static bool is_in_word(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND;
}

static int32_t to_upper(int32_t code) {
    enum { SHARP_S = 0xDF }; // has no capital in Unicode's simple mapping, but has in utf8proc's
    return code == SHARP_S ? code : utf8proc_toupper(code);
}

// Takes the text's leading ASCII, and returns how many bytes that is.
// Adding to a byte below 0x80 sets its high bit if it is large enough, and carries no further.
static uint64_t ascii_word_in_case(uint64_t word, bool upper) {
    const uint64_t each = HIGH_BITS >> 7, first = upper ? 'a' : 'A';
    const uint64_t letters = (word + (0x80 - first) * each) & ~(word + (0x80 - first - 26) * each);
    return word ^ (letters & HIGH_BITS) >> 2;
}

bool wr_short_ascii_in_case(const wr_text *text, bool upper, wr_text *out) {
    const uint64_t start = text->head >> 32, rest = text->words[1];
    if (text->size > WR_TEXT_INLINE || (start | rest) & HIGH_BITS) return false;
    *out = (wr_text){.words = {ascii_word_in_case(start, upper) << 32 | text->size,
                               ascii_word_in_case(rest, upper)}};
    return true;
}

static size_t add_ascii_in_case(wr_buffer *out, wr_str text, bool upper) {
    char *end = wr_buffer_reserve(out, text.size);
    size_t at = 0;
    for (; end && at < text.size && (uint8_t)text.data[at] < 0x80; at++) {
        bool changes = (uint8_t)(text.data[at] - (upper ? 'a' : 'A')) < 26;
        end[at] = (char)(text.data[at] ^ changes << 5);
    }
    out->size += at;
    return at;
}

void wr_utf8_add_in_case(wr_buffer *out, wr_str text, wr_letter_case letter_case) {
    bool upper = letter_case != WR_LOWER_CASE;
    size_t at = letter_case == WR_TITLE_CASE ? 0 : add_ascii_in_case(out, text, upper);
    while (at < text.size) {
        int32_t code = wr_utf8_take(text, &at);
        wr_utf8_add(out, upper ? to_upper(code) : utf8proc_tolower(code));
        if (letter_case == WR_TITLE_CASE) upper = !is_in_word(code);
    }
}
