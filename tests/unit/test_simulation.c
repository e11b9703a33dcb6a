// Whole scripts on a simulated clock and disk: silence, time-outs and failing writes take no
// real time and happen the same way in every run.
#include "check.h"

#include "engine/engine.h"

#include <errno.h>
#include <stdio.h>

enum { FEED_A = 1000, FEED_B, OUTPUT };

// 2024-03-01T12:00:00Z
static const int64_t noon_us = INT64_C(1709294400) * WR_US_PER_SECOND;

typedef struct {
    int64_t at_ms;
    int file;
    const char *text; // "" closes the pipe
} arrival;

typedef struct {
    const arrival *next; // the last has no text
    int64_t now_us;
    int waits;
    int writes_until_failure; // 0: none fails
    int64_t write_takes_ms;
    char output[1024];   // each write, after the time at which it was made
    char messages[4096]; // each warning, likewise
} world;

static world sim;

static int64_t steady_clock_us(wr_system *system) {
    (void)system;
    return sim.now_us;
}

static int64_t wall_clock_us(wr_system *system) {
    (void)system;
    return noon_us + sim.now_us;
}

static void wait_for(wr_system *system, const int *files, bool *ready, size_t count,
                     int64_t timeout_us) {
    (void)system;
    sim.waits++;
    int64_t until_us = timeout_us < 0 ? INT64_MAX : sim.now_us + timeout_us;
    for (size_t i = 0; sim.next->text && i < count; i++) {
        if (files[i] == sim.next->file) until_us = WR_MIN(until_us, sim.next->at_ms * 1000);
    }
    assert_true(until_us != INT64_MAX);
    sim.now_us = WR_MAX(sim.now_us, until_us);
    for (size_t i = 0; i < count; i++)
        ready[i] = files[i] == sim.next->file && sim.next->at_ms * 1000 <= sim.now_us;
}

static int file_named(const char *path) {
    return strcmp(path, "a") == 0 ? FEED_A : strcmp(path, "b") == 0 ? FEED_B : OUTPUT;
}

static int open_file(wr_system *system, const char *path, wr_open_mode mode, int *file) {
    (void)system, (void)mode;
    *file = file_named(path);
    return 0;
}

static int close_file(wr_system *system, int file) {
    (void)system, (void)file;
    return 0;
}

static int describe(wr_system *system, const char *path, int file, wr_file_info *info) {
    (void)system;
    *info = (wr_file_info){.inode = (uint64_t)(path ? file_named(path) : file)};
    return 0;
}

static int read_feed(wr_system *system, int file, int64_t offset, char *into, size_t size,
                     size_t *got) {
    (void)system, (void)offset;
    assert_int_equal(file, sim.next->file);
    *got = strlen(sim.next->text);
    assert_true(*got <= size);
    memcpy(into, sim.next++->text, *got);
    return 0;
}

static void note(char *log, size_t room, wr_str text) {
    size_t used = strlen(log);
    snprintf(log + used, room - used, "@%d %.*s", (int)(sim.now_us / 1000), (int)text.size,
             text.data);
}

static int write_output(wr_system *system, int file, wr_str bytes) {
    (void)system, (void)file;
    if (--sim.writes_until_failure == 0) return ENOSPC;
    note(sim.output, sizeof sim.output, bytes);
    sim.now_us += sim.write_takes_ms * 1000;
    return 0;
}

static void widen_pipe(wr_system *system, int file, size_t size) {
    (void)system, (void)file, (void)size;
}

static void on_message(void *context, weir_severity severity, const char *message) {
    (void)context;
    if (severity == WEIR_WARNING) note(sim.messages, sizeof sim.messages, wr_str_of(message));
}

static weir_query *start(const char *sql, weir_engine **engine) {
    weir_query *query;
    assert_ok(weir_open(engine, NULL));
    (*engine)->system = (wr_system){.wall_clock_us = wall_clock_us,
                                    .steady_clock_us = steady_clock_us,
                                    .wait = wait_for,
                                    .open = open_file,
                                    .close = close_file,
                                    .describe = describe,
                                    .read = read_feed,
                                    .write = write_output,
                                    .widen_pipe = widen_pipe};
    assert_ok(weir_prepare(*engine, sql, strlen(sql), &query, NULL));
    assert_ok(weir_query_write_to(query, OUTPUT, "csv", NULL));
    weir_query_on_message(query, on_message, NULL);
    assert_ok(weir_query_start(query, NULL));
    return query;
}

