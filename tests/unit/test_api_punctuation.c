// Punctuations through the C API: pushed, given by a source, and received.
#include "embedding.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#define COLUMNS "(t BIGINT, v BIGINT, PUNCTUATED ON (v), WATERMARK FOR t PUNCTUATED)"
#define TOTALS "SELECT v, sum(t) AS total FROM s GROUP BY v"

static int open_punctuated(void **state) {
    open_engine(state);
    assert_ok(weir_drop(*state, "s", NULL));
    assert_ok(weir_execute(*state, "CREATE STREAM s " COLUMNS, NULL));
    return 0;
}

static weir_status punctuate(weir_engine *engine, const char *pattern) {
    return weir_push_punctuation(engine, "s", pattern, NULL);
}

static uint64_t late_rows(weir_query *query) {
    return wr_network_counts(query->network).rejected[WR_REASON_LATE];
}

static void it_keeps_its_place_among_rows_and_text(void **state) {
    weir_query *totals = start(*state, TOTALS), *sums = start(*state, SUMS);
    assert_ok(push_text(*state, "t,v\n1,7\n2,8\n"));
    assert_ok(push_row(*state, 4, 7));
    assert_ok(push_text(*state, "8,7\n16,"));
    assert_ok(punctuate(*state, "{\"v\": 7}"));
    assert_ok(push_text(*state, "7\n"));
    expect_rows(totals, "7,13;", WEIR_WAITING);
    assert_int_equal(late_rows(totals), 1);
    expect_rows(sums, "", WEIR_WAITING);

    assert_ok(punctuate(*state, "{\"$punctuation\": {\"t\": {\"le\": 9}}}"));
    expect_rows(sums, "0,29;", WEIR_WAITING);
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(totals, "8,2;", WEIR_DONE);
    expect_rows(sums, "10,7;", WEIR_DONE);
    weir_query_close(totals);
    weir_query_close(sums);
}

static void it_waits_for_all_the_text_before_it(void **state) {
    enum { ROWS = 400000 };
    weir_query *query = start(*state, TOTALS);
    wr_buffer text = {0};
    wr_buffer_add_text(&text, "t,v\n");
    for (int row = 0; row < ROWS; row++) wr_buffer_add_text(&text, "1,7\n");
    assert_ok(push_text(*state, wr_buffer_text(&text)));
    assert_ok(punctuate(*state, "{\"v\": 7}"));
    expect_rows(query, "7,400000;", WEIR_WAITING);
    wr_buffer_free(&text);
    weir_query_close(query);
}

static void the_caller_hears_of_a_bad_one(void **state) {
    weir_error *error = NULL;
    expect_error(weir_push_punctuation(*state, "s", "{}", &error), WEIR_BAD_SCRIPT, &error,
                 "no running query");
    weir_query *query = start(*state, TOTALS);
    weir_query *plain = start(*state, "CREATE STREAM u (a BIGINT, UNIQUE (a)); SELECT a FROM u");
    expect_error(weir_push_punctuation(*state, "u", "{}", &error), WEIR_BAD_SCRIPT, &error,
                 "takes no punctuations");
    expect_error(weir_push_punctuation(*state, "s", NULL, &error), WEIR_BAD_DATA, &error,
                 "not JSON");
    assert_ok(push_row(*state, 1, 7));
    expect_error(weir_push_punctuation(*state, "s", "{\"v\": [7, 1.5]}", &error), WEIR_BAD_DATA,
                 &error, "never rounded");
    expect_rows(query, "", WEIR_WAITING);
    assert_ok(punctuate(*state, "{\"v\": [7, 1]}"));
    expect_rows(query, "7,1;", WEIR_WAITING);
    weir_query_close(plain);
    weir_query_close(query);
}

// ---- Receiving

static void note(void *context, const char *pattern) {
    wr_buffer_printf(context, "%s;", pattern);
}

