// Tables that are read again, on a simulated clock. Their files are real, and change while the
// query waits.
#include "check.h"

#include "engine/engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    int64_t at_ms;
    const char *file; // or NULL for the stream
    const char *text; // NULL removes the file, or ends the stream
} event;

typedef struct {
    weir_engine *engine;
    const event *next;
    int64_t now_us;
    int waits;
    char output[1024], messages[4096];
} world;

static world sim;

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_ok(fclose(file));
}

static int64_t steady_clock_us(wr_system *system) {
    (void)system;
    return sim.now_us;
}

static void happen(const event *what) {
    if (what->file && what->text) {
        write_file(what->file, what->text);
    } else if (what->file) {
        assert_ok(unlink(what->file));
    } else if (what->text) {
        assert_ok(weir_push_text(sim.engine, "s", what->text, strlen(what->text), NULL));
    } else {
        assert_ok(weir_push_end(sim.engine, "s", NULL));
    }
}

static void wait_for(wr_system *system, const int *files, bool *ready, size_t count,
                     int64_t timeout_us) {
    (void)system, (void)files;
    memset(ready, 0, count);
    sim.waits++;
    if (timeout_us >= 0 && (timeout_us == 0 || sim.now_us + timeout_us < sim.next->at_ms * 1000)) {
        sim.now_us += timeout_us;
        return;
    }
    assert_true(sim.next->at_ms > 0);
    sim.now_us = sim.next->at_ms * 1000;
    const size_t countdown = atomic_exchange(&sim.engine->budget.fail_countdown, 0);
    happen(sim.next++);
    sim.engine->budget.fail_countdown = countdown;
}

static int write_output(wr_system *system, int file, wr_str bytes) {
    (void)system, (void)file;
    const size_t used = strlen(sim.output);
    snprintf(sim.output + used, sizeof sim.output - used, "%.*s", (int)bytes.size, bytes.data);
    return 0;
}

static void on_message(void *context, weir_severity severity, const char *message) {
    (void)context, (void)severity;
    const size_t used = strlen(sim.messages);
    snprintf(sim.messages + used, sizeof sim.messages - used, "@%d %s\n",
             (int)(sim.now_us / WR_US_PER_SECOND), message);
}

#define TABLES                                                                                     \
    "CREATE STREAM s (k TEXT) WITH (format = 'csv', header = false);"                              \
    "CREATE TABLE t WITH (path = 't.csv', reload = '1 minute');"
#define JOINED TABLES "SELECT k, v FROM s LEFT JOIN t USING (k)"

// Fails the nth allocation after the start, unless that is 0. Says whether the run got so far.
static bool run_failing(const char *sql, const event *events, size_t nth) {
    sim = (world){.next = events};
    write_file("t.csv", "k,v\na,1\nb,2\n");
    weir_query *query;
    assert_ok(weir_open(&sim.engine, NULL));
    sim.engine->system.steady_clock_us = steady_clock_us;
    sim.engine->system.wait = wait_for;
    sim.engine->system.write = write_output;
    assert_ok(weir_prepare(sim.engine, sql, strlen(sql), &query, NULL));
    assert_ok(weir_query_write_to(query, STDOUT_FILENO, "csv", NULL));
    weir_query_on_message(query, on_message, NULL);
    assert_ok(weir_query_start(query, NULL));
    sim.engine->budget.fail_countdown = nth;
    const weir_status status = weir_query_run(query, NULL, NULL, NULL);
    const bool failed = nth && sim.engine->budget.fail_countdown == 0;
    if (status != WEIR_NO_MEMORY || !failed) assert_ok(status);
    weir_query_close(query);
    weir_close(sim.engine);
    return failed;
}

static void run(const char *sql, const event *events) {
    run_failing(sql, events, 0);
}

static const event one_change[] = {
    {1000, NULL, "a\n"},        {2000, "t.csv", "k,v\na,10\na,11\nc,30\n"},
    {59000, NULL, "a\nb\nc\n"}, {61000, NULL, "a\nb\nc\n"},
    {600000, NULL, NULL},       {0}};

