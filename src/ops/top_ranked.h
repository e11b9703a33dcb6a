// Between the files of the top-N that keeps a rank tree for each partition.
#ifndef WR_TOP_RANKED_H
#define WR_TOP_RANKED_H

#include "ops/top_partitions.h"
#include "state/rank_tree.h"

// Where a row is, so that a checkpoint finds those that have changed without walking the trees.
typedef struct {
    wr_handle row;
    wr_handle peers; // the node that it is a member of, or 0
    uint32_t partition;
} wr_top_record;

typedef struct {
    wr_top top;
    wr_outgoings gained; // of one partition: they follow the rows that it loses
    int64_t instant;     // of the partition that is being closed
    bool failed;         // memory ran out during a walk

    // Only if it is checkpointed.
    wr_store records; // a row's node has 1 + the id of its own
    int64_t copies_restored;
} wr_top_ranked;

static inline uint32_t wr_top_record_of(const wr_rank_node *row) {
    return (uint32_t)row->record - 1;
}

// Adds to a partition's trees, which are then yet to be settled. Returns the row's node, or 0 if
// memory ran out.
WR_MUST_USE wr_handle wr_top_ranked_add(wr_top_ranked *self, uint32_t partition, const wr_batch *in,
                                        uint32_t row, int64_t copies);

// ---- top_ranked_state.c

wr_status wr_top_ranked_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_top_ranked_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_top_ranked_restored(wr_op *op, wr_worker *worker);

#endif
