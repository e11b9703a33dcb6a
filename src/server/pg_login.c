// The SASL exchange of SCRAM-SHA-256. Over TLS it offers -PLUS too, which binds the proof to the
// server's certificate (RFC 5929, tls-server-end-point), so that nobody can relay it.
#include "server/pg_client.h"
#include "server/pg_scram.h"

#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>

enum { SASL = 10, SASL_CONTINUE = 11, SASL_FINAL = 12, NONCE_BYTES = 18 };

typedef struct {
    wr_pg_client *client;
    const char *user;
    wr_scram_verifier verifier;
    uint8_t certificate_hash[EVP_MAX_MD_SIZE];
    unsigned certificate_hash_size; // 0 if -PLUS is not on offer
    wr_buffer exchange;             // what both sides sign
    wr_buffer expected;             // the start of the client's last message
} login;

static void hash_certificate(login *self) {
    SSL *tls = self->client->connection->link.tls;
    X509 *certificate = tls ? SSL_get_certificate(tls) : NULL;
    int id = NID_undef;
    if (!certificate || !X509_get_signature_info(certificate, &id, NULL, NULL, NULL)) return;
    const EVP_MD *hash = id == NID_md5 || id == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(id);
    if (!hash ||
        !X509_digest(certificate, hash, self->certificate_hash, &self->certificate_hash_size))
        self->certificate_hash_size = 0;
}

static void send_step(wr_pg_client *client, uint32_t step, wr_str text) {
    const size_t start = wr_pg_begin(&client->out, 'R');
    wr_pg_put(&client->out, step, 4);
    wr_buffer_add(&client->out, text);
    wr_pg_end(&client->out, start);
}

static bool is_malformed(login *self) {
    return WR_PG_FAIL(self->client, "08P01", "malformed SCRAM message");
}

static bool read_response(login *self, wr_str *response) {
    wr_pg_message message;
    if (!wr_pg_flush(self->client) || !wr_pg_read(self->client, &message)) return false;
    *response = message.text;
    return message.type == 'p' ||
           WR_PG_FAIL(self->client, "08P01", "the client must answer the request to log in");
}

static bool take_prefix(wr_str *text, wr_str prefix) {
    if (!wr_str_starts_with(*text, prefix)) return false;
    *text = (wr_str){text->data + prefix.size, text->size - prefix.size};
    return true;
}

// Takes the header that says whether the client binds, and notes what it must repeat later.
static bool take_binding(login *self, wr_str mechanism, wr_str *text) {
    const bool binds =
        self->certificate_hash_size && wr_str_equal(mechanism, WR_STR("SCRAM-SHA-256-PLUS"));
    if (!binds && !wr_str_equal(mechanism, WR_STR("SCRAM-SHA-256"))) {
        return WR_PG_FAIL(self->client, "08P01", "the mechanism %s was not offered",
                          wr_quote(mechanism).text);
    }
    // "y" says that it could bind, and believes that the server cannot.
    const bool could_bind = wr_str_starts_with(*text, WR_STR("y,,"));
    if (could_bind && self->certificate_hash_size)
        return WR_PG_FAIL(self->client, "28000",
                          "the offer of channel binding was lost on the way");
    const wr_str unbound = could_bind ? WR_STR("y,,") : WR_STR("n,,");
    const wr_str header = binds ? WR_STR("p=tls-server-end-point,,") : unbound;
    if (!take_prefix(text, header)) return is_malformed(self);

    uint8_t binding[32 + EVP_MAX_MD_SIZE];
    const size_t hash_size = binds ? self->certificate_hash_size : 0;
    memcpy(binding, header.data, header.size);
    memcpy(binding + header.size, self->certificate_hash, hash_size);
    wr_buffer_add_text(&self->expected, "c=");
    wr_scram_put_base64(&self->expected, binding, header.size + hash_size);
    return true;
}

