// The idempotency keys of a stream. They have a log of their own, so that they outlast their rows,
// and each is committed together with those.
//
// Invariants:
//   K1. At most one session has a key pending. Any other that brings it waits to learn its fate.
//   K2. A key is forgotten only when it is a day old, or WR_KEYS_KEPT newer ones have come.
#ifndef WR_IDEMPOTENCY_H
#define WR_IDEMPOTENCY_H

#include "hub/session.h"

enum { WR_KEYS_KEPT = 100000, WR_KEY_BYTES_MAX = 255 };

typedef struct wr_idempotency wr_idempotency;

// Objects that replace each other share them. Releasing accepts NULL.
WR_MUST_USE wr_status wr_idempotency_load(wr_hub *hub, uint64_t object_id, wr_idempotency **out,
                                          wr_error *err);
wr_idempotency *wr_idempotency_retain(wr_idempotency *keys);
void wr_idempotency_release(wr_idempotency *keys);

void wr_idempotency_drop(wr_idempotency *keys); // with their stream

// What an append brought.
typedef struct {
    uint64_t digest, rows;
} wr_key_use;

// Whether it has been committed. If so, *use is that of then.
bool wr_idempotency_recall(wr_idempotency *keys, wr_str key, wr_key_use *use);

// Makes the key pending in the statement's session, unless it has been used; then *use is set to
// that. Waiting can be cancelled, by wr_idempotency_wake().
WR_MUST_USE wr_status wr_idempotency_claim(wr_idempotency *keys, weir_statement *statement,
                                           wr_str key, wr_key_use *use, bool *is_new,
                                           wr_error *err);
void wr_idempotency_wake(wr_idempotency *keys);

WR_MUST_USE wr_status wr_idempotency_trim(wr_idempotency *keys, wr_error *err);

#endif
