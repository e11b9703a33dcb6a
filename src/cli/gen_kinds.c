#include "cli/gen_kinds.h"

#include "data/print.h"

static char *print_hundredths(char *out, int64_t value) {
    return wr_print_decimal(out, value, 2);
}

// Takes a random step, pulled back so that the level stays within 33 steps of the usual.
static int32_t wander(wr_gen_level *level, int32_t step, wr_gen_random *random) {
    level->now += (int32_t)wr_gen_between(random, -step, step) + (level->usual - level->now) / 32;
    return level->now;
}

static char *print_symbol(char *out, wr_gen_key *key, wr_gen_random *random) {
    (void)random;
    static const char *const familiar[] = {"AAPL", "MSFT", "NVDA", "AMZN", "GOOG",
                                           "META", "TSLA", "IBM",  "ORCL", "HPQ"};
    if (key->number < WR_COUNT(familiar)) return stpcpy(out, familiar[key->number]);

    // The factor shares no divisor with 26, so no two keys get the same five letters.
    uint64_t letters = key->number * UINT64_C(7368787);
    for (int i = 0; i < 5; i++, letters /= 26) *out++ = (char)('A' + letters % 26);
    return out;
}

static char *print_price(char *out, wr_gen_key *key, wr_gen_random *random) {
    return print_hundredths(out, wander(&key->level, 1 + key->level.usual / 1000, random));
}

// Mostly odd lots, some round lots, and a rare block.
static char *print_quantity(char *out, wr_gen_key *key, wr_gen_random *random) {
    (void)key;
    int64_t percentile = wr_gen_between(random, 0, 99);
    if (percentile < 60) return wr_print_bigint(out, wr_gen_between(random, 1, 99));
    return wr_print_bigint(out, 100 * wr_gen_between(random, 1, percentile < 98 ? 10 : 100));
}

static char *print_sensor(char *out, wr_gen_key *key, wr_gen_random *random) {
    (void)random;
    return wr_print_bigint(stpcpy(out, "sensor-"), key->number + 1);
}

static char *print_site(char *out, wr_gen_key *key, wr_gen_random *random) {
    (void)random;
    static const char *const sites[] = {"office", "warehouse", "lab", "greenhouse"};
    return stpcpy(out, sites[key->number % WR_COUNT(sites)]);
}

static char *print_temperature(char *out, wr_gen_key *key, wr_gen_random *random) {
    return print_hundredths(out, wander(&key->level, 15, random));
}

// Warmer air is drier: two points of relative humidity for each degree.
static char *print_humidity(char *out, wr_gen_key *key, wr_gen_random *random) {
    return print_hundredths(out, 9000 - 2 * key->level.now + wr_gen_between(random, -100, 100));
}

static const wr_gen_kind kinds[] = {
    {.name = "trades",
     .usual_least = 2000,
     .usual_most = 50000,
     .columns = {{"symbol", true, print_symbol},
                 {"price", false, print_price},
                 {"qty", false, print_quantity}}},
    {.name = "sensors",
     .usual_least = 1600,
     .usual_most = 2800,
     .columns = {{"sensor", true, print_sensor},
                 {"site", true, print_site},
                 {"temperature", false, print_temperature},
                 {"humidity", false, print_humidity}}},
};

const wr_gen_kind *wr_gen_kind_named(const char *name) {
    for (size_t i = 0; i < WR_COUNT(kinds); i++) {
        if (strcmp(kinds[i].name, name) == 0) return &kinds[i];
    }
    return NULL;
}
