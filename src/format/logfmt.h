// logfmt: lines such as `level=info msg="disk full" retry`. A key with no value means true.
#ifndef WR_LOGFMT_H
#define WR_LOGFMT_H

#include "base/text.h"

// Takes the next key and its value, which keeps its quotes. False at the end of the line, or at a
// fault, for which it points *problem at a static phrase.
bool wr_logfmt_next(wr_str *rest, wr_str *key, wr_str *value, const char **problem);

// Whether the value is that of a key which stood alone.
static inline bool wr_logfmt_is_bare(wr_str key, wr_str value) {
    return value.data != key.data + key.size + 1;
}

typedef struct {
    const char *problem; // or NULL; a line with no `=` is prose, and has one
    uint32_t pair_count, bare_count;
} wr_logfmt_line;

wr_logfmt_line wr_logfmt_check(wr_str line);

// Writes what a quoted value says to `out`, which has room for value.size bytes, and returns its
// length. A backslash that starts none of JSON's escapes stays.
size_t wr_logfmt_unquote(wr_str value, char *out);

#endif
