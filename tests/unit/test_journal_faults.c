// The journal when the Nth call to the disk or allocation fails, the power goes, or its files are
// damaged. WEIR_POWER_CUTS sets how many ways each cut is tried.
#include "journaling.h"

typedef struct {
    request asked;
    int trimmed_log; // all of it, afterwards; or -1
} step;

static const step small_steps[] = {
    {{{1, 0, 0}, 9}, -1},    {{{2, 1, 0}, 30}, -1}, {{{0, 3, 0}, 100}, 0}, {{{1, 1, 1}, 5}, -1},
    {{{3, 0, 0}, 30000}, 1}, {{{0, 1, 2}, 0}, -1},  {{{1, 0, 0}, 17}, 0},  {{{1, 2, 0}, 6}, -1}};

static const step large_steps[] = {
    {{{1, 0, 0}, 9}, -1}, {{{2, 0, 0}, LARGE}, -1}, {{{1, 1, 0}, 9}, -1}};

// A request whose end was not seen may be there or not, but not in part.
static void recover(request in_doubt) {
    disk_plan((fault){0});
    assert_ok(open_journal("state"));
    if (wr_journal_last_commit(bench.journal) > bench.last_commit) accept_request(in_doubt);
    assert_ok(check_logs());
}

static void go_on_after_recovery(void) {
    assert_ok(make_request((request){{1, 1, 1}, 3}));
    kill_journal();
    disk_lose_power(0);
    recover((request){0});
    close_journal();
}

// Stops at a failure if `stops`, and otherwise goes on. Says whether the fault struck.
static bool run_steps(const step *steps, size_t count, fault planned, bool stops,
                      request *in_doubt) {
    start_afresh();
    disk_plan(planned);
    *in_doubt = (request){0};
    if (open_journal("state") != WR_OK) return true;
    for (size_t i = 0; i < count && !(disk.has_struck && (stops || disk.is_dead)); i++) {
        const bool had_struck = disk.has_struck;
        const wr_status status = make_request(steps[i].asked);
        assert_true(status == WR_OK || (disk.has_struck && !had_struck));
        if (status != WR_OK && disk.is_dead) *in_doubt = steps[i].asked;
        if (status != WR_OK && stops) break;
        if (steps[i].trimmed_log >= 0 &&
            wr_journal_trim(bench.logs[steps[i].trimmed_log], UINT64_MAX, &bench.err) != WR_OK)
            assert_true(disk.has_struck);
    }
    const bool has_struck = disk.has_struck;
    if (has_struck && !disk.is_dead) assert_ok(check_logs());
    kill_journal();
    return has_struck;
}

// Each way is a seed for the loss of power, but for one in which only the process dies.
static void try_fault(const step *steps, size_t count, fault planned, uint64_t ways) {
    for (planned.nth = 1;; planned.nth++) {
        for (uint64_t way = 0; way < ways; way++) {
            request in_doubt;
            const bool stops = (way + (uint64_t)planned.nth) % 2;
            if (!run_steps(steps, count, planned, stops, &in_doubt)) return;
            if (way != 1) disk_lose_power(way * (uint64_t)planned.nth);
            recover(in_doubt);
            go_on_after_recovery();
        }
    }
}

static uint64_t power_cuts(uint64_t usual) {
    const char *wanted = getenv("WEIR_POWER_CUTS");
    return wanted ? strtoull(wanted, NULL, 10) : usual;
}

static void any_call_may_fail(void **state) {
    (void)state;
    for (call_kind call = 0; call < CALL_KINDS; call++) {
        for (fault_style style = FAULT_FAILS; style <= FAULT_KILLS; style++) {
            if (style == FAULT_TEARS && call != CALL_WRITE) continue;
            try_fault(small_steps, WR_COUNT(small_steps), (fault){call, true, 0, style},
                      power_cuts(6));
        }
    }
}

