// Queries that share an engine's memory limit.
#include "embedding.h"

#include <stdio.h>

enum { MIB = 1 << 20, ROWS = 2048 };

#define OTHER "CREATE STREAM other (t BIGINT, v BIGINT);"
#define HOARD(stream) "SELECT v, count(*) FROM " stream " GROUP BY v"

// Takes and drops all the rows that are due.
static weir_status work(weir_query *query, weir_error **error) {
    struct ArrowArray rows;
    weir_status status;
    while ((status = weir_query_next(query, 0, &rows, error)) == WEIR_OK) rows.release(&rows);
    return status;
}

// The nth lot of rows, whose values are all new.
static weir_status push_lot(weir_engine *engine, const char *stream, int nth) {
    char text[ROWS * 24];
    size_t size = nth ? 0 : (size_t)sprintf(text, "t,v\n");
    for (int row = nth * ROWS; row < (nth + 1) * ROWS; row++)
        size += (size_t)sprintf(text + size, "%d,%d\n", nth, row);
    return weir_push_text(engine, stream, text, size, NULL);
}

static size_t state_of(const weir_query *query) {
    return wr_network_counts(query->network).peak_state_bytes;
}

// Returns how many lots that took.
static int grow_to(weir_query *query, const char *stream, size_t bytes) {
    int lots = 0;
    while (state_of(query) < bytes) {
        assert_ok(push_lot(query->engine, stream, lots++));
        assert_int_equal(work(query, NULL), WEIR_WAITING);
    }
    return lots;
}

static int open_limited(void **state) {
    open_engine(state);
    assert_ok(weir_execute(*state, OTHER, NULL));
    assert_ok(weir_set(*state, "threads", "2", NULL));
    assert_ok(weir_set(*state, "memory_limit", "12MiB", NULL));
    return 0;
}

static int close_limited(void **state) {
    assert_in_range(((weir_engine *)*state)->budget.peak, 0, 12 * MIB);
    return close_engine(state);
}

static void expect_groups(weir_query *query, const char *stream, int lots) {
    assert_ok(weir_push_end(query->engine, stream, NULL));
    int64_t groups = 0;
    struct ArrowArray rows;
    weir_status status;
    while ((status = weir_query_next(query, -1, &rows, NULL)) == WEIR_OK) {
        groups += rows.length;
        rows.release(&rows);
    }
    assert_int_equal(status, WEIR_DONE);
    assert_int_equal(groups, lots * ROWS);
}

static void the_query_that_holds_most_fails_though_another_asks(void **state) {
    weir_query *large = start(*state, HOARD("s")), *small = start(*state, HOARD("other"));
    grow_to(large, "s", 8 * MIB);
    const int lots = grow_to(small, "other", 4 * MIB);
    assert_in_range(large->budget.used, 0, MIB); // without a call of its own

    weir_error *error = NULL;
    expect_error(weir_push_text(*state, "s", "1,1\n", 4, &error), WEIR_NO_MEMORY, &error,
                 "has failed at the memory limit");
    expect_error(work(large, &error), WEIR_NO_MEMORY, &error,
                 "limit of 12 MiB was reached: besides the buffers, 'aggregate by v' holds");
    expect_error(work(large, &error), WEIR_NO_MEMORY, &error, "Add a window");
    expect_groups(small, "other", lots);
    weir_query_close(large);
    weir_query_close(small);
}

static void *wait_for_rows(void *query) {
    static weir_status status;
    struct ArrowArray rows;
    status = weir_query_next(query, -1, &rows, NULL);
    return &status;
}

static void it_fails_also_while_it_waits_on_another_thread(void **state) {
    weir_query *large = start(*state, HOARD("s")), *small = start(*state, HOARD("other"));
    grow_to(large, "s", 8 * MIB);
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, wait_for_rows, large));
    const int lots = grow_to(small, "other", 4 * MIB);
    void *status;
    assert_ok(pthread_join(thread, &status));
    assert_int_equal(*(weir_status *)status, WEIR_NO_MEMORY);
    expect_groups(small, "other", lots);
    weir_query_close(large);
    weir_query_close(small);
}

typedef struct {
    weir_query *query;
    const char *stream;
    weir_status status;
} hoarder;

static void *hoard(void *context) {
    hoarder *self = context;
    for (int lot = 0; self->status == WEIR_WAITING; lot++) {
        const weir_status pushed = push_lot(self->query->engine, self->stream, lot);
        self->status = work(self->query, NULL);
        if (pushed == WEIR_NO_MEMORY && self->status == WEIR_WAITING) lot--;
    }
    return NULL;
}

static void queries_that_grow_at_once_fail_in_turn(void **state) {
    hoarder first = {start(*state, HOARD("s")), "s", WEIR_WAITING};
    hoarder second = {start(*state, HOARD("other")), "other", WEIR_WAITING};
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, hoard, &first));
    hoard(&second);
    assert_ok(pthread_join(thread, NULL));
    assert_int_equal(first.status, WEIR_NO_MEMORY);
    assert_int_equal(second.status, WEIR_NO_MEMORY);
    assert_true(WR_MAX(state_of(first.query), state_of(second.query)) > 7 * MIB);
    weir_query_close(first.query);
    weir_query_close(second.query);
}

