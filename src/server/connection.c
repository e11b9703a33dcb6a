#include "server/connection.h"

#include "server/loop_parts.h"

bool wr_connection_needs_login(const wr_connection *connection) {
    return connection->is_exposed || weir_has_users(connection->engine);
}

void wr_connection_set_session(wr_connection *connection, weir_session *session) {
    pthread_mutex_lock(&connection->server->lock);
    ((wr_client *)connection)->session = session;
    pthread_mutex_unlock(&connection->server->lock);
}

void wr_connection_watch(wr_connection *connection, bool is_on) {
    pthread_mutex_lock(&connection->server->lock);
    ((wr_client *)connection)->is_watched = is_on;
    pthread_mutex_unlock(&connection->server->lock);
}

void wr_server_cancel(wr_server *server, uint32_t id, uint32_t secret) {
    pthread_mutex_lock(&server->lock);
    for (const wr_client *c = server->clients; c; c = c->next) {
        if (c->connection.id == id && c->connection.secret == secret && !c->http && c->session)
            weir_session_cancel(c->session);
    }
    pthread_mutex_unlock(&server->lock);
}

bool wr_server_is_stopping(const wr_server *server) {
    return server->is_stopping;
}
