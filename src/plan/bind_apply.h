// Declared inputs that stand for a changing table.
#ifndef WR_BIND_APPLY_H
#define WR_BIND_APPLY_H

#include "plan/binder.h"

// Gives a source whose columns are known the stored columns that its records have besides, such
// as _op. They go in front.
WR_MUST_USE bool wr_bind_record_fields(wr_planner *p, const wr_ast_statement *statement,
                                       wr_rel_source *source);

// Turns a bound source's rows into the table that they stand for, if its declaration says so.
WR_MUST_USE bool wr_bind_apply(wr_planner *p, const wr_ast_statement *statement, wr_rel *source,
                               wr_relation *rows);

#endif
