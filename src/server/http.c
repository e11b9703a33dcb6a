#include "server/http.h"

#include "server/http_exchange.h"

#include <errno.h>
#include <sys/socket.h>

enum { READ_BYTES = 4096, LINGER_MS = 2000, SURPLUS_WAIT_MS = 2000, TLS_HANDSHAKE_BYTE = 0x16 };

struct wr_http {
    wr_connection *connection;
    wr_buffer input;
    size_t searched, head_size; // the latter is 0 unless a whole head has come
    int64_t deadline_ms;
    bool is_idle; // it has been answered, and has not begun another request
    bool has_spoken;
};

wr_http *wr_http_create(wr_connection *connection) {
    wr_http *http = wr_alloc_zeroed(NULL, sizeof *http);
    if (!http) return NULL;
    const uint64_t client_ms = connection->options->limits.client_ms;
    http->connection = connection;
    http->deadline_ms =
        wr_link_clock_ms() +
        (int64_t)(connection->is_surplus ? WR_MIN(client_ms, SURPLUS_WAIT_MS) : client_ms);
    return http;
}

void wr_http_destroy(wr_http *http) {
    if (!http) return;
    wr_buffer_free(&http->input);
    wr_free(NULL, http, sizeof *http);
}

// One who speaks plain HTTP where TLS is required is heard out, to be told so.
static wr_link_status choose_transport(wr_http *http) {
    wr_connection *connection = http->connection;
    if (http->has_spoken || !connection->tls) return WR_LINK_OK;
    char first;
    const ssize_t size = recv(connection->link.socket, &first, 1, MSG_PEEK);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return WR_LINK_TIMED_OUT;
    http->has_spoken = true;
    return size > 0 && (first != TLS_HANDSHAKE_BYTE ||
                        wr_link_start_tls(&connection->link, connection->tls))
               ? WR_LINK_OK
               : WR_LINK_CLOSED;
}

static void drop(wr_buffer *input, size_t size) {
    input->size -= size;
    if (input->size) memmove(input->data, input->data + size, input->size);
}

// Some clients end a body with a line break that its length does not count.
static bool has_begun(const wr_http *http) {
    const wr_str input = wr_buffer_str(&http->input);
    return input.data && input.size && !wr_str_equal(input, WR_STR("\r\n"));
}

static bool has_arrived(wr_http *http) {
    const wr_server_limits *limits = &http->connection->options->limits;
    wr_buffer *input = &http->input;
    if (!has_begun(http)) return false;
    if (http->is_idle) http->deadline_ms = wr_link_clock_ms() + (int64_t)limits->client_ms;
    http->is_idle = false;
    http->head_size = wr_http_head_size(wr_buffer_str(input), http->searched);
    http->searched = input->size;
    return http->head_size || input->size > limits->header_bytes ||
           input->data[0] == TLS_HANDSHAKE_BYTE;
}

wr_http_progress wr_http_receive(wr_http *http, int64_t *wait_ms) {
    *wait_ms = 0;
    wr_link_status status = choose_transport(http);
    while (status == WR_LINK_OK) {
        if (has_arrived(http)) return WR_HTTP_ARRIVED;
        char block[READ_BYTES];
        size_t size;
        status = wr_link_read(&http->connection->link, block, sizeof block, 0, &size);
        if (size) wr_buffer_add(&http->input, (wr_str){block, size});
        if (http->input.failed) return WR_HTTP_ENDED;
    }
    if (status == WR_LINK_CLOSED) return WR_HTTP_ENDED;
    *wait_ms = WR_MAX(http->deadline_ms - wr_link_clock_ms(), 0);
    if (*wait_ms) return WR_HTTP_AWAITED;
    return has_begun(http) ? WR_HTTP_ARRIVED : WR_HTTP_ENDED;
}

// The head is moved to `text`, since reading the body reuses the input.
static bool take_head(wr_http *http, wr_exchange *x, wr_buffer *text) {
    if (http->input.data[0] == TLS_HANDSHAKE_BYTE) {
        return wr_http_refuse(x, 400, "08P01", "Use http://, or give it --tls-cert and --tls-key.",
                              "this server has no TLS");
    }
    if ((http->head_size ? http->head_size : http->input.size) > x->limits->header_bytes) {
        return wr_http_refuse(x, 431, "54000", "The server's --max-header-size raises the limit.",
                              "the request's line and headers are longer than %s",
                              wr_size_name(x->limits->header_bytes).text);
    }
    if (!http->head_size) {
        return wr_http_refuse(x, 408, "57014", "The server's --client-timeout allows more time.",
                              "the request's headers came too slowly");
    }
    wr_str head = {http->input.data, http->head_size};
    if (wr_str_starts_with(head, WR_STR("\r\n"))) head = (wr_str){head.data + 2, head.size - 2};
    wr_buffer_add(text, head);
    drop(&http->input, http->head_size);
    if (text->failed) return wr_http_refuse_memory(x);
    const char *problem;
    const int status = wr_http_head_parse(wr_buffer_str(text), &x->head, &problem);
    if (status) return wr_http_refuse(x, status, "08P01", NULL, "%s", problem);
    x->has_unread_body = x->head.is_chunked || x->head.length;
    x->closes = x->head.closes || x->connection->is_surplus;
    return true;
}

static bool check_connection(wr_exchange *x) {
    if (x->connection->is_surplus) {
        return wr_http_refuse(
            x, 503, "53300", "Try again later. The server's --max-connections raises the limit.",
            "too many connections: the limit is %" PRIu64, x->limits->connections);
    }
    if (!x->connection->tls || x->connection->link.tls) return true;
    x->closes = true;
    return wr_http_refuse(x, 400, "08P01", "Use https://.", "this server requires TLS");
}

// Closing a socket that has unread bytes resets it, and the client might lose the answer.
static void linger(wr_link *link) {
    wr_link_end_writing(link);
    const int64_t deadline_ms = wr_link_clock_ms() + LINGER_MS;
    char block[1 << 16];
    size_t size;
    for (int64_t left_ms = LINGER_MS; left_ms > 0; left_ms = deadline_ms - wr_link_clock_ms()) {
        if (wr_link_read(link, block, sizeof block, left_ms, &size) != WR_LINK_OK) break;
    }
}

// Only bodies are charged to the budget, so that there is always room to refuse a request.
bool wr_http_answer(wr_http *http) {
    wr_connection *connection = http->connection;
    wr_buffer head = {0};
    wr_exchange x = {
        .connection = connection,
        .limits = &connection->options->limits,
        .input = &http->input,
        .has_unread_body = true,
        .content_type = "application/json",
    };
    if (take_head(http, &x, &head) && check_connection(&x)) wr_http_route(&x);
    // One who has not logged in cannot hold a place for long.
    const uint64_t idle_ms =
        x.session ? x.limits->idle_ms : WR_MIN(x.limits->idle_ms, x.limits->client_ms);
    wr_connection_watch(connection, false);
    wr_connection_set_session(connection, NULL);
    weir_session_close(x.session);
    wr_buffer_free(&x.out);
    wr_buffer_free(&x.headers);
    wr_buffer_free(&head);
    if (x.has_unread_body) linger(&connection->link);

    if (!http->input.size) wr_buffer_free(&http->input);
    http->searched = 0;
    http->is_idle = true;
    http->deadline_ms = wr_link_clock_ms() + (int64_t)idle_ms;
    return !x.closes && !x.has_unread_body;
}
