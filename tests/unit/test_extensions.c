// Adding extensions through the API: what is refused, who owns what, and running out of memory.
// tests/test_extensions.py has what they compute.
#include "embedding.h"

#include <stdlib.h>

typedef struct {
    int freed;
    atomic_int states;
    struct ArrowArray moved;
} witness;

static void note_freed(void *context) {
    ((witness *)context)->freed++;
}

static weir_status echo(weir_call *call, struct ArrowArray *arguments) {
    return weir_call_return(call, NULL, arguments->children[0]);
}

static weir_function function_named(const char *name, witness *seen) {
    return (weir_function){.size = sizeof(weir_function),
                           .name = name,
                           .context = seen,
                           .free_context = note_freed,
                           .argument_types = "BIGINT",
                           .result_type = "int8",
                           .apply = echo};
}

static void expect_refusal(weir_engine *engine, const weir_function *function, const char *part) {
    weir_error *error = NULL;
    witness *seen = function->context;
    const int before = seen->freed;
    expect_error(weir_add_function(engine, function, &error), WEIR_BAD_SCRIPT, &error, part);
    assert_int_equal(seen->freed, before + 1);
}

static void bad_definitions_are_refused_and_their_contexts_freed(void **state) {
    static witness seen;
    static const char *const cases[][4] = {
        {NULL, "", "TEXT", "not a name"},
        {"2x", "", "TEXT", "not a name"},
        {"a|b", "", "TEXT", "not a name"},
        {"Lower", "", "TEXT", "Weir's own"},
        {"sum", "", "TEXT", "Weir's own"},
        {"lag", "", "TEXT", "Weir's own"},
        {"cast", "", "TEXT", "Weir's own"},
        {"select", "", "TEXT", "Weir's own"},
        {"row_seq", "", "TEXT", "Weir's own"},
        {"f", "", NULL, "no result_type"},
        {"f", "", "TEXT, TEXT", "at most 1 type"},
        {"f", "DUBBLE", "TEXT", "expected a type"},
        {"f", "TEXT,", "TEXT", "argument_types"},
        {"f", "TEXT TEXT", "TEXT", "argument_types"},
        {"f", "'\xff", "TEXT", "argument_types"},
        {"f", "DECIMAL(99)", "TEXT", "precision"},
        {"TAKEN", "INTEGER", "TEXT", "already one"},
    };
    weir_function function = function_named("taken", &seen);
    assert_ok(weir_add_function(*state, &function, NULL));
    for (size_t i = 0; i < WR_COUNT(cases); i++) {
        function.name = cases[i][0];
        function.argument_types = cases[i][1];
        function.result_type = cases[i][2];
        expect_refusal(*state, &function, cases[i][3]);
    }
    function = function_named("f", &seen);
    function.flags = WEIR_ENDLESS;
    expect_refusal(*state, &function, "flag");
    function.apply = NULL;
    expect_refusal(*state, &function, "needs the callback apply");
}

static void a_definition_may_be_longer_if_the_rest_is_unused(void **state) {
    static witness seen;
    struct {
        weir_function known;
        uint64_t later;
    } longer = {function_named("f", &seen), 1};
    longer.known.size = sizeof longer;
    expect_refusal(*state, &longer.known, "fields that this version of Weir lacks");
    longer.later = 0;
    assert_ok(weir_add_function(*state, &longer.known, NULL));

    weir_error *error = NULL;
    longer.known.size = 0;
    expect_error(weir_add_function(*state, &longer.known, &error), WEIR_BAD_SCRIPT, &error, "size");
    expect_error(weir_add_source(*state, NULL, &error), WEIR_BAD_SCRIPT, &error, "missing");
}

static weir_status keep_arguments(weir_call *call, struct ArrowArray *arguments) {
    witness *seen = weir_call_context(call);
    seen->moved = *arguments;
    arguments->release = NULL;
    return echo(call, &seen->moved);
}

