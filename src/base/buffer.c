#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

bool wr_buffer_grow(wr_buffer *buffer, size_t more) {
    if (!buffer->failed) {
        buffer->failed = more > SIZE_MAX / 4 ||
                         !wr_array_grow(buffer->budget, (void *)&buffer->data, &buffer->capacity,
                                        WR_MAX(buffer->size + more + 1, 256), 1);
    }
    return !buffer->failed;
}

void wr_buffer_printf(wr_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *end = size < 0 ? NULL : wr_buffer_reserve(buffer, (size_t)size + 1);
    if (!end) return;
    va_start(arguments, format);
    (void)vsnprintf(end, (size_t)size + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)size;
}

const char *wr_buffer_text(wr_buffer *buffer) {
    char *end = wr_buffer_reserve(buffer, 1);
    if (!end || buffer->failed) return NULL;
    *end = '\0';
    return buffer->data;
}

void wr_buffer_free(wr_buffer *buffer) {
    wr_free(buffer->budget, buffer->data, buffer->capacity);
    *buffer = (wr_buffer){.budget = buffer->budget};
}
