// A database's statements as the parser gives them, and the rewriting of clients' queries.
#include "check.h"
#include "sql/command.h"
#include "sql/rewrite.h"

typedef struct {
    wr_budget budget;
    wr_pool pool;
    wr_arena arena;
    wr_ast_script script;
    wr_error err;
    size_t offset;
} parsing;

static void start(parsing *p) {
    *p = (parsing){0};
    wr_pool_init(&p->pool, &p->budget);
    p->arena.pool = &p->pool;
}

static void finish(parsing *p) {
    wr_arena_clear(&p->arena);
    wr_pool_destroy(&p->pool);
    assert_int_equal(p->budget.used, 0);
}

static wr_status parse(parsing *p, wr_str sql) {
    return wr_parse_statement(sql, &p->offset, &WR_DEFAULT_LIMITS, &p->arena, &p->script, &p->err);
}

static const wr_ast_statement *parsed(parsing *p, const char *sql) {
    p->offset = 0;
    if (parse(p, wr_str_of(sql)) != WR_OK) fail_msg("%s: %s", sql, p->err.message);
    assert_int_equal(p->offset, strlen(sql));
    return p->script.statements.items[0];
}

static bool is(wr_str text, const char *expected) {
    return wr_str_equal(text, wr_str_of(expected));
}

static const struct {
    const char *sql;
    wr_command_kind kind;
    const char *name;
} commands[] = {
    {"INSERT INTO public.t AS x (a, b) VALUES (1, DEFAULT), ($1, -2) ON CONFLICT (a) DO UPDATE "
     "SET b = excluded.b WHERE x.b < 3",
     WR_COMMAND_INSERT, "t"},
    {"insert into t (select 1) on conflict do nothing", WR_COMMAND_INSERT, "t"},
    {"INSERT INTO t VALUES ($1) UNION ALL SELECT 2", WR_COMMAND_INSERT, "t"},
    {"INSERT INTO t DEFAULT VALUES", WR_COMMAND_INSERT, "t"},
    {"UPDATE t x SET a = a + 1, (b, c) = (1, DEFAULT) WHERE x.a > 0", WR_COMMAND_UPDATE, "t"},
    {"DELETE FROM ONLY \"T\" WHERE a IN (SELECT 1)", WR_COMMAND_DELETE, "T"},
    {"TRUNCATE TABLE a, b RESTART IDENTITY", WR_COMMAND_TRUNCATE, "a"},
    {"PUNCTUATE s $j${\"id\": 7}$j$", WR_COMMAND_PUNCTUATE, "s"},
    {"COPY t (a) FROM STDIN WITH (FORMAT csv, HEADER match, FREEZE on)", WR_COMMAND_COPY_FROM, "t"},
    {"COPY t TO STDOUT WITH CSV HEADER DELIMITER AS ';'", WR_COMMAND_COPY_TO, "t"},
    {"COPY (SUBSCRIBE TO s WITH (snapshot = false)) TO STDOUT", WR_COMMAND_COPY_TO, ""},
    {"SUBSCRIBE s", WR_COMMAND_SUBSCRIBE, "s"},
    {"SUBSCRIBE SELECT a FROM s EMIT CHANGES WITH (SNAPSHOT)", WR_COMMAND_SUBSCRIBE, ""},
    {"EXPLAIN (FORMAT json) CREATE OR REPLACE MATERIALIZED VIEW v WITH (retain = '1 hour') AS "
     "SELECT 1",
     WR_COMMAND_EXPLAIN, ""},
    {"DROP FUNCTION IF EXISTS f(int), g CASCADE", WR_COMMAND_DROP, "f"},
    {"SHOW MATERIALIZED VIEWS", WR_COMMAND_LIST, ""},
    {"SHOW CREATE TABLE t", WR_COMMAND_SHOW_CREATE, "t"},
    {"SHOW CREATE stream", WR_COMMAND_SHOW_CREATE, "stream"},
    {"SHOW TIME ZONE", WR_COMMAND_SHOW, "timezone"},
    {"SET SESSION a.b TO x, 'y'", WR_COMMAND_SET, "a.b"},
    {"SET search_path = DEFAULT", WR_COMMAND_RESET, "search_path"},
    {"DISCARD ALL", WR_COMMAND_DISCARD, "all"},
    {"DEALLOCATE PREPARE p", WR_COMMAND_DEALLOCATE, "p"},
    {"START TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY", WR_COMMAND_BEGIN, ""},
    {"END WORK", WR_COMMAND_COMMIT, ""},
    {"RELEASE \"_pg3_1\"", WR_COMMAND_RELEASE, "_pg3_1"},
    {"DECLARE c NO SCROLL CURSOR WITH HOLD FOR SUBSCRIBE s", WR_COMMAND_DECLARE, "c"},
    {"FETCH FORWARD 10 FROM c", WR_COMMAND_FETCH, "c"},
    {"FETCH next", WR_COMMAND_FETCH, "next"},
    {"CLOSE ALL", WR_COMMAND_CLOSE, ""},
    {"BACKUP TO 'copy'", WR_COMMAND_BACKUP, ""},
    {"CREATE USER u WITH ROLE read PASSWORD 'x'", WR_COMMAND_CREATE_USER, "u"},
    {"CREATE TOKEN k FOR u", WR_COMMAND_CREATE_TOKEN, "k"},
};

