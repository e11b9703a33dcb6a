#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

// A message that does not fit is cut between characters.
WR_PRINTF(3, 0)
static void format_into(char *out, size_t room, const char *format, va_list arguments) {
    int size = vsnprintf(out, room, format, arguments);
    if (size >= (int)room) out[wr_utf8_valid_prefix((wr_str){out, room - 1})] = '\0';
}

void wr_error_set(wr_error *err, wr_status status, const char *format, ...) {
    err->status = status;
    err->code = NULL;
    err->at = (wr_str){0};
    err->where[0] = err->hint[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    format_into(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
}

void wr_error_hint(wr_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_into(err->hint, sizeof err->hint, format, arguments);
    va_end(arguments);
}

void wr_error_where(wr_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_into(err->where, sizeof err->where, format, arguments);
    va_end(arguments);
}

void wr_error_system(wr_error *err, wr_status status, int code, const char *action,
                     const char *path) {
    char reason[128];
    wr_error_set(err, status, "cannot %s %s: %s", action, wr_quote(wr_str_of(path)).text,
                 strerror_r(code, reason, sizeof reason));
}

bool wr_error_suggest(wr_error *err, const wr_suggestion *suggestion) {
    if (suggestion->best.size == 0) return false;
    wr_error_hint(err, "Did you mean %s?", wr_quote(suggestion->best).text);
    return true;
}
