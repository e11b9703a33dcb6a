// What the tests of sessions share: a database in a new folder, and ways to run SQL on it.
#ifndef WR_TESTS_DATABASE_H
#define WR_TESTS_DATABASE_H

#include "check.h"
#include "weir.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char folder[64];
    weir_engine *engine;
    weir_session *session; // a client's
    unsigned tokens;
} database;

// These stand in for hashes: they only have to differ from what they are given.
static inline int reverse_password(void *context, const char *password, char *stored) {
    (void)context;
    const size_t size = strlen(password);
    for (size_t i = 0; i < size; i++) stored[i] = password[size - 1 - i];
    stored[size] = '\0';
    return 0;
}

static inline int count_token(void *context, char *token, char *stored) {
    (void)snprintf(token, WEIR_CREDENTIAL_MAX, "token%u", ++((database *)context)->tokens);
    return reverse_password(context, token, stored);
}

static inline weir_session *connect_as(const database *d, const char *user) {
    weir_session *session;
    assert_ok(weir_session_open(d->engine, user, &session, NULL));
    return session;
}

static inline weir_status attach(database *d, weir_error **error) {
    const weir_database options = {.size = sizeof options,
                                   .path = d->folder,
                                   .context = d,
                                   .hash_password = reverse_password,
                                   .make_token = count_token};
    return weir_attach(d->engine, &options, error);
}

static inline void start_database(database *d, const char *user) {
    weir_error *error = NULL;
    assert_ok(weir_open(&d->engine, NULL));
    if (attach(d, &error) != WEIR_OK) fail_msg("%s", weir_error_message(error));
    d->session = connect_as(d, user);
}

static inline void stop_database(database *d) {
    weir_session_close(d->session);
    weir_close(d->engine);
    d->session = NULL;
    d->engine = NULL;
}

static inline int open_database(void **state) {
    database *d = *state = test_calloc(1, sizeof *d);
    (void)snprintf(d->folder, sizeof d->folder, "/tmp/weir-database-XXXXXX");
    assert_non_null(mkdtemp(d->folder));
    start_database(d, "anyone");
    return 0;
}

static inline int remove_entry(const char *path, const struct stat *info, int kind,
                               struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static inline int close_database(void **state) {
    database *d = *state;
    stop_database(d);
    assert_ok(nftw(d->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS));
    test_free(d);
    return 0;
}

static inline weir_statement *prepare_one(weir_session *session, const char *sql) {
    size_t offset = 0;
    weir_statement *statement;
    weir_error *error = NULL;
    if (weir_session_prepare(session, sql, strlen(sql), &offset, &statement, &error) != WEIR_OK)
        fail_msg("%s", weir_error_message(error));
    return statement;
}

typedef struct {
    char text[2048];
} answer;

// Appends its lines.
static inline weir_status drain(weir_statement *statement, const char *format, answer *out,
                                weir_error **error) {
    const char *text;
    size_t size;
    weir_status status;
    while (!(status = weir_statement_next_text(statement, -1, format, &text, &size, error))) {
        const size_t used = strlen(out->text);
        assert_true(used + size < sizeof out->text);
        memcpy(out->text + used, text, size);
    }
    return status == WEIR_DONE ? WEIR_OK : status;
}

// Runs statements as one request, and commits them.
static inline weir_status request(weir_session *session, const char *sql, answer *out,
                                  weir_error **error) {
    weir_status status = WEIR_OK;
    for (size_t offset = 0, size = strlen(sql); status == WEIR_OK && offset < size;) {
        weir_statement *statement;
        status = weir_session_prepare(session, sql, size, &offset, &statement, error);
        if (statement) status = drain(statement, strstr(sql, "STDOUT") ? NULL : "text", out, error);
        weir_statement_close(statement);
    }
    return status == WEIR_OK ? weir_session_commit(session, error) : status;
}

static inline void expect_rows(weir_session *session, const char *sql, const char *wanted) {
    answer got = {0};
    weir_error *error = NULL;
    if (request(session, sql, &got, &error) != WEIR_OK)
        fail_msg("%s\n%s", sql, weir_error_message(error));
    assert_string_equal(got.text, wanted);
}

static inline void execute(weir_session *session, const char *sql) {
    expect_rows(session, sql, "");
}

// Frees the error.
static inline void expect_code(weir_status status, weir_error **error, const char *code) {
    if (status >= 0 || strcmp(weir_error_code(*error), code) != 0)
        fail_msg("wanted %s, and got %s: %s", code, weir_error_code(*error),
                 weir_error_message(*error));
    weir_error_free(*error);
    *error = NULL;
}

static inline void expect_refusal(weir_session *session, const char *sql, const char *code) {
    answer got = {0};
    weir_error *error = NULL;
    const weir_status status = request(session, sql, &got, &error);
    if (strcmp(weir_error_code(error), code) != 0) print_error("%s\n", sql);
    expect_code(status, &error, code);
}

#define DATABASE_TEST(name) cmocka_unit_test_setup_teardown(name, open_database, close_database)

#endif
