#include "format/time_spelling.h"

#include "data/parse_parts.h"

#include <math.h>

// The field that stands for all the codes of one part of a time.
static wr_time_field part_of(wr_time_field field) {
    switch (field) {
    case WR_TIME_SHORT_YEAR: return WR_TIME_YEAR;
    case WR_TIME_MONTH_NAME: return WR_TIME_MONTH;
    case WR_TIME_HOUR_OF_12: return WR_TIME_HOUR;
    default: return field;
    }
}

static wr_status refuse_format(const wr_time_item *item, const char *fault, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "%s in time_format %s", wr_quote(item->text).text, fault);
    wr_error_hint(err, "The codes are as in '%%Y-%%m-%%d %%H:%%M:%%S': %%m is the month, and %%M "
                       "the minute. A clock of twelve hours is '%%I:%%M %%p'.");
    return WR_BAD_SCRIPT;
}

wr_status wr_time_format_check(const wr_time_pattern *pattern, wr_error *err) {
    static const struct {
        wr_time_field field, needed;
        const char *fault;
    } needs[] = {{WR_TIME_DAY, WR_TIME_MONTH, "is a day with no month"},
                 {WR_TIME_MINUTE, WR_TIME_HOUR, "is a minute with no hour"},
                 {WR_TIME_SECOND, WR_TIME_MINUTE, "is a second with no minute"},
                 {WR_TIME_HOUR_OF_12, WR_TIME_MERIDIEM, "is an hour with no AM or PM"}};
    const wr_time_item *const end = pattern->items + pattern->count;
    bool has[WR_TIME_ISO_YEAR] = {false};
    for (const wr_time_item *item = pattern->items; item < end; item++) {
        const wr_time_field part = part_of(item->field);
        if (part != WR_TIME_LITERAL && has[part])
            return refuse_format(item, "reads the same part of a time as an earlier code", err);
        has[part] = true;
    }
    for (const wr_time_item *item = pattern->items; item < end; item++) {
        for (size_t at = 0; at < WR_COUNT(needs); at++) {
            if (item->field == needs[at].field && !has[needs[at].needed])
                return refuse_format(item, needs[at].fault, err);
        }
    }
    return WR_OK;
}

static void note_field(wr_time_rules *rules, wr_time_field field) {
    bool year = part_of(field) == WR_TIME_YEAR, epoch = field == WR_TIME_EPOCH;
    rules->has_year |= year || epoch;
    rules->has_clock |= field >= WR_TIME_HOUR;
    rules->has_offset |= epoch || field == WR_TIME_OFFSET || field == WR_TIME_ZONE;
    if (rules->order) return;
    rules->order = year                     ? WR_YEAR_FIRST
                   : field == WR_TIME_MONTH ? WR_MONTH_FIRST
                   : field == WR_TIME_DAY   ? WR_DAY_FIRST
                                            : WR_ORDER_UNKNOWN;
}

wr_status wr_time_rules_init(wr_time_rules *rules, const wr_format_options *options,
                             wr_arena *arena, wr_error *err) {
    *rules = (wr_time_rules){.zone = options->time_zone,
                             .year_start = options->year_start,
                             .epoch_unit_ns = options->epoch_unit_ns,
                             .serial_days = options->serial_days};
    if (!options->time_pattern.size) return WR_OK;
    wr_time_pattern *pattern = WR_NEW_RAW(arena, wr_time_pattern, 1);
    if (!pattern) return wr_error_no_memory(err);
    WR_TRY(wr_time_pattern_compile(options->time_pattern, WR_LIKE_STRFTIME, true, pattern, err));
    rules->pattern = pattern;
    bool has_day = false, has_month = false;
    for (uint32_t at = 0; at < pattern->count; at++) {
        const wr_time_item *item = &pattern->items[at];
        const wr_time_field field = item->field;
        note_field(rules, field);
        rules->contradicts_iso |=
            field == WR_TIME_MONTH && has_day && rules->order == WR_YEAR_FIRST;
        if (field == WR_TIME_LITERAL && memchr(item->text.data, ':', item->text.size)) {
            rules->has_odd_clock = !at || at + 1 == pattern->count ||
                                   item[-1].field != WR_TIME_MINUTE ||
                                   item[1].field != WR_TIME_SECOND;
        }
        has_day |= field == WR_TIME_DAY;
        has_month |= field == WR_TIME_MONTH;
    }
    if (!has_day || !has_month) rules->order = WR_ORDER_UNKNOWN; // it says nothing of 03/04/2024
    return WR_OK;
}

