#include "samples.h"

#include <float.h>
#include <stdio.h>

// Exactly as much room as is promised, so that a sanitizer sees a write past it.
typedef struct {
    char text[WR_PRINT_MAX];
} printed;

static printed print(wr_value value) {
    printed out;
    *wr_print_fixed(out.text, &value) = '\0';
    return out;
}

static printed print_double(double value) {
    return print((wr_value){.type = WR_TYPE(WR_DOUBLE), .as.f64 = value});
}

static printed print_i64(wr_kind kind, int64_t value) {
    return print((wr_value){.type = WR_TYPE(kind), .as.i64 = value});
}

#define assert_printed(call, expected)                                                             \
    do {                                                                                           \
        printed got_ = (call);                                                                     \
        assert_string_equal(got_.text, (expected));                                                \
    } while (0)

static void check_bigint(int64_t value) {
    char expected[32];
    snprintf(expected, sizeof expected, "%" PRId64, value);
    assert_printed(print_i64(WR_BIGINT, value), expected);
}

static void integers_match_printf(void **state) {
    check_bigint(INT64_MIN);
    check_bigint(INT64_MAX);
    for (uint64_t power = 1; power <= INT64_MAX; power *= 10) {
        for (int64_t near = -1; near <= 1; near++) {
            check_bigint((int64_t)power + near);
            check_bigint(near - (int64_t)power);
        }
    }
    for (int round = 0; round < 50000; round++) check_bigint((int64_t)draw(*state) >> round % 64);
}

static void doubles_are_spelled_as_documented(void **state) {
    (void)state;
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0.0"},
                 {-0.0, "-0.0"},
                 {2, "2.0"},
                 {-101.25, "-101.25"},
                 {0.1 + 0.2, "0.30000000000000004"},
                 {0.0001, "0.0001"},
                 {0.00001, "1e-05"},
                 {0.00012345678, "0.00012345678"},
                 {1e8, "100000000.0"},
                 {9007199254740992, "9007199254740992.0"},
                 {1.5e16, "1.5e+16"},
                 {1e23, "1e+23"},
                 {DBL_MAX, "1.7976931348623157e+308"},
                 {DBL_TRUE_MIN, "5e-324"},
                 {NAN, "NaN"},
                 {-NAN, "NaN"},
                 {INFINITY, "Infinity"},
                 {-INFINITY, "-Infinity"}};
    for (size_t at = 0; at < WR_COUNT(cases); at++)
        assert_printed(print_double(cases[at].value), cases[at].text);
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        if (*text == '.') continue;
        count++;
        zeros = *text == '0' ? zeros + 1 : 0;
    }
    return count - zeros;
}

static bool reads_back_in(int digits, double value, char text[40]) {
    snprintf(text, 40, "%.*e", digits - 1, value);
    return strtod(text, NULL) == value;
}

static void check_double(double value) {
    if (!isfinite(value) || value == 0) return;
    printed out = print_double(value);
    assert_true(strtod(out.text, NULL) == value);
    assert_non_null(strpbrk(out.text, ".e"));

    char rounded[40];
    int digits = significant_digits(out.text);
    assert_false(digits > 1 && reads_back_in(digits - 1, value, rounded));
    // Of the texts of that length, it is the nearest. A long double tells them apart.
    if (reads_back_in(digits, value, rounded))
        assert_true(strtold(rounded, NULL) == strtold(out.text, NULL));
}

static void doubles_are_shortest_and_read_back(void **state) {
    for (int exponent = -1074; exponent <= 1023; exponent++) {
        double power = ldexp(1, exponent);
        check_double(power);
        check_double(nextafter(power, 0));
        check_double(nextafter(power, INFINITY));
    }
    for (int round = 0; round < 30000; round++) {
        uint64_t bits = draw(*state);
        double any, scale = pow(10, round % 22);
        memcpy(&any, &bits, sizeof any);
        double price = (double)(bits >> (10 + round % 53)) / scale;
        check_double(any);
        check_double(price);
        check_double(nextafter(price, 0));
    }
}

static printed print_decimal(wr_i128 value, uint8_t scale) {
    return print((wr_value){.type = DECIMAL(38, scale), .as.i128 = value});
}

static void decimals_keep_their_scale(void **state) {
    (void)state;
    wr_i128 nines = (wr_i128)UINT64_C(10000000000000000000) * UINT64_C(10000000000000000000) - 1;
    assert_printed(print_decimal(0, 0), "0");
    assert_printed(print_decimal(-5, 2), "-0.05");
    assert_printed(print_decimal(12300, 2), "123.00");
    assert_printed(print_decimal(1, 38), "0.00000000000000000000000000000000000001");
    assert_printed(print_decimal(-nines, 1), "-9999999999999999999999999999999999999.9");
    assert_printed(print_decimal(nines / 10 + 2, 0), "10000000000000000000000000000000000001");
}

