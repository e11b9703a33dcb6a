// What only the reader's interface shows: pipes, samples, chunk starts, rejects and memory.
// tests/test_reading.py has the reading rules as a user meets them.
#include "check.h"
#include "format/pattern.h"
#include "reading.h"

static const wr_field id_and_time[] = {{WR_STR("id"), {WR_BIGINT, 0, 0}},
                                       {WR_STR("ts"), {WR_TIMESTAMP, 0, 0}}};

static int set_up(void **state) {
    static trial t;
    trial_start(&t);
    *state = &t;
    return 0;
}

static int tear_down(void **state) {
    return !trial_end(*state);
}

static const char *describe(trial *t, const wr_sample *samples, size_t count) {
    wr_reading readings[] = {trial_reading(t), trial_reading(t), trial_reading(t)};
    wr_schema schema;
    assert_ok(wr_infer_schema(readings, samples, count, &t->arena, &schema, &t->err));
    t->rows.size = 0;
    for (const wr_field *field = schema.fields; field && field < schema.fields + schema.count;
         field++)
        wr_buffer_printf(&t->rows, "%.*s %s;", (int)field->name.size, field->name.data,
                         wr_type_name(field->type).text);
    return wr_buffer_text(&t->rows);
}

static wr_layout *layout_of(trial *t, wr_str head) {
    wr_schema schema;
    wr_layout *layout;
    assert_ok(trial_detect(t, &(wr_sample){.head = head}, &schema, &layout));
    return layout;
}

static void a_header_is_enough_to_start(void **state) {
    trial *t = *state;
    t->schema = (wr_schema){id_and_time, 2};
    wr_str header = WR_STR("\xEF\xBB\xBF\r\nts;\"a,b,\nc\";id\r\n");
    for (size_t size = 0; size < header.size; size++)
        assert_null(layout_of(t, (wr_str){header.data, size}));
    wr_layout *layout = layout_of(t, header);
    assert_int_equal(wr_layout_first_byte(layout), header.size);
    assert_int_equal(wr_layout_first_line(layout), 4);
}

static void inference_waits_for_a_whole_row(void **state) {
    trial *t = *state;
    assert_string_equal(describe(t, &(wr_sample){.head = WR_STR("a,b\n1,2")}, 1), "");
    assert_string_equal(describe(t, &(wr_sample){.head = WR_STR("a,b\n1,2\n3,x")}, 1),
                        "a BIGINT;b BIGINT;");
    assert_string_equal(describe(t, &(wr_sample){.head = WR_STR("{\"a\":1}")}, 1), "");
    assert_string_equal(describe(t, &(wr_sample){.head = WR_STR("{\"a\":\n{\"b\":1}\n")}, 1),
                        "b BIGINT;");
}

static void a_sample_may_start_inside_quotes(void **state) {
    wr_sample sample = {
        .head = WR_STR("n,x,note\n1,1,a\n2,2,b\n3,"),
        .middle = WR_STR("ed\nlooks,like,a row\nend\"\n4,4.5,\"c\nd\"\n5,5,e\n6,6,f\n7,bad\n8,"),
        .tail = WR_STR("x,y,z\n9,9,g\n")};
    assert_string_equal(describe(*state, &sample, 1), "n BIGINT;x DOUBLE;note TEXT;");
}

static void lines_in_quotes_tell_no_types(void **state) {
    static const char rows[] =
        "1,\"\na,b\nc,d\ne,f\ng,h\n\"\"i,j\"\n2,\"\"\n3,\",\nk,l\n,\"\n4,\"m\"\n"
        "5,n\n6.5,o\n";
    for (size_t cut = 0; rows[cut] != '5'; cut++) {
        wr_sample sample = {.head = WR_STR("n,note\n0,a\n"), .tail = wr_str_of(rows + cut)};
        assert_string_equal(describe(*state, &sample, 1), "n DOUBLE;note TEXT;");
    }
    wr_sample letter = {.head = WR_STR("n,note\n0,a\n"),
                        .middle = WR_STR("ello\nDear Ann,\nall is well\nand so on\nYours, Bob\n")};
    assert_string_equal(describe(*state, &letter, 1), "n BIGINT;note TEXT;");
}

