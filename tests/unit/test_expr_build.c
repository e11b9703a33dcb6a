// The builders: types, folding, errors, limits, and what the planner asks about an expression.
#include "expr_workbench.h"

static void set_one_of_each(void) {
    set_column(0, "BIGINT", "1");
    set_column(1, "TIMESTAMP", "2024-03-01 12:00");
    set_column(2, "TEXT", "a text past twelve bytes");
    set_column(3, "DECIMAL:10:2", "1.5");
    set_column(4, "JSON", "{\"a\":{\"b\":\"x\\ty\"}}");
    set_column(5, "DATE", "2024-03-01");
}

static void check_type(const char *source, const char *type) {
    assert_string_equal(wr_type_name(built(source)->type).text, type);
}

static void check_printed(const char *source, const char *sql) {
    wr_expr_print(&bench.text, built(source), NULL);
    assert_string_equal(bench_text(), sql);
}

static void result_types(void **state) {
    (void)state;
    set_one_of_each();
    check_type("0.05", "DECIMAL(2,2)");
    check_type("9223372036854775808", "DECIMAL(19,0)");
    check_type("1e3", "DOUBLE");
    check_type("(* #3 0.05)", "DECIMAL(12,4)");
    check_type("(+ #3 #0)", "DECIMAL(22,2)");
    check_type("(/ #3 #3)", "DOUBLE");
    check_type("(+ #0 '2')", "BIGINT");
    check_type("(+ #0 NULL)", "BIGINT");
    check_type("(+ #5 1)", "DATE");
    check_type("(+ #5 '1 day')", "TIMESTAMP");
    check_type("(- #1 '1 day')", "TIMESTAMP");
    check_type("(- #1 '2024-01-01')", "INTERVAL");
    check_type("(- #5 '2024-01-01')", "BIGINT");
    check_type("(coalesce #5 #1)", "TIMESTAMP");
    check_type("(coalesce NULL NULL)", "NULL");
    check_type("(time_bucket '1 week' #5)", "DATE");
    check_type("(. #4 'a')", "TEXT");
    check_type("(+ (. #4 'a') 1)", "DOUBLE");
    check_type("(ROUND (. #4 'a'))", "DOUBLE");
    check_type("(coalesce (. #4 'a') 0)", "DOUBLE");
    assert_true(wr_expr_is_path(built("(. (. #4 'a') 'b')")));
    assert_false(wr_expr_is_path(built("(cast (. #4 'a') TEXT)")));
    assert_int_equal(wr_expr_path_as_json(&bench.builder, built("(. #4 'a')"))->type.kind, WR_JSON);
}

static void mistakes_get_advice(void **state) {
    (void)state;
    set_one_of_each();
    check_refused("(lenght #2)", "Did you mean 'length'?");
    check_refused("(substr #2)", "(TEXT, BIGINT [, BIGINT])");
    check_refused("(+ #2 1)", "operator '+' does not take (TEXT, BIGINT)");
    check_refused("(= #2 1)", "cannot compare TEXT with BIGINT");
    check_refused("(= #0 'abc')", "'abc' is not a valid BIGINT");
    check_refused("(+ #0 '1.5')", "'1.5' is not a valid BIGINT");
    check_refused("(< #1 'soon')", "Write times like");
    check_refused("(case #0 1 2)", "expected BOOLEAN");
    check_refused("(coalesce #0 #1)", "no type in common");
    check_refused("(cast #0 TIMESTAMP)", "epoch_ms");
    check_refused("(date_trunc 'huor' #1)", "Did you mean 'hour'?");
    check_refused("(date_part #2 #1)", "must be a constant");
    check_refused("(time_bucket '0 seconds' #1)", "positive");
    check_refused("('at time zone' #1 'Asia/Tokio')", "'Asia/Tokyo'");
    check_refused("(~ #2 '[a')", "not a regular expression");
    check_refused("(like #2 'a\\')", "must not end");
    check_refused("(strftime #1 '%Q')", "'%Q' is not a code");
    check_refused("(strptime #2 '%V')", "not read");
    check_refused("1e999", "DOUBLE");
}

static void constants_fold_unless_they_fail(void **state) {
    (void)state;
    set_one_of_each();
    check_printed("(+ #0 (* 2 3))", "#0 + 6");
    check_printed("(upper (repeat 'ab' 8))", "'ABABABABABABABAB'");
    check_printed("(/ 1 0)", "1 / 0");
    check_printed("(case (= 1 2) (/ 1 0) 5)", "5");
    check_printed("(> #1 (- (now) '90 seconds'))", "#1 > (now() - INTERVAL '00:01:30')");
    check_printed("(and (and (in #0 1 2) (not ('is null' #2))) (like #2 'a%' '!'))",
                  "(#0 IN (1, 2)) AND (NOT (#2 IS NULL)) AND (#2 LIKE 'a%' ESCAPE '!')");
    check_printed("(case (< #0 0) (- #0) (cast (. (. #4 'a') 'b') BIGINT))",
                  "CASE WHEN #0 < 0 THEN -#0 ELSE CAST(#4.a.b AS BIGINT) END");
    assert_true(wr_expr_is_volatile(built("(+ 1 (random))")));
    assert_true(wr_expr_can_fail(built("(= (/ 1 #0) 1)")));
    assert_false(wr_expr_can_fail(built("(and (< #0 1.5) (like #2 'a%'))")));
}

