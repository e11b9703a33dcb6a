// The steps of starting a server.
#ifndef WR_STARTUP_H
#define WR_STARTUP_H

#include "base/text.h"
#include "server/server.h"

struct ssl_ctx_st;

// Stores an error, and gives the status.
WR_PRINTF(3, 4)
weir_status wr_startup_fail(weir_error **error, weir_status status, const char *format, ...);

typedef struct {
    int socket; // -1 if it is off
    bool is_exposed;
    char address[96]; // as numbers, with the port that was picked
} wr_listener;

// Takes the address, but admits nobody yet. `option` is for messages. The caller closes the socket,
// even after a failure.
weir_status wr_listener_bind(wr_listener *listener, const char *option, const char *address,
                             weir_error **error);
weir_status wr_listener_open(const wr_listener *listener, weir_error **error);

void wr_socket_tune(int socket); // one that has been accepted

// Whether the text is a loopback address, in numbers and without brackets.
bool wr_is_loopback_address(wr_str text);

// The caller frees the context, even after a failure.
weir_status wr_tls_load(const char *certificate, const char *key, struct ssl_ctx_st **context,
                        weir_error **error);

weir_status wr_init_script_run(weir_engine *engine, const wr_server_options *options,
                               weir_error **error);

weir_status wr_loop_run(weir_engine *engine, const wr_server_options *options,
                        struct ssl_ctx_st *tls, const wr_listener *pg, const wr_listener *http,
                        weir_error **error);

#endif