static void json_may_follow_a_banner_or_half_a_line(void **state) {
    trial *t = *state;
    assert_ok(trial_read(t, WR_STR("Listening on :80\n\n{\"a\":1}\n")));
    assert_string_equal(t->rows.data, "1:broken 3:[1]");
    assert_ok(trial_read(t, WR_STR("1,\"b\":2}\n{\"a\":3,\"b\":4}\n")));
    assert_string_equal(t->rows.data, "1:broken 2:[3][4]");
    assert_ok(trial_read(t, WR_STR("a\n\"\n{\"\"b\"\":1}\n\"\n")));
    assert_string_equal(t->rows.data, "2:[\n{\"b\":1}\n]");
}

static void several_inputs_share_their_columns(void **state) {
    wr_sample samples[] = {{.head = WR_STR("a,b\n1,\n"), .head_is_all = true},
                           {.head_is_all = true},
                           {.head = WR_STR("B;c;A\ntrue;x;1.5\n"), .head_is_all = true}};
    assert_string_equal(describe(*state, samples, 3), "a DOUBLE;b BOOLEAN;c TEXT;");
}

static void the_unit_is_settled_by_later_rows(void **state) {
    trial *t = *state;
    t->schema = (wr_schema){id_and_time, 2};
    wr_str input = WR_STR("id,ts\n1,\n2,0\n3,1709294400123\n4,5000\n5,1709294400123456789\n");
    assert_false(wr_layout_is_settled(layout_of(t, (wr_str){input.data, 13})));
    assert_ok(trial_read_sampled(t, input, 13));
    assert_string_equal(t->rows.data,
                        "2:[1]~ 3:[2][1970-01-01T00:00:00Z] 4:[3][2024-03-01T12:00:00.123Z] "
                        "5:[4][1970-01-01T00:00:05Z] 6:[5]!");
    assert_non_null(strstr(t->faults.data, "time_format"));
}

static void an_unsettled_column_takes_only_evident_times(void **state) {
    trial *t = *state;
    t->schema = (wr_schema){id_and_time, 2};
    assert_ok(trial_read(t, WR_STR("id,ts\n1,0\n")));
    assert_string_equal(t->rows.data, "2:[1][1970-01-01T00:00:00Z]");
    // A line with no end settles nothing, since it may be half written.
    assert_ok(trial_read_sampled(t, WR_STR("id,ts\n1,1709294400123"), 6));
    assert_string_equal(t->rows.data, "2:[1][2024-03-01T12:00:00.123Z]");
    assert_ok(trial_read_sampled(t, WR_STR("id,ts\n1,17092944"), 6));
    assert_string_equal(t->rows.data, "2:[1]!");
}

static void a_late_misfit_gets_a_declaration(void **state) {
    trial *t = *state;
    assert_ok(trial_read_sampled(t, WR_STR("id,unit price\n1,2\n2,2.5\n007,3\n"), 18));
    assert_string_equal(t->rows.data, "2:[1][2] 3:[2]! 4:![3]");
    assert_non_null(strstr(t->faults.data, "'2.5' is not a BIGINT"));
    assert_non_null(strstr(t->faults.data, "(id BIGINT, \"unit price\" DOUBLE)"));
    assert_non_null(strstr(t->faults.data, "(id TEXT, \"unit price\" BIGINT)"));
}

