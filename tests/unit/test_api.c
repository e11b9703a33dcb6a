#include "embedding.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void a_cursor_gives_each_window_once_it_is_final(void **state) {
    weir_query *query = start(*state, SUMS);
    assert_ok(push_row(*state, 1, 5));
    assert_ok(push_row(*state, 9, 6));
    expect_rows(query, "", WEIR_WAITING);
    assert_ok(push_row(*state, 10, 7));
    expect_rows(query, "0,11;", WEIR_WAITING);
    struct ArrowArray rows;
    assert_int_equal(weir_query_next(query, 5, &rows, NULL), WEIR_WAITING);
    assert_ok(weir_push_end(*state, "S", NULL));
    expect_rows(query, "10,7;", WEIR_DONE);
    expect_rows(query, "", WEIR_DONE);
    weir_query_close(query);
}

static void polling_takes_all_that_is_due(void **state) {
    weir_query *query = start(*state, SUMS);
    assert_ok(push_text(*state, "t,v\n"));
    for (int row = 0; row < 20000; row++) assert_ok(push_text(*state, "1,1\n"));
    assert_ok(push_row(*state, 2, 1));
    assert_ok(push_text(*state, "10,1\n"));
    expect_rows(query, "0,20001;", WEIR_WAITING);
    weir_query_close(query);
}

static void text_may_stop_anywhere(void **state) {
    static const char *const texts[] = {
        "v,t\n5,1\n6,12\n7,13", "{\"t\":1,\"v\":5}\n{\"t\":12,\"v\":6}\n{\"t\":13,\"v\":7}"};
    for (size_t i = 0; i < WR_COUNT(texts); i++) {
        weir_query *query = start(*state, "SELECT sum(t), sum(v) FROM s");
        for (const char *at = texts[i]; *at; at++) {
            assert_ok(weir_push_text(*state, "s", at, 1, NULL));
            expect_rows(query, "", WEIR_WAITING);
        }
        assert_ok(weir_push_end(*state, "s", NULL));
        expect_rows(query, "26,18;", WEIR_DONE);
        weir_query_close(query);
    }
}

static void queries_join_and_leave_a_stream(void **state) {
    weir_query *first = start(*state, SUMS);
    assert_ok(push_row(*state, 1, 1));
    weir_query *second = start(*state, "SELECT v FROM s");
    assert_ok(push_row(*state, 2, 10));
    expect_rows(second, "10;", WEIR_WAITING);
    assert_ok(push_row(*state, 3, 100));
    weir_query_close(second);
    assert_ok(push_row(*state, 4, 1000));
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(first, "0,1111;", WEIR_DONE);
    weir_query_close(first);
}

// It gets the header, and every record that ends after it starts.
static void a_query_may_join_at_any_byte_of_the_text(void **state) {
    static const char *const texts[][3] = {
        {"\n\"no\nte\",t,v\n5\" pipe,1,1\n", "\"a\n\"\",\n\",2,2\n", ",3,3"},
        {"{\"t\":1,\"v\":1}\n", "{\"t\":2,\"v\":2,\"note\":\",\\\"\"}\n", "{\"t\":3,\"v\":3}"},
    };
    for (size_t i = 0; i < WR_COUNT(texts); i++) {
        char text[128];
        size_t first = strlen(texts[i][0]), second = first + strlen(texts[i][1]);
        snprintf(text, sizeof text, "%s%s%s", texts[i][0], texts[i][1], texts[i][2]);
        for (size_t cut = 0; cut <= strlen(text); cut++) {
            weir_query *early = start(*state, "SELECT v FROM s");
            assert_ok(weir_push_text(*state, "s", text, cut, NULL));
            weir_query *late = start(*state, "SELECT v FROM s");
            assert_ok(push_text(*state, text + cut));
            assert_ok(weir_push_end(*state, "s", NULL));
            expect_rows(early, "1;2;3;", WEIR_DONE);
            expect_rows(late, cut < first ? "1;2;3;" : cut < second ? "2;3;" : "3;", WEIR_DONE);
            weir_query_close(early);
            weir_query_close(late);
        }
    }
}

