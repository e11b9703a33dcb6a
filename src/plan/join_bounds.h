// What is known of the difference between two times: of a pair of rows, from a join's conditions,
// and within one row, from how its columns were made.
#ifndef WR_JOIN_BOUNDS_H
#define WR_JOIN_BOUNDS_H

#include "plan/join.h"

// Both ends are included. One that is unknown is INT64_MIN or INT64_MAX, and any other is within
// WR_LENGTH_MAX of zero.
typedef struct {
    int64_t least, most;
} wr_gap;

#define WR_ANY_GAP ((wr_gap){INT64_MIN, INT64_MAX})

static inline bool wr_gap_has_least(wr_gap gap) {
    return gap.least != INT64_MIN;
}

static inline bool wr_gap_has_most(wr_gap gap) {
    return gap.most != INT64_MAX;
}

static inline wr_gap wr_gap_within_both(wr_gap a, wr_gap b) {
    return (wr_gap){WR_MAX(a.least, b.least), WR_MIN(a.most, b.most)};
}

static inline wr_gap wr_gap_around_both(wr_gap a, wr_gap b) {
    return (wr_gap){WR_MIN(a.least, b.least), WR_MAX(a.most, b.most)};
}

// An end that is too far from zero is forgotten.
wr_gap wr_gap_of(wr_i128 least, wr_i128 most);
wr_gap wr_gap_sum(wr_gap a, wr_gap b);
wr_gap wr_gap_negated(wr_gap gap);

// The ticks of a constant that is added to a time. A month is from 28 to 31 days.
wr_gap wr_gap_of_length(const wr_value *length);

// `column` less `base`, in any row that has both.
wr_gap wr_gap_between(wr_planner *p, const wr_column *base, const wr_column *column);

// Whether a row that is not late by `base` is sure not to be late by `column`.
bool wr_on_time_with(wr_planner *p, const wr_column *base, const wr_column *column);

// In every pair that a conjunct lets pass, the right column less the left one is within the gap.
typedef struct wr_join_bound {
    wr_column *columns[2]; // of the inputs; they may have no home yet
    wr_gap gap;
    bool exact; // the conjunct says no more than that
} wr_join_bound;

// Leaves `out` with no columns if the conjunct is no such bound.
WR_MUST_USE bool wr_join_find_bound(wr_planner *p, wr_rel *node, const wr_expr *conjunct,
                                    wr_join_bound *out);

// Likewise for any two columns of one type that the conjunct reads, whatever their inputs.
WR_MUST_USE bool wr_find_bound_on_columns(wr_planner *p, const wr_expr *conjunct,
                                          wr_join_bound *out);

#endif