static void a_table_is_replaced_whole_at_its_interval(void **state) {
    (void)state;
    run(JOINED, one_change);
    assert_string_equal(sim.output, "k,v\na,1\na,1\nb,2\nc,\na,10\na,11\nb,\nc,30\n");
    assert_string_equal(sim.messages, "");
    assert_in_range(sim.waits, 10, 40);
}

static void views_of_it_are_computed_again(void **state) {
    (void)state;
    run(TABLES "CREATE VIEW sums AS SELECT k, sum(v) AS total FROM t WHERE v > 1 GROUP BY k;"
               "SELECT k, total, o.k IS NOT NULL AS known FROM s LEFT JOIN sums USING (k) "
               "LEFT JOIN (SELECT DISTINCT k FROM t) o USING (k)",
        one_change);
    assert_string_equal(sim.output, "k,total,known\na,,true\n"
                                    "a,,true\nb,2,true\nc,,false\n"
                                    "a,21,true\nb,,false\nc,30,true\n");
}

static void a_failed_reload_warns_once_and_keeps_the_rows(void **state) {
    (void)state;
    static const char *const faults[][2] = {
        {NULL, "cannot read 't.csv'"},
        {"", "'t.csv' is empty"},
        {"k,v\na,7\nb,1", "'t.csv' ends in the middle of a line"},
        {"k,v\na,7\nb,\"8\n", "line 3"},
        {"k,v\na,7\nb,eight\n", "'eight' is not a BIGINT"},
        {"k,w\na,7\n", "'v'"},
    };
    for (size_t i = 0; i < WR_COUNT(faults); i++) {
        run(JOINED, (event[]){{1000, "t.csv", faults[i][0]},
                              {200000, NULL, "a\n"},
                              {201000, "t.csv", "v,extra,k\n9,x,a\n"},
                              {300000, NULL, "a\n"},
                              {301000, NULL, NULL},
                              {0}});
        assert_string_equal(sim.output, "k,v\na,1\na,9\n");
        assert_true(wr_str_starts_with(
            wr_str_of(sim.messages), WR_STR("@60 Cannot reload table 't', so it keeps its rows")));
        assert_non_null(strstr(sim.messages, faults[i][1]));
        assert_string_equal(strchr(sim.messages, '\n'), "\n@240 Reloaded table 't'.\n");
    }
}

static void a_file_that_is_still_being_written_is_not_taken(void **state) {
    (void)state;
    run(JOINED, (event[]){{59990, "t.csv", "k,v\na,7\n"},
                          {60010, "t.csv", "k,v\na,7\nb,8\n"},
                          {61000, NULL, "a\nb\n"},
                          {121000, NULL, "a\nb\n"},
                          {122000, NULL, NULL},
                          {0}});
    assert_string_equal(sim.output, "k,v\na,1\nb,2\na,7\nb,8\n");
    assert_non_null(strstr(sim.messages, "'t.csv' is still changing"));
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    const event events[] = {
        {1000, "t.csv", "k,v\na,3\na,4\n"}, {61000, NULL, "a\n"}, {62000, NULL, NULL}, {0}};
    size_t nth = 1;
    while (run_failing(JOINED, events, nth)) nth++;
    assert_string_equal(sim.output, "k,v\na,3\na,4\n");
    assert_true(nth > 20);

    static const char with_asof[] =
        TABLES "CREATE STREAM r (k TEXT, n AS row_seq()) WITH (path = 't.csv');"
               "SELECT t.v, b.n FROM (SELECT k, 1 AS n FROM s) a ASOF JOIN r b USING (k, n) "
               "JOIN t ON a.n < t.v";
    for (nth = 1; run_failing(with_asof, events, nth);) nth++;
    assert_string_equal(sim.output, "v,n\n3,0\n4,0\n");
}

int main(void) {
    char folder[] = "/tmp/weir-reload-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_is_replaced_whole_at_its_interval),
        cmocka_unit_test(views_of_it_are_computed_again),
        cmocka_unit_test(a_failed_reload_warns_once_and_keeps_the_rows),
        cmocka_unit_test(a_file_that_is_still_being_written_is_not_taken),
        cmocka_unit_test(any_allocation_may_fail),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    (void)unlink("t.csv");
    return failures + (rmdir(folder) != 0);
}
