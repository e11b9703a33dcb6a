// Weir: standing SQL queries over endless, disordered streams.
//
// An engine holds settings, threads and the names that scripts have defined. A query is one
// script: prepare it, bind its parameters, then run it or take its rows. Batches cross this API
// through the Arrow C data interface.
//
// The library has no global state, never prints, and never exits or aborts. Any thread may call
// any function, but one thread at a time may use a given query, except to cancel it.
#ifndef WEIR_H
#define WEIR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_VERSION "0.1.0" // of this header; weir_version() gives the library's

#define WEIR_API __attribute__((visibility("default")))

// The Arrow C data interface. Its specification fixes these definitions and their guard.
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

typedef struct weir_engine weir_engine;
typedef struct weir_query weir_query;
typedef struct weir_error weir_error;

// Failures are negative. Later versions may add failures, so test for them with `< 0`.
typedef enum {
    WEIR_OK = 0,
    WEIR_WAITING = 1,     // all input so far has been answered, and no more came in time
    WEIR_DONE = 2,        // the query has ended
    WEIR_BAD_SCRIPT = -1, // bad SQL, a bad setting or call, or a missing input
    WEIR_BAD_DATA = -2,   // a row that cannot be read or computed
    WEIR_FAILED = -3,     // the system refused to read or write
    WEIR_NO_MEMORY = -4,
    WEIR_CANCELLED = -5,
} weir_status;

WEIR_API const char *weir_version(void);

// ---- Errors. Where a function takes `error` and it is not NULL, a failure stores one there.

// What is wrong, where, and what to do; one or more lines, with no final line break.
WEIR_API const char *weir_error_message(const weir_error *error);
WEIR_API void weir_error_free(weir_error *error); // accepts NULL

// ---- Engines

WEIR_API weir_status weir_open(weir_engine **engine, weir_error **error);

// Its queries have been closed. Accepts NULL.
WEIR_API void weir_close(weir_engine *engine);

// Changes a setting for the queries prepared from now on. docs/library.md lists them.
WEIR_API weir_status weir_set(weir_engine *engine, const char *name, const char *value,
                              weir_error **error);

// Prepares, runs and closes a script that has no SELECT. What it defines stays in the engine.
WEIR_API weir_status weir_execute(weir_engine *engine, const char *sql, weir_error **error);

// The streams, tables, views and functions, as JSON. Free it with weir_text_free().
WEIR_API weir_status weir_catalog(weir_engine *engine, char **json, weir_error **error);
WEIR_API void weir_text_free(char *text); // accepts NULL

// Forgets whatever has that name. Queries that are already planned keep it; a view or function
// that uses it fails from now on.
WEIR_API weir_status weir_drop(weir_engine *engine, const char *name, weir_error **error);

// Samples a file, a glob or "-", and gives the CREATE STREAM statement that reads it. `options`
// are those of WITH, each as "name=value", and end with NULL. It may be NULL itself, as may
// `stream`, the name. On a pipe, this waits for rows and uses them up. Free the statement with
// weir_text_free().
WEIR_API weir_status weir_describe_input(weir_engine *engine, const char *path,
                                         const char *const *options, const char *stream, char **sql,
                                         weir_error **error);

// Verifies the checksums of a state folder, which a query may be using, and says what it holds.
// `format` is "text", "json", or NULL for text. A folder that is damaged or of a newer format is
// WEIR_FAILED, and one with no checkpoint WEIR_BAD_SCRIPT. Free the text with weir_text_free().
WEIR_API weir_status weir_describe_state(weir_engine *engine, const char *path, const char *format,
                                         char **text, weir_error **error);

// These feed a stream that was declared with no path to every started query that reads it, and
// fail if there is none. They copy what they are given. Rows are a struct array, matched by
// column name; text is CSV or JSON Lines, and may stop in the middle of a line.
WEIR_API weir_status weir_push(weir_engine *engine, const char *stream,
                               const struct ArrowSchema *schema, const struct ArrowArray *rows,
                               weir_error **error);
WEIR_API weir_status weir_push_text(weir_engine *engine, const char *stream, const char *text,
                                    size_t size, weir_error **error);
WEIR_API weir_status weir_push_end(weir_engine *engine, const char *stream, weir_error **error);

// Likewise, promises that no later row will match a pattern, which is a JSON object such as
// {"id": [1, 2], "ts": {"lt": "2024-03-01 12:00"}}. The stream must be declared PUNCTUATED. A
// malformed pattern is WEIR_BAD_DATA, and reaches no query.
WEIR_API weir_status weir_push_punctuation(weir_engine *engine, const char *stream,
                                           const char *pattern, weir_error **error);

