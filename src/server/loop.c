// The event loop. It accepts and counts connections, waits for HTTP requests, and notices clients
// that hang up. It runs no statement and waits for no client: a PostgreSQL connection is lent to a
// thread for life, and an HTTP connection for each request whose headers have arrived.
//
// Invariants:
//   L1. Only the loop makes and frees clients, and closes their sockets. While one is lent, the
//   loop
//       may only shut its socket down, and use what `lock` guards.
//   L2. A session that is to be cancelled is cancelled again and again until its thread lets go of
//       it, since a cancel that comes between two statements reaches neither.
#include "server/heap.h"
#include "server/loop_parts.h"

#include <errno.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    SURPLUS_MAX = 64,     // connections beyond the limit that are heard out, to be refused in words
    RETRY_MS = 50,        // of cancelling, and of accepting when there are no descriptors
    STOP_GRACE_MS = 2000, // for the last answers to be taken
    STACK_BYTES = 8 << 20, // what the deepest SQL needs, whatever `ulimit -s` says
};

static struct timeval span(int64_t ms) {
    return (struct timeval){ms / 1000, ms % 1000 * 1000};
}

static void retry_soon(wr_server *server) {
    const struct timeval delay = span(RETRY_MS);
    if (!evtimer_pending(server->retry_event, NULL)) evtimer_add(server->retry_event, &delay);
}

// ---- The life of a client

static void *work(void *context) {
    wr_client *c = context;
    if (c->http) {
        c->is_kept = wr_http_answer(c->http);
    } else {
        wr_pg_serve(&c->connection);
    }
    const int file = c->connection.server->returns[1];
    while (write(file, (const void *)&context, sizeof context) < 0 && errno == EINTR) continue;
    return NULL;
}

static void dismiss(wr_client *c) {
    wr_server *server = c->connection.server;
    pthread_mutex_lock(&server->lock);
    *c->link_to_it = c->next;
    if (c->next) c->next->link_to_it = c->link_to_it;
    pthread_mutex_unlock(&server->lock);
    --*(c->connection.is_surplus ? &server->surplus_count : &server->admitted_count);
    if (c->event) event_free(c->event);
    wr_http_destroy(c->http);
    wr_link_close(&c->connection.link);
    wr_free(NULL, c, sizeof *c);
    if (server->is_stopping && !server->clients) event_base_loopbreak(server->base);
}

static void warn(wr_server *server, const char *action, int reason) {
    const int64_t now_ms = wr_link_clock_ms();
    if (server->warned_at_ms && now_ms - server->warned_at_ms < 10000) return;
    server->warned_at_ms = now_ms;
    char warning[160];
    snprintf(warning, sizeof warning, "cannot %s: %s", action, strerror(reason));
    server->model.options->on_message(server->model.options->context, WEIR_WARNING, warning);
}

static void lend(wr_client *c) {
    wr_server *server = c->connection.server;
    struct epoll_event watch = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = c};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const int reason = epoll_ctl(server->hang_ups, EPOLL_CTL_ADD, c->connection.link.socket, &watch)
                           ? errno
                           : pthread_create(&c->thread, &attributes, work, c);
    pthread_attr_destroy(&attributes);
    c->is_lent = reason == 0;
    if (c->is_lent) return;
    warn(server, "start a thread for a client", reason);
    dismiss(c);
}

static void attend(evutil_socket_t socket, short what, void *context) {
    (void)what;
    wr_client *c = context;
    int64_t wait_ms;
    const wr_http_progress progress = wr_http_receive(c->http, &wait_ms);
    if (progress == WR_HTTP_ARRIVED) {
        lend(c);
        return;
    }
    const struct timeval timeout = span(wait_ms);
    const short awaited = c->connection.link.awaited == POLLOUT ? EV_WRITE : EV_READ;
    if (progress == WR_HTTP_ENDED ||
        event_assign(c->event, c->connection.server->base, socket, awaited, attend, c) != 0 ||
        event_add(c->event, &timeout) != 0)
        dismiss(c);
}

static void tidy(evutil_socket_t file, short what, void *context) {
    (void)file, (void)what;
    ((wr_server *)context)->tidy_after_ms = wr_heap_give_back();
}

