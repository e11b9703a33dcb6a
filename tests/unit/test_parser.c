#include "check.h"
#include "sql/parser.h"
#include "syntax_text.h"

#include <stdio.h>

typedef struct {
    const char *sql, *tree;
} good_case;

// `at` is the text under the carets, and `says` is part of the message or of the hint.
typedef struct {
    const char *sql, *at, *says;
} bad_case;

// Appends the tree, or else the message and the hint. The text is copied without a terminator, so
// that a sanitizer sees any read past its end.
static wr_status parse(wr_str sql, size_t fail_at, wr_buffer *shown, wr_buffer *at) {
    wr_budget budget = {0};
    char *text = wr_alloc(&budget, sql.size);
    assert_non_null(text);
    if (sql.data) memcpy(text, sql.data, sql.size);
    budget.fail_countdown = fail_at;
    wr_pool pool;
    wr_pool_init(&pool, &budget);
    wr_arena arena = {.pool = &pool};
    wr_ast_script script;
    wr_error err;
    wr_status status =
        wr_parse_script((wr_str){text, sql.size}, &WR_DEFAULT_LIMITS, &arena, &script, &err);
    for (size_t i = 0; status == WR_OK && i < script.statements.count; i++) {
        show_flag(shown, "; ", i > 0);
        show_statement(shown, script.statements.items[i]);
    }
    if (status != WR_OK) wr_buffer_printf(shown, "%s. %s", err.message, err.hint);
    if (status == WR_BAD_SCRIPT) {
        assert_true(err.at.data >= text && err.at.data + err.at.size <= text + sql.size);
        if (at) wr_buffer_add(at, err.at);
    }
    wr_arena_clear(&arena);
    wr_pool_destroy(&pool);
    wr_free(&budget, text, sql.size);
    assert_int_equal(budget.used, 0);
    return status;
}

static wr_status status_of(wr_str sql, size_t fail_at) {
    wr_buffer shown = {0};
    wr_status status = parse(sql, fail_at, &shown, NULL);
    wr_buffer_free(&shown);
    return status;
}

// Each case is put after `before`. No part of a good script may upset the parser either.
static void check_trees(const char *before, const char *tree_before, const good_case *cases,
                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        char sql[1024], tree[1024];
        snprintf(sql, sizeof sql, "%s%s", before, cases[i].sql);
        snprintf(tree, sizeof tree, "%s%s%s", tree_before, cases[i].tree, *before ? "}" : "");
        wr_buffer shown = {0};
        parse(wr_str_of(sql), 0, &shown, NULL);
        assert_string_equal(wr_buffer_text(&shown), tree);
        wr_buffer_free(&shown);
        for (size_t size = 0; sql[size]; size++)
            assert_in_range(status_of((wr_str){sql, size}, 0), WR_OK, WR_BAD_SCRIPT);
    }
}

static void check_errors(const bad_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        wr_buffer shown = {0}, at = {0};
        wr_status status = parse(wr_str_of(cases[i].sql), 0, &shown, &at);
        const char *message = wr_buffer_text(&shown), *marked = wr_buffer_text(&at);
        if (status != WR_BAD_SCRIPT || !strstr(message, cases[i].says) ||
            strcmp(marked, cases[i].at) != 0)
            fail_msg("%s\n  gave: %s\n  at: %s", cases[i].sql, message, marked);
        wr_buffer_free(&shown);
        wr_buffer_free(&at);
    }
}