// ---- Queries

// Checks the syntax. Names and inputs are checked by the first call that needs a plan:
// describe, explain, start, next or run. That call may wait for a pipe's first rows.
WEIR_API weir_status weir_prepare(weir_engine *engine, const char *sql, size_t size,
                                  weir_query **query, weir_error **error);

// The same for a script in a file, which errors then name, and which no sink may overwrite.
WEIR_API weir_status weir_prepare_file(weir_engine *engine, const char *path, weir_query **query,
                                       weir_error **error);

// The same for a part of a longer script, which starts on that line. `path` may be NULL.
WEIR_API weir_status weir_prepare_part(weir_engine *engine, const char *sql, size_t size,
                                       const char *path, uint64_t line, weir_query **query,
                                       weir_error **error);

// Ends the query wherever it is. Accepts NULL.
WEIR_API void weir_query_close(weir_query *query);

// Before it is planned: gives ${name} its value, which is never read as SQL. NULL is NULL. A
// parameter that is not bound takes the environment variable of its name.
WEIR_API weir_status weir_query_bind(weir_query *query, const char *name, const char *value,
                                     weir_error **error);

// Before it is planned: changes a setting for this query alone.
WEIR_API weir_status weir_query_set(weir_query *query, const char *name, const char *value,
                                    weir_error **error);

// Before it starts: has the SELECT written to an open file descriptor, which stays open, as
// "csv", "tsv", "jsonl", "json", "lines" or "table", instead of coming out as batches.
WEIR_API weir_status weir_query_write_to(weir_query *query, int fd, const char *format,
                                         weir_error **error);

// Before it starts: says that this file is a terminal of that size (0: unknown), on which a "table"
// of a result that changes is redrawn in place. Call it again when the size changes, or to have the
// table drawn afresh; that is safe from any thread and in a signal handler.
WEIR_API void weir_query_set_screen(weir_query *query, uint16_t columns, uint16_t lines);

// Later versions may add to these.
typedef enum { WEIR_NOTE = 0, WEIR_WARNING = 1 } weir_severity;
typedef void weir_message_callback(void *context, weir_severity severity, const char *message);

// Receives notes and warnings, such as those about refused rows, on the thread using the query.
WEIR_API void weir_query_on_message(weir_query *query, weir_message_callback *callback,
                                    void *context);

// `pattern` is a JSON object, such as {"ts":{"lt":"2024-03-01T12:00:00Z"}}, and lasts for the call.
typedef void weir_punctuation_callback(void *context, const char *pattern);

// Before it is planned: turns on the setting "punctuate", and receives the promises about the
// batches to come. The callback runs inside weir_query_next() or weir_query_run(), once the rows
// that a promise covers have been handed over. It may push, but may only cancel this query.
WEIR_API weir_status weir_query_on_punctuation(weir_query *query,
                                               weir_punctuation_callback *callback, void *context,
                                               weir_error **error);

// The columns of the SELECT, as a struct; it has no fields if there is no SELECT.
WEIR_API weir_status weir_query_describe(weir_query *query, struct ArrowSchema *schema,
                                         weir_error **error);

// The same, as a JSON array of each column's name and SQL type. Free it with weir_text_free().
WEIR_API weir_status weir_query_columns(weir_query *query, char **json, weir_error **error);

// The plan, its progress and its state bounds. `format` is "text", "json" or "dot". Free it with
// weir_text_free().
WEIR_API weir_status weir_query_explain(weir_query *query, const char *format, char **text,
                                        weir_error **error);

// Adds the script's definitions to the engine, opens its sinks, and starts to accept pushed rows.
// The next two call this if need be.
WEIR_API weir_status weir_query_start(weir_query *query, weir_error **error);

// Works until there are rows, and returns WEIR_OK with a batch that the caller releases, or
// WEIR_DONE at the end. Once `timeout_ms` has passed (-1: never), it returns WEIR_WAITING if it
// needs more input, and otherwise an empty batch. So calling it for as long as it returns WEIR_OK
// takes every row that is due.
WEIR_API weir_status weir_query_next(weir_query *query, int64_t timeout_ms, struct ArrowArray *rows,
                                     weir_error **error);

// The batch is released after the call, unless the callback has moved it. Non-zero cancels.
typedef int weir_rows_callback(void *context, struct ArrowArray *rows);

