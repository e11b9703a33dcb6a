// The queues of OVER's partitions (over_call.h) in checkpoints, so that a long frame costs only
// what has been added to it. A queue's last few items are in its partition's entry. The earlier
// ones are in pages: entries that are written once, and dropped when the queue has left them
// behind.
//
// A running total that may be large is an entry of its own too, a base. Its queue then keeps the
// rows that it takes in, until saving it again would cost little more than they have.
#ifndef WR_OVER_PAGES_H
#define WR_OVER_PAGES_H

#include "ops/over_partitions.h"
#include "ops/over_shelf.h"

enum { WR_OVER_WAITING_ENTRY, WR_OVER_PARTITION_ENTRY, WR_OVER_PAGE_ENTRY, WR_OVER_BASE_ENTRY };

// One queue of one partition.
typedef struct {
    wr_over_partitions *set;
    uint32_t partition;
    uint32_t index; // 0 for the partition's own rows, else 1 + that of its call
    wr_over_caller *owner;
} wr_over_queue;

static inline char *wr_over_queue_partition(wr_over_queue queue) {
    return (char *)wr_over_peek(queue.set, queue.partition);
}

static inline wr_ring *wr_over_queue_ring(wr_over_queue queue) {
    return wr_over_state(queue.owner, wr_over_queue_partition(queue));
}

// Those that can fail return false if memory ran out.

// Writes the partition's key.
wr_buffer *wr_over_begin_entry(const wr_over_partitions *set, wr_saver *saver, uint8_t kind,
                               uint32_t partition);

// Drops the pages that are spent, and saves new ones. Items are put together in `scratch`.
WR_MUST_USE bool wr_over_save_pages(wr_over_queue queue, wr_saver *saver, wr_buffer *scratch);
WR_MUST_USE bool wr_over_save_base(wr_over_queue queue, wr_saver *saver);

// After those, for all of a partition's queues. A base counts as a page.
bool wr_over_has_pages(wr_over_partitions *set, uint32_t partition);
void wr_over_put_rest(wr_over_queue queue, const wr_over_standing *standing, wr_buffer *out);
void wr_over_put_last_items(wr_over_queue queue, wr_buffer *scratch, wr_buffer *out);

// ---- Restoring

// Takes the rest of an entry of a page or a base, after its key.
WR_MUST_USE bool wr_over_shelve_page(wr_over_shelf *shelf, const wr_over_partitions *set,
                                     uint32_t partition, const wr_entries *entries, uint32_t i);

// Has the owner read the rest of its state, from the partition's entry or from a base. In this and
// the next, any damage makes the partition's entry bad.
WR_MUST_USE bool wr_over_get_rest(wr_over_queue queue, const wr_over_standing *standing,
                                  wr_over_shelf *shelf, wr_cursor *entry, wr_arena *scratch);

// Fills an empty queue with the items of that span: those of its pages, if there is a shelf, and
// then the last ones from its partition's entry.
WR_MUST_USE bool wr_over_get_items(wr_over_queue queue, wr_row_span span, wr_over_shelf *shelf,
                                   wr_cursor *entry, wr_arena *scratch);

#endif
