// Values for tests: columns spelled out as text, or drawn from a seed.
#ifndef WR_TESTS_SAMPLES_H
#define WR_TESTS_SAMPLES_H

#include "base/hash.h"
#include "check.h"
#include "data/batch.h"
#include "data/parse.h"
#include "data/print.h"

#include <math.h>
#include <stdlib.h>

// The state of a test listed with SAMPLE_TEST. It fails if the test leaks.
typedef struct {
    wr_budget budget;
    wr_pool pool;
    wr_arena arena;
    wr_buffer text;
    uint64_t draws;
} samples;

static inline int samples_open(void **state) {
    samples *s = *state = calloc(1, sizeof *s);
    if (!s) return -1;
    wr_pool_init(&s->pool, &s->budget);
    s->arena.pool = &s->pool;
    s->text.budget = &s->budget;
    return 0;
}

static inline int samples_close(void **state) {
    samples *s = *state;
    wr_buffer_free(&s->text);
    wr_arena_clear(&s->arena);
    wr_pool_destroy(&s->pool);
    bool leaked = s->budget.used != 0;
    free(s);
    return leaked ? -1 : 0;
}

#define SAMPLE_TEST(test) cmocka_unit_test_setup_teardown(test, samples_open, samples_close)
#define DECIMAL(precision, scale) ((wr_type){WR_DECIMAL, precision, scale})

static const wr_type sample_types[] = {
    {.kind = WR_BOOLEAN},  {.kind = WR_BIGINT}, {.kind = WR_DOUBLE},
    {WR_DECIMAL, 30, 4},   {.kind = WR_TEXT},   {.kind = WR_TIMESTAMP},
    {.kind = WR_INTERVAL}, {.kind = WR_DATE},   {.kind = WR_JSON}};

static inline uint64_t draw(samples *s) {
    return wr_hash_word(wr_hash_word(0, ++s->draws), 1);
}

static inline void *present(void *pointer) {
    assert_non_null(pointer);
    if (!pointer)
        abort(); // for the analyser, which does not know that a failed check ends the test
    return pointer;
}

// Takes what has been added to s->text.
static inline const char *take_text(samples *s) {
    assert_false(s->text.failed);
    const char *text = present(wr_arena_text(&s->arena, wr_buffer_str(&s->text)));
    s->text.size = 0;
    return text;
}

static inline const char *cell_text(samples *s, const wr_vector *column, uint32_t row) {
    wr_value value = wr_vector_get(column, row);
    wr_print_json(&s->text, &value);
    return take_text(s);
}

static inline void set_cell(samples *s, wr_vector *column, uint32_t row, uint32_t size,
                            const wr_value *value) {
    size_t width = wr_kind_width(column->type.kind);
    char *slot = (char *)column->values + row * width;
    if (value->null) {
        memset(slot, 0x5A, width); // a NULL's slot may hold anything
        assert_true(wr_vector_set_null(column, row, size, &s->arena));
    } else {
        memcpy(slot, &value->as, width);
    }
}

static inline bool parse_sample(wr_str text, wr_type type, wr_scalar *out) {
    bool rounded;
    switch (type.kind) {
    case WR_BOOLEAN: return wr_parse_boolean(text, &out->boolean);
    case WR_BIGINT: return wr_parse_bigint(text, &out->i64);
    case WR_DOUBLE: return wr_parse_double(text, &out->f64);
    case WR_DECIMAL: return wr_parse_decimal(text, type, &out->i128, &rounded);
    case WR_TIMESTAMP: return wr_parse_timestamp(text, NULL, &out->i64);
    case WR_DATE: return wr_parse_date(text, &out->i64);
    case WR_INTERVAL: return wr_parse_interval(text, &out->interval);
    default: out->text = wr_text_of(text); return true;
    }
}

static inline uint32_t count_cells(const char *cells) {
    uint32_t count = 1;
    for (; *cells; cells++) count += *cells == '|';
    return count;
}

// Cells are parted by '|', and '~' is NULL.
static inline wr_vector column_of(samples *s, wr_type type, const char *cells) {
    wr_vector column;
    uint32_t size = count_cells(cells);
    assert_true(wr_vector_init(&column, type, size, &s->arena));
    for (uint32_t row = 0; row < size; row++) {
        wr_str text = {cells, strcspn(cells, "|")};
        wr_value value = {.type = type, .null = wr_str_equal(text, WR_STR("~"))};
        assert_true(value.null || parse_sample(text, type, &value.as));
        set_cell(s, &column, row, size, &value);
        cells += text.size + (cells[text.size] == '|');
    }
    return column;
}

// One of `variety` values, the same for the same `pick`.
static inline wr_value sample_value(samples *s, wr_type type, uint64_t pick, int64_t variety) {
    int64_t n = (int64_t)(pick % (uint64_t)variety) - variety / 2;
    wr_value value = {.type = type, .as.i128 = 0};
    switch (type.kind) {
    case WR_BOOLEAN: value.as.boolean = n % 5 != 0; break;
    case WR_DOUBLE: value.as.f64 = (double)n / 7; break;
    case WR_DECIMAL: value.as.i128 = (wr_i128)n * INT64_C(987654321987654321); break;
    case WR_TIMESTAMP: value.as.i64 = n * (n % 2 ? 7654321 : 250000); break;
    case WR_INTERVAL:
        value.as.interval = (wr_interval){n * 1500, (int32_t)(n % 3), (int32_t)(n % 14)};
        break;
    case WR_TEXT:
    case WR_JSON: {
        int size = (int)(wr_hash_word(0, (uint64_t)n) % 20);
        const char *text = wr_arena_printf(&s->arena, "\"%0*" PRId64 "\"", size * size / 2, n);
        value.as.text = wr_text_of(wr_str_of(present((char *)text)));
        break;
    }
    default: value.as.i64 = n; break;
    }
    return value;
}

// About one row in seven is NULL, if any is.
static inline wr_vector sample_column(samples *s, wr_type type, uint32_t size, int64_t variety,
                                      bool nulls) {
    wr_vector column;
    assert_true(wr_vector_init(&column, type, size, &s->arena));
    for (uint32_t row = 0; row < size; row++) {
        wr_value value = sample_value(s, type, draw(s), variety);
        value.null = nulls && draw(s) % 7 == 0;
        set_cell(s, &column, row, size, &value);
    }
    return column;
}

// A batch that owns nothing, and so is not released.
static inline wr_batch batch_of(wr_vector *columns, uint32_t column_count, uint32_t size) {
    return (wr_batch){.size = size,
                      .count = size,
                      .rows = wr_all_rows,
                      .column_count = column_count,
                      .columns = columns};
}

// A column of each sample type, named after it.
static inline wr_batch sample_batch(samples *s, uint32_t size, wr_schema *schema) {
    enum { COLUMNS = WR_COUNT(sample_types) };
    wr_vector *columns = present(WR_NEW(&s->arena, wr_vector, COLUMNS));
    wr_field *fields = present(WR_NEW(&s->arena, wr_field, COLUMNS));
    for (uint32_t at = 0; at < COLUMNS; at++) {
        const char *name = wr_arena_printf(&s->arena, "%.4s", wr_type_name(sample_types[at]).text);
        fields[at] = (wr_field){wr_str_of(present((char *)name)), sample_types[at]};
        columns[at] = sample_column(s, sample_types[at], size, 100000, true);
    }
    *schema = (wr_schema){fields, COLUMNS};
    return batch_of(columns, COLUMNS, size);
}

#endif
