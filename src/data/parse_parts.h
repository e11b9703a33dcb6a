// Steps for parsers of short texts. Each wr_take function removes what it reads from the text.
#ifndef WR_PARSE_PARTS_H
#define WR_PARSE_PARTS_H

#include "data/parse.h"

static inline void wr_advance(wr_str *text, size_t size) {
    text->data += size;
    text->size -= size;
}

static inline bool wr_take(wr_str *text, char c) {
    if (!text->size || *text->data != c) return false;
    wr_advance(text, 1);
    return true;
}

static inline bool wr_take_text(wr_str *text, wr_str start) {
    if (text->size < start.size || memcmp(text->data, start.data, start.size) != 0) return false;
    wr_advance(text, start.size);
    return true;
}

static inline bool wr_take_letter(wr_str *text, char lower) {
    return wr_take(text, lower) || wr_take(text, (char)(lower - ('a' - 'A')));
}

static inline void wr_take_spaces(wr_str *text) {
    while (text->size && *text->data == ' ') wr_advance(text, 1);
}

// ASCII letters; there may be none.
static inline wr_str wr_take_word(wr_str *text) {
    wr_str word = {text->data, 0};
    for (; text->size && (*text->data | 0x20) >= 'a' && (*text->data | 0x20) <= 'z'; word.size++)
        wr_advance(text, 1);
    return word;
}

static inline size_t wr_count_digits(wr_str text) {
    size_t count = 0;
    while (count < text.size && wr_is_digit(text.data[count])) count++;
    return count;
}

static inline bool wr_take_number(wr_str *text, size_t least_digits, size_t most_digits,
                                  int32_t *out) {
    size_t count = 0;
    for (*out = 0; count < most_digits && text->size && wr_is_digit(*text->data); count++) {
        *out = *out * 10 + (*text->data - '0');
        wr_advance(text, 1);
    }
    return count >= least_digits;
}

// 9:30, 09:30:15.25, 093015 or 09.
bool wr_take_clock(wr_str *text, int64_t *micros);

#endif
