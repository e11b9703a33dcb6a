#include "server/link.h"

#include <errno.h>
#include <limits.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

int64_t wr_link_clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

bool wr_link_start_tls(wr_link *link, SSL_CTX *context) {
    link->tls = SSL_new(context);
    if (!link->tls || !SSL_set_fd(link->tls, link->socket)) return false;
    SSL_set_accept_state(link->tls);
    return true;
}

// This and the next give WR_LINK_TIMED_OUT for a call that would have had to wait.
static wr_link_status tls_outcome(wr_link *link, int result) {
    if (result > 0) return WR_LINK_OK;
    const int reason = SSL_get_error(link->tls, result);
    ERR_clear_error();
    link->awaited = reason == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
    if (reason == SSL_ERROR_WANT_READ || reason == SSL_ERROR_WANT_WRITE) return WR_LINK_TIMED_OUT;
    if (reason != SSL_ERROR_ZERO_RETURN) SSL_set_quiet_shutdown(link->tls, 1);
    return WR_LINK_CLOSED;
}

static wr_link_status plain_outcome(wr_link *link, ssize_t result, short awaited, size_t *size) {
    *size = result > 0 ? (size_t)result : 0;
    link->awaited = awaited;
    if (result > 0) return WR_LINK_OK;
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? WR_LINK_TIMED_OUT : WR_LINK_CLOSED;
}

// False if the time ran out. The first wait sets *deadline_ms, which starts as 0.
static bool await(const wr_link *link, int64_t timeout_ms, int64_t *deadline_ms) {
    if (timeout_ms == 0) return false;
    for (;;) {
        int64_t left_ms = -1;
        if (timeout_ms > 0) {
            const int64_t now_ms = wr_link_clock_ms();
            if (!*deadline_ms) *deadline_ms = wr_add_clamped(now_ms, timeout_ms);
            left_ms = WR_MIN(*deadline_ms - now_ms, INT_MAX);
            if (left_ms <= 0) return false;
        }
        struct pollfd wanted = {.fd = link->socket, .events = link->awaited};
        const int ready = poll(&wanted, 1, (int)left_ms);
        if (ready > 0) return true;
        if (ready < 0 && errno != EINTR) return false;
    }
}

wr_link_status wr_link_read(wr_link *link, void *bytes, size_t capacity, int64_t timeout_ms,
                            size_t *size) {
    wr_link_status status;
    int64_t deadline_ms = 0;
    do {
        *size = 0;
        status = link->tls
                     ? tls_outcome(link, SSL_read_ex(link->tls, bytes, capacity, size))
                     : plain_outcome(link, recv(link->socket, bytes, capacity, 0), POLLIN, size);
    } while (status == WR_LINK_TIMED_OUT && await(link, timeout_ms, &deadline_ms));
    return status;
}

wr_link_status wr_link_write(wr_link *link, const void *bytes, size_t size, int64_t timeout_ms) {
    int64_t deadline_ms = 0;
    for (const char *at = bytes; size;) {
        size_t written = 0;
        const wr_link_status status =
            link->tls ? tls_outcome(link, SSL_write_ex(link->tls, at, size, &written))
                      : plain_outcome(link, send(link->socket, at, size, MSG_NOSIGNAL), POLLOUT,
                                      &written);
        if (status == WR_LINK_OK) {
            at += written;
            size -= written;
            deadline_ms = 0;
        } else if (status == WR_LINK_CLOSED || !await(link, timeout_ms, &deadline_ms)) {
            // What came next would be taken for the rest of this message.
            shutdown(link->socket, SHUT_RDWR);
            return status;
        }
    }
    return WR_LINK_OK;
}

void wr_link_end_writing(wr_link *link) {
    if (link->tls) {
        if (SSL_is_init_finished(link->tls)) SSL_shutdown(link->tls);
        SSL_free(link->tls);
        ERR_clear_error();
        link->tls = NULL;
    }
    shutdown(link->socket, SHUT_WR);
}

void wr_link_close(wr_link *link) {
    wr_link_end_writing(link);
    close(link->socket);
    link->socket = -1;
}
