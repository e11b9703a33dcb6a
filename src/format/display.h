// Text as a terminal shows it.
#ifndef WR_DISPLAY_H
#define WR_DISPLAY_H

#include "base/buffer.h"

// The length of the longest prefix that is UTF-8 and cannot command a terminal: it has no control
// character, no line separator, and no mark that reorders a line.
size_t wr_display_safe_prefix(wr_str text);

// Appends the text with whatever is not safe written as \n, \x1B or \u200F, as in SQL's E'...'.
void wr_display_escape(wr_buffer *out, wr_str text);

typedef struct {
    size_t size;  // in bytes
    size_t width; // in cells
} wr_display_span;

// The longest prefix of safe text that takes at most `width` cells. A letter with its marks, or an
// emoji made of several, is never split, and the first is taken even if it is too wide.
wr_display_span wr_display_fit(wr_str text, size_t width);

#endif
