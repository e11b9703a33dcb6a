#include "base/text.h"

#include "base/hash.h"

#include <stdio.h>
#include <utf8proc.h>

int wr_str_compare(wr_str a, wr_str b) {
    size_t shared = WR_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

wr_str wr_str_trim(wr_str text) {
    while (text.size && is_space(text.data[0])) text.data++, text.size--;
    while (text.size && is_space(text.data[text.size - 1])) text.size--;
    return text;
}

// Returns the length of the character at `at`, or a negative number if it is broken.
static ptrdiff_t decode(wr_str text, size_t at, int32_t *code) {
    return utf8proc_iterate((const uint8_t *)text.data + at, (ptrdiff_t)(text.size - at), code);
}

static int32_t next_folded(wr_str text, size_t *at) {
    int32_t code;
    ptrdiff_t length = decode(text, *at, &code);
    if (length < 0) return -(uint8_t)text.data[(*at)++];
    *at += (size_t)length;
    return utf8proc_tolower(code);
}

static char fold_ascii(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

bool wr_name_equal(wr_str a, wr_str b) {
    // Most names are ASCII, and those that are alike tend to differ at the end.
    for (; a.size && b.size; a.size--, b.size--) {
        char x = a.data[a.size - 1], y = b.data[b.size - 1];
        if ((x | y) & 0x80) break;
        if (fold_ascii(x) != fold_ascii(y)) return false;
    }
    size_t in_a = 0, in_b = 0;
    while (in_a < a.size && in_b < b.size) {
        if (next_folded(a, &in_a) != next_folded(b, &in_b)) return false;
    }
    return in_a == a.size && in_b == b.size;
}

uint64_t wr_name_hash(uint64_t hash, wr_str name) {
    for (size_t at = 0; at < name.size;) {
        const bool is_ascii = !(name.data[at] & 0x80);
        const int32_t code = is_ascii ? fold_ascii(name.data[at++]) : next_folded(name, &at);
        hash = wr_hash_word(hash, (uint64_t)code);
    }
    return hash;
}

size_t wr_utf8_valid_prefix(wr_str text) {
    size_t at = 0;
    while (at < text.size) {
        if (text.size - at >= 8 && !(wr_load_u64(text.data + at) & 0x8080808080808080)) {
            at += 8;
            continue;
        }
        if (text.size >= 8 && text.size - at < 8 &&
            !(wr_load_u64(text.data + text.size - 8) & 0x8080808080808080))
            return text.size;
        int32_t code;
        ptrdiff_t length = (uint8_t)text.data[at] < 0x80 ? 1 : decode(text, at, &code);
        if (length < 0) break;
        at += (size_t)length;
    }
    return at;
}

wr_quoted wr_quote(wr_str text) {
    wr_quoted quoted = {"'"};
    const size_t room = sizeof quoted.text - sizeof "\\xFF...'";
    size_t size = 1, at = 0;
    while (at < text.size && size < room) {
        int32_t code;
        ptrdiff_t length = decode(text, at, &code);
        if (length < 0 || code < 0x20 || (code >= 0x7F && code < 0xA0)) {
            uint8_t byte = (uint8_t)text.data[at++];
            const char *named = byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : NULL;
            size += (size_t)(named ? snprintf(quoted.text + size, 5, "%s", named)
                                   : snprintf(quoted.text + size, 5, "\\x%02X", byte));
        } else {
            memcpy(quoted.text + size, text.data + at, (size_t)length);
            size += (size_t)length;
            at += (size_t)length;
        }
    }
    (void)snprintf(quoted.text + size, sizeof quoted.text - size, at < text.size ? "...'" : "'");
    return quoted;
}

wr_size_label wr_size_name(size_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0, scale = 1;
    for (; unit + 1 < WR_COUNT(units) && bytes / scale >= 1024; unit++) scale *= 1024;
    size_t tenths = (bytes % scale) * 10 / scale;
    wr_size_label label;
    if (tenths) {
        (void)snprintf(label.text, sizeof label.text, "%zu.%zu %s", bytes / scale, tenths,
                       units[unit]);
    } else {
        (void)snprintf(label.text, sizeof label.text, "%zu %s", bytes / scale,
                       bytes == 1 ? "byte" : units[unit]);
    }
    return label;
}

enum { SUGGESTION_BYTES_MAX = 64 };

// Insertions, deletions, replacements and swaps of neighbours.
static size_t edit_distance(wr_str a, wr_str b) {
    uint8_t cost[SUGGESTION_BYTES_MAX + 1][SUGGESTION_BYTES_MAX + 1];
    for (size_t i = 0; i <= a.size; i++) cost[i][0] = (uint8_t)i;
    for (size_t j = 0; j <= b.size; j++) cost[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= a.size; i++) {
        for (size_t j = 1; j <= b.size; j++) {
            char x = fold_ascii(a.data[i - 1]), y = fold_ascii(b.data[j - 1]);
            int least = WR_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            least = WR_MIN(least, cost[i - 1][j - 1] + (x != y));
            if (i > 1 && j > 1 && x == fold_ascii(b.data[j - 2]) && y == fold_ascii(a.data[i - 2]))
                least = WR_MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[a.size][b.size];
}

void wr_suggestion_offer(wr_suggestion *suggestion, wr_str candidate) {
    if (suggestion->listener) suggestion->listener(suggestion->context, candidate);
    wr_str wanted = suggestion->wanted;
    if (wanted.size > SUGGESTION_BYTES_MAX || candidate.size > SUGGESTION_BYTES_MAX) return;
    size_t distance = edit_distance(wanted, candidate);
    size_t longest = WR_MAX(wanted.size, candidate.size);
    if (distance > (longest + 2) / 3 || distance >= longest) return;
    if (suggestion->best.size == 0 || distance < suggestion->distance) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