static wr_time_verdict within_range(wr_i128 time, int64_t *out) {
    *out = (int64_t)time;
    return time >= WR_TIMESTAMP_MIN && time <= WR_TIMESTAMP_MAX ? WR_TIME_READ : WR_TIME_UNREADABLE;
}

// `zone` is NULL for a time that is in UTC already. Spreadsheets and data frames write a date as
// its midnight.
static wr_time_verdict place(int64_t wall, const wr_zone *zone, wr_kind kind, int64_t *out) {
    if (kind == WR_TIMESTAMP) return within_range(zone ? wr_zone_from_wall(zone, wall) : wall, out);
    if (wall % WR_US_PER_DAY) return WR_TIME_NOT_MIDNIGHT;
    *out = wall / WR_US_PER_DAY;
    return *out >= WR_DATE_MIN && *out <= WR_DATE_MAX ? WR_TIME_READ : WR_TIME_UNREADABLE;
}

// ---- Numbers

wr_str wr_time_as_number(wr_str text, wr_plain_number *room) {
    bool has_comma = memchr(text.data, ',', text.size) && !wr_number_lone_mark(text) &&
                     wr_number_rewrite(text, ',', room);
    return has_comma ? wr_plain_number_text(room) : text;
}

bool wr_number_starts_with_date(wr_str text) {
    int64_t days;
    return text.size >= 8 && wr_count_digits(text) == text.size &&
           (!memcmp(text.data, "19", 2) || !memcmp(text.data, "20", 2)) &&
           wr_parse_date((wr_str){text.data, 8}, &days);
}

bool wr_number_is_date_and_hour(wr_str text) {
    return text.size == 10 && wr_number_starts_with_date(text) &&
           memcmp(text.data + 8, "24", 2) <= 0;
}

bool wr_time_is_likely_epoch(const wr_time_rules *rules, wr_str text) {
    const double year_2000_ns = 946684800e9, year_2100_ns = 4102444800e9;
    wr_plain_number room;
    double number;
    if (!rules->epoch_unit_ns || !wr_parse_double(wr_time_as_number(text, &room), &number))
        return false;
    number *= (double)rules->epoch_unit_ns;
    return number >= year_2000_ns && number < year_2100_ns;
}

// For a column in which the sample had no value: the unit that makes this one a time between 2001
// and 2286, or 0 if there is none. Zero is the same in every unit.
static int64_t evident_unit_ns(wr_str text) {
    double number;
    if (!wr_parse_double(text, &number) || wr_number_is_date_and_hour(text)) return 0;
    for (int64_t unit = 1; unit <= 1000000000; unit *= 1000) {
        double seconds = number * (double)unit / 1e9;
        if (number == 0 || (seconds >= 1e9 && seconds < 1e10)) return unit;
    }
    return 0;
}

static bool count_micros(const wr_time_spelling *spelling, wr_str text, wr_i128 *out) {
    if (!spelling->unit_is_open && !spelling->epoch_unit_ns) return false;
    wr_plain_number room;
    text = wr_time_as_number(text, &room);
    int64_t unit_ns = spelling->unit_is_open ? evident_unit_ns(text) : spelling->epoch_unit_ns;
    int exponent = wr_epoch_exponent(unit_ns);
    bool rounded;
    wr_type micros = {WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, (uint8_t)WR_MAX(exponent, 0)};
    if (!unit_ns || !wr_parse_decimal(text, micros, out, &rounded)) return false;
    if (exponent < 0) *out = (*out + (*out < 0 ? -500 : 500)) / 1000;
    return true;
}

// Spreadsheets keep milliseconds, and disagree about the days before March 1900.
static bool count_serial(wr_str text, int64_t *wall) {
    enum { MARCH_1900 = 61, JANUARY_1970 = 25569 };
    wr_plain_number room;
    double days;
    if (!wr_parse_double(wr_time_as_number(text, &room), &days) ||
        !(days >= MARCH_1900 && days < 1e7))
        return false;
    *wall = llround((days - JANUARY_1970) * 86400e3) * 1000;
    return true;
}

// ---- Text

static int32_t year_of_month(const wr_time_rules *rules, int32_t month) {
    return rules->year_start.year + (month < rules->year_start.month);
}