static void each_statement_has_its_kind_and_name(void **state) {
    (void)state;
    parsing p;
    start(&p);
    for (size_t i = 0; i < WR_COUNT(commands); i++) {
        const wr_ast_statement *statement = parsed(&p, commands[i].sql);
        if (statement->command->kind != commands[i].kind ||
            !is(statement->name.text, commands[i].name))
            fail_msg("%s", commands[i].sql);
    }
    finish(&p);
}

// The text is copied without a terminator, so that a sanitizer sees any read past its end.
static void no_part_of_a_statement_upsets_the_parser(void **state) {
    (void)state;
    for (size_t i = 0; i < WR_COUNT(commands); i++) {
        for (size_t size = 1; commands[i].sql[size]; size++) {
            parsing p;
            start(&p);
            char *text = wr_alloc(&p.budget, size);
            assert_non_null(text);
            memcpy(text, commands[i].sql, size);
            const wr_status status = parse(&p, (wr_str){text, size});
            assert_in_range(status, WR_OK, WR_BAD_SCRIPT);
            if (status)
                assert_true(p.err.at.data >= text && p.err.at.data + p.err.at.size <= text + size);
            wr_free(&p.budget, text, size);
            finish(&p);
        }
    }
}

static void memory_may_run_out_anywhere(void **state) {
    (void)state;
    for (size_t i = 0; i < WR_COUNT(commands); i++) {
        wr_status status = WR_NO_MEMORY;
        for (size_t fail_at = 1; status == WR_NO_MEMORY; fail_at++) {
            parsing p;
            start(&p);
            p.budget.fail_countdown = fail_at;
            status = parse(&p, wr_str_of(commands[i].sql));
            finish(&p);
        }
        assert_int_equal(status, WR_OK);
    }
}

static void one_statement_is_taken_at_a_time(void **state) {
    (void)state;
    const wr_str sql = WR_STR("; SELECT ';', $a$;$$ $a$ /* ; */; CHECKPOINT;; -- \xFF");
    parsing p;
    start(&p);
    assert_int_equal(parse(&p, sql), WR_OK);
    assert_true(is(p.script.statements.items[0]->query->items.items[1].expr->text, ";$$ "));
    assert_int_equal(parse(&p, sql), WR_OK);
    assert_true(is(p.script.statements.items[0]->at, "CHECKPOINT"));
    assert_int_equal(parse(&p, sql), WR_BAD_SCRIPT);
    assert_int_equal(parse(&p, (wr_str){sql.data, sql.size - 1}), WR_OK);
    assert_int_equal(p.script.statements.count, 0);
    assert_int_equal(p.offset, sql.size - 1);
    finish(&p);
}

