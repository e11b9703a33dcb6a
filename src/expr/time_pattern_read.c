// Spaces in a pattern match any number of spaces. As in PostgreSQL, to_char's language also lets
// any punctuation stand for any other, and lets the text end before the pattern does.
#include "data/parse.h"
#include "expr/time.h"
#include "expr/time_pattern.h"

typedef struct {
    wr_str text;
    size_t at;
    bool loose;
    int32_t year;  // unless the text has one
    uint32_t seen; // a bit for each field
    int64_t values[WR_TIME_ISO_YEAR];
    bool west; // the sign of the offset's hours, which its minutes share
} reader;

static char peek(const reader *in) {
    return in->at < in->text.size ? in->text.data[in->at] : '\0';
}

static bool take(reader *in, char c) {
    bool found = in->at < in->text.size && in->text.data[in->at] == c;
    in->at += found;
    return found;
}

static void skip_spaces(reader *in) {
    while (peek(in) == ' ' || peek(in) == '\t') in->at++;
}

static bool is_punctuation(char c) {
    return c > ' ' && c < 0x7F && !wr_is_digit(c) && !((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

// Returns how many digits it took.
static int take_digits(reader *in, int most, int64_t *out) {
    int count = 0;
    for (*out = 0; count < most && wr_is_digit(peek(in)); count++)
        *out = *out * 10 + (in->text.data[in->at++] - '0');
    return count;
}

static bool take_letters(reader *in, const char *word, size_t size) {
    if (size > in->text.size - in->at) return false;
    for (size_t at = 0; at < size; at++) {
        if ((in->text.data[in->at + at] | 0x20) != (word[at] | 0x20)) return false;
    }
    in->at += size;
    return true;
}

// Whole, or its first three letters. *out counts from 1.
static bool take_name(reader *in, const char *const *names, size_t count, int64_t *out) {
    for (size_t at = 0; at < count; at++) {
        size_t size = strlen(names[at]);
        *out = (int64_t)at + 1;
        if (take_letters(in, names[at], size) || take_letters(in, names[at], WR_MIN(size, 3)))
            return true;
    }
    return false;
}

// In minutes east; with `whole`, it may have minutes of its own.
static bool take_offset(reader *in, bool whole, int64_t *out) {
    int64_t hours, minutes = 0;
    *out = 0;
    if (whole && take(in, 'Z')) return true;
    in->west = take(in, '-');
    if ((!in->west && !take(in, '+')) || !take_digits(in, 2, &hours) || hours > 23) return false;
    if (whole && (take(in, ':') || wr_is_digit(peek(in)))) {
        if (take_digits(in, 2, &minutes) < 2 || minutes > 59) return false;
    }
    *out = (hours * 60 + minutes) * (in->west ? -1 : 1);
    return true;
}

static bool take_literal(reader *in, wr_str literal, bool before_sign) {
    for (size_t at = 0; at < literal.size; at++) {
        char c = literal.data[at];
        if (c == ' ' || (in->loose && is_punctuation(c))) {
            skip_spaces(in);
            bool is_sign = before_sign && (peek(in) == '-' || peek(in) == '+');
            in->at += in->loose && is_punctuation(peek(in)) && !is_sign;
        } else if (!take(in, c)) {
            return in->loose && in->at == in->text.size;
        }
    }
    return true;
}

static bool take_field(reader *in, const wr_time_item *item, int64_t *out) {
    static const char *const meridiems[] = {"AM", "PM"}, *const zones[] = {"UTC", "GMT", "Z"};
    switch (item->field) {
    case WR_TIME_MONTH_NAME: return take_name(in, wr_month_names, 12, out);
    case WR_TIME_WEEKDAY_NAME: return take_name(in, wr_weekday_names, 7, out);
    case WR_TIME_MERIDIEM: return take_name(in, meridiems, WR_COUNT(meridiems), out);
    case WR_TIME_ZONE: return take_name(in, zones, WR_COUNT(zones), out);
    case WR_TIME_OFFSET:
    case WR_TIME_OFFSET_HOURS: return take_offset(in, item->field == WR_TIME_OFFSET, out);
    case WR_TIME_FRACTION: {
        int digits = take_digits(in, item->width, out);
        *out = (*out * (int64_t)wr_powers_of_ten[9 - digits] + 500) / 1000;
        return digits;
    }
    case WR_TIME_EPOCH: {
        bool negative = take(in, '-'), any = take_digits(in, 12, out);
        if (negative) *out = -*out;
        return any;
    }
    default: {
        bool any = take_digits(in, item->width, out);
        static const char *const suffixes[] = {"st", "nd", "rd", "th"};
        return any &&
               (!item->ordinal || take_name(in, suffixes, WR_COUNT(suffixes), &(int64_t){0}));
    }
    }
}

static bool has(const reader *in, wr_time_field field) {
    return in->seen >> field & 1;
}

static int64_t value_or(const reader *in, wr_time_field field, int64_t otherwise) {
    return has(in, field) ? in->values[field] : otherwise;
}

static bool day_of(const reader *in, int64_t *out) {
    int64_t short_year = in->values[WR_TIME_SHORT_YEAR], year = in->year;
    if (has(in, WR_TIME_SHORT_YEAR))
        year = short_year + (short_year < 69 + in->loose ? 2000 : 1900);
    wr_civil date = {(int32_t)value_or(in, WR_TIME_YEAR, year),
                     (int32_t)value_or(in, WR_TIME_MONTH, value_or(in, WR_TIME_MONTH_NAME, 1)),
                     (int32_t)value_or(in, WR_TIME_DAY, 1)};
    if (date.year < 1 || date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > wr_days_in_month(date.year, date.month))
        return false;
    *out = wr_days_from_civil(date);
    if (!has(in, WR_TIME_DAY_OF_YEAR)) return true;
    *out += in->values[WR_TIME_DAY_OF_YEAR] - wr_day_of_year(*out);
    return wr_civil_from_days(*out).year == date.year;
}

static bool time_of(const reader *in, int64_t *out) {
    const int64_t *values = in->values;
    if (has(in, WR_TIME_EPOCH)) {
        *out = values[WR_TIME_EPOCH] * WR_US_PER_SECOND + values[WR_TIME_FRACTION];
        return *out >= WR_TIMESTAMP_MIN && *out <= WR_TIMESTAMP_MAX;
    }
    int64_t days, hour = value_or(in, WR_TIME_HOUR_OF_12, values[WR_TIME_HOUR]);
    if (has(in, WR_TIME_HOUR_OF_12) || has(in, WR_TIME_MERIDIEM)) {
        if (hour < 1 || hour > 12) return false;
        hour = hour % 12 + (values[WR_TIME_MERIDIEM] == 2 ? 12 : 0);
    }
    if (!day_of(in, &days) || hour > 23 || values[WR_TIME_MINUTE] > 59 ||
        values[WR_TIME_SECOND] > 59 || values[WR_TIME_OFFSET_MINUTES] > 59)
        return false;
    int64_t offset = values[WR_TIME_OFFSET] + values[WR_TIME_OFFSET_HOURS] +
                     values[WR_TIME_OFFSET_MINUTES] * (in->west ? -1 : 1);
    *out = days * WR_US_PER_DAY + (hour * 60 + values[WR_TIME_MINUTE] - offset) * WR_US_PER_MINUTE +
           values[WR_TIME_SECOND] * WR_US_PER_SECOND + values[WR_TIME_FRACTION];
    return true;
}

bool wr_time_pattern_read_in(const wr_time_pattern *pattern, wr_str text, int32_t year,
                             int64_t *out) {
    reader in = {wr_str_trim(text), .loose = pattern->language == WR_LIKE_TO_CHAR, .year = year};
    for (uint32_t at = 0; at < pattern->count; at++) {
        const wr_time_item *item = &pattern->items[at];
        if (item->field == WR_TIME_LITERAL) {
            wr_time_field next = at + 1 < pattern->count ? item[1].field : WR_TIME_LITERAL;
            if (!take_literal(&in, item->text,
                              next == WR_TIME_OFFSET || next == WR_TIME_OFFSET_HOURS))
                return false;
            continue;
        }
        if (in.loose && in.seen && in.at == in.text.size) break;
        skip_spaces(&in);
        if (!take_field(&in, item, &in.values[item->field])) return false;
        in.seen |= UINT32_C(1) << item->field;
    }
    return in.at == in.text.size && time_of(&in, out);
}

bool wr_time_pattern_read(const wr_time_pattern *pattern, wr_str text, int64_t *out) {
    return wr_time_pattern_read_in(pattern, text, pattern->language == WR_LIKE_TO_CHAR ? 1 : 1900,
                                   out);
}
