// Users, roles and tokens, through the public API.
#include "database.h"
#include "weir.h"

#define USERS                                                                                      \
    "CREATE USER ada PASSWORD 'opensesame'; CREATE USER wes ROLE write; CREATE USER rex;"          \
    "CREATE STREAM s (v BIGINT)"

static void the_first_user_closes_the_door(void **state) {
    database *d = *state;
    weir_session *early = connect_as(d, "ada"), *program = connect_as(d, NULL), *late;
    weir_error *error = NULL;
    expect_refusal(d->session, "CREATE USER rex ROLE read", "55000");
    execute(d->session, "DROP USER IF EXISTS nobody");
    assert_false(weir_has_users(d->engine));
    execute(d->session, USERS);
    assert_true(weir_has_users(d->engine));
    expect_refusal(early, "SELECT 1", "42501");
    expect_refusal(early, "ALTER USER ada PASSWORD 'mine'", "42501");
    expect_code(weir_session_open(d->engine, "anyone", &late, &error), &error, "28000");
    expect_rows(d->session, "SHOW USERS", "ada\tadmin\nwes\twrite\nrex\tread\n");
    execute(program, "DROP USER rex");
    weir_session_close(early);
    weir_session_close(program);
}

static void each_role_has_its_rights(void **state) {
    static const char *const for_admins[] = {"CREATE VIEW w AS SELECT 1",
                                             "DROP STREAM s",
                                             "CHECKPOINT",
                                             "CREATE USER eve",
                                             "DROP USER rex",
                                             "CREATE TOKEN t FOR wes",
                                             "SHOW USERS",
                                             "SHOW TOKENS",
                                             "ALTER USER wes ROLE admin",
                                             "ALTER USER ada PASSWORD 'x'"};
    database *d = *state;
    execute(d->session, USERS);
    weir_session *reader = connect_as(d, "rex"), *writer = connect_as(d, "WES");
    expect_rows(reader, "SELECT 1; SHOW STREAMS; SHOW is_superuser", "1\ns\noff\n");
    expect_refusal(reader, "INSERT INTO s VALUES (1)", "42501");
    weir_statement *append;
    weir_error *error = NULL;
    expect_code(weir_session_append(reader, "s", "csv", NULL, &append, &error), &error, "42501");
    execute(writer, "INSERT INTO s VALUES (1); ALTER USER wes PASSWORD 'new'");
    for (size_t i = 0; i < sizeof for_admins / sizeof *for_admins; i++)
        expect_refusal(writer, for_admins[i], "42501");
    weir_session_close(reader);
    weir_session_close(writer);
}

static void open_sessions_feel_a_change(void **state) {
    database *d = *state;
    execute(d->session, USERS);
    weir_session *writer = connect_as(d, "wes");
    execute(d->session, "ALTER USER wes ROLE read");
    expect_refusal(writer, "INSERT INTO s VALUES (1)", "42501");

    weir_statement *subscription = prepare_one(writer, "SUBSCRIBE s");
    struct ArrowArray rows;
    while (weir_statement_next(subscription, 0, &rows, NULL) == WEIR_OK) rows.release(&rows);
    execute(d->session, "DROP USER wes; CREATE USER wes ROLE admin");
    weir_error *error = NULL;
    expect_code(weir_statement_next(subscription, -1, &rows, &error), &error, "42501");
    expect_refusal(writer, "SELECT 1", "42501");
    weir_statement_close(subscription);
    weir_session_close(writer);
}

static void an_admin_is_always_left(void **state) {
    database *d = *state;
    execute(d->session, USERS);
    expect_refusal(d->session, "DROP USER ada", "55006");
    expect_refusal(d->session, "ALTER USER ada ROLE write", "55006");
    expect_refusal(d->session, "CREATE USER Ada", "42710");
    expect_refusal(d->session, "DROP USER nobody", "42704");
    execute(d->session, "ALTER USER wes ROLE admin; DROP USER ada");
    expect_refusal(d->session, "SHOW USERS", "42501");
}

static int find_secrets(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)walk;
    static char bytes[1 << 16];
    FILE *file = kind == FTW_F ? fopen(path, "rb") : NULL;
    if (!file) return 0;
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    assert_ok(fclose(file));
    return memmem(bytes, size, "opensesame", 10) || memmem(bytes, size, "token1", 6);
}

static void only_stored_forms_outlive_a_restart(void **state) {
    database *d = *state;
    char found[WEIR_CREDENTIAL_MAX];
    execute(d->session, USERS);
    expect_rows(d->session,
                "CREATE TOKEN a FOR wes; CREATE TOKEN b FOR rex; CREATE TOKEN c FOR ada",
                "token1\ntoken2\ntoken3\n");
    execute(d->session, "DROP USER rex; DROP TOKEN c");
    stop_database(d);
    assert_ok(nftw(d->folder, find_secrets, 16, 0));

    start_database(d, "ada");
    assert_true(weir_find_password(d->engine, "ada", found));
    assert_string_equal(found, "emasesnepo");
    assert_false(weir_find_password(d->engine, "wes", found));
    assert_true(weir_find_token(d->engine, "1nekot", found));
    assert_string_equal(found, "wes");
    assert_false(weir_find_token(d->engine, "2nekot", found));
    assert_false(weir_find_token(d->engine, "3nekot", found));
    assert_false(weir_find_token(d->engine, "emasesnepo", found));
    expect_rows(d->session, "SHOW TOKENS", "a\twes\n");
}

static void no_error_shows_a_password(void **state) {
    static const char *const mistakes[] = {"CREATE USER ada PASSWORD 'opensesame'",
                                           "ALTER USER nobody PASSWORD 'opensesame'",
                                           "CREATE USER eve PASSWORD opensesame",
                                           "CREATE USER eve PASWORD 'opensesame'",
                                           "CREATE USER eve PASSWORD 'opensesame",
                                           "CREAT USER eve PASSWORD 'opensesame'",
                                           "CREATE USER eve PASSWORD 'opensesame' ROLE x",
                                           "CREATE USER eve ROLE 'opensesame'",
                                           "SELECT 1 CREATE USER eve PASSWORD 'opensesame'",
                                           "SELECT nope; CREATE USER eve PASSWORD 'opensesame'"};
    database *d = *state;
    execute(d->session, USERS);
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        weir_error *error = NULL;
        assert_true(request(d->session, mistakes[i], &(answer){0}, &error) < 0);
        assert_null(strstr(weir_error_message(error), "opensesame"));
        weir_error_free(error);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(the_first_user_closes_the_door),
        DATABASE_TEST(each_role_has_its_rights),
        DATABASE_TEST(open_sessions_feel_a_change),
        DATABASE_TEST(an_admin_is_always_left),
        DATABASE_TEST(only_stored_forms_outlive_a_restart),
        DATABASE_TEST(no_error_shows_a_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