static void results_come_before_their_punctuations(void **state) {
    wr_buffer seen = {0};
    weir_query *query = prepare(*state, TOTALS);
    assert_ok(weir_query_on_punctuation(query, note, &seen, NULL));
    assert_ok(weir_query_start(query, NULL));
    assert_int_equal(weir_query_on_punctuation(query, note, &seen, NULL), WEIR_BAD_SCRIPT);
    assert_ok(push_text(*state, "t,v\n1,7\n2,8\n#punctuation {\"v\": 7}\n"));
    struct ArrowArray rows;
    while (weir_query_next(query, 0, &rows, NULL) == WEIR_OK) {
        collect(&seen, &rows);
        rows.release(&rows);
    }
    assert_string_equal(wr_buffer_text(&seen), "7,1;{\"v\":7};");
    assert_ok(weir_push_end(*state, "s", NULL));
    assert_ok(weir_query_run(query, collect, &seen, NULL));
    assert_string_equal(wr_buffer_text(&seen), "7,1;{\"v\":7};8,2;");
    weir_query_close(query);
    wr_buffer_free(&seen);
}

static void pass_on(void *engine, const char *pattern) {
    assert_ok(weir_push_punctuation(engine, "next", pattern, NULL));
}

static void a_received_watermark_can_be_pushed(void **state) {
    weir_query *first = prepare(*state, "SELECT t, v FROM s");
    weir_query *second = start(*state, "CREATE STREAM next " COLUMNS
                                       "; SELECT count(*) FROM next [RANGE 10 SLIDE 10]");
    assert_ok(weir_query_on_punctuation(first, pass_on, *state, NULL));
    assert_ok(weir_query_start(first, NULL));
    assert_ok(weir_push_text(*state, "next", "t,v\n3,1\n", strlen("t,v\n3,1\n"), NULL));
    assert_ok(punctuate(*state, "{\"t\": {\"lt\": 10}}"));
    expect_rows(second, "", WEIR_WAITING);
    expect_rows(first, "", WEIR_WAITING);
    expect_rows(second, "1;", WEIR_WAITING);
    weir_query_close(first);
    weir_query_close(second);
}

static void ignore(void *context, const char *pattern) {
    (void)context, (void)pattern;
}

static weir_status run_punctuated(weir_engine *engine, wr_buffer *seen) {
    weir_query *query = NULL;
    weir_status status = weir_prepare(engine, TOTALS, strlen(TOTALS), &query, NULL);
    if (status == WEIR_OK) status = weir_query_on_punctuation(query, ignore, NULL, NULL);
    if (status == WEIR_OK) status = weir_query_start(query, NULL);
    if (status == WEIR_OK) status = push_row(engine, 1, 7);
    if (status == WEIR_OK) status = punctuate(engine, "{\"\\u0076\": [7, 8]}");
    if (status == WEIR_OK) status = push_row(engine, 2, 7);
    if (status == WEIR_OK) status = weir_push_end(engine, "s", NULL);
    if (status == WEIR_OK) status = weir_query_run(query, collect, seen, NULL);
    weir_query_close(query);
    return status;
}

static void any_allocation_may_fail(void **state) {
    weir_engine *engine = *state;
    assert_ok(weir_set(engine, "threads", "1", NULL));
    for (uint32_t nth = 1, reached = true; reached; nth++) {
        wr_buffer seen = {0};
        engine->budget.fail_countdown = nth;
        const weir_status status = run_punctuated(engine, &seen);
        reached = engine->budget.fail_countdown == 0;
        if (status != WEIR_NO_MEMORY || !reached) {
            assert_ok(status);
            assert_string_equal(wr_buffer_text(&seen), "7,1;");
        }
        wr_buffer_free(&seen);
    }
}

// ---- A source

// Each step is the row (1, v), or a pattern.
static const struct {
    int64_t v;
    const char *pattern;
} steps[] = {{7, NULL}, {8, NULL},         {0, "{\"v\": 7}"}, {7, NULL},
             {8, NULL}, {0, "{\"v\": 8}"}, {8, NULL},         {9, NULL}};

