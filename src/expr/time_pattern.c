#include "expr/time_pattern.h"

#include "data/parse.h"
#include "expr/utf8.h"

const char *const wr_month_names[12] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
const char *const wr_weekday_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                         "Friday", "Saturday", "Sunday"};

typedef struct {
    const char *code;
    wr_time_field field;
    uint8_t width;
} spelling;

static const spelling strftime_codes[] = {{"Y", WR_TIME_YEAR, 4},
                                          {"y", WR_TIME_SHORT_YEAR, 2},
                                          {"m", WR_TIME_MONTH, 2},
                                          {"B", WR_TIME_MONTH_NAME, 0},
                                          {"bh", WR_TIME_MONTH_NAME, 3},
                                          {"de", WR_TIME_DAY, 2},
                                          {"j", WR_TIME_DAY_OF_YEAR, 3},
                                          {"A", WR_TIME_WEEKDAY_NAME, 0},
                                          {"a", WR_TIME_WEEKDAY_NAME, 3},
                                          {"Hk", WR_TIME_HOUR, 2},
                                          {"Il", WR_TIME_HOUR_OF_12, 2},
                                          {"p", WR_TIME_MERIDIEM, 0},
                                          {"M", WR_TIME_MINUTE, 2},
                                          {"S", WR_TIME_SECOND, 2},
                                          {"g", WR_TIME_FRACTION, 3},
                                          {"f", WR_TIME_FRACTION, 6},
                                          {"n", WR_TIME_FRACTION, 9},
                                          {"s", WR_TIME_EPOCH, 0},
                                          {"z", WR_TIME_OFFSET, 0},
                                          {"Z", WR_TIME_ZONE, 0},
                                          {"G", WR_TIME_ISO_YEAR, 4},
                                          {"V", WR_TIME_ISO_WEEK, 2},
                                          {"u", WR_TIME_ISO_WEEKDAY, 1},
                                          {"w", WR_TIME_WEEKDAY_FROM_0, 1},
                                          {"U", WR_TIME_WEEK_FROM_SUNDAY, 2},
                                          {"W", WR_TIME_WEEK_FROM_MONDAY, 2}};

// A word comes before any that it starts with.
static const spelling to_char_words[] = {{"yyyy", WR_TIME_YEAR, 4},
                                         {"yy", WR_TIME_SHORT_YEAR, 2},
                                         {"mm", WR_TIME_MONTH, 2},
                                         {"month", WR_TIME_MONTH_NAME, 9},
                                         {"mon", WR_TIME_MONTH_NAME, 3},
                                         {"ddd", WR_TIME_DAY_OF_YEAR, 3},
                                         {"dd", WR_TIME_DAY, 2},
                                         {"day", WR_TIME_WEEKDAY_NAME, 9},
                                         {"dy", WR_TIME_WEEKDAY_NAME, 3},
                                         {"d", WR_TIME_WEEKDAY_FROM_1, 1},
                                         {"hh24", WR_TIME_HOUR, 2},
                                         {"hh12", WR_TIME_HOUR_OF_12, 2},
                                         {"hh", WR_TIME_HOUR_OF_12, 2},
                                         {"am", WR_TIME_MERIDIEM, 0},
                                         {"pm", WR_TIME_MERIDIEM, 0},
                                         {"mi", WR_TIME_MINUTE, 2},
                                         {"sssss", WR_TIME_SECOND_OF_DAY, 1},
                                         {"ssss", WR_TIME_SECOND_OF_DAY, 1},
                                         {"ss", WR_TIME_SECOND, 2},
                                         {"ms", WR_TIME_FRACTION, 3},
                                         {"us", WR_TIME_FRACTION, 6},
                                         {"ff1", WR_TIME_FRACTION, 1},
                                         {"ff2", WR_TIME_FRACTION, 2},
                                         {"ff3", WR_TIME_FRACTION, 3},
                                         {"ff4", WR_TIME_FRACTION, 4},
                                         {"ff5", WR_TIME_FRACTION, 5},
                                         {"ff6", WR_TIME_FRACTION, 6},
                                         {"of", WR_TIME_OFFSET, 0},
                                         {"tzh", WR_TIME_OFFSET_HOURS, 0},
                                         {"tzm", WR_TIME_OFFSET_MINUTES, 2},
                                         {"tz", WR_TIME_ZONE, 0},
                                         {"iyyy", WR_TIME_ISO_YEAR, 4},
                                         {"iw", WR_TIME_ISO_WEEK, 2},
                                         {"id", WR_TIME_ISO_WEEKDAY, 1},
                                         {"ww", WR_TIME_WEEK_OF_YEAR, 2},
                                         {"w", WR_TIME_WEEK_OF_MONTH, 1},
                                         {"q", WR_TIME_QUARTER, 1},
                                         {"cc", WR_TIME_CENTURY, 2}};

// PostgreSQL gives these a meaning, so copying them would be wrong.
static const char *const unsupported_words[] = {"y",    "j",  "rm", "iy", "a.m.",
                                                "p.m.", "bc", "ad", "fx", "tm"};

static wr_status add_item(wr_time_pattern *pattern, wr_time_item item, wr_error *err) {
    wr_time_item *last = pattern->count ? &pattern->items[pattern->count - 1] : NULL;
    if (last && !item.field && !last->field &&
        last->text.data + last->text.size == item.text.data) {
        last->text.size += item.text.size;
        return WR_OK;
    }
    if (pattern->count == WR_TIME_ITEMS_MAX)
        return WR_FAIL(err, WR_BAD_SCRIPT, "a time's pattern has more than %d parts",
                       WR_TIME_ITEMS_MAX);
    pattern->items[pattern->count++] = item;
    return WR_OK;
}

