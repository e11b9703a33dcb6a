// Sets of patterns, against the points that each pattern holds in a small space.
#include "check.h"

#include "base/hash.h"
#include "state/patterns.h"

// A point has one of VALUES values in each column. The last stands for NULL.
enum { COLUMNS = 3, VALUES = 7, POINTS = VALUES * VALUES * VALUES, STEPS = 60, BATCH = 3 };

static const wr_field FIELDS[COLUMNS] = {
    {.type.kind = WR_BIGINT}, {.type.kind = WR_TEXT}, {.type.kind = WR_DOUBLE}};
static const wr_schema SCHEMA = {FIELDS, COLUMNS};
static const char *const TEXTS[] = {
    "", "a", "a text that is long", "a text that is longer", "b", "c is for another long one"};

typedef struct {
    wr_saver saver; // first, for its callbacks
    wr_budget budget;
    wr_pool pool;
    wr_ledger ledger;
    wr_batch *points;
    uint64_t draws;
    WR_ARRAY(wr_entry_block) blocks;
} fixture;

static uint32_t draw(fixture *f, uint32_t below) {
    return (uint32_t)(wr_hash_word(wr_hash_word(11, ++f->draws), 0) % below);
}

static wr_scalar value_of(uint32_t column, uint32_t value) {
    if (column == 0) return (wr_scalar){.i64 = value};
    return column == 1 ? (wr_scalar){.text = wr_text_of(wr_str_of(TEXTS[value]))}
                       : (wr_scalar){.f64 = value};
}

static void set_value(wr_batch *batch, uint32_t column, uint32_t slot, uint32_t value) {
    wr_vector *to = &batch->columns[column];
    const wr_scalar scalar = value_of(column, value % (VALUES - 1));
    const size_t width = wr_kind_width(to->type.kind);
    memcpy((char *)to->values + slot * width, &scalar, width);
    if (value == VALUES - 1) assert_true(wr_vector_set_null(to, slot, batch->size, &batch->arena));
}

static void init_column(wr_batch *batch, uint32_t column) {
    assert_true(
        wr_vector_init(&batch->columns[column], FIELDS[column].type, batch->size, &batch->arena));
}

static uint64_t number_block(wr_saver *saver) {
    return ((fixture *)saver)->blocks.count + 1;
}

static bool ship(wr_saver *saver, wr_entry_block *block) {
    fixture *f = (fixture *)saver;
    return WR_ARRAY_PUSH(&f->budget, &f->blocks, *block);
}

static void forget_entries(fixture *f) {
    for (size_t i = 0; i < f->blocks.count; i++) wr_buffer_free(&f->blocks.items[i].bytes);
    WR_ARRAY_FREE(&f->budget, &f->blocks);
    WR_ARRAY_FREE(&f->budget, &f->ledger.dropped);
}

static int set_up(void **state) {
    fixture *f = *state = test_calloc(1, sizeof *f);
    wr_pool_init(&f->pool, &f->budget);
    f->ledger.budget = &f->budget;
    f->saver = (wr_saver){number_block, ship, .block.bytes.budget = &f->budget};
    f->points = wr_batch_create(&f->pool, POINTS, COLUMNS);
    for (uint32_t column = 0, stride = 1; column < COLUMNS; column++, stride *= VALUES) {
        init_column(f->points, column);
        for (uint32_t i = 0; i < POINTS; i++) set_value(f->points, column, i, i / stride % VALUES);
    }
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    forget_entries(f);
    wr_batch_release(f->points);
    wr_pool_destroy(&f->pool);
    assert_int_equal(f->budget.used, 0);
    test_free(f);
    return 0;
}

static wr_range draw_range(fixture *f, uint32_t column) {
    const wr_kind kind = FIELDS[column].type.kind;
    for (;;) {
        wr_cut cuts[] = {{.side = WR_CUT_BELOW_ALL}, {.side = WR_CUT_ABOVE_ALL}};
        for (int i = 0; i < 2; i++) {
            const wr_scalar value = value_of(column, draw(f, VALUES - 1));
            if (draw(f, 8)) cuts[i] = draw(f, 2) ? wr_cut_before(value) : wr_cut_after(kind, value);
        }
        const wr_range range = {cuts[0], cuts[1]};
        if (!wr_range_is_empty(kind, &range)) return range;
    }
}

