// A database: what an engine has once it attaches a folder. It is built on the journal, in which
// log 0 holds the definitions and each object that stores rows has a log, and on ordinary queries:
// every standing query is a network of its own, on a thread of its own, and reads the logs at its
// own place. So one that is slow, stuck or failing holds back no other, and no writer.
//
// Invariants:
//   H1. An edition never changes. Whoever has one may read its objects' definitions without a lock.
//   H2. `lock` is held only for moments. `changing` is held by one session, from its first pending
//       definition or change to a table until it commits or abandons; appends do not take it.
#ifndef WR_HUB_H
#define WR_HUB_H

#include "engine/engine.h"
#include "sql/command.h"
#include "store/journal.h"

#include <stdarg.h>

typedef struct wr_hub wr_hub;

typedef struct {
    wr_catalog_space space;
    wr_str name;
} wr_object_name;

// How a log of rows tells time: see history.h.
typedef struct {
    wr_kind time_kind; // of its records' times; WR_NULL if they are the clock's

    // What earlier looks found. A place is 0 until there has been one.
    _Atomic uint64_t start, heard, end_at_trim;
    _Atomic int64_t reached, last;
} wr_history;

// One definition. CREATE OR REPLACE makes a new object, which may keep the id, and so the log and
// the state folder.
typedef struct wr_object {
    atomic_uint references;
    wr_hub *hub;
    void (*close_parts)(struct wr_object *object); // before it is freed; may be NULL
    uint64_t id; // from 1, and never used again: names its log and its state folder
    wr_script *script;
    const wr_ast_statement *statement; // the script's one
    const wr_ast_expr *state_ttl;      // as it was set then, or NULL
    bool is_trusted;                   // the program defined it, and no client

    wr_schema columns;  // all that SELECT * gives; none for a function
    wr_schema stored;   // those that its log holds
    int64_t retain_us;  // 0 for none
    bool retains_ticks; // it was a plain number, which counts in a BIGINT time
    wr_history history;
    uint32_t time_column; // of a view or an input that retains

    wr_journal_log *log;          // of a stream or table with no connector, or of what a job fills
    struct wr_intake *intake;     // of the first two: intake.h
    struct wr_contents *contents; // of such a table, or a materialized view: contents.h
    struct wr_job *job;           // of a sink, a materialized view, or a view or input that retains

    wr_str origin; // where its job began in each log that it reads; saved with the definition

    // Set by wr_job_check(). The first stands for it in the queries that read its log.
    const wr_ast_statement *declaration;
    _Atomic(const char *) output_path; // of a sink, once it has been planned
    uint64_t results_id;               // the same for two queries that give the same rows

    // The objects that its SQL names.
    WR_ARRAY(wr_object_name) uses;

    // If it could not be rebuilt at a restart, why; it then has no parts but its log. Else NULL.
    const wr_error *fault;

    atomic_bool is_dropped;
} wr_object;

// The definitions at one moment, oldest first.
typedef struct wr_edition {
    atomic_uint references;
    uint64_t number;
    wr_catalog catalog;
    wr_object **objects;
    size_t object_count;
    wr_hub *hub;
    wr_pool pool;
    wr_arena arena;
} wr_edition;

struct wr_hub {
    weir_engine *engine;
    weir_database options; // with its own copies of the paths
    wr_journal *journal;
    wr_journal_log *definitions;
    bool has_started;          // its jobs
    wr_budget contents_budget; // of all tables and materialized views

    pthread_mutex_t lock;
    wr_edition *edition;
    weir_session *sessions; // whose locks are taken after this one
    uint64_t last_session_id;
    atomic_uint_fast64_t last_edition_number;

    struct wr_turn *changing;
    struct wr_users *users; // under `lock`; NULL until there is one
    struct wr_alarm *alarm;
    struct wr_charter *charter; // what is known of log 0; under `changing`
    struct wr_upkeep *upkeep;   // the thread that trims logs
};

// Each is released by the caller, on any thread. Releasing accepts NULL.
wr_edition *wr_hub_edition(wr_hub *hub);
wr_edition *wr_edition_retain(wr_edition *edition);
void wr_edition_release(wr_edition *edition);
wr_object *wr_object_retain(wr_object *object);
void wr_object_release(wr_object *object);

// Borrowed from the edition; or NULL.
wr_object *wr_edition_find(const wr_edition *edition, wr_catalog_space space, wr_str name);
wr_object *wr_edition_object_of(const wr_edition *edition, const wr_ast_statement *statement);

// Retains the objects, which are in order and have distinct names. NULL if memory ran out.
WR_MUST_USE wr_edition *wr_edition_create(wr_hub *hub, wr_object *const *objects, size_t count);

// Fails unless there is an object of that name and kind, which may be WR_OBJECT_ANY.
WR_MUST_USE wr_status wr_edition_require(const wr_edition *edition, wr_object_kind kind,
                                         wr_ast_name name, wr_object **out, wr_error *err);

wr_catalog_space wr_object_space(wr_object_kind kind);
wr_object *wr_edition_find_id(const wr_edition *edition, uint64_t id);
wr_object_kind wr_object_kind_of(const wr_object *object);
const char *wr_object_kind_name(wr_object_kind kind); // "materialized view"

wr_limits wr_hub_limits(wr_hub *hub);

// A long message is cut between characters. The callback may be NULL.
WR_PRINTF(4, 0)
void wr_send_message(weir_message_callback *callback, void *context, wr_severity severity,
                     const char *format, va_list arguments);

WR_PRINTF(3, 4) void wr_hub_notify(wr_hub *hub, wr_severity severity, const char *format, ...);

#endif
