#include "cli/profile_depths.h"

// A time is put in its place at once if that moves no more than SHALLOW others.
enum { SHALLOW = 512, STRAYS_MAX = 2048 };

// Gallops down from the top, where most rows belong, and then halves without branches.
static size_t count_above(const int64_t *times, size_t count, int64_t time) {
    size_t span = 16;
    while (span < count && times[count - span] > time) span *= 16;
    span = WR_MIN(span, count);
    if (span == 0) return 0;
    const int64_t *low = times + count - span;
    for (; span > 1; span -= span / 2) low += low[span / 2] <= time ? span / 2 : 0;
    return (size_t)(times + count - low) - (*low <= time);
}

static bool insert(wr_sorted_times *times, int64_t time, size_t above, wr_budget *budget) {
    if (!WR_ARRAY_RESERVE(budget, times, 1)) return false;
    int64_t *place = times->items + times->count++ - above;
    if (above) memmove(place + 1, place, above * sizeof *place);
    *place = time;
    return true;
}

static bool merge_strays(wr_depths *depths, wr_budget *budget) {
    wr_sorted_times *settled = &depths->settled, *strays = &depths->strays;
    if (!WR_ARRAY_RESERVE(budget, settled, strays->count)) return false;
    size_t unmoved = settled->count;
    settled->count += strays->count;
    for (; strays->count; strays->count--) {
        const int64_t stray = strays->items[strays->count - 1];
        const size_t above = count_above(settled->items, unmoved, stray);
        unmoved -= above;
        int64_t *place = settled->items + unmoved + strays->count - 1;
        memmove(place + 1, settled->items + unmoved, above * sizeof *place);
        *place = stray;
    }
    return true;
}

static bool trim(wr_depths *depths, size_t keep, wr_budget *budget) {
    wr_sorted_times *settled = &depths->settled;
    if (!merge_strays(depths, budget)) return false;
    if (settled->count <= keep) return true;
    memmove(settled->items, settled->items + settled->count - keep, keep * sizeof(int64_t));
    settled->count = keep;
    depths->dropped_some = true;
    return true;
}

int64_t wr_depths_add(wr_depths *depths, int64_t time, size_t keep, wr_budget *budget) {
    wr_sorted_times *settled = &depths->settled, *strays = &depths->strays;
    if (settled->count + strays->count >= 2 * keep && !trim(depths, keep, budget)) return -1;
    if (settled->count == 0 || time >= settled->items[settled->count - 1])
        return insert(settled, time, 0, budget) ? 0 : -1;
    if (depths->dropped_some && time < settled->items[0]) {
        depths->overrun = true;
        return (int64_t)(settled->count + strays->count);
    }

    const size_t settled_above = count_above(settled->items, settled->count, time);
    const size_t strays_above = count_above(strays->items, strays->count, time);
    bool ok = settled_above <= SHALLOW ? insert(settled, time, settled_above, budget)
                                       : insert(strays, time, strays_above, budget);
    if (ok && strays->count == STRAYS_MAX) ok = merge_strays(depths, budget);
    return ok ? (int64_t)(settled_above + strays_above) : -1;
}

bool wr_depths_shrink(wr_depths *depths, size_t keep, wr_budget *budget) {
    wr_sorted_times *settled = &depths->settled;
    if (settled->capacity <= 2 * keep) return true;
    if (!trim(depths, keep, budget)) return false;
    WR_ARRAY_FREE(budget, &depths->strays);
    int64_t *fewer = wr_realloc(budget, settled->items, settled->capacity * sizeof *fewer,
                                2 * keep * sizeof *fewer);
    if (fewer) *settled = (wr_sorted_times){fewer, settled->count, 2 * keep};
    return fewer != NULL;
}

void wr_depths_clear(wr_depths *depths, wr_budget *budget) {
    WR_ARRAY_FREE(budget, &depths->settled);
    WR_ARRAY_FREE(budget, &depths->strays);
    depths->dropped_some = false;
}
