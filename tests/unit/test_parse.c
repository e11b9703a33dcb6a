#include "check.h"
#include "data/parse.h"
#include "reading.h"

#include <stdio.h>

static bool parse(wr_str text, wr_value *value) {
    bool rounded;
    switch (value->type.kind) {
    case WR_BOOLEAN: return wr_parse_boolean(text, &value->as.boolean);
    case WR_BIGINT: return wr_parse_bigint(text, &value->as.i64);
    case WR_DOUBLE: return wr_parse_double(text, &value->as.f64);
    case WR_DECIMAL: return wr_parse_decimal(text, value->type, &value->as.i128, &rounded);
    case WR_DATE: return wr_parse_date(text, &value->as.i64);
    case WR_TIMESTAMP: return wr_parse_timestamp(text, NULL, &value->as.i64);
    default: return wr_parse_interval(text, &value->as.interval);
    }
}

// Cases are separated by |. "TEXT=PRINTED" must parse, and "TEXT" alone must not.
static void check_cases(wr_type type, const char *cases) {
    wr_budget budget = {0};
    wr_buffer got = {.budget = &budget};
    for (const char *at = cases; *at; at += strcspn(at, "|"), at += *at == '|') {
        size_t size = strcspn(at, "=|");
        char *text = malloc(WR_MAX(size, 1)); // of the exact size, for the sanitizers
        assert_non_null(text);
        wr_value value = {.type = type};
        wr_buffer_printf(&got, "%s%.*s", at == cases ? "" : "|", (int)size, at);
        if (parse((wr_str){memcpy(text, at, size), size}, &value)) {
            wr_buffer_add_char(&got, '=');
            wr_print_value(&got, &value);
        }
        free(text);
    }
    assert_string_equal(wr_buffer_text(&got), cases);
    wr_buffer_free(&got);
}

static void booleans_and_integers(void **state) {
    (void)state;
    check_cases(
        WR_TYPE(WR_BOOLEAN),
        "t=true|TRUE=true|ye=true|on=true|1=true|F=false|n=false|of=false|0=false||o|truee|2|10");
    check_cases(WR_TYPE(WR_BIGINT),
                "0=0|-0=0|+7=7|000000000000000000000012=12|9223372036854775807=9223372036854775807|"
                "-9223372036854775808=-9223372036854775808|9223372036854775808|-"
                "9223372036854775809|18446744073709551617||-|1.0|1e3|12x|1 2");
}

static void decimals(void **state) {
    (void)state;
    check_cases((wr_type){WR_DECIMAL, 5, 2},
                "1=1.00|.5=0.50|5.=5.00|1.005=1.01|-1.005=-1.01|1.00499=1.00|0.005=0.01|0.0005=0."
                "00|999.994=999.99|999.995|1000|"
                "0001.5=1.50|1.5e2=150.00|15e-3=0.02|0e999=0.00|1e-99999999999999999999999=0.00|"
                "1e99999999999999999999999||.|1e|NaN|1,5");
    check_cases((wr_type){WR_DECIMAL, 38, 0},
                "99999999999999999999999999999999999999=99999999999999999999999999999999999999|"
                "99999999999999999999999999999999999999.5|1e38");
    wr_i128 value;
    bool rounded;
    assert_true(wr_parse_decimal(WR_STR("1.2500"), (wr_type){WR_DECIMAL, 5, 2}, &value, &rounded) &&
                !rounded);
    assert_true(
        wr_parse_decimal(WR_STR("0.00001"), (wr_type){WR_DECIMAL, 5, 2}, &value, &rounded) &&
        rounded);
}

static void assert_as_strtod(const char *text) {
    double value, expected = strtod(text, NULL);
    assert_true(wr_parse_double(wr_str_of(text), &value));
    assert_int_equal(wr_load_u64(&value), wr_load_u64(&expected));
}

