// Scripts: parsed, planned, explained and run over a few rows of the stream `s`, on an engine that
// can open no file. A script is refused with a message in UTF-8, or gives the same rows whatever
// the size of its batches; and all memory comes back.
#include "base/hash.h"
#include "engine/engine.h"
#include "fuzz.h"
#include "sql/command.h"
#include "sql/rewrite.h"
#include "json/json.h"

#include <errno.h>

enum { OUTPUT_FILE = 1000, OUTPUT_BYTES_MAX = 1 << 16 };

static const char stream[] =
    "CREATE STREAM s (ts TIMESTAMP, k TEXT, n BIGINT, x DOUBLE, d DECIMAL(10,2), j JSON, "
    "WATERMARK FOR ts SLACK 2 SECONDS) WITH (format = 'csv')";

static const char rows[] =
    "ts,k,n,x,d,j\n"
    "2024-03-31T00:59:58Z,a,1,0.5,1.25,\"{\"\"a\"\":[1,2],\"\"b\"\":{\"\"c\"\":\"\"é\"\"}}\"\n"
    "2024-03-31T01:00:01Z,Straße und Brücke,-7,2,-99999999.99,\"[1,null,\"\"x\"\"]\"\n"
    "2024-03-31T01:00:00Z,a,9223372036854775807,NaN,0,3\n"
    "2024-03-31T01:00:09Z,,,,,\n"
    "2024-03-31T00:59:00Z,\"\",0,-4,0.01,null\n"
    ",b,3,1,3,{}\n"
    "2024-03-31T01:01:00Z,b,3,8,3,[]\n";

// What one run wrote. The digest does not depend on the order of the lines.
typedef struct {
    weir_status status;
    uint64_t digest;
} outcome;

static wr_buffer output;
static weir_query *running;

static int refuse_open(wr_system *system, const char *path, wr_open_mode mode, int *file) {
    (void)system, (void)path, (void)mode;
    *file = -1;
    return EACCES;
}

static int refuse_glob(wr_system *system, const char *pattern, wr_arena *arena, wr_paths *paths) {
    (void)system, (void)pattern, (void)arena, (void)paths;
    return EACCES;
}

static int describe_output(wr_system *system, const char *path, int file, wr_file_info *info) {
    (void)system;
    *info = (wr_file_info){.inode = OUTPUT_FILE};
    return !path && file == OUTPUT_FILE ? 0 : EACCES;
}

static int keep_output(wr_system *system, int file, wr_str bytes) {
    (void)system;
    REQUIRE(file == OUTPUT_FILE);
    wr_buffer_add(&output, bytes);
    if (output.size > OUTPUT_BYTES_MAX) weir_query_cancel(running);
    return 0;
}

static int64_t stopped_clock_us(wr_system *system) {
    (void)system;
    return 0;
}

// The limits are low, so that small scripts meet them and none runs for long.
static weir_engine *open_engine(const char *batch_rows) {
    const char *const settings[][2] = {{"threads", "1"},
                                       {"on_error", "skip"},
                                       {"batch_rows", batch_rows},
                                       {"memory_limit", "32MiB"},
                                       {"max_record_size", "4K"},
                                       {"max_columns", "64"},
                                       {"max_windows_per_row", "16"},
                                       {"max_nesting", "24"}};
    weir_engine *engine;
    REQUIRE(weir_open(&engine, NULL) == WEIR_OK);
    engine->system = (wr_system){.wall_clock_us = stopped_clock_us,
                                 .steady_clock_us = stopped_clock_us,
                                 .wait = engine->system.wait,
                                 .open = refuse_open,
                                 .glob = refuse_glob,
                                 .describe = describe_output,
                                 .write = keep_output};
    for (size_t i = 0; i < WR_COUNT(settings); i++)
        REQUIRE(weir_set(engine, settings[i][0], settings[i][1], NULL) == WEIR_OK);
    REQUIRE(weir_execute(engine, stream, NULL) == WEIR_OK);
    return engine;
}

