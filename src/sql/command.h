// The statements that only a database runs. Each is a wr_ast_statement of kind WR_AST_COMMAND,
// whose `name`, `query`, `emits_changes` and `options` it uses as its kind says below.
#ifndef WR_COMMAND_H
#define WR_COMMAND_H

#include "base/error.h"
#include "base/limits.h"
#include "sql/ast.h"

typedef enum {
    // `name`, `columns` if they are listed, `query`, `conflict`. With `default_values` there is no
    // query. Rows of a plain VALUES may hold WR_AST_DEFAULT.
    WR_COMMAND_INSERT,

    // `name`, `assignments`, `where`. `query` is SELECT *, each assignment's value FROM name WHERE.
    WR_COMMAND_UPDATE,
    WR_COMMAND_DELETE,    // `name`, `where`. `query` is SELECT * FROM name WHERE
    WR_COMMAND_TRUNCATE,  // `names`
    WR_COMMAND_PUNCTUATE, // `name`; `value` is the pattern
    WR_COMMAND_COPY_FROM, // `name`, `columns` if they are listed, `copy`
    WR_COMMAND_COPY_TO,   // `inner`: a WR_AST_QUERY or a SUBSCRIBE; `copy`

    // `query`, `snapshot`. For SUBSCRIBE name, the query is SELECT * FROM name, and `name` is set.
    WR_COMMAND_SUBSCRIBE,
    WR_COMMAND_EXPLAIN, // `inner`: a WR_AST_QUERY, a SUBSCRIBE or a CREATE; `options`, as `format`

    WR_COMMAND_DROP,        // `object`, `names`, `if_exists`, `cascade`; also of users and tokens
    WR_COMMAND_LIST,        // SHOW STREAMS and the like: `object`
    WR_COMMAND_SHOW_CREATE, // `name`; `object` if it is given

    // `name` is that of the setting: TIME ZONE is timezone, NAMES client_encoding, SCHEMA
    // search_path, and TRANSACTION ISOLATION LEVEL transaction_isolation. It is absent for ALL.
    WR_COMMAND_SHOW,
    WR_COMMAND_SET,   // `name`, `value`: a list is one STRING, with ", " between its items
    WR_COMMAND_RESET, // `name`; also SET name TO DEFAULT

    WR_COMMAND_DISCARD,    // `name`: all, plans, sequences or temp
    WR_COMMAND_UNLISTEN,   // which pools send; nothing can have been listened to
    WR_COMMAND_DEALLOCATE, // `name`, absent for ALL

    // The first two have `access` and `isolates`. SET SESSION CHARACTERISTICS is the second, with
    // `is_for_session`.
    WR_COMMAND_BEGIN, // `is_start` for START TRANSACTION
    WR_COMMAND_SET_TRANSACTION,
    WR_COMMAND_COMMIT,    // also END
    WR_COMMAND_ROLLBACK,  // also ABORT
    WR_COMMAND_SAVEPOINT, // `name`, as have the next two
    WR_COMMAND_RELEASE,
    WR_COMMAND_ROLLBACK_TO,

    WR_COMMAND_DECLARE, // `name`; `inner`: a WR_AST_QUERY or a SUBSCRIBE; `is_binary`, `holds`
    WR_COMMAND_FETCH,   // `name`, `count`; `only_moves` for MOVE
    WR_COMMAND_CLOSE,   // `name`, absent for ALL

    WR_COMMAND_BACKUP, // `value` is the folder
    WR_COMMAND_CHECKPOINT,

    WR_COMMAND_CREATE_USER,  // `name`; `value` is the password, and `role`; either may be absent
    WR_COMMAND_ALTER_USER,   // likewise. PASSWORD NULL is a `value` of kind WR_AST_NULL
    WR_COMMAND_CREATE_TOKEN, // `name`, `user`
} wr_command_kind;

