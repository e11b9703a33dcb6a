// Sessions and statements, through the public API.
#include "database.h"
#include "weir.h"

#include <pthread.h>
#include <stdatomic.h>

#define NUMBERS "CREATE TABLE n (v BIGINT); INSERT INTO n VALUES (1), (2), (3), (4), (5)"

static void a_folder_has_one_engine(void **state) {
    database *d = *state, second = *d;
    weir_error *error = NULL;
    weir_session *session;
    expect_code(attach(d, &error), &error, "42000");
    assert_ok(weir_open(&second.engine, NULL));
    assert_true(attach(&second, NULL) < 0);
    expect_code(weir_session_open(second.engine, NULL, &session, &error), &error, "42000");
    expect_code(weir_attach(second.engine, &(weir_database){0}, &error), &error, "42000");
    weir_close(second.engine);
}

static void errors_have_codes(void **state) {
    static const char *const cases[][2] = {
        {"SELEC 1", "42601"},
        {"SELECT 'a", "42601"},
        {"SELECT * FROM nope", "42P01"},
        {"SELECT nope FROM n", "42703"},
        {"SELECT nope(v) FROM n", "42883"},
        {"SELECT upper(v, v) FROM n", "42883"},
        {"SELECT 1 FROM n WHERE v", "42804"},
        {"SELECT true::DATE", "42846"},
        {"SELECT v FROM n a, n b", "42702"},
        {"SELECT v, count(*) FROM n", "42803"},
        {"SELECT 'x'::BIGINT", "22P02"},
        {"SELECT ('it''s division by zero' || v)::BIGINT FROM n", "22P02"},
        {"SELECT ('x' || v)::TIMESTAMP FROM n", "22007"},
        {"SELECT 1 / (v - 1) FROM n", "22012"},
        {"SELECT 9223372036854775807 + v FROM n", "22003"},
        {"SELECT (SELECT v FROM n)", "21000"},
        {"SELECT $1", "42P02"},
        {"ALTER TABLE n ADD w BIGINT", "0A000"},
    };
    database *d = *state;
    execute(d->session, NUMBERS);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(d->session, cases[i][0], cases[i][1]);
}

static void errors_have_parts(void **state) {
    database *d = *state;
    const char *sql = "CREATE TABLE t (total BIGINT);\n-- so\n;; SELECT totl FROM t";
    weir_error *error = NULL;
    assert_int_equal(request(d->session, sql, &(answer){0}, &error), WEIR_BAD_SCRIPT);
    assert_string_equal(weir_error_summary(error), "there is no column 'totl'");
    assert_string_equal(weir_error_hint(error), "Did you mean 'total'?");
    assert_null(weir_error_place(error));
    assert_int_equal(weir_error_position(error), strstr(sql, "totl") - sql + 1);
    assert_non_null(strstr(weir_error_message(error), "line 3, column 11"));
    weir_error_free(error);
    expect_rows(d->session, "SHOW TABLES", "");
}

static void statements_take_parameters_and_run_again(void **state) {
    database *d = *state;
    weir_error *error = NULL;
    execute(d->session, NUMBERS);
    weir_statement *s = prepare_one(d->session, "SELECT v, $2 AS tag FROM n WHERE v = $1");
    const weir_description *about;
    assert_ok(weir_statement_declare(s, 1, "DECIMAL(5,2)", NULL));
    assert_ok(weir_statement_describe(s, &about, NULL));
    assert_int_equal(about->kind, WEIR_READS);
    assert_string_equal(about->parameter_types[0], "BIGINT");
    assert_string_equal(about->columns[1].name, "tag");
    assert_string_equal(about->columns[1].type, "DECIMAL(5,2)");
    expect_code(weir_statement_bind(s, 2, "1", 1, &error), &error, "42P02");
    expect_code(weir_statement_bind(s, 0, "\xff", 1, &error), &error, "22021");

    assert_ok(weir_statement_bind(s, 1, NULL, 0, NULL));
    for (const char *digit = "24"; *digit; digit++) {
        struct ArrowArray rows;
        assert_ok(weir_statement_bind(s, 0, digit, 1, NULL));
        assert_ok(weir_statement_next(s, -1, &rows, NULL));
        assert_int_equal(((const int64_t *)rows.children[0]->buffers[1])[0], *digit - '0');
        assert_int_equal(rows.children[1]->null_count, 1);
        rows.release(&rows);
        assert_int_equal(weir_statement_next(s, -1, &rows, NULL), WEIR_DONE);
        assert_string_equal(weir_statement_tag(s), "SELECT 1");
    }

    weir_statement_reset(s);
    execute(d->session, "DROP TABLE n; CREATE TABLE n (v DOUBLE); INSERT INTO n VALUES (4)");
    expect_code(weir_statement_next(s, -1, &(struct ArrowArray){0}, &error), &error, "0A000");
    weir_statement_close(s);
}

