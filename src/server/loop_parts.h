// What the event loop shares with its threads. loop.c gives the invariants.
#ifndef WR_LOOP_PARTS_H
#define WR_LOOP_PARTS_H

#include "server/http.h"
#include "server/startup.h"

#include <pthread.h>

typedef struct wr_client {
    wr_connection connection; // first, so that each is a pointer to the other
    struct wr_client *next, **link_to_it;
    wr_http *http; // NULL for PostgreSQL
    struct event *event;
    pthread_t thread;
    bool is_lent, is_kept;

    // Under the server's lock.
    weir_session *session;
    bool is_watched, has_hung_up;
} wr_client;

typedef struct {
    wr_server *server;
    const wr_listener *listener;
    struct evconnlistener *acceptor;
    bool is_http;
} wr_entrance;

struct wr_server {
    wr_connection model; // what all connections share
    wr_budget budget;
    struct event_base *base;
    wr_entrance entrances[2];
    struct event *stop_event, *return_event, *hang_up_event, *retry_event, *tidy_event;
    int returns[2]; // a pipe, on which threads give their clients back

    // An epoll set of the lent sockets. libevent 2.1 has EV_CLOSED, but spins on a reset with it.
    int hang_ups;

    pthread_mutex_t lock; // also for changes to the list
    wr_client *clients;
    size_t admitted_count, surplus_count;
    atomic_bool is_stopping;
    int64_t stopped_at_ms, warned_at_ms, tidy_after_ms;
};

#endif
