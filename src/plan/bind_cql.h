// CQL in the binder: where rows become a relation, and where a relation becomes a stream again.
#ifndef WR_BIND_CQL_H
#define WR_BIND_CQL_H

#include "plan/binder.h"

// A bracket without SLIDE, along a time column of from's rows.
WR_MUST_USE bool wr_bind_hold(wr_binder *b, wr_catalog catalog, const wr_ast_window *ast,
                              wr_column *time, wr_from *from);

// For mode = 'snapshots'.
WR_MUST_USE bool wr_bind_snapshots(wr_planner *p, const wr_ast_statement *statement,
                                   wr_relation *rows);

// For rows that are to be joined or united with a relation. A stream gets [RANGE UNBOUNDED]; a
// table or a relation stays as it is.
WR_MUST_USE bool wr_align_with_relation(wr_planner *p, wr_relation *rows, wr_str at);

// ISTREAM, DSTREAM or RSTREAM.
WR_MUST_USE bool wr_bind_observation(wr_binder *b, wr_namespace names, const wr_ast_query *query,
                                     wr_relation *out);

// Turns a relation into the stream of its net changes: _time, _op, then its columns.
WR_MUST_USE bool wr_bind_net_changes(wr_planner *p, wr_relation *rows);

#endif
