// The kernels' own promises. test_aggregates.py compares the results with DuckDB's.
#include "expr/aggregate.h"
#include "samples.h"

enum { ROWS_MAX = 900, GROUPS = 4, PARTS = 5, INPUTS_MAX = 5 };

// An aggregate of the first columns, ordered by any that follow, with its inputs computed.
typedef struct {
    const wr_aggregate *aggregate;  // NULL if it was refused
    const wr_aggregate *reversible; // or if it has no such form
    wr_vector inputs[INPUTS_MAX];
    uint32_t rows;
    wr_error err;
} trial;

typedef struct {
    const char *name;
    uint32_t arg_count;
    bool distinct, descending;
    const char *constant; // a further argument
} call;

static void prepare(samples *s, trial *t, call wanted, const wr_vector *columns,
                    uint32_t column_count, uint32_t rows) {
    wr_expr_builder builder = {.arena = &s->arena, .err = &t->err, .limits = WR_DEFAULT_LIMITS};
    const wr_expr *args[INPUTS_MAX];
    wr_order_term order[INPUTS_MAX];
    wr_aggregate_request request = {
        .name = wr_str_of(wanted.name), .args = args, .distinct = wanted.distinct, .order = order};
    for (uint32_t at = 0; at < column_count; at++) {
        const wr_expr *column = wr_expr_column(&builder, at, columns[at].type);
        if (at < wanted.arg_count) {
            args[request.arg_count++] = column;
        } else {
            order[request.order_count++] = (wr_order_term){column, wanted.descending, false};
        }
    }
    if (wanted.constant)
        args[request.arg_count++] = wr_expr_quoted(&builder, wr_str_of(wanted.constant));
    t->aggregate = wr_aggregate_bind(&builder, &request);
    const bool reverses = t->aggregate && wanted.name[0] != '$';
    t->reversible = reverses ? wr_aggregate_bind_reversible(&builder, &request) : NULL;
    t->rows = rows;

    wr_eval eval = {.evaluator = present(wr_evaluator_create(&s->budget, 1)),
                    .columns = columns,
                    .size = rows,
                    .arena = &s->arena};
    for (uint32_t at = 0; t->aggregate && at < t->aggregate->input_count; at++)
        assert_true(
            wr_eval_vector(&eval, t->aggregate->inputs[at], wr_all_rows, rows, &t->inputs[at]));
    wr_evaluator_destroy(eval.evaluator);
    wr_expr_builder_release(&builder);
}

// Row r is in group r % groups. The rows are dealt at random among `parts` sets of states, which
// are merged. Sets each group's result as JSON, or its error; false if `budget` ran out.
static bool run(samples *s, const trial *t, uint32_t groups, uint32_t parts, wr_budget *budget,
                const char **results) {
    const wr_aggregate *aggregate = t->aggregate;
    wr_heap *heap = wr_heap_create(budget);
    if (!heap) return false;
    char *states[(PARTS + 1) * GROUPS], *records[ROWS_MAX];
    for (size_t at = 0; at < WR_COUNT(states); at++)
        states[at] = present(wr_arena_zeroed(&s->arena, 8 + aggregate->state_size));
    uint32_t part_of[ROWS_MAX], rows[ROWS_MAX];
    for (uint32_t row = 0; row < t->rows; row++) part_of[row] = draw(s) % parts;

    bool ok = true;
    wr_states total = {states + (size_t)PARTS * GROUPS, 8};
    for (uint32_t part = 0; ok && part < parts; part++) {
        wr_states own = {states + (size_t)part * GROUPS, 8};
        uint32_t count = 0;
        for (uint32_t row = 0; row < t->rows; row++) {
            records[count] = own.records[row % groups];
            rows[count] = row;
            count += part_of[row] == part;
        }
        wr_heap *given = aggregate->uses_heap ? heap : NULL;
        ok = wr_aggregate_update(aggregate, given, (wr_states){records, 8}, t->inputs, rows,
                                 count) &&
             wr_aggregate_merge(aggregate, given, total, own, groups);
        wr_aggregate_release(aggregate, given, own, groups); // the total has copies of its own
    }

    wr_pool pool;
    wr_pool_init(&pool, budget);
    wr_arena arena = {.pool = &pool};
    wr_vector out;
    wr_failures failures = {0};
    for (int again = 0; ok && again < 2; again++) // finishing changes nothing
        ok = wr_aggregate_finish(aggregate, heap, total, groups, &arena, &out, &failures);
    wr_aggregate_release(aggregate, heap, total, groups);
    for (size_t page = 0; page < heap->pages.count; page++) {
        assert_int_equal(heap->pages.items[page].live, 0);
        assert_true(heap->pages.items[page].block_size <= 4096);
    }
    wr_heap_destroy(heap);

    for (uint32_t group = 0; ok && group < groups; group++) {
        const char *failure = failures.messages ? failures.messages[group] : NULL;
        results[group] =
            failure ? wr_arena_text(&s->arena, wr_str_of(failure)) : cell_text(s, &out, group);
    }
    wr_arena_clear(&arena);
    wr_pool_destroy(&pool);
    return ok;
}