// Works until the inputs end. `callback` may be NULL only if no batches will come.
WEIR_API weir_status weir_query_run(weir_query *query, weir_rows_callback *callback, void *context,
                                    weir_error **error);

// Makes the query write what is final and return WEIR_CANCELLED; no unfinished window comes out.
// Safe in a signal handler.
WEIR_API void weir_query_cancel(weir_query *query);

// For a query with the setting "state", which also takes checkpoints by itself: works through the
// rows that have been pushed, takes a checkpoint, and returns WEIR_OK once that is on disk. If
// results are due, it returns WEIR_WAITING instead: take them with weir_query_next(), and ask
// again.
WEIR_API weir_status weir_query_checkpoint(weir_query *query, weir_error **error);

// How many rows of a pushed stream the query has read, in all its runs. Before the first push, that
// is where to go on from. It starts the query if need be.
WEIR_API weir_status weir_query_position(weir_query *query, const char *stream, uint64_t *rows,
                                         weir_error **error);

// Rows in, out and refused, peak state, and each operator's share, as JSON. Free it with
// weir_text_free().
WEIR_API weir_status weir_query_stats(weir_query *query, char **json, weir_error **error);

// Just the rows read by all its sources, and written by all its sinks.
WEIR_API void weir_query_counts(weir_query *query, uint64_t *rows_in, uint64_t *rows_out);

// How much of its input files the query has read. Both are 0 if it has none.
WEIR_API void weir_query_progress(weir_query *query, uint64_t *bytes_read, uint64_t *bytes_total);

// ---- Extensions: a program's own functions, aggregates and sources. See docs/extending.md.
//
// A definition starts with its own size, and fields that it does not use are zero, so later
// versions can add to it. It is copied, with its strings. It serves the queries planned from then
// on, until the engine closes. `free_context` is called once: then, or when it is refused.
//
// Types are written as in SQL, with commas between them. A `version` is any text: saved state is
// resumed only under the version that made it.
//
// Callbacks run on any of the engine's threads, several at once unless WEIR_SERIAL is set, but
// never two on one state or one reader. They may use their weir_call until they return, and no
// query or engine. One that returns a failure ends the run. Arguments are a struct array with a
// child for each, which has no offset, and is released after the call unless it has been moved.

typedef struct weir_call weir_call;

enum {
    WEIR_SERIAL = 1 << 0,      // one callback of this definition runs at a time
    WEIR_TAKES_NULLS = 1 << 1, // else no row with a NULL argument is passed
    WEIR_VOLATILE = 1 << 2,    // a function may give another result for the same arguments
    WEIR_BOUNDED = 1 << 3,     // a state that has `destroy` does not grow with its rows
    WEIR_ENDLESS = 1 << 4,     // a source never ends
};

typedef struct {
    size_t size;
    const char *name, *version;
    uint64_t flags;
    void *context;
    void (*free_context)(void *context);
    const char *argument_types, *result_type;

    // Returns a result for each row.
    weir_status (*apply)(weir_call *call, struct ArrowArray *arguments);
} weir_function;

// A state is `state_size` bytes, aligned to 8, that start as zeros. With no `destroy`, they are all
// that there is to it, and it may be moved; with one, it stays where it is. In a list of states,
// one may appear many times, so take them in order.
typedef struct {
    size_t size;
    const char *name, *version;
    uint64_t flags;
    void *context;
    void (*free_context)(void *context);
    const char *argument_types, *result_type;

    // The callbacks here are optional, but checkpoints need the last two.
    size_t state_size;
    weir_status (*init)(weir_call *call, void *state);
    void (*destroy)(void *context, void *state); // of each state whose `init` succeeded
    weir_status (*save)(weir_call *call, const void *state);
    weir_status (*restore)(weir_call *call, void *state, const void *bytes, size_t size);

    // Adds row i to states[i]. The result must not depend on the order of the rows.
    weir_status (*update)(weir_call *call, void *const *states, struct ArrowArray *arguments);

    // Adds the rows of from[i], which stays as it is, to into[i].
    weir_status (*merge)(weir_call *call, void *const *into, const void *const *from, size_t count);

    // Returns a result for each state, and leaves it as it is. Each has had a row.
    weir_status (*finish)(weir_call *call, const void *const *states, size_t count);

    // Optional: undoes `update`, for rows that are taken back.
    weir_status (*retract)(weir_call *call, void *const *states, struct ArrowArray *arguments);
} weir_aggregate;

