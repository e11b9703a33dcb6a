#include "cli/profile_ruler.h"

#include <stdlib.h>

// The table has one slack for each of these steps down, in the share of trailing rows still lost.
static const double table_steps[] = {0.9, 0.6, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 0};

static int compare_slacks(const void *a, const void *b) {
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

// Sorts by an int64_t that each item starts with, drops repeats, and gives the new count.
static size_t sort_distinct(void *items, size_t count, size_t size) {
    qsort(items, count, size, compare_slacks);
    char *bytes = items;
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (compare_slacks(bytes + (kept - 1) * size, bytes + i * size))
            memmove(bytes + kept++ * size, bytes + i * size, size);
    }
    return kept;
}

bool wr_ruler_init(wr_ruler *ruler, wr_scale scale, int64_t longest, wr_slacks asked,
                   wr_arena *arena) {
    *ruler = (wr_ruler){.scale = scale, .asked = asked};
    wr_slacks *marks = &ruler->marks;
    bool ok = WR_ARENA_PUSH(arena, marks, INT64_MAX);
    for (int64_t mark = 0; ok && mark <= longest; mark = wr_scale_next_round(scale, mark))
        ok = WR_ARENA_PUSH(arena, marks, mark);
    for (size_t i = 0; ok && i < asked.count; i++) ok = WR_ARENA_PUSH(arena, marks, asked.items[i]);
    if (!ok) return false;
    marks->count = sort_distinct(marks->items, marks->count, sizeof *marks->items);

    for (uint32_t place = 0, magnitude = 0; place < marks->count; place++) {
        while (magnitude <= wr_ruler_magnitude(marks->items[place]))
            ruler->shortcuts[magnitude++] = place;
    }
    return true;
}

// Of the slacks that lose more than `fewest` rows and at most `most`, the least of the roundest.
static const wr_loss *pick(const wr_ruler *ruler, const wr_losses *losses, double fewest,
                           double most) {
    const wr_loss *best = NULL;
    for (const wr_loss *loss = losses->items; loss < losses->items + losses->count; loss++) {
        if ((double)loss->lost <= fewest || (double)loss->lost > most) continue;
        if (!best || wr_scale_roundness(ruler->scale, loss->slack) >
                         wr_scale_roundness(ruler->scale, best->slack))
            best = loss;
    }
    return best;
}

static bool make_table(const wr_ruler *ruler, const wr_losses *at_marks, wr_loss lossless,
                       wr_arena *arena, wr_losses *table) {
    const wr_loss *first = at_marks->items;
    bool ok = WR_ARENA_PUSH(arena, table, *first) && WR_ARENA_PUSH(arena, table, lossless);
    const size_t stride = ruler->brief ? 2 : 1;
    for (size_t i = stride; ok && i < WR_COUNT(table_steps); i += stride) {
        const wr_loss *loss = pick(ruler, at_marks, table_steps[i] * (double)first->lost,
                                   table_steps[i - stride] * (double)first->lost);
        ok = !loss || WR_ARENA_PUSH(arena, table, *loss);
    }
    for (size_t i = 0; ok && i < ruler->asked.count; i++)
        ok = WR_ARENA_PUSH(arena, table, first[wr_ruler_place(ruler, ruler->asked.items[i])]);
    if (ok) table->count = sort_distinct(table->items, table->count, sizeof *table->items);
    return ok;
}

static bool read_losses(const wr_ruler *ruler, const uint64_t *counts, wr_arena *arena,
                        wr_losses *out) {
    *out = (wr_losses){.count = ruler->marks.count - 1};
    out->items = WR_NEW(arena, wr_loss, out->count);
    if (!out->items) return false;
    uint64_t lost = 0;
    for (size_t i = out->count; i-- > 0;) {
        lost += counts[i + 1];
        out->items[i] = (wr_loss){ruler->marks.items[i], lost};
    }
    return true;
}

bool wr_ruler_curve(const wr_ruler *ruler, const uint64_t *counts, int64_t worst, wr_arena *arena,
                    wr_curve *out) {
    wr_losses at_marks;
    if (!read_losses(ruler, counts, arena, &at_marks)) return false;
    const wr_loss last = at_marks.items[at_marks.count - 1];
    const wr_loss lossless = last.lost ? last : (wr_loss){worst, 0};

    *out = (wr_curve){.enough = lossless};
    if (!last.lost && worst) out->enough.slack = wr_scale_next_round(ruler->scale, worst - 1);
    for (size_t i = 0; at_marks.items[i].slack < lossless.slack; i++) {
        const bool borders_a_fall = i == 0 || counts[i] || counts[i + 1];
        if (borders_a_fall && !WR_ARENA_PUSH(arena, &out->points, at_marks.items[i])) return false;
    }
    return WR_ARENA_PUSH(arena, &out->points, lossless) &&
           make_table(ruler, &at_marks, lossless, arena, &out->table);
}