static void a_stream_starts_afresh_after_its_end(void **state) {
    weir_query *before = start(*state, "SELECT v FROM s");
    assert_ok(push_text(*state, "t,v\n1,2\n"));
    assert_ok(weir_push_end(*state, "s", NULL));
    assert_int_equal(push_row(*state, 1, 1), WEIR_BAD_SCRIPT);
    weir_query *after = start(*state, "SELECT v FROM s");
    assert_ok(push_text(*state, "v,t\n3,4\n"));
    expect_rows(before, "2;", WEIR_DONE);
    expect_rows(after, "3;", WEIR_WAITING);
    weir_query_close(before);
    weir_query_close(after);
}

static void a_push_that_nobody_takes_fails(void **state) {
    weir_error *error = NULL;
    expect_error(weir_push_end(*state, "s", &error), WEIR_BAD_SCRIPT, &error, "no running query");
    expect_error(weir_push_end(*state, "t", &error), WEIR_BAD_SCRIPT, &error, "no stream 't'");
    weir_query *query = start(*state, "SELECT v FROM s LIMIT 1");
    assert_ok(push_row(*state, 1, 1));
    expect_rows(query, "1;", WEIR_DONE);
    assert_int_equal(push_row(*state, 2, 2), WEIR_BAD_SCRIPT);
    weir_query_close(query);
}

static void a_bad_array_pushes_nothing(void **state) {
    enum { COUNT = 5000 };
    static int64_t t[COUNT], v[COUNT];
    weir_query *query = start(*state, "SELECT count(*) FROM s");
    weir_error *error = NULL;
    v[COUNT - 1] = -1; // too large for a BIGINT when it is read as unsigned
    expect_error(push_columns(*state, "L", t, v, COUNT, &error), WEIR_BAD_DATA, &error, "BIGINT");
    assert_ok(push_columns(*state, "l", t, v, 0, NULL));
    assert_ok(push_columns(*state, "L", t, v, COUNT - 1, NULL));
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(query, "4999;", WEIR_DONE);
    weir_query_close(query);
}

static void *push_many(void *engine) {
    weir_status status = WEIR_OK;
    for (int64_t t = 0; t < 3000 && status == WEIR_OK; t++) status = push_row(engine, t, 1);
    return weir_push_end(engine, "s", NULL) == WEIR_OK && status == WEIR_OK ? engine : NULL;
}

static void another_thread_may_push(void **state) {
    weir_query *query = start(*state, "SELECT count(*), min(total), max(total) FROM (" SUMS ")");
    pthread_t pusher;
    assert_ok(pthread_create(&pusher, NULL, push_many, *state));
    wr_buffer text = {0};
    assert_ok(weir_query_run(query, collect, &text, NULL));
    void *pushed;
    assert_ok(pthread_join(pusher, &pushed));
    assert_non_null(pushed);
    assert_string_equal(wr_buffer_text(&text), "300,10,10;");
    wr_buffer_free(&text);
    weir_query_close(query);
}

static void *cancel(void *query) {
    weir_query_cancel(query);
    return NULL;
}

static void cancelling_ends_a_wait_and_emits_no_open_window(void **state) {
    weir_query *query = start(*state, SUMS);
    assert_ok(push_text(*state, "t,v\n1,5\n11,6\n"));
    expect_rows(query, "0,5;", WEIR_WAITING);
    pthread_t canceller;
    assert_ok(pthread_create(&canceller, NULL, cancel, query));
    expect_rows(query, "", WEIR_CANCELLED);
    assert_ok(pthread_join(canceller, NULL));
    expect_rows(query, "", WEIR_CANCELLED);
    weir_query_close(query);
}

