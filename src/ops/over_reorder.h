// The reorder buffer of OVER. It holds the ids of rows until a watermark settles their order, and
// holds back the watermarks of their other columns meanwhile.
#ifndef WR_OVER_REORDER_H
#define WR_OVER_REORDER_H

#include "ops/over.h"
#include "state/keyed_rows.h"
#include "state/table_search.h"
#include "state/wheel.h"

// A column's values in the waiting rows, each with the last major value that it came with.
typedef struct {
    bool followed;
    int64_t watermark;
    wr_timers earlier;
    wr_timer latest; // kept apart, since a run of rows often shares one value
    bool has_latest;
} wr_held_column;

typedef struct {
    const wr_over_spec *spec;
    wr_heap *heap;
    wr_wheel waiting; // a payload is a row's id, or with an order key, a keyed row that holds it
    size_t taken;     // of those that have fired, which by then have ids
    int64_t watermark;
    bool ended;
    WR_ARRAY(wr_sort_entry) ties;
    wr_held_column *held; // by column of the input
    uint32_t column_count;

    // If punctuations can release rows, they wait here, and `waiting` has only those that have
    // fired. Each of the two is open only if it is of use.
    wr_key_timers by_partition, by_time;
    wr_timer_list queued; // by a row's id: what it would be in the wheel
    bool are_early;       // those that have fired are ahead of the stream's watermark
} wr_reorder;

// These return false if memory ran out.
WR_MUST_USE bool wr_reorder_open(wr_reorder *reorder, const wr_op *op, wr_heap *heap);
void wr_reorder_close(wr_reorder *reorder); // also takes one that is all zeros

// The i-th live row has ids[i].
WR_MUST_USE bool wr_reorder_add(wr_reorder *reorder, const wr_batch *in, const uint32_t *ids,
                                wr_pool *pool);
WR_MUST_USE bool wr_reorder_progress(wr_reorder *reorder, const wr_progress *p);

// Release all the rows in these queues of `by_partition`, and those behind watermarks PER key.
WR_MUST_USE bool wr_reorder_release_partitions(wr_reorder *reorder, const wr_ids *queues);
WR_MUST_USE bool wr_reorder_release_keys(wr_reorder *reorder, const wr_batch *watermarks,
                                         wr_pool *pool);

// Whether it has rows that the stream's watermark would release.
bool wr_reorder_is_waiting(const wr_reorder *reorder);

size_t wr_reorder_released(const wr_reorder *reorder); // and not yet taken

// Takes up to `most` of the released rows, in order, with their major values, and counts them.
uint32_t wr_reorder_take(wr_reorder *reorder, uint32_t most, uint32_t *ids, int64_t *majors);

// The watermark on `major` of the rows that have not been taken.
int64_t wr_reorder_horizon(const wr_reorder *reorder);

// That on the closing column, or one that passes its watermark, once the released rows are taken.
int64_t wr_reorder_watermark(wr_reorder *reorder, uint32_t column);

#endif
