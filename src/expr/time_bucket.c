// time_bucket, date_bin and date_trunc. Each gives the latest of a set of boundaries that is not
// after the time, so none of them ever decreases, even where a zone's clocks go back.
#include "expr/divider.h"
#include "expr/function.h"
#include "expr/time.h"

#define FIRST_MONDAY (-3 * WR_US_PER_DAY) // 1969-12-29, which starts the week of 1970-01-01

// Boundaries at origin + k * width, counted in microseconds or in months.
typedef struct {
    wr_divider width;
    bool in_months;
    int64_t origin;
} grid;

// Returns what is wrong with the width, or NULL.
static const char *grid_of(wr_interval width, grid *out) {
    wr_i128 span = wr_interval_span(width);
    if (width.months && (width.days || width.micros))
        return "a bucket's width cannot mix months with days or time";
    if (span <= 0) return "a bucket's width must be positive";
    if (span > WR_TIMESTAMP_MAX - WR_TIMESTAMP_MIN) return "a bucket's width is at most 9999 years";
    *out = (grid){wr_divider_of(width.months ? width.months : (int64_t)span), width.months != 0, 0};
    if (!width.months && (int64_t)span % (7 * WR_US_PER_DAY) == 0) out->origin = FIRST_MONDAY;
    return NULL;
}

static int64_t floor_to(wr_divider width, int64_t value) {
    return wr_divider_floor(width, value) * width.divisor;
}

// The boundary `later` steps after the one at or before `time`, which is in range or near it.
static int64_t boundary(const grid *lines, int64_t time, int64_t later) {
    int64_t step = lines->width.divisor;
    if (!lines->in_months)
        return floor_to(lines->width, time - lines->origin) + lines->origin + later * step;
    int64_t months = wr_month_of(wr_civil_of(time)) - wr_month_of(wr_civil_of(lines->origin));
    months = floor_to(lines->width, months);
    if (wr_add_months(lines->origin, months) > time) months -= step;
    return (int64_t)wr_add_months(lines->origin, months + later * step);
}

// Whole days and longer start when the zone's clocks first show their start.
static int64_t calendar_bucket(const grid *lines, const wr_zone *zone, int64_t time) {
    int64_t wall = wr_zone_to_wall(zone, time), start;
    for (int64_t later = 1; (start = wr_zone_from_wall(zone, boundary(lines, wall, later))) > time;)
        later--;
    return start;
}

// Shorter buckets start each time that the clocks show a boundary or jump over one, so an hour
// that happens twice is two buckets.
static int64_t clock_bucket(const grid *lines, const wr_zone *zone, int64_t time) {
    for (;;) {
        wr_zone_period period = wr_zone_period_at(zone, time);
        int64_t wall = boundary(lines, time + period.offset, 0);
        if (wall - period.offset >= period.start) return wall - period.offset;
        time = period.start - 1;
        if (wall > wr_zone_to_wall(zone, time)) return period.start;
    }
}

// A window may end a little past the last timestamp, and its end may be put in a bucket.
static bool is_near_range(int64_t time) {
    return time > -(INT64_C(1) << 60) && time < INT64_C(1) << 60;
}

static bool has_zone(const wr_expr *call) {
    return call->arg_count == 3 && call->args[2]->type.kind == WR_TEXT;
}

static void bucket_row(wr_call *call, uint32_t row, grid lines) {
    bool is_date = call->expr->type.kind == WR_DATE;
    int64_t time = wr_i64_arg(call, 1, row);
    if (is_date && __builtin_mul_overflow(time, WR_US_PER_DAY, &time)) time = INT64_MAX;
    const wr_zone *zone = NULL;
    wr_i128 shift = 0;
    if (has_zone(call->expr)) {
        if (!wr_zone_arg(call, row, &zone)) return;
    } else if (call->expr->arg_count == 3 && call->expr->args[2]->type.kind == WR_TIMESTAMP) {
        lines.origin = wr_i64_arg(call, 2, row);
    } else if (call->expr->arg_count == 3) {
        wr_interval offset = wr_interval_arg(call, 2, row);
        if (lines.in_months) {
            lines.origin =
                (int64_t)wr_add_months(lines.origin, offset.months % lines.width.divisor);
            offset.months = 0;
        }
        shift = wr_interval_span(offset);
    }
    if (!is_near_range(time) || !is_near_range(lines.origin) || shift > WR_TIMESTAMP_MAX ||
        shift < -WR_TIMESTAMP_MAX) {
        wr_call_out_of_range(call, row);
        return;
    }
    bool whole_days = lines.in_months || lines.width.divisor % WR_US_PER_DAY == 0;
    int64_t start = !zone        ? boundary(&lines, time - (int64_t)shift, 0) + (int64_t)shift
                    : whole_days ? calendar_bucket(&lines, zone, time)
                                 : clock_bucket(&lines, zone, time);
    if (is_date) {
        wr_return_date(call, row, wr_floor_div(start, WR_US_PER_DAY));
    } else {
        wr_return_timestamp(call, row, start);
    }
}

static void bucket_rows(wr_call *call, grid lines) {
    bool plain =
        !lines.in_months && call->expr->arg_count == 2 && call->expr->type.kind == WR_TIMESTAMP;
    const wr_operand times = call->args[1];
    int64_t *out = call->out.i64;
    WR_EACH_ROW(call, row) {
        int64_t time = times.vector.i64[row & times.mask];
        if (WR_LIKELY(plain && time >= WR_TIMESTAMP_MIN + lines.width.divisor &&
                      time <= WR_TIMESTAMP_MAX)) {
            out[row] = floor_to(lines.width, time - lines.origin) + lines.origin;
        } else {
            bucket_row(call, row, lines);
        }
    }
}

