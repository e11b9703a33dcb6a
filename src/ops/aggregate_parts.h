// What the aggregate operator's files share.
#ifndef WR_AGGREGATE_PARTS_H
#define WR_AGGREGATE_PARTS_H

#include "ops/floors.h"
#include "ops/overlap.h"

// Without windows, a slice is one value of the closing key. This one closes only at the end.
#define WR_LAST_SLICE INT64_MAX

typedef struct {
    wr_op op;
    wr_aggregator aggregator;
    wr_slices slices;
    int64_t watermark; // INT64_MAX once the input has ended
    bool ended;

    bool overlaps;
    wr_overlap overlap;

    // Otherwise each slice is emitted as it stands.
    wr_slice emitting;
    uint32_t emitted;
    WR_ARRAY(wr_slice) spent; // their states are in the batch that is being made

    wr_floors floors;
} wr_grouper;

// ---- aggregate_state.c

wr_status wr_grouper_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_grouper_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary);
wr_status wr_grouper_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_grouper_restored(wr_op *op, wr_worker *worker);

#endif
