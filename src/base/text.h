// Borrowed text, and the ways in which names and values appear in messages.
#ifndef WR_TEXT_H
#define WR_TEXT_H

#include "base/common.h"

// Not NUL-terminated. `data` may be NULL when `size` is 0.
typedef struct {
    const char *data;
    size_t size;
} wr_str;

#define WR_STR(literal) ((wr_str){"" literal, sizeof(literal) - 1})

static inline wr_str wr_str_of(const char *text) {
    return (wr_str){text, strlen(text)};
}

static inline bool wr_str_equal(wr_str a, wr_str b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool wr_utf8_continues(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

static inline bool wr_str_starts_with(wr_str text, wr_str start) {
    return text.size >= start.size && wr_str_equal((wr_str){text.data, start.size}, start);
}

// By byte, which for UTF-8 is by code point.
int wr_str_compare(wr_str a, wr_str b);

// Without the spaces, tabs and line ends around it.
wr_str wr_str_trim(wr_str text);

// Whether two names differ only in letter case, in any alphabet.
bool wr_name_equal(wr_str a, wr_str b);

// Adds a name to a hash, which starts as 0. Equal names hash alike, whole or in pieces.
uint64_t wr_name_hash(uint64_t hash, wr_str name);

#define WR_UTF8_BOM WR_STR("\xEF\xBB\xBF")

// The length of the longest prefix that is well-formed UTF-8.
size_t wr_utf8_valid_prefix(wr_str text);

// Text made safe for a message: in single quotes, shortened, with control characters and broken
// UTF-8 escaped. Returned by value, so that `wr_quote(name).text` can be an argument of printf.
typedef struct {
    char text[256];
} wr_quoted;

wr_quoted wr_quote(wr_str text);

// A number of bytes as people write it: "16 MiB".
typedef struct {
    char text[32];
} wr_size_label;

wr_size_label wr_size_name(size_t bytes);

// Finds the name that a user most likely meant: start with {.wanted = name}, offer each
// candidate, and read `best`, which stays empty if none is near.
typedef struct {
    wr_str wanted;
    wr_str best;
    size_t distance;

    // Optional: hears every candidate, near or not.
    void (*listener)(void *context, wr_str candidate);
    void *context;
} wr_suggestion;

void wr_suggestion_offer(wr_suggestion *suggestion, wr_str candidate);

#endif
