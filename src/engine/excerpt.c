// Shows a place in a script: its line, with carets under the part at fault.
#include "engine/script.h"

#include <utf8proc.h>

// How much of a long line is shown, in bytes.
enum { LINE_MAX_SHOWN = 160, BEFORE_FAULT = 60 };

static bool ends_line(char c) {
    return c == '\n' || c == '\r';
}

static bool continues_character(char c) {
    return ((uint8_t)c & 0xC0) == 0x80;
}

static size_t line_number(wr_str text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++) {
        bool before_lf = i + 1 < text.size && text.data[i + 1] == '\n';
        line += text.data[i] == '\n' || (text.data[i] == '\r' && !before_lf);
    }
    return line;
}

typedef struct {
    size_t size;
    wr_str shown; // '?' for what a terminal must not be sent
    int width;
} character;

static character character_at(wr_str text, size_t at) {
    int32_t code;
    ptrdiff_t size =
        utf8proc_iterate((const uint8_t *)text.data + at, (ptrdiff_t)(text.size - at), &code);
    if (size < 0) return (character){1, WR_STR("?"), 1};
    if (code != '\t' && utf8proc_category(code) == UTF8PROC_CATEGORY_CC)
        return (character){(size_t)size, WR_STR("?"), 1};
    return (character){(size_t)size, {text.data + at, (size_t)size}, utf8proc_charwidth(code)};
}

static void add_shown(wr_buffer *out, wr_str text) {
    for (size_t at = 0; at < text.size;) {
        character c = character_at(text, at);
        wr_buffer_add(out, c.shown);
        at += c.size;
    }
}

// Fills the cells that the text takes. A tab stays a tab, so it is as wide as the one above it.
static void add_under(wr_buffer *out, wr_str text, char filler) {
    for (size_t at = 0; at < text.size;) {
        character c = character_at(text, at);
        if (text.data[at] == '\t') wr_buffer_add_char(out, '\t');
        for (int cell = 0; cell < c.width; cell++) wr_buffer_add_char(out, filler);
        at += c.size;
    }
}

void wr_script_show(const wr_script *script, wr_str at, wr_buffer *out) {
    wr_str text = wr_buffer_str(&script->text);
    size_t fault = (size_t)(at.data - text.data), start = fault, end = fault, column = 1;
    while (start > 0 && !ends_line(text.data[start - 1])) start--;
    while (end < text.size && !ends_line(text.data[end])) end++;
    if (start == 0 && fault >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0) start = 3;
    if (start == 0) column += script->columns_before;
    for (size_t i = start; i < fault; i++) column += !continues_character(text.data[i]);

    size_t first = start, last = end;
    if (end - start > LINE_MAX_SHOWN) {
        first = fault - WR_MIN(fault - start, BEFORE_FAULT);
        last = WR_MIN(end, first + 2 * BEFORE_FAULT);
        while (first < fault && continues_character(text.data[first])) first++;
        while (last < end && last > fault && continues_character(text.data[last])) last--;
    }

    wr_buffer_add_text(out, "\n  at ");
    if (script->path) {
        add_shown(out, wr_str_of(script->path));
        wr_buffer_add_text(out, ", ");
    }
    wr_buffer_printf(out, "line %" PRIu64 ", column %zu:\n    %s",
                     script->lines_before + line_number(text, fault), column,
                     first > start ? "..." : "");
    add_shown(out, (wr_str){text.data + first, last - first});
    wr_buffer_printf(out, "%s\n    %s", last < end ? "..." : "", first > start ? "   " : "");
    add_under(out, (wr_str){text.data + first, fault - first}, ' ');
    size_t before_carets = out->size;
    add_under(out, (wr_str){at.data, WR_MIN(at.size, last - fault)}, '^');
    if (out->size == before_carets) wr_buffer_add_char(out, '^');
}
