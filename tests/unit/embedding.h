// What the tests of the C API share: an engine with a pushed stream, and ways to feed and drain it.
#ifndef WR_TESTS_EMBEDDING_H
#define WR_TESTS_EMBEDDING_H

#include "check.h"
#include "engine/engine.h"

#define STREAM "CREATE STREAM s (t BIGINT, v BIGINT, WATERMARK FOR t AS t);"
#define SUMS "SELECT window_start, sum(v) AS total FROM s [RANGE 10 SLIDE 10]"

static inline int open_engine(void **state) {
    weir_engine *engine;
    assert_ok(weir_open(&engine, NULL));
    assert_ok(weir_execute(engine, STREAM, NULL));
    *state = engine;
    return 0;
}

static inline int close_engine(void **state) {
    weir_close(*state);
    return 0;
}

static inline weir_query *prepare(weir_engine *engine, const char *sql) {
    weir_query *query;
    weir_error *error = NULL;
    if (weir_prepare(engine, sql, strlen(sql), &query, &error) != WEIR_OK)
        fail_msg("%s", weir_error_message(error));
    return query;
}

static inline weir_query *start(weir_engine *engine, const char *sql) {
    weir_query *query = prepare(engine, sql);
    weir_error *error = NULL;
    if (weir_query_start(query, &error) != WEIR_OK) fail_msg("%s", weir_error_message(error));
    return query;
}

// Frees the error. It takes its address, since the failing call is evaluated with the arguments.
static inline void expect_error(weir_status status, weir_status wanted, weir_error **error,
                                const char *part) {
    assert_int_equal(status, wanted);
    const char *message = weir_error_message(*error);
    if (!strstr(message, part)) fail_msg("no \"%s\" in:\n%s", part, message);
    weir_error_free(*error);
    *error = NULL;
}

static inline weir_status push_text(weir_engine *engine, const char *text) {
    return weir_push_text(engine, "s", text, strlen(text), NULL);
}

static inline void keep_schema(struct ArrowSchema *schema) {
    (void)schema;
}

static inline void keep_array(struct ArrowArray *array) {
    (void)array;
}

// Two columns of 64-bit integers, given in the other order than the stream's.
static inline weir_status push_columns(weir_engine *engine, const char *v_format, const int64_t *t,
                                       const int64_t *v, int64_t count, weir_error **error) {
    struct ArrowSchema fields[] = {{.format = v_format, .name = "V", .release = keep_schema},
                                   {.format = "l", .name = "t", .release = keep_schema}};
    struct ArrowSchema schema = {.format = "+s",
                                 .n_children = 2,
                                 .children = (struct ArrowSchema *[]){&fields[0], &fields[1]},
                                 .release = keep_schema};
    struct ArrowArray columns[2];
    const void *buffers[2][2] = {{NULL, v}, {NULL, t}};
    for (size_t i = 0; i < 2; i++) {
        columns[i] = (struct ArrowArray){
            .length = count, .n_buffers = 2, .buffers = buffers[i], .release = keep_array};
    }
    struct ArrowArray rows = {.length = count,
                              .n_buffers = 1,
                              .buffers = (const void *[]){NULL},
                              .n_children = 2,
                              .children = (struct ArrowArray *[]){&columns[0], &columns[1]},
                              .release = keep_array};
    return weir_push(engine, "s", &schema, &rows, error);
}

static inline weir_status push_row(weir_engine *engine, int64_t t, int64_t v) {
    return push_columns(engine, "l", &t, &v, 1, NULL);
}

// Adds rows of BIGINT columns to a wr_buffer, as "1,2;3,4;".
static inline int collect(void *context, struct ArrowArray *rows) {
    for (int64_t row = 0; row < rows->length; row++) {
        for (int64_t column = 0; column < rows->n_children; column++) {
            const int64_t *values = rows->children[column]->buffers[1];
            wr_buffer_printf(context, "%" PRId64 "%c", values[row],
                             column + 1 < rows->n_children ? ',' : ';');
        }
    }
    return 0;
}

// Takes rows until the query gives `last`: without waiting if that is WEIR_WAITING.
static inline void expect_rows(weir_query *query, const char *wanted, weir_status last) {
    wr_buffer text = {0};
    struct ArrowArray rows;
    weir_status status;
    while ((status = weir_query_next(query, last == WEIR_WAITING ? 0 : -1, &rows, NULL)) == 0) {
        assert_true(rows.length > 0 || last == WEIR_WAITING);
        collect(&text, &rows);
        rows.release(&rows);
    }
    assert_null(rows.release);
    assert_string_equal(wr_buffer_text(&text), wanted);
    assert_int_equal(status, last);
    wr_buffer_free(&text);
}

#define ENGINE_TEST(name) cmocka_unit_test_setup_teardown(name, open_engine, close_engine)

#endif
