// Answers. One that is complete before it is flushed has a length, and any status. One that has
// been flushed is in chunks, and its status is gone; so an error then is written as its last line,
// and the connection is closed without the final chunk, which every HTTP client takes for a
// failure.
#include "server/http_exchange.h"
#include "json/json.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

enum { NOTICES_MAX = 8, NOTICE_BYTES_MAX = 512 };

static const char *reason_of(int status) {
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {
        {200, "OK"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {417, "Expectation Failed"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {501, "Not Implemented"},
        {503, "Service Unavailable"},
        {505, "HTTP Version Not Supported"},
        {507, "Insufficient Storage"},
    };
    for (size_t i = 0; i < WR_COUNT(reasons); i++) {
        if (reasons[i].status == status) return reasons[i].reason;
    }
    return "Internal Server Error";
}

static void add_head(wr_exchange *x, int status, bool is_whole, wr_buffer *message) {
    char date[40];
    struct tm parts;
    strftime(date, sizeof date, "%a, %d %b %Y %T GMT", gmtime_r(&(time_t){time(NULL)}, &parts));
    wr_buffer_printf(message,
                     "HTTP/1.1 %d %s\r\nDate: %s\r\nContent-Type: %s\r\nCache-Control: no-store\r\n"
                     "X-Content-Type-Options: nosniff\r\n",
                     status, reason_of(status), date, x->content_type);
    x->closes |= x->has_unread_body || wr_server_is_stopping(x->connection->server);
    if (x->closes) wr_buffer_add_text(message, "Connection: close\r\n");
    if (status == 429 || status == 503) wr_buffer_add_text(message, "Retry-After: 1\r\n");
    if (is_whole) {
        wr_buffer_printf(message, "Content-Length: %zu\r\n", x->out.size);
    } else if (!x->head.is_old) {
        wr_buffer_add_text(message, "Transfer-Encoding: chunked\r\nX-Accel-Buffering: no\r\n");
    }
    wr_buffer_add(message, wr_buffer_str(&x->headers));
    wr_buffer_add_text(message, "\r\n");
}

static bool send_out(wr_exchange *x, int status, bool is_last) {
    if (x->stage == WR_REPLY_ENDED) return false;
    const bool is_whole = is_last && x->stage == WR_REPLY_UNSENT;
    const bool is_chunked = !is_whole && !x->head.is_old;
    wr_buffer message = {0};
    if (x->stage == WR_REPLY_UNSENT) add_head(x, status, is_whole, &message);
    if (!wr_str_equal(x->head.method, WR_STR("HEAD"))) {
        if (is_chunked && x->out.size) wr_buffer_printf(&message, "%zx\r\n", x->out.size);
        wr_buffer_add(&message, wr_buffer_str(&x->out));
        if (is_chunked && x->out.size) wr_buffer_add_text(&message, "\r\n");
        if (is_chunked && is_last) wr_buffer_add_text(&message, "0\r\n\r\n");
    }
    const bool is_sent = !message.failed && !x->out.failed && !x->headers.failed &&
                         wr_link_write(&x->connection->link, message.data, message.size,
                                       (int64_t)x->limits->client_ms) == WR_LINK_OK;
    wr_buffer_free(&message);
    wr_buffer_free(&x->out);
    x->stage = is_last || !is_sent ? WR_REPLY_ENDED : WR_REPLY_STREAMING;
    x->closes |= !is_sent;
    return is_sent;
}

bool wr_http_flush(wr_exchange *x) {
    return send_out(x, 200, false);
}

void wr_http_finish(wr_exchange *x) {
    send_out(x, 200, true);
}

typedef struct {
    const char *code, *message, *place, *hint;
    size_t position;
} failure;

static void add_member(wr_buffer *out, const char *start, const char *text) {
    wr_buffer_add_text(out, start);
    if (text) {
        wr_json_quote(out, wr_str_of(text));
    } else {
        wr_buffer_add_text(out, "null");
    }
}

static bool fail(wr_exchange *x, int status, failure why) {
    const bool is_late = x->stage != WR_REPLY_UNSENT, is_event = is_late && x->is_event_stream;
    if (!is_late) wr_buffer_free(&x->out);
    if (is_event) wr_buffer_add_text(&x->out, "event: error\ndata: ");
    add_member(&x->out, "{\"error\":{\"code\":", why.code);
    add_member(&x->out, ",\"message\":", why.message);
    add_member(&x->out, ",\"place\":", why.place);
    add_member(&x->out, ",\"hint\":", why.hint);
    if (why.position) {
        wr_buffer_printf(&x->out, ",\"position\":%zu", why.position);
    } else {
        add_member(&x->out, ",\"position\":", NULL);
    }
    wr_buffer_add_text(&x->out, is_event ? "}}\n\n" : "}}\n");
    x->content_type = "application/json";
    x->closes |= is_late;
    send_out(x, status, !is_late);
    x->stage = WR_REPLY_ENDED;
    return false;
}

bool wr_http_refuse(wr_exchange *x, int status, const char *code, const char *hint,
                    const char *format, ...) {
    char message[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return fail(x, status, (failure){code, message, .hint = hint});
}

bool wr_http_refuse_memory(wr_exchange *x) {
    return wr_http_refuse(
        x, 429, "53200", "Try again later. The server's --max-request-memory raises the limit.",
        "the requests in progress have taken all the memory that there is for them");
}

bool wr_http_refuse_stopping(wr_exchange *x) {
    return wr_http_refuse(x, 503, "57P01", NULL, "the server is stopping");
}

static int status_of(weir_status status, const char *code) {
    static const struct {
        const char *start;
        int status;
    } classes[] = {
        {"42501", 403}, {"42P01", 404}, {"42P07", 409}, {"42710", 409},
        {"42723", 409}, {"23505", 409}, {"2BP01", 409}, {"53100", 507},
        {"28", 401},    {"40", 409},    {"53", 503},    {"57", 503},
    };
    for (size_t i = 0; i < WR_COUNT(classes); i++) {
        if (wr_str_starts_with(wr_str_of(code), wr_str_of(classes[i].start)))
            return classes[i].status;
    }
    return status == WEIR_BAD_SCRIPT || status == WEIR_BAD_DATA ? 400 : 500;
}

bool wr_http_check(wr_exchange *x, weir_status status, weir_error **error) {
    if (status >= 0) return true;
    if (status == WEIR_CANCELLED && wr_server_is_stopping(x->connection->server)) {
        wr_http_refuse_stopping(x);
    } else if (!*error) {
        wr_http_refuse_memory(x);
    } else {
        const size_t position = weir_error_position(*error);
        const failure why = {weir_error_code(*error), weir_error_summary(*error),
                             weir_error_place(*error), weir_error_hint(*error),
                             position > x->sql_prefix ? position - x->sql_prefix : 0};
        // It is 404 only where the URL names what is missing.
        const int mapped = status_of(status, why.code);
        const bool is_named = wr_str_starts_with(x->head.path, WR_STR("/v1/streams/"));
        fail(x, mapped == 404 && !is_named ? 400 : mapped, why);
    }
    weir_error_free(*error);
    *error = NULL;
    return false;
}

void wr_http_notice(void *context, weir_severity severity, const char *message) {
    wr_exchange *x = context;
    const wr_str text = {message, strnlen(message, NOTICE_BYTES_MAX)};
    const bool is_header = x->stage == WR_REPLY_UNSENT;
    if (is_header ? x->notice_count++ >= NOTICES_MAX : !x->is_event_stream) return;
    wr_buffer *out = is_header ? &x->headers : &x->out;
    wr_buffer_printf(
        out, is_header ? "Weir-%s: " : ": %s: ", severity == WEIR_NOTE ? "Note" : "Warning");
    wr_json_quote(out, text);
    wr_buffer_add_text(out, is_header ? "\r\n" : "\n\n");
}
