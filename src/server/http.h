// HTTP/1.1 on one connection. The event loop gathers a request's headers, and a thread does the
// rest. libevent's own HTTP server is not used, since it takes in a whole body before anybody can
// refuse it, and cannot limit the time that headers take.
#ifndef WR_HTTP_H
#define WR_HTTP_H

#include "server/connection.h"

typedef struct wr_http wr_http;

wr_http *wr_http_create(wr_connection *connection); // NULL if there is no memory
void wr_http_destroy(wr_http *http);                // accepts NULL

typedef enum {
    WR_HTTP_AWAITED, // ask again when the link is ready, or after *wait_ms
    WR_HTTP_ARRIVED, // there is something to answer, if only with a refusal
    WR_HTTP_ENDED,
} wr_http_progress;

// Takes what has come, without waiting.
wr_http_progress wr_http_receive(wr_http *http, int64_t *wait_ms);

// Answers it, and says whether the connection can serve another request.
bool wr_http_answer(wr_http *http);

#endif