static void times_print_for_any_value(void **state) {
    (void)state;
    assert_printed(print_i64(WR_TIMESTAMP, 0), "1970-01-01T00:00:00Z");
    assert_printed(print_i64(WR_TIMESTAMP, -1), "1969-12-31T23:59:59.999999Z");
    assert_printed(print_i64(WR_TIMESTAMP, 1709294400500000), "2024-03-01T12:00:00.500Z");
    assert_printed(print_i64(WR_TIMESTAMP, WR_TIMESTAMP_MAX + 1), "10000-01-01T00:00:00Z");
    assert_printed(print_i64(WR_TIMESTAMP, INT64_MAX), "294247-01-10T04:00:54.775807Z");
    assert_printed(print_i64(WR_TIMESTAMP, INT64_MIN), "-290308-12-21T19:59:05.224192Z");
    assert_printed(print_i64(WR_DATE, WR_DATE_MIN - 1), "0000-12-31");
    assert_printed(print_i64(WR_DATE, WR_DATE_MIN - 367), "-0001-12-31");
    assert_printed(print_i64(WR_DATE, INT64_MAX), "25252734927768524-07-27");
    assert_printed(print_i64(WR_DATE, INT64_MIN), "-25252734927764585-06-07");
}

static void check_reads_back(wr_value value) {
    printed out = print(value);
    wr_scalar read = {.i128 = 0};
    if (!parse_sample(wr_str_of(out.text), value.type, &read)) fail_msg("cannot read %s", out.text);
    assert_memory_equal(&read, &value.as, wr_kind_width(value.type.kind));
}

static void timestamps_read_back(void **state) {
    static const int64_t units[] = {1, 1000, WR_US_PER_SECOND};
    for (int round = 0; round < 30000; round++) {
        uint64_t span = WR_TIMESTAMP_MAX - WR_TIMESTAMP_MIN, unit = (uint64_t)units[round % 3];
        int64_t time = WR_TIMESTAMP_MIN + (int64_t)(draw(*state) % span / unit * unit);
        check_reads_back((wr_value){.type = WR_TYPE(WR_TIMESTAMP), .as.i64 = time});
    }
}

static wr_value interval_of(int64_t months, int64_t days, int64_t micros) {
    return (wr_value){.type = WR_TYPE(WR_INTERVAL),
                      .as.interval = {micros, (int32_t)days, (int32_t)months}};
}

static void intervals_read_back(void **state) {
    assert_printed(print(interval_of(0, 0, 0)), "00:00:00");
    assert_printed(print(interval_of(1, -1, 0)), "1 month -1 day");
    assert_printed(print(interval_of(0, 0, -100 * WR_US_PER_HOUR)), "-100:00:00");
    assert_printed(print(interval_of(26, 3, 10250000)), "2 years 2 months 3 days 00:00:10.25");
    check_reads_back(interval_of(INT32_MIN, INT32_MIN, INT64_MIN));
    check_reads_back(interval_of(INT32_MAX, INT32_MAX, INT64_MAX));
    for (int round = 0; round < 20000; round++) {
        int64_t parts[3];
        for (int at = 0; at < 3; at++) parts[at] = (int64_t)draw(*state) >> draw(*state) % 64;
        check_reads_back(interval_of(parts[0], parts[1], parts[2]));
    }
}

static void json_quotes_what_is_not_a_json_number(void **state) {
    samples *s = *state;
    wr_vector doubles = column_of(s, WR_TYPE(WR_DOUBLE), "1.5|NaN|-Infinity|~");
    assert_string_equal(cell_text(s, &doubles, 0), "1.5");
    assert_string_equal(cell_text(s, &doubles, 1), "\"NaN\"");
    assert_string_equal(cell_text(s, &doubles, 2), "\"-Infinity\"");
    assert_string_equal(cell_text(s, &doubles, 3), "null");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(integers_match_printf),
        SAMPLE_TEST(doubles_are_spelled_as_documented),
        SAMPLE_TEST(doubles_are_shortest_and_read_back),
        SAMPLE_TEST(decimals_keep_their_scale),
        SAMPLE_TEST(times_print_for_any_value),
        SAMPLE_TEST(timestamps_read_back),
        SAMPLE_TEST(intervals_read_back),
        SAMPLE_TEST(json_quotes_what_is_not_a_json_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
