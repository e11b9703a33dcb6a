// The keys of one partition under UNIQUE or CLUSTERED ON: those that are still open, and the latest
// WR_PROMISES_KEPT that are complete.
//
// Invariants:
//   C1. The open keys are listed by their latest rows, and the complete ones as they became so.
//   C2. No more than `slack` rows have followed the latest of an open key.
//   C3. What it knows after a row does not depend on where batches end.
#ifndef WR_COMPLETIONS_H
#define WR_COMPLETIONS_H

#include "data/declaration.h"
#include "state/table.h"

typedef struct {
    uint32_t first, last, count;
} wr_key_list;

typedef struct {
    wr_table table;
    int64_t slack;            // -1 for UNIQUE, where each row completes its key
    uint64_t rows, completed; // so far
    wr_key_list open, complete;
} wr_completions;

// The keys that a batch has completed, in that order.
typedef struct {
    uint32_t count;
    uint32_t *ids;         // in the table
    uint32_t *rows_before; // 1 + the slot of the row that did it
} wr_completed;

// Borrows as wr_table_init() does. The ledger is NULL unless it will be saved.
void wr_completions_init(wr_completions *self, const wr_key_layout *layout, int64_t slack,
                         wr_heap *heap, wr_budget *budget, wr_ledger *ledger);

// Takes the rows in these slots, which have keys 0, 1, ..., and sets breaks[slot] for each whose
// key is complete. The arrays of `out` have room for `count`.
WR_MUST_USE bool wr_completions_see(wr_completions *self, wr_keys keys, const uint32_t *slots,
                                    uint32_t count, uint8_t *breaks, wr_completed *out);

// Saves an entry that starts with `prefix` for each key that is new or changed. The owner saves
// `rows` and `completed`.
void wr_completions_save(wr_completions *self, wr_saver *saver, uint8_t kind, wr_str prefix);

// Damage makes the cursor bad; false is for want of memory.
WR_MUST_USE bool wr_completions_restore(wr_completions *self, wr_cursor *in, wr_receipt receipt,
                                        wr_pool *pool);

// Once the two counts are set too. WR_FAILED, with no message, if the entries do not fit together.
WR_MUST_USE wr_status wr_completions_restored(wr_completions *self, wr_pool *pool, wr_error *err);

#endif
