#include "connect/context.h"

#include <stdarg.h>
#include <stdio.h>

void wr_notify(const wr_connect_context *context, wr_severity severity, const char *format, ...) {
    if (!context->notify) return;
    char message[2560];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    context->notify(context->notify_context, severity, message);
}
