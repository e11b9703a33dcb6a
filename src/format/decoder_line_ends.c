// The first line end outside quotes says how an input ends its lines. If it is a lone CR, every CR
// becomes an LF. If it is CR CR LF, which Windows makes of a CRLF that is written as text, the
// second CR of each is dropped. Otherwise the text passes untouched.
//
// The first CR cannot wait for the byte after it, which a quiet pipe may not send for a long time.
// It becomes an LF at once, and what follows of the same line end is dropped.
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
    const bool is_doubled = wr_str_starts_with(head, WR_STR("\r\r\n"));
    ends->mode = is_doubled ? WR_ENDS_IN_DOUBLED_RETURNS : WR_ENDS_IN_FEEDS;
    if (is_doubled || head.data[0] == '\n' || wr_str_starts_with(head, WR_STR("\r\n"))) return;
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

// Each of these appends what a byte becomes, and returns the place after that.

static char *mend_return(const wr_line_ends *ends, char byte, char *out) {
    if (byte != '\n' || ends->previous != '\r') *out++ = (char)(byte == '\r' ? '\n' : byte);
    return out;
}

static char *mend_doubled_return(wr_line_ends *ends, char byte, char *out) {
    if (ends->holds_return && byte != '\n') *out++ = '\r';
    ends->holds_return = byte == '\r' && ends->previous == '\r';
    if (!ends->holds_return) *out++ = byte;
    return out;
}

static char *mend_first_end(wr_line_ends *ends, char byte, char *out) {
    const bool after_second = ends->mode == WR_AFTER_SECOND_RETURN;
    if (ends->mode == WR_IN_FIRST_LINE) {
        ends->mode = WR_AFTER_FIRST_RETURN;
        ends->took_return = true;
    } else if (byte == '\n') {
        ends->mode = after_second ? WR_ENDS_IN_DOUBLED_RETURNS : WR_ENDS_IN_FEEDS;
    } else if (byte == '\r' && !after_second) {
        ends->mode = WR_AFTER_SECOND_RETURN;
        return out;
    } else {
        ends->mode = WR_ENDS_IN_RETURNS;
        if (after_second) *out++ = '\n';
    }
    return mend_return(ends, byte, out);
}

static char *mend_last(wr_line_ends *ends, char *out) {
    if (ends->holds_return) *out++ = '\r';
    if (ends->mode == WR_AFTER_SECOND_RETURN) *out++ = '\n';
    if (ends->mode == WR_AFTER_FIRST_RETURN || ends->mode == WR_AFTER_SECOND_RETURN)
        ends->mode = WR_ENDS_IN_RETURNS;
    return out;
}

wr_status wr_line_ends_mend(wr_line_ends *ends, wr_str *text, bool last, wr_error *err) {
    size_t at = 0;
    if (ends->mode == WR_IN_FIRST_LINE) {
        at = find_first_end(ends, *text);
        if (at == text->size) return WR_OK;
        if (text->data[at] == '\n') ends->mode = WR_ENDS_IN_FEEDS;
    }
    if (ends->mode == WR_ENDS_IN_FEEDS) return WR_OK;

    char *const start = wr_buffer_reserve(&ends->out, text->size + 1); // one may have been held
    if (!start) {
        text->size = 0;
        return wr_error_no_memory(err);
    }
    if (at) memcpy(start, text->data, at);
    char *out = start + at;
    for (; at < text->size && ends->mode != WR_ENDS_IN_FEEDS; at++) {
        const char byte = text->data[at];
        out = ends->mode == WR_ENDS_IN_RETURNS           ? mend_return(ends, byte, out)
              : ends->mode == WR_ENDS_IN_DOUBLED_RETURNS ? mend_doubled_return(ends, byte, out)
                                                         : mend_first_end(ends, byte, out);
        ends->previous = byte;
    }
    if (at < text->size) out = mempcpy(out, text->data + at, text->size - at);
    if (last) out = mend_last(ends, out);
    *text = (wr_str){start, (size_t)(out - start)};
    return WR_OK;
}