static weir_status open_steps(weir_call *call, const void *position, size_t size, void **reader) {
    size_t *next = *reader = weir_call_context(call);
    *next = 0;
    if (position) memcpy(next, position, size);
    return WEIR_OK;
}

static weir_status read_step(weir_call *call, void *reader) {
    size_t *next = reader;
    if (weir_call_option(call, "pattern"))
        return weir_call_punctuate(call, weir_call_option(call, "pattern"));
    if (*next == WR_COUNT(steps)) return WEIR_DONE;
    const size_t at = (*next)++;
    if (steps[at].pattern) return weir_call_punctuate(call, steps[at].pattern);
    struct ArrowArray t = {1, .n_buffers = 2, .buffers = (const void *[]){NULL, &(int64_t){1}}};
    struct ArrowArray v = {1, .n_buffers = 2, .buffers = (const void *[]){NULL, &steps[at].v}};
    const struct ArrowArray row = {1, .n_buffers = 1, .buffers = (const void *[]){NULL},
                                   .n_children = 2, .children = (struct ArrowArray *[]){&t, &v}};
    return weir_call_return(call, NULL, &row);
}

static weir_status save_step(weir_call *call, void *reader) {
    return weir_call_write(call, reader, sizeof(size_t));
}

static void define_source(weir_engine *engine, const char *sql) {
    static size_t next;
    const weir_source source = {
        sizeof source,     "steps",           .context = &next,         .open = open_steps,
        .read = read_step, .save = save_step, .option_names = "pattern"};
    assert_ok(weir_add_source(engine, &source, NULL));
    assert_ok(weir_drop(engine, "s", NULL));
    assert_ok(weir_execute(engine, sql, NULL));
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static void a_source_punctuates_alike_across_a_restart(void **state) {
    define_source(*state, "CREATE STREAM s " COLUMNS " WITH (connector = 'steps')");
    for (char stop[] = "1"; stop[0] <= '5'; stop[0]++) {
        char folder[] = "/tmp/weir-steps-XXXXXX";
        assert_non_null(mkdtemp(folder));
        wr_buffer seen = {0};
        for (int run = 0; run < 2; run++) {
            weir_query *query = prepare(*state, TOTALS);
            assert_ok(weir_query_set(query, "state", folder, NULL));
            assert_ok(weir_query_set(query, "stop_after", run ? "" : stop, NULL));
            assert_ok(weir_query_run(query, collect, &seen, NULL));
            weir_query_close(query);
        }
        assert_string_equal(wr_buffer_text(&seen), "7,1;8,2;9,1;");
        wr_buffer_free(&seen);
        assert_ok(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
    }
}

static void a_malformed_one_from_a_source_ends_the_run(void **state) {
    define_source(*state,
                  "CREATE STREAM s " COLUMNS " WITH (connector = 'steps', pattern = '{\"w\": 1}')");
    weir_query *query = prepare(*state, TOTALS);
    weir_error *error = NULL;
    expect_error(weir_query_run(query, collect, NULL, &error), WEIR_FAILED, &error, "names 'w'");
    weir_query_close(query);
}

#define PUNCTUATED_TEST(name) cmocka_unit_test_setup_teardown(name, open_punctuated, close_engine)

int main(void) {
    const struct CMUnitTest tests[] = {
        PUNCTUATED_TEST(it_keeps_its_place_among_rows_and_text),
        PUNCTUATED_TEST(it_waits_for_all_the_text_before_it),
        PUNCTUATED_TEST(the_caller_hears_of_a_bad_one),
        PUNCTUATED_TEST(results_come_before_their_punctuations),
        PUNCTUATED_TEST(a_received_watermark_can_be_pushed),
        PUNCTUATED_TEST(any_allocation_may_fail),
        PUNCTUATED_TEST(a_source_punctuates_alike_across_a_restart),
        PUNCTUATED_TEST(a_malformed_one_from_a_source_ends_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
