#include "base/calendar.h"
#include "base/zone.h"
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static wr_budget budget;
static wr_pool pool;
static wr_arena arena = {.pool = &pool};
static wr_error err;

static const wr_zone *load(const char *name) {
    const wr_zone *zone;
    assert_ok(wr_zone_load(wr_str_of(name), &arena, &zone, &err));
    return zone;
}

static void assert_refused(const char *name, const char *message, const char *hint) {
    const wr_zone *zone;
    assert_int_equal(wr_zone_load(wr_str_of(name), &arena, &zone, &err), WR_BAD_SCRIPT);
    assert_non_null(strstr(err.message, message));
    assert_non_null(strstr(err.hint, hint));
}

static int64_t at(int32_t year, int32_t month, int32_t day, int64_t hour, int64_t minute) {
    return wr_days_from_civil((wr_civil){year, month, day}) * WR_US_PER_DAY +
           hour * WR_US_PER_HOUR + minute * WR_US_PER_MINUTE;
}

static int64_t offset_by_libc(int64_t instant) {
    time_t seconds = wr_floor_div(instant, WR_US_PER_SECOND);
    struct tm local;
    assert_non_null(localtime_r(&seconds, &local));
    return local.tm_gmtoff * WR_US_PER_SECOND;
}

static void every_period_agrees_with_libc(void **state) {
    (void)state;
    static const char *const names[] = {
        "Europe/Berlin",  "Europe/Dublin",    "America/New_York",  "Australia/Lord_Howe",
        "America/Nuuk",   "Asia/Jerusalem",   "Africa/Casablanca", "Pacific/Apia",
        "Asia/Kathmandu", "America/Santiago", "Etc/GMT+5",         "America/Argentina/Salta"};
    for (size_t i = 0; i < WR_COUNT(names); i++) {
        const wr_zone *zone = load(names[i]);
        assert_ok(setenv("TZ", names[i], 1));
        tzset();
        for (int64_t instant = WR_TIMESTAMP_MIN; instant < WR_TIMESTAMP_MAX;) {
            wr_zone_period period = wr_zone_period_at(zone, instant);
            assert_true(period.start <= instant && instant < period.end);
            assert_int_equal(period.offset, offset_by_libc(instant));
            int64_t last = WR_MIN(period.end - 1, WR_TIMESTAMP_MAX);
            assert_int_equal(period.offset, offset_by_libc(last));
            assert_int_equal(wr_zone_from_wall(zone, wr_zone_to_wall(zone, last)), last);
            instant = period.end;
        }
    }
}

static void repeated_and_skipped_wall_times(void **state) {
    (void)state;
    const wr_zone *zone = load("america/NEW_york");
    assert_string_equal(wr_zone_name(zone), "America/New_York");
    for (int32_t year = 2024; year < 9999; year += 400) { // the calendar repeats
        assert_int_equal(wr_zone_from_wall(zone, at(year, 11, 3, 1, 30)), at(year, 11, 3, 5, 30));
        assert_int_equal(wr_zone_from_wall(zone, at(year, 11, 3, 2, 0)), at(year, 11, 3, 7, 0));
        assert_int_equal(wr_zone_from_wall(zone, at(year, 3, 10, 2, 30)), at(year, 3, 10, 7, 30));
        assert_int_equal(wr_zone_from_wall(zone, at(year, 3, 10, 3, 0)), at(year, 3, 10, 7, 0));
    }
    assert_int_equal(wr_zone_from_wall(zone, INT64_MAX), INT64_MAX);
    assert_int_equal(wr_zone_to_wall(zone, INT64_MIN), INT64_MIN);
}

static void offsets_count_eastward(void **state) {
    (void)state;
    assert_int_equal(wr_zone_to_wall(load("+05:30"), 0), 330 * WR_US_PER_MINUTE);
    assert_int_equal(wr_zone_to_wall(load("+0545"), 0), 345 * WR_US_PER_MINUTE);
    assert_int_equal(wr_zone_from_wall(load("-8"), 0), 8 * WR_US_PER_HOUR);
    assert_int_equal(wr_zone_to_wall(load("utc"), 7), 7);
    assert_int_equal(wr_zone_from_wall(NULL, 7), 7);
    assert_refused("+24:00", "unknown", "offset");
    assert_refused("+05:", "unknown", "offset");
}

static void unknown_names_get_advice(void **state) {
    (void)state;
    assert_refused("Europe/Berln", "unknown time zone 'Europe/Berln'",
                   "Did you mean 'Europe/Berlin'");
    assert_refused("new york", "unknown", "'America/New_York'");
    static const char *const others[] = {"",
                                         "Europe",
                                         "Europe/",
                                         "zone.tab",
                                         "localtime",
                                         "Europe/../Europe/Berlin",
                                         "/Asia/Tokyo",
                                         "right/UTC"};
    for (size_t i = 0; i < WR_COUNT(others); i++) assert_refused(others[i], "unknown", "");
}

static void write_file(const char *path, const char *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_ok(fclose(file));
}

static void files_under_tzdir(void **state) {
    (void)state;
    // Two blocks that list no change, then a rule in the two rarer forms.
    enum { BLOCK = 44 + 6 + 1 };
    static const char footer[] = "\n<+01>-1<+03>-3,J60/0,300\n";
    char bytes[BLOCK + BLOCK + sizeof footer] = "TZif2";
    bytes[39] = bytes[43] = 1;
    memcpy(bytes + BLOCK, bytes, BLOCK);
    memcpy(bytes + BLOCK + BLOCK, footer, sizeof footer);

    char folder[] = "/tmp/weir-zones-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    assert_ok(setenv("TZDIR", folder, 1));
    assert_refused("Europe/Berlin", "unknown", "tzdata");
    (void)snprintf(path, sizeof path, "%s/Made", folder);
    for (size_t size = 0; size < sizeof bytes - 1; size++) {
        write_file(path, bytes, size);
        assert_refused("Made", "damaged", "tzdata");
    }
    write_file(path, bytes, sizeof bytes - 1);
    wr_zone_period summer = wr_zone_period_at(load("made"), at(2024, 6, 1, 0, 0));
    assert_int_equal(summer.start, at(2024, 2, 29, 23, 0));
    assert_int_equal(summer.end, at(2024, 10, 26, 23, 0));
    assert_int_equal(summer.offset, 3 * WR_US_PER_HOUR);
    assert_ok(unlink(path));
    assert_ok(rmdir(folder));
    assert_ok(unsetenv("TZDIR"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_period_agrees_with_libc),
        cmocka_unit_test(repeated_and_skipped_wall_times),
        cmocka_unit_test(offsets_count_eastward),
        cmocka_unit_test(unknown_names_get_advice),
        cmocka_unit_test(files_under_tzdir),
    };
    wr_pool_init(&pool, &budget);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    wr_arena_clear(&arena);
    wr_pool_destroy(&pool);
    return failed;
}
