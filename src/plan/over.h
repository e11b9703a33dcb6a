// The OVER node adds the results of the functions that share one PARTITION BY and one ORDER BY.
//
//   operands     the columns of PARTITION BY, without repeats
//   order        the terms of ORDER BY, as written; each is a column
//   time         the column with a watermark that the rows are first ordered by, or NULL
//   promises     those that complete partitions, and a watermark PER key on `time`
//   other_times  the operands that have a watermark; the first of them closes partitions
//   made         the calls' results, in the calls' order
//   detail       a wr_over
//
// Below it stand projections of all that it reads, and further down, a judge of those times.
#ifndef WR_PLAN_OVER_H
#define WR_PLAN_OVER_H

#include "ops/over.h"
#include "plan/rel_rules.h"

typedef struct {
    wr_over_function function;
    wr_frame frame; // of a function that has one
    int64_t count;  // the n of lag, lead, nth_value and ntile
    bool ignore_nulls;

    // Only an aggregate has `aggregate` and a filter. The others' arguments are the value, and for
    // lag and lead, its default.
    wr_rel_call call;
} wr_over_call;

typedef WR_ARRAY(wr_over_call) wr_over_calls;

// Until a node is built from it, the keys and terms are any expressions.
typedef struct {
    wr_exprs partition;
    wr_terms order;
    wr_over_calls calls;
    wr_str at; // the first of the calls
} wr_over_window;

typedef struct {
    wr_over_calls calls;
    wr_over_release release;
    wr_terms ties; // what follows `order`: arrival. Each is a column

    // As in wr_over_spec. One that is not needed is NULL, or has no expression.
    wr_order_term major, value;
    wr_column *order_key, *peer_key;
} wr_over;

static inline const wr_over *wr_over_of(const wr_rel *node) {
    return node->detail;
}

// Adds a node for each window, in the order that keeps watermarks the longest, and those that only
// rank after their equals. `time` is the stream's, or NULL.
wr_rel *wr_rel_over(wr_planner *p, wr_rel *input, wr_over_window *windows, size_t count,
                    wr_column *time);

// For a node that holds rows back, and has judged `time` and `other_times`. A column that could
// still have rows behind its watermark loses it, as they would come out as if they were in time.
wr_timing wr_over_timing_once_judged(wr_planner *p, const wr_rel *node, const wr_column *column);

// The partition's column whose watermark closes it, or NULL.
static inline wr_column *wr_rel_closer(const wr_rel *node) {
    return node->other_times.count ? node->other_times.items[0] : NULL;
}

#define WR_OR_PROMISE_PARTITIONS                                                                   \
    "PUNCTUATED ON or CLUSTERED ON the partition's columns would free each one as it ends."

// ---- Between the files of the node

// How far past the current row and its peers a call must see.
typedef enum {
    WR_SEES_BACK,
    WR_SEES_AHEAD_IN_RANGE, // up to some value of ORDER BY
    WR_SEES_AHEAD_IN_ROWS,  // until more rows of the partition have come
    WR_SEES_ALL,
} wr_over_sight;

// The furthest of the calls'.
wr_over_sight wr_over_calls_sight(const wr_over_calls *calls, bool is_ordered);
wr_over_sight wr_over_node_sight(const wr_rel *node);

// One node, over rows that have been judged.
wr_rel *wr_rel_over_window(wr_planner *p, wr_rel *input, const wr_over_window *window,
                           wr_over_release release, wr_column *time, wr_terms ties);

static inline bool wr_over_is_in_place(const wr_rel *node) {
    return wr_over_of(node)->release == WR_OVER_AS_THEY_COME &&
           wr_over_node_sight(node) == WR_SEES_BACK;
}

// Whether a watermark PER key on its time holds of its output, if a little later.
static inline bool wr_over_passes_clock(const wr_rel *node) {
    return wr_over_node_sight(node) <= WR_SEES_AHEAD_IN_RANGE;
}

uint64_t wr_identify_over_call(const wr_planner *p, const wr_over_call *call);
void wr_describe_over(wr_buffer *out, const wr_rel *node, const wr_str *names);
WR_MUST_USE bool wr_analyse_over(wr_planner *p, const wr_rel *node, wr_state_report *out);
uint32_t wr_lower_over(wr_lowering *l, wr_rel *node);

#endif
