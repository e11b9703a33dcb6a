// The system tables, and PostgreSQL's functions about the session and the catalog. Only a query
// that has a session can use them, and a name that the user has defined comes first.
#ifndef WR_BIND_SESSION_H
#define WR_BIND_SESSION_H

#include "plan/binder.h"
#include "plan/session.h"

// ---- bind_system_table.c

WR_MUST_USE bool wr_bind_system_table(wr_planner *p, const wr_ast_from *ast, wr_relation *out);

// For a bare name that is not defined. out->node stays NULL unless pg_catalog has it.
WR_MUST_USE bool wr_bind_catalog_table(wr_planner *p, const wr_ast_from *ast, wr_relation *out);

// "$lookup"(table, key column, value column, key): the value in the first row of pg_catalog.table
// that has the key, or else NULL. A text key matches in any letter case.
const wr_expr *wr_bind_catalog_lookup(wr_planner *p, const wr_expr *const *args);

// ---- bind_session_function.c

// Whether it is a call of one of these functions, or a name such as current_user.
bool wr_is_session_function(const wr_scope *scope, const wr_ast_expr *ast);
bool wr_needs_session(const wr_ast_expr *call); // likewise, but also where there is none
const wr_expr *wr_bind_session_function(const wr_scope *scope, const wr_ast_expr *ast);

#endif
