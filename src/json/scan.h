// The small steps that the checker, the walker and the line reader share.
#ifndef WR_JSON_SCAN_H
#define WR_JSON_SCAN_H

#include "base/common.h"

#define WR_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

static inline bool wr_json_is_space(char c) {
    return (uint8_t)c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n');
}

static inline const char *wr_json_skip_space(const char *at, const char *end) {
    while (at < end && wr_json_is_space(*at)) at++;
    return at;
}

// The first quote, backslash, control character or byte past ASCII, or `end`.
static inline const char *wr_json_skip_plain(const char *at, const char *end) {
    for (; end - at >= 8; at += 8) {
        // A borrow can mark a byte wrongly, but only after one that is marked rightly.
        uint64_t word = wr_load_u64(at);
        uint64_t marks =
            (word | (word - WR_EACH_BYTE(' ')) | ((word ^ WR_EACH_BYTE('"')) - WR_EACH_BYTE(1)) |
             ((word ^ WR_EACH_BYTE('\\')) - WR_EACH_BYTE(1))) &
            WR_EACH_BYTE(0x80);
        if (marks) return at + __builtin_ctzll(marks) / 8;
    }
    while (at < end && (int8_t)*at >= ' ' && *at != '"' && *at != '\\') at++;
    return at;
}

// The length of the well-formed character of two bytes or more at `at`, or 0.
static inline size_t wr_utf8_length(const char *at, const char *end) {
    const uint8_t *bytes = (const uint8_t *)at;
    uint8_t lead = bytes[0];
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || (size_t)(end - at) < length) return 0;
    uint8_t least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80; // no overlong forms
    uint8_t most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;  // nor surrogates
    if (bytes[1] < least || bytes[1] > most) return 0;
    for (size_t i = 2; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
    }
    return length;
}

// The value of four hexadecimal digits, or -1.
static inline int32_t wr_json_hex4(const char *at) {
    int32_t code = 0;
    for (int i = 0; i < 4; i++) {
        int letter = at[i] | 0x20;
        if (at[i] >= '0' && at[i] <= '9') {
            code = code * 16 + (at[i] - '0');
        } else if (letter >= 'a' && letter <= 'f') {
            code = code * 16 + (letter - 'a' + 10);
        } else {
            return -1;
        }
    }
    return code;
}

#endif
