// One client of the PostgreSQL protocol, as the files that serve it share it.
//
// A function here that fails has kept its error in the client, and returns false. The loop in
// pg_serve.c reports it, once, and abandons whatever is pending.
#ifndef WR_PG_CLIENT_H
#define WR_PG_CLIENT_H

#include "server/connection.h"
#include "server/pg_rows.h"

enum {
    WR_PG_LOGIN_BYTES_MAX = 10000, // of a message from a client that has not logged in
    WR_PG_STATEMENTS_MAX = 1024,   // that have names
    WR_PG_PORTALS_MAX = 64,        // likewise
    WR_PG_NAME_MAX = 63,           // as in PostgreSQL, further bytes of a name do not count
    WR_PG_REPORTED_SETTINGS = 12,
    WR_PG_FLUSH_BYTES = 64 << 10,
};

#define WR_PG_STALE_PLAN "cached plan must not change result type"

// A statement that is ready to run, or has run in part.
typedef struct {
    weir_statement *statement; // NULL for SQL that is empty
    wr_str sql;                // where it came from, which errors point into
    wr_str text;               // its own part of that
    WR_ARRAY(wr_pg_column) columns;
    bool copies_in, copies_out, copies_binary, copies_csv;
    bool takes_lock; // other sessions will wait from its start until the commit
    bool is_resumed, is_done;
    struct ArrowArray batch; // rows that a limit has held back, from `next_row` on
    int64_t next_row;
    uint64_t sent; // by the last wr_pg_run()
} wr_pg_run_state;

typedef struct wr_pg_prepared wr_pg_prepared;
typedef struct wr_pg_portal wr_pg_portal;

typedef struct {
    wr_connection *connection;
    wr_budget *budget;
    weir_session *session; // NULL until it has logged in
    int64_t patience_ms;   // what is left of the time that it may keep a login, or a lock, waiting

    wr_buffer in, out, scratch;
    size_t taken;     // of `in`
    bool is_closing;  // nothing more is read; an error is FATAL
    bool is_gone;     // nor written
    bool is_skipping; // until Sync, after an error

    wr_error err;
    weir_error *failure; // if set, it is the error and `err` is not
    size_t position;     // of the error in the SQL, in characters from 1; or 0

    wr_pg_prepared *statements;
    wr_pg_portal *portals;

    bool may_have_new_settings;
    wr_buffer reported[WR_PG_REPORTED_SETTINGS];
} wr_pg_client;

// ---- pg_client.c: the socket, errors and settings

// Keeps an error, and yields false. The second also ends the connection.
#define WR_PG_FAIL(client, sqlstate, ...)                                                          \
    ((void)WR_FAIL_AS(&(client)->err, WR_BAD_SCRIPT, sqlstate, __VA_ARGS__), false)
#define WR_PG_FATAL(client, sqlstate, ...)                                                         \
    ((client)->is_closing = true, WR_PG_FAIL(client, sqlstate, __VA_ARGS__))

static inline bool wr_pg_no_memory(wr_pg_client *client) {
    return wr_error_no_memory(&client->err) == WR_OK;
}

// Takes the status of a call that was given &client->failure.
bool wr_pg_check(wr_pg_client *client, weir_status status, wr_str sql);

void wr_pg_renew_patience(wr_pg_client *client);

// What these two give lasts until the next is read. The first is for messages that have no type.
WR_MUST_USE bool wr_pg_read_startup(wr_pg_client *client, wr_pg_startup *out);
WR_MUST_USE bool wr_pg_read(wr_pg_client *client, wr_pg_message *out);

bool wr_pg_flush(wr_pg_client *client);
bool wr_pg_flush_if_full(wr_pg_client *client);

void wr_pg_send_error(wr_pg_client *client); // and forgets it
weir_message_callback wr_pg_send_notice;
void wr_pg_send_settings(wr_pg_client *client); // those that the client has not been told
void wr_pg_send_ready(wr_pg_client *client);

wr_postgres_style wr_pg_style(wr_pg_client *client);

WR_MUST_USE bool wr_pg_commit(wr_pg_client *client);

// ---- pg_startup.c and pg_login.c

WR_MUST_USE bool wr_pg_start(wr_pg_client *client);
WR_MUST_USE bool wr_pg_log_in(wr_pg_client *client, const char *user);

// ---- pg_run.c

// Finds the columns, which are text until the caller says otherwise. *description lasts until the
// statement is next used.
WR_MUST_USE bool wr_pg_describe(wr_pg_client *client, wr_pg_run_state *run,
                                const weir_description **description);

// RowDescription; or else nothing, and returns false.
bool wr_pg_put_columns(wr_buffer *out, const wr_pg_run_state *run,
                       const weir_description *description);

// Runs a described statement until it is done, or has sent `limit` rows, unless that is 0.
WR_MUST_USE bool wr_pg_run(wr_pg_client *client, wr_pg_run_state *run, uint32_t limit);

// Gets another batch, or sets `is_done`. The client has all rows so far before this waits for more.
// With `lines`, it gets the text of a COPY instead.
WR_MUST_USE bool wr_pg_fetch(wr_pg_client *client, wr_pg_run_state *run, wr_str *lines);

// A message of that type for each row, as far as the limit.
WR_MUST_USE bool wr_pg_send_rows(wr_pg_client *client, wr_pg_run_state *run, char type,
                                 uint32_t limit);

void wr_pg_send_completion(wr_pg_client *client, const wr_pg_run_state *run);

// Leaves the statement to the caller.
void wr_pg_end_run(wr_pg_client *client, wr_pg_run_state *run);

// ---- pg_copy.c

WR_MUST_USE bool wr_pg_copy_in(wr_pg_client *client, wr_pg_run_state *run);
WR_MUST_USE bool wr_pg_copy_out(wr_pg_client *client, wr_pg_run_state *run);

// ---- pg_prepared.c and pg_portal.c

WR_MUST_USE bool wr_pg_take_parse(wr_pg_client *client, const wr_pg_message *message);
WR_MUST_USE bool wr_pg_take_bind(wr_pg_client *client, const wr_pg_message *message);
WR_MUST_USE bool wr_pg_take_describe(wr_pg_client *client, const wr_pg_message *message);
WR_MUST_USE bool wr_pg_take_execute(wr_pg_client *client, const wr_pg_message *message);

// Does what DEALLOCATE and DISCARD mean for the protocol's statements, once the run is done.
void wr_pg_deallocate(wr_pg_client *client, const wr_pg_run_state *run);

// There need not be any.
void wr_pg_close_statement(wr_pg_client *client, wr_str name);
void wr_pg_close_statements(wr_pg_client *client);
void wr_pg_close_portal(wr_pg_client *client, wr_str name);
void wr_pg_close_portals(wr_pg_client *client);

#endif
