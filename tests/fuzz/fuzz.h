// What every fuzz target shares. docs/testing.md says how they are run.
#ifndef WR_TESTS_FUZZ_H
#define WR_TESTS_FUZZ_H

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Unlike assert(), it is never compiled out.
#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #condition), abort()))

// Takes the text up to the first LF, and that LF; or all of it.
static inline wr_str take_line(wr_str *text) {
    const char *end = text->size ? memchr(text->data, '\n', text->size) : NULL;
    const wr_str line = {text->data, end ? (size_t)(end - text->data) : text->size};
    const size_t taken = line.size + (end != NULL);
    *text = (wr_str){text->data + taken, text->size - taken};
    return line;
}

static inline bool is_utf8(wr_str text) {
    return wr_utf8_valid_prefix(text) == text.size;
}

#endif