static void operators_bind_as_in_postgresql(void **state) {
    (void)state;
    static const good_case cases[] = {
        {"a - b - c * d % e", "(- (- a b) (% (* c d) e))"},
        {"-2 ^ 2", "(^ (- 2) 2)"},
        {"-a::INT", "(- (cast a BIGINT))"},
        {"a<-1", "(< a (- 1))"},
        {"a OR b AND c AND NOT d = e OR f", "(or a (and b c (not (= d e))) f)"},
        {"a = b IS NOT NULL", "(not (is null (= a b)))"},
        {"a IS NOT DISTINCT FROM b + 1", "(not (is distinct from a (+ b 1)))"},
        {"a IS TRUE IS UNKNOWN", "(is null (is true a))"},
        {"a || b + 1 != c", "(<> (|| a (+ b 1)) c)"},
        {"a NOT BETWEEN 1 AND 2 AND b", "(and (not (and (>= a 1) (<= a 2))) b)"},
        {"a NOT IN (1, NULL) = TRUE", "(= (not (in a 1 NULL)) TRUE)"},
        {"a NOT ILIKE 'x' || b ESCAPE '!'", "(not (ilike a (|| 'x' b) '!'))"},
        {"a->'b'->>0 ~* 'c'", "(~* (->> (-> a 'b') 0) 'c')"},
        {"ts AT TIME ZONE 'UTC' + 1 DAY", "(+ (at time zone ts 'UTC') <1days>)"},
        {"a.b[1].from", "(. ([] a/b 1) 'from')"},
        {"CASE a WHEN 1 THEN b END", "(case (= a 1) b NULL)"},
        {"CASE WHEN end THEN end ELSE end END end", "(case end end end)@end"},
    };
    check_trees("SELECT ", "{select ", cases, WR_COUNT(cases));
}

static void literals_and_durations(void **state) {
    (void)state;
    static const good_case cases[] = {
        {"1.50, .5, 1e-3, 1_000", "1.50 .5 1e-3 1000"},
        {"'O''Brien', 'a\\n', '${x}'", "'O'Brien' 'a\\n' '${x}'"},
        {"E'a\\tb\\'\\x41\\101\\u00e9\\uD83D\\uDE00\\q'", "'a\tb'AAé😀q'"},
        {"1 /* a /* nested */ one */ + -- to the end\n 2", "(+ 1 2)"},
        {"5 SECONDS, 1 week, 250ms, 5 s", "<5seconds> <1weeks> <250milliseconds> 5@s"},
        {"INTERVAL '5' SECOND, INTERVAL ' -1.5 weeks'", "<'5'seconds> <'-1.5'weeks>"},
        {"INTERVAL '1 day 2 hours' day", "<'1 day 2 hours'>@day"},
        {"${n} MINUTES, INTERVAL ${r}, ${x}", "<$nminutes> <$r> $x"},
        {"INTERVAL (n + 1) HOUR, date(ts)", "(* (+ n 1) <1hours>) (cast ts DATE)"},
        {"DATE '2024-03-01', date", "(cast '2024-03-01' DATE) date"},
        {"TIMESTAMP WITH TIME ZONE ${t}", "(cast $t TIMESTAMP)"},
        {"current_timestamp, current_date", "(now) (cast (now) DATE)"},
    };
    check_trees("SELECT ", "{select ", cases, WR_COUNT(cases));
}

static void calls_and_types(void **state) {
    (void)state;
    static const good_case cases[] = {
        {"count(*) FILTER (WHERE a), count(DISTINCT b)", "(count * filter:a) (count distinct b)"},
        {"string_agg(a, ',' ORDER BY b DESC)", "(string_agg a ',' order:b+desc+nulls-first)"},
        {"percentile_cont(.9) WITHIN GROUP (ORDER BY a)", "(percentile_cont .9 within order:a)"},
        {"left(a, 1), right(a, 1), now() filter", "(left a 1) (right a 1) (now)@filter"},
        {"EXTRACT(hour FROM ts), POSITION('x' IN a)", "(date_part 'hour' ts) (strpos a 'x')"},
        {"substring(a FROM 2 FOR 3), substring(a FOR 3)", "(substring a 2 3) (substring a 1 3)"},
        {"TRIM(LEADING 'x' FROM a), trim(a, 'x'), trim(TRAILING FROM a)",
         "(ltrim a 'x') (btrim a 'x') (rtrim a)"},
        {"TRY_CAST(a AS DOUBLE PRECISION), a::varchar(10)", "(try a DOUBLE) (cast a TEXT)"},
        {"a::NUMERIC(10, 2), a::decimal(5)", "(cast a DECIMAL(10,2)) (cast a DECIMAL(5,0))"},
        {"a::TIMESTAMP(3) WITHOUT TIME ZONE, a::jsonb", "(cast a TIMESTAMP) (cast a JSON)"},
    };
    check_trees("SELECT ", "{select ", cases, WR_COUNT(cases));
}

