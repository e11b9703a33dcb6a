// The charter is log 0, which holds the definitions and the users: a copy of them all, and then
// what each commit changed. docs/state-format/definitions.md gives the bytes.
//
// All of this is for the one session that holds hub->changing, or for attaching and letting go.
#ifndef WR_CHARTER_H
#define WR_CHARTER_H

#include "hub/session.h"

// Rebuilds the hub's edition and its users. A definition that cannot be opened is set aside.
WR_MUST_USE wr_status wr_charter_open(wr_hub *hub, wr_error *err);
void wr_charter_close(wr_hub *hub);

uint64_t wr_charter_new_id(wr_hub *hub);

// The first adds records of the session's drafts to what is pending. The second follows their
// commit.
WR_MUST_USE wr_status wr_charter_prepare(weir_session *session, wr_error *err);
void wr_charter_confirm(wr_hub *hub);

// ---- For charter.c and charter_read.c

enum { WR_CHARTER_VERSION = 1 };

typedef enum {
    WR_CHARTER_START = 1, // of a copy: nothing before it counts
    WR_CHARTER_DEFINE = 2,
    WR_CHARTER_FORGET = 3,
    WR_CHARTER_USERS = 4,
} wr_charter_record;

typedef struct {
    uint64_t place;               // of the last copy
    size_t copy_size, later_size; // in bytes; both are 0 before the first
} wr_charter_sizes;

typedef struct wr_charter {
    uint64_t last_id;
    wr_charter_sizes sizes, pending_sizes;
} wr_charter;

#endif