// In base 3, a shape has a digit for each column: a wildcard, a constant or a range.
static wr_batch *draw_patterns(fixture *f, uint32_t shape) {
    wr_punctuation *terms;
    wr_batch *batch = wr_punctuation_create(&f->pool, 1 + draw(f, BATCH), COLUMNS, &terms);
    for (uint32_t column = 0; column < COLUMNS; column++, shape /= 3) {
        if (shape % 3 == 0) continue;
        wr_range *ranges = shape % 3 == 2 ? WR_NEW(&batch->arena, wr_range, batch->size) : NULL;
        terms->terms[terms->term_count++] = (wr_term){column, ranges};
        if (!ranges) init_column(batch, column);
        for (uint32_t slot = 0; ranges && slot < batch->size; slot++)
            ranges[slot] = draw_range(f, column);
        for (uint32_t slot = 0; !ranges && slot < batch->size; slot++)
            set_value(batch, column, slot, draw(f, VALUES));
    }
    return batch;
}

static bool holds(const fixture *f, const wr_batch *patterns, uint32_t slot, uint32_t point) {
    for (uint32_t i = 0; i < patterns->punctuation->term_count; i++) {
        const wr_term *term = &patterns->punctuation->terms[i];
        const wr_vector *values = &f->points->columns[term->column];
        const wr_value value = wr_vector_get(values, point);
        if (term->ranges
                ? value.null || !wr_range_holds(value.type.kind, &term->ranges[slot], &value.as)
                : !wr_vector_same(values, point, &patterns->columns[term->column], slot))
            return false;
    }
    return true;
}

static bool any_holds(const fixture *f, const wr_batch *patterns, uint32_t point) {
    for (uint32_t i = 0; i < patterns->count; i++) {
        if (holds(f, patterns, patterns->rows[i], point)) return true;
    }
    return false;
}

static void find_matches(fixture *f, const wr_patterns *set, bool *matches) {
    memset(matches, 0, POINTS);
    assert_true(wr_patterns_match(set, f->points->columns, wr_all_rows, POINTS, &f->pool, matches));
}

static bool is_dropped(const fixture *f, wr_receipt receipt) {
    for (size_t i = 0; i < f->ledger.dropped.count; i++) {
        if (f->ledger.dropped.items[i] == receipt) return true;
    }
    return false;
}

static void save_and_restore(fixture *f, wr_patterns *set) {
    const uint64_t count = set->count;
    wr_patterns_save(set, &f->saver, 0, WR_STR(""));
    assert_true(wr_saver_finish(&f->saver));
    f->ledger.is_closed = true;
    wr_patterns_destroy(set);
    f->ledger.is_closed = false;
    for (size_t b = f->blocks.count; b--;) {
        wr_cursor block = wr_cursor_of(wr_buffer_str(&f->blocks.items[b].bytes));
        for (wr_receipt receipt = (b + 1) << WR_ENTRY_INDEX_BITS; wr_cursor_left(&block);
             receipt++) {
            (void)wr_get_span(&block, 1);
            wr_cursor in = wr_cursor_of(wr_get_bytes(&block));
            if (is_dropped(f, receipt)) continue;
            assert_true(wr_patterns_restore(set, &in, receipt, &f->pool));
            assert_true(wr_cursor_is_done(&in));
        }
    }
    assert_true(wr_patterns_restored(set));
    assert_int_equal(set->count, count);
}

static void add(wr_patterns *set, wr_batch *patterns, int64_t age, wr_range *merged) {
    assert_true(wr_patterns_add(set, patterns, patterns->rows, patterns->count, age,
                                &patterns->arena, merged));
}

// A merged pattern outlives its parts, so only without ranges is the set exact.
static void matches_the_latest_patterns(void **state) {
    fixture *f = *state;
    for (uint32_t shape = 1; shape < 27; shape++) {
        const int64_t kept = shape % 2 ? 5 : STEPS;
        const bool has_ranges = shape % 3 == 2 || shape / 3 % 3 == 2 || shape / 9 == 2;
        int64_t ages[POINTS] = {0};
        wr_patterns set;
        wr_patterns_init(&set, SCHEMA, &f->budget, &f->ledger);
        for (int64_t age = 1; age <= STEPS; age++) {
            wr_batch *patterns = draw_patterns(f, draw(f, 4) ? shape : 13);
            add(&set, patterns, age, NULL);
            wr_patterns_forget_before(&set, age - kept + 1);
            if (draw(f, 8) == 0) save_and_restore(f, &set);
            bool matches[POINTS];
            find_matches(f, &set, matches);
            for (uint32_t point = 0; point < POINTS; point++) {
                if (any_holds(f, patterns, point)) ages[point] = age;
                const bool is_recent = ages[point] && ages[point] > age - kept;
                if (is_recent || !ages[point] || !has_ranges)
                    assert_int_equal(matches[point], is_recent);
            }
            wr_batch_release(patterns);
        }
        wr_patterns_destroy(&set);
        forget_entries(f);
    }
}

