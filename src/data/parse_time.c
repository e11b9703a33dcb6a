// Dates, timestamps and intervals.
#include "data/parse_parts.h"

enum { BILLION = 1000000000 };

// The digits after a decimal point, in billionths.
static bool take_fraction(wr_str *text, int64_t *out) {
    size_t count = wr_count_digits(*text), kept = WR_MIN(count, 9);
    int32_t digits;
    if (!wr_take_number(text, 1, kept, &digits)) return false;
    wr_advance(text, count - kept);
    *out = digits * (int64_t)wr_powers_of_ten[9 - kept];
    return true;
}

// 2024-03-01, 2024-3-1 or 20240301.
static bool take_date(wr_str *text, int64_t *days) {
    wr_civil date;
    if (!wr_take_number(text, 4, 4, &date.year)) return false;
    bool dashes = wr_take(text, '-');
    size_t least = dashes ? 1 : 2;
    if (!wr_take_number(text, least, 2, &date.month) || (dashes && !wr_take(text, '-')) ||
        !wr_take_number(text, least, 2, &date.day))
        return false;
    if (date.year < 1 || date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > wr_days_in_month(date.year, date.month))
        return false;
    *days = wr_days_from_civil(date);
    return true;
}

bool wr_parse_date(wr_str text, int64_t *out) {
    return take_date(&text, out) && text.size == 0;
}

// As in PostgreSQL, a leap second runs into the next minute.
bool wr_take_clock(wr_str *text, int64_t *micros) {
    int32_t hour, minute = 0, second = 0;
    int64_t nanos = 0;
    size_t digits = wr_count_digits(*text);
    if (!wr_take_number(text, 1, 2, &hour)) return false;
    bool colons = wr_take(text, ':');
    if (!colons && digits % 2) return false;
    if ((colons || digits > 2) && !wr_take_number(text, 2, 2, &minute)) return false;
    if (colons ? wr_take(text, ':') : digits > 4) {
        if (!wr_take_number(text, 2, 2, &second)) return false;
        if ((wr_take(text, '.') || wr_take(text, ',')) && !take_fraction(text, &nanos))
            return false;
    }
    *micros = hour * WR_US_PER_HOUR + minute * WR_US_PER_MINUTE + second * WR_US_PER_SECOND +
              (nanos + 500) / 1000;
    return minute < 60 && second <= 60 && (hour < 24 || *micros == WR_US_PER_DAY);
}

bool wr_parse_utc_offset(wr_str text, int64_t *out) {
    wr_take_spaces(&text);
    *out = 0;
    if (wr_is_word(text, "z") || wr_is_word(text, "utc") || wr_is_word(text, "gmt")) return true;
    bool west = wr_take(&text, '-');
    if (!west && !wr_take(&text, '+')) return false;
    if (!wr_take_clock(&text, out) || text.size || *out % WR_US_PER_SECOND) return false;
    if (*out >= 16 * WR_US_PER_HOUR) return false;
    if (west) *out = -*out;
    return true;
}

bool wr_parse_timestamp(wr_str text, const wr_zone *zone, int64_t *out) {
    int64_t days, micros = 0, offset = 0;
    if (!take_date(&text, &days)) return false;
    if (text.size) {
        if (!wr_take_letter(&text, 't') && !wr_take(&text, ' ')) return false;
        wr_take_spaces(&text);
        if (!wr_take_clock(&text, &micros)) return false;
    }
    if (text.size && !wr_parse_utc_offset(text, &offset)) return false;
    int64_t wall = days * WR_US_PER_DAY + micros;
    *out = zone && !text.size ? wr_zone_from_wall(zone, wall) : wall - offset;
    return *out >= WR_TIMESTAMP_MIN && *out <= WR_TIMESTAMP_MAX;
}

// An interval being added up. Amounts are in billionths of a unit.
typedef struct {
    wr_i128 months, days, micros;
} interval_sum;

typedef struct {
    const char *names[6];
    wr_interval length;
} interval_unit;

static const interval_unit units[] = {
    {{"us", "usec", "usecs", "microsecond", "microseconds"}, {.micros = 1}},
    {{"ms", "msec", "msecs", "millisecond", "milliseconds"}, {.micros = 1000}},
    {{"s", "sec", "secs", "second", "seconds", ""}, {.micros = WR_US_PER_SECOND}},
    {{"m", "min", "mins", "minute", "minutes"}, {.micros = WR_US_PER_MINUTE}},
    {{"h", "hr", "hrs", "hour", "hours"}, {.micros = WR_US_PER_HOUR}},
    {{"d", "day", "days"}, {.days = 1}},
    {{"w", "week", "weeks"}, {.days = 7}},
    {{"mon", "mons", "month", "months"}, {.months = 1}},
    {{"quarter", "quarters"}, {.months = 3}},
    {{"y", "yr", "yrs", "year", "years"}, {.months = 12}},
    {{"decade", "decades"}, {.months = 120}},
    {{"century", "centuries"}, {.months = 1200}},
};

