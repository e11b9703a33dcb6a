// Sliding aggregation in amortised constant time, without ever subtracting. Each group has a
// queue of panes, which are aggregate states, kept as two stacks: a pane of the front holds
// itself merged with the rest of the front, and the back has one running total. A window is the
// first pane merged with that total. States that grow with their rows are not copied like this:
// their panes stay as they are, and a window merges them all.
//
// Merges are only noted down, and then run a batch at a time, in order. So a pane's state can be
// read only after wr_panes_run(), and no pane is freed before wr_panes_settle().
#ifndef WR_PANES_H
#define WR_PANES_H

#include "ops/group_entries.h"

// Pane ids; 0 is none, so a queue of zeros is empty.
typedef struct {
    uint32_t first, last;
    uint32_t back, back_total;
} wr_pane_queue;

typedef struct {
    uint32_t next;
    uint32_t owner : 31;      // 1 + the id of the group whose queue it is in, or 0
    uint32_t covers_next : 1; // it is in the front, and its state has taken in the next pane's
    int64_t start;
    char state[];
} wr_pane;

typedef struct {
    uint32_t into, from;
} wr_pane_merge;

typedef struct {
    wr_aggregator *aggregator;
    wr_store store;
    WR_ARRAY(wr_pane_merge) merges;
    WR_ARRAY(uint32_t) retired;
} wr_panes;

static inline const wr_pane *wr_pane_read(const wr_panes *panes, uint32_t pane) {
    return wr_store_read(&panes->store, pane);
}

// In all of these, false or a pane of 0 means that memory ran out.
WR_MUST_USE bool wr_panes_open(wr_panes *panes, wr_aggregator *aggregator, const wr_op *op);
void wr_panes_close(wr_panes *panes);

// An empty pane that is in no queue yet.
WR_MUST_USE uint32_t wr_pane_create(wr_panes *panes, int64_t start);
char *wr_pane_state(wr_panes *panes, uint32_t pane); // valid until the next is created

// Counts the pane that follows the queue's last in its back.
WR_MUST_USE bool wr_panes_add_to_back(wr_panes *panes, wr_pane_queue *queue, uint32_t pane);

// Starts do not decrease. A pane that starts where the queue's only pane does is merged into it.
WR_MUST_USE bool wr_panes_push(wr_panes *panes, wr_pane_queue *queue, uint32_t group,
                               uint32_t pane);
WR_MUST_USE bool wr_panes_evict_before(wr_panes *panes, wr_pane_queue *queue, int64_t start);

// Starts to load the panes that the next window will read.
static inline void wr_panes_prefetch(const wr_panes *panes, const wr_pane_queue *queue) {
    wr_prefetch(wr_store_read(&panes->store, queue->first));
    wr_prefetch(wr_store_read(&panes->store, queue->back_total));
}

// A pane for the whole of a queue that is not empty. It lasts until wr_panes_settle(). Where
// states grow it may be the queue's only pane, and then changes if another is merged into it.
WR_MUST_USE uint32_t wr_panes_total(wr_panes *panes, const wr_pane_queue *queue);

// Likewise for any queue, followed by a pane that is in none yet, unless that is 0.
WR_MUST_USE uint32_t wr_panes_total_with(wr_panes *panes, const wr_pane_queue *queue,
                                         uint32_t pane);

WR_MUST_USE bool wr_panes_run(wr_panes *panes);

// Runs the merges, finishes the results from a total for each row, and frees what is spent.
WR_MUST_USE bool wr_panes_settle(wr_panes *panes, wr_results *results, const uint32_t *totals);

// ---- panes_state.c. A pane in a queue is an entry, which is saved again only when a merge changes
// it.

// A queue's `group` is its id in `groups`.
void wr_panes_save(wr_panes *panes, const wr_table *groups, uint8_t kind, const wr_group_saver *to);

// Reads what follows an entry's key and start, and adds its pane anywhere in the group's queue.
WR_MUST_USE bool wr_panes_restore(wr_panes *panes, wr_pane_queue *queue, uint32_t group,
                                  int64_t start, wr_cursor *in, wr_receipt receipt,
                                  wr_arena *scratch);

// Puts a queue in order once it has all its panes. wr_panes_run() completes that. WR_FAILED if they
// do not fit together.
WR_MUST_USE wr_status wr_panes_restored(wr_panes *panes, wr_pane_queue *queue, wr_worker *worker);

#endif