static void take_back(evutil_socket_t file, short what, void *context) {
    (void)what;
    wr_server *server = context;
    const struct timeval rest = span(server->tidy_after_ms);
    if (!evtimer_pending(server->tidy_event, NULL)) evtimer_add(server->tidy_event, &rest);
    void *returned[64];
    const ssize_t size = read(file, (void *)returned, sizeof returned);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof(void *); i++) {
        wr_client *c = returned[i];
        pthread_join(c->thread, NULL);
        c->is_lent = false;
        epoll_ctl(server->hang_ups, EPOLL_CTL_DEL, c->connection.link.socket, NULL);
        if (c->is_kept && !server->is_stopping) {
            attend(c->connection.link.socket, 0, c);
        } else {
            dismiss(c);
        }
    }
}

static void admit(struct evconnlistener *acceptor, evutil_socket_t socket, struct sockaddr *peer,
                  int peer_size, void *context) {
    (void)acceptor, (void)peer, (void)peer_size;
    const wr_entrance *door = context;
    wr_server *server = door->server;
    server->model.id = server->model.id % INT32_MAX + 1;
    wr_connection connection = server->model;
    connection.link.socket = socket;
    connection.is_exposed = door->listener->is_exposed;
    connection.is_surplus = server->admitted_count >= connection.options->limits.connections;
    const bool has_room = !connection.is_surplus || server->surplus_count < SURPLUS_MAX;
    wr_client *c = has_room && getentropy(&connection.secret, sizeof connection.secret) == 0
                       ? wr_alloc_zeroed(NULL, sizeof *c)
                       : NULL;
    if (!c) {
        close(socket);
        return;
    }
    wr_socket_tune(socket);
    c->connection = connection;
    ++*(connection.is_surplus ? &server->surplus_count : &server->admitted_count);
    if (door->is_http) {
        c->http = wr_http_create(&c->connection);
        c->event = event_new(server->base, socket, EV_READ, attend, c);
    }
    pthread_mutex_lock(&server->lock);
    c->next = server->clients;
    if (c->next) c->next->link_to_it = &c->next;
    c->link_to_it = &server->clients;
    server->clients = c;
    pthread_mutex_unlock(&server->lock);
    if (!door->is_http) {
        lend(c);
    } else if (c->http && c->event) {
        attend(socket, 0, c);
    } else {
        dismiss(c);
    }
}

// The connection that could not be accepted is still waiting, and would keep the loop spinning.
static void pause_accepting(struct evconnlistener *acceptor, void *context) {
    wr_server *server = ((wr_entrance *)context)->server;
    warn(server, "accept a connection", errno);
    evconnlistener_disable(acceptor);
    retry_soon(server);
}

// ---- Cancelling and stopping

static void cancel_unwanted(wr_server *server) {
    const bool is_stopping = server->is_stopping;
    const bool is_late = is_stopping && wr_link_clock_ms() - server->stopped_at_ms > STOP_GRACE_MS;
    pthread_mutex_lock(&server->lock);
    for (const wr_client *c = server->clients; c; c = c->next) {
        if (!c->is_lent || !(is_stopping || c->has_hung_up)) continue;
        if (c->session && (is_stopping || c->is_watched)) weir_session_cancel(c->session);
        if (is_stopping) shutdown(c->connection.link.socket, is_late ? SHUT_RDWR : SHUT_RD);
        retry_soon(server);
    }
    pthread_mutex_unlock(&server->lock);
}

static void note_hang_ups(evutil_socket_t file, short what, void *context) {
    (void)what;
    wr_server *server = context;
    struct epoll_event found[64];
    const int count = epoll_wait(file, found, WR_COUNT(found), 0);
    for (int i = 0; i < count; i++) ((wr_client *)found[i].data.ptr)->has_hung_up = true;
    retry_soon(server);
}

static void retry(evutil_socket_t file, short what, void *context) {
    (void)file, (void)what;
    wr_server *server = context;
    for (size_t i = 0; i < WR_COUNT(server->entrances) && !server->is_stopping; i++) {
        if (server->entrances[i].acceptor) evconnlistener_enable(server->entrances[i].acceptor);
    }
    cancel_unwanted(server);
}