static int move_and_stop(void *context, struct ArrowArray *rows) {
    *(struct ArrowArray *)context = *rows;
    rows->release = NULL;
    return 1;
}

static void a_callback_may_keep_its_batch_and_cancel(void **state) {
    weir_query *query = prepare(*state, "SELECT 7");
    weir_error *error = NULL;
    expect_error(weir_query_run(query, NULL, NULL, &error), WEIR_BAD_SCRIPT, &error, "callback");
    struct ArrowArray kept = {0};
    assert_int_equal(weir_query_run(query, move_and_stop, &kept, NULL), WEIR_CANCELLED);
    weir_query_close(query);
    weir_close(*state);
    *state = NULL;
    assert_int_equal(((const int64_t *)kept.children[0]->buffers[1])[0], 7);
    kept.release(&kept);
}

static void final_rows_come_before_a_failure(void **state) {
    weir_query *query = start(*state, SUMS);
    assert_ok(push_text(*state, "t,v\n1,5\n11,6\n12,oops\n"));
    expect_rows(query, "0,5;", WEIR_BAD_DATA);
    weir_error *error = NULL;
    struct ArrowArray rows;
    expect_error(weir_query_next(query, 0, &rows, &error), WEIR_BAD_DATA, &error, "line 4");
    weir_query_close(query);
}

static void count_late_warnings(void *context, weir_severity severity, const char *message) {
    *(int *)context += severity == WEIR_WARNING && strstr(message, "late");
}

static void late_rows_are_reported_and_counted(void **state) {
    weir_query *query = start(*state, SUMS);
    int warnings = 0;
    weir_query_on_message(query, count_late_warnings, &warnings);
    assert_ok(push_text(*state, "t,v\n11,1\n1,2\n"));
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(query, "10,1;", WEIR_DONE);
    assert_true(warnings > 0);
    char *json;
    assert_ok(weir_query_stats(query, &json, NULL));
    assert_non_null(
        strstr(json, "\"rows_in\": 2,\n  \"rows_out\": 1,\n  \"rejected\": {\"late\": 1,"));
    weir_text_free(json);
    weir_query_close(query);
}

static void a_definition_keeps_its_parameters(void **state) {
    weir_query *query = prepare(*state, "CREATE VIEW big AS SELECT v FROM s WHERE v > ${least}");
    assert_ok(weir_query_bind(query, "least", "0", NULL));
    assert_ok(weir_query_bind(query, "LEAST", "5", NULL));
    assert_ok(weir_query_start(query, NULL));
    assert_int_equal(weir_query_bind(query, "least", "9", NULL), WEIR_BAD_SCRIPT);
    assert_int_equal(weir_query_set(query, "threads", "1", NULL), WEIR_BAD_SCRIPT);
    weir_query_close(query);

    query = prepare(*state, "SELECT v + coalesce(${least}, 100) FROM big");
    assert_ok(weir_query_bind(query, "least", NULL, NULL));
    assert_ok(weir_query_start(query, NULL));
    assert_ok(push_text(*state, "t,v\n1,5\n2,6\n"));
    expect_rows(query, "106;", WEIR_WAITING);
    weir_query_close(query);
}

