#include "ops/over_axis.h"

#include "expr/aggregate_kernel.h"
#include "expr/time.h"

// Adding zero makes -0.0 equal to it.
static wr_i128 place_of_double(double value) {
    return wr_double_to_ordered(value + 0.0);
}

static wr_i128 directed(wr_axis axis, wr_i128 place) {
    return axis.descending ? -place : place;
}

void wr_axis_places(wr_axis axis, const wr_vector *values, uint32_t count, wr_i128 *places) {
    for (uint32_t i = 0; i < count; i++) {
        if (!wr_vector_has(values, i)) {
            places[i] = axis.nulls_first ? -WR_PLACE_MAX : WR_PLACE_MAX;
            continue;
        }
        places[i] = directed(axis, axis.kind == WR_DOUBLE    ? place_of_double(values->f64[i])
                                   : axis.kind == WR_DECIMAL ? values->i128[i]
                                                             : values->i64[i]);
    }
}

wr_value wr_axis_value(wr_axis axis, wr_i128 place) {
    wr_value value = {WR_TYPE(axis.kind), place == WR_PLACE_MAX || place == -WR_PLACE_MAX,
                      .as.i128 = directed(axis, place)};
    if (axis.kind == WR_DOUBLE) value.as.f64 = wr_double_from_ordered((uint64_t)value.as.i128);
    return value;
}

static wr_i128 add_months(wr_kind kind, int64_t time, int64_t months) {
    if (kind != WR_DATE) return wr_add_months(time, months);
    return wr_add_months(time * WR_US_PER_DAY, months) / WR_US_PER_DAY;
}

int64_t wr_axis_longest(const wr_frame_edge *edge, wr_kind kind) {
    enum { LONGEST_MONTH_DAYS = 31 };
    const wr_i128 month = LONGEST_MONTH_DAYS * (kind == WR_DATE ? 1 : WR_US_PER_DAY);
    const wr_i128 length = edge->steps + edge->months * month;
    return (int64_t)WR_MIN(length < 0 ? -length : length, INT64_MAX);
}

wr_i128 wr_axis_shift_slowly(wr_axis axis, wr_i128 place, const wr_frame_edge *edge) {
    if (place == WR_PLACE_MAX || place == -WR_PLACE_MAX) return place;
    if (axis.kind == WR_DOUBLE) {
        const double value = wr_double_from_ordered((uint64_t)directed(axis, place));
        return directed(axis,
                        place_of_double(value + (axis.descending ? -edge->real : edge->real)));
    }
    if (edge->months) {
        const int64_t months = axis.descending ? -edge->months : edge->months;
        place = directed(axis, add_months(axis.kind, (int64_t)directed(axis, place), months));
    }
    if (edge->steps > 0 && place >= WR_PLACE_MAX - edge->steps) return WR_PLACE_MAX - 1;
    if (edge->steps < 0 && place <= -WR_PLACE_MAX - edge->steps) return -WR_PLACE_MAX + 1;
    return place + edge->steps;
}
