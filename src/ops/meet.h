// What two inputs have both promised. It remembers each one's patterns until the other's cover
// them. An input that has ended has promised everything.
#ifndef WR_MEET_H
#define WR_MEET_H

#include "ops/punctuate.h"
#include "state/patterns.h"

typedef struct {
    wr_patterns sets[2];
    bool ended[2];
} wr_meet;

// Of patterns whose columns are the schema's, in the operator's state.
void wr_meet_init(wr_meet *meet, const wr_op *op, wr_schema schema);
void wr_meet_destroy(wr_meet *meet); // also takes one that is all zeros

// These append what both have now promised, to a list that is charged to the operator's budget.
WR_MUST_USE bool wr_meet_take(wr_meet *meet, uint32_t side, wr_batch *patterns, wr_pool *pool,
                              wr_batches *common);
WR_MUST_USE bool wr_meet_end(wr_meet *meet, uint32_t side, wr_pool *pool, wr_batches *common);

// Releases the batches too.
void wr_batches_free(wr_batches *batches, wr_budget *budget);

// An operator saves all its meets together, as entries of one kind.
void wr_meets_save(wr_meet *meets, uint32_t count, wr_saver *saver, uint8_t kind);
WR_MUST_USE bool wr_meets_restore(wr_meet *meets, uint32_t count, const wr_entries *entries,
                                  wr_pool *pool);
WR_MUST_USE bool wr_meets_restored(wr_meet *meets, uint32_t count);

// The one pattern that a watermark promises, or NULL.
WR_MUST_USE wr_batch *wr_punctuation_of_watermark(wr_pool *pool, uint32_t column_count,
                                                  const wr_progress *watermark);

// Like wr_op_punctuate_as(), where rows may be padded with NULL in the columns of all but the first
// `unpadded` aliases.
WR_MUST_USE bool wr_op_punctuate_padded(wr_op *op, wr_worker *worker, wr_batch *patterns,
                                        const wr_alias *aliases, uint32_t unpadded, uint32_t count);

#endif
