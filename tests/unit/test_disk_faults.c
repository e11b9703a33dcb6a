// A job with a state folder on a disk that fails: the Nth call of each kind, for every N. Whatever
// is lost with the power after that, the next run leaves the rows of an undisturbed one.
#include "simulated_job.h"

enum { ROWS = 96, NOTE_BYTES = 900, CALLS_MAX = 1000 };

// The join holds the long notes, so that the log soon needs rewriting.
static const char script[] =
    "CREATE STREAM a (t BIGINT, k BIGINT, note TEXT, WATERMARK FOR t SLACK 2) WITH (path = "
    "'a.csv');"
    "CREATE STREAM b (t BIGINT, k BIGINT, note TEXT, WATERMARK FOR t SLACK 2) WITH (path = "
    "'b.csv');"
    "CREATE SINK pairs WITH (path = 'out/pairs.csv') AS SELECT a.t, b.t AS u, a.k FROM a JOIN b"
    "  ON a.k = b.k AND b.t BETWEEN a.t - 12 AND a.t + 12 AND a.note <> b.note;"
    "CREATE SINK visits WITH (path = 'out/visits.json.gz') AS SELECT k, window_start, count(*) AS n"
    "  FROM SESSION(a PARTITION BY k, t, 6) GROUP BY k, window_start, window_end;"
    "CREATE SINK counts WITH (path = 'out/counts.json') AS SELECT k, window_start, count(*) AS n"
    "  FROM TUMBLE(b, t, 20) GROUP BY k, window_start, window_end;"
    "CREATE SINK first WITH (path = 'out/first.csv') AS SELECT t, k FROM a LIMIT 20;";

static const job plain_run = {.sql = script, .checkpoint_every = "40 rows", .threads = "1"};
static const job last_run = {.sql = script, .checkpoint_every = "1000 rows", .threads = "2"};

static const char *const call_names[] = {"open",   "write",  "sync",       "truncate",
                                         "rename", "remove", "make_folder"};
static const char *const style_names[] = {"fails", "is torn", "kills"};

static disk_image blank, start, broken;
static answers wanted;
static bool moves_rejects; // in the runs from `start`

static void put_input(const char *path, uint64_t random) {
    wr_buffer text = {0};
    wr_buffer_add_text(&text, "t,k,note\n");
    for (int row = 0; row < ROWS; row++) {
        const uint32_t luck = next_random(&random);
        if (row % 16 == 5) wr_buffer_add_text(&text, "malformed\n");
        wr_buffer_printf(&text, "%d,%u,%0*u\n", row % 16 == 11 ? row - 30 : row, luck % 7,
                         NOTE_BYTES, luck);
    }
    disk_put(path, wr_buffer_str(&text));
    wr_buffer_free(&text);
}

// A checkpoint that was under way on the folder's thread may outlive an output's failure.
static void check_failure(const outcome *result, fault struck, const char *story) {
    if (struck.style == FAULT_KILLS) return;
    if (result->status != WEIR_FAILED) fail_msg("%s: status %d", story, result->status);
    assert_non_null(strstr(result->message, struck.in_state ? "'state" : "cannot"));
    assert_true(disk.renames_since_fault <= !struck.in_state);
}

// Says whether the run came as far as the fault.
static bool survive(fault planned, const char *before) {
    char story[200];
    const int size =
        snprintf(story, sizeof story, "%s, %s %d %s the state %s", before, call_names[planned.call],
                 planned.nth, planned.in_state ? "in" : "outside", style_names[planned.style]);
    job faulty = plain_run, last = last_run;
    faulty.fault = planned;
    faulty.moves_rejects = last.moves_rejects = moves_rejects;
    image_copy(&disk.image, &start);
    const outcome result = run_job(faulty);
    if (!disk.has_struck) {
        assert_string_equal(result.message, "");
        return false;
    }
    check_failure(&result, planned, story);
    image_copy(&broken, &disk.image);
    // A kill leaves much the same as a failure does, unless it is a sync's. So to save time, one is
    // usually tried with a loss of power and the other without.
    const bool tries_both = planned.call == CALL_SYNC || rounds_wanted() > 1;
    if (tries_both || planned.style != FAULT_KILLS) expect_answers(last, &wanted, story);
    if (!tries_both && planned.style != FAULT_KILLS) return true;
    for (int loss = 0; loss <= rounds_wanted(); loss++) {
        const int seed = loss * (CALLS_MAX + planned.nth);
        snprintf(story + size, sizeof story - (size_t)size, ", power is lost with seed %d", seed);
        image_copy(&disk.image, &broken);
        disk_lose_power((uint64_t)seed);
        expect_answers(last, &wanted, story);
    }
    return true;
}

