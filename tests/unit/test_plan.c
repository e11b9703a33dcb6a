// What SQL cannot show of a plan: its nodes' ids, and how it fails when memory runs out.
#include "check.h"

#include "plan/plan.h"
#include "sql/parser.h"

#define STREAM "CREATE STREAM s (t BIGINT, k TEXT, v BIGINT, w BIGINT, WATERMARK FOR t SLACK 2);"
#define TOTALS                                                                                     \
    "SELECT k, sum(v + 1) AS total FROM s [RANGE 10 SLIDE 5] WHERE v > 1 AND w < 9 GROUP BY k"

typedef struct {
    wr_budget budget;
    wr_pool pool;
    wr_system system;
    wr_waker waker;
    wr_connect_context connect;
    wr_arena arena;
    wr_ast_script script;
    wr_plan *plan;
    wr_error err;
} bench;

static void open_bench(bench *b, const char *sql) {
    *b = (bench){.system = wr_system_real(), .arena = {.pool = &b->pool}};
    wr_pool_init(&b->pool, &b->budget);
    assert_ok(wr_waker_open(&b->waker, &b->err));
    b->connect = (wr_connect_context){
        .system = &b->system, .pool = &b->pool, .waker = &b->waker, .limits = WR_DEFAULT_LIMITS};
    assert_ok(wr_parse_script(wr_str_of(sql), &b->connect.limits, &b->arena, &b->script, &b->err));
}

static wr_status make_plan(bench *b) {
    const wr_plan_options options = {
        .connect = &b->connect, .limits = b->connect.limits, .allow_pushed = true};
    return wr_plan_create(&b->script, &options, &b->plan, &b->err);
}

static void close_bench(bench *b) {
    wr_plan_destroy(b->plan);
    wr_arena_clear(&b->arena);
    wr_waker_close(&b->waker);
    wr_pool_destroy(&b->pool);
    assert_int_equal(b->budget.used, 0);
}

// Of the script's one window aggregate.
static uint64_t id_in(const char *sql) {
    bench b;
    open_bench(&b, sql);
    assert_ok(make_plan(&b));
    uint64_t id = 0;
    int found = 0;
    for (uint32_t i = 0; i < b.plan->network.node_count; i++) {
        const wr_node_plan *node = &b.plan->network.nodes[i];
        if (strstr(node->name, "window aggregate") != node->name) continue;
        id = node->id;
        found++;
    }
    assert_int_equal(found, 1);
    close_bench(&b);
    return id;
}

static void an_id_ignores_spelling_and_neighbours(void **state) {
    (void)state;
    static const char *const same[] = {
        STREAM "select x.K as key, SUM( V+1 ) /* new */ from s x [slide 5, range 10, wattr t] "
               "where w < 9 and v > 1 group by 1",
        STREAM TOTALS " HAVING total > 100",
        STREAM "CREATE VIEW big AS SELECT *, v + 0 AS unused FROM s WHERE v > 1;"
               "SELECT k, sum(v + 1) FROM big [RANGE 10 SLIDE 5] WHERE w < 9 GROUP BY k",
        STREAM "CREATE SINK other WITH (path = 'unopened.csv') AS "
               "SELECT first(k) FROM s [SESSION 3 WATTR w SLACK 7];" TOTALS,
        "CREATE STREAM s (extra TEXT, w BIGINT, v BIGINT, k TEXT, t BIGINT, "
        "WATERMARK FOR t AS t - 2);" TOTALS,
    };
    for (size_t i = 0; i < WR_COUNT(same); i++)
        assert_int_equal(id_in(same[i]), id_in(STREAM TOTALS));
}

static void an_id_changes_with_what_the_state_would_hold(void **state) {
    (void)state;
    static const char *const all[] = {
        STREAM "SELECT sum(v) FROM s [RANGE 10 SLIDE 5]",
        STREAM "SELECT sum(w) FROM s [RANGE 10 SLIDE 5]",
        STREAM "SELECT max(v) FROM s [RANGE 10 SLIDE 5]",
        STREAM "SELECT sum(DISTINCT v) FROM s [RANGE 10 SLIDE 5]",
        STREAM "SELECT sum(v) FILTER (WHERE w > 0) FROM s [RANGE 10 SLIDE 5]",
        STREAM "SELECT sum(v) FROM s [RANGE 10 SLIDE 5] WHERE w > 0",
        STREAM "SELECT sum(v) FROM s [RANGE 10 SLIDE 5] WHERE w > 1",
        STREAM "SELECT sum(v) FROM s [RANGE 10 SLIDE 5] GROUP BY k",
        STREAM "SELECT sum(v) FROM s [RANGE 10 SLIDE 2]",
        STREAM "SELECT sum(v) FROM s [RANGE 10 SLIDE 5 OFFSET 1]",
        STREAM "SELECT sum(v) FROM s [RANGE 10 SLIDE 5 SLACK 3]",
        STREAM "SELECT sum(v) FROM s [RANGE 10 SLIDE 5 WATTR w]",
        STREAM "SELECT sum(v) FROM (SELECT t, v * 2 AS v FROM s) [RANGE 10 SLIDE 5]",
        STREAM "SELECT sum(v) FROM CUMULATE(s, t, 5, 10) GROUP BY window_end",
    };
    uint64_t ids[WR_COUNT(all)];
    for (size_t i = 0; i < WR_COUNT(all); i++) {
        ids[i] = id_in(all[i]);
        for (size_t earlier = 0; earlier < i; earlier++) assert_int_not_equal(ids[i], ids[earlier]);
    }
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    static const char script[] = STREAM
        "CREATE VIEW both_ways AS SELECT t * t AS u, k, v FROM s UNION ALL SELECT w, k, 1 FROM s;"
        "CREATE SINK totals WITH (path = 'unopened.csv') AS " TOTALS ";"
        "CREATE SINK pairs WITH (path = 'unopened-too.csv') AS SELECT a.k, count(c.v) "
        "FROM s a [RANGE 4 SLIDE 2] FULL JOIN s b [RANGE 4 SLIDE 2] USING (k), s c "
        "WHERE abs(c.t - window_end) < 3 AND a.v / c.v > 1 GROUP BY a.k;"
        "SELECT k, first(u - window_start) FROM both_ways [SESSION 5 WATTR u SLACK 1] "
        "WHERE k ~ 'a+' GROUP BY k ORDER BY 2 LIMIT 3";
    wr_status status = WR_NO_MEMORY;
    size_t nth = 0;
    while (status != WR_OK) {
        bench b;
        open_bench(&b, script);
        b.budget.fail_countdown = ++nth;
        status = make_plan(&b);
        assert_true(status == WR_OK || (status == WR_NO_MEMORY && !b.plan));
        close_bench(&b);
    }
    assert_true(nth > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_ignores_spelling_and_neighbours),
        cmocka_unit_test(an_id_changes_with_what_the_state_would_hold),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
