// SCRAM-SHA-256 (RFC 5802 and 7677), with verifiers as PostgreSQL stores them.
#ifndef WR_PG_SCRAM_H
#define WR_PG_SCRAM_H

#include "base/buffer.h"
#include "weir.h"

enum { WR_SCRAM_KEY_BYTES = 32, WR_SCRAM_SALT_BYTES_MAX = 64 };

typedef struct {
    bool is_real; // else it is made up, and no password fits
    int iterations;
    size_t salt_size;
    uint8_t salt[WR_SCRAM_SALT_BYTES_MAX];
    uint8_t stored_key[WR_SCRAM_KEY_BYTES], server_key[WR_SCRAM_KEY_BYTES];
} wr_scram_verifier;

// For a name that has no password, makes one up, which is the same each time. So a client cannot
// tell who exists.
WR_MUST_USE bool wr_scram_find_verifier(weir_engine *engine, const char *user,
                                        wr_scram_verifier *out);

// Whether the proof of this exchange shows the password. If so, it also gives the server's own.
WR_MUST_USE bool wr_scram_check_proof(const wr_scram_verifier *verifier, wr_str exchange,
                                      const uint8_t *proof, uint8_t *signature);

void wr_scram_put_base64(wr_buffer *out, const void *bytes, size_t size);

// Returns the size, or 0 if the text is malformed or holds more than WR_SCRAM_SALT_BYTES_MAX or
// `capacity`.
size_t wr_scram_read_base64(wr_str text, uint8_t *out, size_t capacity);

// Takes the text before the next `separator`, and that too; or else all of it.
wr_str wr_scram_take_field(wr_str *text, char separator);

#endif
