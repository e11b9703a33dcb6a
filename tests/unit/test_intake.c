// What tests/server/test_intake.py cannot reach: the clock, failed allocations, and sessions that
// are stopped halfway through a write.
#include "database.h"
#include "hub/idempotency.h"
#include "hub/intake.h"

#include <pthread.h>

static int64_t (*real_clock_us)(wr_system *system);
static _Atomic int64_t skipped_us;

static int64_t skipping_clock_us(wr_system *system) {
    return real_clock_us(system) + skipped_us;
}

static void restart(database *d) {
    stop_database(d);
    assert_ok(weir_open(&d->engine, NULL));
    real_clock_us = d->engine->system.wall_clock_us;
    d->engine->system.wall_clock_us = skipping_clock_us;
    assert_ok(attach(d, NULL));
    d->session = connect_as(d, "anyone");
}

// Leaves it pending.
static weir_status append(weir_session *session, const char *key, const char *format,
                          const char *body, weir_error **error) {
    weir_statement *statement;
    weir_status status = weir_session_append(session, "s", format, key, &statement, error);
    if (status == WEIR_OK) status = weir_statement_write(statement, body, strlen(body), error);
    if (status == WEIR_OK) status = drain(statement, "text", &(answer){0}, error);
    weir_statement_close(statement);
    return status;
}

// A known key refuses another body, and nothing is committed.
static bool is_known(const database *d, const char *key) {
    const weir_status status = append(d->session, key, "jsonl", "\n", NULL);
    weir_session_abandon(d->session);
    return status != WEIR_OK;
}

static void keys_are_kept_for_a_day(void **state) {
    database *d = *state;
    restart(d);
    execute(d->session, "CREATE STREAM s (v BIGINT)");
    assert_ok(append(d->session, "old", "jsonl", "{}", NULL));
    assert_ok(weir_session_commit(d->session, NULL));
    skipped_us += WR_US_PER_DAY - 600 * WR_US_PER_SECOND;
    assert_ok(append(d->session, "new", "jsonl", "{}", NULL));
    assert_ok(weir_session_commit(d->session, NULL));
    restart(d);
    assert_true(is_known(d, "old"));
    skipped_us += 1200 * WR_US_PER_SECOND;
    for (int run = 0; run < 2; run++, restart(d)) {
        assert_false(is_known(d, "old"));
        assert_true(is_known(d, "new"));
    }
    skipped_us = 0;
}

static void only_the_latest_keys_are_kept(void **state) {
    database *d = *state;
    execute(d->session, "CREATE STREAM s (v BIGINT)");
    wr_edition *edition = wr_session_edition(d->session);
    wr_idempotency *keys = edition->objects[0]->intake->keys;
    weir_statement statement = {.session = d->session};
    for (int i = 0; i <= WR_KEYS_KEPT; i++) {
        char key[16];
        wr_error err;
        bool is_new;
        (void)snprintf(key, sizeof key, "%d", i);
        assert_ok(wr_idempotency_claim(keys, &statement, wr_str_of(key), &(wr_key_use){0}, &is_new,
                                       &err));
    }
    wr_edition_release(edition);
    assert_ok(weir_session_commit(d->session, NULL));
    assert_true(!is_known(d, "0") && is_known(d, "1"));
    restart(d);
    assert_true(!is_known(d, "0") && is_known(d, "1"));
}

static void *retry(void *session) {
    weir_status status = append(session, "k", "jsonl", "{\"v\": 1}", NULL);
    if (status == WEIR_OK) status = weir_session_commit(session, NULL);
    return status == WEIR_OK ? session : NULL;
}

static void a_retry_follows_the_fate_of_the_first(void **state) {
    database *d = *state;
    weir_session *other = connect_as(d, "anyone");
    for (int commits = 0; commits < 2; commits++) {
        execute(d->session,
                "DROP STREAM IF EXISTS s; CREATE STREAM s (v BIGINT) WITH (retain = '1 hour')");
        assert_ok(append(d->session, "k", "jsonl", "{\"v\": 1}", NULL));
        assert_ok(append(d->session, "k", "jsonl", "{\"v\": 1}", NULL));

        weir_error *error = NULL;
        assert_ok(append(other, "held", "jsonl", "{}", NULL));
        expect_code(append(other, "k", "jsonl", "{\"v\": 1}", &error), &error, "40001");

        pthread_t thread;
        void *outcome;
        assert_ok(pthread_create(&thread, NULL, retry, other));
        if (commits) assert_ok(weir_session_commit(d->session, NULL));
        weir_session_abandon(d->session);
        assert_ok(pthread_join(thread, &outcome));
        assert_non_null(outcome);
        expect_rows(d->session, "SELECT v FROM s", "1\n");
    }
    weir_session_close(other);
}

