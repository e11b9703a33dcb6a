// UNION, INTERSECT and EXCEPT, with and without ALL.
#ifndef WR_BIND_SET_OP_H
#define WR_BIND_SET_OP_H

#include "plan/binder.h"

WR_MUST_USE bool wr_bind_set_op(wr_binder *b, wr_namespace names, const wr_ast_query *query,
                                wr_relation *out);

const char *wr_set_op_name(const wr_ast_query *query); // "EXCEPT ALL"

// The UNION ALL of `inputs`, which are the query's branches and are equally wide.
WR_MUST_USE bool wr_unite(wr_planner *p, const wr_ast_query *query, const wr_relation *inputs,
                          wr_relation *out);

#endif
