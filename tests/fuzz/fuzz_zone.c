// Time zones. An input is a TZif file, or else a POSIX rule, which becomes the footer of one.
#include "base/buffer.h"
#include "base/calendar.h"
#include "base/hash.h"
#include "base/zone.h"
#include "fuzz.h"

enum { PERIODS_WALKED = 6 };

static void wrap_rule(wr_buffer *file, wr_str rule) {
    // A header, and a block with no changes and one type, which is UTC.
    static const char block[51] = {'T', 'Z', 'i', 'f', '3', [39] = 1, [43] = 1};
    wr_buffer_add(file, (wr_str){block, sizeof block});
    wr_buffer_add(file, (wr_str){block, sizeof block});
    wr_buffer_add_char(file, '\n');
    wr_buffer_add(file, rule);
    wr_buffer_add_char(file, '\n');
}

// An instant's wall time leads back to it, or to an earlier instant with the same wall time.
static void check_wall_time(const wr_zone *zone, int64_t instant) {
    const int64_t wall = wr_zone_to_wall(zone, instant), first = wr_zone_from_wall(zone, wall);
    if (instant < WR_TIMESTAMP_MIN || instant > WR_TIMESTAMP_MAX) return;
    REQUIRE(first <= instant && wr_zone_to_wall(zone, first) == wall);
}

// Each period holds the instant that it was asked for, and has one offset from end to end.
static void walk_periods(const wr_zone *zone, int64_t instant) {
    for (int i = 0; i < PERIODS_WALKED && instant != INT64_MAX; i++) {
        const wr_zone_period period = wr_zone_period_at(zone, instant);
        REQUIRE(period.start <= instant && instant < period.end);
        check_wall_time(zone, instant);
        if (instant >= WR_TIMESTAMP_MIN && instant <= WR_TIMESTAMP_MAX) {
            const int64_t first = WR_MAX(period.start, WR_TIMESTAMP_MIN);
            const int64_t last = WR_MIN(period.end - 1, WR_TIMESTAMP_MAX);
            REQUIRE(wr_zone_period_at(zone, first).offset == period.offset);
            REQUIRE(wr_zone_period_at(zone, last).offset == period.offset);
            check_wall_time(zone, last);
        }
        instant = period.end;
    }
}

static void check_file(wr_str file) {
    wr_budget budget = {0};
    wr_pool pool;
    wr_pool_init(&pool, &budget);
    wr_arena arena = {.pool = &pool};
    const wr_zone *zone;
    wr_error err;
    if (wr_zone_from_tzif(file, WR_STR("Fuzz"), &arena, &zone, &err) == WR_OK) {
        const int64_t any = (int64_t)(wr_hash_bytes(file) % (uint64_t)WR_TIMESTAMP_MAX);
        const int64_t starts[] = {INT64_MIN, WR_TIMESTAMP_MIN, 0, any, INT64_MAX - 1};
        for (size_t i = 0; i < WR_COUNT(starts); i++) walk_periods(zone, starts[i]);
    }
    wr_arena_clear(&arena);
    wr_pool_destroy(&pool);
    REQUIRE(budget.used == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    wr_str input = {(const char *)data, size};
    wr_buffer wrapped = {0};
    if (size < 4 || memcmp(data, "TZif", 4) != 0) {
        wrap_rule(&wrapped, input);
        input = wr_buffer_str(&wrapped);
    }
    check_file(input);
    wr_buffer_free(&wrapped);
    return 0;
}