static weir_status finish(weir_query *query, weir_engine *engine) {
    weir_error *error = NULL;
    weir_status status = weir_query_run(query, NULL, NULL, &error);
    if (error) note(sim.messages, sizeof sim.messages, wr_str_of(weir_error_message(error)));
    weir_error_free(error);
    weir_query_close(query);
    weir_close(engine);
    return status;
}

static weir_status run(const char *sql) {
    weir_engine *engine;
    weir_query *query = start(sql, &engine);
    return finish(query, engine);
}

#define STREAM(name, watermark)                                                                    \
    "CREATE STREAM " name " (ts TIMESTAMP, WATERMARK FOR ts SLACK 0 SECONDS " watermark ")"        \
    "WITH (path = '" name "', format = 'csv', header = false);"
#define COUNT_OF(from) "SELECT count(*) AS n FROM " from " [RANGE 10 SECONDS SLIDE 10 SECONDS]"
#define AT(second) "2024-03-01 12:00:" second "\n"

static void silence_closes_a_window_and_then_costs_nothing(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{1000, FEED_A, AT("01") AT("04")},
                                      {3600000, FEED_A, AT("05")},
                                      {3700000, FEED_A, ""},
                                      {0}}};
    assert_ok(run(STREAM("a", "IDLE 2 SECONDS") COUNT_OF("a")));
    assert_string_equal(sim.output, "@0 n\n@7000 2\n");
    assert_non_null(strstr(sim.messages, "@3600000 Refused a row (late)"));
    assert_in_range(sim.waits, 1, 100);
}

#define KEYED(watermark)                                                                           \
    "CREATE STREAM a (t BIGINT, k TEXT" watermark                                                  \
    ") WITH (path = 'a', format = 'csv', header = false);"
#define IN_ORDER KEYED(", WATERMARK FOR t SLACK 0")

static void a_timeout_closes_a_window_and_then_costs_nothing(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{1000, FEED_A, "1,a\n"},
                                      {2500, FEED_A, "4,a\n"},
                                      {3600000, FEED_A, "9,b\n10,a\n"},
                                      {3601000, FEED_A, "20,a\n"},
                                      {3700000, FEED_A, ""},
                                      {0}}};
    assert_ok(run(IN_ORDER "SELECT window_end AS e, count(*) AS n "
                           "FROM a [RANGE 10 SLIDE 10 TIMEOUT 2 SECONDS] GROUP BY k"));
    assert_string_equal(sim.output, "@0 e,n\n@3000 10,2\n@3601000 20,1\n@3603000 30,1\n");
    assert_non_null(strstr(sim.messages, "@3600000 Refused a row (late)"));
    assert_non_null(strstr(sim.messages, "a TIMEOUT had already closed"));
    assert_null(strstr(sim.messages, "SLACK"));
    assert_in_range(sim.waits, 1, 10);
}

static void every_kind_of_window_times_out(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"RANGE 10 SLIDE 5", "@3000 5,a\n10,ab\n@4000 15,b\n@6500 20,d\n25,d\n"},
        {"RANGE 10 SLIDE 10 OFFSET 5", "@3000 5,a\n@4000 15,b\n@6500 25,d\n"},
        {"RANGE UNBOUNDED SLIDE 5", "@3000 5,a\n@4000 10,ab\n@6500 20,abd\n"},
        {"RANGE 10 SLIDE 1 ROW", "@3000 1,a\n@4000 6,ab\n@6500 17,d\n"},
        {"SESSION 6", "@3000 12,ab\n@6500 23,d\n"},
        {"ROWS 3 SLIDE 3", "@3000 3,ab\n@6500 6,cd\n"},
        {"ROWS 3 SLIDE 1", "@3000 3,ab\n@4000 4,b\n@6500 5,cd\n6,d\n"},
        {"ROWS 3 SLIDE 9", "@3000 3,ab\n@6500 12,cd\n"}};
    for (size_t i = 0; i < WR_COUNT(cases); i++) {
        sim = (world){.next = (arrival[]){{1000, FEED_A, "1,a\n"},
                                          {2000, FEED_A, "6,b\n"},
                                          {4500, FEED_A, "3,c\n17,d\n"},
                                          {99000, FEED_A, ""},
                                          {0}}};
        char sql[512];
        snprintf(sql, sizeof sql,
                 KEYED("") "SELECT window_end AS e, string_agg(k, '') AS ks "
                           "FROM a [%s WATTR t TIMEOUT 2 SECONDS]",
                 cases[i][0]);
        assert_ok(run(sql));
        assert_string_equal(sim.output + strlen("@0 e,ks\n"), cases[i][1]);
        assert_in_range(sim.waits, 1, 10);
    }
}

