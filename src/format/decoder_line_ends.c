// The first line end outside quotes says how an input ends its lines. If it is a lone CR, every CR
// becomes an LF. Otherwise the text passes untouched.
//
// A CR cannot wait for the byte after it, which a quiet pipe may not send for a long time. It
// becomes an LF at once, and an LF that follows it is dropped.
#include "format/decoder_parts.h"

// A quote opens only a cell, or goes on with one after a quote: it is not the inch of `5" disk`.
static size_t find_first_end(wr_line_ends *ends, wr_str text) {
    for (size_t at = 0; at < text.size; at++) {
        const char byte = text.data[at];
        if (!ends->in_quotes && (byte == '\r' || byte == '\n')) return at;
        if (byte == '"')
            ends->in_quotes =
                !ends->in_quotes && (!ends->previous || strchr(",;|\t\"", ends->previous));
        ends->previous = byte;
    }
    return text.size;
}

// A stray CR in the first line is outvoted by the lines below it.
void wr_line_ends_preview(wr_line_ends *ends, wr_str head) {
    head = wr_str_after(head, find_first_end(&(wr_line_ends){0}, head));
    if (!head.size) return;
    ends->mode = WR_ENDS_IN_FEEDS;
    if (head.data[0] == '\n' || wr_str_starts_with(head, WR_STR("\r\n"))) return;
    size_t returns = 0, feeds = 0;
    bool in_quotes = false;
    for (size_t at = 0; at < head.size; at++) {
        in_quotes ^= head.data[at] == '"';
        returns +=
            head.data[at] == '\r' && !wr_str_starts_with(wr_str_after(head, at + 1), WR_STR("\n"));
        feeds += head.data[at] == '\n' && !in_quotes;
    }
    if (returns > feeds) ends->mode = WR_ENDS_IN_RETURNS;
}

wr_status wr_line_ends_mend(wr_line_ends *ends, wr_str *text, bool last, wr_error *err) {
    size_t at = 0;
    if (ends->mode == WR_IN_FIRST_LINE) {
        at = find_first_end(ends, *text);
        if (at == text->size) return WR_OK;
        if (text->data[at] == '\n') ends->mode = WR_ENDS_IN_FEEDS;
    }
    if (ends->mode == WR_ENDS_IN_FEEDS) return WR_OK;

    char *out = wr_buffer_reserve(&ends->out, text->size);
    if (!out) {
        text->size = 0;
        return wr_error_no_memory(err);
    }
    if (at) memcpy(out, text->data, at);
    size_t size = at;
    for (; at < text->size && ends->mode != WR_ENDS_IN_FEEDS; at++) {
        const char byte = text->data[at];
        if (byte != '\n' || ends->previous != '\r')
            out[size++] = (char)(byte == '\r' ? '\n' : byte);
        ends->previous = byte;
        if (ends->mode == WR_AFTER_FIRST_RETURN)
            ends->mode = byte == '\n' ? WR_ENDS_IN_FEEDS : WR_ENDS_IN_RETURNS;
        if (ends->mode == WR_IN_FIRST_LINE) ends->mode = WR_AFTER_FIRST_RETURN;
    }
    if (at < text->size) memcpy(out + size, text->data + at, text->size - at);
    *text = (wr_str){out, size + text->size - at};
    if (last && ends->mode == WR_AFTER_FIRST_RETURN) ends->mode = WR_ENDS_IN_RETURNS;
    return WR_OK;
}