static void assert_same_result(const trial *t, const char *got, const char *expected) {
    if (strcmp(got, expected) == 0) return;
    double a = strtod(got, NULL), b = strtod(expected, NULL);
    if (t->aggregate->result.kind == WR_DOUBLE && !strpbrk(got, "n\"") &&
        !strpbrk(expected, "n\"") && fabs(a - b) <= 1e-9 * fabs(b) + 1e-12)
        return;
    fail_msg("%s gave %.200s, not %.200s", t->aggregate->name, got, expected);
}

typedef void check_function(samples *s, const trial *t);

// Every function, of every type that it takes, in each form. Returns how many that was.
static size_t for_every_call(samples *s, uint32_t rows, check_function *check) {
    static const call calls[] = {{.name = "count"},
                                 {"count", .arg_count = 1},
                                 {"sum", .arg_count = 1},
                                 {"avg", .arg_count = 1},
                                 {"min", .arg_count = 1},
                                 {"max", .arg_count = 1},
                                 {"stddev", .arg_count = 1},
                                 {"var_pop", .arg_count = 1},
                                 {"corr", .arg_count = 2},
                                 {"bool_and", .arg_count = 1},
                                 {"bool_or", .arg_count = 1},
                                 {"arg_min", .arg_count = 2},
                                 {"arg_max", .arg_count = 2},
                                 {"median", .arg_count = 1},
                                 {"first", .arg_count = 1},
                                 {"last", .arg_count = 1},
                                 {"string_agg", .arg_count = 1},
                                 {"string_agg", .arg_count = 2},
                                 {"array_agg", .arg_count = 1},
                                 {"$rows", .arg_count = 2},
                                 {"percentile_cont", .arg_count = 1, .constant = "0.9"},
                                 {"approx_count_distinct", .arg_count = 1},
                                 {"approx_quantile", .arg_count = 1, .constant = "0.9"},
                                 {"approx_top_k_counts", .arg_count = 1, .constant = "5"},
                                 {"reservoir_sample", .arg_count = 1, .constant = "5"},
                                 {"histogram_v_optimal", .arg_count = 1, .constant = "3"}};
    int64_t ranks[ROWS_MAX];
    for (uint32_t row = 0; row < rows; row++) ranks[row] = (int64_t)row * 7919 % 10007 - 5000;

    size_t checked = 0;
    for (size_t index = 0; index < WR_COUNT(calls) * WR_COUNT(sample_types) * 4; index++) {
        call wanted = calls[index / 4 % WR_COUNT(calls)];
        wanted.distinct = index & 1;
        wanted.descending = index & 2; // which takes a sort key instead of a pair
        wr_type type = sample_types[index / 4 / WR_COUNT(calls)];
        wr_vector columns[INPUTS_MAX];
        uint32_t count = 0;
        for (; count < wanted.arg_count; count++)
            columns[count] = sample_column(s, type, rows, count ? 5 : rows, index & 2);
        columns[count++] = sample_column(s, WR_TYPE(WR_TIMESTAMP), rows, 9, true);
        columns[count++] = (wr_vector){.type = WR_TYPE(WR_BIGINT), .i64 = ranks};
        trial t;
        prepare(s, &t, wanted, columns, count, rows);
        if (t.aggregate) check(s, &t);
        checked += t.aggregate != NULL;
        wr_arena_clear(&s->arena);
    }
    return checked;
}

