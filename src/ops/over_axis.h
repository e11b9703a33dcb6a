// The line along which RANGE measures. Each value of ORDER BY's term has a place on it, and places
// ascend in the order of the rows, whatever the term's type and direction.
#ifndef WR_OVER_AXIS_H
#define WR_OVER_AXIS_H

#include "data/vector.h"
#include "ops/frame.h"

// The places of NULL are this and its negative; all others lie between.
#define WR_PLACE_MAX ((wr_i128)(((wr_u128)1 << 127) - 1))

typedef struct {
    wr_kind kind;
    bool descending, nulls_first;
} wr_axis;

// Puts the place of slot i in places[i].
void wr_axis_places(wr_axis axis, const wr_vector *values, uint32_t count, wr_i128 *places);

// The value that has this place.
wr_value wr_axis_value(wr_axis axis, wr_i128 place);

// The most ticks that an edge can lie from its row, on an axis of int64_t.
int64_t wr_axis_longest(const wr_frame_edge *edge, wr_kind kind);

wr_i128 wr_axis_shift_slowly(wr_axis axis, wr_i128 place, const wr_frame_edge *edge);

// Where an edge lies for a row at this place. NULL is within reach only of NULL.
static inline wr_i128 wr_axis_shift(wr_axis axis, wr_i128 place, const wr_frame_edge *edge) {
    if (WR_LIKELY(wr_kind_is_i64(axis.kind) && !edge->months && place == (int64_t)place))
        return place + edge->steps;
    return wr_axis_shift_slowly(axis, place, edge);
}

#endif
