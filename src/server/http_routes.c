// Finds a request's route, and holds those that are short.
#include "server/http_exchange.h"

static void send_text(wr_exchange *x, const char *content_type, const char *text) {
    x->content_type = content_type;
    wr_buffer_add_text(&x->out, text);
    wr_http_finish(x);
}

static void send_page(wr_exchange *x) {
    wr_buffer_add_text(&x->headers,
                       "Content-Security-Policy: default-src 'none'; frame-ancestors 'none'\r\n");
    send_text(x, "text/html; charset=utf-8",
              "<!doctype html>\n<html lang=\"en\">\n<title>Weir</title>\n<h1>Weir " WEIR_VERSION
              "</h1>\n<ul>\n"
              "<li><code>POST /v1/sql</code> runs statements\n"
              "<li><code>POST /v1/streams/NAME</code> appends JSON Lines or CSV\n"
              "<li><code>GET /v1/subscribe?sql=...</code> follows a query\n"
              "<li><a href=\"v1/network\">/v1/network</a> shows the standing queries\n"
              "<li><a href=\"metrics\">/metrics</a> is for Prometheus\n"
              "<li><a href=\"healthz\">/healthz</a> says that the server is up\n"
              "<li><a href=\"openapi.json\">/openapi.json</a> describes all this\n"
              "</ul>\n</html>\n");
}

static void send_health(wr_exchange *x) {
    send_text(x, "application/json", "{\"status\":\"ok\"}\n");
}

typedef weir_status report_maker(weir_engine *engine, char **text, weir_error **error);

static void send_report(wr_exchange *x, report_maker *make, const char *content_type) {
    char *text = NULL;
    weir_error *error = NULL;
    if (wr_http_check(x, make(x->connection->engine, &text, &error), &error))
        send_text(x, content_type, text);
    weir_text_free(text);
}

static void send_network(wr_exchange *x) {
    send_report(x, weir_network, "application/json");
}

static void send_metrics(wr_exchange *x) {
    send_report(x, weir_metrics, "text/plain; version=0.0.4; charset=utf-8");
}

typedef enum { LOGGED_IN, ANYBODY, ANY_LINK } audience;

typedef struct {
    const char *method, *path; // a * at its end stands for a name
    audience audience;
    void (*answer)(wr_exchange *x);
} route;

static const route routes[] = {
    {"POST", "/v1/sql", LOGGED_IN, wr_http_sql},
    {"POST", "/v1/streams/*", LOGGED_IN, wr_http_append},
    {"GET", "/v1/subscribe", LOGGED_IN, wr_http_subscribe},
    {"GET", "/v1/network", LOGGED_IN, send_network},
    {"GET", "/metrics", LOGGED_IN, send_metrics},
    {"GET", "/healthz", ANYBODY, send_health},
    {"GET", "/openapi.json", ANYBODY, wr_http_openapi},
    {"GET", "/", ANY_LINK, send_page},
};

static const route *find_route(wr_str path) {
    for (size_t i = 0; i < WR_COUNT(routes); i++) {
        const wr_str pattern = wr_str_of(routes[i].path), start = {pattern.data, pattern.size - 1};
        if (pattern.data[start.size] == '*'
                ? path.size > start.size && wr_str_starts_with(path, start)
                : wr_str_equal(path, pattern))
            return &routes[i];
    }
    return NULL;
}

void wr_http_route(wr_exchange *x) {
    const route *found = find_route(x->head.path);
    if (!wr_http_check_site(x, found && found->audience == ANY_LINK)) return;
    if (!found) {
        wr_http_refuse(x, 404, "42704", "/openapi.json lists the routes.", "there is no route %s",
                       wr_quote(x->head.path).text);
        return;
    }
    const wr_str method = x->head.method;
    const bool is_get = strcmp(found->method, "GET") == 0;
    if (wr_str_equal(method, wr_str_of(found->method)) ||
        (is_get && wr_str_equal(method, WR_STR("HEAD")))) {
        if (found->audience != LOGGED_IN || wr_http_log_in(x)) found->answer(x);
        return;
    }
    wr_buffer_printf(&x->headers, "Allow: %s, OPTIONS\r\n", is_get ? "GET, HEAD" : found->method);
    if (wr_str_equal(method, WR_STR("OPTIONS"))) {
        send_text(x, "text/plain", "");
    } else {
        wr_http_refuse(x, 405, "08P01", NULL, "%s takes %s, not %s", wr_quote(x->head.path).text,
                       found->method, wr_quote(method).text);
    }
}