static void a_limit_of_its_own_fails_no_other(void **state) {
    weir_query *large = start(*state, HOARD("s"));
    const int lots = grow_to(large, "s", 4 * MIB);
    hoarder bounded = {prepare(*state, HOARD("other")), "other", WEIR_WAITING};
    assert_ok(weir_query_set(bounded.query, "memory_limit", "2MiB", NULL));
    assert_ok(weir_query_start(bounded.query, NULL));
    hoard(&bounded);
    weir_error *error = NULL;
    expect_error(work(bounded.query, &error), WEIR_NO_MEMORY, &error, "limit of 2 MiB");
    expect_groups(large, "s", lots);
    weir_query_close(bounded.query);
    weir_query_close(large);
}

static void a_reader_that_is_left_behind_does_not_stop_the_stream(void **state) {
    for (int as_text = 0; as_text <= 1; as_text++) {
        weir_query *busy = start(*state, "SELECT count(*) FROM s");
        weir_query *idle = start(*state, "SELECT t, v FROM s");
        static const int64_t zeros[ROWS];
        int lots = 0;
        for (; wr_tenant_stays(&idle->tenant); lots++) {
            assert_ok(as_text ? push_lot(*state, "s", lots)
                              : push_columns(*state, "l", zeros, zeros, ROWS, NULL));
            assert_int_equal(work(busy, NULL), WEIR_WAITING);
        }
        weir_error *error = NULL;
        expect_error(work(idle, &error), WEIR_NO_MEMORY, &error, "pushed and not yet taken");
        char count[16];
        snprintf(count, sizeof count, "%d;", lots * ROWS);
        assert_ok(weir_push_end(*state, "s", NULL));
        expect_rows(busy, count, WEIR_DONE);
        weir_query_close(idle);
        weir_query_close(busy);
    }
}

static void the_only_reader_fails_with_the_push_that_it_has_no_room_for(void **state) {
    weir_query *query = start(*state, "SELECT count(*) FROM s");
    weir_status status = WEIR_OK;
    for (int lot = 0; status == WEIR_OK; lot++) status = push_lot(*state, "s", lot);
    assert_int_equal(status, WEIR_NO_MEMORY);
    weir_error *error = NULL;
    expect_error(work(query, &error), WEIR_NO_MEMORY, &error, "stream 's' holds");
    weir_query_close(query);
}

static void rows_that_a_satisfied_limit_will_never_take_are_not_kept(void **state) {
    for (int as_text = 0; as_text <= 1; as_text++) {
        weir_query *query =
            start(*state, "(SELECT v FROM s LIMIT 1) UNION ALL SELECT v FROM other");
        static const int64_t zeros[ROWS];
        for (int lot = 0; lot < 1000; lot++) {
            assert_ok(as_text ? push_lot(*state, "s", lot)
                              : push_columns(*state, "l", zeros, zeros, ROWS, NULL));
            assert_int_equal(work(query, NULL), WEIR_WAITING);
        }
        weir_query_close(query);
    }
}

static void a_push_that_is_too_large_fails_no_query(void **state) {
    static char text[13 * MIB];
    weir_query *one = start(*state, SUMS), *another = start(*state, SUMS);
    assert_int_equal(weir_push_text(*state, "s", text, sizeof text, NULL), WEIR_NO_MEMORY);
    assert_ok(push_row(*state, 1, 5));
    assert_ok(weir_push_end(*state, "s", NULL));
    expect_rows(one, "0,5;", WEIR_DONE);
    expect_rows(another, "0,5;", WEIR_DONE);
    weir_query_close(one);
    weir_query_close(another);
}

static void a_result_that_would_not_fit_is_not_made(void **state) {
    weir_query *query = start(*state, "SELECT repeat('x', 100000) FROM s");
    assert_ok(push_lot(*state, "s", 0));
    weir_error *error = NULL;
    expect_error(work(query, &error), WEIR_NO_MEMORY, &error, "limit of 12 MiB");
    weir_query_close(query);
}

static void spare_blocks_go_before_any_request_fails(void **state) {
    weir_engine *engine = *state;
    wr_block *blocks[8];
    for (size_t i = 0; i < WR_COUNT(blocks); i++)
        assert_non_null(blocks[i] = wr_block_create(&engine->pool, MIB));
    assert_null(wr_alloc(&engine->budget, 8 * MIB));
    for (size_t i = 0; i < WR_COUNT(blocks); i++) wr_block_release(blocks[i]);
    void *block = wr_alloc(&engine->budget, 8 * MIB);
    assert_non_null(block);
    wr_free(&engine->budget, block, 8 * MIB);
}

#define LIMITED_TEST(name) cmocka_unit_test_setup_teardown(name, open_limited, close_limited)

int main(void) {
    const struct CMUnitTest tests[] = {
        LIMITED_TEST(the_query_that_holds_most_fails_though_another_asks),
        LIMITED_TEST(it_fails_also_while_it_waits_on_another_thread),
        LIMITED_TEST(queries_that_grow_at_once_fail_in_turn),
        LIMITED_TEST(a_limit_of_its_own_fails_no_other),
        LIMITED_TEST(a_reader_that_is_left_behind_does_not_stop_the_stream),
        LIMITED_TEST(the_only_reader_fails_with_the_push_that_it_has_no_room_for),
        LIMITED_TEST(rows_that_a_satisfied_limit_will_never_take_are_not_kept),
        LIMITED_TEST(a_push_that_is_too_large_fails_no_query),
        LIMITED_TEST(a_result_that_would_not_fit_is_not_made),
        LIMITED_TEST(spare_blocks_go_before_any_request_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
