// Jobs with a state folder, whose Nth allocation fails, for every N: in a first run and in one that
// resumes. Each ends in a clean error and leaks nothing, and the next run leaves the rows of an
// undisturbed one.
//
// All the examples are planned, and the first few are run. With $WEIR_FAULT_ROUNDS above 1 all are
// run, and there too each request to an arena or a pool counts as an allocation.
#include "simulated_job.h"

enum { ROWS = 24, USUAL_EXAMPLES = 5 };

#define COLUMNS "t BIGINT, k TEXT, v BIGINT"
#define A "CREATE STREAM a (" COLUMNS ", WATERMARK FOR t SLACK 2) WITH (path = 'a.csv');"
#define B "CREATE STREAM b (" COLUMNS ", WATERMARK FOR t SLACK 2) WITH (path = 'b.csv');"
#define KEYED "CREATE STREAM a (" COLUMNS ", PRIMARY KEY (v)) WITH (path = 'a.csv');"
#define X "CREATE SINK x WITH (path = 'out/x.csv') AS "
#define Y "CREATE SINK y WITH (path = 'out/y.csv') AS "

typedef struct {
    const char *name;
    bool has_two_inputs;
    const char *threads, *sql;
} example;

// Together they hold every stateful operator.
static const example examples[] = {
    {"outputs", false, "1",
     A X "SELECT line FROM weir.rejects;"
         "CREATE SINK y WITH (path = 'out/y.json.gz') AS SELECT * FROM a LIMIT 20;"
         "CREATE SINK z WITH (path = 'out/z.json', encoding = 'latin1') AS SELECT * FROM a"},
    {"windows", false, "2",
     A X "SELECT k, window_end, count(DISTINCT v), median(v), max(k) "
         "FROM a [RANGE 8 SLIDE 4] GROUP BY k"},
    {"sessions", false, "1",
     A X "SELECT k, window_end, string_agg(k, '') FROM a [SESSION 4] GROUP BY k;" Y
         "SELECT k, sum(v) FROM a [PARTITION BY k ROWS 3 SLIDE 2]"},
    {"sorts", false, "1",
     A X "SELECT t, k, window_end FROM a [RANGE 8 SLIDE 4];" Y "SELECT * FROM a ORDER BY k, t"},
    {"join", true, "2",
     A B X "SELECT a.t, b.t AS u, b.k FROM a FULL JOIN b "
           "ON a.k = b.k AND b.t BETWEEN a.t - 3 AND a.t + 3"},
    {"asof", true, "1", A B X "SELECT a.t, b.v FROM a ASOF JOIN b ON a.k = b.k AND a.t >= b.t"},
    {"asof_at_end", true, "1",
     A "CREATE STREAM b (" COLUMNS ") WITH (path = 'b.csv');" X
       "SELECT a.t, b.v FROM a ASOF JOIN b ON a.k = b.k AND a.t >= b.t"},
    {"lookup", true, "1",
     A "CREATE TABLE b (" COLUMNS ") WITH (path = 'b.csv');" X
       "SELECT a.t, b.t AS u FROM a JOIN b USING (k, v)"},
    {"over", false, "1",
     A X "SELECT t, lag(k) OVER (PARTITION BY k ORDER BY t) FROM a;" Y
         "SELECT t, sum(v) OVER (PARTITION BY k) FROM a"},
    {"ranking", false, "1",
     A X "SELECT * FROM a QUALIFY row_number() OVER (PARTITION BY k ORDER BY t) = 1;" Y
         "SELECT * FROM a QUALIFY rank() OVER (PARTITION BY k ORDER BY v) <= 2 EMIT CHANGES"},
    {"keys", false, "1",
     KEYED X "SELECT k, max(t) FROM a GROUP BY k EMIT CHANGES;" Y "SELECT * FROM a"},
    {"unique", false, "1",
     "CREATE STREAM a (k TEXT, v BIGINT) WITH (path = 'a.csv', mode = 'unique');" X
     "SELECT * FROM a"},
    {"time_to_live", false, "1",
     "SET state_ttl = 1000;" A X "SELECT k, count(*) FROM a GROUP BY k EMIT CHANGES"},
    {"threshold", false, "1",
     A X "SELECT t, v FROM a WHERE v > (SELECT avg(v) FROM a) EMIT CHANGES"},
    {"instants", false, "1", A X "ISTREAM(SELECT k, 60 / count(*) FROM a [RANGE 6] GROUP BY k)"},
    {"snapshots", false, "1", A X "RSTREAM(SELECT k, v FROM a [PARTITION BY k ROWS 1]) EVERY 5"},
    {"aurora", false, "1",
     A
     "ROUTE a TABLESAMPLE BERNOULLI (90) WHEN v > 3 THEN high ELSE low;" X
     "SELECT * FROM BSORT((SELECT * FROM high UNION ALL SELECT * FROM low) PARTITION BY k, v, 2);" Y
     "SELECT window_end, count(*) FROM BSORT(low, t, 2) [RANGE 4 SLIDE 4 SLACK 1 ROW]"},
    {"timeouts", false, "1",
     A X "SELECT window_end, count(*) FROM a [SESSION 4 TIMEOUT 1 DAY] GROUP BY k;" Y
         "SELECT k, sum(v) FROM a [PARTITION BY k ROWS 3 SLIDE 2 TIMEOUT 1 DAY]"},
    {"loop", false, "1",
     A X "SELECT window_end, sum(v) FROM a "
         "[FOR i FROM ST STEP 3 WINDOW (i - 5, i) SLACK ADAPTIVE 90 PERCENT TIMEOUT 1 DAY]"},
    {"promises", false, "1",
     "CREATE STREAM p (" COLUMNS
     ", UNIQUE (t), CLUSTERED ON (k) SLACK 3 ROWS, PUNCTUATED ON (k, v),"
     "WATERMARK FOR t PUNCTUATED) WITH (path = 'p.csv');" X "SELECT DISTINCT t, k, v FROM p"},
    {"keyed_windows", false, "1",
     "CREATE STREAM a (" COLUMNS ", WATERMARK FOR t SLACK 2 PER (k), "
     "CLUSTERED ON (v) SLACK 6 ROWS) WITH (path = 'a.csv');" X
     "SELECT k, v, window_end, median(t) FROM a [RANGE 8 SLIDE 4] GROUP BY k, v;" Y
     "SELECT k, v, count(*) FROM (SELECT k, v, window_time AS at FROM a [SESSION 4] GROUP BY k, v) "
     "[RANGE 8 SLIDE 4 WATTR at] GROUP BY k, v, at"},
    {"windows_by_range", false, "1",
     "CREATE STREAM p (" COLUMNS ", PUNCTUATED ON (k, v), WATERMARK FOR t SLACK 2) "
     "WITH (path = 'p.csv');" X
     "SELECT k, window_end, median(t) FROM p [RANGE 4 SLIDE 2 WATTR v] GROUP BY k;" Y
     "SELECT k, t, count(*) FROM p GROUP BY k, t"},
    {"keyed_order", false, "1",
     "CREATE STREAM a (" COLUMNS ", WATERMARK FOR t SLACK 2 PER (k), "
     "CLUSTERED ON (k, v) SLACK 6 ROWS) WITH (path = 'a.csv');" X
     "SELECT t, sum(t) OVER (PARTITION BY k, v ORDER BY t RANGE 4 PRECEDING) FROM "
     "(SELECT * FROM a QUALIFY row_number() OVER (PARTITION BY k, v, t ORDER BY t) = 1);" Y
     "SELECT a.t, b.t AS u FROM a ASOF JOIN a AS b ON a.k = b.k AND a.v = b.v AND a.t > b.t"},
    {"final_keys", false, "1",
     "CREATE STREAM a (" COLUMNS ", PRIMARY KEY (k, v), CLUSTERED ON (v) SLACK 4 ROWS) "
     "WITH (path = 'a.csv');" X "SELECT t, ntile(2) OVER (PARTITION BY v ORDER BY t) FROM a"},
    {"inferred", true, "1",
     X "SELECT t, regexp_replace(k, '[aeiou]+', '') AS k FROM 'a.csv' UNION "
       "SELECT t, word FROM 'b*.csv', unnest(string_split(k, ' ')) AS words (word);"
       "CREATE SINK y WITH (path = 'out/y.csv.zst') AS SELECT k FROM 'a.csv'"},
};

