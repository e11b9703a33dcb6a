// The evaluator and the operators' kernels.
#include "expr/divider.h"
#include "expr_workbench.h"

#define MAX "9223372036854775807"
#define MIN "-9223372036854775808"
#define NINES "99999999999999999999999999999999999999"

static void bigints_fail_only_their_own_row(void **state) {
    (void)state;
    set_column(0, "BIGINT", "7|-7|NULL|" MAX "|" MIN "|1");
    set_column(1, "BIGINT", "2|2|0|2|-1|0");
    check_values("(+ #0 #1)", "9|-5|NULL|!overflow|!overflow|1");
    check_values("(- 1 #0)", "-6|8|NULL|-9223372036854775806|!overflow|0");
    check_values("(* #0 2)", "14|-14|NULL|!overflow|!overflow|2");
    check_values("(/ #0 #1)", "3|-3|NULL|4611686018427387903|!overflow|!division");
    check_values("(% #0 #1)", "1|-1|NULL|1|0|!division");
    check_values("(% #0 3)", "1|-1|NULL|1|-2|1");
    check_values("(/ #1 -2)", "-1|-1|0|-1|0|0");
    check_values("(abs #0)", "7|7|NULL|" MAX "|!overflow|1");
}

static uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed ^ *seed >> 29;
}

static void check_divisor(int64_t divisor, uint64_t *seed) {
    wr_divider divider = wr_divider_of(divisor);
    int64_t top = INT64_MAX / divisor * divisor, any = (int64_t)next_random(seed);
    const int64_t values[] = {0,       1,    -1,      divisor,   divisor - 1, -divisor, top,
                              top - 1, -top, 1 - top, INT64_MAX, INT64_MIN,   any,      any / 999};
    for (size_t at = 0; at < WR_COUNT(values); at++) {
        assert_int_equal(wr_divider_truncate(divider, values[at]), values[at] / divisor);
        assert_int_equal(wr_divider_floor(divider, values[at]), wr_floor_div(values[at], divisor));
    }
}

static void the_divider_is_exact(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int shift = 0; shift < 63; shift++) {
        int64_t power = INT64_C(1) << shift;
        check_divisor(power, &seed);
        check_divisor(power + 1, &seed);
        check_divisor(power - 1 + power, &seed);
        for (int turn = 0; turn < 1000; turn++)
            check_divisor(power + (int64_t)(next_random(&seed) % (uint64_t)power), &seed);
    }
}

static void doubles_order_nan_last(void **state) {
    (void)state;
    set_column(0, "DOUBLE", "1.5|NaN|Infinity|-0.0|1e308|NULL");
    check_filter("(> #0 1)", "+++-+-");
    check_filter("(> 1 #0)", "---+--");
    check_filter("(= #0 #0)", "+++++-");
    check_filter("(< #0 'NaN')", "+-+++-");
    check_filter("(>= #0 'NaN')", "-+----");
    check_filter("(in #0 0 'NaN' 1.5)", "++-+--");
    check_values("(* #0 10)", "15.0|NaN|Infinity|-0.0|!overflow|NULL");
    check_values("(/ 3 #0)", "2.0|NaN|0.0|!division|2.9999999999999997e-308|NULL");
    check_values("(greatest #0 2)", "2.0|NaN|Infinity|2.0|1e+308|2.0");
}

static void decimals_are_exact_or_fail(void **state) {
    (void)state;
    set_column(0, "DECIMAL:10:2", "0.10|-2.50|NULL|99999999.99");
    set_column(1, "DECIMAL:38:0", "1|-" NINES "|0|" NINES);
    check_values("(* #0 0.05)", "0.0050|-0.1250|NULL|4999999.9995");
    check_values("(round (* #0 0.05) 2)", "0.01|-0.13|NULL|5000000.00");
    check_values("(+ #0 1)", "1.10|-1.50|NULL|100000000.99");
    check_values("(/ #0 4)", "0.025|-0.625|NULL|24999999.9975");
    check_values("(cast #0 BIGINT)", "0|-3|NULL|100000000");
    check_values("(+ #1 #1)", "2|!overflow|0|!overflow");
    check_values("(* #1 #1)", "1|!overflow|0|!overflow");
    check_values("(- #1 1)", "0|!overflow|-1|99999999999999999999999999999999999998");
    check_filter("(< #0 #1)", "+--+"); // no type holds both, yet nothing fails
    check_filter("(= #0 '0.101')", "----");
}

