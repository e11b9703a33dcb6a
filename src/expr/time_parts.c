// extract, year() and its kin, and date_diff.
#include "expr/decimal.h"
#include "expr/function.h"
#include "expr/time.h"
#include "expr/unbound.h"

static const struct {
    const char *name;
    wr_time_part part;
} part_names[] = {{"microsecond", WR_MICROSECOND},
                  {"us", WR_MICROSECOND},
                  {"usec", WR_MICROSECOND},
                  {"millisecond", WR_MILLISECOND},
                  {"ms", WR_MILLISECOND},
                  {"msec", WR_MILLISECOND},
                  {"second", WR_SECOND},
                  {"sec", WR_SECOND},
                  {"s", WR_SECOND},
                  {"minute", WR_MINUTE},
                  {"min", WR_MINUTE},
                  {"m", WR_MINUTE},
                  {"hour", WR_HOUR},
                  {"hr", WR_HOUR},
                  {"h", WR_HOUR},
                  {"day", WR_DAY},
                  {"d", WR_DAY},
                  {"week", WR_WEEK},
                  {"w", WR_WEEK},
                  {"month", WR_MONTH},
                  {"mon", WR_MONTH},
                  {"quarter", WR_QUARTER},
                  {"year", WR_YEAR},
                  {"yr", WR_YEAR},
                  {"y", WR_YEAR},
                  {"decade", WR_DECADE},
                  {"century", WR_CENTURY},
                  {"centuries", WR_CENTURY},
                  {"millennium", WR_MILLENNIUM},
                  {"millennia", WR_MILLENNIUM},
                  {"epoch", WR_EPOCH},
                  {"dow", WR_WEEKDAY},
                  {"dayofweek", WR_WEEKDAY},
                  {"isodow", WR_ISO_WEEKDAY},
                  {"doy", WR_DAY_OF_YEAR},
                  {"dayofyear", WR_DAY_OF_YEAR},
                  {"isoyear", WR_ISO_YEAR}};

wr_time_part wr_time_part_named(wr_str name) {
    bool plural = name.size > 2 && (name.data[name.size - 1] | 0x20) == 's';
    for (size_t at = 0; at < WR_COUNT(part_names); at++) {
        wr_str known = wr_str_of(part_names[at].name);
        bool may_match = known.size == name.size || (plural && known.size == name.size - 1);
        if (may_match && wr_name_equal(known, (wr_str){name.data, known.size}))
            return part_names[at].part;
    }
    return WR_NO_PART;
}

const char *wr_time_part_name(wr_time_part part) {
    for (size_t at = 0; at < WR_COUNT(part_names); at++) {
        if (part_names[at].part == part) return part_names[at].name;
    }
    return NULL;
}

bool wr_time_part_of(wr_expr_builder *builder, const wr_expr *name, wr_time_part last,
                     wr_time_part *out) {
    const char *hint = "Write one such as 'second', 'minute', 'hour', 'day', 'month' or 'year'.";
    *out = wr_time_part_named(WR_STR("day"));
    if (wr_expr_stands_for_unbound(name)) return true;
    if (!wr_expr_is_known(name))
        return wr_expr_refuse(builder, hint, "the unit of time must be a constant");
    *out = wr_time_part_named(wr_expr_text(name));
    if (*out <= last) return true;
    wr_suggestion suggestion = {.wanted = wr_expr_text(name)};
    for (size_t at = 0; at < WR_COUNT(part_names); at++) {
        if (part_names[at].part <= last)
            wr_suggestion_offer(&suggestion, wr_str_of(part_names[at].name));
    }
    wr_expr_refuse(builder, hint, "%s is not a unit of time that can be used here",
                   wr_quote(suggestion.wanted).text);
    wr_error_suggest(builder->err, &suggestion);
    return false;
}

static int64_t part_of_time(wr_time_part part, int64_t micros) {
    switch (part) {
    case WR_MICROSECOND: return micros % WR_US_PER_MINUTE;
    case WR_MILLISECOND: return micros % WR_US_PER_MINUTE / 1000;
    case WR_SECOND: return micros % WR_US_PER_MINUTE / WR_US_PER_SECOND;
    case WR_MINUTE: return micros % WR_US_PER_HOUR / WR_US_PER_MINUTE;
    default: return micros / WR_US_PER_HOUR;
    }
}

