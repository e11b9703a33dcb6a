// Walks and rewrites JSON that has been checked.
#include "json/json.h"

#include "json/scan.h"

#include <utf8proc.h>

enum { REPLACEMENT_CHARACTER = 0xFFFD };

static const char escaped[] = "\"\\\b\f\n\r\t/", escape_letters[] = "\"\\bfnrt/";

wr_json_kind wr_json_kind_of(wr_str json) {
    switch (json.data[0]) {
    case 'n': return WR_JSON_NULL;
    case 't':
    case 'f': return WR_JSON_BOOLEAN;
    case '"': return WR_JSON_STRING;
    case '[': return WR_JSON_ARRAY;
    case '{': return WR_JSON_OBJECT;
    default: return WR_JSON_NUMBER;
    }
}

static inline const char *string_end(const char *at, const char *end) {
    for (at++;; at += *at == '\\' ? 2 : 1) {
        at = wr_json_skip_plain(at, end);
        if (*at == '"') return at + 1;
    }
}

static const char *value_end(const char *at, const char *end) {
    if (*at == '"') return string_end(at, end);
    if (*at != '{' && *at != '[') {
        while (at < end && *at != ',' && !wr_json_is_space(*at)) at++;
        return at;
    }
    size_t depth = 0;
    do {
        if (*at == '"') {
            at = string_end(at, end);
        } else {
            int folded = *at++ | 0x20; // makes square brackets curly
            depth += folded == '{';
            depth -= folded == '}';
        }
    } while (depth);
    return at;
}

wr_json_cursor wr_json_open(wr_str container) {
    wr_json_kind kind = wr_json_kind_of(container);
    if (kind != WR_JSON_OBJECT && kind != WR_JSON_ARRAY)
        return (wr_json_cursor){container.data, container.data, false};
    return (wr_json_cursor){container.data + 1, container.data + container.size - 1,
                            kind == WR_JSON_OBJECT};
}

bool wr_json_next(wr_json_cursor *cursor, wr_str *key, wr_str *value) {
    const char *end = cursor->end, *at = wr_json_skip_space(cursor->at, end);
    if (at == end) return false;
    if (*at == ',') at = wr_json_skip_space(at + 1, end);
    *key = (wr_str){at, 0};
    if (cursor->object) {
        key->size = (size_t)(string_end(at, end) - at);
        at = wr_json_skip_space(wr_json_skip_space(at + key->size, end) + 1, end);
    }
    cursor->at = value_end(at, end);
    *value = (wr_str){at, (size_t)(cursor->at - at)};
    return true;
}

// Reads the escape at *at, or both halves of a surrogate pair.
static int32_t read_escape(const char **at) {
    char letter = (*at)[1];
    *at += 2;
    if (letter != 'u') return escaped[strchr(escape_letters, letter) - escape_letters];
    int32_t code = wr_json_hex4(*at);
    *at += 4;
    if (code < 0xD800 || code > 0xDFFF) return code;
    int32_t low = (*at)[0] == '\\' && (*at)[1] == 'u' ? wr_json_hex4(*at + 2) : 0;
    if (code > 0xDBFF || low < 0xDC00 || low > 0xDFFF) return REPLACEMENT_CHARACTER;
    *at += 6;
    return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
}

static int32_t read_character(const char **at, const char *end) {
    int32_t code = (uint8_t) * *at;
    ptrdiff_t length = code < 0x80 ? 1 : utf8proc_iterate((const uint8_t *)*at, end - *at, &code);
    *at += WR_MAX(length, 1);
    return code;
}

typedef enum { DIFFERENT, SAME_BUT_FOR_CASE, SAME } likeness;

static likeness compare_key(wr_str key, wr_str name) {
    const char *at = key.data + 1, *end = key.data + key.size - 1;
    if (!name.size) return at == end ? SAME : DIFFERENT;
    const char *in_name = name.data, *name_end = name.data + name.size;
    likeness result = SAME;
    while (at < end && in_name < name_end) {
        int32_t a = *at == '\\' ? read_escape(&at) : read_character(&at, end);
        int32_t b = read_character(&in_name, name_end);
        if (a == b) continue;
        if ((a | b) < 0x80 && (a ^ b) != 0x20) return DIFFERENT;
        if (utf8proc_tolower(a) != utf8proc_tolower(b)) return DIFFERENT;
        result = SAME_BUT_FOR_CASE;
    }
    return at == end && in_name == name_end ? result : DIFFERENT;
}

bool wr_json_member(wr_str json, wr_str name, bool any_case, wr_str *out) {
    wr_json_cursor cursor = wr_json_open(json);
    bool found = false;
    wr_str key, value;
    while (cursor.object && wr_json_next(&cursor, &key, &value)) {
        likeness like = compare_key(key, name);
        if (like == SAME || (like == SAME_BUT_FOR_CASE && any_case && !found)) {
            *out = value;
            found = true;
        }
    }
    return found;
}

bool wr_json_element(wr_str json, int64_t index, wr_str *out) {
    if (wr_json_kind_of(json) != WR_JSON_ARRAY) return false;
    wr_str key, value;
    if (index < 0) {
        for (wr_json_cursor all = wr_json_open(json); wr_json_next(&all, &key, &value);) index++;
    }
    wr_json_cursor cursor = wr_json_open(json);
    for (; index >= 0 && wr_json_next(&cursor, &key, &value); index--) {
        if (index == 0) *out = value;
        if (index == 0) return true;
    }
    return false;
}

size_t wr_json_unquote(wr_str string, char *out) {
    const char *at = string.data + 1, *end = string.data + string.size - 1;
    size_t size = 0;
    while (at < end) {
        const char *escape = memchr(at, '\\', (size_t)(end - at));
        size_t plain = (size_t)((escape ? escape : end) - at);
        memcpy(out + size, at, plain);
        size += plain;
        at += plain;
        if (escape) size += (size_t)utf8proc_encode_char(read_escape(&at), (uint8_t *)out + size);
    }
    return size;
}

static void add_escape(wr_buffer *out, char c) {
    const char *named = c ? strchr(escaped, c) : NULL;
    if ((uint8_t)c >= 0x80) {
        wr_buffer_add(out, WR_STR("\xEF\xBF\xBD"));
    } else if (named) {
        wr_buffer_add(out, (wr_str){(char[]){'\\', escape_letters[named - escaped]}, 2});
    } else {
        wr_buffer_printf(out, "\\u%04x", (unsigned)c);
    }
}

void wr_json_quote(wr_buffer *out, wr_str text) {
    wr_buffer_add_char(out, '"');
    const char *run = text.size ? text.data : "", *end = run + text.size;
    for (const char *at = wr_json_skip_plain(run, end); at < end;
         at = wr_json_skip_plain(at, end)) {
        size_t length = wr_utf8_length(at, end);
        if (length) {
            at += length;
            continue;
        }
        wr_buffer_add(out, (wr_str){run, (size_t)(at - run)});
        add_escape(out, *at);
        run = ++at;
    }
    wr_buffer_add(out, (wr_str){run, (size_t)(end - run)});
    wr_buffer_add_char(out, '"');
}

void wr_json_compact(wr_buffer *out, wr_str json) {
    const char *at = json.data, *end = at + json.size;
    while (at < end) {
        const char *run = at;
        while (at < end && !wr_json_is_space(*at)) at = *at == '"' ? string_end(at, end) : at + 1;
        wr_buffer_add(out, (wr_str){run, (size_t)(at - run)});
        at = wr_json_skip_space(at, end);
    }
}
