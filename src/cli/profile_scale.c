#include "cli/profile_scale.h"

#include "data/parse.h"
#include "plan/logical.h"

#include <stdio.h>

#define NS_PER_SECOND INT64_C(1000000000)

enum { EPOCH_VOTES = 25 };

typedef struct {
    int64_t ns;
    const char *name, *sql, *brief;
} time_unit;

static const time_unit units[] = {
    {1, "nanosecond", NULL, "ns"},
    {1000, "microsecond", "MICROSECOND", "us"},
    {1000000, "millisecond", "MILLISECOND", "ms"},
    {NS_PER_SECOND, "second", "SECOND", "s"},
    {60 * NS_PER_SECOND, "minute", "MINUTE", "min"},
    {3600 * NS_PER_SECOND, "hour", "HOUR", "h"},
    {86400 * NS_PER_SECOND, "day", "DAY", "d"},
};

static const time_unit *const longest_unit = &units[WR_COUNT(units) - 1];

wr_scale wr_scale_of(wr_kind kind, const int64_t *times, uint32_t count) {
    if (kind != WR_BIGINT) return (wr_scale){kind, kind == WR_DATE ? longest_unit->ns : 1000};
    count = WR_MIN(count, EPOCH_VOTES);
    for (int64_t tick_ns = 1; tick_ns <= NS_PER_SECOND; tick_ns *= 1000) {
        const int64_t year_2001 = NS_PER_SECOND * (NS_PER_SECOND / tick_ns);
        uint32_t votes = 0;
        for (uint32_t i = 0; i < count; i++)
            votes += times[i] >= year_2001 && times[i] / 10 < year_2001;
        if (votes > count / 2) return (wr_scale){kind, tick_ns};
    }
    return WR_PLAIN_SCALE;
}

static const time_unit *natural_unit(wr_scale scale, int64_t ticks) {
    const time_unit *unit = longest_unit;
    while (unit->ns > scale.tick_ns && ticks < unit->ns / scale.tick_ns) unit--;
    return unit;
}

static int64_t ticks_in(wr_scale scale, const time_unit *unit) {
    return unit->ns / scale.tick_ns;
}

const char *wr_scale_tick_name(wr_scale scale) {
    return scale.tick_ns ? natural_unit(scale, 1)->name : NULL;
}

int64_t wr_scale_tick_named(wr_str name) {
    for (size_t i = 0; i < WR_COUNT(units); i++) {
        if (wr_str_equal(name, wr_str_of(units[i].name))) return units[i].ns;
    }
    return 0;
}

// ---- Round lengths

// The value of the second significant digit of a length, or the unit if a tenth is no whole tick.
static int64_t step_at(wr_scale scale, int64_t ticks) {
    int64_t step = scale.tick_ns ? ticks_in(scale, natural_unit(scale, ticks)) : 1;
    if (step % 10 == 0) step /= 10;
    while (ticks / step >= 100) step *= 10;
    return step;
}

int64_t wr_scale_next_round(wr_scale scale, int64_t ticks) {
    if (ticks >= WR_LENGTH_MAX) return INT64_MAX;
    const int64_t step = step_at(scale, ticks);
    return WR_MIN((ticks / step + 1) * step, WR_LENGTH_MAX);
}

int wr_scale_roundness(wr_scale scale, int64_t ticks) {
    const int64_t step = step_at(scale, ticks);
    if (ticks % step) return 0;
    int64_t digits = ticks / step;
    if (digits % 10 == 0) digits /= 10;
    return digits == 1 || digits == 2 || digits == 5 ? 2 : digits < 10 || digits == 15;
}

// ---- Spelling

static char *drop_final_zeros(const char *number, char *end) {
    if (!memchr(number, '.', (size_t)(end - number))) return end;
    while (end[-1] == '0') end--;
    return end - (end[-1] == '.');
}

wr_label wr_scale_time(wr_scale scale, int64_t time) {
    wr_label label;
    *wr_print_fixed(label.text, &(wr_value){WR_TYPE(scale.kind), .as.i64 = time}) = '\0';
    return label;
}

