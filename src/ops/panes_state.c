// The back's total is not saved. Merging the back again, in order, gives the same bits.
#include "ops/panes.h"
#include "state/wheel.h"

static wr_pane *relink(wr_panes *panes, uint32_t pane) {
    return wr_store_relink(&panes->store, pane);
}

void wr_panes_save(wr_panes *panes, const wr_table *groups, uint8_t kind,
                   const wr_group_saver *to) {
    uint32_t ids[WR_SAVING_RUN];
    for (uint32_t from = 0, count;
         (count = wr_store_take_unsaved(&panes->store, &from, WR_SAVING_RUN, ids));) {
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t owner = wr_pane_read(panes, ids[i])->owner;
            if (owner) wr_prefetch(wr_store_read(&groups->entries, owner - 1));
        }
        for (uint32_t i = 0; i < count; i++) {
            const wr_pane *pane = wr_pane_read(panes, ids[i]);
            if (!pane->owner) continue;
            wr_buffer *out = wr_group_entry_begin(to, kind, groups, pane->owner - 1, pane->state);
            wr_put_int(out, pane->start);
            wr_put_bool(out, pane->covers_next);
            wr_instalments_put_rest(panes->aggregator, pane->state, out);
            wr_store_saved(&panes->store, ids[i], wr_entry_end(to->saver));
        }
    }
}

bool wr_panes_restore(wr_panes *panes, wr_pane_queue *queue, uint32_t group, int64_t start,
                      wr_cursor *in, wr_receipt receipt, wr_arena *scratch) {
    const uint32_t id = wr_pane_create(panes, start);
    if (!id) return false;
    wr_store_saved(&panes->store, id, receipt);
    *(queue->last ? &relink(panes, queue->last)->next : &queue->first) = id;
    queue->last = id;
    wr_pane *pane = relink(panes, id);
    pane->owner = group + 1;
    pane->covers_next = wr_get_bool(in);
    return wr_instalments_get_rest(panes->aggregator, (char *[]){pane->state}, in, 1, scratch);
}

static bool is_in_order(const wr_panes *panes, const wr_pane_queue *queue) {
    for (const wr_pane *pane = wr_pane_read(panes, queue->first); pane->next;) {
        const wr_pane *next = wr_pane_read(panes, pane->next);
        if (next->start <= pane->start) return false;
        pane = next;
    }
    return true;
}

static bool sort_queue(wr_panes *panes, wr_pane_queue *queue) {
    wr_budget *budget = panes->store.budget;
    wr_timer_list starts = {0};
    bool ok = true;
    for (uint32_t id = queue->first; ok && id; id = wr_pane_read(panes, id)->next)
        ok = WR_ARRAY_PUSH(budget, &starts, (wr_timer){wr_pane_read(panes, id)->start, id});
    ok = ok && wr_timer_list_sort(&starts, budget);
    uint32_t *link = &queue->first;
    for (size_t i = 0; ok && i < starts.count; i++) {
        queue->last = *link = (uint32_t)starts.items[i].payload;
        link = &relink(panes, queue->last)->next;
    }
    if (ok) *link = 0;
    WR_ARRAY_FREE(budget, &starts);
    return ok;
}

wr_status wr_panes_restored(wr_panes *panes, wr_pane_queue *queue, wr_worker *worker) {
    if (!queue->first) return WR_OK;
    if (!is_in_order(panes, queue)) {
        WR_TRY(wr_op_status(worker, sort_queue(panes, queue)));
        if (!is_in_order(panes, queue)) return WR_FAILED;
    }
    const wr_pane *front = wr_pane_read(panes, queue->first);
    for (; front->covers_next; front = wr_pane_read(panes, front->next)) {
        if (!front->next || panes->aggregator->grows) return WR_FAILED;
    }
    for (uint32_t id = front->next; id; id = wr_pane_read(panes, id)->next) {
        if (wr_pane_read(panes, id)->covers_next) return WR_FAILED;
        WR_TRY(wr_op_status(worker, wr_panes_add_to_back(panes, queue, id)));
    }
    return wr_op_status(worker, panes->merges.count < WR_BATCH_ROWS_MAX || wr_panes_run(panes));
}
