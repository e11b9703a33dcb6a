// Between the operator of OVER and the files that save and restore it.
#ifndef WR_OVER_PARTS_H
#define WR_OVER_PARTS_H

#include "ops/over_pages.h"
#include "ops/over_reorder.h"
#include "state/spent_rows.h"

// How a column of the input is used, as flags. If it is checkpointed, all have the last.
enum { WR_FOR_ADMITTING = 1, WR_FOR_OUTPUT = 2, WR_FOR_RESUMING = 4 };

typedef struct {
    wr_op op;
    wr_heap *heap;
    wr_over_caller **callers;
    uint8_t *uses;
    wr_row_store rows;
    wr_spent_rows spent;
    wr_reorder reorder;
    wr_over_partitions partitions;

    // If it is checkpointed, a row's header has its place in the order of arrival, and it is an
    // entry for as long as it is in the reorder buffer.
    int64_t arrivals;

    // The borrowed batch whose released rows are being admitted, if there is one.
    const wr_batch *completing, *key_watermarks;
    wr_ids found; // scratch

    // While it is being restored.
    wr_over_shelf shelf;
    int64_t watched_from;
} wr_over_instance;

// The columns of the input that have this use. The others are left unset.
WR_MUST_USE wr_vector *wr_over_gather(wr_over_instance *self, uint8_t use, const uint32_t *ids,
                                      uint32_t count, wr_arena *arena);

// ---- over_punctuation.c

wr_status wr_over_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns);

// For state_ttl: completes the partitions of these keys.
WR_MUST_USE bool wr_over_evict_at_once(wr_over_instance *self, wr_worker *worker,
                                       const wr_batch *keys, uint32_t *evicted);

// Once the rows that either has released are admitted, and none is ready.
WR_MUST_USE bool wr_over_finish_punctuation(wr_over_instance *self, wr_worker *worker);

// ---- over_state.c

wr_status wr_over_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_over_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary);
wr_status wr_over_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_over_restored(wr_op *op, wr_worker *worker);

// ---- over_partitions_state.c. False means that memory ran out.

WR_MUST_USE bool wr_over_save_partitions(wr_over_instance *self, wr_saver *saver);

// Takes entries of partitions, pages and bases. Those that need each other wait on the shelf.
WR_MUST_USE bool wr_over_restore_partitions(wr_over_instance *self, const wr_entries *entries,
                                            wr_arena *scratch);
WR_MUST_USE bool wr_over_restore_shelved(wr_over_instance *self, wr_arena *scratch, bool *is_sound);

#endif