static void time_bucket(wr_call *call) {
    grid lines;
    if (!call->args[0].mask && !grid_of(wr_interval_arg(call, 0, 0), &lines)) {
        bucket_rows(call, lines);
        return;
    }
    WR_EACH_ROW(call, row) {
        const char *problem = grid_of(wr_interval_arg(call, 0, row), &lines);
        if (problem) {
            wr_call_fail(call, row, "%s", problem);
        } else {
            bucket_row(call, row, lines);
        }
    }
}

static bool prepare_bucket(wr_expr_builder *builder, wr_expr *call) {
    const wr_expr *width = call->args[0];
    const char *problem = NULL;
    grid lines;
    if (wr_expr_is_known(width) && width->type.kind == WR_INTERVAL) {
        problem = grid_of(width->constant.as.interval, &lines);
    } else if (wr_expr_is_known(width) && width->constant.as.i64 <= 0) {
        problem = "a bucket's width must be positive";
    }
    if (problem) return wr_expr_refuse(builder, NULL, "%s", problem);
    return !has_zone(call) || wr_prepare_zone(builder, call);
}

static void bucket_numbers(wr_call *call) {
    wr_divider width = wr_divider_of(1);
    WR_EACH_ROW(call, row) {
        int64_t step = wr_i64_arg(call, 0, row), value = wr_i64_arg(call, 1, row);
        if (step <= 0) {
            wr_call_fail(call, row, "a bucket's width must be positive");
            continue;
        }
        if (step != width.divisor) width = wr_divider_of(step);
        int64_t past =
            (int64_t)((uint64_t)value - (uint64_t)wr_divider_floor(width, value) * (uint64_t)step);
        if (call->expr->arg_count == 3)
            past = wr_floor_mod(past - wr_floor_mod(wr_i64_arg(call, 2, row), step), step);
        if (__builtin_sub_overflow(value, past, &call->out.i64[row]))
            wr_call_out_of_range(call, row);
    }
}

static const wr_interval unit_widths[] = {[WR_MICROSECOND] = {.micros = 1},
                                          [WR_MILLISECOND] = {.micros = 1000},
                                          [WR_SECOND] = {.micros = WR_US_PER_SECOND},
                                          [WR_MINUTE] = {.micros = WR_US_PER_MINUTE},
                                          [WR_HOUR] = {.micros = WR_US_PER_HOUR},
                                          [WR_DAY] = {.days = 1},
                                          [WR_WEEK] = {.days = 7},
                                          [WR_MONTH] = {.months = 1},
                                          [WR_QUARTER] = {.months = 3},
                                          [WR_YEAR] = {.months = 12},
                                          [WR_DECADE] = {.months = 120},
                                          [WR_CENTURY] = {.months = 1200},
                                          [WR_MILLENNIUM] = {.months = 12000}};

static void date_trunc(wr_call *call) {
    wr_time_part unit = wr_time_part_named(wr_text_arg(call, 0, 0));
    grid lines;
    if (grid_of(unit_widths[unit], &lines)) return;
    if (unit >= WR_CENTURY) lines.origin = WR_TIMESTAMP_MIN; // they start in the year 1
    bucket_rows(call, lines);
}

static void truncate_interval(wr_call *call) {
    wr_interval unit = unit_widths[wr_time_part_named(wr_text_arg(call, 0, 0))];
    WR_EACH_ROW(call, row) {
        wr_interval value = wr_interval_arg(call, 1, row);
        value.micros = unit.micros ? value.micros - value.micros % unit.micros : 0;
        if (unit.days) value.days -= value.days % unit.days;
        if (unit.months) value = (wr_interval){.months = value.months - value.months % unit.months};
        call->out.intervals[row] = value;
    }
}

static bool prepare_trunc(wr_expr_builder *builder, wr_expr *call) {
    wr_time_part unit;
    return wr_time_part_of(builder, call->args[0], WR_MILLENNIUM, &unit) &&
           (!has_zone(call) || wr_prepare_zone(builder, call));
}

static bool time_rises(const wr_expr *call, uint32_t at) {
    (void)call;
    return at == 1;
}

const wr_function wr_time_bucket_functions[] = {
    {"date_bin", "vss:s", 0, time_bucket, .prepare = prepare_bucket, .rises = time_rises},
    {"time_bucket", "vs|s:s", 0, time_bucket, .prepare = prepare_bucket, .rises = time_rises},
    {"time_bucket", "vsz:s", 0, time_bucket, .prepare = prepare_bucket, .rises = time_rises},
    {"time_bucket", "vsv:s", 0, time_bucket, .prepare = prepare_bucket, .rises = time_rises},
    {"time_bucket", "vd|s:d", 0, time_bucket, .prepare = prepare_bucket, .rises = time_rises},
    {"time_bucket", "ii|i:i", 0, bucket_numbers, .prepare = prepare_bucket, .rises = time_rises},
    {"date_trunc", "ts|z:s", 0, date_trunc, .prepare = prepare_trunc, .rises = time_rises},
    {"date_trunc", "tv:v", WR_NEVER_FAILS, truncate_interval, .prepare = prepare_trunc},
    {0},
};