static void few_words_are_reserved(void **state) {
    (void)state;
    static const char *const words[] = {
        "time",  "timestamp", "value",  "key",      "date",  "day",  "type",   "user",
        "start", "state",     "before", "open",     "out",   "end",  "offset", "order",
        "group", "limit",     "left",   "interval", "range", "rows", "desc",   "watermark",
        "table", "session",   "values", "position", "max",   "über", "in",     "unique"};
    for (size_t i = 0; i < WR_COUNT(words); i++) {
        const char *w = words[i];
        char sql[512], tree[512];
        snprintf(sql, sizeof sql,
                 "CREATE STREAM s (%s INT); SELECT %s, %s + 1 AS %s FROM s "
                 "[RANGE 1 SLIDE 1 WATTR %s] WHERE %s > 0 GROUP BY %s ORDER BY %s",
                 w, w, w, w, w, w, w, w);
        snprintf(tree, sizeof tree,
                 "stream s %s:BIGINT; {select %s (+ %s 1)@%s from:s[range 1 slide:1 on:%s] "
                 "where:(> %s 0) group:%s order:%s}",
                 w, w, w, w, w, w, w, w);
        check_trees("", "", &(good_case){sql, tree}, 1);
        assert_false(wr_name_needs_quotes(wr_str_of(w)));
    }
    assert_true(wr_name_needs_quotes(WR_STR("From")));
    assert_true(wr_name_needs_quotes(WR_STR("unit price")));
    assert_true(wr_name_needs_quotes(WR_STR("1st")));
}

static void windows_and_unnest(void **state) {
    (void)state;
    static const good_case cases[] = {
        {"s [RANGE 1 MINUTE SLIDE 10 sec WATTR ts SLACK 5 SECONDS] t",
         "s[range <1minutes> slide:<10seconds> on:ts slack:<5seconds>]@t"},
        {"'a.csv' AS t [SLIDE 10, RANGE 20, OFFSET -3]",
         "'a.csv'[range 20 slide:10 offset:(- 3)]@t"},
        {"${path} [RANGE ${r} SLIDE ${n} DAYS TIME ZONE ${z}]",
         "$path[range $r slide:<$ndays> zone:$z]"},
        {"s [RANGE UNBOUNDED SLIDE 5]", "s[landmark slide:5]"},
        {"s [SESSION 5 SLACK 2 ROWS MAX JUMP 9 MAX AHEAD 1h IDLE 1s]",
         "s[session 5 slack-rows:2 jump:9 ahead:<1hours> idle:<1seconds>]"},
        {"s [PARTITION BY a, session, ROWS 3, SLIDE 2 ROWS]", "s[rows 3 slide:2 by:a session]"},
        {"s [RANGE 300 seconds, RATTR ts, SLIDE 1 row, SATTR row-num, PATTR k]",
         "s[per-row <300seconds> slide:1 on:ts by:k]"},
        {"s [RANGE 9 ROWS SLIDE 3 ROWS]", "s[rows 9 slide:3]"},
        {"TUMBLE(s, ts, 5, 2)", "s>[range 5 slide:5 offset:2 on:ts]"},
        {"TABLE(HOP(TABLE s, DESCRIPTOR(ts), 1, 5)) w", "s>[range 5 slide:1 on:ts]@w"},
        {"CUMULATE((SELECT 1), ts, 1, 5, TIME ZONE 'UTC')",
         "{select 1}>[cumulate 5 slide:1 zone:'UTC' on:ts]"},
        {"SESSION(s PARTITION BY a, b, ts, 5)", "s>[session 5 on:ts by:a b]"},
        {"TABLE(SESSION(TABLE s PARTITION BY (a, b), DESCRIPTOR(ts), 5))",
         "s>[session 5 on:ts by:a b]"},
        {"s CROSS JOIN UNNEST(a) AS t(x), UNNEST(x) y", "s unnest:a@t:x unnest:x@y"},
        {"s LEFT JOIN LATERAL UNNEST(a) WITH ORDINALITY t(x, n) ON true",
         "s outer unnest:a+ordinality@t:x/n"},
    };
    check_trees("SELECT * FROM ", "{select * from:", cases, WR_COUNT(cases));
}

