// Users and their tokens. A list that the hub has never changes: a session edits a copy.
#ifndef WR_USERS_H
#define WR_USERS_H

#include "base/codec.h"
#include "hub/session.h"

enum { WR_USER_NAME_MAX = 63 };

// A user, or one of a user's tokens.
typedef struct {
    char name[WR_USER_NAME_MAX + 1];
    char stored[WEIR_CREDENTIAL_MAX]; // what proves it; empty for a user with no password
    uint64_t user_id;                 // from 1, and never used again
    wr_ast_role role;                 // WR_ROLE_ABSENT for a token
} wr_account;

typedef struct wr_users {
    wr_budget *budget;
    uint64_t last_id;
    WR_ARRAY(wr_account) accounts;
} wr_users;

// These take NULL for none.
WR_MUST_USE wr_users *wr_users_copy(const wr_users *users, wr_budget *budget);
void wr_users_free(wr_users *users);
wr_account *wr_users_find(const wr_users *users, wr_object_kind kind, wr_str name);
wr_account *wr_users_find_id(const wr_users *users, uint64_t user_id);

// Gives a new session its rights, or refuses it.
WR_MUST_USE wr_status wr_users_admit(const wr_users *users, weir_session *session, wr_error *err);

// Hands the session's draft to the hub, and gives every session its new rights.
void wr_users_publish(weir_session *session);

void wr_users_save(const wr_users *users, wr_buffer *out);

// NULL if memory ran out. The caller checks the cursor.
WR_MUST_USE wr_users *wr_users_load(wr_cursor *in, wr_budget *budget);

#endif