typedef struct {
    size_t size;
    const char *name, *version;
    uint64_t flags;
    void *context;
    void (*free_context)(void *context);
    const char *argument_types, *result_type;

    // As for an aggregate.
    size_t state_size;
    weir_status (*init)(weir_call *call, void *state);
    void (*destroy)(void *context, void *state);
    weir_status (*save)(weir_call *call, const void *state);
    weir_status (*restore)(weir_call *call, void *state, const void *bytes, size_t size);

    // Returns a result for each row, and may change states[i], which is that of row i's partition.
    weir_status (*step)(weir_call *call, void *const *states, struct ArrowArray *arguments);
} weir_stateful_function;

typedef struct {
    size_t size;
    const char *name, *version;
    uint64_t flags;
    void *context;
    void (*free_context)(void *context);
    const char *option_names; // that WITH may give, with commas between them

    // Makes a reader for one query. `position` is NULL, or what `save` wrote in an earlier run.
    weir_status (*open)(weir_call *call, const void *position, size_t size, void **reader);

    // Returns the next rows, if any, and must not wait for them. Gives WEIR_OK if there may be
    // more, WEIR_WAITING to be asked again shortly, and WEIR_DONE at the end.
    weir_status (*read)(weir_call *call, void *reader);

    // Optional, but checkpoints need it: writes the position of the next row to be read.
    weir_status (*save)(weir_call *call, void *reader);

    void (*close)(void *context, void *reader); // optional; of each reader that was opened
} weir_source;

// Functions of one kind may share a name if their argument types differ.
WEIR_API weir_status weir_add_function(weir_engine *engine, const weir_function *definition,
                                       weir_error **error);
WEIR_API weir_status weir_add_aggregate(weir_engine *engine, const weir_aggregate *definition,
                                        weir_error **error);
WEIR_API weir_status weir_add_stateful_function(weir_engine *engine,
                                                const weir_stateful_function *definition,
                                                weir_error **error);
WEIR_API weir_status weir_add_source(weir_engine *engine, const weir_source *definition,
                                     weir_error **error);

// Opens a shared library, until the engine closes, and calls its weir_extension_init(). Loading it
// again does nothing.
WEIR_API weir_status weir_load(weir_engine *engine, const char *path, weir_error **error);

// What such a library defines. `error` is never NULL.
#define WEIR_EXTENSION WEIR_API
WEIR_EXTENSION weir_status weir_extension_init(weir_engine *engine, weir_error **error);

// For a failure of its own. Copies the message.
WEIR_API weir_error *weir_error_create(const char *message);

// ---- Inside a callback. Once one of these has failed, the run ends whatever the callback returns.

WEIR_API void *weir_call_context(weir_call *call);

// The types of the arguments, or the columns of a source's stream, as a struct. The caller releases
// it.
WEIR_API weir_status weir_call_schema(weir_call *call, struct ArrowSchema *schema);

// The value of a source's option, which lasts as long as the reader; or NULL.
WEIR_API const char *weir_call_option(weir_call *call, const char *name);

// Zeroed memory, aligned to 16, that lasts until the callback returns; or NULL.
WEIR_API void *weir_call_scratch(weir_call *call, size_t size);

// Copies the results, or a source's rows, which are a struct array matched by column name. With no
// schema, they have the Arrow types that Weir gives for the declared ones, and columns are in
// declared order. Nothing is released, so `release` may be NULL.
WEIR_API weir_status weir_call_return(weir_call *call, const struct ArrowSchema *schema,
                                      const struct ArrowArray *array);

// In a source's `read`: gives a punctuation, as for weir_push_punctuation(), after the rows that
// it has returned so far.
WEIR_API weir_status weir_call_punctuate(weir_call *call, const char *pattern);

// In `save`: adds bytes to what is saved.
WEIR_API weir_status weir_call_write(weir_call *call, const void *bytes, size_t size);

// Says how much memory a state that has `destroy` holds from now on, besides its own bytes. That
// counts towards the memory limit until the state is destroyed.
WEIR_API weir_status weir_call_charge(weir_call *call, void *state, size_t bytes);

// This row cannot be computed, and the setting on_error decides what becomes of it. In `update`, it
// is the group's result that fails. In a callback that has no rows, this ends the run.
WEIR_API void weir_call_fail_row(weir_call *call, size_t row, const char *message);

// Ends the run with this message. Returns WEIR_FAILED, for the callback to return.
WEIR_API weir_status weir_call_fail(weir_call *call, const char *message);

