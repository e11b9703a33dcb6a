// One request and its answer. A function here that gives false has already refused the request, or
// found that the client has gone; the caller only cleans up.
#ifndef WR_HTTP_EXCHANGE_H
#define WR_HTTP_EXCHANGE_H

#include "server/connection.h"
#include "server/http_head.h"

typedef enum { WR_REPLY_UNSENT, WR_REPLY_STREAMING, WR_REPLY_ENDED } wr_reply_stage;

typedef struct {
    wr_connection *connection;
    const wr_server_limits *limits;
    wr_http_head head;
    wr_buffer *input; // what has been received after the head, and not used yet
    bool has_unread_body, closes;

    char user[WEIR_CREDENTIAL_MAX];
    weir_session *session; // for the routes that need a user
    size_t notice_count;
    size_t sql_prefix; // the bytes that were put before the client's SQL

    wr_reply_stage stage;
    const char *content_type;
    bool is_event_stream;
    wr_buffer headers; // further ones for the answer, each with its CRLF
    wr_buffer out;     // of its body, what has not been sent
} wr_exchange;

// ---- http_body.c

// Appends all of it, inflated, and leaves it NUL-terminated.
WR_MUST_USE bool wr_http_read_body(wr_exchange *x, wr_buffer *body);

// ---- http_reply.c

// Sends `out`, after status 200 and the headers if they have not gone, and leaves the answer open.
WR_MUST_USE bool wr_http_flush(wr_exchange *x);

// Sends it and ends the answer, with status 200.
void wr_http_finish(wr_exchange *x);

// Each ends the answer with an error, and gives false. `hint` may be NULL.
WR_PRINTF(5, 6)
bool wr_http_refuse(wr_exchange *x, int status, const char *code, const char *hint,
                    const char *format, ...);
bool wr_http_refuse_memory(wr_exchange *x);
bool wr_http_refuse_stopping(wr_exchange *x);

// Does that too if the status is a failure, and frees the error.
bool wr_http_check(wr_exchange *x, weir_status status, weir_error **error);

// A weir_message_callback, whose context is the exchange.
void wr_http_notice(void *context, weir_severity severity, const char *message);

// ---- http_guard.c

// Refuses what a page of another site has made a browser send. A link may lead to a mere page.
WR_MUST_USE bool wr_http_check_site(wr_exchange *x, bool is_page);

// Opens the session.
WR_MUST_USE bool wr_http_log_in(wr_exchange *x);

// ---- http_parameters.c

// The SQL of a request, and the values of $1, $2 and so on. Start with `{.text.budget = budget}`.
typedef struct {
    size_t start, size; // in the text
    bool is_null;
} wr_http_value;

typedef struct {
    wr_buffer text;
    bool has_sql;
    wr_http_value sql;
    WR_ARRAY(wr_http_value) parameters;
    size_t used_count;
} wr_http_arguments;

// From ?sql=...&parameter=..., and from {"sql": ..., "parameters": [...]}.
WR_MUST_USE bool wr_http_read_query(wr_exchange *x, wr_http_arguments *arguments);
WR_MUST_USE bool wr_http_read_json(wr_exchange *x, wr_str json, wr_http_arguments *arguments);

wr_str wr_http_text_of(const wr_http_arguments *arguments, wr_http_value value);
WR_MUST_USE bool wr_http_bind(wr_exchange *x, wr_http_arguments *arguments,
                              weir_statement *statement);
WR_MUST_USE bool wr_http_check_all_used(wr_exchange *x, const wr_http_arguments *arguments);
void wr_http_arguments_free(wr_http_arguments *arguments);

// ---- The routes

void wr_http_route(wr_exchange *x);

void wr_http_sql(wr_exchange *x);
void wr_http_append(wr_exchange *x);
void wr_http_subscribe(wr_exchange *x);
void wr_http_openapi(wr_exchange *x);

#endif
