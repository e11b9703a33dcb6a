// A workbench for expressions. They are written as lists, such as (+ #0 (cast '1' BIGINT)), over
// columns written as "1|2|NULL", and results come back in the same form, a failure as "!message".
#ifndef WR_TESTS_EXPR_WORKBENCH_H
#define WR_TESTS_EXPR_WORKBENCH_H

#include "check.h"
#include "data/print.h"
#include "expr/eval.h"

#include <stdlib.h>

typedef struct {
    wr_budget budget;
    wr_pool pool;
    wr_arena arena;
    wr_error err;
    wr_expr_builder builder;
    wr_buffer text;
    wr_evaluator *evaluator;
    wr_vector columns[8];
    uint32_t column_count, size;
} workbench;

static workbench bench;

static inline int bench_open(void **state) {
    (void)state;
    bench = (workbench){.arena.pool = &bench.pool,
                        .builder = {&bench.arena, &bench.err, .limits = WR_DEFAULT_LIMITS},
                        .text.budget = &bench.budget,
                        .size = 1};
    wr_pool_init(&bench.pool, &bench.budget);
    bench.evaluator = wr_evaluator_create(&bench.budget, 1);
    return bench.evaluator == NULL;
}

// Fails if anything has leaked.
static inline int bench_close(void **state) {
    (void)state;
    wr_expr_builder_release(&bench.builder);
    wr_evaluator_destroy(bench.evaluator);
    wr_buffer_free(&bench.text);
    wr_arena_clear(&bench.arena);
    wr_pool_destroy(&bench.pool);
    return bench.budget.used != 0;
}

#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, bench_open, bench_close)

// DECIMAL:10:2 for a decimal.
static inline wr_type type_named(const char *name) {
    if (strncmp(name, "DECIMAL:", 8) == 0) {
        char *end;
        uint8_t precision = (uint8_t)strtol(name + 8, &end, 10);
        return (wr_type){WR_DECIMAL, precision, (uint8_t)strtol(end + 1, NULL, 10)};
    }
    wr_kind kind = WR_BOOLEAN;
    for (; kind < WR_BYTES; kind++) {
        wr_type_label label = wr_type_name(WR_TYPE(kind));
        if (strncmp(name, label.text, strlen(label.text)) == 0) break;
    }
    assert_true(kind < WR_BYTES);
    return WR_TYPE(kind);
}

// A word, or whatever is between a pair of quotes.
static inline wr_str take_word(const char **at) {
    *at += strspn(*at, " ");
    bool quoted = **at == '\'';
    wr_str word = {*at + quoted, strcspn(*at + quoted, quoted ? "'" : " )")};
    *at = word.data + word.size + quoted;
    return word;
}

static inline const wr_expr *take_expr(const char **at) {
    wr_expr_builder *builder = &bench.builder;
    *at += strspn(*at, " ");
    char first = **at;
    if (first == '\'') return wr_expr_quoted(builder, take_word(at));
    if (first != '(') {
        wr_str word = take_word(at);
        if (first == 'N') return wr_expr_constant(builder, (wr_value){.null = true});
        if (first != '#') return wr_expr_number(builder, word);
        uint32_t column = (uint32_t)(word.data[1] - '0');
        return wr_expr_column(builder, column, bench.columns[column].type);
    }
    ++*at;
    wr_str name = take_word(at);
    const wr_expr *args[16], *call;
    uint32_t count = 0;
    if (wr_str_equal(name, WR_STR("cast")) || wr_str_equal(name, WR_STR("try_cast"))) {
        args[0] = take_expr(at);
        call = wr_expr_cast(builder, args[0], type_named(take_word(at).data), name.size > 4);
    } else {
        while (**at != ')') args[count++] = take_expr(at);
        call = wr_expr_call(builder, name, args, count);
    }
    ++*at;
    return call;
}

static inline const wr_expr *built(const char *source) {
    const wr_expr *expr = take_expr(&source);
    if (!expr) {
        fail_msg("%s", bench.err.message);
        abort();
    }
    return expr;
}