static int64_t part_of_timestamp(wr_time_part part, int64_t timestamp) {
    if (part <= WR_HOUR) return part_of_time(part, wr_floor_mod(timestamp, WR_US_PER_DAY));
    int64_t days = wr_floor_div(timestamp, WR_US_PER_DAY);
    wr_civil date = wr_civil_from_days(part == WR_ISO_YEAR ? wr_iso_thursday(days) : days);
    switch (part) {
    case WR_DAY: return date.day;
    case WR_WEEK: return wr_iso_week(days);
    case WR_MONTH: return date.month;
    case WR_QUARTER: return (date.month + 2) / 3;
    case WR_DECADE: return date.year / 10;
    case WR_CENTURY: return (date.year + 99) / 100;
    case WR_MILLENNIUM: return (date.year + 999) / 1000;
    case WR_WEEKDAY: return wr_iso_weekday(days) % 7;
    case WR_ISO_WEEKDAY: return wr_iso_weekday(days);
    case WR_DAY_OF_YEAR: return wr_day_of_year(days);
    default: return date.year;
    }
}

static int64_t part_of_interval(wr_time_part part, wr_interval value) {
    switch (part) {
    case WR_DAY: return value.days;
    case WR_WEEK: return value.days / 7;
    case WR_MONTH: return value.months % 12;
    case WR_QUARTER: return value.months % 12 / 3 + 1;
    case WR_YEAR: return value.months / 12;
    case WR_DECADE: return value.months / 120;
    case WR_CENTURY: return value.months / 1200;
    case WR_MILLENNIUM: return value.months / 12000;
    default: return part_of_time(part, value.micros);
    }
}

// The time is the last argument.
static int64_t whole_part(const wr_call *call, wr_time_part part, uint32_t row) {
    uint32_t at = call->expr->arg_count - 1;
    return call->args[at].vector.type.kind == WR_INTERVAL
               ? part_of_interval(part, wr_interval_arg(call, at, row))
               : part_of_timestamp(part, wr_i64_arg(call, at, row));
}

static void part_function(wr_call *call) {
    wr_time_part part = (wr_time_part)call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        call->out.i64[row] = whole_part(call, part, row);
    }
}

// An interval's year has 365.25 days here.
static void epoch(wr_call *call) {
    bool of_interval = call->expr->args[0]->type.kind == WR_INTERVAL;
    WR_EACH_ROW(call, row) {
        wr_i128 micros = of_interval ? 0 : wr_i64_arg(call, 0, row);
        if (of_interval) {
            wr_interval value = wr_interval_arg(call, 0, row);
            micros = wr_interval_span(value) + (wr_i128)(value.months / 12) * 126 * WR_US_PER_HOUR;
        }
        if (call->expr->type.kind == WR_DOUBLE) {
            call->out.f64[row] = wr_decimal_to_double(micros, 6);
        } else {
            call->out.i64[row] = (int64_t)(micros / 1000); // the longest interval fits
        }
    }
}

static void extract(wr_call *call) {
    wr_time_part part = wr_time_part_named(wr_text_arg(call, 0, 0));
    WR_EACH_ROW(call, row) {
        if (call->expr->type.kind == WR_DECIMAL) {
            call->out.i128[row] = whole_part(call, part, row);
        } else {
            double micros = (double)whole_part(call, WR_MICROSECOND, row);
            call->out.f64[row] = micros / (part == WR_SECOND ? 1e6 : 1e3);
        }
    }
}

static bool prepare_extract(wr_expr_builder *builder, wr_expr *call) {
    wr_time_part part, last = call->args[1]->type.kind == WR_INTERVAL ? WR_EPOCH : WR_ISO_YEAR;
    return wr_time_part_of(builder, call->args[0], last, &part);
}

// Whole fields are DECIMAL, not BIGINT, so that dividing one keeps the fraction, as in PostgreSQL.
static const wr_expr *bind_extract(wr_expr_builder *builder, const wr_function *function,
                                   const wr_expr **args, uint32_t count) {
    wr_time_part part = WR_EPOCH;
    if (!wr_time_part_of(builder, args[0], WR_ISO_YEAR, &part)) return NULL;
    if (part == WR_EPOCH) return wr_expr_unary(builder, "epoch", args[1]);
    bool fractional = part == WR_SECOND || part == WR_MILLISECOND;
    return wr_expr_apply(builder, function,
                         fractional ? WR_TYPE(WR_DOUBLE) : wr_decimal_type(10, 0), args, count);
}

