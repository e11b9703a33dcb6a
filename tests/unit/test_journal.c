// The journal on a disk that works.
#include "journaling.h"

#include <sched.h>

static const request mixed[] = {{{1, 0, 0}, 0},     {{3, 2, 0}, 13}, {{0, 1, 0}, 40000},
                                {{2, 0, 1}, 70001}, {{9, 9, 9}, 8},  {{1, 0, 0}, 5}};

static void make_mixed_requests(void) {
    for (size_t i = 0; i < WR_COUNT(mixed); i++) assert_ok(make_request(mixed[i]));
}

static void start_with_requests(void) {
    start_afresh();
    assert_ok(open_journal("state"));
    make_mixed_requests();
}

static void trim(int log, uint64_t place) {
    assert_ok(wr_journal_trim(bench.logs[log], place, &bench.err));
}

static uint64_t first_place(int log) {
    return wr_journal_extent_of(bench.logs[log]).first;
}

static void reopen(void) {
    close_journal();
    disk_lose_power(0);
    assert_ok(open_journal("state"));
}

static void every_place_can_be_read_and_sought(void **state) {
    (void)state;
    start_with_requests();
    trim(0, 1); // which starts a segment
    make_mixed_requests();
    for (int round = 0; round < 2; round++, reopen()) {
        const uint64_t end = bench.model[0].count;
        for (uint64_t place = 0; place <= end; place++) assert_ok(read_from(0, place));
        assert_error(read_from(0, end + 1), "it ends sooner");
        for (int64_t time = 0; time < 1000; time += 7) {
            uint64_t place, wanted = 0;
            int64_t before;
            while (wanted < end && model_totals(0, wanted + 1).largest_time < time) wanted++;
            assert_ok(wr_journal_seek(bench.logs[0], time, &place, &before, &bench.err));
            assert_int_equal(place, wanted);
            assert_true(before == model_totals(0, wanted).largest_time);
        }
    }
    close_journal();
}

static void count_wake(void *count) {
    ++*(int *)count;
}

static int open_files(void) {
    int count = 0;
    for (int slot = 0; slot < OPEN_MAX; slot++) count += disk.open[slot].inode != NO_INODE;
    return count;
}

static int refuse_to_read(wr_system *system, int file, int64_t offset, char *into, size_t size,
                          size_t *got) {
    (void)system, (void)file, (void)offset;
    memset(into, 0, size);
    *got = 0;
    return EIO;
}

static void readers_that_keep_up_need_no_file(void **state) {
    (void)state;
    start_with_requests();
    const int files = open_files();
    wr_journal_reader *readers[200];
    int wakes = 0;
    for (size_t i = 0; i < WR_COUNT(readers); i++) {
        assert_ok(wr_journal_reader_open(bench.logs[0], i % 2 ? 0 : UINT64_MAX, count_wake, &wakes,
                                         &readers[i], &bench.err));
        assert_ok(read_on(0, readers[i]));
    }
    assert_int_equal(open_files(), files);
    assert_true(bench.budget.used < 1 << 20);

    bench.system.read = refuse_to_read;
    for (int round = 1; round <= 50; round++) { // three times round the tail
        assert_ok(make_request((request){{2, 0, 0}, 2000}));
        assert_ok(make_request((request){{0, 1, 0}, 10}));
        assert_int_equal(wakes, round * (int)WR_COUNT(readers));
        assert_true(wr_journal_reader_lag(readers[0]) > 4000);
        assert_ok(read_on(0, readers[0]));
    }
    assert_error(read_on(0, readers[1]), "cannot read");
    bench.system.read = disk_read;
    assert_ok(read_on(0, readers[1]));
    for (size_t i = 0; i < WR_COUNT(readers); i++) wr_journal_reader_close(readers[i]);
    close_journal();
}

static void trimming_spares_what_is_held(void **state) {
    (void)state;
    start_with_requests();
    const uint64_t middle = bench.model[0].count;
    wr_journal_reader *reader;
    assert_ok(wr_journal_reader_open(bench.logs[0], 1, NULL, NULL, &reader, &bench.err));
    trim(0, UINT64_MAX);
    make_mixed_requests();
    assert_ok(read_on(0, reader));
    trim(0, UINT64_MAX);
    assert_int_equal(first_place(0), 0);

    wr_journal_reader_hold(reader, middle);
    wr_journal_pause_trimming(bench.journal);
    trim(0, UINT64_MAX);
    assert_int_equal(first_place(0), 0);
    wr_journal_resume_trimming(bench.journal);
    trim(0, UINT64_MAX);
    assert_int_equal(first_place(0), middle);
    assert_null(disk_get("state/0-0.log").data);
    assert_error(read_from(0, middle - 1), "it has been trimmed");

    wr_journal_reader_hold(reader, 2 * middle);
    trim(0, UINT64_MAX);
    assert_int_equal(first_place(0), 2 * middle);
    make_mixed_requests();
    assert_ok(read_on(0, reader));

    make_mixed_requests();
    wr_journal_reader_hold(reader, 4 * middle); // which it has not read
    trim(0, UINT64_MAX);
    assert_int_equal(first_place(0), 4 * middle);
    wr_journal_reader_close(reader);
    close_journal();
}

