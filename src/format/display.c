#include "format/display.h"

#include <utf8proc.h>

enum { JOINER = 0x200D, AS_EMOJI = 0xFE0F, FIRST_SKIN_TONE = 0x1F3FB, LAST_SKIN_TONE = 0x1F3FF };

// Returns the character's length. A byte that starts none has length 1 and a negative code.
static size_t decode(wr_str text, size_t at, int32_t *code) {
    *code = (uint8_t)text.data[at];
    if (*code < 0x80) return 1;
    const ptrdiff_t size =
        utf8proc_iterate((const uint8_t *)text.data + at, (ptrdiff_t)(text.size - at), code);
    return size > 0 ? (size_t)size : 1;
}

static bool is_unsafe(int32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x061C || code == 0x200E ||
           code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

size_t wr_display_safe_prefix(wr_str text) {
    size_t at = 0;
    while (at < text.size) {
        int32_t code;
        const size_t size = decode(text, at, &code);
        if (is_unsafe(code)) break;
        at += size;
    }
    return at;
}

void wr_display_escape(wr_buffer *out, wr_str text) {
    for (;;) {
        const size_t safe = wr_display_safe_prefix(text);
        wr_buffer_add(out, (wr_str){text.data, safe});
        if (safe == text.size) return;
        int32_t code;
        const size_t taken = safe + decode(text, safe, &code);
        if (code == '\n' || code == '\r' || code == '\t') {
            wr_buffer_printf(out, "\\%c", code == '\n' ? 'n' : code == '\r' ? 'r' : 't');
        } else if (code < 0x80) {
            wr_buffer_printf(out, "\\x%02X", (uint8_t)text.data[safe]);
        } else {
            wr_buffer_printf(out, "\\u%04" PRIX32, code);
        }
        text = (wr_str){text.data + taken, text.size - taken};
    }
}

// The width of a cluster once `code` has joined it. An emoji takes two cells however many parts
// it has, while the vowel signs of Indic scripts take cells of their own.
static size_t widen(size_t width, int32_t before, int32_t code) {
    if (before == JOINER || code == AS_EMOJI || (code >= FIRST_SKIN_TONE && code <= LAST_SKIN_TONE))
        return WR_MAX(width, 2);
    if (utf8proc_category(code) == UTF8PROC_CATEGORY_MC) return width + 1;
    const bool in_syllable = code >= 0x1160 && code <= 0x11FF; // Hangul, as macOS spells it
    return in_syllable ? width : width + (size_t)utf8proc_charwidth(code);
}

static wr_display_span cluster_at(wr_str text, size_t start) {
    int32_t before, code, state = 0;
    size_t at = start + decode(text, start, &before);
    size_t width = before < 0x80 ? 1 : (size_t)utf8proc_charwidth(before);
    while (at < text.size && (uint8_t)text.data[at] >= 0x80) {
        const size_t size = decode(text, at, &code);
        if (utf8proc_grapheme_break_stateful(before, code, &state)) break;
        width = widen(width, before, code);
        before = code;
        at += size;
    }
    return (wr_display_span){at - start, width};
}

wr_display_span wr_display_fit(wr_str text, size_t width) {
    wr_display_span fit = {0};
    while (fit.size < text.size) {
        const wr_display_span cluster = cluster_at(text, fit.size);
        if (fit.size && fit.width + cluster.width > width) break;
        fit.size += cluster.size;
        fit.width += cluster.width;
    }
    return fit;
}
