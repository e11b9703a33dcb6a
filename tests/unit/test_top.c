// Top-N and changing inputs over rows that a program pushes, with the Nth allocation failing, for
// every N.
#include "check.h"
#include "engine/engine.h"

typedef struct {
    const char *script; // gives one BIGINT, from the stream s
    const char *input;
    int64_t answer;
} trial;

#define LONG_KEY "a key that is too long to be held inline"

static const trial trials[] = {
    {"CREATE STREAM s (t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t SLACK 2) WITH (mode = 'unique');"
     "SELECT sum(v) FROM (SELECT v FROM s "
     "  QUALIFY row_number() OVER (PARTITION BY k, time_bucket(10, t) ORDER BY t) = 1)",
     "t,k,v\n2," LONG_KEY ",1\n1," LONG_KEY ",2\n3,b,4\n3,b,4\n15,b,8\n", 14},
    {"CREATE STREAM s (k TEXT PRIMARY KEY, v BIGINT) WITH (mode = 'delta');"
     "SELECT sum(v * r) FROM (SELECT v, dense_rank() OVER (ORDER BY v DESC) AS r FROM s "
     "  QUALIFY r <= 2)",
     "_op,k,v\n+,a,1\n+,b,10\n+," LONG_KEY ",100\n+,c,10\n+,a,3\n-," LONG_KEY ",\n", 26},
    {"CREATE STREAM s (k TEXT, v DECIMAL(9,2)) WITH (format = 'debezium');"
     "SELECT sum(v)::BIGINT FROM (SELECT k, v FROM s QUALIFY row_number() OVER (ORDER BY k) <= 2)",
     "{\"op\":\"c\",\"after\":{\"k\":\"" LONG_KEY "\",\"v\":\"ZA==\"}}\n"
     "{\"op\":\"c\",\"after\":{\"k\":\"b\",\"v\":2}}\n"
     "{\"op\":\"u\",\"before\":{\"k\":\"b\",\"v\":2},\"after\":{\"k\":\"c\",\"v\":4}}\n",
     5},
};

static int take_answer(void *answer, struct ArrowArray *rows) {
    const int64_t *values = rows->children[0]->buffers[1];
    if (rows->length) *(int64_t *)answer = values[0];
    return 0;
}

static weir_status run(weir_engine *engine, const trial *own, int64_t *answer) {
    weir_query *query;
    weir_status status = weir_prepare(engine, own->script, strlen(own->script), &query, NULL);
    if (status == WEIR_OK) status = weir_query_start(query, NULL);
    if (status == WEIR_OK)
        status = weir_push_text(engine, "s", own->input, strlen(own->input), NULL);
    if (status == WEIR_OK) status = weir_push_end(engine, "s", NULL);
    if (status == WEIR_OK) status = weir_query_run(query, take_answer, answer, NULL);
    weir_query_close(query);
    return status;
}

// Says whether that allocation was reached.
static bool try_failing(const trial *own, size_t nth) {
    weir_engine *engine;
    assert_ok(weir_open(&engine, NULL));
    assert_ok(weir_set(engine, "threads", "1", NULL));
    engine->budget.fail_countdown = nth;
    int64_t answer = 0;
    const weir_status status = run(engine, own, &answer);
    const bool reached = engine->budget.fail_countdown == 0;
    if (status != WEIR_NO_MEMORY || !reached) {
        assert_ok(status);
        assert_int_equal(answer, own->answer);
    }
    weir_close(engine);
    return reached;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (size_t i = 0; i < WR_COUNT(trials); i++) {
        size_t nth = 1;
        while (try_failing(&trials[i], nth)) nth++;
        assert_true(nth > 10);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
