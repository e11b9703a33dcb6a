// Results that change. The binder builds a plan in which each row comes once, when it is final;
// one pass then makes it give rows early where EMIT CHANGES asks for that, and holds back changing
// rows from whatever cannot take them.
#ifndef WR_PLAN_CHANGES_H
#define WR_PLAN_CHANGES_H

#include "plan/logical.h"

// Gives each change as a plain row. The one column that it makes holds "+" or "-".
wr_rel *wr_rel_spell(wr_planner *p, wr_rel *input);

#endif