static const good_case statements[] = {
    {"\xEF\xBB\xBF; -- nothing\n;", ""},
    {"select distinct t.*, \"a\"\"b\" c from s t where a group by 1, (b, c) having d",
     "{select distinct t* a\"b@c from:s@t where:a group:1 b c having:d}"},
    {"SELECT a FROM s GROUP BY ALL ORDER BY a NULLS FIRST, b DESC NULLS LAST OFFSET 2 LIMIT ${n}",
     "{select a from:s group:all order:a+nulls-first b+desc limit:$n offset:2}"},
    {"SELECT 1 OFFSET 2 ROWS FETCH FIRST ROW ONLY", "{select 1 limit:1 offset:2}"},
    {"WITH a(x) AS (VALUES (1), (2)), b AS (SELECT 3) SELECT x FROM a LIMIT ALL",
     "{select with:a:x{values row:1 row:2} with:b{select 3} x from:a}"},
    {"SELECT 1 UNION ALL SELECT 2 UNION ALL (SELECT 3 LIMIT 1) ORDER BY 1",
     "{union all{select 1}{select 2}{select 3 limit:1} order:1}"},
    {"SELECT 1 UNION SELECT 2 INTERSECT SELECT 3 EXCEPT SELECT 4",
     "{except{union{select 1}{intersect{select 2}{select 3}}}{select 4}}"},
    {"(SELECT 1 LIMIT 5) ORDER BY 1", "{nested{select 1 limit:5} order:1}"},
    {"CREATE STREAM s (ts TIMESTAMP, n AS row_seq(), WATERMARK FOR ts AS ts - 5s IDLE 1s, "
     "WATERMARK FOR n SLACK 2 ROWS) WITH (path = ${p}, header = false, skip = 1, null = '?')",
     "stream s ts:TIMESTAMP n:=(row_seq) watermark:ts as:(- ts <5seconds>) idle:<1seconds> "
     "watermark:n slack-rows:2 path=$p header='false' skip='1' null='?'"},
    {"CREATE TABLE t WITH ('path' = 't.csv'); CREATE VIEW v (a) AS SELECT 1;",
     "table t path='t.csv'; view v:a{select 1}"},
    {"CREATE SINK out WITH (path = '-') AS SELECT 1", "sink out path='-'{select 1}"},
    {"CREATE FUNCTION f(a, b INT) RETURNS TEXT AS a + b",
     "function f a b:BIGINT body:(cast (+ a b) TEXT)"},
};

static void queries_and_statements(void **state) {
    (void)state;
    check_trees("", "", statements, WR_COUNT(statements));
}

static void misspelt_keywords_get_suggestions(void **state) {
    (void)state;
    static const bad_case cases[] = {
        {"SELEC a FROM s", "SELEC", "Did you mean SELECT?"},
        {"SELECT a FORM s", "FORM", "Did you mean FROM?"},
        {"SELECT * FORM s", "FORM", "Did you mean FROM?"},
        {"SELECT a FROM s GROPU BY a", "GROPU", "Did you mean GROUP?"},
        {"SELECT a FROM s WERE a > 1", "WERE", "Did you mean WHERE?"},
        {"SELECT a FROM s WHERE a ADN b", "ADN", "Did you mean AND?"},
        {"SELECT a FROM s [RANGE 5 SECNDS SLIDE 1]", "SECNDS", "Did you mean SECONDS?"},
        {"SELECT a FROM s [RANGE 5 SLDIE 1]", "SLDIE", "Did you mean SLIDE?"},
        {"SELECT ts + INTERVAL '5' MINTUE FROM s", "MINTUE", "Did you mean MINUTE?"},
        {"SELECT CASE WEHN a THEN 1 END", "WEHN", "Did you mean WHEN?"},
        {"SELECT count(DISTINT a)", "DISTINT", "Did you mean DISTINCT?"},
        {"SELECT DISTINT a + 1 FROM s", "DISTINT", "Did you mean DISTINCT?"},
        {"SELECT * FROM TUMBEL(s, ts, 5)", "TUMBEL", "Did you mean TUMBLE?"},
        {"SELECT * FROM s CROSS JOIN UNEST(a)", "UNEST", "Did you mean UNNEST?"},
        {"CREATE STRAEM s", "STRAEM", "Did you mean STREAM?"},
        {"CREATE STREAM s (a BIGNT)", "BIGNT", "Did you mean BIGINT?"},
        {"CREATE STREAM s (WATERMRK FOR a AS a)", "WATERMRK", "Did you mean WATERMARK FOR?"},
    };
    check_errors(cases, WR_COUNT(cases));
}

