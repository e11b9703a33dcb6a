#include "ops/panes.h"

static wr_pane *at(wr_panes *panes, uint32_t pane) {
    return wr_store_edit(&panes->store, pane);
}

bool wr_panes_open(wr_panes *panes, wr_aggregator *aggregator, const wr_op *op) {
    *panes = (wr_panes){.aggregator = aggregator};
    wr_store_init(&panes->store, (uint32_t)sizeof(wr_pane) + aggregator->state_size, op->budget);
    wr_store_track(&panes->store, op->ledger);
    return wr_store_add(&panes->store) == 0; // takes the id that stands for none
}

void wr_panes_close(wr_panes *panes) {
    WR_ARRAY_FREE(panes->store.budget, &panes->merges);
    WR_ARRAY_FREE(panes->store.budget, &panes->retired);
    wr_store_destroy(&panes->store);
}

uint32_t wr_pane_create(wr_panes *panes, int64_t start) {
    uint32_t pane = wr_store_add(&panes->store);
    if (pane == WR_NONE) return 0;
    at(panes, pane)->start = start;
    return pane;
}

char *wr_pane_state(wr_panes *panes, uint32_t pane) {
    return at(panes, pane)->state;
}

static bool merge_later(wr_panes *panes, uint32_t into, uint32_t from) {
    return WR_ARRAY_PUSH(panes->store.budget, &panes->merges, (wr_pane_merge){into, from});
}

static bool retire(wr_panes *panes, uint32_t pane) {
    return WR_ARRAY_PUSH(panes->store.budget, &panes->retired, pane);
}

bool wr_panes_add_to_back(wr_panes *panes, wr_pane_queue *queue, uint32_t pane) {
    if (panes->aggregator->grows) return true;
    if (!queue->back) {
        queue->back = pane;
        queue->back_total = wr_pane_create(panes, 0);
    }
    return queue->back_total && merge_later(panes, queue->back_total, pane);
}

bool wr_panes_push(wr_panes *panes, wr_pane_queue *queue, uint32_t group, uint32_t pane) {
    at(panes, pane)->owner = group + 1;
    if (!queue->first) {
        queue->first = queue->last = pane;
        return true;
    }
    if (queue->first == queue->last &&
        wr_pane_read(panes, queue->first)->start == wr_pane_read(panes, pane)->start)
        return merge_later(panes, queue->first, pane) && retire(panes, pane);
    ((wr_pane *)wr_store_relink(&panes->store, queue->last))->next = pane;
    queue->last = pane;
    return wr_panes_add_to_back(panes, queue, pane);
}

// Makes the back the front: from the last pane to the first, each takes in the one after it.
static bool flip(wr_panes *panes, wr_pane_queue *queue) {
    size_t low = panes->merges.count;
    for (uint32_t pane = queue->first; pane != queue->last;
         pane = wr_pane_read(panes, pane)->next) {
        at(panes, pane)->covers_next = true;
        if (!merge_later(panes, pane, wr_pane_read(panes, pane)->next)) return false;
    }
    for (size_t high = panes->merges.count; low + 1 < high; low++, high--) {
        wr_pane_merge swapped = panes->merges.items[low];
        panes->merges.items[low] = panes->merges.items[high - 1];
        panes->merges.items[high - 1] = swapped;
    }
    bool ok = retire(panes, queue->back_total);
    queue->back = queue->back_total = 0;
    return ok;
}

bool wr_panes_evict_before(wr_panes *panes, wr_pane_queue *queue, int64_t start) {
    bool front_is_gone = false;
    while (queue->first && wr_pane_read(panes, queue->first)->start < start) {
        if (!retire(panes, queue->first)) return false;
        queue->first = wr_pane_read(panes, queue->first)->next;
        front_is_gone |= queue->back && queue->first == queue->back;
    }
    if (!queue->first) queue->last = 0;
    return !front_is_gone || flip(panes, queue);
}

uint32_t wr_panes_total(wr_panes *panes, const wr_pane_queue *queue) {
    const bool grows = panes->aggregator->grows;
    if (grows && queue->first == queue->last) return queue->first;
    uint32_t total = wr_pane_create(panes, 0);
    bool ok = total && retire(panes, total) && merge_later(panes, total, queue->first);
    if (queue->back_total) ok = ok && merge_later(panes, total, queue->back_total);
    for (uint32_t pane = queue->first; ok && grows && pane != queue->last;) {
        pane = wr_pane_read(panes, pane)->next;
        ok = merge_later(panes, total, pane);
    }
    return ok ? total : 0;
}

uint32_t wr_panes_total_with(wr_panes *panes, const wr_pane_queue *queue, uint32_t pane) {
    const uint32_t total = wr_pane_create(panes, 0);
    if (!total || !retire(panes, total)) return 0;
    if (queue->first) {
        const uint32_t queued = wr_panes_total(panes, queue);
        if (!queued || !merge_later(panes, total, queued)) return 0;
    }
    return !pane || merge_later(panes, total, pane) ? total : 0;
}

bool wr_panes_run(wr_panes *panes) {
    char *into[WR_BATCH_ROWS_MAX], *from[WR_BATCH_ROWS_MAX];
    for (size_t done = 0; done < panes->merges.count;) {
        uint32_t count = 0;
        for (; count < WR_BATCH_ROWS_MAX && done < panes->merges.count; count++, done++) {
            into[count] = wr_pane_state(panes, panes->merges.items[done].into);
            from[count] = (char *)wr_pane_read(panes, panes->merges.items[done].from)->state;
        }
        if (!wr_aggregator_merge(panes->aggregator, into, from, count)) return false;
    }
    panes->merges.count = 0;
    return true;
}

bool wr_panes_settle(wr_panes *panes, wr_results *results, const uint32_t *totals) {
    char *states[WR_BATCH_ROWS_MAX];
    if (!wr_panes_run(panes)) return false;
    for (uint32_t i = 0; i < wr_results_count(results); i++)
        states[i] = (char *)wr_pane_read(panes, totals[i])->state;
    if (!wr_results_finish(results, states)) return false;
    while (panes->retired.count) {
        uint32_t pane = panes->retired.items[--panes->retired.count];
        if (panes->aggregator->uses_heap)
            wr_aggregator_release(panes->aggregator, (char *[]){wr_pane_state(panes, pane)}, 1);
        wr_store_remove(&panes->store, pane);
    }
    return true;
}