// Tries every call of the run from `start`, and adds up how many of each kind there were.
static void survive_all(fault_style style, const char *before, int counts[CALL_KINDS]) {
    for (call_kind call = 0; call < CALL_KINDS; call++) {
        if (style == FAULT_TEARS && call != CALL_WRITE) continue;
        for (int in_state = 0; in_state <= 1; in_state++) {
            const int stride = stride_wanted();
            for (int nth = 1; survive((fault){call, in_state, nth, style}, before); nth += stride)
                assert_true((counts[call] += stride) < CALLS_MAX);
        }
    }
}

static void the_job_rewrites_its_log(void **state) {
    (void)state;
    image_copy(&disk.image, &blank);
    expect_answers(plain_run, &wanted, "with no fault");
    assert_int_equal(wanted.count, 5);
    assert_true(disk.calls[CALL_RENAME][true] > 5);
    assert_true(disk.calls[CALL_REMOVE][true] > 0);
}

static void a_first_run_survives_every_fault(void **state) {
    (void)state;
    image_copy(&start, &blank);
    for (fault_style style = FAULT_FAILS; style <= FAULT_KILLS; style++) {
        int counts[CALL_KINDS] = {0};
        survive_all(style, "in a first run", counts);
        assert_true(counts[CALL_WRITE] > 20);
        for (call_kind call = 0; style != FAULT_TEARS && call < CALL_KINDS; call++)
            assert_true(counts[call] > 0);
    }
}

static void survive_resuming(const char *before) {
    int counts[CALL_KINDS] = {0};
    image_copy(&start, &disk.image);
    survive_all(FAULT_FAILS, before, counts);
    survive_all(FAULT_KILLS, before, counts);
    assert_true(counts[CALL_TRUNCATE] > 4 && counts[CALL_RENAME] > 2);
}

static int count_calls_for_state(call_kind call) {
    image_copy(&disk.image, &blank);
    assert_int_equal(run_job(plain_run).status, WEIR_OK);
    return disk.calls[call][true];
}

static void kill_a_first_run(call_kind call, int nth) {
    job killed = plain_run;
    killed.fault = (fault){call, true, nth, FAULT_KILLS};
    image_copy(&disk.image, &blank);
    assert_int_equal(run_job(killed).status, WEIR_FAILED);
}

// Nothing is lost in between. In the first round, the run starts with a manifest whose name has not
// been synced, and with the old log that the manifest before still needs.
static void so_does_a_run_after_a_crash(void **state) {
    (void)state;
    const int syncs = count_calls_for_state(CALL_SYNC);
    kill_a_first_run(CALL_REMOVE, disk.calls[CALL_REMOVE][true]);
    const int sync_before_removal = disk.calls[CALL_SYNC][true];
    for (int round = 0; round < rounds_wanted(); round++) {
        kill_a_first_run(CALL_SYNC, round ? syncs - 3 - round % (syncs - 3) : sync_before_removal);
        survive_resuming("after a crash");
    }
}

// The old file has synced rows beyond the checkpoint, and the unfinished manifest is a long one.
static void and_one_that_leaves_a_file_behind(void **state) {
    (void)state;
    static const char debris[8192];
    kill_a_first_run(CALL_RENAME, count_calls_for_state(CALL_RENAME) - 1);
    disk_put("state/next.weir", (wr_str){debris, sizeof debris});
    moves_rejects = true;
    survive_resuming("with new rejects");
    moves_rejects = false;
}

// One of the outputs is rotated in between.
static void and_one_after_a_stop(void **state) {
    (void)state;
    job stopped = plain_run;
    stopped.stop_after = "170";
    image_copy(&disk.image, &blank);
    assert_int_equal(run_job(stopped).status, WEIR_OK);
    const digest whole = digest_of("out/visits.json.gz");
    assert_ok(disk_rename(NULL, first_rejects, second_rejects));
    sync_names(find("out")->seen);
    disk_lose_power(0);
    assert_true(whole.lines > 3 && whole.hash == digest_of("out/visits.json.gz").hash);
    survive_resuming("after a stop");
}

static void a_file_that_gets_no_rows_stays_emptied(void **state) {
    (void)state;
    job empty = last_run;
    empty.sql = "CREATE SINK none WITH (path = 'none.jsonl') AS SELECT 1 AS n WHERE false";
    image_copy(&disk.image, &blank);
    disk_put("none.jsonl", WR_STR("{\"n\":0}\n"));
    expect_answers(empty, &(answers){.count = 1, .paths = {"none.jsonl"}}, "with no rows");
}

static int set_up(void **state) {
    (void)state;
    disk_format();
    put_input("a.csv", 1);
    put_input("b.csv", 2);
    image_copy(&blank, &disk.image);
    find_answers(script, &wanted);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    image_free(&blank);
    image_free(&start);
    image_free(&broken);
    image_free(&disk.image);
    return 0;
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_job_rewrites_its_log),
        cmocka_unit_test(a_first_run_survives_every_fault),
        cmocka_unit_test(so_does_a_run_after_a_crash),
        cmocka_unit_test(and_one_that_leaves_a_file_behind),
        cmocka_unit_test(and_one_after_a_stop),
        cmocka_unit_test(a_file_that_gets_no_rows_stays_emptied),
    };
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
