// Who may send a request. Until there is a user, loopback is trusted, and a browser is on loopback
// whatever page it shows. Such a page could send a request across origins, which Origin,
// Sec-Fetch-Site or Referer gives away; or point its own name at loopback, which Host does.
#include "server/credentials.h"
#include "server/http_exchange.h"
#include "server/startup.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdio.h>

enum { BASIC_BYTES_MAX = 2048 };

static bool is_listed(wr_str text, const char *const *list) {
    while (list && *list && !wr_http_is(text, *list)) list++;
    return list && *list;
}

static bool is_own_host(const wr_exchange *x) {
    if (x->connection->is_exposed || !x->head.host.data) return true;
    wr_str port = x->head.host, name;
    if (wr_str_starts_with(port, WR_STR("["))) {
        wr_http_cut(&port, '[');
        name = wr_http_cut(&port, ']');
        if (wr_http_cut(&port, ':').size) return false;
    } else {
        name = wr_http_cut(&port, ':');
    }
    for (size_t i = 0; i < port.size; i++) {
        if (port.data[i] < '0' || port.data[i] > '9') return false;
    }
    const char *const *hosts = x->connection->options->hosts;
    return wr_http_is(name, "localhost") || wr_is_loopback_address(name) ||
           is_listed(name, hosts) || is_listed(x->head.host, hosts);
}

// A proxy may have taken the TLS off, so https is always believed.
static bool is_own_url(const wr_exchange *x, wr_str url) {
    const wr_str scheme = wr_http_cut(&url, '/');
    if (!wr_http_is(scheme, "https:") && (!wr_http_is(scheme, "http:") || x->connection->tls))
        return false;
    if (wr_http_cut(&url, '/').size) return false;
    const wr_str authority = wr_http_cut(&url, '/');
    return authority.size && wr_name_equal(authority, x->head.host);
}

static bool is_from_elsewhere(const wr_exchange *x) {
    const wr_http_head *head = &x->head;
    if (head->origin.data && !is_own_url(x, head->origin)) return true;
    if (head->fetch_site.data)
        return !wr_http_is(head->fetch_site, "same-origin") &&
               !wr_http_is(head->fetch_site, "none");
    return head->referer.size && !is_own_url(x, head->referer);
}

bool wr_http_check_site(wr_exchange *x, bool is_page) {
    if (!is_own_host(x)) {
        return wr_http_refuse(x, 403, "42501",
                              "Use localhost or 127.0.0.1. The server's --allow-host adds a name.",
                              "the Host %s is not this server", wr_quote(x->head.host).text);
    }
    const wr_str origin = x->head.origin;
    if (origin.size && is_listed(origin, x->connection->options->origins)) {
        wr_buffer_printf(
            &x->headers,
            "Access-Control-Allow-Origin: %.*s\r\nVary: Origin\r\n"
            "Access-Control-Allow-Headers: Authorization, Content-Type, "
            "Content-Encoding, Idempotency-Key\r\nAccess-Control-Expose-Headers: *\r\n",
            (int)origin.size, origin.data);
        return true;
    }
    return (is_page && !origin.data) || !is_from_elsewhere(x) ||
           wr_http_refuse(x, 403, "42501", "The server's --allow-origin admits a site.",
                          "a page of another origin may not use this server");
}

static bool check_basic(wr_exchange *x, wr_str encoded) {
    char text[BASIC_BYTES_MAX] = "";
    if (!encoded.size || encoded.size >= sizeof text) return false;
    int size = EVP_DecodeBlock((unsigned char *)text, (const unsigned char *)encoded.data,
                               (int)encoded.size);
    for (size_t i = encoded.size; i > 0 && encoded.data[i - 1] == '='; i--) size--;
    const char *colon = size > 0 && strlen(text) == (size_t)size ? strchr(text, ':') : NULL;
    bool is_good = colon && (size_t)(colon - text) < sizeof x->user;
    if (is_good) {
        snprintf(x->user, sizeof x->user, "%.*s", (int)(colon - text), text);
        is_good = wr_scram_check_password(x->connection->engine, x->user, colon + 1);
    }
    OPENSSL_cleanse(text, sizeof text);
    return is_good;
}

static bool authenticate(wr_exchange *x) {
    wr_str proof = x->head.authorization;
    const wr_str scheme = wr_http_cut(&proof, ' ');
    if (wr_http_is(scheme, "Bearer") && proof.size &&
        wr_token_check(x->connection->engine, wr_str_trim(proof), x->user))
        return true;
    if (wr_http_is(scheme, "Basic") && check_basic(x, wr_str_trim(proof))) return true;
    wr_buffer_add_text(&x->headers,
                       "WWW-Authenticate: Bearer realm=\"weir\"\r\n"
                       "WWW-Authenticate: Basic realm=\"weir\", charset=\"UTF-8\"\r\n");
    return wr_http_refuse(x, 401, scheme.size ? "28P01" : "28000",
                          "Send Authorization: Bearer with a token from CREATE TOKEN, or Basic "
                          "with a user's name and password.",
                          scheme.size ? "authentication failed" : "authentication is required");
}

bool wr_http_log_in(wr_exchange *x) {
    const bool is_open = !wr_connection_needs_login(x->connection);
    if (is_open) {
        snprintf(x->user, sizeof x->user, "weir");
    } else if (!authenticate(x)) {
        return false;
    }
    weir_error *error = NULL;
    const weir_status status =
        weir_session_open(x->connection->engine, x->user, &x->session, &error);
    if (is_open && wr_connection_needs_login(x->connection)) { // the first user came meanwhile
        weir_error_free(error);
        weir_session_close(x->session);
        x->session = NULL;
        return wr_http_log_in(x);
    }
    if (!wr_http_check(x, status, &error)) return false;
    weir_session_on_message(x->session, wr_http_notice, x);
    wr_connection_set_session(x->connection, x->session);
    return true;
}