static int64_t first_commit_time(void) {
    wr_journal_reader *reader;
    wr_journal_record record;
    bool found;
    assert_ok(
        wr_journal_reader_open(bench.logs[0], first_place(0), NULL, NULL, &reader, &bench.err));
    assert_ok(wr_journal_read(reader, &record, &found, &bench.err));
    assert_true(found);
    wr_journal_reader_close(reader);
    return record.committed_at_us;
}

static int64_t earlier_clock_us(wr_system *system) {
    return stopped_clock_us(system) - 1000;
}

static void totals_outlast_trimming_everything(void **state) {
    (void)state;
    start_with_requests();
    for (int i = 0; i < LOGS; i++) trim(i, UINT64_MAX);
    kill_journal();
    bench.system.wall_clock_us = earlier_clock_us;
    assert_ok(open_journal("state"));
    assert_ok(check_logs());
    assert_int_equal(wr_journal_extent_of(bench.logs[0]).bytes, sizeof(wr_segment_head));
    assert_ok(make_request(mixed[1]));
    assert_int_equal(first_commit_time(), stopped_clock_us(NULL));
    close_journal();
}

static int64_t ticks_us, seen_in_sync_us;

static int64_t ticking_clock_us(wr_system *system) {
    (void)system;
    return ++ticks_us;
}

static int sync_and_see_clock(wr_system *system, int file) {
    if (bench.journal) seen_in_sync_us = wr_journal_clock_us(bench.journal);
    return disk_sync(system, file);
}

static void the_clock_waits_for_a_commit(void **state) {
    (void)state;
    start_afresh();
    bench.system.wall_clock_us = ticking_clock_us;
    bench.system.sync = sync_and_see_clock;
    assert_ok(open_journal("state"));
    assert_ok(make_request(mixed[0]));
    const int64_t at_us = first_commit_time();
    assert_int_equal(seen_in_sync_us, at_us);
    assert_true(wr_journal_clock_us(bench.journal) > at_us);
    close_journal();
}

static void large_commits_become_segments(void **state) {
    (void)state;
    start_with_requests();
    trim(1, UINT64_MAX); // leaves an empty segment, which is replaced
    wr_journal_reader *reader;
    int wakes = 0;
    assert_ok(
        wr_journal_reader_open(bench.logs[1], UINT64_MAX, count_wake, &wakes, &reader, &bench.err));
    assert_ok(make_request((request){{8, 2, 1}, LARGE}));
    assert_non_null(disk_get("state/0-16.log").data);
    assert_ok(make_request(mixed[1]));
    assert_non_null(disk_get("state/0-24.log").data); // as the last was full
    assert_ok(read_on(1, reader));
    wr_journal_reader_close(reader);
    reopen();
    assert_ok(check_logs());
    close_journal();
}

static void dropped_logs_go_once_released(void **state) {
    (void)state;
    start_with_requests();
    wr_journal_drop_log(bench.logs[0]);
    assert_error(make_request((request){{1, 1, 0}, 4}), "was dropped");
    assert_ok(check_logs());
    wr_journal_release_log(bench.logs[0]);
    bench.logs[0] = NULL;
    assert_null(disk_get("state/0-0.log").data);
    kill_journal();

    disk_lose_power(0);
    assert_ok(open_journal("state"));
    wr_journal_release_log(bench.logs[2]);
    wr_journal_drop_strays(bench.journal);
    assert_ok(wr_journal_take_log(bench.journal, 2, &bench.logs[2], &bench.err));
    bench.model[0].count = bench.model[2].count = 0;
    assert_ok(check_logs()); // the last commit was to a log that has gone
    close_journal();
}

// These are the bytes of version 1, which every later Weir must read.
static void the_format_is_fixed(void **state) {
    (void)state;
    start_afresh();
    assert_ok(open_journal("state"));
    assert_ok(make_request((request){{2, 1, 0}, 5}));
    trim(0, 1);
    assert_ok(make_request((request){{1, 0, 0}, 8}));
    close_journal();
    const char *const files[] = {"state/commits", "state/0-0.log", "state/0-2.log",
                                 "state/1-0.log"};
    uint64_t digest = 0;
    for (size_t i = 0; i < WR_COUNT(files); i++) {
        wr_str bytes = disk_get(files[i]);
        while (bytes.size && !bytes.data[bytes.size - 1]) bytes.size--;
        digest = wr_journal_chain(digest, wr_hash_bytes(bytes));
    }
    assert_int_equal(digest, UINT64_C(0x3D5067422896D736));
}

