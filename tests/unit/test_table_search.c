// Searching a table by pattern, against a look at every key, while keys come and go.
#include "check.h"

#include "base/hash.h"
#include "state/table_search.h"

enum { COLUMNS = 3, VALUES = 7, NULL_VALUE = VALUES - 1, KEYS = VALUES * VALUES * VALUES };

// The n-th value of each column is below the next. The texts differ only far from their start.
static const wr_field fields[COLUMNS] = {
    {.type.kind = WR_BIGINT}, {.type.kind = WR_TEXT}, {.type.kind = WR_DOUBLE}};
static const char *const texts[] = {
    "", "a", "a long common prefix 1", "a long common prefix 2", "a long common prefix 20", "b"};

typedef struct {
    wr_budget budget;
    wr_pool pool;
    wr_heap *heap;
    wr_key_layout layout;
    wr_table table;
    uint64_t draws;
    uint32_t ids[KEYS]; // WR_NONE for a key that is not there
} fixture;

static uint32_t draw(fixture *f, uint32_t below) {
    return (uint32_t)(wr_hash_word(wr_hash_word(7, ++f->draws), 0) % below);
}

static uint32_t value_of_key(uint32_t key, uint32_t column) {
    while (column--) key /= VALUES;
    return key % VALUES;
}

static wr_scalar scalar(uint32_t column, uint32_t value) {
    if (column == 1) return (wr_scalar){.text = wr_text_of(wr_str_of(texts[value]))};
    return column ? (wr_scalar){.f64 = value - 2.0} : (wr_scalar){.i64 = 10 * (int64_t)value - 20};
}

static void set_value(wr_batch *batch, uint32_t column, uint32_t slot, uint32_t value) {
    wr_vector *vector = &batch->columns[column];
    const wr_type type = fields[column].type;
    if (!vector->values) assert_true(wr_vector_init(vector, type, batch->size, &batch->arena));
    const wr_scalar held = scalar(column, value % NULL_VALUE);
    const size_t width = wr_kind_width(type.kind);
    memcpy((char *)vector->values + slot * width, &held, width);
    if (value == NULL_VALUE)
        assert_true(wr_vector_set_null(vector, slot, batch->size, &batch->arena));
}

static void add_key(fixture *f, uint32_t key) {
    wr_batch *row = wr_batch_create(&f->pool, 1, COLUMNS);
    assert_non_null(row);
    for (uint32_t column = 0; column < COLUMNS; column++)
        set_value(row, column, 0, value_of_key(key, column));
    wr_keys keys;
    assert_true(wr_keys_build(&f->layout, row->columns, wr_all_rows, 1, &row->arena, &keys));
    assert_true(wr_table_find_or_add(&f->table, keys, wr_all_rows, 1, &f->ids[key]));
    wr_batch_release(row);
}

static void remove_key(fixture *f, uint32_t key) {
    if (f->ids[key] != WR_NONE) wr_table_remove(&f->table, f->ids[key]);
    f->ids[key] = WR_NONE;
}

// Returns the values that the range holds, as bits.
static uint32_t draw_range(fixture *f, uint32_t column, wr_range *out) {
    const wr_kind kind = fields[column].type.kind;
    const uint32_t first = draw(f, NULL_VALUE), last = first + draw(f, NULL_VALUE - first);
    out->low = draw(f, 2) ? wr_cut_before(scalar(column, first))
               : first    ? wr_cut_after(kind, scalar(column, first - 1))
                          : (wr_cut){.side = WR_CUT_BELOW_ALL};
    out->high = draw(f, 2)              ? wr_cut_after(kind, scalar(column, last))
                : last + 1 < NULL_VALUE ? wr_cut_before(scalar(column, last + 1))
                                        : (wr_cut){.side = WR_CUT_ABOVE_ALL};
    return (2U << last) - (1U << first);
}

static wr_batch *draw_patterns(fixture *f, bool *matches) {
    enum { PATTERNS = 3 };
    wr_punctuation *shape;
    wr_batch *patterns = wr_punctuation_create(&f->pool, PATTERNS, COLUMNS, &shape);
    assert_non_null(patterns);
    uint32_t allowed[PATTERNS][COLUMNS];
    memset(allowed, 0xFF, sizeof allowed);
    for (uint32_t column = COLUMNS; column--;) {
        const uint32_t form = draw(f, 3);
        if (form == 0) continue;
        wr_range *ranges = form == 1 ? WR_NEW(&patterns->arena, wr_range, PATTERNS) : NULL;
        shape->terms[shape->term_count++] = (wr_term){column, ranges};
        for (uint32_t slot = 0; slot < PATTERNS; slot++) {
            const uint32_t value = draw(f, VALUES);
            if (!ranges) set_value(patterns, column, slot, value);
            allowed[slot][column] = ranges ? draw_range(f, column, &ranges[slot]) : 1U << value;
        }
    }
    for (uint32_t key = 0; key < KEYS; key++) {
        matches[key] = false;
        for (uint32_t slot = 0; slot < PATTERNS; slot++) {
            bool all = f->ids[key] != WR_NONE;
            for (uint32_t column = 0; column < COLUMNS; column++)
                all &= allowed[slot][column] >> value_of_key(key, column) & 1;
            matches[key] |= all;
        }
    }
    return patterns;
}

static size_t check_one_search(fixture *f) {
    bool matches[KEYS];
    uint32_t times_found[KEYS] = {0};
    wr_batch *patterns = draw_patterns(f, matches);
    wr_ids found = {0};
    assert_true(wr_table_search(&f->table, patterns, &f->pool, &found));
    for (size_t i = 0; i < found.count; i++) times_found[found.items[i]]++;
    size_t count = 0;
    for (uint32_t key = 0; key < KEYS; key++) {
        if (!matches[key]) continue;
        assert_int_equal(times_found[f->ids[key]], 1);
        count++;
        if (draw(f, 2)) remove_key(f, key);
    }
    assert_int_equal(found.count, count);
    WR_ARRAY_FREE(&f->budget, &found);
    wr_batch_release(patterns);
    return count;
}

static void finds_each_matching_key_once(void **state) {
    (void)state;
    fixture *f = test_calloc(1, sizeof *f);
    wr_pool_init(&f->pool, &f->budget);
    f->heap = wr_heap_create(&f->budget);
    f->layout = wr_key_layout_of((wr_schema){fields, COLUMNS});
    wr_table_init(&f->table, &f->layout, 0, f->heap, &f->budget);
    memset(f->ids, 0xFF, sizeof f->ids);
    size_t found = 0;
    for (int round = 0; round < 2000; round++) {
        for (uint32_t i = draw(f, 60); i--;) (draw(f, 4) ? add_key : remove_key)(f, draw(f, KEYS));
        found += check_one_search(f);
    }
    assert_true(found > 10000);
    wr_table_destroy(&f->table);
    wr_heap_destroy(f->heap);
    wr_pool_destroy(&f->pool);
    assert_int_equal(f->budget.used, 0);
    test_free(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_each_matching_key_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
