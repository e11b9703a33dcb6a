// Checkpoints hold sort keys and compare them with new ones, so their bytes can never change.
#include "check.h"
#include "expr/sort_key.h"

#include <math.h>
#include <stdio.h>

static void assert_term(wr_kind kind, const void *value, int64_t flags, const char *expected) {
    uint8_t term[64];
    char hex[2 * sizeof term + 1] = "";
    const size_t size = (size_t)(wr_sort_term_write(term, kind, value, flags) - term);
    for (size_t i = 0; i < size; i++) (void)snprintf(hex + 2 * i, 3, "%02x", term[i]);
    assert_string_equal(hex, expected);
}

static void nulls_come_first_or_last_in_either_direction(void **state) {
    (void)state;
    assert_term(WR_BIGINT, NULL, 0, "03");
    assert_term(WR_TEXT, NULL, WR_SORT_DESCENDING, "03");
    assert_term(WR_BIGINT, NULL, WR_SORT_NULLS_FIRST, "01");
    assert_term(WR_TEXT, NULL, WR_SORT_DESCENDING | WR_SORT_NULLS_FIRST, "01");
}

static void numbers_keep_their_bytes(void **state) {
    (void)state;
    assert_term(WR_BOOLEAN, &(uint8_t){1}, 0, "0201");
    assert_term(WR_BIGINT, &(int64_t){258}, 0, "028000000000000102");
    assert_term(WR_BIGINT, &(int64_t){258}, WR_SORT_DESCENDING, "027ffffffffffffefd");
    assert_term(WR_TIMESTAMP, &(int64_t){-1}, 0, "027fffffffffffffff");
    assert_term(WR_DATE, &(int64_t){1}, 0, "028000000000000001");
    assert_term(WR_DECIMAL, &(wr_i128){-2}, 0, "027ffffffffffffffffffffffffffffffe");
    assert_term(WR_INTERVAL, &(wr_interval){.months = 1, .days = -30, .micros = 5}, 0,
                "0280000000000000000000000000000005");
    assert_term(WR_DOUBLE, &(double){1.5}, 0, "02bff8000000000000");
    assert_term(WR_DOUBLE, &(double){-1.5}, 0, "024007ffffffffffff");
    assert_term(WR_DOUBLE, &(double){-0.0}, 0, "028000000000000000");
    assert_term(WR_DOUBLE, &(double){(double)NAN}, 0, "02ffffffffffffffff");
}

static void text_keeps_its_bytes(void **state) {
    (void)state;
    const wr_text text = wr_text_of((wr_str){"a\0b", 3});
    assert_term(WR_TEXT, &text, 0, "02610001620000");
    assert_term(WR_JSON, &text, WR_SORT_DESCENDING, "029efffe9dffff");
    assert_term(WR_BYTES, &text, 0, "02610062");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nulls_come_first_or_last_in_either_direction),
        cmocka_unit_test(numbers_keep_their_bytes),
        cmocka_unit_test(text_keeps_its_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
