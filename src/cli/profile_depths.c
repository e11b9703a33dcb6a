#include "cli/profile_depths.h"

// A time is put in its place at once if that moves no more than SHALLOW others.
enum { SHALLOW = 256 };

static const size_t tier_sizes[WR_DEPTH_TIERS] = {SIZE_MAX, 16384, 256};

// Gallops down from the top, where most rows belong, and then halves without branches.
static size_t count_above(const int64_t *times, size_t count, int64_t time) {
    size_t span = 16;
    while (span < count && times[count - span] > time) span *= 16;
    span = WR_MIN(span, count);
    if (span == 0) return 0;
    const int64_t *low = times + count - span;
    for (; span > 1; span -= span / 2) {
        wr_prefetch(low + span / 4);
        wr_prefetch(low + span / 2 + span / 4);
        low += low[span / 2] <= time ? span / 2 : 0;
    }
    return (size_t)(times + count - low) - (*low <= time);
}

static bool insert(wr_sorted_times *times, int64_t time, size_t above, wr_budget *budget) {
    if (!WR_ARRAY_RESERVE(budget, times, 1)) return false;
    int64_t *place = times->items + times->count++ - above;
    if (above) memmove(place + 1, place, above * sizeof *place);
    *place = time;
    return true;
}

static bool merge(wr_sorted_times *into, wr_sorted_times *from, wr_budget *budget) {
    if (!WR_ARRAY_RESERVE(budget, into, from->count)) return false;
    size_t unmoved = into->count;
    into->count += from->count;
    for (; from->count; from->count--) {
        const int64_t time = from->items[from->count - 1];
        const size_t above = count_above(into->items, unmoved, time);
        unmoved -= above;
        int64_t *place = into->items + unmoved + from->count - 1;
        memmove(place + 1, into->items + unmoved, above * sizeof *place);
        *place = time;
    }
    return true;
}

static bool merge_tiers(wr_depths *depths, bool all, wr_budget *budget) {
    for (size_t i = WR_DEPTH_TIERS - 1; i > 0; i--) {
        const bool due = all || depths->tiers[i].count >= tier_sizes[i];
        if (due && !merge(&depths->tiers[i - 1], &depths->tiers[i], budget)) return false;
    }
    return true;
}

static bool trim(wr_depths *depths, size_t keep, wr_budget *budget) {
    wr_sorted_times *first = depths->tiers;
    if (!merge_tiers(depths, true, budget)) return false;
    if (first->count <= keep) return true;
    memmove(first->items, first->items + first->count - keep, keep * sizeof(int64_t));
    first->count = depths->count = keep;
    depths->dropped_some = true;
    return true;
}

int64_t wr_depths_add(wr_depths *depths, int64_t time, size_t keep, wr_budget *budget) {
    wr_sorted_times *first = depths->tiers, *last = first + WR_DEPTH_TIERS - 1;
    if (depths->count >= 2 * keep && !trim(depths, keep, budget)) return -1;
    if (depths->dropped_some && time < first->items[0]) {
        depths->overrun = true;
        return (int64_t)depths->count;
    }
    if (depths->count++ == 0 || time >= first->items[first->count - 1])
        return insert(first, time, 0, budget) ? 0 : -1;

    size_t above[WR_DEPTH_TIERS], depth = 0;
    for (size_t i = 0; i < WR_DEPTH_TIERS; i++)
        depth += above[i] = count_above(first[i].items, first[i].count, time);
    const bool ok = above[0] <= SHALLOW ? insert(first, time, above[0], budget)
                                        : insert(last, time, above[WR_DEPTH_TIERS - 1], budget) &&
                                              merge_tiers(depths, false, budget);
    return ok ? (int64_t)depth : -1;
}

bool wr_depths_shrink(wr_depths *depths, size_t keep, wr_budget *budget) {
    wr_sorted_times *first = depths->tiers;
    if (first->capacity <= 2 * keep) return true;
    if (!trim(depths, keep, budget)) return false;
    for (size_t i = 1; i < WR_DEPTH_TIERS; i++) WR_ARRAY_FREE(budget, &depths->tiers[i]);
    int64_t *fewer =
        wr_realloc(budget, first->items, first->capacity * sizeof *fewer, 2 * keep * sizeof *fewer);
    if (fewer) *first = (wr_sorted_times){fewer, first->count, 2 * keep};
    return fewer != NULL;
}

void wr_depths_clear(wr_depths *depths, wr_budget *budget) {
    for (size_t i = 0; i < WR_DEPTH_TIERS; i++) WR_ARRAY_FREE(budget, &depths->tiers[i]);
    *depths = (wr_depths){.overrun = depths->overrun};
}
