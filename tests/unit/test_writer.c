// CSV, JSON Lines and the terminal table.
#include "format/terminal_table.h"
#include "format/writer.h"
#include "samples.h"

static const wr_format_options csv = {.format = WR_FORMAT_CSV}, jsonl = {.format = WR_FORMAT_JSONL};

static const char *written(samples *s, wr_format_options options, wr_schema schema,
                           const wr_batch *batch) {
    const wr_writer *writer = present((void *)wr_writer_create(&options, schema, &s->arena));
    wr_writer_header(writer, &s->text);
    wr_writer_rows(writer, batch, &s->text, NULL);
    return take_text(s);
}

static const char *one_column(samples *s, wr_format_options options, wr_kind kind,
                              const char *cells) {
    wr_field field = {WR_STR("v"), WR_TYPE(kind)};
    wr_vector column = column_of(s, field.type, cells);
    wr_batch batch = batch_of(&column, 1, count_cells(cells));
    return written(s, options, (wr_schema){&field, 1}, &batch);
}

static void csv_quotes_what_would_not_read_back(void **state) {
    assert_string_equal(one_column(*state, csv, WR_TEXT, "a b|~||a,b|5\" nail| a|a\t|\r|é|\"\""),
                        "v\na b\n\n\"\"\n\"a,b\"\n\"5\"\" nail\"\n\" a\"\n\"a\t\"\n\"\r\"\né\n"
                        "\"\"\"\"\"\"\n");
}

static void csv_follows_its_options(void **state) {
    wr_format_options options = {.delimiter = ';', .header = WR_NO, .null = WR_STR("NA")};
    assert_string_equal(one_column(*state, options, WR_TEXT, "a,b|a;b|NA|~|"),
                        "\"a,b\"\n\"a;b\"\n\"NA\"\nNA\n\"\"\n");
    options.null = WR_STR("-999");
    assert_string_equal(one_column(*state, options, WR_BIGINT, "1|-999|~"), "1\n\"-999\"\n-999\n");
    options.null = WR_STR("NaN");
    assert_string_equal(one_column(*state, options, WR_DOUBLE, "NaN|~"), "\"NaN\"\nNaN\n");
    assert_string_equal(
        one_column(*state, (wr_format_options){.delimiter = ' '}, WR_INTERVAL, "1 day|2 hours"),
        "v\n\"1 day\"\n02:00:00\n");
}

static void names_are_quoted_too(void **state) {
    wr_field fields[] = {{WR_STR("a, \"b\""), WR_TYPE(WR_BIGINT)}, {WR_STR("c"), WR_TYPE(WR_DATE)}};
    wr_vector columns[] = {column_of(*state, fields[0].type, "-7"),
                           column_of(*state, fields[1].type, "2024-02-29")};
    wr_batch batch = batch_of(columns, 2, 1);
    assert_string_equal(written(*state, csv, (wr_schema){fields, 2}, &batch),
                        "\"a, \"\"b\"\"\",c\n-7,2024-02-29\n");
    assert_string_equal(written(*state, jsonl, (wr_schema){fields, 2}, &batch),
                        "{\"a, \\\"b\\\"\":-7,\"c\":\"2024-02-29\"}\n");
}

static void json_stays_on_one_line(void **state) {
    assert_string_equal(one_column(*state, jsonl, WR_JSON, "[1,\n \"a b\"]|~"),
                        "{\"v\":[1,\"a b\"]}\n{\"v\":null}\n");
    assert_string_equal(one_column(*state, csv, WR_JSON, "[1,\r\n2]|7"), "v\n\"[1,2]\"\n7\n");
    assert_string_equal(one_column(*state, jsonl, WR_DOUBLE, "2|NaN"),
                        "{\"v\":2.0}\n{\"v\":\"NaN\"}\n");
}

static void a_special_byte_is_found_anywhere(void **state) {
    samples *s = *state;
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (int size = 1; size < 50; size++) {
        for (int at = 0; at < size; at++) {
            int rest = size - at - 1;
            char *text = wr_arena_printf(&s->arena, "%.*s\n%.*s", at, plain, rest, plain);
            assert_string_equal(one_column(s, csv, WR_TEXT, present(text)),
                                wr_arena_printf(&s->arena, "v\n\"%s\"\n", text));
            assert_string_equal(
                one_column(s, jsonl, WR_TEXT, text),
                wr_arena_printf(&s->arena, "{\"v\":\"%.*s\\n%.*s\"}\n", at, plain, rest, plain));
        }
        char *text = wr_arena_printf(&s->arena, "%.*s", size, plain);
        assert_string_equal(one_column(s, csv, WR_TEXT, present(text)),
                            wr_arena_printf(&s->arena, "v\n%s\n", text));
    }
}

