// The queues of OVER's partitions (over_call.h) in checkpoints, so that a long frame costs only
// what has been added to it. A queue's last few items are in its partition's entry. The earlier
// ones are in pages: entries that are written once, and dropped when the queue has left them
// behind.
#ifndef WR_OVER_PAGES_H
#define WR_OVER_PAGES_H

#include "ops/over_partitions.h"

enum { WR_OVER_WAITING_ENTRY, WR_OVER_PARTITION_ENTRY, WR_OVER_PAGE_ENTRY };

// One queue of one partition.
typedef struct {
    wr_over_partitions *set;
    uint32_t partition;
    uint32_t index; // 0 for the partition's own rows, else 1 + that of its call
    wr_over_caller *owner;
} wr_over_queue;

static inline wr_ring *wr_over_queue_ring(wr_over_queue queue) {
    return wr_over_state(queue.owner, (char *)wr_over_peek(queue.set, queue.partition));
}

// Those that can fail return false if memory ran out.

// Writes the partition's key.
wr_buffer *wr_over_begin_entry(const wr_over_partitions *set, wr_saver *saver, uint8_t kind,
                               uint32_t partition);

// Drops the pages that are spent, and saves new ones. Items are put together in `scratch`.
WR_MUST_USE bool wr_over_save_pages(wr_over_queue queue, wr_saver *saver, wr_buffer *scratch);

// After that, for all of a partition's queues.
bool wr_over_has_pages(wr_over_partitions *set, uint32_t partition);
void wr_over_put_last_items(wr_over_queue queue, wr_buffer *scratch, wr_buffer *out);

// ---- Restoring. Entries come in any order, so those of a partition with pages wait for the rest.

typedef struct {
    uint32_t partition;
    uint32_t queue; // WR_NONE for the partition's own entry
    int64_t first;
    wr_receipt receipt;
    wr_handle bytes;
    size_t size;
} wr_over_shelved;

// Empty if all zeros.
typedef struct {
    wr_heap *heap;
    WR_ARRAY(wr_over_shelved) entries;
    size_t taken;
} wr_over_shelf;

// These take the rest of an entry: of a partition's, or of a page's after its key.
WR_MUST_USE bool wr_over_shelve_partition(wr_over_shelf *shelf, const wr_over_partitions *set,
                                          uint32_t partition, wr_cursor *entry);
WR_MUST_USE bool wr_over_shelve_page(wr_over_shelf *shelf, const wr_over_partitions *set,
                                     uint32_t partition, wr_cursor *entry, wr_receipt receipt);

// Puts each partition's entry before its pages, and those in order.
void wr_over_shelf_sort(wr_over_shelf *shelf);

// The next entry, if it is of that partition and queue; else NULL. Its bytes last until they are
// freed, or the shelf is destroyed.
const wr_over_shelved *wr_over_shelf_take(wr_over_shelf *shelf, uint32_t partition, uint32_t queue,
                                          wr_cursor *bytes);
void wr_over_shelf_destroy(wr_over_shelf *shelf);

// Fills an empty queue with the items of that span: those of its pages, if there is a shelf, and
// then the last ones from its partition's entry. Any damage makes that bad.
WR_MUST_USE bool wr_over_get_items(wr_over_queue queue, wr_row_span span, wr_over_shelf *shelf,
                                   wr_cursor *entry, wr_arena *scratch);

#endif