static void a_definition_is_copied_and_belongs_to_one_engine(void **other) {
    witness seen = {0};
    weir_engine *engine;
    assert_ok(weir_open(&engine, NULL));
    char name[] = "kept";
    weir_function function = function_named(name, &seen);
    function.apply = keep_arguments;
    assert_ok(weir_add_function(engine, &function, NULL));
    memset(name, 'x', 4);
    memset(&function, 0, sizeof function);

    weir_query *query = start(engine, STREAM "SELECT kept(v) FROM s");
    assert_ok(push_row(engine, 1, 42));
    expect_rows(query, "42;", WEIR_WAITING);
    weir_query_close(query);
    char *words;
    assert_ok(weir_complete(engine, "SELECT kep", 10, 10, &(size_t){0}, &words, NULL));
    assert_string_equal(words, "kept\n");
    weir_text_free(words);
    assert_int_equal(seen.freed, 0);
    weir_close(engine);
    assert_int_equal(seen.freed, 1);
    assert_int_equal(*(const int64_t *)seen.moved.children[0]->buffers[1], 42);
    seen.moved.release(&seen.moved);

    weir_error *error = NULL;
    query = prepare(*other, "SELECT kept(1)");
    expect_error(weir_query_start(query, &error), WEIR_BAD_SCRIPT, &error, "no function 'kept'");
    weir_query_close(query);
}

// ---- A count, whose states are themselves counted

static weir_status count_init(weir_call *call, void *state) {
    if (weir_call_charge(call, state, 100) < 0) return WEIR_NO_MEMORY;
    ((witness *)weir_call_context(call))->states++;
    return WEIR_OK;
}

static void count_destroy(void *context, void *state) {
    (void)state;
    ((witness *)context)->states--;
}

static weir_status count_update(weir_call *call, void *const *states, struct ArrowArray *rows) {
    (void)call;
    for (int64_t row = 0; row < rows->length; row++) ++*(int64_t *)states[row];
    return WEIR_OK;
}

static weir_status count_merge(weir_call *call, void *const *into, const void *const *from,
                               size_t count) {
    (void)call;
    for (size_t i = 0; i < count; i++) *(int64_t *)into[i] += *(const int64_t *)from[i];
    return WEIR_OK;
}

static weir_status count_finish(weir_call *call, const void *const *states, size_t count) {
    int64_t *results = weir_call_scratch(call, count * sizeof *results);
    if (!results) return WEIR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) results[i] = *(const int64_t *)states[i];
    const void *buffers[] = {NULL, results};
    return weir_call_return(
        call, NULL,
        &(struct ArrowArray){.length = (int64_t)count, .n_buffers = 2, .buffers = buffers});
}

static weir_status count_step(weir_call *call, void *const *states, struct ArrowArray *rows) {
    count_update(call, states, rows);
    return echo(call, rows);
}

static weir_status digits_open(weir_call *call, const void *position, size_t size, void **reader) {
    (void)position, (void)size, (void)reader;
    ((witness *)weir_call_context(call))->states++;
    return WEIR_OK;
}

static weir_status digits_read(weir_call *call, void *reader) {
    (void)reader;
    const void *buffers[] = {NULL, (const int64_t[]){0, 1, 2, 3}};
    struct ArrowArray column = {.length = 4, .n_buffers = 2, .buffers = buffers};
    const struct ArrowArray rows = {.length = 4,
                                    .n_buffers = 1,
                                    .buffers = buffers,
                                    .n_children = 1,
                                    .children = (struct ArrowArray *[]){&column}};
    return weir_call_return(call, NULL, &rows) < 0 ? WEIR_FAILED : WEIR_DONE;
}