static void doubles(void **state) {
    (void)state;
    check_cases(WR_TYPE(WR_DOUBLE), "nan=NaN|-INF=-Infinity|+Infinity=Infinity|1e309|1e-400||.|e5|"
                                    "1e|0x10|1,5|1.5.2|infinit|--1");
    static const char *const hard[] = {"-0",
                                       "9007199254740993",
                                       "9007199254740995",
                                       "1e23",
                                       "4.9e-324",
                                       "2.2250738585072011e-308",
                                       "1.7976931348623157e308",
                                       "4503599627370496.5",
                                       "4503599627370497.5",
                                       "9999999999999999999e27",
                                       "1e-27"};
    for (size_t at = 0; at < WR_COUNT(hard); at++) assert_as_strtod(hard[at]);

    char text[1024];
    (void)snprintf(text, sizeof text, "9007199254740993.%0900d", 1); // just past a tie
    assert_as_strtod(text);
    uint64_t seed = 1;
    for (int round = 0; round < 200000; round++) {
        uint32_t size = 2 + pick(&seed, 22);
        for (uint32_t at = 0; at < size; at++) text[at] = (char)('0' + pick(&seed, 10));
        text[pick(&seed, size)] = '.';
        (void)snprintf(text + size, 16, "e%d", (int)pick(&seed, 70) - 35);
        assert_as_strtod(text);
    }
}

static void dates_and_timestamps(void **state) {
    (void)state;
    check_cases(
        WR_TYPE(WR_DATE),
        "2024-02-29=2024-02-29|2024-3-1=2024-03-01|20240301=2024-03-01|0001-01-01=0001-01-01|"
        "2023-02-29|1900-02-29|0000-01-01|2024-13-01|2024-04-31|2024-03|202403-01|24-03-01|2024/03/"
        "01|2024-03-011");
    check_cases(
        WR_TYPE(WR_TIMESTAMP),
        "2024-03-01=2024-03-01T00:00:00Z|2024-03-01 9:30=2024-03-01T09:30:00Z|"
        "2024-03-01t12:00:00,5z=2024-03-01T12:00:00.500Z|20240301T120000+0530=2024-03-01T06:30:00Z|"
        "2024-03-01 12:00:00 -03=2024-03-01T15:00:00Z|2024-03-01 12:00:00 UTC=2024-03-01T12:00:00Z|"
        "2024-03-01T12:00:00.1234565=2024-03-01T12:00:00.123457Z|2024-02-29T24:00:00=2024-03-01T00:"
        "00:00Z|"
        "2016-12-31T23:59:60Z=2017-01-01T00:00:00Z|2024-03-01T24:00:01|2024-03-01T12:60|2024-03-"
        "01T|"
        "2024-03-01T12:00:00.|2024-03-01T12:00+16|2024-03-01 1:00 PM|2024-03-01 12:00 CET|"
        "0001-01-01T00:00+01|9999-12-31T23:59:59.9999999|1709294400");
}

static void intervals(void **state) {
    (void)state;
    static const struct {
        const char *text;
        wr_interval value;
    } sound[] = {{"5 seconds", {5000000, 0, 0}},
                 {"5", {5000000, 0, 0}},
                 {"250ms", {250000, 0, 0}},
                 {"1.5h", {5400000000, 0, 0}},
                 {"1h30m", {5400000000, 0, 0}},
                 {"1 day 02:30:00.5", {9000500000, 1, 0}},
                 {"-1 Days +00:01", {60000000, -1, 0}},
                 {"-00:00:01", {-1000000, 0, 0}},
                 {"1.5 years 2 mons", {0, 0, 20}},
                 {"1.5 months", {0, 15, 1}},
                 {"1.5 weeks", {43200000000, 10, 0}},
                 {"@ 2 minutes ago", {-120000000, 0, 0}},
                 {"PT5S", {5000000, 0, 0}},
                 {"P1Y2M3DT4M", {240000000, 3, 14}},
                 {"-P1W", {0, -7, 0}}};
    for (size_t at = 0; at < WR_COUNT(sound); at++) {
        wr_interval value;
        assert_true(wr_parse_interval(wr_str_of(sound[at].text), &value));
        assert_memory_equal(&value, &sound[at].value, sizeof value);
    }
    check_cases(WR_TYPE(WR_INTERVAL), "|seconds|5 parsecs|1 2 days|1:60|P|PT|P1S|PT1D|3000000000 "
                                      "days|99999999999999999999 us|9999999999999 hours");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(booleans_and_integers),
                                       cmocka_unit_test(decimals), cmocka_unit_test(doubles),
                                       cmocka_unit_test(dates_and_timestamps),
                                       cmocka_unit_test(intervals)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
