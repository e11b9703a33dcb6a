#include "format/look.h"

#include "data/parse_parts.h"
#include "data/parse_written_time.h"

static wr_str inside_of(const wr_syntax *syntax, wr_str cell) {
    return wr_cell_inside(syntax, syntax->padded ? wr_str_trim(cell) : cell);
}

bool wr_cell_is_absent(const wr_syntax *syntax, wr_str cell) {
    wr_str text = wr_str_trim(inside_of(syntax, cell));
    if (!text.size) return true;
    if (wr_cell_is_null(syntax, cell)) return true;
    if (syntax->null.data) return wr_str_equal(text, syntax->null);
    return text.size <= 4 && !wr_is_digit(text.data[0]) &&
           (wr_is_word(text, "na") || wr_is_word(text, "null") || wr_is_word(text, "n/a") ||
            wr_str_equal(text, WR_STR("\\N")));
}

wr_str wr_cell_short_text(const wr_syntax *syntax, wr_str cell, wr_short_text *room) {
    wr_str text = inside_of(syntax, cell);
    if (wr_syntax_is_json(syntax) && wr_cell_is_quoted(syntax, cell) &&
        cell.size <= sizeof room->bytes && memchr(text.data, '\\', text.size))
        text = (wr_str){room->bytes, wr_json_unquote(cell, room->bytes)};
    return wr_str_trim(text);
}

static unsigned integer_looks(int64_t integer) {
    const bool is_exact = integer >> 53 == 0 || (wr_i128)(double)integer == integer;
    return WR_LOOKS_INTEGER | (is_exact ? 0 : WR_EXCEEDS_DOUBLE);
}

static unsigned comma_looks(wr_str text, const wr_plain_number *number) {
    if (!memchr(text.data, ',', text.size)) return 0;
    return WR_HAS_COMMA | (number->has_short_start ? WR_HAS_SHORT_START : 0) |
           (wr_number_may_be_list(text) ? 0 : WR_IS_NO_LIST);
}

// *plain is the number as the parsers take it.
static unsigned number_looks(wr_str text, wr_plain_number *room, wr_str *plain) {
    *plain = text;
    int64_t integer;
    double real;
    if (wr_parse_bigint(text, &integer)) return integer_looks(integer);
    const char lone = wr_number_lone_mark(text);
    if (lone == '.') return WR_LOOKS_LONE_POINT;
    if (wr_parse_double(text, &real)) {
        if (!__builtin_isfinite(real)) return WR_LOOKS_NOT_FINITE;
        return WR_LOOKS_REAL | (memchr(text.data, '.', text.size) ? WR_SHOWS_POINT : 0);
    }
    const bool point = wr_number_rewrite(text, '.', room);
    if (!point && !wr_number_rewrite(text, ',', room)) return 0;
    unsigned looks = comma_looks(text, room);
    if (lone) return looks | WR_LOOKS_LONE_COMMA;
    *plain = wr_plain_number_text(room);
    if (room->has_mark) looks |= point ? WR_SHOWS_POINT : WR_SHOWS_COMMA;
    if (room->has_groups) looks |= room->may_be_code ? WR_MAY_BE_CODE : WR_HAS_GROUPS;
    if (wr_parse_bigint(*plain, &integer)) return looks | integer_looks(integer);
    return wr_parse_double(*plain, &real) ? looks | WR_LOOKS_REAL : 0;
}

unsigned wr_number_looks(wr_str text) {
    wr_plain_number room;
    return number_looks(text, &room, &text);
}

bool wr_text_is_number_with_unit(wr_str text) {
    static const char *const signs[] = {"$", "€", "£", "¥", "₹", "%"};
    enum { UNIT_SIZE_MAX = 5 };
    if (text.size > 2 && text.data[0] == '(' && text.data[text.size - 1] == ')')
        return wr_number_looks((wr_str){text.data + 1, text.size - 2});
    (void)wr_take(&text, '-');
    for (size_t at = 0; at < WR_COUNT(signs); at++) {
        if (wr_take_text(&text, wr_str_of(signs[at])))
            return text.size && wr_number_looks(wr_str_trim(text));
    }
    wr_str number = text;
    while (number.size && !wr_is_digit(number.data[number.size - 1])) number.size--;
    wr_str unit = {number.data + number.size, text.size - number.size};
    // Letters with no space before them are as likely to be part of a code.
    return number.size && unit.size && unit.size <= UNIT_SIZE_MAX &&
           (unit.data[0] == ' ' || unit.data[0] == '%' || unit.data[0] == '$' ||
            (uint8_t)unit.data[0] >= 0x80 || wr_str_equal(unit, WR_STR("-"))) &&
           wr_number_looks(number);
}

