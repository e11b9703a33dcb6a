// Ownership, round trips and broken arrays. test_arrow.py checks the layouts against pyarrow.
#include "data/arrow.h"
#include "samples.h"
#include "weir.h"

typedef struct {
    wr_schema fields;
    struct ArrowSchema schema;
    struct ArrowArray array;
    wr_error err;
} exported;

static void export_batches(exported *out, wr_batch *const *batches, size_t count) {
    assert_ok(wr_arrow_export_schema(out->fields, &out->schema, &out->err));
    assert_ok(wr_arrow_export(out->fields, batches, count, &out->array, &out->err));
}

static void release(exported *in) {
    in->schema.release(&in->schema);
    in->array.release(&in->array);
    assert_null(in->schema.release);
    assert_null(in->array.release);
}

static void live_rows_come_back_from_any_offset(void **state) {
    samples *s = *state;
    exported e;
    wr_batch head = sample_batch(s, 77, &e.fields), tail = sample_batch(s, 300, &e.fields);
    tail.rows += 50;
    tail.count = 201;
    export_batches(&e, (wr_batch *[]){&head, &tail}, 2);
    assert_int_equal(e.array.length, 278);

    e.array.offset = 70;
    e.array.length -= 70;
    wr_batch *got;
    assert_ok(wr_arrow_import(&e.schema, &e.array, 7, 201, e.fields, WR_BAD_VALUES_FAIL, &s->pool,
                              &got, &e.err));
    release(&e);
    for (uint32_t column = 0; column < e.fields.count; column++) {
        for (uint32_t row = 0; row < 201; row++) {
            assert_string_equal(cell_text(s, &got->columns[column], row),
                                cell_text(s, &tail.columns[column], tail.rows[row]));
        }
    }
    wr_batch_release(got);
}

static void export_column(samples *s, exported *out, wr_type type, const char *cells) {
    wr_field *field = present(WR_NEW(&s->arena, wr_field, 1));
    *field = (wr_field){WR_STR("value"), type};
    wr_vector column = column_of(s, type, cells);
    wr_batch batch = batch_of(&column, 1, count_cells(cells));
    out->fields = (wr_schema){field, 1};
    export_batches(out, (wr_batch *[]){&batch}, 1);
}

static void a_moved_child_outlives_its_parent(void **state) {
    exported e;
    export_column(*state, &e, DECIMAL(9, 2), "~|1.25");
    struct ArrowSchema schema = *e.schema.children[0];
    struct ArrowArray array = *e.array.children[0];
    e.schema.children[0]->release = NULL;
    e.array.children[0]->release = NULL;
    release(&e);

    assert_string_equal(schema.format, "d:9,2");
    assert_string_equal(schema.name, "value");
    assert_int_equal(array.null_count, 1);
    assert_true(((const wr_i128 *)array.buffers[1])[1] == 125);
    schema.release(&schema);
    array.release(&array);
}

static void an_interval_too_long_for_nanoseconds_is_refused(void **state) {
    wr_field field = {WR_STR("span"), WR_TYPE(WR_INTERVAL)};
    wr_vector column = column_of(*state, field.type, "3000000:00:00");
    wr_batch batch = batch_of(&column, 1, 1);
    struct ArrowArray array;
    wr_error err;
    assert_int_equal(
        wr_arrow_export((wr_schema){&field, 1}, (wr_batch *[]){&batch}, 1, &array, &err),
        WR_BAD_ROW);
    assert_non_null(strstr(err.message, "'span' is out of range"));
    assert_null(array.release);
}

// The first value as JSON, or else the error. Releases the arrays.
static const char *imported(samples *s, exported *e, const char *name, wr_type type) {
    wr_field field = {wr_str_of(name), type};
    wr_batch *got;
    wr_status status = wr_arrow_import(&e->schema, &e->array, 0, 1, (wr_schema){&field, 1},
                                       WR_BAD_VALUES_FAIL, &s->pool, &got, &e->err);
    const char *text = status == WR_OK ? cell_text(s, got->columns, 0) : e->err.message;
    wr_batch_release(got);
    release(e);
    return text;
}

static void assert_holds(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("'%s' is not in: %s", part, text);
}