// With no year in the pattern, *out is in a leap year until one is chosen.
static bool match_pattern(const wr_time_rules *rules, wr_str text, int64_t *out) {
    // %Y would take the 24 of 03/04/24 as it stands.
    const int64_t year_100 = wr_days_from_civil((wr_civil){100, 1, 1}) * WR_US_PER_DAY;
    return rules->pattern && wr_time_pattern_read_in(rules->pattern, text, 2000, out) &&
           *out >= year_100;
}

bool wr_time_matches_pattern(const wr_time_rules *rules, wr_str text) {
    int64_t time;
    return match_pattern(rules, text, &time);
}

static wr_time_verdict place_matched(const wr_time_rules *rules, wr_kind kind, wr_str text,
                                     int64_t time, int64_t *out) {
    if (!rules->has_year) {
        if (!rules->year_start.year) return WR_TIME_NO_YEAR;
        int32_t month = wr_civil_from_days(wr_floor_div(time, WR_US_PER_DAY)).month;
        if (!wr_time_pattern_read_in(rules->pattern, text, year_of_month(rules, month), &time))
            return WR_TIME_UNREADABLE;
    }
    return place(time, rules->has_offset ? NULL : rules->zone, kind, out);
}

wr_date_order wr_time_shown_order(const wr_written_time *time) {
    wr_date_order shown = WR_ORDER_UNKNOWN;
    for (wr_date_order order = WR_DAY_FIRST; order < WR_ORDER_COUNT; order++) {
        if (!time->dates[order].month) continue;
        if (shown) return WR_ORDER_UNKNOWN;
        shown = order;
    }
    return shown;
}

wr_time_verdict wr_time_choose_date(const wr_written_time *time, wr_date_order order,
                                    wr_civil *out) {
    *out = time->dates[time->mark ? order : WR_ORDER_UNKNOWN];
    if (out->month) return WR_TIME_READ;
    if (order) return WR_TIME_OTHER_ORDER;
    if (wr_time_shown_order(time)) return WR_TIME_NEW_ORDER; // the next row might show the other
    for (order = WR_DAY_FIRST; order < WR_ORDER_COUNT; order++) {
        const wr_civil *date = &time->dates[order];
        if (!date->month) continue;
        if (out->month && memcmp(out, date, sizeof *date) != 0) return WR_TIME_TWO_WAYS;
        *out = *date;
    }
    return WR_TIME_READ;
}

static wr_time_verdict place_written(const wr_time_rules *rules, wr_date_order order, wr_kind kind,
                                     const wr_written_time *time, int64_t *out) {
    wr_civil date;
    wr_time_verdict verdict = wr_time_choose_date(time, order, &date);
    if (verdict != WR_TIME_READ) return verdict;
    if (!date.year) {
        if (!rules->year_start.year) return WR_TIME_NO_YEAR;
        date.year = year_of_month(rules, date.month);
        if (date.day > wr_days_in_month(date.year, date.month)) return WR_TIME_UNREADABLE;
    }
    if (kind == WR_DATE && (time->clock || time->offset)) return WR_TIME_NOT_MIDNIGHT;
    int64_t wall = wr_days_from_civil(date) * WR_US_PER_DAY + time->clock;
    return place(wall - time->offset, time->has_offset ? NULL : rules->zone, kind, out);
}

wr_time_verdict wr_time_read(const wr_time_rules *rules, const wr_time_spelling *spelling,
                             wr_kind kind, wr_str text, int64_t *out) {
    int64_t time;
    if (rules->pattern && match_pattern(rules, text, &time))
        return place_matched(rules, kind, text, time, out);
    if (spelling->by_pattern) return WR_TIME_UNREADABLE;
    wr_i128 micros;
    if (kind == WR_TIMESTAMP && count_micros(spelling, text, &micros))
        return within_range(micros, out);
    if (spelling->serial_days && count_serial(text, &time))
        return place(time, rules->zone, kind, out);
    wr_written_time written;
    if (wr_parse_written_time(text, &written))
        return place_written(rules, spelling->order, kind, &written, out);
    if (kind == WR_DATE) return wr_parse_date(text, out) ? WR_TIME_READ : WR_TIME_UNREADABLE;
    return wr_parse_timestamp(text, rules->zone, out) ? WR_TIME_READ : WR_TIME_UNREADABLE;
}