static bool answer_first(login *self, wr_str response) {
    wr_cursor in = wr_cursor_of(response);
    const wr_str mechanism = wr_pg_get_string(&in);
    wr_str text = wr_pg_get_value(&in);
    if (!wr_cursor_is_done(&in) || !text.data) return is_malformed(self);
    if (!take_binding(self, mechanism, &text)) return false;
    wr_buffer *exchange = &self->exchange;
    wr_buffer_add(exchange, text);
    wr_buffer_add_char(exchange, ',');

    // The name in here does not count: the start-up message has given it.
    const wr_str name = wr_scram_take_field(&text, ','), nonce = wr_scram_take_field(&text, ',');
    if (!wr_str_starts_with(name, WR_STR("n=")) || !wr_str_starts_with(nonce, WR_STR("r=")))
        return is_malformed(self);
    uint8_t own_nonce[NONCE_BYTES];
    if (RAND_bytes(own_nonce, sizeof own_nonce) != 1)
        return WR_PG_FAIL(self->client, "XX000", "the system gives no random numbers");

    const size_t start = exchange->size;
    wr_buffer_add(exchange, nonce);
    wr_scram_put_base64(exchange, own_nonce, sizeof own_nonce);
    const size_t nonce_size = exchange->size - start;
    wr_buffer_add_text(exchange, ",s=");
    wr_scram_put_base64(exchange, self->verifier.salt, self->verifier.salt_size);
    wr_buffer_printf(exchange, ",i=%d,", self->verifier.iterations);
    if (exchange->failed) return wr_pg_no_memory(self->client);
    wr_buffer_add_char(&self->expected, ',');
    wr_buffer_add(&self->expected, (wr_str){exchange->data + start, nonce_size + 1});
    send_step(self->client, SASL_CONTINUE,
              (wr_str){exchange->data + start, exchange->size - start - 1});
    return true;
}

static bool answer_last(login *self, wr_str text) {
    const char *comma = memrchr(text.data, ',', text.size);
    if (!comma) return is_malformed(self);
    const wr_str signed_part = {text.data, (size_t)(comma - text.data)};
    wr_str last = {comma, text.size - signed_part.size};
    uint8_t proof[WR_SCRAM_KEY_BYTES], signature[WR_SCRAM_KEY_BYTES];
    if (!take_prefix(&last, WR_STR(",p=")) ||
        wr_scram_read_base64(last, proof, sizeof proof) != sizeof proof)
        return is_malformed(self);
    wr_buffer_add(&self->exchange, signed_part);
    if (self->exchange.failed || self->expected.failed) return wr_pg_no_memory(self->client);
    if (!wr_str_starts_with(text, wr_buffer_str(&self->expected)))
        return WR_PG_FAIL(self->client, "28000", "the SCRAM nonce or channel binding is wrong");
    if (!wr_scram_check_proof(&self->verifier, wr_buffer_str(&self->exchange), proof, signature)) {
        return WR_PG_FAIL(self->client, "28P01", "password authentication failed for user %s",
                          wr_quote(wr_str_of(self->user)).text);
    }
    self->expected.size = 0;
    wr_buffer_add_text(&self->expected, "v=");
    wr_scram_put_base64(&self->expected, signature, sizeof signature);
    send_step(self->client, SASL_FINAL, wr_buffer_str(&self->expected));
    return true;
}

bool wr_pg_log_in(wr_pg_client *client, const char *user) {
    login self = {.client = client,
                  .user = user,
                  .exchange.budget = client->budget,
                  .expected.budget = client->budget};
    if (!wr_scram_find_verifier(client->connection->engine, user, &self.verifier))
        return WR_PG_FAIL(client, "XX000", "passwords cannot be checked");
    hash_certificate(&self);
    send_step(client, SASL,
              self.certificate_hash_size ? WR_STR("SCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0\0")
                                         : WR_STR("SCRAM-SHA-256\0\0"));
    wr_str response;
    const bool is_proven = read_response(&self, &response) && answer_first(&self, response) &&
                           read_response(&self, &response) && answer_last(&self, response);
    wr_buffer_free(&self.exchange);
    wr_buffer_free(&self.expected);
    return is_proven;
}