// ---- Databases. See docs/sessions.md.
//
// An engine that has attached a folder keeps its definitions, the rows of its streams and tables,
// and its standing queries there, and runs those on threads of its own. Sessions change and read
// it.

typedef struct weir_session weir_session;
typedef struct weir_statement weir_statement;

// Turns a password into what is stored for it, and makes a token and what is stored for that.
// Each writes NUL-terminated text into WEIR_CREDENTIAL_MAX bytes, and returns 0 or else fails.
enum { WEIR_CREDENTIAL_MAX = 256 };

typedef struct {
    size_t size;
    const char *path;    // the folder, which is made if need be
    const char *files;   // the only folder whose files a client's SQL may reach; or NULL for none
    const char *secrets; // the folder of secret(); or NULL
    void *context;
    weir_message_callback *on_message; // of standing queries, on any thread; may be NULL
    int (*hash_password)(void *context, const char *password, char *stored); // may be NULL
    int (*make_token)(void *context, char *token, char *stored);             // likewise
} weir_database;

// Locks the folder, recovers it and restarts its standing queries. weir_close() checkpoints and
// stops them, once every session is closed.
WEIR_API weir_status weir_attach(weir_engine *engine, const weir_database *database,
                                 weir_error **error);

// Whether any user has been created. Until then, a session may have any name, and may do anything.
WEIR_API int weir_has_users(weir_engine *engine);

// Each fills WEIR_CREDENTIAL_MAX bytes, or returns 0 if there is no such user or token.
WEIR_API int weir_find_password(weir_engine *engine, const char *user, char *stored);
WEIR_API int weir_find_token(weir_engine *engine, const char *stored, char *user);

// The standing queries as boxes and arrows, with their statistics, as JSON. Free it with
// weir_text_free().
WEIR_API weir_status weir_network(weir_engine *engine, char **json, weir_error **error);

// Its figures, in Prometheus' text format. Free them with weir_text_free().
WEIR_API weir_status weir_metrics(weir_engine *engine, char **text, weir_error **error);

// For a client, whose name the caller has authenticated; or with NULL for the program itself, whose
// SQL may also read any file and the environment. One thread at a time may use a session and its
// statements, except to cancel.
WEIR_API weir_status weir_session_open(weir_engine *engine, const char *user,
                                       weir_session **session, weir_error **error);

// Its statements have been closed. Abandons what is pending. Accepts NULL.
WEIR_API void weir_session_close(weir_session *session);

// Makes the statement that is running, if any, fail with WEIR_CANCELLED. Safe from any thread.
WEIR_API void weir_session_cancel(weir_session *session);

// Receives the notes and warnings of its statements.
WEIR_API void weir_session_on_message(weir_session *session, weir_message_callback *callback,
                                      void *context);

// Calls back, on any thread, when a statement that gave WEIR_WAITING may have more.
WEIR_API void weir_session_on_ready(weir_session *session, void (*callback)(void *context),
                                    void *context);

// As SET and SHOW do. The value lasts until the session is next used; NULL if there is none.
WEIR_API weir_status weir_session_set(weir_session *session, const char *name, const char *value,
                                      weir_error **error);
WEIR_API const char *weir_session_setting(weir_session *session, const char *name);

// What statements write or define is pending until one of these, or until the session next reads.
// The first applies it all or none, and returns once it is on disk. A statement that fails abandons
// it. Definitions and changes to tables keep others of their kind waiting meanwhile.
WEIR_API weir_status weir_session_commit(weir_session *session, weir_error **error);
WEIR_API void weir_session_abandon(weir_session *session);

// Whether it keeps others waiting in that way, so that the caller should not wait for long either.
WEIR_API int weir_session_is_changing(weir_session *session);

// BEGIN groups nothing, but drivers ask whether they have sent it.
WEIR_API int weir_session_has_begun(weir_session *session);

// Checks the syntax of the statement at *offset, and moves that past it. *statement is NULL if only
// comments are left.
WEIR_API weir_status weir_session_prepare(weir_session *session, const char *sql, size_t size,
                                          size_t *offset, weir_statement **statement,
                                          weir_error **error);

// A statement that takes a stream's rows as "csv", with a header, or as "jsonl". One whose `key`,
// which may be NULL, has been committed lately adds nothing, and has the count of the first.
WEIR_API weir_status weir_session_append(weir_session *session, const char *stream,
                                         const char *format, const char *key,
                                         weir_statement **statement, weir_error **error);

WEIR_API void weir_statement_close(weir_statement *statement); // accepts NULL