static weir_status add_all(weir_engine *engine, witness *seen) {
    const weir_function function = function_named("same", seen);
    const weir_aggregate aggregate = {.size = sizeof aggregate,
                                      .name = "rows_of",
                                      .flags = WEIR_SERIAL,
                                      .context = seen,
                                      .result_type = "BIGINT",
                                      .state_size = sizeof(int64_t),
                                      .init = count_init,
                                      .destroy = count_destroy,
                                      .update = count_update,
                                      .merge = count_merge,
                                      .finish = count_finish};
    const weir_stateful_function stateful = {.size = sizeof stateful,
                                             .name = "counted",
                                             .context = seen,
                                             .argument_types = "BIGINT",
                                             .result_type = "BIGINT",
                                             .state_size = sizeof(int64_t),
                                             .init = count_init,
                                             .destroy = count_destroy,
                                             .step = count_step};
    const weir_source source = {.size = sizeof source,
                                .name = "digits",
                                .context = seen,
                                .option_names = "base",
                                .open = digits_open,
                                .read = digits_read,
                                .close = count_destroy};
    weir_status status = weir_add_function(engine, &function, NULL);
    if (status == WEIR_OK) status = weir_add_aggregate(engine, &aggregate, NULL);
    if (status == WEIR_OK) status = weir_add_stateful_function(engine, &stateful, NULL);
    return status == WEIR_OK ? weir_add_source(engine, &source, NULL) : status;
}

static void closing_a_query_midway_destroys_its_states(void **state) {
    static witness seen;
    assert_ok(add_all(*state, &seen));
    weir_query *query =
        start(*state, "SELECT c, rows_of() FROM (SELECT counted(v) OVER (PARTITION BY v) AS c "
                      "FROM s) GROUP BY c");
    for (int64_t v = 0; v < 5; v++) assert_ok(push_row(*state, v, v));
    expect_rows(query, "", WEIR_WAITING);
    assert_int_equal(seen.states, 10);
    weir_query_close(query);
    assert_int_equal(seen.states, 0);

    weir_error *error = NULL;
    weir_function clash = function_named("rows_of", &seen);
    expect_error(weir_add_function(*state, &clash, &error), WEIR_BAD_SCRIPT, &error, "that name");
    clash.name = "digits"; // a source's name is apart
    assert_ok(weir_add_function(*state, &clash, NULL));
}

static void any_allocation_may_fail(void **unused) {
    (void)unused;
    static const char sql[] =
        "CREATE STREAM d (n BIGINT, WATERMARK FOR n AS n) WITH (connector = 'digits', base = 10);"
        "SELECT rows_of(), sum(c) FROM (SELECT n, counted(same(n)) OVER (ORDER BY n) AS c FROM d) "
        "[RANGE 4 SLIDE 2]";
    for (size_t nth = 1;; nth++) {
        witness seen = {0};
        weir_engine *engine;
        weir_query *query = NULL;
        wr_buffer text = {0};
        assert_ok(weir_open(&engine, NULL));
        assert_ok(weir_set(engine, "threads", "1", NULL));
        engine->budget.is_unpooled = engine->pool.is_unpooled = true;
        engine->budget.fail_countdown = nth;
        weir_status status = add_all(engine, &seen);
        if (status == WEIR_OK) status = weir_prepare(engine, sql, strlen(sql), &query, NULL);
        if (status == WEIR_OK) status = weir_query_run(query, collect, &text, NULL);
        const bool has_failed = engine->budget.fail_countdown == 0;
        if (query) {
            const size_t before = engine->budget.used - query->budget.used;
            weir_query_close(query);
            assert_true(engine->budget.used <= before);
        }
        weir_close(engine);
        assert_int_equal(seen.states, 0);
        assert_int_equal(seen.freed, 1);
        if (status == WEIR_OK) assert_string_equal(wr_buffer_text(&text), "2,1;4,6;2,5;");
        assert_true(status == WEIR_OK || (has_failed && status == WEIR_NO_MEMORY));
        wr_buffer_free(&text);
        if (!has_failed) break;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENGINE_TEST(bad_definitions_are_refused_and_their_contexts_freed),
        ENGINE_TEST(a_definition_may_be_longer_if_the_rest_is_unused),
        ENGINE_TEST(a_definition_is_copied_and_belongs_to_one_engine),
        ENGINE_TEST(closing_a_query_midway_destroys_its_states),
        cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
