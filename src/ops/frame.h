// The functions that take OVER, and their frames: which rows of its partition each row's result
// is made from.
#ifndef WR_FRAME_H
#define WR_FRAME_H

#include "data/type.h"

typedef enum {
    // These go by the row's place in its partition, and have no frame.
    WR_OVER_ROW_NUMBER,
    WR_OVER_RANK,
    WR_OVER_DENSE_RANK,
    WR_OVER_PERCENT_RANK,
    WR_OVER_CUME_DIST,
    WR_OVER_NTILE,
    WR_OVER_LAG,
    WR_OVER_LEAD,

    WR_OVER_FIRST_VALUE,
    WR_OVER_LAST_VALUE,
    WR_OVER_NTH_VALUE,
    WR_OVER_AGGREGATE,
} wr_over_function;

// What a frame's offsets count. RANGE with no offset is GROUPS.
typedef enum {
    WR_FRAME_ROWS,
    WR_FRAME_GROUPS, // of peers: rows that ORDER BY does not tell apart
    WR_FRAME_RANGE,  // the value of ORDER BY's one term
} wr_frame_unit;

// An offset from the current row, negative for PRECEDING.
typedef struct {
    bool unbounded;
    wr_i128 steps;  // rows, groups, or the least steps of the term's type
    int64_t months; // for a TIMESTAMP or a DATE, taken before the steps
    double real;    // instead, for a DOUBLE
} wr_frame_edge;

typedef struct {
    wr_frame_unit unit;
    wr_frame_edge start, end; // both are included
} wr_frame;

static inline bool wr_frame_edge_follows(const wr_frame_edge *edge) {
    return edge->steps > 0 || edge->months > 0 || edge->real > 0;
}

static inline bool wr_frame_edge_precedes(const wr_frame_edge *edge) {
    return edge->steps < 0 || edge->months < 0 || edge->real < 0;
}

static inline bool wr_frame_edges_equal(const wr_frame_edge *a, const wr_frame_edge *b) {
    return a->unbounded == b->unbounded && a->steps == b->steps && a->months == b->months &&
           a->real == b->real;
}

static inline bool wr_frames_equal(const wr_frame *a, const wr_frame *b) {
    return a->unit == b->unit && wr_frame_edges_equal(&a->start, &b->start) &&
           wr_frame_edges_equal(&a->end, &b->end);
}

// Whether it holds only rows within some distance of the current one, by the value of ORDER BY.
static inline bool wr_frame_is_measured(const wr_frame *frame) {
    if (frame->unit == WR_FRAME_ROWS || frame->start.unbounded || frame->end.unbounded)
        return false;
    return frame->unit == WR_FRAME_RANGE || (!frame->start.steps && !frame->end.steps);
}

// Whether it depends on how many rows the partition has.
static inline bool wr_over_needs_total(wr_over_function function) {
    return function >= WR_OVER_PERCENT_RANK && function <= WR_OVER_NTILE;
}

static inline bool wr_over_has_frame(wr_over_function function) {
    return function >= WR_OVER_FIRST_VALUE;
}

// Whether its result depends only on the rows before, so that a filter on it wants the first ones.
static inline bool wr_over_is_ranking(wr_over_function function) {
    return function <= WR_OVER_DENSE_RANK;
}

#endif
