// The inside of the join to a table, shared by its files.
#ifndef WR_LOOKUP_PARTS_H
#define WR_LOOKUP_PARTS_H

#include "ops/lookup.h"

// What came to the first input before the table had ended.
typedef struct {
    wr_batch *batch; // NULL for progress
    wr_progress progress;
} wr_early_message;

typedef WR_ARRAY(wr_receipt) wr_lookup_receipts;

// The entry that says which of a run of the table's rows have had a match, and how many it names.
typedef struct {
    wr_receipt receipt;
    uint32_t count;
} wr_saved_matches;

// What checkpoints have of a keeper.
typedef struct {
    bool omits_table;
    bool was_sealed;                 // when the one that it resumes from was taken
    wr_lookup_receipts table, early; // for each row
    size_t early_count;              // of messages
    WR_ARRAY(wr_saved_matches) matches;
} wr_lookup_saved;

typedef struct wr_looker {
    wr_op op;
    const struct wr_looker *keeper; // itself, unless it is a worker's instance
    wr_pairing pairing;

    wr_lookup_index *index;
    bool is_sealed;
    WR_ARRAY(wr_early_message) early;
    size_t early_taken;
    bool has_ended;          // the first input
    uint32_t last_unmatched; // that has been looked at

    wr_lookup_saved saved;
} wr_looker;

// ---- lookup.c

WR_MUST_USE bool wr_lookup_fill(wr_looker *self, const wr_batch *rows, wr_pool *pool);
WR_MUST_USE bool wr_lookup_seal(wr_looker *self); // may be repeated
WR_MUST_USE bool wr_lookup_hold(wr_looker *self, wr_early_message message);

// ---- lookup_state.c

void wr_lookup_drop_entries(wr_looker *self, wr_lookup_receipts *receipts);

wr_status wr_lookup_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_lookup_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary);
wr_status wr_lookup_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_lookup_restored(wr_op *op, wr_worker *worker);

#endif
