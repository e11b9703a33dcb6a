// Operators on dates, timestamps and intervals, and the functions that make them. Calendar
// arithmetic is done in UTC, so a day always has 24 hours.
#include "expr/function.h"
#include "expr/time.h"

#include <math.h>

enum { DAYS_PER_MONTH = 30 }; // where a month must be turned into days

void wr_return_interval(wr_call *call, uint32_t row, wr_i128 months, wr_i128 days, wr_i128 micros) {
    wr_interval value = {(int64_t)micros, (int32_t)days, (int32_t)months};
    call->out.intervals[row] = value;
    if (value.micros != micros || value.days != days || value.months != months)
        wr_call_out_of_range(call, row);
}

wr_i128 wr_add_months(int64_t timestamp, int64_t months) {
    wr_civil date = wr_civil_of(timestamp);
    int64_t month = wr_month_of(date) + months;
    date.year = (int32_t)(1970 + wr_floor_div(month, 12));
    date.month = (int32_t)wr_floor_mod(month, 12) + 1;
    date.day = WR_MIN(date.day, wr_days_in_month(date.year, date.month));
    return (wr_i128)wr_days_from_civil(date) * WR_US_PER_DAY +
           wr_floor_mod(timestamp, WR_US_PER_DAY);
}

// In the kernels for + and -, the variant is the sign of the second argument.

static void shift_timestamp(wr_call *call) {
    int64_t sign = call->expr->function->variant;
    wr_interval fixed =
        call->args[1].mask ? (wr_interval){.months = 1} : wr_interval_arg(call, 1, 0);
    if (fixed.months == 0) {
        wr_i128 shift = sign * wr_interval_span(fixed);
        WR_EACH_ROW(call, row) {
            wr_return_timestamp(call, row, wr_i64_arg(call, 0, row) + shift);
        }
        return;
    }
    WR_EACH_ROW(call, row) {
        wr_interval by = wr_interval_arg(call, 1, row);
        int64_t time = wr_i64_arg(call, 0, row);
        wr_i128 start = by.months ? wr_add_months(time, sign * by.months) : time;
        by.months = 0;
        wr_return_timestamp(call, row, start + sign * wr_interval_span(by));
    }
}

// Adding a month does not keep order: 30 January 23:00 and 31 January 01:00 change places.
static bool shift_rises(const wr_expr *call, uint32_t at) {
    const wr_expr *by = call->args[1];
    return at == 0 && (by->type.kind == WR_BIGINT || by->constant.as.interval.months == 0);
}

static void shift_date(wr_call *call) {
    wr_i128 sign = call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        wr_return_date(call, row, wr_i64_arg(call, 0, row) + sign * wr_i64_arg(call, 1, row));
    }
}

static void add_intervals(wr_call *call) {
    wr_i128 sign = call->expr->function->variant;
    uint32_t last = call->expr->arg_count - 1;
    WR_EACH_ROW(call, row) {
        wr_interval a = last ? wr_interval_arg(call, 0, row) : (wr_interval){0};
        wr_interval b = wr_interval_arg(call, last, row);
        wr_return_interval(call, row, a.months + sign * b.months, a.days + sign * b.days,
                           a.micros + sign * b.micros);
    }
}

static void subtract_dates(wr_call *call) {
    WR_EACH_ROW(call, row) {
        call->out.i64[row] =
            wr_subtract_clamped(wr_i64_arg(call, 0, row), wr_i64_arg(call, 1, row));
    }
}

static void subtract_timestamps(wr_call *call) {
    WR_EACH_ROW(call, row) {
        int64_t micros;
        if (__builtin_sub_overflow(wr_i64_arg(call, 0, row), wr_i64_arg(call, 1, row), &micros)) {
            wr_call_out_of_range(call, row);
        } else {
            wr_return_interval(call, row, 0, micros / WR_US_PER_DAY, micros % WR_US_PER_DAY);
        }
    }
}

static void multiply_interval(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_interval value = wr_interval_arg(call, 0, row);
        wr_i128 factor = wr_i64_arg(call, 1, row);
        wr_return_interval(call, row, value.months * factor, value.days * factor,
                           value.micros * factor);
    }
}

static double to_millionths(double value) {
    return rint(value * 1e6) / 1e6;
}

