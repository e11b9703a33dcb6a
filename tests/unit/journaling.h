// A journal on the simulated disk, and a model of what its logs should hold.
#ifndef WR_TESTS_JOURNALING_H
#define WR_TESTS_JOURNALING_H

#include "simulated_disk.h"

#include "store/journal_parts.h"

enum { LOGS = 3, MODEL_RECORDS_MAX = 4096, LARGE = WR_DRAFT_BYTES_MIN / 2 };

// All of a record follows from its `stamp`.
typedef struct {
    uint32_t stamp, size;
    uint64_t commit;
    bool ends_commit;
} model_record;

typedef struct {
    model_record records[MODEL_RECORDS_MAX];
    uint64_t count;
} model_log;

// So many records for each log, all of one size.
typedef struct {
    uint32_t counts[LOGS], size;
} request;

static struct {
    wr_system system;
    wr_budget budget;
    wr_error err;
    wr_journal *journal;
    wr_journal_log *logs[LOGS];
    model_log model[LOGS];
    uint32_t stamps;
    uint64_t last_commit;
} bench;

static inline void start_afresh(void) {
    disk_format();
    disk_plan((fault){0});
    bench.system = disk_system();
    for (int i = 0; i < LOGS; i++) bench.model[i].count = 0;
    bench.stamps = 0;
    bench.last_commit = 0;
}

static inline void close_journal(void) {
    for (int i = 0; i < LOGS; i++) {
        wr_journal_release_log(bench.logs[i]);
        bench.logs[i] = NULL;
    }
    wr_journal_close(bench.journal);
    bench.journal = NULL;
    assert_int_equal(bench.budget.used, 0);
}

static inline wr_status open_journal(const char *path) {
    wr_status status =
        wr_journal_open(&bench.system, path, &bench.budget, &bench.journal, &bench.err);
    for (unsigned i = 0; i < LOGS && status == WR_OK; i++)
        status = wr_journal_take_log(bench.journal, i, &bench.logs[i], &bench.err);
    if (status != WR_OK) close_journal();
    return status;
}

// As SIGKILL does: what has been written stays, synced or not.
static inline void kill_journal(void) {
    disk.is_dead = true;
    close_journal();
    disk_plan((fault){0});
}

static inline wr_journal_record record_for(uint32_t stamp, uint32_t size, char *bytes) {
    memset(bytes, (int)(stamp % 255 + 1), size);
    if (size >= sizeof stamp) memcpy(bytes, &stamp, sizeof stamp);
    return (wr_journal_record){.kind = (uint8_t)stamp,
                               .bytes = {bytes, size},
                               .time = stamp * 10 - stamp % 3 * 25 + 100, // not in order
                               .rows = stamp % 5};
}

static inline wr_journal_record expected_record(model_record known) {
    static char bytes[LARGE];
    return record_for(known.stamp, known.size, bytes);
}

// The model's records are made either way, but are counted only by accept_request().
static inline wr_status try_request(request asked, uint64_t *number) {
    wr_commit commit = {.budget = &bench.budget};
    for (int i = 0; i < LOGS; i++) {
        for (uint32_t n = 0; n < asked.counts[i]; n++) {
            model_record *known = &bench.model[i].records[bench.model[i].count + n];
            *known = (model_record){++bench.stamps, asked.size, bench.last_commit + 1,
                                    n + 1 == asked.counts[i]};
            if (wr_commit_add(&commit, bench.logs[i], expected_record(*known))) continue;
            wr_commit_clear(&commit);
            return wr_error_no_memory(&bench.err);
        }
    }
    return wr_journal_commit(bench.journal, &commit, number, &bench.err);
}

static inline void accept_request(request asked) {
    for (int i = 0; i < LOGS; i++) bench.model[i].count += asked.counts[i];
    bench.last_commit++;
}

static inline wr_status make_request(request asked) {
    uint64_t number;
    WR_TRY(try_request(asked, &number));
    accept_request(asked);
    assert_int_equal(number, bench.last_commit);
    return WR_OK;
}

static inline wr_log_totals model_totals(int log, uint64_t place) {
    wr_log_totals totals = {.place = place, .largest_time = INT64_MIN};
    for (uint64_t at = 0; at < place; at++) {
        const model_record bare = {.stamp = bench.model[log].records[at].stamp};
        const wr_journal_record record = expected_record(bare);
        totals.rows += record.rows;
        totals.largest_time = WR_MAX(totals.largest_time, record.time);
    }
    return totals;
}

// Reads to the end, checking each record.
static inline wr_status read_on(int log, wr_journal_reader *reader) {
    uint64_t place = wr_journal_reader_place(reader), rows = model_totals(log, place).rows;
    for (;; place++) {
        wr_journal_record got;
        bool found;
        WR_TRY(wr_journal_read(reader, &got, &found, &bench.err));
        assert_int_equal(found, place < bench.model[log].count);
        if (!found) break;
        const model_record known = bench.model[log].records[place];
        const wr_journal_record wanted = expected_record(known);
        assert_true(wr_str_equal(got.bytes, wanted.bytes));
        assert_true(got.kind == wanted.kind && got.time == wanted.time && got.rows == wanted.rows);
        assert_true(got.place == place && got.rows_before == rows);
        assert_true(got.commit == known.commit && got.ends_commit == known.ends_commit);
        rows += got.rows;
    }
    assert_int_equal(wr_journal_reader_lag(reader), 0);
    return WR_OK;
}

static inline wr_status read_from(int log, uint64_t place) {
    wr_journal_reader *reader;
    WR_TRY(wr_journal_reader_open(bench.logs[log], place, NULL, NULL, &reader, &bench.err));
    const wr_status status = read_on(log, reader);
    wr_journal_reader_close(reader);
    return status;
}

static inline wr_status check_logs(void) {
    for (int i = 0; i < LOGS; i++) {
        const wr_journal_extent extent = wr_journal_extent_of(bench.logs[i]);
        const wr_log_totals totals = model_totals(i, bench.model[i].count);
        assert_int_equal(extent.end, totals.place);
        assert_true(extent.rows == totals.rows && extent.largest_time == totals.largest_time);
        WR_TRY(read_from(i, extent.first));
    }
    assert_int_equal(wr_journal_last_commit(bench.journal), bench.last_commit);
    return WR_OK;
}

static inline wr_status copy_journal(const char *path) {
    const wr_copier copier = {.system = &bench.system, .budget = &bench.budget};
    wr_journal_snapshot *snapshot;
    WR_TRY(wr_copier_make_folder(&copier, path, &bench.err));
    WR_TRY(wr_journal_start_copy(&copier, path, &bench.err));
    WR_TRY(wr_journal_snapshot_take(bench.journal, &snapshot, &bench.err));
    const wr_status status = wr_journal_finish_copy(snapshot, &copier, path, &bench.err);
    wr_journal_snapshot_free(snapshot);
    return status;
}

static inline void assert_error(wr_status status, const char *words) {
    assert_int_equal(status, WR_FAILED);
    if (!strstr(bench.err.message, words)) fail_msg("'%s' lacks '%s'", bench.err.message, words);
}

#endif
