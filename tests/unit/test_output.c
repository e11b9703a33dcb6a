// Outputs on a disk that fails: the Nth write, close or allocation, for every N.
#include "check.h"

#include "base/calendar.h"
#include "connect/output.h"
#include "engine/engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { ROWS = 6000, FILE_MAX = 8 << 20 };

static const char *const outputs[] = {"a.csv", "b.json.gz", "c.json.zst", "d.json", "r.jsonl.gz"};
static const char script[] =
    "CREATE STREAM s (n BIGINT, word TEXT) WITH (path = 'in.csv');"
    "CREATE SINK a WITH (path = 'a.csv') AS SELECT * FROM s;"
    "CREATE SINK b WITH (path = 'b.json.gz') AS SELECT * FROM s;"
    "CREATE SINK c WITH (path = 'c.json.zst') AS SELECT n FROM s;"
    "CREATE SINK d WITH (path = 'd.json', encoding = 'latin1') AS SELECT * FROM s;";

static struct {
    wr_system real;
    int writes_until_failure, closes_until_failure; // 0: none fails
    const char *written[1024];                      // by descriptor, while it is open
    const char *failed;
    int64_t now_us;
    char folder[32];
    char packed[FILE_MAX], text[FILE_MAX];
} disk;

static int open_file(wr_system *system, const char *path, wr_open_mode mode, int *file) {
    const int code = disk.real.open(system, path, mode, file);
    for (size_t i = 0; !code && i < WR_COUNT(outputs); i++) {
        if (strcmp(path, outputs[i]) == 0) disk.written[*file] = outputs[i];
    }
    return code;
}

// A disk that fills takes part of the write.
static int write_file(wr_system *system, int file, wr_str bytes) {
    assert_ptr_not_equal(disk.written[file], disk.failed);
    if (--disk.writes_until_failure != 0) return disk.real.write(system, file, bytes);
    disk.failed = disk.written[file];
    assert_ok(disk.real.write(system, file, (wr_str){bytes.data, bytes.size / 2}));
    return ENOSPC;
}

static int close_file(wr_system *system, int file) {
    const bool fails = disk.written[file] && --disk.closes_until_failure == 0;
    if (fails) disk.failed = disk.written[file];
    disk.written[file] = NULL;
    assert_ok(disk.real.close(system, file));
    return fails ? ENOSPC : 0;
}

static size_t gunzip(size_t size) {
    z_stream stream = {.next_in = (Bytef *)disk.packed,
                       .avail_in = (uInt)size,
                       .next_out = (Bytef *)disk.text,
                       .avail_out = FILE_MAX};
    assert_ok(inflateInit2(&stream, MAX_WBITS + 16));
    do {
        assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
        assert_ok(inflateReset(&stream));
    } while (stream.avail_in);
    assert_ok(inflateEnd(&stream));
    return FILE_MAX - stream.avail_out;
}

// The text in a file's first bytes, which must be a whole archive if the name says so.
static wr_str contents(const char *path, size_t length) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const size_t size = fread(disk.packed, 1, length, file);
    fclose(file);
    if (strstr(path, ".gz")) return (wr_str){disk.text, gunzip(size)};
    if (!strstr(path, ".zst")) return (wr_str){disk.packed, size};
    const size_t unpacked = ZSTD_decompress(disk.text, FILE_MAX, disk.packed, size);
    assert_true(size > 0 && !ZSTD_isError(unpacked));
    return (wr_str){disk.text, unpacked};
}

static void assert_whole(const char *path) {
    const wr_str text = contents(path, FILE_MAX);
    const wr_str end =
        strstr(path, ".jsonl") || !strstr(path, ".json") ? WR_STR("\n") : WR_STR("\n]\n");
    if (end.size == 1 && text.size == 0) return;
    assert_true(text.size >= end.size);
    assert_memory_equal(text.data + text.size - end.size, end.data, end.size);
}

// Says whether the fault came. If so, the run has failed, and the other outputs are whole.
static bool run(int nth_write, int nth_close, size_t nth_allocation) {
    weir_engine *engine;
    weir_query *query;
    weir_error *error = NULL;
    disk.writes_until_failure = nth_write;
    disk.closes_until_failure = nth_close;
    disk.failed = NULL;
    assert_ok(weir_open(&engine, NULL));
    engine->system = disk.real;
    engine->system.open = open_file;
    engine->system.write = write_file;
    engine->system.close = close_file;
    assert_ok(weir_set(engine, "threads", "1", NULL));
    assert_ok(weir_set(engine, "on_error", "skip", NULL));
    assert_ok(weir_set(engine, "rejects", "r.jsonl.gz", NULL));
    assert_ok(weir_prepare(engine, script, strlen(script), &query, NULL));
    assert_ok(weir_query_start(query, NULL));
    query->budget.fail_countdown = nth_allocation;
    const weir_status status = weir_query_run(query, NULL, NULL, &error);
    const bool ran_out = nth_allocation && query->budget.fail_countdown == 0;
    if (disk.failed) {
        assert_int_equal(status, WEIR_FAILED);
        assert_non_null(strstr(weir_error_message(error), disk.failed));
        assert_non_null(strstr(weir_error_message(error), "No space left"));
    } else if (status != WEIR_OK) {
        assert_true(ran_out && status == WEIR_NO_MEMORY);
    }
    for (size_t i = 0; i < WR_COUNT(outputs); i++) {
        if (outputs[i] != disk.failed || i == 0) assert_whole(outputs[i]);
    }
    for (size_t i = 0; i < WR_COUNT(disk.written); i++) assert_null(disk.written[i]);
    weir_error_free(error);
    weir_query_close(query);
    weir_close(engine);
    return disk.failed || ran_out;
}