static weir_status run(weir_engine *engine, weir_query *query, weir_error **error) {
    REQUIRE(weir_query_bind(query, "p", "5", NULL) == WEIR_OK);
    REQUIRE(weir_query_write_to(query, OUTPUT_FILE, "jsonl", NULL) == WEIR_OK);
    char *plan;
    weir_status status = weir_query_explain(query, "text", &plan, error);
    weir_text_free(plan);
    if (status == WEIR_OK) status = weir_query_start(query, error);
    if (status != WEIR_OK) return status;

    (void)weir_push_text(engine, "s", rows, sizeof rows - 1, NULL); // fails if nothing reads it
    for (uint32_t i = 0; i < query->plan->pushed_count; i++) {
        const char *name = wr_arena_text(&query->arena, query->plan->pushed[i].stream);
        if (!name) return WEIR_NO_MEMORY;
        (void)weir_push_end(engine, name, NULL);
    }
    running = query;
    return weir_query_run(query, NULL, NULL, error);
}

// Only the sum of the changes repeats, so a row that is taken back cancels the one that was given.
static uint64_t digest_of(wr_str line) {
    const wr_str head = WR_STR("{\"_op\":\"");
    if (line.size <= head.size || memcmp(line.data, head.data, head.size) != 0)
        return wr_hash_bytes(line);
    const uint64_t hash =
        wr_hash_bytes((wr_str){line.data + head.size + 1, line.size - head.size - 1});
    return line.data[head.size] == '-' ? 0 - hash : hash;
}

static outcome try_script(wr_str script, const char *batch_rows) {
    weir_engine *engine = open_engine(batch_rows);
    weir_query *query;
    weir_error *error = NULL;
    outcome result = {.status = weir_prepare(engine, script.data, script.size, &query, &error)};
    if (result.status == WEIR_OK) result.status = run(engine, query, &error);
    REQUIRE(!error || is_utf8(wr_str_of(weir_error_message(error))));
    weir_error_free(error);
    weir_query_close(query);
    weir_close(engine);

    for (wr_str text = wr_buffer_str(&output); text.size;) {
        const wr_str line = take_line(&text);
        REQUIRE(!wr_json_problem(line, UINT16_MAX));
        result.digest += digest_of(line);
    }
    wr_buffer_free(&output);
    return result;
}

static bool mentions(wr_str script, wr_str word) {
    for (size_t at = 0; at + word.size <= script.size; at++) {
        if (wr_name_equal((wr_str){script.data + at, word.size}, word)) return true;
    }
    return false;
}

// LIMIT and row windows take the rows of a union in no fixed order.
static bool has_one_answer(wr_str script) {
    const bool counts_rows = mentions(script, WR_STR("limit")) || mentions(script, WR_STR("row")) ||
                             mentions(script, WR_STR("offset"));
    return !mentions(script, WR_STR("random")) &&
           !(counts_rows && mentions(script, WR_STR("union")));
}

// As a database reads it, whose statements a script refuses.
static void parse_statements(wr_str script) {
    wr_budget budget = {0};
    wr_pool pool;
    wr_pool_init(&pool, &budget);
    wr_arena arena = {.pool = &pool};
    wr_buffer text = {.budget = &budget};
    wr_buffer_add(&text, script);
    wr_rewrite_client_query(&text);
    wr_ast_script tree;
    wr_error err;
    for (size_t offset = 0, before = 0; offset < text.size; before = offset) {
        if (wr_parse_statement(wr_buffer_str(&text), &offset, &WR_DEFAULT_LIMITS, &arena, &tree,
                               &err) != WR_OK) {
            REQUIRE(is_utf8(wr_str_of(err.message)));
            break;
        }
        REQUIRE(offset > before);
    }
    wr_buffer_free(&text);
    wr_arena_clear(&arena);
    wr_pool_destroy(&pool);
    REQUIRE(budget.used == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const wr_str script = {(const char *)data, size};
    parse_statements(script);
    const outcome whole = try_script(script, "2048");
    if (whole.status != WEIR_OK || !has_one_answer(script)) return 0;
    const outcome single = try_script(script, "1");
    REQUIRE(single.status == WEIR_NO_MEMORY ||
            (single.status == WEIR_OK && single.digest == whole.digest));
    return 0;
}
