// Checkpoints through the C API. Closing a query takes none, so here it stands for a crash.
#include "embedding.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static weir_query *prepare_with_state(weir_engine *engine, const char *sql, const char *folder) {
    weir_query *query = prepare(engine, sql);
    assert_ok(weir_query_set(query, "state", folder, NULL));
    assert_ok(weir_query_set(query, "checkpoint_every", "1 day", NULL));
    return query;
}

static weir_query *resume(weir_engine *engine, const char *folder, uint64_t position) {
    weir_query *query = prepare_with_state(engine, SUMS, folder);
    weir_error *error = NULL;
    uint64_t rows;
    if (weir_query_position(query, "S", &rows, &error) != WEIR_OK)
        fail_msg("%s", weir_error_message(error));
    assert_int_equal(rows, position);
    return query;
}

static void a_checkpoint_covers_what_was_pushed_before_it(void **state) {
    weir_query *query = resume(*state, "pushed", 0);
    assert_ok(push_row(*state, 1, 5));
    assert_ok(push_row(*state, 2, 6));
    assert_ok(weir_query_checkpoint(query, NULL));
    assert_ok(push_row(*state, 3, 100));
    expect_rows(query, "", WEIR_WAITING);
    weir_query_close(query);

    query = resume(*state, "pushed", 2);
    assert_ok(push_row(*state, 3, 7));
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(query, "0,18;", WEIR_DONE);
    assert_ok(weir_query_checkpoint(query, NULL));
    weir_query_close(query);

    query = resume(*state, "pushed", 3);
    expect_rows(query, "", WEIR_DONE);
    weir_query_close(query);
}

static void results_are_taken_before_a_checkpoint_counts_them(void **state) {
    for (int crashes = 0; crashes < 2; crashes++) {
        weir_query *query = resume(*state, "due", 0);
        assert_ok(push_text(*state, "t,v\n1,5\n10,6\n"));
        assert_int_equal(weir_query_checkpoint(query, NULL), WEIR_WAITING);
        expect_rows(query, "0,5;", WEIR_WAITING);
        if (crashes == 1) assert_ok(weir_query_checkpoint(query, NULL));
        weir_query_close(query);
    }
    weir_query *query = resume(*state, "due", 2);
    assert_ok(push_text(*state, "t,v\n11,1\n20,0\n"));
    expect_rows(query, "10,7;", WEIR_WAITING);
    weir_query_close(query);
}

static void cancelling_takes_a_checkpoint(void **state) {
    weir_query *query = resume(*state, "cancelled", 0);
    assert_ok(push_row(*state, 1, 5));
    expect_rows(query, "", WEIR_WAITING);
    weir_query_cancel(query);
    expect_rows(query, "", WEIR_CANCELLED);
    weir_query_close(query);
    weir_query_close(resume(*state, "cancelled", 1));
}

static int take_one_batch(void *context, struct ArrowArray *rows) {
    *(int64_t *)context += rows->length;
    return 1;
}

static int take_all(void *context, struct ArrowArray *rows) {
    *(int64_t *)context += rows->length;
    return 0;
}

static void rows_that_a_callback_turned_down_come_again(void **state) {
    enum { GROUPS = 200000 };
    FILE *file = fopen("many.csv", "w");
    assert_non_null(file);
    assert_true(fputs("k\n", file) >= 0);
    for (int k = 0; k < GROUPS; k++) assert_true(fprintf(file, "%d\n", k) > 0);
    assert_ok(fclose(file));

    const char *sql = "SELECT k, count(*) FROM 'many.csv' GROUP BY k";
    int64_t first = 0, second = 0;
    weir_query *query = prepare_with_state(*state, sql, "declined");
    assert_ok(weir_query_set(query, "threads", "1", NULL));
    assert_int_equal(weir_query_run(query, take_one_batch, &first, NULL), WEIR_CANCELLED);
    weir_query_close(query);
    assert_in_range(first, 1, GROUPS - 1);

    query = prepare_with_state(*state, sql, "declined");
    assert_ok(weir_query_run(query, take_all, &second, NULL));
    weir_query_close(query);
    assert_int_equal(second, GROUPS);
}

static int checkpoint_and_stop(void *query, struct ArrowArray *rows) {
    assert_int_equal(rows->length, 1);
    assert_ok(weir_query_checkpoint(query, NULL));
    uint64_t position;
    assert_ok(weir_query_position(query, "s", &position, NULL));
    assert_int_equal(position, 2);
    return 1;
}

