// The certificate and the settings that both protocols share.
#include "server/startup.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

static weir_status refuse(const char *what, const char *path, weir_error **error) {
    const unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return wr_startup_fail(error, WEIR_BAD_SCRIPT,
                           "cannot use the TLS %s %s: %s\n  Both files must be PEM, and the key "
                           "must be the certificate's, with no passphrase.",
                           what, wr_quote(wr_str_of(path)).text,
                           reason ? reason : "it is not valid");
}

weir_status wr_tls_load(const char *certificate, const char *key, SSL_CTX **context,
                        weir_error **error) {
    SSL_CTX *tls = *context = SSL_CTX_new(TLS_server_method());
    if (!tls || !SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION))
        return wr_startup_fail(error, WEIR_FAILED, "cannot start OpenSSL");
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(tls, 0);
    SSL_CTX_set_default_passwd_cb_userdata(tls, ""); // or it would ask at the terminal
    if (SSL_CTX_use_certificate_chain_file(tls, certificate) != 1)
        return refuse("certificate", certificate, error);
    if (SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(tls) != 1)
        return refuse("key", key, error);
    return WEIR_OK;
}
