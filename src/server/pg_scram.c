#include "server/pg_scram.h"

#include "data/parse.h"
#include "server/credentials.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

// The first two are PostgreSQL's.
enum { ITERATIONS = 4096, SALT_BYTES = 16, ITERATIONS_MAX = 1000000, KEY = WR_SCRAM_KEY_BYTES };

// ---- Text

void wr_scram_put_base64(wr_buffer *out, const void *bytes, size_t size) {
    char *end = wr_buffer_reserve(out, size / 3 * 4 + 5);
    if (end) out->size += (size_t)EVP_EncodeBlock((uint8_t *)end, bytes, (int)size);
}

size_t wr_scram_read_base64(wr_str text, uint8_t *out, size_t capacity) {
    uint8_t bytes[WR_SCRAM_SALT_BYTES_MAX + 2];
    if (!text.size || text.size % 4 || text.size / 4 * 3 > sizeof bytes) return 0;
    size_t size = text.size / 4 * 3;
    if (EVP_DecodeBlock(bytes, (const uint8_t *)text.data, (int)text.size) != (int)size) return 0;
    size -= (size_t)(text.data[text.size - 1] == '=') + (text.data[text.size - 2] == '=');
    if (size > capacity) return 0;
    memcpy(out, bytes, size);
    return size;
}

wr_str wr_scram_take_field(wr_str *text, char separator) {
    const char *end = memchr(text->data, separator, text->size);
    const wr_str field = {text->data, end ? (size_t)(end - text->data) : text->size};
    const size_t taken = field.size + (end != NULL);
    *text = (wr_str){text->data + taken, text->size - taken};
    return field;
}

// ---- SASLprep (RFC 4013). Its tables are those of Unicode 3.2; utf8proc's classes stand in.

static bool maps_to_nothing(int32_t c) {
    return c == 0xAD || c == 0x34F || c == 0x1806 || (c >= 0x180B && c <= 0x180D) || c == 0x200C ||
           c == 0x200D || c == 0x2060 || (c >= 0xFE00 && c <= 0xFE0F) || c == 0xFEFF;
}

static bool is_prohibited(int32_t c) {
    const utf8proc_category_t category = utf8proc_category(c);
    return category == UTF8PROC_CATEGORY_CN || category >= UTF8PROC_CATEGORY_ZL || c == 0x340 ||
           c == 0x341 || c == 0xFFFC || c == 0xFFFD || (c >= 0x2FF0 && c <= 0x2FFB) ||
           (c >= 0x1D200 && c < 0x1D400) || (c >= 0x1D800 && c < 0x20000); // added since: emoji
}

// Maps the password into `out`, which has room for it, and says whether it is allowed.
static bool map_password(const char *password, uint8_t *out) {
    bool has_left = false, has_right = false, starts_right = false, ends_right = false;
    const uint8_t *start = out;
    for (const uint8_t *at = (const uint8_t *)password; *at;) {
        int32_t c;
        const utf8proc_ssize_t size = utf8proc_iterate(at, -1, &c);
        if (size <= 0) return false;
        at += size;
        if (maps_to_nothing(c)) continue;
        if (c == 0x200B || utf8proc_category(c) == UTF8PROC_CATEGORY_ZS) c = ' ';
        if (is_prohibited(c)) return false;
        const int direction = utf8proc_get_property(c)->bidi_class;
        ends_right = direction == UTF8PROC_BIDI_CLASS_R || direction == UTF8PROC_BIDI_CLASS_AL;
        if (out == start) starts_right = ends_right;
        has_right |= ends_right;
        has_left |= direction == UTF8PROC_BIDI_CLASS_L;
        out += utf8proc_encode_char(c, out);
    }
    *out = 0;
    return out != start && (!has_right || (starts_right && ends_right && !has_left));
}

// As in PostgreSQL, a password that SASLprep refuses is used as it is. The caller frees the result.
static char *prepare_password(const char *password) {
    const size_t size = strlen(password) + 1;
    uint8_t *mapped = malloc(size);
    if (!mapped) return NULL;
    char *prepared =
        map_password(password, mapped) ? (char *)utf8proc_NFKC(mapped) : strdup(password);
    OPENSSL_cleanse(mapped, size);
    free(mapped);
    return prepared;
}

// ---- Verifiers

static bool sign(const uint8_t *key, wr_str text, uint8_t *out) {
    return HMAC(EVP_sha256(), key, KEY, (const uint8_t *)text.data, text.size, out, NULL) != NULL;
}

