// The calls that a shell needs: finding statements, completing them, and describing inputs.
#include "check.h"
#include "engine/engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int open_engine(void **state) {
    weir_engine *engine;
    assert_ok(weir_open(&engine, NULL));
    assert_ok(weir_execute(engine,
                           "CREATE STREAM trades (price DOUBLE, \"pri ze\" TEXT);"
                           "CREATE VIEW totals AS SELECT sum(price) AS prime FROM trades;"
                           "CREATE FUNCTION primary_key(x) AS x",
                           NULL));
    *state = engine;
    return 0;
}

static int close_engine(void **state) {
    weir_close(*state);
    return 0;
}

static void expect_statement(weir_engine *engine, const char *sql, weir_status status,
                             const char *statement) {
    size_t start, end;
    assert_int_equal(weir_find_statement(engine, sql, strlen(sql), &start, &end, NULL), status);
    assert_int_equal(end - start, strlen(statement));
    assert_memory_equal(sql + start, statement, end - start);
}

static void a_statement_ends_at_its_own_semicolon(void **state) {
    expect_statement(*state, "", WEIR_WAITING, "");
    expect_statement(*state, " -- a;\n/* ; */", WEIR_WAITING, "");
    expect_statement(*state, "/* ; */ a ';' \";\" -- ;\n; b;", WEIR_OK, "a ';' \";\" -- ;\n;");
    expect_statement(*state, "a == \"\" `; b", WEIR_OK, "a == \"\" `;");
    const char *const unclosed[] = {"a", "a 'b'';", "a \";", "e'\\';", "/* /* */ ;"};
    for (size_t i = 0; i < WR_COUNT(unclosed); i++)
        expect_statement(*state, unclosed[i], WEIR_WAITING, unclosed[i]);
    assert_ok(weir_set(*state, "max_script_size", "4", NULL));
    expect_statement(*state, "'long", WEIR_BAD_SCRIPT, "'long");
}

// The cursor is at the |.
static void expect_candidates(weir_engine *engine, const char *marked, const char *replaced,
                              const char *expected) {
    char sql[128], *candidates;
    const size_t cursor = strcspn(marked, "|");
    snprintf(sql, sizeof sql, "%.*s%s", (int)cursor, marked, marked + cursor + 1);
    size_t start;
    assert_ok(weir_complete(engine, sql, strlen(sql), cursor, &start, &candidates, NULL));
    assert_string_equal(candidates, expected);
    assert_int_equal(cursor - start, strlen(replaced));
    weir_text_free(candidates);
}

static void candidates_depend_on_the_place(void **state) {
    expect_candidates(*state, "SELECT 1; cr|", "cr", "create\n");
    expect_candidates(*state, "CREATE S|", "S", "SINK\nSTREAM\n");
    expect_candidates(*state, "SELECT * FROM |", "", "totals\ntrades\n");
    expect_candidates(*state, "SELECT | FROM totals; SELECT * FROM trades", "", "prime\n");
    expect_candidates(*state, "SELECT t.PR| FROM trades t", "PR", "\"pri ze\"\nprice\n");
    expect_candidates(*state, "SELECT \"pric|", "\"pric", "\"price\"\n");
    expect_candidates(*state, "SELECT prim|", "prim", "primary_key\nprime\n");
    expect_candidates(*state, "CREATE STREAM s WITH (header = true, e|", "e",
                      "element\nencoding\n");
    expect_candidates(*state, "CREATE SINK s WITH (ex|", "ex", "excel\n");
    expect_candidates(*state, "SELECT '/|", "'/", "");
    expect_candidates(*state, "SELECT /* pri|", "", "");
    expect_candidates(*state, "SELECT -- pri|", "", "");
}

static void describing_survives_every_failed_allocation(void **state) {
    weir_engine *engine = *state;
    char path[] = "/tmp/weir-test-XXXXXX", *expected, *sql = NULL;
    const int file = mkstemp(path);
    assert_true(dprintf(file, "ts,a b\n2024-03-01,1\n") > 0);
    close(file);
    const char *const options[] = {"null=\t", NULL};
    assert_ok(weir_describe_input(engine, path, options, NULL, &expected, NULL));
    for (size_t nth = 1; !sql; nth++) {
        engine->budget.fail_countdown = nth;
        const weir_status status = weir_describe_input(engine, path, options, NULL, &sql, NULL);
        assert_int_equal(status, sql ? WEIR_OK : WEIR_NO_MEMORY);
    }
    engine->budget.fail_countdown = 0;
    assert_string_equal(sql, expected);
    weir_text_free(sql);
    weir_text_free(expected);
    unlink(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_statement_ends_at_its_own_semicolon, open_engine,
                                        close_engine),
        cmocka_unit_test_setup_teardown(candidates_depend_on_the_place, open_engine, close_engine),
        cmocka_unit_test_setup_teardown(describing_survives_every_failed_allocation, open_engine,
                                        close_engine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
