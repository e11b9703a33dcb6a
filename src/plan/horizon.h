// An operator that was added in the middle of a stream has missed rows. A column's horizon is the
// greatest value that it could have had in any of them.
//
// It follows from where the sources stood when the operator was started, which the operator's memo
// keeps. If a source had no watermark there, the first time that it then reads stands in: no row
// before it was further ahead than the slack.
//
// In a database, the source itself may have started late. Its supply says what it missed.
#ifndef WR_HORIZON_H
#define WR_HORIZON_H

#include "plan/lower.h"

// A limit is an expression without columns. NULL means that no row was missed.
typedef struct {
    wr_planner *p;
    wr_lowered *network;
    bool is_unknown; // rows were missed, of a time that has no watermark
    bool failed;     // the planner has the error
} wr_horizons;

bool wr_source_starts_late(const wr_rel_source *source);

// Of a column that `rows` yield, for the step at `asker`.
const wr_expr *wr_horizon_of(wr_horizons *h, uint32_t asker, const wr_rel *rows,
                             const wr_column *column);

// The last instant at which a row that the step missed could change a CQL relation.
const wr_expr *wr_horizon_of_relation(wr_horizons *h, uint32_t asker, const wr_rel *observer);

// At most how far the bounded RANGE frames of an OVER node reach back in its time, in ticks.
// Negative if it has none.
int64_t wr_reach_of_frames(const wr_planner *p, const wr_rel *node);

// The last time of a row whose frame could hold one that the OVER node's step missed.
const wr_expr *wr_horizon_of_frames(wr_horizons *h, const wr_rel *node);

const wr_expr *wr_horizon_after(wr_horizons *h, const wr_expr *limit, int64_t ticks);
const wr_expr *wr_horizon_later(wr_horizons *h, const wr_expr *a, const wr_expr *b);

#endif