static void meet_once(fixture *f, wr_patterns *set, wr_batch *patterns) {
    bool before[POINTS], after[POINTS], covered[BATCH] = {0};
    wr_batches common = {0};
    find_matches(f, set, before);
    assert_true(wr_patterns_meet(set, patterns, &f->pool, &common, covered));
    find_matches(f, set, after);
    for (uint32_t point = 0; point < POINTS; point++) {
        const bool is_given = any_holds(f, patterns, point);
        bool is_common = false;
        for (size_t i = 0; i < common.count; i++) is_common |= any_holds(f, common.items[i], point);
        assert_int_equal(is_common, is_given && before[point]);
        assert_true(after[point] == before[point] || (is_given && before[point]));
        for (uint32_t slot = 0; slot < patterns->size; slot++)
            assert_true(!covered[slot] || before[point] || !holds(f, patterns, slot, point));
    }
    for (size_t i = 0; i < common.count; i++) wr_batch_release(common.items[i]);
    WR_ARRAY_FREE(&f->budget, &common);
}

static void meets_every_shape_with_every_other(void **state) {
    fixture *f = *state;
    for (uint32_t shapes = 0; shapes < 27 * 27; shapes++) {
        wr_patterns set;
        wr_patterns_init(&set, SCHEMA, &f->budget, NULL);
        wr_batch *own = draw_patterns(f, shapes % 27), *other = draw_patterns(f, draw(f, 27));
        wr_batch *given = draw_patterns(f, shapes / 27), *all = draw_patterns(f, 0);
        add(&set, own, 1, NULL);
        add(&set, other, 2, NULL);
        meet_once(f, &set, given);
        meet_once(f, &set, all);
        assert_int_equal(set.count, 0);
        wr_patterns_destroy(&set);
        wr_batch *batches[] = {own, other, given, all};
        for (size_t i = 0; i < WR_COUNT(batches); i++) wr_batch_release(batches[i]);
    }
}

static wr_range add_numbers(fixture *f, wr_patterns *set, int64_t from, int64_t to) {
    wr_punctuation *terms;
    wr_batch *batch = wr_punctuation_create(&f->pool, 1, COLUMNS, &terms);
    wr_range range = {wr_cut_before((wr_scalar){.i64 = from}),
                      wr_cut_before((wr_scalar){.i64 = to})};
    terms->terms[terms->term_count++] = (wr_term){0, &range};
    add(set, batch, set->latest_age + 1, &range);
    wr_batch_release(batch);
    return range;
}

// A scan for each of these would take minutes.
static void ranges_that_touch_become_one(void **state) {
    enum { RANGES = 100000 };
    fixture *f = *state;
    wr_patterns set;
    wr_patterns_init(&set, SCHEMA, &f->budget, NULL);
    for (int64_t i = 0; i <= RANGES; i++)
        assert_int_equal(add_numbers(f, &set, 10 * i, 10 * i + 5).low.value.i64, 10 * i);
    wr_patterns_keep_latest(&set, RANGES);
    assert_int_equal(set.count, RANGES);
    const wr_range merged = add_numbers(f, &set, 15, 10L * RANGES);
    assert_int_equal(merged.low.value.i64, 10);
    assert_int_equal(merged.high.value.i64, 10L * RANGES + 5);
    assert_int_equal(set.count, 1);
    wr_patterns_destroy(&set);
}

static void damaged_entries_are_found(void **state) {
    fixture *f = *state;
    const uint8_t entries[][7] = {{1, 1, 3, 0},          // no such column
                                  {1, 2, 1, 0, 0},       // columns out of order
                                  {1, 1, 0, 1, 0},       // both a constant and a range
                                  {1, 0, 1, 0, 3},       // no such cut
                                  {1, 0, 1, 0, 1, 4, 1}, // an empty range
                                  {1, 17}};
    for (size_t i = 0; i < WR_COUNT(entries); i++) {
        wr_buffer bytes = {.budget = &f->budget};
        for (size_t at = 0; at < 16; at++) wr_put_uint(&bytes, at < 7 ? entries[i][at] : 0);
        wr_cursor in = wr_cursor_of(wr_buffer_str(&bytes));
        wr_patterns set;
        wr_patterns_init(&set, SCHEMA, &f->budget, &f->ledger);
        assert_true(wr_patterns_restore(&set, &in, 1, &f->pool));
        assert_true(in.is_bad);
        assert_int_equal(set.count, 0);
        wr_patterns_destroy(&set);
        wr_buffer_free(&bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(matches_the_latest_patterns, set_up, tear_down),
        cmocka_unit_test_setup_teardown(meets_every_shape_with_every_other, set_up, tear_down),
        cmocka_unit_test_setup_teardown(ranges_that_touch_become_one, set_up, tear_down),
        cmocka_unit_test_setup_teardown(damaged_entries_are_found, set_up, tear_down)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