static void check_splitting(samples *s, const trial *t) {
    const char *whole[GROUPS] = {0}, *split[GROUPS] = {0};
    assert_true(run(s, t, GROUPS, 1, &s->budget, whole));
    assert_true(run(s, t, GROUPS, PARTS, &s->budget, split));
    for (size_t group = 0; group < GROUPS; group++)
        assert_same_result(t, present((char *)split[group]), present((char *)whole[group]));
}

static void results_do_not_depend_on_how_rows_are_split(void **state) {
    assert_true(for_every_call(*state, 3, check_splitting) > 500);
    assert_true(for_every_call(*state, ROWS_MAX, check_splitting) > 500);
}

static void check_failing(samples *s, const trial *t) {
    const char *expected = "", *got = "";
    assert_true(run(s, t, 1, 1, &s->budget, &expected));
    bool ok = false;
    for (size_t nth = 1; !ok; nth++) {
        wr_budget budget = {.fail_countdown = nth};
        ok = run(s, t, 1, 2, &budget, &got);
        assert_int_equal(budget.used, 0);
    }
    assert_same_result(t, got, expected);
}

static void any_allocation_may_fail(void **state) {
    assert_true(for_every_call(*state, 60, check_failing) > 500);
}

static void add_rows(samples *s, const trial *t, const wr_aggregate *form, wr_heap *heap,
                     char *state, uint32_t first, uint32_t end, int64_t weight) {
    char *records[ROWS_MAX];
    int64_t weights[ROWS_MAX];
    for (uint32_t at = 0; at < ROWS_MAX; at++) records[at] = state, weights[at] = weight;
    const wr_states states = {records, 0};
    const wr_changes changes = {t->inputs, NULL, weights, wr_all_rows + first, end - first};
    assert_true(
        form->is_reversible
            ? wr_aggregate_change(form, heap, states, &changes, &s->arena, &(uint32_t){0})
            : wr_aggregate_update(form, heap, states, t->inputs, changes.rows, changes.count));
}

static const char *finish_one(samples *s, const wr_aggregate *form, wr_heap *heap, void *record) {
    char *state = record;
    wr_vector out;
    wr_failures failures = {0};
    assert_true(
        wr_aggregate_finish(form, heap, (wr_states){&state, 0}, 1, &s->arena, &out, &failures));
    return failures.messages ? failures.messages[0] : cell_text(s, &out, 0);
}

// Adds the rest of the rows, takes back some early ones if it can, and gives the result.
static const char *go_on(samples *s, const trial *t, const wr_aggregate *form, wr_heap *heap,
                         char *state) {
    add_rows(s, t, form, heap, state, t->rows / 2, t->rows, 1);
    if (form->is_reversible) add_rows(s, t, form, heap, state, 0, t->rows / 4, -2);
    return finish_one(s, form, heap, state);
}

// NULL if the budget ran out.
static const char *restore_and_go_on(samples *s, const trial *t, const wr_aggregate *form,
                                     wr_cursor *in, wr_budget *budget) {
    wr_heap *heap = wr_heap_create(budget);
    if (!heap) return NULL;
    char *state = present(wr_arena_zeroed(&s->arena, form->state_size));
    const bool ok = wr_aggregate_get(form, heap, state, in, &s->arena);
    budget->fail_countdown = 0;
    const char *result = !ok ? NULL : in->is_bad ? "damaged" : go_on(s, t, form, heap, state);
    wr_aggregate_release(form, heap, (wr_states){&state, 0}, 1);
    for (size_t page = 0; page < heap->pages.count; page++)
        assert_int_equal(heap->pages.items[page].live, 0);
    wr_heap_destroy(heap);
    return result;
}