wr_label wr_scale_sql(wr_scale scale, int64_t ticks) {
    if (scale.kind == WR_BIGINT || ticks == 0) return wr_scale_time(WR_PLAIN_SCALE, ticks);
    // Any length is a short decimal of seconds, but not of the units above.
    const time_unit *unit = natural_unit(scale, ticks);
    while (unit->ns > NS_PER_SECOND && ticks % ticks_in(scale, unit) * 10 % ticks_in(scale, unit))
        unit--;
    const wr_i128 millionths = (wr_i128)ticks * 1000000 / ticks_in(scale, unit);
    wr_label label;
    char *end = drop_final_zeros(label.text, wr_print_decimal(label.text, millionths, 6));
    stpcpy(stpcpy(stpcpy(end, " "), unit->sql), millionths == 1000000 ? "" : "S");
    return label;
}

wr_label wr_scale_brief(wr_scale scale, int64_t ticks) {
    if (!scale.tick_ns || ticks == 0) return wr_scale_time(WR_PLAIN_SCALE, ticks);
    // What would round to 1000ms is 1s.
    const time_unit *unit = natural_unit(scale, wr_add_clamped(ticks, ticks / 1999));
    double amount = (double)ticks / (double)ticks_in(scale, unit);
    const bool in_years = unit == longest_unit && amount >= 1000;
    if (in_years) amount /= 365.25;
    const int decimals = (amount < 100) + (amount < 10);
    wr_label label;
    const int size = snprintf(label.text, sizeof label.text, "%.*f", decimals, amount);
    stpcpy(drop_final_zeros(label.text, label.text + size), in_years ? "y" : unit->brief);
    return label;
}

// ---- Typed slacks

static bool read_slack(wr_str text, wr_typed_slack *out) {
    size_t digits = 0;
    while (digits < text.size && wr_is_digit(text.data[digits])) digits++;
    const wr_str word = wr_str_trim((wr_str){text.data + digits, text.size - digits});
    if (word.size == 0 || wr_is_word(word, "rows") || wr_is_word(word, "row")) {
        out->unit = word.size ? WR_SLACK_ROWS : WR_SLACK_NUMBER;
        return wr_parse_bigint((wr_str){text.data, digits}, &out->amount);
    }
    double bare;
    wr_interval interval;
    if (wr_parse_double(text, &bare) || !wr_parse_interval(text, &interval)) return false;
    const wr_i128 span = wr_interval_span(interval);
    out->unit = WR_SLACK_MICROS;
    out->amount = (int64_t)span;
    return !interval.months && span >= 0 && span <= INT64_MAX;
}

wr_status wr_typed_slack_parse(const char *text, wr_typed_slack *out, wr_error *err) {
    out->text = text;
    if (read_slack(wr_str_trim(wr_str_of(text)), out)) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "%s is not a slack", wr_quote(wr_str_of(text)).text);
    wr_error_hint(err, "--slack takes a duration of up to weeks, such as 5s or '2 minutes'; a "
                       "count, such as '100 rows'; or, on a BIGINT, a whole number.");
    return WR_BAD_SCRIPT;
}

wr_status wr_typed_slack_ticks(wr_typed_slack slack, wr_scale scale, int64_t *out, wr_error *err) {
    const wr_quoted typed = wr_quote(wr_str_of(slack.text));
    wr_i128 ticks = slack.amount;
    if (slack.unit == WR_SLACK_NUMBER && ticks && scale.kind == WR_TIMESTAMP)
        return WR_FAIL(err, WR_BAD_SCRIPT, "--slack %s needs a unit, as in 5s or '100 rows'",
                       typed.text);
    if (slack.unit == WR_SLACK_MICROS && ticks) {
        if (!scale.tick_ns) {
            wr_error_set(err, WR_BAD_SCRIPT, "--slack %s is a duration, but the time is a BIGINT",
                         typed.text);
            wr_error_hint(err, "Give a plain number. If the column counts from 1970, name its "
                               "unit, as in --with time_format=epoch_ms.");
            return WR_BAD_SCRIPT;
        }
        if (ticks * 1000 % scale.tick_ns)
            return WR_FAIL(err, WR_BAD_SCRIPT, "--slack %s must be whole %ss, as the time is",
                           typed.text, wr_scale_tick_name(scale));
        ticks = ticks * 1000 / scale.tick_ns;
    }
    if (ticks > WR_LENGTH_MAX)
        return WR_FAIL(err, WR_BAD_SCRIPT, "--slack %s is too large", typed.text);
    *out = (int64_t)ticks;
    return WR_OK;
}
