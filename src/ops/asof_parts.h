// The inside of the ASOF operator, shared by its files.
#ifndef WR_ASOF_PARTS_H
#define WR_ASOF_PARTS_H

#include "ops/asof_versions.h"
#include "ops/lookup_pairing.h"

// The header of a stored row of input 0.
typedef struct {
    uint32_t next_overdue; // of its key
    int64_t arrival;       // left out unless it is checkpointed
} wr_asof_row;

typedef struct {
    wr_op op;
    wr_versions versions;
    int64_t watermarks[2];
    bool ended[2];

    wr_row_store rows;
    wr_spent_rows spent;
    wr_wheel waiting;
    size_t answered; // of those that have fired
    size_t overdue_count;
    bool is_evicting; // so those that have fired wait no longer
    int64_t arrivals;

    wr_pairing pairing;
    wr_batch *searching; // the pairing's batch
} wr_asof_joiner;

// ---- asof_state.c

wr_status wr_asof_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_asof_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_asof_restored(wr_op *op, wr_worker *worker);

#endif