static disk_image start;

// Among the rows are late and malformed ones, and the keys are too long to be held in a vector.
static void put_input(const char *path, uint64_t random, bool is_punctuated) {
    wr_buffer text = {0};
    if (is_punctuated) wr_buffer_add_text(&text, "#punctuation {\"t\": {\"lt\": 0}}\n");
    wr_buffer_add_text(&text, "t,k,v\n");
    for (int row = 0; row < ROWS; row++) {
        const uint32_t luck = next_random(&random);
        if (row % 10 == 3) wr_buffer_add_text(&text, "malformed\n");
        if (is_punctuated && row % 8 == 5)
            wr_buffer_printf(
                &text,
                "#punctuation {\"k\": [\"a key that no row has\", null], \"v\": {\"lt\": %d}}\n",
                row);
        wr_buffer_printf(&text, "%d,the key with the number %u,%u\n", row == 15 ? 1 : row, luck % 3,
                         luck / 3 % 6);
    }
    disk_put(path, wr_buffer_str(&text));
    wr_buffer_free(&text);
}

static uint64_t hash_of_disk(void) {
    uint64_t hash = 0;
    for (const name *entry = disk.image.names; entry->path[0]; entry++) {
        if (entry->seen)
            hash += wr_hash_word(wr_hash_bytes(disk_get(entry->path)),
                                 wr_hash_bytes(wr_str_of(entry->path)));
    }
    return hash;
}