static void every_failed_write_is_reported_and_spoils_no_other_file(void **state) {
    (void)state;
    int nth = 1;
    while (run(nth, 0, 0)) nth++;
    assert_true(nth > 8);
}

static void so_is_every_failed_close(void **state) {
    (void)state;
    int nth = 1;
    while (run(0, nth, 0)) nth++;
    assert_int_equal(nth - 1, WR_COUNT(outputs));
}

static void files_are_whole_whenever_memory_runs_out(void **state) {
    (void)state;
    size_t nth = 1;
    while (run(0, 0, nth)) nth++;
    assert_true(nth > 20);
}

static void run_alone(void *owner, uint32_t count, void (*work)(void *, uint32_t), void *context) {
    (void)owner, (void)count;
    work(context, 0);
}

// Stretches of noise, which grows when it is compressed, and of text, which shrinks.
static wr_str make_sample(size_t size) {
    char *sample = test_malloc(size);
    uint64_t state = 1;
    for (size_t at = 0; at < size; at++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        sample[at] = (char)(at < size / 2 ? state >> 56 : 'a' + at % 23);
    }
    return (wr_str){sample, size};
}

static int64_t steady_clock_us(wr_system *system) {
    (void)system;
    return disk.now_us;
}

typedef struct {
    wr_budget budget;
    wr_pool pool;
    wr_arena arena;
    wr_output output;
    wr_error err;
} archive;

static void open_archive(archive *a, wr_compression kind) {
    *a = (archive){.arena.pool = &a->pool};
    wr_pool_init(&a->pool, &a->budget);
    const wr_team team = {run_alone, NULL, 3};
    assert_ok(wr_output_open(&a->output, &disk.real, outputs[kind], &a->arena, &a->err));
    assert_ok(wr_output_compress(&a->output, kind, team, &a->pool, &a->err));
    assert_ok(wr_output_begin(&a->output, &a->err));
}

static void close_archive(archive *a) {
    assert_ok(wr_output_close(&a->output, &a->err));
    wr_arena_clear(&a->arena);
    wr_pool_destroy(&a->pool);
    assert_int_equal(a->budget.used, 0);
}

static void write_and_flush(archive *a, const char *bytes, size_t size) {
    assert_ok(wr_output_write(&a->output, (wr_str){bytes, size}, &a->err));
    assert_ok(wr_output_flush(&a->output, &a->err));
}

static void an_archive_can_be_cut_back_to_any_seal(void **state) {
    (void)state;
    static const size_t seals[] = {0, 0, 10, 10, 3300000, 3300001, 4000000};
    const wr_str sample = make_sample(seals[WR_COUNT(seals) - 1]);
    for (wr_compression kind = WR_GZIP; kind <= WR_ZSTD; kind++) {
        archive a;
        open_archive(&a, kind);
        uint64_t lengths[WR_COUNT(seals)];
        for (size_t i = 0, done = 0; i < WR_COUNT(seals); done = seals[i++]) {
            const size_t first = (seals[i] - done) / 50;
            disk.now_us += WR_US_PER_SECOND;
            write_and_flush(&a, sample.data + done, first);
            write_and_flush(&a, sample.data + done + first, seals[i] - done - first);
            assert_ok(wr_output_seal(&a.output, &a.err));
            lengths[i] = a.output.length;
        }
        close_archive(&a);
        for (size_t i = 0; i < WR_COUNT(seals); i++) {
            const wr_str text = contents(outputs[kind], lengths[i]);
            assert_true(wr_str_equal(text, (wr_str){sample.data, seals[i]}));
            if (i && seals[i] == seals[i - 1]) assert_int_equal(lengths[i], lengths[i - 1]);
        }
    }
    test_free((char *)sample.data);
}

static void an_archive_is_flushed_at_once_and_then_ten_times_a_second(void **state) {
    (void)state;
    archive a;
    open_archive(&a, WR_GZIP);
    write_and_flush(&a, "1\n", 2);
    const uint64_t length = a.output.length;
    assert_true(length > 0);
    assert_int_equal(wr_output_patience_us(&a.output), INT64_MAX);

    disk.now_us += 30000;
    write_and_flush(&a, "2\n", 2);
    assert_int_equal(a.output.length, length);
    assert_int_equal(wr_output_patience_us(&a.output), 70000);

    disk.now_us += 70000;
    assert_ok(wr_output_catch_up(&a.output, &a.err));
    assert_true(a.output.length > length);
    assert_int_equal(wr_output_patience_us(&a.output), INT64_MAX);
    close_archive(&a);
}

static int enter_folder(void **state) {
    (void)state;
    disk.real = wr_system_real();
    disk.real.steady_clock_us = steady_clock_us;
    snprintf(disk.folder, sizeof disk.folder, "/tmp/weir-output-XXXXXX");
    FILE *in = mkdtemp(disk.folder) && chdir(disk.folder) == 0 ? fopen("in.csv", "w") : NULL;
    if (!in) return -1;
    fputs("n,word\n", in);
    for (int n = 0; n < ROWS; n++) fprintf(in, n % 1000 == 7 ? "%d\n" : "%d,déjà vu\n", n);
    return fclose(in);
}

static int remove_folder(void **state) {
    (void)state;
    for (size_t i = 0; i < WR_COUNT(outputs); i++) unlink(outputs[i]);
    return unlink("in.csv") || rmdir(disk.folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_failed_write_is_reported_and_spoils_no_other_file),
        cmocka_unit_test(so_is_every_failed_close),
        cmocka_unit_test(files_are_whole_whenever_memory_runs_out),
        cmocka_unit_test(an_archive_can_be_cut_back_to_any_seal),
        cmocka_unit_test(an_archive_is_flushed_at_once_and_then_ten_times_a_second),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