// What is left over of a month passes down to days, and of a day to time. The variant divides.
static void scale_interval(wr_call *call) {
    bool divide = call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        wr_interval value = wr_interval_arg(call, 0, row);
        double by = wr_f64_arg(call, 1, row);
        if (divide && by == 0) {
            wr_call_fail(call, row, "division by zero");
            continue;
        }
        double months = divide ? value.months / by : value.months * by;
        double days = divide ? value.days / by : value.days * by;
        double micros = divide ? (double)value.micros / by : (double)value.micros * by;
        double more_days = to_millionths((months - trunc(months)) * DAYS_PER_MONTH);
        double seconds = to_millionths((days - trunc(days) + more_days - trunc(more_days)) * 86400);
        days = trunc(days) + trunc(more_days) + trunc(seconds / 86400);
        micros = rint(micros + fmod(seconds, 86400) * 1e6);
        if (fabs(months) + fabs(days) + fabs(micros) < 0x1p64) {
            wr_return_interval(call, row, (wr_i128)months, (wr_i128)days, (wr_i128)micros);
        } else {
            wr_call_out_of_range(call, row);
        }
    }
}

static const wr_expr *bind_swapped(wr_expr_builder *builder, const wr_function *function,
                                   const wr_expr **args, uint32_t count) {
    (void)count;
    return wr_expr_binary(builder, function->names, args[1], args[0]);
}

static const wr_expr *bind_as_timestamp(wr_expr_builder *builder, const wr_function *function,
                                        const wr_expr **args, uint32_t count) {
    (void)count;
    return wr_expr_binary(builder, function->names,
                          wr_expr_cast(builder, args[0], WR_TYPE(WR_TIMESTAMP), false), args[1]);
}

// Carries whole units up from *small to *large, and leaves the two with the same sign.
static void carry(wr_i128 *large, wr_i128 *small, int64_t per_large) {
    wr_i128 total = *large * per_large + *small;
    *large = total / per_large;
    *small = total % per_large;
}

enum { JUSTIFY_HOURS = 1, JUSTIFY_DAYS = 2 };

static void justify(wr_call *call) {
    int what = call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        wr_interval value = wr_interval_arg(call, 0, row);
        wr_i128 months = value.months, days = value.days, micros = value.micros;
        if (what & JUSTIFY_DAYS) {
            days += months * DAYS_PER_MONTH;
            months = 0;
        }
        if (what & JUSTIFY_HOURS) carry(&days, &micros, WR_US_PER_DAY);
        if (what & JUSTIFY_DAYS) carry(&months, &days, DAYS_PER_MONTH);
        wr_return_interval(call, row, months, days, micros);
    }
}

// Subtracts field by field, borrowing days from the earlier time's month.
static void age(wr_call *call) {
    WR_EACH_ROW(call, row) {
        int64_t a = wr_i64_arg(call, 0, row), b = wr_i64_arg(call, 1, row);
        int64_t later = WR_MAX(a, b), earlier = WR_MIN(a, b);
        wr_civil to = wr_civil_of(later), from = wr_civil_of(earlier);
        int64_t micros = wr_floor_mod(later, WR_US_PER_DAY) - wr_floor_mod(earlier, WR_US_PER_DAY);
        int64_t days = to.day - from.day - (micros < 0);
        int64_t months = wr_month_of(to) - wr_month_of(from) - (days < 0);
        if (micros < 0) micros += WR_US_PER_DAY;
        if (days < 0) days += wr_days_in_month(from.year, from.month);
        wr_i128 sign = a < b ? -1 : 1;
        wr_return_interval(call, row, sign * months, sign * days, sign * micros);
    }
}

static const wr_expr *bind_age_today(wr_expr_builder *builder, const wr_function *function,
                                     const wr_expr **args, uint32_t count) {
    (void)count;
    return wr_expr_binary(builder, function->names,
                          wr_expr_call(builder, WR_STR("current_date"), NULL, 0), args[0]);
}

static void now(wr_call *call) {
    int64_t time = call->eval->now_us;
    if (call->expr->type.kind == WR_DATE) time = wr_floor_div(time, WR_US_PER_DAY);
    WR_EACH_ROW(call, row) {
        call->out.i64[row] = time;
    }
}

// For counts since 1970, the variant is the microseconds in a unit.
static void timestamp_of_count(wr_call *call) {
    wr_i128 unit = call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        wr_return_timestamp(call, row, unit * wr_i64_arg(call, 0, row));
    }
}

