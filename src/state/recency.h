// Keys in the order in which they were last seen, so that those unseen for long are found at once.
// Time is told now and then, and a key counts as seen at the first time told after it.
#ifndef WR_RECENCY_H
#define WR_RECENCY_H

#include "state/table.h"

typedef struct {
    wr_key_layout layout;
    wr_heap *heap;
    wr_table keys;
    uint32_t oldest, newest; // WR_NONE if there are none
} wr_recency;

// Borrows the schema, and the ledger, which may be NULL. The struct does not move afterwards.
WR_MUST_USE bool wr_recency_open(wr_recency *recency, wr_schema keys, wr_budget *budget,
                                 wr_ledger *ledger);
void wr_recency_close(wr_recency *recency); // also takes one that is all zeros

WR_MUST_USE bool wr_recency_see(wr_recency *recency, const wr_vector *columns, const uint32_t *rows,
                                uint32_t count, wr_arena *scratch);

// Times do not go back.
void wr_recency_tell_time(wr_recency *recency, int64_t now);

// Lists up to `most` keys that were last seen at or before `time`, and returns how many.
uint32_t wr_recency_list_stale(const wr_recency *recency, int64_t time, uint32_t most,
                               uint32_t *ids);
void wr_recency_remove(wr_recency *recency, uint32_t id);

// An entry is a key and when it was last seen. It is in key group 0 unless the keys are spread.
void wr_recency_save(wr_recency *recency, wr_saver *saver, uint8_t kind, bool is_spread);
WR_MUST_USE bool wr_recency_restore(wr_recency *recency, const wr_entries *entries, wr_pool *pool);
WR_MUST_USE bool wr_recency_restored(wr_recency *recency);

#endif
