#include "format/logfmt.h"

#include "format/pattern_steps.h"
#include "json/json.h"
#include "json/scan.h"

static inline bool is_gap(char c) {
    return c == ' ' || c == '\t';
}

// A word that stands alone and is not like a name is text in another format, such as a time.
static bool is_name(wr_str word) {
    for (size_t at = 0; at < word.size; at++) {
        const char c = word.data[at];
        const bool is_letter = (uint8_t)((c | 0x20) - 'a') < 26 || c == '_' || (uint8_t)c >= 0x80;
        if (!is_letter && (!at || !(wr_is_digit(c) || c == '-' || c == '.'))) return false;
    }
    return true;
}

static bool refuse(const char **problem, const char *phrase) {
    *problem = phrase;
    return false;
}

bool wr_logfmt_next(wr_str *rest, wr_str *key, wr_str *value, const char **problem) {
    const char *at = rest->data, *end = at + rest->size;
    while (at < end && is_gap(*at)) at++;
    if (at == end) return false;
    const char *start = at;
    while (at < end && ((uint8_t)*at > '=' || (*at != '=' && *at != '"' && !is_gap(*at)))) at++;
    *key = (wr_str){start, (size_t)(at - start)};
    if (!key->size || (at < end && *at == '"')) return refuse(problem, "a value has no key");
    if (at == end || *at != '=') {
        if (!is_name(*key)) return refuse(problem, "a word is neither a key nor a value");
        *value = WR_STR("true");
    } else {
        start = ++at;
        if (at < end && *at == '"') {
            wr_str quoted = {at, (size_t)(end - at)}, inside;
            if (!wr_take_quoted(&quoted, &inside))
                return refuse(problem, "a quote is never closed");
            at = quoted.data;
            if (at < end && !is_gap(*at)) return refuse(problem, "text follows a closing quote");
        }
        while (at < end && !is_gap(*at)) at++;
        *value = (wr_str){start, (size_t)(at - start)};
    }
    *rest = (wr_str){at, (size_t)(end - at)};
    return true;
}

wr_logfmt_line wr_logfmt_check(wr_str line) {
    wr_logfmt_line found = {0};
    for (wr_str key, value; wr_logfmt_next(&line, &key, &value, &found.problem);)
        ++*(wr_logfmt_is_bare(key, value) ? &found.bare_count : &found.pair_count);
    if (!found.problem && !found.pair_count) found.problem = "it has no key=value";
    return found;
}

// The size of the run of JSON's escapes at the start. A surrogate pair is two of them.
static size_t escapes_size(wr_str text) {
    size_t size = 0;
    while (text.size - size >= 2 && text.data[size] == '\\') {
        const char letter = text.data[size + 1];
        if (letter == 'u' && text.size - size >= 6 && wr_json_hex4(text.data + size + 2) >= 0) {
            size += 6;
        } else if (letter && strchr("\"\\/bfnrt", letter)) {
            size += 2;
        } else {
            break;
        }
    }
    return size;
}

size_t wr_logfmt_unquote(wr_str value, char *out) {
    size_t size = 0;
    for (wr_str rest = {value.data + 1, value.size - 2}; rest.size;) {
        const wr_str escapes = wr_take(&rest, escapes_size(rest));
        if (escapes.size) { // the bytes on either side stand in for its quotes
            size += wr_json_unquote((wr_str){escapes.data - 1, escapes.size + 2}, out + size);
        } else {
            out[size++] = wr_take(&rest, 1).data[0];
        }
    }
    return size;
}