static void sessions_that_join_keep_the_earlier_deadline(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{1000, FEED_A, "10,a\n"},
                                      {2000, FEED_A, "2,a\n30,b\n"},
                                      {2500, FEED_A, "6,a\n"},
                                      {3500, FEED_A, "14,c\n31,b\n"},
                                      {99000, FEED_A, ""},
                                      {0}}};
    assert_ok(run(KEYED("") "SELECT k, count(*) AS n "
                            "FROM a [SESSION 5 WATTR t SLACK 100 TIMEOUT 2 SECONDS] GROUP BY k"));
    assert_string_equal(sim.output, "@0 k,n\n@3000 a,3\n@4000 b,2\n");
    assert_non_null(strstr(sim.messages, "@3500 Refused a row (late)"));
}

static void a_timeout_is_promised_to_the_next_window(void **state) {
    (void)state;
    sim = (world){
        .next = (arrival[]){
            {1000, FEED_A, "1,a\n2,b\n"}, {5000, FEED_A, "3,c\n12,c\n"}, {99000, FEED_A, ""}, {0}}};
    assert_ok(run(IN_ORDER
                  "SELECT count(*) AS keys FROM (SELECT k FROM a "
                  "[RANGE 10 SLIDE 10 TIMEOUT 2 SECONDS] GROUP BY k) [RANGE 20 SLIDE 20]"));
    assert_string_equal(sim.output, "@0 keys\n@7000 3\n");
}

static void without_idle_nothing_wakes(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{1000, FEED_A, AT("01")}, {3600000, FEED_A, ""}, {0}}};
    assert_ok(run(STREAM("a", "") COUNT_OF("a")));
    assert_in_range(sim.waits, 2, 3);
}

static void back_pressure_is_not_silence(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{0, FEED_A, AT("01") AT("11")},
                                      {0, FEED_A, AT("12")},
                                      {0, FEED_A, ""},
                                      {0}},
                  .write_takes_ms = 60000};
    assert_ok(run(STREAM("a", "IDLE 2 SECONDS") COUNT_OF("a")));
    assert_string_equal(sim.output, "@0 n\n@60000 1\n@120020 2\n"); // the end waits 20 ms
    assert_string_equal(sim.messages, "");
}

static void arrival_time_follows_the_clock(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){
                      {1000, FEED_A, "x\ny\n"}, {25000, FEED_A, "z\n"}, {99000, FEED_A, ""}, {0}}};
    assert_ok(run("CREATE STREAM a (v TEXT, t AS arrival_time())"
                  "WITH (path = 'a', format = 'csv', header = false);" COUNT_OF("a")));
    assert_string_equal(sim.output, "@0 n\n@10000 2\n@30000 1\n");
}

static void a_pipe_that_holds_back_another_is_named(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{0, FEED_B, AT("01")},
                                      {5000, FEED_A, AT("30")},
                                      {500000, FEED_A, ""},
                                      {600000, FEED_B, ""},
                                      {0}}};
    assert_ok(run(STREAM("a", "") STREAM("b", "")
                      COUNT_OF("(SELECT * FROM a UNION ALL SELECT * FROM b)")));
    assert_ptr_equal(strstr(sim.messages, "@60000 'b' has been silent"), sim.messages);
    assert_null(strchr(sim.messages + 1, '@'));
}

static void an_idle_pipe_that_never_spoke_holds_nothing_back(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{500, FEED_A, AT("01") AT("11")},
                                      {5000, FEED_A, AT("21")},
                                      {90000, FEED_A, ""},
                                      {90000, FEED_B, ""},
                                      {0}}};
    assert_ok(run(STREAM("a", "") STREAM("b", "IDLE 2 SECONDS")
                      COUNT_OF("(SELECT * FROM a UNION ALL SELECT * FROM b)")));
    assert_ptr_equal(strstr(sim.output, "@0 n\n@2000 1\n@5050 1\n@900"), sim.output);
    assert_string_equal(sim.messages, "");
}

