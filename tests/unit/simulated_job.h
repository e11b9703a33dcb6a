// Runs a script on the simulated disk, and compares the files in "out" with an undisturbed run's.
#ifndef WR_TESTS_SIMULATED_JOB_H
#define WR_TESTS_SIMULATED_JOB_H

#include "simulated_disk.h"

#include "base/hash.h"
#include "engine/engine.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

static const char first_rejects[] = "out/rejects.jsonl", second_rejects[] = "out/more.jsonl";

typedef struct {
    const char *sql;
    const char *checkpoint_every; // NULL: with no state folder
    const char *threads;
    const char *stop_after; // or NULL
    bool moves_rejects;     // to a second file
    bool only_plans;
    size_t failing_allocation;
    bool is_unpooled; // what arenas and pools hand out counts too
    fault fault;
} job;

typedef struct {
    weir_status status;
    bool ran_out;  // the failing allocation was reached
    uint64_t plan; // a hash, if it only plans
    char message[2048];
} outcome;

// From the environment, for a longer search by hand.
static inline int rounds_wanted(void) {
    const char *rounds = getenv("WEIR_FAULT_ROUNDS");
    return rounds ? (int)strtol(rounds, NULL, 10) : 1;
}

// For a shorter one, which tries only every so many calls.
static inline int stride_wanted(void) {
    const char *stride = getenv("WEIR_FAULT_STRIDE");
    return stride ? WR_MAX((int)strtol(stride, NULL, 10), 1) : 1;
}

static weir_status find_plan(weir_query *query, uint64_t *hash, weir_error **error) {
    if (wr_query_plan(query) != WR_OK) return wr_report_query(query, error);
    wr_buffer text = {0};
    wr_plan_explain(query->plan, WR_EXPLAIN_TEXT, &text);
    *hash = wr_hash_bytes(wr_buffer_str(&text));
    wr_buffer_free(&text);
    return WEIR_OK;
}

static inline outcome run_job(job todo) {
    weir_engine *engine;
    weir_query *query = NULL;
    weir_error *error = NULL;
    disk_plan(todo.fault);
    assert_ok(weir_open(&engine, NULL));
    wr_budget all = {.used = engine->budget.used, .is_unpooled = todo.is_unpooled};
    engine->budget.parent = &all;
    engine->pool.is_unpooled = todo.is_unpooled;
    engine->system = disk_system();
    assert_ok(weir_set(engine, "threads", todo.threads, NULL));
    assert_ok(weir_set(engine, "on_error", "skip", NULL));
    assert_ok(
        weir_set(engine, "rejects", todo.moves_rejects ? second_rejects : first_rejects, NULL));
    if (todo.checkpoint_every) {
        assert_ok(weir_set(engine, "state", "state", NULL));
        assert_ok(weir_set(engine, "checkpoint_every", todo.checkpoint_every, NULL));
    }
    if (todo.stop_after) assert_ok(weir_set(engine, "stop_after", todo.stop_after, NULL));

    all.fail_countdown = todo.failing_allocation;
    outcome result = {.status = weir_prepare(engine, todo.sql, strlen(todo.sql), &query, &error)};
    if (result.status == WEIR_OK)
        result.status = todo.only_plans ? find_plan(query, &result.plan, &error)
                                        : weir_query_run(query, NULL, NULL, &error);
    if (error) snprintf(result.message, sizeof result.message, "%s", weir_error_message(error));
    weir_error_free(error);
    weir_query_close(query);
    weir_close(engine);
    result.ran_out = todo.failing_allocation && all.fail_countdown == 0;
    assert_int_equal(all.used, 0);
    return result;
}

// Sums up a file's rows, whatever their order. Its first line is a header, which must stay first.
typedef struct {
    uint64_t lines, hash;
} digest;