static void stop(evutil_socket_t file, short what, void *context) {
    (void)file, (void)what;
    wr_server *server = context;
    server->is_stopping = true;
    server->stopped_at_ms = wr_link_clock_ms();
    for (size_t i = 0; i < WR_COUNT(server->entrances); i++) {
        const wr_entrance *door = &server->entrances[i];
        if (!door->acceptor) continue;
        evconnlistener_disable(door->acceptor);
        shutdown(door->listener->socket, SHUT_RDWR);
    }
    for (wr_client *c = server->clients, *next; c; c = next) {
        next = c->next;
        if (!c->is_lent) dismiss(c);
    }
    cancel_unwanted(server);
    if (!server->clients) event_base_loopbreak(server->base);
}

// ---- The loop itself

static bool watch_file(wr_server *server, int file, short flags, event_callback_fn callback,
                       struct event **event) {
    *event = event_new(server->base, file, (short)(EV_READ | flags), callback, server);
    return *event && event_add(*event, NULL) == 0;
}

static bool prepare(wr_server *server) {
    server->base = event_base_new();
    server->hang_ups = epoll_create1(EPOLL_CLOEXEC);
    if (!server->base || server->hang_ups < 0 || pipe2(server->returns, O_CLOEXEC) != 0)
        return false;
    for (size_t i = 0; i < WR_COUNT(server->entrances); i++) {
        wr_entrance *door = &server->entrances[i];
        if (door->listener->socket < 0) continue;
        door->acceptor = evconnlistener_new(server->base, admit, door, LEV_OPT_CLOSE_ON_EXEC, 0,
                                            door->listener->socket);
        if (!door->acceptor) return false;
        evconnlistener_set_error_cb(door->acceptor, pause_accepting);
    }
    server->retry_event = evtimer_new(server->base, retry, server);
    server->tidy_event = evtimer_new(server->base, tidy, server);
    return server->retry_event && server->tidy_event &&
           watch_file(server, server->model.options->stop_file, 0, stop, &server->stop_event) &&
           watch_file(server, server->returns[0], EV_PERSIST, take_back, &server->return_event) &&
           watch_file(server, server->hang_ups, EV_PERSIST, note_hang_ups, &server->hang_up_event);
}

static void release(wr_server *server) {
    struct event *events[] = {server->stop_event, server->return_event, server->hang_up_event,
                              server->retry_event, server->tidy_event};
    for (size_t i = 0; i < WR_COUNT(events); i++) {
        if (events[i]) event_free(events[i]);
    }
    for (size_t i = 0; i < WR_COUNT(server->entrances); i++) {
        if (server->entrances[i].acceptor) evconnlistener_free(server->entrances[i].acceptor);
    }
    if (server->base) event_base_free(server->base);
    const int files[] = {server->returns[0], server->returns[1], server->hang_ups};
    for (size_t i = 0; i < WR_COUNT(files); i++) {
        if (files[i] >= 0) close(files[i]);
    }
}

weir_status wr_loop_run(weir_engine *engine, const wr_server_options *options,
                        struct ssl_ctx_st *tls, const wr_listener *pg, const wr_listener *http,
                        weir_error **error) {
    wr_server server = {
        .model = {&server, engine, options, &server.budget, .tls = tls},
        .budget.limit = options->limits.memory_bytes,
        .entrances = {{&server, pg, NULL, false}, {&server, http, NULL, true}},
        .tidy_after_ms = WR_HEAP_REST_MS_MIN,
        .returns = {-1, -1},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    weir_status status = WEIR_OK;
    if (prepare(&server)) {
        options->on_ready(options->context, pg->socket < 0 ? NULL : pg->address,
                          http->socket < 0 ? NULL : http->address);
        // Threads use the server, so not even a failure of the loop may end it before they do.
        while (!server.is_stopping || server.clients) event_base_dispatch(server.base);
    } else {
        status =
            wr_startup_fail(error, WEIR_FAILED, "cannot start the event loop: %s", strerror(errno));
    }
    release(&server);
    return status;
}