static void only_a_good_script_changes_the_catalog(void **state) {
    weir_error *error = NULL;
    expect_error(
        weir_execute(*state, "CREATE VIEW a AS SELECT 1; CREATE VIEW b AS SELECT x FROM s", &error),
        WEIR_BAD_SCRIPT, &error, "'x'");
    weir_query *rival = prepare(*state, "CREATE VIEW c AS SELECT 1; CREATE FUNCTION F() AS 2");
    char *text;
    assert_ok(weir_query_explain(rival, "text", &text, NULL));
    weir_text_free(text);
    assert_ok(weir_execute(*state, "CREATE FUNCTION f(x) AS x", NULL));
    expect_error(weir_query_start(rival, &error), WEIR_BAD_SCRIPT, &error, "already exists");
    weir_query_close(rival);

    assert_ok(weir_catalog(*state, &text, NULL));
    assert_string_equal(
        text, "[\n  {\"name\": \"s\", \"kind\": \"stream\", \"columns\": [{\"name\": \"t\", "
              "\"type\": \"BIGINT\"}, {\"name\": \"v\", \"type\": \"BIGINT\"}], \"sql\": \"CREATE "
              "STREAM s (t BIGINT, v BIGINT, WATERMARK FOR t AS t)\"},\n  {\"name\": \"f\", "
              "\"kind\": \"function\", \"arguments\": [{\"name\": \"x\"}], \"sql\": \"CREATE "
              "FUNCTION f(x) AS x\"}\n]\n");
    weir_text_free(text);
}

static void errors_show_their_place(void **state) {
    weir_error *error = NULL;
    expect_error(weir_execute(*state, "SELECT 1,\r\n\t'日本é' + + FROM", &error), WEIR_BAD_SCRIPT,
                 &error,
                 "\n  at line 2, column 12:\n    \t'日本é' + + FROM\n    \t            ^^^^\n");

    assert_ok(weir_execute(*state, "CREATE FUNCTION half(x) AS\nx / 2", NULL));
    weir_query *query = prepare(*state, "SELECT half(true)");
    expect_error(weir_query_start(query, &error), WEIR_BAD_SCRIPT, &error,
                 "earlier script,\n  at line 2, column");
    weir_query_close(query);

    char sql[2000];
    snprintf(sql, sizeof sql, "SELECT %0900d + ) + %0900d", 1, 2);
    weir_status status = weir_execute(*state, sql, &error);
    assert_true(strlen(weir_error_message(error)) < 400);
    expect_error(status, WEIR_BAD_SCRIPT, &error, "column 911:\n    ...000");
}

static void settings_are_checked(void **state) {
    static const struct {
        const char *text;
        size_t bytes;
    } sizes[] = {{"512MB", 512000000}, {"1GiB", 1 << 30}, {"1.5 k", 1536}, {"123456", 123456}};
    weir_engine *engine = *state;
    for (size_t i = 0; i < WR_COUNT(sizes); i++) {
        assert_ok(weir_set(engine, "memory_limit", sizes[i].text, NULL));
        assert_int_equal(engine->settings.memory_limit, sizes[i].bytes);
    }
    static const char *const bad[] = {"", "0", "-1", "1XB", "MB", "99999999999999999999TB"};
    for (size_t i = 0; i < WR_COUNT(bad); i++)
        assert_int_equal(weir_set(engine, "memory_limit", bad[i], NULL), WEIR_BAD_SCRIPT);
    assert_ok(weir_set(engine, "batch_rows", "100000", NULL));
    assert_int_equal(engine->settings.batch_rows, WR_BATCH_ROWS_MAX);

    weir_error *error = NULL;
    expect_error(weir_set(engine, "thread", "1", &error), WEIR_BAD_SCRIPT, &error, "'threads'?");
    assert_ok(weir_set(engine, "memory_limit", "1", NULL));
    expect_error(weir_execute(engine, STREAM, &error), WEIR_NO_MEMORY, &error, "memory_limit");
}

static void results_can_be_described_and_written(void **state) {
    weir_query *query = prepare(*state, "SELECT 1 AS n, 'a' AS Name");
    struct ArrowSchema schema;
    assert_ok(weir_query_describe(query, &schema, NULL));
    assert_int_equal(schema.n_children, 2);
    assert_string_equal(schema.children[0]->format, "l");
    assert_string_equal(schema.children[1]->name, "Name");
    schema.release(&schema);

    int ends[2];
    char written[64] = {0};
    assert_ok(pipe(ends));
    assert_ok(weir_query_write_to(query, ends[1], "csv", NULL));
    assert_ok(weir_query_run(query, NULL, NULL, NULL));
    weir_query_close(query);
    assert_ok(close(ends[1]));
    assert_true(read(ends[0], written, sizeof written - 1) > 0);
    assert_ok(close(ends[0]));
    assert_string_equal(written, "n,Name\n1,a\n");
}

