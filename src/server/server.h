// The server: listeners and protocols in front of a database. This is all that the command sees.
#ifndef WR_SERVER_H
#define WR_SERVER_H

#include "weir.h"

#include <stdbool.h>

typedef struct {
    uint64_t connections;  // of both protocols together
    uint64_t body_bytes;   // of an HTTP body, before and after inflation; and of one SQL text
    uint64_t header_bytes; // of an HTTP request's line and headers
    uint64_t memory_bytes; // for the buffers of all requests in progress
    uint64_t idle_ms;      // between requests
    uint64_t client_ms;    // to log in, to send headers, and to move any byte that is awaited
    uint64_t heartbeat_ms; // of server-sent events
} wr_server_limits;

// Text is borrowed, and NULL where it was not given. Lists end with NULL, or are NULL.
typedef struct {
    const char *state, *files, *secrets;
    const char *pg, *http; // HOST:PORT, or "off"
    const char *init;      // the path of a script
    const char *tls_cert, *tls_key;
    const char *const *hosts;   // further names that a request's Host may have
    const char *const *origins; // of other sites whose pages may send requests
    wr_server_limits limits;
    int stop_file; // becomes readable when the server is to stop

    void *context;
    weir_message_callback *on_message;                                 // on any thread
    void (*on_ready)(void *context, const char *pg, const char *http); // NULL for one that is off
} wr_server_options;

// Attaches the state folder to the engine, and serves it until it is told to stop. Every session is
// closed by then, so the caller can close the engine.
weir_status wr_serve(weir_engine *engine, const wr_server_options *options, weir_error **error);

#endif