static void any_call_of_a_large_commit_may_fail(void **state) {
    (void)state;
    const fault faults[] = {{CALL_SYNC, true, 0, FAULT_FAILS},
                            {CALL_RENAME, true, 0, FAULT_FAILS},
                            {CALL_WRITE, true, 0, FAULT_TEARS},
                            {CALL_SYNC, true, 0, FAULT_KILLS}};
    const uint64_t ways = power_cuts(1);
    for (size_t i = 0; i < (ways > 1 ? WR_COUNT(faults) : 2); i++)
        try_fault(large_steps, WR_COUNT(large_steps), faults[i], ways);
}

// The journal is killed in a commit to several logs, and again while it recovers.
static void recovery_may_be_interrupted(void **state) {
    (void)state;
    for (int first = 1;; first++) {
        for (int second = 1; second < 8; second++) {
            request in_doubt;
            if (!run_steps(small_steps, 4, (fault){CALL_SYNC, true, first, FAULT_KILLS}, true,
                           &in_doubt))
                return;
            disk_plan((fault){CALL_SYNC, true, second, FAULT_KILLS});
            if (open_journal("state") == WR_OK) kill_journal();
            disk_lose_power((uint64_t)first * (uint64_t)second);
            recover(in_doubt);
            close_journal();
        }
    }
}

static int refuse_to_truncate(wr_system *system, int file, uint64_t size) {
    (void)system, (void)file, (void)size;
    return EIO;
}

static void nothing_follows_what_could_not_be_taken_back(void **state) {
    (void)state;
    start_afresh();
    assert_ok(open_journal("state"));
    assert_ok(make_request((request){{1, 1, 1}, 9}));
    disk.fault = (fault){CALL_SYNC, true, disk.calls[CALL_SYNC][true] + 2, FAULT_FAILS};
    bench.system.truncate = refuse_to_truncate;
    assert_error(make_request((request){{1, 1, 0}, 9}), "cannot sync");
    assert_string_equal(bench.err.code, "40003");
    assert_error(make_request((request){{0, 1, 1}, 9}), "cannot cut back");
    assert_ok(check_logs());
    bench.system.truncate = disk_truncate;
    go_on_after_recovery();
}

// The system still shows those bytes, but will never save them.
static void what_a_failed_sync_left_is_written_again(void **state) {
    (void)state;
    start_afresh();
    assert_ok(open_journal("state"));
    const request one = {{1, 0, 0}, 9};
    assert_ok(make_request(one));
    disk.fault = (fault){CALL_SYNC, true, disk.calls[CALL_SYNC][true] + 1, FAULT_FAILS};
    bench.system.truncate = refuse_to_truncate;
    assert_error(make_request(one), "cannot sync");
    kill_journal();
    bench.system.truncate = disk_truncate;
    recover(one);
    go_on_after_recovery();
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (size_t nth = 1;; nth++) {
        start_afresh();
        assert_ok(open_journal("state"));
        assert_ok(make_request((request){{1, 1, 0}, 9}));
        close_journal();
        bench.budget.fail_countdown = nth;
        wr_status status = open_journal("state");
        for (size_t i = 0; i < 4 && status == WR_OK; i++)
            status = make_request(small_steps[i].asked);
        if (status == WR_OK) status = check_logs();
        if (status == WR_OK) status = wr_journal_trim(bench.logs[0], UINT64_MAX, &bench.err);
        if (status == WR_OK) status = copy_journal("out/copy");
        const bool has_struck = !atomic_exchange(&bench.budget.fail_countdown, 0);
        assert_int_equal(status, has_struck ? WR_NO_MEMORY : WR_OK);
        close_journal();
        if (!has_struck) return;
        recover((request){0});
        close_journal();
    }
}

static void a_copy_is_whole_or_refused(void **state) {
    (void)state;
    for (int nth = 1;; nth++) {
        start_afresh();
        assert_ok(open_journal("out/live"));
        for (size_t i = 0; i < 4; i++) assert_ok(make_request(small_steps[i].asked));
        disk.fault = (fault){CALL_SYNC, true, nth + 2, FAULT_KILLS}; // once it has been started
        const bool is_finished = copy_journal("state") == WR_OK;
        kill_journal();
        disk_lose_power((uint64_t)nth);
        const wr_status status = open_journal("state");
        if (status != WR_OK) assert_error(status, "unfinished backup");
        if (status == WR_OK) assert_ok(check_logs());
        close_journal();
        if (!is_finished) continue;
        assert_ok(status);
        return;
    }
}

