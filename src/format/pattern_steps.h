// The steps by which the ready patterns take a line apart. Each takes from the front of `rest`.
#ifndef WR_PATTERN_STEPS_H
#define WR_PATTERN_STEPS_H

#include "data/parse.h"
#include "format/pattern.h"

static inline wr_str wr_take(wr_str *rest, size_t size) {
    const wr_str taken = {rest->data, size};
    *rest = (wr_str){rest->data + size, rest->size - size};
    return taken;
}

static inline bool wr_take_char(wr_str *rest, char c) {
    return rest->size && rest->data[0] == c && wr_take(rest, 1).size;
}

// What comes before the mark, which is dropped; or all, if there is no mark.
static inline wr_str wr_take_until(wr_str *rest, char mark) {
    const char *found = memchr(rest->data, mark, rest->size);
    const wr_str taken = wr_take(rest, found ? (size_t)(found - rest->data) : rest->size);
    (void)wr_take_char(rest, mark);
    return taken;
}

static inline wr_str wr_take_digits(wr_str *rest) {
    size_t size = 0;
    while (size < rest->size && wr_is_digit(rest->data[size])) size++;
    return wr_take(rest, size);
}

// What is between two quotes. A backslash protects the character after it.
static inline bool wr_take_quoted(wr_str *rest, wr_str *inside) {
    if (!rest->size || rest->data[0] != '"') return false;
    const char *first = rest->data + 1, *end = rest->data + rest->size;
    for (const char *at = first; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *backslashes = at;
        while (backslashes[-1] == '\\') backslashes--;
        if ((at - backslashes) % 2) continue;
        *inside = (wr_str){first, (size_t)(at - first)};
        (void)wr_take(rest, inside->size + 2);
        return true;
    }
    return false;
}

static inline bool wr_is_dash(wr_str cell) {
    return cell.size == 1 && cell.data[0] == '-';
}

// Logs write a dash for what is absent.
static inline wr_str wr_unless_dash(wr_str cell) {
    return wr_is_dash(cell) ? (wr_str){0} : cell;
}

#endif