static void a_callback_may_take_a_checkpoint(void **state) {
    weir_query *query = resume(*state, "callback", 0);
    assert_ok(push_text(*state, "t,v\n1,5\n10,6\n"));
    assert_int_equal(weir_query_run(query, checkpoint_and_stop, query, NULL), WEIR_CANCELLED);
    weir_query_close(query);

    query = resume(*state, "callback", 2);
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(query, "10,6;", WEIR_DONE);
    weir_query_close(query);
}

static void rows_for_a_stream_that_has_ended_are_refused(void **state) {
    weir_query *query = resume(*state, "ended", 0);
    assert_ok(push_row(*state, 1, 5));
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(query, "0,5;", WEIR_DONE);
    weir_query_close(query);

    weir_error *error = NULL;
    query = resume(*state, "ended", 1);
    assert_ok(push_text(*state, "t,"));
    assert_ok(push_text(*state, "v\r\n"));
    expect_error(weir_push_text(*state, "s", "2,1\n", 4, &error), WEIR_BAD_SCRIPT, &error,
                 "'s' ended in an earlier run");
    assert_int_equal(push_row(*state, 2, 1), WEIR_BAD_SCRIPT);

    weir_query *other = start(*state, SUMS);
    assert_ok(push_row(*state, 2, 1));
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(other, "0,1;", WEIR_DONE);
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(query, "", WEIR_DONE);
    weir_query_close(other);
    weir_query_close(query);
}

static void a_query_that_stops_in_a_checkpoint_takes_no_more_rows(void **state) {
    weir_query *query = prepare_with_state(*state, SUMS, "stopped");
    assert_ok(weir_query_set(query, "stop_after", "1", NULL));
    assert_ok(weir_query_start(query, NULL));
    assert_ok(push_text(*state, "t,v\n1,5\n2,6\n"));
    assert_ok(weir_query_checkpoint(query, NULL));
    assert_int_equal(push_row(*state, 3, 1), WEIR_BAD_SCRIPT);
    expect_rows(query, "", WEIR_DONE);
    weir_query_close(query);
    weir_query_close(resume(*state, "stopped", 1));
}

static void a_folder_serves_one_query_at_a_time(void **state) {
    weir_error *error = NULL;
    weir_query *first = resume(*state, "locked", 0);
    weir_query *second = prepare_with_state(*state, SUMS, "locked");
    expect_error(weir_query_start(second, &error), WEIR_FAILED, &error, "'locked'");
    weir_query_close(second);

    weir_query *planned = prepare_with_state(*state, SUMS, "locked");
    char *plan;
    assert_ok(weir_query_explain(planned, "text", &plan, NULL));
    weir_text_free(plan);
    assert_ok(weir_query_checkpoint(first, NULL));
    weir_query_close(first);
    expect_error(weir_query_start(planned, &error), WEIR_FAILED, &error, "another run used");
    weir_query_close(planned);
}

static void wrong_calls_are_explained(void **state) {
    weir_error *error = NULL;
    uint64_t rows;
    weir_query *query = start(*state, SUMS);
    expect_error(weir_query_checkpoint(query, &error), WEIR_BAD_SCRIPT, &error, "no state folder");
    expect_error(weir_query_position(query, "t", &rows, &error), WEIR_BAD_SCRIPT, &error,
                 "no pushed stream 't'");
    weir_query_close(query);
}

static int remove_path(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENGINE_TEST(a_checkpoint_covers_what_was_pushed_before_it),
        ENGINE_TEST(results_are_taken_before_a_checkpoint_counts_them),
        ENGINE_TEST(cancelling_takes_a_checkpoint),
        ENGINE_TEST(rows_that_a_callback_turned_down_come_again),
        ENGINE_TEST(a_callback_may_take_a_checkpoint),
        ENGINE_TEST(rows_for_a_stream_that_has_ended_are_refused),
        ENGINE_TEST(a_query_that_stops_in_a_checkpoint_takes_no_more_rows),
        ENGINE_TEST(a_folder_serves_one_query_at_a_time),
        ENGINE_TEST(wrong_calls_are_explained),
    };
    char folder[] = "/tmp/weir-restarts-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return nftw(folder, remove_path, 8, FTW_DEPTH | FTW_PHYS) != 0 || failed;
}
