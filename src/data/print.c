#include "data/print.h"

#include "data/print_digits.h"
#include "json/json.h"

#include <math.h>

#define DIGITS(n) ((n) / 100 | (n) / 10 % 10 << 8 | (n) % 10 << 16)
#define FROM_5(n) DIGITS(n), DIGITS((n) + 1), DIGITS((n) + 2), DIGITS((n) + 3), DIGITS((n) + 4)
#define FROM_25(n) FROM_5(n), FROM_5((n) + 5), FROM_5((n) + 10), FROM_5((n) + 15), FROM_5((n) + 20)
#define FROM_100(n) FROM_25(n), FROM_25((n) + 25), FROM_25((n) + 50), FROM_25((n) + 75)

const uint32_t wr_three_digits[1000] = {FROM_100(0),   FROM_100(100), FROM_100(200), FROM_100(300),
                                        FROM_100(400), FROM_100(500), FROM_100(600), FROM_100(700),
                                        FROM_100(800), FROM_100(900)};

char *wr_put_unsigned(char *out, uint64_t value) {
    if (value < WR_TEN_TO_8) return wr_put_small(out, (uint32_t)value);
    uint64_t high = value / WR_TEN_TO_8;
    if (high < WR_TEN_TO_8) {
        out = wr_put_small(out, (uint32_t)high);
    } else {
        out = wr_put_small(out, (uint32_t)(high / WR_TEN_TO_8));
        out = wr_put_eight(out, (uint32_t)(high % WR_TEN_TO_8));
    }
    return wr_put_eight(out, (uint32_t)(value % WR_TEN_TO_8));
}

char *wr_print_bigint(char *out, int64_t value) {
    return wr_put_bigint(out, value);
}

static char *put_wide(char *out, wr_u128 value) {
    if (value <= UINT64_MAX) return wr_put_unsigned(out, (uint64_t)value);
    const uint64_t ten_to_16 = WR_TEN_TO_8 * WR_TEN_TO_8;
    uint64_t low = (uint64_t)(value % ten_to_16);
    out = put_wide(out, value / ten_to_16);
    out = wr_put_eight(out, (uint32_t)(low / WR_TEN_TO_8));
    return wr_put_eight(out, (uint32_t)(low % WR_TEN_TO_8));
}

char *wr_print_decimal(char *out, wr_i128 value, uint8_t scale) {
    enum { RUN = WR_DECIMAL_DIGITS_MAX + 1 };
    assert(scale < RUN);
    char room[3 * RUN];
    memset(room, '0', sizeof room);
    char *point = put_wide(room + RUN, value < 0 ? 0 - (wr_u128)value : (wr_u128)value) - scale;
    char *start = WR_MIN(room + RUN, point - 1);

    *out = '-';
    out += value < 0;
    memcpy(out, start, RUN);
    out += point - start;
    if (scale == 0) return out;
    *out++ = '.';
    memcpy(out, point, WR_DECIMAL_DIGITS_MAX);
    return out + scale;
}

char *wr_print_date(char *out, int64_t days) {
    // The calendar repeats every 400 years, which brings any day within its reach.
    enum { DAYS_PER_400_YEARS = 146097 };
    wr_civil date = wr_civil_from_days(days % DAYS_PER_400_YEARS);
    int64_t year = date.year + days / DAYS_PER_400_YEARS * 400;
    if (year < 0) {
        *out++ = '-';
        year = -year;
    }
    if (year >= 10000) out = wr_put_unsigned(out, (uint64_t)year / 10000);
    wr_store_u64(out, wr_six_digits((uint32_t)(year % 10000)) >> 16 | WR_ASCII_ZEROS);
    uint64_t rest = wr_two_digits((uint32_t)date.month) | wr_two_digits((uint32_t)date.day) << 24;
    wr_store_u64(out + 4, rest << 8 | 0x30302D30302D);
    return out + 10;
}

