// Writes to a table that has no path. They are pending in the session, which alone sees them.
#ifndef WR_HUB_TABLE_H
#define WR_HUB_TABLE_H

#include "hub/contents.h"
#include "hub/session.h"

// Adds the live rows, which have the table's `stored` columns, and adds to *count those that it
// inserted or updated. It starts changing, and follows the statement's ON CONFLICT, if it has one.
WR_MUST_USE wr_status wr_table_insert(weir_statement *statement, wr_object *table, wr_batch *rows,
                                      uint64_t *count, wr_error *err);

// Of a table or a materialized view, with the session's pending changes.
WR_MUST_USE wr_status wr_table_snapshot(weir_session *session, wr_object *table, wr_snapshot **out,
                                        wr_error *err);

// UPDATE, DELETE and TRUNCATE.
extern const wr_statement_class wr_update_class, wr_delete_class, wr_truncate_class;

#endif