static void a_time_from_the_future_is_refused_or_warned_of(void **state) {
    (void)state;
    const arrival rows[] = {{0, FEED_A, AT("01") "2031-01-01 00:00:00\n"},
                            {9, FEED_A, AT("02")},
                            {20, FEED_A, ""},
                            {0}};
    sim = (world){.next = rows};
    assert_ok(run(STREAM("a", "MAX AHEAD 1 MINUTE") COUNT_OF("a")));
    assert_non_null(strstr(sim.output, " 2\n"));
    assert_non_null(strstr(sim.messages, "1 row (1 future)"));

    sim = (world){.next = rows};
    assert_ok(run(STREAM("a", "") COUNT_OF("a")));
    assert_non_null(strstr(sim.messages, "Add MAX AHEAD"));
    assert_non_null(strstr(sim.messages, "1 row (1 late)"));
}

static void warnings_come_at_a_bounded_rate(void **state) {
    (void)state;
    arrival rows[303] = {{0, FEED_A, AT("30")}};
    for (int i = 1; i <= 301; i++) rows[i] = (arrival){i * 100, FEED_A, i <= 300 ? AT("01") : ""};
    sim = (world){.next = rows};
    assert_ok(run(STREAM("a", "") COUNT_OF("a")));
    int warnings = 0;
    for (const char *at = sim.messages; (at = strchr(at, '@')); at++) warnings++;
    assert_in_range(warnings, 4, 5);
    assert_non_null(strstr(sim.messages, "300 rows (300 late) in all. SLACK 29 SECONDS on 'ts'"));
}

#define PACED(name, columns, pace)                                                                 \
    "CREATE STREAM " name " (" columns ")"                                                         \
    "WITH (path = '" name "', format = 'csv', header = false, " pace ");"

static void a_rate_spaces_the_rows_evenly(void **state) {
    (void)state;
    sim = (world){
        .next = (arrival[]){
            {1000, FEED_A, "1\n2\n3\n"}, {9000, FEED_A, "4\n5\n"}, {9000, FEED_A, ""}, {0}}};
    assert_ok(run(PACED("a", "n BIGINT", "rate = 4") "SELECT n FROM a"));
    assert_string_equal(sim.output, "@0 n\n@1000 1\n@1250 2\n@1500 3\n@9000 4\n@9250 5\n");
    assert_in_range(sim.waits, 5, 20);
}

static void a_rate_is_made_up_after_a_slow_write(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{0, FEED_A, "1\n2\n3\n4\n5\n6\n"}, {0, FEED_A, ""}, {0}},
                  .write_takes_ms = 250};
    assert_ok(run(PACED("a", "n BIGINT", "rate = 10") "SELECT n FROM a"));
    assert_string_equal(sim.output, "@0 n\n@250 1\n@500 2\n3\n@750 4\n5\n6\n");
}

static void a_replay_keeps_the_order_and_shortens_the_gaps(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{0, FEED_A,
                                       "1," AT("00") "2," AT("30") "3," AT("10") "4,\n"
                                                                                 "5," AT("45")},
                                      {0, FEED_A, ""},
                                      {0}}};
    assert_ok(run(PACED("a", "n BIGINT, ts TIMESTAMP", "replay = 60") "SELECT n FROM a"));
    assert_string_equal(sim.output, "@0 n\n@0 1\n@500 2\n3\n4\n@750 5\n");
}

static void replays_that_meet_keep_the_same_time(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{0, FEED_A, "1," AT("00") "3," AT("20")},
                                      {0, FEED_B, "2," AT("10") "4," AT("30")},
                                      {9000, FEED_A, ""},
                                      {9000, FEED_B, ""},
                                      {0}}};
    assert_ok(run(PACED("a", "n BIGINT, ts TIMESTAMP", "replay = 10") PACED(
        "b", "n BIGINT, ts TIMESTAMP", "replay = 10") "SELECT n FROM a UNION ALL SELECT n FROM b"));
    assert_string_equal(sim.output, "@0 n\n@0 1\n@1000 2\n@2000 3\n@3000 4\n");
}

static void waiting_for_a_row_to_be_due_is_not_silence(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{0, FEED_A, AT("01") AT("02")}, {0, FEED_A, ""}, {0}}};
    assert_ok(run(PACED("a", "ts TIMESTAMP, WATERMARK FOR ts SLACK 0 SECONDS IDLE 1 SECOND",
                        "rate = 0.01") COUNT_OF("a")));
    assert_string_equal(sim.output, "@0 n\n@100020 2\n");

    sim = (world){.next = (arrival[]){{0, FEED_A, "x\ny\n"}, {0, FEED_A, ""}, {0}}};
    assert_ok(run(PACED("a", "v TEXT, t AS arrival_time()", "rate = 0.01") COUNT_OF("a")));
    assert_string_equal(sim.output, "@0 n\n@10000 1\n@100020 1\n");
}