static wr_str gunzip(wr_str packed) {
    static char text[1 << 20];
    z_stream stream = {.next_in = (const Bytef *)packed.data,
                       .avail_in = (uInt)packed.size,
                       .next_out = (Bytef *)text,
                       .avail_out = sizeof text};
    bool is_whole = inflateInit2(&stream, MAX_WBITS + 16) == Z_OK;
    do {
        is_whole &= inflate(&stream, Z_FINISH) == Z_STREAM_END && inflateReset(&stream) == Z_OK;
    } while (is_whole && stream.avail_in);
    assert_ok(inflateEnd(&stream));
    return is_whole ? (wr_str){text, sizeof text - stream.avail_out} : WR_STR("broken");
}

static wr_str unzstd(wr_str packed) {
    static char text[1 << 20];
    const size_t size = ZSTD_decompress(text, sizeof text, packed.data, packed.size);
    return ZSTD_isError(size) ? WR_STR("broken") : (wr_str){text, size};
}

// A JSON array's last row has no comma, so those are hashed apart from their rows. Changes are
// added up.
static digest digest_of(const char *path) {
    wr_str rest = disk_get(path);
    if (!rest.data) return (digest){.hash = 1};
    if (strstr(path, ".gz")) rest = gunzip(rest);
    if (strstr(path, ".zst")) rest = unzstd(rest);
    digest sum = {0};
    while (rest.size) {
        const char *end = memchr(rest.data, '\n', rest.size);
        if (!end) return (digest){.hash = 2};
        const bool has_comma = end > rest.data && end[-1] == ',';
        const bool is_header = sum.lines == 0 && !strstr(path, ".jsonl");
        const bool deletes = rest.data[0] == '-', is_change = deletes || rest.data[0] == '+';
        const wr_str line = {rest.data + is_change,
                             (size_t)(end - rest.data) - is_change - has_comma};
        const uint64_t hash = wr_hash_word(wr_hash_bytes(line), is_header) + has_comma;
        sum.lines += deletes ? UINT64_MAX : 1;
        sum.hash += deletes ? -hash : hash;
        rest = (wr_str){end + 1, rest.size - (size_t)(end + 1 - rest.data)};
    }
    return sum;
}

typedef struct {
    size_t count;
    char paths[NAMES_MAX][NAME_BYTES];
    digest digests[NAMES_MAX];
} answers;

// Every output must have rows, or the job would test less than it seems to.
static inline void find_answers(const char *sql, answers *found) {
    const outcome result = run_job((job){.sql = sql, .threads = "1"});
    assert_string_equal(result.message, "");
    found->count = 0;
    for (const name *entry = disk.image.names; entry->path[0]; entry++) {
        if (!wr_str_starts_with(wr_str_of(entry->path), WR_STR("out/"))) continue;
        memcpy(found->paths[found->count], entry->path, NAME_BYTES);
        found->digests[found->count] = digest_of(entry->path);
        if (found->digests[found->count++].lines < 2) fail_msg("%s has no rows", entry->path);
    }
}

// Runs the job to its end. What it has then written, and its last checkpoint, must outlast a loss
// of power.
static inline void expect_answers(job todo, const answers *wanted, const char *story) {
    const outcome result = run_job(todo);
    if (result.status != WEIR_OK) fail_msg("%s: %s", story, result.message);
    const uint64_t checkpoint = wr_hash_bytes(disk_get("state/checkpoint"));
    disk_lose_power(0);
    if (!disk_get("state/checkpoint").size ||
        wr_hash_bytes(disk_get("state/checkpoint")) != checkpoint)
        fail_msg("%s: the last checkpoint is lost", story);
    for (size_t i = 0; i < wanted->count; i++) {
        const digest right = wanted->digests[i];
        digest found = digest_of(wanted->paths[i]);
        if (strcmp(wanted->paths[i], first_rejects) == 0 && disk_get(second_rejects).data) {
            const digest rest = digest_of(second_rejects);
            found = (digest){found.lines + rest.lines, found.hash + rest.hash};
        }
        if (found.lines == right.lines && found.hash == right.hash) continue;
        fail_msg("%s: %s has other rows: %d lines, for %d", story, wanted->paths[i],
                 (int)found.lines, (int)right.lines);
    }
}

#endif
