// Bearer tokens. They are too random to guess, so a fast hash with no salt protects them, and can
// be looked up.
#include "server/credentials.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

enum { TOKEN_BYTES = 32 };

static void write_hex(char *out, wr_str prefix, const unsigned char *bytes, size_t size) {
    memcpy(out, prefix.data, prefix.size);
    out += prefix.size;
    for (size_t i = 0; i < size; i++) {
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *out = '\0';
}

static bool hash(wr_str token, char *stored) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size;
    if (!EVP_Digest(token.data, token.size, digest, &size, EVP_sha256(), NULL)) return false;
    write_hex(stored, WR_STR("SHA-256$"), digest, size);
    return true;
}

int wr_token_make(void *context, char *token, char *stored) {
    (void)context;
    unsigned char bytes[TOKEN_BYTES];
    if (RAND_bytes(bytes, sizeof bytes) != 1) return -1;
    write_hex(token, WR_STR("weir_"), bytes, sizeof bytes);
    return hash(wr_str_of(token), stored) ? 0 : -1;
}

bool wr_token_check(weir_engine *engine, wr_str token, char *user) {
    char stored[WEIR_CREDENTIAL_MAX];
    return hash(token, stored) && weir_find_token(engine, stored, user);
}
