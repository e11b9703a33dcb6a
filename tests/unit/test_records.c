// The records of a stream's log. The fuzz target of the same name tries damaged ones further.
#include "check.h"
#include "format/punctuation_lines.h"
#include "hub/records.h"

static const wr_field fields[] = {
    {{"flag", 4}, {.kind = WR_BOOLEAN}},  {{"n", 1}, {.kind = WR_BIGINT}},
    {{"real", 4}, {.kind = WR_DOUBLE}},   {{"price", 5}, {WR_DECIMAL, 38, 2}},
    {{"note", 4}, {.kind = WR_TEXT}},     {{"day", 3}, {.kind = WR_DATE}},
    {{"span", 4}, {.kind = WR_INTERVAL}}, {{"body", 4}, {.kind = WR_JSON}},
};
static const wr_schema schema = {fields, WR_COUNT(fields)};

static wr_budget budget;
static wr_pool pool;
static wr_error err;
static uint64_t seed = 1;

static uint64_t draw(void) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed ^ seed >> 29;
}

static wr_scalar draw_value(wr_kind kind, unsigned bits) {
    static const char *const texts[] = {"", "é", "twelve bytes", "thirteen byte",
                                        "añ\nlonger than that"};
    static const char *const documents[] = {"1", "{\"a\":[1,2,\"three\"]}"};
    const int64_t number = bits ? (int64_t)draw() >> (64 - bits) : 7;
    switch (kind) {
    case WR_BOOLEAN: return (wr_scalar){.boolean = (uint8_t)(number & 1)};
    case WR_DECIMAL: return (wr_scalar){.i128 = (wr_i128)number * (number / 4 | 1) - 5};
    case WR_TEXT: return (wr_scalar){.text = wr_text_of(wr_str_of(texts[(uint64_t)number % 5]))};
    case WR_JSON: return (wr_scalar){.text = wr_text_of(wr_str_of(documents[number & 1]))};
    case WR_INTERVAL:
        return (wr_scalar){.interval = {.months = (int32_t)number, .days = -3, .micros = number}};
    default: return (wr_scalar){.i64 = number};
    }
}

// Of each four values, about `nulls` are NULL.
static wr_batch *draw_rows(uint32_t size, unsigned bits, unsigned nulls) {
    wr_batch *rows = wr_batch_create(&pool, size, schema.count);
    assert_non_null(rows);
    for (uint32_t i = 0; i < schema.count; i++) {
        wr_vector *column = &rows->columns[i];
        const size_t width = wr_kind_width(fields[i].type.kind);
        assert_true(wr_vector_init(column, fields[i].type, size, &rows->arena));
        for (uint32_t row = 0; row < size; row++) {
            const wr_scalar value = draw_value(column->type.kind, bits);
            memcpy((char *)column->values + row * width, &value, width);
            if (draw() % 4 < nulls)
                assert_true(wr_vector_set_null(column, row, size, &rows->arena));
        }
    }
    return rows;
}

static void assert_same_rows(const wr_batch *read, uint32_t first, const wr_batch *written) {
    for (uint32_t i = 0; i < written->count; i++) {
        const uint32_t row = written->rows[i];
        for (uint32_t at = 0; at < schema.count; at++)
            assert_true(wr_vector_same(&read->columns[at], first + i, &written->columns[at], row));
        assert_int_equal(read->weights ? read->weights[first + i] : 1,
                         written->weights ? written->weights[row] : 1);
    }
}

static void rows_read_as_they_were_written(void **state) {
    (void)state;
    static const uint32_t sizes[] = {1, 2, 9, 64, 65, WR_BATCH_ROWS_MAX};
    static const unsigned widths[] = {0, 1, 8, 9, 16, 17, 32, 33, 64};
    for (size_t turn = 0; turn < WR_COUNT(sizes) * WR_COUNT(widths) * 5; turn++) {
        wr_batch *rows = draw_rows(sizes[turn / 45], widths[turn / 5 % 9], turn % 5), *read;
        wr_buffer bytes = {.budget = &budget};
        wr_rows_record_put(&bytes, schema, rows);
        assert_ok(wr_rows_record_get(wr_buffer_str(&bytes), schema, NULL, &pool, &read, &err));
        wr_buffer_free(&bytes);
        assert_int_equal(read->count, rows->count);
        assert_null(read->weights);
        assert_same_rows(read, 0, rows);
        wr_batch_release(read);
        wr_batch_release(rows);
    }
}

static void several_records_make_one_batch(void **state) {
    (void)state;
    static const uint32_t selection[] = {1, 4, 5};
    static const int64_t weights[] = {1, -1, 1, 1, 300, -2};
    wr_batch *parts[] = {draw_rows(1, 40, 1), draw_rows(6, 20, 1), draw_rows(6, 9, 2),
                         draw_rows(70, 3, 1)};
    parts[1]->rows = parts[2]->rows = selection;
    parts[1]->weights = parts[2]->weights = weights;
    parts[1]->count = 3;
    parts[2]->count = 1;
    wr_buffer bytes[WR_COUNT(parts)];
    wr_str records[WR_COUNT(parts)];
    for (size_t i = 0; i < WR_COUNT(parts); i++) {
        bytes[i] = (wr_buffer){.budget = &budget};
        wr_rows_record_put(&bytes[i], schema, parts[i]);
        records[i] = wr_buffer_str(&bytes[i]);
    }
    wr_batch *read;
    assert_ok(wr_rows_records_get(records, WR_COUNT(parts), schema, NULL, &pool, &read, &err));
    assert_int_equal(read->count, 75);
    for (uint32_t i = 0, first = 0; i < WR_COUNT(parts); i++) {
        assert_same_rows(read, first, parts[i]);
        first += parts[i]->count;
        wr_batch_release(parts[i]);
        wr_buffer_free(&bytes[i]);
    }
    wr_batch_release(read);
}