static void options_get_their_values(void **state) {
    (void)state;
    parsing p;
    start(&p);
    wr_ast_copy copy = parsed(&p, "COPY t FROM STDIN")->command->copy;
    assert_true(copy.delimiter == '\t' && is(copy.null, "\\N") && !copy.header);
    copy = parsed(&p, "COPY t FROM STDIN CSV HEADER QUOTE '|' NULL AS 'NA'")->command->copy;
    assert_true(copy.delimiter == ',' && copy.escape == '|' && is(copy.null, "NA") && copy.header);
    copy = parsed(&p, "COPY t FROM STDIN (FORMAT 'CSV', HEADER false)")->command->copy;
    assert_true(strcmp(copy.format, "csv") == 0 && is(copy.null, "") && !copy.header);
    assert_true(is(parsed(&p, "SET DateStyle = ISO, 'MDY'")->command->value->text, "ISO, MDY"));
    assert_int_equal(parsed(&p, "FETCH ALL IN c")->command->count, WR_FETCH_ALL);

    const wr_ast_statement *table = parsed(
        &p, "CREATE TABLE IF NOT EXISTS t (a int4 DEFAULT 1 + 1 NOT NULL, b varchar(9) NULL, "
            "constraint jsonb, CONSTRAINT t_pkey PRIMARY KEY (a))");
    assert_true(table->if_not_exists && table->columns.count == 3 && table->primary_key.count == 1);
    assert_true(table->columns.items[0].not_null && !table->columns.items[1].not_null);
    assert_true(is(table->columns.items[0].default_value->at, "1 + 1"));
    finish(&p);
}

static void errors_mark_the_fault(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"INSERT INTO t (a, A) VALUES (1, 2)", "A", "given twice"},
        {"INSERT INTO t VALUES (1) RETURNING a", "RETURNING", "not supported yet"},
        {"DELETE FROM t RETURNING a", "RETURNING", "not supported yet"},
        {"UPDATE t SET a = 1, a = 2", "a", "given twice"},
        {"UPDATE t SET a = 1 FROM u", "FROM", "not supported yet"},
        {"DELETE FROM weir.queries", "weir", "only the schema public"},
        {"COPY t FROM '/etc/passwd'", "'/etc/passwd'", "expected STDIN"},
        {"COPY t TO PROGRAM 'ls'", "PROGRAM", "expected STDOUT"},
        {"COPY t FROM STDIN (QUOTE '|')", "QUOTE", "has no option"},
        {"COPY t FROM STDIN (DELIMITER 'ab')", "'ab'", "one character"},
        {"CREATE VIEW v AS SELECT $1", "$1", "cannot hold a parameter"},
        {"SELECT $0", "$0", "numbered from"},
        {"SELECT $99999999999", "$99999999999", "numbered from"},
        {"SELECT $a$ x $b$", "$a$", "never closed"},
        {"CREATE TABLE t (a INT CHECK (a > 0))", "CHECK", "not supported yet"},
        {"CREATE USER u ROLE boss", "boss", "there is no role"},
        {"FETCH BACKWARD 1 FROM c", "BACKWARD", "not supported yet"},
    };
    for (size_t i = 0; i < WR_COUNT(cases); i++) {
        parsing p;
        start(&p);
        if (parse(&p, wr_str_of(cases[i][0])) != WR_BAD_SCRIPT || !is(p.err.at, cases[i][1]) ||
            !strstr(p.err.message, cases[i][2]))
            fail_msg("%s: %s", cases[i][0], p.err.message);
        finish(&p);
    }
}

static void shapes_match_by_tokens(void **state) {
    (void)state;
    static const wr_sql_rewrite rewrites[] = {{"(", "f(${a}, ${b})", "g(${b},${a})"},
                                              {"cut", "cut ${a}", "done"}};
    static const char *const cases[][2] = {
        {"x pg_catalog . F/**/((1,2),[3,4]) y", "x  g([3,4],(1,2))  y"},
        {"f(1,2)+f(3,4)", " g(2,1) + g(4,3) "},
        {"'f(1,2)' f(1) (f(1), 2)", "'f(1,2)' f(1) (f(1), 2)"},
        {"a cut b (c); d", "a  done ; d"},
    };
    for (size_t i = 0; i < WR_COUNT(cases); i++) {
        wr_buffer text = {0};
        wr_buffer_add_text(&text, cases[i][0]);
        wr_sql_apply_rewrites(&text, rewrites, WR_COUNT(rewrites));
        assert_string_equal(wr_buffer_text(&text), cases[i][1]);
        wr_buffer_free(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_statement_has_its_kind_and_name),
        cmocka_unit_test(no_part_of_a_statement_upsets_the_parser),
        cmocka_unit_test(memory_may_run_out_anywhere),
        cmocka_unit_test(one_statement_is_taken_at_a_time),
        cmocka_unit_test(options_get_their_values),
        cmocka_unit_test(errors_mark_the_fault),
        cmocka_unit_test(shapes_match_by_tokens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
