// A layout in words.
#include "format/layout_parts.h"

void wr_layout_describe(const wr_layout *layout, wr_buffer *out) {
    const wr_syntax *syntax = &layout->syntax;
    if (syntax->format != WR_FORMAT_CSV) {
        wr_buffer_add_text(out, "JSON Lines\n");
        return;
    }
    wr_buffer_printf(out, "CSV, separated by %s\n", wr_quote((wr_str){&syntax->delimiter, 1}).text);
}

void wr_layout_note(const wr_layout *layout, const char *name, wr_buffer *out) {
    if (!layout->unread_header.data) return;
    wr_buffer_printf(out, "%s has more columns than were sampled.", wr_quote(wr_str_of(name)).text);
}