static void check_form_restored(samples *s, const trial *t, const wr_aggregate *form) {
    wr_heap *heap = present(wr_heap_create(&s->budget));
    char *state = present(wr_arena_zeroed(&s->arena, form->state_size));
    add_rows(s, t, form, heap, state, 0, t->rows / 2, 2);
    wr_buffer saved = {.budget = &s->budget};
    wr_aggregate_put(form, heap, state, &saved);
    const char *expected = go_on(s, t, form, heap, state), *got = NULL;
    wr_heap_destroy(heap);

    for (size_t nth = 1; !got; nth++) {
        wr_cursor in = wr_cursor_of(wr_buffer_str(&saved));
        got = restore_and_go_on(s, t, form, &in, &(wr_budget){.fail_countdown = nth});
        assert_true(!got || wr_cursor_is_done(&in));
    }
    assert_string_equal(got, expected);

    for (int round = 0; round < 4; round++) {
        char *damaged = present(wr_arena_copy(&s->arena, saved.data, saved.size));
        damaged[draw(s) % saved.size] = (char)(round % 2 ? draw(s) : 0);
        wr_cursor in = wr_cursor_of((wr_str){damaged, saved.size});
        assert_non_null(restore_and_go_on(s, t, form, &in, &s->budget));
    }
    wr_cursor cut = wr_cursor_of((wr_str){saved.data, saved.size - 1});
    assert_string_equal(restore_and_go_on(s, t, form, &cut, &s->budget), "damaged");
    wr_buffer_free(&saved);
}

static void check_restored(samples *s, const trial *t) {
    check_form_restored(s, t, t->aggregate);
    if (t->reversible) check_form_restored(s, t, t->reversible);
}

static void a_restored_state_goes_on_as_the_saved_one_does(void **state) {
    assert_true(for_every_call(*state, 1, check_restored) > 500);
    assert_true(for_every_call(*state, 40, check_restored) > 500);
}

static const char *result_of(samples *s, call wanted, const wr_vector *columns, uint32_t count,
                             uint32_t rows) {
    trial t;
    prepare(s, &t, wanted, columns, count, rows);
    if (!t.aggregate) return wr_arena_text(&s->arena, wr_str_of(t.err.message));
    const char *whole = "", *split = "";
    assert_true(run(s, &t, 1, 1, &s->budget, &whole));
    wr_aggregate_order order;
    assert_true(wr_aggregate_find(wr_str_of(wanted.name), &order));
    bool repeats = order == WR_ORDER_NONE || count > wanted.arg_count;
    for (int round = 0; repeats && round < 10; round++) {
        assert_true(run(s, &t, 1, PARTS, &s->budget, &split));
        assert_same_result(&t, split, whole);
    }
    return whole;
}

