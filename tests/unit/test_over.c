// Rings, and OVER when memory runs out.
#include "check.h"

#include "engine/engine.h"
#include "state/ring.h"

#include <fcntl.h>
#include <unistd.h>

static void a_ring_keeps_its_items_as_it_grows_and_shrinks(void **state) {
    (void)state;
    wr_budget budget = {0};
    wr_heap *heap = wr_heap_create(&budget);
    wr_ring ring = {0};
    assert_non_null(heap);
    for (int64_t burst = 1; burst < 3000; burst = burst * 3 + 2) {
        for (int64_t i = 0; i < burst; i++) {
            int64_t *item = wr_ring_add(heap, &ring, sizeof *item);
            assert_non_null(item);
            *item = -(ring.end - 1);
        }
        while (ring.count > 1) {
            for (int64_t at = wr_ring_first(&ring); at < ring.end; at++)
                assert_int_equal(*(int64_t *)wr_ring_at(heap, &ring, sizeof at, at), -at);
            assert_true(
                wr_ring_drop_before(heap, &ring, sizeof(int64_t), ring.end - ring.count / 2));
        }
        assert_in_range(ring.capacity, 1, 32);
    }
    wr_heap_destroy(heap);
}

static const char stream[] =
    "CREATE STREAM s (t BIGINT, k TEXT, WATERMARK FOR t SLACK 2) WITH (format = 'csv')";

static const char rows[] = "t,k\n2,a key that is long\n1,b\n2,b\n3,\n9,a key that is long\n"
                           "12,b\n11,b\n13,b\n14,b\n15,b\n40,another long key\n";

// Says whether the nth allocation came.
static bool run_failing(const char *sql, int sink, size_t nth) {
    weir_engine *engine;
    weir_query *query;
    assert_ok(weir_open(&engine, NULL));
    assert_ok(weir_set(engine, "threads", "1", NULL));
    assert_ok(weir_execute(engine, stream, NULL));
    assert_ok(weir_prepare(engine, sql, strlen(sql), &query, NULL));
    assert_ok(weir_query_write_to(query, sink, "csv", NULL));
    engine->budget.fail_countdown = nth;
    weir_status status = weir_query_start(query, NULL);
    if (status == WEIR_OK) status = weir_push_text(engine, "s", rows, sizeof rows - 1, NULL);
    if (status == WEIR_OK) status = weir_push_end(engine, "s", NULL);
    if (status == WEIR_OK) status = weir_query_run(query, NULL, NULL, NULL);
    const bool came = engine->budget.fail_countdown == 0;
    uint64_t rows_in, rows_out;
    weir_query_counts(query, &rows_in, &rows_out);
    if (status != WEIR_OK) assert_int_equal(status, WEIR_NO_MEMORY);
    assert_true(status == WEIR_OK ? rows_out == 11 : came);
    weir_query_close(query);
    weir_close(engine);
    return came;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    static const char *const scripts[] = {
        "SELECT max(k) OVER w, count(DISTINCT k) OVER w, string_agg(k) OVER w FROM s "
        "WINDOW w AS (PARTITION BY k ORDER BY t RANGE BETWEEN 3 PRECEDING AND 1 FOLLOWING)",
        "SELECT lag(k, 1, k) OVER (), lead(k) OVER w, rank() OVER w FROM s "
        "WINDOW w AS (PARTITION BY time_bucket(10, t) ORDER BY t, k)",
    };
    const int sink = open("/dev/null", O_WRONLY);
    for (size_t i = 0; i < WR_COUNT(scripts); i++) {
        size_t nth = 1;
        while (run_failing(scripts[i], sink, nth)) nth++;
        assert_true(nth > 30);
    }
    close(sink);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_keeps_its_items_as_it_grows_and_shrinks),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
