// The state containers, against plain arrays, on seeded random operations.
#include "check.h"

#include "base/hash.h"
#include "state/keyed_rows.h"
#include "state/ordered.h"
#include "state/slices.h"
#include "state/wheel.h"

#include <math.h>

typedef struct {
    wr_budget budget;
    wr_pool pool;
    wr_arena arena;
    wr_heap *heap;
    uint64_t draws;
} fixture;

static int set_up(void **state) {
    fixture *f = *state = test_calloc(1, sizeof *f);
    wr_pool_init(&f->pool, &f->budget);
    f->arena.pool = &f->pool;
    f->heap = wr_heap_create(&f->budget);
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    wr_heap_destroy(f->heap);
    wr_arena_clear(&f->arena);
    wr_pool_destroy(&f->pool);
    assert_int_equal(f->budget.used, 0);
    test_free(f);
    return 0;
}

static uint32_t draw(fixture *f, uint32_t below) {
    return (uint32_t)(wr_hash_word(wr_hash_word(7, ++f->draws), 0) % below);
}

static wr_keys keys_of(fixture *f, const wr_key_layout *layout, const wr_vector *columns,
                       uint32_t count) {
    wr_keys keys;
    assert_true(wr_keys_build(layout, columns, wr_all_rows, count, &f->arena, &keys));
    return keys;
}

// State that users have stored is placed by these, so they may never change.
static void key_groups_are_stable(void **state) {
    fixture *f = *state;
    const wr_field number = {.type = WR_TYPE(WR_BIGINT)}, text = {.type = WR_TYPE(WR_TEXT)};
    wr_key_layout layout = wr_key_layout_of((wr_schema){&number, 1});
    wr_vector numbers = {.type = number.type, .i64 = (int64_t[]){42}};
    assert_int_equal(keys_of(f, &layout, &numbers, 1).words[0], 0xDA10545395FA0000);

    layout = wr_key_layout_of((wr_schema){&text, 1});
    wr_text values[] = {wr_text_of(WR_STR("IBM")), wr_text_of(WR_STR("longer than a view"))};
    wr_keys keys = keys_of(f, &layout, &(wr_vector){.type = text.type, .texts = values}, 2);
    assert_int_equal(keys.words[0], 0xDF90CF9FB60B0000);
    assert_int_equal(keys.words[layout.width], 0x1FC19FC416B90000);
}

static void equal_doubles_are_one_key(void **state) {
    fixture *f = *state;
    const wr_field field = {.type = WR_TYPE(WR_DOUBLE)};
    const wr_key_layout layout = wr_key_layout_of((wr_schema){&field, 1});
    wr_vector column = {.type = field.type,
                        .f64 = (double[]){0.0, -0.0, NAN, -NAN, 0.0},
                        .valid = (uint64_t[]){0x0F}};
    wr_table table;
    wr_table_init(&table, &layout, 0, NULL, &f->budget);
    uint32_t ids[5];
    assert_true(wr_table_find_or_add(&table, keys_of(f, &layout, &column, 5), wr_all_rows, 5, ids));
    assert_memory_equal(ids, ((uint32_t[]){0, 0, 1, 1, 2}), sizeof ids);
    wr_table_destroy(&table);
}

enum { KEYS = 20000, WIDE = 18 };

// Key n: short or long text, then numbers that are 0 or NULL by the bits of n, so that some keys
// differ only in a NULL flag, past the 16th too.
static void make_key(fixture *f, uint32_t n, wr_vector *columns, uint32_t row) {
    const char *text =
        wr_arena_printf(&f->arena, n / 4 % 2 ? "%u" : "a long key, number %u", n / 4);
    columns[0].texts[row] = wr_text_of(wr_str_of(text));
    for (uint32_t column = 1; column < WIDE; column++) columns[column].i64[row] = 0;
    if (n & 1) assert_true(wr_vector_set_null(&columns[1], row, 64, &f->arena));
    if (n & 2) assert_true(wr_vector_set_null(&columns[WIDE - 1], row, 64, &f->arena));
}

static void make_columns(fixture *f, const wr_field *fields, wr_vector *columns) {
    for (uint32_t column = 0; column < WIDE; column++)
        assert_true(wr_vector_init(&columns[column], fields[column].type, 64, &f->arena));
}