// Far beyond any time if the count is not finite. The whole part is scaled exactly.
static wr_i128 micros_of(double count, int64_t unit) {
    if (!(fabs(count) < 0x1p63)) return (wr_i128)1 << 100;
    int64_t whole = (int64_t)count;
    return (wr_i128)whole * unit + llrint((count - (double)whole) * (double)unit);
}

static void timestamp_of_double(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_return_timestamp(call, row,
                            micros_of(wr_f64_arg(call, 0, row), call->expr->function->variant));
    }
}

static void count_of_timestamp(wr_call *call) {
    bool millis = call->expr->function->variant == 1000;
    WR_EACH_ROW(call, row) {
        int64_t micros = wr_i64_arg(call, 0, row);
        call->out.i64[row] = millis ? wr_floor_div(micros, 1000) : micros;
    }
}

static bool read_date(wr_call *call, uint32_t row, int64_t *days) {
    int64_t year = wr_i64_arg(call, 0, row), month = wr_i64_arg(call, 1, row);
    int64_t day = wr_i64_arg(call, 2, row);
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 ||
        day > wr_days_in_month((int32_t)year, (int32_t)month)) {
        wr_call_fail(call, row,
                     "%" PRId64 "-%02" PRId64 "-%02" PRId64 " is not a date in the years 1 to 9999",
                     year, month, day);
        return false;
    }
    *days = wr_days_from_civil((wr_civil){(int32_t)year, (int32_t)month, (int32_t)day});
    return true;
}

static void make_date(wr_call *call) {
    WR_EACH_ROW(call, row) {
        read_date(call, row, &call->out.i64[row]);
    }
}

static void make_timestamp(wr_call *call) {
    WR_EACH_ROW(call, row) {
        int64_t days, hour = wr_i64_arg(call, 3, row), minute = wr_i64_arg(call, 4, row);
        double second = wr_f64_arg(call, 5, row);
        const wr_zone *zone = NULL;
        if (!read_date(call, row, &days)) continue;
        if (call->expr->arg_count > 6 && !wr_zone_arg(call, row, &zone)) continue;
        wr_i128 time = (wr_i128)hour * WR_US_PER_HOUR + (wr_i128)minute * WR_US_PER_MINUTE +
                       micros_of(second, WR_US_PER_SECOND);
        if (hour < 0 || minute < 0 || minute > 59 || second < 0 || second > 60 ||
            time > WR_US_PER_DAY) {
            wr_call_fail(call, row, "the hour, minute or second is out of range for a time of day");
        } else {
            wr_return_timestamp(call, row,
                                wr_zone_from_wall(zone, days * WR_US_PER_DAY + (int64_t)time));
        }
    }
}

// Years, months, weeks, days, hours, minutes and seconds, of which the last may be left out.
static void make_interval(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_i128 parts[6];
        for (uint32_t at = 0; at < WR_COUNT(parts); at++)
            parts[at] = wr_i64_arg_or(call, at, row, 0);
        double seconds = call->expr->arg_count > 6 ? wr_f64_arg(call, 6, row) : 0;
        wr_return_interval(call, row, parts[0] * 12 + parts[1], parts[2] * 7 + parts[3],
                           parts[4] * WR_US_PER_HOUR + parts[5] * WR_US_PER_MINUTE +
                               micros_of(seconds, WR_US_PER_SECOND));
    }
}

static void last_day(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_civil date = wr_civil_of(wr_i64_arg(call, 0, row));
        date.day = wr_days_in_month(date.year, date.month);
        wr_return_date(call, row, wr_days_from_civil(date));
    }
}

static void to_wall(wr_call *call) {
    wr_zone_period period = {0};
    WR_EACH_ROW(call, row) {
        int64_t time = wr_i64_arg(call, 0, row);
        if (time < period.start || time >= period.end || !call->expr->prepared) {
            const wr_zone *zone;
            if (!wr_zone_arg(call, row, &zone)) continue;
            period = wr_zone_period_at(zone, time);
        }
        wr_return_timestamp(call, row, (wr_i128)time + period.offset);
    }
}

static void from_wall(wr_call *call) {
    WR_EACH_ROW(call, row) {
        const wr_zone *zone;
        if (wr_zone_arg(call, row, &zone))
            wr_return_timestamp(call, row, wr_zone_from_wall(zone, wr_i64_arg(call, 0, row)));
    }
}