// Reads the rows of `input` into the columns inferred from `sampled`.
static void expect_unread(trial *t, wr_str sampled, wr_str input, const char *name) {
    wr_reading reading = trial_reading(t);
    wr_schema schema;
    wr_layout *layout;
    assert_ok(
        wr_infer_schema(&reading, &(wr_sample){.head = sampled}, 1, &t->arena, &schema, &t->err));
    assert_ok(wr_layout_detect(&reading, &(wr_sample){.head = input}, schema, true, wr_all_rows,
                               schema.count, &t->arena, &layout, &t->err));
    char *bytes = padded_copy(input, &t->seed);
    wr_chunk chunk = {.bytes = bytes,
                      .position = wr_layout_first_byte(layout),
                      .stop = input.size,
                      .size = input.size,
                      .at_end = true};
    wr_reader *reader = wr_reader_create(&t->pool);
    wr_batch *batch;
    assert_ok(wr_reader_next(reader, layout, &chunk, t->max_rows, schema.count, &batch, &t->err));
    assert_true(wr_str_equal(batch->origin->unread_name, wr_str_of(name)));
    wr_batch_release(batch);
    wr_reader_destroy(reader);
    free(bytes);
}

static void a_column_that_inference_missed_is_named(void **state) {
    wr_str json = WR_STR("{\"a\":1}\n"), csv = WR_STR("a\n1\n");
    expect_unread(*state, json, WR_STR("{\"a\":1}\n{\"A\":2}\n"), "");
    expect_unread(*state, json, WR_STR("{\"a\":1}\n{\"b\":2,\"c\":3}\n"), "b");
    expect_unread(*state, csv, csv, "");
    expect_unread(*state, csv, WR_STR("b,A\n1,2\n"), "b");
}

static void chunk_starts_are_guessed(void **state) {
    trial *t = *state;
    wr_layout *layout = layout_of(t, WR_STR("a,b\nx,y\n"));
    static const char *const cases[][2] = {{"\n", "1,2\n3,4\n"},
                                           {"x,2\n", "\n1,2\n"},
                                           {"x\n", "ragged\n1,2\n3,4\n5,6\n"},
                                           {"x\n", "1,\"2\n3\"\n4,5\n"},
                                           {"x\n1,2\ny\"\n", "3,\"4\"\n5,6\n7,8\n"},
                                           {"no line end", ""}};
    for (size_t at = 0; at < WR_COUNT(cases); at++) {
        const char *text = wr_arena_printf(&t->arena, "%s%s", cases[at][0], cases[at][1]);
        assert_int_equal(wr_layout_guess_start(layout, text, strlen(text)), strlen(cases[at][0]));
    }
}

static const char *as_json(trial *t, wr_str head, wr_str record) {
    t->rows.size = 0;
    wr_layout_record_json(layout_of(t, head), record, &t->rows);
    return wr_buffer_text(&t->rows);
}

static void records_are_shown_as_json(void **state) {
    wr_str csv = WR_STR("a,b,a\nx,y,z\n"), json = WR_STR("{\"a\":1}\n");
    assert_string_equal(as_json(*state, csv, WR_STR("1,,\"5\"\"\n\"\r\n\n")),
                        "{\"a\":\"1\",\"b\":null,\"a_2\":\"5\\\"\\n\"}");
    assert_string_equal(as_json(*state, csv, WR_STR("1,\xFF\n")), "\"1,\xEF\xBF\xBD\"");
    assert_string_equal(as_json(*state, json, WR_STR(" {\"a\": [1, 2]}\r\n\n")), "{\"a\":[1,2]}");
    assert_string_equal(as_json(*state, json, WR_STR("{\"a\":\n")), "\"{\\\"a\\\":\"");
}

static void add_repeated(wr_buffer *out, const char *text, size_t count) {
    while (count--) wr_buffer_add_text(out, text);
}