static void table_matches_an_array(void **state) {
    fixture *f = *state;
    wr_field fields[WIDE];
    for (uint32_t i = 0; i < WIDE; i++)
        fields[i] = (wr_field){.type = WR_TYPE(i ? WR_BIGINT : WR_TEXT)};
    const wr_key_layout layout = wr_key_layout_of((wr_schema){fields, WIDE});
    wr_table table;
    wr_table_init(&table, &layout, sizeof(uint32_t), f->heap, &f->budget);
    uint32_t *counts = test_calloc(KEYS, sizeof *counts), live = 0;
    for (int round = 0; round < 1000; round++) {
        wr_vector columns[WIDE], copies[WIDE];
        uint32_t chosen[64], ids[64];
        make_columns(f, fields, columns);
        make_columns(f, fields, copies);
        for (uint32_t i = 0; i < 64; i++) make_key(f, chosen[i] = draw(f, KEYS), columns, i);
        wr_keys keys = keys_of(f, &layout, columns, 64);
        assert_true(wr_table_find_or_add(&table, keys, wr_all_rows, 64, ids));
        assert_true(wr_table_copy_keys(&table, ids, 64, copies, 0, 64, &f->arena));
        for (uint32_t i = 0; i < 64; i++) {
            uint32_t *count = wr_table_value(&table, ids[i]);
            live += counts[chosen[i]] == 0;
            assert_int_equal((*count)++, counts[chosen[i]]++);
            assert_true(wr_text_equal(&copies[0].texts[i], &columns[0].texts[i]));
            assert_int_equal(wr_vector_has(&copies[WIDE - 1], i), !(chosen[i] & 2));
        }
        for (uint32_t i = 0; i < 20; i++) {
            if (counts[chosen[i]] == 0) continue;
            wr_table_remove(&table, ids[i]);
            counts[chosen[i]] = 0;
            live--;
        }
        assert_int_equal(table.entries.count, live);
        wr_arena_clear(&f->arena);
    }
    test_free(counts);
    wr_table_destroy(&table);
    assert_int_equal(table.long_texts, 0);
}

// Keys `first` to `end` of make_key(), each with its number for a value.
static void append_keys(fixture *f, wr_table *table, uint32_t first, uint32_t end) {
    for (; first < end; first += 64) {
        const uint32_t count = WR_MIN(end - first, 64);
        wr_vector columns[WIDE];
        uint32_t ids[64];
        make_columns(f, table->layout->columns.fields, columns);
        for (uint32_t i = 0; i < count; i++) make_key(f, first + i, columns, i);
        assert_true(
            wr_table_append(table, keys_of(f, table->layout, columns, count), 0, count, ids));
        for (uint32_t i = 0; i < count; i++) *(uint32_t *)wr_table_value(table, ids[i]) = first + i;
        wr_arena_clear(&f->arena);
    }
}

static void assert_has_keys_below(fixture *f, wr_table *table, uint32_t end) {
    assert_int_equal(table->entries.count, end);
    for (uint32_t first = 0; first <= end; first += 64) {
        wr_vector columns[WIDE];
        uint32_t ids[64];
        make_columns(f, table->layout->columns.fields, columns);
        for (uint32_t i = 0; i < 64; i++) make_key(f, first + i, columns, i);
        wr_table_find(table, keys_of(f, table->layout, columns, 64), wr_all_rows, 64, ids);
        for (uint32_t i = 0; i < 64; i++) {
            const uint32_t found =
                ids[i] == WR_NONE ? WR_NONE : wr_load_u32(wr_table_read(table, ids[i]));
            assert_int_equal(found, first + i < end ? first + i : WR_NONE);
        }
        wr_arena_clear(&f->arena);
    }
}

static bool count_repeat(void *context, uint32_t repeat, uint32_t kept) {
    assert_true(repeat > kept);
    ++*(uint32_t *)context;
    return true;
}

// The larger size is sorted before it is indexed. Keys 0 and 4 have a long and a short text.
static void a_table_filled_in_bulk_has_each_key_or_refuses_a_repeat(void **state) {
    fixture *f = *state;
    wr_field fields[WIDE];
    for (uint32_t i = 0; i < WIDE; i++)
        fields[i] = (wr_field){.type = WR_TYPE(i ? WR_BIGINT : WR_TEXT)};
    const wr_key_layout layout = wr_key_layout_of((wr_schema){fields, WIDE});
    const uint32_t sizes[] = {5, 100, 40001}, repeats[] = {WR_NONE, 0, 4};
    for (size_t i = 0; i < WR_COUNT(sizes) * WR_COUNT(repeats); i++) {
        const uint32_t size = sizes[i / WR_COUNT(repeats)], repeat = repeats[i % WR_COUNT(repeats)];
        wr_table table;
        wr_error err;
        wr_table_init(&table, &layout, sizeof(uint32_t), f->heap, &f->budget);
        append_keys(f, &table, 0, size);
        if (repeat != WR_NONE) append_keys(f, &table, repeat, repeat + 1);
        assert_int_equal(wr_table_index(&table, NULL, NULL, &err),
                         repeat == WR_NONE ? WR_OK : WR_FAILED);
        if (repeat == WR_NONE) assert_has_keys_below(f, &table, size);
        wr_table_destroy(&table);
        if (repeat != WR_NONE) continue;

        uint32_t accepted = 0;
        append_keys(f, &table, 0, size);
        append_keys(f, &table, 0, size / 2);
        assert_int_equal(wr_table_index(&table, count_repeat, &accepted, &err), WR_OK);
        assert_int_equal(accepted, size / 2);
        assert_has_keys_below(f, &table, size);
        wr_table_destroy(&table);
        assert_int_equal(table.long_texts, 0);
    }
}