static const wr_interval *find_unit(wr_str name) {
    for (const interval_unit *unit = units; unit < units + WR_COUNT(units); unit++) {
        for (size_t at = 0; at < WR_COUNT(unit->names) && unit->names[at]; at++) {
            if (wr_is_word(name, unit->names[at])) return &unit->length;
        }
    }
    return NULL;
}

static wr_i128 round_billionths(wr_i128 amount) {
    return (amount + (amount < 0 ? -BILLION : BILLION) / 2) / BILLION;
}

// As in PostgreSQL, a fraction spills into the next smaller field, but that of a year rounds to
// whole months.
static bool add_amount(interval_sum *sum, wr_i128 amount, wr_str unit_name) {
    const wr_interval *unit = find_unit(unit_name);
    if (!unit) return false;
    wr_i128 months = amount * unit->months;
    if (unit->months >= 12) months = round_billionths(months) * BILLION;
    wr_i128 days = amount * unit->days + months % BILLION * 30;
    wr_i128 micros = amount * unit->micros + days % BILLION * WR_US_PER_DAY;
    sum->months += months / BILLION;
    sum->days += days / BILLION;
    sum->micros += round_billionths(micros);
    return sum->months == (int32_t)sum->months && sum->days == (int32_t)sum->days &&
           sum->micros == (int64_t)sum->micros;
}

static int take_sign(wr_str *text) {
    if (wr_take(text, '-')) return -1;
    (void)wr_take(text, '+');
    return 1;
}

static bool take_amount(wr_str *text, wr_i128 *out) {
    size_t count = wr_count_digits(*text);
    int64_t fraction = 0;
    wr_i128 whole = 0;
    for (size_t at = 0; at < count; at++) {
        whole = whole * 10 + (text->data[at] - '0');
        if (whole > UINT64_MAX) return false;
    }
    if (count) wr_advance(text, count);
    bool has_fraction = wr_take(text, '.') && take_fraction(text, &fraction);
    *out = whole * BILLION + fraction;
    return count || has_fraction;
}

// What follows the P of P1Y2M3DT4H5M6S.
static bool add_iso_interval(wr_str text, int sign, interval_sum *sum) {
    bool in_time = false;
    do {
        in_time = in_time || wr_take_letter(&text, 't');
        int own_sign = take_sign(&text);
        wr_i128 amount;
        if (!take_amount(&text, &amount) || !text.size) return false;
        wr_str unit = {text.data, 1};
        wr_advance(&text, 1);
        if (!strchr(in_time ? "hms" : "ymwd", *unit.data | 0x20)) return false;
        if (!in_time && wr_is_word(unit, "m")) unit = WR_STR("month");
        if (!add_amount(sum, amount * sign * own_sign, unit)) return false;
    } while (text.size);
    return true;
}

// What follows the hours and the colon of 02:30 or 02:30:00.5.
static bool add_clock(wr_str *text, int sign, wr_i128 hours, interval_sum *sum) {
    int32_t minutes;
    wr_i128 seconds = 0;
    if (!wr_take_number(text, 1, 2, &minutes) ||
        (wr_take(text, ':') && !take_amount(text, &seconds)))
        return false;
    if (hours % BILLION || minutes >= 60 || seconds >= (wr_i128)60 * BILLION) return false;
    return add_amount(sum, sign * ((hours * 60 + (wr_i128)minutes * BILLION) * 60 + seconds),
                      WR_STR("s"));
}

static bool add_spelled_interval(wr_str text, interval_sum *sum) {
    int direction = 1;
    if (text.size > 4 && wr_is_word((wr_str){text.data + text.size - 4, 4}, " ago")) {
        text.size -= 4;
        direction = -1;
    }
    (void)wr_take(&text, '@');
    wr_take_spaces(&text);
    do {
        int sign = direction * take_sign(&text);
        wr_i128 amount;
        if (!take_amount(&text, &amount)) return false;
        if (wr_take(&text, ':')) {
            if (!add_clock(&text, sign, amount, sum)) return false;
        } else {
            wr_take_spaces(&text);
            wr_str unit = wr_take_word(&text);
            if (!unit.size && text.size) return false; // only the last number may be bare
            if (!add_amount(sum, sign * amount, unit)) return false;
        }
        (void)wr_take(&text, ',');
        wr_take_spaces(&text);
    } while (text.size);
    return true;
}

bool wr_parse_interval(wr_str text, wr_interval *out) {
    interval_sum sum = {0};
    wr_str iso = text;
    int sign = take_sign(&iso);
    if (!(wr_take_letter(&iso, 'p') ? add_iso_interval(iso, sign, &sum)
                                    : add_spelled_interval(text, &sum)))
        return false;
    *out = (wr_interval){(int64_t)sum.micros, (int32_t)sum.days, (int32_t)sum.months};
    return true;
}