static void edge_values(void **state) {
    const wr_type bigint = WR_TYPE(WR_BIGINT), real = WR_TYPE(WR_DOUBLE), text = WR_TYPE(WR_TEXT),
                  span = WR_TYPE(WR_INTERVAL), wide = DECIMAL(38, 0);
#define MOST "9223372036854775807"
#define NINES "99999999999999999999999999999999999999"
    const struct {
        const char *name; // with '!' before it for DISTINCT
        wr_type type;
        const char *cells, *result;
    } cases[] = {
        {"sum", bigint, MOST "|" MOST "|-" MOST "|~", MOST},
        {"sum", bigint, MOST "|1", "the result of sum is out of range for BIGINT"},
        {"sum", bigint, "~|~", "null"},
        {"avg", bigint, MOST "|" MOST, "9.223372036854776e+18"},
        {"sum", wide, NINES "|" NINES "|" NINES "|-" NINES "|-" NINES, NINES},
        {"sum", wide, NINES "|1", "the result of sum is out of range for DECIMAL(38,0)"},
        {"sum", wide, NINES "|" NINES "|" NINES "|" NINES,
         "the result of sum is out of range for DECIMAL(38,0)"},
        {"avg", DECIMAL(5, 2), "0.1|0.2", "0.15"},
        {"avg", span, "1 month|2 days 00:00:01", "\"16 days 00:00:00.5\""},
        {"sum", span, "2147483647 days|1 day", "the result of sum is out of range for INTERVAL"},
        {"avg", WR_TYPE(WR_DATE), "2024-01-01|2024-01-02", "\"2024-01-01T12:00:00Z\""},
        {"min", bigint, MOST, MOST},
        {"max", bigint, "-9223372036854775808|~", "-9223372036854775808"},
        {"max", real, "Infinity|NaN|1", "\"NaN\""},
        {"min", real, "NaN|Infinity", "\"Infinity\""},
        {"min", real, "NaN", "\"NaN\""},
        {"min", span, "24 hours|1 day|2 days", "\"1 day\""},
        {"max", text, "z|é|a text that needs the heap", "\"é\""},
        {"variance", real, "1000000004|1000000007|1000000013|1000000016", "30.0"},
        {"stddev", real, "5", "null"},
        {"stddev_pop", real, "0.1|0.1|0.1", "0.0"},
        {"var_pop", real, "1|Infinity", "\"NaN\""},
        {"median", real, "1|NaN|2", "2.0"},
        {"median", real, "-1.5e308|1.5e308", "0.0"},
        {"median", bigint, "7|7|7|8|8|8", "7.5"},
        {"median", span, "1 day|2 days", "\"1 day 12:00:00\""},
        {"!count", real, "0|-0|NaN|NaN|~", "2"},
        {"!count", span, "1 day|24 hours|1 month|30 days", "2"},
        {"!count", text, "|a|~|a|", "2"},
        {"!sum", bigint, "0|2|2|3", "5"},
        {"!array_agg", real, "~|1|~|1", "[null,1.0]"},
        {"first", text, "~|a|b", "\"a\""},
        {"last", bigint, "1|2|~", "2"},
        {"string_agg", text, "|~|", "\",\""},
        {"sum", text, "1", "sum needs a number or an INTERVAL, not TEXT"},
        {"bool_or", bigint, "1", "bool_or needs a BOOLEAN, not BIGINT"},
        {"corr", real, "1", "corr cannot take 1 argument"},
        {"approx_count_distinct", text, "a|b|~|a", "2"}};
    for (size_t at = 0; at < WR_COUNT(cases); at++) {
        bool distinct = cases[at].name[0] == '!';
        wr_vector column = column_of(*state, cases[at].type, cases[at].cells);
        call wanted = {cases[at].name + distinct, 1, .distinct = distinct};
        assert_string_equal(result_of(*state, wanted, &column, 1, count_cells(cases[at].cells)),
                            cases[at].result);
    }
}

static void the_order_settles_ties_and_repeats(void **state) {
    samples *s = *state;
    wr_vector columns[] = {column_of(s, WR_TYPE(WR_TEXT), "b|a|~|c|a|d"),
                           column_of(s, WR_TYPE(WR_DOUBLE), "0|-0|-9|5|5|~"),
                           column_of(s, WR_TYPE(WR_BIGINT), "3|~|-1|2|1|4")};
    assert_string_equal(result_of(s, (call){"arg_min", .arg_count = 2}, columns, 3, 6), "\"b\"");
    assert_string_equal(result_of(s, (call){"arg_max", .arg_count = 2}, columns, 3, 6), "\"a\"");
    columns[1] = columns[2];
    assert_string_equal(result_of(s, (call){"array_agg", 1, .distinct = true}, columns, 2, 6),
                        "[null,\"a\",\"c\",\"b\",\"d\"]");
    call joined = {"string_agg", 1, .descending = true, .constant = "; "};
    assert_string_equal(result_of(s, joined, columns, 2, 6), "\"d; b; c; a; a\"");

    // Keys of different lengths make a repeat take a new place in the state.
    columns[1] = column_of(s, WR_TYPE(WR_TEXT), "m|zzzzzzzzzzzzzzzzzzzzzzzz|x|n|a|o");
    assert_string_equal(result_of(s, (call){"string_agg", 1, .distinct = true}, columns, 2, 6),
                        "\"a,b,c,d\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(results_do_not_depend_on_how_rows_are_split),
        SAMPLE_TEST(any_allocation_may_fail),
        SAMPLE_TEST(a_restored_state_goes_on_as_the_saved_one_does),
        SAMPLE_TEST(edge_values),
        SAMPLE_TEST(the_order_settles_ties_and_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