static unsigned time_looks(wr_str text) {
    int64_t value;
    wr_written_time time;
    if (wr_parse_date(text, &value)) return WR_LOOKS_DATE;
    if (wr_parse_timestamp(text, NULL, &value)) return WR_LOOKS_TIMESTAMP;
    if (!wr_parse_written_time(text, &time)) return WR_LOOKS_TEXT;
    if (!time.mark && !time.dates[WR_ORDER_UNKNOWN].year) return WR_LOOKS_YEARLESS;
    if (time.has_clock) return WR_LOOKS_TIMESTAMP;
    // 1.2.24 and 2024.1.2 are as likely to be versions, and 10-11-12 a code.
    bool doubtful =
        time.mark ? time.short_year && time.mark != '/' : text.size < 10 && text.data[4] == '.';
    return doubtful ? WR_LOOKS_TEXT : WR_LOOKS_DATE;
}

static unsigned text_looks(wr_str text, bool may_be_number) {
    if (!text.size) return WR_LOOKS_TEXT;
    wr_plain_number room;
    wr_str plain;
    if (text.size >= 10 && text.data[4] == '-' && text.data[7] == '-')
        return time_looks(text); // the usual one
    unsigned looks = number_looks(text, &room, &plain);
    if (looks == WR_LOOKS_NOT_FINITE) return looks;
    if (looks) return may_be_number && !wr_number_is_code(plain) ? looks : WR_LOOKS_TEXT;
    if (may_be_number && (wr_is_word(text, "true") || wr_is_word(text, "false")))
        return WR_LOOKS_BOOLEAN;
    return time_looks(text);
}

// Most cells of a sample are the likes of 12 and -3.5, whose looks need no parsing. 0 for any
// other.
static unsigned usual_number_looks(wr_str cell) {
    enum { WHOLE_DIGITS_MAX = 15, DECIMALS_MAX = 30 };
    (void)wr_take(&cell, '-');
    const size_t whole = wr_count_digits(cell);
    if (!whole || whole > WHOLE_DIGITS_MAX || (cell.data[0] == '0' && whole > 1)) return 0;
    if (whole == cell.size) return WR_LOOKS_INTEGER;
    wr_advance(&cell, whole);
    const bool is_real = wr_take(&cell, '.') && cell.size != 3 && cell.size <= DECIMALS_MAX &&
                         wr_count_digits(cell) == cell.size;
    return is_real ? WR_LOOKS_REAL | WR_SHOWS_POINT : 0;
}

static unsigned any_cell_looks(const wr_syntax *syntax, wr_str cell) {
    if (wr_cell_is_absent(syntax, cell)) return 0;
    bool bare_json = wr_cell_is_bare_json(syntax, cell);
    if (bare_json && (cell.data[0] == '{' || cell.data[0] == '[')) return WR_LOOKS_NESTED;
    wr_short_text room;
    unsigned looks = text_looks(wr_cell_short_text(syntax, cell, &room),
                                !wr_syntax_has_types(syntax) || !wr_cell_is_quoted(syntax, cell));
    return bare_json && (looks & (WR_LOOKS_REAL | WR_LOOKS_LONE_POINT)) ? WR_LOOKS_REAL : looks;
}

unsigned wr_cell_looks(const wr_syntax *syntax, wr_str cell) {
    const unsigned looks = syntax->null.data ? 0 : usual_number_looks(cell);
    if (!looks) return any_cell_looks(syntax, cell);
    return wr_syntax_is_json(syntax) ? looks & ~(unsigned)WR_SHOWS_POINT : looks;
}

