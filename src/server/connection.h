// A client's connection, as a protocol sees it. The event loop accepts it, and lends it to a thread
// for as long as there is work; only that thread uses it meanwhile.
#ifndef WR_CONNECTION_H
#define WR_CONNECTION_H

#include "base/budget.h"
#include "server/link.h"
#include "server/server.h"

typedef struct wr_server wr_server;

typedef struct {
    wr_server *server;
    weir_engine *engine;
    const wr_server_options *options;
    wr_budget *budget; // for the buffers of all connections
    wr_link link;
    struct ssl_ctx_st *tls; // NULL if the server has no certificate
    uint32_t id;            // positive as an int32_t
    uint32_t secret;        // random; with the id, it lets another connection cancel this one
    bool is_exposed;        // its listener is not on loopback, so it must always authenticate
    bool is_surplus;        // there are too many, so it is to be told that, and closed
} wr_connection;

// Whether it must prove who it is. Otherwise it may have any name.
bool wr_connection_needs_login(const wr_connection *connection);

// Puts a session in reach of wr_server_cancel() and of the server's stopping. Give NULL before the
// session is closed.
void wr_connection_set_session(wr_connection *connection, weir_session *session);

// While this is on, the client's hanging up cancels the session. It is for statements that only
// read: a client may well send a write and leave.
void wr_connection_watch(wr_connection *connection, bool is_on);

// Cancels the session of the connection that has this id and secret, if there is one.
void wr_server_cancel(wr_server *server, uint32_t id, uint32_t secret);

// Once it is, sessions are cancelled and reads give WR_LINK_CLOSED. Writes work for a moment more.
bool wr_server_is_stopping(const wr_server *server);

// Speaks PostgreSQL's protocol on a thread of its own, until the connection is to be closed, which
// the caller does.
void wr_pg_serve(wr_connection *connection);

#endif