static void a_write_that_stops_halfway_adds_nothing(void **state) {
    database *d = *state;
    execute(d->session, "CREATE STREAM s (v BIGINT) WITH (retain = '1 hour')");
    weir_session *other = connect_as(d, "anyone");
    static char rows[1 << 19];
    for (size_t i = 0; i < sizeof rows; i++) rows[i] = i % 2 ? '\n' : '7';
    weir_statement *stalled, *copy = prepare_one(d->session, "COPY s FROM STDIN");
    assert_ok(weir_statement_write(copy, rows, sizeof rows, NULL));
    weir_statement_close(copy);
    assert_ok(weir_session_commit(d->session, NULL));

    assert_ok(weir_session_append(d->session, "s", "jsonl", "k", &stalled, NULL));
    assert_ok(weir_statement_write(stalled, "{\"v\":", 5, NULL));
    assert_non_null(retry(other));
    weir_statement_close(stalled);
    expect_rows(d->session, "SELECT v FROM s", "1\n");
    weir_session_close(other);
}

static weir_status write_in_every_way(weir_session *session, weir_error **error) {
    static const char copied[] = "1\ta\\tb\n\\N\tlonger than twelve\n";
    static const char *const statements[] = {
        "COPY s FROM STDIN", "INSERT INTO s VALUES (1 + 1, DEFAULT), (NULL, upper('x'))",
        "PUNCTUATE s '{\"v\": [8, 9]}'"};
    weir_status status = append(session, "k", "csv", "v\n3\n#punctuation {\"v\": 7}\n", error);
    if (status == WEIR_OK) status = append(session, NULL, "jsonl", "{\"v\": 4}", error);
    for (size_t i = 0; status == WEIR_OK && i < WR_COUNT(statements); i++) {
        weir_statement *statement;
        status = weir_session_prepare(session, statements[i], strlen(statements[i]), &(size_t){0},
                                      &statement, error);
        if (status == WEIR_OK && i == 0)
            status = weir_statement_write(statement, copied, sizeof copied - 1, error);
        if (status == WEIR_OK) status = drain(statement, "text", &(answer){0}, error);
        weir_statement_close(statement);
    }
    return status == WEIR_OK ? weir_session_commit(session, error) : status;
}

static void any_allocation_may_fail(void **state) {
    database *d = *state;
    execute(d->session, "CREATE STREAM s (v BIGINT, t TEXT DEFAULT 'd', size AS length(t),"
                        " PUNCTUATED ON (v)) WITH (retain = '1 hour')");
    weir_session *session = connect_as(d, "anyone");
    session->budget.is_unpooled = session->pool.is_unpooled = true;
    wr_pool_give_back(&session->pool);
    size_t nth = 0;
    for (weir_status status = WEIR_OK; !nth || status != WEIR_OK;) {
        weir_error *error = NULL;
        const size_t used = session->budget.used;
        session->budget.fail_countdown = ++nth;
        status = write_in_every_way(session, &error);
        if (status == WEIR_OK) break;
        expect_code(status, &error, "53200");
        wr_pool_give_back(&session->pool);
        assert_int_equal(session->budget.used, used);
    }
    assert_true(nth > 50 && session->budget.fail_countdown == 1);
    weir_session_close(session);
    expect_rows(d->session, "SELECT v, size FROM s", "3\t1\n4\t1\n1\t3\n\\N\t18\n2\t1\n\\N\t1\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(keys_are_kept_for_a_day),
        DATABASE_TEST(only_the_latest_keys_are_kept),
        DATABASE_TEST(a_retry_follows_the_fate_of_the_first),
        DATABASE_TEST(a_write_that_stops_halfway_adds_nothing),
        DATABASE_TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