static weir_status use_engine(weir_engine *engine, const char *sql, wr_buffer *rows) {
    weir_query *query;
    weir_status status = weir_prepare(engine, sql, strlen(sql), &query, NULL);
    if (status == WEIR_OK) status = weir_query_bind(query, "least", "1", NULL);
    if (status == WEIR_OK) status = weir_query_start(query, NULL);
    if (status == WEIR_OK) status = push_text(engine, "t,v\n1,1\n2,2\n15,3\n3,4\n");
    if (status == WEIR_OK) status = push_row(engine, 16, 5);
    if (status == WEIR_OK) status = weir_push_end(engine, "s", NULL);
    if (status == WEIR_OK) status = weir_query_run(query, collect, rows, NULL);
    weir_query_close(query);
    return status;
}

// A run either says that memory ran out, or gives the right rows. Either way nothing leaks.
static void fail_each_allocation(void **state, const char *sql, const char *expected) {
    size_t nth = 0;
    for (bool reached = true; reached;) {
        close_engine(state);
        open_engine(state);
        weir_engine *engine = *state;
        assert_ok(weir_set(engine, "threads", "1", NULL));
        engine->budget.fail_countdown = ++nth;
        wr_buffer rows = {0};
        weir_status status = use_engine(engine, sql, &rows);
        reached = engine->budget.fail_countdown == 0;
        if (status != WEIR_NO_MEMORY || !reached) {
            assert_ok(status);
            assert_string_equal(wr_buffer_text(&rows), expected);
        }
        wr_buffer_free(&rows);
    }
    assert_true(nth > 10);
}

static void any_allocation_may_fail(void **state) {
    fail_each_allocation(state,
                         "CREATE FUNCTION twice(x) AS 2 * x;"
                         "SELECT window_start, twice(sum(v)), count(DISTINCT v::TEXT) "
                         "FROM s [RANGE 20 SLIDE 10] WHERE v > ${least} ORDER BY 1",
                         "-10,4,1;0,20,3;10,16,2;");
}

static void so_may_any_over_a_relation(void **state) {
    fail_each_allocation(
        state,
        "RSTREAM(SELECT count(*) + 1 FROM s [ROWS 2] JOIN "
        "ISTREAM(SELECT v FROM s [RANGE 9] WHERE v > ${least} GROUP BY v) USING (v))",
        "1,1;2,2;15,3;16,3;");
}

static void branches_are_views_that_can_be_dropped(void **state) {
    weir_engine *engine = *state;
    weir_query *query = prepare(engine, "ROUTE s WHEN v > 3 THEN high WHEN v > 1 THEN middle");
    assert_ok(weir_query_run(query, NULL, NULL, NULL));
    weir_query_close(query);
    assert_ok(weir_drop(engine, "high", NULL));
    wr_buffer rows = {0};
    assert_int_equal(use_engine(engine, "SELECT * FROM high", &rows), WEIR_BAD_SCRIPT);
    assert_ok(use_engine(engine, "SELECT v FROM middle WHERE v > ${least}", &rows));
    assert_string_equal(wr_buffer_text(&rows), "2;3;");
    wr_buffer_free(&rows);
}

static void changes_start_with_their_sign(void **state) {
    weir_query *query = prepare(*state, "SELECT count(*) FROM (VALUES (1)) EMIT CHANGES");
    struct ArrowSchema schema;
    struct ArrowArray rows;
    assert_ok(weir_query_describe(query, &schema, NULL));
    assert_string_equal(schema.children[0]->name, "_op");
    assert_string_equal(schema.children[0]->format, "u");
    assert_ok(weir_query_next(query, -1, &rows, NULL));
    assert_memory_equal(rows.children[0]->buffers[2], "+", 1);
    rows.release(&rows);
    schema.release(&schema);
    weir_query_close(query);
}

