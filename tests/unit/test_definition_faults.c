// Definitions when memory runs out, and when what was stored of them is damaged.
#include "database.h"
#include "hub/charter.h"
#include "weir.h"

#include <sys/stat.h>

#define DEFINITIONS                                                                                \
    "CREATE STREAM s (k TEXT, v BIGINT) WITH (retain = '1 day'); CREATE FUNCTION f(x) AS x + 1;"   \
    "CREATE TABLE t (k TEXT PRIMARY KEY); SET state_ttl = '1 day'; CREATE USER ada;"               \
    "CREATE VIEW w AS SELECT f(v) AS v FROM s; CREATE TOKEN a FOR ada;"

static int skip_sync(wr_system *system, int file) {
    (void)system, (void)file;
    return 0;
}

// Returns whether the nth allocation came.
static bool try_request(const database *d, const char *sql, size_t n, bool *succeeded) {
    weir_error *error = NULL;
    d->engine->budget.fail_countdown = n;
    *succeeded = request(d->session, sql, &(answer){0}, &error) == WEIR_OK;
    const bool came = atomic_exchange(&d->engine->budget.fail_countdown, 0) == 0;
    if (!*succeeded) expect_code(WEIR_NO_MEMORY, &error, "53200");
    return came;
}

static void a_request_is_whole_whichever_allocation_fails(void **state) {
    database *d = *state;
    size_t n = 1;
    for (bool succeeded = false; !succeeded; n++) {
        (void)try_request(d, DEFINITIONS, n, &succeeded);
        expect_rows(d->session, "SHOW STREAMS; SHOW VIEWS", succeeded ? "s\nw\n" : "");
        assert_int_equal(weir_has_users(d->engine), succeeded);
    }
    n = 0;
    for (bool succeeded = false; !succeeded;) {
        (void)try_request(d, "CREATE OR REPLACE FUNCTION f(x) AS x + 2; DROP TABLE t", ++n,
                          &succeeded);
        expect_rows(d->session, "SELECT f(0); SHOW TABLES", succeeded ? "2\n" : "1\nt\n");
    }
    bool succeeded;
    n = 0;
    while (try_request(d,
                       "BEGIN; SAVEPOINT a; DECLARE c CURSOR FOR SELECT 1; FETCH c; SHOW USERS;"
                       "SHOW CREATE w; COMMIT",
                       ++n, &succeeded))
        execute(d->session, "DISCARD ALL");
    assert_true(succeeded);
}

static void attaching_survives_any_failed_allocation(void **state) {
    database *d = *state;
    assert_ok(request(d->session, DEFINITIONS "INSERT INTO t VALUES ('a')", &(answer){0}, NULL));
    for (size_t n = 1, left = 0; !left; n++) {
        stop_database(d);
        assert_ok(weir_open(&d->engine, NULL));
        d->engine->system.sync = skip_sync;
        d->engine->budget.fail_countdown = n;
        weir_error *error = NULL;
        const weir_status status = attach(d, &error);
        left = atomic_exchange(&d->engine->budget.fail_countdown, 0);
        if (status != WEIR_OK) expect_code(status, &error, "53200");
    }
    d->session = connect_as(d, "ada");
    expect_rows(d->session, "SELECT * FROM t", "a\n");
}

typedef struct {
    uint8_t kind;
    size_t size;
    char bytes[256];
} saved_record;

enum { RECORDS = 6 }; // the start, four definitions, and the users

static wr_journal *open_journal(const database *d, wr_system *system, wr_journal_log **log) {
    char path[96];
    (void)snprintf(path, sizeof path, "%s/journal", d->folder);
    wr_journal *journal;
    wr_error err;
    assert_ok(wr_journal_open(system, path, NULL, &journal, &err));
    assert_ok(wr_journal_take_log(journal, 0, log, &err));
    return journal;
}

static void read_records(const database *d, saved_record *records) {
    wr_system system = wr_system_real();
    wr_journal_log *log;
    wr_journal *journal = open_journal(d, &system, &log);
    wr_journal_reader *reader;
    wr_error err;
    assert_ok(wr_journal_reader_open(log, 0, NULL, NULL, &reader, &err));
    for (saved_record *to = records; to < records + RECORDS; to++) {
        wr_journal_record record;
        bool found;
        assert_ok(wr_journal_read(reader, &record, &found, &err));
        assert_true(found && record.bytes.size <= sizeof to->bytes);
        *to = (saved_record){.kind = record.kind, .size = record.bytes.size};
        memcpy(to->bytes, record.bytes.data, to->size);
    }
    wr_journal_reader_close(reader);
    wr_journal_release_log(log);
    wr_journal_close(journal);
}

// Attaches a new folder that has just these records, with good checksums.
static weir_status attach_with(database *d, const saved_record *records, size_t count,
                               weir_error **error) {
    stop_database(d);
    assert_ok(nftw(d->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS));
    assert_ok(mkdir(d->folder, 0700));
    assert_ok(weir_open(&d->engine, NULL));
    d->engine->system.sync = skip_sync;
    wr_journal_log *log;
    wr_journal *journal = open_journal(d, &d->engine->system, &log);
    wr_commit commit = {0};
    for (const saved_record *from = records; from < records + count; from++) {
        const wr_journal_record record = {.kind = from->kind, .bytes = {from->bytes, from->size}};
        assert_true(wr_commit_add(&commit, log, record));
    }
    uint64_t number;
    wr_error err;
    assert_ok(wr_journal_commit(journal, &commit, &number, &err));
    wr_journal_release_log(log);
    wr_journal_close(journal);
    return attach(d, error);
}

static void damage_is_refused_or_harmless(void **state) {
    database *d = *state;
    weir_error *error = NULL;
    saved_record records[RECORDS];
    assert_ok(request(d->session, DEFINITIONS, &(answer){0}, NULL));
    stop_database(d);
    read_records(d, records);
    assert_ok(attach_with(d, records, RECORDS, NULL));
    expect_code(attach_with(d, records + 1, RECORDS - 1, &error), &error, "XX001");

    size_t refusals = 0;
    for (saved_record *record = records; record < records + RECORDS; record++) {
        for (size_t at = 0; at < record->size; at++) {
            const saved_record good = *record;
            record->bytes[at] = (char)(record->bytes[at] ^ 1 << at % 8);
            const weir_status status = attach_with(d, records, RECORDS, NULL);
            *record = good;
            refusals += status == WEIR_FAILED;
            if (status == WEIR_FAILED) continue;
            assert_ok(status);
            d->session = connect_as(d, NULL);
            (void)request(d->session, "SHOW TOKENS; INSERT INTO s VALUES ('a', 1); SELECT * FROM w",
                          &(answer){0}, NULL);
        }
    }
    assert_true(refusals > 50);

    records[0].bytes[0] = (WR_CHARTER_VERSION + 1) << 1 | 1;
    assert_int_equal(attach_with(d, records, RECORDS, &error), WEIR_FAILED);
    assert_non_null(strstr(weir_error_message(error), "newer format"));
    weir_error_free(error);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(a_request_is_whole_whichever_allocation_fails),
        DATABASE_TEST(attaching_survives_any_failed_allocation),
        DATABASE_TEST(damage_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
