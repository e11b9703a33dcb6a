// Text by code point. Text is checked where it enters; these stay within it even if it is broken.
#ifndef WR_UTF8_H
#define WR_UTF8_H

#include "base/buffer.h"
#include "data/type.h"

// Where the character after the one at `at` starts.
static inline size_t wr_utf8_next(wr_str text, size_t at) {
    do at++;
    while (at < text.size && wr_utf8_continues(text.data[at]));
    return at;
}

static inline wr_str wr_str_slice(wr_str text, size_t start, size_t end) {
    return (wr_str){text.data + start, end - start};
}

static inline bool wr_str_ends_with(wr_str text, wr_str end) {
    return text.size >= end.size &&
           wr_str_equal(wr_str_slice(text, text.size - end.size, text.size), end);
}

#define WR_NOT_FOUND SIZE_MAX

// The first byte at or after `from` where `part` starts, or WR_NOT_FOUND.
size_t wr_str_find(wr_str text, size_t from, wr_str part);

int64_t wr_utf8_length(wr_str text);

// The bytes in the first `count` characters: none if it is negative, all if there are fewer.
size_t wr_utf8_offset(wr_str text, int64_t count);

// Reads the character at *at and moves past it.
int32_t wr_utf8_take(wr_str text, size_t *at);
void wr_utf8_add(wr_buffer *out, int32_t code);

typedef enum { WR_LOWER_CASE, WR_UPPER_CASE, WR_TITLE_CASE } wr_letter_case;

void wr_utf8_add_in_case(wr_buffer *out, wr_str text, wr_letter_case letter_case);

// A quick way for text that is held inline and is all ASCII. False for any other.
bool wr_short_ascii_in_case(const wr_text *text, bool upper, wr_text *out);

#endif