static void every_failed_write_fails_the_run(void **state) {
    (void)state;
    const arrival rows[] = {
        {0, FEED_A, AT("01") AT("11")}, {5, FEED_A, AT("21")}, {9, FEED_A, ""}, {0}};
    for (int nth = 1; nth <= 5; nth++) {
        sim = (world){.next = rows, .writes_until_failure = nth};
        assert_int_equal(run(STREAM("a", "") COUNT_OF("a")), nth <= 4 ? WEIR_FAILED : WEIR_OK);
        assert_int_equal(strstr(sim.messages, "No space left") != NULL, nth <= 4);
        assert_int_equal(sim.writes_until_failure, nth <= 4 ? 0 : 1); // nothing follows a failure
    }
}

static void sinks_come_and_go_between_rounds(void **state) {
    (void)state;
    sim = (world){.next = (arrival[]){{10, FEED_A, AT("01") AT("02")},
                                      {20, FEED_A, AT("11")},
                                      {30, FEED_A, AT("21")},
                                      {40, FEED_A, AT("31")},
                                      {50, FEED_A, ""},
                                      {0}}};
    weir_engine *engine;
    weir_query *query = start(STREAM("a", "") COUNT_OF("a"), &engine);
    struct ArrowArray rows;
    assert_int_equal(weir_query_next(query, 15, &rows, NULL), WEIR_WAITING);

    // A second sink joins the running aggregate, and so sees the two rows from before it came.
    const uint32_t count = query->plan->network.node_count;
    wr_node_plan nodes[16];
    assert_in_range(count, 2, WR_COUNT(nodes) - 1);
    memcpy(nodes, query->plan->network.nodes, count * sizeof *nodes);
    nodes[count] = nodes[count - 1];
    nodes[count].spec = &(wr_sink_spec){
        .options = &(wr_connect_options){.path = "added", .format = {.format = WR_FORMAT_JSONL}}};
    wr_error err;
    assert_ok(wr_network_extend(query->network,
                                &(wr_network_plan){.nodes = nodes, .node_count = count + 1}, &err));
    assert_int_equal(weir_query_next(query, 10, &rows, NULL), WEIR_WAITING);
    wr_network_drop_sink(query->network, count - 1);
    assert_int_equal(weir_query_next(query, 10, &rows, NULL), WEIR_WAITING);
    wr_network_drop_sink(query->network, count);
    assert_ok(finish(query, engine));
    assert_string_equal(sim.output, "@0 n\n@20 2\n@20 {\"n\":2}\n@30 {\"n\":1}\n");
    assert_int_equal(sim.next->at_ms, 40); // with no sink left, nothing more is read
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silence_closes_a_window_and_then_costs_nothing),
        cmocka_unit_test(a_timeout_closes_a_window_and_then_costs_nothing),
        cmocka_unit_test(every_kind_of_window_times_out),
        cmocka_unit_test(sessions_that_join_keep_the_earlier_deadline),
        cmocka_unit_test(a_timeout_is_promised_to_the_next_window),
        cmocka_unit_test(without_idle_nothing_wakes),
        cmocka_unit_test(back_pressure_is_not_silence),
        cmocka_unit_test(arrival_time_follows_the_clock),
        cmocka_unit_test(a_pipe_that_holds_back_another_is_named),
        cmocka_unit_test(an_idle_pipe_that_never_spoke_holds_nothing_back),
        cmocka_unit_test(a_time_from_the_future_is_refused_or_warned_of),
        cmocka_unit_test(warnings_come_at_a_bounded_rate),
        cmocka_unit_test(a_rate_spaces_the_rows_evenly),
        cmocka_unit_test(a_rate_is_made_up_after_a_slow_write),
        cmocka_unit_test(a_replay_keeps_the_order_and_shortens_the_gaps),
        cmocka_unit_test(replays_that_meet_keep_the_same_time),
        cmocka_unit_test(waiting_for_a_row_to_be_due_is_not_silence),
        cmocka_unit_test(every_failed_write_fails_the_run),
        cmocka_unit_test(sinks_come_and_go_between_rounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
