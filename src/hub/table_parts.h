// What the statements that write to a table share.
#ifndef WR_TABLE_WRITER_PARTS_H
#define WR_TABLE_WRITER_PARTS_H

#include "hub/contents_draft.h"
#include "hub/table.h"
#include "sql/command.h"

// A session's changes to one table, from the first until it commits or abandons.
typedef struct wr_table_edit {
    wr_effect effect;
    wr_object *table;

    // While a statement that names one key runs: a snapshot holds just that row, or none.
    bool is_narrowed;
    wr_stored_row *only;
} wr_table_edit;

// ---- table.c

// Starts changing. The edit is the session's.
WR_MUST_USE wr_status wr_table_edit_of(weir_statement *statement, wr_object *table,
                                       wr_table_edit **out, wr_error *err);

// The declaration of a stored column.
const wr_ast_column *wr_table_column(const wr_object *table, uint32_t at);

// Refuses a row that has a NULL where it may not.
WR_MUST_USE wr_status wr_table_check_nulls(const wr_object *table, const wr_vector *columns,
                                           const wr_batch *rows, wr_error *err);

// Refuses a row whose key is there.
WR_MUST_USE wr_status wr_table_add_row(const wr_object *table, wr_str row, wr_error *err);

// ---- table_rewrite.c

// Turns the statement's assignments, or with none its deletion, into a SELECT that gives each row
// that it changes, and then the new values. `query` is as command.h says of UPDATE and DELETE.
WR_MUST_USE wr_status wr_table_select_changes(const wr_object *table, const wr_ast_statement *ast,
                                              const wr_ast_query *query, wr_arena *arena,
                                              const wr_ast_statement **out, wr_error *err);

// Runs that, and changes the draft. Adds to *count.
WR_MUST_USE wr_status wr_table_rewrite(weir_statement *statement, wr_object *table,
                                       const wr_ast_query *query, uint64_t *count, wr_error *err);

// ---- table_conflict.c

enum { WR_CONFLICTS_MAX = 256 };

// Rows that DO UPDATE has yet to be run on.
typedef struct {
    uint32_t count;
    const char *present[WR_CONFLICTS_MAX], *excluded[WR_CONFLICTS_MAX];
    wr_arena arena;
} wr_conflicts;

// Empties them.
WR_MUST_USE wr_status wr_conflicts_resolve(wr_conflicts *conflicts, weir_statement *statement,
                                           wr_object *table, uint64_t *count, wr_error *err);

// ---- table_probe.c

// Narrows the edit if the statement's WHERE names one key, and nothing else in it reads a table.
WR_MUST_USE bool wr_table_narrow(wr_table_edit *edit, const wr_ast_statement *ast);

#endif