static void columns_are_found_by_name(void **state) {
    (void)state;
    wr_field later[] = {
        fields[4], {WR_STR("added"), WR_TYPE(WR_TEXT)}, {WR_STR("N"), fields[1].type}, fields[0]};
    const wr_schema edited = {later, WR_COUNT(later)};
    for (uint32_t size = 1; size <= 2; size++) {
        wr_batch *rows = draw_rows(size, 30, 0), *read;
        wr_buffer bytes = {.budget = &budget};
        wr_rows_record_put(&bytes, schema, rows);
        later[2].type = WR_TYPE(WR_BIGINT);
        assert_ok(wr_rows_record_get(wr_buffer_str(&bytes), edited,
                                     (bool[]){true, true, true, false}, &pool, &read, &err));
        for (uint32_t row = 0; row < size; row++) {
            assert_true(wr_vector_same(&read->columns[0], row, &rows->columns[4], row));
            assert_true(wr_vector_same(&read->columns[2], row, &rows->columns[1], row));
            assert_false(wr_vector_has(&read->columns[1], row));
            assert_false(wr_vector_has(&read->columns[3], row));
        }
        wr_batch_release(read);
        later[2].type = WR_TYPE(WR_DOUBLE);
        assert_int_equal(
            wr_rows_record_get(wr_buffer_str(&bytes), edited, NULL, &pool, &read, &err), WR_FAILED);
        assert_string_equal(err.message,
                            "the column 'n' was stored as BIGINT, and cannot be read as DOUBLE");
        wr_batch_release(rows);
        wr_buffer_free(&bytes);
    }
}

static void the_bytes_never_change(void **state) {
    (void)state;
    int64_t values[] = {1000, 0, 1002};
    uint64_t valid = 5;
    wr_vector column = {.type = WR_TYPE(WR_BIGINT), .i64 = values, .valid = &valid};
    wr_batch rows = {.size = 3, .count = 1, .rows = wr_all_rows, .columns = &column};
    wr_buffer bytes = {.budget = &budget};
    wr_rows_record_put(&bytes, (wr_schema){&fields[1], 1}, &rows);
    rows.count = 3;
    wr_rows_record_put(&bytes, (wr_schema){&fields[1], 1}, &rows);
    assert_true(wr_str_equal(wr_buffer_str(&bytes), WR_STR("\x03\x01\x03\x03n\x05\x00\x42\x1f"
                                                           "\x07\x01\x03\x03n\x05\x07\0\0\0\0\0\0\0"
                                                           "\x03\x05\x42\x1f\x03\x00\x02")));
    wr_buffer_free(&bytes);
}

static void a_record_that_is_cut_short_is_refused(void **state) {
    (void)state;
    for (uint32_t size = 1; size <= 9; size += 8) {
        wr_batch *rows = draw_rows(size, 20, 1), *read;
        wr_buffer bytes = {.budget = &budget};
        wr_rows_record_put(&bytes, schema, rows);
        while (bytes.size--) {
            assert_int_equal(
                wr_rows_record_get(wr_buffer_str(&bytes), schema, NULL, &pool, &read, &err),
                WR_FAILED);
            assert_null(read);
        }
        wr_batch_release(rows);
        wr_buffer_free(&bytes);
    }
}

static void a_punctuation_follows_its_columns(void **state) {
    (void)state;
    const wr_value notes[] = {{fields[4].type, .as.text = wr_text_of(WR_STR("a rather long note"))},
                              {fields[4].type, .null = true}};
    const wr_parsed_term terms[] = {
        {.column = 1, .is_range = true, .range = wr_range_below(12)},
        {.column = 4, .constants = notes, .constant_count = 2, .stride = 1}};
    wr_buffer bytes = {.budget = &budget};
    wr_punctuation_record_put(&bytes, schema, terms, 2, 2);
    const wr_field swapped[] = {fields[4], fields[1]};
    wr_batch *read;
    assert_ok(wr_punctuation_record_get(wr_buffer_str(&bytes), (wr_schema){swapped, 1}, &pool,
                                        &read, &err));
    assert_null(read);
    assert_ok(wr_punctuation_record_get(wr_buffer_str(&bytes), (wr_schema){swapped, 2}, &pool,
                                        &read, &err));
    wr_buffer_free(&bytes);
    const wr_punctuation_line *line = read->origin->punctuations.items;
    assert_int_equal(line->pattern_count, 2);
    assert_true(wr_text_equal(&wr_parsed_constant(&line->terms[0], 0)->as.text, &notes[0].as.text));
    assert_true(wr_parsed_constant(&line->terms[0], 1)->null);
    assert_int_equal(line->terms[1].column, 1);
    assert_int_equal(line->terms[1].range.high.value.i64, 12);
    wr_batch_release(read);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_read_as_they_were_written),
        cmocka_unit_test(several_records_make_one_batch),
        cmocka_unit_test(columns_are_found_by_name),
        cmocka_unit_test(the_bytes_never_change),
        cmocka_unit_test(a_record_that_is_cut_short_is_refused),
        cmocka_unit_test(a_punctuation_follows_its_columns),
    };
    wr_pool_init(&pool, &budget);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wr_pool_destroy(&pool);
    return failures || budget.used;
}
