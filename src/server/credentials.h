// The callbacks of weir_database. What they store lets nobody log in who reads it.
#ifndef WR_CREDENTIALS_H
#define WR_CREDENTIALS_H

#include "base/text.h"
#include "weir.h"

// Stores a SCRAM-SHA-256 verifier, as PostgreSQL writes one.
int wr_scram_hash_password(void *context, const char *password, char *stored);

// Whether the user exists and has this password. It takes as long for one who does not exist.
bool wr_scram_check_password(weir_engine *engine, const char *user, const char *password);

// Makes a random token, and stores its SHA-256.
int wr_token_make(void *context, char *token, char *stored);

// Finds whose token it is. `user` has room for WEIR_CREDENTIAL_MAX bytes.
bool wr_token_check(weir_engine *engine, wr_str token, char *user);

#endif
