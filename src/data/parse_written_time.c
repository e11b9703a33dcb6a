#include "data/parse_written_time.h"

#include "data/parse_parts.h"

static const char *const months[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

// A name, or at least its first three letters. Returns its place, counting from 1, or 0.
static int32_t take_name(wr_str *text, const char *const *names, int32_t count) {
    wr_str rest = *text, word = wr_take_word(&rest);
    if (word.size < 3) return 0;
    for (int32_t at = 0; at < count; at++) {
        size_t same = 0;
        while (same < word.size && (word.data[same] | 0x20) == names[at][same]) same++;
        if (same < word.size) continue;
        (void)wr_take(&rest, '.');
        *text = rest;
        return at + 1;
    }
    return 0;
}

static bool take_keyword(wr_str *text, const char *keyword) {
    wr_str rest = *text;
    if (!wr_is_word(wr_take_word(&rest), keyword)) return false;
    *text = rest;
    return true;
}

// What stands between the parts of a date that has a name in it.
static void take_gap(wr_str *text) {
    (void)(wr_take(text, '/') || wr_take(text, '-') || wr_take(text, ',') || wr_take(text, '.'));
    wr_take_spaces(text);
}

typedef struct {
    int32_t value;
    size_t digits;
} part;

// A day, a month or a year.
static bool take_part(wr_str *text, part *out) {
    out->digits = wr_count_digits(*text);
    return out->digits != 3 && out->digits <= 4 && wr_take_number(text, 1, 4, &out->value);
}

static void take_ordinal_ending(wr_str *text) {
    if (!text->size || (*text->data | 0x20) < 'n') return;
    (void)(take_keyword(text, "th") || take_keyword(text, "st") || take_keyword(text, "nd") ||
           take_keyword(text, "rd"));
}

// Adds the reading if there is such a date. A year with no digits is one that was not written.
static bool offer(wr_written_time *time, wr_date_order order, part year, part month, part day) {
    enum { SHORT_YEAR_PIVOT = 69 }; // as in POSIX
    if (year.digits == 2) year.value += year.value < SHORT_YEAR_PIVOT ? 2000 : 1900;
    if (year.digits == 1 || (year.digits && !year.value) || month.digits > 2 || day.digits > 2 ||
        month.value < 1 || month.value > 12 || day.value < 1 ||
        (day.value > 28 && day.value > wr_days_in_month(year.value, month.value)))
        return false;
    time->dates[order] = (wr_civil){year.value, month.value, day.value};
    time->short_year = year.digits == 2;
    return true;
}

// What follows the first number and its mark in 03/04/2024, 3.4.24 or 2024/03/04.
static bool take_numbered_date(wr_str *text, part first, char mark, wr_written_time *time) {
    part second, third;
    if (!take_part(text, &second) || !wr_take(text, mark) || !take_part(text, &third)) return false;
    if (first.digits == 4) return offer(time, WR_ORDER_UNKNOWN, first, second, third);
    time->mark = mark;
    bool any = offer(time, WR_DAY_FIRST, third, second, first);
    any |= offer(time, WR_MONTH_FIRST, third, first, second);
    if (second.digits == 2 && third.digits == 2)
        any |= offer(time, WR_YEAR_FIRST, first, second, third);
    return any;
}

// 'Z', 'UTC', 'EST', '+0100', 'GMT+0100' or '+0100 CET'. Names that stand for several zones, such
// as IST, are not taken; CST is only where RFC 2822 defines it.
static bool take_zone(wr_str *text, bool in_mail, wr_written_time *time) {
    static const struct {
        const char *name;
        int hours;
    } zones[] = {{"gmt", 0},  {"utc", 0},  {"z", 0},    {"ut", 0},   {"est", -5},
                 {"edt", -4}, {"cst", -6}, {"cdt", -5}, {"mst", -7}, {"mdt", -6},
                 {"pst", -8}, {"pdt", -7}, {"wet", 0},  {"west", 1}, {"cet", 1},
                 {"cest", 2}, {"eet", 2},  {"eest", 3}, {"jst", 9}};
    wr_take_spaces(text);
    wr_str name = wr_take_word(text);
    if (name.size) {
        size_t at = 0;
        while (at < WR_COUNT(zones) && !wr_is_word(name, zones[at].name)) at++;
        if (at == WR_COUNT(zones) || (!in_mail && wr_is_word(name, "cst"))) return false;
        time->has_offset = true;
        time->offset = zones[at].hours * WR_US_PER_HOUR;
    }
    bool west = wr_take(text, '-');
    if (!west && !wr_take(text, '+')) return true;
    if (time->offset || !wr_take_clock(text, &time->offset)) return false;
    if (time->offset % WR_US_PER_SECOND || time->offset >= 16 * WR_US_PER_HOUR) return false;
    time->has_offset = true;
    if (west) time->offset = -time->offset;
    if (wr_take(text, ' ')) (void)wr_take_word(text);
    return true;
}

// 'a' for AM or a.m., 'p' for PM or p.m., else 0.
static char take_meridiem(wr_str *text) {
    wr_str rest = *text;
    (void)(wr_take(&rest, ' ') || wr_take_text(&rest, WR_STR("\u202F")));
    char half = wr_take_letter(&rest, 'a') ? 'a' : wr_take_letter(&rest, 'p') ? 'p' : '\0';
    (void)wr_take(&rest, '.');
    if (!half || !wr_take_letter(&rest, 'm')) return '\0';
    (void)wr_take(&rest, '.');
    *text = rest;
    return half;
}

static bool starts_with_clock(wr_str text) {
    size_t digits = wr_count_digits(text);
    return digits - 1 < 2 && digits < text.size && text.data[digits] == ':';
}

// 15:04:05, 3:04 PM or 3pm, and perhaps a zone.
static bool take_time_of_day(wr_str *text, bool in_mail, wr_written_time *time) {
    bool has_minutes = starts_with_clock(*text);
    int32_t hour = 0;
    if (has_minutes ? !wr_take_clock(text, &time->clock) : !wr_take_number(text, 1, 2, &hour))
        return false;
    time->clock += hour * WR_US_PER_HOUR;
    time->has_clock = true;
    char half = take_meridiem(text);
    if (half) {
        if (time->clock < WR_US_PER_HOUR || time->clock >= 13 * WR_US_PER_HOUR) return false;
        time->clock = time->clock % (12 * WR_US_PER_HOUR) + (half == 'p' ? 12 * WR_US_PER_HOUR : 0);
    }
    return (has_minutes || half) && take_zone(text, in_mail, time);
}

// What follows the month and day. In syslog the clock comes next, and in C's ctime() the year
// after that.
static bool take_year(wr_str *text, int32_t month, part day, wr_written_time *time) {
    part year = {0};
    take_ordinal_ending(text);
    take_gap(text);
    if (starts_with_clock(*text)) {
        if (!take_time_of_day(text, false, time)) return false;
        wr_take_spaces(text);
        if (text->size && (!take_part(text, &year) || year.digits != 4)) return false;
    } else if (!take_part(text, &year)) {
        return false;
    }
    return offer(time, WR_ORDER_UNKNOWN, year, (part){month, 2}, day);
}

static bool take_date(wr_str *text, bool *in_mail, wr_written_time *time) {
    part first, day;
    if (!wr_count_digits(*text)) {
        int32_t month = take_name(text, months, 12);
        take_gap(text);
        return month && take_part(text, &day) && take_year(text, month, day, time);
    }
    if (!take_part(text, &first) || text->size < 2) return false;
    char mark = text->data[0];
    if ((mark == '/' || mark == '.' || mark == '-') && wr_is_digit(text->data[1])) {
        wr_advance(text, 1);
        return take_numbered_date(text, first, mark, time);
    }
    take_ordinal_ending(text);
    take_gap(text);
    int32_t month = take_name(text, months, 12);
    *in_mail = mark == ' ' && first.digits != 4;
    if (!month || first.digits != 4) return month && take_year(text, month, first, time);
    take_gap(text);
    return take_part(text, &day) && offer(time, WR_ORDER_UNKNOWN, first, (part){month, 2}, day);
}

static bool take_gap_before_clock(wr_str *text) {
    if (wr_take(text, ':') || wr_take_letter(text, 't')) return true;
    (void)wr_take(text, ',');
    if (!wr_take(text, ' ')) return false;
    wr_take_spaces(text);
    if (!wr_count_digits(*text) && (wr_take(text, '-') || take_keyword(text, "at")))
        wr_take_spaces(text);
    return true;
}

static bool is_enclosed(wr_str text, char open, char close) {
    return text.size >= 2 && text.data[0] == open && text.data[text.size - 1] == close;
}

bool wr_parse_written_time(wr_str text, wr_written_time *out) {
    *out = (wr_written_time){0};
    if (is_enclosed(text, '[', ']')) text = (wr_str){text.data + 1, text.size - 2};
    if (take_name(&text, weekdays, 7)) take_gap(&text);
    bool in_mail = false;
    if (!take_date(&text, &in_mail, out)) return false;
    if (text.size && !out->has_clock &&
        (!take_gap_before_clock(&text) || !take_time_of_day(&text, in_mail, out)))
        return false;
    wr_take_spaces(&text);
    // Mail and JavaScript name the zone after its offset in one way, and Java in another.
    return !text.size ||
           (out->has_offset && (is_enclosed(text, '(', ')') || is_enclosed(text, '[', ']')));
}