static void values_convert_only_when_nothing_is_lost(void **state) {
    const wr_type bigint = WR_TYPE(WR_BIGINT), real = WR_TYPE(WR_DOUBLE), text = WR_TYPE(WR_TEXT),
                  time = WR_TYPE(WR_TIMESTAMP), date = WR_TYPE(WR_DATE), json = WR_TYPE(WR_JSON);
    const struct {
        wr_type from, to;
        const char *value, *result;
    } cases[] = {{real, bigint, "-3", "-3"},
                 {real, bigint, "3.5", "lose digits"},
                 {real, bigint, "NaN", "out of range"},
                 {real, DECIMAL(4, 2), "0.1", "0.10"},
                 {real, DECIMAL(4, 2), "0.125", "lose digits"},
                 {bigint, real, "9007199254740993", "lose digits"},
                 {bigint, DECIMAL(4, 2), "99", "99.00"},
                 {bigint, DECIMAL(4, 2), "100", "out of range"},
                 {DECIMAL(9, 3), DECIMAL(4, 1), "1.5", "1.5"},
                 {DECIMAL(9, 3), real, "0.1", "0.1"},
                 {DECIMAL(38, 0), bigint, "9223372036854775808", "out of range"},
                 {date, time, "1969-12-31", "1969-12-31T00:00:00Z"},
                 {time, date, "2024-03-01 00:00:01", "time of day"},
                 {text, json, " [1] ", "[1]"},
                 {text, json, "[1] 2", "cannot be read as JSON"},
                 {text, json, "", "cannot be read as JSON"},
                 {text, text, "caf\xE9", "not UTF-8"},
                 {text, bigint, "1", "is BIGINT, but the Arrow array holds string"}};
    for (size_t at = 0; at < WR_COUNT(cases); at++) {
        exported e;
        export_column(*state, &e, cases[at].from, cases[at].value);
        assert_holds(imported(*state, &e, "VALUE", cases[at].to), cases[at].result);
    }
}

static void broken_arrays_are_refused(void **state) {
    static const char *const messages[] = {"does not match", "does not match", "does not match",
                                           "does not match", "offsets",        "'+l'"};
    exported e;
    for (size_t damage = 0; damage < WR_COUNT(messages); damage++) {
        export_column(*state, &e, WR_TYPE(WR_TEXT), "text");
        struct ArrowArray *child = e.array.children[0];
        switch (damage) {
        case 0: child->length = 0; break;
        case 1: child->n_buffers = 2; break;
        case 2: child->offset = INT64_MAX; break;
        case 3: e.schema.format = "l"; break;
        case 4: ((int32_t *)child->buffers[1])[0] = 5; break;
        default: e.schema.children[0]->format = "+l"; break;
        }
        assert_holds(imported(*state, &e, "value", WR_TYPE(WR_TEXT)), messages[damage]);
    }
    export_column(*state, &e, WR_TYPE(WR_TEXT), "text");
    assert_holds(imported(*state, &e, "valeu", WR_TYPE(WR_TEXT)), "no column 'valeu'");
    assert_holds(e.err.hint, "value");
}

static void any_allocation_of_an_import_may_fail(void **state) {
    samples *s = *state;
    exported e;
    wr_batch batch = sample_batch(s, WR_BATCH_ROWS_MAX, &e.fields);
    export_batches(&e, (wr_batch *[]){&batch}, 1);
    wr_batch *got = NULL;
    for (size_t nth = 1; !got; nth++) {
        wr_budget budget = {.fail_countdown = nth};
        wr_pool pool;
        wr_pool_init(&pool, &budget);
        wr_status status = wr_arrow_import(&e.schema, &e.array, 0, batch.count, e.fields,
                                           WR_BAD_VALUES_FAIL, &pool, &got, &e.err);
        assert_int_equal(status, got ? WR_OK : WR_NO_MEMORY);
        wr_batch_release(got);
        wr_pool_destroy(&pool);
        assert_int_equal(budget.used, 0);
    }
    release(&e);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(live_rows_come_back_from_any_offset),
        SAMPLE_TEST(a_moved_child_outlives_its_parent),
        SAMPLE_TEST(an_interval_too_long_for_nanoseconds_is_refused),
        SAMPLE_TEST(values_convert_only_when_nothing_is_lost),
        SAMPLE_TEST(broken_arrays_are_refused),
        SAMPLE_TEST(any_allocation_of_an_import_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