// ---- Threads

enum { WRITERS = 8, WRITES = 150 };

// Each commit has one record for log 0, and every other has the same for log 1.
static void *write_pairs(void *failures) {
    for (uint32_t i = 0; i < WRITES; i++) {
        wr_commit commit = {.budget = &bench.budget};
        const wr_journal_record record = {.kind = i % 2, .bytes = WR_STR("row"), .rows = 1};
        for (unsigned log = 0; log <= record.kind; log++) {
            if (!wr_commit_add(&commit, bench.logs[log], record)) abort();
        }
        wr_error err;
        if (wr_journal_commit(bench.journal, &commit, NULL, &err) != WR_OK)
            ++*(atomic_int *)failures;
    }
    return NULL;
}

static int yielding_sync(wr_system *system, int file) {
    sched_yield();
    return disk_sync(system, file);
}

// Whatever is seen of a commit in log 0, the rest is in log 1 by then.
static void follow_pairs(wr_journal_reader *readers[2], uint64_t *last_commit) {
    for (;;) {
        wr_journal_record record, twin;
        bool found;
        assert_ok(wr_journal_read(readers[0], &record, &found, &bench.err));
        if (!found) return;
        assert_int_equal(record.commit, ++*last_commit);
        if (!record.kind) continue;
        assert_ok(wr_journal_read(readers[1], &twin, &found, &bench.err));
        assert_true(found && twin.commit == record.commit);
    }
}

static uint64_t follow_copy(const char *path) {
    assert_ok(open_journal(path));
    wr_journal_reader *readers[2];
    for (int i = 0; i < 2; i++)
        assert_ok(wr_journal_reader_open(bench.logs[i], 0, NULL, NULL, &readers[i], &bench.err));
    uint64_t last_commit = 0;
    follow_pairs(readers, &last_commit);
    assert_int_equal(wr_journal_reader_lag(readers[1]), 0);
    assert_int_equal(wr_journal_last_commit(bench.journal), last_commit);
    for (int i = 0; i < 2; i++) wr_journal_reader_close(readers[i]);
    close_journal();
    return last_commit;
}

static void ignore_wake(void *context) {
    (void)context;
}

static void threads_see_whole_commits(void **state) {
    (void)state;
    start_afresh();
    disk_plan((fault){CALL_SYNC, true, 60, FAULT_FAILS});
    bench.system.sync = yielding_sync;
    assert_ok(open_journal("state"));
    wr_journal_reader *readers[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(
            wr_journal_reader_open(bench.logs[i], 0, ignore_wake, NULL, &readers[i], &bench.err));
    }
    pthread_t threads[WRITERS];
    atomic_int failures = 0;
    for (int i = 0; i < WRITERS; i++)
        assert_ok(pthread_create(&threads[i], NULL, write_pairs, &failures));
    uint64_t last_commit = 0, copied = 0;
    for (; last_commit + (uint64_t)failures < (uint64_t)WRITERS * WRITES; sched_yield()) {
        follow_pairs(readers, &last_commit);
        wr_journal_snapshot *snapshot; // takes a turn alone
        assert_ok(wr_journal_snapshot_take(bench.journal, &snapshot, &bench.err));
        wr_journal_snapshot_free(snapshot);
        if (copied || last_commit < 200) continue;
        copied = last_commit;
        assert_ok(copy_journal("out/copy"));
    }
    for (int i = 0; i < WRITERS; i++) assert_ok(pthread_join(threads[i], NULL));
    assert_true(failures <= 1);
    assert_error(copy_journal("out/copy"), "cannot make the folder");
    for (int i = 0; i < 2; i++) wr_journal_reader_close(readers[i]);
    kill_journal();
    disk_lose_power(0);
    assert_int_equal(follow_copy("state"), last_commit);
    assert_in_range(follow_copy("out/copy"), copied, last_commit);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_place_can_be_read_and_sought),
        cmocka_unit_test(readers_that_keep_up_need_no_file),
        cmocka_unit_test(trimming_spares_what_is_held),
        cmocka_unit_test(totals_outlast_trimming_everything),
        cmocka_unit_test(the_clock_waits_for_a_commit),
        cmocka_unit_test(large_commits_become_segments),
        cmocka_unit_test(dropped_logs_go_once_released),
        cmocka_unit_test(the_format_is_fixed),
        cmocka_unit_test(threads_see_whole_commits),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    image_free(&disk.image);
    return failures;
}