static void errors_mark_the_fault(void **state) {
    (void)state;
    static const bad_case cases[] = {
        {"SELECT a >", "", "the script ends here"},
        {"SELECT a, FROM s", "FROM", "Remove the comma"},
        {"SELECT from, to FROM s", "from", "double quotes"},
        {"SELECT a < b <= c", "<=", "cannot be chained"},
        {"SELECT a == 1", "==", "single ="},
        {"SELECT 'abc", "'", "never closed"},
        {"SELECT 1 /* abc", "/*", "never closed"},
        {"SELECT ‘a’", "‘", "curly quote"},
        {"SELECT E'\\uD800'", "E'\\uD800'", "not a character"},
        {"SELECT '\xFF'", "\xFF", "not UTF-8"},
        {"SELECT 1st", "1st", "not a number"},
        {"SELECT $1", "$1", "${name}"},
        {"SELECT a::DECIMAL(39)", "39", "from 1 to 38"},
        {"SELECT a AS 'b'", "'b'", "double quotes"},
        {"SELECT a FROM trades.csv", "trades", "single quotes"},
        {"SELECT a FROM s GROUP BY a WHERE a", "WHERE", "in this order"},
        {"SELECT a FROM s [RANGE 1 SLIDE 1 SLIDE 2]", "SLIDE", "repeats"},
        {"SELECT a FROM s [SESSION 1 SLIDE 2]", "2", "no SLIDE"},
        {"SELECT a FROM s [SLIDE 2]", "[SLIDE 2]", "no RANGE"},
        {"SELECT a FROM s [SESSION 1 IDLE 2]", "[SESSION 1 IDLE 2]", "need a SLACK"},
        {"SELECT a FROM HOP(s, ts, 5)", ")", "HOP(stream, time, slide, size)"},
        {"SELECT a FROM s [RANGE 1 SLIDE WATTR ts]", "WATTR", "a length"},
        {"SELECT a FROM s GROUP BY TUMBLE(ts, 5)", "TUMBLE", "goes in FROM"},
        {"VALUES (1), (1, 2)", "(1, 2)", "differ in length"},
        {"SELECT 1; select 2", "select", "only one SELECT"},
        {"CREATE VIEW v AS SELECT a FROM s SELECT 1", "SELECT", "semicolon"},
        {"CREATE STREAM s (a INT, A TEXT)", "A", "given twice"},
        {"CREATE STREAM s (WATERMARK FOR a)", ")", "AS, SLACK or PUNCTUATED"},
        {"CREATE STREAM s WITH (path = 'a', PATH = 'b')", "PATH", "given twice"},
        {"CREATE TABLE t AS SELECT 1", "AS", "CREATE VIEW"},
        {"INSERT INTO s VALUES (1)", "INSERT", "needs `weir serve`"},
        {"CREATE MATERIALIZED VIEW v AS SELECT 1", "MATERIALIZED VIEW", "needs `weir serve`"},
        {"CREATE VIEW v WITH (retain = '1h') AS SELECT 1", "WITH", "needs `weir serve`"},
        {"CREATE TABLE t (a INT NOT NULL)", "NOT NULL", "needs `weir serve`"},
    };
    check_errors(cases, WR_COUNT(cases));
}

static void later_syntax_is_refused_by_name(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"SELECT a = ANY (b)", "("},
        {"SELECT a & 1", "&"},
        {"CREATE SINK s WITH (path = 'a') QOS (WEIGHT 2) AS SELECT 1", "QOS"},
    };
    for (size_t i = 0; i < WR_COUNT(cases); i++)
        check_errors(&(bad_case){cases[i][0], cases[i][1], "is not supported yet"}, 1);
}

// `first`, `count` openings, `middle`, and as many closings.
typedef struct {
    const char *first, *opening, *middle, *closing;
} shape;

