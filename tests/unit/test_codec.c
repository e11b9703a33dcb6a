// The encodings of docs/state-format.md. These bytes are in users' state folders, and so can never
// change.
#include "check.h"

#include "base/hash.h"
#include "data/value_codec.h"

static void assert_bytes(wr_buffer *out, wr_str expected) {
    assert_int_equal(out->size, expected.size);
    assert_memory_equal(out->data, expected.data, expected.size);
    wr_buffer_free(out);
}

static void uints_are_pinned(void **unused) {
    (void)unused;
    const struct {
        uint64_t value;
        wr_str bytes;
    } cases[] = {
        {0, WR_STR("\x01")},
        {127, WR_STR("\xFF")},
        {128, WR_STR("\x02\x02")},
        {16383, WR_STR("\xFE\xFF")},
        {16384, WR_STR("\x04\x00\x02")},
        {(UINT64_C(1) << 56) - 1, WR_STR("\x80\xFF\xFF\xFF\xFF\xFF\xFF\xFF")},
        {UINT64_C(1) << 56, WR_STR("\x00\x00\x00\x00\x00\x00\x00\x00\x01")},
        {UINT64_MAX, WR_STR("\x00\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF")},
    };
    for (size_t i = 0; i < WR_COUNT(cases); i++) {
        wr_buffer out = {0};
        wr_put_uint(&out, cases[i].value);
        assert_bytes(&out, cases[i].bytes);
        wr_cursor in = wr_cursor_of(cases[i].bytes);
        assert_true(wr_get_uint(&in) == cases[i].value && wr_cursor_is_done(&in));
        in = wr_cursor_of((wr_str){cases[i].bytes.data, cases[i].bytes.size - 1});
        assert_true(wr_get_uint(&in) == 0 && in.is_bad);
    }
}

static void numbers_of_every_length_come_back(void **unused) {
    (void)unused;
    for (int bits = 0; bits < 64; bits++) {
        for (uint64_t less = 0; less < 2; less++) {
            const uint64_t value = (UINT64_C(1) << bits) - less;
            const wr_i128 wide = (wr_i128) ~((wr_u128)value << bits);
            wr_buffer out = {0};
            wr_put_uint(&out, value);
            wr_put_i128(&out, wide);
            wr_put_int(&out, (int64_t)value);
            wr_put_int(&out, (int64_t)~value);
            wr_cursor in = wr_cursor_of(wr_buffer_str(&out));
            assert_true(wr_get_uint(&in) == value && wr_get_i128(&in) == wide);
            assert_true(wr_get_int(&in) == (int64_t)value);
            assert_true(wr_get_int(&in) == (int64_t)~value && wr_cursor_is_done(&in));
            wr_buffer_free(&out);
        }
    }
}

static void values_are_pinned(void **unused) {
    (void)unused;
    const wr_type decimal = {.kind = WR_DECIMAL, .precision = 38, .scale = 2};
    const struct {
        wr_value value;
        wr_str bytes;
    } cases[] = {
        {{.type = WR_TYPE(WR_BIGINT), .null = true}, WR_STR("\x01")},
        {{.type = WR_TYPE(WR_BOOLEAN), .as.boolean = true}, WR_STR("\x00\x03")},
        {{.type = WR_TYPE(WR_BIGINT), .as.i64 = -2}, WR_STR("\x00\x07")},
        {{.type = WR_TYPE(WR_DATE), .as.i64 = 64}, WR_STR("\x00\x02\x02")},
        {{.type = WR_TYPE(WR_TIMESTAMP), .as.i64 = 1}, WR_STR("\x00\x05")},
        {{.type = WR_TYPE(WR_DOUBLE), .as.f64 = -1.5}, WR_STR("\0\0\0\0\0\0\0\xF8\xBF")},
        {{.type = decimal, .as.i128 = -1}, WR_STR("\x00\x03\x01")},
        {{.type = decimal, .as.i128 = (wr_i128)1 << 64}, WR_STR("\x00\x01\x05")},
        {{.type = WR_TYPE(WR_INTERVAL), .as.interval = {.months = 1, .days = -1, .micros = 2}},
         WR_STR("\x00\x05\x03\x09")},
        {{.type = WR_TYPE(WR_TEXT), .as.text = wr_text_of(WR_STR("é"))}, WR_STR("\x00\x05é")},
        {{.type = WR_TYPE(WR_JSON), .as.text = wr_text_of(WR_STR("[1]"))}, WR_STR("\x00\x07[1]")},
    };
    for (size_t i = 0; i < WR_COUNT(cases); i++) {
        wr_buffer out = {0};
        wr_put_value(&out, &cases[i].value);
        assert_bytes(&out, cases[i].bytes);

        char padded[16 + WR_PADDING] = {0};
        memcpy(padded, cases[i].bytes.data, cases[i].bytes.size);
        wr_cursor in = wr_cursor_of((wr_str){padded, cases[i].bytes.size});
        const wr_value read = wr_get_value(&in, cases[i].value.type);
        assert_true(wr_cursor_is_done(&in));
        wr_put_value(&out, &read);
        assert_bytes(&out, cases[i].bytes);
    }
}

static void a_row_starts_with_its_nulls(void **unused) {
    (void)unused;
    wr_buffer out = {0};
    wr_row_putter row = wr_put_row_start(&out, 9);
    for (int64_t column = 0; column < 9; column++)
        wr_put_column(&row, WR_BIGINT, column == 1 || column == 2 ? &column : NULL);
    assert_bytes(&out, WR_STR("\xF9\x01\x05\x09"));
}

static void what_a_type_cannot_hold_is_bad(void **unused) {
    (void)unused;
    const struct {
        wr_kind kind;
        char bytes[8 + WR_PADDING];
    } cases[] = {{WR_BOOLEAN, "\x05"},
                 {WR_TEXT, "\x03\xFF"},
                 {WR_TEXT, "\x07no"},
                 {WR_JSON, "\x05[1"},
                 {WR_INTERVAL, "\x10\x01\x01\x01\xFF\x01\x01"}};
    for (size_t i = 0; i < WR_COUNT(cases); i++) {
        wr_cursor in = wr_cursor_of(wr_str_of(cases[i].bytes));
        (void)wr_get_scalar(&in, WR_TYPE(cases[i].kind));
        assert_true(in.is_bad);
    }
}

static void the_checksum_is_xxh3(void **unused) {
    (void)unused;
    assert_true(wr_hash_bytes(WR_STR("")) == 0x2D06800538D394C2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uints_are_pinned),
        cmocka_unit_test(numbers_of_every_length_come_back),
        cmocka_unit_test(values_are_pinned),
        cmocka_unit_test(a_row_starts_with_its_nulls),
        cmocka_unit_test(what_a_type_cannot_hold_is_bad),
        cmocka_unit_test(the_checksum_is_xxh3),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