// How many whole units have started since 1970.
static int64_t units_at(wr_time_part unit, int64_t time) {
    static const int64_t lengths[] = {[WR_MICROSECOND] = 1,
                                      [WR_MILLISECOND] = 1000,
                                      [WR_SECOND] = WR_US_PER_SECOND,
                                      [WR_MINUTE] = WR_US_PER_MINUTE,
                                      [WR_HOUR] = WR_US_PER_HOUR,
                                      [WR_DAY] = WR_US_PER_DAY,
                                      [WR_MONTH] = 1,
                                      [WR_QUARTER] = 3,
                                      [WR_YEAR] = 12,
                                      [WR_DECADE] = 120};
    if (unit == WR_WEEK) return wr_floor_div(wr_floor_div(time, WR_US_PER_DAY) + 3, 7);
    return wr_floor_div(unit < WR_WEEK ? time : wr_month_of(wr_civil_of(time)), lengths[unit]);
}

static void date_diff(wr_call *call) {
    wr_time_part unit = wr_time_part_named(wr_text_arg(call, 0, 0));
    WR_EACH_ROW(call, row) {
        call->out.i64[row] = wr_subtract_clamped(units_at(unit, wr_i64_arg(call, 2, row)),
                                                 units_at(unit, wr_i64_arg(call, 1, row)));
    }
}

static bool prepare_diff(wr_expr_builder *builder, wr_expr *call) {
    wr_time_part unit;
    return wr_time_part_of(builder, call->args[0], WR_DECADE, &unit);
}

enum { SAFE = WR_NEVER_FAILS };

const wr_function wr_time_part_functions[] = {
    {"date_part|extract", "ts", SAFE, extract, .bind = bind_extract, .prepare = prepare_extract},
    {"date_part|extract", "tv", SAFE, extract, .bind = bind_extract, .prepare = prepare_extract},
    {"date_diff|datediff", "tss:i", SAFE, date_diff, .prepare = prepare_diff},
    {"epoch", "s:f", SAFE, epoch, .rises = wr_rises_always},
    {"epoch", "v:f", SAFE, .kernel = epoch},
    {"epoch_ms", "v:i", SAFE, .kernel = epoch},
    {"year", "s:i", SAFE, part_function, .variant = WR_YEAR},
    {"isoyear", "s:i", SAFE, part_function, .variant = WR_ISO_YEAR},
    {"quarter", "s:i", SAFE, part_function, .variant = WR_QUARTER},
    {"month", "s:i", SAFE, part_function, .variant = WR_MONTH},
    {"week|weekofyear", "s:i", SAFE, part_function, .variant = WR_WEEK},
    {"day|dayofmonth", "s:i", SAFE, part_function, .variant = WR_DAY},
    {"dayofweek", "s:i", SAFE, part_function, .variant = WR_WEEKDAY},
    {"isodow", "s:i", SAFE, part_function, .variant = WR_ISO_WEEKDAY},
    {"dayofyear", "s:i", SAFE, part_function, .variant = WR_DAY_OF_YEAR},
    {"hour", "s:i", SAFE, part_function, .variant = WR_HOUR},
    {"minute", "s:i", SAFE, part_function, .variant = WR_MINUTE},
    {"second", "s:i", SAFE, part_function, .variant = WR_SECOND},
    {"millisecond", "s:i", SAFE, part_function, .variant = WR_MILLISECOND},
    {"microsecond", "s:i", SAFE, part_function, .variant = WR_MICROSECOND},
    {"year", "v:i", SAFE, part_function, .variant = WR_YEAR},
    {"month", "v:i", SAFE, part_function, .variant = WR_MONTH},
    {"day", "v:i", SAFE, part_function, .variant = WR_DAY},
    {"hour", "v:i", SAFE, part_function, .variant = WR_HOUR},
    {"minute", "v:i", SAFE, part_function, .variant = WR_MINUTE},
    {"second", "v:i", SAFE, part_function, .variant = WR_SECOND},
    {0},
};