static void copies_are_prepared_and_folded_again(void **state) {
    (void)state;
    set_one_of_each();
    const wr_expr *expr = built("(and (~ 'abc' #2) (> #0 0))");
    const wr_expr *replacements[] = {built("(+ #0 1)"), NULL, built("(lower '^A')")};
    const wr_expr *copy = wr_expr_substitute(&bench.builder, expr, replacements);
    assert_true(wr_expr_equal(copy, built("(and (= 1 1) (> (+ #0 1) 0))")));
    assert_false(wr_expr_equal(copy, built("(and (= 1 1) (> (+ #0 2) 0))")));
    assert_true(wr_expr_is_call(copy, "and"));
    bool used[3] = {false};
    wr_expr_mark_columns(copy, used);
    assert_true(used[0] && !used[1] && !used[2]);
}

static void only_what_never_decreases_is_monotone(void **state) {
    (void)state;
    set_one_of_each();
    static const char *const of_number[] = {"#0",
                                            "(+ 5 #0)",
                                            "(- #0 5)",
                                            "(epoch_ms (* #0 1000))",
                                            "(to_timestamp (/ #0 60))",
                                            "(time_bucket 10 #0)",
                                            "(to_timestamp #0)",
                                            "(to_timestamp (/ #0 1000.0))",
                                            "(epoch_ms (+ #0 1))"};
    static const char *const of_time[] = {"(- #1 '1 day')",
                                          "(+ '1 hour' #1)",
                                          "(time_bucket '1 month' (+ #1 '1 week'))",
                                          "(date_trunc 'day' #1 'Europe/Berlin')",
                                          "(+ (cast #1 DATE) 1)",
                                          "(epoch_ms #1)",
                                          "(cast (cast #1 DATE) TIMESTAMP)",
                                          "('at time zone' #1 '+05:30')"};
    static const char *const others[] = {"5",
                                         "(- 5 #0)",
                                         "(* #0 1000)",
                                         "(/ #0 60)",
                                         "(year #1)",
                                         "(epoch_ms (* #0 -1))",
                                         "(epoch_ms (* #0 0))",
                                         "(epoch_ms (/ 60 #0))",
                                         "(% #0 10)",
                                         "(+ #0 #0)",
                                         "(- #0)",
                                         "(abs #0)",
                                         "(time_bucket #0 100)",
                                         "(epoch_ms (round 1234 #0))",
                                         "(+ #0 (random))",
                                         "(cast #0 TEXT)",
                                         "(+ #1 '1 month')",
                                         "(hour #1)",
                                         "('at time zone' #1 'Europe/Berlin')",
                                         "(date_trunc 'day' #1 #2)",
                                         "(date_bin '1 hour' '2024-01-01' #1)",
                                         "(cast #2 TIMESTAMP)"};
    for (size_t at = 0; at < WR_COUNT(of_number); at++)
        assert_int_equal(wr_expr_monotone_column(built(of_number[at])), 0);
    for (size_t at = 0; at < WR_COUNT(of_time); at++)
        assert_int_equal(wr_expr_monotone_column(built(of_time[at])), 1);
    for (size_t at = 0; at < WR_COUNT(others); at++)
        assert_int_equal(wr_expr_monotone_column(built(others[at])), WR_NONE);
}

// Around changes of half an hour, back across midnight, at midnight, and over a whole day.
static void zoned_buckets_never_decrease(void **state) {
    (void)state;
    static const char *const changes[][2] = {
        {"Australia/Lord_Howe", "2024-04-06"}, {"Australia/Lord_Howe", "2024-10-05"},
        {"America/St_Johns", "2006-10-28"},    {"America/Havana", "2024-11-02"},
        {"America/Sao_Paulo", "2018-11-03"},   {"Pacific/Apia", "2011-12-29"}};
    static const char *const widths[] = {"7 minutes", "1 hour", "6 hours", "1 day", "1 month"};
    for (size_t at = 0; at < WR_COUNT(changes) * WR_COUNT(widths); at++) {
        const char *const *change = changes[at / WR_COUNT(widths)];
        set_column(0, "TIMESTAMP", change[1]);
        int64_t *times = bench.columns[0].i64;
        bench.size = WR_BATCH_ROWS_MAX;
        for (uint32_t row = 1; row < bench.size; row++)
            times[row] = times[row - 1] + 90 * WR_US_PER_SECOND;
        wr_buffer_printf(&bench.text, "(time_bucket '%s' #0 '%s')", widths[at % WR_COUNT(widths)],
                         change[0]);
        wr_eval eval = start_eval();
        wr_vector starts;
        assert_true(wr_eval_vector(&eval, built(bench_text()), wr_all_rows, bench.size, &starts));
        for (uint32_t row = 1; row < bench.size; row++) {
            assert_true(starts.i64[row] <= times[row]);
            assert_true(starts.i64[row] == starts.i64[row - 1] || starts.i64[row] > times[row - 1]);
        }
    }
}