// Later versions may add to these.
typedef enum {
    WEIR_READS = 0,      // SELECT, SHOW, EXPLAIN: gives rows, and ends
    WEIR_SUBSCRIBES = 1, // gives rows until it is cancelled
    WEIR_APPENDS = 2,    // to a stream
    WEIR_CHANGES = 3,    // a table or the definitions. CREATE TOKEN also gives a row
    WEIR_CONTROLS = 4,   // the session
} weir_statement_kind;

typedef struct {
    const char *name, *type; // as in SQL: "DECIMAL(18,2)"
} weir_column;

// All of it lasts until the statement is next used.
typedef struct {
    weir_statement_kind kind;
    const weir_column *columns; // that it gives, or that it takes by COPY
    size_t column_count;
    const char *const *parameter_types; // of $1, $2, ...: as declared, or else as they are used
    size_t parameter_count;
    int copies_in, copies_out;
    const char *copy_format; // "text", "csv", "binary" or "jsonl"; NULL unless it copies
} weir_description;

// Says that parameter `index`, from 0, has that SQL type.
WEIR_API weir_status weir_statement_declare(weir_statement *statement, size_t index,
                                            const char *type, weir_error **error);

// Resolves its names, and runs nothing.
WEIR_API weir_status weir_statement_describe(weir_statement *statement,
                                             const weir_description **description,
                                             weir_error **error);

// Without resolving anything, so INSERT and COPY FROM are WEIR_APPENDS also where their description
// says that they change a table.
WEIR_API weir_statement_kind weir_statement_kind_of(const weir_statement *statement);

// Copies the value, which is never read as SQL. NULL is NULL.
WEIR_API weir_status weir_statement_bind(weir_statement *statement, size_t index, const char *value,
                                         size_t size, weir_error **error);

// For one that copies in, before it runs: more of its text, cut anywhere; or in "binary", rows.
WEIR_API weir_status weir_statement_write(weir_statement *statement, const char *text, size_t size,
                                          weir_error **error);
WEIR_API weir_status weir_statement_write_rows(weir_statement *statement,
                                               const struct ArrowSchema *schema,
                                               const struct ArrowArray *rows, weir_error **error);

// Runs it, as weir_query_next() does. One that gives no rows returns WEIR_DONE at once.
WEIR_API weir_status weir_statement_next(weir_statement *statement, int64_t timeout_ms,
                                         struct ArrowArray *rows, weir_error **error);

// The same, but gives whole lines of "jsonl", "csv" or "text", which last until the next call. With
// a NULL format, they are what its COPY asks for.
WEIR_API weir_status weir_statement_next_text(weir_statement *statement, int64_t timeout_ms,
                                              const char *format, const char **text, size_t *size,
                                              weir_error **error);

// Once it is done: the rows that it gave or changed, and PostgreSQL's tag, such as "INSERT 0 2".
WEIR_API uint64_t weir_statement_count(const weir_statement *statement);
WEIR_API const char *weir_statement_tag(const weir_statement *statement);

// Ends a run, so that it can be bound and run again.
WEIR_API void weir_statement_reset(weir_statement *statement);

// The parts of any error: PostgreSQL's SQLSTATE; what is wrong, without where or what to do; where
// in the data, and what to do, or NULL; and the byte of the SQL at fault, from 1, or else 0.
WEIR_API const char *weir_error_code(const weir_error *error);
WEIR_API const char *weir_error_summary(const weir_error *error);
WEIR_API const char *weir_error_place(const weir_error *error);
WEIR_API const char *weir_error_hint(const weir_error *error);
WEIR_API size_t weir_error_position(const weir_error *error);

// ---- Text that is still being typed. Places in it are in bytes.

// Finds the first statement: it starts after any comments, and ends after its semicolon. Gives
// WEIR_WAITING, with *end at `size`, if it has none yet, and fails once it is longer than a script
// may be. *start is `size` if there are only comments.
WEIR_API weir_status weir_find_statement(weir_engine *engine, const char *sql, size_t size,
                                         size_t *start, size_t *end, weir_error **error);

// The keywords, names, options or paths that may replace the text from *start to the cursor, in
// order, each on a line. It may sample files for their columns, but never a pipe. Free the lines
// with weir_text_free().
WEIR_API weir_status weir_complete(weir_engine *engine, const char *sql, size_t size, size_t cursor,
                                   size_t *start, char **candidates, weir_error **error);

#ifdef __cplusplus
}
#endif

#endif