// Fills in the keys from the salt and the iterations.
static bool derive_keys(const char *password, wr_scram_verifier *verifier) {
    char *prepared = prepare_password(password);
    if (!prepared) return false;
    uint8_t salted[KEY], client_key[KEY];
    const bool is_derived =
        PKCS5_PBKDF2_HMAC(prepared, -1, verifier->salt, (int)verifier->salt_size,
                          verifier->iterations, EVP_sha256(), KEY, salted) &&
        sign(salted, WR_STR("Client Key"), client_key) &&
        sign(salted, WR_STR("Server Key"), verifier->server_key) &&
        SHA256(client_key, KEY, verifier->stored_key);
    OPENSSL_cleanse(salted, KEY);
    OPENSSL_cleanse(client_key, KEY);
    OPENSSL_cleanse(prepared, strlen(prepared));
    free(prepared);
    return is_derived;
}

// SCRAM-SHA-256$<iterations>:<salt>$<stored key>:<server key>
static bool read_verifier(const char *stored, wr_scram_verifier *out) {
    wr_str text = wr_str_of(stored);
    int64_t iterations;
    if (text.size >= WEIR_CREDENTIAL_MAX ||
        !wr_str_equal(wr_scram_take_field(&text, '$'), WR_STR("SCRAM-SHA-256")) ||
        !wr_parse_bigint(wr_scram_take_field(&text, ':'), &iterations) || iterations < 1 ||
        iterations > ITERATIONS_MAX)
        return false;
    out->iterations = (int)iterations;
    out->salt_size =
        wr_scram_read_base64(wr_scram_take_field(&text, '$'), out->salt, sizeof out->salt);
    return out->salt_size &&
           wr_scram_read_base64(wr_scram_take_field(&text, ':'), out->stored_key, KEY) == KEY &&
           wr_scram_read_base64(text, out->server_key, KEY) == KEY;
}

int wr_scram_hash_password(void *context, const char *password, char *stored) {
    (void)context;
    wr_scram_verifier verifier;
    if (read_verifier(password, &verifier)) { // as psql's \password sends it
        snprintf(stored, WEIR_CREDENTIAL_MAX, "%s", password);
        return 0;
    }
    verifier = (wr_scram_verifier){.iterations = ITERATIONS, .salt_size = SALT_BYTES};
    if (RAND_bytes(verifier.salt, SALT_BYTES) != 1 || !derive_keys(password, &verifier)) return 1;
    uint8_t salt[2 * KEY], stored_key[2 * KEY], server_key[2 * KEY];
    EVP_EncodeBlock(salt, verifier.salt, SALT_BYTES);
    EVP_EncodeBlock(stored_key, verifier.stored_key, KEY);
    EVP_EncodeBlock(server_key, verifier.server_key, KEY);
    snprintf(stored, WEIR_CREDENTIAL_MAX, "SCRAM-SHA-256$%d:%s$%s:%s", ITERATIONS, salt, stored_key,
             server_key);
    return 0;
}

static uint8_t decoy_key[KEY];
static bool has_decoy_key;

static void make_decoy_key(void) {
    has_decoy_key = RAND_bytes(decoy_key, KEY) == 1;
}

bool wr_scram_find_verifier(weir_engine *engine, const char *user, wr_scram_verifier *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_decoy_key);
    *out = (wr_scram_verifier){.iterations = ITERATIONS, .salt_size = SALT_BYTES};
    if (!has_decoy_key || !sign(decoy_key, wr_str_of(user), out->salt)) return false;

    char stored[WEIR_CREDENTIAL_MAX];
    wr_scram_verifier real = {.is_real = true};
    if (weir_find_password(engine, user, stored) && read_verifier(stored, &real)) *out = real;
    return true;
}

bool wr_scram_check_password(weir_engine *engine, const char *user, const char *password) {
    wr_scram_verifier verifier;
    if (!wr_scram_find_verifier(engine, user, &verifier)) return false;
    wr_scram_verifier given = verifier;
    return derive_keys(password, &given) &&
           CRYPTO_memcmp(given.stored_key, verifier.stored_key, KEY) == 0 && verifier.is_real;
}

bool wr_scram_check_proof(const wr_scram_verifier *verifier, wr_str exchange, const uint8_t *proof,
                          uint8_t *signature) {
    uint8_t client_key[KEY], stored_key[KEY];
    if (!sign(verifier->stored_key, exchange, client_key)) return false;
    for (size_t at = 0; at < KEY; at++) client_key[at] ^= proof[at];
    return SHA256(client_key, KEY, stored_key) &&
           CRYPTO_memcmp(stored_key, verifier->stored_key, KEY) == 0 && verifier->is_real &&
           sign(verifier->server_key, exchange, signature);
}