// ---- Damage

static const char *const segments[] = {"state/0-0.log", "state/0-3.log", "state/0-6.log"};

static contents *file_at(const char *path) {
    return &disk.image.inodes[find(path)->seen].seen;
}

// The last segment has two groups. Gives the offset of the second.
static size_t make_segments(void) {
    start_afresh();
    assert_ok(open_journal("state"));
    for (uint64_t i = 0; i < WR_COUNT(segments); i++) {
        if (i) assert_ok(wr_journal_roll(bench.logs[0], &bench.err));
        assert_ok(make_request((request){{2, i == 2, 0}, 5}));
        assert_ok(make_request((request){{1, 0, 0}, 5}));
    }
    return sizeof(wr_segment_head) + sizeof(wr_frame_head) + 2 * wr_record_span(5);
}

static wr_status open_and_read(void) {
    WR_TRY(open_journal("state"));
    const wr_status status = check_logs();
    close_journal();
    return status;
}

// After a crash, damage to the very last group cannot be told from tearing.
static void every_damaged_byte_is_found(void **state) {
    (void)state;
    static disk_image sound;
    for (int is_closed = 0; is_closed < 2; is_closed++) {
        const size_t last_group = make_segments();
        const size_t size = last_group + sizeof(wr_frame_head) + wr_record_span(5);
        is_closed ? close_journal() : kill_journal();
        image_copy(&sound, &disk.image);
        for (size_t i = 0; i < WR_COUNT(segments); i++) {
            const bool may_be_torn = !is_closed && i + 1 == WR_COUNT(segments);
            for (size_t at = 0; at < (may_be_torn ? last_group : size); at++) {
                image_copy(&disk.image, &sound);
                file_at(segments[i])->data[at] ^= 4;
                const bool is_version = at / 8 == offsetof(wr_segment_head, version) / 8;
                assert_error(open_and_read(), is_version ? "this Weir reads up to 1" : "damaged");
                assert_non_null(strstr(bench.err.message, segments[i]));
            }
        }
    }
    image_free(&sound);
}

static void missing_and_short_files_are_found(void **state) {
    (void)state;
    const char *const removed[] = {"state/0-3.log", "state/commits"};
    for (size_t i = 0; i < WR_COUNT(removed); i++) {
        (void)make_segments();
        kill_journal();
        const contents whole = copy_of(disk_get(removed[i]));
        resize(file_at(removed[i]), 200);
        assert_error(open_and_read(), "is cut short");
        assert_ok(disk_remove(NULL, removed[i]));
        assert_error(open_and_read(), "is missing");
        assert_non_null(strstr(bench.err.message, removed[i]));
        disk_put(removed[i], text_of(whole));
        free(whole.data);
        assert_ok(open_and_read()); // being refused has changed nothing
    }
}

static void one_slot_of_the_marker_is_enough(void **state) {
    (void)state;
    for (size_t slot = 0; slot < 2; slot++) {
        (void)make_segments();
        close_journal();
        file_at("state/commits")->data[slot * WR_MARKER_SPACING] ^= 1;
        assert_ok(open_and_read());
    }
    for (size_t slot = 0; slot < 2; slot++)
        file_at("state/commits")->data[slot * WR_MARKER_SPACING] ^= 1;
    assert_error(open_and_read(), "fails its checksum");
    file_at("state/commits")->data[offsetof(wr_journal_marker, version)] = 2;
    assert_error(open_and_read(), "is in journal format 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_call_may_fail),
        cmocka_unit_test(any_call_of_a_large_commit_may_fail),
        cmocka_unit_test(recovery_may_be_interrupted),
        cmocka_unit_test(nothing_follows_what_could_not_be_taken_back),
        cmocka_unit_test(what_a_failed_sync_left_is_written_again),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_copy_is_whole_or_refused),
        cmocka_unit_test(every_damaged_byte_is_found),
        cmocka_unit_test(missing_and_short_files_are_found),
        cmocka_unit_test(one_slot_of_the_marker_is_enough),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    image_free(&disk.image);
    return failures;
}