static void cached_times_match_printed_ones(void **state) {
    samples *s = *state;
    int64_t times[] = {0,
                       59999999,
                       60000000,
                       -1,
                       WR_US_PER_DAY - 1,
                       WR_US_PER_DAY,
                       WR_TIMESTAMP_MAX,
                       WR_TIMESTAMP_MAX + 1,
                       INT64_MAX,
                       INT64_MIN,
                       INT64_MAX,
                       1};
    wr_field field = {WR_STR("t"), WR_TYPE(WR_TIMESTAMP)};
    wr_vector column = {.type = field.type, .i64 = times};
    for (uint32_t row = 0; row < WR_COUNT(times); row++) {
        wr_value value = wr_vector_get(&column, row);
        wr_print_value(&s->text, &value);
        wr_buffer_add_char(&s->text, '\n');
    }
    const char *expected = take_text(s);
    wr_batch batch = batch_of(&column, 1, WR_COUNT(times));
    assert_string_equal(
        written(s, (wr_format_options){.header = WR_NO}, (wr_schema){&field, 1}, &batch), expected);
}

static void live_rows_of_every_type_match_printed_values(void **state) {
    samples *s = *state;
    wr_schema schema;
    wr_batch batch = sample_batch(s, 400, &schema);
    batch.rows += 100;
    batch.count = 250;
    size_t ends[250];
    wr_writer_rows(wr_writer_create(&jsonl, schema, &s->arena), &batch, &s->text, ends);
    const char *got = take_text(s);

    for (uint32_t at = 0; at < batch.count; at++) {
        for (uint32_t column = 0; column < schema.count; column++) {
            wr_value value = wr_vector_get(&batch.columns[column], batch.rows[at]);
            wr_buffer_printf(&s->text, "%c\"%s\":", column ? ',' : '{',
                             schema.fields[column].name.data);
            wr_print_json(&s->text, &value);
        }
        wr_buffer_add_text(&s->text, "}\n");
        assert_int_equal(ends[at], s->text.size);
    }
    assert_string_equal(got, take_text(s));
}

static void running_out_of_memory_shows_in_the_buffer(void **state) {
    samples *s = *state;
    wr_schema schema;
    wr_batch batch = sample_batch(s, 500, &schema);
    wr_format_options options = {.header = WR_NO};
    const char *expected = written(s, options, schema, &batch);
    const wr_writer *writer = wr_writer_create(&options, schema, &s->arena);
    for (size_t nth = 1;; nth++) {
        wr_buffer_free(&s->text);
        s->budget.fail_countdown = nth;
        wr_writer_rows(writer, &batch, &s->text, NULL);
        assert_int_equal(s->text.failed, s->budget.fail_countdown == 0);
        if (!s->text.failed) break;
    }
    s->budget.fail_countdown = 0;
    assert_string_equal(take_text(s), expected);
}

static const wr_field table_fields[] = {{{"name", 4}, {.kind = WR_TEXT}},
                                        {{"n", 1}, {.kind = WR_BIGINT}}};

static const char *shown(samples *s, wr_terminal_table *table, const char *names,
                         const char *numbers) {
    wr_vector columns[] = {column_of(s, WR_TYPE(WR_TEXT), names),
                           column_of(s, WR_TYPE(WR_BIGINT), numbers)};
    wr_batch batch = batch_of(columns, 2, count_cells(names));
    assert_true(wr_terminal_table_add(table, &batch));
    wr_terminal_table_flush(table, false, &s->text);
    return take_text(s);
}

static void tables_align_by_display_width(void **state) {
    samples *s = *state;
    wr_terminal_table *table =
        wr_terminal_table_create((wr_schema){table_fields, 2}, (wr_table_style){0}, &s->budget);
    assert_string_equal(shown(s, table, "東京|e\xCC\x81|~|NULL|", "1|-20|3|~|5"),
                        "name       n\n"
                        "──────  ────\n"
                        "東京       1\n"
                        "e\xCC\x81        -20\n"
                        "NULL       3\n"
                        "\"NULL\"  NULL\n"
                        "\"\"         5\n");
    assert_string_equal(shown(s, table, "a longer one|b", "6|7"), "a longer one     6\n"
                                                                  "b                7\n");
    assert_string_equal(shown(s, table, "\x1B[2J\n\xC2\x9B\xE2\x80\x8F\xFF", "8"),
                        "\\x1B[2J\\n\\u009B\\u200F\\xFF     8\n");
    wr_terminal_table_destroy(table);
}

static void a_table_without_rows_gets_its_heading_last(void **state) {
    samples *s = *state;
    wr_terminal_table *table =
        wr_terminal_table_create((wr_schema){table_fields, 2}, (wr_table_style){0}, &s->budget);
    wr_terminal_table_flush(table, false, &s->text);
    assert_string_equal(take_text(s), "");
    wr_terminal_table_flush(table, true, &s->text);
    assert_string_equal(take_text(s), "name  n\n────  ─\n");
    wr_terminal_table_destroy(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(csv_quotes_what_would_not_read_back),
        SAMPLE_TEST(csv_follows_its_options),
        SAMPLE_TEST(names_are_quoted_too),
        SAMPLE_TEST(json_stays_on_one_line),
        SAMPLE_TEST(a_special_byte_is_found_anywhere),
        SAMPLE_TEST(cached_times_match_printed_ones),
        SAMPLE_TEST(live_rows_of_every_type_match_printed_values),
        SAMPLE_TEST(running_out_of_memory_shows_in_the_buffer),
        SAMPLE_TEST(tables_align_by_display_width),
        SAMPLE_TEST(a_table_without_rows_gets_its_heading_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