// A watermark may be any int64_t.
static void times_out_of_range_fail(void **state) {
    (void)state;
    set_column(0, "BIGINT", "-9223372036854775808|9223372036854775807");
    bench.columns[1] = bench.columns[0];
    bench.columns[0].type.kind = WR_TIMESTAMP;
    bench.columns[1].type.kind = WR_DATE;
    static const char *const sources[] = {"(+ #0 '1 day')",
                                          "(- #0 '1 month')",
                                          "(time_bucket '1 week' #0)",
                                          "(+ #1 1)",
                                          "(date_trunc 'year' #0 'Asia/Tokyo')",
                                          "(time_bucket '1 day' #1)",
                                          "(cast #1 TIMESTAMP)"};
    for (size_t at = 0; at < WR_COUNT(sources); at++)
        check_values(sources[at], "!the resu|!the resu");
}

static void trees_and_results_are_bounded(void **state) {
    (void)state;
    set_one_of_each();
    const wr_expr *deep = built("#0"), *wide = deep, *chain = built("(> #0 0)"), *link = chain;
    for (int level = 0; level < 2000; level++) {
        deep = wr_expr_call(&bench.builder, WR_STR("-"), &deep, 1);
        chain = wr_expr_call(&bench.builder, WR_STR("and"), (const wr_expr *[]){chain, link}, 2);
    }
    assert_null(deep);
    assert_non_null(strstr(bench.err.message, "max_nesting"));
    assert_string_equal(values_of(chain, wr_all_rows, 1), "true");
    for (int level = 0; level < 40; level++)
        wide = wr_expr_call(&bench.builder, WR_STR("+"), (const wr_expr *[]){wide, wide}, 2);
    assert_null(wide);
    assert_non_null(strstr(bench.err.message, "parts"));

    bench.builder.limits.max_record_size = 100;
    static const char *const too_long[] = {"(repeat #2 9223372036854775807)",
                                           "(lpad #2 101)",
                                           "(replace #2 'e' #2)",
                                           "(regexp_replace #2 '.' #2 'g')",
                                           "(format '%9999999999s' #2)",
                                           "(json_array #2 #2 #2 #2)"};
    for (size_t at = 0; at < WR_COUNT(too_long); at++) check_values(too_long[at], "!the resu");

    set_column(0, "TEXT", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!|aaa");
    check_filter("(~ #0 '^(a+)+$')", "!+");
}

static bool build_and_evaluate(const char *source) {
    const wr_expr *expr = take_expr(&source);
    if (!expr) assert_int_equal(bench.err.status, WR_NO_MEMORY);
    wr_eval eval = start_eval();
    wr_vector out;
    if (!expr || !wr_eval_vector(&eval, expr, wr_all_rows, 1, &out)) return false;
    assert_int_equal(eval.failures.count, 0);
    assert_true(wr_vector_has(&out, 0) && out.booleans[0]);
    return true;
}

static void any_allocation_may_fail(void **state) {
    static const char *const sources[] = {
        "(and (~ #2 'twel.e') (~ #2 #2) (= (regexp_replace 'abc' 'b' 'x') 'axc'))",
        "(or (> (/ 1 (- #0 1)) 0) (in (upper (. (. #4 'a') 'b')) 'X\tY' #2))",
        "(< #1 (coalesce ('at time zone' #1 (case (> #0 0) 'Asia/Tokyo' #2)) #5))",
        "(ilike (concat (json_object 'a' #4) (string_split #2 ' ') (to_char #1 'Dy')) '%FRI%')"};
    for (size_t at = 0; at < WR_COUNT(sources); at++) {
        bool was_hit = true;
        for (size_t nth = 1; was_hit; nth++) {
            set_one_of_each();
            bench.size = WR_BATCH_ROWS_MAX;
            bench.budget.fail_countdown = nth;
            bool done = build_and_evaluate(sources[at]);
            was_hit = bench.budget.fail_countdown == 0;
            assert_true(done || was_hit);
            assert_ok(bench_close(state));
            assert_ok(bench_open(state));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BENCH_TEST(result_types),
        BENCH_TEST(mistakes_get_advice),
        BENCH_TEST(constants_fold_unless_they_fail),
        BENCH_TEST(copies_are_prepared_and_folded_again),
        BENCH_TEST(only_what_never_decreases_is_monotone),
        BENCH_TEST(zoned_buckets_never_decrease),
        BENCH_TEST(times_out_of_range_fail),
        BENCH_TEST(trees_and_results_are_bounded),
        BENCH_TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
