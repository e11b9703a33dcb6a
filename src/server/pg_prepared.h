// The extended protocol's statements, which are parsed once and which portals run with values.
//
// A portal borrows its prepared statement's weir_statement and gives it back, so running one many
// times parses nothing. Only a second portal on it, at the same time, parses the SQL again.
#ifndef WR_PG_PREPARED_H
#define WR_PG_PREPARED_H

#include "server/pg_client.h"

typedef struct {
    char text[WR_PG_NAME_MAX + 1];
} wr_pg_name;

static inline wr_pg_name wr_pg_name_of(wr_str text) {
    wr_pg_name name = {0};
    memcpy(name.text, text.data, WR_MIN(text.size, WR_PG_NAME_MAX));
    return name;
}

typedef struct {
    uint32_t oid;
    bool is_declared; // by the client; else found from its use
} wr_pg_parameter;

struct wr_pg_prepared {
    wr_pg_prepared *next;
    wr_pg_name name;
    size_t references;     // the client's list, and each portal
    wr_buffer sql;         // with its NUL
    weir_statement *spare; // or NULL
    WR_ARRAY(wr_pg_parameter) parameters;
    size_t used_count;       // of the parameters; a client may declare more
    WR_ARRAY(uint32_t) oids; // of the columns
    bool is_relied_on;       // the client may have learnt those, so they must not change
};

wr_pg_prepared *wr_pg_find_prepared(wr_pg_client *client, wr_str name); // or fails, with NULL
void wr_pg_release_prepared(wr_pg_client *client, wr_pg_prepared *prepared);

// Starts a run. The caller gives it back, even if this fails.
WR_MUST_USE bool wr_pg_borrow(wr_pg_client *client, wr_pg_prepared *prepared, wr_pg_run_state *run);
void wr_pg_give_back(wr_pg_client *client, wr_pg_prepared *prepared, wr_pg_run_state *run);

// For a parameter whose type the client has named, if Weir has one like it. `value` may be empty.
WR_MUST_USE bool wr_pg_declare(wr_pg_client *client, weir_statement *statement, size_t index,
                               uint32_t oid, wr_str value);

// `bytes.data` is NULL for NULL.
WR_MUST_USE bool wr_pg_bind_value(wr_pg_client *client, weir_statement *statement, size_t index,
                                  wr_pg_parameter parameter, bool is_binary, wr_str bytes);

#endif
