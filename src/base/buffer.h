// Growable bytes. A failed allocation is remembered in `failed` and makes later appends do
// nothing, so a writer checks once, at the end. Start with `wr_buffer out = {.budget = budget}`.
#ifndef WR_BUFFER_H
#define WR_BUFFER_H

#include "base/budget.h"
#include "base/text.h"

typedef struct {
    wr_budget *budget;
    char *data;
    size_t size, capacity;
    bool failed;
} wr_buffer;

WR_MUST_USE bool wr_buffer_grow(wr_buffer *buffer, size_t more);

// Room for `more` bytes at the end, or NULL. The caller adds what it wrote to `size`.
WR_MUST_USE static inline char *wr_buffer_reserve(wr_buffer *buffer, size_t more) {
    if (WR_UNLIKELY(more >= buffer->capacity - buffer->size) && !wr_buffer_grow(buffer, more))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void wr_buffer_add(wr_buffer *buffer, wr_str text) {
    char *end = wr_buffer_reserve(buffer, text.size);
    if (!end || !text.size) return;
    memcpy(end, text.data, text.size);
    buffer->size += text.size;
}

static inline void wr_buffer_add_char(wr_buffer *buffer, char c) {
    wr_buffer_add(buffer, (wr_str){&c, 1});
}

static inline void wr_buffer_add_text(wr_buffer *buffer, const char *text) {
    wr_buffer_add(buffer, wr_str_of(text));
}

static inline wr_str wr_buffer_str(const wr_buffer *buffer) {
    return (wr_str){buffer->data, buffer->size};
}

WR_PRINTF(2, 3) void wr_buffer_printf(wr_buffer *buffer, const char *format, ...);

// The contents, NUL-terminated, or NULL if an allocation has failed.
WR_MUST_USE const char *wr_buffer_text(wr_buffer *buffer);

// The buffer can be used again.
void wr_buffer_free(wr_buffer *buffer);

#endif