static void rows_come_as_text(void **state) {
#define ROW "SELECT E'a\\tb\\\\,\"' AS t, NULL::TEXT AS n, '' AS e, true AS b"
    database *d = *state;
    expect_rows(d->session, "COPY (" ROW ") TO STDOUT", "a\\tb\\\\,\"\t\\N\t\tt\n");
    expect_rows(d->session, "COPY (" ROW ") TO STDOUT (FORMAT csv, HEADER)",
                "t,n,e,b\n\"a\tb\\,\"\"\",,\"\",t\n");
    expect_rows(d->session, "COPY (" ROW ") TO STDOUT CSV NULL 't' QUOTE '|' ESCAPE '\\'",
                "|a\tb\\\\,\"|,t,,|t|\n");
    expect_rows(d->session, "COPY (SELECT 1 AS a WHERE false) TO STDOUT CSV HEADER", "a\n");
    static const char *const formats[][2] = {{"csv", "a,b\n1,true\n"},
                                             {"jsonl", "{\"a\":1,\"b\":true}\n"}};
    weir_statement *s = prepare_one(d->session, "SELECT 1 AS a, true AS b");
    for (size_t i = 0; i < 2; i++) {
        answer got = {0};
        assert_ok(drain(s, formats[i][0], &got, NULL));
        assert_string_equal(got.text, formats[i][1]);
        weir_statement_reset(s);
    }
    weir_error *error = NULL;
    expect_code(drain(s, "xml", &(answer){0}, &error), &error, "22023");
    weir_statement_close(s);
}

static void what_is_pending_is_the_sessions_own(void **state) {
    database *d = *state;
    weir_session *other = connect_as(d, "other");
    weir_statement *create = prepare_one(d->session, "CREATE TABLE t (v BIGINT)");
    assert_ok(drain(create, "text", &(answer){0}, NULL));
    assert_string_equal(weir_statement_tag(create), "CREATE TABLE");
    expect_rows(other, "SHOW TABLES", "");
    expect_refusal(other, "SET statement_timeout = 1; CREATE TABLE u (v BIGINT)", "57014");
    weir_session_abandon(d->session);
    expect_rows(other, "RESET ALL; CREATE TABLE u (v BIGINT); SHOW TABLES", "u\n");
    weir_statement_close(create);
    weir_session_close(other);
}

static void count_call(void *calls) {
    atomic_fetch_add((atomic_int *)calls, 1);
}

static void *cancel(void *session) {
    weir_session_cancel(session);
    return NULL;
}

static void statements_are_cancelled_and_timed_out(void **state) {
    database *d = *state;
    weir_error *error = NULL;
    atomic_int calls = 0;
    struct ArrowArray rows;
    execute(d->session, "CREATE STREAM s (v BIGINT)");
    weir_session_cancel(d->session); // nothing is running, so nothing is remembered
    weir_session_on_ready(d->session, count_call, &calls);
    weir_statement *s = prepare_one(d->session, "SUBSCRIBE s");
    weir_status status;
    while ((status = weir_statement_next(s, 0, &rows, NULL)) == WEIR_OK) rows.release(&rows);
    assert_int_equal(status, WEIR_WAITING);
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, cancel, d->session));
    expect_code(weir_statement_next(s, -1, &rows, &error), &error, "57014");
    assert_ok(pthread_join(thread, NULL));
    assert_true(calls > 0);
    expect_code(weir_statement_next(s, -1, &rows, &error), &error, "55000");
    weir_statement_close(s);
    weir_session_on_ready(d->session, NULL, NULL);

    expect_refusal(d->session, "SET statement_timeout = '2ms'; SUBSCRIBE s", "57014");
    expect_rows(d->session, "SET statement_timeout = 0; SELECT 1", "1\n");
}

static void settings_are_honoured_or_refused(void **state) {
    database *d = *state;
    expect_rows(d->session,
                "SET application_name = 'x y'; SET TIME ZONE 'Etc/UTC'; SET NAMES 'utf-8';"
                "SET datestyle = iso; SET statement_timeout = 120000; SHOW application_name;"
                "SHOW timezone; SHOW client_encoding; SHOW DateStyle; SHOW statement_timeout",
                "x y\nUTC\nUTF8\nISO, MDY\n2min\n");
    expect_refusal(d->session, "SET TIME ZONE 'Europe/Paris'", "22023");
    expect_refusal(d->session, "SET client_encoding = LATIN1", "22023");
    expect_refusal(d->session, "SET standard_conforming_strings = off", "22023");
    expect_refusal(d->session, "SET search_path = other, public", "22023");
    expect_refusal(d->session, "SET state_ttl = '1 month'", "22023");
    expect_refusal(d->session, "SET server_version = '9'", "55P02");
    expect_refusal(d->session, "SHOW nothing", "42704");
    assert_null(weir_session_setting(d->session, "nothing"));
    expect_rows(d->session, "DISCARD ALL; SHOW statement_timeout", "0\n");
    assert_ok(weir_session_set(d->session, "default_transaction_read_only", "on", NULL));
    expect_refusal(d->session, "RESET ALL; CREATE TABLE t (v BIGINT)", "25006");
}

