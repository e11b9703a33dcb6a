// a RESAMPLE JOIN b WITHIN d is a left interval join, grouped by a's time and rank. It is planned
// with its SELECT, whose aggregates are those of that grouping.
#ifndef WR_BIND_RESAMPLE_H
#define WR_BIND_RESAMPLE_H

#include "plan/bind_select.h"

// Whether a whole FROM clause is one.
bool wr_is_resample(const wr_ast_from *ast);

// Names the columns of both inputs, and leaves the join to wr_plan_resample().
WR_MUST_USE bool wr_bind_resample(wr_binder *b, wr_namespace names, const wr_ast_from *ast,
                                  wr_from *from);

// Appends the order of the right input's rows: their time, then their rank.
WR_MUST_USE bool wr_resample_order(wr_planner *p, const wr_from *from, wr_terms *terms);

bool wr_is_interpolate(const wr_ast_expr *call);
const wr_expr *wr_bind_interpolate(const wr_scope *scope, const wr_ast_expr *ast);

// Applies WHERE, joins, and gives the SELECT the keys that it is to group by.
WR_MUST_USE bool wr_plan_resample(wr_select *s);

#endif