static weir_status show_changes(weir_engine *engine, int screen, uint64_t *rows_left) {
    static const char sql[] =
        "WITH counts AS (SELECT v, count(*) AS n FROM s [RANGE 20 SLIDE 10] GROUP BY v "
        "UNION ALL SELECT v, count(*) FROM s [SESSION 5] GROUP BY v) "
        "SELECT n, median(v), stddev(DISTINCT v), max(v), array_agg(v) FROM counts GROUP BY n "
        "EMIT CHANGES";
    weir_query *query;
    weir_status status = weir_prepare(engine, sql, strlen(sql), &query, NULL);
    if (status == WEIR_OK) status = weir_query_write_to(query, screen, "table", NULL);
    if (status == WEIR_OK) weir_query_set_screen(query, 40, 10);
    if (status == WEIR_OK) status = weir_query_start(query, NULL);
    if (status == WEIR_OK) status = push_text(engine, "t,v\n1,1\n1,2\n2,1\n3,1\n");
    if (status == WEIR_OK) status = weir_push_end(engine, "s", NULL);
    if (status == WEIR_OK) status = weir_query_run(query, NULL, NULL, NULL);
    if (status == WEIR_OK) weir_query_counts(query, &(uint64_t){0}, rows_left);
    weir_query_close(query);
    return status;
}

static void so_may_any_while_a_result_changes(void **state) {
    FILE *screen = tmpfile();
    size_t nth = 0;
    for (bool reached = true; reached;) {
        close_engine(state);
        open_engine(state);
        weir_engine *engine = *state;
        assert_ok(weir_set(engine, "threads", "1", NULL));
        assert_ok(weir_set(engine, "batch_rows", "1", NULL));
        engine->budget.fail_countdown = ++nth;
        uint64_t rows_left = 0;
        const weir_status status = show_changes(engine, fileno(screen), &rows_left);
        reached = engine->budget.fail_countdown == 0;
        if (status == WEIR_NO_MEMORY && reached) continue;
        assert_ok(status);
        assert_int_equal(rows_left, 2);
    }
    assert_ok(fclose(screen));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENGINE_TEST(a_cursor_gives_each_window_once_it_is_final),
        ENGINE_TEST(polling_takes_all_that_is_due),
        ENGINE_TEST(text_may_stop_anywhere),
        ENGINE_TEST(queries_join_and_leave_a_stream),
        ENGINE_TEST(a_query_may_join_at_any_byte_of_the_text),
        ENGINE_TEST(a_stream_starts_afresh_after_its_end),
        ENGINE_TEST(a_push_that_nobody_takes_fails),
        ENGINE_TEST(a_bad_array_pushes_nothing),
        ENGINE_TEST(another_thread_may_push),
        ENGINE_TEST(cancelling_ends_a_wait_and_emits_no_open_window),
        ENGINE_TEST(a_callback_may_keep_its_batch_and_cancel),
        ENGINE_TEST(final_rows_come_before_a_failure),
        ENGINE_TEST(late_rows_are_reported_and_counted),
        ENGINE_TEST(a_definition_keeps_its_parameters),
        ENGINE_TEST(only_a_good_script_changes_the_catalog),
        ENGINE_TEST(errors_show_their_place),
        ENGINE_TEST(settings_are_checked),
        ENGINE_TEST(results_can_be_described_and_written),
        ENGINE_TEST(any_allocation_may_fail),
        ENGINE_TEST(so_may_any_over_a_relation),
        ENGINE_TEST(branches_are_views_that_can_be_dropped),
        ENGINE_TEST(changes_start_with_their_sign),
        ENGINE_TEST(so_may_any_while_a_result_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
