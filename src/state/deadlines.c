// The list is a ring through record 0.
#include "state/deadlines.h"

#include "state/wheel.h"

static const wr_deadline *read_at(const wr_deadlines *deadlines, uint32_t id) {
    return wr_store_read(&deadlines->store, id);
}

bool wr_deadlines_open(wr_deadlines *deadlines, wr_budget *budget) {
    wr_store_init(&deadlines->store, sizeof(wr_deadline), budget);
    return wr_store_add(&deadlines->store) == 0;
}

void wr_deadlines_close(wr_deadlines *deadlines) {
    wr_store_destroy(&deadlines->store);
}

uint32_t wr_deadlines_first(const wr_deadlines *deadlines, int64_t now_us) {
    const uint32_t first = deadlines->store.count ? read_at(deadlines, 0)->later : 0;
    return first && read_at(deadlines, first)->due_us <= now_us ? first : 0;
}

int64_t wr_deadlines_due_us(const wr_deadlines *deadlines) {
    const uint32_t first = wr_deadlines_first(deadlines, INT64_MAX);
    return first ? read_at(deadlines, first)->due_us : WR_NO_DEADLINE;
}

static void link_last(wr_deadlines *deadlines, uint32_t id) {
    wr_deadline *ring = wr_deadline_at(deadlines, 0), *added = wr_deadline_at(deadlines, id);
    added->earlier = ring->earlier;
    added->later = 0;
    wr_deadline_at(deadlines, ring->earlier)->later = id;
    ring->earlier = id;
}

uint32_t wr_deadlines_add(wr_deadlines *deadlines, int64_t due_us, uint32_t owner) {
    const uint32_t id = wr_store_add(&deadlines->store);
    if (id == WR_NONE) return 0;
    *wr_deadline_at(deadlines, id) = (wr_deadline){.due_us = due_us, .owner = owner};
    link_last(deadlines, id);
    return id;
}

void wr_deadlines_remove(wr_deadlines *deadlines, uint32_t id) {
    const wr_deadline *gone = read_at(deadlines, id);
    wr_deadline_at(deadlines, gone->earlier)->later = gone->later;
    wr_deadline_at(deadlines, gone->later)->earlier = gone->earlier;
    wr_store_remove(&deadlines->store, id);
}

bool wr_deadlines_sort(wr_deadlines *deadlines) {
    wr_budget *budget = deadlines->store.budget;
    wr_timer_list all = {0};
    bool ok = true;
    for (uint32_t id = wr_deadlines_first(deadlines, INT64_MAX); ok && id;
         id = read_at(deadlines, id)->later)
        ok = WR_ARRAY_PUSH(budget, &all, (wr_timer){read_at(deadlines, id)->due_us, id});
    if (ok && all.count) ok = wr_timer_list_sort(&all, budget);
    if (ok && all.count) *wr_deadline_at(deadlines, 0) = (wr_deadline){0};
    for (size_t i = 0; ok && i < all.count; i++)
        link_last(deadlines, (uint32_t)all.items[i].payload);
    WR_ARRAY_FREE(budget, &all);
    return ok;
}