// A wall clock never goes back only in a zone that never changes.
static bool wall_rises(const wr_expr *call, uint32_t at) {
    wr_zone_period period = wr_zone_period_at(call->prepared, 0);
    return at == 0 && period.start == INT64_MIN && period.end == INT64_MAX;
}

static const wr_expr *bind_timezone(wr_expr_builder *builder, const wr_function *function,
                                    const wr_expr **args, uint32_t count) {
    (void)function, (void)count;
    return wr_expr_binary(builder, "at time zone", args[1], args[0]);
}

const wr_function wr_time_arithmetic_functions[] = {
    {"+", "sv:s", 0, shift_timestamp, .rises = shift_rises, .variant = 1},
    {"-", "sv:s", 0, shift_timestamp, .rises = shift_rises, .variant = -1},
    {"+", "di:d", 0, shift_date, .rises = shift_rises, .variant = 1},
    {"-", "di:d", 0, shift_date, .rises = shift_rises, .variant = -1},
    {"+", "vv:v", 0, add_intervals, .variant = 1},
    {"-", "v|v:v", 0, add_intervals, .variant = -1},
    {"-", "ss:v", .kernel = subtract_timestamps},
    {"-", "dd:i", WR_NEVER_FAILS, .kernel = subtract_dates},
    {"*", "vi:v", .kernel = multiply_interval},
    {"*", "vf:v", .kernel = scale_interval},
    {"/", "vf:v", 0, scale_interval, .variant = true},
    {"+", "dv", .bind = bind_as_timestamp},
    {"-", "dv", .bind = bind_as_timestamp},
    {"+", "vs", .bind = bind_swapped},
    {"+", "id", .bind = bind_swapped},
    {"*", "iv", .bind = bind_swapped},
    {"*", "fv", .bind = bind_swapped},
    {"+", "v", .bind = wr_bind_first},
    {"justify_hours", "v:v", 0, justify, .variant = JUSTIFY_HOURS},
    {"justify_days", "v:v", 0, justify, .variant = JUSTIFY_DAYS},
    {"justify_interval", "v:v", 0, justify, .variant = JUSTIFY_HOURS | JUSTIFY_DAYS},
    {"age", "ss:v", .kernel = age},
    {"age", "s", .bind = bind_age_today},
    {"now|current_timestamp|localtimestamp", ":s", WR_VOLATILE | WR_NEVER_FAILS, .kernel = now},
    {"current_date", ":d", WR_VOLATILE | WR_NEVER_FAILS, .kernel = now},
    {"to_timestamp", "i:s", 0, timestamp_of_count, .rises = wr_rises_always, .variant = 1000000},
    {"to_timestamp", "f:s", 0, timestamp_of_double, .rises = wr_rises_always, .variant = 1000000},
    {"epoch_ms", "i:s", 0, timestamp_of_count, .rises = wr_rises_always, .variant = 1000},
    {"epoch_ms", "f:s", 0, timestamp_of_double, .rises = wr_rises_always, .variant = 1000},
    {"epoch_us|make_timestamp", "i:s", 0, timestamp_of_count, .rises = wr_rises_always,
     .variant = 1},
    {"epoch_ms", "s:i", WR_NEVER_FAILS, count_of_timestamp, .rises = wr_rises_always,
     .variant = 1000},
    {"epoch_us", "s:i", WR_NEVER_FAILS, count_of_timestamp, .rises = wr_rises_always, .variant = 1},
    {"make_date", "iii:d", .kernel = make_date},
    {"make_timestamp|make_timestamptz", "iiiiif:s", .kernel = make_timestamp},
    {"make_timestamp|make_timestamptz", "iiiiifz:s", 0, make_timestamp, .prepare = wr_prepare_zone},
    {"make_interval", "|iiiiiif:v", .kernel = make_interval},
    {"last_day", "s:d", 0, .kernel = last_day},
    {"at time zone", "sz:s", 0, to_wall, .prepare = wr_prepare_zone, .rises = wall_rises},
    {"timezone", "zs", .bind = bind_timezone},
    {"to_utc_timestamp", "sz:s", 0, from_wall, .prepare = wr_prepare_zone, .rises = wall_rises},
    {0},
};