static wr_status add_byte(wr_time_pattern *pattern, wr_str text, size_t at, wr_error *err) {
    return add_item(pattern, (wr_time_item){.text = wr_str_slice(text, at, at + 1)}, err);
}

static const char *abbreviated_by(char code) {
    switch (code) {
    case 'c': return "%Y-%m-%d %H:%M:%S";
    case 'F':
    case 'x': return "%Y-%m-%d";
    case 'T':
    case 'X': return "%H:%M:%S";
    case 'R': return "%H:%M";
    case 'D': return "%m/%d/%y";
    default: return NULL;
    }
}

static wr_status add_code(wr_time_pattern *pattern, char code, bool unpadded, wr_str written,
                          wr_error *err) {
    for (size_t at = 0; code && at < WR_COUNT(strftime_codes); at++) {
        const spelling *known = &strftime_codes[at];
        if (!strchr(known->code, code)) continue;
        bool capitals = known->field == WR_TIME_MERIDIEM || known->field == WR_TIME_ZONE;
        char padding = unpadded ? '\0' : strchr("ekl", code) ? ' ' : '0';
        return add_item(pattern,
                        (wr_time_item){known->field, known->width, padding,
                                       capitals ? WR_UPPER_CASE : WR_TITLE_CASE, .text = written},
                        err);
    }
    wr_error_set(err, WR_BAD_SCRIPT, "%s is not a code for a part of a time",
                 wr_quote(written).text);
    wr_error_hint(
        err, "Write a pattern such as '%%Y-%%m-%%d %%H:%%M:%%S', and %%%% for a percent sign.");
    return WR_BAD_SCRIPT;
}

static wr_status compile_strftime(wr_str text, wr_time_pattern *out, wr_error *err) {
    for (size_t at = 0; at < text.size; at++) {
        size_t start = at;
        if (text.data[at] != '%') {
            WR_TRY(add_byte(out, text, at, err));
            continue;
        }
        bool unpadded = ++at < text.size && text.data[at] == '-';
        at += unpadded;
        char code = at < text.size ? text.data[at] : '\0';
        if (code == '%') {
            WR_TRY(add_byte(out, text, at, err));
        } else if (abbreviated_by(code)) {
            WR_TRY(compile_strftime(wr_str_of(abbreviated_by(code)), out, err));
        } else {
            wr_str written = wr_str_slice(text, start, WR_MIN(at + 1, text.size));
            WR_TRY(add_code(out, code, unpadded, written, err));
        }
    }
    return WR_OK;
}

static bool take_word(wr_str text, size_t *at, const char *word) {
    size_t end = *at + strlen(word);
    if (end > text.size || !wr_is_word(wr_str_slice(text, *at, end), word)) return false;
    *at = end;
    return true;
}

static bool take_field(wr_str text, size_t *at, wr_time_item *out) {
    size_t start = *at;
    bool unpadded = take_word(text, &start, "fm");
    for (size_t i = 0; i < WR_COUNT(to_char_words); i++) {
        const spelling *known = &to_char_words[i];
        size_t end = start;
        if (!take_word(text, &end, known->code)) continue;
        *out = (wr_time_item){known->field, known->width, unpadded ? '\0' : '0',
                              .text = wr_str_slice(text, start, end)};
        bool is_name = known->field == WR_TIME_MONTH_NAME || known->field == WR_TIME_WEEKDAY_NAME;
        out->ordinal = !is_name && known->width && take_word(text, &end, "th");
        const char *last = text.data + end - 1; // a name, or else TH, is written as it is spelled
        out->letter_case = *last < 'a'                         ? WR_UPPER_CASE
                           : is_name && text.data[start] < 'a' ? WR_TITLE_CASE
                                                               : WR_LOWER_CASE;
        *at = end;
        return true;
    }
    return false;
}

static wr_status refuse_unsupported(wr_str text, size_t at, wr_error *err) {
    for (size_t i = 0; i < WR_COUNT(unsupported_words); i++) {
        size_t end = at;
        if (!take_word(text, &end, unsupported_words[i])) continue;
        wr_error_set(err, WR_BAD_SCRIPT, "%s is not supported in a time's pattern",
                     wr_quote(wr_str_slice(text, at, end)).text);
        wr_error_hint(err, "Put text that is to be copied in double quotes.");
        return WR_BAD_SCRIPT;
    }
    return WR_OK;
}

static wr_status compile_to_char(wr_str text, wr_time_pattern *out, wr_error *err) {
    bool quoted = false;
    for (size_t at = 0; at < text.size;) {
        wr_time_item item;
        if (text.data[at] == '"') {
            quoted = !quoted;
            at++;
        } else if (!quoted && take_field(text, &at, &item)) {
            WR_TRY(add_item(out, item, err));
        } else {
            if (!quoted) WR_TRY(refuse_unsupported(text, at, err));
            at +=
                text.data[at] == '\\' && at + 1 < text.size && (quoted || text.data[at + 1] == '"');
            WR_TRY(add_byte(out, text, at++, err));
        }
    }
    return WR_OK;
}

wr_status wr_time_pattern_compile(wr_str text, wr_time_language language, bool for_reading,
                                  wr_time_pattern *out, wr_error *err) {
    out->language = language;
    out->count = 0;
    WR_TRY((language == WR_LIKE_STRFTIME ? compile_strftime : compile_to_char)(text, out, err));
    for (uint32_t at = 0; for_reading && at < out->count; at++) {
        if (out->items[at].field < WR_TIME_ISO_YEAR) continue;
        wr_error_set(err, WR_BAD_SCRIPT, "%s can be written, but not read",
                     wr_quote(out->items[at].text).text);
        wr_error_hint(err, "Read the year, with the month and day or with the day of the year.");
        return WR_BAD_SCRIPT;
    }
    return WR_OK;
}
