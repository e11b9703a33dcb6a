// The node that gives each row several times, for INTERSECT ALL and EXCEPT ALL.
#ifndef WR_PLAN_REPEAT_H
#define WR_PLAN_REPEAT_H

#include "plan/logical.h"

// `copies` is a BIGINT that is never NULL and at least 1.
wr_rel *wr_rel_repeat(wr_planner *p, wr_rel *input, const wr_expr *copies);

#endif
