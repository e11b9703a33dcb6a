// BSORT, and the watermarks that brackets declare on its output.
#ifndef WR_PLAN_BSORT_H
#define WR_PLAN_BSORT_H

#include "plan/binder.h"

// ---- bind_bsort.c

WR_MUST_USE bool wr_bind_bsort(wr_binder *b, wr_namespace names, const wr_ast_from *ast,
                               wr_from *from);

// For a bracket on rows that have no time: the column of theirs that BSORT has sorted by, or NULL.
wr_column *wr_time_sorted_by(wr_planner *p, const wr_relation *rows);

// ---- bsort.c

wr_column *wr_bsort_column(const wr_rel *node); // that it sorts by

// The keys and `by` may have no home. `time` is the stream's, and may be NULL.
wr_rel *wr_rel_bsort(wr_planner *p, wr_rel *input, const wr_column *time, wr_columns keys,
                     wr_column *by, uint64_t kept);

// ---- mark.c

// Puts a node in at *link, whose one column has the expression's value, or NULL where that fails,
// and the watermark. Gives that column.
wr_column *wr_rel_mark(wr_planner *p, wr_rel **link, const wr_expr *time, wr_str name,
                       const wr_watermark_spec *watermark);

#endif
