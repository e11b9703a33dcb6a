// Promises for the nodes that keep rows by key or by partition: OVER, TOP, APPLY and SETTLE.
#ifndef WR_KEY_PROMISES_H
#define WR_KEY_PROMISES_H

#include "ops/key_clock.h"
#include "plan/promises.h"

// As wr_rel_use_promises(), for a node that does not go by time. It has no use for a watermark PER
// key alone, which would make rows late; beside another promise it cannot tell the two apart.
// With NULL for the columns, it takes all that are promised.
wr_rel *wr_rel_use_timeless_promises(wr_planner *p, wr_rel *input, const wr_columns *columns,
                                     wr_promises *used);

// Adds those that the promises name to a list that may have some already.
WR_MUST_USE bool wr_add_promised_columns(wr_planner *p, const wr_promises *promises,
                                         wr_columns *columns);

// ---- Partitions, whose columns are a node's operands

// Whether the rows have a watermark PER key on `time`, all of whose keys are among these.
bool wr_has_key_clock(wr_planner *p, wr_rel *rows, const wr_exprs *keys, const wr_expr *time);

// As wr_rel_use_promises(). If `time` is not NULL, it also takes a watermark PER key on that.
wr_rel *wr_rel_use_partition_promises(wr_planner *p, wr_rel *input, const wr_columns *keys,
                                      wr_column *time, wr_promises *used);

// The watermark PER key on the node's `time`, or NULL.
const wr_promise *wr_rel_key_clock(const wr_planner *p, const wr_rel *node);

// The key that such a watermark closes partitions by, or NULL.
const wr_column *wr_key_closer(const wr_planner *p, const wr_promises *used,
                               const wr_columns *keys);

// Says what frees the partitions that this key closes: the stream's watermark, or each key's.
WR_MUST_USE bool wr_report_closer(wr_planner *p, const wr_rel *node, const wr_column *closer,
                                  wr_state_report *out);

// Adds a promise that a node passes on for the columns that it lists. Those that were computed from
// them below the node are ruled out, but for the followers of `time`, which may be NULL.
WR_MUST_USE bool wr_pass_listed_promise(wr_planner *p, const wr_rel *node, wr_promise promise,
                                        const wr_column *time, wr_promises *out);

// Whether a punctuation can complete some of the partitions.
bool wr_promises_complete(const wr_planner *p, const wr_promises *used, const wr_columns *keys);

// For an input that starts with the keys. It stays all zeros if `keyed` is NULL.
WR_MUST_USE bool wr_lower_key_clock(wr_planner *p, const wr_promise *keyed, const wr_columns *keys,
                                    uint32_t time, wr_key_clock *out);

// Likewise for a node whose input's columns have their positions. Its followers are among those
// that are needed of it.
WR_MUST_USE bool wr_lower_own_key_clock(wr_planner *p, const wr_rel *node, wr_key_clock *out);

#endif
