// What an ASOF join to a stream makes of punctuations on its keys, and of watermarks PER key.
#ifndef WR_ASOF_PROMISES_H
#define WR_ASOF_PROMISES_H

#include "plan/key_promises.h"
#include "plan/lookup.h"

// The last step of building it. Fails if its equalities lack the columns of a PER.
WR_MUST_USE bool wr_asof_use_promises(wr_planner *p, wr_rel *node);

// The watermark PER key on that input's time, or NULL.
const wr_promise *wr_asof_key_clock(const wr_planner *p, const wr_rel *node, uint32_t side);

WR_MUST_USE bool wr_asof_promises(wr_planner *p, wr_rel *node, wr_promises *out);

// Improves its report. `freed_in_time` says of each input whether watermarks free its old rows.
WR_MUST_USE bool wr_asof_report_promises(wr_planner *p, const wr_rel *node,
                                         const bool freed_in_time[2], wr_state_report *out);

WR_MUST_USE bool wr_asof_lower_promises(wr_planner *p, const wr_rel *node, wr_lookup_spec *spec);

#endif