static wr_status status_of_shape(shape repeated, size_t count, size_t fail_at) {
    wr_buffer sql = {0};
    wr_buffer_add_text(&sql, repeated.first);
    for (size_t i = 0; i < count; i++) wr_buffer_add_text(&sql, repeated.opening);
    wr_buffer_add_text(&sql, repeated.middle);
    for (size_t i = 0; i < count; i++) wr_buffer_add_text(&sql, repeated.closing);
    wr_status status = status_of(wr_buffer_str(&sql), fail_at);
    wr_buffer_free(&sql);
    return status;
}

static void depth_is_limited_and_width_is_not(void **state) {
    (void)state;
    static const shape deep[] = {
        {"SELECT ", "(", "1", ")"},
        {"SELECT ", "NOT ", "a", ""},
        {"SELECT ", "- ", "a", ""},
        {"SELECT ", "a + ", "a", ""},
        {"SELECT ", "f(", "a", ")"},
        {"SELECT ", "a IN (", "a", ")"},
        {"SELECT ", "CASE WHEN a THEN ", "1", " END"},
        {"SELECT ", "", "a", "::INT"},
        {"SELECT ", "", "a", ".b"},
        {"", "(", "SELECT 1", ")"},
        {"", "SELECT * FROM (", "SELECT 1", ")"},
        {"", "WITH a AS (", "SELECT 1", ") SELECT 1"},
        {"SELECT 1 FROM ", "TUMBLE(", "s", ", t, 1)"},
        {"SELECT 1 FROM s", "", "", ", UNNEST(a)"},
    };
    for (size_t i = 0; i < WR_COUNT(deep); i++) {
        assert_int_equal(status_of_shape(deep[i], 250, 0), WR_OK);
        assert_int_equal(status_of_shape(deep[i], 257, 0), WR_BAD_SCRIPT);
        assert_int_equal(status_of_shape(deep[i], 100000, 0), WR_BAD_SCRIPT);
    }
    static const shape wide[] = {
        {"SELECT a", "", "", " AND a OR b"},
        {"SELECT a IN (", "1, ", "1)", ""},
        {"SELECT CASE a", " WHEN 1 THEN 2", " END", ""},
        {"SELECT 1", "", "", " UNION ALL SELECT 1"},
        {"VALUES (1)", "", "", ", (1)"},
    };
    for (size_t i = 0; i < WR_COUNT(wide); i++)
        assert_int_equal(status_of_shape(wide[i], 5000, 0), WR_OK);

    shape alternating = {"SELECT 1", "", "", " UNION SELECT 1 EXCEPT SELECT 1"};
    shape doubling = {"SELECT ", "(", "a", " BETWEEN 1 AND 2)"};
    shape columns = {"SELECT a", "", "", ", a"};
    assert_int_equal(status_of_shape(alternating, 200, 0), WR_BAD_SCRIPT);
    assert_int_equal(status_of_shape(doubling, 60, 0), WR_BAD_SCRIPT);
    assert_int_equal(status_of_shape(columns, 4095, 0), WR_OK);
    assert_int_equal(status_of_shape(columns, 4096, 0), WR_BAD_SCRIPT);
}

// The padding moves the ends of the arena's blocks, so that the failures fall in every rule.
static void any_allocation_may_fail(void **state) {
    (void)state;
    for (size_t i = 0; i < WR_COUNT(statements); i++) {
        for (size_t padding = 0; padding < 40; padding++) {
            shape script = {"", "CREATE FUNCTION f() AS (1);", statements[i].sql, ""};
            size_t nth = 1;
            while (status_of_shape(script, padding, nth) == WR_NO_MEMORY) nth++;
            assert_int_equal(status_of_shape(script, padding, nth), WR_OK);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_postgresql),
        cmocka_unit_test(literals_and_durations),
        cmocka_unit_test(calls_and_types),
        cmocka_unit_test(few_words_are_reserved),
        cmocka_unit_test(windows_and_unnest),
        cmocka_unit_test(queries_and_statements),
        cmocka_unit_test(misspelt_keywords_get_suggestions),
        cmocka_unit_test(errors_mark_the_fault),
        cmocka_unit_test(later_syntax_is_refused_by_name),
        cmocka_unit_test(depth_is_limited_and_width_is_not),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