char *wr_print_timestamp(char *out, int64_t micros) {
    uint64_t time = (uint64_t)wr_floor_mod(micros, WR_US_PER_DAY);
    out = wr_print_date(out, wr_floor_div(micros, WR_US_PER_DAY));
    *out++ = 'T';
    out = wr_put_minutes(out, (uint32_t)(time / WR_US_PER_MINUTE));
    return wr_put_seconds(out, (uint32_t)(time % WR_US_PER_MINUTE));
}

static char *put_quantity(char *out, int32_t count, wr_str unit) {
    if (count == 0) return out;
    out = wr_put_bigint(out, count);
    *out++ = ' ';
    memcpy(out, unit.data, unit.size);
    out += unit.size;
    if (count != 1 && count != -1) *out++ = 's';
    *out++ = ' ';
    return out;
}

char *wr_print_interval(char *out, wr_interval value) {
    out = put_quantity(out, value.months / 12, WR_STR("year"));
    out = put_quantity(out, value.months % 12, WR_STR("month"));
    out = put_quantity(out, value.days, WR_STR("day"));
    if (value.micros == 0 && (value.months || value.days)) return out - 1;

    if (value.micros < 0) *out++ = '-';
    uint64_t micros = value.micros < 0 ? 0 - (uint64_t)value.micros : (uint64_t)value.micros;
    uint64_t hundreds_of_hours = micros / (100 * WR_US_PER_HOUR);
    if (hundreds_of_hours) out = wr_put_unsigned(out, hundreds_of_hours);
    out = wr_put_minutes(out, (uint32_t)(micros % (100 * WR_US_PER_HOUR) / WR_US_PER_MINUTE));
    out = wr_put_seconds(out, (uint32_t)(micros % WR_US_PER_MINUTE)) - 1; // without the Z
    while (micros % WR_US_PER_SECOND && out[-1] == '0') out--;
    return out;
}

char *wr_print_boolean(char *out, bool value) {
    static const char words[2][8] = {"false", "true"};
    memcpy(out, words[value], sizeof words[0]);
    return out + 5 - value;
}

char *wr_print_fixed(char *out, const wr_value *value) {
    switch (value->type.kind) {
    case WR_BOOLEAN: return wr_print_boolean(out, value->as.boolean);
    case WR_BIGINT: return wr_put_bigint(out, value->as.i64);
    case WR_DOUBLE: return wr_print_double(out, value->as.f64);
    case WR_DECIMAL: return wr_print_decimal(out, value->as.i128, value->type.scale);
    case WR_TIMESTAMP: return wr_print_timestamp(out, value->as.i64);
    case WR_DATE: return wr_print_date(out, value->as.i64);
    case WR_INTERVAL: return wr_print_interval(out, value->as.interval);
    default: return out;
    }
}

void wr_print_value(wr_buffer *out, const wr_value *value) {
    if (value->null || value->type.kind == WR_NULL) {
        wr_buffer_add(out, WR_STR("NULL"));
    } else if (wr_kind_is_text(value->type.kind)) {
        wr_buffer_add(out, wr_text_str(&value->as.text));
    } else {
        char *start = wr_buffer_reserve(out, WR_PRINT_MAX);
        if (start) out->size += (size_t)(wr_print_fixed(start, value) - start);
    }
}

void wr_print_json(wr_buffer *out, const wr_value *value) {
    wr_kind kind = value->type.kind;
    if (value->null || kind == WR_NULL) {
        wr_buffer_add(out, WR_STR("null"));
    } else if (kind == WR_JSON) {
        wr_json_compact(out, wr_text_str(&value->as.text));
    } else if (wr_kind_is_text(kind)) {
        wr_json_quote(out, wr_text_str(&value->as.text));
    } else {
        bool bare = kind == WR_BOOLEAN || kind == WR_BIGINT || kind == WR_DECIMAL ||
                    (kind == WR_DOUBLE && isfinite(value->as.f64));
        if (!bare) wr_buffer_add_char(out, '"');
        wr_print_value(out, value);
        if (!bare) wr_buffer_add_char(out, '"');
    }
}
