// Starts a server. What can be refused without touching the state folder is tried first.
#include "server/server.h"

#include "server/credentials.h"
#include "server/startup.h"

#include <openssl/ssl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

weir_status wr_startup_fail(weir_error **error, weir_status status, const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    *error = weir_error_create(message);
    return status;
}

static weir_status attach(weir_engine *engine, const wr_server_options *options,
                          weir_error **error) {
    const weir_database database = {
        .size = sizeof database,
        .path = options->state,
        .files = options->files,
        .secrets = options->secrets,
        .context = options->context,
        .on_message = options->on_message,
        .hash_password = wr_scram_hash_password,
        .make_token = wr_token_make,
    };
    return weir_attach(engine, &database, error);
}

static weir_status check_exposure(weir_engine *engine, const wr_server_options *options,
                                  const wr_listener *listener, weir_error **error) {
    if (!listener->is_exposed) return WEIR_OK;
    if (!weir_has_users(engine)) {
        return wr_startup_fail(
            error, WEIR_BAD_SCRIPT,
            "%s is not a loopback address, and there is no user to authenticate\n  First run "
            "CREATE USER name PASSWORD '...' ROLE admin, over loopback or in an --init script.",
            listener->address);
    }
    if (!options->tls_cert) {
        char warning[256];
        snprintf(warning, sizeof warning,
                 "%s has no TLS, so the network can read what clients send\n  Give --tls-cert and "
                 "--tls-key.",
                 listener->address);
        options->on_message(options->context, WEIR_WARNING, warning);
    }
    return WEIR_OK;
}

weir_status wr_serve(weir_engine *engine, const wr_server_options *options, weir_error **error) {
    SSL_CTX *tls = NULL;
    wr_listener pg = {.socket = -1}, http = {.socket = -1};
    weir_status status = wr_listener_bind(&pg, "--pg", options->pg, error);
    if (status == WEIR_OK) status = wr_listener_bind(&http, "--http", options->http, error);
    if (status == WEIR_OK && options->tls_cert)
        status = wr_tls_load(options->tls_cert, options->tls_key, &tls, error);
    if (status == WEIR_OK) status = attach(engine, options, error);
    if (status == WEIR_OK && options->init) status = wr_init_script_run(engine, options, error);
    if (status == WEIR_OK) status = check_exposure(engine, options, &pg, error);
    if (status == WEIR_OK) status = check_exposure(engine, options, &http, error);
    if (status == WEIR_OK) status = wr_listener_open(&pg, error);
    if (status == WEIR_OK) status = wr_listener_open(&http, error);
    if (status == WEIR_OK) status = wr_loop_run(engine, options, tls, &pg, &http, error);
    if (pg.socket >= 0) close(pg.socket);
    if (http.socket >= 0) close(http.socket);
    SSL_CTX_free(tls);
    return status;
}