// Most failures leave the disk as the one before did, and then need no second run.
static void fail_each_allocation(job faulty, const answers *wanted, const char *which) {
    const job next = {.sql = faulty.sql, .checkpoint_every = "1000 rows", .threads = "1"};
    uint64_t tried = 0;
    image_copy(&start, &disk.image);
    for (faulty.failing_allocation = 1;; faulty.failing_allocation += (size_t)stride_wanted()) {
        char story[64];
        snprintf(story, sizeof story, "allocation %zu of %s", faulty.failing_allocation, which);
        image_copy(&disk.image, &start);
        const outcome result = run_job(faulty);
        if (result.status != WEIR_OK && (result.status != WEIR_NO_MEMORY || !result.ran_out))
            fail_msg("%s: %s", story, result.message);
        const uint64_t left = hash_of_disk();
        if (left != tried) expect_answers(next, wanted, story);
        tried = left;
        if (!result.ran_out) break;
    }
    print_message("%zu allocations in %s\n", faulty.failing_allocation - 1, which);
    assert_true(faulty.failing_allocation > 50);
    image_copy(&disk.image, &start);
}

// Another plan would not find the job's state.
static void fail_each_allocation_in_planning(const char *sql) {
    job todo = {sql, "1s", "1", .only_plans = true, .is_unpooled = true};
    const uint64_t plan = run_job(todo).plan;
    for (outcome result = {.ran_out = true}; result.ran_out;) {
        todo.failing_allocation += (size_t)stride_wanted();
        result = run_job(todo);
        if (result.status == WEIR_OK ? result.plan != plan : result.status != WEIR_NO_MEMORY)
            fail_msg("allocation %zu in planning: %s", todo.failing_allocation,
                     result.plan ? "another plan" : result.message);
    }
    assert_true(todo.failing_allocation > 100);
}

static void survives_every_failed_allocation(void **state) {
    static disk_image blank;
    static answers wanted;
    const example *own = *state;
    disk_format();
    put_input("a.csv", 1, false);
    put_input("b.csv", 2, false);
    put_input("p.csv", 3, true);
    fail_each_allocation_in_planning(own->sql);
    if (rounds_wanted() == 1 && own >= examples + USUAL_EXAMPLES) return;
    image_copy(&blank, &disk.image);
    find_answers(own->sql, &wanted);
    image_copy(&disk.image, &blank);
    image_free(&blank);

    job todo = {own->sql, "12 rows", own->threads, .stop_after = "17"};
    if (own->has_two_inputs) todo = (job){own->sql, "30 rows", own->threads, .stop_after = "40"};
    todo.is_unpooled = rounds_wanted() > 1;
    fail_each_allocation(todo, &wanted, "a first run");
    assert_int_equal(run_job(todo).status, WEIR_OK);
    todo.stop_after = NULL;
    todo.checkpoint_every = "6 rows";
    fail_each_allocation(todo, &wanted, "a resumed run");
}

static int tear_down(void **state) {
    (void)state;
    image_free(&start);
    image_free(&disk.image);
    return 0;
}

int main(int count, char **arguments) {
    struct CMUnitTest tests[WR_COUNT(examples)];
    for (size_t i = 0; i < WR_COUNT(examples); i++) {
        tests[i] = (struct CMUnitTest){.name = examples[i].name,
                                       .test_func = survives_every_failed_allocation,
                                       .initial_state = (void *)&examples[i]};
    }
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, tear_down);
}
