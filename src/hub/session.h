// Sessions and their statements. Each kind of statement has a file, which gives its methods.
#ifndef WR_SESSION_H
#define WR_SESSION_H

#include "hub/hub.h"

typedef enum { WR_MAY_READ = 1, WR_MAY_WRITE = 2, WR_MAY_ADMINISTER = 4 } wr_rights;

// What follows in memory from pending records. Exactly one of the two is called, and frees it.
typedef struct wr_effect {
    struct wr_effect *next;
    void (*apply)(struct wr_effect *effect, uint64_t commit); // in order; cannot fail
    void (*discard)(struct wr_effect *effect);
} wr_effect;

struct weir_session {
    wr_hub *hub;
    weir_session *next, *previous; // among the hub's
    uint64_t id;
    const char *user; // NULL for the program itself
    uint64_t user_id; // 0 if there were no users; under the hub's lock
    atomic_uint rights;
    wr_budget budget;
    wr_pool pool;
    struct wr_session_settings *settings, *default_settings;

    weir_message_callback *on_message;
    void *message_context;
    void (*on_ready)(void *context);
    void *ready_context;

    pthread_mutex_t lock;       // for these two, which another thread may cancel
    weir_statement *running;    // or NULL
    weir_statement *statements; // those that depend on objects

    uint64_t told_unread; // the id of the stream whose rows it was last told go nowhere
    wr_commit pending;
    wr_effect *effects;
    wr_edition *draft;            // the definitions with those that are pending, or NULL
    bool is_changing;             // it holds hub->changing
    uint64_t commit_count;        // of those that wrote something
    struct wr_block_marks *block; // from BEGIN until it ends; else NULL

    struct wr_users *draft_users; // or NULL
    struct wr_cursors *cursors;   // or NULL

    // Where the last statement to be prepared began, so that lines are counted only once.
    struct {
        const char *sql;
        size_t offset, columns;
        uint64_t lines;
    } prepared;
};

typedef struct {
    wr_type type; // WR_NULL unless it was declared
    bool is_bound, is_null;
    wr_buffer text;
} wr_argument;

typedef enum {
    WR_BY_CLIENT = 1,
    WR_BY_TIMEOUT,
    WR_BY_DROP,
    WR_BY_LOSS_OF_RIGHTS,
} wr_interruption;

struct weir_statement {
    weir_session *session;
    const struct wr_statement_class *methods;
    wr_script *script;           // holds just this statement
    const wr_ast_statement *ast; // NULL for an append
    wr_argument *arguments;
    uint32_t argument_count;

    atomic_bool is_cancelled;
    weir_query *query; // under the session's lock: the one that cancelling must reach, or NULL
    uint64_t count;
    char tag[48];

    // The rest is no class's business.
    enum { WR_STATEMENT_FRESH, WR_STATEMENT_STARTED, WR_STATEMENT_DONE, WR_STATEMENT_FAILED } phase;
    const wr_ast_copy *copy_out; // of the COPY TO around `ast`, or NULL
    struct wr_described *described;
    struct wr_text_rows *text;

    // Under the session's lock.
    wr_interruption interruption;
    int64_t deadline_us; // by the steady clock, or 0
    WR_ARRAY(uint64_t) dependencies;
    weir_statement *next;
};

// What describe() finds. It lives in the arena that it is given.
typedef struct {
    wr_schema columns;
    wr_type *argument_types; // has room for them all; WR_NULL where nothing tells
    bool copies_in, copies_out, changes_table;
    const char *copy_format;
} wr_statement_shape;

// An instance starts with a weir_statement, and is otherwise zero. Only `next` is required. The
// caller has checked the rights, and that every argument is bound.
typedef struct wr_statement_class {
    size_t size;
    weir_statement_kind kind;
    wr_rights needs;

    wr_status (*describe)(weir_statement *self, wr_arena *arena, wr_statement_shape *out,
                          wr_error *err);
    wr_status (*write)(weir_statement *self, wr_str text, wr_error *err);
    wr_status (*write_rows)(weir_statement *self, const struct ArrowSchema *schema,
                            const struct ArrowArray *rows, wr_error *err);

    // Works for up to `timeout_us` (-1: as long as it must). Gives a batch that the caller
    // releases, whose columns are *columns; or none, and then sets *is_done, with `count` and
    // `tag`, unless it is waiting.
    wr_status (*next)(weir_statement *self, int64_t timeout_us, wr_batch **rows, wr_schema *columns,
                      bool *is_done, wr_error *err);

    // Interrupts a wait that is not in `query`. On any thread, under the session's lock.
    void (*wake)(weir_statement *self);

    void (*reset)(weir_statement *self); // also before it is closed
} wr_statement_class;

// For a statement that has no SQL. It is closed like any other. NULL if memory ran out.
WR_MUST_USE weir_statement *wr_statement_create(weir_session *session,
                                                const wr_statement_class *methods);

// Sets catalog->state_ttl to the session's, which it copies.
WR_MUST_USE bool wr_session_state_ttl(weir_session *session, wr_arena *arena, wr_catalog *catalog);

// The definitions as this session sees them. The caller releases them.
wr_edition *wr_session_edition(weir_session *session);

// Takes hub->changing, unless it has it. Waiting can be cancelled.
WR_MUST_USE wr_status wr_session_start_changing(weir_statement *statement, wr_error *err);

// Sets statement->query, or NULL, and cancels it if the statement has been.
void wr_statement_set_query(weir_statement *statement, weir_query *query);

// Fails if it has been cancelled, has run out of time, or reads something that has been dropped.
WR_MUST_USE wr_status wr_statement_check_cancelled(weir_statement *statement, wr_error *err);

// Until it is reset, dropping the object cancels the statement, with an error that says so.
WR_MUST_USE bool wr_statement_depend(weir_statement *statement, const wr_object *object);

bool wr_session_is_read_only(const weir_session *session);

void wr_session_add_effect(weir_session *session, wr_effect *effect);

// For a statement that reads, once it is known to be good.
WR_MUST_USE wr_status wr_session_commit(weir_session *session, wr_error *err);

WR_PRINTF(3, 4)
void wr_session_notify(weir_session *session, wr_severity severity, const char *format, ...);

#endif