static void records_may_outgrow_the_scratch_space(void **state) {
    trial *t = *state;
    t->schema = (wr_schema){id_and_time, 1};
    wr_buffer input = {.budget = &t->budget};
    wr_buffer_add_text(&input, "id,x\n1,a\n");
    add_repeated(&input, ",", 100000);
    wr_buffer_add_text(&input, "\n2,b\n");
    assert_ok(trial_read(t, wr_buffer_str(&input)));
    assert_string_equal(t->rows.data, "2:[1] 3:broken 4:[2]");

    input.size = 0;
    wr_buffer_add_text(&input, "{\"id\":1}\n{\"x\":\"");
    add_repeated(&input, "0123456789", 60000);
    wr_buffer_add_text(&input, "\",\"id\":2}\n");
    for (int id = 3; id < 5; id++) {
        for (int key = 0; key < 3000; key++)
            wr_buffer_printf(&input, "%c\"k%d\":0", key ? ',' : '{', key);
        wr_buffer_printf(&input, ",\"id\":%d,\"z\":0}\n", id);
    }
    assert_ok(trial_read(t, wr_buffer_str(&input)));
    assert_string_equal(t->rows.data, "1:[1] 2:[2] 3:[3] 4:[4]");
    wr_buffer_free(&input);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    const wr_str inputs[] = {
        WR_STR("\"a\"\"\",a,a,,t\n1,\"a long \"\"text\"\"\",x,,2024-03-01 10:00\n\n1,2\nx,y,z,w,v"),
        WR_STR("{\"e\":1,\"E\":\"a long \\\"text\\\"\",\"\\u0074\":\"2024-03-01 "
               "10:00\"}\n{\n{\"e\":[]}"),
        WR_STR("[{\"a\":{\"a long key\":\n1},\"b\":\"a long \\\"text\\\"\"},\n7,{\"a\":[]}, {"),
        WR_STR("{\"type\":\"FeatureCollection\",\"features\":[{\"a\":1},{\"a\":2}]}"),
        WR_STR("a=1 b=\"a long \\\"text\\\"\" c\na=2 b=3\n\"\na=x b=4"),
        WR_STR("h - - [10/Mar/2025:13:00:01 +0100] \"GET /a/long/\\x22 HTTP/1.1\" 200 1\nh - -"),
        WR_STR("a\tb\n\"a long\" text\t1\n\"\t2\n")};
    for (size_t at = 0; at < WR_COUNT(inputs); at++) {
        wr_status status = WR_NO_MEMORY;
        for (size_t nth = 1; status != WR_OK; nth++) {
            trial t;
            trial_start(&t);
            t.budget.fail_countdown = nth;
            status = trial_read_sampled(&t, inputs[at], inputs[at].size - 4);
            assert_int_equal(status, t.budget.fail_countdown ? WR_OK : WR_NO_MEMORY);
            assert_true(trial_end(&t));
        }
    }
}

static void a_match_that_lacks_memory_fails_the_run(void **state) {
    (void)state;
    wr_status status = WR_NO_MEMORY;
    for (size_t nth = 1; status != WR_OK; nth++) {
        trial t;
        trial_start(&t);
        t.options.format = WR_FORMAT_REGEX;
        assert_ok(wr_pattern_compile(WR_STR("(?<n>\\S+) (?<day>\\S+)"), &t.arena,
                                     &t.options.pattern, &t.err));
        t.budget.fail_countdown = nth;
        status = trial_read(&t, WR_STR("x 13/01/2024\n1 02/01/2024\n"));
        assert_int_equal(status, t.budget.fail_countdown ? WR_OK : WR_NO_MEMORY);
        assert_true(trial_end(&t));
    }
}

#define TRIAL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIAL(a_header_is_enough_to_start),
        TRIAL(inference_waits_for_a_whole_row),
        cmocka_unit_test(a_match_that_lacks_memory_fails_the_run),
        TRIAL(a_sample_may_start_inside_quotes),
        TRIAL(lines_in_quotes_tell_no_types),
        TRIAL(json_may_follow_a_banner_or_half_a_line),
        TRIAL(several_inputs_share_their_columns),
        TRIAL(the_unit_is_settled_by_later_rows),
        TRIAL(an_unsettled_column_takes_only_evident_times),
        TRIAL(a_late_misfit_gets_a_declaration),
        TRIAL(a_column_that_inference_missed_is_named),
        TRIAL(chunk_starts_are_guessed),
        TRIAL(records_are_shown_as_json),
        TRIAL(records_may_outgrow_the_scratch_space),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
