// Writes to a table that has no path. They are pending in the session, which alone sees them.
#ifndef WR_HUB_TABLE_H
#define WR_HUB_TABLE_H

#include "hub/contents.h"
#include "hub/session.h"

// Adds the live rows, which have the table's `stored` columns, and adds to *count those that it
// inserted or updated. It starts changing, and follows the statement's ON CONFLICT, if it has one.
WR_MUST_USE wr_status wr_table_insert(weir_statement *statement, wr_object *table, wr_batch *rows,
                                      uint64_t *count, wr_error *err);

// For an INSERT: refuses an ON CONFLICT that does not fit the table, and finds the types of its
// parameters.
WR_MUST_USE wr_status wr_table_check_conflict(weir_statement *statement, wr_object *table,
                                              wr_error *err);

// For the session that is changing: whether it has changed that object's rows.
bool wr_table_has_pending(const wr_object *table);

// Of a table or a materialized view, with the session's pending changes.
WR_MUST_USE wr_status wr_table_snapshot(weir_session *session, wr_object *table, wr_snapshot **out,
                                        wr_error *err);

// The first is for UPDATE and DELETE.
extern const wr_statement_class wr_change_class, wr_truncate_class;

#endif