static void store_lists_its_changes(void **state) {
    fixture *f = *state;
    wr_ledger ledger = {.budget = &f->budget};
    wr_store store;
    wr_store_init(&store, 8, &f->budget);
    wr_store_track(&store, &ledger);
    for (uint32_t id = 0; id < 200; id++) assert_int_equal(wr_store_add(&store), id);
    for (uint32_t id = 0; id < 200; id++) {
        assert_int_equal(wr_store_next_unsaved(&store, id), id);
        wr_store_saved(&store, id, 1000 + id);
    }
    assert_int_equal(wr_store_next_unsaved(&store, 0), WR_NONE);
    assert_int_equal(ledger.dropped.count, 0);

    wr_store_remove(&store, 130);
    wr_store_edit(&store, 70);
    wr_store_relink(&store, 71);
    assert_int_equal(wr_store_next_unsaved(&store, 0), 70);
    assert_int_equal(wr_store_next_unsaved(&store, 0), WR_NONE);
    assert_int_equal(ledger.dropped.count, 2);
    assert_int_equal(ledger.dropped.items[0], 1130);
    assert_int_equal(ledger.dropped.items[1], 1070);

    wr_store_destroy(&store);
    assert_int_equal(ledger.dropped.count, 200);
    WR_ARRAY_FREE(&f->budget, &ledger.dropped);
}

static void timers_come_out_in_order(void **state) {
    fixture *f = *state;
    wr_timers timers = {.budget = &f->budget};
    uint32_t waiting[4000] = {0}, least = 0;
    for (int step = 0; step < 60000 || wr_timers_first(&timers); step++) {
        if (step < 60000 && (draw(f, 5) < 3 || !wr_timers_first(&timers))) {
            uint32_t time = draw(f, WR_COUNT(waiting));
            assert_true(wr_timers_add(&timers, (wr_timer){(int64_t)time - 2000, time}));
            waiting[time]++;
            least = WR_MIN(least, time);
            continue;
        }
        while (!waiting[least]) least++;
        assert_int_equal(wr_timers_first(&timers)->time, (int64_t)least - 2000);
        assert_int_equal(wr_timers_take(&timers).payload, least);
        waiting[least]--;
    }
    wr_timers_destroy(&timers);
}

static void wheel_fires_each_timer_once_when_due(void **state) {
    fixture *f = *state;
    enum { COUNT = 30000 };
    wr_wheel wheel = {.budget = &f->budget};
    int64_t *times = WR_NEW(&f->arena, int64_t, COUNT), watermark = -(INT64_C(1) << 44);
    size_t added = 0, fired = 0;
    while (watermark < INT64_MAX) {
        for (uint32_t more = draw(f, 200); more-- && added < COUNT; added++) {
            times[added] = watermark + 1 + ((int64_t)draw(f, 1000) << draw(f, 36));
            assert_true(wr_wheel_add(&wheel, (wr_timer){times[added], added}));
        }
        int64_t earlier = watermark + 1;
        watermark = added < COUNT ? watermark + ((int64_t)draw(f, 1000) << draw(f, 32)) : INT64_MAX;
        assert_true(wr_wheel_advance(&wheel, watermark) && wr_wheel_sort_fired(&wheel));
        for (size_t i = 0; i < wheel.fired.count; i++, fired++) {
            const wr_timer timer = wheel.fired.items[i];
            assert_true(earlier <= timer.time && timer.time <= watermark);
            assert_int_equal(times[timer.payload], timer.time);
            times[timer.payload] = INT64_MIN;
            earlier = timer.time;
        }
        wheel.fired.count = 0;
        assert_int_equal(wheel.count, added - fired);
    }
    assert_int_equal(fired, COUNT);
    wr_wheel_destroy(&wheel);
}