static void rollback_never_claims_too_much(void **state) {
    weir_session *s = ((database *)*state)->session;
    execute(s, "CREATE TABLE t (v BIGINT)");
    execute(s,
            "BEGIN; INSERT INTO t VALUES (1); COMMIT; BEGIN; INSERT INTO t VALUES (2); ROLLBACK");
    execute(
        s, "BEGIN; INSERT INTO t VALUES (3); SAVEPOINT a; INSERT INTO t VALUES (4); ROLLBACK TO a");
    execute(s, "INSERT INTO t VALUES (5)");
    expect_refusal(s, "ROLLBACK TO a", "0A000");
    expect_refusal(s, "RELEASE a; RELEASE a", "3B001");
    assert_true(weir_session_has_begun(s));
    expect_refusal(s, "ROLLBACK", "0A000");
    assert_false(weir_session_has_begun(s));
    expect_rows(s, "BEGIN; SELECT v FROM t; ROLLBACK", "1\n3\n5\n");

    expect_refusal(s, "SAVEPOINT a", "25P01");
    expect_refusal(s, "BEGIN ISOLATION LEVEL SERIALIZABLE", "0A000");
    expect_refusal(s, "BEGIN READ ONLY; INSERT INTO t VALUES (6)", "25006");
    expect_rows(s,
                "SET application_name = a; ROLLBACK; SHOW application_name;"
                "BEGIN; SET application_name = b; SET LOCAL application_name = c;"
                "SHOW application_name; COMMIT; SHOW application_name",
                "\nc\nb\n");
}

static void cursors_give_rows_in_parts(void **state) {
    weir_session *s = ((database *)*state)->session;
    execute(s, NUMBERS);
    execute(s, "BEGIN; DECLARE c CURSOR FOR SELECT v FROM n ORDER BY v;"
               "DECLARE held CURSOR WITH HOLD FOR SELECT 9; DELETE FROM n");
    expect_refusal(s, "DECLARE c CURSOR FOR SELECT 1", "42P03");
    expect_rows(s, "FETCH 2 FROM c", "1\n2\n");
    expect_rows(s, "MOVE 1 IN c; FETCH c", "4\n");
    expect_rows(s, "FETCH ALL FROM c; FETCH 3 FROM c; COMMIT; FETCH held", "5\n9\n");
    expect_refusal(s, "FETCH c", "34000");
    expect_refusal(s, "CLOSE held; FETCH held", "34000");
    expect_refusal(s, "DECLARE c CURSOR FOR SELECT nope", "42703");

    execute(s, "CREATE STREAM s (v BIGINT)");
    weir_statement *declare =
        prepare_one(s, "DECLARE live CURSOR FOR SUBSCRIBE SELECT v FROM s WHERE v > $1");
    assert_ok(weir_statement_bind(declare, 0, "1", 1, NULL));
    assert_ok(drain(declare, "text", &(answer){0}, NULL));
    weir_statement_close(declare);
    execute(s, "INSERT INTO s VALUES (1), (2), (3)");
    expect_rows(s, "FETCH 100 FROM live", "2\n3\n");
    execute(s, "DECLARE second CURSOR FOR SUBSCRIBE s");
    expect_refusal(s, "SET statement_timeout = 2; FETCH second", "57014");
    execute(s, "RESET ALL; DROP STREAM s");
    expect_refusal(s, "FETCH live", "42P01");
    execute(s, "DECLARE left_open CURSOR FOR SELECT 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(a_folder_has_one_engine),
        DATABASE_TEST(errors_have_codes),
        DATABASE_TEST(errors_have_parts),
        DATABASE_TEST(statements_take_parameters_and_run_again),
        DATABASE_TEST(rows_come_as_text),
        DATABASE_TEST(what_is_pending_is_the_sessions_own),
        DATABASE_TEST(statements_are_cancelled_and_timed_out),
        DATABASE_TEST(settings_are_honoured_or_refused),
        DATABASE_TEST(rollback_never_claims_too_much),
        DATABASE_TEST(cursors_give_rows_in_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
