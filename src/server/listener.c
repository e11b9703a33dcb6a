// The sockets that clients connect to.
#include "server/startup.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_loopback_v6(const struct in6_addr *address) {
    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

bool wr_is_loopback_address(wr_str text) {
    char name[INET6_ADDRSTRLEN];
    struct in6_addr address;
    if (!text.size || text.size >= sizeof name) return false;
    snprintf(name, sizeof name, "%.*s", (int)text.size, text.data);
    if (inet_pton(AF_INET, name, &address) == 1) return address.s6_addr[0] == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, name, &address) == 1 && is_loopback_v6(&address);
}

// HOST:PORT or [HOST]:PORT. With no host, it is loopback. Gives the port, or NULL.
static const char *split(const char *address, char host[NI_MAXHOST]) {
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    wr_str name = {address, colon ? (size_t)(colon - address) : 0};
    if (name.size > 2 && name.data[0] == '[' && name.data[name.size - 1] == ']') {
        name = (wr_str){name.data + 1, name.size - 2};
    } else if (memchr(name.data, ':', name.size)) {
        return NULL;
    }
    if (!name.size) name = WR_STR("127.0.0.1");
    if (name.size >= NI_MAXHOST) return NULL;
    snprintf(host, NI_MAXHOST, "%.*s", (int)name.size, name.data);
    const bool is_number = *port && !port[strspn(port, "0123456789")];
    return is_number && strtoul(port, NULL, 10) <= UINT16_MAX ? port : NULL;
}

static bool take(wr_listener *listener, const struct addrinfo *found) {
    listener->socket = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[64], port[8];
    if (listener->socket < 0 ||
        setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener->socket, found->ai_addr, found->ai_addrlen) != 0 ||
        getsockname(listener->socket, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    listener->is_exposed = !wr_is_loopback_address(wr_str_of(host));
    snprintf(listener->address, sizeof listener->address,
             found->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return true;
}

weir_status wr_listener_bind(wr_listener *listener, const char *option, const char *address,
                             weir_error **error) {
    if (strcmp(address, "off") == 0) return WEIR_OK;
    char host[NI_MAXHOST];
    const char *port = split(address, host);
    if (!port) {
        return wr_startup_fail(error, WEIR_BAD_SCRIPT,
                               "%s must be HOST:PORT or off, not %s\n  Examples are 127.0.0.1:5480 "
                               "and [::1]:5480. Port 0 picks a free one.",
                               option, wr_quote(wr_str_of(address)).text);
    }
    struct addrinfo *found = NULL;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const int code = getaddrinfo(host, port, &hints, &found);
    if (code || !found) {
        return wr_startup_fail(error, WEIR_BAD_SCRIPT, "%s: cannot find the host %s: %s", option,
                               wr_quote(wr_str_of(host)).text, gai_strerror(code));
    }
    // Of a name that has both, as localhost does, more clients reach the IPv4 address.
    const struct addrinfo *best = found;
    while (best && best->ai_family != AF_INET) best = best->ai_next;
    const bool is_taken = take(listener, best ? best : found);
    const int reason = errno;
    freeaddrinfo(found);
    if (is_taken) return WEIR_OK;
    return wr_startup_fail(error, WEIR_FAILED,
                           "cannot listen on %s: %s\n  Choose another address with %s HOST:PORT.",
                           address, strerror(reason), option);
}

weir_status wr_listener_open(const wr_listener *listener, weir_error **error) {
    if (listener->socket < 0 || listen(listener->socket, SOMAXCONN) == 0) return WEIR_OK;
    return wr_startup_fail(error, WEIR_FAILED, "cannot listen on %s: %s", listener->address,
                           strerror(errno));
}

// A peer that is unplugged says nothing, so it is probed, and given up after about two minutes.
void wr_socket_tune(int socket) {
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){6}, sizeof(int));
}
