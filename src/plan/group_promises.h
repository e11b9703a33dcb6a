// Which promises a grouping or a window uses. Its keys take any, and its time those with ranges,
// which then hold of its bounds.
#ifndef WR_GROUP_PROMISES_H
#define WR_GROUP_PROMISES_H

#include "plan/key_promises.h"
#include "plan/lower.h"

// Whether no key's rows bear on the windows of another, so that promises can close them.
bool wr_window_closes_by_key(const wr_window *window);

// Like wr_rel_use_promises(). `window` may be NULL; `has_time` says that a key has a watermark.
wr_rel *wr_group_use_promises(wr_planner *p, wr_rel *input, const wr_columns *keys,
                              const wr_window *window, bool has_time, wr_promises *used);

// The key or bound by which a watermark PER key closes the node's groups, or NULL.
wr_column *wr_group_keyed_time(const wr_planner *p, const wr_rel *node);

// For a window's operator. It stays all zeros unless the time has a watermark PER key.
WR_MUST_USE bool wr_lower_window_clock(wr_planner *p, const wr_rel *node, wr_key_clock *out);

// Whether its windows can be closed by any range of time, and so in any order.
bool wr_group_takes_ranges(const wr_planner *p, const wr_rel *node);

// For each key, whether it follows from a window's time under PER. Rows still come behind its
// ranges, for the windows that are open. NULL is a failure.
const bool *wr_group_trailing_keys(wr_planner *p, const wr_rel *node);

// Tells the groupings and windows whose punctuations no later step uses to pass on none.
WR_MUST_USE bool wr_spare_unused_punctuation(wr_planner *p, wr_lowered *network);

// Fails if the column has a watermark PER key, which `what` has no form for.
WR_MUST_USE bool wr_refuse_keyed_time(wr_planner *p, wr_rel *input, const wr_column *time,
                                      const char *what, const char *instead, wr_str at);

#endif
