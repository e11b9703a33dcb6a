// For rewrites that group by values which the user did not ask to group by, and join on them.
#ifndef WR_KEY_VALUES_H
#define WR_KEY_VALUES_H

#include "plan/logical.h"

// Equality as a grouping sees it: NULL equals NULL, and JSON goes by its text.
const wr_expr *wr_same_value(wr_planner *p, const wr_expr *a, const wr_expr *b);

// The column's value at that node, in a form that no operator finds late.
const wr_expr *wr_without_watermark(wr_planner *p, const wr_rel *node, const wr_column *column);

#endif
