#include "format/look.h"

#include "data/parse.h"

bool wr_cell_is_absent(const wr_syntax *syntax, wr_str cell) {
    wr_str text = wr_str_trim(wr_cell_inside(syntax, cell));
    if (!text.size) return true;
    if (wr_cell_is_null(syntax, cell)) return true;
    if (syntax->null.data) return wr_str_equal(text, syntax->null);
    return text.size <= 4 && !wr_is_digit(text.data[0]) &&
           (wr_is_word(text, "na") || wr_is_word(text, "null") || wr_is_word(text, "n/a") ||
            wr_str_equal(text, WR_STR("\\N")));
}

static size_t digits_at(wr_str text, size_t at) {
    size_t count = 0;
    while (at + count < text.size && wr_is_digit(text.data[at + count])) count++;
    return count;
}

static size_t sign_size(wr_str text) {
    return text.data[0] == '-' || text.data[0] == '+';
}

bool wr_number_is_code(wr_str text) {
    enum { TELEPHONE_DIGITS_MIN = 10 };
    size_t sign = sign_size(text), digits = digits_at(text, sign);
    if (digits > 1 && text.data[sign] == '0') return true;
    if (sign + digits < text.size) return false;
    int64_t value;
    return !wr_parse_bigint(text, &value) ||
           (text.data[0] == '+' && digits >= TELEPHONE_DIGITS_MIN);
}

// Digits in groups of three, or a decimal comma, or both.
static bool is_local_number(wr_str text) {
    size_t at = sign_size(text), lead = digits_at(text, at);
    if (!lead || !memchr(text.data, ',', text.size)) return false;
    at += lead;
    char group_mark = text.data[at];
    if (lead <= 3 && (group_mark == ',' || group_mark == '.' || group_mark == ' ')) {
        while (at < text.size && text.data[at] == group_mark && digits_at(text, at + 1) == 3)
            at += 4;
    }
    if (at == text.size) return true;
    bool grouped = at > sign_size(text) + lead;
    char point = grouped && group_mark == ',' ? '.' : ',';
    size_t decimals = digits_at(text, at + 1);
    return text.data[at] == point && decimals && at + 1 + decimals == text.size;
}

// Removes the first of the marks that the text starts with.
static bool take_mark(wr_str *text, const char *const *marks, size_t count) {
    for (size_t at = 0; at < count; at++) {
        size_t size = strlen(marks[at]);
        if (text->size < size || memcmp(text->data, marks[at], size) != 0) continue;
        *text = (wr_str){text->data + size, text->size - size};
        return true;
    }
    return false;
}

// A minus as accountants or typesetters write it, or digits grouped by spaces or apostrophes.
static bool is_dressed_number(wr_str text) {
    static const char *const minuses[] = {"-", "\u2212", "("}, *const points[] = {".", ","};
    static const char *const gaps[] = {" ", "'", "\u00A0", "\u202F", ","};
    char first = text.data[0], last = text.data[text.size - 1];
    if (first == '(' && last != ')') return false;
    text.size -= first == '(' || (last == '-' && wr_is_digit(first));
    (void)take_mark(&text, minuses, WR_COUNT(minuses));
    for (size_t digits = digits_at(text, 0); digits; digits = digits_at(text, 0)) {
        wr_str rest = text = (wr_str){text.data + digits, text.size - digits};
        if (!text.size) return true;
        if (take_mark(&rest, gaps, WR_COUNT(gaps)) && digits <= 3 && digits_at(rest, 0) == 3) {
            text = rest;
        } else {
            return take_mark(&text, points, WR_COUNT(points)) && text.size &&
                   digits_at(text, 0) == text.size;
        }
    }
    return false;
}

// Whether `word` is one of the names, or its first three letters.
static bool is_named(wr_str word, const char *const *names, size_t count) {
    for (size_t at = 0; at < count; at++) {
        if (wr_is_word(word, names[at]) || wr_name_equal(word, (wr_str){names[at], 3})) return true;
    }
    return false;
}

static bool is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

// A month's name with a day and a year, and no words but those that times have.
static bool is_worded_time(wr_str text) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    static const char *const others[] = {"monday",   "tuesday", "wednesday", "thursday", "friday",
                                         "saturday", "sunday",  "gmt",       "utc"};
    size_t month_count = 0, numbers = 0;
    for (size_t at = 0; at < text.size;) {
        wr_str word = {text.data + at, 0};
        while (at + word.size < text.size && is_letter(word.data[word.size])) word.size++;
        size_t digits = digits_at(text, at);
        if (digits > 9 || (!digits && !word.size && !strchr(" ,.:/+-", text.data[at])))
            return false;
        numbers += digits > 0;
        if (word.size > 2) { // shorter ones are am, pm, st and the like
            bool month = is_named(word, months, WR_COUNT(months));
            if (!month && !is_named(word, others, WR_COUNT(others))) return false;
            month_count += month;
        }
        at += WR_MAX(word.size + digits, 1);
    }
    return month_count == 1 && numbers >= 2;
}