// Keys differ from record to record, so only the columns of a CSV speak for each other.
unsigned wr_looks_shown_to_others(const wr_syntax *syntax, unsigned looks) {
    if (wr_syntax_has_keys(syntax) || !(looks & WR_LOOKS_NUMBER) || !wr_looks_are_numeric(looks))
        return 0;
    return looks & WR_SHOWS_MARK;
}

// Another column is weak evidence: its 1.2 may be a version, and its 1,2 a list. So it is believed
// only where the separator agrees, and semicolons are what countries with decimal commas use.
wr_decimal_mark wr_mark_for_looks(const wr_syntax *syntax, char option, unsigned looks,
                                  unsigned others) {
    if (option) return option == ',' ? WR_COMMA : WR_POINT;
    if (looks & WR_SHOWS_MARK) return looks & WR_SHOWS_POINT ? WR_POINT : WR_COMMA;
    if (syntax->delimiter == ';' && !wr_syntax_has_keys(syntax)) {
        if (others == WR_SHOWS_POINT) return WR_POINT_ASSUMED;
        return others == WR_SHOWS_COMMA ? WR_COMMA : WR_MARK_IN_DOUBT;
    }
    if (others != WR_SHOWS_COMMA) return others == WR_SHOWS_POINT ? WR_POINT : WR_POINT_ASSUMED;
    bool only_commas = (looks & WR_LOOKS_LONE_COMMA) && !(looks & WR_LOOKS_LONE_POINT);
    return only_commas ? WR_COMMA : WR_MARK_IN_DOUBT;
}

bool wr_looks_may_be_lists(const wr_syntax *syntax, unsigned looks, wr_decimal_mark mark) {
    if (!(looks & WR_HAS_COMMA) || (looks & WR_IS_NO_LIST)) return false;
    if (mark == WR_COMMA || (looks & WR_SHOWS_COMMA)) return !wr_syntax_suits_commas(syntax);
    return mark == WR_POINT && !(looks & (WR_HAS_SHORT_START | WR_LOOKS_REAL));
}

bool wr_looks_may_be_codes(unsigned looks) {
    return (looks & WR_MAY_BE_CODE) && !(looks & (WR_HAS_GROUPS | WR_LOOKS_REAL));
}

unsigned wr_looks_with_mark(unsigned looks, wr_decimal_mark mark) {
    if (looks & WR_LOOKS_LONE_POINT) looks |= mark == WR_COMMA ? WR_LOOKS_INTEGER : WR_LOOKS_REAL;
    if (looks & WR_LOOKS_LONE_COMMA) looks |= mark == WR_POINT ? WR_LOOKS_INTEGER : WR_LOOKS_REAL;
    return looks & ~(unsigned)(WR_LOOKS_LONE_POINT | WR_LOOKS_LONE_COMMA);
}

wr_kind wr_kind_for_looks(unsigned looks) {
    const bool exceeds_double = looks & WR_EXCEEDS_DOUBLE;
    looks &= ~(unsigned)WR_NUMBER_TRAITS;
    if (looks & WR_LOOKS_NESTED) return WR_JSON;
    if (looks == WR_LOOKS_BOOLEAN) return WR_BOOLEAN;
    if (looks == WR_LOOKS_INTEGER) return WR_BIGINT;
    if ((looks & WR_LOOKS_NUMBER) && wr_looks_are_numeric(looks))
        return exceeds_double ? WR_TEXT : WR_DOUBLE;
    if (looks == WR_LOOKS_DATE) return WR_DATE;
    return (looks & ~(unsigned)WR_LOOKS_DATE) == WR_LOOKS_TIMESTAMP ? WR_TIMESTAMP : WR_TEXT;
}

wr_kind wr_kind_widened(wr_kind kind, unsigned looks) {
    unsigned own = kind == WR_BIGINT ? WR_LOOKS_INTEGER
                   : kind == WR_DATE ? WR_LOOKS_DATE
                                     : WR_LOOKS_TEXT;
    wr_kind wider = wr_kind_for_looks(own | looks);
    return wider == kind ? WR_TEXT : wider;
}