static uint32_t depth_of(const wr_store *store, uint32_t id) {
    if (!id) return 0;
    const wr_ordered_node *node = wr_store_read(store, id);
    uint32_t earlier = depth_of(store, node->earlier), later = depth_of(store, node->later);
    return 1 + WR_MAX(earlier, later);
}

static void tree_stays_shallow_on_sorted_times(void **state) {
    fixture *f = *state;
    enum { COUNT = 50000 };
    wr_store store;
    wr_store_init(&store, sizeof(wr_ordered_node), &f->budget);
    assert_int_equal(wr_store_add(&store), 0);
    uint32_t root = 0;
    for (uint32_t id = 1; id <= COUNT; id++) {
        assert_int_equal(wr_store_add(&store), id);
        ((wr_ordered_node *)wr_store_edit(&store, id))->time = -10 * (int64_t)id;
        wr_ordered_insert(&store, &root, id);
    }
    assert_in_range(depth_of(&store, root), 16, 60);
    for (uint32_t id = 2; id <= COUNT; id += 2) wr_ordered_remove(&store, &root, id);
    for (uint32_t id = 3; id <= COUNT; id += 2) {
        wr_neighbours near = wr_ordered_around(&store, root, -10 * (int64_t)id + draw(f, 20));
        assert_int_equal(near.at_or_before, id);
        assert_int_equal(near.after, id - 2);
    }
    wr_store_destroy(&store);
}

static void slices_keep_keys_apart(void **state) {
    fixture *f = *state;
    const wr_field field = {.type = WR_TYPE(WR_BIGINT)};
    const wr_key_layout layout = wr_key_layout_of((wr_schema){&field, 1});
    wr_slices slices;
    wr_slices_init(&slices, &layout, sizeof(uint32_t), NULL, &f->budget);
    uint32_t counts[9][5] = {{0}};
    int64_t starts[500], values[500];
    char *found[500];
    for (uint32_t round = 0; round < 9; round++) {
        for (uint32_t i = 0; i < 500; i++) starts[i] = draw(f, round + 1), values[i] = draw(f, 5);
        wr_keys keys = keys_of(f, &layout, &(wr_vector){.type = field.type, .i64 = values}, 500);
        assert_true(wr_slices_find_or_add(&slices, starts, keys, 500, &f->arena, found));
        for (uint32_t i = 0; i < 500; i++)
            assert_int_equal((*(uint32_t *)found[i])++, counts[starts[i]][values[i]]++);
    }
    for (int start = 0; start < 6; start++) {
        wr_slice slice = wr_slices_take_first(&slices);
        const uint32_t *rows = counts[start];
        assert_int_equal(slice.start, start);
        assert_int_equal(slice.rows, rows[0] + rows[1] + rows[2] + rows[3] + rows[4]);
        wr_slices_discard(&slices, &slice);
    }
    wr_slices_destroy(&slices);
}

static void rows_sort_by_key_and_keep_ties_in_order(void **state) {
    fixture *f = *state;
    enum { COUNT = 5000 };
    wr_sort_entry *entries = WR_NEW(&f->arena, wr_sort_entry, COUNT);
    for (int64_t i = 0; i < COUNT; i++) {
        char key[300] = {0}; // zeros, so that a short key looks like a longer one's padding
        size_t size = (size_t[]){0, 3, 8, 9, 17, 299}[draw(f, 6)];
        if (size) key[draw(f, (uint32_t)size)] = (char)(draw(f, 3) * 100);
        wr_vector column = {.type = WR_TYPE(WR_BIGINT), .i64 = &i};
        entries[i].row = wr_keyed_row_add(f->heap, (wr_str){key, size}, &column, 1, 0);
    }
    assert_true(wr_keyed_rows_sort(f->heap, entries, COUNT, &f->budget));
    for (size_t i = 1; i < COUNT; i++) {
        wr_handle a = entries[i - 1].row, b = entries[i].row;
        int order = wr_str_compare(wr_keyed_row_key(f->heap, a), wr_keyed_row_key(f->heap, b));
        assert_true(order < 0 ||
                    (order == 0 && wr_load_u64(wr_keyed_row_values(f->heap, a) + 1) <
                                       wr_load_u64(wr_keyed_row_values(f->heap, b) + 1)));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(key_groups_are_stable),
        TEST(equal_doubles_are_one_key),
        TEST(table_matches_an_array),
        TEST(a_table_filled_in_bulk_has_each_key_or_refuses_a_repeat),
        TEST(store_lists_its_changes),
        TEST(timers_come_out_in_order),
        TEST(tree_stays_shallow_on_sorted_times),
        TEST(wheel_fires_each_timer_once_when_due),
        TEST(slices_keep_keys_apart),
        TEST(rows_sort_by_key_and_keep_ties_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
