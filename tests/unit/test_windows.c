// Window geometry, against a search through the windows one by one.
#include "check.h"

#include "base/calendar.h"
#include "ops/windows.h"

static bool is_boundary(const wr_windows *windows, int64_t at) {
    return wr_floor_mod(at - windows->offset, windows->slide) == 0 ||
           wr_floor_mod(at - windows->offset - windows->range, windows->slide) == 0;
}

static void check_time(const wr_windows *windows, int64_t time) {
    int64_t start = time, end = time + 1, first_end = time + 1, slice_start;
    while (!is_boundary(windows, start)) start--;
    while (!is_boundary(windows, end)) end++;
    while (wr_floor_mod(first_end - windows->offset - windows->range, windows->slide)) first_end++;

    wr_placement placement = wr_windows_place(windows, time);
    assert_int_equal(placement.slice.start, start);
    assert_int_equal(placement.slice.end, end);
    assert_int_equal(placement.first_end, first_end);
    assert_int_equal(placement.in_gap, first_end - windows->range > time);
    wr_windows_slice_starts(windows, &time, (uint32_t[]){0}, 1, &slice_start);
    assert_int_equal(slice_start, start);
}

static void fixed_windows_near_zero_and_the_limits(void **state) {
    (void)state;
    const int64_t centres[] = {0, WR_WINDOW_TIME_MAX - 30, 30 - WR_WINDOW_TIME_MAX};
    for (int shape = 0; shape < 8 * 8 * 9; shape++) {
        wr_windows windows = {
            .range = 1 + shape % 8, .slide = 1 + shape / 8 % 8, .offset = shape / 64};
        for (size_t i = 0; i < WR_COUNT(centres); i++) {
            for (int64_t time = centres[i] - 20; time < centres[i] + 20; time++)
                check_time(&windows, time);
        }
    }
}

static void the_calendar_counts_every_day(void **state) {
    (void)state;
    wr_civil date = {1, 1, 1};
    for (int64_t day = WR_DATE_MIN; day <= WR_DATE_MAX; day++) {
        wr_civil found = wr_civil_from_days(day);
        assert_memory_equal(&found, &date, sizeof date);
        assert_int_equal(wr_days_from_civil(date), day);
        if (date.day++ < wr_days_in_month(date.year, date.month)) continue;
        date = (wr_civil){date.year + date.month / 12, date.month % 12 + 1, 1};
    }
    assert_int_equal(date.year, 10000);
    assert_int_equal(wr_days_from_civil((wr_civil){1970, 1, 1}), 0);
}

// Havana skips and repeats midnight itself, and Apia skipped 30 December 2011 altogether.
static void local_days_tile_time(void **state) {
    (void)state;
    wr_budget budget = {0};
    wr_pool pool;
    wr_pool_init(&pool, &budget);
    wr_arena arena = {.pool = &pool};
    const char *const zones[] = {"America/Havana", "Pacific/Apia", "America/St_Johns"};
    for (size_t i = 0; i < WR_COUNT(zones) * 2; i++) {
        wr_windows days = {.range = 1,
                           .slide = 1,
                           .unit = WR_UNIT_DAY,
                           .ticks_per_day = WR_US_PER_DAY,
                           .day_starts_at = (int64_t)(i % 2) * 150 * WR_US_PER_MINUTE};
        wr_error err;
        assert_ok(wr_zone_load(wr_str_of(zones[i / 2]), &arena, &days.zone, &err));
        const int64_t from = wr_days_from_civil((wr_civil){2010, 1, 1}) * WR_US_PER_DAY;
        wr_span last = wr_windows_place(&days, from).slice;
        for (int64_t time = from; time < from + 800 * WR_US_PER_DAY;
             time += 15 * WR_US_PER_MINUTE) {
            wr_span day = wr_windows_place(&days, time).slice;
            assert_true(wr_span_holds(day, time));
            assert_true(day.start == last.start || day.start == last.end);
            assert_in_range(day.end - day.start, 23 * WR_US_PER_HOUR, 25 * WR_US_PER_HOUR);
            last = day;
        }
    }
    wr_arena_clear(&arena);
    wr_pool_destroy(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_windows_near_zero_and_the_limits),
        cmocka_unit_test(the_calendar_counts_every_day),
        cmocka_unit_test(local_days_tile_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
