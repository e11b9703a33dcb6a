#include "cli/gen_scout.h"

static bool look_further(wr_gen_scout *scout) {
    const wr_gen_sighting next = {scout->seen, scout->time_of(scout->context, scout->seen)};
    scout->largest = scout->seen++ ? WR_MAX(scout->largest, next.time) : next.time;
    size_t *count = &scout->lows.count;
    while (*count > scout->passed && scout->lows.items[*count - 1].time >= next.time) --*count;
    return WR_ARRAY_PUSH(NULL, &scout->lows, next);
}

static void pass_rows_before(wr_gen_scout *scout, int64_t row) {
    wr_gen_sighting *lows = scout->lows.items;
    while (scout->passed < scout->lows.count && lows[scout->passed].row < row) scout->passed++;
    if (scout->passed <= scout->lows.count / 2) return;
    scout->lows.count -= scout->passed;
    memmove(lows, lows + scout->passed, scout->lows.count * sizeof *lows);
    scout->passed = 0;
}

bool wr_gen_scout_least(wr_gen_scout *scout, int64_t row, int64_t *out) {
    for (;;) {
        pass_rows_before(scout, row);
        if (scout->passed < scout->lows.count) {
            *out = scout->lows.items[scout->passed].time;
            if (scout->seen == scout->rows || scout->largest - scout->worst_trail >= *out)
                return true;
        }
        if (!look_further(scout)) return false;
    }
}