typedef enum {
    WR_OBJECT_ANY,
    WR_OBJECT_STREAM,
    WR_OBJECT_TABLE,
    WR_OBJECT_VIEW,
    WR_OBJECT_MATERIALIZED_VIEW,
    WR_OBJECT_SINK,
    WR_OBJECT_FUNCTION,
    WR_OBJECT_USER,
    WR_OBJECT_TOKEN,
} wr_object_kind;

const char *wr_object_kind_keyword(wr_object_kind kind); // "MATERIALIZED VIEW"

typedef enum { WR_ROLE_ABSENT, WR_ROLE_READ, WR_ROLE_WRITE, WR_ROLE_ADMIN } wr_ast_role;

// No column is assigned twice.
typedef struct {
    wr_ast_name column;
    const wr_ast_expr *value; // may be WR_AST_DEFAULT
} wr_ast_assignment;

// COPY's options, in either spelling, with the format's defaults filled in.
typedef struct {
    const char *format; // "text", "csv", "binary" or "jsonl"
    char delimiter, quote, escape;
    wr_str null;
    bool header, header_must_match;
} wr_ast_copy;

#define WR_FETCH_ALL UINT64_MAX

typedef struct wr_ast_command {
    wr_command_kind kind;
    wr_ast_names names, columns;
    const wr_ast_expr *value; // a STRING or a PARAMETER
    const wr_ast_statement *inner;

    // ON CONFLICT [(conflict_columns)]. DO UPDATE has `assignments` and perhaps `where`, which name
    // the row that is there by `alias` or else the table's name, and the new one as `excluded`.
    enum { WR_CONFLICT_FAILS, WR_CONFLICT_SKIPS, WR_CONFLICT_UPDATES } conflict;
    wr_ast_names conflict_columns;
    wr_ast_name alias;
    WR_ARRAY(wr_ast_assignment) assignments;
    const wr_ast_expr *where;
    bool default_values;

    wr_ast_copy copy;
    bool snapshot;

    wr_object_kind object;
    bool if_exists, cascade;

    enum { WR_ACCESS_ABSENT, WR_ACCESS_READ_ONLY, WR_ACCESS_READ_WRITE } access;
    bool isolates; // REPEATABLE READ or SERIALIZABLE
    bool is_for_session;
    bool is_local; // SET LOCAL

    bool is_start, is_binary, holds, only_moves;
    uint64_t count;

    wr_ast_role role;
    wr_ast_name user;
} wr_ast_command;

// Parses the statement at *offset, and moves that past its semicolon. The script has no statement
// if only comments are left; several for a ROUTE; and otherwise one. SET state_ttl is a
// WR_COMMAND_SET like any other. The tree is allocated from `arena` and borrows `text`.
WR_MUST_USE wr_status wr_parse_statement(wr_str text, size_t *offset, const wr_limits *limits,
                                         wr_arena *arena, wr_ast_script *out, wr_error *err);

// The greatest n of its $n.
uint32_t wr_script_parameter_count(const wr_ast_script *script);

// ---- command_query.c

// The alias of an INSERT's query, whose column aliases must name all its columns. No script can
// spell it.
#define WR_INSERTED_ROWS WR_STR("\0inserted")

// A script, for the planner, that has just this query.
WR_MUST_USE wr_status wr_script_of_query(const wr_ast_query *query, wr_arena *arena,
                                         wr_ast_script *out, wr_error *err);

// Likewise, for the `query` of an INSERT or an UPDATE, with each value cast to the type of the
// column that takes it, and DEFAULT replaced, so that literals and parameters get their types.
// `targets` are those columns, in the order of the values. It fails if the counts differ. An INSERT
// then gives `also` too, each column's default, or NULL; so it may have no query.
WR_MUST_USE wr_status wr_script_of_write(const wr_ast_statement *statement,
                                         const wr_ast_column *targets, size_t target_count,
                                         const wr_ast_column *also, size_t also_count,
                                         wr_arena *arena, wr_ast_script *out, wr_error *err);

#endif