// 03/04/2024, 3/4/24, 03.04.2024 or 2024/03/04, and perhaps a time of day.
static bool is_numbered_time(wr_str text) {
    size_t sizes[3], at = 0;
    int64_t parts[3];
    char mark = 0;
    for (int part = 0; part < 3; part++) {
        if (part == 1 && at < text.size) mark = text.data[at];
        if (part && (at == text.size || text.data[at++] != mark)) return false;
        sizes[part] = digits_at(text, at);
        if (!wr_parse_bigint((wr_str){text.data + at, sizes[part]}, &parts[part])) return false;
        at += sizes[part];
    }
    if (mark != '/' && mark != '.' && mark != '-') return false;
    if (at < text.size && !memchr(text.data + at, ':', WR_MIN(text.size - at, 5))) return false;
    bool year_first = sizes[0] == 4;
    if (year_first ? mark == '-' : sizes[2] != 4 && (sizes[2] != 2 || mark != '/')) return false;
    int64_t a = parts[year_first], b = parts[year_first + 1];
    return WR_MIN(a, b) >= 1 && WR_MIN(a, b) <= 12 && WR_MAX(a, b) <= 31;
}

static unsigned text_looks(wr_str text, bool may_be_number) {
    enum { TIME_SIZE_MAX = 48 };
    int64_t value;
    double real;
    if (wr_parse_double(text, &real)) {
        if (!__builtin_isfinite(real)) return WR_LOOKS_NOT_FINITE;
        if (!may_be_number || wr_number_is_code(text)) return WR_LOOKS_TEXT;
        return wr_parse_bigint(text, &value) ? WR_LOOKS_INTEGER : WR_LOOKS_REAL;
    }
    if (may_be_number && (wr_is_word(text, "true") || wr_is_word(text, "false")))
        return WR_LOOKS_BOOLEAN;
    if (text.size > TIME_SIZE_MAX) return WR_LOOKS_TEXT;
    if (wr_parse_date(text, &value)) return WR_LOOKS_DATE;
    if (wr_parse_timestamp(text, NULL, &value)) return WR_LOOKS_TIMESTAMP;
    if (may_be_number && is_local_number(text)) return WR_LOOKS_LOCAL_NUMBER;
    if (may_be_number && is_dressed_number(text)) return WR_LOOKS_DRESSED_NUMBER;
    return is_numbered_time(text) || is_worded_time(text) ? WR_LOOKS_LOCAL_TIME : WR_LOOKS_TEXT;
}

unsigned wr_cell_looks(const wr_syntax *syntax, wr_str cell) {
    if (wr_cell_is_absent(syntax, cell)) return 0;
    bool json = wr_syntax_is_json(syntax);
    if (json && (cell.data[0] == '{' || cell.data[0] == '[')) return WR_LOOKS_NESTED;
    return text_looks(wr_str_trim(wr_cell_inside(syntax, cell)),
                      !wr_syntax_has_types(syntax) || !wr_cell_is_quoted(syntax, cell));
}

wr_kind wr_kind_for_looks(unsigned looks) {
    const unsigned numbers = WR_LOOKS_INTEGER | WR_LOOKS_REAL | WR_LOOKS_LOCAL_NUMBER;
    const unsigned times = WR_LOOKS_DATE | WR_LOOKS_TIMESTAMP | WR_LOOKS_LOCAL_TIME;
    if (looks & WR_LOOKS_NESTED) return WR_JSON;
    if (looks == WR_LOOKS_BOOLEAN) return WR_BOOLEAN;
    if (looks == WR_LOOKS_INTEGER) return WR_BIGINT;
    if (looks == WR_LOOKS_DATE) return WR_DATE;
    const unsigned beside_numbers = WR_LOOKS_NOT_FINITE | WR_LOOKS_DRESSED_NUMBER;
    if ((looks & numbers) && !(looks & ~(numbers | beside_numbers))) return WR_DOUBLE;
    return looks && !(looks & ~times) ? WR_TIMESTAMP : WR_TEXT;
}

wr_kind wr_kind_widened(wr_kind kind, unsigned looks) {
    unsigned own = kind == WR_BIGINT ? WR_LOOKS_INTEGER
                   : kind == WR_DATE ? WR_LOOKS_DATE
                                     : WR_LOOKS_TEXT;
    if (looks & (WR_LOOKS_ODD_NUMBER | WR_LOOKS_LOCAL_TIME)) return WR_TEXT;
    wr_kind wider = wr_kind_for_looks(own | looks);
    return wider == kind ? WR_TEXT : wider;
}