// Sets column `index`, and forgets those after it.
static inline void set_column(uint32_t index, const char *type, const char *values) {
    wr_vector *column = &bench.columns[index];
    assert_true(wr_vector_init(column, type_named(type), WR_BATCH_ROWS_MAX, &bench.arena));
    size_t width = wr_kind_width(column->type.kind);
    memset(column->values, 0xA5, WR_BATCH_ROWS_MAX * width); // no NULL's slot may be followed
    uint32_t row = 0;
    for (const char *at = values; at; row++) {
        wr_str cell = {at, strcspn(at, "|")};
        at = cell.data[cell.size] ? at + cell.size + 1 : NULL;
        if (wr_str_equal(cell, WR_STR("NULL"))) {
            assert_true(wr_vector_set_null(column, row, WR_BATCH_ROWS_MAX, &bench.arena));
            continue;
        }
        const wr_expr *value =
            wr_expr_cast(&bench.builder, wr_expr_quoted(&bench.builder, cell), column->type, false);
        assert_non_null(value);
        memcpy((char *)column->values + row * width, &value->constant.as, width);
    }
    bench.column_count = index + 1;
    bench.size = row;
}

static inline wr_eval start_eval(void) {
    return (wr_eval){bench.evaluator, bench.columns, bench.size, .arena = &bench.arena};
}

static inline const char *bench_text(void) {
    const char *text = wr_buffer_text(&bench.text);
    assert_non_null(text);
    bench.text.size = 0;
    return text;
}

static inline const char *values_of(const wr_expr *expr, const uint32_t *rows, uint32_t count) {
    wr_eval eval = start_eval();
    wr_vector out;
    assert_true(wr_eval_vector(&eval, expr, rows, count, &out));
    assert_true(wr_type_equal(out.type, expr->type));
    for (uint32_t at = 0; at < count; at++) {
        wr_value value = wr_vector_get(&out, rows[at]);
        if (at) wr_buffer_add_char(&bench.text, '|');
        if (eval.failures.count && eval.failures.messages[rows[at]]) {
            assert_true(value.null);
            wr_buffer_printf(&bench.text, "!%.8s", eval.failures.messages[rows[at]]);
        } else {
            wr_print_value(&bench.text, &value);
        }
    }
    return bench_text();
}

// Checks all rows together, then each alone, which takes the kernels' sparse paths.
static inline void check_values(const char *source, const char *expected) {
    const wr_expr *expr = built(source);
    assert_string_equal(values_of(expr, wr_all_rows, bench.size), expected);
    for (uint32_t row = 0; row < bench.size; row++) {
        size_t size = strcspn(expected, "|");
        const char *alone = values_of(expr, &row, 1);
        assert_true(wr_str_equal(wr_str_of(alone), (wr_str){expected, size}));
        expected += size + (expected[size] == '|');
    }
}

// A character for each row: + if it is kept, - if it is not, and ! if it fails.
static inline void check_filter(const char *source, const char *expected) {
    wr_eval eval = start_eval();
    uint32_t kept[WR_BATCH_ROWS_MAX], count, next = 0;
    memcpy(kept, wr_all_rows, sizeof kept);
    assert_true(wr_eval_filter(&eval, built(source), kept, bench.size, kept, &count));
    for (uint32_t row = 0; row < bench.size; row++) {
        bool is_kept = next < count && kept[next] == row;
        next += is_kept;
        if (is_kept) wr_buffer_add_char(&bench.text, '+');
        bool failed = eval.failures.count && eval.failures.messages[row];
        if (failed || !is_kept) wr_buffer_add_char(&bench.text, failed ? '!' : '-');
    }
    assert_string_equal(bench_text(), expected);
}

// `advice` is a part of the message or of the hint.
static inline void check_refused(const char *source, const char *advice) {
    assert_null(take_expr(&source));
    assert_int_equal(bench.err.status, WR_BAD_SCRIPT);
    if (!strstr(bench.err.message, advice) && !strstr(bench.err.hint, advice))
        fail_msg("'%s' is not in: %s. %s", advice, bench.err.message, bench.err.hint);
}

#endif