static void discarded_rows_raise_no_error(void **state) {
    (void)state;
    set_column(0, "BIGINT", "0|1|20|NULL|0");
    set_column(1, "BOOLEAN", "false|true|true|true|NULL");
    check_filter("(> (/ 10 #0) 1)", "!+--!");
    check_filter("(and (<> #0 0) (> (/ 10 #0) 1))", "-+---");
    check_filter("(and (> (/ 10 #0) 1) (<> #0 0))", "-+---");
    check_filter("(and (> (/ 10 #0) 1) #1)", "-+---");
    check_filter("(and (> (/ 10 #0) 1) (< #0 5))", "!+--!");
    check_filter("(or (> (/ 10 #0) 1) (not #1))", "++--!");
    check_filter("(or (and (> (/ 10 #0) 1) #1) (= #0 20))", "-++--");
    check_values("(and (> (/ 10 #0) 1) #1)", "false|true|false|NULL|!division");
    check_values("(or (> (/ 10 #0) 1) (= #0 0))", "true|true|false|NULL|true");
    check_values("(case (= #0 0) -1 #1 (/ 10 #0) (/ 1 0))", "-1|10|0|NULL|-1");
    check_values("(case (= #0 1) (/ 1 0) 5)", "5|!division|5|5|5");
    check_values("(coalesce #0 (/ 1 0))", "0|1|20|!division|0");
}

static void a_failure_is_not_a_null(void **state) {
    (void)state;
    set_column(0, "BIGINT", "0|1");
    check_values("(coalesce (/ 1 #0) 5)", "!division|1");
    check_values("(try_cast (/ 1 #0) DECIMAL:1:1)", "!division|NULL");
    check_filter("('is null' (/ 1 #0))", "!-");
    check_filter("(and ('is true' (= (/ 1 #0) 1)) (< #0 5))", "!+");
}

static void logic_has_three_values(void **state) {
    (void)state;
    set_column(0, "BOOLEAN", "t|t|t|f|f|NULL");
    set_column(1, "BOOLEAN", "t|f|NULL|f|NULL|NULL");
    check_values("(and #0 #1)", "true|false|NULL|false|false|NULL");
    check_values("(or #1 #0)", "true|true|true|false|NULL|NULL");
    check_values("('is distinct from' #0 #1)", "false|true|true|false|true|false");
    check_values("('is false' #1)", "false|true|false|true|false|false");
    set_column(0, "TEXT", "a|a text past twelve bytes|a text past twelve bytez|NULL|b");
    check_values("(in #0 'a' 'a text past twelve bytes')", "true|true|false|NULL|false");
    check_values("(in #0 'a' NULL)", "true|NULL|NULL|NULL|NULL");
    check_values("(in 'b' #0 'c')", "false|false|false|NULL|true");
    check_filter("(< #0 'a text past twelve bytez')", "++---");
}

static void a_long_in_list(void **state) {
    (void)state;
    set_column(0, "BIGINT", "0|1|29997|30000|NULL");
    static const wr_expr *args[10001];
    args[0] = built("#0");
    for (uint32_t at = 1; at < WR_COUNT(args); at++) {
        wr_value value = {WR_TYPE(WR_BIGINT), .as.i64 = 3 * (at - 1)};
        args[at] = wr_expr_constant(&bench.builder, value);
    }
    const wr_expr *in = wr_expr_call(&bench.builder, WR_STR("in"), args, WR_COUNT(args));
    assert_string_equal(values_of(in, wr_all_rows, 5), "true|false|true|false|NULL");
}

static void paths_take_the_type_of_their_context(void **state) {
    (void)state;
    set_column(0, "JSON",
               "{\"a\":1.5}|{\"A\":9007199254740993}|{\"a\":null}|[]|{\"a\":\"7\"}|{\"a\":1e300}|{"
               "\"a\":1e-40}|{\"a\":\"x\"}");
    check_values("(. #0 'a')", "1.5|9007199254740993|NULL|NULL|7|1e300|1e-40|x");
    check_filter("(> (. #0 'a') 1)", "++--++-!");
    check_filter("(> (. #0 'a') 0)", "++--+++!");
    check_filter("(= (. #0 'a') 9007199254740992)", "-------!");
    check_filter("(in (. #0 'a') 7 9007199254740993)", "-+--+--!");
    check_filter("(= (. #0 'a') 'x')", "-------+");
    check_filter("(= (-> #0 'a') '\"x\"')", "-------+");
    check_values("(* (. #0 'a') 2)",
                 "3.0|1.8014398509481984e+16|NULL|NULL|14.0|2e+300|2e-40|!'x' is n");
    check_values("(try_cast (. #0 'a') BIGINT)", "2|9007199254740993|NULL|NULL|7|NULL|0|NULL");
    check_values("(-> #0 'a')", "1.5|NULL|null|NULL|\"7\"|1e300|1e-40|\"x\"");
    set_column(0, "JSON", "{\"a\":9,\"b\":10}|{\"a\":\"9\",\"b\":\"10\"}|{\"a\":1}");
    check_values("(< (. #0 'a') (. #0 'b'))", "true|false|NULL");
}

// `values` ascend, and end with NULL.
static void check_sort_keys(const char *type, const char *values) {
    set_column(0, type, values);
    for (int flags = 0; flags < 4; flags++) {
        wr_order_term inner = {built("#0"), flags & 1, flags & 2};
        wr_order_term terms[] = {{.expr = wr_expr_sort_key(&bench.builder, &inner, 1)},
                                 {.expr = built("(random)")}};
        wr_eval eval = start_eval();
        wr_vector keys;
        assert_true(wr_eval_vector(&eval, wr_expr_sort_key(&bench.builder, terms, 2), wr_all_rows,
                                   bench.size, &keys));
        assert_null(keys.valid);
        for (uint32_t b = 1; b < bench.size; b++) {
            for (uint32_t a = 0; a < b; a++) {
                bool a_first = b == bench.size - 1 ? !inner.nulls_first : !inner.descending;
                int order =
                    wr_str_compare(wr_text_str(&keys.texts[a]), wr_text_str(&keys.texts[b]));
                assert_int_equal(order < 0, a_first);
            }
        }
    }
}

static void sort_keys_keep_order(void **state) {
    (void)state;
    check_sort_keys("BOOLEAN", "f|t|NULL");
    check_sort_keys("BIGINT", MIN "|-1|0|255|256|" MAX "|NULL");
    check_sort_keys("DOUBLE", "-Infinity|-2|-1e-300|0|1e-300|3|Infinity|NaN|NULL");
    check_sort_keys("DECIMAL:38:0", "-" NINES "|-1|0|18446744073709551616|" NINES "|NULL");
    check_sort_keys("TEXT", "|a|a\x01|ab|abcdefghijklmnop|b|é|NULL");
    check_sort_keys("JSON", "\"a\"|1|[]|NULL");
    check_sort_keys("DATE", "0001-01-01|1970-01-01|9999-12-31|NULL");
    check_sort_keys("TIMESTAMP", "1969-12-31 23:59:59|1970-01-01|NULL");
    check_sort_keys("INTERVAL", "-1 month|1 day|25 hours|1 month|31 days|NULL");

    set_column(0, "BIGINT", MIN "|-1|-1|-1|0|NULL");
    set_column(1, "BIGINT", "5|-3|2|NULL|" MIN "|0");
    wr_eval eval = start_eval();
    wr_vector pairs;
    assert_true(wr_eval_vector(&eval, wr_expr_sort_pair(&bench.builder, built("#0"), built("#1")),
                               wr_all_rows, bench.size, &pairs));
    for (uint32_t row = 1; row < bench.size; row++)
        assert_true(pairs.i128[row - 1] < pairs.i128[row]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BENCH_TEST(bigints_fail_only_their_own_row),
        BENCH_TEST(the_divider_is_exact),
        BENCH_TEST(doubles_order_nan_last),
        BENCH_TEST(decimals_are_exact_or_fail),
        BENCH_TEST(discarded_rows_raise_no_error),
        BENCH_TEST(a_failure_is_not_a_null),
        BENCH_TEST(logic_has_three_values),
        BENCH_TEST(a_long_in_list),
        BENCH_TEST(paths_take_the_type_of_their_context),
        BENCH_TEST(sort_keys_keep_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
